"""What a column's values never hold, and how long the numbers in its codes are."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from lupa_dist.columns import Counts
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.text.patterns import shapes
from lupa_dist.text.values import TextValues

MOST_RARE = 0.2
"""The largest share of a column that can be the exception to its form."""

_PROSE_SPACES = 6
_LEAST_CELLS = 20
_MOST_LEARNT = 5_000
_SHORTEST_CODE, _LONGEST_CODE = 4, 40
_GROUPS = 3


@dataclass(frozen=True)
class Stray:
    """A mark of damage, as a regular expression. It is none in a column where its `kin` is as common."""

    mark: str
    kin: str | None = None
    unless: str | None = None

    def of(self, text: TextValues, among: np.ndarray) -> np.ndarray:
        found = text.matching(self.mark, among)
        return found & ~text.matching(self.unless, found) if self.unless else found


_ESCAPE = Stray(r"\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|<U\+[0-9A-F]{4}>", r"\\[a-tA-Z]")
_STRAYS = (
    _ESCAPE,
    # A digit inside a word, and a letter inside a number.
    Stray(r"(?:^| )\p{L}\p{Ll}*[0-9]\p{Ll}{2,}(?: |$)|\p{Ll}{2}[0-9]\p{Ll}(?: |$)", r"\p{L}[0-9]", r"[24]\p{L}|[/@]"),
    Stray(r"(?:^|[ (-])[0-9]+[a-df-gi-uwyz][0-9]+(?:[ ,)-]|$)", r"[0-9]\p{L}+[0-9]"),
    # A number among words, and a value with neither.
    Stray(r"^[^\p{L}]*[0-9][^\p{L}]*$", r"[0-9]"),
    Stray(r"^[[:punct:]]+$", r"^[^\p{L}\p{N}]+$"),
    # One small letter among capitals.
    Stray(
        r"^\P{Ll}*(?:\p{Lu}[a-z]|[a-z]\p{Lu})\P{Ll}*$", r"\p{Ll}", r"Mc|\b[DL][aei] ?[A-Z]{3}|[A-Z]{2}s\b|^[A-Z][a-z]$"
    ),
    # A letter that was decoded as two symbols.
    Stray(r"[A-Za-z][^\p{L}\p{M}\p{N}\s[:ascii:]—–…]{2}[a-z]"),
    # A symbol inside a word, and a text cut at a separator.
    Stray(r"\p{L}[?#^~`|{}=*$%\\]\p{Ll}", r"[?#^~`|{}=*$%\\]", r"[/@]|\*"),
    Stray(r"\p{L}(?:,| [-/])$", r"[.!?;:]$"),
)
_ANY_MARK = "|".join(each.mark for each in _STRAYS)


@dataclass(frozen=True, repr=False)
class Grammar:
    strays: tuple[Stray, ...] = ()
    code: tuple[str, str] | None = None
    """Regular expressions of the column's code: with numbers of any length, and of the right one."""

    def broken(self, text: TextValues, among: np.ndarray) -> np.ndarray:
        """Strays are sought under a mask alone."""
        found = np.logical_or.reduce([text.nothing(), *(stray.of(text.trimmed, among) for stray in self.strays)])
        if self.code:
            found |= text.matching(self.code[0], ~text.matching(self.code[1], ~found) & ~found)
        return np.asarray(found)


def grammar_of(column: ColumnFacts, filled: np.ndarray, rare: np.ndarray) -> Grammar:
    """Learnt from the `filled` values of `column.known`, or from an even share of them.

    Only values of a `rare` pattern can be strays, so a column that is all known learns just the marks that they have.
    """
    at = np.flatnonzero(filled)
    known = column.known.take(at[:: 1 + len(at) // _MOST_LEARNT])
    if known.total < _LEAST_CELLS:
        return Grammar()
    text = TextValues(known.values).trimmed
    strays: tuple[Stray, ...] = () if column.is_number or column.is_date else _STRAYS
    if strays and column.all_known:
        marked = column.text.trimmed.matching(_ANY_MARK, rare & filled)
        strays = tuple(each for each in strays if each.of(column.text.trimmed, marked).any())
    if strays and is_prose(text, known.counts):
        strays = (_ESCAPE,)
    return Grammar(tuple(each for each in strays if _is_foreign(each, text, known)), _code(column, text, known))


def is_prose(text: TextValues, counts: np.ndarray) -> bool:
    long = text.matching(rf"(?:\S+ +){{{_PROSE_SPACES}}}", text.sizes > 2 * _PROSE_SPACES)
    return bool(2 * counts[long].sum() > counts.sum())


def _is_foreign(stray: Stray, text: TextValues, known: Counts) -> bool:
    """Titles with numbers in them make `1984` one more title."""
    marked = stray.of(text, ~text.nothing())
    kin = text.matching(stray.kin, ~marked) if stray.kin else text.nothing()
    return bool(known.counts[marked | kin].sum() <= MOST_RARE * known.total and kin.sum() <= marked.sum())


def _code(column: ColumnFacts, text: TextValues, known: Counts) -> tuple[str, str] | None:
    """A number has a set length if zeros pad it, or if it is a long one of several, as in a telephone."""
    is_amount = 2 * column.count("numero_escrito") > column.present and not column.count("cero_inicial")
    if is_amount or column.inference.type == "doble" or 2 * text.with_digit.sum() < len(text):
        return None
    commonest = Counts.of(shapes(text, expand=True), known.counts).commonest(1)
    shape = commonest.values[0].as_py()
    if commonest.total < (1 - MOST_RARE) * known.total or not _SHORTEST_CODE <= len(shape) <= _LONGEST_CODE:
        return None
    parts = re.split("(9+)", shape)
    free = ["[0-9]+" if at % 2 else _literal(part) for at, part in enumerate(parts)]
    exact, with_zero = free.copy(), text.matching("(?:^|[^0-9])0[0-9]", text.with_digit)
    for at in range(1, len(parts), 2):
        width, before = len(parts[at]), "".join(free[:at])
        if parts[at - 1].endswith((".", ",")) and len(parts) < 2 * _GROUPS:
            continue
        is_padded = width > 1 and text.matching(f"^{before}0[0-9]{{{width - 1}}}(?:[^0-9]|$)", with_zero).any()
        if is_padded or (len(parts) > 2 * _GROUPS and min(map(len, parts[1::2])) >= _GROUPS and "," not in shape):
            # A counter outgrows its padding.
            exact[at] = f"(?:[0-9]{{{width}}}|10[0-9]{{{width - 1}}})"
    return None if exact == free else (f"^{''.join(free)}$", f"^{''.join(exact)}$")


def _literal(shape: str) -> str:
    return "".join(r"\p{L}" if each in "Aa" else f"\\x{{{ord(each):X}}}" for each in shape)
