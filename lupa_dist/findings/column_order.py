"""Pairs of columns in which one nearly always comes before the other."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from lupa_dist.columns.names import name_words
from lupa_dist.findings.registry import table_diagnostic
from lupa_dist.planner import Chunk, Steps, all_of
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.relations.cells import Cells, scalar_columns
from lupa_dist.relations.counting import Across, AllMeasured, count_rows, may_be_luck, may_reach
from lupa_dist.results.draft import Attachment, Finding, NotRun, Outcome, Severity
from lupa_dist.states.numbers import weighted_quantiles

_NAME = "relacion_orden_columnas"
_LEAST_ROWS = 3
_SMALL_TABLE = 20
_OF_CHANCE = 0.5
_LEVELS = 20
_TIED = 0.02
_CLIFF = 5
_HARDLY_EVER = 0.0025
_LOWER = {"min", "minimum", "minimo", "minima", "low", "lower", "inferior", "start", "begin", "inicio", "desde", "from"}
_UPPER = {"max", "maximum", "maximo", "maxima", "high", "upper", "superior", "end", "finish", "fin", "hasta", "to"}

Pair = tuple[ColumnFacts, ColumnFacts]


@dataclass(frozen=True, repr=False)
class Reversed(Across):
    def mask(self, chunk: Chunk) -> np.ndarray:
        first, second = self.quantities(chunk)
        return first > second


@table_diagnostic(_NAME)
def column_order(facts: TableFacts) -> Steps[list[Outcome]]:
    """Of two numbers, dates or timestamps on one scale, `a <= b` holds on 95 % of the rows but not on all.

    It must hold far more often than it would if the two columns were unrelated. One column may just tend to be larger,
    so it is `ok` without a sign of a rule: names such as `min` and `max`, or rows that crowd up to the bound and stop
    there. With `umbral_orden_columnas`, the share decides alone.
    """
    limit = facts.options.max_columnas_orden
    quantitative = [c for c in scalar_columns(facts) if (c.is_number or c.is_date) and c.numbers and c.numbers.n]
    pairs = [(a, b) for a, b in combinations(quantitative[:limit], 2) if _family(a) == _family(b)]
    alike = Counter(_family(a) for a, _ in pairs)
    nominees = [nominee for pair in pairs if (nominee := _nominated(facts, pair, 2 * alike[_family(pair[0])]))]
    found = yield from all_of(_verified(facts, *nominee) for nominee in nominees)
    names = [column.field.name for column in quantitative]
    scope = {"columnas_comparadas": names[:limit], "n_columnas_omitidas": len(names[limit:]), "n_pares": len(pairs)}
    outcomes: list[Outcome] = [Attachment("orden_columnas", lambda *_: scope), *filter(None, found)]
    if 0 < limit < len(names):
        option = "max_columnas_orden"
        outcomes.append(NotRun.because("relaciones.columnas", _NAME, n=len(names) - limit, limite=limit, opcion=option))
    return outcomes


def _family(column: ColumnFacts) -> str:
    return "numero" if column.is_number else column.inference.type


def _nominated(facts: TableFacts, pair: Pair, attempts: int) -> Pair | None:
    """The pair in the order that mostly holds. One that the sample never breaks may still be broken elsewhere."""
    (lowest, highest), (low, high) = (column.numbers.bounds for column in pair if column.numbers)
    if highest <= low or high <= lowest:
        return None
    a, b = (Cells.of(column).quantities(facts.sample_chunk) for column in pair)
    weights, shared = facts.sample.copies, ~(np.isnan(a) | np.isnan(b))
    is_weighted = weights.max(initial=1) > 1
    rows, breaches, backwards = (
        int(weights @ mask if is_weighted else np.count_nonzero(mask)) for mask in (shared, a > b, a < b)
    )
    if backwards < breaches:
        pair, a, b, breaches = (pair[1], pair[0]), b, a, backwards
    holds = breaches <= 1 if rows < _SMALL_TABLE else may_reach(facts, breaches, rows, _least_share(facts))
    if rows < _LEAST_ROWS or not holds or (facts.sample.complete and not breaches):
        return None
    if not shared.all():
        a, b, weights = a[shared], b[shared], weights[shared]
    # A pair that shares all rows has each column's own quartiles, whatever the other column is.
    quartiles = [
        column.remember("quartiles", partial(_quartiles, cells, weights))
        if shared.all()
        else _quartiles(cells, weights)
        for column, cells in zip(pair, (a, b), strict=True)
    ]
    if not _on_one_scale(a, b, weights, quartiles, facts.options.umbral_solapamiento_orden):
        return None
    order = np.argsort(b)
    below = np.append(0, np.cumsum(weights[order]))[np.searchsorted(b[order], a)]
    chance = float((below / rows) @ weights) / rows
    return None if breaches > _OF_CHANCE * chance * rows or may_be_luck(breaches, rows, chance, attempts) else pair


def _quartiles(values: np.ndarray, weights: np.ndarray) -> list[float]:
    return weighted_quantiles(values, weights, (0.25, 0.75))


def _on_one_scale(
    a: np.ndarray, b: np.ndarray, weights: np.ndarray, quartiles: list[list[float]], least: float
) -> bool:
    """The middle halves overlap, or the gap is steady. An age is below a salary, and that means nothing."""
    (a1, a3), (b1, b3) = quartiles
    widest = max(a3 - a1, b3 - b1)
    if not least or (widest and min(a3, b3) - max(a1, b1) >= least * widest):
        return True
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = _quartiles(b - a, weights)
    return high - low <= 1e-9 * widest


def _verified(facts: TableFacts, first: ColumnFacts, second: ColumnFacts) -> Steps[Finding | None]:
    cells = (Cells.of(first), Cells.of(second))
    breaches, rows = yield from count_rows(facts, Reversed(cells), AllMeasured(cells))
    holds = breaches == 1 if rows < _SMALL_TABLE else (rows - breaches) / rows >= _least_share(facts)
    if not breaches or not holds:
        return None
    evidence = {"primera": first.field.name, "segunda": second.field.name, "cumplimiento": 1 - breaches / rows}
    given = facts.options.umbral_orden_columnas is not None
    severity: Severity = "sospechoso" if given or _named_as_bounds(first, second) or _stop(first, second) else "ok"
    fields = (first.field, second.field)
    return Finding(_NAME, severity, fields, rows, breaches, "fila", evidence, Reversed(cells), by_threshold=given)


def _least_share(facts: TableFacts) -> float:
    given = facts.options.umbral_orden_columnas
    return 0.95 if given is None else given


def _named_as_bounds(first: ColumnFacts, second: ColumnFacts) -> bool:
    low, high = (set(name_words(column.field.name)) for column in (first, second))
    return bool((low - high) & _LOWER and (high - low) & _UPPER)


def _stop(first: ColumnFacts, second: ColumnFacts) -> bool:
    """Whether, in the sample, rows crowd up to the bound and all but stop there. The tail of a tendency fades."""
    facts = first.table
    a, b = (Cells.of(column).quantities(facts.sample_chunk) for column in (first, second))
    telling = ~np.isnan(b - a) & ((a != 0) | (b != 0))
    a, b, weights = a[telling], b[telling], facts.sample.copies[telling]
    room, rows, breaches = b - a, weights.sum(), weights @ (b < a)
    if first.is_date:
        reach = -float(np.median(room[room < 0])) if breaches else np.inf
        near = np.abs(room) <= reach
        return bool(weights @ (near & (room >= 0)) >= _CLIFF * (weights @ (near & (room < 0))))
    if min(first.distinct.count, second.distinct.count) < _LEVELS or not rows:
        return False
    if weights @ (room == 0) >= max(_TIED * rows, _CLIFF * breaches):
        return True
    # Small things differ by little, so room is taken in proportion to size.
    closest, usual = weighted_quantiles(room / (np.abs(a) + np.abs(b)), weights, (0.05, 0.5))
    return bool(max(1, breaches) <= _HARDLY_EVER * rows and closest <= usual / 4)
