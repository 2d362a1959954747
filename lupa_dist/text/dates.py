"""Dates held as text, read in every way that the calendar allows."""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
import polars as pl

from lupa_dist.arrays import to_numpy
from lupa_dist.tags import stored_as
from lupa_dist.text.values import TextValues

MICROS = 10**6
PAST_MICROS = r":[0-9]{2}[.,][0-9]{6}([0-9]*[1-9])"
"""Finds the digits of a time that are finer than an instant holds."""

_MONTHS = (
    "enero january",
    "febrero february",
    "marzo march",
    "abril april",
    "mayo may",
    "junio june",
    "julio july",
    "agosto august",
    "septiembre setiembre september sept",
    "octubre october",
    "noviembre november",
    "diciembre december",
)
_MONTH_NUMBERS = {
    form: number for number, names in enumerate(_MONTHS, 1) for name in names.split() for form in (name, name[:3])
}
_NAME = f"(?P<name>(?i:{'|'.join(sorted(_MONTH_NUMBERS, key=len, reverse=True))}))"
_TIME = (
    r"(?:(?P<gap>[ T])(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,](?P<part>[0-9]+))?)?"
    r"(?: ?(?P<half>[AaPp])\.?[Mm]\.?)?(?: ?(?P<zone>Z|UTC|[+-][0-9]{2}(?::?[0-9]{2})?))?)?$"
)
_TWO, _YEAR, _MARK = "[0-9]{1,2}", "[0-9]{4}|[0-9]{2}", "[-/.]"
_LAYOUTS = (
    (("ymd",), f"^(?P<c>[0-9]{{4}})(?P<s>{_MARK})(?P<b>{_TWO})(?P<t>{_MARK})(?P<a>{_TWO})"),
    (("ymd",), "^(?P<c>(?:18|19|20|21)[0-9]{2})(?P<s>)(?P<b>[01][0-9])(?P<t>)(?P<a>[0-3][0-9])"),
    (("dmy", "mdy", "ymd"), f"^(?P<a>{_TWO})(?P<s>{_MARK})(?P<b>{_TWO})(?P<t>{_MARK})(?P<c>{_YEAR})"),
    (("dby",), f"^(?P<a>{_TWO})(?P<s> de |[- /]){_NAME}(?P<t> de |[- /])(?P<c>{_YEAR})"),
    (("bdy",), f"^{_NAME}(?P<s> )(?P<a>{_TWO}),?(?P<t> )(?P<c>{_YEAR})"),
    (("by",), f"^{_NAME}(?P<s> de | )(?P<c>[0-9]{{4}})"),
)
_ANY_LAYOUT = "|".join(f"(?:{layout})" for _, layout in _LAYOUTS)
for _group in ("a", "b", "c", "s", "t", "name"):
    _ANY_LAYOUT = _ANY_LAYOUT.replace(f"?P<{_group}>", "?:")
_ANY_DATE = f"(?:{_ANY_LAYOUT}){_TIME}"
_SHAPES = [re.compile(layout.replace("(?:18|19|20|21)", "00") + _TIME) for _, layout in _LAYOUTS]
_NUMBERS = ("a", "b", "c", "hour", "minute", "second", "part", "zone_hour", "zone_minute")


@stored_as("DateKey")
@dataclass(frozen=True, order=True)
class DateKey:
    """One way to read some values."""

    mark: str
    short_year: bool
    suffix: str
    """The format of the time, without the fraction of a second."""
    layout: int
    order: str
    """Of day, month (`b` by name) and year."""
    alternatives: tuple[str, ...]
    """Every order in which these values are real dates."""
    fractional: bool

    def in_order(self, order: str) -> DateKey:
        return replace(self, order=order)

    @property
    def format(self) -> str:
        codes = {"d": "%d", "m": "%m", "b": "%b", "y": "%y" if self.short_year else "%Y"}
        date = self.mark.join(codes[part] for part in self.order)
        return date + (self.suffix.replace("%S", "%OS") if self.fractional else self.suffix)


@dataclass(frozen=True)
class _Shape:
    """What the dates have in common that differ in their digits alone."""

    key: DateKey
    """Without an order. Its alternatives are all those of its layout."""
    spans: tuple[tuple[int, int], ...]
    """The start and the width of each of `_NUMBERS`."""
    month: int
    """If it is named, else 0."""
    half: int
    """1 for a.m. and 2 for p.m."""
    zone_sign: int
    is_consistent: bool


@lru_cache(maxsize=4096)
def _shape(zeroed: str) -> _Shape:
    """Of a value that `_ANY_DATE` matches, given with 0 for each digit."""
    layout, match = next((i, found) for i, each in enumerate(_SHAPES) if (found := each.match(zeroed)))
    parts = {name: text for name, text in match.groupdict().items() if text is not None}
    spans = {name: (match.start(name), len(text)) for name, text in parts.items()}
    zone, half = parts.get("zone", ""), parts.get("half", "").lower()
    spans |= {"zone_hour": (match.start("zone") + 1, 2)} if "0" in zone else {}
    spans |= {"zone_minute": (match.end("zone") - 2, 2)} if zone.count("0") > 2 else {}
    spans |= {"part": (match.start("part"), min(6, len(parts["part"])))} if "part" in parts else {}
    suffix = parts.get("gap", "") and parts["gap"] + ("%I:%M" if half else "%H:%M")
    suffix += ":%S" * ("second" in parts) + " %p" * bool(half) + "%z" * bool(zone)
    return _Shape(
        DateKey(parts["s"], len(parts["c"]) == 2, suffix, layout, "", _LAYOUTS[layout][0], "part" in parts),
        tuple(spans.get(name, (0, 0)) for name in _NUMBERS),
        _MONTH_NUMBERS[parts["name"].casefold()] if "name" in parts else 0,
        ("", "a", "p").index(half),
        -1 if zone.startswith("-") else 1,
        parts["s"] == parts.get("t", parts["s"]),
    )


def read(text: TextValues) -> dict[DateKey, tuple[np.ndarray, np.ndarray]]:
    """For each reading of trimmed values, their indices and the microseconds since 1970 in UTC.

    Each different shape is parsed once, and tells where the digits of its values are.
    """
    indices = np.flatnonzero(text.matching(_ANY_DATE, text.with_digit & (text.sizes >= 6) & (text.sizes <= 64)))
    if not len(indices):
        return {}
    dates = TextValues(text.pick(indices))
    encoded = dates.with_zeros().dictionary_encode()
    shapes, places = list(map(_shape, encoded.dictionary.to_pylist())), to_numpy(encoded.indices).astype(np.intp)
    keys: dict[DateKey, int] = {}
    forms = np.array([keys.setdefault(each.key, len(keys)) if each.is_consistent else -1 for each in shapes])[places]
    readings = {}
    for key, form in keys.items():
        rows = np.flatnonzero(forms == form)
        for found, (at, micros) in _read_alike(key, _Parts(dates, rows, shapes, places[rows])).items():
            readings[found] = indices[rows[at]], micros
    return readings


class _Parts:
    """The numbers in some dates. One that is the same in all may be a scalar."""

    def __init__(self, dates: TextValues, rows: np.ndarray, shapes: list[_Shape], places: np.ndarray) -> None:
        self.data, self.starts = dates.data, dates.offsets[rows].astype(np.intp)
        used = np.bincount(places, minlength=len(shapes)) > 0
        self.shapes, self.places = [shapes[place] for place in np.flatnonzero(used)], (np.cumsum(used) - 1)[places]

    def of_shape(self, value: Callable[[_Shape], int]) -> Any:
        values = list(map(value, self.shapes))
        return values[0] if len(set(values)) == 1 else np.array(values)[self.places]

    def number(self, name: str, digits: int = 0) -> Any:
        """0 where it is absent. With `digits`, zeros pad it to so many on the right."""
        at = _NUMBERS.index(name)
        starts, widths = self.starts + self.of_shape(lambda s: s.spans[at][0]), self.of_shape(lambda s: s.spans[at][1])
        number: Any = 0
        for place in range(np.max(widths)):
            longer = number * 10 + (self.data.take(starts + place, mode="clip").astype(np.int64) - ord("0"))
            number = longer if place < np.min(widths) else np.where(place < widths, longer, number)
        return number * 10 ** (digits - widths) if digits else number


def _read_alike(key: DateKey, parts: _Parts) -> dict[DateKey, tuple[np.ndarray, np.ndarray]]:
    """By reading, the real dates among some of one form: their places, and their microseconds."""
    orders, is_named = key.alternatives, "b" in key.alternatives[0]
    a: Any = parts.number("a") if "d" in orders[0] else 1
    c = parts.number("c")
    b = parts.of_shape(lambda shape: shape.month) if is_named else parts.number("b")
    time, is_time = _time(parts) if key.suffix else (0, True)
    instants, real = {}, np.zeros(len(c), dtype=np.int64)
    for bit, order in enumerate(orders):
        if order == "ymd" and len(orders) > 1:
            if not key.short_year or key.mark != "-":
                continue
            days, valid = _days(_century(a), b, c)
        else:
            year = _century(c) if key.short_year else c
            days, valid = _days(year, a, b) if order == "mdy" else _days(year, b, a)
            if is_named or not key.mark:
                valid &= (year >= 1800) & (year <= 2100)
        instants[order] = days * (86_400 * MICROS) + time
        real |= (valid & is_time) << bit
    readings = {}
    for bits in np.flatnonzero(np.bincount(real)).tolist():
        rows, possible = np.flatnonzero(real == bits), tuple(each for i, each in enumerate(orders) if bits >> i & 1)
        for order in possible:
            readings[replace(key, order=order, alternatives=possible)] = rows, instants[order][rows]
    return readings


def _time(parts: _Parts) -> tuple[np.ndarray, np.ndarray]:
    """The microseconds from midnight in UTC, and whether each is a real time."""
    hour, minute, second = map(parts.number, ("hour", "minute", "second"))
    half = parts.of_shape(lambda shape: shape.half)
    offset = (parts.number("zone_hour") * 60 + parts.number("zone_minute")) * parts.of_shape(lambda s: s.zone_sign)
    full_hour = hour % 12 + (half == 2) * 12 if np.any(half) else hour
    micros = ((full_hour * 60 + minute - offset) * 60 + second) * MICROS + parts.number("part", 6)
    return micros, (hour <= (12 if np.any(half) else 23)) & (minute < 60) & (second < 60)


def _century(year: np.ndarray) -> np.ndarray:
    """POSIX's pivot for a two-digit year."""
    return year + np.where(year < 69, 2000, 1900)


@cache
def _month_starts() -> np.ndarray:
    """Days since 1970, for each month from the year 0 to 10000."""
    return np.arange(-1970 * 12, 8031 * 12).astype("datetime64[M]").astype("datetime64[D]").view(np.int64)


def _days(year: np.ndarray, month: np.ndarray | int, day: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970, and whether each is a real date."""
    months = year * 12 + month - 1
    first, following = (_month_starts().take(each, mode="clip") for each in (months, months + 1))
    return first + day - 1, (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)


def _number(group: str) -> pl.Expr:
    return pl.col(group).cast(pl.Int64).fill_null(0)


def times_of_day(text: pl.Series) -> pl.Series:
    """Values that are known to be times of day, or null, as such."""
    pattern = r"(?<hour>\d+):(?<minute>\d+):?(?<second>\d+)?[.,]?(?<part>\d+)?\s?(?<half>[AaPp])?"
    parts, half = text.str.extract_groups(pattern).struct.unnest(), pl.col("half").str.to_lowercase()
    hour = pl.col("hour").cast(pl.Int64)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "p") * 12)
    nanos = pl.col("part").str.slice(0, 9).str.pad_end(9, "0").cast(pl.Int64).fill_null(0)
    seconds = (hour * 60 + _number("minute")) * 60 + _number("second")
    return parts.select((seconds * 10**9 + nanos).cast(pl.Time)).to_series()


def are_dates(text: TextValues, keys: Container[DateKey] | None = None) -> np.ndarray:
    """Which trimmed values are a date in some reading, or in one of `keys`."""
    mask = text.nothing()
    for key, (indices, _) in text.get(read).items():
        if keys is None or key in keys:
            mask[indices] = True
    return mask
