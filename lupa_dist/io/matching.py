"""Schema unification: matching a file's columns with the table's, by name, at every depth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import whole
from lupa_dist.columns.notation import Notation
from lupa_dist.errors import ErrorEntrada
from lupa_dist.io.variant import is_variant, variant_json

PHYSICAL_NAME = b"delta.columnMapping.physicalName"
_MAPPING_ID = b"delta.columnMapping.id"
FIELD_ID = b"PARQUET:field_id"

Key = tuple[str, int]


def keys(names: Iterable[str]) -> list[Key]:
    """Each name with the times that it came before, since names may repeat."""
    seen: Counter[str] = Counter()
    found = []
    for name in names:
        found.append((name, seen[name]))
        seen[name] += 1
    return found


def _tag(field: pa.Field, key: bytes) -> str | None:
    value = (field.metadata or {}).get(key)
    return None if value is None else str(value.decode())


def physical_name(field: pa.Field) -> str:
    """The name under which files hold the field, which Delta's column mapping makes differ from its own."""
    return _tag(field, PHYSICAL_NAME) or str(field.name)


def places(wanted: Sequence[pa.Field], stored: Sequence[pa.Field]) -> list[int | None]:
    """Where each wanted field is among the stored ones: by name, else by its Delta column id."""
    by_name = {key: i for i, key in enumerate(keys(field.name for field in stored))}
    found = [by_name.get(key) for key in keys(map(physical_name, wanted))]
    if None in found:
        by_id = {number: i for i, field in enumerate(stored) if (number := _tag(field, FIELD_ID))}
        for i, field in enumerate(wanted):
            found[i] = by_id.get(_tag(field, _MAPPING_ID) or "") if found[i] is None else found[i]
    return found


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def is_text(kind: pa.DataType) -> bool:
    return str(kind) in ("string", "large_string", "string_view")


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type without what differs from writer to writer: offset widths, nullability, field metadata."""
    if isinstance(kind, pa.BaseExtensionType):
        return plain_type(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), plain_type(kind.value_type), kind.ordered)
    if is_variant(kind):
        return pa.string()
    if pa.types.is_struct(kind):
        return pa.struct([(child.name, plain_type(child.type)) for child in kind])
    if pa.types.is_map(kind):
        return pa.map_(plain_type(kind.key_type), plain_type(kind.item_type))
    if is_list(kind):
        return pa.list_(plain_type(kind.value_type))
    if str(kind) in ("large_binary", "binary_view"):
        return pa.binary()
    return pa.string() if is_text(kind) else kind


def aligned(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """The array as `plain_type(kind)`. Struct fields that it lacks are null."""
    plain = plain_type(kind)
    if array.type == plain and plain.equals(kind, check_metadata=True):
        return array
    if isinstance(array, pa.ExtensionArray):
        return aligned(array.storage, kind)
    if is_variant(array.type):
        return variant_json(array)
    if pa.types.is_null(array.type):
        return pa.nulls(len(array), plain)
    if isinstance(kind, pa.BaseExtensionType):
        kind = kind.storage_type
    if pa.types.is_struct(plain) and len(plain):
        stored = array.flatten()
        children = [
            pa.nulls(len(array), plain_type(field.type)) if i is None else aligned(stored[i], field.type)
            for field, i in zip(kind, places(list(kind), list(array.type)), strict=True)
        ]
        return pa.StructArray.from_arrays(children, fields=list(plain), mask=array.is_null())
    if pa.types.is_map(plain) or (is_list(plain) and not pa.types.is_fixed_size_list(array.type)):
        return _aligned_elements(array, kind)
    if pa.types.is_dictionary(array.type) and not pa.types.is_dictionary(plain):
        array = array.dictionary_decode()
    return array.cast(plain)


def _aligned_elements(array: pa.Array, kind: pa.DataType) -> pa.Array:
    # A null offset makes a null list; the last offset closes the last list.
    nulls = pa.concat_arrays([array.is_null(), pa.array([False])])
    offsets = pc.if_else(nulls, None, array.offsets.cast(pa.int32()))
    if not pa.types.is_map(kind):
        return pa.ListArray.from_arrays(offsets, aligned(array.values, kind.value_type))
    names, items = (whole(child) for child in array.values.flatten())
    return pa.MapArray.from_arrays(offsets, aligned(names, kind.key_type), aligned(items, kind.item_type))


def united(schemas: Sequence[tuple[str, pa.Schema]]) -> pa.Schema:
    """Every column of these named files, in order of appearance, in a type that holds it in all of them."""
    fields: dict[Key, tuple[str, pa.Field]] = {}
    notations: dict[Key, list[Notation]] = {}
    previous = None
    for file, schema in schemas:
        if previous is not None and schema.equals(previous, check_metadata=True):
            continue
        previous = schema
        for key, field in zip(keys(schema.names), schema, strict=True):
            field = pa.field(field.name, plain_type(field.type), metadata=field.metadata)
            first, held = fields.setdefault(key, (file, field))
            notations.setdefault(key, []).append(Notation.of(field))
            if field.metadata:
                fields[key] = first, (held := held.with_metadata(field.metadata))
            if held.type == field.type:
                continue
            common = common_type(held.type, field.type)
            if common is None:
                raise ErrorEntrada(
                    f"The schemas clash: column {field.name!r} is {held.type} in {first} but {field.type} in {file}. "
                    "Rewrite one of the files, or read them apart."
                )
            fields[key] = (file, field) if pa.types.is_null(held.type) else (first, held.with_type(common))
    return pa.schema([Notation.united(notations[key]).on(field) for key, (_, field) in fields.items()])


def common_type(*kinds: pa.DataType) -> pa.DataType | None:
    """The type that holds both; None if there is none."""
    if any(pa.types.is_null(kind) for kind in kinds):
        return next((kind for kind in kinds if not pa.types.is_null(kind)), pa.null())
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
    if any(map(pa.types.is_decimal, plain)):
        # Arrow would leave no room for the decimals beside an integer's digits.
        plain = [pa.decimal128(20, 0) if pa.types.is_integer(kind) else kind for kind in plain]
    schemas = [pa.schema([("x", kind)]) for kind in plain]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return None
