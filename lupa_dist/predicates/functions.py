"""The functions of the dialect. Each looks at one row alone."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import polars as pl

from lupa_dist.columns import Kind
from lupa_dist.columns.field import CALENDAR, NUMERIC
from lupa_dist.predicates.arithmetic import as_float, calculate
from lupa_dist.predicates.terms import (
    Refused,
    Term,
    as_read,
    compare,
    convert,
    derived,
    expect,
    forced,
    unify,
    unless_unread,
)

_FORMAT_LETTERS = {"yyyy": "%Y", "yy": "%y", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_FORMAT_LETTERS |= {"HH": "%H", "H": "%H", "mm": "%M", "ss": "%S", "'T'": "T", "%": "%%"}
DATE_PARTS = ("year", "quarter", "month", "day", "hour", "minute", "second")


def constant(term: Term, kind: Kind, user: str) -> Any:
    if not term.constant or term.kind is not kind or term.value is None:
        raise Refused(f"{user} takes a constant {'text' if kind is Kind.TEXT else 'whole number'} there.")
    return term.value


def _text(term: Term, user: str) -> pl.Expr:
    return expect(term, Kind.TEXT, user).expr


def _on_text(name: str, kind: Kind, apply: Callable[..., pl.Expr], arity: int, *terms: Term) -> Term:
    if len(terms) != arity:
        raise TypeError(name)
    return derived(
        apply(*(_text(term, name).str if i == 0 else _text(term, name) for i, term in enumerate(terms))), kind, *terms
    )


def _trim(method: str, term: Term, characters: Term | None = None) -> Term:
    removed = None if characters is None else constant(characters, Kind.TEXT, "trim")
    return derived(getattr(_text(term, "trim").str, method)(removed), Kind.TEXT, term, source=term.source)


def _substring(term: Term, start: Term, length: Term | None = None) -> Term:
    first = constant(start, Kind.INTEGER, "substring")
    count = None if length is None else max(0, constant(length, Kind.INTEGER, "substring"))
    return derived(_text(term, "substring").str.slice(first - (first > 0), count), Kind.TEXT, term, source=term.source)


def _end(method: str, term: Term, length: Term) -> Term:
    count = max(0, constant(length, Kind.INTEGER, "left or right"))
    return derived(getattr(_text(term, "left or right").str, method)(count), Kind.TEXT, term, source=term.source)


def _replace(term: Term, old: Term, new: Term) -> Term:
    found, put = (constant(each, Kind.TEXT, "replace") for each in (old, new))
    text = _text(term, "replace")
    return derived(
        text.str.replace_all(found, put, literal=True) if found else text, Kind.TEXT, term, source=term.source
    )


def concat(first: Term, *rest: Term) -> Term:
    terms = (first, *rest)
    return derived(pl.concat_str(cast(term, Kind.TEXT).expr for term in terms), Kind.TEXT, *terms)


def regex_problem(pattern: str) -> str | None:
    """Why the regular expression is not valid, without quoting it."""
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.PolarsError as error:
        reasons = re.findall(r"^error: (.*)$", str(error), re.MULTILINE)
        return f"the regular expression is not valid: {reasons[-1] if reasons else 'it is too large'}."
    return None


def matches(term: Term, pattern: Term) -> Term:
    regex = constant(pattern, Kind.TEXT, "RLIKE")
    if problem := regex_problem(regex):
        raise Refused(problem)
    return derived(_text(term, "RLIKE").str.contains(regex), Kind.BOOLEAN, term)


def like(term: Term, pattern: Term, escape: str, *, any_case: bool) -> Term:
    pieces = re.findall(f"{re.escape(escape)}.|.", constant(pattern, Kind.TEXT, "LIKE"), re.DOTALL)
    regex = "".join({"%": ".*", "_": "."}.get(piece) or pl.escape_regex(piece[-1]) for piece in pieces)
    return derived(_text(term, "LIKE").str.contains(f"(?s{'i' * any_case})^{regex}$"), Kind.BOOLEAN, term)


def _pick(apply: Callable[..., pl.Expr], terms: Sequence[Term], alike: Sequence[Term]) -> Term:
    """A choice that passes over nulls. A cell that could not be read is no null, and makes the result unknown."""
    pairs = list(zip(terms, alike, strict=True))
    result = apply(*(pl.when(~term.is_missing).then(same.expr) for term, same in pairs))
    for term, same in pairs:
        if term.source and same.kind is not Kind.TEXT:
            result = pl.when(same.expr.is_not_null() | term.is_missing).then(result)
    result = unless_unread(result, *(term for term in terms if not term.source))
    return _like(result, terms, alike)


def _like(expr: pl.Expr, inputs: Sequence[Term], alike: Sequence[Term]) -> Term:
    source = next((term.source for term in alike if term.source), None)
    return derived(expr, alike[0].kind, *inputs, *alike, scale=alike[0].scale, source=source)


def _coalesce(first: Term, *rest: Term) -> Term:
    return _pick(pl.coalesce, (first, *rest), _mixed((first, *rest)))


def _mixed(terms: Sequence[Term]) -> list[Term]:
    """Each column has its own marks and order of dates, so several are read before one is chosen."""
    several = sum(bool(term.source and term.source.field.untyped) for term in terms) > 1
    return unify(as_read(terms, ordering=False) if several else terms)


def _extreme(apply: Callable[..., pl.Expr], first: Term, *rest: Term) -> Term:
    return _pick(apply, (first, *rest), unify(as_read((first, *rest), ordering=True)))


def case(conditions: list[Term], values: list[Term]) -> Term:
    """The value of the first true condition; the last value if there is none.

    It is unknown where a condition met a cell that it could not read, and would have chosen another value.
    """
    alike = _mixed(values)
    branches = list(zip((expect(each, Kind.BOOLEAN, "WHEN") for each in conditions), alike, strict=False))
    chain: Any = pl
    for condition, value in branches:
        chain = chain.when(condition.expr).then(value.expr)
    chosen, chain = chain.otherwise(alike[-1].expr), pl
    for condition, value in branches:
        chain = chain.when(condition.expr).then(value.expr)
        if (unread := condition.is_unread) is not None:
            chain = chain.when(unread & value.expr.ne_missing(chosen)).then(None)
    return _like(chain.otherwise(alike[-1].expr), [*(condition for condition, _ in branches), *values], alike)


def _nullif(term: Term, other: Term) -> Term:
    equal = compare(term, other, pl.Expr.eq, ordering=False).expr
    return derived(
        pl.when(equal).then(None).otherwise(term.expr), term.kind, term, other, scale=term.scale, source=term.source
    )


def _abs(term: Term) -> Term:
    number = expect(term, Kind.FLOAT, "abs")
    return derived(number.expr.abs(), number.kind, number, scale=number.scale)


def _round(term: Term, places: Term | None = None) -> Term:
    number, digits = expect(term, Kind.FLOAT, "round"), 0 if places is None else constant(places, Kind.INTEGER, "round")
    if digits < 0:
        raise Refused("round takes zero or more decimal places.")
    expr = number.expr if number.kind is Kind.INTEGER else number.expr.round(digits, mode="half_away_from_zero")
    return derived(expr, number.kind, number, scale=number.scale)


def _on_floats(name: str, apply: Callable[..., pl.Expr], *terms: Term) -> Term:
    numbers = [expect(term, Kind.FLOAT, name) for term in terms]
    return derived(apply(*(as_float(term, name) for term in terms)).fill_nan(None), Kind.FLOAT, *numbers)


def _isnan(term: Term) -> Term:
    """The one place where NaN differs from null."""
    if term.field is None or term.kind not in NUMERIC:
        raise Refused("isnan takes a numeric column.")
    stored = pl.col(term.expr.meta.root_names()[0])
    return derived(stored.cast(pl.Float64).is_nan().fill_null(False), Kind.BOOLEAN, term)


def _size(term: Term) -> Term:
    if term.kind not in (Kind.LIST, Kind.MAP):
        raise Refused(f"size takes a list or a map, not {term.described}.")
    return derived(term.expr, Kind.INTEGER, term)


def date_part(part: str, term: Term) -> Term:
    instant = convert(expect(term, Kind.TIMESTAMP, part), Kind.TIMESTAMP)
    return derived(getattr(instant.expr.dt, part)().cast(pl.Int64), Kind.INTEGER, instant)


def _dayofweek(term: Term) -> Term:
    weekday = date_part("weekday", term)
    return derived(weekday.expr % 7 + 1, Kind.INTEGER, weekday)


def _to_calendar(kind: Kind, term: Term, pattern: Term | None = None) -> Term:
    if pattern is None:
        return cast(term, kind)
    written = constant(pattern, Kind.TEXT, "to_date")
    pieces = [found.group() for found in re.finditer(r"'T'|([A-Za-z])\1*|.", written)]
    if any(piece.isalpha() and piece not in _FORMAT_LETTERS for piece in pieces):
        raise Refused("a date format is made of yyyy, yy, MM, dd, HH, mm, ss and separators.")
    form = "".join(_FORMAT_LETTERS.get(piece, piece) for piece in pieces)
    text = cast(term, Kind.TEXT).expr.str.strip_chars()
    return convert(derived(text.str.to_datetime(form, time_unit="us", strict=False), Kind.TIMESTAMP, term), kind)


def cast(term: Term, kind: Kind, scale: int = 0) -> Term:
    """An explicit conversion. What does not fit becomes null; a fraction cast to an integer is cut."""
    plain = NUMERIC | {Kind.BOOLEAN}
    if kind is Kind.TEXT and term.kind in plain | CALENDAR | {Kind.TIME}:
        text = term.expr.cast(pl.String)
        return derived(text.str.strip_suffix(".000000") if term.kind is Kind.TIMESTAMP else text, kind, term)
    if kind in NUMERIC and term.source and not term.source.field.untyped and not term.source.field.notation.firm:
        # Typed text that leaves its mark open is cast as SQL casts it.
        term = Term(term.expr, Kind.TEXT) if term.source.reading.unsure_numbers else term
    if kind is Kind.INTEGER and term.kind is Kind.TEXT:
        term = forced(term, Kind.DECIMAL, 18)
    if kind is Kind.INTEGER and term.kind is Kind.DECIMAL:
        unscaled, unit = term.expr.to_physical(), pl.lit(10**term.scale, pl.Int128)
        cut = pl.when(unscaled < 0).then(0 - unscaled.abs() // unit).otherwise(unscaled // unit)
        return derived(cut.cast(pl.Int64, strict=False), kind, term)
    if kind is Kind.BOOLEAN and term.kind in NUMERIC:
        return derived(as_float(term, "CAST") != 0, kind, term)
    pair = {term.kind, kind}
    if term.kind in (kind, Kind.TEXT, Kind.NULL) or pair <= plain or pair <= CALENDAR:
        return forced(term, kind, scale)
    raise Refused(f"CAST cannot convert {term.described} to that type.")


FUNCTIONS: dict[str, Callable[..., Term]] = {
    "lower": partial(_on_text, "lower", Kind.TEXT, lambda text: text.to_lowercase(), 1),
    "upper": partial(_on_text, "upper", Kind.TEXT, lambda text: text.to_uppercase(), 1),
    "length": partial(_on_text, "length", Kind.INTEGER, lambda text: text.len_chars().cast(pl.Int64), 1),
    "startswith": partial(_on_text, "startswith", Kind.BOOLEAN, lambda text, part: text.starts_with(part), 2),
    "endswith": partial(_on_text, "endswith", Kind.BOOLEAN, lambda text, part: text.ends_with(part), 2),
    "contains": partial(_on_text, "contains", Kind.BOOLEAN, lambda text, part: text.contains(part, literal=True), 2),
    "trim": partial(_trim, "strip_chars"),
    "ltrim": partial(_trim, "strip_chars_start"),
    "rtrim": partial(_trim, "strip_chars_end"),
    "substring": _substring,
    "left": partial(_end, "head"),
    "right": partial(_end, "tail"),
    "replace": _replace,
    "concat": concat,
    "regexp_like": matches,
    "coalesce": _coalesce,
    "greatest": partial(_extreme, pl.max_horizontal),
    "least": partial(_extreme, pl.min_horizontal),
    "nullif": _nullif,
    "if": lambda condition, one, other: case([condition], [one, other]),
    "abs": _abs,
    "round": _round,
    "floor": partial(_on_floats, "floor", lambda x: x.floor()),
    "ceil": partial(_on_floats, "ceil", lambda x: x.ceil()),
    "sqrt": partial(_on_floats, "sqrt", lambda x: x.sqrt()),
    "power": partial(_on_floats, "power", lambda x, y: x.pow(y)),
    "mod": partial(calculate, "%"),
    "isnan": _isnan,
    "size": _size,
    "dayofweek": _dayofweek,
    "datediff": lambda end, start: calculate("-", cast(end, Kind.DATE), cast(start, Kind.DATE)),
    "date_add": lambda day, days: calculate("+", cast(day, Kind.DATE), days),
    "date_sub": lambda day, days: calculate("-", cast(day, Kind.DATE), days),
    "to_date": partial(_to_calendar, Kind.DATE),
    "to_timestamp": partial(_to_calendar, Kind.TIMESTAMP),
    **{part: partial(date_part, part) for part in DATE_PARTS},
}

SYNONYMS = {
    "len": "length",
    "char_length": "length",
    "starts_with": "startswith",
    "ends_with": "endswith",
    "substr": "substring",
    "ifnull": "coalesce",
    "nvl": "coalesce",
    "ceiling": "ceil",
    "pow": "power",
    "date": "to_date",
    "dayofmonth": "day",
}
