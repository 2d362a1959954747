"""The band of `expected.py` that suits each metric of a profile, and the least change of it that matters."""

from __future__ import annotations

import math

import numpy as np

from lupa_dist.profiling.expected import (
    GRAVE_ROW_CHANGE,
    LEAST_PAST,
    LEAST_ROW_CHANGE,
    Band,
    Past,
    level_band,
    share_band,
)


def is_share(metric: str) -> bool:
    return metric.startswith("prop_") or metric in ("completitud", "tasa_distintos", "distintividad", "unicidad")


def held(values: np.ndarray | float) -> Past:
    """One or a few values as a past that kept to them, so that its band is the least effect around them."""
    ordered = np.sort(np.atleast_1d(values).astype(float))
    return Past.unordered(np.tile(ordered, math.ceil(LEAST_PAST / len(ordered))))


def share_limit(others: np.ndarray, sizes: np.ndarray, size: int, tests: int) -> float:
    """The greatest share of `size` rows that is no alarm beside these others, however few they are."""
    past = held(others)
    band = share_band(past, np.resize(sizes[np.argsort(others)], len(past.values)), size, tests=tests)
    assert band is not None
    return band.high


def least_mean_change(level: float, deviation: float, *, signed: bool) -> float:
    """A deviation of the column's own values, or half the mean of a quantity that is never negative."""
    half = GRAVE_ROW_CHANGE * abs(level)
    if not deviation > 0:
        return half
    return deviation if signed else min(deviation, half)


def is_label(means: np.ndarray, deviation: float) -> bool:
    """Whether a column names its load, as the day of the month does: one value in each, that counts or varies."""
    steps = np.diff(means)
    return deviation == 0 and (len(np.unique(means)) > 2 or steps[steps != 0].tolist() == [1])


def figure_band(metric: str, past: Past, tests: int) -> Band | None:
    """For a figure that is no count, share or mean. A deviation must double or halve."""
    if metric.startswith(("desvio", "varianza")) and past.values.min() > 0:
        logs = level_band(Past(np.log(past.values), past.times, past.at, past.weekly), math.log(2), tests)
        return logs and Band(*np.exp([logs.expected, logs.low, logs.high]).tolist())
    return level_band(past, LEAST_ROW_CHANGE * abs(float(np.median(past.values))), tests)
