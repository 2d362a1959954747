"""Which states an incremental profile keeps. States hold input values, so a protected column keeps only counts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.columns import Field, Kind
from lupa_dist.engine.commits import Rescan
from lupa_dist.engine.job import Failure
from lupa_dist.errors import ErrorAlmacen
from lupa_dist.history.grouped_scan import GroupedPass
from lupa_dist.lazy import lazy
from lupa_dist.planner import Chunk, Scan, Task
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.personal import protected_columns
from lupa_dist.profile.repeats import RepeatedRows
from lupa_dist.profile.summary import Summary
from lupa_dist.profile.survey import ColumnState, CompleteRows, SampleRows, SurveyColumn
from lupa_dist.profiling.partitions import CountByPartition
from lupa_dist.profiling.run import all_tasks
from lupa_dist.states import codec
from lupa_dist.states.examples import Examples
from lupa_dist.states.sample import RowSample
from lupa_dist.states.sketches import DistinctSketch
from lupa_dist.states.tally import Tally

NOT_KEPT = Failure("NotKept")
"""Stands for a state that only a read of the whole table can give."""

SENTINELS = "centinelas"
_SEARCHED = (Kind.TEXT, Kind.INTEGER, Kind.BINARY)


@dataclass(frozen=True)
class CompleteKeys(Scan[Tally]):
    """Rows that have all of the key."""

    key: tuple[Field, ...]

    def of(self, chunk: Chunk) -> Tally:
        lacking = np.logical_or.reduce([chunk.column(field).absent for field in self.key])
        return Tally({"completas": len(chunk) - int(np.count_nonzero(lacking))})


@dataclass(frozen=True)
class StoredStates:
    """`hidden` are the positions of the table's columns of which no value, and no hash of one, may be stored."""

    layout: Layout
    by: str | None
    hidden: frozenset[int]

    def withholds(self, field: Field) -> bool:
        return not self.hidden.isdisjoint(field.columns)

    @lazy
    def open_fields(self) -> tuple[Field, ...]:
        return tuple(field for field in self.layout.fields if not self.withholds(field))

    @lazy
    def sample(self) -> SampleRows | None:
        """The profile's own sample, or one that neither holds nor hashes a hidden column."""
        if not self.open_fields:
            return None
        own = SampleRows.for_layout(self.layout)
        return replace(SampleRows.for_layout(replace(self.layout, fields=self.open_fields)), max_rows=own.max_rows)

    @lazy
    def tasks(self) -> list[Task[Any]]:
        """Those whose states are kept, in an order that the schema and the options settle."""
        kept = [task for task in all_tasks(self.layout, self.by) if self._keeps(task)]
        return [*kept, *([self.sample] if self.sample else []), *([self.complete_keys] if self.key_check else [])]

    @lazy
    def key_check(self) -> RepeatedRows | None:
        return self._asked(RepeatedRows(self.layout.key, complete_only=True))

    @lazy
    def row_check(self) -> RepeatedRows | None:
        return self._asked(RepeatedRows(self.layout.roots))

    @property
    def complete_keys(self) -> CompleteKeys:
        return CompleteKeys(self.layout.key)

    def _asked(self, check: RepeatedRows) -> RepeatedRows | None:
        return check if check in all_tasks(self.layout, self.by) else None

    def _keeps(self, task: Task[Any]) -> bool:
        if isinstance(task, SurveyColumn | CompleteRows):
            return True
        if isinstance(task, CountByPartition):
            return task.by.index not in self.hidden
        return isinstance(task, Scan) and not isinstance(task, SampleRows) and self.hidden.isdisjoint(task.columns)

    def kept(self, states: Mapping[Task[Any], Any]) -> list[Any]:
        """The states of `tasks`, as they may be stored."""
        return [
            counts_only(states[task])
            if isinstance(task, SurveyColumn) and self.withholds(task.field) and isinstance(states[task], ColumnState)
            else states[task]
            for task in self.tasks
        ]

    def may_store(self, kept: list[Any]) -> bool:
        """The kept sample has other rows than the profile's, so its text is searched too."""
        samples = [state for state in kept if isinstance(state, RowSample)]
        tables = [*(each.rows for each in samples), *(each.frequent.items for each in samples if each.frequent)]
        columns = pa.concat_tables(tables).columns if tables else []
        cells = [column for column in columns if not pa.types.is_integer(column.type)]
        return Protection(enabled=self.layout.options.proteger_datos_personales).allows(cells)

    def restored(self, kept: list[Any]) -> dict[Task[Any], Any]:
        """A state for every task of a first pass. Hidden columns are null in the sample."""
        states: dict[Task[Any], Any] = dict.fromkeys(all_tasks(self.layout, self.by), NOT_KEPT)
        states |= dict(zip(self.tasks, kept, strict=True))
        own = SampleRows.for_layout(self.layout)
        if self.sample is None:
            nothing = np.zeros(0, np.int64)
            states[own] = RowSample(1, 1, own.schema.empty_table(), nothing.astype(np.uint64), nothing, nothing, 0)
        elif isinstance(sample := states[self.sample], RowSample):
            sample = sample.balanced()
            rows = sample.rows
            cells = [rows[f.name] if f.name in rows.column_names else pa.nulls(len(rows), f.type) for f in own.schema]
            states[own] = replace(sample, frequent=None, rows=pa.table(cells, schema=own.schema))
        return states


def unfit_to_store(facts: TableFacts) -> list[Field]:
    """Protected columns, and those with an e-mail address, a card number or an IBAN among their values."""
    protection, protected = Protection(enabled=facts.options.proteger_datos_personales), protected_columns(facts)
    shown = (column for column in facts.columns if column.field not in protected and column.field.kind in _SEARCHED)
    return [*protected, *(c.field for c in shown if not protection.allows([c.known.values, c.summary.examples]))]


def unfit_in_groups(found: GroupedPass, layout: Layout) -> list[Field]:
    """Past the cap, the states of groups hold values that the table's own do not, so they are searched too."""
    protection, unfit = Protection(enabled=layout.options.proteger_datos_personales), []
    for task, groups in found.by_group.items():
        if isinstance(task, SurveyColumn) and task.field.kind in _SEARCHED:
            states = [state for state in groups.states.values() if isinstance(state, ColumnState)]
            values = [state.table.values for state in states if state.table is not None]
            frequent = [state.frequent.items for state in states if state.frequent]
            held: list[Any] = [state.summary.examples for state in states if state.summary]
            held += [pa.chunked_array(values)] if values else []
            held += [pa.concat_tables(frequent)] if frequent else []
            unfit += [] if protection.allows(held) else [task.field]
    return unfit


def encoded(states: list[Any]) -> list[bytes]:
    def dumps(state: Any) -> bytes:
        try:
            return codec.dumps(state)
        except TypeError:
            return codec.dumps(NOT_KEPT)

    return [dumps(state) for state in states]


def decoded(states: list[bytes]) -> list[Any]:
    try:
        return [codec.loads(state) for state in states]
    except (ErrorAlmacen, AttributeError, KeyError, TypeError, ValueError):
        raise Rescan("sin_estados") from None


def counts_only(state: ColumnState) -> ColumnState:
    """The allow-list: cells by kind, cells under each text check, and lengths. No value, extreme, sum or sketch."""
    summary = state.sketched()
    sentinels = sum(sum(numbers.sentinels.values()) for numbers in summary.numbers.values())
    counted = Summary(
        summary.tally.merge(Tally({SENTINELS: sentinels})),
        {check: Examples(examples.total) for check, examples in summary.examples.items()},
        lengths=summary.lengths,
        sketch=DistinctSketch.of(np.zeros(0, np.uint64)),
    )
    return ColumnState(state.rules, state.cells, None, counted)
