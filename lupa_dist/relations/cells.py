"""A column's usable cells as dictionary codes or quantities, for comparing columns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lupa_dist.arrays import sum_by_value, to_numpy
from lupa_dist.columns import Column, Field, Kind
from lupa_dist.columns.field import NESTED
from lupa_dist.planner import Chunk, ReadsColumns
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.disguised import disguised, null_token
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.inference import AsQuantities
from lupa_dist.profile.selectors import OneOf, Selector, TextSelector
from lupa_dist.text.values import TextValues

ABSENT = -1


def is_scalar(column: ColumnFacts) -> bool:
    """Whether it has one plain value a row."""
    return column.field.per_row and column.field.kind not in NESTED and column.field.kind is not Kind.OTHER


def scalar_columns(facts: TableFacts) -> list[ColumnFacts]:
    return list(filter(is_scalar, facts.columns))


@dataclass(frozen=True, repr=False)
class Empty(TextSelector):
    def of_text(self, text: TextValues) -> np.ndarray:
        return np.asarray(text.sizes == 0)


def count_lacking(column: ColumnFacts) -> int:
    """The cells that `Cells.lacking` picks."""
    if null_token(column):
        return disguised(column).words.total
    return column.missing + (column.examples("blanco").values.get("", 0) if column.count("blanco") else 0)


@dataclass(frozen=True, repr=False)
class Cells(ReadsColumns):
    """A cell is usable if it is present and not a missing value in disguise."""

    field: Field
    reading: AsQuantities
    hidden: Selector | None
    null_token: str = ""

    def __hash__(self) -> int:
        """It keys a chunk's cache for each pair of columns, so the hash is a quick one."""
        return hash(self.field)

    @classmethod
    def of(cls, column: ColumnFacts) -> Cells:
        def build() -> Cells:
            found = disguised(column)
            return cls(column.field, column.reading, found.rows if found.total else None, null_token(column) or "")

        return column.remember("cells", build)

    def usable(self, chunk: Chunk) -> np.ndarray:
        present = chunk.column(self.field).present
        hidden = self.hidden
        return present if hidden is None else chunk.shared((self, "usable"), lambda: present & ~hidden.mask(chunk))

    def lacking(self, chunk: Chunk) -> np.ndarray:
        """Nulls, the source's own token for them, and the empty strings that a frame has for a file's empty cells."""
        missing = chunk.column(self.field).missing
        if self.hidden is None or self.field.kind is not Kind.TEXT:
            return missing
        return np.asarray(missing | OneOf(self.field, (self.null_token,)).mask(chunk))

    def codes(self, chunk: Chunk) -> np.ndarray:
        """For each cell, its index among the chunk's distinct values, or `ABSENT`."""

        def build() -> np.ndarray:
            codes, usable = _codes(chunk.column(self.field)), self.usable(chunk)
            return codes if usable.all() else np.where(usable, codes, ABSENT)

        return chunk.shared((self, "codes"), build)

    def quantities(self, chunk: Chunk) -> np.ndarray:
        """Finite numbers, or seconds; NaN elsewhere."""
        floats = self.reading.cells(chunk)
        if self.hidden is None:
            return floats
        return chunk.shared((self, "quantities"), lambda: np.where(self.usable(chunk), floats, np.nan))


def _codes(column: Column) -> np.ndarray:
    """`column.codes` of the present cells. For integers in a narrow range, a look-up is far quicker than a search."""
    if not column.in_numpy or column.numbers.dtype != np.int64 or not len(column.distinct):
        return column.codes
    values = to_numpy(column.distinct.values)
    if (width := int(values[-1]) - int(values[0])) > 8 * len(column):
        return column.codes
    places = np.zeros(width + 1, dtype=np.int32)
    places[values - values[0]] = np.arange(len(values))
    return places.take(column.numbers - values[0], mode="clip")


def count_pairs(x: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """The distinct pairs of codes where neither is absent, and the rows of each.

    >>> [each.tolist() for each in count_pairs(np.array([0, 0, 1, -1]), np.array([2, 2, 0, 0]))]
    [[0, 1], [2, 0], [2, 1]]
    """
    if len(x) and min(x.min(), y.min()) < 0:
        both = (x >= 0) & (y >= 0)
        x, y, weights = x[both], y[both], None if weights is None else weights[both]
    width = int(y.max(initial=0)) + 1
    pairs = x.astype(np.int64) * width + y
    if int(pairs.max(initial=0)) < 4 * len(pairs):
        tally = np.bincount(pairs, weights)
        seen = np.flatnonzero(tally)
        counts = tally[seen]
    elif weights is None:
        seen, counts = np.unique(pairs, return_counts=True)
    else:
        seen, counts = sum_by_value(pairs, weights)
    return *np.divmod(seen, width), counts.astype(np.int64)
