"""A predicate bound to the columns of a table."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import polars as pl
import pyarrow as pa

from lupa_dist.arrays import whole
from lupa_dist.columns import Field
from lupa_dist.errors import ErrorOpcion
from lupa_dist.predicates.cells import cells_of
from lupa_dist.predicates.terms import Refused

Comparison = tuple[int, Any, tuple[Any, ...]]


@dataclass(frozen=True)
class Predicate:
    """A SQL condition on one row. Its `repr` leaves the SQL out, since a literal may be a protected value.

    >>> table = pa.table({"name": ["a", "b", "c"], "age": [17, 40, None]})
    >>> adult = Predicate.parse("age >= 18", table.schema, "donde")
    >>> adult.evaluate(table.select(adult.columns)).to_pylist()
    [False, True, None]
    """

    sql: str = field(repr=False)
    columns: tuple[int, ...]
    """Positions in the schema of the columns that it reads; at least one."""
    fields: tuple[Field, ...] = field(repr=False)
    now: datetime.datetime | None = field(repr=False)
    """What `current_timestamp` stands for, fixed at parsing so that all workers agree."""
    comparisons: tuple[Comparison, ...] = field(repr=False, compare=False)
    """Comparisons of a column with constants that every accepted row meets."""

    @classmethod
    def parse(cls, sql: str, schema: pa.Schema, option: str) -> Predicate:
        """Check the SQL against the schema; `option` is what gave it, for the error."""
        from lupa_dist.predicates.pruning import comparisons_of
        from lupa_dist.predicates.translation import Translator

        if not isinstance(sql, str) or not sql.strip():
            raise ErrorOpcion(f'{option}: give a SQL condition as text, such as "edad >= 18".')
        if not len(schema):
            raise ErrorOpcion(f"{option}: the table has no columns.")
        fields = [Field.of(schema, index) for index in range(len(schema))]
        translator = Translator(fields, datetime.datetime.now(datetime.UTC).replace(tzinfo=None))
        try:
            tree, _ = translator.condition(sql)
            comparisons = comparisons_of(tree, translator)
            columns = tuple(sorted({read.index for read in translator.reads} or {0}))
            now = translator.now if translator.reads_clock else None
            predicate = cls(sql, columns, tuple(fields[i] for i in columns), now, comparisons)
            predicate.evaluate(pa.table({str(i): pa.nulls(1, fields[i].type) for i in columns}))
        except Refused as error:
            raise ErrorOpcion(f"{option}: {error}") from None
        except RecursionError:
            raise ErrorOpcion(f"{option}: the condition is nested too deeply. Use IN for a list of values.") from None
        except (pl.exceptions.PolarsError, ArithmeticError):
            raise ErrorOpcion(f"{option}: a constant is out of range, or the types do not combine. Use CAST.") from None
        return predicate

    def evaluate(self, table: pa.Table) -> pa.BooleanArray:
        """True, false or null for each row of `table`, which holds exactly `columns`, under any names."""
        expression, reads = _compiled(self.sql, self.fields, self.now)
        arrays = dict(zip(self.columns, map(whole, table.columns), strict=True))
        only = arrays[self.columns[0]]
        if len(arrays) == 1 and isinstance(only, pa.DictionaryArray) and len(only.dictionary) < len(only):
            values = pa.concat_arrays([only.dictionary, pa.nulls(1, only.type.value_type)])
            places = only.indices.cast(pa.int32()).fill_null(len(values) - 1) if only.null_count else only.indices
            return self.evaluate(pa.table({"value": values})).take(places)
        frame = pl.DataFrame({str(place): cells_of(arrays[read.index], read) for place, read in enumerate(reads)})
        truth = frame.select(expression).to_series().to_arrow()
        return truth if len(truth) == table.num_rows else pa.repeat(truth[0], table.num_rows)


@lru_cache(maxsize=1024)
def _compiled(sql: str, fields: tuple[Field, ...], now: datetime.datetime | None) -> tuple[pl.Expr, list[Field]]:
    """Each process translates for itself: a pickled Polars expression is tied to one version."""
    from lupa_dist.predicates.translation import Translator

    translator = Translator(fields, now or datetime.datetime.min)
    return translator.condition(sql)[1], translator.reads
