"""Columns that are copies of each other."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lupa_dist.columns import Field
from lupa_dist.findings.registry import table_diagnostic
from lupa_dist.planner import Chunk, Scan, Steps, Weighted
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.personal import same_in_sample
from lupa_dist.results.draft import Finding, NotRun, Outcome

_ALL_PAIRS_UP_TO = 20


@dataclass(frozen=True)
class EqualColumns:
    """For each column, the place of the first column that has equalled it in every row."""

    firsts: tuple[int, ...]

    @classmethod
    def of(cls, signatures: list[object]) -> EqualColumns:
        seen: dict[object, int] = {}
        return cls(tuple(seen.setdefault(signature, place) for place, signature in enumerate(signatures)))

    def merge(self, other: EqualColumns) -> EqualColumns:
        return EqualColumns.of(list(zip(self.firsts, other.firsts, strict=True)))


@dataclass(frozen=True)
class CompareColumns(Scan[EqualColumns], Weighted[EqualColumns]):
    fields: tuple[Field, ...]

    def of(self, chunk: Chunk) -> EqualColumns:
        return EqualColumns.of([chunk.column(field).hashes()[0].tobytes() for field in self.fields])

    def weighted(self, chunk: Chunk, copies: np.ndarray) -> EqualColumns:
        return self.of(chunk)


@table_diagnostic("columnas_duplicadas")
def duplicate_columns(facts: TableFacts) -> Steps[list[Outcome]]:
    """Two columns have the same type, values and nulls. It is `ok`."""
    if not facts.rows:
        return [NotRun.because("cobertura.sin_filas", "columnas_duplicadas", status="no_aplica")]
    tasks = [CompareColumns(tuple(column.field for column in group)) for group in same_in_sample(facts.columns)]
    states = yield from facts.measure(*tasks)
    outcomes: list[Outcome] = []
    for task, classes in zip(tasks, states, strict=True):
        for first in sorted(set(classes.firsts)):
            equal = [field for field, own in zip(task.fields, classes.firsts, strict=True) if own == first]
            # Many equal columns are each paired with the first alone, or the pairs would run to thousands.
            pairs = combinations(equal, 2) if len(equal) <= _ALL_PAIRS_UP_TO else ((equal[0], f) for f in equal[1:])
            outcomes += [
                Finding(
                    "columnas_duplicadas",
                    "ok",
                    pair,
                    2,
                    2,
                    "columna",
                    {"otra": pair[1].name, "filas": facts.rows},
                    filed_under_first=True,
                )
                for pair in pairs
            ]
    return outcomes
