"""The row sample: the same rows for any order, partitioning or engine."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import whole
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.nested import logical_bytes
from lupa_dist.states.frequent import CAPACITY, Frequent
from lupa_dist.tags import stored_as

NO_CEILING = 2**64 - 1


@stored_as("RowSample")
@dataclass(frozen=True, repr=False)
class RowSample:
    """The distinct rows with the smallest hashes, in hash order, each with its number of copies."""

    max_rows: int
    max_bytes: int
    rows: pa.Table
    hashes: np.ndarray
    copies: np.ndarray
    sizes: np.ndarray
    ceiling: int = NO_CEILING
    """Every row of the table whose hash is at most this is in the sample."""
    frequent: Frequent | None = None
    """The frequent rows of the whole table. A complete sample needs none."""
    heavy: int = 0
    """How many rows at the start were put there by `balanced`."""

    @property
    def complete(self) -> bool:
        return self.ceiling == NO_CEILING

    def merge(self, other: RowSample) -> RowSample:
        return self.joined(other).cut()

    def joined(self, other: RowSample) -> RowSample:
        """All the rows of both. It is not a sample until it is `cut`."""
        frequent = None
        if not (self.complete and other.complete):
            mine, theirs = self._nominated(), other._nominated()
            frequent = mine.merge(theirs) if mine and theirs else None
        return RowSample(
            self.max_rows,
            self.max_bytes,
            pa.concat_tables([self.rows, other.rows]),
            np.concatenate([self.hashes, other.hashes]),
            np.concatenate([self.copies, other.copies]),
            np.concatenate([self.sizes, other.sizes]),
            min(self.ceiling, other.ceiling),
            frequent,
        )

    def cut(self) -> RowSample:
        """Sort, fold the copies and keep what fits."""
        groups = group_rows(self.hashes)
        firsts, copies = groups.heads[self.hashes[groups.heads] <= np.uint64(self.ceiling)], groups.sums(self.copies)
        fitting = min(self.max_rows, int(np.searchsorted(np.cumsum(self.sizes[firsts]), self.max_bytes, "right")))
        ceiling = int(self.hashes[firsts[fitting]]) - 1 if fitting < len(firsts) else self.ceiling
        kept = firsts[:fitting]
        rows = self.rows if np.array_equal(kept, np.arange(len(self.hashes))) else self.rows.take(kept)
        hashes, frequent = self.hashes[kept], None if ceiling == NO_CEILING else self._nominated()
        return RowSample(
            self.max_rows, self.max_bytes, rows, hashes, copies[:fitting], self.sizes[kept], ceiling, frequent
        )

    def below(self, ceiling: int) -> RowSample:
        """Without the rows whose hash is above `ceiling`."""
        return self if ceiling >= self.ceiling else replace(self, ceiling=ceiling, frequent=self._nominated()).cut()

    def _nominated(self) -> Frequent | None:
        if not self.complete:
            return self.frequent
        fits = self.sizes <= self.max_bytes // CAPACITY
        return Frequent.of(self.hashes, self.copies, lambda chosen: (self.rows.take(chosen), fits[chosen]))

    def balanced(self) -> RowSample:
        """As many rows, to be read and not merged: the heavy ones first, their copies scaled to their true share.

        By its hash alone a heavy row is either left out, or outweighs the rest.
        """
        if self.frequent is None:
            return self
        chosen, estimates = self.frequent.heavy(len(self.hashes))
        if not len(chosen):
            return self
        hashes, heavy = self.frequent.hashes[chosen], self.frequent.items.take(chosen)
        others = np.flatnonzero(~np.isin(self.hashes, hashes))[: len(self.hashes) - len(chosen)]
        copies = self.frequent.scaled(estimates, int(self.copies[others].sum()))
        return replace(
            self,
            rows=pa.concat_tables([heavy, self.rows.take(others)]),
            hashes=np.concatenate([hashes, self.hashes[others]]),
            copies=np.concatenate([copies, self.copies[others]]),
            sizes=np.concatenate([row_sizes(heavy), self.sizes[others]]),
            frequent=None,
            heavy=len(chosen),
        )

    def first_copies(self, limit: int | None) -> np.ndarray:
        """The copies of the first rows, with those of the heavy ones scaled down to that smaller sample."""
        copies = self.copies[:limit].copy()
        if 0 < self.heavy < len(copies):
            rate = copies[self.heavy :].sum() / self.copies[self.heavy :].sum()
            copies[: self.heavy] = np.maximum(1, np.rint(copies[: self.heavy] * rate))
        return copies


def row_sizes(rows: pa.Table) -> np.ndarray:
    return np.asarray(sum(logical_bytes(whole(column)) for column in rows.columns))
