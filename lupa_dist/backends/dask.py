"""Dask: the embedded engine, or a `distributed` cluster."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from lupa_dask.cancel import ChildProcess
from lupa_dask.scheduler import Scheduler, is_client
from lupa_dask.table import DaskTable
from lupa_dist.backends.protocol import Limiter
from lupa_dist.engine import Source, Table, WriteMode
from lupa_dist.engine.commits import DeltaLog
from lupa_dist.engine.options import RunOptions
from lupa_dist.engine.store_tables import StoreTables
from lupa_dist.environment import EnvironmentCheck, compare_workers, java_check, library_probe
from lupa_dist.errors import ErrorAlmacen, ErrorLupa
from lupa_dist.io.options import ReadOptions
from lupa_dist.io.paths import path_source
from lupa_dist.io.places import canonical
from lupa_dist.io.storage import Storage, connect, scheme_of
from lupa_dist.io.table_formats import TableFolder, table_around

_ROW_BYTES = 64
"""A guess for text files, which do not tell their rows. It affects speed alone."""


@dataclass(frozen=True)
class DaskBackend:
    run: RunOptions
    name: ClassVar[str] = "dask"

    def started(self) -> dict[str, Any]:
        return {"motor": self.run.motor or "dask"}

    def bind(self, source: Source) -> Table:
        return DaskTable.of(source, Scheduler.of(self.run))

    def open_frame(self, frame: Any) -> Table:
        from lupa_dask.frames import frame_table

        return frame_table(frame, Scheduler.of(self.run))

    def open_path(self, url: str, may_be_name: bool, read: ReadOptions) -> Table:
        scheduler = Scheduler.of(self.run)
        table = DaskTable.of(path_source(url, read, 0 if scheduler.client else scheduler.threads), scheduler)
        if table.rows_hint is None and table.origin.size:
            # With no hint, each part gets a bucket, however small the files are.
            table.rows_hint = table.origin.size // _ROW_BYTES
        return table

    def qualified(self, place: str) -> list[str]:
        return [place]

    def is_one_of(self, place: str, sources: Collection[str]) -> bool:
        return False

    def table_around(self, place: str, formats: Collection[str], storage: Storage) -> TableFolder | None:
        filesystem, path = connect(place if scheme_of(place) else canonical(place), storage)
        return table_around(filesystem, [path.rstrip("/")], formats)

    def files_of(self, table: Table, data: Any) -> Iterator[str]:
        for expression in data.expr.walk() if table.origin.kind == "dask" and hasattr(data, "expr") else ():
            parameters = dict(zip(expression._parameters, expression.operands, strict=False))
            paths = parameters.get("path") or ()
            yield from map(str, [paths] if isinstance(paths, str | os.PathLike) else paths)
            # `read_csv` maps a function over blocks, each of which starts with an open file.
            for block in (each for blocks in parameters.get("iterables") or () for each in blocks):
                while isinstance(block, list | tuple) and block:
                    block = block[0]
                if hasattr(block, "full_name"):
                    yield block.full_name

    def check_place(self, place: str, mode: WriteMode, storage: Storage) -> None:
        from lupa_dist.io.delta_writing import existing_table

        existing_table(place, mode, storage)

    def write(self, table: Table, place: str, mode: WriteMode, storage: Storage) -> None:
        from lupa_dist.io.delta_writing import write_delta

        write_delta(table, place, mode, storage)

    def delta_log(self, table: Table, url: str, storage: Storage) -> DeltaLog:
        from lupa_dist.io.delta_log import FolderLog

        return FolderLog(url, table.origin.version, storage, self.bind)

    def comments(self, name: str) -> dict[str, str]:
        return {}

    def store_tables(self, url: str, schema: list[str] | None, storage: Storage) -> StoreTables:
        from lupa_dask.store import FolderTables

        if schema:
            raise ErrorAlmacen(
                f'The store {url} reads as catalog.schema, which needs Spark: give motor="spark". '
                f"For a folder, write ./{url}"
            )
        return FolderTables(url, storage)

    def limiter(self, preload: str) -> tuple[Limiter, dict[str, Any]]:
        run = self.run
        is_own = run.limite_memoria and not (run.planificador or is_client(run.motor))
        cluster = None if is_own else Scheduler.of(run).cluster
        return ChildProcess(preload, run.carpeta_temporal), {"motor": cluster or "dask", "carpeta_temporal": None}

    def checks(self, own: dict[str, str | None]) -> list[EnvironmentCheck]:
        try:
            scheduler = Scheduler.of(self.run)
        except ErrorLupa as error:
            return [EnvironmentCheck("dask", "error", "sin_motor", {"error": str(error)})]
        checks = [EnvironmentCheck("dask", "ok", "dask", {"n": scheduler.slots}), java_check(needed=False)]
        if scheduler.client:
            checks += compare_workers(own, list(scheduler.client.run(library_probe()).values()))
        return checks
