"""Decoding dictionaries in slices of bounded size, since a few long values may stand for gigabytes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import even_spans, to_numpy
from lupa_dist.engine.streams import CHUNK_BYTES, CHUNK_ROWS

_CODED = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_SHORT_BYTES = CHUNK_BYTES // CHUNK_ROWS


def has_long_values(array: pa.Array) -> bool:
    """Whether it is a dictionary of text that could outgrow a chunk when decoded."""
    if not _is_coded_text(array.type) or _lengths(array).max(initial=0) <= _SHORT_BYTES:
        return False
    return bool(_decoded_bytes(array).sum() > _SHORT_BYTES * len(array))


def can_be_coded(kind: pa.DataType) -> bool:
    """Whether Arrow casts back to this type from one with dictionaries for its text."""
    inner = [kind.field(i).type for i in range(kind.num_fields)]
    has_views = "_view" in str(kind) and bool(inner)
    return not (isinstance(kind, pa.BaseExtensionType) or has_views) and all(map(can_be_coded, inner))


def bounded_spans(arrays: Sequence[pa.Array]) -> list[range]:
    """The rows of these columns, in spans that are about as large as a chunk when decoded."""
    sizes = sum(map(_decoded_bytes, arrays), np.ones(len(arrays[0]), np.int64))
    return even_spans(sizes, -(-int(sizes.sum()) // CHUNK_BYTES))


def decoded_slices(table: pa.Table, schema: pa.Schema, stay: Sequence[bool]) -> Iterator[pa.Table]:
    """The rows of one batch in the types of `schema`, but for the columns that may `stay` coded."""
    coded = [i for i, field in enumerate(schema) if not stay[i] and table.field(i).type != field.type]
    if not coded:
        yield table
        return
    for span in bounded_spans([table.column(i).chunk(0) for i in coded]):
        # A slice of a list would still hold all its elements.
        piece = table if len(span) == len(table) else table.take(np.arange(span.start, span.stop))
        for i in coded:
            column = piece.column(i).combine_chunks()
            column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
            piece = piece.set_column(i, schema.field(i), column.cast(schema.field(i).type))
        yield piece


def _is_coded_text(kind: pa.DataType) -> bool:
    return pa.types.is_dictionary(kind) and kind.value_type in _CODED


def _lengths(array: pa.Array) -> np.ndarray:
    return to_numpy(pc.binary_length(array.dictionary).fill_null(0))


def _decoded_bytes(array: pa.Array) -> np.ndarray:
    """For each row, the bytes of its coded values."""
    kind = array.type
    if _is_coded_text(kind):
        lengths = np.append(_lengths(array), 0)
        return np.asarray(lengths[to_numpy(array.indices.cast(pa.int64()).fill_null(-1))])
    if pa.types.is_struct(kind):
        return sum(map(_decoded_bytes, array.flatten()), np.zeros(len(array), np.int64))
    if not kind.num_fields:
        return np.zeros(len(array), np.int64)
    is_fixed = pa.types.is_fixed_size_list(kind)
    offsets = np.arange(len(array) + 1) * kind.list_size if is_fixed else to_numpy(array.offsets)
    return np.diff(np.append(0, _decoded_bytes(array.values).cumsum())[offsets])
