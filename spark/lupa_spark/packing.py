"""Columns of one type cross from the JVM to Python as one array a row.

Spark 4 adds up the size of every column of a batch after each row, which takes longer than writing the row.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

Packs = list[list[int]]
"""For each column that Spark sends, the places of the columns that it holds."""

_PLAIN = (T.NumericType, T.BooleanType, T.StringType, T.DateType, T.TimestampType, T.TimestampNTZType)
_FEWEST = 3
_MOST = 32


def packs_of(kinds: Sequence[T.DataType], version: str) -> Packs:
    """An array counts as two columns, and a long one is slow to take apart. Spark 3 gains nothing."""
    alike: dict[object, list[int]] = {}
    for place, kind in enumerate(kinds):
        alike.setdefault(kind if isinstance(kind, _PLAIN) and not version.startswith("3.") else place, []).append(place)
    runs = [places[start : start + _MOST] for places in alike.values() for start in range(0, len(places), _MOST)]
    return [pack for run in runs for pack in ([run] if len(run) >= _FEWEST else [[place] for place in run])]


def packed(names: Sequence[str], packs: Packs) -> list[Column]:
    held = [[names[place] for place in pack] for pack in packs]
    return [(F.array(*some) if len(some) > 1 else F.col(some[0])).alias(f"p{i}") for i, some in enumerate(held)]


def unpacked(batch: pa.RecordBatch, packs: Packs) -> pa.Table:
    columns: dict[int, pa.Array] = {}
    for pack, column in zip(packs, batch.columns, strict=True):
        if len(pack) == 1:
            columns[pack[0]] = column
            continue
        cells = column.flatten()
        firsts = pa.array(np.arange(0, len(cells), len(pack), dtype=np.int32))
        columns |= {place: cells.slice(offset).take(firsts) for offset, place in enumerate(pack)}
    return pa.table({str(place): columns[place] for place in range(len(columns))})
