"""Estimating recall, by comparing a few probe values with every value.

The pairs found are known exactly, so only the number of missed ones is estimated.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from lupa_dist.arrays import from_polars
from lupa_dist.duplicates.links import Linker
from lupa_dist.duplicates.subject import lot
from lupa_dist.duplicates.tables import as_frame
from lupa_dist.planner import Chunk, Scan

CONFIDENCE = 0.99
_Z = 2.5758
_USUAL_PROBES = 2000
_WANTED_MATCHES = 1000
_AFFORDABLE_PAIRS = 1e9


@dataclass(frozen=True)
class Misses:
    """For each probe, what it matches and the run did not compare it with."""

    values: np.ndarray
    blocked_rows: np.ndarray
    """The rows, in other blocks."""

    def merge(self, other: Misses) -> Misses:
        return Misses(self.values + other.values, self.blocked_rows + other.blocked_rows)


@dataclass(frozen=True, eq=False)
class Probe(Scan[Misses]):
    """Compares the probes with the table of all values, sampled or not, and counts the missed matches."""

    linker: Linker
    probes: pl.DataFrame
    cut: int | None
    columns = (0, 1, 2, 3)

    def of(self, chunk: Chunk) -> Misses:
        missed, blocked = np.zeros((2, len(self.probes)))
        if not len(chunk):
            return Misses(missed, blocked)
        values, scheme, sieve = as_frame(chunk.data), self.linker.scheme, self.linker.sieve
        sides = (self.probes, values)
        left, right = (sieve.signed(from_polars(side["text"])) for side in sides)
        marks = [scheme.marks(side) for side in sides]
        ids = [side["id"].to_numpy() for side in sides]
        rows = values["rows"].to_numpy()
        for a, b, _ in sieve.probe(left, right):
            lost = scheme.owner(marks[0].take(a), marks[1].take(b)) == scheme.bands
            if self.cut is not None:
                lost |= np.maximum(lot(ids[0][a]), lot(ids[1][b])) > np.uint64(self.cut)
            missed += np.bincount(a, lost & (ids[0][a] != ids[1][b]), len(missed))
            blocked += np.bincount(a, rows[b] * (marks[0].block[a] != marks[1].block[b]), len(missed))
        return Misses(missed, blocked)


def probes_wanted(values: int, found: int) -> int:
    """Enough for the probes to have about a thousand matches, unless that would cost more than a few seconds."""
    enough = _WANTED_MATCHES * values / (2 * max(1, found))
    return max(_USUAL_PROBES, math.ceil(min(enough, _AFFORDABLE_PAIRS / values)))


def probes_by_field(values: int) -> int:
    """Weighing fields costs more than a distance, so a large table gets fewer."""
    return int(np.clip(_AFFORDABLE_PAIRS / values, _USUAL_PROBES // 10, _USUAL_PROBES))


def recall_interval(found: int, missed: np.ndarray, values: int) -> tuple[float | None, float, float]:
    """The recall and its bounds, from each probe's misses. It is None if no match is known, found or missed.

    Misses are rare and come in clumps, so a normal interval would be too short. This is Fay and Feuer's gamma
    interval (Statistics in Medicine 16, 1997), whose upper end allows for one more clump as large as any seen.

    >>> [round(bound, 2) for bound in recall_interval(900, np.array([1.0] * 20 + [0.0] * 980), 10_000)]
    [0.9, 0.84, 0.94]
    """
    weights = missed * values / (2 * len(missed))
    unseen = 1 - len(missed) / values
    total, variance = float(weights.sum()), unseen * float(weights @ weights)
    clump = math.sqrt(unseen) * max(1.0, float(missed.max())) * values / (2 * len(missed))
    fewest, most = _gamma(total, variance, -_Z), _gamma(total + clump, variance + clump**2, _Z)
    if not found + total:
        return (None, 0.0, 1.0) if unseen else (1.0, 1.0, 1.0)
    return found / (found + total), found / (found + most), found / (found + fewest) if found else 0.0


def _gamma(mean: float, variance: float, z: float) -> float:
    """A quantile of the gamma distribution, by Wilson and Hilferty's cube."""
    spread = variance / (9 * mean**2) if mean else 0.0
    return mean * max(0.0, 1 - spread + z * math.sqrt(spread)) ** 3
