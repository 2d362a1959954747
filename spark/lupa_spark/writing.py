"""Writing a frame as Delta through delta-spark, to a path or under a table name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from lupa_dist.engine import WriteMode
from lupa_dist.engine.storable import already_there, check_storable, needs_column_mapping, not_a_table
from lupa_dist.errors import ErrorAlmacen, ErrorEntorno
from lupa_spark.sources import quoted
from lupa_spark.table import engine_errors

_PART = r"`(?:[^`]|``)+`|[\w-]+"
_NO_DELTA = re.compile("DATA_SOURCE_NOT_FOUND|DELTA_CONFIGURE_SPARK_SESSION|Failed to find (the )?data source")


def table_named(session: SparkSession, destination: str) -> str | None:
    """The quoted name, if the text is `schema.table` or `catalog.schema.table` and that schema exists."""
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART})){{1,2}}", destination):
        return None
    parts = [part[1:-1].replace("``", "`") if part[0] == "`" else part for part in re.findall(_PART, destination)]
    try:
        known = session.catalog.databaseExists(quoted(*parts[:-1]))
    except Exception:
        known = False
    if not known and not destination.endswith(".delta"):
        raise ErrorAlmacen(
            f"Spark has no schema {'.'.join(parts[:-1])}. Create it or, for a folder, give ./{destination}."
        )
    return quoted(*parts) if known else None


def stored_at(session: SparkSession, name: str) -> list[str]:
    """The folder of a table, if it exists and has one."""
    if not session.catalog.tableExists(name):
        return []
    rows = session.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()
    return [row[1] for row in rows if row[0] == "Location"][-1:]


def check_place(session: SparkSession, destination: str, mode: WriteMode) -> None:
    """Refuse early what is sure to be refused, where that can be told without writing."""
    if name := table_named(session, destination):
        if mode == "error" and session.catalog.tableExists(name):
            raise already_there(destination)
    elif os.path.isdir(log := os.path.join(folder := destination.removeprefix("file://"), "_delta_log")):
        if mode == "error" and any(file.endswith(".json") for file in os.listdir(log)):
            raise already_there(destination)
    elif os.path.isfile(folder) or (os.path.isdir(folder) and os.listdir(folder)):
        raise not_a_table(destination)


def _names(kind: Any) -> Iterator[str]:
    if isinstance(kind, StructType):
        for field in kind:
            yield from (field.name, *_names(field.dataType))
    for inner in ("elementType", "keyType", "valueType"):
        if hasattr(kind, inner):
            yield from _names(getattr(kind, inner))


def write_delta(frame: DataFrame, destination: str, mode: WriteMode, storage: Mapping[str, Any] | None = None) -> None:
    """Overwriting is one more version of the table, and may change its columns. `storage` holds `fs.*` settings."""
    session, destination = frame.sparkSession, os.path.expanduser(destination)
    check_storable(pa.schema((name, pa.null()) for name in frame.columns))
    check_place(session, destination, mode)
    options = {key: value for key, value in (storage or {}).items() if key.startswith(("fs.", "dfs."))}
    if mode == "overwrite":
        options |= {"overwriteSchema": "true", "partitionOverwriteMode": "static"}
    if needs_column_mapping(list(_names(frame.schema))):
        options["delta.columnMapping.mode"] = "name"
    writer = frame.write.format("delta").mode(mode).options(**options)
    name = table_named(session, destination)
    with engine_errors():
        try:
            if name:
                writer.saveAsTable(name)
            else:
                writer.save(destination if ":/" in destination else os.path.abspath(destination))
        except Exception as error:
            if _NO_DELTA.search(str(error)):
                raise ErrorEntorno(
                    "This Spark session cannot write Delta. Start it with delta-spark, or write Parquet or CSV."
                ) from None
            if re.search(r"\[(DELTA_PATH_EXISTS|TABLE_OR_VIEW_ALREADY_EXISTS)\]", str(error)):
                raise already_there("The destination") from None
            raise
