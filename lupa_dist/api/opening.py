"""From what the user gives to a table on an engine, and back."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa

from lupa_dist.engine import Origin, Source, Table
from lupa_dist.engine.options import RunOptions
from lupa_dist.engine.reading import ReadOptions
from lupa_dist.errors import ErrorEntrada, ErrorOpcion, require

OPENING_OPTIONS = (RunOptions, ReadOptions)
"""The option groups that every function that takes `datos` accepts."""


def open_table(data: Any, options: Mapping[str, Any]) -> Table:
    """Bind the input to its engine. No row is read. Keys of other option groups are ignored."""
    if isinstance(data, Table):
        return data
    run = RunOptions.pick(options)
    wanted = _engine_named(run.motor)
    if _from_library(data, "pyspark") and hasattr(data, "mapInArrow"):
        _refuse_move("Spark", wanted == "dask")
        from lupa_spark.table import SparkTable

        return SparkTable.of_frame(data, Origin("spark"))
    if _from_library(data, "dask", "dask_expr") and hasattr(data, "to_delayed"):
        _refuse_move("Dask", wanted == "spark")
        from lupa_dask.frames import frame_table
        from lupa_dask.scheduler import Scheduler

        return frame_table(data, Scheduler.of(run))
    if isinstance(data, pd.DataFrame | pl.DataFrame | pa.Table):
        from lupa_dask.sources.memory import memory_source

        return bind(memory_source(data), run, wanted or "dask")
    raise ErrorEntrada(
        f"Cannot read a {type(data).__name__}. Give a Spark, Dask, pandas or Polars frame, an Arrow table, "
        "a path or a table name."
    )


def bind(source: Source, run: RunOptions, engine: str) -> Table:
    """A source that Python reads, on either engine."""
    if engine == "spark":
        session = spark_session(run)
        from lupa_spark.table import SparkTable

        return SparkTable.of_source(source, session)
    from lupa_dask.scheduler import Scheduler
    from lupa_dask.table import DaskTable

    return DaskTable.of(source, Scheduler.of(run))


def engine_for_path(run: RunOptions) -> str:
    """The engine asked for; else Spark if a session is active; else Dask."""
    named = _engine_named(run.motor)
    if named or run.planificador:
        return named or "dask"
    sql = sys.modules.get("pyspark.sql")
    return "spark" if sql and sql.SparkSession.getActiveSession() else "dask"


def spark_session(run: RunOptions, *, delta: bool = False) -> Any:
    require("pyspark", "spark", "The Spark engine")
    from lupa_spark.session import get_session

    return get_session(run, delta=delta)


def as_given(table: Table, data: Any) -> Any:
    """The table as the kind of frame that `data` is. For a path or a name, a lazy frame of the engine."""
    if isinstance(data, pd.DataFrame):
        return table.collect().to_pandas()
    if isinstance(data, pl.DataFrame):
        return pl.from_arrow(table.collect())
    return table.collect() if isinstance(data, pa.Table) else table.frame()


def _from_library(value: object, *libraries: str) -> bool:
    return any(kind.__module__.partition(".")[0] in libraries for kind in type(value).__mro__)


def _engine_named(engine: Any) -> str | None:
    if engine is None or (isinstance(engine, str) and engine.lower() in ("dask", "spark")):
        return engine and engine.lower()
    if _from_library(engine, "pyspark"):
        return "spark"
    if _from_library(engine, "distributed"):
        return "dask"
    raise ErrorOpcion('Option \'motor\': give "dask", "spark", a SparkSession or a distributed.Client.')


def _refuse_move(home: str, moved: bool) -> None:
    if moved:
        raise ErrorOpcion(
            f"Option 'motor': a {home} frame runs on {home}, since moving it would collect it. "
            "Leave the option out, or pass a path."
        )
