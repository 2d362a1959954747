"""The stated limits on what is read, which keep a mistaken input from exhausting memory."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.errors import ErrorEntrada

MAX_COLUMNS = 20_000
"""Fields inside structs, lists and maps count too."""
MAX_DEPTH = 32
MAX_CELL_BYTES = 64 << 20
"""In CSV and JSON, this bounds the whole record."""


def check_columns(count: int, name: str) -> None:
    if count > MAX_COLUMNS:
        raise ErrorEntrada(
            f"{name} has {count:,} columns, nested fields included, and the limit is {MAX_COLUMNS:,}. "
            "Pass a frame with fewer; in a CSV file, check the separator and the line ends."
        )


def too_deep(name: str) -> ErrorEntrada:
    return ErrorEntrada(f"{name} is nested more than {MAX_DEPTH} levels deep, which is the limit. Flatten it first.")


def check_schema(schema: pa.Schema, name: str) -> None:
    count = 0
    for field in schema:
        level, depth = [field.type], 0
        while level:
            if depth > MAX_DEPTH:
                raise too_deep(f"Column {field.name!r} of {name}")
            count += len(level)
            level, depth = [child for kind in level for child in _children(kind)], depth + 1
    check_columns(count, name)


def _children(kind: pa.DataType) -> list[pa.DataType]:
    if pa.types.is_map(kind):
        return [kind.key_type, kind.item_type]
    return [kind.field(i).type for i in range(kind.num_fields)]


def check_cells(table: pa.Table, name: str) -> None:
    """Refuse a text or binary cell past the limit. Only an array that is itself that large is looked into."""
    if table.get_total_buffer_size() <= MAX_CELL_BYTES:
        return
    for field, column in zip(table.schema, table.columns, strict=True):
        if any(_longest(chunk) > MAX_CELL_BYTES for chunk in column.chunks):
            raise ErrorEntrada(
                f"Column {field.name!r} of {name} has a cell of over {MAX_CELL_BYTES >> 20} MiB, which is the limit. "
                "Leave the column out with excluir=."
            )


def _longest(array: pa.Array) -> int:
    if array.get_total_buffer_size() <= MAX_CELL_BYTES:
        return 0
    if str(array.type) in ("string", "large_string", "binary", "large_binary"):
        return int(pc.max(pc.binary_length(array)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return max(map(_longest, array.flatten()), default=0)
    inner = getattr(array, "dictionary", getattr(array, "values", None))
    return 0 if inner is None else _longest(inner)
