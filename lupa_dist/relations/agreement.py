"""The support and violations of a functional dependency, counted over all rows in an exchange."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import run_starts, to_numpy
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import NULL_HASH, Hashes, among, mix
from lupa_dist.planner import Chunk, Exchange, Weighted
from lupa_dist.profile.repeats import in_groups, smallest_hashes
from lupa_dist.profile.selectors import Selector
from lupa_dist.relations.cells import Cells, count_pairs
from lupa_dist.states.tally import Tally

_OUTVOTING = 3
_CLEAR_LEAD = 4
_SIZE_CLASSES = 64
GAP = NULL_HASH[0]
"""The hash of a missing dependent value."""

Example = tuple[int, Any, Any, int, Any, int]
"""A hash to order by, the determinant, the usual value with its rows, and another value with its rows."""


@dataclass(frozen=True, repr=False)
class Votes:
    """Distinct pairs of values, sorted by determinant, with the rows of each."""

    counts: np.ndarray
    starts: np.ndarray
    """Where the pairs of each determinant value begin."""

    @property
    def sizes(self) -> np.ndarray:
        return np.add.reduceat(self.counts, self.starts) if len(self.starts) else self.counts

    @property
    def tops(self) -> np.ndarray:
        return np.maximum.reduceat(self.counts, self.starts) if len(self.starts) else self.counts

    def by_pair(self, by_group: np.ndarray) -> np.ndarray:
        return np.repeat(by_group, np.diff(self.starts, append=len(self.counts)))

    @property
    def clear_tops(self) -> np.ndarray:
        """The rows of the value that most of a group has, or that is far ahead of any other; 0 if there is none."""
        tops, sizes = self.tops, self.sizes
        clear = 2 * tops > sizes
        if (~clear & (tops >= _CLEAR_LEAD)).any():
            rivals = np.add.reduceat(2 * self.counts > self.by_pair(tops), self.starts, dtype=np.int64)
            clear |= (rivals == 1) & (tops >= _CLEAR_LEAD)
        return np.where(clear, tops, 0)

    @property
    def winning(self) -> np.ndarray:
        return np.asarray(self.counts == self.by_pair(self.clear_tops))

    @property
    def outvoted(self) -> np.ndarray:
        """Pairs that lose to the clear winner of their group: a lone row to two, and others by three to one."""
        top = self.by_pair(self.clear_tops)
        return top >= np.where(self.counts == 1, 2, _OUTVOTING * self.counts)


@dataclass(frozen=True, repr=False)
class Agreement:
    sums: Tally
    outvoted: np.ndarray
    """The `pair_hashes` of the outvoted pairs, one a row; the smallest if there are many."""
    gaps: np.ndarray
    """Likewise, of the groups in which some rows have the dependent value and others lack it."""
    examples: tuple[Example, ...]
    examples_kept: int

    def merge(self, other: Agreement) -> Agreement:
        examples = sorted(self.examples + other.examples, key=lambda example: example[0])[: self.examples_kept]
        outvoted = smallest_hashes(np.concatenate([self.outvoted, other.outvoted]))
        gaps = smallest_hashes(np.concatenate([self.gaps, other.gaps]))
        return Agreement(self.sums.merge(other.sums), outvoted, gaps, tuple(examples), self.examples_kept)

    @property
    def rows(self) -> int:
        return int(self.sums["rows"])

    @property
    def groups(self) -> int:
        return int(self.sums["groups"])

    @property
    def violations(self) -> int:
        """Rows without the commonest value of their group."""
        return int(self.sums["violations"])

    @property
    def surplus(self) -> int:
        """Rows beyond the first of each group: those that could have disagreed."""
        return self.rows - self.groups

    @property
    def compliance(self) -> float:
        return (self.rows - self.violations) / self.rows

    @property
    def complete(self) -> bool:
        return bool(len(self.outvoted) == self.sums["outvoted pairs"])

    @property
    def scatter(self) -> float:
        groups, rows = self.sums["groups by size"], self.sums["rows by size"]
        return scatter(self.violations, self.sums["split groups"], rows / np.maximum(groups, 1), groups)


def scatter(violations: int, split: int, sizes: np.ndarray, groups: np.ndarray) -> float:
    """The `split` groups, over those that as many violations would hit at random. `groups` counts each size."""
    sizes, groups = sizes[sizes > 1], groups[sizes > 1]
    spared = (1 - violations / (sizes * groups).sum()) ** sizes
    return float(split / (groups * (1 - spared)).sum())


def pair_hashes(x: np.ndarray, y: np.ndarray) -> Hashes:
    """From the first lane of each value's hash."""
    return mix(x) + y, x + mix(y)


@dataclass(frozen=True, repr=False)
class CountAgreement(Exchange[Agreement], Weighted[Agreement]):
    """Counts a dependency's violations. Values move with their hashes only if examples are wanted."""

    determinant: Cells
    dependent: Cells
    examples: int = 0

    def emit(self, chunk: Chunk, weights: np.ndarray | None = None) -> pa.Table:
        left, right = chunk.column(self.determinant.field), chunk.column(self.dependent.field)
        codes, gap = self.dependent.codes(chunk), len(right.distinct)
        lacking = self.dependent.lacking(chunk)
        codes = np.where(lacking, gap, codes) if lacking.any() else codes
        x, y, counts = count_pairs(self.determinant.codes(chunk), codes, weights)
        rows = {"x": left.distinct_hashes[0][x], "y": np.append(right.distinct_hashes[0], GAP)[y], "count": counts}
        if self.examples:
            values = right.distinct.values.take(pa.array(y, mask=y == gap))
            rows |= {"x value": left.distinct.values.take(x), "y value": values}
        return pa.table(rows)

    def weighted(self, chunk: Chunk, copies: np.ndarray) -> Agreement:
        return self.reduce(self.emit(chunk, copies))

    def reduce(self, rows: pa.Table) -> Agreement:
        lacking = to_numpy(rows["y"]) == GAP
        empty, rows = rows.filter(lacking), rows.filter(~lacking) if lacking.any() else rows
        x, y, counts = (to_numpy(rows.column(i)) for i in range(3))
        empty = empty.filter(among(to_numpy(empty["x"]), x)) if empty.num_rows else empty
        gaps = np.unique(to_numpy(empty["x"]))
        pairs = group_rows(x, y)
        firsts = pairs.heads
        votes = Votes(pairs.sums(counts), run_starts(x[firsts]))
        sizes, tops, outvoted = votes.sizes, votes.tops, votes.outvoted
        classes = np.frexp(sizes)[1] - 1
        sums = {
            "rows": int(sizes.sum()),
            "groups": len(sizes),
            "violations": int((sizes - tops).sum()),
            "split groups": int(np.count_nonzero(sizes > tops)),
            "outvoted pairs": int(np.count_nonzero(outvoted)),
            "outvoted rows": int(votes.counts[outvoted].sum()),
            "gap groups": len(gaps),
            "gap rows": int(to_numpy(empty["count"]).sum()),
            "groups by size": np.bincount(classes, minlength=_SIZE_CLASSES),
            "rows by size": np.bincount(classes, sizes, _SIZE_CLASSES),
        }
        hashes = np.column_stack(pair_hashes(x[firsts[outvoted]], y[firsts[outvoted]]))
        ends = np.append(votes.starts[1:], len(firsts))
        examples = []
        for group in np.flatnonzero(sizes > tops)[: self.examples]:
            start = votes.starts[group]
            ranked = start + np.argsort(-votes.counts[start : ends[group]], kind="stable")[:2]
            (usual, other), (many, few) = firsts[ranked], votes.counts[ranked].tolist()
            key, one, another = (rows.column(c)[int(i)].as_py() for c, i in ((3, usual), (4, usual), (4, other)))
            examples.append((int(x[usual]), key, one, many, another, few))
        gaps = np.column_stack(pair_hashes(gaps, np.full(len(gaps), GAP)))
        return Agreement(Tally(sums), smallest_hashes(hashes), smallest_hashes(gaps), tuple(examples), self.examples)


@dataclass(frozen=True, repr=False)
class Outvoted(Selector):
    """Rows whose dependent value loses the vote among the rows with their determinant."""

    determinant: Cells
    dependent: Cells
    pairs: bytes

    def usable(self, chunk: Chunk) -> np.ndarray:
        return self.determinant.usable(chunk) & self.dependent.usable(chunk)

    def hashes(self, chunk: Chunk) -> Hashes:
        """Of the determinant, and of the dependent."""
        return chunk.column(self.determinant.field).hashes()[0], chunk.column(self.dependent.field).hashes()[0]

    def mask(self, chunk: Chunk) -> np.ndarray:
        return in_groups(pair_hashes(*self.hashes(chunk)), self.pairs) & self.usable(chunk)


class Deducible(Outvoted):
    """Rows that lack a dependent value which other rows with their determinant have."""

    def usable(self, chunk: Chunk) -> np.ndarray:
        return self.determinant.usable(chunk) & (self.dependent.usable(chunk) | self.dependent.lacking(chunk))

    def hashes(self, chunk: Chunk) -> Hashes:
        x, y = super().hashes(chunk)
        return x, np.where(self.dependent.lacking(chunk), GAP, y)
