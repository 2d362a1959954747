"""The outcome of measuring one metric instance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lupa_dist.messages import Text
from lupa_dist.planner import Planner
from lupa_dist.quality.kernels.sheets import ResultSheet, SheetColumn, Test
from lupa_dist.quality.kernels.stated import Evidence
from lupa_dist.quality.kernels.tally import ResultCounts


@dataclass(frozen=True, eq=False, repr=False)
class CellResults:
    """The results of a cell or row metric: their tally, and where each one is."""

    tally: ResultCounts
    sheet: ResultSheet
    column: int
    candidates: Sequence[dict[str, Any] | None] = ()
    """If there are any, the sheet's next column has each row's index among them."""


@dataclass(repr=False)
class MetricOutcome:
    value: float | None = None
    n: int | None = None
    cells: CellResults | None = None
    tally: ResultCounts | None = None
    problem: Text | None = None
    """Why it is not available."""
    withheld: ResultSheet | None = None
    """The sheet that would have its results, were they not protected."""
    scope: dict[str, Any] = field(default_factory=dict)
    evidence: Evidence | None = None
    """Of a short rule."""
    objects: list[dict[str, Any]] | None = None
    """From a custom method above the row level: its measures."""


def count_passing(questions: Sequence[tuple[CellResults, Test]]) -> list[int]:
    """How many results pass each test. Tallies answer most; the rest share one more scan of each table."""
    counts: dict[int, int] = {}
    pending: dict[ResultSheet, list[int]] = {}
    for number, (cells, test) in enumerate(questions):
        results = cells.tally.results
        if results is None:
            pending.setdefault(cells.sheet, []).append(number)
        else:
            counts[number] = (
                int(np.array(list(results.values()))[test(np.array(list(results)))].sum()) if results else 0
            )
    for sheet, numbers in pending.items():
        columns = list(dict.fromkeys(questions[number][0].column for number in numbers))
        tasks = [SheetColumn.at(columns.index(questions[n][0].column), questions[n][1]) for n in numbers]
        for number, tally in zip(numbers, Planner(sheet.table(columns)).measure(*tasks), strict=True):
            counts[number] = tally.results.get(1.0, 0)
    return [counts[number] for number in range(len(questions))]
