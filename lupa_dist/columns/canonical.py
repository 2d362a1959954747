"""The canonical storage of each kind of value.

Text is `string` and bytes are `binary`. Floats are `float64` with one zero and one NaN. Decimals that
may not fit 64 bits stay decimals. All else is `int64`: unscaled decimals, days, micro- or nanoseconds.
"""

from __future__ import annotations

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy, to_polars
from lupa_dist.columns.field import Field, Kind

_NARROW_DIGITS = 18


def decoded(array: pa.Array) -> pa.Array:
    """The array without dictionary or extension."""
    if isinstance(array, pa.ExtensionArray):
        return decoded(array.storage)
    return decoded(array.dictionary_decode()) if isinstance(array, pa.DictionaryArray) else array


def words_of(array: pa.Array) -> np.ndarray:
    """The 64-bit words of each fixed-width value, least significant first."""
    width = array.type.byte_width // 8
    if not len(array):
        return np.zeros((0, width), dtype=np.int64)
    words = np.frombuffer(array.buffers()[1], dtype=np.int64, count=(array.offset + len(array)) * width)
    return words.reshape(-1, width)[array.offset :]


def canonical(array: pa.Array, field: Field) -> pa.Array | np.ndarray:
    """The values in canonical storage. In a NumPy array, what stands in place of a null is arbitrary."""
    array, kind = decoded(array), field.kind
    if kind is Kind.TEXT:
        return array.cast(pa.string())
    if kind is Kind.BINARY:
        return array.cast(pa.binary())
    if kind is Kind.NULL:
        return np.zeros(len(array), dtype=np.int64)
    if kind is Kind.FLOAT:
        values = to_numpy(array).astype(np.float64, copy=False) + 0.0
        values[np.isnan(values)] = np.nan
        return values
    if kind is Kind.DECIMAL:
        scale = max(0, array.type.scale)
        digits = array.type.precision + scale - array.type.scale
        if digits > _NARROW_DIGITS or array.type != pa.decimal128(digits, scale):
            array = array.cast(pa.decimal128(38, scale) if digits <= 38 else pa.decimal256(76, scale))
        return array if digits > _NARROW_DIGITS else np.ascontiguousarray(words_of(array)[:, 0])
    if pa.types.is_uint64(array.type):
        return array.cast(pa.decimal128(38, 0))
    if kind is Kind.DATE:
        array = array.cast(pa.date32(), safe=False).view(pa.int32())
    elif kind in (Kind.TIMESTAMP, Kind.TIME, Kind.DURATION):
        per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[array.type.unit]
        ticks = array.view(pa.int64() if array.type.bit_width == 64 else pa.int32()).cast(pa.int64())
        array = ticks if per_second == field.divisor else pc.multiply_checked(ticks, field.divisor // per_second)
    array = array.cast(pa.int64())
    return to_numpy(array.fill_null(0) if array.null_count else array)


def invalid_utf8(values: pa.Array) -> np.ndarray | None:
    """Which values of a `string` array are not UTF-8; None if all are."""
    if np.frombuffer(values.buffers()[2] or b"", np.uint8).max(initial=0) < 0x80 or _all_utf8(values):
        return None
    raw = values.view(pa.binary()).to_pylist()
    invalid = np.array([value is not None and value.decode(errors="ignore").encode() != value for value in raw])
    return invalid if invalid.any() else None


def _all_utf8(values: pa.Array) -> bool:
    """Whether their bytes, end to end, are UTF-8, and no value starts inside a character.

    Polars checks one long value with vector instructions, many times faster than Arrow checks the short ones.
    """
    _, offsets_buffer, data = values.buffers()
    offsets = np.frombuffer(offsets_buffer, np.int32, len(values) + 1, values.offset * 4)
    if (np.frombuffer(data, np.uint8).take(offsets[offsets < offsets[-1]]) & 0xC0 == 0x80).any():
        return False
    try:
        to_polars(pa.Array.from_buffers(pa.binary(), 1, [None, pa.py_buffer(offsets[[0, -1]]), data])).cast(pl.String)
    except pl.exceptions.PolarsError:
        return False
    return True
