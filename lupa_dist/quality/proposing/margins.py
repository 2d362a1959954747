"""Limits with room to spare, rounded to figures that a person would write."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

_LEAST_FACTOR = 4 / 3
"""Well below 1.6, the smallest usual change of unit: miles to kilometres."""
_MOST_FACTOR = 20
"""Well below the 60 of minutes to seconds."""
_DEVIATIONS = 8
"""Daily means have heavy tails, which a few calm weeks do not show."""


def rounded(value: float, digits: int, *, up: bool) -> int | float:
    """To some significant digits.

    >>> rounded(1234.5, 2, up=True), rounded(-0.0123, 1, up=False)
    (1300, -0.02)
    """
    exact = Decimal(f"{value:.12g}")
    near = exact.quantize(Decimal(1).scaleb(exact.adjusted() - digits + 1), ROUND_CEILING if up else ROUND_FLOOR)
    return int(near) if near == near.to_integral_value() and abs(near) < 2**53 else float(near)


def tolerated(broken: float) -> float:
    """A share of broken rows with its margin, in whole percents: half as many again, or half of the sound ones.

    >>> [tolerated(share) for share in (0, 0.0001, 0.1, 0.9)]
    [0.0, 0.01, 0.15, 0.95]
    """
    return math.ceil(round(100 * (broken + min(broken, 1 - broken) / 2), 9)) / 100


def limits(low: float, high: float) -> tuple[int | float, int | float]:
    """As far again beyond each extreme as the values reach from zero. A sign that never occurs stays out.

    >>> limits(17, 4983), limits(-30, 1301)
    ((0, 10000), (-2000, 3000))
    """
    reach = max(high, 0) - min(low, 0)
    return 0 if low >= 0 else rounded(low - reach, 1, up=False), 0 if high < 0 else rounded(high + reach, 1, up=True)


def band(levels: np.ndarray) -> tuple[int | float, int | float] | None:
    """Where the level of another load should be, given those of past ones; None if they say too little.

    On a log scale it reaches eight standard deviations from their centre, or twice as far as the farthest went.

    >>> band(np.array([1000, 1010, 990])), band(np.array([1, 0, 5]))
    ((749, 1340), None)
    """
    if not (np.isfinite(levels) & (levels > 1e-300) & (levels < 1e300)).all():
        return None
    logs = np.log(levels)
    least, most = max(math.log(_LEAST_FACTOR), 2 * np.abs(logs - logs.mean()).max()), math.log(_MOST_FACTOR)
    if least > most:
        return None
    reach = np.clip(_DEVIATIONS * logs.std(ddof=1), least, most)
    return rounded(math.exp(logs.mean() - reach), 3, up=False), rounded(math.exp(logs.mean() + reach), 3, up=True)
