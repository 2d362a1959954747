"""The short chunks of a wide table, set down on disk and taken up again as a few long columns at a time."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from typing import IO

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import from_ipc, to_ipc
from lupa_dist.engine.streams import CHUNK_BYTES, CHUNK_ROWS
from lupa_dist.engine.threads import spill_folder, stop_if_abandoned

SHORT_ROWS = 20_000
"""In a chunk of fewer rows, what each column costs outweighs what its cells do."""
_FILE_BYTES = 1 << 30


class Stack:
    """Chunks of one schema, in order. The file has no name, so not even a worker that is killed leaves it behind."""

    def __init__(self) -> None:
        self.rows = 0
        self.sizes = np.zeros(0, np.int64)
        """The bytes of each column."""
        self._schema: pa.Schema | None = None
        self._edges: list[list[int]] = []
        self._file: IO[bytes] | None = None

    def takes(self, table: pa.Table) -> bool:
        """Whether, with this one, the file and each column would stay within their bounds."""
        if self._schema is None:
            return True
        sizes = self.sizes + [column.nbytes for column in table.columns]
        fits = self.rows + len(table) <= CHUNK_ROWS and sizes.max() <= CHUNK_BYTES // 4 and sizes.sum() <= _FILE_BYTES
        return bool(fits and table.schema == self._schema)

    def add(self, table: pa.Table) -> None:
        self._file = self._file or tempfile.TemporaryFile(prefix="lupa-", dir=spill_folder())  # noqa: SIM115
        start = self._file.seek(self._edges[-1][-1] if self._edges else 0)
        sizes = np.array([self._file.write(to_ipc(table.select([place]))) for place in range(table.num_columns)])
        self._edges.append(np.cumsum([start, *sizes]).tolist())
        self.sizes = self.sizes + sizes if self.rows else sizes
        self.rows, self._schema = self.rows + len(table), table.schema

    def read(self, places: Iterable[int]) -> pa.Table:
        """All the rows of the columns at these places."""
        stop_if_abandoned()
        columns = [pa.concat_tables(self._piece(*edges[at : at + 2]) for edges in self._edges) for at in places]
        return pa.Table.from_arrays([each.column(0) for each in columns], schema=pa.schema(c.field(0) for c in columns))

    def _piece(self, start: int, end: int) -> pa.Table:
        assert self._file is not None
        self._file.seek(start)
        return from_ipc(self._file.read(end - start))

    def clear(self) -> None:
        """The file stays, since writing over it is quicker than growing another."""
        self.rows, self._schema, self._edges = 0, None, []

    def close(self) -> None:
        if self._file:
            self._file.close()
