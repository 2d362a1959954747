"""Aggregates of a table, and the conditions on them. No order of rows changes one."""

from __future__ import annotations

import datetime
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask, to_numpy, to_polars
from lupa_dist.columns import Column, Field
from lupa_dist.columns.grouping import group_rows
from lupa_dist.errors import ErrorOpcion
from lupa_dist.planner import Chunk, Exchange, ReadsColumns, Scan, Task
from lupa_dist.predicates import Predicate
from lupa_dist.quality.kernels.checks import Where
from lupa_dist.quality.kernels.keys import counted, lanes
from lupa_dist.quality.kernels.tally import ResultCounts
from lupa_dist.states.exact import ExactSums, RoundedCounts

_WIDE, _OF_A_FLOAT = Context(prec=76), Context(prec=15)
"""A float result keeps 15 digits, so that the floats 0.1 and 0.2 sum to what those decimals do."""


@dataclass(frozen=True, repr=False)
class Totals:
    type: pa.DataType
    n: int
    unreadable: int
    infinite: int
    sums: ExactSums
    ends: tuple[Any, ...]
    """The least and the greatest value, if there are any."""
    counts: RoundedCounts

    def merge(self, other: Totals) -> Totals:
        ends = (*self.ends, *other.ends)
        return Totals(
            self.type,
            self.n + other.n,
            self.unreadable + other.unreadable,
            self.infinite + other.infinite,
            self.sums.merge(other.sums),
            (min(ends), max(ends)) if ends else (),
            self.counts.merge(other.counts),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Aggregate(Scan[Totals]):
    function: str
    argument: Predicate
    share: float = 0.5
    written: str = ""
    where: Where | None = None

    @property
    def columns(self) -> tuple[int, ...]:
        return (*self.argument.columns, *super().columns)

    def values(self, chunk: Chunk) -> tuple[pa.Array, int]:
        """Those that are not null, and how many rows have none on account of a cell that could not be read."""
        values, rows = chunk.truth(self.argument), chunk.select(self.argument.columns)
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, values)
        wanted = self.where.rows(chunk) if self.where else np.ones(len(chunk), dtype=bool)
        lacking = wanted & to_mask(values.is_null())
        unread = int(self.argument.unread(rows.filter(lacking)).sum()) if lacking.any() else 0
        return pc.filter(values, wanted & ~lacking), unread

    def of(self, chunk: Chunk) -> Totals:
        (values, unread), function = self.values(chunk), self.function
        n, finite = values.true_count if function == "count" else len(values), values
        ends: tuple[Any, ...] = ()
        if function in ("min", "max"):
            ends = (to_polars(values).min(), to_polars(values).max()) if n else ()
        elif pa.types.is_floating(values.type) and function != "distinct":
            finite = values.filter(pc.is_finite(values))
        sums = ExactSums.of(finite, function == "stddev") if function in ("sum", "avg", "stddev") else ExactSums()
        ranked = to_numpy(finite.cast(pa.float64(), safe=False)) if function == "percentile" else np.empty(0)
        return Totals(values.type, n, unread, len(values) - len(finite), sums, ends, RoundedCounts.of(ranked))

    @property
    def task(self) -> Task[Any]:
        """What gives the state for `result`, beside the totals."""
        return CountDistinct(self) if self.function == "distinct" else self

    def result(self, totals: Totals, state: Any) -> pa.Scalar:
        """Null where there are too few values, or an infinite one."""
        n, total, kind = totals.n, totals.sums.total, totals.type
        if self.function in ("count", "distinct"):
            return pa.scalar(n if self.function == "count" else state.n, pa.int64())
        if self.function in ("min", "max"):
            return pa.scalar(totals.ends[self.function == "max"] if n else None, kind)
        if n <= (self.function == "stddev") or totals.infinite:
            return pa.scalar(None, pa.float64())
        if self.function == "sum" and not pa.types.is_floating(kind):
            return pa.scalar(_decimal(total))
        if self.function == "percentile":
            value = Decimal(totals.counts.quantile(self.share))
        elif self.function == "stddev":
            value = _decimal((totals.sums.squares - total**2 / n) / (n - 1)).sqrt(_WIDE)
        else:
            value = _decimal(total if self.function == "sum" else total / n)
        return pa.scalar(float(_OF_A_FLOAT.plus(value)))


def _decimal(value: Fraction) -> Decimal:
    return _WIDE.divide(value.numerator, value.denominator)


@dataclass(frozen=True, eq=False, repr=False)
class CountDistinct(Exchange[ResultCounts]):
    aggregate: Aggregate

    def emit(self, chunk: Chunk) -> pa.Table:
        values, _ = self.aggregate.values(chunk)
        hashes = Column(Field("value", 0, values.type), values).hashes()
        return counted(hashes, np.ones(len(values), dtype=bool))

    def reduce(self, rows: pa.Table) -> ResultCounts:
        return ResultCounts.of_flags(len(group_rows(*lanes(rows))), 0)


@dataclass(frozen=True, eq=False, repr=False)
class TableCheck(ReadsColumns, ABC):
    aggregates: tuple[Aggregate, ...]

    @abstractmethod
    def holds(self, results: Sequence[pa.Scalar]) -> bool | None:
        """On the result of each aggregate; None if they do not decide it."""


@dataclass(frozen=True, eq=False, repr=False)
class RowCount(TableCheck):
    fewest: int | None
    most: int | None

    def holds(self, results: Sequence[pa.Scalar]) -> bool:
        n = results[0].as_py()
        return bool(n >= (self.fewest or 0) and (self.most is None or n <= self.most))


@dataclass(frozen=True, eq=False, repr=False)
class Freshness(TableCheck):
    """Its aggregates are the newest instant, and the count of those that are no midnight."""

    limit: datetime.timedelta
    now: datetime.datetime

    def age(self, results: Sequence[pa.Scalar]) -> datetime.timedelta:
        """In whole days, for a column of days."""
        age: datetime.timedelta = self.now - results[0].as_py()
        return age if results[1].as_py() else datetime.timedelta(days=age.days)

    def holds(self, results: Sequence[pa.Scalar]) -> bool | None:
        return self.age(results) <= self.limit if results[0].is_valid else None


@dataclass(frozen=True, eq=False, repr=False)
class Condition(TableCheck):
    sql: str
    """On the columns `a0`, `a1`... of the aggregates."""
    option: str

    def holds(self, results: Sequence[pa.Scalar]) -> bool | None:
        row = pa.table({f"a{place}": pa.repeat(result, 1) for place, result in enumerate(results)})
        try:
            predicate = Predicate.parse(self.sql, row.schema, self.option)
        except ErrorOpcion as error:
            raise ErrorOpcion(re.sub(r"'a\d+'", "an aggregate", str(error))) from None
        met: bool | None = predicate.evaluate(row.select(predicate.columns))[0].as_py()
        return met

    def check(self, schema: pa.Schema) -> None:
        """Raise, before any row is read, if the aggregates do not fit the condition."""
        columns = sorted(self.columns)
        empty = Chunk(pa.schema([schema.field(index) for index in columns]).empty_table(), columns)
        self.holds([each.result(each.of(empty), ResultCounts()) for each in self.aggregates])
