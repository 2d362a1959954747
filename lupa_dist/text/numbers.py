"""Numbers held as text, sorted by the form in which they are written.

`1.234` is one and a bit, or over a thousand. Such values are read both ways, and the column's reading says
which counts.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import from_polars, to_numpy, to_polars
from lupa_dist.columns.canonical import words_of
from lupa_dist.columns.notation import MARKS
from lupa_dist.lazy import lazy
from lupa_dist.states.numbers import Quantities
from lupa_dist.text.values import DIGITS, TextValues, byte_set

INTEGER = "entero"
LONG_INTEGER = "entero largo"
EXPONENT = "exponente"
"""With no mark, or infinite."""
SPACED = "espaciado"
"""Whole, with spaces or apostrophes between its thousands."""

GROUP_SPACES = " \u00a0\u202f\u2009"
_GAPS = GROUP_SPACES + "'’"
_FIRST = byte_set(DIGITS + "+-.,(iI") | byte_set("−".encode()[:1])
_LAST = byte_set(DIGITS + ")-.fFyY")
_NEGATIVE_FIRST = byte_set("−".encode()[:1])
_NEGATIVE_LAST = byte_set(")-")
_SIGN = byte_set("+-")
_LONGEST = 64
_FLOAT_DIGITS, _INTEGER_DIGITS = 15, 18


def decimal_key(mark: str, *, ambiguous: bool = False) -> str:
    return f"decimal {mark}{'?' if ambiguous else ''}"


def thousands_key(mark: str) -> str:
    return f"miles {mark}?"


def grouped_key(mark: str, *, whole: bool = False) -> str:
    """Numbers with marks between their thousands, where `mark` is the decimal one."""
    return f"agrupado {'entero ' * whole}{mark}"


def scientific_key(mark: str) -> str:
    return f"exponente {mark}"


WHOLE_KEYS = frozenset(
    [INTEGER, LONG_INTEGER, SPACED, *map(thousands_key, MARKS), *(grouped_key(mark, whole=True) for mark in MARKS)]
)
FLOAT_KEYS = frozenset([EXPONENT, *map(scientific_key, MARKS)])


@dataclass(frozen=True, repr=False)
class Plain:
    """The values of one form, spelled with a leading minus, a decimal point and no grouping."""

    key: str
    indices: np.ndarray
    text: pa.Array

    @lazy
    def _values(self) -> TextValues:
        return TextValues(self.text)

    @lazy
    def _points(self) -> np.ndarray:
        """The place of each value's point, or else its length."""
        if self.key in WHOLE_KEYS:
            return self._values.sizes
        found = to_numpy(pc.find_substring(self.text, "."))
        return np.where(found < 0, self._values.sizes, found)

    @lazy
    def widths(self) -> np.ndarray:
        """The digits before the point."""
        return np.asarray(self._points - self._values.starting(_SIGN))

    @lazy
    def places(self) -> np.ndarray:
        """The digits after it."""
        return np.asarray(np.maximum(self._values.sizes - self._points - 1, 0))

    @lazy
    def floats(self) -> np.ndarray:
        return np.asarray(to_numpy(self.text.cast(pa.float64())) + 0)

    @lazy
    def quantities(self) -> Quantities:
        """Exact, unless they are written with an exponent."""
        if self.key in FLOAT_KEYS:
            return Quantities(self.floats)
        scale = int(self.places.max())
        digits = int(self.widths.max()) + scale
        if self.key != LONG_INTEGER and self.key in WHOLE_KEYS and (self.key == INTEGER or digits <= _INTEGER_DIGITS):
            return Quantities(to_numpy(self.text.cast(pa.int64())))
        if digits <= _FLOAT_DIGITS:
            return Quantities(np.rint(self.floats * 10**scale).astype(np.int64), 10**scale)
        if digits > 76:
            return Quantities(self.floats)
        exact = self.text.cast(pa.decimal128(38, scale) if digits <= 38 else pa.decimal256(76, scale))
        stored = np.ascontiguousarray(words_of(exact)[:, 0]) if digits <= _INTEGER_DIGITS else exact
        return Quantities(stored, 10**scale, self.floats)


def read(text: TextValues) -> dict[str, Plain]:
    """The trimmed values that are numbers, by form."""
    left = text.ending(_LAST)
    if not left.any():
        return {}
    left &= text.starting(_FIRST) & (text.sizes <= _LONGEST)
    # Prose can start and end as a number does. With no digit, only an infinity is one.
    if 2 * np.count_nonzero(left) < len(left) and not (left := left & (text.with_digit | (text.sizes <= 9))).any():
        return {}
    text = _with_leading_minus(text, left)
    signed = text.starting(_SIGN)
    forms: dict[str, Plain] = {}

    def add(key: str, mask: np.ndarray, mark: str = ".", groups: str = "") -> None:
        if len(indices := np.flatnonzero(mask)):
            values = text.pick(indices)
            values = pc.replace_substring_regex(values, f"[{groups}]", "") if groups else values
            values = values if mark == "." else pc.replace_substring(values, mark, ".")
            forms[key] = Plain(key, indices, pc.ascii_ltrim(values, "+") if signed.any() else values)

    def take(pattern: str) -> np.ndarray:
        mask = text.matching(f"^[+-]?(?:{pattern})$", left)
        left[mask] = False
        return mask

    integers = text.where(left, pc.ascii_is_decimal) | text.matching("^[+-][0-9]+$", left & signed)
    exact = integers & (text.sizes - signed <= _INTEGER_DIGITS)
    exact |= text.matching("^[+-]?[0-8][0-9]{18}$", integers & ~exact)
    add(INTEGER, exact)
    add(LONG_INTEGER, integers & ~exact)
    left &= ~integers
    for mark in MARKS:
        decimals = take(f"[0-9]*[{mark}][0-9]+")
        ambiguous = text.matching(rf"^[+-]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$", decimals & (text.sizes <= 8))
        add(decimal_key(mark), decimals & ~ambiguous, mark)
        add(decimal_key(mark, ambiguous=True), ambiguous, mark)
        add(thousands_key(mark), ambiguous, groups=mark)
    if not text.matching(f"^[-+]?(?:(?:[0-9.,{_GAPS}]|[eE][+-]?)+|(?i:inf|infinity))$", left).any():
        return forms
    add(EXPONENT, take(r"[0-9]+(?:\.?[eE][+-]?[0-9]+|\.)|(?i:inf|infinity)"))
    add(SPACED, take(f"[1-9][0-9]{{0,2}}(?:[{_GAPS}][0-9]{{3}})+"), groups=_GAPS)
    for mark, group in (".,", ",."):
        add(scientific_key(mark), take(f"[0-9]*[{mark}][0-9]+[eE][+-]?[0-9]+"), mark)
        whole = f"[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+"
        # In India, groups above the first thousand have two digits.
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
        add(grouped_key(mark, whole=True), take(whole), groups=group)
        spaced = f"[1-9][0-9]{{0,2}}(?:[{_GAPS}][0-9]{{3}})+"
        add(grouped_key(mark), take(f"(?:{whole}|{spaced})[{mark}][0-9]+"), mark, group + _GAPS)
    return forms


def _with_leading_minus(text: TextValues, among: np.ndarray) -> TextValues:
    """`(5)`, `5-`, and `5` after a minus sign or an en dash, as `-5`."""
    other = among & (text.starting(_NEGATIVE_FIRST) | text.ending(_NEGATIVE_LAST))
    if not other.any():
        return text
    inside = r"[0-9.,][^()]*"
    signed = to_polars(pc.filter(text.array, other)).str.replace(
        rf"^(?:\(({inside})\)|({inside})-|[−–]({inside}))$", "-${1}${2}${3}"
    )
    return TextValues(pc.replace_with_mask(text.array, pa.array(other), from_polars(signed)))


def shortest(plain: pa.Array) -> pa.Array:
    """One spelling for equal plain numbers: no exponent where 38 digits allow, and no zeros that say nothing."""
    text = pl.col("value")
    has_exponent = text.str.contains("[eE]") & (text.cast(pl.Float64, strict=False).abs() >= 1e-9)
    fixed = pl.when(has_exponent).then(text.cast(pl.Decimal(38, 18), strict=False)).cast(pl.String)
    text = pl.coalesce(fixed, text).str.replace(r"^(-?)\.", "${1}0.")
    text = text.str.replace(r"^(-?)0*(\d+)(?:\.0*|(\.\d*[1-9])0*)?$", "${1}${2}${3}").replace("-0", "0")
    return from_polars(to_polars(plain).to_frame().select(text).to_series())


def are_numbers(text: TextValues) -> np.ndarray:
    """Which trimmed values are a number in some form."""
    mask = text.nothing()
    for plain in text.get(read).values():
        mask[plain.indices] = True
    return mask
