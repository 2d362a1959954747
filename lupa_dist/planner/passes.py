"""Running tasks on a table, one pass at a time."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_mask
from lupa_dist.columns import Field
from lupa_dist.engine import (
    Condition,
    Keyed,
    PartRead,
    Piece,
    Progress,
    ReadNote,
    States,
    Table,
    merge_states,
)
from lupa_dist.engine.faults import InputChanged
from lupa_dist.engine.job import Failure
from lupa_dist.engine.notes import merge_notes
from lupa_dist.engine.source import WIDE_COLUMNS, Positions
from lupa_dist.engine.stack import SHORT_ROWS, Stack
from lupa_dist.engine.streams import CHUNK_BYTES, Outbox, chunks, gather, stretch_for
from lupa_dist.errors import AvisoLupa
from lupa_dist.lazy import lazy
from lupa_dist.planner.chunk import Chunk
from lupa_dist.planner.fingerprint import Checksum, Checksums, Fingerprint
from lupa_dist.planner.steps import Steps, ask, attempt, drive, failure_of
from lupa_dist.planner.tasks import Exchange, Scan, Task
from lupa_dist.states import merge_by_key

if TYPE_CHECKING:
    from lupa_dist.predicates import Predicate

T = TypeVar("T")
Tagged = list[tuple[int, Task[Any]]]

_LOG = -1
_FEW_COLUMNS = 8
_ROOM = CHUNK_BYTES // 4
_UNREAD = "donde_ilegible"


@dataclass(frozen=True)
class Scope:
    """The rows that count: those that meet `where`, and of them a `fraction` chosen by the hash of `hashed`."""

    where: Predicate | None = None
    fraction: float = 1.0
    hashed: tuple[Field, ...] = ()

    @property
    def columns(self) -> tuple[int, ...]:
        sampled = [field.index for field in self.hashed] if self.fraction < 1 else []
        return (*(self.where.columns if self.where else ()), *sampled)

    def unread(self, chunk: Chunk) -> int:
        """The rows that `where` leaves out on account of a cell that it could not read."""
        if self.where is None or not (truth := chunk.truth(self.where)).null_count:
            return 0
        return int(self.where.unread(chunk.select(self.where.columns).filter(truth.is_null())).sum())

    def narrow(self, chunk: Chunk) -> Chunk:
        if self.where:
            chunk = chunk.filter(to_mask(chunk.truth(self.where)))
        if self.fraction < 1:
            # The second lane, because the row sample and the buckets go by the first.
            chunk = chunk.filter(chunk.row_hashes(self.hashed)[1] < np.uint64(int(self.fraction * 2**64)))
        return chunk


@dataclass(frozen=True)
class ReadLog:
    """What a pass saw of the source itself."""

    rows_read: int = 0
    rows_in_scope: int = 0
    rows_by_part: dict[int, int] = field(default_factory=dict)
    notes: tuple[ReadNote, ...] = ()
    """A bounded choice of the readers' notes."""
    noted: dict[str, int] = field(default_factory=dict)
    """The counts of all their notes, by kind."""

    def merge(self, other: ReadLog) -> ReadLog:
        return ReadLog(
            self.rows_read + other.rows_read,
            self.rows_in_scope + other.rows_in_scope,
            self.rows_by_part | other.rows_by_part,
            merge_notes(self.notes, other.notes),
            merge_by_key(self.noted, other.noted),
        )


@dataclass(frozen=True)
class Pass:
    """Tasks fused into one read of the table. It is the `Job` that an engine runs."""

    tasks: tuple[Task[Any], ...]
    scope: Scope
    columns: tuple[int, ...]
    rows: int | None = None
    """Of the table, if known. It affects speed alone."""

    @classmethod
    def of(cls, tasks: Iterable[Task[Any]], scope: Scope, rows: int | None = None) -> Pass:
        distinct = tuple(dict.fromkeys(tasks))
        columns = {*scope.columns, *(column for task in distinct for column in task.columns)}
        return cls(distinct, scope, tuple(sorted(columns or {0})), rows)

    @property
    def shuffles(self) -> bool:
        return any(isinstance(task, Exchange) for task in self.tasks)

    def map(self, pieces: Iterable[Piece], buckets: int) -> Iterator[Keyed | States]:
        states: States = {_LOG: ReadLog()}
        outbox = Outbox(buckets, self.rows)
        for chunk, tasks in self._work(pieces, states):
            for tag, rows in _update(states, chunk, tasks):
                yield from outbox.add(tag, rows)
        yield from outbox.close()
        for tag, task in enumerate(self.tasks):
            if isinstance(task, Scan) and tag in states and not isinstance(states[tag], Failure):
                states[tag] = attempt(task.settle, states[tag])
        yield states

    def _work(self, pieces: Iterable[Piece], states: States) -> Iterator[tuple[Chunk, Tagged]]:
        """Each chunk of the rows in scope, with the tasks to run on it. What was read goes to the log in `states`.

        Where a wide table makes many short chunks, the tasks that read few columns wait and get longer ones.
        """
        is_read = False

        def tables() -> Iterator[pa.Table]:
            nonlocal is_read
            for piece in pieces:
                if isinstance(piece, PartRead):
                    states[_LOG] = states[_LOG].merge(ReadLog(rows_by_part={piece.part: piece.rows}))
                elif isinstance(piece, ReadNote):
                    states[_LOG] = states[_LOG].merge(ReadLog(notes=(piece,), noted={piece.kind: piece.count}))
                else:
                    yield piece
            is_read = True

        stretch, stack = stretch_for(len(self.columns)), Stack()
        narrow = [each for each in self._by_column if len(each[1].columns) <= _FEW_COLUMNS]
        broad = [each for each in self._by_column if len(each[1].columns) > _FEW_COLUMNS]
        try:
            for data in chunks(tables(), stretch):
                is_stretched = stretch > 1 and data.nbytes > CHUNK_BYTES
                chunk = Chunk(data, self.columns, self._loose, _ROOM if is_stretched else None)
                noted = {_UNREAD: unread} if (unread := self.scope.unread(chunk)) else {}
                notes, chunk = tuple(ReadNote(_UNREAD, None, n) for n in noted.values()), self.scope.narrow(chunk)
                states[_LOG] = states[_LOG].merge(ReadLog(data.num_rows, len(chunk), notes=notes, noted=noted))
                if not len(chunk):
                    continue
                if not stack.takes(chunk.data):
                    yield from self._unstacked(stack, narrow)
                waits = stack.rows or (is_stretched and len(chunk) < SHORT_ROWS and not is_read)
                if waits and len(narrow) > WIDE_COLUMNS:
                    stack.add(chunk.data)
                yield chunk, broad if stack.rows else self._by_column
            yield from self._unstacked(stack, narrow)
        finally:
            stack.close()

    def _unstacked(self, stack: Stack, tasks: Tagged) -> Iterator[tuple[Chunk, Tagged]]:
        """The tasks in groups, each with all the stacked rows of its columns. It empties the stack."""
        places = {column: place for place, column in enumerate(self.columns)}
        group: Tagged = []
        held: set[int] = set()
        for number, each in enumerate(tasks if stack.rows else (), 1):
            group.append(each)
            held.update(each[1].columns)
            is_whole = number == len(tasks) or tasks[number][1].columns[:1] != each[1].columns[:1]
            size = sum(stack.sizes[places[column]] for column in held)
            if number == len(tasks) or size > (_ROOM // 4 if is_whole else CHUNK_BYTES):
                columns = sorted(held or self.columns[:1])
                yield Chunk(stack.read(places[column] for column in columns), columns, self._loose), group
                group, held = [], set()
        stack.clear()

    @lazy
    def _loose(self) -> set[int]:
        return set(self.columns).difference(*(task.columns for task in self.tasks if not task.takes_loose))

    @lazy
    def _by_column(self) -> Tagged:
        """The tasks with their tags. Those of one column come together, while the chunk still has it at hand."""
        return sorted(enumerate(self.tasks), key=lambda each: tuple(each[1].columns[:1]))

    def reduce(self, keyed: Iterable[Keyed]) -> States:
        states: States = {}
        for tag, rows in gather(keyed):
            task = self.tasks[tag]
            assert isinstance(task, Exchange)
            states = merge_states(states, {tag: attempt(task.reduce, rows)})
        return states


def _update(states: States, chunk: Chunk, tasks: Tagged) -> Iterator[tuple[int, pa.Table]]:
    """Fold the chunk into the states of the scans, and yield what each exchange emits."""
    for tag, task in tasks:
        if isinstance(states.get(tag), Failure):
            continue
        try:
            if isinstance(task, Exchange):
                yield tag, task.emit(chunk)
            elif isinstance(task, Scan):
                states[tag] = task.update(states[tag], chunk) if tag in states else task.of(chunk)
        except Exception as error:
            states[tag] = failure_of(error)


class Planner:
    """Runs steps on one table and counts the passes that they take.

    `progress` is called with the number of each pass as it starts, and returns what follows that pass.
    """

    def __init__(
        self, table: Table, scope: Scope | None = None, progress: Callable[[int], Progress] | None = None
    ) -> None:
        self.scope = scope or Scope()
        conditions = [Condition(*each) for each in self.scope.where.comparisons] if self.scope.where else []
        self.table = table.prune(conditions).with_schema(table.schema) if conditions else table
        self.progress = progress
        self.passes = 0
        self.log = ReadLog()
        """That of the first pass."""
        self._checksums: dict[Field, Checksum] = {}

    def run(self, steps: Steps[T]) -> T:
        return drive(steps, self.run_pass)

    def measure(self, *tasks: Task[Any]) -> list[Any]:
        """The states of the tasks, from one pass."""
        return self.run(ask(*tasks))

    @property
    def source_rows(self) -> int | None:
        """The rows of the table before any narrowing, where its metadata tells."""
        counts = [part.rows for part in self.table.origin.parts]
        return sum(filter(None, counts)) if counts and None not in counts else self.table.origin.rows

    @property
    def positions(self) -> Positions:
        """Known once a pass has run."""
        return Positions.of(self.table.origin, self.log.rows_by_part)

    def run_pass(self, tasks: Sequence[Task[Any]]) -> list[Any]:
        """The state of each task, or a `Failure` where it raised."""
        job = Pass.of(tasks, self.scope, self.log.rows_in_scope if self.passes else self.source_rows)
        fingerprint = Fingerprint.for_columns(self.table.schema, () if self.table.steady else job.columns)
        watched = replace(job, tasks=(*job.tasks, fingerprint)) if fingerprint.fields else job
        self.passes += 1
        states = self.table.fold(watched, self.progress(self.passes) if self.progress else None)
        log = states.get(_LOG, ReadLog())
        if self.passes == 1:
            self.log = log
            if unread := log.noted.get(_UNREAD):
                warnings.warn(f"donde left out {unread:,} row(s) with a cell that it could not read.", AvisoLupa, 2)
        elif log.rows_in_scope != self.log.rows_in_scope:
            raise InputChanged.because(f"{self.log.rows_in_scope:,} rows, then {log.rows_in_scope:,}")
        if isinstance(checksums := states.get(len(job.tasks)), Checksums):
            self._compare(fingerprint.fields, checksums)
        empty = Chunk(self.table.schema_of(job.columns).empty_table(), job.columns)
        found = {task: states[tag] if tag in states else attempt(task.of, empty) for tag, task in enumerate(job.tasks)}
        return [found[task] for task in tasks]

    def _compare(self, fields: Sequence[Field], checksums: Checksums) -> None:
        for each, checksum in zip(fields, checksums.by_field, strict=True):
            if not self._checksums.setdefault(each, checksum).matches(checksum):
                name = self.table.schema.field(each.index).name
                raise InputChanged.because(f"column {name!r} had other values in pass {self.passes}")
