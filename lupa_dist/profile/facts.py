"""The first pass's results for a table, from which the diagnostics start."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from lupa_dist.columns import Field
from lupa_dist.engine import Table
from lupa_dist.engine.job import Failure
from lupa_dist.lazy import lazy
from lupa_dist.planner import Chunk, Planner, Steps, Task, TaskFailed, Weighted, ask
from lupa_dist.planner.steps import Memoised, failure_of
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.selectors import Selector
from lupa_dist.profile.survey import SampleRows, column_tasks
from lupa_dist.profile.tracing import TraceRows
from lupa_dist.results.draft import Trace
from lupa_dist.states.sample import RowSample


class TableFacts(Memoised):
    """The first pass's states, by task, and the planner for later passes. `max_passes` counts the first too."""

    def __init__(
        self, layout: Layout, planner: Planner, states: Mapping[Task[Any], Any], rows: int, max_passes: float
    ) -> None:
        self.layout = layout
        self.options = layout.options
        self.planner = planner
        self.states = states
        self.rows = rows
        self.max_passes = max_passes
        self.verdicts_only = False
        """Whether nothing is kept of its profile but the findings and their coverage."""
        self.columns: list[ColumnFacts] = []
        """Those that could be read."""
        self.failed: dict[Field, Failure] = {}
        for task in column_tasks(layout):
            try:
                self.columns.append(ColumnFacts(self, task.field, self.state(task)))
            except Exception as error:
                self.failed[task.field] = failure_of(error)

    @property
    def table(self) -> Table:
        return self.planner.table

    @property
    def exact(self) -> bool:
        return self.options.exactitud == "exacta"

    @property
    def passes_left(self) -> float:
        return math.inf if self.exact else self.max_passes - self.planner.passes

    def state(self, task: Task[Any]) -> Any:
        """The state of a task of the first pass. Raises `TaskFailed` if it failed."""
        state = self.states[task]
        if isinstance(state, Failure):
            raise TaskFailed(state)
        return state

    @lazy
    def sample(self) -> RowSample:
        """Unless it is complete, its `copies` are weights: those of a heavy row are scaled to its share."""
        sample: RowSample = self.state(SampleRows.for_layout(self.layout))
        return sample.balanced()

    @lazy
    def sample_chunk(self) -> Chunk:
        """The sampled rows, on which any task or selector can run. `sample.copies` weighs them."""
        return Chunk(self.sample.rows, SampleRows.for_layout(self.layout).kept)

    def measure(self, *tasks: Weighted[Any]) -> Steps[list[Any]]:
        """The states of the tasks over all rows: from the sample if it is complete, else after one pass."""
        if tasks and self.sample.complete:
            return [task.weighted(self.sample_chunk, self.sample.copies) for task in tasks]
        return (yield from ask(*tasks))

    @property
    def can_locate(self) -> bool:
        return bool(self.layout.key) or self.table.origin.ordered

    def trace(self, selector: Selector) -> Steps[Trace]:
        """Count the selected rows over the whole table, and name the first. It takes one pass."""
        return self.once(selector, self._trace(selector))

    def is_traced(self, selector: Selector) -> bool:
        return selector in self._memo

    def _trace(self, selector: Selector) -> Steps[Trace]:
        task = TraceRows(selector, self.layout.key, self.table.origin.ordered, self.options.max_filas_hallazgo)
        (state,) = yield from ask(task)
        return task.result(state, self.planner)
