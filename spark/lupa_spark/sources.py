"""What Spark reads itself: catalogue tables, Delta, and files on storage that only Spark can reach."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pyspark.sql import SparkSession

from lupa_dist.engine import Origin
from lupa_dist.engine.stored_index import stored_index
from lupa_dist.errors import ErrorEntrada, ErrorLupa, ErrorOpcion
from lupa_dist.io import paths
from lupa_dist.io.files import File
from lupa_dist.io.options import ReadOptions
from lupa_dist.io.storage import scheme_of, shown
from lupa_dist.io.table_formats import MARKERS
from lupa_spark import binary_files
from lupa_spark.causes import NO_CONNECTOR, cause_of
from lupa_spark.table import SparkTable, engine_errors

_MISSING = ("NOT_FOUND", "PATH_DOES_NOT_EXIST", "NO_SUCH_CATALOG", "REQUIRES_SINGLE_PART_NAMESPACE")
_NOT_DELTA = re.compile(r"PATH_DOES_NOT_EXIST|DELTA_MISSING_(DELTA_TABLE|TRANSACTION_LOG)|(PATH|DELTA_TABLE)_NOT_FOUND")
_NO_DELTA = re.compile(r"DATA_SOURCE_NOT_FOUND|DELTA_CONFIGURE_SPARK_SESSION|UNSUPPORTED_DATASOURCE_FOR_DIRECT_QUERY")


class DeltaUnavailable(Exception):
    """The session was started without delta-spark."""


class NoConnector(ErrorEntrada):
    """The session has no file system for this kind of URL."""


class NotDelta(Exception):
    """Nothing is at the path, or it is not a Delta table."""


def quoted(*parts: str) -> str:
    """A name for SQL, in which no part can be anything but a name."""
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def named_table(session: SparkSession, parts: list[str], version: int | None) -> SparkTable:
    """A table or view of the catalogue. A Delta or Iceberg table is pinned to one version."""
    name, identifier = ".".join(parts), quoted(*parts)
    try:
        frame = session.table(identifier)
        _ = frame.schema
    except Exception as error:
        raise _refusal(name, error, "is neither a path nor a table of this Spark session. Check the name.") from None
    try:
        size, latest = _delta_facts(session, identifier)
    except Exception:
        if _is_iceberg(session, identifier):
            return _iceberg_table(session, frame, identifier, name, version)
        if version is not None:
            raise ErrorOpcion(
                f"Option 'version' is for Delta and Iceberg tables, and {name} is neither. Leave it out."
            ) from None
        return SparkTable.of_frame(frame, Origin("tabla", name, name))
    return _pinned(lambda reader: reader.table(identifier), session, name, name, version, latest, size)


def delta_path(session: SparkSession, path: str, location: str, version: int | None) -> SparkTable:
    """The Delta table in a folder, pinned to one version. `location` is the path as it may be shown."""
    try:
        _ = session.read.format("delta").load(path).schema
        size, latest = _delta_facts(session, quoted("delta", path))
    except Exception as error:
        if _NO_DELTA.search(str(error)):
            raise DeltaUnavailable from None
        if _NOT_DELTA.search(str(error)):
            raise NotDelta(f"{location} does not exist, or is not a Delta table. Check the path.") from None
        raise _refusal(location, error, "does not exist. Check the path.") from None
    name = location.rstrip("/").rpartition("/")[2]
    return _pinned(lambda reader: reader.format("delta").load(path), session, name, location, version, latest, size)


def has_delta_log(session: SparkSession, path: str) -> bool:
    try:
        return bool(session.read.text(f"{path.rstrip('/')}/_delta_log/*.json").take(1))
    except Exception:
        return False


def parquet_path(session: SparkSession, path: str, location: str) -> SparkTable:
    is_one_file = paths.format_named(path) and not re.search(r"[*?[{]", path)
    if not is_one_file and (table := binary_files.table_around(session, path, MARKERS)):
        raise table.refusal(location, shown(table.path))
    try:
        frame = session.read.option("mergeSchema", "true").parquet(path)
        frame = frame.drop(*stored_index(frame.columns))
    except Exception as error:
        raise _refusal(location, error, "does not exist. Check the path.") from None
    name = location.rstrip("/").rpartition("/")[2].removesuffix(".parquet")
    return SparkTable.of_frame(
        frame, Origin("parquet", name, location, reading={"formato": "parquet", "lector": "spark"})
    )


def files_at(session: SparkSession, path: str, location: str, read: ReadOptions, *, shared: bool) -> SparkTable | None:
    """A file, folder or glob. None leaves it to Python: a path that is absent, or a `shared` URL that it reaches."""
    try:
        found, qualified = binary_files.list_carried(session, path)
    except ErrorLupa:
        raise
    except Exception as error:
        raise _refusal(location, error, "does not exist. Check the path.") from None
    if not found and scheme_of(path):
        raise paths.not_found(path)
    if not found:
        return None

    def each(function: Callable[[File], Any], files: Sequence[File]) -> list[Any]:
        with engine_errors():
            return binary_files.each_carried(session, function, files)

    def unless_large(function: Callable[[File], Any], files: Sequence[File]) -> list[Any]:
        """Of files with no extension, as Hive leaves them, one too large to carry can only be read as Parquet."""
        return ["parquet"] if files[0].size > binary_files.MAX_FILE_BYTES else each(function, files)

    kind, _ = paths.of_one_format(found, read.formato, qualified, unless_large)
    if kind == "parquet":
        paths.check_options(read, kind, location)
        return parquet_path(session, path, location)
    if shared and paths.is_reachable(path):
        return None
    source = paths.files_source(found, qualified, read.model_copy(update={"formato": kind}), each)
    origin = replace(source.origin, reading={**source.origin.reading, "lector": "spark"})
    return SparkTable.of_source(replace(source, origin=origin), session)


def _is_iceberg(session: SparkSession, identifier: str) -> bool:
    try:
        rows = session.sql(f"DESCRIBE TABLE EXTENDED {identifier}").collect()
    except Exception:
        return False
    return any(row[0] == "Provider" and row[1].lower() == "iceberg" for row in rows)


def _iceberg_table(session: SparkSession, current: Any, identifier: str, name: str, version: int | None) -> SparkTable:
    """Spark reads a snapshot under the schema that it had. If that has changed since, passes are compared instead."""
    try:
        commits = session.table(f"{identifier}.metadata_log_entries").orderBy("timestamp", ascending=False).take(2)
    except Exception:
        commits = []
    latest = commits[0]["latest_snapshot_id"] if commits else None
    if version is not None or latest is not None:
        chosen = latest if version is None else version
        try:
            frame = session.sql(f"SELECT * FROM {identifier} VERSION AS OF {chosen:d}")
            columns = frame.dtypes
        except Exception:
            raise ErrorEntrada(
                f"{name} has no snapshot {chosen}. "
                f"For Iceberg, version is a snapshot id, and the current one is {latest}."
            ) from None
        if version is not None or (columns == current.dtypes and _has_current_schema(session, commits)):
            return SparkTable.of_frame(frame, Origin("iceberg", name, name, chosen))
    return SparkTable.of_frame(current, Origin("tabla", name, name))


def _has_current_schema(session: SparkSession, commits: Sequence[Any]) -> bool:
    """Whether the last snapshot has. Equal names do not tell, since a column may be dropped and added again."""
    if len(commits) < 2 or commits[0]["latest_snapshot_id"] != commits[1]["latest_snapshot_id"]:
        return True
    try:
        document = json.loads(session.read.text(commits[0]["file"], wholetext=True).first()[0])
    except Exception:
        return False
    return bool(document.get("current-schema-id") == commits[0]["latest_schema_id"])


def _delta_facts(session: SparkSession, identifier: str) -> tuple[int, int]:
    """The size and the number of the latest version. It raises if the table is not Delta."""
    latest = session.sql(f"DESCRIBE HISTORY {identifier} LIMIT 1").collect()[0]["version"]
    return session.sql(f"DESCRIBE DETAIL {identifier}").collect()[0]["sizeInBytes"], latest


def _pinned(
    load: Any, session: SparkSession, name: str, location: str, version: int | None, latest: int, size: int
) -> SparkTable:
    version = latest if version is None else version
    try:
        frame = load(session.read.option("versionAsOf", version))
        _ = frame.schema
    except Exception as error:
        if version == latest:
            raise _refusal(location, error, "does not exist. Check the path.") from None
        raise ErrorEntrada(f"{location} has no readable version {version}. The latest is {latest}.") from None
    return SparkTable.of_frame(
        frame, Origin("delta", name, location, version, size=size if version == latest else None)
    )


def _refusal(name: str, error: Exception, missing: str) -> ErrorEntrada:
    cause = cause_of(error)
    if any(mark in cause.partition(",")[0] for mark in _MISSING):
        return ErrorEntrada(f"{name} {missing}")
    kind = NoConnector if NO_CONNECTOR in cause else ErrorEntrada
    return kind(f"Spark's own reader cannot open {name}: {cause}.")
