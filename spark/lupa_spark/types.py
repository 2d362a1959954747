"""Types on their way between Spark and Arrow."""

from __future__ import annotations

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type
from pyspark.sql.types import StructField, StructType


def positional(frame: DataFrame) -> tuple[DataFrame, pa.Schema]:
    """The frame with columns `c0, c1, ...`, and its Arrow schema under the real names.

    Repeated, dotted and backticked names all break `mapInArrow`.
    """
    fields = frame.schema.fields
    schema = pa.schema([(field.name, to_arrow_type(field.dataType)) for field in fields])
    return frame.toDF(*(f"c{i}" for i in range(len(fields)))), schema


def spark_schema(schema: pa.Schema) -> StructType:
    """The Spark form of a portable Arrow schema."""
    return StructType([StructField(f.name, from_arrow_type(f.type, prefer_timestamp_ntz=True)) for f in schema])
