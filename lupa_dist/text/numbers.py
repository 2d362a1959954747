"""Plain numbers held as text.

`1.234` is one and a bit, or over a thousand. Such values are read both ways, and the rest of the column
settles which reading counts.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy
from lupa_dist.text.values import DIGITS, TextValues, byte_set

Readings = dict[str, tuple[np.ndarray, np.ndarray]]
"""For each way to read values, the indices of those that it reads and what it makes of them."""

INTEGER = "entero"
LONG_INTEGER = "entero largo"
EXPONENT = "exponente"

_FIRST = byte_set(DIGITS + "+-.,")
_LAST = byte_set(DIGITS)
_SIGN = byte_set("+-")
_SPACES = " \u00a0\u202f"
_LONGEST = 64
_EXACT_DIGITS = 18


def decimal_key(mark: str, *, ambiguous: bool = False) -> str:
    return f"decimal {mark}{'?' if ambiguous else ''}"


def thousands_key(mark: str) -> str:
    return f"miles {mark}?"


def grouped_key(mark: str) -> str:
    """Numbers with marks between their thousands, where `mark` is the decimal one."""
    return f"agrupado {mark}"


def read(text: TextValues) -> Readings:
    """Read trimmed values."""
    left = text.ending(_LAST)
    if not left.any():
        return {}
    left &= text.starting(_FIRST) & (text.sizes <= _LONGEST)
    readings: Readings = {}

    def add(key: str, mask: np.ndarray, kind: pa.DataType, mark: str = ".", written: str = ".") -> None:
        if len(indices := np.flatnonzero(mask)):
            values = text.pick(indices)
            values = values if mark == written else pc.replace_substring(values, mark, written)
            values = pc.ascii_ltrim(values, "+") if signed.any() else values
            readings[key] = indices, to_numpy(values.cast(kind)) + 0

    signed = text.starting(_SIGN)
    integers = text.where(left, pc.ascii_is_decimal) | text.matching("^[+-][0-9]+$", left & signed)
    exact = integers & (text.sizes - signed <= _EXACT_DIGITS)
    exact |= text.matching("^[+-]?[0-8][0-9]{18}$", integers & ~exact)
    add(INTEGER, exact, pa.int64())
    add(LONG_INTEGER, integers & ~exact, pa.float64())
    left &= ~integers
    for mark in ".,":
        decimals = text.matching(rf"^[+-]?[0-9]*[{mark}][0-9]+(?:[eE][+-]?[0-9]+)?$", left)
        ambiguous = text.matching(rf"^[+-]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$", decimals & (text.sizes <= 8))
        add(decimal_key(mark), decimals & ~ambiguous, pa.float64(), mark)
        add(decimal_key(mark, ambiguous=True), ambiguous, pa.float64(), mark)
        add(thousands_key(mark), ambiguous, pa.int64(), mark, "")
        left &= ~decimals
    add(EXPONENT, text.matching("^[+-]?[0-9]+[eE][+-]?[0-9]+$", left), pa.float64())
    for mark, group in (".,", ",.") if left.any() else ():
        marked, spaced = (f"(?:[{between}][0-9]{{3}})+(?:[{mark}][0-9]+)" for between in (group, _SPACES))
        form = f"^[+-]?[1-9][0-9]{{0,2}}(?:{marked}?|{spaced})$"
        if len(indices := np.flatnonzero(text.matching(form, left))):
            digits = pc.replace_substring_regex(text.pick(indices), f"[+{group}{_SPACES}]", "")
            readings[grouped_key(mark)] = indices, to_numpy(pc.replace_substring(digits, mark, ".").cast(pa.float64()))
    return readings


def settle(counts: Mapping[str, int], file_mark: str | None) -> list[str]:
    """The readings that count in a column, given the cells of each and the decimal mark of its file."""
    keys = [INTEGER, LONG_INTEGER, EXPONENT, decimal_key("."), decimal_key(",")]
    marks = [mark for mark in ".," if counts.get(decimal_key(mark))] or ([file_mark] if file_mark else [])
    if marks:
        keys += [decimal_key(mark, ambiguous=True) if mark in marks else thousands_key(mark) for mark in ".,"]
    keys += [grouped_key(file_mark)] if file_mark else []
    return [key for key in keys if counts.get(key)]
