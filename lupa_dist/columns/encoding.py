"""Dictionary encoding of Arrow arrays, with a faster path for mostly distinct text."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import byte_lanes

_PROBE = 2048


def encode(array: pa.Array, *, loose: bool = False) -> tuple[pa.Array, np.ndarray]:
    """The different values, and the index of each cell among them; past the end for a null.

    If `loose`, and nearly all values differ, the few that repeat are not looked for.
    """
    variety = _variety(array)
    method = _each_apart if loose and variety > 0.99 else _encode_by_sorting
    if variety > 0.9 and (found := method(_without_nulls(array))):
        values, indices = found
        if not array.null_count:
            return values, indices
        cells = np.full(len(array), len(values), dtype=np.int32)
        cells[to_numpy(array.is_valid())] = indices
        return values, cells
    encoded = array.dictionary_encode()
    return encoded.dictionary, past_the_end(encoded.indices, len(encoded.dictionary))


def _variety(array: pa.Array) -> float:
    """The share of different values in a stretch of a long array of text; 0 for any other."""
    if pa.types.is_decimal(array.type) or not len(array) > 4 * _PROBE:
        return 0
    probe = array.slice(len(array) // 2, _PROBE).drop_null()
    return len(probe.unique()) / max(1, len(probe))


def _without_nulls(array: pa.Array) -> pa.Array:
    """Of text or bytes. Where nulls take no bytes, as is usual, the values are not copied."""
    if not array.null_count:
        return array
    offsets = np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, array.offset * 4)
    valid = to_numpy(array.is_valid())
    nulls = np.flatnonzero(~valid)
    if (offsets[nulls] != offsets[nulls + 1]).any():
        return array.drop_null()
    kept = offsets[np.append(valid, True)]
    return pa.Array.from_buffers(array.type, len(kept) - 1, [None, pa.py_buffer(kept), array.buffers()[2]])


def _each_apart(array: pa.Array) -> tuple[pa.Array, np.ndarray]:
    return array, np.arange(len(array), dtype=np.int32)


def past_the_end(indices: pa.Array, size: int) -> np.ndarray:
    indices = indices.cast(pa.int32())
    return to_numpy(indices.fill_null(size) if indices.null_count else indices)


def _encode_by_sorting(array: pa.Array) -> tuple[pa.Array, np.ndarray] | None:
    """Where most values differ, a hash table misses the cache on each; sorting their hashes is quicker.

    None if two values share a hash.
    """
    groups = group_rows(*byte_lanes(array, 0))
    if groups.all_distinct:
        return _each_apart(array)
    copies, originals = groups.copies()
    if not pc.all(pc.equal(array.take(copies), array.take(originals))).as_py():
        return None
    kept = np.ones(len(array), dtype=bool)
    kept[copies] = False
    indices = np.cumsum(kept, dtype=np.int32) - 1
    indices[copies] = indices[originals]
    return pc.filter(array, kept), indices
