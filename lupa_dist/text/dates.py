"""Dates held as text, read in every way that the calendar allows."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from lupa_dist.arrays import to_polars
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
_NO_TIME = (pl.lit("").alias("suffix"), pl.lit(0, pl.Int64).alias("micros"), pl.lit(True).alias("real_time"))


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


def read(text: TextValues) -> dict[DateKey, tuple[np.ndarray, np.ndarray]]:
    """For each reading of trimmed values, their indices and the microseconds since 1970 in UTC."""
    left = text.with_digit & (text.sizes >= 6) & (text.sizes <= 64)
    left = text.matching(_ANY_DATE, left)
    readings: dict[DateKey, tuple[np.ndarray, np.ndarray]] = {}
    for layout, (orders, pattern) in enumerate(_LAYOUTS):
        if len(indices := np.flatnonzero(text.matching(pattern + _TIME, left))):
            left[indices] = False
            parts = to_polars(text.pick(indices)).str.extract_groups(pattern + _TIME).struct.unnest()
            for key, (rows, micros) in _read_layout(parts, layout, orders).items():
                readings[key] = indices[rows], micros
    return readings


def _read_layout(
    parts: pl.DataFrame, layout: int, orders: tuple[str, ...]
) -> dict[DateKey, tuple[np.ndarray, np.ndarray]]:
    table = parts.select(
        *(_suffix_and_seconds() if parts["gap"].count() else _NO_TIME),
        mark="s",
        short_year=pl.col("c").str.len_bytes() == 2,
        fractional=pl.col("part").is_not_null(),
        consistent=pl.col("s") == pl.col("t" if "t" in parts.columns else "s"),
        a=_number("a") if "a" in parts.columns else 1,
        b=_number("b") if "b" in parts.columns else pl.col("name").str.to_lowercase().replace_strict(_MONTH_NUMBERS),
        c=_number("c"),
    )
    a, b, c, short = (table[name].to_numpy() for name in ("a", "b", "c", "short_year"))
    sound = (table["consistent"] & table["real_time"]).to_numpy()
    days, real = {}, np.zeros(len(table), dtype=np.int64)
    for bit, order in enumerate(orders):
        if order == "ymd" and len(orders) > 1:
            days[order], valid = _days(_century(a), b, c)
            valid &= short & (table["mark"] == "-").to_numpy()
        else:
            year = np.where(short, _century(c), c)
            days[order], valid = _days(year, a, b) if order == "mdy" else _days(year, b, a)
            if "b" in order or not table["mark"][0]:
                valid &= (year >= 1800) & (year <= 2100)
        real |= (valid & sound) << bit
    names = ["mark", "short_year", "suffix", "fractional", "real"]
    groups = table.with_columns(real=pl.Series(real)).with_row_index().group_by(names).agg("index")
    time = table["micros"].to_numpy()
    readings = {}
    for (mark, short_year, suffix, fractional, bits), rows in zip(
        groups.select(names).iter_rows(), (series.to_numpy() for series in groups["index"]), strict=True
    ):
        possible = tuple(order for bit, order in enumerate(orders) if bits >> bit & 1)
        for order in possible:
            key = DateKey(mark, short_year, suffix, layout, order, possible, fractional)
            readings[key] = rows, days[order][rows] * (86_400 * MICROS) + time[rows]
    return readings


def _number(group: str) -> pl.Expr:
    return pl.col(group).cast(pl.Int64).fill_null(0)


@cache
def _suffix_and_seconds() -> list[pl.Expr]:
    hour, minute, second = _number("hour"), _number("minute"), _number("second")
    half, zone = pl.col("half").str.to_lowercase(), pl.col("zone").str.replace(":", "", literal=True)
    has_half = half.is_not_null()

    def when(condition: pl.Expr, written: str, otherwise: str = "") -> pl.Expr:
        return pl.when(condition).then(pl.lit(written)).otherwise(pl.lit(otherwise))

    def zone_part(start: int) -> pl.Expr:
        return zone.str.slice(start, 2).cast(pl.Int64, strict=False).fill_null(0)

    suffix = pl.concat_str(
        "gap",
        when(has_half, "%I:%M", "%H:%M"),
        when(pl.col("second").is_not_null(), ":%S"),
        when(has_half, " %p"),
        when(zone.is_not_null(), "%z"),
    )
    full_hour = pl.when(has_half).then(hour % 12 + (half == "p") * 12).otherwise(hour)
    offset = (zone_part(1) * 60 + zone_part(3)) * pl.when(zone.str.starts_with("-")).then(-1).otherwise(1)
    part = pl.col("part").str.slice(0, 6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    return [
        suffix.fill_null("").alias("suffix"),
        (((full_hour * 60 + minute - offset) * 60 + second) * MICROS + part).alias("micros"),
        ((hour <= pl.when(has_half).then(12).otherwise(23)) & (minute < 60) & (second < 60)).alias("real_time"),
    ]


def _century(year: np.ndarray) -> np.ndarray:
    """POSIX's pivot for a two-digit year."""
    return year + np.where(year < 69, 2000, 1900)


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970, and whether each is a real date."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, following = (start.astype("datetime64[D]").view(np.int64) for start in (months, months + 1))
    return first + day - 1, (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)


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
