"""Text that holds another type, nested types, and integers that a double cannot hold."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lupa_dist.columns import Kind
from lupa_dist.columns.field import NESTED
from lupa_dist.findings.common import MADE_OF_DIGITS, of_cells, of_column, personal_class
from lupa_dist.findings.registry import column_diagnostic
from lupa_dist.messages import Text, Value
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.disguised import disguised, null_token
from lupa_dist.profile.inference import IDENTIFIER_DISTINCT_SHARE
from lupa_dist.profile.selectors import Present, TextSelector
from lupa_dist.relations.counting import AllOf, Not
from lupa_dist.results.draft import Finding, NotRun, Outcome
from lupa_dist.results.titles import titled
from lupa_dist.states.examples import Examples
from lupa_dist.text import dates
from lupa_dist.text.checks import flagged
from lupa_dist.text.values import TextValues

_ISO = "%Y-%m-%d"
_EXACT_IN_A_DOUBLE = 2**53 - 1
_CHECK_OF_TYPE = {"entero": "numero_escrito", "doble": "numero_escrito", "logico": "logico", "hora": "hora"}


@dataclass(frozen=True, repr=False)
class NotOfType(TextSelector):
    """Text that is not blank and does not read as an inferred type."""

    type: str

    def of_text(self, text: TextValues) -> np.ndarray:
        read = (
            flagged(_CHECK_OF_TYPE[self.type], text) if self.type in _CHECK_OF_TYPE else dates.are_dates(text.trimmed)
        )
        return ~(read | flagged("blanco", text))


@column_diagnostic("tipo_declarado_distinto", applies=lambda column: column.is_text)
def declared_type(column: ColumnFacts) -> list[Finding]:
    """Text is inferred to be numbers, dates, times or booleans. In a CSV file, only if some cells are not.

    Codes with leading zeros, telephones and documents are rightly text, and so are times of day.
    ISO dates are `ok`, and so are flags such as `yes` and `no`, even with a third answer that recurs.
    """
    inference = column.inference
    if inference.type in ("texto", "identificador", "desconocido"):
        return []
    if column.is_numbering and column.distinct.count >= IDENTIFIER_DISTINCT_SHARE * column.present:
        return []
    others = inference.analysed - inference.compatible
    if not others and _is_rightly_text(column):
        return []
    misfits = NotOfType(column.field, inference.type)
    known = Examples.of(column.known.take(misfits.of_text(column.text))) if others and column.all_known else Examples()
    shown = Text("tipo_declarado_distinto.ejemplos", ejemplos=known.shown()) if known.total else ""
    counts = {"compatibles": inference.compatible, "analizados": inference.analysed}
    finding = of_column(
        column, "tipo_declarado_distinto", "sospechoso", tipo=titled("tipo", inference.type), ejemplos=shown, **counts
    )
    hidden = disguised(column)
    markers = hidden.words.total - column.count("blanco")
    if not others:
        is_iso = column.is_date and inference.dates and all(f.formato.startswith(_ISO) for f in inference.dates.formats)
        finding.severity = "ok" if inference.type == "logico" or is_iso else "sospechoso"
        finding.explained_by = "formatos_fecha_mixtos" if column.is_date else "numero_como_texto"
    elif others <= markers:
        finding.explained_by = "faltantes_disfrazados"
    elif inference.type == "logico" and known.total and max(known.values.values()) >= max(5, column.present / 100):
        return [replace(finding, severity="ok")]
    if others > markers or (others and not null_token(column)):
        finding.suspects = {column.field: AllOf((misfits, Not(hidden.rows))) if null_token(column) else misfits}
    return [finding]


def _is_rightly_text(column: ColumnFacts) -> bool:
    inference = column.inference
    if column.field.untyped:
        return not column.is_date or bool(inference.dates and inference.dates.different == 1)
    if inference.type == "entero":
        return column.count("cero_inicial") > 0 or personal_class(column) in MADE_OF_DIGITS
    # Spark and Delta have no type for a time of day.
    return inference.type == "hora"


@column_diagnostic(
    "tipo_compuesto_no_analizado", applies=lambda c: c.field.kind in NESTED or c.field.kind is Kind.OTHER
)
def composite(column: ColumnFacts) -> list[Outcome]:
    """Cells are lists, maps or structs, so whole cells have no statistics; what they hold is profiled apart.

    It is `ok` unless the cells are matrices, or of a type that cannot be looked into.
    """
    field, kind = column.field, "tipo_compuesto_no_analizado"
    if field.path:
        return []
    if not column.table.rows:
        return [NotRun.because("cobertura.sin_filas", kind, field, status="no_aplica")]
    inner = field.children()
    opaque = field.kind is Kind.OTHER or (field.kind is Kind.LIST and inner[0].kind is Kind.LIST)
    parts = [child.name for child in inner[:8]] or "-"
    finding = of_cells(
        column,
        kind,
        "sospechoso" if opaque else "ok",
        column.present,
        Present(field),
        tipo=titled("tipo", field.declared),
        partes=parts,
    )
    return [finding] if column.present else []


@column_diagnostic("integer64_fuera_precision_double", applies=lambda column: column.field.kind is Kind.INTEGER)
def wide_integers(column: ColumnFacts) -> list[Finding]:
    """Integers lie beyond ±(2⁵³ − 1), where a double, and so JSON, pandas with nulls or a spreadsheet, rounds them."""
    if not column.numbers or max(map(abs, column.numbers.extremes), default=0) <= _EXACT_IN_A_DOUBLE:
        return []
    low, high = map(Value, column.numbers.extremes)
    return [of_column(column, "integer64_fuera_precision_double", "sospechoso", minimo=low, maximo=high)]
