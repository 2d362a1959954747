"""The summary of quantities: numbers, or instants and durations in seconds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_numpy
from lupa_dist.columns.canonical import words_of
from lupa_dist.lazy import lazy
from lupa_dist.states import merge_by_key
from lupa_dist.states.moments import Moments
from lupa_dist.states.sketches import Digest
from lupa_dist.states.tally import Tally
from lupa_dist.tags import stored_as

Stored = int | float


@dataclass(frozen=True, repr=False)
class Quantities:
    """Values that are `stored / divisor`. Wide decimals are an Arrow array, all else a NumPy one."""

    stored: np.ndarray | pa.Array
    divisor: int = 1
    nearest: np.ndarray | None = None
    """The floats, where they are at hand."""

    @lazy
    def floats(self) -> np.ndarray:
        if self.nearest is not None:
            return self.nearest
        if isinstance(self.stored, pa.Array):
            return to_numpy(self.stored.cast(pa.float64()))
        return self.stored.astype(np.float64, copy=False) if self.divisor == 1 else self.stored / self.divisor

    def take(self, indices: np.ndarray) -> Quantities:
        return Quantities(
            self.stored.take(indices), self.divisor, None if self.nearest is None else self.nearest[indices]
        )

    def at(self, index: int) -> Stored:
        """One stored value, exactly."""
        if isinstance(self.stored, pa.Array):
            return int(Fraction(self.stored[index].as_py()) * self.divisor)
        value: Stored = self.stored[index].item()
        return value

    def ascending(self) -> np.ndarray | None:
        """The indices that sort the values; None if they are sorted."""
        if isinstance(self.stored, pa.Array):
            if self.nearest is not None and np.diff(self.nearest[order := np.argsort(self.nearest)]).all():
                return order
            return to_numpy(pa.compute.sort_indices(self.stored)).astype(np.intp)
        return None if (self.stored[1:] >= self.stored[:-1]).all() else np.argsort(self.stored)


@stored_as("Numbers")
@dataclass(frozen=True, repr=False)
class Numbers:
    """Extremes and total are in stored units, and exact for all but floats."""

    divisor: int = 1
    moments: Moments = field(default_factory=Moments)
    extremes: tuple[Stored, ...] = ()
    total: Stored = 0
    tally: Tally = field(default_factory=Tally)
    sentinels: dict[float, int] = field(default_factory=dict)
    ordinary: tuple[float, ...] = ()
    """The extremes of the values that are not sentinels."""
    digest: Digest | None = None

    @classmethod
    def of(
        cls,
        values: Quantities,
        counts: np.ndarray,
        sentinels: Sequence[float] = (),
        *,
        drop_sentinels: bool = False,
        sketch: bool = False,
    ) -> Numbers:
        """Infinities, and sentinels if they are dropped, are counted and left out of the rest."""
        if (order := values.ascending()) is not None:
            values, counts = values.take(order), counts[order]
        floats = values.floats

        def span(low: float, high: float) -> slice:
            return slice(int(np.searchsorted(floats, low, "left")), int(np.searchsorted(floats, high, "right")))

        def count(low: float, high: float) -> int:
            return int(counts[span(low, high)].sum())

        sums = {"all": int(counts.sum()), "+inf": count(np.inf, np.inf), "-inf": count(-np.inf, -np.inf)}
        found = {value: n for value in sentinels if (n := count(value, value))}
        kept = np.isfinite(floats)
        usual = kept.copy()
        for value in found:
            usual[span(value, value)] = False
        ordinary = _ends(floats if usual.all() else floats[usual])
        kept = usual if drop_sentinels else kept
        if not kept.all():
            values, counts = values.take(np.flatnonzero(kept)), counts[kept]
            floats = values.floats
        if not len(counts):
            return cls(values.divisor, tally=Tally(sums), sentinels=found)
        sums |= {"zeros": count(0, 0), "negatives": count(-np.inf, 0) - count(0, 0)}
        return cls(
            values.divisor,
            _moments(values, counts),
            (values.at(0), values.at(len(counts) - 1)),
            _total(values, counts),
            Tally(sums),
            found,
            ordinary,
            Digest.of(floats, counts) if sketch else None,
        )

    def merge(self, other: Numbers) -> Numbers:
        if self.divisor != other.divisor:
            inexact = any(isinstance(each.total, float) for each in (self, other))
            divisor = 1 if inexact else max(self.divisor, other.divisor)
            return self._over(divisor).merge(other._over(divisor))
        return Numbers(
            self.divisor,
            self.moments.merge(other.moments),
            _widest(self.extremes + other.extremes),
            self.total + other.total,
            self.tally.merge(other.tally),
            merge_by_key(self.sentinels, other.sentinels),
            _widest(self.ordinary + other.ordinary),
            self.digest.merge(other.digest) if self.digest and other.digest else self.digest or other.digest,
        )

    def _over(self, divisor: int) -> Numbers:
        """The same quantities over another power of ten. Over a smaller one they become floats."""
        if divisor == self.divisor:
            return self

        def scaled(stored: Stored) -> Stored:
            return stored * (divisor // self.divisor) if divisor > self.divisor else stored / (self.divisor // divisor)

        moments = self.moments.scaled(divisor / self.divisor, scaled(self.moments.origin))
        extremes = tuple(map(scaled, self.extremes))
        return replace(self, divisor=divisor, moments=moments, extremes=extremes, total=scaled(self.total))

    @property
    def n(self) -> int:
        return self.moments.n

    @property
    def bounds(self) -> tuple[float, ...]:
        """The extremes as quantities."""
        return tuple(extreme / self.divisor for extreme in self.extremes)

    @property
    def mean(self) -> float:
        if isinstance(self.total, int) or np.isfinite(self.total):
            return self.total / (self.n * self.divisor)
        return (self.moments.origin + self.moments.offset) / self.divisor


def _moments(values: Quantities, counts: np.ndarray) -> Moments:
    """Of values in ascending order. Wide ones that lie close are subtracted exactly, since floats would be equal."""
    if not isinstance(values.stored, pa.Array):
        return Moments.of(values.stored, counts)
    lowest = values.at(0)
    if values.at(len(counts) - 1) - lowest < 2**63:
        low_words = words_of(values.stored)[:, 0]
        distances = low_words - low_words[0]
    else:
        distances = (values.floats - values.floats[0]) * float(values.divisor)
    return replace(Moments.of(distances, counts), origin=lowest)


def _ends(ordered: np.ndarray) -> tuple[float, ...]:
    return (float(ordered[0]), float(ordered[-1])) if len(ordered) else ()


def _widest(values: tuple[Stored, ...]) -> tuple[Stored, ...]:
    return (min(values), max(values)) if values else ()


def _total(values: Quantities, counts: np.ndarray) -> Stored:
    stored = values.stored
    if isinstance(stored, pa.Array):
        words = words_of(stored)
    elif stored.dtype != np.int64:
        with np.errstate(over="ignore", invalid="ignore"):
            return float((stored * counts).sum())
    elif max(-int(stored[0]), int(stored[-1])) * int(counts.sum()) < 2**63:
        return int(stored @ counts)
    else:
        words = stored.reshape(-1, 1)
    # Add 16 bits at a time, so that nothing wraps, then undo the two's complement.
    limbs = np.ascontiguousarray(words).view(np.uint16)
    unsigned = sum(int(limbs[:, i] @ counts) << (16 * i) for i in range(limbs.shape[1]))
    return unsigned - (int(counts[words[:, -1] < 0].sum()) << (16 * limbs.shape[1]))


def weighted_quantiles(values: np.ndarray, counts: np.ndarray, probabilities: Sequence[float]) -> list[float]:
    """What NumPy's default gives for the values, each repeated by its count."""
    ordered, ranks = _ranked(values, counts)

    def at(rank: int) -> float:
        value: float = ordered[np.searchsorted(ranks, rank, side="right")].item()
        return value

    return [
        interpolate(at(below), at(above), share)
        for below, above, share in (straddling(int(ranks[-1]), probability) for probability in probabilities)
    ]


def _ranked(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values in order, and the cells up to each. NumPy sorts several times faster than it argsorts."""
    if (total := int(counts.sum())) <= 2 * len(values) and counts.dtype == np.int64:
        return np.sort(np.repeat(values, counts)), np.arange(1, total + 1)
    order = np.argsort(values)
    return values[order], np.cumsum(counts[order])


def straddling(n: int, probability: float) -> tuple[int, int, float]:
    """The two ranks, from 0, around a quantile, and how far between them it lies."""
    position = (n - 1) * probability
    return int(position), min(n - 1, int(position) + 1), position - int(position)


def interpolate(low: float, high: float, share: float) -> float:
    gap = high - low
    return low + gap * share if np.isfinite(gap) else low * (1 - share) + high * share
