"""Array and table plumbing shared by the kernels of this package."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.arrays import run_starts, to_numpy, whole
from lupa_dist.columns.hashing import hash_bytes, mix
from lupa_dist.engine import Table

SLICE = 1 << 18


def as_frame(table: pa.Table) -> pl.DataFrame:
    return pl.DataFrame(table)


def as_arrow(frame: pl.DataFrame, schema: pa.Schema) -> pa.Table:
    return frame.select(schema.names).to_arrow(compat_level=pl.CompatLevel.oldest()).cast(schema)


def filled(schema: pa.Schema, size: int, **columns: object) -> pa.Table:
    """A table of this schema, null in the columns that are not given."""
    arrays = [columns.get(field.name, pa.nulls(size, field.type)) for field in schema]
    return pa.Table.from_arrays(arrays, schema=schema)


def pack(matrix: np.ndarray) -> pa.Array:
    """Each row of a matrix as one binary value."""
    kind = pa.binary(matrix.shape[1] * matrix.itemsize)
    return pa.Array.from_buffers(kind, len(matrix), [None, pa.py_buffer(np.ascontiguousarray(matrix))])


def unpack(column: pa.Array | pa.ChunkedArray, dtype: type[np.generic]) -> np.ndarray:
    array = whole(column)
    width = array.type.byte_width // np.dtype(dtype).itemsize
    cells = np.frombuffer(array.buffers()[1], dtype=dtype, count=(array.offset + len(array)) * width)
    return cells.reshape(-1, width)[array.offset :]


def expand(counts: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Every `(i, k)` with `k < counts[i]`, in slices of bounded size however large a count is."""
    ends = np.cumsum(counts, dtype=np.int64)
    total = int(ends[-1]) if len(ends) else 0
    for start in range(0, total, SLICE):
        yield locate(counts, ends, np.arange(start, min(total, start + SLICE)))


def locate(counts: np.ndarray, ends: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `(i, k)` that have these numbers in the order of `expand`."""
    owners = np.searchsorted(ends, numbers, side="right")
    return owners, numbers - ends[owners] + counts[owners]


def in_slices(sizes: np.ndarray, budget: int = 16 << 20) -> Iterator[slice]:
    """Consecutive stretches whose sizes add up to about `budget`, so that long texts go in fewer at a time."""
    starts = run_starts(np.cumsum(sizes, dtype=np.int64) // budget).tolist()
    return (slice(start, end) for start, end in pairwise([*starts, len(sizes)]))


def pairs_among(counts: np.ndarray) -> np.ndarray:
    counts = counts.astype(np.int64)
    return counts * (counts - 1) // 2


def nth_pair(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs (0, 1), (0, 2), (1, 2), (0, 3), ... that have these numbers."""
    second = ((1 + np.sqrt(1 + 8.0 * numbers)) // 2).astype(np.int64)
    return numbers - pairs_among(second), second


def hash_names(names: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A hash of each row name, which is a number or a text."""
    if pa.types.is_integer(names.type):
        return mix(to_numpy(names.fill_null(-1)))
    return hash_bytes(whole(names.fill_null("")))[0]


@dataclass(frozen=True)
class Side:
    """A table and the column of row names on which it is joined."""

    table: Table
    on: str


Joiner = Callable[[pl.DataFrame, pl.DataFrame], Iterable[pl.DataFrame]]


def beside(left: Side, right: Side, join: Joiner, schema: pa.Schema) -> Table:
    """Lazily bring together the rows of two tables that share a name, and run `join` on each batch of them."""
    sides = (left, right)
    fields = [field.with_name(f"{n}.{field.name}") for n, side in enumerate(sides) for field in side.table.schema]
    both = pa.schema([("hash", pa.uint64()), ("side", pa.int8()), *fields])
    first, second = (side.table.transform(partial(_tagged, both, n, side.on), both) for n, side in enumerate(sides))
    return first.exchange(partial(_joined, join, schema), schema, [second])


def _tagged(both: pa.Schema, number: int, on: str, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        own = {f"{number}.{name}": table[name] for name in table.column_names}
        yield filled(both, len(table), hash=hash_names(table[on]), side=np.full(len(table), number, np.int8), **own)


def _joined(join: Joiner, schema: pa.Schema, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        frame = as_frame(table)
        left, right = (
            frame.filter(side=n).select(pl.col(name).alias(name[2:]) for name in frame.columns if name[0] == str(n))
            for n in (0, 1)
        )
        for joined in join(left, right):
            yield as_arrow(joined, schema)
