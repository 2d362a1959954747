"""E-mail addresses, card numbers and IBANs inside any text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from stdnum import iban, luhn, numdb

from lupa_dist.privacy import masks

_AT = "@|\uff20|%40|\\\\u0040"
_SPELT_AT = r"[(\[](?:at|AT|arroba)[)\]]"
_COUNTRIES = "|".join(code for _, code, *_ in numdb.get("iban").prefixes)
_IBAN_FORM = f"(?i:{_COUNTRIES})[0-9]{{2}}(?:[ \t\n\xa0-]?[0-9A-Za-z]){{11,30}}"
_CARD_START = "(?:^|[^0-9])(?:2[2-7]|[3-6][0-9])[0-9]{2}[^0-9A-Za-z]{0,3}[0-9]{4}(?:[^0-9A-Za-z]{0,3}[0-9]){5}"
_BYTES = "0x(?:[0-9a-f]{2}){5,}"
HINT = f"{_AT}|{_SPELT_AT}|{_CARD_START}|{_IBAN_FORM}|{_BYTES}"
"""Every text that holds one matches this, in Python and in Arrow."""

Span = tuple[int, int]

_HINT = re.compile(HINT.replace(_IBAN_FORM, rf"(?=[^\W\d]{{2}}[0-9]{{2}}){_IBAN_FORM}"))
"""Without the look ahead, Python would try each country at each character."""
_GLANCE = re.compile(f"(?s){_AT}|{_SPELT_AT}|0x|[0-9]{{2}}.{{11}}")
_LONGEST_PART = 330
_EMAIL = re.compile(
    r"""(?<![\w.%+'-])(?<!://)'?((?:"[^"@]{1,64}"|[\w.%+-][\w.%+'-]*(?<=[\w.]))"""
    rf"(?:(?:{_AT})(?=[\w.-]*[^\W\d])[\w-]+(?:\.+[\w-]+)*"
    rf"|(?: @ ?|@ | ?{_SPELT_AT} ?)[\w-]+(?:\.[^\W\d][^\W\d]+)+))"
)
_SHAPE = re.compile(r"[\WAa9]+")
_DIGITS = re.compile(
    r"\b(?=[0-9]*[a-f])[0-9a-f]{24,}\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?<![0-9.])[0-9]{1,3}\.[0-9]{9,}"
    r"|(?<![0-9.])[0-9]{4}\.[0-9]{13}(?![0-9])|([0-9]+(?:(?:[\s._/-]| - |  )[0-9]+)*)"
)
"""Groups of digits, outside hashes, UUIDs and decimals."""
_ISSUED = re.compile(r"2[2-7][0-9]{14}|3[0-9]{13,15}|4[0-9]{12}(?:[0-9]{3}){0,2}|[56][0-9]{15,18}")
_PRINTED = ((4, 4, 4, 4), (4, 6, 5), (4, 6, 4), (4, 4, 4, 4, 3), (4, 4, 4, 1), (4, 4, 4, 3), (8, 8))
_IBAN = re.compile(f"(?<![0-9])(?=({_IBAN_FORM}))")


def _cards(text: str) -> Iterator[Span]:
    """Those with an issuer's prefix and length that pass Luhn's check, or are printed as four groups of four."""
    for run in (run for run in _DIGITS.finditer(text) if run[1]):
        groups = list(re.finditer("[0-9]+", run[1]))
        for first in range(len(groups)):
            for some in (groups[first : first + size] for size in range(1, 6)):
                number, sizes = "".join(group[0] for group in some), tuple(len(group[0]) for group in some)
                if (len(sizes) == 1 or sizes in _PRINTED) and _ISSUED.fullmatch(number):  # noqa: SIM102
                    if luhn.is_valid(number) or (sizes == _PRINTED[0] and len(groups) == len(sizes)):
                        yield run.start() + some[0].start(), run.start() + some[-1].end()


def _ibans(text: str) -> Iterator[Span]:
    """Those with their country's form that pass their check. Each ends with a word."""
    for found in _IBAN.finditer(text):
        for word in re.finditer("[0-9A-Za-z]+", found[1]):
            if iban.is_valid(re.sub(r"\s", "", found[1][: word.end()]), check_country=False):
                yield found.start(), found.start() + word.end()


def parts(text: str) -> list[Span]:
    """Where they are, in order. The pattern of an address, such as `aaa@aa.aa`, is not one."""
    if not (_GLANCE.search(text) and _HINT.search(text)):
        return []
    emails = (found.span(1) for found in _EMAIL.finditer(text) if not _SHAPE.fullmatch(found[1]))
    binary = (each.span() for each in re.finditer(_BYTES, text) if parts(bytes.fromhex(each[0][2:]).decode("latin-1")))
    return sorted([*emails, *_cards(text), *_ibans(text), *binary])


def without_parts(text: str, limit: int | None = None) -> str:
    """The first `limit` characters, masked as they are in the whole text, so that a cut leaves no piece of a part.

    >>> without_parts("to ana@example.org, card 4111 1111 1111 1111, order 4111111111111112")
    'to [valor protegido], card [valor protegido], order 4111111111111112'
    >>> without_parts("ES91 2100 0418 4502 0005 1332 EUR", 12)
    '[valor protegido]'
    """
    shown, pieces, done = text[:limit], [], 0
    if not (found := parts(text[: len(shown) + _LONGEST_PART])):
        return shown
    for start, end in found:
        if done <= start < len(shown):
            pieces += [shown[done:start], masks.VALUE]
        done = max(done, end) if start < len(shown) else done
    return "".join([*pieces, shown[done:]])
