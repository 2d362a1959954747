"""pandas, Polars and Arrow tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa

from lupa_dist.arrays import from_ipc, to_ipc
from lupa_dist.engine import Origin, Part, Source

_PART_ROWS = 1 << 19
_PART_BYTES = 96 << 20


class MemoryPart(Part):
    def __init__(self, table: pa.Table | bytes) -> None:
        self.table = from_ipc(table) if isinstance(table, bytes) else table
        self.rows = self.table.num_rows

    def read(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        yield self.table.select(list(columns))

    def __reduce__(self) -> tuple[Any, ...]:
        return MemoryPart, (to_ipc(self.table),)


def memory_source(data: pd.DataFrame | pl.DataFrame | pa.Table) -> Source:
    if isinstance(data, pd.DataFrame):
        kind, table = "pandas", from_pandas(data)
    elif isinstance(data, pl.DataFrame):
        kind, table = "polars", data.to_arrow(compat_level=pl.CompatLevel.oldest())
    else:
        kind, table = "arrow", data
    step = max(1, min(_PART_ROWS, _PART_BYTES * table.num_rows // max(1, table.nbytes)))
    parts = [MemoryPart(table.slice(start, step)) for start in range(0, table.num_rows, step)]
    return Source(table.schema.remove_metadata(), parts, Origin(kind, size=table.nbytes, ordered=True))


def from_pandas(frame: pd.DataFrame) -> pa.Table:
    """The columns, after the levels of the index that have a name of their own."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    series = [frame.index.get_level_values(name) for name in levels] + [values for _, values in frame.items()]
    names = [str(name) for name in (*levels, *frame.columns)]
    return pa.Table.from_arrays([pa.array(values, from_pandas=True) for values in series], names=names)
