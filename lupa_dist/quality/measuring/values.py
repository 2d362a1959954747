"""Cells as numbers, instants and comparable text, by the rules of the predicate dialect."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, Literal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import from_polars, to_mask, to_numpy, whole
from lupa_dist.columns import Field, Kind
from lupa_dist.columns.canonical import decoded
from lupa_dist.columns.field import CALENDAR, NUMERIC
from lupa_dist.planner import Chunk
from lupa_dist.predicates import cells
from lupa_dist.validators.text import as_text

Form = Literal["text", "number", "instant", "boolean"]
"""What two columns hold, if they are to be compared as text although their types differ."""

_VALUE = pl.col("value")
_PROBE = 2048


def stored(chunk: Chunk, field: Field) -> pa.Array:
    return chunk.shared(("stored", field.index), lambda: whole(chunk.select([field.index]).column(0)))


def present(chunk: Chunk, field: Field) -> np.ndarray:
    """The cells that are neither null nor NaN."""

    def compute() -> np.ndarray:
        array = stored(chunk, field)
        if isinstance(array, pa.DictionaryArray) and (array.dictionary.null_count or field.kind is not Kind.TEXT):
            array = decoded(array)
        if field.kind is Kind.FLOAT:
            return ~np.isnan(to_numpy(array))
        return to_mask(array.is_valid()) if array.null_count else np.ones(len(array), dtype=bool)

    return chunk.shared(("present", field.index), compute)


def distinct(chunk: Chunk, field: Field) -> tuple[pa.Array, pa.Array]:
    """The different values of a column, and each cell's index among them. Some values may be unused."""

    def compute() -> tuple[pa.Array, pa.Array]:
        array = stored(chunk, field)
        encoded = array if isinstance(array, pa.DictionaryArray) else decoded(array).dictionary_encode()
        return encoded.dictionary, encoded.indices

    return chunk.shared(("distinct", field.index), compute)


def by_value(chunk: Chunk, field: Field, function: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`function` of each cell, computed once for each different value."""
    values, indices = distinct(chunk, field)
    return function(values).take(indices)


def by_cell_or_value(chunk: Chunk, field: Field, function: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`by_value` for a function so cheap that finding the different values pays only if they repeat."""
    array = stored(chunk, field)
    is_varied = pa.types.is_string(array.type) and pc.count_distinct(array[:_PROBE]).as_py() > _PROBE // 2
    return function(array) if is_varied else by_value(chunk, field, function)


def _computed(array: pa.Array, field: Field, expression: pl.Expr) -> pa.Array:
    return from_polars(cells.cells_of(array, field).to_frame("value").select(expression).to_series())


def _converted(chunk: Chunk, field: Field, read: pl.Expr, cast: pl.Expr) -> pa.Array:
    if field.kind in (Kind.TEXT, Kind.NULL):
        return by_value(chunk, field, lambda values: _computed(as_text(values), _TEXT, read))
    return _computed(stored(chunk, field), field, cast)


_TEXT = Field("value", 0, pa.string())


def numbers(chunk: Chunk, field: Field) -> np.ndarray:
    """Floats, NaN where the cell is null or unreadable."""
    read = cells.read_number(_VALUE, field.decimal_mark)
    return chunk.shared(("numbers", field), lambda: to_numpy(_converted(chunk, field, read, _VALUE.cast(pl.Float64))))


def instants(chunk: Chunk, field: Field) -> np.ndarray:
    """UTC microseconds as `datetime64`, NaT where the cell is null or unreadable."""
    read, cast = cells.read_instant(_VALUE), _VALUE.cast(cells.INSTANT)
    return chunk.shared(("instants", field), lambda: to_numpy(_converted(chunk, field, read, cast)))


def form_of(kinds: Iterable[Kind]) -> Form:
    found = set(kinds)
    if found & NUMERIC:
        return "number"
    return "instant" if found & CALENDAR else "boolean" if Kind.BOOLEAN in found else "text"


def spelled(values: pa.Array, field: Field, form: Form = "text") -> pa.Array:
    """The values as text. In a form other than `text`, equal values of any type are spelled alike."""
    if field.kind in CALENDAR:
        if form == "text":
            return _computed(values, field, _VALUE.cast(pl.String).str.strip_suffix(".000000"))
        return _computed(values, field, _VALUE.cast(cells.INSTANT).cast(pl.String))
    if pa.types.is_float32(values.type):
        values = values.cast(pa.string()).cast(pa.float64())
    text = as_text(values)
    if form == "number" and field.kind is not Kind.INTEGER:
        plain = cells.plain_number(_VALUE, field.decimal_mark)
        fixed = pl.when(plain.str.contains("[eE]")).then(plain.cast(pl.Decimal(38, 18), strict=False).cast(pl.String))
        plain = pl.coalesce(fixed, plain)
        short = plain.str.replace(r"^\+?(-?)0*(\d+)(?:\.0*|(\.\d*[1-9])0*)?$", "${1}${2}${3}").replace("-0", "0")
        return _computed(text, _TEXT, pl.when(plain.str.contains(r"^[-+]?\d+(\.\d*)?$")).then(short).otherwise(_VALUE))
    if form in ("instant", "boolean") and field.kind is Kind.TEXT:
        read = cells.read_instant(_VALUE) if form == "instant" else cells.read_boolean(_VALUE)
        return _computed(text, _TEXT, pl.coalesce(read.cast(pl.String), _VALUE))
    return _computed(text, _TEXT, _VALUE) if field.kind in (Kind.TEXT, Kind.BINARY) else text


def kind_of(value: Any) -> Kind:
    kinds = {bool: Kind.BOOLEAN, int | float | Decimal: Kind.FLOAT, datetime.date: Kind.DATE}
    return next((kind for python, kind in kinds.items() if isinstance(value, python)), Kind.TEXT)


def spelled_constants(constants: Iterable[Any], form: Form) -> pa.Array:
    written = [str(value).lower() if isinstance(value, bool) else str(value) for value in constants]
    return spelled(pa.array(written, pa.string()), _TEXT, form)


def masked(results: np.ndarray | pa.Array, measured: np.ndarray) -> pa.Array:
    """The results where `measured`, else null. A null verdict on a measured cell is false."""
    results = pa.array(results) if isinstance(results, np.ndarray) else results.fill_null(False)
    return results if measured.all() else pc.if_else(measured, results, None)
