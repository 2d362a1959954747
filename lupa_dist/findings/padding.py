"""Spaces around a value."""

from __future__ import annotations

from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.diagnostics import column_diagnostic
from lupa_dist.profile.selectors import Flagged
from lupa_dist.results.draft import Finding


@column_diagnostic("espacios_sobrantes", applies=lambda column: column.count("espacios_borde") > 0)
def padding(column: ColumnFacts) -> list[Finding]:
    """Trimming spaces, tabs and line ends changes the value."""
    field, examples = column.field, column.examples("espacios_borde")
    rows = Flagged(field, "espacios_borde")
    evidence = {"ejemplos": examples.shown()}
    return [
        Finding(
            "espacios_sobrantes",
            "sospechoso",
            (field,),
            column.present,
            examples.total,
            column.unit,
            evidence,
            rows,
            {field: rows},
        )
    ]
