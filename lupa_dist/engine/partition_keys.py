"""One text that names a partition of a Delta table, the same from its rows, its files and its log."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

SEPARATOR = "\x1f"


def names_partitions(kind: pa.DataType) -> bool:
    """Whether every writer and engine spells values of this type alike. Zones and exponents differ."""
    return any(test(kind) for test in (pa.types.is_date, pa.types.is_integer, pa.types.is_boolean, pa.types.is_string))


def partition_keys(columns: Sequence[Any]) -> Any:
    """The key of each row of some Arrow arrays. Null is empty, since Delta does not tell the two apart."""
    return pc.binary_join_element_wise(*(each.cast(pa.string()).fill_null("") for each in columns), SEPARATOR)


def ordered_keys(values: pa.Table) -> list[str]:
    """The distinct keys of some rows, in the order of their values."""
    ordered = values.sort_by([(name, "ascending") for name in values.column_names])
    return list(pc.unique(partition_keys(ordered.columns)).to_pylist())
