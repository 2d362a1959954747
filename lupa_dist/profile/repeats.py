"""Exact distinct counts, and the groups that repeat, through the exchange. Hashes move, not rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Counts, Field
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import Hashes, among
from lupa_dist.planner import Chunk, Exchange
from lupa_dist.profile.selectors import Selector

GROUPS_KEPT = 100_000
COMMONEST_KEPT = 20


@dataclass(frozen=True, repr=False)
class Groups:
    """Counts of the groups of equal hashes. A group *repeats* if it has several members."""

    distinct: int
    repeating: int
    members: int
    """Of the repeating groups: rows, or for `Variants` distinct values."""
    rows: int
    """In the repeating groups."""
    largest: int
    """The rows of the largest group."""
    hashes: np.ndarray
    """Both lanes of the repeating groups with the smallest hashes, one group a row."""
    commonest: Counts | None = None

    @property
    def complete(self) -> bool:
        """Whether `hashes` names every repeating group."""
        return len(self.hashes) == self.repeating

    def merge(self, other: Groups) -> Groups:
        hashes = np.concatenate([self.hashes, other.hashes])
        commonest = None
        if self.commonest is not None and other.commonest is not None:
            commonest = self.commonest.merge(other.commonest).commonest(COMMONEST_KEPT)
        return Groups(
            self.distinct + other.distinct,
            self.repeating + other.repeating,
            self.members + other.members,
            self.rows + other.rows,
            max(self.largest, other.largest),
            smallest_hashes(hashes),
            commonest,
        )


def smallest_hashes(hashes: np.ndarray) -> np.ndarray:
    """The first `GROUPS_KEPT` of some distinct hashes, given one a row, in hash order."""
    return hashes[group_rows(*hashes.T).order[:GROUPS_KEPT]]


def _repeats(rows: pa.Table) -> Groups:
    first, second, counts = (to_numpy(rows.column(i)) for i in range(3))
    groups = group_rows(first, second)
    kept, counts = groups.heads, groups.sums(counts)
    repeating = kept[counts > 1]
    in_groups = int(counts[counts > 1].sum())
    commonest = None
    if rows.num_columns > 3:
        commonest = Counts(rows.column(3).combine_chunks().take(kept), counts).commonest(COMMONEST_KEPT)
    hashes = np.column_stack([lane[repeating[:GROUPS_KEPT]] for lane in (first, second)])
    return Groups(len(kept), len(repeating), in_groups, in_groups, int(counts.max(initial=0)), hashes, commonest)


def in_groups(hashes: Hashes, groups: bytes) -> np.ndarray:
    """Which hashes are among `Groups.hashes`, given as bytes so that a selector can be compared."""
    wanted = np.frombuffer(groups, dtype=np.uint64).reshape(-1, 2)
    found = among(hashes[0], wanted[:, 0])
    found[found] = among(hashes[1][found], wanted[:, 1])
    return found


@dataclass(frozen=True)
class RepeatedRows(Exchange[Groups]):
    """Rows equal in some fields. Null equals null, unless rows with a missing cell are left out."""

    fields: tuple[Field, ...]
    complete_only: bool = False

    def emit(self, chunk: Chunk) -> pa.Table:
        first, second = chunk.row_hashes(self.fields)
        if self.complete_only:
            complete = ~np.logical_or.reduce([chunk.column(field).absent for field in self.fields])
            first, second = first[complete], second[complete]
        groups = group_rows(first, second)
        if not groups.all_distinct:
            first, second = first[groups.heads], second[groups.heads]
        return pa.table({"first": first, "second": second, "count": groups.sizes})

    def reduce(self, rows: pa.Table) -> Groups:
        return _repeats(rows)


@dataclass(frozen=True, repr=False)
class InRepeatedRows(Selector):
    fields: tuple[Field, ...]
    groups: bytes

    def mask(self, chunk: Chunk) -> np.ndarray:
        return in_groups(chunk.row_hashes(self.fields), self.groups)


@dataclass(frozen=True)
class RepeatedValues(Exchange[Groups]):
    """The present values of one field. With `carry`, the values move too, which gives the commonest."""

    field: Field
    carry: bool = False

    def emit(self, chunk: Chunk) -> pa.Table:
        column = chunk.column(self.field)
        first, second = column.distinct_hashes
        values = {"value": column.distinct.values} if self.carry else {}
        return pa.table({"first": first, "second": second, "count": column.distinct.counts, **values})

    def reduce(self, rows: pa.Table) -> Groups:
        return _repeats(rows)
