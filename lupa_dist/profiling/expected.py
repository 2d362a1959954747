"""What to expect of a figure, from its values in comparable loads, runs or partitions.

A figure is out of its `Band` only if it is both a surprise and a real change. The surprise allows for the trend, the
weekly cycle, the figure's own swings and the number of figures judged at once.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist, median

import numpy as np

LEAST_PAST = 5
WINDOW = 56
LEAST_ROW_CHANGE = 0.2
GRAVE_ROW_CHANGE = 0.5
LEAST_SHARE_CHANGE = 0.01

_FALSE_ALARMS = 0.002
_WEEK = 7
_TREND_POINTS = 28
_TREND_AGREEMENT = 0.6
_FEW_ROWS = 4
_WIDEST_SWING = 0.25
"""Odds near zero swing widely. A share may rise by this much, or twice as far as it has more than once."""


@dataclass(frozen=True)
class Band:
    expected: float
    low: float
    high: float

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


@dataclass(frozen=True, repr=False)
class Past:
    """Comparable values, NaN where there is none, with their times and that of the value to judge.

    Times are days if `weekly`. Otherwise they only order and space the values; if all are equal, nothing does.
    """

    values: np.ndarray
    times: np.ndarray
    at: float
    weekly: bool = False

    @classmethod
    def in_order(cls, values: np.ndarray) -> Past:
        return cls(values, np.arange(len(values)), len(values))

    @classmethod
    def unordered(cls, values: np.ndarray) -> Past:
        return cls(values, np.zeros(len(values)), 0)

    def nearest(self) -> np.ndarray:
        """The indices of the values that count, nearest in time first."""
        known = np.flatnonzero(np.isfinite(self.values))
        gaps = np.abs(self.times[known] - self.at)
        return known[np.argsort(gaps, kind="stable")[: WINDOW if gaps.any() else None]]


@dataclass(frozen=True)
class Forecast:
    centre: float
    spread: float
    """Of the errors that it would have made in the past."""
    usual: tuple[float, float]
    """The range of the centre, of what the latest value suggests, and of the same weekday's last value."""
    size: int

    def margin(self, tests: float) -> float:
        """Student's quantile by a closed approximation. A robust spread is worth two thirds of its values."""
        freedom = max(3.0, 2 * self.size / 3)
        return self.spread * math.sqrt(
            freedom * math.expm1(deviates(tests) ** 2 * (freedom - 1.5) / (freedom - 1) ** 2)
        )


def deviates(tests: float) -> float:
    """How many normal deviations make a surprise, when so many figures are judged together."""
    return -NormalDist().inv_cdf(_FALSE_ALARMS / 2 / (tests or 1))


def forecast(past: Past, values: np.ndarray | None = None) -> Forecast | None:
    """None if the past is too short. `values` are the past's own on another scale."""
    kept = past.nearest()
    if len(kept) < LEAST_PAST:
        return None
    y, t = (past.values if values is None else values)[kept], past.times[kept] - past.at
    if not t.any() or y.min() == y.max():
        centre = float(np.median(y))
        return Forecast(centre, _spread(y - centre), (centre, centre), len(y))
    weekday = np.round(t).astype(int) % _WEEK if past.weekly else np.zeros(len(t), int)
    # A trend is followed for only so many steps past the nearest value.
    reach = _TREND_POINTS * float(np.median(np.abs(np.diff(np.sort(t)))))
    t = t - t[0] + np.clip(t[0], -reach, reach)
    y = y - t * _slope(y[:_TREND_POINTS], t[:_TREND_POINTS], weekday[:_TREND_POINTS])
    neighbours = np.argsort(np.abs(t[:, None] - t) - np.eye(len(t)), kind="stable")[:, 1 : _WEEK + 1]
    centre, errors = float(np.median(y[:_WEEK])), y - np.median(y[neighbours], axis=1)
    usual = [centre, float(y[0])]
    if past.weekly and (same := y[weekday == 0]).size:
        effects, held_out = _weekday_effects(y - np.median(y), weekday)
        plain = y - effects
        weekly_errors = y - held_out - np.median(plain[neighbours], axis=1)
        effect = float(effects[weekday == 0][0])
        if np.abs(weekly_errors).mean() < np.abs(errors).mean() or len(same) == 1:
            centre, errors = float(np.median(plain[:_WEEK])) + effect, weekly_errors
            usual = [centre, float(plain[0]) + effect, *(usual[:1] if len(same) == 1 else ())]
        usual.append(float(same[0]))
    return Forecast(centre, _spread(errors), (min(usual), max(usual)), len(y))


def _slope(y: np.ndarray, t: np.ndarray, weekday: np.ndarray) -> float:
    """Theil and Sen's, within weekdays; zero unless most pairs agree on its sign."""
    first, second = np.nonzero((weekday[:, None] == weekday) & (t[:, None] < t))
    slopes = (y[second] - y[first]) / (t[second] - t[first])
    is_steady = len(slopes) >= LEAST_PAST and abs(np.sign(slopes).mean()) >= _TREND_AGREEMENT
    return float(np.median(slopes)) if is_steady else 0.0


def _weekday_effects(y: np.ndarray, weekday: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each value, the median of its weekday, and the same without that value."""
    effects, held_out = np.zeros(len(y)), np.zeros(len(y))
    for day in set(weekday.tolist()):
        at = np.flatnonzero(weekday == day)
        same = y[at].tolist()
        effects[at] = median(same)
        held_out[at] = [median(same[:i] + same[i + 1 :] or [0.0]) for i in range(len(same))]
    return effects, held_out


def _spread(errors: np.ndarray) -> float:
    """The normal deviation that the median error gives, or the errors less their largest fifth, if that is more."""
    sizes = np.sort(np.abs(errors))
    trimmed = sizes[: len(sizes) - len(sizes) // 5]
    return max(1.4826 * float(np.median(sizes)), 1.51 * math.sqrt(float(np.mean(trimmed**2))))


def level_band(past: Past, least: float, tests: float = 1) -> Band | None:
    """For any figure. It must move by `least`, in its own units."""
    if (found := forecast(past)) is None:
        return None
    low, high = found.centre - found.margin(tests), found.centre + found.margin(tests)
    return Band(found.centre, min(low, found.usual[0] - least), max(high, found.usual[1] + least))


def count_band(past: Past, least: float = LEAST_ROW_CHANGE, tests: float = 1) -> Band | None:
    """For rows. They must fall by the share `least`, or rise by as much as such a fall would undo.

    >>> band = count_band(Past(np.array([1000.0, 1010, 990, 1000, 1005, 700, 900] * 4), np.arange(28), 33, True))
    >>> round(band.expected), round(band.low), round(band.high)
    (700, 560, 875)
    """
    logs, roots = (forecast(past, scaled) for scaled in (np.log1p(past.values), np.sqrt(past.values)))
    if logs is None or roots is None:
        return None
    expected, (fewest, most) = max(0.0, math.expm1(logs.centre)), map(math.expm1, logs.usual)
    # Counts swing evenly on the scale of their roots, while a weekday or a trend multiplies them.
    low, high = (max(0.0, math.sqrt(expected) + sign * roots.margin(tests)) ** 2 for sign in (-1, 1))
    few = min(_FEW_ROWS, expected / 2) if logs.spread == 0 else _FEW_ROWS
    low, high = min(low, fewest * (1 - least), fewest - few), max(high, most / (1 - least), most + _FEW_ROWS)
    return Band(expected, max(0.0, low), high)


def total_band(past: Past, tests: float = 1) -> Band | None:
    """For the rows of a whole table. One that only ever grew is judged by its step, and may stand still."""
    kept = past.nearest()[::-1]
    totals, steps = past.values[kept], np.diff(past.values[kept])
    if len(steps) < LEAST_PAST or steps.min() < 0 or np.count_nonzero(steps) < LEAST_PAST:
        return count_band(past, tests=tests)
    times = past.times[kept]
    gap = (past.at - times[-1]) / (float(np.median(np.diff(times))) or 1)
    step = count_band(Past(np.where(steps > 0, steps, np.nan), times[1:], past.at, past.weekly), tests=tests)
    assert step is not None
    return Band(totals[-1] + step.expected, totals[-1], totals[-1] + step.high * max(1.0, gap))


def share_band(
    past: Past, sizes: np.ndarray, size: int, least: float = LEAST_SHARE_CHANGE, tests: float = 1
) -> Band | None:
    """For a share of `size` rows, where each past share was of `sizes` rows.

    It must move by `least` and by a few rows, and its odds must double or halve.

    >>> band = share_band(Past.in_order(np.zeros(10)), np.full(10, 900), 900)
    >>> band.holds(5 / 900), band.holds(20 / 900)
    (True, False)
    """
    high, low = (
        _share_limit(Past(each, past.times, past.at, past.weekly), sizes, size, least, tests)
        for each in (past.values, 1 - past.values)
    )
    return None if high is None or low is None else Band(high[0], 1 - low[1], high[1])


def _share_limit(past: Past, sizes: np.ndarray, size: int, least: float, tests: float) -> tuple[float, float] | None:
    """The expected share, and the greatest that is no alarm."""
    hits = past.values * sizes
    if (found := forecast(past, np.log((hits + 0.5) / (sizes - hits + 0.5)))) is None:
        return None
    kept = past.nearest()
    shares, typical = np.sort(past.values[kept]), float(np.median(sizes[kept]))

    def share(log_odds: float) -> float:
        return min(1.0, max(0.0, ((typical + 1) / (1 + math.exp(-max(log_odds, -700))) - 0.5) / typical))

    expected = float(np.clip(share(found.centre), shares[0], shares[-1]))
    usual = float(np.clip(share(found.usual[1]), expected, shares[-1]))
    swing = share(found.centre + found.margin(tests)) if shares[-1] > shares[0] else 0.0
    swing = min(swing, max(expected + _WIDEST_SWING, 2 * float(shares[-2]) - expected))
    effect = max(2 * usual / (1 + usual), usual + least, usual + _FEW_ROWS / size)
    # What has happened twice is no news. However wide the swings, a share that never came near 1 may not reach it.
    limit = min(max(swing, effect, float(shares[-2])), max(0.95, float(shares[-1])) if expected < 0.5 else 1.0)
    rate = max(expected, float(shares[: -max(1, len(shares) // 10)].mean()), 0.5 / float(sizes[kept].sum()))
    return expected, max(limit, chance_limit(rate, size, tests))


def chance_limit(rate: float, size: float, tests: float = 1) -> float:
    """The greatest share that chance gives to `size` independent rows at this rate, by Chernoff's bound."""
    surprise, low, high = deviates(tests) ** 2 / 2 / size, rate, 1.0
    if rate <= 0 or -math.log(rate) <= surprise:
        return 1.0 if rate > 0 else 0.0
    for _ in range(30):
        share = (low + high) / 2
        distance = share * math.log(share / rate) + (1 - share) * math.log((1 - share) / (1 - rate))
        low, high = (share, high) if distance < surprise else (low, share)
    return low


def row_severity(observed: float, expected: float) -> str:
    """Of a count of rows that left its band."""
    fewer, more = sorted((observed, expected))
    return "error" if fewer <= (1 - GRAVE_ROW_CHANGE) * more else "sospechoso"
