"""Variant values as JSON text, which is what Spark's own reader is asked for."""

from __future__ import annotations

import pyarrow as pa

from lupa_dist.arrays import whole


def is_variant(kind: pa.DataType) -> bool:
    """Delta and Parquet store a variant as a struct of these two binary fields."""
    return pa.types.is_struct(kind) and sorted((child.name, str(child.type)) for child in kind) == [
        ("metadata", "binary"),
        ("value", "binary"),
    ]


def variant_json(array: pa.Array) -> pa.Array:
    import duckdb

    with duckdb.connect(config={"threads": 1}) as connection:
        stored = connection.from_arrow(pa.table({"v": array}))
        decoded = (
            "CASE WHEN v IS NOT NULL THEN coalesce(variant_bytes_to_variant(v.metadata || v.value)::JSON, 'null') END"
        )
        return whole(pa.table(stored.project(decoded)).column(0)).cast(pa.string())
