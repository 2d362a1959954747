"""When loads are due: which days have one, how long each takes to come, and how long it goes on filling."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from statistics import median_high

import numpy as np
import pandas as pd

from lupa_dist.monitor.load_key import date_of, day_of
from lupa_dist.monitor.loads import Load
from lupa_dist.profiling.expected import LEAST_PAST, WINDOW

HOURS = 24
FIRST_DEADLINE = 2 * HOURS
"""Before any arrival was seen: the end of the day after the load's."""

_SLACK = 3
_RECENT = 21
_WEEK = 7
_MONTH = 30.44
_USUAL_DAY, _REGULAR = 0.75, 0.93
MOST_MISSING = 400


def expected_days(days: Sequence[int], after: int, before: float, *, regular_only: bool = False) -> list[int] | None:
    """The days between two others that should have a load, by the rhythm of these. None if they are too few."""
    known = np.array([day for day in days if day <= after][-WINDOW:])
    if len(known) < LEAST_PAST:
        return None
    due: list[int] = []
    for day in _rhythm(known, regular_only):
        if day >= before or len(due) == MOST_MISSING:
            break
        due.append(day)
    return due


def _rhythm(known: np.ndarray, regular_only: bool) -> Iterator[int]:
    """Some weekdays, every so many months or days or, with no rhythm, after twice the longest gap."""
    gaps, last = np.diff(known), int(known[-1])
    span = np.arange(max(known[0], last - WINDOW + 1), last + 1)
    has = np.isin(span, known)
    weekdays = [d for d in range(_WEEK) if (span % _WEEK == d).any() and has[span % _WEEK == d].mean() >= _USUAL_DAY]
    usual, gap = np.isin(span % _WEEK, weekdays), int(np.median(gaps))
    if weekdays and has[usual].mean() >= _REGULAR and has[usual].sum() >= _USUAL_DAY * has.sum():
        return (day for day in range(last + 1, last + _WEEK * MOST_MISSING) if day % _WEEK in weekdays)
    dates = pd.DatetimeIndex([date_of(int(day)) for day in known[-LEAST_PAST:]])
    if gap >= _MONTH - 3 and (dates.day.nunique() == 1 or dates.is_month_end.all()):
        step, end = round(gap / _MONTH), {"day": 31} if dates.is_month_end.all() else {}
        return (day_of(str((dates[-1] + pd.DateOffset(months=n * step, **end)).date())) for n in range(1, MOST_MISSING))
    is_regular = np.mean(gaps == gap) >= _REGULAR
    if regular_only and not is_regular:
        return iter(())
    step = gap if is_regular else 2 * int(gaps.max())
    return iter(range(last + step, last + step * MOST_MISSING, step))


def deadline(loads: Sequence[Load], day: int) -> float:
    """Hours from the start of a day until its load is late: loads are there by then, and never still awaited."""
    seen = [load for load in loads if "arrived" in load.ages][-_RECENT:]
    same = [load for load in seen if (int(load.time) - day) % _WEEK == 0]
    if not (seen := same if len(same) > 1 else seen):
        return FIRST_DEADLINE
    waits = sorted(load.ages.get("absent", -math.inf) for load in seen)
    longest = waits[-1 - (len(waits) + 2) // 5]
    arrived = sorted(load.ages["arrived"] for load in seen)[(len(seen) - 1) // 2]
    return max(arrived - _SLACK, longest + _SLACK)


def is_filling(loads: Sequence[Load], load: Load, now: float) -> bool:
    """Whether loads of its age usually still lack rows. With little to go by, only a day that has not ended may."""
    age = (now - load.time) * HOURS
    seen = [each for each in loads if "arrived" in each.ages and each.time < load.time][-_RECENT:]
    if not seen:
        return age < HOURS
    until = median_high(each.ages.get("short", -math.inf) for each in seen) + _SLACK
    return age <= until and (len(seen) > 2 or age < HOURS)
