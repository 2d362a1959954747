"""Counting the rows that a selector picks, and keeping the first of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy, whole
from lupa_dist.columns import Field, Kind
from lupa_dist.columns.canonical import decoded
from lupa_dist.columns.display import json_values
from lupa_dist.columns.field import NESTED
from lupa_dist.engine import ROW
from lupa_dist.engine.notes import LinesOfRows
from lupa_dist.planner import Chunk, Scan
from lupa_dist.profile.selectors import Selector
from lupa_dist.profile.survey import take_rows
from lupa_dist.results.draft import Trace
from lupa_dist.states.sample import row_sizes

_WITH_CELLS = 12
_MOST_ROW_BYTES = 4096


@dataclass(frozen=True, repr=False)
class Traced:
    total: int
    limit: int
    first: pa.Table | None
    """The key columns and then the locator, for the rows that sort first."""
    cells: pa.Table | None = None
    """The same for fewer rows, with a last column that holds their cells: null where they are too large."""

    def merge(self, other: Traced) -> Traced:
        first = _first(self.first, other.first, self.limit)
        cells = _first(self.cells, other.cells, min(self.limit, _WITH_CELLS))
        return Traced(self.total + other.total, self.limit, first, cells)


def _first(one: pa.Table | None, other: pa.Table | None, limit: int) -> pa.Table | None:
    if one is None or other is None:
        return other if one is None else one
    rows = pa.concat_tables([one, other])
    return rows.take(_order(rows)[:limit])


def _order(rows: pa.Table) -> np.ndarray:
    keys = [(field.name, "ascending") for field in rows.schema if not pa.types.is_nested(field.type)]
    return to_numpy(pc.sort_indices(rows, keys)) if keys else np.arange(len(rows))


@dataclass(frozen=True, repr=False)
class TraceRows(Scan[Traced]):
    selector: Selector
    key: tuple[Field, ...]
    ordered: bool
    limit: int
    shown: tuple[Field, ...]
    """Whole columns, whose cells are kept for the first few rows."""
    takes_loose = True

    @property
    def columns(self) -> tuple[int, ...]:
        held = (field.index for field in (*self.key, *self.shown))
        return tuple(dict.fromkeys((*self.selector.columns, *held, *([ROW] if self.ordered else []))))

    def of(self, chunk: Chunk) -> Traced:
        chosen = np.flatnonzero(self.selector.mask(chunk))
        total = len(chosen)
        if not total or not (self.key or self.ordered):
            return Traced(total, self.limit, None)
        chosen = chosen if self.key else chosen[: self.limit]
        arrays = [_comparable(field, chunk.column(field).array.take(chosen)) for field in self.key]
        arrays += [pa.array(chunk.locators[chosen])] if self.ordered else []
        rows = pa.table(arrays, [str(i) for i in range(len(arrays))])
        order = _order(rows)[: self.limit]
        first = rows.take(order)
        cells = first.slice(0, _WITH_CELLS).append_column("cells", self._cells(chunk, chosen[order[:_WITH_CELLS]]))
        return Traced(total, self.limit, first, cells)

    def _cells(self, chunk: Chunk, chosen: np.ndarray) -> pa.Array:
        rows = take_rows(chunk, self.shown, chosen)
        cells = pa.StructArray.from_arrays([whole(column) for column in rows.columns], rows.column_names)
        return cells.take(pa.array(np.arange(len(rows)), mask=row_sizes(rows) > _MOST_ROW_BYTES))

    def _chunk(self, state: Traced) -> Chunk:
        """The rows before the first that was too large."""
        assert state.cells is not None
        cells = whole(state.cells["cells"])
        cells = cells.slice(0, int(np.logical_and.accumulate(to_numpy(cells.is_valid())).sum()))
        return Chunk(pa.table(cells.flatten(), [each.name for each in cells.type]), [f.index for f in self.shown])

    def result(self, state: Traced, lines: LinesOfRows) -> Trace:
        first = state.first
        if first is None:
            keys = {field: list[object]() for field in self.key} if self.key else None
            return Trace(state.total, [] if self.ordered else None, None, keys)
        keys = {f: json_values(replace(f, path=()), first.column(i)) for i, f in enumerate(self.key)} or None
        if not self.ordered:
            return Trace(state.total, keys=keys, cells=self._chunk(state))
        locators, positions = to_numpy(first.column(len(self.key))), lines.positions
        in_files = positions.in_files(locators) if any(positions.files) else None
        rows = positions.in_table(locators).tolist()
        return Trace(state.total, rows, in_files, keys, lines.of(locators), self._chunk(state))


def _comparable(field: Field, array: pa.Array) -> pa.Array:
    """One type for all chunks, however each came encoded."""
    if field.kind in NESTED:
        return array
    return decoded(array).cast(pa.string()) if field.kind is Kind.TEXT else decoded(array)
