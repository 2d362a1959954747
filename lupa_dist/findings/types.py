"""Text that holds another type, and dates in several formats."""

from __future__ import annotations

from lupa_dist.messages import Text
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.diagnostics import column_diagnostic
from lupa_dist.results.draft import Finding

_IDENTIFYING_SHARE = 0.9


@column_diagnostic("tipo_declarado_distinto", applies=lambda column: column.is_text)
def declared_type(column: ColumnFacts) -> list[Finding]:
    """Text is inferred to be numbers, dates, times or booleans. In a CSV file, only if some cells are not."""
    inference = column.inference
    if inference.type in ("texto", "identificador", "desconocido"):
        return []
    if column.is_numbering and column.distinct.count >= _IDENTIFYING_SHARE * column.present:
        return []
    others = inference.analysed - inference.compatible
    if (
        column.field.untyped
        and not others
        and (not column.is_date or (inference.dates and inference.dates.different == 1))
    ):
        return []
    evidence = {"tipo": inference.type, "parte": inference.share, "otros": others}
    return [Finding("tipo_declarado_distinto", "sospechoso", (column.field,), 1, 1, "columna", evidence)]


@column_diagnostic("formatos_fecha_mixtos", applies=lambda column: column.is_text and column.is_date)
def mixed_date_formats(column: ColumnFacts) -> list[Finding]:
    """Dates are written in two formats or more."""
    dates = column.inference.dates
    if dates is None or dates.different < 2:
        return []
    formats = [Text("comun.valor_y_filas", valor=each.formato, n=each.n) for each in dates.formats]
    n = len(formats)
    return [Finding("formatos_fecha_mixtos", "error", (column.field,), n, n, "formato", {"formatos": formats})]
