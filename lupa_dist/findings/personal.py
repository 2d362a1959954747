"""Columns of personal data, and dates of birth or death that cannot be."""

from __future__ import annotations

import datetime

from lupa_dist.findings.common import count_cells, of_cells, personal_class
from lupa_dist.findings.registry import column_diagnostic, table_diagnostic
from lupa_dist.planner import Steps
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.personal import personal_columns
from lupa_dist.profile.selectors import Outside
from lupa_dist.results.draft import Finding, NotRun, Outcome, Severity
from lupa_dist.results.titles import titled

_EARLIEST = datetime.datetime(1900, 1, 1, tzinfo=datetime.UTC).timestamp()
_EASTERNMOST_OFFSET = 14 * 3600
_LIFE_DATES = ("fecha_nacimiento", "fecha_fallecimiento")


@table_diagnostic("dato_personal_posible")
def personal_data(facts: TableFacts) -> list[Finding]:
    """A column's name or values point to personal data. It is an error if `datos_personales_permitidos` is false."""
    severity: Severity = "ok" if facts.options.datos_personales_permitidos else "error"
    return [
        Finding(
            "dato_personal_posible",
            severity,
            (field,),
            1,
            1,
            "columna",
            {"clase": titled("personal", it.kind), "base": it.basis},
        )
        for field, it in personal_columns(facts).items()
    ]


@column_diagnostic(*(f"{kind}_fuera_rango" for kind in _LIFE_DATES), applies=lambda column: column.is_date)
def life_dates(column: ColumnFacts) -> Steps[list[Outcome]]:
    """A date of birth or death is before 1900, or later than `fecha`, which is an error."""
    if (kind := personal_class(column)) not in _LIFE_DATES:
        return []
    name = f"{kind}_fuera_rango"
    if not column.numbers or not column.numbers.n:
        return [NotRun.because("fecha_vital.sin_formato", name, column.field)]
    # A date without a zone may already have begun somewhere.
    slack = 0 if column.options.fecha or column.state.rules.zone else _EASTERNMOST_OFFSET
    latest = (column.options.fecha or datetime.datetime.now(datetime.UTC)).timestamp() + slack
    low, high = column.numbers.bounds
    if low >= _EARLIEST and high <= latest:
        return []
    rows = Outside(column.field, column.reading, _EARLIEST, latest)
    count = yield from count_cells(column, rows)
    severity: Severity = "error" if high > latest else "sospechoso"
    finding = of_cells(column, name, severity, count, rows, suspects=rows, evaluated=column.numbers.n)
    finding.message = "fecha_vital.futura" if high > latest else "fecha_vital.antigua"
    return [finding]
