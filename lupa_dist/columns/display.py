"""Canonical values as text and as JSON values, with nothing lost."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.columns.column import Column
from lupa_dist.columns.field import NESTED, Field, Kind, value_type


def number_text(stored: int | float, divisor: int = 1) -> str:
    """`stored / divisor`, where the divisor is a power of ten."""
    if isinstance(stored, float):
        return repr(stored / divisor).removesuffix(".0")
    return format(Decimal(f"{stored}e-{len(str(divisor)) - 1}"), "f")


def instant_text(stored: int | float, divisor: int = 1, *, date_only: bool = False, zoned: bool = False) -> str:
    """ISO 8601 for `stored / divisor` seconds since 1970, in any year."""
    if isinstance(stored, float):
        stored, divisor = round(stored / divisor * 1000), 1000
    seconds, part = divmod(stored, divisor)
    written = str(np.datetime64(seconds, "s"))
    if date_only:
        return written.partition("T")[0]
    fraction = number_text(part, divisor)[1:].rstrip("0").rstrip(".")
    return written + fraction + ("Z" if zoned else "")


def value_text(value: Any, field: Field) -> str:
    """One value of `Counts.values`."""
    kind = field.kind
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return "0x" + value.hex()
    if isinstance(value, Decimal):
        return format(value, "f")
    if kind is Kind.BOOLEAN:
        return "true" if value else "false"
    if kind is Kind.DATE:
        return instant_text(value * 86_400, date_only=True)
    if kind is Kind.TIMESTAMP:
        return instant_text(value, field.divisor, zoned=bool(value_type(field.type).tz))
    if kind is Kind.TIME:
        return instant_text(value, field.divisor).partition("T")[2]
    return number_text(value, field.divisor)


def json_values(field: Field, array: pa.Array | pa.ChunkedArray) -> list[Any]:
    """A few cells as JSON values: integers and finite floats stay numbers, and all else is text."""
    if field.kind in NESTED:
        return [None if cell is None else str(cell) for cell in array.to_pylist()]
    column = Column(field.plain(), array)
    values = column.distinct.values.to_pylist()
    if field.kind is Kind.INTEGER:
        shown: list[Any] = [int(value) for value in values]
    else:
        shown = [v if isinstance(v, float) and math.isfinite(v) else value_text(v, field) for v in values]
    shown.append(None)
    return [shown[code] for code in column.codes.tolist()]
