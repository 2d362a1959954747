"""Types on their way between Spark and Arrow."""

from __future__ import annotations

import inspect
from collections import Counter

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type
from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from lupa_dist.columns.geometry_tags import wkb_tags
from lupa_dist.engine.limits import MAX_DEPTH, too_deep

# Spark 4.2 must be told the zone; earlier versions take UTC.
_IN_UTC = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_type).parameters else {}
_CONVERSIONS = {
    "VariantType": lambda column: F.to_json(column),
    "GeometryType": lambda column: F.call_function("st_asbinary", column),
    "GeographyType": lambda column: F.call_function("st_asbinary", column),
    "YearMonthIntervalType": lambda column: column.cast("string"),
    "CalendarIntervalType": lambda column: column.cast("string"),
    "CharType": lambda column: column.cast("string"),
    "VarcharType": lambda column: column.cast("string"),
}
"""Types that Arrow lacks, or gets as their inner bytes. They go by name, since Spark 3.5 has few of them."""


def positional(frame: DataFrame) -> tuple[DataFrame, pa.Schema]:
    """The frame with columns `c0, c1, ...` in types that Arrow has, and its Arrow schema under the real names.

    Repeated, dotted and backticked names all break `mapInArrow`.
    """
    names, kinds = frame.columns, [field.dataType for field in frame.schema.fields]
    tags = [_tags(kind) for kind in kinds]
    frame = frame.toDF(*(f"c{i}" for i in range(len(names))))
    if sum(_needs_converting(kind, f"Column {name!r}") for name, kind in zip(names, kinds, strict=True)):
        frame = frame.select(*(_converted(F.col(f"c{i}"), kind).alias(f"c{i}") for i, kind in enumerate(kinds)))
        kinds = [field.dataType for field in frame.schema.fields]
    types = [to_arrow_type(kind, **_IN_UTC) for kind in kinds]
    return frame, pa.schema(
        pa.field(name, kind, metadata=tag) for name, kind, tag in zip(names, types, tags, strict=True)
    )


def _tags(kind: DataType) -> dict[bytes, bytes] | None:
    srid = getattr(kind, "srid", None)
    return None if srid is None else wkb_tags(f"EPSG:{srid}" if srid > 0 else None)


def spark_schema(schema: pa.Schema) -> StructType:
    """The Spark form of a portable Arrow schema."""
    return StructType([StructField(f.name, from_arrow_type(f.type, prefer_timestamp_ntz=True)) for f in schema])


def _needs_converting(kind: DataType, name: str = "", depth: int = 0) -> bool:
    if depth > MAX_DEPTH:
        raise too_deep(name)
    inner: list[DataType] = []
    odd = type(kind).__name__ in _CONVERSIONS
    if isinstance(kind, StructType):
        inner, odd = [field.dataType for field in kind], not 0 < len(set(kind.names)) == len(kind.names)
    elif isinstance(kind, ArrayType | MapType):
        inner = [kind.elementType] if isinstance(kind, ArrayType) else [kind.keyType, kind.valueType]
    return sum(_needs_converting(child, name, depth + 1) for child in inner) > 0 or odd


def _converted(column: Column, kind: DataType) -> Column:
    if not _needs_converting(kind):
        return column
    if isinstance(kind, ArrayType):
        return F.transform(column, lambda element: _converted(element, kind.elementType))
    if isinstance(kind, MapType):
        column = F.transform_keys(column, lambda key, _: _converted(key, kind.keyType))
        return F.transform_values(column, lambda _, value: _converted(value, kind.valueType))
    if not isinstance(kind, StructType):
        return _CONVERSIONS[type(kind).__name__](column)
    if not kind.names:
        return F.when(column.isNotNull(), F.lit("{}"))
    # A cast renames fields by position, the only way to reach those whose names repeat.
    renamed = column.cast(StructType([StructField(f"f{i}", field.dataType) for i, field in enumerate(kind)]))
    fields = [
        _converted(renamed[f"f{i}"], field.dataType).alias(name)
        for i, (field, name) in enumerate(zip(kind, _distinct(kind.names), strict=True))
    ]
    return F.when(column.isNotNull(), F.struct(*fields))


def _distinct(names: list[str]) -> list[str]:
    """`a, a` as `a, a_2`."""
    seen: Counter[str] = Counter()
    found: list[str] = []
    for name in names:
        seen[name] += 1
        new = name if seen[name] == 1 else f"{name}_{seen[name]}"
        while new in found or (new != name and new in names):
            new += "_"
        found.append(new)
    return found
