"""Running a scan apart for each group of partitions, within one pass and a budget of memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import run_starts, to_numpy
from lupa_dist.engine import merge_states
from lupa_dist.engine.job import Failure
from lupa_dist.engine.partition_keys import partition_keys
from lupa_dist.planner import Chunk, Planner, Scan, Task
from lupa_dist.profile.survey import ColumnState, SampleRows
from lupa_dist.states.sample import NO_CEILING, RowSample
from lupa_dist.states.tally import Tally

SCAN_BYTES = 768 << 20
COLUMN_BYTES = 32 << 20
_SKETCH_BYTES = 200 << 10
"""About what the sketches of one column take."""
_SPARE_SAMPLE = 1.5
_UNKNOWN = -1


@dataclass(frozen=True, eq=False, repr=False)
class Grouping:
    """Which group each partition is in. `columns` are the positions of those that name a partition."""

    columns: tuple[int, ...]
    keys: pa.Array
    groups: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[int], members: Sequence[Sequence[str]]) -> Grouping:
        keys = pa.array([key for each in members for key in each], pa.string())
        return cls(tuple(columns), keys, np.repeat(np.arange(len(members)), [len(each) for each in members]))

    def split(self, chunk: Chunk) -> dict[int, Chunk]:
        found = chunk.shared(self, lambda: self._split(chunk))
        return found if isinstance(found, dict) else {found: chunk}

    def _split(self, chunk: Chunk) -> dict[int, Chunk] | int:
        """A chunk of one group gives that group alone, or it would hold a reference to itself."""
        places = pc.index_in(partition_keys(chunk.select(self.columns).columns), self.keys)
        labels, data = np.append(self.groups, _UNKNOWN)[to_numpy(places.fill_null(len(self.keys)))], chunk.data
        starts = run_starts(labels)
        if len(starts) == 1:
            return int(labels[0])
        if len(np.unique(labels[starts])) < len(starts):
            order = np.argsort(labels, kind="stable")
            labels, data = labels[order], data.take(order)
            starts = run_starts(labels)
        spans = zip(starts.tolist(), np.diff(starts, append=len(labels)).tolist(), strict=True)
        return {int(labels[start]): Chunk(data.slice(start, n), chunk.columns, chunk.loose) for start, n in spans}


@dataclass(frozen=True, repr=False)
class GroupStates:
    """The states of one task by group. Past the budget, neighbours are joined: a key is a group shifted by `level`."""

    states: dict[int, Any]
    budget: int
    level: int = 0
    past_cap: bool = False
    """Whether the column's values are known to outgrow the cap, so that no group need keep a large table."""

    def merge(self, other: GroupStates) -> GroupStates:
        level = max(self.level, other.level)
        states = merge_states(self.at(level), other.at(level))
        return GroupStates(states, self.budget, level, self.past_cap or other.past_cap).bounded()

    def at(self, level: int) -> dict[int, Any]:
        return merge_states(*({group >> (level - self.level): state} for group, state in self.states.items()))

    def bounded(self) -> GroupStates:
        states = list(self.states.values())
        if all(isinstance(state, RowSample) for state in states):
            return replace(self, states=_thinned(self.states))
        if not all(isinstance(state, ColumnState) for state in states):
            return self
        if self.past_cap:
            held = {g: s.without_table() if _size(s) > _SKETCH_BYTES else s for g, s in self.states.items()}
        else:
            held = self.states
        if len(held) == 1 or sum(map(_size, held.values())) <= self.budget:
            return replace(self, states=held)
        if not self.past_cap and _outgrow_cap(states):
            return replace(self, past_cap=True).bounded()
        if set(held) <= {0, _UNKNOWN}:
            return replace(self, states=held)
        return replace(self, states=replace(self, states=held).at(self.level + 1), level=self.level + 1).bounded()


def _size(state: ColumnState) -> int:
    return _SKETCH_BYTES if state.table is None else int(state.table.values.nbytes + state.table.counts.nbytes)


def _outgrow_cap(states: list[ColumnState]) -> bool:
    joined = None
    for state in states:
        if state.table is None:
            return True
        joined = state.table if joined is None else joined.merge(state.table)
        if not state.rules.fits(joined):
            return True
    return False


def _thinned(samples: dict[int, RowSample]) -> dict[int, RowSample]:
    """Together the groups hold one sample and some rows to spare. A cut copies them, so it waits for twice that."""
    if not samples:
        return samples
    first = next(iter(samples.values()))
    rows, size = int(first.max_rows * _SPARE_SAMPLE), first.max_bytes * _SPARE_SAMPLE
    hashes, sizes = (np.concatenate([getattr(s, name) for s in samples.values()]) for name in ("hashes", "sizes"))
    if len(hashes) <= 2 * rows and sizes.sum() <= 2 * size:
        return samples
    hashes, firsts = np.unique(hashes, return_index=True)
    fitting = min(rows, int(np.searchsorted(np.cumsum(sizes[firsts]), size, "right")))
    if fitting >= len(hashes):
        return samples
    return {group: sample.below(int(hashes[fitting])) for group, sample in samples.items()}


@dataclass(frozen=True)
class ByGroup(Scan[GroupStates]):
    task: Scan[Any]
    grouping: Grouping
    budget: int

    @property
    def columns(self) -> tuple[int, ...]:
        return (*self.task.columns, *self.grouping.columns)

    def of(self, chunk: Chunk) -> GroupStates:
        return self.update(GroupStates({}, self.budget), chunk)

    def update(self, state: GroupStates, chunk: Chunk) -> GroupStates:
        if not len(chunk):
            return state
        states = dict(state.states)
        for group, rows in self.grouping.split(chunk).items():
            key = group >> state.level
            if key in states:
                states[key] = self.task.update(states[key], rows)
            elif isinstance(self.task, SampleRows):
                # No row above the ceiling of any group can be in the table's sample.
                ceiling = min((each.ceiling for each in state.states.values()), default=NO_CEILING)
                states[key] = self.task.below(ceiling, rows).cut()
            else:
                states[key] = self.task.of(rows)
        return replace(state, states=states).bounded()

    def settle(self, state: GroupStates) -> GroupStates:
        return replace(state, states={group: self.task.settle(each) for group, each in state.states.items()})


@dataclass(frozen=True)
class CountRows(Scan[Tally]):
    def of(self, chunk: Chunk) -> Tally:
        return Tally({"filas": len(chunk)})


def merged(states: Sequence[Any]) -> Any:
    """As a tree, so that no value table is copied once for each group."""
    if len(states) == 1:
        return states[0]
    half = len(states) // 2
    return merge_states({0: merged(states[:half])}, {0: merged(states[half:])})[0]


@dataclass(frozen=True, repr=False)
class GroupedPass:
    totals: dict[Task[Any], Any]
    by_group: dict[Task[Any], GroupStates]

    @classmethod
    def run(
        cls, planner: Planner, tasks: Sequence[Task[Any]], grouping: Grouping | None, apart: Sequence[Task[Any]]
    ) -> GroupedPass:
        """One pass of `tasks` and of `apart`, which are scans whose states are wanted by group too."""
        scans = [task for task in apart if isinstance(task, Scan)]
        budget = min(COLUMN_BYTES, SCAN_BYTES // max(1, len(scans)))
        wrapped: dict[Task[Any], Task[Any]] = {task: ByGroup(task, grouping, budget) for task in scans if grouping}
        asked = list(dict.fromkeys([*tasks, *apart]))
        totals = dict(zip(asked, planner.run_pass([wrapped.get(task, task) for task in asked]), strict=True))
        by_group = {task: state for task, state in totals.items() if isinstance(state, GroupStates)}
        for task, each in by_group.items():
            columns = task.columns or (0,)
            nothing = Chunk(planner.table.schema_of(columns).empty_table(), columns)
            totals[task] = merged(list(each.states.values())) if each.states else task.of(nothing)
        return cls(totals, by_group)

    def __or__(self, other: GroupedPass) -> GroupedPass:
        return GroupedPass(self.totals | other.totals, self.by_group | other.by_group)

    def groups(self, tasks: Sequence[Task[Any]]) -> tuple[int, dict[int, dict[Task[Any], Any]]] | None:
        """The level that all these tasks reached, and their states by group. None if any cannot be told apart."""
        if any(task not in self.by_group or isinstance(self.totals[task], Failure) for task in tasks):
            return None
        level = max(self.by_group[task].level for task in tasks)
        found = {task: self.by_group[task].at(level) for task in tasks}
        groups = found[tasks[0]]
        return None if _UNKNOWN in groups else (level, {g: {task: found[task][g] for task in tasks} for g in groups})
