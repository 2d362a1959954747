"""The shape of a text: `AB-1` is `A+-9`."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import from_polars, to_polars
from lupa_dist.text.values import TextValues


def _classes(capital: str) -> np.ndarray:
    table = np.arange(256, dtype=np.uint8)
    for first, last, symbol in (("0", "9", "9"), ("a", "z", "a"), ("A", "Z", capital)):
        table[ord(first) : ord(last) + 1] = ord(symbol)
    return table


def shapes(text: TextValues, *, case_sensitive: bool = True, expand: bool = False) -> pa.Array:
    """Digits become `9` and letters of any script `a` or `A`. Unless expanded, a run is written `9+`.

    >>> shapes(TextValues(pa.array(["AB-1", "José 22"]))).to_pylist()
    ['A+-9', 'Aa+ 9+']
    """
    if (wide := text.non_ascii).any():
        series = to_polars(text.array.filter(wide))
        for found, symbol in ((r"\p{M}", ""), (r"\p{Lu}", "A"), (r"\p{L}", "a"), (r"\p{N}", "9")):
            series = series.str.replace_all(rf"[{found}--\p{{ASCII}}]", symbol)
        text = TextValues(pc.replace_with_mask(text.array, pa.array(wide), from_polars(series)))
    data, offsets = _classes("A" if case_sensitive else "a").take(text.data), text.offsets
    if not expand and len(data):
        repeats = np.zeros(len(data) + 1, dtype=bool)
        later = data[1:]
        repeats[1:-1] = (later == data[:-1]) & ((later == ord("9")) | ((later | 0x20) == ord("a")))
        repeats[offsets] = False
        kept = np.flatnonzero(~(repeats[:-1] & np.roll(repeats[:-1], 1)))
        data = np.where(repeats[kept], np.uint8(ord("+")), data[kept])
        offsets = np.searchsorted(kept, offsets).astype(np.int32)
    return pa.StringArray.from_buffers(len(text), pa.py_buffer(offsets), pa.py_buffer(data))
