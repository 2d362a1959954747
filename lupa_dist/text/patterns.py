"""The shape of a text: `AB-1` is `A+-9`."""

from __future__ import annotations

import re
from functools import cache

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy
from lupa_dist.text.values import TextValues, blocks

_LONGEST_EXPECTED = 200
_DROPPED = 0xFF
"""No byte of UTF-8."""
_OWN_BYTES = np.repeat(np.array([0xFFFF, 0xFFFFFF, 0xFFFFFFFF], np.uint32), [0xE0, 0x10, 0x10])
"""By the first byte of a character, the mask of its bytes in a word that starts with it."""


@cache
def _classes(capital: str) -> bytes:
    table = np.arange(256, dtype=np.uint8)
    for first, last, symbol in (("0", "9", "9"), ("a", "z", "a"), ("A", "Z", capital)):
        table[ord(first) : ord(last) + 1] = ord(symbol)
    return table.tobytes()


def _narrowed(text: TextValues) -> tuple[bytearray, np.ndarray]:
    """The bytes with each letter or digit past ASCII as `A`, `a` or `9`, and without combining marks.

    `_DROPPED` stands for each byte that goes, and the offsets are those without it. Each different character is
    classified once.
    """
    narrowed = bytearray(len(text.data) + 3)
    data = np.frombuffer(narrowed, np.uint8)
    data[:-3], data[-3:] = text.data, _DROPPED
    starts = np.flatnonzero(text.data >= 0xC0)
    words = np.ndarray(len(text.data), "<u4", narrowed, strides=(1,))[starts]
    encoded = pa.array(words & _OWN_BYTES.take(words.astype(np.uint8))).dictionary_encode()
    characters = [word.to_bytes(4, "little").rstrip(b"\0") for word in encoded.dictionary.to_pylist()]
    series = pl.Series([character.decode() for character in characters])
    for found, symbol in ((r"\p{M}", ""), (r"\p{Lu}", "A"), (r"\p{L}", "a"), (r"\p{N}", "9")):
        series = series.str.replace(rf"[{found}--\p{{ASCII}}]", symbol)
    symbols = b"".join(symbol.encode().ljust(4, bytes([_DROPPED])) for symbol in series)
    written, indices = np.frombuffer(symbols, np.uint8).reshape(-1, 4), to_numpy(encoded.indices).astype(np.intp)
    widths = np.array([len(character) for character in characters], np.int32)
    for place in range(widths.max()):
        wide = slice(None) if place < widths.min() else np.flatnonzero((widths > place).take(indices))
        data[place:][starts[wide]] = written[:, place].take(indices[wide])
    dropped = np.zeros(len(starts) + 1, np.int32)
    np.cumsum((widths - (written != _DROPPED).sum(axis=1, dtype=np.int32)).take(indices), out=dropped[1:])
    return narrowed, text.offsets - dropped[np.searchsorted(starts, text.offsets)]


def shapes(text: TextValues, *, case_sensitive: bool = True, expand: bool = False) -> pa.Array:
    """Digits become `9` and letters of any script `a` or `A`. Unless expanded, a run is written `9+`.

    >>> shapes(TextValues(pa.array(["AB-1", "José 22"]))).to_pylist()
    ['A+-9', 'Aa+ 9+']
    >>> shapes(TextValues(pa.array(["Ñe\\u0301 ٣€", "", "𝐀日😀"])), expand=True).to_pylist()
    ['Aa 9€', '', 'Aa😀']
    """
    classes = _classes("A" if case_sensitive else "a")
    if text.is_ascii:
        return _written(bytearray(text.data.data).translate(classes), text.offsets, expand)
    if 2 * np.count_nonzero(text.unusual) > len(text):
        narrowed, offsets = _narrowed(text)
        return _written(narrowed.translate(classes, bytes([_DROPPED])), offsets, expand)
    # Each character past ASCII is taken for a small letter, and the few values where it may not be are done again.
    classed = bytearray(text.data.data).translate(classes[:0xC0].ljust(256, b"a"), bytes(range(0x80, 0xC0)))
    found = _written(classed, np.append(np.int32(0), np.cumsum(text.lengths, dtype=np.int32)), expand)
    if not text.unusual.any():
        return found
    others = shapes(TextValues(pc.filter(text.array, text.unusual)), case_sensitive=case_sensitive, expand=expand)
    return pc.replace_with_mask(found, pa.array(text.unusual), others)


def shapes_expecting(
    text: TextValues, likely: str, *, case_sensitive: bool = True, expand: bool = False
) -> tuple[pa.Array, np.ndarray]:
    """Shapes, and the index of each value's among them. It is quicker than `shapes` if most have the `likely` one.

    >>> found, places = shapes_expecting(TextValues(pa.array(["ab 1", "A 1", "né 2"])), "a+ 9")
    >>> found.take(places).to_pylist()
    ['a+ 9', 'A 9', 'a+ 9']
    """
    classes = {"9": "[0-9]", "A": "[A-Z]", "a": "[a-zà-öø-ÿ]" if case_sensitive else "[A-Za-zà-öø-ÿ]"}
    symbols = re.findall(r"(?s)." if expand else r"(?s)[9Aa]\+?|.", likely)
    # `9+` is taken for a run, and never for a digit and a plus sign, so it cannot be where a digit follows.
    is_clear = expand or not re.search(r"([9Aa])\+\1", likely)
    expression = "".join(classes.get(s[0], f"\\x{{{ord(s[0]):X}}}") + "{2,}" * len(s[1:]) for s in symbols)
    others = ~text.matching(f"^{expression}$", np.full(len(text), is_clear and len(likely) <= _LONGEST_EXPECTED))
    found = shapes(TextValues(text.pick(np.flatnonzero(others))), case_sensitive=case_sensitive, expand=expand)
    return pa.concat_arrays([pa.array([likely], pa.string()), found]), np.cumsum(others, dtype=np.int32) * others


def _written(classed: bytearray, offsets: np.ndarray, expand: bool) -> pa.Array:
    data = np.frombuffer(classed, np.uint8)
    if not expand and len(data):
        data, offsets = _collapsed(data, offsets)
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def _collapsed(data: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With each run of a class as its symbol and `+`."""
    pieces, ends, size = [], np.zeros_like(offsets), 0
    for span, block, bounds in blocks(data, offsets):
        later, repeats = block[1:], np.zeros(len(block) + 2, dtype=bool)
        repeats[2:-1] = (later == block[:-1]) & ((later == ord("9")) | ((later | 0x20) == ord("a")))
        repeats[1:][bounds] = False
        kept = np.flatnonzero(~(repeats[1:-1] & repeats[:-2]))
        pieces.append((block - repeats[1:-1].view(np.uint8) * (block - np.uint8(ord("+")))).take(kept))
        ends[1:][span] = size + np.searchsorted(kept, bounds[1:])
        size += len(kept)
    return np.concatenate(pieces), ends
