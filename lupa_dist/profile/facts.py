"""The first pass's results for a table, from which the diagnostics start."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from lupa_dist.columns import Field, Kind
from lupa_dist.columns.field import NESTED
from lupa_dist.engine import Table
from lupa_dist.engine.job import Failure
from lupa_dist.engine.notes import LinesOfRows
from lupa_dist.engine.threads import thread_pool
from lupa_dist.lazy import lazy
from lupa_dist.planner import Chunk, Planner, Steps, Task, TaskFailed, Weighted, ask
from lupa_dist.planner.steps import Memoised, attempt
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.selectors import Selector
from lupa_dist.profile.survey import ColumnState, SampleRows, SurveyColumn, column_tasks
from lupa_dist.profile.tracing import Traced, TraceRows
from lupa_dist.profile.variants import LoweredForms
from lupa_dist.results.draft import Trace
from lupa_dist.states.sample import RowSample

T = TypeVar("T")
U = TypeVar("U")

_THREADED_VALUES = 2000
"""With fewer distinct values in the mean column, the time goes to Python, which runs one thread at a time."""
_MOST_THREADS = 4
_CONTEXT_COLUMNS = 2
_SHORT_BYTES = 60


class TableFacts(Memoised):
    """The first pass's states, by task, and the planner for later passes. `max_passes` counts the first too."""

    def __init__(
        self, layout: Layout, planner: Planner, states: Mapping[Task[Any], Any], rows: int, max_passes: float
    ) -> None:
        super().__init__()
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
        tasks = column_tasks(layout)
        tables = [state.table for state in map(states.get, tasks) if isinstance(state, ColumnState)]
        values = sum(rows if table is None else len(table) for table in tables)
        self._threads = min(_MOST_THREADS, self.table.driver_threads) if values > _THREADED_VALUES * len(tables) else 1
        for task, found in zip(tasks, self.each(partial(attempt, self._column), tasks), strict=True):
            if isinstance(found, Failure):
                self.failed[task.field] = found
            else:
                self.columns.append(found)

    def _column(self, task: SurveyColumn) -> ColumnFacts:
        return ColumnFacts(self, task.field, self.state(task))

    def each(self, function: Callable[[T], U], columns: Iterable[T]) -> list[U]:
        """`map`, in threads where the columns are long. The function may change nothing of another column."""
        if self._threads == 1:
            return list(map(function, columns))
        with thread_pool(self._threads, None) as pool:
            return list(pool.map(function, columns))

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

    @lazy
    def context(self) -> tuple[Field, ...]:
        """The columns by which a reader knows an example row: the first that are short and vary."""
        plain = (c for c in self.columns if not c.field.path and c.field.kind not in (*NESTED, Kind.BINARY, Kind.OTHER))
        telling = (c for c in plain if c.count("bytes") <= _SHORT_BYTES * c.present and c.distinct.count > 1)
        return tuple(column.field for column in islice(telling, 0 if self.verdicts_only else _CONTEXT_COLUMNS))

    def trace(self, selector: Selector) -> Steps[Trace]:
        """Count the selected rows over the whole table, and name the first. It takes one pass."""
        return self.once(selector, self._trace(selector))

    def is_traced(self, selector: Selector) -> bool:
        return selector in self._memo

    def tracing(self, selector: Selector) -> TraceRows:
        held = sorted({*selector.columns, *(field.index for field in self.context)})
        shown = tuple(Field.of(self.layout.schema, index) for index in held)
        return TraceRows(selector, self.layout.key, self.table.origin.ordered, self.options.max_filas_hallazgo, shown)

    def _trace(self, selector: Selector) -> Steps[Trace]:
        (state,) = yield from ask(task := self.tracing(selector))
        return self.trace_of(task, state)

    def trace_of(self, task: TraceRows, state: Traced) -> Trace:
        return task.result(state, self._lines)

    @lazy
    def _lines(self) -> LinesOfRows:
        return LinesOfRows(self.planner.log.notes, self.planner.positions)

    @lazy
    def lowered_forms(self) -> dict[Field, LoweredForms]:
        """Tasks that the first pass may have run."""
        return LoweredForms.for_layout(self.layout)
