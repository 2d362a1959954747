"""Missing values in disguise: blanks, words such as `N/A`, and numeric sentinels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from lupa_dist.profile.column_facts import NUMBERING_DISTINCT, ColumnFacts
from lupa_dist.profile.selectors import Among, AnyOf, Flagged, Selector
from lupa_dist.states.examples import Examples

_CODES_SHARE = 0.8
_STANDS_OUT = 3
_NEIGHBOURS = 10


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
    checks = ["blanco", "ausencia"] if _holds_codes(column) else ["blanco", "ausencia", "ausencia_o_codigo"]
    checks = [check for check in checks if column.count(check)]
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


def _is_sentinel(column: ColumnFacts, value: float, count: int) -> bool:
    """A default sentinel that sits among many other values, and is as frequent as they are, is just a number."""
    assert column.numbers is not None
    if column.state.rules.drop_sentinels or column.distinct.count < NUMBERING_DISTINCT or not column.numbers.ordinary:
        return True
    low, high = column.numbers.ordinary
    floats, counts = column.known_quantities
    others = ~np.isin(floats, column.state.rules.sentinels)
    step = 1 if column.is_numbering else 0
    if not low - step <= value <= high + step:
        return True
    if column.all_known:
        usual = float(counts[others][np.argsort(np.abs(floats[others] - value), kind="stable")[:_NEIGHBOURS]].mean())
    else:
        # The cells per integer in the sample's neighbourhood of the value, scaled to the column.
        near = np.argsort(np.abs(floats[others] - value), kind="stable")[: 5 * _NEIGHBOURS]
        width = float(np.ptp(floats[others][near])) + 1 if len(near) else np.inf
        crowding = counts[others][near].sum() / width * column.present / max(1, column.known.total)
        usual = max(column.present / column.distinct.count, float(crowding) if column.inference.type == "entero" else 0)
    return count >= max(_STANDS_OUT * usual, usual + 4 * (usual - 1) ** 0.5 + 1)
