"""Small conversions between Arrow, NumPy, Polars and bytes."""

from __future__ import annotations

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc


def whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The array in one piece."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 0:
        return pa.nulls(0, array.type)
    return array.chunk(0) if array.num_chunks == 1 else pa.concat_arrays(array.chunks)


def to_numpy(array: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return whole(array).to_numpy(zero_copy_only=False)


def to_mask(array: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A boolean array in which null counts as false."""
    return to_numpy(pc.fill_null(array, False) if array.null_count else array)


def to_polars(array: pa.Array | pa.ChunkedArray) -> pl.Series:
    return pl.Series("value", array)


def from_polars(series: pl.Series) -> pa.Array:
    """A Polars series as Arrow, with text as plain `string`."""
    array = series.to_arrow(compat_level=pl.CompatLevel.oldest())
    return array.cast(pa.string()) if pa.types.is_large_string(array.type) else array


def run_starts(*ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal rows begins, in arrays sorted together."""
    starts = np.zeros(len(ordered[0]), dtype=bool)
    starts[:1] = True
    for array in ordered:
        starts[1:] |= array[1:] != array[:-1]
    return np.flatnonzero(starts)


def to_ipc(table: pa.Table, compression: str | None = None) -> bytes:
    """A table as an Arrow stream. Unlike a pickle, a slice takes only its own bytes."""
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue().to_pybytes())


def from_ipc(data: bytes | pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(data, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table with the names and types of `schema`, matched by position."""
    columns = [
        column if column.type == field.type else column.cast(field.type)
        for column, field in zip(table.columns, schema, strict=True)
    ]
    return pa.Table.from_arrays(columns, schema=schema)
