"""The shape of a text: `AB-1` is `A+-9`."""

from __future__ import annotations

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.arrays import to_numpy
from lupa_dist.text.values import TextValues


def _classes(capital: str) -> np.ndarray:
    table = np.arange(256, dtype=np.uint8)
    for first, last, symbol in (("0", "9", "9"), ("a", "z", "a"), ("A", "Z", capital)):
        table[ord(first) : ord(last) + 1] = ord(symbol)
    return table


def _narrowed(text: TextValues) -> tuple[np.ndarray, np.ndarray]:
    """The bytes and offsets with each letter or digit past ASCII as `A`, `a` or `9`, and without combining marks.

    Each different character is classified once.
    """
    starts = np.flatnonzero(text.data >= 0xC0)
    first = text.data[starts]
    widths = np.uint8(2) + (first >= 0xE0) + (first >= 0xF0)
    packed = first.astype(np.uint32)
    for place in range(1, int(widths.max())):
        packed |= (text.data.take(starts + place, mode="clip") * (widths > place)).astype(np.uint32) << 8 * place
    encoded = pa.array(packed).dictionary_encode()
    series = pl.Series([word.to_bytes(4, "little").rstrip(b"\0").decode() for word in encoded.dictionary.to_pylist()])
    for found, symbol in ((r"\p{M}", ""), (r"\p{Lu}", "A"), (r"\p{L}", "a"), (r"\p{N}", "9")):
        series = series.str.replace(rf"[{found}--\p{{ASCII}}]", symbol)
    symbols, indices = [symbol.encode() for symbol in series], to_numpy(encoded.indices)
    new_widths = np.array([len(symbol) for symbol in symbols], np.uint8).take(indices)
    data, kept = text.data.copy(), np.ones(len(text.data), dtype=bool)
    data[starts] = np.array([symbol[0] if symbol else 0 for symbol in symbols], np.uint8).take(indices)
    for place in range(int(widths.max())):
        kept[starts[(new_widths <= place) & (place < widths)] + place] = False
    dropped = np.append(0, np.cumsum(widths - new_widths, dtype=np.int64))
    return data[kept], (text.offsets - dropped[np.searchsorted(starts, text.offsets)]).astype(np.int32)


def shapes(text: TextValues, *, case_sensitive: bool = True, expand: bool = False) -> pa.Array:
    """Digits become `9` and letters of any script `a` or `A`. Unless expanded, a run is written `9+`.

    >>> shapes(TextValues(pa.array(["AB-1", "José 22"]))).to_pylist()
    ['A+-9', 'Aa+ 9+']
    >>> shapes(TextValues(pa.array(["Ñe\\u0301 ٣€", "", "𝐀日😀"])), expand=True).to_pylist()
    ['Aa 9€', '', 'Aa😀']
    """
    data, offsets = _narrowed(text) if text.non_ascii.any() else (text.data, text.offsets)
    data = np.frombuffer(data.tobytes().translate(_classes("A" if case_sensitive else "a").tobytes()), np.uint8)
    if not expand and len(data):
        repeats = np.zeros(len(data) + 1, dtype=bool)
        later = data[1:]
        repeats[1:-1] = (later == data[:-1]) & ((later == ord("9")) | ((later | 0x20) == ord("a")))
        repeats[offsets] = False
        kept = np.flatnonzero(~(repeats[:-1] & np.roll(repeats[:-1], 1)))
        data = np.where(repeats[kept], np.uint8(ord("+")), data[kept])
        offsets = np.searchsorted(kept, offsets).astype(np.int32)
    return pa.StringArray.from_buffers(len(text), pa.py_buffer(offsets), pa.py_buffer(data))
