"""Control and invisible characters, HTML entities, mojibake and invalid UTF-8."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lupa_dist.findings.common import of_cells, of_check
from lupa_dist.findings.registry import column_diagnostic
from lupa_dist.planner import Chunk
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.selectors import CellSelector, Flagged
from lupa_dist.profile.statistics.text import repair_state
from lupa_dist.results.draft import Finding, NotRun, Outcome


@column_diagnostic("controles_invisibles", applies=lambda column: column.count("controles_invisibles") > 0)
def invisibles(column: ColumnFacts) -> list[Finding]:
    """A value holds a control character, a zero-width one or an unusual space.

    An unusual space may be meant, so it is only suspect. Joiners inside emoji or scripts that need them are `ok`.
    """
    if column.count("invisibles_eliminables") or column.count("union_suelta"):
        return [of_check(column, "controles_invisibles", "error")]
    if column.count("espacios_invisibles"):
        return [of_check(column, "controles_invisibles", "sospechoso")]
    return [replace(of_check(column, "controles_invisibles", "ok"), suspects={}, message="uniones_legitimas")]


@column_diagnostic("separadores_en_campo", applies=lambda column: column.count("separadores_en_campo") > 0)
def separators(column: ColumnFacts) -> list[Finding]:
    """A value holds a tab, a line end or a page break. It is `ok` if over a tenth do."""
    finding = of_check(column, "separadores_en_campo", "sospechoso")
    # Where many values have several lines, that is how the column is written.
    is_usual = column.count("separadores_en_campo") > max(1, column.present / 10)
    return [replace(finding, severity="ok", suspects={}) if is_usual else finding]


@column_diagnostic("entidades_html", applies=lambda column: column.count("entidades_html") > 0)
def html_entities(column: ColumnFacts) -> list[Finding]:
    """A value holds a numeric HTML entity or a common named one, such as `&amp;`."""
    return [of_check(column, "entidades_html", "sospechoso")]


@column_diagnostic("codificacion_rota", applies=lambda column: column.count("codificacion_rota") > 0)
def mojibake(column: ColumnFacts) -> list[Finding]:
    """A value was decoded with the wrong encoding (`JosÃ©`), or holds the replacement character."""
    finding = replace(of_check(column, "codificacion_rota", "error"), repair_state=repair_state(column))
    # Where every suspect turned out broken, the trace need not repair them again to know.
    are_all = column.count("codificacion_dudosa") == finding.affected
    return [replace(finding, rows=Flagged(column.field, "codificacion_dudosa")) if are_all else finding]


@dataclass(frozen=True, repr=False)
class Unreadable(CellSelector):
    def cells(self, chunk: Chunk) -> np.ndarray:
        return chunk.column(self.field).unreadable


@column_diagnostic("codificacion_invalida", applies=lambda column: column.applicable > column.missing + column.present)
def invalid_bytes(column: ColumnFacts) -> list[Outcome]:
    """A text cell's bytes are not UTF-8. Such a cell is neither missing nor a value, and no other check sees it."""
    filled, rows = column.applicable - column.missing, Unreadable(column.field)
    count = filled - column.present
    return [
        of_cells(column, "codificacion_invalida", "error", count, rows, suspects=rows, evaluated=filled),
        NotRun.because("codificacion_invalida.omitidas", "texto_no_descifrable", column.field, n=count),
    ]
