"""What a built-in metric is: validated properties that, given a table, say what to compute."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator
from pydantic import Field as Limits

from lupa_dist.columns import Field, Kind
from lupa_dist.columns.field import CALENDAR, NESTED, NUMERIC, inner_field
from lupa_dist.engine import Table
from lupa_dist.errors import ErrorOpcion
from lupa_dist.options import Options
from lupa_dist.predicates import Predicate
from lupa_dist.predicates.predicate import Gives
from lupa_dist.quality.declarations import Normalise
from lupa_dist.quality.granularity import CELL
from lupa_dist.quality.kernels.checks import Listed, joined
from lupa_dist.quality.kernels.values import Form, form_of, held_kind, is_unsure, kind_of, spelled_constants
from lupa_dist.text.distances import Distance, Method
from lupa_dist.text.readings import Readings, doubt

if TYPE_CHECKING:
    from lupa_dist.quality.kernels.plans import Plan
    from lupa_dist.quality.metrics import MetricaInstanciada


def _constants(given: Any) -> list[Any]:
    listed = [given] if isinstance(given, str) or not hasattr(given, "__iter__") else given
    plain = [value.item() if isinstance(value, np.generic) else value for value in listed]
    if isinstance(given, Mapping) or any(isinstance(value, Mapping | list) for value in plain):
        raise ValueError("give a list of values")
    return [
        value
        for value in plain
        if (value is not None and str(value) not in ("nan", "<NA>", "NaT")) or isinstance(value, str)
    ]


Constants = Annotated[list[Any], BeforeValidator(_constants)]


@dataclass(frozen=True)
class MetricBinding:
    """An instance with its tables. Every lookup fails in one line that names the instance."""

    instance: MetricaInstanciada
    tables: Mapping[str, Table]
    reference: Table | None
    now: datetime.datetime
    readings: Callable[[Table], Readings]

    @property
    def table(self) -> Table:
        return self.tables[self.instance.entidad]

    def option(self, name: str) -> str:
        """How an error names the place. A short rule has no options but its own text."""
        return f"Rule {self.instance.nombre!r}" if self.instance.short else f"Metric {self.instance.nombre!r}, {name}"

    def field(self, name: str, option: str = "atributos", table: Table | None = None) -> Field:
        """A column or a struct's field. Without types, even its nulls depend on its reading."""
        table = table or self.table
        found = inner_field(table.schema, name) or Field.of(table.schema, table.position_of(name, self.option(option)))
        if not found.per_row:
            raise ErrorOpcion(f"{self.option(option)}: {name!r} has many values in a row. Bind its column instead.")
        return self.read(found, table=table) if found.untyped else found

    def read(self, field: Field, form: Form = "text", table: Table | None = None) -> Field:
        """The field with its reading, if it is text. That reading must leave no doubt about cells of this form."""
        if field.kind is not Kind.TEXT:
            return field
        field = self.readings(table or self.table).of(field)
        if problem := doubt(field, "date" if form == "instant" else form):
            raise ErrorOpcion(f"{'Rule' if self.instance.short else 'Metric'} {self.instance.nombre!r}: {problem}")
        return field

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(map(self.field, self.instance.measured_columns))

    def _of_kind(self, field: Field, kinds: Collection[Kind], noun: str) -> Field:
        if field.kind not in kinds:
            raise ErrorOpcion(f"{self.option(repr(field.name))}: the column is {field.declared}, and must hold {noun}.")
        return field

    def scalar(self, field: Field) -> Field:
        return self._of_kind(field, set(Kind) - NESTED - {Kind.OTHER}, "single values")

    def numeric(self, field: Field) -> Field:
        field = self.read(field, "number")
        is_read = field.reading and (field.untyped or field.reading.leans == "number" or self.readings(self.table).open)
        return field if is_read else self._of_kind(field, NUMERIC | {Kind.NULL}, "numbers")

    def dated(self, field: Field) -> Field:
        return self.read(self._of_kind(field, CALENDAR | {Kind.TEXT, Kind.NULL}, "dates"), "instant")

    def moment(self, value: Any, option: str) -> Field | np.datetime64:
        if not isinstance(value, str):
            return np.datetime64(value, "us")
        if value[:1].isdigit() and value not in self.table.schema.names:
            raise ErrorOpcion(f"{self.option(option)}: {value!r} is no column, nor a date written as YYYY-MM-DD.")
        return self.dated(self.field(value, option))

    def predicate(self, sql: str, option: str, alias: Field | None = None, gives: Gives = "truth") -> Predicate:
        """`alias` may be called `valor`, unless another column is."""
        schema, readings = self.table.schema, self.readings(self.table)
        aliases = [replace(alias, name="valor", reading=None)] if alias else []
        is_taken = "valor" in map(str.lower, schema.names)
        return Predicate.parse(sql, schema, self.option(option), readings, () if is_taken else aliases, gives)

    def subjects(self, predicate: Predicate) -> tuple[Field, ...]:
        """What a predicate names, with what it takes to tell their nulls."""
        return tuple(self.read(field) if field.untyped else field for field in predicate.reads) or predicate.fields

    def listed(self, fields: Sequence[Field], constants: Sequence[Sequence[Any]]) -> Listed:
        """A check for these constants, a sequence for each field. Text is read as they are."""
        pairs = list(zip(fields, constants, strict=True))
        forms = tuple(
            form_of(map(kind_of, column) if field.kind is Kind.TEXT else [self.scalar(field).kind])
            for field, column in pairs
        )
        read = [f if form == "text" else self.read(f, form) for f, form in zip(fields, forms, strict=True)]
        # Constants given as text meet a column of numbers or dates as they would meet it typed.
        forms = tuple(
            form_of([held_kind(field)]) if form == "text" and not is_unsure(field) else form
            for field, form in zip(read, forms, strict=True)
        )
        texts = [spelled_constants(*each) for each in zip(constants, forms, read, strict=True)]
        return Listed(tuple(read), forms, joined(texts))


class Builtin(Options):
    """The class's name is the metric's, and its fields are the properties."""

    factor: ClassVar[str]
    level: ClassVar[str] = CELL
    result: ClassVar[str] = "booleano"
    orientation: ClassVar[str] = "conformidad"
    columns: ClassVar[tuple[int, float]] = (1, 1)
    """The fewest and the most that it binds."""

    def misfit(self, instance: MetricaInstanciada) -> str | None:
        """Why it cannot be bound like this, as far as names alone tell."""
        fewest, most = self.columns
        if len(instance.entidades) != 1:
            return "binds one table"
        if instance.referencial is not None:
            return "takes no 'referencial'"
        if not fewest <= len(instance.atributos) <= most:
            return "binds one column in 'atributos'" if most == 1 else f"binds {fewest} or more columns in 'atributos'"
        return None

    def bind(self, to: MetricBinding) -> Plan:
        raise NotImplementedError

    def exactly_one(self, *names: str) -> None:
        if sum(getattr(self, name) is not None for name in names) != 1:
            raise ValueError(f"{type(self).__name__} takes exactly one of {', '.join(map(repr, names))}")


class Nearness(Builtin):
    metodo: Method = "jw"
    p: float = Limits(0.1, ge=0, le=0.25)
    umbral: float = Limits(0.10, ge=0)
    normalizar: Normalise = None

    @property
    def distance(self) -> Distance:
        return Distance(self.metodo, self.p)


Function = Callable[[Any], Any]
