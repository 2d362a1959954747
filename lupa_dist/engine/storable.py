"""What a Delta table can hold, and the refusals that both engines' writers share."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from lupa_dist.arrays import conform
from lupa_dist.engine.portable import portable_schema
from lupa_dist.errors import ErrorAlmacen

_NEED_MAPPING = frozenset(" ,;{}()\n\t=")


def _levels(fields: list[pa.Field]) -> Iterator[list[pa.Field]]:
    yield fields
    for field in fields:
        yield from _levels([field.type.field(i) for i in range(field.type.num_fields)])


def check_storable(schema: pa.Schema) -> None:
    for level in _levels(list(portable_schema(schema))):
        seen: set[str] = set()
        for field in level:
            if not field.name or field.name.lower() in seen:
                raise ErrorAlmacen(
                    f"Delta cannot hold the column name {field.name!r}: it is empty, or repeats but for letter case. "
                    "Rename it, as normalizar_nombres does."
                )
            seen.add(field.name.lower())
            kind = field.type
            if pa.types.is_duration(kind) or pa.types.is_decimal256(kind) or pa.types.is_interval(kind):
                raise ErrorAlmacen(f"Delta has no type for {field.name!r} ({kind}). Cast it, or write Parquet.")


def needs_column_mapping(names: list[str]) -> bool:
    """Whether Spark writes these names to Delta only under column mapping."""
    return any(_NEED_MAPPING.intersection(name) for name in names)


def stored(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The rows in the types of a portable schema. Nothing is rounded to fit."""
    try:
        return conform(rows, schema)
    except pa.ArrowInvalid:
        raise ErrorAlmacen(
            "A column holds values that Delta would round, such as nanoseconds. Cast it, or write Parquet."
        ) from None


def already_there(place: str) -> ErrorAlmacen:
    return ErrorAlmacen(f"{place} already exists. Choose another place, or pass sobrescribir=True (--sobrescribir).")


def not_a_table(place: str) -> ErrorAlmacen:
    return ErrorAlmacen(f"{place} holds files that are not a Delta table, and is never replaced. Choose another place.")
