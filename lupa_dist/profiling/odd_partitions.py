"""Judging a figure of each partition by the other partitions: by the nearest days, if they are dates."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from lupa_dist.profiling import expected
from lupa_dist.profiling.expected import Band, Past
from lupa_dist.profiling.metric_bands import is_label, least_mean_change

_SCREEN = 0.6
"""The part of the least effect, and of the surprise, that earns a figure a band of its own."""
_SAME_WEEKDAY = (-21, -14, -7, 7, 14, 21)
_AROUND = (-3, -2, -1, 1, 2, 3)


def days_of(labels: list[str | None]) -> np.ndarray | None:
    """Each partition's day, NaN for the null one; None unless they are dates."""
    dates = pd.to_datetime(pd.Series(labels, dtype=object), format="%Y-%m-%d", errors="coerce")
    if dates.isna().sum() > labels.count(None) or dates.isna().all():
        return None
    return (dates - pd.Timestamp(0)).dt.days.to_numpy(float)


@dataclass(frozen=True, repr=False)
class PartitionJudge:
    """Each method gives 1 for a figure out of range, 0 for one in it, and NaN where there is no verdict."""

    days: np.ndarray | None
    tests: int

    def rows(self, counts: np.ndarray) -> np.ndarray:
        def band(past: Past, _: int) -> Band | None:
            return expected.count_band(past, tests=self.tests)

        return self._judged(counts, np.sqrt, lambda usual: expected.LEAST_ROW_CHANGE * usual, band)

    def shares(self, shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        def least(usual: np.ndarray) -> np.ndarray:
            variance = usual * (1 - usual)
            chance = expected.deviates(self.tests) * np.sqrt(variance / sizes) + 4 / sizes
            return np.maximum(np.maximum(variance / 2, expected.LEAST_SHARE_CHANGE), chance)

        def band(past: Past, place: int) -> Band | None:
            return expected.share_band(past, sizes, int(sizes[place]), tests=self.tests)

        return self._judged(shares, lambda share: np.arcsin(np.sqrt(share)), least, band)

    def means(self, means: np.ndarray, sizes: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
        deviation, signed = _deviation(highs - lows, sizes), bool(np.nanmin(lows, initial=0) < 0)
        known = means[np.isfinite(means)]
        if not len(known) or is_label(known, deviation):
            return np.full(len(means), np.nan)
        effect = least_mean_change(float(np.median(known)), deviation, signed=signed)
        least = np.fmax(effect, expected.deviates(self.tests) * np.fmax(deviation, effect) / np.sqrt(sizes))
        # One or two far values drag a mean, and are no change of the partition.
        least += 2 * (highs - lows) / sizes

        def band(past: Past, place: int) -> Band | None:
            return expected.level_band(past, float(least[place]), self.tests)

        return self._judged(means, np.asarray, lambda _: least, band)

    def _judged(
        self,
        values: np.ndarray,
        scale: Callable[[np.ndarray], np.ndarray],
        least: Callable[[np.ndarray], np.ndarray],
        band: Callable[[Past, int], Band | None],
    ) -> np.ndarray:
        times = np.zeros(len(values)) if self.days is None else self.days
        known = np.isfinite(values) & np.isfinite(times)
        if known.sum() <= expected.LEAST_PAST:
            return np.full(len(values), np.nan)
        values, verdicts = np.where(known, values, np.nan), np.where(known, 0.0, np.nan)
        usual = self._usual(values, known)
        gaps = np.abs(scale(values) - scale(usual))
        surprise = expected.deviates(self.tests) * 1.4826 * np.median(gaps[known])
        screened = (gaps > _SCREEN * surprise) & (np.abs(values - usual) > _SCREEN * least(usual))
        for place in np.flatnonzero(screened).tolist():
            others = values.copy()
            others[place] = np.nan
            found = band(Past(others, times, times[place], self.days is not None), place)
            verdicts[place] = found is not None and not found.holds(values[place])
        return verdicts

    def _usual(self, values: np.ndarray, known: np.ndarray) -> np.ndarray:
        """A rough forecast of all at once: the median of the same weekday nearby, or else of the neighbours."""
        usual = np.full(len(values), np.median(values[known]))
        if self.days is not None:
            days, kept = self.days[known], values[known]
            around = _medians(np.arange(len(kept)), kept, _AROUND)
            weekly = _medians(days, kept, _SAME_WEEKDAY)
            usual[known] = np.where(np.isnan(weekly), around, weekly)
        return usual


def _medians(times: np.ndarray, values: np.ndarray, offsets: tuple[int, ...]) -> np.ndarray:
    """For each of the sorted `times`, the median of the values at those offsets from it, or NaN."""
    wanted = times[:, None] + offsets
    places = np.minimum(np.searchsorted(times, wanted), len(times) - 1)
    found = times[places] == wanted
    ordered, n, rows = np.sort(np.where(found, values[places], np.nan)), found.sum(axis=1), np.arange(len(times))
    return np.asarray((ordered[rows, (n - 1) // 2] + ordered[rows, n // 2]) / 2)


def _deviation(ranges: np.ndarray, sizes: np.ndarray) -> float:
    """Of the values within a partition, from their usual range by Blom's rule. NaN if none has two."""
    several = sizes > 1
    if not several.any():
        return float("nan")
    size = float(np.median(sizes[several]))
    return float(np.median(ranges[several])) / (2 * NormalDist().inv_cdf((size - 0.375) / (size + 0.25)))
