"""A predicate bound to the columns of a table."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.arrays import to_polars, whole
from lupa_dist.columns import Field
from lupa_dist.errors import ErrorOpcion
from lupa_dist.predicates.cells import VIEWS, cells_of, inside
from lupa_dist.predicates.terms import Refused, Term
from lupa_dist.text.column_reading import ColumnReading
from lupa_dist.text.readings import Readings, by_distinct

if TYPE_CHECKING:
    from lupa_dist.predicates.pruning import Comparison

Gives = Literal["truth", "number", "instant", "ordered", "value"]
"""What the SQL is taken for. The last two read text as it would be read to order it, or to tell it apart."""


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
    """Those columns, and any other name that it has for one."""
    reads: tuple[Field, ...] = field(repr=False)
    """The columns and struct fields that it names. Text that it reads as anything else has its reading."""
    now: datetime.datetime | None = field(repr=False)
    """What `current_timestamp` stands for, fixed at parsing so that all workers agree."""
    comparisons: tuple[Comparison, ...] = field(repr=False, compare=False)
    """Comparisons of a column with constants that every accepted row meets."""
    gives: Gives = "truth"
    """Anything else makes it an expression, the argument of an aggregate."""

    @classmethod
    def parse(
        cls,
        sql: str,
        schema: pa.Schema,
        option: str,
        readings: Readings | None = None,
        aliases: Sequence[Field] = (),
        gives: Gives = "truth",
    ) -> Predicate:
        """Check the SQL against the schema; `option` is what gave it, for the error.

        A user's table needs `readings`: see `planner.readings.with_readings`.
        """
        # They import sqlglot, which a call without predicates need not wait for.
        from lupa_dist.predicates.pruning import comparisons_of
        from lupa_dist.predicates.translation import Translator

        if not isinstance(sql, str) or not sql.strip():
            raise ErrorOpcion(f'{option}: give a SQL condition as text, such as "edad >= 18".')
        if not len(schema):
            raise ErrorOpcion(f"{option}: the table has no columns.")
        fields = [Field.of(schema, index) for index in range(len(schema))]
        readings = readings or Readings()
        own = Readings(readings.fields, open=readings.open)
        translator = Translator([*fields, *aliases], datetime.datetime.now(datetime.UTC).replace(tzinfo=None), own)
        try:
            tree, _ = translator.translate(sql, gives)
            comparisons = comparisons_of(tree, translator) if gives == "truth" else ()
            columns = tuple(sorted({read.index for read in translator.reads} or {0}))
            now = translator.now if translator.reads_clock else None
            reads = tuple(readings.of(each) if own.knows(each) else each for each in translator.reads)
            named = tuple(each for each in translator.fields if each.index in columns)
            predicate = cls(sql, columns, named, reads, now, comparisons, gives)
            if not (readings.open and own.asked):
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
        expression = _compiled(self.sql, self.fields, self.reads, self.now, self.gives).expr
        arrays = dict(zip(self.columns, map(whole, table.columns), strict=True))
        only = arrays[self.columns[0]]
        if len(arrays) == 1 and isinstance(only, pa.DictionaryArray) and len(only.dictionary) < len(only):
            values = pa.concat_arrays([only.dictionary, pa.nulls(1, only.type.value_type)])
            places = only.indices.cast(pa.int32()).fill_null(len(values) - 1) if only.null_count else only.indices
            return self.evaluate(pa.table({"value": values})).take(places)
        inputs = {name: self._input(name, arrays) for name in set(expression.meta.root_names())}
        truth = pl.DataFrame(inputs).select(expression).to_series().to_arrow()
        return truth if len(truth) == table.num_rows else pa.repeat(truth[0], table.num_rows)

    def unread(self, table: pa.Table) -> np.ndarray:
        """The rows with a cell that it takes for a number, a date or a flag, and that is none, nor missing."""
        arrays = dict(zip(self.columns, map(whole, table.columns), strict=True))
        if not (tests := _compiled(self.sql, self.fields, self.reads, self.now, self.gives).unread_tests):
            return np.zeros(table.num_rows, dtype=bool)
        found = pl.any_horizontal(test.alias(str(n)) for n, test in enumerate(tests))
        inputs = {name: self._input(name, arrays) for name in set(found.meta.root_names())}
        return pl.DataFrame(inputs).select(found).to_series().to_numpy()

    def _input(self, name: str, arrays: Mapping[int, pa.Array]) -> pl.Series:
        place, _, view = name.partition(" ")
        read = self.reads[int(place)]
        if not view:
            return cells_of(arrays[read.index], read)
        reading = read.reading or ColumnReading.unread(read.notation)
        return to_polars(by_distinct(inside(arrays[read.index], read), partial(VIEWS[view], reading)))


@lru_cache(maxsize=1024)
def _compiled(
    sql: str, fields: tuple[Field, ...], reads: tuple[Field, ...], now: datetime.datetime | None, gives: Gives
) -> Term:
    """Each process translates for itself: a pickled Polars expression is tied to one version."""
    from lupa_dist.predicates.translation import Translator

    return Translator(fields, now or datetime.datetime.min, Readings(reads)).translate(sql, gives)[1]
