"""Periods in which a column that had values loses them all, as when a feed stops."""

from __future__ import annotations

import numpy as np

from lupa_dist.findings.common import holds_years, quantity
from lupa_dist.planner import Steps
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.protection import protection_of
from lupa_dist.profile.selectors import Among
from lupa_dist.relations.cells import Cells, is_scalar, scalar_columns
from lupa_dist.relations.counting import AllOf, Usable, count_rows, may_be_luck

_CLOCKS = 3
_LEAST_ROWS = 10
_FILLED_ELSEWHERE = 0.75
_SHOWN = 5


def lapse_in(column: ColumnFacts) -> Steps[dict[str, object] | None]:
    """The evidence of a lapse, if there is one. A column that starts late has none."""
    facts = column.table
    clocks = facts.remember("clocks", lambda: [c for c in scalar_columns(facts) if _is_a_clock(c)][:_CLOCKS])
    if not clocks or not is_scalar(column) or (facts.passes_left < 1 and not facts.sample.complete):
        return None
    filled = Usable((Cells.of(column),))
    for clock in clocks:
        if clock is not column and len(periods := _empty_periods(clock, filled.mask(facts.sample_chunk))):
            during = Among(clock.field, clock.reading, tuple(periods.tolist()))
            rows, with_value = yield from count_rows(facts, None, during, AllOf((during, filled)))
            shown = [*(quantity(clock, each) for each in periods[:_SHOWN].tolist()), *["…"] * (len(periods) > _SHOWN)]
            return None if with_value else {"reloj": clock.field.name, "periodos": shown, "filas": rows}
    return None


def _is_a_clock(column: ColumnFacts) -> bool:
    """Its periods are quoted in another column's finding, so it may not be protected."""
    has_periods = 1 < column.distinct.count <= column.present / _LEAST_ROWS
    is_time = has_periods and (column.is_date or holds_years(column))
    return is_time and not protection_of(column.table).hides(column.field)


def _empty_periods(clock: ColumnFacts, filled: np.ndarray) -> np.ndarray:
    times = Cells.of(clock).quantities(clock.table.sample_chunk)
    periods, places, rows = np.unique(times[~np.isnan(times)], return_inverse=True, return_counts=True)
    values = np.bincount(places, filled[~np.isnan(times)], len(periods))
    if not values.any():
        return np.zeros(0)
    share = float(values.sum() / rows[values > 0].sum())
    empty = (values == 0) & (rows >= _LEAST_ROWS) & (np.cumsum(values) > 0)
    is_usual = share >= _FILLED_ELSEWHERE and rows[values > 0].sum() >= rows[empty].sum()
    is_telling = is_usual and not may_be_luck(0, int(rows[empty].sum()), share, len(periods))
    return np.asarray(periods[empty & is_telling])
