"""What the library asks of an engine, beyond the four operations of a `Table`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar, Protocol, TypeVar

from lupa_dist.engine import Source, Table, WriteMode
from lupa_dist.engine.commits import DeltaLog
from lupa_dist.engine.store_tables import StoreTables
from lupa_dist.environment import EnvironmentCheck
from lupa_dist.io.options import ReadOptions
from lupa_dist.io.storage import Storage
from lupa_dist.io.table_formats import TableFolder

T = TypeVar("T")


class Limiter(Protocol):
    def call(self, work: Callable[[], T], seconds: float) -> T:
        """Raises `TimeoutError`, with the work stopped, when the time runs out."""

    def close(self) -> None: ...


class Backend(Protocol):
    name: ClassVar[str]

    def started(self) -> dict[str, Any]:
        """Start the engine, with Delta, and give the options that name it from then on."""

    def bind(self, source: Source) -> Table:
        """A source that Python reads."""

    def open_path(self, url: str, may_be_name: bool, read: ReadOptions) -> Table:
        """A path, a URL or a table name."""

    def qualified(self, place: str) -> list[str]:
        """Where a write to this path or table name would put its files."""

    def is_one_of(self, place: str, sources: Collection[str]) -> bool:
        """Whether the Delta table at `place` is one of these, reached through a mount or another name."""

    def table_around(self, place: str, formats: Collection[str], storage: Storage) -> TableFolder | None:
        """A table of one of these formats whose folder is this path or URL, or holds it."""

    def files_of(self, table: Table, data: Any) -> Iterable[str]:
        """The files behind a lazy frame."""

    def check_place(self, place: str, mode: WriteMode, storage: Storage) -> None:
        """Raise unless a Delta table may be written there."""

    def write(self, table: Table, place: str, mode: WriteMode, storage: Storage) -> None: ...

    def delta_log(self, table: Table, url: str, storage: Storage) -> DeltaLog:
        """The log of the Delta table that `url` named, through whatever reads its rows."""

    def comments(self, name: str) -> dict[str, str]:
        """Those of the columns of a table of the catalogue."""

    def store_tables(self, url: str, schema: list[str] | None, storage: Storage) -> StoreTables:
        """The tables of a store in a folder, or in this `catalog.schema`."""

    def limiter(self, preload: str) -> tuple[Limiter, dict[str, Any]]:
        """What enforces a time limit, and the changes to the options of the work that runs under it."""

    def checks(self, own: dict[str, str | None]) -> list[EnvironmentCheck]:
        """Whether it can run a profile, given the driver's libraries."""
