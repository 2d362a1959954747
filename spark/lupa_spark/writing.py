"""Writing a frame as Delta through delta-spark."""

from __future__ import annotations

from pyspark.sql import DataFrame

from lupa_dist.engine import WriteMode
from lupa_spark.table import engine_errors


def write_delta(frame: DataFrame, destination: str, mode: WriteMode) -> None:
    writer = frame.write.format("delta").mode(mode)
    with engine_errors():
        (writer.option("overwriteSchema", "true") if mode == "overwrite" else writer).save(destination)
