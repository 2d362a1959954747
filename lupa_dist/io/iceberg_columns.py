"""Reading a Parquet file under an Iceberg schema: fields are matched by id, whatever they were called."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from lupa_dist.errors import ErrorEntrada
from lupa_dist.io.matching import FIELD_ID, PHYSICAL_NAME, aligned, is_list, is_text, plain_type
from lupa_dist.io.parquet import ParquetBlock

NameMapping = Sequence[Mapping[str, Any]]
"""The table's `schema.name-mapping.default`, or a level of it: the ids of fields in files that have none."""


def field_id(field: pa.Field) -> int | None:
    number = int((field.metadata or {}).get(FIELD_ID, -1))
    return None if number < 0 else number


@dataclass(frozen=True, repr=False)
class Projection:
    mapping: NameMapping
    defaults: Mapping[int, Any]
    """By field id, the value where a file lacks the field: that of its partition, or the field's initial default."""

    def read(self, block: ParquetBlock, fields: Sequence[pa.Field]) -> Iterator[pa.Table]:
        """The block's rows, with these fields."""
        found: dict[int, tuple[int, pa.DataType]] = {}

        def choose(stored: pa.Schema) -> list[int]:
            if not self.mapping and all(field_id(each) is None for each in stored):
                raise ErrorEntrada(
                    f"{block.file.name} has no field ids, and its Iceberg table has no name mapping. "
                    "Set the table's schema.name-mapping.default."
                )
            places = _places(list(stored), self.mapping)
            wanted = {i: places[key] for i, field in enumerate(fields) if (key := field_id(field)) in places}
            chosen = sorted(place for place, _ in wanted.values())
            slots = {place: slot for slot, place in enumerate(chosen)}
            for i, (place, mapping) in wanted.items():
                found[i] = slots[place], self._as_stored(fields[i].type, stored.field(place).type, mapping)
            return chosen or [0]

        for table in block.read(choose):
            columns = [
                _converted(table.column(found[i][0]), found[i][1]) if i in found else self._filled(field, len(table))
                for i, field in enumerate(fields)
            ]
            yield pa.Table.from_arrays(columns, names=[field.name for field in fields])

    def _filled(self, field: pa.Field, rows: int) -> pa.Array:
        value, kind = self.defaults.get(field_id(field) or 0), plain_type(field.type)
        return pa.nulls(rows, kind) if value is None else pa.repeat(pa.scalar(value, kind), rows)

    def _as_stored(self, kind: pa.DataType, stored: pa.DataType, mapping: NameMapping) -> pa.DataType:
        """The type, with each struct field marked with the name that it has in the file."""
        inner = {name: each.get("fields", ()) for each in mapping for name in each["names"]}
        if pa.types.is_map(kind):
            key = self._as_stored(kind.key_type, stored.key_type, inner.get("key", ()))
            return pa.map_(key, self._as_stored(kind.item_type, stored.item_type, inner.get("value", ())))
        if is_list(kind):
            return pa.list_(self._as_stored(kind.value_type, stored.value_type, inner.get("element", ())))
        if not pa.types.is_struct(kind):
            return kind
        places, children = _places(list(stored), mapping), []
        for child in kind:
            if (key := field_id(child)) in places:
                own = stored.field(places[key][0])
                name, child_type = own.name, self._as_stored(child.type, own.type, places[key][1])
            elif self.defaults.get(key or 0) is None:
                name, child_type = "\0absent", plain_type(child.type)
            else:
                raise ErrorEntrada(
                    f"The nested Iceberg field {child.name!r} has a default value, which is not read from a path. "
                    'Give the name of the table in a Spark catalogue, with motor="spark".'
                )
            children.append(pa.field(child.name, child_type, metadata={PHYSICAL_NAME: name}))
        return pa.struct(children)


def _places(stored: Sequence[pa.Field], mapping: NameMapping) -> dict[int | None, tuple[int, NameMapping]]:
    """By field id, its position among the stored fields and the name mapping of its children."""
    named = {name: each for each in mapping for name in each["names"]}
    has_ids = any(field_id(field) is not None for field in stored)
    found: dict[int | None, tuple[int, NameMapping]] = {}
    for place, field in enumerate(stored):
        mapped = named.get(field.name, {})
        found[field_id(field) if has_ids else mapped.get("field-id")] = place, mapped.get("fields", ())
    return found


def _converted(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    if is_text(kind) and pa.types.is_dictionary(column.type):
        return column
    return pa.chunked_array([aligned(chunk, kind) for chunk in column.chunks], plain_type(kind))
