"""Non-finite, forbidden, sentinel and over-frequent numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lupa_dist.arrays import sum_by_value
from lupa_dist.columns import Kind
from lupa_dist.findings.common import count_cells, of_cells
from lupa_dist.findings.registry import column_diagnostic
from lupa_dist.messages import Value
from lupa_dist.planner import Chunk, Steps, all_of
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.disguised import stands_out
from lupa_dist.profile.selectors import Among, CellSelector, Outside
from lupa_dist.results.draft import Finding, NotRun, Outcome
from lupa_dist.results.titles import titled
from lupa_dist.states.examples import Examples

_REPEATED_DIGITS = np.array(
    [sign * float(str(digit) * size) for sign in (1, -1) for digit in range(1, 10) for size in range(2, 16)]
)
_FEWEST_VALUES = 20
_FEWEST_DISTINCT = 10
_MANY_DISTINCT = 50
_TIMES_RUNNER_UP = 5
_CONCENTRATED_SHARE = 0.15
_NOMINEES = 4


def has_numbers(column: ColumnFacts) -> bool:
    return column.is_number and bool(column.numbers and column.numbers.n)


def distinct_quantities(column: ColumnFacts) -> tuple[np.ndarray, np.ndarray]:
    """`known_quantities` in ascending order, with `1` and `1.0` as one."""

    def merged() -> tuple[np.ndarray, np.ndarray]:
        floats, counts = column.known_quantities
        return (floats, counts) if (floats[1:] > floats[:-1]).all() else sum_by_value(floats, counts)

    return column.remember("distinct_quantities", merged)


def counts_of(column: ColumnFacts, values: list[float]) -> Steps[list[int]]:
    if column.all_known:
        floats, counts = distinct_quantities(column)
        return [int(counts[floats == value].sum()) for value in values]
    return (yield from all_of(count_cells(column, Among(column.field, column.reading, (v,))) for v in values))


@dataclass(frozen=True, repr=False)
class NotFinite(CellSelector):
    def cells(self, chunk: Chunk) -> np.ndarray:
        column = chunk.column(self.field)
        return np.asarray(~np.isfinite(column.numbers) & ~column.null & column.applicable)


@column_diagnostic("valores_no_finitos", applies=lambda column: column.field.kind is Kind.FLOAT)
def not_finite(column: ColumnFacts) -> list[Finding]:
    """A float is NaN or infinite. NaN also counts as missing."""
    nan = column.state.cells["nan"]
    infinite = column.numbers.tally["+inf"] + column.numbers.tally["-inf"] if column.numbers else 0
    if not nan + infinite:
        return []
    rows, total = NotFinite(column.field), column.present + nan
    kind = "valores_no_finitos"
    return [
        of_cells(column, kind, "error", nan + infinite, rows, suspects=rows, evaluated=total, nan=nan, inf=infinite)
    ]


def _forbidden(column: ColumnFacts, kind: str, tally: str, rows: CellSelector) -> list[Outcome]:
    if not column.is_number and column.field.kind is not Kind.DURATION:
        return [NotRun.because("no_numerica", kind, column.field, tipo=titled("tipo", column.inference.type))]
    if column.numbers is None or not (count := column.numbers.tally[tally]):
        return []
    return [of_cells(column, kind, "sospechoso", count, rows, suspects=rows, evaluated=column.numbers.n)]


@column_diagnostic("ceros_no_permitidos", applies=lambda c: c.field.name in c.options.columnas_sin_ceros)
def zeros(column: ColumnFacts) -> list[Outcome]:
    """A column of `columnas_sin_ceros` holds a zero."""
    return _forbidden(column, "ceros_no_permitidos", "zeros", Among(column.field, column.reading, (0.0,)))


@column_diagnostic("negativos_no_permitidos", applies=lambda c: c.field.name in c.options.columnas_no_negativas)
def negatives(column: ColumnFacts) -> list[Outcome]:
    """A column of `columnas_no_negativas` holds a negative number."""
    return _forbidden(
        column, "negativos_no_permitidos", "negatives", Outside(column.field, column.reading, 0, math.inf)
    )


@column_diagnostic("posible_centinela_numerico", applies=has_numbers)
def possible_sentinel(column: ColumnFacts) -> Steps[list[Finding]]:
    """A number of one repeated digit, such as 9999, lies beyond Tukey's fences, repeats, and is not in the list.

    It must also be apart from all other values or, if it is made of nines, far more frequent than its neighbours.
    """
    assert column.numbers is not None
    floats, _ = distinct_quantities(column)
    extremes = column.numbers.bounds
    held = floats.take(np.searchsorted(floats, _REPEATED_DIGITS), mode="clip") if len(floats) else np.nan
    seen = _REPEATED_DIGITS[(held == _REPEATED_DIGITS) | np.isin(_REPEATED_DIGITS, extremes)]
    if not len(seen) or (fences := (yield from column.fences())) is None:
        return []
    nominees = [v for v in seen.tolist() if not fences[0] <= v <= fences[1] and v not in column.state.rules.sentinels]
    others = floats[~np.isin(floats, [*nominees, *column.state.rules.sentinels])]
    if not nominees or not len(others):
        return []
    width = others[-1] - others[0]
    found = {
        value: count
        for value, count in zip(nominees, (yield from counts_of(column, nominees)), strict=True)
        if count > 1
        and (
            not others[0] - width / 4 <= value <= others[-1] + width / 4
            or (abs(value) % 10 == 9 and stands_out(column, value, count))
        )
    }
    if not found:
        return []
    examples, rows = Examples(sum(found.values()), found), Among(column.field, column.reading, tuple(found))
    kind, total = "posible_centinela_numerico", column.numbers.n
    finding = of_cells(
        column, kind, "sospechoso", examples.total, rows, suspects=rows, evaluated=total, ejemplos=examples.shown()
    )
    return [finding]


@column_diagnostic("valor_concentrado", applies=has_numbers)
def concentrated(column: ColumnFacts) -> Steps[list[Finding]]:
    """Among 10 distinct numbers or more, one is 15 % of the values and five times as frequent as the next.

    It is suspect if it stands apart from the others, or lies amid 50 or more, as a default or an imputed mean does.
    A zero, a floor, a ceiling or the usual level of a short scale is `ok`.
    """
    assert column.numbers is not None
    (floats, counts), total = distinct_quantities(column), column.numbers.n
    if total < _FEWEST_VALUES or len(floats) < _FEWEST_DISTINCT:
        return []
    margin = 0 if column.all_known else 4 * math.sqrt(_CONCENTRATED_SHARE / counts.sum())
    if counts.max() / counts.sum() < _CONCENTRATED_SHARE - margin or counts.max() < 2:
        return []
    nominees = floats[np.argsort(-counts, kind="stable")[:_NOMINEES]].tolist()
    counted = yield from counts_of(column, nominees)
    (first, mode), (second, _), *_ = sorted(zip(counted, nominees, strict=True), reverse=True)
    if first < _TIMES_RUNNER_UP * second or first / total < _CONCENTRATED_SHARE:
        return []
    others = floats[floats != mode]
    is_apart = np.abs(others - mode).min() > np.diff(others).max()
    is_amid = others[0] < mode < others[-1] and len(others) >= _MANY_DISTINCT
    finding = of_cells(
        column,
        "valor_concentrado",
        "sospechoso" if mode and (is_apart or is_amid) else "ok",
        first,
        Among(column.field, column.reading, (mode,)),
        evaluated=total,
        valor=Value(mode),
        segundo=second,
        razon=first / second,
    )
    finding.estimated = not column.all_known and first < _TIMES_RUNNER_UP * second * 2
    return [finding]
