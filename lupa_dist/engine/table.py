"""A table bound to an engine."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from lupa_dist.errors import ErrorOpcion, did_you_mean

if TYPE_CHECKING:
    from lupa_dist.engine.job import Job, Progress, States
    from lupa_dist.engine.source import Condition, PartInfo

ROW = -1
"""In a list of columns, the `int64` locator of each row. Only an ordered table has it.

Locators sort as the rows do; `Positions` turns them into positions.
"""

Kernel = Callable[[Iterator[pa.Table]], Iterable[pa.Table]]
WriteMode = Literal["error", "overwrite", "append"]


@dataclass(frozen=True)
class Origin:
    """What is known of a table without reading a row."""

    kind: str
    """`parquet`, `csv`, `delta`, `pandas`, `spark`, ... or `derivada` for the output of a kernel."""
    name: str | None = None
    location: str | None = None
    """The path, URL or table name, without credentials."""
    version: int | None = None
    rows: int | None = None
    size: int | None = None
    """Bytes as stored."""
    ordered: bool = False
    parts: tuple[PartInfo, ...] = ()
    reading: Mapping[str, Any] = field(default_factory=dict)
    """What the reader chose or was told, such as a separator, as JSON values."""


class Table(ABC):
    """The operations of an engine: `fold`, `exchange` and `transform`.

    Columns are addressed by position, since names may repeat. No method changes the source.
    """

    engine: str
    schema: pa.Schema
    origin: Origin

    @property
    def steady(self) -> bool:
        """Whether passes need no comparing: it is one version of a Delta or Iceberg table, or a kernel's output."""
        return self.origin.kind in ("delta", "iceberg", "derivada")

    @property
    def driver_threads(self) -> int:
        """How many threads the driver may use between passes."""
        return 1

    @abstractmethod
    def fold(self, job: Job, progress: Progress | None = None) -> States:
        """Read the table once, run the job and return its merged states."""

    @abstractmethod
    def transform(self, kernel: Kernel, schema: pa.Schema, columns: Sequence[int] | None = None) -> Table:
        """Lazily run `kernel` on the chunks of each partition. Its output is cast to `schema`."""

    @abstractmethod
    def exchange(self, kernel: Kernel, schema: pa.Schema, others: Sequence[Table] = ()) -> Table:
        """Lazily shuffle by the first column, a `uint64` hash, and run `kernel` on each bucket.

        `others` have this table's schema and are shuffled with it. The kernel gets tables of bounded
        size, each holding all the rows of the hashes in it. A key's own rows are never split, so
        pre-aggregate a key that may be hot.
        """

    @abstractmethod
    def frame(self) -> Any:
        """The table as a lazy frame of its engine."""

    @abstractmethod
    def collect(self) -> pa.Table:
        """All rows, on the driver. Only for bounded results, or input that was already in memory."""

    @abstractmethod
    def prune(self, conditions: Sequence[Condition]) -> Table:
        """Skip, where that is cheap, data that cannot meet all conditions. Other rows may remain."""

    @abstractmethod
    def thin(self, fraction: float) -> tuple[Table, float]:
        """Keep a repeatable choice of at least `fraction` of the storage blocks, and give the share kept."""

    def with_schema(self, schema: pa.Schema) -> Table:
        """The same table, under a schema that differs in its metadata alone."""
        table = copy.copy(self)
        table.schema = schema
        return table

    def position_of(self, name: str, option: str) -> int:
        """The position of the one column called `name`; `option` is what named it, for the error."""
        found = self.schema.get_all_field_indices(name)
        if not found:
            raise ErrorOpcion(f"{option}: no column is called {name!r}. {did_you_mean(name, self.schema.names)}")
        if len(found) > 1:
            raise ErrorOpcion(f"{option}: {len(found)} columns are called {name!r}. Rename one of them.")
        return int(found[0])

    def schema_of(self, columns: Sequence[int]) -> pa.Schema:
        return pa.schema([pa.field("fila", pa.int64()) if i == ROW else self.schema.field(i) for i in columns])
