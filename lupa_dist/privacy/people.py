"""Whether texts are the names of people, or of places and things. The names that it knows are in `people.toml`."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path

from lupa_dist.columns.names import WORDS, unaccented

_LONGEST = 100
_MOST_WORDS = 7
_TITLE = re.compile(r"(?i)(?:^|, ?)(?:mrs?|ms|miss|mme|mlle|master|sir|dra?|prof|rev|sra?|srta|lic|ing)\.? +[^\W\d]")
_URL = re.compile(r"(?i)\s*(?:https?://|www\.)")
_REMARK = re.compile(r"[(\[].*|\w'")
_WORD = re.compile(r"[^\W_]+")
_THINGS = WORDS["thing"] | WORDS["establishment"]


@cache
def _names() -> tuple[frozenset[str], frozenset[str]]:
    """Given names; and those with the surnames."""
    lists = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    given = frozenset(lists["given"].split())
    return given, given.union(lists["surnames"].split())


@cache
def _places() -> frozenset[tuple[str, ...]]:
    import pycountry

    entries = (*pycountry.countries, *pycountry.subdivisions)
    return frozenset(_words(getattr(each, "common_name", each.name).partition(",")[0]) for each in entries)


def _words(text: str) -> tuple[str, ...]:
    """Without what is in brackets, which is a remark."""
    text = text[:_LONGEST]
    if "(" in text or "[" in text or "'" in text:
        text = _REMARK.sub("", text)
    return tuple(_WORD.findall(unaccented(text).lower()))


def share(test: Callable[[str], bool], texts: list[str]) -> float:
    return sum(map(test, texts)) / len(texts) if texts else 0.0


def has_name(text: str) -> bool:
    """Whether it is short, holds a known name, and is no phrase: `Gray wolf`, `San Juan` and `Lee County` are."""
    words, (given, known) = _words(text), _names()
    if len(words) > _MOST_WORDS or known.isdisjoint(words) or words[0] in ("san", "santa", "saint", "st"):
        return False
    is_phrase = text[0].isupper() and text.split()[-1].isalpha() and text.split()[-1].islower()
    return (words[0] in given or not is_phrase) and known.issuperset(_THINGS.intersection(words))


def is_latin(text: str) -> bool:
    """Only such names are listed, so that one in another script proves nothing by being unknown."""
    return not re.search("[\u0370-\u1dff\u2e80-\ud7ff]", text[:_LONGEST])


def is_lone_name(text: str) -> bool:
    return len(_words(text)) == 1 and has_name(text)


def is_full_name(text: str) -> bool:
    """
    >>> [is_full_name(text) for text in ("Okoro, Mr. Uche", "PÉREZ SOSA ANA", "J. Smith", "Austin, Texas", "Ana")]
    [True, True, True, False, False]
    """
    words, (given, known) = _words(text), _names()
    if not 2 <= len(words) <= _MOST_WORDS or not "".join(words).isalpha() or "/" in text:
        return False
    if _TITLE.search(text[:_LONGEST]):
        return True
    first = (_words(text[:_LONGEST].partition(",")[2]) or words)[0]
    is_inverted = words[0] in known and words[-1] in given
    return (first in given or is_inverted or (len(first) == 1 and "." in text)) and has_name(text)


def is_place_or_thing(text: str) -> bool:
    """A country or a subdivision of one, a URL, or a name that says what it is, as `Lee County` does."""
    words = _words(text)
    return bool(_URL.match(text) or _THINGS.intersection(words) - _names()[1]) or words in _places()


def is_place_or_url(text: str) -> bool:
    return bool(_URL.match(text)) or (_words(text) in _places() and not re.search(r"\d", text))
