"""The computations that a bound metric can ask for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lupa_dist.columns import Field
from lupa_dist.planner import Chunk, Scan
from lupa_dist.quality.kernels.aggregates import TableCheck
from lupa_dist.quality.kernels.checks import Check
from lupa_dist.quality.kernels.keys import RowKey
from lupa_dist.quality.kernels.lookups import Lookup
from lupa_dist.quality.kernels.repeats import Repeats
from lupa_dist.quality.kernels.values import numbers, present
from lupa_dist.states.moments import Moments
from lupa_dist.text.distances import Distance


@dataclass(frozen=True)
class DeviationState:
    moments: Moments
    unreadable: int

    def merge(self, other: DeviationState) -> DeviationState:
        return DeviationState(self.moments.merge(other.moments), self.unreadable + other.unreadable)


@dataclass(frozen=True)
class Deviation(Scan[DeviationState]):
    field: Field

    def of(self, chunk: Chunk) -> DeviationState:
        values = numbers(chunk, self.field)
        finite = values[np.isfinite(values)]
        unreadable = int(np.count_nonzero(np.isnan(values) & present(chunk, self.field)))
        return DeviationState(Moments.of(finite, np.ones(len(finite), dtype=np.int64)), unreadable)


@dataclass(frozen=True)
class NearSearch:
    distance: Distance
    threshold: float
    limit: int
    """The most values, or pairs, to compare."""


@dataclass(frozen=True)
class Neighbours:
    """Values that have a different one nearby."""

    key: RowKey
    search: NearSearch


@dataclass(frozen=True, eq=False)
class ReferenceLookup:
    lookup: Lookup
    unique: tuple[Field, ...] = ()
    """The columns of the other table that must be a key."""
    search: NearSearch | None = None
    """How to look for the nearest entry to a value that is not found."""
    protected: bool = False


Plan = Check | Repeats | Deviation | Neighbours | ReferenceLookup | TableCheck
