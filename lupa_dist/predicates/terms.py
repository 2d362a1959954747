"""Typed expressions, and the conversions that let two of them meet."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import polars as pl
import pyarrow as pa

from lupa_dist.columns import Field, Kind
from lupa_dist.columns.field import CALENDAR, NESTED, NUMERIC, value_type
from lupa_dist.predicates import cells
from lupa_dist.predicates.cells import INSTANT

_OPAQUE = NESTED | {Kind.BINARY, Kind.OTHER}
_EXACT_IN_FLOAT = 2**53
_NOUNS = {
    Kind.TEXT: "text",
    Kind.BOOLEAN: "a boolean",
    Kind.DATE: "a date",
    Kind.TIMESTAMP: "a timestamp",
    Kind.TIME: "a time of day",
    Kind.DURATION: "a duration",
    Kind.NULL: "null",
} | dict.fromkeys(NUMERIC, "a number")
_DTYPES: dict[Kind, Any] = {
    Kind.TEXT: pl.String,
    Kind.BOOLEAN: pl.Boolean,
    Kind.INTEGER: pl.Int64,
    Kind.FLOAT: pl.Float64,
    Kind.DATE: pl.Date,
    Kind.TIMESTAMP: INSTANT,
    Kind.TIME: pl.Time,
    Kind.DURATION: pl.Duration("us"),
}


class Refused(Exception):
    """The SQL is outside the dialect. The message quotes no literal."""


@dataclass(frozen=True, eq=False)
class Term:
    expr: pl.Expr
    kind: Kind
    scale: int = 0
    """Decimal places of a decimal."""
    mark: str | None = None
    """Not None for text from a format without types, which is read as whatever it meets."""
    constant: bool = False
    field: Field | None = None
    """The column, if the term is nothing else."""

    @classmethod
    def of_column(cls, name: str, field: Field) -> Term:
        expr, kind, stored = pl.col(name), field.kind, value_type(field.type)
        if kind is Kind.FLOAT or cells.is_wide_decimal(field):
            return cls(expr.fill_nan(None), Kind.FLOAT, field=field)
        if pa.types.is_uint64(stored):
            return cls(expr.cast(pl.Decimal(38, 0)), Kind.DECIMAL, field=field)
        if kind is Kind.INTEGER:
            return cls(expr.cast(pl.Int64), kind, field=field)
        scale = stored.scale if kind is Kind.DECIMAL else 0
        return cls(expr, kind, scale, field.decimal_mark if kind is Kind.TEXT else None, field=field)

    @classmethod
    def of_value(cls, value: Any, kind: Kind) -> Term:
        return cls(pl.lit(value, _DTYPES.get(kind)), kind, constant=True)

    @classmethod
    def of_number(cls, written: str) -> Term:
        number = Decimal(written)
        if not number.is_finite() or "e" in written.lower() or len(written) > 36:
            return cls.of_value(float(number), Kind.FLOAT)
        scale = len(written.partition(".")[2])
        if not scale and abs(number) < 2**63:
            return cls.of_value(int(number), Kind.INTEGER)
        return cls(pl.lit(number, pl.Decimal(38, scale)), Kind.DECIMAL, scale, constant=True)

    @property
    def value(self) -> Any:
        """The value of a constant."""
        return pl.select(self.expr).item()

    @property
    def described(self) -> str:
        noun = _NOUNS.get(self.kind, "nested or binary")
        return f"{self.field.name!r} ({noun})" if self.field else noun

    @property
    def adapts(self) -> bool:
        """Whether it takes the type of what it meets."""
        return self.kind is Kind.NULL or (self.kind is Kind.TEXT and (self.constant or self.mark is not None))


def derived(expr: pl.Expr, kind: Kind, *inputs: Term, scale: int = 0, mark: str | None = None) -> Term:
    return Term(expr, kind, scale, mark, constant=all(term.constant for term in inputs))


def convert(term: Term, kind: Kind, scale: int = 0) -> Term:
    """The term as another kind, where that loses no meaning. An unreadable cell becomes null."""
    if term.kind is kind and term.scale == scale:
        return term
    dtype = pl.Decimal(38, scale) if kind is Kind.DECIMAL else _DTYPES[kind]
    expr: pl.Expr
    if term.kind is Kind.NULL:
        expr = pl.when(term.expr.is_not_null()).then(pl.lit(None, dtype))
    elif term.kind is Kind.TEXT:
        expr = _read(term, kind).cast(dtype, strict=False)
        if term.constant and term.value is not None and pl.select(expr).item() is None:
            hint = " Write dates as 'YYYY-MM-DD'." if kind in CALENDAR else ""
            raise Refused(f"a quoted value cannot be read as {_NOUNS[kind]}.{hint}")
    elif term.constant and term.kind is Kind.DECIMAL and kind is Kind.FLOAT:
        expr = pl.lit(None if term.value is None else float(term.value), dtype)
    else:
        expr = term.expr.cast(dtype, strict=term.constant)
    return Term(expr, kind, scale, constant=term.constant)


def _read(term: Term, kind: Kind) -> pl.Expr:
    if kind is Kind.FLOAT:
        return cells.read_number(term.expr, term.mark)
    if kind in NUMERIC:
        return cells.plain_number(term.expr, term.mark)
    if kind in CALENDAR:
        return cells.read_instant(term.expr)
    if kind is Kind.TIME:
        clock = term.expr.str.strip_chars().str.replace(r"^(\d\d?:\d\d)$", "${1}:00")
        return clock.str.to_time("%H:%M:%S%.f", strict=False)
    if kind is Kind.BOOLEAN:
        return cells.read_boolean(term.expr)
    raise Refused(f"text cannot be read as {_NOUNS[kind]}. Write INTERVAL 3 HOUR.")


def expect(term: Term, kind: Kind, user: str) -> Term:
    """The term as the argument of `user`. `FLOAT` stands for any number, and `TIMESTAMP` admits dates."""
    family = NUMERIC if kind is Kind.FLOAT else CALENDAR if kind is Kind.TIMESTAMP else {kind}
    if term.kind in family:
        return term
    if not term.adapts:
        raise Refused(f"{user} takes {_NOUNS[kind]}, not {term.described}. Use CAST.")
    return _as_number(term) if kind is Kind.FLOAT else convert(term, kind)


def _as_number(term: Term) -> Term:
    number = convert(term, Kind.FLOAT)
    return Term.of_number(term.value.strip()) if term.constant and number.value is not None else number


def unify(terms: Sequence[Term]) -> list[Term]:
    """The terms in one common type."""
    for term in terms:
        if term.kind in _OPAQUE:
            raise Refused(f"{term.described} can only be tested with IS NULL.")
    firm = [term for term in terms if not term.adapts] or [term for term in terms if term.kind is Kind.TEXT]
    kinds = {term.kind for term in firm} or {Kind.BOOLEAN}
    if kinds <= NUMERIC:
        return _unify_numbers(terms)
    if kinds <= CALENDAR:
        whole_days = all(term.kind is Kind.DATE or _is_midnight(term) for term in terms)
        return [convert(term, Kind.DATE if whole_days else Kind.TIMESTAMP) for term in terms]
    if len(kinds) > 1:
        other = next(term for term in firm if term.kind is not firm[0].kind)
        raise Refused(f"cannot combine {firm[0].described} with {other.described}. Use CAST, or check the quotes.")
    (kind,) = kinds
    return [convert(term, kind) for term in terms]


def _is_midnight(term: Term) -> bool:
    if not term.constant:
        return False
    instant = convert(term, Kind.TIMESTAMP).value
    return instant is None or instant.time() == datetime.time.min


def _unify_numbers(terms: Sequence[Term]) -> list[Term]:
    long_keys = any(t.constant and t.kind is Kind.INTEGER and abs(t.value or 0) > _EXACT_IN_FLOAT for t in terms)
    numbers = [
        convert(term, Kind.DECIMAL, 9)
        if long_keys and term.mark is not None
        else term
        if term.kind is Kind.NULL
        else expect(term, Kind.FLOAT, "a comparison")
        for term in terms
    ]
    kinds = {term.kind for term in numbers}
    if Kind.FLOAT in kinds:
        floats = [convert(term, Kind.FLOAT) for term in numbers]
        if all(term.constant or _is_single(term) for term in numbers) and not all(t.constant for t in numbers):
            return [replace(term, expr=term.expr.cast(pl.Float32)) for term in floats]
        return [replace(term, expr=term.expr.cast(pl.Float64)) for term in floats]
    kind = Kind.DECIMAL if Kind.DECIMAL in kinds else Kind.INTEGER
    return [convert(term, kind, max(term.scale for term in numbers)) for term in numbers]


def _is_single(term: Term) -> bool:
    """A 32-bit column meets constants in its own precision, so that `x = 0.1` finds the 0.1 stored in it."""
    return term.field is not None and pa.types.is_float32(value_type(term.field.type))


def compare(left: Term, right: Term, test: Callable[[pl.Expr, pl.Expr], pl.Expr], *, ordering: bool) -> Term:
    """`test` on the two terms in a common type. Text without a type is ordered as the numbers or dates it spells."""
    if left.kind is right.kind is Kind.TEXT and (left.mark is not None or right.mark is not None):
        if left.mark is not None and right.mark is not None:
            numbers = [convert(term, Kind.FLOAT).expr for term in (left, right)]
            instants = [convert(term, Kind.TIMESTAMP).expr for term in (left, right)]
            mixed = pl.any_horizontal(expr.is_not_null() for expr in numbers + instants) & ordering
            small = (numbers[0].abs() <= _EXACT_IN_FLOAT) | ordering
            expr = (
                pl.when(numbers[0].is_not_null() & numbers[1].is_not_null() & small)
                .then(test(*numbers))
                .when(instants[0].is_not_null() & instants[1].is_not_null())
                .then(test(*instants))
                .when(~mixed)
                .then(test(left.expr, right.expr))
            )
            return derived(expr, Kind.BOOLEAN, left, right)
        if ordering and any(t.constant and pl.select(cells.read_instant(t.expr)).item() for t in (left, right)):
            left, right = convert(left, Kind.TIMESTAMP), convert(right, Kind.TIMESTAMP)
    left, right = unify([left, right])
    return derived(test(left.expr, right.expr), Kind.BOOLEAN, left, right)
