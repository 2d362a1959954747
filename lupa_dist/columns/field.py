"""A column's name, type and declarations, from the schema."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING

import pyarrow as pa

from lupa_dist.columns.notation import Notation
from lupa_dist.lazy import lazy
from lupa_dist.tags import stored_as

if TYPE_CHECKING:
    from lupa_dist.predicates import Predicate
    from lupa_dist.text.column_reading import ColumnReading

_NO_NOTATION = Notation()


@stored_as("Kind")
class Kind(Enum):
    """The value is the declared type that results show."""

    TEXT = "texto"
    INTEGER = "entero"
    FLOAT = "doble"
    DECIMAL = "decimal"
    BOOLEAN = "logico"
    DATE = "fecha"
    TIMESTAMP = "fecha-hora"
    TIME = "hora"
    DURATION = "duracion"
    BINARY = "binario"
    LIST = "lista"
    MAP = "mapa"
    STRUCT = "estructura"
    NULL = "desconocido"
    OTHER = "otro"


NUMERIC = frozenset({Kind.INTEGER, Kind.FLOAT, Kind.DECIMAL})
CALENDAR = frozenset({Kind.DATE, Kind.TIMESTAMP})
NESTED = frozenset({Kind.LIST, Kind.MAP, Kind.STRUCT})

_KIND_TESTS = {
    Kind.STRUCT: pa.types.is_struct,
    Kind.TEXT: lambda t: str(t) in ("string", "large_string", "string_view"),
    Kind.INTEGER: pa.types.is_integer,
    Kind.FLOAT: pa.types.is_floating,
    Kind.DECIMAL: pa.types.is_decimal,
    Kind.BOOLEAN: pa.types.is_boolean,
    Kind.DATE: pa.types.is_date,
    Kind.TIMESTAMP: pa.types.is_timestamp,
    Kind.TIME: pa.types.is_time,
    Kind.DURATION: pa.types.is_duration,
    Kind.BINARY: lambda t: str(t).startswith(("binary", "large_binary", "fixed_size_binary")),
    Kind.MAP: pa.types.is_map,
    Kind.LIST: lambda t: str(t).startswith(("list", "large_list", "fixed_size_list")),
    Kind.NULL: pa.types.is_null,
}


def value_type(kind: pa.DataType) -> pa.DataType:
    """The type of the values, under any dictionary or extension."""
    if pa.types.is_dictionary(kind):
        return value_type(kind.value_type)
    return value_type(kind.storage_type) if isinstance(kind, pa.BaseExtensionType) else kind


@dataclass(frozen=True)
class Field:
    """A profiled column: a column of the table, or something inside a nested one."""

    name: str
    index: int
    """The position in the table of the column that holds it."""
    type: pa.DataType
    path: tuple[int | str, ...] = ()
    """Steps into that column: the number of a struct field, `elements`, `keys` or `values`."""
    notation: Notation = _NO_NOTATION
    applies: Predicate | None = None
    """The column is measured only where this is true."""
    optional: bool = False
    """The column is measured only where it has a value."""
    reading: ColumnReading | None = None
    """How its text is read, where a predicate or a metric asked for that to be decided."""

    def __hash__(self) -> int:
        """Not of the type, which Arrow hashes by writing all of it as text."""
        return hash((self.name, self.index, self.path))

    @classmethod
    def of(cls, schema: pa.Schema, index: int) -> Field:
        field = schema.field(index)
        return cls(field.name, index, field.type, notation=Notation.of(field))

    @lazy
    def kind(self) -> Kind:
        stored = value_type(self.type)
        return next((kind for kind, test in _KIND_TESTS.items() if test(stored)), Kind.OTHER)

    @property
    def columns(self) -> tuple[int, ...]:
        """The columns of the table that it takes to read this one."""
        return (self.index, *(self.applies.columns if self.applies else ()))

    @property
    def per_row(self) -> bool:
        """Whether it has one value per row, unlike the elements of a list."""
        return all(isinstance(step, int) for step in self.path)

    @property
    def untyped(self) -> bool:
        return self.notation.untyped

    @property
    def declared(self) -> str:
        if pa.types.is_dictionary(self.type) and self.kind is Kind.TEXT:
            return "factor-ordenado" if self.type.ordered else "factor"
        return Kind.FLOAT.value if self.kind is Kind.DECIMAL else self.kind.value

    @lazy
    def divisor(self) -> int:
        """Stored integers over this give the value, in seconds for times and in days for dates."""
        stored = value_type(self.type)
        if self.kind is Kind.DECIMAL:
            return int(10 ** max(0, stored.scale))
        if self.kind in (Kind.TIMESTAMP, Kind.TIME, Kind.DURATION):
            return 10**9 if stored.unit == "ns" else 10**6
        return 1

    @property
    def nanos(self) -> bool:
        return self.divisor == 10**9 and self.kind is not Kind.DECIMAL

    @property
    def title(self) -> str:
        """Its name or, if it has none, its place in the table: `#3`."""
        return self.name if self.name.strip() else f"#{self.index + 1}"

    def plain(self) -> Field:
        """The same column over all rows, whatever was declared of it."""
        return replace(self, applies=None, optional=False) if self.applies or self.optional else self

    def children(self) -> list[Field]:
        stored = value_type(self.type)
        inner: list[tuple[str, int | str, pa.DataType]] = []
        if self.kind is Kind.STRUCT:
            inner = [(f".{child.name}", i, child.type) for i, child in enumerate(stored)]
        elif self.kind is Kind.LIST:
            inner = [("[]", "elements", stored.value_type)]
        elif self.kind is Kind.MAP:
            inner = [("{clave}", "keys", stored.key_type), ("{valor}", "values", stored.item_type)]
        return [
            replace(self, name=self.name + suffix, type=kind, path=(*self.path, step)) for suffix, step, kind in inner
        ]


def fields_of(field: Field) -> Iterator[Field]:
    """The field and everything inside it, parents first."""
    yield field
    for child in field.children():
        yield from fields_of(child)


def fields_in(*schemas: pa.Schema) -> list[Field]:
    """Every column, and everything inside each."""
    columns = (Field.of(schema, index) for schema in schemas for index in range(len(schema)))
    return [field for column in columns for field in fields_of(column)]


def inner_field(schema: pa.Schema, name: str) -> Field | None:
    """What a nested column holds under this name, such as `address.city`, unless a column is called so."""
    holders = (Field.of(schema, i) for i, column in enumerate(schema.names) if name.startswith(column))
    inner = (field for holder in holders for field in fields_of(holder) if field.name == name)
    return None if name in schema.names else next(inner, None)
