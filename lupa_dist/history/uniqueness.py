"""Keeping the checks of repeated keys and rows current, by reading only the rows that could equal a changed one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_numpy
from lupa_dist.engine import Condition, Table
from lupa_dist.engine.job import Failure
from lupa_dist.history.stored_states import StoredStates
from lupa_dist.planner import Chunk, Scan, Task
from lupa_dist.profile.protection import judged_by_name
from lupa_dist.profile.repeats import Groups, RepeatedRows

_RANGES = 8
_BOUNDED_COLUMNS = 8


@dataclass(frozen=True, repr=False)
class Ranges:
    """A few intervals that hold every value of a column."""

    lows: np.ndarray
    highs: np.ndarray
    nulls: int

    @classmethod
    def covering(cls, lows: np.ndarray, highs: np.ndarray, nulls: int) -> Ranges:
        """Only the widest gaps are kept."""
        if not len(lows):
            return cls(lows, highs, nulls)
        order = np.argsort(lows)
        lows, highs = lows[order], np.maximum.accumulate(highs[order])
        gaps = lows[1:].astype(np.float64) - highs[:-1]
        wide = np.flatnonzero(gaps > 1)
        cuts = np.sort(wide[np.argsort(gaps[wide])[1 - _RANGES :]])
        return cls(lows[np.append(0, cuts + 1)], highs[np.append(cuts, -1)], nulls)

    def merge(self, other: Ranges) -> Ranges:
        lows, highs = np.append(self.lows, other.lows), np.append(self.highs, other.highs)
        return self.covering(lows, highs, self.nulls + other.nulls)


@dataclass(frozen=True)
class RangesOf(Scan[Ranges]):
    """Of a column of integers or dates."""

    index: int

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.index,)

    def of(self, chunk: Chunk) -> Ranges:
        cells = chunk.select(self.columns).column(0)
        whole = cells.cast(pa.int32()) if pa.types.is_date32(cells.type) else cells
        values = np.unique(to_numpy(whole.drop_null().cast(pa.int64())))
        return Ranges.covering(values, values, cells.null_count)


def range_tasks(check: RepeatedRows, keeping: StoredStates) -> list[RangesOf]:
    """A bound goes into a query, which an engine may log, so no protected column gives one."""
    schema, protection = keeping.layout.schema, judged_by_name(check.fields, keeping.layout.options)
    usable = [each.index for each in check.fields if not keeping.withholds(each) and not protection.hides(each)]
    kinds = {index: schema.field(index).type for index in usable}
    bounded = [i for i, kind in kinds.items() if pa.types.is_signed_integer(kind) or pa.types.is_date32(kind)]
    return [RangesOf(index) for index in bounded[:_BOUNDED_COLUMNS]]


def near(table: Table, check: RepeatedRows, tasks: Sequence[RangesOf], states: Mapping[Task[Any], Any]) -> Table:
    """The table without the data that its statistics show to lie outside the ranges of the changed rows."""
    conditions = []
    for task in tasks:
        ranges = states[task]
        if isinstance(ranges, Failure) or not len(ranges.lows) or (ranges.nulls and not check.complete_only):
            continue
        ends = [ranges.lows, ranges.highs]
        if pa.types.is_date32(table.schema.field(task.index).type):
            ends = [each.astype("datetime64[D]") for each in ends]
        conditions.append(Condition(task.index, "within", tuple(zip(ends[0].tolist(), ends[1].tolist(), strict=True))))
    return table.prune(conditions).with_schema(table.schema) if conditions else table


def no_repeats(rows: int) -> Groups:
    return Groups(rows, 0, 0, 0, min(rows, 1), np.zeros((0, 2), np.uint64))


def among_all(found: Groups, rows: int) -> Groups:
    """The groups of a table of `rows`, from those of a part that holds all its repeats."""
    return replace(found, distinct=rows - found.rows + found.repeating)


def is_unique(state: Any) -> bool:
    return isinstance(state, Groups) and not state.repeating
