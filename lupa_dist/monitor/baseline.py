"""The loads with which one load is compared."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lupa_dist.lazy import lazy
from lupa_dist.monitor.loads import Figures, Load
from lupa_dist.profiling.expected import WINDOW, Band, Past, share_band

ROWS = ""
"""Stands for the column of the figures that count rows."""

Figure = Callable[[Figures], float | None]
_ENOUGH = WINDOW // 2
_DAILY_GAPS = (0.5, 3.5)


@dataclass(frozen=True, repr=False)
class Baseline:
    load: Load
    others: Sequence[Load]
    """The whole loads of its series, oldest first."""
    is_dated: bool
    appends: Sequence[Load] = ()
    """If its series is the whole table, the loads that were appended between its states."""

    @lazy
    def peers(self) -> list[Load]:
        """The latest before it. An early load also gets the first after it."""
        others = [each for each in self.others if each.label != self.load.label]
        before = [each for each in others if each.time <= self.load.time]
        return [each.as_past() for each in (*before[-2 * WINDOW :], *others[len(before) : _ENOUGH])]

    @lazy
    def _times(self) -> tuple[np.ndarray, float, bool]:
        times = np.array([each.time for each in self.peers])
        gap = float(np.median(np.diff(times))) if len(times) > 1 else 0
        if gap < _DAILY_GAPS[0]:
            return np.arange(len(times)), float((times <= self.load.time).sum()), False
        return times, self.load.time, self.is_dated and gap < _DAILY_GAPS[1]

    def healthy(self, *columns: str) -> list[Figures]:
        return [each.figures for each in self.peers if set(columns).isdisjoint(each.spoilt)]

    def past(self, figure: Figure, *columns: str) -> Past:
        values = [figure(each.figures) if set(columns).isdisjoint(each.spoilt) else None for each in self.peers]
        return Past(np.array(values, float), *self._times)

    def rewritten_rows(self) -> Past:
        """The rows that this state would have if its rewrite had kept the share that each earlier one did."""
        states = [*(each for each in self.peers if each.time <= self.load.time), self.load]
        added = np.cumsum([0, *(each.figures.rows for each in self.appends)])
        times = [each.time for each in self.appends]
        appended = np.diff(added[np.searchsorted(times, [each.time for each in states], "right")])
        before = np.append(0, appended + [each.figures.rows for each in states[:-1]])
        shares = np.full(len(self.peers), np.nan)
        np.divide(before[-1], before[:-1], out=shares[: len(states) - 1], where=before[:-1] > 0)
        return Past(self.past(lambda each: each.rows, ROWS).values * shares, *self._times)

    def share(self, part: Figure, whole: Figure, size: int, *columns: str, least: float, tests: int) -> Band | None:
        parts, wholes = self.past(part, *columns), self.past(whole, *columns).values
        wholes = np.where(wholes > 0, wholes, np.nan)
        return share_band(Past(parts.values / wholes, *self._times), wholes, size, least, tests)
