"""Typed expressions, and their coercion to a common type."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.columns import Field, Kind
from lupa_dist.columns.field import CALENDAR, NESTED, NUMERIC, value_type
from lupa_dist.columns.notation import Notation
from lupa_dist.predicates import cells
from lupa_dist.predicates.cells import INSTANT
from lupa_dist.text import checks, evidence
from lupa_dist.text.column_reading import MOST_DIGITS, ColumnReading, decide
from lupa_dist.text.dates import are_dates
from lupa_dist.text.readings import Readings, doubt
from lupa_dist.text.values import TextValues

_OPAQUE = NESTED | {Kind.BINARY, Kind.OTHER}
_NOUNS = {
    Kind.TEXT: "text",
    Kind.BOOLEAN: "a boolean",
    Kind.DATE: "a date",
    Kind.TIMESTAMP: "a timestamp",
    Kind.TIME: "a time of day",
    Kind.DURATION: "a duration",
    Kind.NULL: "null",
} | dict.fromkeys(NUMERIC, "a number")
_READ_AS = {Kind.BOOLEAN: "flag", Kind.TIME: "time", Kind.DURATION: "duration"}
_READ_AS |= dict.fromkeys(NUMERIC, "number") | dict.fromkeys(CALENDAR, "date")
_CONSTANTS = ColumnReading.unread(Notation())
_ISO_START = r"^\s*\d{4}[-/]"
_PLAIN_NUMBER = r"(?i)\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)\s*"
_INTEGER_DIGITS = 18
_DERIVED_PLACES = 18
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
class TextSource:
    """A text column. Its reading takes a pass to decide, so it is asked for only where it matters."""

    field: Field
    readings: Readings

    @property
    def reading(self) -> ColumnReading:
        reading = self.readings.of(self.field).reading
        assert reading is not None
        return reading

    def settled(self, wanted: str) -> ColumnReading:
        if problem := doubt(self.readings.of(self.field), wanted):
            raise Refused(problem)
        return self.reading


@dataclass(frozen=True, eq=False)
class Term:
    expr: pl.Expr
    kind: Kind
    scale: int = 0
    """Decimal places of a decimal."""
    source: TextSource | None = None
    """For text, the column that it is or is made of."""
    constant: bool = False
    field: Field | None = None
    """The column, if the term is nothing else."""
    printed: TextSource | None = None
    """For a column of floats that were written as decimals."""
    finite: Term | None = None
    """For text read as floats on account of an infinity, its other values as decimals."""
    stated: bool = False
    """It is the result of a `CAST`: its text is meant as text, and its nulls as nulls."""
    misread: tuple[pl.Expr, ...] = ()
    """For each text that a function made of a column, and that it reads as another type: where that failed."""

    @classmethod
    def of_column(cls, name: str, field: Field, readings: Readings) -> Term:
        expr, kind, stored = pl.col(name), field.kind, value_type(field.type)
        if kind is Kind.FLOAT or cells.is_wide_decimal(field):
            printed = TextSource(field, readings) if field.notation.printed else None
            return cls(expr.fill_nan(None), Kind.FLOAT, field=field, printed=printed)
        if pa.types.is_uint64(stored):
            return cls(expr.cast(pl.Decimal(38, 0)), Kind.DECIMAL, field=field)
        if kind is Kind.INTEGER:
            return cls(expr.cast(pl.Int64), kind, field=field)
        scale = stored.scale if kind is Kind.DECIMAL else 0
        return cls(expr, kind, scale, TextSource(field, readings) if kind is Kind.TEXT else None, field=field)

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
        return self.kind is Kind.NULL or (self.kind is Kind.TEXT and (self.constant or self.source is not None))

    @property
    def as_written(self) -> Term:
        """Floats as the decimals that their file has, where those are short enough to tell."""
        if self.printed is None or (places := self.printed.reading.places) is None:
            return self.finite or self
        return Term(self.expr.cast(pl.String).cast(pl.Decimal(38, places), strict=False), Kind.DECIMAL, places)

    def viewed(self, reading: ColumnReading, view: str, dtype: Any) -> pl.Expr:
        """The text under one of `cells.VIEWS`. A column's is an input of its own, named after both."""
        if self.field is not None:
            return pl.col(f"{self.expr.meta.root_names()[0]} {view}")
        return self.expr.map_batches(partial(cells.viewed, reading, view), dtype, is_elementwise=True)

    @property
    def is_missing(self) -> pl.Expr:
        """Null, or a marker: a declared one, or `N/A` among the numbers or dates of a format without types."""
        if self.source is None or not (self.source.field.untyped or self.source.field.notation.markers):
            return self.expr.is_null()
        return self.viewed(self.source.reading, "missing", pl.Boolean).fill_null(True)

    @property
    def unread_tests(self) -> list[pl.Expr]:
        """One is true wherever it met a cell that it could not read."""
        return [*cells.unread_in(self.expr), *self.misread]

    @property
    def is_unread(self) -> pl.Expr | None:
        """Where it is null on account of a cell that could not be read; None if it never is."""
        tests = [] if self.stated else self.unread_tests
        return self.expr.is_null() & pl.any_horizontal(tests) if tests else None


def unless_unread(expr: pl.Expr, *inputs: Term) -> pl.Expr:
    """For what gives a value to a null. A cell that could not be read is no null, and makes the result unknown."""
    tests = [test for term in inputs if (test := term.is_unread) is not None]
    return pl.when(~pl.any_horizontal(tests)).then(expr) if tests else expr


def derived(expr: pl.Expr, kind: Kind, *inputs: Term, scale: int = 0, source: TextSource | None = None) -> Term:
    misread = tuple({id(test): test for term in inputs for test in term.misread}.values())
    return Term(expr, kind, scale, source, constant=all(term.constant for term in inputs), misread=misread)


def convert(term: Term, kind: Kind, scale: int = 0) -> Term:
    """The term as another kind, where that loses no meaning. An unreadable cell becomes null."""
    if term.source and not term.source.field.untyped and kind is not Kind.TEXT:
        reading = term.source.reading
        if _READ_AS[kind] not in (reading.holds, reading.leans) and not term.source.readings.open:
            raise Refused(f"{term.described} cannot be read as {_NOUNS[kind]}. Use CAST, or check the quotes.")
    return forced(term, kind, scale)


def forced(term: Term, kind: Kind, scale: int = 0) -> Term:
    """`convert`, whatever the column holds."""
    if term.kind is kind and term.scale == scale:
        return term
    dtype = pl.Decimal(38, scale) if kind is Kind.DECIMAL else _DTYPES[kind]
    expr: pl.Expr
    misread = term.misread
    if term.kind is Kind.NULL:
        expr = pl.when(term.expr.is_not_null()).then(pl.lit(None, dtype))
    elif term.kind is Kind.TEXT:
        expr = _read(term, kind).cast(dtype, strict=False)
        if term.source and term.field is None:
            misread += (expr.is_null() & ~term.viewed(term.source.reading, "missing", pl.Boolean).fill_null(True),)
        if term.constant and term.value is not None and pl.select(expr).item() is None:
            hint = " Write dates as 'YYYY-MM-DD'." if kind in CALENDAR else ""
            raise Refused(f"a quoted value cannot be read as {_NOUNS[kind]}.{hint}")
    elif term.constant and term.kind is Kind.DECIMAL and kind is Kind.FLOAT:
        expr = pl.lit(None if term.value is None else float(term.value), dtype)
    else:
        expr = term.expr.cast(dtype, strict=term.constant)
    return Term(expr, kind, scale, constant=term.constant, misread=misread)


def _read(term: Term, kind: Kind) -> pl.Expr:
    source = term.source
    if kind is Kind.TIME:
        return term.viewed(source.reading if source else _CONSTANTS, "time", pl.Time)
    if kind is Kind.BOOLEAN:
        return term.viewed(source.reading if source else _CONSTANTS, "flag", pl.Boolean)
    if kind in CALENDAR and source:
        return term.viewed(source.settled("date"), "instant", INSTANT)
    if kind in CALENDAR:
        return pl.when(term.expr.str.contains(_ISO_START)).then(term.viewed(_CONSTANTS, "instant", INSTANT))
    if kind not in NUMERIC:
        raise Refused(f"text cannot be read as {_NOUNS[kind]}. Write INTERVAL 3 HOUR.")
    if source is None:
        text = term.expr.str.strip_chars()
        return text.cast(pl.Float64, strict=False).fill_nan(None) if kind is Kind.FLOAT else text
    reading = source.settled("number")
    if kind is Kind.FLOAT:
        return term.viewed(reading, "float", pl.Float64)
    is_exact = term.field is not None and reading.places is not None
    return term.viewed(reading, "number" if is_exact else "plain", pl.String)


def expect(term: Term, kind: Kind, user: str) -> Term:
    """The term as the argument of `user`. `FLOAT` stands for any number, and `TIMESTAMP` admits dates."""
    family = NUMERIC if kind is Kind.FLOAT else CALENDAR if kind is Kind.TIMESTAMP else {kind}
    if term.kind in family:
        return term
    if not term.adapts:
        raise Refused(f"{user} takes {_NOUNS[kind]}, not {term.described}. Use CAST.")
    return _as_number(term) if kind is Kind.FLOAT else convert(term, kind)


def _as_number(term: Term, convert: Callable[..., Term] = convert) -> Term:
    """In the narrowest type that holds it exactly. No decimal holds an infinity, but sums use one still."""
    if term.source is None or (reading := term.source.reading).places is None:
        number = convert(term, Kind.FLOAT)
        return Term.of_number(term.value.strip()) if term.constant and number.value is not None else number
    if term.field is None:
        return convert(term, Kind.DECIMAL, min(_DERIVED_PLACES, MOST_DIGITS - reading.digits))
    is_integer = not reading.places and reading.digits <= _INTEGER_DIGITS
    exact = convert(term, Kind.INTEGER if is_integer else Kind.DECIMAL, reading.places)
    return replace(convert(term, Kind.FLOAT), finite=exact) if reading.has_infinite else exact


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
    numbers = [term if term.kind is Kind.NULL else expect(term, Kind.FLOAT, "a comparison") for term in terms]
    kinds = {term.kind for term in numbers}
    if Kind.FLOAT in kinds:
        floats = [convert(term if term.source else n, Kind.FLOAT) for term, n in zip(terms, numbers, strict=True)]
        if all(term.constant or _is_single(term) for term in numbers) and not all(t.constant for t in numbers):
            return [replace(term, expr=term.expr.cast(pl.Float32)) for term in floats]
        return [replace(term, expr=term.expr.cast(pl.Float64)) for term in floats]
    kind = Kind.DECIMAL if Kind.DECIMAL in kinds else Kind.INTEGER
    return [convert(term, kind, max(term.scale for term in numbers)) for term in numbers]


def _is_single(term: Term) -> bool:
    """A 32-bit column meets constants in its own precision, so that `x = 0.1` finds the 0.1 stored in it."""
    return term.field is not None and pa.types.is_float32(value_type(term.field.type))


def compare(left: Term, right: Term, test: Callable[[pl.Expr, pl.Expr], pl.Expr], *, ordering: bool) -> Term:
    """`test` on the two terms in a common type. Two texts meet as the numbers or dates that their columns hold."""
    typed = as_read([left, right], ordering=ordering)
    one, other = unify(typed)
    expr = test(one.expr, other.expr)
    if not ordering and left.kind is right.kind is Kind.TEXT:
        texts = [pl.when(~t.is_missing).then(t.expr) if _has_markers(t, typed) else t.expr for t in (left, right)]
        expr = pl.when(one.expr.is_not_null() & other.expr.is_not_null()).then(expr).otherwise(test(*texts))
        expr = test(*texts) if one.kind is Kind.TEXT else expr
    elif test in (pl.Expr.eq_missing, pl.Expr.ne_missing):
        expr = unless_unread(expr, one, other)
    return derived(expr, Kind.BOOLEAN, left, right, one, other)


def _has_markers(term: Term, typed: Sequence[Term]) -> bool:
    """A constant may name the marker itself, as in `x = 'NA'`."""
    return term.source is not None and not any(each.constant for each in typed)


def as_read(terms: Sequence[Term], *, ordering: bool) -> list[Term]:
    """Terms that are all text, as the numbers, dates or times that they spell; otherwise as they are.

    Text that its source typed is equal as text, but is put in order by what it holds.
    """
    sources = [term.source for term in terms if term.source and (ordering or term.source.field.untyped)]
    constants = [term.value for term in terms if term.constant and term.kind is Kind.TEXT and term.value]
    if not sources or any(term.stated or term.kind not in (Kind.TEXT, Kind.NULL) for term in terms):
        return list(terms)
    spelled = TextValues(pa.array(constants, pa.string())).trimmed
    possible = {
        "number": all(re.fullmatch(_PLAIN_NUMBER, each) for each in constants),
        "date": all(re.match(_ISO_START, each) for each in constants) and are_dates(spelled).all(),
        "time": checks.flagged("hora", spelled).all(),
    }
    is_ranked = ordering and spelled.with_digit.all()
    if not any(possible.values()) and not is_ranked:
        return list(terms)
    readings = [source.reading for source in sources]
    leans = {reading.leans for reading in readings if possible.get(reading.leans)}
    if ordering and constants and possible["date"] and any(source.field.untyped for source in sources):
        leans = {"date"}
    if not ordering:
        is_unsure = all(each.unsure_numbers or each.unsure_dates for each in readings) and not constants
        leans = set() if is_unsure or any(each.spelling_matters and not each.date_keys for each in readings) else leans
    if "date" in leans:
        return [forced(term, Kind.TIMESTAMP) for term in terms]
    if "time" in leans:
        return [forced(term, Kind.TIME) for term in terms]
    if is_ranked and not leans and all(term.source or term.constant for term in terms):
        _check_text_order(sources, constants)
    return [_as_number(term, forced) for term in terms] if leans else list(terms)


def _check_text_order(sources: Sequence[TextSource], constants: Sequence[str]) -> None:
    """`$100` sorts before `$20`. A constant that starts with a year may be shorter than the cells, as `2024-01` is."""
    others = TextValues(pa.array([each for each in constants if not re.match(r"\d{4}(-|$)", each)], pa.string()))
    shapes = {source.reading.shape for source in sources}
    if len(others):
        shapes.add(decide(evidence.all_counts(others, np.ones(len(others), np.int64), ()), Notation()).shape)
    named = [source.field.name for source in sources if source.reading.has_figures]
    if named and (None in shapes or len(shapes) > 1):
        raise Refused(
            f"{named[0]!r} has digits, and its order as text may not be that of its values. Say what they are, with "
            "to_date(x, 'MM/dd/yy') or CAST(replace(x, '$', '') AS DOUBLE). CAST(x AS STRING) keeps the order of text."
        )
