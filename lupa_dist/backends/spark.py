"""Spark, classic or Connect. pyspark is imported only once a session is needed."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import unquote

from lupa_dist.backends.dask import DaskBackend
from lupa_dist.backends.protocol import Limiter
from lupa_dist.engine import Origin, Source, Table, WriteMode
from lupa_dist.engine.commits import DeltaLog
from lupa_dist.engine.options import RunOptions
from lupa_dist.engine.store_tables import StoreTables
from lupa_dist.environment import EnvironmentCheck, java_check
from lupa_dist.errors import ErrorEntrada, ErrorLupa, require
from lupa_dist.io import paths
from lupa_dist.io.options import ReadOptions
from lupa_dist.io.spark_paths import for_spark
from lupa_dist.io.storage import Storage, connect, scheme_of, shown, table_name_parts
from lupa_dist.io.table_formats import TableFolder

_SPARK_SCHEMES = ("dbfs", "hdfs", "viewfs", "s3", "s3a", "s3n", "abfs", "abfss", "wasb", "wasbs", "adl", "gs")


@dataclass(frozen=True)
class SparkBackend:
    run: RunOptions
    name: ClassVar[str] = "spark"

    def session(self, *, delta: bool = False) -> Any:
        require("pyspark", "spark", "The Spark engine")
        from lupa_spark.session import get_session

        return get_session(self.run, delta=delta)

    def started(self) -> dict[str, Any]:
        return {"motor": self.session(delta=True)}

    def bind(self, source: Source) -> Table:
        session = self.session()
        from lupa_spark.table import SparkTable

        return SparkTable.of_source(source, session)

    def open_frame(self, frame: Any) -> Table:
        from lupa_spark.table import SparkTable

        return SparkTable.of_frame(frame if hasattr(type(frame), "mapInArrow") else frame.to_spark(), Origin("spark"))

    def open_path(self, url: str, may_be_name: bool, read: ReadOptions) -> Table:
        try:
            table = self._read_by_spark(url, may_be_name, read)
        except ErrorEntrada as refusal:
            if not scheme_of(url):
                raise
            # A session may lack the connector or the credentials that Python has.
            try:
                return self.bind(paths.path_source(url, read))
            except ErrorLupa as own:
                raise (own if _is_iceberg_for_python(url, read) else refusal) from None
        return table or self.bind(paths.path_source(url, read))

    def _read_by_spark(self, url: str, may_be_name: bool, read: ReadOptions) -> Table | None:
        """The table, if it is one for Spark to read: a name, Delta, or files that Python cannot reach."""
        scheme, kind = scheme_of(url), read.formato or paths.format_named(url)
        if paths.names_iceberg(url, read):
            return None
        if scheme and (read.opciones_almacenamiento or scheme not in _SPARK_SCHEMES):
            return None
        local = not scheme and paths.exists(url)
        if local and not paths.is_delta(url, read):
            return None
        is_place = bool(scheme or local or (url.startswith("/") and self._is_running))
        if not local and (kind in ("csv", "jsonl", "xlsx") or (not kind and paths.has_text_options(read))):
            return self._text_files(url, read) if is_place else None
        parts = table_name_parts(url) if may_be_name and not local and not paths.format_named(url) else None
        if not (is_place or parts):
            return None
        location = connect(url)[1] if local else shown(url)
        paths.check_options(read, "delta" if local else kind or "delta", location)
        session = self.session(delta=local or kind != "parquet")
        from lupa_spark import sources

        if parts:
            return sources.named_table(session, parts, read.version)
        try:
            if local or kind != "parquet":
                return sources.delta_path(session, for_spark(url, is_local=local), location, read.version)
        except sources.DeltaUnavailable:
            if local:
                return None
            # Read as Parquet, a Delta table would give its deleted rows too.
            if kind == "delta" or sources.has_delta_log(session, for_spark(url)):
                raise ErrorEntrada(
                    f"{location} is a Delta table, and this Spark session lacks delta-spark. Add it."
                ) from None
        except sources.NotDelta as refusal:
            if local or kind or read.version is not None:
                raise ErrorEntrada(str(refusal)) from None
        # Only Spark's own reader knows patterns such as `{2023,2024}`.
        if kind or "{" in url:
            return sources.parquet_path(session, for_spark(url), location)
        return sources.files_at(session, for_spark(url), location, read, shared=bool(scheme))

    def _text_files(self, url: str, read: ReadOptions) -> Table | None:
        """Python comes first, since it can split a large file."""
        if scheme_of(url) and paths.is_reachable(url):
            return None
        session = self.session()
        from lupa_spark import sources

        try:
            return sources.files_at(session, for_spark(url), shown(url), read, shared=False)
        except sources.NoConnector:
            return None

    @property
    def _is_running(self) -> bool:
        """Whether Spark is already there, with a default file system that may not be this machine's."""
        is_named = "PYSPARK_GATEWAY_PORT" in os.environ or "SPARK_REMOTE" in os.environ
        return not isinstance(self.run.motor, str | None) or is_named or session_is_active()

    def qualified(self, place: str) -> list[str]:
        from lupa_spark.places import qualified

        return qualified(self.session(), place)

    def is_one_of(self, place: str, sources: Collection[str]) -> bool:
        from lupa_spark.places import is_one_of

        return is_one_of(self.session(), place, sources)

    def table_around(self, place: str, formats: Collection[str], storage: Storage) -> TableFolder | None:
        if not scheme_of(place) or _is_for_python(place, storage):
            return DaskBackend(self.run).table_around(place, formats, storage)
        session = self.session(delta=True)
        from lupa_spark.binary_files import table_around

        return table_around(session, for_spark(place), formats)

    def files_of(self, table: Any, data: Any) -> Iterable[str]:
        from lupa_spark.table import refuse_stream

        if not hasattr(table.base, "inputFiles"):
            return ()
        refuse_stream(table.base)
        return map(unquote, table.base.inputFiles())

    def check_place(self, place: str, mode: WriteMode, storage: Storage) -> None:
        from lupa_spark.places import check_place

        if _is_for_python(place, storage):
            DaskBackend(self.run).check_place(place, mode, storage)
        else:
            check_place(self.session(), place, mode)

    def write(self, table: Table, place: str, mode: WriteMode, storage: Storage) -> None:
        from lupa_spark.writing import write_delta

        if _is_for_python(place, storage):
            DaskBackend(self.run).write(table, place, mode, storage)
        else:
            write_delta(table.frame(), place, mode, storage)

    def delta_log(self, table: Any, url: str, storage: Storage) -> DeltaLog:
        from lupa_dist.io.delta_log import FolderLog
        from lupa_spark.commits import SparkLog

        if isinstance(table.base, Source):
            return FolderLog(url, table.origin.version, storage, self.bind)
        parts = None if "/" in table.origin.location else table_name_parts(url)
        return SparkLog(self.session(), parts or for_spark(url, is_local=os.path.exists(url)), table.origin)

    def comments(self, name: str) -> dict[str, str]:
        from lupa_spark.commits import column_comments
        from lupa_spark.sources import quoted

        return column_comments(self.session().table(quoted(*table_name_parts(name) or [])))

    def store_tables(self, url: str, schema: list[str] | None, storage: Storage) -> StoreTables:
        if storage and scheme_of(url):
            return DaskBackend(self.run).store_tables(url, schema, storage)
        session = self.session(delta=True)
        from lupa_spark.store import SparkTables

        path = for_spark(url).rstrip("/")
        return SparkTables(session, schema or path, url if schema else shown(path))

    def limiter(self, preload: str) -> tuple[Limiter, dict[str, Any]]:
        from lupa_spark.cancel import Cancelling

        return Cancelling(self.session()), {}

    def checks(self, own: dict[str, str | None]) -> list[EnvironmentCheck]:
        try:
            session = self.session(delta=True)
        except ErrorLupa as error:
            return [java_check(needed=True), EnvironmentCheck("spark", "error", "sin_motor", {"error": str(error)})]
        from lupa_spark.checks import session_checks

        return session_checks(session, own)


def _is_iceberg_for_python(url: str, read: ReadOptions) -> bool:
    try:
        return paths.is_iceberg(url, read)
    except ErrorLupa:
        return False


def _is_for_python(url: str, storage: Storage) -> bool:
    """Whether its credentials are fsspec's, which Spark's own writer cannot use. The executors then write the files."""
    return bool(scheme_of(url)) and any(not key.startswith(("fs.", "dfs.")) for key in storage or ())


def session_is_active() -> bool:
    sql = sys.modules.get("pyspark.sql")
    return bool(sql and sql.SparkSession.getActiveSession())
