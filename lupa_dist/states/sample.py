"""The row sample: the same rows for any order, partitioning or engine."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import run_starts

NO_CEILING = 2**64 - 1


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

    @property
    def complete(self) -> bool:
        return self.ceiling == NO_CEILING

    def merge(self, other: RowSample) -> RowSample:
        return self.joined(other).cut()

    def joined(self, other: RowSample) -> RowSample:
        """All the rows of both. It is not a sample until it is `cut`."""
        return RowSample(
            self.max_rows,
            self.max_bytes,
            pa.concat_tables([self.rows, other.rows]),
            np.concatenate([self.hashes, other.hashes]),
            np.concatenate([self.copies, other.copies]),
            np.concatenate([self.sizes, other.sizes]),
            min(self.ceiling, other.ceiling),
        )

    def cut(self) -> RowSample:
        """Sort, fold the copies and keep what fits."""
        order = np.argsort(self.hashes, kind="stable")
        order = order[self.hashes[order] <= np.uint64(self.ceiling)]
        starts = run_starts(self.hashes[order])
        copies = np.add.reduceat(self.copies[order], starts) if len(starts) else self.copies[:0]
        firsts = order[starts]
        fitting = min(self.max_rows, int(np.searchsorted(np.cumsum(self.sizes[firsts]), self.max_bytes, "right")))
        ceiling = int(self.hashes[firsts[fitting]]) - 1 if fitting < len(firsts) else self.ceiling
        kept = firsts[:fitting]
        rows = self.rows if np.array_equal(kept, np.arange(len(self.hashes))) else self.rows.take(kept)
        return RowSample(
            self.max_rows, self.max_bytes, rows, self.hashes[kept], copies[:fitting], self.sizes[kept], ceiling
        )
