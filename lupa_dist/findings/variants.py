"""Values that differ only in letter case."""

from __future__ import annotations

from lupa_dist.messages import Text
from lupa_dist.planner import Steps, both
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.diagnostics import column_diagnostic
from lupa_dist.profile.repeats import Fold, InVariants
from lupa_dist.results.draft import Finding, NotRun, Outcome
from lupa_dist.states.examples import Examples


@column_diagnostic("mayusculas_inconsistentes", applies=lambda column: column.is_text)
def letter_case(column: ColumnFacts) -> Steps[list[Outcome]]:
    """Distinct values are equal once lower-cased."""
    return variants(column, "mayusculas_inconsistentes", "minusculas")


def variants(column: ColumnFacts, name: str, fold: Fold) -> Steps[list[Outcome]]:
    groups, distinct = yield from both(column.variants(fold), column.counted_distinct())
    if groups is None:
        return [NotRun.because("cobertura.sin_pasadas", name, column.field)]
    if not groups.repeating:
        return []
    rows = InVariants(column.field, fold, groups.hashes.tobytes())
    examples = Examples.of(column.known.take(rows.of_values(column.known.values)))
    shown = Text("variantes.ejemplos", ejemplos=examples.shown(8)) if column.all_known else ""
    return [
        Finding(
            name,
            "sospechoso",
            (column.field,),
            None if distinct.bounds else distinct.count,
            groups.members,
            "valor_distinto",
            {"grupos": groups.repeating, "filas": groups.rows, "ejemplos": shown},
            rows,
            trace_scope="completo" if groups.complete else "grupos_parciales",
        )
    ]
