"""Missing values, plain and in disguise."""

from __future__ import annotations

from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.diagnostics import column_diagnostic
from lupa_dist.profile.disguised import disguised
from lupa_dist.profile.selectors import AnyOf, Missing
from lupa_dist.results.draft import Finding, NotRun, Outcome


@column_diagnostic("faltantes")
def missing(column: ColumnFacts) -> list[Outcome]:
    """Nulls and disguised missing values exceed `umbral_faltantes_sospechoso` of the applicable rows."""
    field, options, hidden = column.field, column.options, disguised(column)
    outcomes: list[Outcome] = []
    if field.applies or field.optional:
        outside = column.state.cells["n"] - column.applicable
        outcomes.append(NotRun.because("faltantes.declarada", "faltantes", field, status="no_aplica", n=outside))
    total = column.missing + hidden.total
    if total and total / column.applicable > options.umbral_faltantes_sospechoso:
        grave = total / column.applicable > options.umbral_faltantes_error and total > hidden.sentinels.total
        outcomes.append(
            Finding(
                "faltantes",
                "error" if grave else "sospechoso",
                (field,),
                column.applicable,
                total,
                column.unit,
                {"nulos": column.missing, "disfrazados": hidden.total},
                AnyOf((Missing(field), hidden.rows)),
            )
        )
    return outcomes


@column_diagnostic("faltantes_disfrazados")
def disguised_missing(column: ColumnFacts) -> list[Outcome]:
    """A blank, a word such as `N/A` or a sentinel such as -999 stands where a null should."""
    hidden = disguised(column)
    if not hidden.total:
        return []
    return [
        Finding(
            "faltantes_disfrazados",
            "error" if hidden.words.total else "sospechoso",
            (column.field,),
            column.applicable,
            hidden.total,
            column.unit,
            {"ejemplos": [each.shown() for each in (hidden.words, hidden.sentinels) if each.total]},
            hidden.rows,
            suspects={column.field: hidden.rows},
        )
    ]
