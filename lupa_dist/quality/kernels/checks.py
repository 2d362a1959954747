"""Checks: what gives each row its result. Equal keys need an exchange; every other check sees one chunk."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import from_polars, to_mask, to_polars
from lupa_dist.columns import Field
from lupa_dist.planner import Chunk, Scan
from lupa_dist.predicates import Predicate
from lupa_dist.quality.kernels import values
from lupa_dist.quality.kernels.tally import INVALID, UNREADABLE, ResultCounts
from lupa_dist.quality.kernels.values import Form, by_value, masked, present, spelled
from lupa_dist.validators import run_validator


@dataclass(frozen=True, eq=False, repr=False)
class Check(Scan[ResultCounts], ABC):
    fields: tuple[Field, ...]

    @abstractmethod
    def results(self, chunk: Chunk) -> pa.Array:
        """A boolean or a float for each row; null where the row is not measured."""

    def shared_results(self, chunk: Chunk) -> pa.Array:
        return chunk.shared(self, lambda: self.results(chunk))

    def of(self, chunk: Chunk) -> ResultCounts:
        results = self.shared_results(chunk)
        tally = ResultCounts.of(results)
        if not pa.types.is_boolean(results.type) or not results.false_count:
            return tally
        return replace(tally, failed_unread=int(np.count_nonzero(self.unread(chunk))))

    def unread(self, chunk: Chunk) -> np.ndarray:
        """The rows whose result is no verdict on their values, since a cell is not the number or date it should be."""
        return np.zeros(len(chunk), dtype=bool)

    def complete(self, chunk: Chunk) -> np.ndarray:
        """The rows that have a value in every field."""
        return np.asarray(np.logical_and.reduce([present(chunk, field) for field in self.fields]))


@dataclass(frozen=True, eq=False, repr=False)
class Holds(Check):
    """A SQL condition. Where it is unknown, a row with a null is skipped and any other fails: a cell was unreadable."""

    predicate: Predicate
    skips_nulls: bool = False

    @property
    def columns(self) -> tuple[int, ...]:
        return (*self.predicate.columns, *super().columns)

    def results(self, chunk: Chunk) -> pa.Array:
        truth = chunk.truth(self.predicate)
        if self.skips_nulls:
            return masked(truth, self.complete(chunk))
        return masked(truth, to_mask(truth.is_valid()) | self.complete(chunk)) if truth.null_count else truth

    def unread(self, chunk: Chunk) -> np.ndarray:
        truth = chunk.truth(self.predicate)
        if not truth.null_count:
            return super().unread(chunk)
        unknown = to_mask(truth.is_null()) & self.complete(chunk)
        return unknown & self.predicate.unread(chunk.select(self.predicate.columns))


@dataclass(frozen=True, eq=False, repr=False)
class Where(Check):
    """The rows that a rule is about. As a check, it counts those that it cannot place for an unreadable cell."""

    predicate: Predicate

    @property
    def columns(self) -> tuple[int, ...]:
        return self.predicate.columns

    def rows(self, chunk: Chunk) -> np.ndarray:
        return to_mask(chunk.truth(self.predicate))

    def results(self, chunk: Chunk) -> pa.Array:
        return pa.array(np.full(len(chunk), UNREADABLE), mask=~self.unread(chunk))

    def unread(self, chunk: Chunk) -> np.ndarray:
        unknown = to_mask(chunk.truth(self.predicate).is_null())
        return unknown & self.predicate.unread(chunk.select(self.columns)) if unknown.any() else unknown


@dataclass(frozen=True, eq=False, repr=False)
class Within(Check):
    inner: Check
    where: Where

    def results(self, chunk: Chunk) -> pa.Array:
        return pc.if_else(self.where.rows(chunk), self.inner.results(chunk), None)

    def unread(self, chunk: Chunk) -> np.ndarray:
        return np.asarray(self.inner.unread(chunk) & self.where.rows(chunk))


@dataclass(frozen=True, eq=False, repr=False)
class Listed(Check):
    """The values of the fields are among the constants, which `spelled` and `joined` wrote."""

    forms: tuple[Form, ...]
    constants: pa.Array

    def results(self, chunk: Chunk) -> pa.Array:
        if len(self.fields) == 1:
            found = by_value(
                chunk, self.fields[0], lambda v: pc.is_in(spelled(v, self.fields[0], self.forms[0]), self.constants)
            )
        else:
            pairs = zip(self.fields, self.forms, strict=True)
            found = pc.is_in(joined([spelled_cells(chunk, field, form) for field, form in pairs]), self.constants)
        return masked(found, self.complete(chunk))


def spelled_cells(chunk: Chunk, field: Field, form: Form) -> pa.Array:
    return by_value(chunk, field, lambda distinct: spelled(distinct, field, form))


def joined(texts: list[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*texts, "\x1f")


@dataclass(frozen=True, eq=False, repr=False)
class NotNull(Check):
    disguises: Listed | None
    applies: Holds | None

    def results(self, chunk: Chunk) -> pa.Array:
        filled = present(chunk, self.fields[0])
        if self.disguises:
            filled = filled & ~to_mask(self.disguises.results(chunk))
        if self.applies is None:
            return pa.array(filled)
        unread = self.unread(chunk)
        return masked(filled & ~unread, to_mask(chunk.truth(self.applies.predicate)) | unread)

    def unread(self, chunk: Chunk) -> np.ndarray:
        return self.applies.unread(chunk) if self.applies else super().unread(chunk)


@dataclass(frozen=True, eq=False, repr=False)
class Density(Check):
    weights: tuple[float, ...]

    def results(self, chunk: Chunk) -> pa.Array:
        total = sum(weight * present(chunk, field) for field, weight in zip(self.fields, self.weights, strict=True))
        return pa.array(np.round(np.asarray(total) / sum(self.weights), 12))


@dataclass(frozen=True, eq=False, repr=False)
class Matches(Check):
    regex: str

    def results(self, chunk: Chunk) -> pa.Array:
        def test(distinct: pa.Array) -> pa.Array:
            return from_polars(to_polars(spelled(distinct, self.fields[0])).str.contains(self.regex))

        return masked(values.by_cell_or_value(chunk, self.fields[0], test), self.complete(chunk))


@dataclass(frozen=True, eq=False, repr=False)
class Validates(Check):
    validator: Callable[[Any], Any]

    def results(self, chunk: Chunk) -> pa.Array:
        found = by_value(chunk, self.fields[0], lambda distinct: run_validator(self.validator, distinct))
        return masked(found, self.complete(chunk))


@dataclass(frozen=True, eq=False, repr=False)
class Negated(Check):
    inner: Check

    def results(self, chunk: Chunk) -> pa.Array:
        return pc.invert(self.inner.results(chunk))


@dataclass(frozen=True, eq=False, repr=False)
class RowFunction(Check):
    """The user's function of a pandas frame of the bound columns."""

    function: Callable[[Any], Any]

    def results(self, chunk: Chunk) -> pa.Array:
        if not len(chunk):
            return pa.array([], pa.bool_())
        rows = pa.table({field.name: values.decoded(values.stored(chunk, field)) for field in self.fields})
        answer = pa.array(self.function(rows.to_pandas()), from_pandas=True)
        if len(answer) != len(chunk) or not pa.types.is_boolean(answer.type):
            return pa.array(np.full(len(chunk), INVALID))
        return answer.cast(pa.float64()).fill_null(INVALID) if answer.null_count else answer


@dataclass(frozen=True, eq=False, repr=False)
class Precision(Check):
    error: float | Field | Callable[[Any], Any]
    relative: bool

    def results(self, chunk: Chunk) -> pa.Array:
        x = values.numbers(chunk, self.fields[0])
        error = np.full(len(x), np.nan)
        if isinstance(self.error, Field):
            error = values.numbers(chunk, self.error)
        elif not callable(self.error):
            error[:] = self.error
        elif np.isfinite(x).any():
            error[np.isfinite(x)] = self.error(pa.array(x[np.isfinite(x)]).to_pandas())
        with np.errstate(all="ignore"):
            scores = np.clip(1 - np.where(self.relative | (error == 0), error, error / np.abs(x)), 0, 1)
        scores[np.isnan(x)] = np.nan
        scores[np.isinf(x) | (~np.isnan(x) & ((error < 0) | (self.relative & (error > 1))))] = INVALID
        return masked(scores, self.complete(chunk))

    def unread(self, chunk: Chunk) -> np.ndarray:
        return to_mask(pc.is_nan(self.results(chunk)))


@dataclass(frozen=True, eq=False, repr=False)
class OnDates(Check):
    """A formula of the first field's instants and of further instants, each a constant or a field."""

    formula: Callable[..., np.ndarray]
    others: tuple[Field | np.datetime64, ...]

    @property
    def _dated(self) -> list[Field]:
        return [other for other in (*self.fields, *self.others) if isinstance(other, Field)]

    def complete(self, chunk: Chunk) -> np.ndarray:
        return np.asarray(np.logical_and.reduce([present(chunk, field) for field in self._dated]))

    def results(self, chunk: Chunk) -> pa.Array:
        dates = [values.instants(chunk, o) if isinstance(o, Field) else o for o in (*self.fields, *self.others)]
        with np.errstate(all="ignore"):
            return masked(self.formula(*dates), self.complete(chunk))

    def unread(self, chunk: Chunk) -> np.ndarray:
        no_date = np.logical_or.reduce([np.isnat(values.instants(chunk, field)) for field in self._dated])
        return np.asarray(no_date & self.complete(chunk))


@dataclass(frozen=True, eq=False, repr=False)
class WasRead(Check):
    """False where other checks met a cell that they could not read."""

    readers: tuple[Check, ...]

    def results(self, chunk: Chunk) -> pa.Array:
        return pa.array(~np.logical_or.reduce([each.unread(chunk) for each in self.readers]))


@dataclass(frozen=True, eq=False, repr=False)
class NullsPass(Check):
    inner: Check

    def results(self, chunk: Chunk) -> pa.Array:
        return self.inner.results(chunk).fill_null(True)
