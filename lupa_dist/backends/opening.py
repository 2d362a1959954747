"""From what the user gives to a table on an engine, and back."""

from __future__ import annotations

import os
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa

from lupa_dist.backends.dask import DaskBackend
from lupa_dist.backends.protocol import Backend
from lupa_dist.backends.spark import SparkBackend, session_is_active
from lupa_dist.databases.connection import is_database
from lupa_dist.engine import Source, Table
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import ErrorEntrada, ErrorOpcion
from lupa_dist.io.memory import IN_MEMORY, memory_source
from lupa_dist.io.options import ReadOptions


def backend_for(run: RunOptions) -> Backend:
    """The engine asked for; else Spark if a session is active; else Dask."""
    name = _engine_named(run.motor) or ("spark" if not run.planificador and session_is_active() else "dask")
    return SparkBackend(run) if name == "spark" else DaskBackend(run)


def engine_of(table: Table, run: RunOptions) -> Any:
    """The `motor` that runs this table."""
    return getattr(table, "session", None) or (run.motor if _engine_named(run.motor) == "dask" else "dask")


def opened(data: Any, run: RunOptions, read: ReadOptions) -> Table:
    wanted = _engine_named(run.motor)
    if is_database(data):
        raise ErrorEntrada(
            "This is a database, not a table. Use perfilar_dbi(url, table), or give tabla_dbi(url, table)."
        )
    if isinstance(data, str | os.PathLike):
        if not (url := os.path.expanduser(os.fspath(data))).strip():
            raise ErrorEntrada("The path is empty. Give a file, a folder, a URL or a table name.")
        return backend_for(run).open_path(_mounted(url), isinstance(data, str), read)
    if read.version is not None:
        raise ErrorOpcion("Option 'version' needs the path or the name of a Delta or Iceberg table, not a frame.")
    if isinstance(data, Source):
        return backend_for(run).bind(data)
    if _from_library(data, "pyspark") and (hasattr(type(data), "mapInArrow") or hasattr(type(data), "to_spark")):
        _refuse_move("Spark", wanted == "dask")
        return SparkBackend(run).open_frame(data)
    if _from_library(data, "dask", "dask_expr") and hasattr(data, "to_delayed") and hasattr(data, "divisions"):
        _refuse_move("Dask", wanted == "spark")
        return DaskBackend(run).open_frame(data)
    if isinstance(data, IN_MEMORY):
        return (SparkBackend if wanted == "spark" else DaskBackend)(run).bind(memory_source(data))
    raise ErrorEntrada(
        f"Cannot read a {type(data).__name__}. Give a Spark, Dask, pandas or Polars frame, an Arrow table, "
        "a path or a table name."
    )


def _mounted(url: str) -> str:
    """A `dbfs:` path as the local one under which Databricks mounts it, if it does."""
    local = url[5:] if url.startswith("dbfs:/Volumes/") else f"/dbfs{url[5:]}"
    return local if url.startswith("dbfs:/") and os.path.exists(local) else url


def as_given(table: Table, data: Any) -> Any:
    """The table as the kind of frame that `data` is. For a path or a name, a lazy frame of the engine."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return table.collect().to_pandas()
    if isinstance(data, pl.DataFrame | pl.Series):
        return pl.from_arrow(table.collect())
    if isinstance(data, pl.LazyFrame):
        return pl.defer(lambda: pl.DataFrame(table.collect()), schema=pl.DataFrame(table.schema.empty_table()).schema)
    return table.collect() if isinstance(data, pa.Table | pa.RecordBatch) else table.frame()


def _from_library(value: object, *libraries: str) -> bool:
    return any(kind.__module__.partition(".")[0] in libraries for kind in type(value).__mro__)


def _engine_named(engine: Any) -> str | None:
    if engine is None or (isinstance(engine, str) and engine.lower() in ("dask", "spark")):
        return engine and engine.lower()
    if _from_library(engine, "pyspark"):
        return "spark"
    if _from_library(engine, "distributed", "lupa_dask"):
        return "dask"
    raise ErrorOpcion('Option \'motor\': give "dask", "spark", a SparkSession or a distributed.Client.')


def _refuse_move(home: str, moved: bool) -> None:
    if moved:
        raise ErrorOpcion(
            f"Option 'motor': a {home} frame runs on {home}, since moving it would collect it. "
            "Leave the option out, or pass a path."
        )
