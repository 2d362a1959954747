"""Matching pairs of values: each value is sent to its buckets, where the candidates are compared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import run_starts, to_numpy
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import mix
from lupa_dist.duplicates.scheme import GUEST, HOME, WINDOW, Scheme
from lupa_dist.duplicates.sieve import Found, Mask
from lupa_dist.duplicates.tables import as_frame, expand, filled, in_slices, pack, unpack
from lupa_dist.engine import Table

ENDS = ("first", "rows", "id", "text")
"""What a link tells of each of its two values, under these names followed by `_1` and `_2`."""

V = TypeVar("V")

_TILED_PAIRS = 2000
"""A bucket with fewer pairs is not worth a call of its own: its pairs are listed with those of the others."""


class Matcher(Protocol[V]):
    """Finds the matches among pairs of values, which it holds in a form of its own."""

    @property
    def fields(self) -> list[tuple[str, pa.DataType]]:
        """What `sign` adds to a value before it is sent."""

    @property
    def details(self) -> list[pa.Field]:
        """What `detail` tells of a link."""

    def sign(self, texts: pa.Array | pa.ChunkedArray, /) -> dict[str, pa.Array]: ...

    def signed(self, texts: pa.Array) -> V: ...

    def received(self, copies: pa.Table) -> V: ...

    def detail(self, values: V, a: np.ndarray, b: np.ndarray, /) -> dict[str, np.ndarray]: ...

    def among(self, left: V, right: V, a: np.ndarray, b: np.ndarray) -> Iterator[Found]: ...

    def across(self, left: V, right: V, rows: range, columns: range, mask: Mask) -> Iterator[Found]: ...

    def probe(self, probes: V, values: V) -> Iterator[Found]:
        """The matches of a few values among many, whether or not they are candidates."""


def link_schema(values: pa.Schema, details: Sequence[pa.Field] = ()) -> pa.Schema:
    """A row is a link, or a tally of the pairs of values and of rows that were compared."""
    ends = [(f"{name}_{end}", values.field(name).type) for name in ENDS for end in (1, 2)]
    return pa.schema(
        [*ends, ("distance", pa.float64()), ("compared", pa.int64()), ("compared_rows", pa.int64()), *details]
    )


@dataclass(frozen=True)
class Linker:
    scheme: Scheme
    sieve: Matcher[Any]

    def links(self, values: Table, batch: int = 0, batches: int = 1) -> Table:
        """Every matching candidate pair, once. Batches share out the buckets."""
        placed = [("key", pa.uint64()), ("role", pa.int8()), ("band", pa.int16()), ("segment", pa.int32())]
        prints = [("prints", pa.binary(2 * self.scheme.bands))] if self.scheme.bands else []
        copies = pa.schema([*placed, *prints, *self.sieve.fields, *(values.schema.field(name) for name in ENDS)])
        schema = link_schema(values.schema, self.sieve.details)
        sent = values.transform(partial(self._send, copies, batch, batches), copies)
        return sent.exchange(partial(self._compare, schema), schema)

    def _send(self, schema: pa.Schema, batch: int, batches: int, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for values in tables:
            marks = self.scheme.marks(as_frame(values))
            own = {name: values[name] for name in ENDS} | self.sieve.sign(values["text"])
            own |= {"segment": marks.segment} | ({"prints": pack(marks.prints)} if self.scheme.bands else {})
            carried = pa.table(own).combine_chunks()
            for band, indices, keys, roles in self.scheme.placements(marks, to_numpy(values["id"])):
                due = mix(keys) % np.uint64(batches) == batch
                taken = carried.take(indices[due])
                place = {"key": keys[due], "role": roles[due], "band": np.full(len(taken), band)}
                yield pa.table(place | {name: taken[name] for name in own}).select(schema.names)

    def _compare(self, schema: pa.Schema, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for copies in tables:
            keys = to_numpy(copies["key"])
            groups = group_rows(keys)
            order = groups.order[np.repeat(groups.sizes > 1, groups.sizes)]
            if not len(order):
                continue
            order = order[group_rows(keys[order], to_numpy(copies["role"])[order]).order]
            buckets = _Buckets(copies.take(order).combine_chunks(), self.sieve, self.scheme.reach)
            for a, b, distance in _gathered(buckets.matches()):
                for some in in_slices(buckets.signed.size[a] + buckets.signed.size[b]):
                    yield buckets.as_links(schema, a[some], b[some], distance[some])
            yield filled(schema, 1, compared=[buckets.compared], compared_rows=[buckets.compared_rows])


def _gathered(many: Iterator[Found], size: int = 1 << 15) -> Iterator[Found]:
    held: list[Found] = []
    count = 0
    for found in many:
        if len(found[0]):
            held.append(found)
            count += len(found[0])
        if count >= size:
            yield tuple(map(np.concatenate, zip(*held, strict=True)))
            held, count = [], 0
    if held:
        yield tuple(map(np.concatenate, zip(*held, strict=True)))


class _Buckets:
    """Copies sorted by bucket and role. Each meets a range of those after it."""

    def __init__(self, copies: pa.Table, sieve: Matcher[Any], reach: int) -> None:
        self.copies, self.sieve, self.reach = copies, sieve, reach
        self.signed = sieve.received(copies)
        self.role, self.band, self.segment, self.rows = (
            to_numpy(copies[n]) for n in ("role", "band", "segment", "rows")
        )
        banded = "prints" in copies.column_names
        self.prints = np.ascontiguousarray(unpack(copies["prints"], np.uint16).T) if banded else np.zeros((0, 0))
        self.compared = self.compared_rows = 0

    def matches(self) -> Iterator[Found]:
        count = len(self.role)
        starts = run_starts(to_numpy(self.copies["key"]))
        sizes = np.diff(starts, append=count)
        ends = starts + sizes
        guests = ends - np.add.reduceat((self.role == GUEST).astype(np.int64), starts)
        low = np.where(self.role == HOME, np.arange(1, count + 1), np.repeat(guests, sizes))
        partners = np.where(self.role == GUEST, 0, np.repeat(ends, sizes) - low)
        tiled = np.add.reduceat(partners, starts) >= _TILED_PAIRS
        for a, offset in expand(np.where(np.repeat(tiled, sizes), 0, partners)):
            yield from self._listed(a, low[a] + offset)
        for start, guest, end in zip(starts[tiled].tolist(), guests[tiled].tolist(), ends[tiled].tolist(), strict=True):
            yield from self.sieve.across(
                self.signed, self.signed, range(start, guest), range(low[start], end), self._due
            )

    def as_links(self, schema: pa.Schema, a: np.ndarray, b: np.ndarray, distance: np.ndarray) -> pa.Table:
        """The lesser text goes first."""
        swap = to_numpy(pc.greater(self.signed.text.take(a), self.signed.text.take(b)))
        ends = {1: np.where(swap, b, a), 2: np.where(swap, a, b)}
        columns = {f"{name}_{end}": self.copies[name].take(indices) for name in ENDS for end, indices in ends.items()}
        return filled(schema, len(a), distance=distance, **columns, **self.sieve.detail(self.signed, a, b))

    def _listed(self, a: np.ndarray, b: np.ndarray) -> Iterator[Found]:
        band = self.band[a]
        due = (band == WINDOW) | (np.abs(self.segment[a] - self.segment[b]) > self.reach)
        for earlier, prints in enumerate(self.prints[:-1]):
            due &= (band <= earlier) | (prints[a] != prints[b])
        a, b = a[due], b[due]
        self.compared += len(a)
        self.compared_rows += int(self.rows[a] @ self.rows[b])
        return self.sieve.among(self.signed, self.signed, a, b)

    def _due(self, i: slice, j: slice) -> np.ndarray | None:
        """The cells of a tile that no other bucket compares, which are tallied on the way."""
        due = np.arange(i.start, i.stop)[:, None] < np.arange(j.start, j.stop) if i.stop > j.start else None
        band = self.band[i.start]
        if band != WINDOW:
            apart = np.abs(self.segment[i, None] - self.segment[j]) > self.reach
            due = apart if due is None else due & apart
            for prints in self.prints[:band]:
                due &= prints[i, None] != prints[j]
        left, right = self.rows[i], self.rows[j]
        if due is None:
            self.compared += len(left) * len(right)
            self.compared_rows += int(left.sum()) * int(right.sum())
            return None
        # Most values are on one row, so count cells and then add what the repeated ones weigh beyond that.
        cells, a, b = np.count_nonzero(due), np.flatnonzero(left > 1), np.flatnonzero(right > 1)
        beyond = (left[a] - 1) @ (due[a] @ right) + due[:, b].sum(axis=0) @ (right[b] - 1)
        self.compared += int(cells)
        self.compared_rows += int(cells + beyond)
        return due
