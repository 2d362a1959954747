"""Streams of Arrow tables kept within a memory budget."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import conform, from_ipc, to_ipc, to_numpy
from lupa_dist.engine.job import Keyed
from lupa_dist.engine.source import WIDE_COLUMNS, Piece
from lupa_dist.engine.table import Kernel
from lupa_dist.engine.threads import spill_folder, stop_if_abandoned

CHUNK_ROWS = 1 << 18
_ENOUGH_ROWS = 100_000
CHUNK_BYTES = 48 << 20
_MOST_STRETCH = 4
_MANY_PIECES, _FEW_ROWS = 16, 4096
BUCKET_BYTES = 96 << 20
_BUCKET_ROWS = 250_000
_OUTBOX_BYTES = 16 << 20
_JOINED_BYTES = 16 << 20
_SPILL_GROUPS = 64


def stretch_for(columns: int) -> float:
    """How many times `CHUNK_BYTES` a pass holds of a wide table, whose chunks would else be too short to pay."""
    return min(_MOST_STRETCH, max(1, columns / WIDE_COLUMNS))


def chunks(tables: Iterable[pa.Table], stretch: float = 1) -> Iterator[pa.Table]:
    """Regroup tables of any size into chunks bounded in rows and bytes, keeping the order.

    `stretch` multiplies the bound on the bytes of a chunk, but not on those of one column.
    """
    held: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        if not table.num_rows:
            continue
        sizes = [column.nbytes for column in table.columns]
        row_bytes = max(1, int(max([sum(sizes) / stretch, *sizes])) // table.num_rows)
        step = max(1, min(CHUNK_ROWS, CHUNK_BYTES // row_bytes))
        for start in range(0, table.num_rows, step):
            stop_if_abandoned()
            piece = table.slice(start, step)
            full = (
                rows >= _ENOUGH_ROWS
                or rows + piece.num_rows > CHUNK_ROWS
                or size + piece.num_rows * row_bytes > CHUNK_BYTES
            )
            if held and (full or piece.schema != held[0].schema):
                yield pa.concat_tables(held)
                held, rows, size = [], 0, 0
            held.append(piece)
            if len(held) >= _MANY_PIECES and sum(map(len, held[-_MANY_PIECES:])) < _FEW_ROWS:
                # A table takes kilobytes however few its rows are.
                held[-_MANY_PIECES:] = [pa.concat_tables(held[-_MANY_PIECES:]).combine_chunks()]
            rows += piece.num_rows
            size += piece.num_rows * row_bytes
    if held:
        yield pa.concat_tables(held)


def _split(table: pa.Table, labels: np.ndarray) -> Iterator[tuple[int, pa.Table]]:
    labels = labels.astype(np.uint16)
    ordered = table.take(np.argsort(labels, kind="stable"))
    start = 0
    for label, count in enumerate(np.bincount(labels).tolist()):
        if count:
            yield label, ordered.slice(start, count)
        start += count


def scatter(rows: pa.Table, tag: int, buckets: int, table_rows: int | None = None) -> Iterator[Keyed]:
    """Split rows among buckets by the high half of the hash in their first column.

    Each piece has a fixed cost, so where the rows of the table are known, a tag takes only the buckets that it needs.
    """
    used = buckets if table_rows is None else min(buckets, 1 + table_rows // _BUCKET_ROWS)
    high = to_numpy(rows.column(0)) >> np.uint64(32)
    for place, piece in _split(rows, (high * np.uint64(used)) >> np.uint64(32)):
        yield Keyed((tag * used + place) % buckets, tag, piece)


class Outbox:
    """Rows that wait to be scattered, so that each bucket gets a few large pieces instead of one from every chunk."""

    def __init__(self, buckets: int, table_rows: int | None, budget: int = _OUTBOX_BYTES) -> None:
        self.buckets, self.table_rows, self.budget = buckets, table_rows, budget
        self.held: dict[int, list[pa.Table]] = {}
        self.sizes: Counter[int] = Counter()
        self.size = 0

    def add(self, tag: int, rows: pa.Table) -> Iterator[Keyed]:
        """Past the budget, the tag that holds most goes out."""
        self.held.setdefault(tag, []).append(rows)
        self.sizes[tag] += (size := rows.get_total_buffer_size())
        self.size += size
        while self.size > self.budget:
            yield from self._send(self.sizes.most_common(1)[0][0])

    def close(self) -> Iterator[Keyed]:
        for tag in list(self.held):
            yield from self._send(tag)

    def _send(self, tag: int) -> Iterator[Keyed]:
        self.size -= self.sizes.pop(tag)
        return scatter(pa.concat_tables(self.held.pop(tag)), tag, self.buckets, self.table_rows)


def gather(keyed: Iterable[Keyed], budget: int = BUCKET_BYTES) -> Iterator[tuple[int, pa.Table]]:
    """Join keyed rows by tag into tables in which no hash is split.

    Past the budget, rows go to a temporary file, grouped by the low bits of their hash, so the number of
    buckets that an engine picks affects speed alone.
    """
    held: dict[int, list[Keyed]] = {}
    size = 0
    spill: _Spill | None = None
    try:
        for item in keyed:
            stop_if_abandoned()
            held.setdefault(item.tag, []).append(item)
            size += item.rows.get_total_buffer_size()
            if size > budget:
                spill = spill or _Spill(budget)
                spill.add(held)
                held, size = {}, 0
        if spill:
            spill.add(held)
            held.clear()
            yield from spill.read()
        for tag in list(held):
            for rows in _whole_buckets(held.pop(tag)):
                stop_if_abandoned()
                yield tag, rows
    finally:
        if spill:
            spill.file.close()


def _whole_buckets(items: list[Keyed]) -> Iterator[pa.Table]:
    """A task may get many buckets, and a kernel takes several times the memory of its table. Empties `items`."""
    items.sort(key=lambda item: item.bucket, reverse=True)
    joined: list[pa.Table] = []
    size = 0
    while items:
        item = items.pop()
        joined.append(item.rows)
        size += item.rows.get_total_buffer_size()
        if not items or (size > _JOINED_BYTES and items[-1].bucket != item.bucket):
            yield pa.concat_tables(joined)
            joined, size = [], 0


class _Spill:
    """The file has no name, so not even a worker that is killed leaves it behind.

    A tag is kept whole while all of it fits the budget, and is split into groups from then on.
    """

    def __init__(self, budget: int) -> None:
        self.file = tempfile.TemporaryFile(prefix="lupa-", dir=spill_folder())  # noqa: SIM115
        self.budget = budget
        self.sizes: Counter[int] = Counter()
        self.spans: dict[tuple[int, int | None], list[tuple[int, int]]] = {}

    def add(self, held: dict[int, list[Keyed]]) -> None:
        for tag, items in held.items():
            self.sizes[tag] += sum(item.rows.get_total_buffer_size() for item in items)
            tables = chunks(item.rows for item in items)
            if self.sizes[tag] <= self.budget:
                for rows in tables:
                    self._write(tag, None, rows)
                continue
            for rows in chain(self._pieces(self.spans.pop((tag, None), [])), tables):
                for label, piece in _split(rows, to_numpy(rows.column(0)) % np.uint64(_SPILL_GROUPS)):
                    self._write(tag, label, piece)

    def read(self) -> Iterator[tuple[int, pa.Table]]:
        for (tag, _), spans in self.spans.items():
            stop_if_abandoned()
            yield tag, pa.concat_tables(self._pieces(spans))

    def _write(self, tag: int, label: int | None, rows: pa.Table) -> None:
        start = self.file.seek(0, os.SEEK_END)
        self.spans.setdefault((tag, label), []).append((start, self.file.write(to_ipc(rows))))

    def _pieces(self, spans: Iterable[tuple[int, int]]) -> Iterator[pa.Table]:
        for start, length in spans:
            self.file.seek(start)
            yield from_ipc(self.file.read(length))


def typed_chunks(pieces: Iterable[Piece], schema: pa.Schema) -> Iterator[pa.Table]:
    """The rows among the pieces, in chunks of exactly this schema."""
    return chunks(conform(piece, schema) for piece in pieces if isinstance(piece, pa.Table))


@dataclass(frozen=True)
class KernelStep:
    """A kernel with its output schema."""

    kernel: Kernel
    schema: pa.Schema

    def run(self, tables: Iterator[pa.Table], columns: Sequence[int]) -> Iterator[pa.Table]:
        for table in self.kernel(tables):
            yield conform(table, self.schema).select(list(columns))

    def run_on_bucket(self, keyed: Iterable[Keyed], columns: Sequence[int]) -> Iterator[pa.Table]:
        return self.run((table for _, table in gather(keyed)), columns)
