"""Uniqueness and keys, with examples of what repeats."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_mask, to_numpy
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import combine
from lupa_dist.planner import Chunk, Exchange
from lupa_dist.quality.kernels.checks import Where
from lupa_dist.quality.kernels.examples import EXAMPLES, showable, spellings
from lupa_dist.quality.kernels.key_sets import KeySet
from lupa_dist.quality.kernels.repeats import Repeats
from lupa_dist.quality.kernels.tally import ResultCounts
from lupa_dist.quality.kernels.values import hashes, present


@dataclass(frozen=True, eq=False, repr=False)
class Duplicates(Repeats):
    """True where another row of `where` has the same `fields`. A row with a null is skipped, or else is true."""

    where: Where | None = None
    nulls_equal: bool = False
    """Instead, a null is one more value."""

    @property
    def schema(self) -> pa.Schema:
        return super().schema.append(pa.field("incomplete", pa.bool_()))

    def keyed(self, chunk: Chunk) -> tuple[pa.Table, np.ndarray, np.ndarray]:
        complete = np.logical_and.reduce([present(chunk, field) for field in self.fields]) | self.nulls_equal
        measured = (complete | (not self.skips_nulls)) & (self.where.rows(chunk) if self.where else True)
        first, second = combine(hashes(chunk, field) for field in self.fields)
        # A row that is not measured is the copy of none that is.
        second = np.where(measured, second, ~second)
        groups = group_rows(first, second)
        rows = pa.table([first, second, groups.sizes[groups.labels], ~complete], schema=self.schema)
        return rows, groups.heads[measured[groups.heads]], measured

    def verdicts(self, rows: pa.Table) -> np.ndarray:
        return np.asarray(super().verdicts(rows) | to_mask(rows["incomplete"]))


@dataclass(frozen=True, repr=False)
class Repeated:
    tally: ResultCounts
    examples: KeySet

    def merge(self, other: Repeated) -> Repeated:
        return Repeated(self.tally.merge(other.tally), self.examples.merge(other.examples))


@dataclass(frozen=True, eq=False, repr=False)
class FindDuplicates(Exchange[Repeated]):
    """Each key travels with its text, so that examples take no second read."""

    check: Duplicates

    def emit(self, chunk: Chunk) -> pa.Table:
        rows, heads, _ = self.check.keyed(chunk)
        for name, texts in spellings(chunk, showable(self.check.fields)).items():
            rows = rows.append_column(name, texts)
        return rows.take(heads)

    def reduce(self, rows: pa.Table) -> Repeated:
        broken = rows.filter(self.check.verdicts(rows)).drop_columns("incomplete")
        n, total = int(to_numpy(broken["n"]).sum()), int(to_numpy(rows["n"]).sum())
        return Repeated(ResultCounts.of_flags(n, total - n), KeySet.of(broken, EXAMPLES))
