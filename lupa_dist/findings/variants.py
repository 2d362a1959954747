"""Values that differ only in letter case, or in how Unicode composes them."""

from __future__ import annotations

from lupa_dist.findings.common import outnumbered
from lupa_dist.findings.registry import column_diagnostic
from lupa_dist.messages import Text
from lupa_dist.planner import Steps, both
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.selectors import OneOf
from lupa_dist.profile.variants import Fold, InVariants, folded
from lupa_dist.results.draft import Finding, NotRun, Outcome
from lupa_dist.states.examples import Examples


@column_diagnostic("mayusculas_inconsistentes", applies=lambda column: column.is_text)
def letter_case(column: ColumnFacts) -> Steps[list[Outcome]]:
    """Distinct values are equal once lower-cased."""
    return variants(column, "mayusculas_inconsistentes", "minusculas")


@column_diagnostic("normalizacion_unicode", applies=lambda column: column.count("no_nfc") > 0)
def unicode_forms(column: ColumnFacts) -> Steps[list[Outcome]]:
    """Distinct values are equal under Unicode's NFC: they look alike and compare unequal."""
    return variants(column, "normalizacion_unicode", "nfc")


def variants(column: ColumnFacts, name: str, fold: Fold) -> Steps[list[Outcome]]:
    groups, distinct = yield from both(column.variants(fold), column.counted_distinct())
    if groups is None:
        return [NotRun.because("cobertura.sin_pasadas", name, column.field)]
    if not groups.repeating:
        return []
    rows = InVariants(column.field, fold, groups.hashes.tobytes())
    members = column.known.take(rows.of_values(column.known.values))
    examples = Examples.of(members)
    rarer = members.take(outnumbered(folded(members.values, fold), members.counts))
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
            {column.field: OneOf(column.field, tuple(rarer.values.to_pylist()))},
            trace_scope="completo" if groups.complete else "grupos_parciales",
        )
    ]
