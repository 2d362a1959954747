"""The metrics that only short rules use: types, uniqueness, and conditions on the whole table."""

from __future__ import annotations

import datetime
import math

from pydantic import field_validator

from lupa_dist.columns import Kind
from lupa_dist.errors import did_you_mean
from lupa_dist.predicates import quote_name
from lupa_dist.quality.builtin.base import Builtin, MetricBinding
from lupa_dist.quality.granularity import ROW, TABLE
from lupa_dist.quality.kernels.aggregates import Aggregate, Condition, Freshness, RowCount
from lupa_dist.quality.kernels.duplicates import Duplicates
from lupa_dist.quality.kernels.plans import Plan
from lupa_dist.quality.kernels.types import TYPES, HasType


class Tipo(Builtin):
    factor = "Correctitud sintáctica"

    tipo: str

    @field_validator("tipo")
    @classmethod
    def _exists(cls, given: str) -> str:
        if given not in TYPES:
            raise ValueError(f"no type is called {given!r}. {did_you_mean(given, TYPES)}")
        return given

    def bind(self, to: MetricBinding) -> Plan:
        (field,), form = to.fields, TYPES[self.tipo].form
        return HasType((to.read(field, form) if form and field.kind is Kind.TEXT else field,), self.tipo)


class Unico(Builtin):
    factor, level, orientation, columns = "No-duplicación", ROW, "defecto", (1, math.inf)

    admite_nulos: bool = True
    nulos_iguales: bool = False

    def bind(self, to: MetricBinding) -> Plan:
        return Duplicates(to.fields, skips_nulls=self.admite_nulos, nulls_equal=self.nulos_iguales)


class Filas(Builtin):
    factor, level, columns = "Cobertura", TABLE, (0, 0)

    minimo: int | None = None
    maximo: int | None = None

    def bind(self, to: MetricBinding) -> Plan:
        return RowCount((Aggregate("count", to.predicate("TRUE", "filas")),), self.minimo, self.maximo)


class Frescura(Builtin):
    factor, level = "Actualidad", TABLE

    edad: datetime.timedelta

    def bind(self, to: MetricBinding) -> Plan:
        column = quote_name(to.dated(to.fields[0]).name)
        newest = Aggregate("max", to.predicate(column, "frescura", gives="instant"))
        timed = Aggregate("count", to.predicate(f"CAST({column} AS TIMESTAMP) > CAST({column} AS DATE)", "frescura"))
        return Freshness((newest, timed), self.edad, to.now)


class Agregado(Builtin):
    factor, level, columns = "Integridad intra-entidad", TABLE, (0, 0)

    condicion: str
    margen: float = 0

    def bind(self, to: MetricBinding) -> Plan:
        # It imports sqlglot, which a model without SQL need not wait for.
        from lupa_dist.predicates.aggregates import split_aggregates, widened

        outer, calls = split_aggregates(self.condicion, to.option("agregado"))
        outer = widened(outer, self.margen) if self.margen else outer
        aggregates = []
        for call in calls:
            argument = to.predicate(call.argument, "agregado", gives=call.takes)
            aggregates.append(Aggregate(call.function, argument, call.share, call.written))
        option = "agregado, whose 'tolerancia' needs numbers" if self.margen else "agregado"
        condition = Condition(tuple(aggregates), outer, to.option(option))
        if not to.readings(to.table).open or not to.readings(to.table).asked:
            condition.check(to.table.schema)
        return condition
