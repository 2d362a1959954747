"""Quantities far from the rest."""

from __future__ import annotations

from lupa_dist.columns.display import instant_text
from lupa_dist.messages import Value
from lupa_dist.planner import Steps
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.diagnostics import column_diagnostic
from lupa_dist.profile.selectors import Outside
from lupa_dist.results.draft import Finding, NotRun, Outcome


@column_diagnostic("outliers", applies=lambda column: bool(column.numbers and column.numbers.n))
def outliers(column: ColumnFacts) -> Steps[list[Outcome]]:
    """Quantities lie strictly beyond the quartiles ± 1.5 interquartile ranges."""
    field, fences, spread = column.field, (yield from column.fences()), (yield from column.spread())
    if fences is None or spread is None or column.numbers is None:
        return [NotRun.because("cobertura.sin_pasadas", "outliers", field)]
    low, high, exact = fences
    if not (count := spread["beyond"]):
        return []
    if low == high:
        return [NotRun.because("outliers.sin_dispersion", "outliers", field, status="no_aplica", n=count)]
    if column.is_numbering:
        return [
            NotRun.because(
                "outliers.numeracion", "outliers", field, status="no_aplica", n=count, densidad=column.density
            )
        ]
    rows = Outside(field, column.reading, low, high)
    shown = [instant_text(x, date_only=column.inference.type == "fecha") if column.is_date else x for x in (low, high)]
    evidence = {"inferior": Value(shown[0]), "superior": Value(shown[1])}
    return [
        Finding(
            "outliers",
            "sospechoso",
            (field,),
            column.numbers.n,
            count,
            column.unit,
            evidence,
            rows,
            estimated=not exact,
        )
    ]
