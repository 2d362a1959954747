"""Columns of like type cross from the JVM to Python as one array a row.

Spark 4 adds up the size of every column of a batch after each row, which takes longer than writing the row.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from lupa_dist.arrays import conform

Packs = list[list[int]]
"""For each column that Spark sends, the places of the columns that it holds."""

_WHOLE = (T.IntegralType, T.DateType)
_PLAIN = (T.FractionalType, T.BooleanType, T.StringType, T.TimestampType, T.TimestampNTZType)
_FEWEST = 3
_MOST = 32


def packs_of(fields: Sequence[T.StructField], version: str) -> Packs:
    """An array counts as two columns, and a long one is slow to take apart. Spark 3 gains nothing."""
    if version.startswith("3."):
        return [[place] for place in range(len(fields))]
    alike: dict[object, list[int]] = {}
    for place, kind in enumerate(field.dataType for field in fields):
        family = _WHOLE if isinstance(kind, _WHOLE) else kind if isinstance(kind, _PLAIN) else place
        alike.setdefault(family, []).append(place)
    runs = [places[start : start + _MOST] for places in alike.values() for start in range(0, len(places), _MOST)]
    return [pack for run in runs for pack in ([run] if len(run) >= _FEWEST else [[place] for place in run])]


def packed(fields: Sequence[T.StructField], packs: Packs) -> list[Column]:
    def element(field: T.StructField) -> Column | str:
        return F.unix_date(field.name) if isinstance(field.dataType, T.DateType) else field.name

    held = [[fields[place] for place in pack] for pack in packs]
    columns = [F.array(*map(element, some)) if len(some) > 1 else F.col(some[0].name) for some in held]
    return [column.alias(f"p{number}") for number, column in enumerate(columns)]


def unpacked(batch: pa.RecordBatch, packs: Packs, schema: pa.Schema) -> pa.Table:
    """The last cast narrows integers again, and relabels timestamps from the session's zone to UTC."""
    columns: dict[int, pa.Array] = {}
    for pack, column in zip(packs, batch.columns, strict=True):
        if len(pack) == 1:
            columns[pack[0]] = column
            continue
        cells = column.flatten()
        firsts = pa.array(np.arange(0, len(cells), len(pack), dtype=np.int32))
        for offset, place in enumerate(pack):
            taken = cells.slice(offset).take(firsts)
            columns[place] = taken.cast(pa.int32()) if pa.types.is_date(schema.field(place).type) else taken
    return conform(pa.Table.from_arrays([columns[place] for place in range(len(schema))], schema.names), schema)
