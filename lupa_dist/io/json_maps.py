"""JSON objects that are maps. Arrow's parser takes them only as lists of entries, so their text is rewritten."""

from __future__ import annotations

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask
from lupa_dist.io.json_text import outside_strings, pieces_of
from lupa_dist.text.values import byte_set

_MARKS, _OPENING, _CLOSING = byte_set("[]{},:"), byte_set("[{"), byte_set("]}")
_AFTER_A_KEY = byte_set(": ")
_OPEN, _CLOSE, _COLON, _COMMA, _LIST, _QUOTE = b'{}:,["'
_STAND_INS = {_OPEN: 1, _COLON: 2, _COMMA: 3, _CLOSE: 4}
"""Control bytes, which valid JSON does not hold."""
_REWRITTEN = {b"\1": b'[{"key":', b"\2": b',"value":', b"\3": b'},{"key":', b"\4": b"}]"}


def count_keys(block: bytes) -> int:
    """About how many different keys its objects have, at any depth."""
    text = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(text[:-1] == _QUOTE)
    ends = np.flatnonzero(_AFTER_A_KEY[text[quotes[1:] + 1]])
    return int(pc.count_distinct(pieces_of(block, quotes).take(ends)).as_py()) if len(ends) else 0


def has_maps(kind: pa.DataType) -> bool:
    return pa.types.is_map(kind) or any(has_maps(kind.field(i).type) for i in range(kind.num_fields))


def entries_type(kind: pa.DataType) -> pa.DataType:
    """The type with lists of entries for its maps."""
    if pa.types.is_map(kind):
        return pa.list_(pa.struct([("key", pa.string()), ("value", entries_type(kind.item_type))]))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, entries_type(field.type)) for field in kind])
    return pa.list_(entries_type(kind.value_type)) if pa.types.is_list(kind) else kind


def with_entries(block: bytes, kind: pa.DataType) -> bytes | None:
    """Records of this type as records of its `entries_type`; None if they are plainly not valid JSON."""
    if any(stand_in in block for stand_in in _STAND_INS.values()):
        return None
    marks = _Marks(block)
    marks.stand_in(kind, np.flatnonzero((marks.bytes == _OPEN) & (marks.depths == 1)), 1)
    rewritten = re.sub(rb"\x01\s*\x04", b"[]", marks.text.tobytes())
    for stand_in, text in _REWRITTEN.items():
        rewritten = rewritten.replace(stand_in, text)
    return bytes(rewritten)


class _Marks:
    """The brackets, commas and colons of a block. A bracket has the depth of what it holds."""

    def __init__(self, block: bytes) -> None:
        self.block, self.text = block, np.frombuffer(block, np.uint8).copy()
        self.places = np.flatnonzero(_MARKS[self.text] & outside_strings(block))
        self.bytes = self.text[self.places]
        self.depths = np.cumsum(_OPENING[self.bytes].astype(np.int32) - _CLOSING[self.bytes]) + _CLOSING[self.bytes]

    def stand_in(self, kind: pa.DataType, opening: np.ndarray, depth: int) -> None:
        """Put stand-ins for the marks of the maps in the values of this type that start at these marks."""
        opening = opening[self.bytes[opening] == (_LIST if pa.types.is_list(kind) else _OPEN)]
        if not len(opening) or not has_maps(kind):
            return
        level = np.flatnonzero(self.depths == depth)
        holders = np.maximum.accumulate(np.where(_OPENING[self.bytes[level]], level, -1))
        own = level[np.isin(holders, opening)]
        # A value that holds others opens at the mark after its colon, its comma or its list's bracket.
        before = own[(own + 1 < len(self.bytes)) & ~_CLOSING[self.bytes[own]]]
        before = before[_OPENING[self.bytes[before + 1]]]
        if pa.types.is_struct(kind):
            before = before[self.bytes[before] == _COLON]
            names = pc.replace_substring_regex(pieces_of(self.block, self.places).take(before - 1), r"^.\s*|\s+$", "")
            for field in kind:
                if has_maps(field.type):
                    spellings = [json.dumps(field.name, ensure_ascii=each).encode() for each in (False, True)]
                    named = to_mask(pc.is_in(names, pa.array(spellings, pa.large_binary())))
                    self.stand_in(field.type, before[named] + 1, depth + 1)
        elif pa.types.is_list(kind):
            self.stand_in(kind.value_type, before + 1, depth + 1)
        else:
            for mark, stand_in in _STAND_INS.items():
                self.text[self.places[own[self.bytes[own] == mark]]] = stand_in
            self.stand_in(kind.item_type, before + 1, depth + 1)
