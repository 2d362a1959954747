"""Sums and quantiles that no order or partitioning of the rows changes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import run_starts, to_numpy

MOST_VALUES = 1 << 16
_LIMB = 16
_MANTISSA = 53


@dataclass(frozen=True, repr=False)
class ExactSums:
    """Of the values and, if asked for, of their squares, without rounding.

    >>> ExactSums.of(pa.array([1e100, 1.0, -1e100])).total
    Fraction(1, 1)
    """

    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)

    @classmethod
    def of(cls, values: pa.Array, with_squares: bool = False) -> ExactSums:
        """`values` are integers, decimals or finite floats, without nulls."""
        if not len(values):
            return cls()
        if not pa.types.is_floating(values.type):
            scale = values.type.scale if pa.types.is_decimal(values.type) else 0
            wide = values.cast(pa.decimal128(38, scale))
            words = np.frombuffer(wide.buffers()[1], "<i8", 2 * len(wide), 16 * wide.offset).reshape(-1, 2)
            fits_one = np.array_equal(words[:, 1], words[:, 0] >> 63)
            return cls._of_words(words[:, :1] if fits_one else words, Fraction(1, 10**scale), with_squares)
        mantissas, exponents = np.frexp(to_numpy(values.cast(pa.float64())))
        order = np.argsort(exponents.astype(np.int16), kind="stable")
        integers, starts = np.ldexp(mantissas[order], _MANTISSA).astype("<i8"), run_starts(exponents[order])
        sums = cls()
        for exponent, words in zip(exponents[order[starts]].tolist(), np.split(integers, starts[1:]), strict=True):
            sums = sums.merge(cls._of_words(words[:, None], Fraction(2) ** (exponent - _MANTISSA), with_squares))
        return sums

    @classmethod
    def _of_words(cls, words: np.ndarray, unit: Fraction, with_squares: bool) -> ExactSums:
        """Each row is an integer in two's complement. It is cut into limbs, whose sums and products fit 64 bits."""
        limbs = np.ascontiguousarray(words).view("<u2").astype(np.int64)
        limbs[:, -1] = words[:, -1] >> (64 - _LIMB)
        total = sum(int(each) << (_LIMB * place) for place, each in enumerate(limbs.sum(axis=0)))
        products = np.ndenumerate(limbs.T @ limbs) if with_squares else ()
        return cls(total * unit, sum(int(each) << (_LIMB * sum(at)) for at, each in products) * unit**2)

    def merge(self, other: ExactSums) -> ExactSums:
        return ExactSums(self.total + other.total, self.squares + other.squares)


@dataclass(frozen=True, repr=False)
class RoundedCounts:
    """How often each float occurs, with the fewest low bits `dropped` that leave at most `MOST_VALUES` of them."""

    bits: np.ndarray
    counts: np.ndarray
    dropped: int = 0

    @classmethod
    def of(cls, values: np.ndarray) -> RoundedCounts:
        return cls._bounded((values.astype(np.float64) + 0.0).view(np.int64), np.ones(len(values), np.int64), 0)

    @classmethod
    def _bounded(cls, bits: np.ndarray, counts: np.ndarray, dropped: int) -> RoundedCounts:
        if not len(bits):
            return cls(bits, counts, dropped)
        order = np.argsort(bits)
        bits = bits[order]
        while len(starts := run_starts(bits >> dropped)) > MOST_VALUES:
            dropped += 1
        return cls(bits[starts] >> dropped << dropped, np.add.reduceat(counts[order], starts), dropped)

    def merge(self, other: RoundedCounts) -> RoundedCounts:
        bits, counts = np.append(self.bits, other.bits), np.append(self.counts, other.counts)
        return self._bounded(bits, counts, max(self.dropped, other.dropped))

    def quantile(self, share: float) -> float:
        """Interpolated between the two nearest values, as SQL's `percentile_cont` is."""
        order = np.argsort(values := self.bits.view(np.float64))
        ranks = np.cumsum(self.counts[order])
        place = Fraction(str(share)) * (int(ranks[-1]) - 1)
        nearest = np.searchsorted(ranks, [math.floor(place), math.ceil(place)], side="right")
        low, high = map(Fraction, values[order][nearest].tolist())
        return float(low + (high - low) * (place % 1))
