"""A few rows of each finding, with the offending cells marked. They come from its trace, or else from the sample."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lupa_dist.columns import Field, Kind
from lupa_dist.columns.display import json_values, value_text
from lupa_dist.planner import Chunk, TaskFailed
from lupa_dist.profile.facts import TableFacts
from lupa_dist.relations.cells import is_scalar
from lupa_dist.results.draft import SEVERITIES, ExampleRow, Finding

_ROWS = 3
_CANDIDATES = 12
_COLUMNS = 6
_FINDINGS = 200
_UNREADABLE = "\ufffd"


def add_examples(facts: TableFacts, findings: Sequence[Finding]) -> None:
    """Set `examples`, in place, for the gravest findings. Remarks get none."""
    grave = [each for each in findings if each.severity != "ok" and each.rows is not None]
    scalar = [column.field for column in facts.columns if is_scalar(column) and column.field.kind is not Kind.BINARY]
    showable = set(scalar)
    for finding in sorted(grave, key=lambda each: -SEVERITIES.index(each.severity))[:_FINDINGS]:
        if showable.issuperset(finding.fields):
            shown = list(dict.fromkeys([*(finding.fields or scalar), *facts.context]))[:_COLUMNS]
            with suppress(TaskFailed):
                finding.examples = _examples(facts, finding, sorted(shown, key=lambda field: field.index))


def _examples(facts: TableFacts, finding: Finding, shown: list[Field]) -> list[ExampleRow]:
    traced = finding.trace and finding.trace.cells
    if traced and (found := _rows(traced, finding, shown, is_trace=True)):
        return found
    return _rows(facts.sample_chunk, finding, shown, is_trace=False)


def _rows(chunk: Chunk, finding: Finding, shown: list[Field], *, is_trace: bool) -> list[ExampleRow]:
    """Rows with a wrong cell, where the finding tells which those are; and first those that differ from the rest."""
    held = set(chunk.columns)
    if not all(held.issuperset(each.columns) for each in (finding.rows, *finding.suspects.values())):
        return []
    wanted = np.ones(len(chunk), dtype=bool) if is_trace else finding.rows.mask(chunk)
    marks = {field: rows.mask(chunk) for field, rows in finding.suspects.items()}
    blamed = wanted & np.logical_or.reduce(list(marks.values()))
    if is_trace and len(finding.fields) == 1 and marks and not blamed.any():
        return []
    if not blamed.any():
        blamed, marks = wanted, dict.fromkeys(finding.fields, wanted)
    chosen = np.flatnonzero(blamed)[:_CANDIDATES]
    texts = {field: _texts(chunk, field, chosen) for field in shown if held.issuperset(field.columns)}
    rows = [
        ExampleRow(
            place if is_trace else None,
            {field: cells[number] for field, cells in texts.items()},
            frozenset(field for field, marked in marks.items() if marked[place]),
        )
        for number, place in enumerate(chosen.tolist())
    ]
    told = [[row.cells.get(field) for field in finding.fields] for row in rows]
    numbers = sorted(range(len(rows)), key=lambda number: told[number] in told[:number])[:_ROWS]
    return [rows[number] for number in sorted(numbers)]


def _texts(chunk: Chunk, field: Field, chosen: np.ndarray) -> list[str | None]:
    column = chunk.column(field)
    no_value = "NaN" if field.kind is Kind.FLOAT else _UNREADABLE
    values = json_values(replace(field, path=()), column.array.take(chosen))
    return [
        None if is_null else no_value if value is None else value_text(value, field)
        for value, is_null in zip(values, column.null[chosen].tolist(), strict=True)
    ]
