"""Cells as Polars values, and text read as numbers, instants and booleans. What cannot be read is null."""

from __future__ import annotations

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_polars
from lupa_dist.columns import Field, Kind, nested
from lupa_dist.columns.canonical import decoded, invalid_utf8
from lupa_dist.columns.field import value_type

INSTANT = pl.Datetime("us")
"""Instants are compared in UTC, without a zone."""

TRUE_WORDS = ("true", "t", "yes", "y", "si", "sí", "s", "verdadero", "1")
FALSE_WORDS = ("false", "f", "no", "n", "falso", "0")

_ISO = r"^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](\d\d?:\d\d)(:\d\d(?:\.\d+)?)? ?(?:Z|([-+]\d\d):?(\d\d)?)?)?$"


def is_wide_decimal(field: Field) -> bool:
    """Whether Polars has no exact type for it."""
    stored = value_type(field.type)
    return field.kind is Kind.DECIMAL and (stored.precision > 38 or not 0 <= stored.scale <= stored.precision)


def cells_of(array: pa.Array, field: Field) -> pl.Series:
    """The cells of `field` in the column that holds it. A list or map gives its size; other objects, a flag."""
    for step in field.path:
        array, _ = nested.step_into(array, step)
    array, kind = decoded(array), field.kind
    if kind is Kind.TEXT:
        array = array if pa.types.is_large_string(array.type) else array.cast(pa.string())
        broken = invalid_utf8(array.cast(pa.string()))
        if broken is not None:
            array = pc.if_else(broken, None, array).take(pa.array(range(len(array))))
    elif kind is Kind.FLOAT and array.type.bit_width == 16:
        array = pa.array(array.to_numpy(zero_copy_only=False).astype("float32"))
    elif kind is Kind.DECIMAL:
        array = array.cast(pa.float64() if is_wide_decimal(field) else pa.decimal128(38, array.type.scale))
    elif kind is Kind.DATE:
        array = array.cast(pa.date32(), safe=False)
    elif kind is Kind.TIMESTAMP:
        return to_polars(array.view(pa.timestamp(array.type.unit))).cast(INSTANT)
    elif kind is Kind.DURATION:
        return to_polars(array).cast(pl.Duration("us"))
    elif kind in (Kind.LIST, Kind.MAP):
        array = pc.if_else(array.is_valid(), nested.sizes(array), None)
    elif kind in (Kind.BINARY, Kind.STRUCT, Kind.OTHER, Kind.NULL):
        array = pc.if_else(array.is_valid(), True, None)
    return to_polars(array)


def plain_number(text: pl.Expr, mark: str | None) -> pl.Expr:
    """Numeric text with a decimal point and no grouping. If the mark is unknown, `1,234` is left unreadable."""
    text = text.str.strip_chars()
    if mark is None:
        return text
    with_comma = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    with_point = text.str.replace_all(",", "", literal=True)
    if mark == ".":
        return pl.when(text.str.contains(r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$")).then(with_point).otherwise(text)
    comma = text.str.contains(r"^[-+]?([1-9]\d{0,2}(\.\d{3})+(,\d*)?|\d*,\d+([eE][-+]?\d+)?)$")
    if mark == ",":
        return pl.when(comma).then(with_comma).otherwise(text)
    return (
        pl.when(text.str.contains(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"))
        .then(text)
        .when(comma)
        .then(with_comma)
        .otherwise(plain_number(text, "."))
    )


def read_number(text: pl.Expr, mark: str | None) -> pl.Expr:
    return plain_number(text, mark).cast(pl.Float64, strict=False).fill_nan(None)


def read_instant(text: pl.Expr) -> pl.Expr:
    """ISO dates and times, with `-` or `/`. Day-first and month-first dates are ambiguous, and unreadable."""
    part = text.str.strip_chars().str.extract_groups(_ISO).struct
    clock = pl.concat_str(part[3].fill_null("00:00"), part[4].fill_null(":00"))
    zone = pl.concat_str(part[5].fill_null("+00"), part[6].fill_null("00"))
    written = pl.concat_str(part[0], pl.lit("-"), part[1], pl.lit("-"), part[2], pl.lit(" "), clock, zone)
    return written.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%z", time_unit="us", strict=False).dt.replace_time_zone(None)


def read_boolean(text: pl.Expr) -> pl.Expr:
    word = text.str.strip_chars().str.to_lowercase()
    return pl.when(word.is_in(TRUE_WORDS)).then(True).when(word.is_in(FALSE_WORDS)).then(False)
