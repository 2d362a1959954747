"""Running the diagnostics on one group of rows, inside a worker or through passes shared with other groups."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Field
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import NULL_HASH
from lupa_dist.engine import ROW, Origin, Table
from lupa_dist.engine.threads import alone
from lupa_dist.findings.registry import chosen, diagnose
from lupa_dist.planner import Chunk, Exchange, Planner, Scan, Scope, Steps, Task
from lupa_dist.planner.passes import ReadLog
from lupa_dist.planner.steps import attempt, drive, intercepted
from lupa_dist.privacy.publish import publish_verdicts
from lupa_dist.profile.first_pass import gather_facts, max_passes
from lupa_dist.profile.layout import Layout
from lupa_dist.profiling.assembly import assemble
from lupa_dist.profiling.run import first_pass
from lupa_dist.results.draft import ColumnDraft, Finding
from lupa_dist.results.tables import plain

T = TypeVar("T")

NO_GROUP = int(NULL_HASH[0])
RESULTS = pa.schema([("group", pa.uint64()), ("result", pa.string())])

_SHORT_ROWS = 2000

Result = dict[str, list[Any]]


def group_hashes(chunk: Chunk, by: Field) -> np.ndarray:
    column = chunk.column(by)
    return chunk.shared((by, "groups"), lambda: np.where(column.present, column.hashes()[0], NULL_HASH[0]))


@dataclass(frozen=True)
class GroupProfiler:
    """All that a worker needs to profile a group. It knows the table's description, not the table."""

    layout: Layout
    by: Field
    scope: Scope
    origin: Origin
    rows_by_part: dict[int, int]

    def steps(self, rows: int) -> Steps[Result]:
        """The group's findings, coverage, empty columns and nulls by column, as JSON values."""
        layout = self.layout
        planner = Planner(
            cast(Table, SimpleNamespace(schema=layout.schema, origin=self.origin, engine="", driver_threads=1))
        )
        planner.log = ReadLog(rows, rows, self.rows_by_part)
        facts = yield from _counted(
            gather_facts(layout, planner, first_pass(layout), max_passes(layout.options)), planner
        )
        facts.verdicts_only = True
        empty = [
            c for c in facts.columns if c.missing == rows and c.field.per_row and c.field.plain() not in layout.key
        ]
        nulls = [(c.field.name, c.missing, c.applicable) for c in facts.columns if c.field.per_row and c.applicable]
        facts.columns = [column for column in facts.columns if column not in empty]
        outcomes = yield from _counted(diagnose(facts), planner)
        if any("faltantes" in each.types for each in chosen(layout.options.diagnosticos)):
            outcomes += [
                Finding("faltantes", "ok", (c.field,), rows, rows, c.unit, {"nulos": rows, "disfrazados": 0})
                for c in empty
            ]
        described = {f: ColumnDraft(f, label, {}) for f, label in zip(layout.fields, layout.labels, strict=True)}
        parts = publish_verdicts(assemble(facts, described | facts.failed, outcomes), layout.options.idioma)
        return cast(Result, plain(parts | {"vacias": [column.field.name for column in empty], "nulos": nulls}))

    @property
    def columns(self) -> list[int]:
        read = {index for field in (*self.layout.fields, *self.layout.key, self.by) for index in field.columns}
        return sorted({*read, *self.scope.columns, *([ROW] if self.origin.ordered else [])})

    def keyed(self, wanted: np.ndarray, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for data in tables:
            chunk = self.scope.narrow(Chunk(data, self.columns))
            hashes = group_hashes(chunk, self.by)
            yield chunk.data.add_column(0, "group", [hashes]).filter(np.isin(hashes, wanted))

    def profiled(self, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for data in tables:
            hashes, rows = to_numpy(data.column(0)), data.remove_column(0)
            order = np.argsort(to_numpy(rows.column(0))) if self.origin.ordered else np.arange(len(rows))
            groups = group_rows(hashes[order])
            for members in np.split(order[groups.order], groups.starts[1:]) if len(order) else ():
                with alone(len(members) < _SHORT_ROWS):
                    result = _run_here(self.steps(len(members)), Chunk(rows.take(members), self.columns))
                yield pa.table([hashes[members[:1]], [json.dumps(result)]], schema=RESULTS)


def _counted(steps: Steps[T], planner: Planner) -> Steps[T]:
    def count_pass(tasks: list[Task[Any]]) -> list[Task[Any]]:
        planner.passes += 1
        return tasks

    return cast(Steps[T], intercepted(steps, count_pass))


def _run_here(steps: Steps[T], chunk: Chunk) -> T:
    def state(task: Task[Any]) -> Any:
        return chunk.shared((task, "state"), partial(attempt, task.of, chunk))

    return drive(steps, lambda tasks: list(map(state, tasks)))


@dataclass(frozen=True, repr=False)
class _InGroup:
    task: Any
    by: Field
    group: int

    def rows(self, chunk: Chunk) -> Chunk:
        key = (self.by, self.group)
        return chunk.shared(key, lambda: chunk.filter(group_hashes(chunk, self.by) == np.uint64(self.group)))


class _ScanInGroup(_InGroup, Scan[Any]):
    def of(self, chunk: Chunk) -> Any:
        return self.task.of(self.rows(chunk))

    def update(self, state: Any, chunk: Chunk) -> Any:
        return self.task.update(state, self.rows(chunk)) if len(self.rows(chunk)) else state

    def settle(self, state: Any) -> Any:
        return self.task.settle(state)


class _ExchangeInGroup(_InGroup, Exchange[Any]):
    def emit(self, chunk: Chunk) -> pa.Table:
        return self.task.emit(self.rows(chunk))

    def reduce(self, rows: pa.Table) -> Any:
        return self.task.reduce(rows)


def in_group(steps: Steps[T], by: Field, group: int) -> Steps[T]:
    """The same steps, each of whose tasks sees the rows of one group alone."""

    def narrowed(tasks: list[Task[Any]]) -> list[Task[Any]]:
        return [(_ExchangeInGroup if isinstance(t, Exchange) else _ScanInGroup)(t, by, group) for t in tasks]

    return cast(Steps[T], intercepted(steps, narrowed))
