"""Finding the different values of an Arrow array."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy
from lupa_dist.columns.hashing import byte_lanes

_PROBE = 2048
_INDEX_BITS = np.uint64(20)
_INDEX_MASK = np.uint64((1 << 20) - 1)


def encode(array: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The different values, and the index of each cell among them; past the end for a null."""
    if _is_varied_text(array) and (found := _encode_by_sorting(array.drop_null())):
        values, indices = found
        if not array.null_count:
            return values, indices
        cells = np.full(len(array), len(values), dtype=np.int32)
        cells[to_numpy(array.is_valid())] = indices
        return values, cells
    encoded = array.dictionary_encode()
    return encoded.dictionary, past_the_end(encoded.indices, len(encoded.dictionary))


def _is_varied_text(array: pa.Array) -> bool:
    if pa.types.is_decimal(array.type) or not 4 * _PROBE < len(array) <= _INDEX_MASK:
        return False
    probe = array.slice(len(array) // 2, _PROBE).drop_null()
    return bool(len(probe.unique()) > 0.9 * len(probe))


def past_the_end(indices: pa.Array, size: int) -> np.ndarray:
    indices = indices.cast(pa.int32())
    return to_numpy(indices.fill_null(size) if indices.null_count else indices)


def _encode_by_sorting(array: pa.Array) -> tuple[pa.Array, np.ndarray] | None:
    """Where most values differ, a hash table misses the cache on each; sorting their hashes is quicker.

    Each sorted word is the top of a hash with the cell's index below it. None if two values share that top.
    """
    if not len(array):
        return None
    (hashes,) = byte_lanes(array, 0)
    words = np.sort((hashes & ~_INDEX_MASK) | np.arange(len(array), dtype=np.uint64))
    later = np.flatnonzero((words[1:] ^ words[:-1]) >> _INDEX_BITS == 0) + 1
    if not len(later):
        return array, np.arange(len(array), dtype=np.int32)
    run_begins = np.maximum.accumulate(np.where(np.diff(later, prepend=-1) > 1, later - 1, 0))
    copies, originals = ((words[places] & _INDEX_MASK).view(np.int64) for places in (later, run_begins))
    if not pc.all(pc.equal(array.take(copies), array.take(originals))).as_py():
        return None
    kept = np.ones(len(array), dtype=bool)
    kept[copies] = False
    indices = np.cumsum(kept, dtype=np.int32) - 1
    indices[copies] = indices[originals]
    return pc.filter(array, kept), indices
