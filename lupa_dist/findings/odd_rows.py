"""Faults of a whole row, which would otherwise show as a finding in each of its columns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lupa_dist.findings.registry import table_diagnostic
from lupa_dist.findings.types import NotOfType
from lupa_dist.messages import Text
from lupa_dist.planner import Chunk, Scan, Steps, Weighted, both
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.disguised import disguised, null_token
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.selectors import AnyOf, Flagged, OneOf, Selector
from lupa_dist.relations.cells import Cells, scalar_columns
from lupa_dist.relations.counting import AllOf, Not, Usable, count_rows, may_be_luck
from lupa_dist.results.draft import Finding, Severity
from lupa_dist.states.tally import Tally

_MOST = 0.75
_FEW_ROWS = 0.1
_LEAST_COLUMNS = 3
_STRANGE_SHARE = 0.4
_MOST_COMPARED = 30
_NAMES_SHOWN = 8


@dataclass(frozen=True, repr=False)
class AtLeast(Selector):
    selectors: tuple[Selector, ...]
    count: int

    def mask(self, chunk: Chunk) -> np.ndarray:
        return np.asarray(sum(each.mask(chunk).astype(np.int32) for each in self.selectors) >= self.count)


@dataclass(frozen=True, repr=False)
class CountTogether(Scan[Tally], Weighted[Tally]):
    """For each two selectors, the rows under both."""

    selectors: tuple[Selector, ...]

    def of(self, chunk: Chunk) -> Tally:
        return self.weighted(chunk, np.ones(len(chunk)))

    def weighted(self, chunk: Chunk, copies: np.ndarray) -> Tally:
        masks = np.array([each.mask(chunk) for each in self.selectors])
        some = masks.any(axis=0)
        masks = masks[:, some].astype(float)
        return Tally({"rows": (masks * copies[some] @ masks.T).astype(np.int64)})


def _of_rows(kind: str, severity: Severity, columns: Sequence[ColumnFacts], rows: Selector, count: int) -> Finding:
    names = [column.field.title for column in columns]
    listed = Text("comun.lista_cortada" if names[_NAMES_SHOWN:] else "comun.lista", elementos=names[:_NAMES_SHOWN])
    return Finding(kind, severity, (), columns[0].table.rows, count, "fila", {"columnas": listed}, rows)


def _plain_columns(facts: TableFacts) -> list[ColumnFacts]:
    return [c for c in scalar_columns(facts) if c.present and not (c.field.applies or c.field.optional)]


def _typed(facts: TableFacts) -> list[ColumnFacts]:
    """Columns of numbers, dates, times or flags."""
    return [c for c in _plain_columns(facts) if c.is_number or c.is_date or c.inference.type in ("hora", "logico")]


def _words(column: ColumnFacts) -> int:
    """The cells of a typed column that are neither of its type nor markers."""
    markers = disguised(column).words.total - column.count("blanco")
    return max(0, column.inference.analysed - column.inference.compatible - markers)


def _with_words(column: ColumnFacts) -> Selector:
    return AllOf((NotOfType(column.field, column.inference.type), Usable((Cells.of(column),))))


def _few(facts: TableFacts) -> float:
    return max(1, _FEW_ROWS * facts.rows)


@table_diagnostic("filas_de_marcadores")
def marker_rows(facts: TableFacts) -> Steps[list[Finding]]:
    """A few rows have a marker such as `N/A` or a null in three quarters of the columns that are otherwise filled.

    It is `ok` if all that they hold is the source's own nulls, and something else besides.
    """
    absent = {column: column.missing + disguised(column).total for column in _plain_columns(facts)}
    filled = [column for column, count in absent.items() if count <= _few(facts)]
    lacking, least = [c for c in filled if absent[c]], max(_LEAST_COLUMNS, math.ceil(_MOST * len(filled)))
    if len(lacking) < least or not any(disguised(column).total for column in lacking):
        return []
    rows = AtLeast(tuple(Not(Usable((Cells.of(column),))) for column in lacking), least)
    (count,) = yield from count_rows(facts, rows)
    share = float(np.mean([absent[column] for column in lacking])) / facts.rows
    if not count or may_be_luck(len(lacking) - least, len(lacking), 1 - share, math.ceil(facts.rows / count)):
        return []
    is_plain = len(lacking) < len(filled) and all(null_token(c) is not None or not disguised(c).total for c in lacking)
    return [_of_rows("filas_de_marcadores", "ok" if is_plain else "sospechoso", lacking, rows, count)]


@table_diagnostic("encabezado_entre_datos")
def header_rows(facts: TableFacts) -> Steps[list[Finding]]:
    """A row repeats most of the columns' names, which is an error.

    Or it has words in most of the columns of numbers, dates and flags, as a header's second line has.
    """
    repeated, second = yield from both(_repeated_header(facts), _second_header(facts))
    return repeated or second


def _repeated_header(facts: TableFacts) -> Steps[list[Finding]]:
    columns = _plain_columns(facts)
    names = {column: OneOf(column.field, (column.field.name,)) for column in columns if column.is_text}
    # Past the value cap, the sample would miss one row.
    named = [column for column, name in names.items() if not column.all_known or name.of_text(column.text).any()]
    least = max(2, math.ceil(_MOST * len(columns)))
    if len(named) < least or not any(column.all_known or _words(column) for column in named):
        return []
    rows = AtLeast(tuple(names[column] for column in named), least)
    (count,) = yield from count_rows(facts, rows)
    return [_of_rows("encabezado_entre_datos", "error", named, rows, count)] if count else []


def _second_header(facts: TableFacts) -> Steps[list[Finding]]:
    typed = _typed(facts)
    worded, least = list(filter(_words, typed)), max(2, math.ceil(_MOST * len(typed)))
    if len(worded) < least:
        return []
    rows = AtLeast(tuple(map(_with_words, worded)), least)
    (count,) = yield from count_rows(facts, rows)
    # Words that are scattered meet in a row by chance.
    is_their_cause = np.median([_words(column) for column in worded]) / 2 < count <= _few(facts)
    return [_of_rows("encabezado_entre_datos", "sospechoso", worded, rows, count)] if is_their_cause else []


@table_diagnostic("celdas_desplazadas")
def shifted_cells(facts: TableFacts) -> Steps[list[Finding]]:
    """Words in a column of numbers or dates come in the same rows as numbers in a column of words."""
    worded = list(filter(_words, _typed(facts)))[:_MOST_COMPARED]
    numbered = [
        column
        for column in _plain_columns(facts)
        if column.inference.type == "texto" and 0 < column.count("numero_escrito") <= _STRANGE_SHARE * column.present
    ][:_MOST_COMPARED]
    if not worded or not numbered:
        return []
    columns = [*worded, *numbered]
    strange = (*map(_with_words, worded), *(Flagged(column.field, "numero_escrito") for column in numbered))
    (tally,) = yield from facts.measure(CountTogether(strange))
    met, attempts = tally["rows"], len(worded) * len(numbered)
    pairs = [
        (i, j)
        for i in range(len(worded))
        for j in range(len(worded), len(columns))
        if met[i, j] >= max(_MOST * min(met[i, i], met[j, j]), _STRANGE_SHARE * met[j, j])
        and not may_be_luck(int(met[i, i] - met[i, j]), int(met[i, i]), 1 - met[j, j] / facts.rows, attempts)
    ]
    if not pairs:
        return []
    selector = AnyOf(tuple(AllOf((strange[i], strange[j])) for i, j in pairs))
    (count,) = yield from count_rows(facts, selector)
    involved = sorted({columns[k] for pair in pairs for k in pair}, key=lambda column: column.field.index)
    return [_of_rows("celdas_desplazadas", "sospechoso", involved, selector, count)]
