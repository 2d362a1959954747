"""Counting the rows that a selector picks, and keeping the first of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Field, Kind
from lupa_dist.columns.canonical import decoded
from lupa_dist.columns.display import json_values
from lupa_dist.columns.field import NESTED
from lupa_dist.engine import ROW
from lupa_dist.engine.notes import lines_of_rows
from lupa_dist.planner import Chunk, Planner, Scan
from lupa_dist.profile.selectors import Selector
from lupa_dist.results.draft import Trace


@dataclass(frozen=True, repr=False)
class Traced:
    total: int
    limit: int
    first: pa.Table | None
    """The key columns and then the locator, for the rows that sort first."""

    def merge(self, other: Traced) -> Traced:
        tables = [table for table in (self.first, other.first) if table is not None]
        return Traced(
            self.total + other.total, self.limit, _first(pa.concat_tables(tables), self.limit) if tables else None
        )


def _first(rows: pa.Table, limit: int) -> pa.Table:
    keys = [(field.name, "ascending") for field in rows.schema if not pa.types.is_nested(field.type)]
    return rows.take(pc.sort_indices(rows, keys)[:limit]) if keys else rows.slice(0, limit)


@dataclass(frozen=True, repr=False)
class TraceRows(Scan[Traced]):
    selector: Selector
    key: tuple[Field, ...]
    ordered: bool
    limit: int
    takes_loose = True

    @property
    def columns(self) -> tuple[int, ...]:
        return (*self.selector.columns, *(field.index for field in self.key), *([ROW] if self.ordered else []))

    def of(self, chunk: Chunk) -> Traced:
        chosen = np.flatnonzero(self.selector.mask(chunk))
        total = len(chosen)
        if not total or not (self.key or self.ordered):
            return Traced(total, self.limit, None)
        chosen = chosen if self.key else chosen[: self.limit]
        arrays = [_comparable(field, chunk.column(field).array.take(chosen)) for field in self.key]
        arrays += [pa.array(chunk.locators[chosen])] if self.ordered else []
        return Traced(total, self.limit, _first(pa.table(arrays, [str(i) for i in range(len(arrays))]), self.limit))

    def result(self, state: Traced, planner: Planner) -> Trace:
        first = state.first
        if first is None:
            keys = {field: list[object]() for field in self.key} if self.key else None
            return Trace(state.total, [] if self.ordered else None, None, keys)
        keys = {f: json_values(replace(f, path=()), first.column(i)) for i, f in enumerate(self.key)} or None
        if not self.ordered:
            return Trace(state.total, keys=keys)
        locators, positions = to_numpy(first.column(len(self.key))), planner.positions
        lines = lines_of_rows(planner.log.notes, positions, locators)
        in_files = positions.in_files(locators) if any(positions.files) else None
        return Trace(state.total, positions.in_table(locators).tolist(), in_files, keys, lines)


def _comparable(field: Field, array: pa.Array) -> pa.Array:
    """One type for all chunks, however each came encoded."""
    if field.kind in NESTED:
        return array
    return decoded(array).cast(pa.string()) if field.kind is Kind.TEXT else decoded(array)
