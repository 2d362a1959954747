"""Argument checks and message rendering for this package."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.messages import LANGUAGES, Language, Text

T = TypeVar("T")

SUPPRESSED = "[valor suprimido]"
_TOLERANCE = 1.5e-8


def say(key: str, language: Language, /, **parameters: object) -> str:
    return Text(f"calidad.{key}", **parameters).render(one_of(language, LANGUAGES, "idioma"))


@contextmanager
def inside(where: str) -> Iterator[None]:
    """Say where a mistake is."""
    try:
        yield
    except ErrorOpcion as error:
        raise ErrorOpcion(f"{where}: {error}") from None


def one_of(value: Any, choices: Iterable[str], option: str) -> Any:
    valid = list(choices)
    if value not in valid:
        raise ErrorOpcion(f"Option {option!r}: {value!r} is not known. {did_you_mean(value, valid)}")
    return value


def a_name(value: Any, option: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ErrorOpcion(f"Option {option!r}: give a text that is not empty.")
    return value


def a_share(value: Any, option: str) -> float:
    if isinstance(value, bool | str) or not hasattr(value, "__float__") or not 0 <= value <= 1:
        raise ErrorOpcion(f"Option {option!r}: give a number from 0 to 1.")
    return float(value)


def weights_of(values: Iterable[Any], option: str) -> list[float]:
    weights = [a_share(value, option) for value in values]
    if abs(math.fsum(weights) - 1) > _TOLERANCE:
        raise ErrorOpcion(f"Option {option!r}: the weights must sum to 1, and they sum to {math.fsum(weights):.9g}.")
    return weights


def no_repeats(names: Iterable[Any], what: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise ErrorOpcion(f"{what} {name!r} appears twice. Give each its own name.")
        seen.add(name)


def expect(value: Any, kind: type[T], option: str) -> T:
    if not isinstance(value, kind):
        raise ErrorOpcion(f"Option {option!r}: expected a {kind.__name__}, not a {type(value).__name__}.")
    return value
