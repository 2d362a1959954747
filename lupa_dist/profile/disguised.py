"""Missing values in disguise: blanks, words such as `N/A`, and numeric sentinels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from lupa_dist.profile.column_facts import NUMBERING_DISTINCT, ColumnFacts
from lupa_dist.profile.selectors import Among, AnyOf, Flagged, Selector
from lupa_dist.states.examples import Examples

_CODES_SHARE = 0.8
_ANSWERS = 30
_ANSWER_SHARE = 0.02
_STANDS_OUT = 3
_NEIGHBOURS = 10
_STEPS = 3


@dataclass(frozen=True, repr=False)
class Disguised:
    checks: tuple[str, ...]
    """The text checks whose cells count as missing in this column."""
    words: Examples
    sentinels: Examples
    rows: Selector

    @property
    def total(self) -> int:
        return self.words.total + self.sentinels.total


def disguised(column: ColumnFacts) -> Disguised:
    return column.remember("disguised", lambda: _find(column))


def _find(column: ColumnFacts) -> Disguised:
    checks = ["blanco", "ausencia"] if _holds_codes(column) else ["blanco", "ausencia", "ausencia_o_codigo"]
    checks = [check for check in checks if column.count(check)]
    if "ausencia" in checks and "ausencia_o_codigo" not in checks and _none_is_an_answer(column):
        checks.remove("ausencia")
    found = column.numbers.sentinels if column.numbers and column.is_number else {}
    sentinels = {value: count for value, count in sorted(found.items()) if _is_sentinel(column, value, count)}
    selectors: list[Selector] = [Flagged(column.field, check) for check in checks]
    selectors += [Among(column.field, column.reading, tuple(sentinels))] if sentinels else []
    words = reduce(Examples.merge, map(column.examples, checks), Examples())
    return Disguised(tuple(checks), words, Examples(sum(sentinels.values()), sentinels), AnyOf(tuple(selectors)))


def _holds_codes(column: ColumnFacts) -> bool:
    """Among codes of two capitals, `NA`, `NC` and `SD` are codes too."""
    codes = column.examples("codigo_dos_letras")
    others = column.present - sum(map(column.count, ("blanco", "ausencia", "ausencia_o_codigo", "logico_alfabetico")))
    return len(codes.values) >= 2 and codes.total >= _CODES_SHARE * others


def _none_is_an_answer(column: ColumnFacts) -> bool:
    """`NONE` is a category if it is a usual one among a few words, all written in its letter case."""
    words = column.examples("ausencia")
    if column.values is None or not 3 <= len(column.values) <= _ANSWERS or column.inference.type != "texto":
        return False
    word, *others = words.values
    if others or word.lower() not in ("none", "nil") or words.total < max(2, _ANSWER_SHARE * column.present):
        return False
    answers = [answer for answer in column.values.values.to_pylist() if answer[:1].isalpha()]
    if word.istitle():
        return (
            len(answers) >= 3
            and all(a[0].isupper() for a in answers)
            and not all(map(str.isupper, set(answers) - {word}))
        )
    return len(answers) >= 3 and all(map(str.isupper if word.isupper() else str.islower, answers))


def _is_sentinel(column: ColumnFacts, value: float, count: int) -> bool:
    """A default sentinel that sits among other values, and is as frequent as they are, is just a number."""
    assert column.numbers is not None
    if column.state.rules.drop_sentinels or not column.numbers.ordinary:
        return True
    low, high = column.numbers.ordinary
    floats, _ = column.known_quantities
    others = floats[~np.isin(floats, column.state.rules.sentinels)]
    nearest = others[np.argsort(np.abs(others - value), kind="stable")[:_NEIGHBOURS]]
    if not len(nearest) or (column.distinct.count < NUMBERING_DISTINCT and abs(nearest[0] - value) > _STEPS):
        return True
    slack = 1 if column.is_numbering else _STEPS * float(np.ptp(nearest)) / len(nearest)
    if not low - slack <= value <= high + slack or value < 0 <= low:
        return True
    return stands_out(column, value, count)


def stands_out(column: ColumnFacts, value: float, count: int) -> bool:
    """Whether a number is far more frequent than its neighbours, beyond what chance gives."""
    floats, counts = column.known_quantities
    others = (floats != value) & ~np.isin(floats, column.state.rules.sentinels)
    floats, counts = floats[others], counts[others]
    near = np.argsort(np.abs(floats - value), kind="stable")[: _NEIGHBOURS if column.all_known else 5 * _NEIGHBOURS]
    if not len(near):
        return True
    if column.all_known:
        usual = float(counts[near].mean())
    else:
        # The cells per integer in the sample's neighbourhood of the value, scaled to the column.
        crowding = counts[near].sum() / (float(np.ptp(floats[near])) + 1) * column.present / column.known.total
        usual = max(column.present / column.distinct.count, float(crowding) if column.inference.type == "entero" else 0)
    return bool(count >= max(_STANDS_OUT * usual, usual + 4 * (usual - 1) ** 0.5 + 1))
