"""Simple conditions on one column that predict where another has a value."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Kind
from lupa_dist.columns.display import instant_text, number_text, value_text
from lupa_dist.columns.field import NUMERIC
from lupa_dist.lazy import lazy
from lupa_dist.planner import Chunk
from lupa_dist.predicates.quoting import quote_name, quote_text
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.selectors import Selector
from lupa_dist.relations.cells import Cells
from lupa_dist.relations.counting import Across, AllMeasured, Usable, may_reach

_MAX_LEVELS = 20
_LEAST_PER_LEVEL = 5
_SIDE = 0.015
_BANDS = 64


@dataclass(frozen=True, repr=False)
class InLevels(Across):
    levels: tuple[Any, ...]

    def mask(self, chunk: Chunk) -> np.ndarray:
        column = chunk.column(self.cells[0].field)
        values = column.distinct.values
        return column.spread(to_numpy(pc.is_in(values, pa.array(self.levels, values.type))))


@dataclass(frozen=True, repr=False)
class Beyond(Across):
    cut: float
    upwards: bool

    def mask(self, chunk: Chunk) -> np.ndarray:
        (values,) = self.quantities(chunk)
        return values >= self.cut if self.upwards else values < self.cut


@dataclass(frozen=True, repr=False)
class PresenceCondition:
    determinant: ColumnFacts
    known: Selector
    """Rows where the condition can be told."""
    met: Selector
    sql: str
    wrong: int
    """Of `rows` sampled rows, those whose presence it foretells wrongly."""
    rows: int


class _Bins:
    """Weighted rows by their code. A negative one is no bin."""

    def __init__(self, codes: np.ndarray, weights: np.ndarray) -> None:
        self.places, self.weights = codes.astype(np.intp) + 1, weights.astype(float)
        self.sizes = np.bincount(self.places, self.weights)[1:]

    def split(self, filled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By code, the rows where the other column is filled, and where it is not."""
        gaps = np.flatnonzero(~filled)
        absent = np.bincount(self.places[gaps], self.weights[gaps], len(self.sizes) + 1)[1:]
        return self.sizes - absent, absent


class PresencePredictor:
    """The best conditions on one column, according to the sample. One that cannot reach `accuracy` may be left out."""

    def __init__(self, column: ColumnFacts, accuracy: float) -> None:
        self.column, self.cells, self.accuracy = column, Cells.of(column), accuracy
        self.chunk, self.weights = column.table.sample_chunk, column.table.sample.copies
        plain = column.field.name.isidentifier() or column.field.path
        self.name = column.field.name if plain and column.field.name.isascii() else quote_name(column.field.name)

    @lazy
    def _levels(self) -> _Bins | None:
        """None unless it has a few levels, none of them rare."""
        values = self.column.values
        if values is None or not 2 <= len(values) <= _MAX_LEVELS:
            return None
        bins = _Bins(self.cells.codes(self.chunk), self.weights)
        seen = self.chunk.column(self.column.field).distinct.values.take(np.flatnonzero(bins.sizes))
        return None if (values.counts[to_numpy(pc.index_in(seen, values.values))] < _LEAST_PER_LEVEL).any() else bins

    def by_levels(self, filled: np.ndarray) -> PresenceCondition | None:
        if self._levels is None:
            return None
        present, absent = self._levels.split(filled)
        field, sizes, mostly = self.column.field, self._levels.sizes, present > absent
        if min(sizes[mostly].sum(), sizes[~mostly].sum()) <= _SIDE * sizes.sum():
            return None
        levels = sorted(self.chunk.column(field).distinct.values.take(np.flatnonzero(mostly)).to_pylist())
        written = [value_text(level, field) for level in levels]
        written = written if field.kind in NUMERIC | {Kind.BOOLEAN} else list(map(quote_text, written))
        sql = f"{self.name} = {written[0]}" if len(written) == 1 else f"{self.name} IN ({', '.join(written)})"
        cells, wrong = (self.cells,), int(np.minimum(present, absent).sum())
        return PresenceCondition(
            self.column, Usable(cells), InLevels(cells, tuple(levels)), sql, wrong, int(sizes.sum())
        )

    @lazy
    def _ranks(self) -> tuple[np.ndarray, _Bins]:
        values = self.cells.quantities(self.chunk)
        ordered = np.unique(values[~np.isnan(values)])
        return ordered, _Bins(np.where(np.isnan(values), -1, np.searchsorted(ordered, values)), self.weights)

    @lazy
    def _bands(self) -> _Bins:
        ordered, bins = self._ranks
        return _Bins((bins.places - 1) * _BANDS // max(_BANDS, len(ordered)), self.weights)

    def by_threshold(self, filled: np.ndarray) -> PresenceCondition | None:
        if not (self.column.is_number or self.column.is_date) or len(self._ranks[0]) < 2:
            return None
        # A cut falls in one band, and is wrong on at least the minority of each other.
        minorities = np.minimum(*self._bands.split(filled))
        if not may_reach(
            self.column.table, minorities.sum() - minorities.max(), self._bands.sizes.sum(), self.accuracy
        ):
            return None
        present, absent = map(np.cumsum, self._ranks[1].split(filled))
        rows, below = present[-1] + absent[-1], (present + absent)[:-1]
        wrong_upwards = (present + absent[-1] - absent)[:-1]
        wrong = np.where(
            np.minimum(below, rows - below) > _SIDE * rows, np.minimum(wrong_upwards, rows - wrong_upwards), rows
        )
        best = int(np.argmin(wrong))
        cut, upwards = float(self._ranks[0][best + 1]), bool(wrong[best] == wrong_upwards[best])
        if wrong[best] == rows:
            return None
        sql = f"{self.name} {'>=' if upwards else '<'} {self._literal(cut)}"
        cells = (self.cells,)
        return PresenceCondition(
            self.column, AllMeasured(cells), Beyond(cells, cut, upwards), sql, int(wrong[best]), int(rows)
        )

    def _literal(self, cut: float) -> str:
        if self.column.is_number:
            return number_text(cut)
        return quote_text(instant_text(cut, date_only=self.column.inference.type == "fecha"))
