"""Result tables in pandas, and results as JSON values."""

from __future__ import annotations

import dataclasses
import datetime
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

DTYPES = {"count": pd.Int64Dtype(), "real": np.dtype(float), "flag": pd.BooleanDtype(), "text": np.dtype(object)}

Layout = Mapping[str, str]
"""The columns of a table, each with a key of `DTYPES`. `text` also holds lists and mappings."""


def layout(declared: str) -> dict[str, str]:
    """From `"name other:count"`; a column is text unless it says otherwise."""
    return {name: kind or "text" for name, _, kind in (word.partition(":") for word in declared.split())}


def table(records: Iterable[Mapping[str, Any]], columns: Layout) -> pd.DataFrame:
    """A table whose columns and types do not depend on its rows."""
    rows = list(records)
    index = pd.RangeIndex(len(rows))
    # pandas is several times slower with text for keys, or with a list for a series of objects.
    cells = (_series([row.get(name) for row in rows], index, kind) for name, kind in columns.items())
    frame = pd.DataFrame(dict(enumerate(cells)), index)
    frame.columns = _header(tuple(columns)).copy(deep=True)
    return frame


def tables(groups: Mapping[str, Sequence[Mapping[str, Any]]], columns: Layout) -> dict[str, pd.DataFrame]:
    """A `table` for each group of records. To cut them from one is far quicker than to build each."""
    joined, found, start = table(chain(*groups.values()), columns), {}, 0
    empty = joined.iloc[:0]
    for name, rows in groups.items():
        found[name] = (joined.iloc[start : start + len(rows)] if rows else empty).copy()
        found[name].index = pd.RangeIndex(len(rows))
        start += len(rows)
    return found


def _series(cells: list[Any], index: pd.Index, kind: str) -> pd.Series:
    return pd.Series(np.fromiter(cells, object, len(cells)) if kind == "text" else cells, index, DTYPES[kind])


@lru_cache(maxsize=256)
def _header(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def records_by(key: str, rows: pd.DataFrame) -> defaultdict[Any, list[dict[str, Any]]]:
    """The `plain` records of a table, by their value in one column."""
    groups = defaultdict(list)
    for record in plain(rows):
        groups[record[key]].append(record)
    return groups


def plain(value: Any) -> Any:
    """A result as strict JSON values: tables become lists of records, and NaN becomes null."""
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, str | int):
        return value
    if isinstance(value, pd.DataFrame):
        columns = [[plain(cell) for cell in series.tolist()] for _, series in value.items()]
        return [dict(zip(map(str, value.columns), row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, BaseModel):
        return plain(value.model_dump())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value.isoformat() if isinstance(value, datetime.date) else str(value)
