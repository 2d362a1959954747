"""A condition on a whole table, taken apart into its aggregates and a condition on their values."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

from sqlglot import exp

from lupa_dist.errors import ErrorOpcion
from lupa_dist.predicates.predicate import Gives
from lupa_dist.predicates.syntax import Lupa, Node, parse_sql
from lupa_dist.predicates.terms import Refused

_SYNONYMS = {"mean": "avg", "stddev_samp": "stddev"}
_SIGNS = {"lt": "<", "lte": "<=", "gt": ">", "gte": ">=", "eq": "=", "neq": "<>"}
_MIRROR = str.maketrans("<>", "><")
_TAKES: dict[str, Gives] = {
    **dict.fromkeys(["sum", "avg", "stddev", "median", "percentile"], "number"),
    **dict.fromkeys(["min", "max"], "ordered"),
    **dict.fromkeys(["count", "count_if"], "truth"),
}


@dataclass(frozen=True, repr=False)
class AggregateCall:
    function: str
    """`count` counts the rows on which its argument is true, and `distinct` its different values."""
    argument: str
    takes: Gives
    written: str
    share: float = 0.5
    """Of a percentile."""


def names_in(sql: str) -> tuple[str, ...]:
    """The columns that some SQL names. A quoted name is left out, since it may be a value in the wrong quotes."""
    try:
        columns = parse_sql(sql).find_all(exp.Column, bfs=False)
    except Refused as error:
        raise ErrorOpcion(str(error)) from None
    names = (".".join(part.name for part in each.parts) for each in columns)
    return tuple(dict.fromkeys(name for name in names if f'"{name}"' not in sql))


def split_aggregates(sql: str, option: str) -> tuple[str, list[AggregateCall]]:
    """The condition with `a0`, `a1`... in place of its aggregates, and those.

    >>> outer, calls = split_aggregates("avg(x) < 100 AND count(*) > avg(x)", "agregado")
    >>> outer, [call.written for call in calls]
    ('a0 < 100 AND a1 > a0', ['avg(x)', 'count(*)'])
    """
    calls: list[AggregateCall] = []

    def replaced(node: Node) -> Node:
        if node.key == "column" and node.name.lower() != "current_timestamp":
            raise Refused(f"each column goes inside one of {', '.join(_TAKES)}. For each row, use 'sql'.")
        name = _SYNONYMS.get(node.name.lower(), node.name.lower()) if node.key == "anonymous" else ""
        if name not in _TAKES:
            return node
        if (call := _call(name, node)) not in calls:
            calls.append(call)
        return exp.column(f"a{calls.index(call)}")

    try:
        outer = parse_sql(sql).transform(replaced)
        if not calls:
            raise Refused("the condition has no aggregate, such as avg(x).")
    except Refused as error:
        raise ErrorOpcion(f"{option}: {error}") from None
    return _sql(outer), calls


def widened(sql: str, share: float) -> str:
    """A condition on numbers, with each limit moved by a share of itself in the direction that lets more pass.

    The limit is the side of a comparison that names no column, or else the right one.

    >>> widened("NOT 100 < a0", 0.05)
    'NOT ((a0) > (100) + 0.05 * abs(100))'
    """

    def moved(limit: Node, *, up: bool) -> str:
        return f"({_sql(limit)}) {'+' if up else '-'} {Decimal(repr(share)):f} * abs({_sql(limit)})"

    def loosened(node: Node, holds: bool) -> str:
        if node.key == "paren":
            return loosened(node.this, holds)
        if node.key == "not":
            return f"NOT ({loosened(node.this, not holds)})"
        if node.key in ("and", "or"):
            return f"({loosened(node.this, holds)}) {node.key.upper()} ({loosened(node.expression, holds)})"
        if node.key == "between":
            low, high = moved(node.args["low"], up=not holds), moved(node.args["high"], up=holds)
            return f"({_sql(node.this)}) BETWEEN {low} AND {high}"
        if node.key not in _SIGNS:
            return _sql(node)
        value, limit, sign = node.this, node.expression, _SIGNS[node.key]
        if not value.find(exp.Column):
            value, limit, sign = limit, value, sign if node.key == "neq" else sign.translate(_MIRROR)
        if node.key not in ("eq", "neq"):
            return f"({_sql(value)}) {sign} {moved(limit, up=sign.startswith('<') == holds)}"
        near = f"({_sql(value)}) BETWEEN {moved(limit, up=False)} AND {moved(limit, up=True)}"
        return _sql(node) if holds != (node.key == "eq") else near if holds else f"NOT ({near})"

    return loosened(parse_sql(sql), True)


def _sql(node: Node) -> str:
    return str(node.sql(dialect=Lupa, normalize_functions="lower"))


def _call(name: str, node: Node) -> AggregateCall:
    arguments, written = node.expressions, _sql(node)
    if len(arguments) != 1 + (name == "percentile"):
        raise Refused(f"{name} does not take {len(arguments)} argument(s).")
    first = arguments[0]
    if first.key == "distinct":
        if name != "count" or len(first.expressions) != 1:
            raise Refused("DISTINCT goes in count, with one argument.")
        return AggregateCall("distinct", _sql(first.expressions[0]), "value", written)
    if name == "count":
        return AggregateCall(name, "TRUE" if first.key == "star" else f"({_sql(first)}) IS NOT NULL", "truth", written)
    share = 0.5
    if name == "percentile":
        if arguments[1].key != "literal" or arguments[1].is_string or not 0 <= float(arguments[1].this) <= 1:
            raise Refused("percentile takes a share from 0 to 1, as in percentile(x, 0.95).")
        share = float(arguments[1].this)
    function = {"count_if": "count", "median": "percentile"}.get(name, name)
    return AggregateCall(function, _sql(first), _TAKES[name], written, share)
