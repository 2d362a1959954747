"""Rewriting JSON text with array operations, into the forms that Arrow's parser takes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask
from lupa_dist.engine.limits import MAX_CELL_BYTES
from lupa_dist.errors import ErrorEntrada
from lupa_dist.text.values import byte_set

_QUOTE, _LF, _SPACE = b'"\n '
_STRUCTURE, _OPENING, _CLOSING = byte_set("[]{},\r\n"), byte_set("[{"), byte_set("]}")
_LINE_END, _COMMA, _SQUARE = byte_set("\r\n"), byte_set(","), byte_set("[]")
_IN_NUMBER = byte_set("0123456789+-.eE")
_BEFORE_A_NUMBER = byte_set(":[, \t\r\n")
_WINDOW = 1 << 16
_NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$"


def outside_strings(data: bytes) -> np.ndarray:
    plain = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    return np.asarray(~np.logical_xor.accumulate(np.frombuffer(plain, np.uint8) == _QUOTE))


def record_lines(blocks: Iterable[bytes], name: str, *, in_array: bool) -> Iterator[tuple[bytes, np.ndarray]]:
    """Records in any layout as blocks of one record a line, each with the line of the file where its lines start.

    The blocks given may be cut anywhere.
    """
    held, depth, line = b"", 0, 1
    for block in _ending_in_a_line(blocks):
        data = held + block
        text = np.frombuffer(data, np.uint8).copy()
        places = np.flatnonzero(_STRUCTURE[text] & outside_strings(data))
        marks = text[places]
        after = depth + np.cumsum(_OPENING[marks].astype(np.int32) - _CLOSING[marks])
        around = after - _OPENING[marks]
        is_cut = (around == 0) & (_LINE_END[marks] | _COMMA[marks] | (_SQUARE[marks] & in_array))
        is_cut |= (around == 1) & _COMMA[marks] & in_array
        cuts, breaks = places[is_cut], np.flatnonzero(text == _LF)
        end = int(cuts[-1]) + 1 if len(cuts) else 0
        held = data[end:]
        if end:
            text[places[_LINE_END[marks]]], text[cuts] = _SPACE, _LF
            ends, filled = np.flatnonzero(text[:end] == _LF), np.flatnonzero((text > _SPACE) | (text == _LF))
            starts = filled[np.searchsorted(filled, np.concatenate([[0], ends[:-1] + 1]))]
            yield text[:end].tobytes(), line + np.searchsorted(breaks, starts)
            depth, line = int(after[is_cut][-1]), line + data.count(b"\n", 0, end)
        if len(held) > MAX_CELL_BYTES:
            raise ErrorEntrada(
                f"{name} has a record of over {MAX_CELL_BYTES >> 20} MiB after line {line}, which is the limit. "
                "Write an array of smaller records, or one record per line."
            )
    if depth or held.strip(b" \t\r\n\x1a"):
        last = line + held.count(b"\n") - 1
        raise ErrorEntrada(
            f"{name} is neither JSON Lines nor valid JSON: what is open on line {line} does not close by line {last}. "
            "Mend it."
        )


def _ending_in_a_line(blocks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for block in filter(None, blocks):
        yield held
        held = block
    yield held + b"\n"


def pieces_of(block: bytes, edges: np.ndarray) -> pa.Array:
    """The bytes from each of these offsets to the next, with no copy."""
    offsets = edges if len(edges) else np.zeros(1, np.int64)
    return pa.Array.from_buffers(
        pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(block)]
    )


def with_quoted_numbers(block: bytes) -> bytes:
    """Each number as a string of the same characters."""
    text = np.frombuffer(block, np.uint8)
    edges = np.flatnonzero(np.diff(_IN_NUMBER[text] & outside_strings(block), prepend=False, append=False))
    runs = pieces_of(block, edges)
    are_numbers = to_mask(pc.match_substring_regex(runs.take(np.arange(0, len(runs), 2)), _NUMBER))
    return bytes(np.insert(text, edges[np.repeat(are_numbers, 2)], _QUOTE).tobytes())


def long_numbers(block: bytes) -> pa.Array:
    """All the numbers that have 16 digits and points in a row or an exponent of 3 digits, and some others."""
    text = np.frombuffer(block, np.uint8)
    # Windows that fit the processor's cache are several times as fast.
    windows = (text[start : start + _WINDOW + 16] for start in range(0, len(text), _WINDOW))
    if not any(_has_long_run(window) or len(_long_exponents(window)) for window in windows):
        return pa.array([], pa.string())
    edges = np.flatnonzero(np.diff(_IN_NUMBER[text], prepend=False, append=False))
    starts = edges[::2]
    is_long = edges[1::2] - starts >= 16
    is_long[np.searchsorted(edges, _long_exponents(text), side="right") // 2] = True
    found = pieces_of(block, edges).take(2 * np.flatnonzero(is_long & _BEFORE_A_NUMBER[text[starts - 1]]))
    return found.filter(pc.match_substring_regex(found, _NUMBER)).cast(pa.string())


def _digits(text: np.ndarray) -> np.ndarray:
    """Points count as digits, and so do slashes, which lie between them."""
    return np.asarray(text - np.uint8(ord(".")) <= ord("9") - ord("."))


def _has_long_run(text: np.ndarray) -> bool:
    run = _digits(text)
    for length in (1, 2, 4, 8):
        run = run[:-length] & run[length:]
    return bool(run.any())


def _long_exponents(text: np.ndarray) -> np.ndarray:
    """The places of each `e` that may start an exponent of three digits."""
    digit = _digits(text)
    return 1 + np.flatnonzero((text[1:-3] | 32 == ord("e")) & digit[:-4] & digit[3:-1] & digit[4:])
