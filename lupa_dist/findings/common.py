"""Helpers of the column diagnostics: counting the cells that a selector picks, and building the finding."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Counts, Field
from lupa_dist.columns.display import instant_text
from lupa_dist.columns.names import name_words
from lupa_dist.messages import Value
from lupa_dist.planner import Chunk, Scan, Steps, ask
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.personal import personal_columns
from lupa_dist.profile.selectors import CellSelector, Flagged, Selector, TextSelector
from lupa_dist.results.draft import Attachment, Finding, Severity
from lupa_dist.states.examples import Examples
from lupa_dist.states.tally import Tally

MADE_OF_DIGITS = ("documento_identidad", "telefono", "tarjeta", "cuenta_bancaria")
"""Classes of personal data that look like numbers and measure nothing."""
_YEAR_WORDS = frozenset(("year", "yr", "ano", "anio", "anyo", "ejercicio"))


def of_cells(
    column: ColumnFacts,
    kind: str,
    severity: Severity,
    affected: int,
    rows: Selector,
    *,
    suspects: Selector | None = None,
    evaluated: int | None = None,
    **parameters: object,
) -> Finding:
    """A finding on some cells, out of the present ones unless `evaluated` is given."""
    evaluated = column.present if evaluated is None else evaluated
    wrong = {column.field: suspects} if suspects else {}
    return Finding(kind, severity, (column.field,), evaluated, affected, column.unit, parameters, rows, wrong)


def of_column(column: ColumnFacts, kind: str, severity: Severity, **parameters: object) -> Finding:
    return Finding(kind, severity, (column.field,), 1, 1, "columna", parameters)


def of_check(column: ColumnFacts, kind: str, severity: Severity, check: str | None = None) -> Finding:
    """A finding on the cells that one of `text.checks` flags, all of them suspect."""
    examples, rows = column.examples(check or kind), Flagged(column.field, check or kind)
    return of_cells(column, kind, severity, examples.total, rows, suspects=rows, ejemplos=examples.shown())


def personal_class(column: ColumnFacts) -> str | None:
    personal = personal_columns(column.table).get(column.field)
    return personal.kind if personal else None


def holds_years(column: ColumnFacts) -> bool:
    """Whether it is named as a year is, and half its numbers could be one."""
    if not column.is_number or _YEAR_WORDS.isdisjoint(name_words(column.field.name)):
        return False
    floats, counts = column.known_quantities
    return bool(2 * counts[(floats >= 1500) & (floats <= 2100) & (floats % 1 == 0)].sum() > counts.sum())


def quantity(column: ColumnFacts, number: float) -> Value:
    return Value(instant_text(number, date_only=column.inference.type == "fecha") if column.is_date else number)


def outnumbered(groups: pa.Array, counts: np.ndarray) -> np.ndarray:
    """Which values are rarer than another of their group."""
    codes = to_numpy(groups.dictionary_encode().indices)
    most = np.zeros(len(codes), dtype=np.int64)
    np.maximum.at(most, codes, counts)
    return np.asarray(counts < most[codes])


@dataclass(frozen=True, repr=False)
class CountCells(Scan[Tally]):
    selector: CellSelector
    takes_loose = True

    def of(self, chunk: Chunk) -> Tally:
        return Tally({"cells": int(np.count_nonzero(self.selector.cells(chunk)))})


@dataclass(frozen=True, repr=False)
class CollectExamples(Scan[Examples]):
    selector: TextSelector
    takes_loose = True

    def of(self, chunk: Chunk) -> Examples:
        found = chunk.column(self.selector.field).distinct.take(self.selector.of_distinct(chunk))
        return Examples.of(Counts.of(found.values, found.counts))


def count_cells(column: ColumnFacts, selector: CellSelector) -> Steps[int]:
    """Over all rows, in one pass, which also traces them."""
    if column.field.per_row:
        return (yield from column.table.trace(selector)).total
    return int((yield from ask(CountCells(selector)))[0]["cells"])


def examples_of(column: ColumnFacts, selector: TextSelector) -> Steps[Examples]:
    """Over all rows. It takes a pass only past the value cap."""
    if column.all_known:
        return Examples.of(column.known.take(selector.of_text(column.text)))
    examples: Examples = (yield from ask(CollectExamples(selector)))[0]
    return examples


def note(column: ColumnFacts, entry: str, record: dict[str, Any], secret: tuple[str, ...] = ()) -> None:
    """Add the column's record to an entry of `meta`. The `secret` keys are nulled if the column is protected."""
    _notes(column.table, entry)[column.field] = record, secret


def _notes(facts: TableFacts, entry: str) -> dict[Field, tuple[dict[str, Any], tuple[str, ...]]]:
    return facts.remember(("meta", entry), dict)


def noted(facts: TableFacts, entry: str) -> Attachment:
    """The entry of `meta` that `note` fills, in column order."""
    records = _notes(facts, entry)

    def build(protection: Protection, _language: str) -> list[dict[str, Any]]:
        return [
            {
                "columna": field.name,
                **records[field][0],
                **dict.fromkeys(records[field][1] if protection.hides(field) else ()),
            }
            for field in facts.layout.fields
            if field in records
        ]

    return Attachment(entry, build)
