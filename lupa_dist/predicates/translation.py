"""From a syntax tree to a Polars expression. A node that is not listed here is refused."""

from __future__ import annotations

import datetime
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import polars as pl

from lupa_dist.columns import Field, Kind, fields_of
from lupa_dist.errors import did_you_mean
from lupa_dist.predicates import arithmetic, functions
from lupa_dist.predicates.syntax import Node, parse_sql
from lupa_dist.predicates.terms import Refused, Term, as_read, compare, derived, expect, forced, unify, unless_unread
from lupa_dist.text.readings import Readings

_ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
_EQUALITIES = {
    "eq": operator.eq,
    "neq": operator.ne,
    "nullsafeeq": pl.Expr.eq_missing,
    "nullsafeneq": pl.Expr.ne_missing,
}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%"}
_ACROSS_ROWS = {"avg", "count", "max", "mean", "median", "min", "stddev", "sum", "lag", "lead", "rank", "row_number"}
_NOT_ROW_LOCAL = "a condition sees one row at a time, so aggregates, windows and subqueries are not allowed."
_TYPES = {
    **dict.fromkeys(["TINYINT", "SMALLINT", "INT", "BIGINT"], Kind.INTEGER),
    **dict.fromkeys(["FLOAT", "DOUBLE"], Kind.FLOAT),
    **dict.fromkeys(["TEXT", "VARCHAR"], Kind.TEXT),
    **dict.fromkeys(["TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMPNTZ", "DATETIME"], Kind.TIMESTAMP),
    **{kind.name: kind for kind in (Kind.DECIMAL, Kind.BOOLEAN, Kind.DATE, Kind.TIME)},
}


class Translator:
    """`reads` collects the fields that the expression names `"0"`, `"1"` and so on."""

    def __init__(self, fields: Sequence[Field], now: datetime.datetime, readings: Readings) -> None:
        self.readings = readings
        self.fields = fields
        self.now = now
        self.reads: list[Field] = []
        self.reads_clock = False

    def translate(self, sql: str, gives: str) -> tuple[Node, Term]:
        tree = parse_sql(sql)
        term = self.term(tree)
        if gives != "truth":
            return tree, _aggregated(term, gives)
        if term.kind is not Kind.BOOLEAN and not term.adapts:
            raise Refused(f"the SQL gives {term.described}, not true or false. Add a comparison.")
        return tree, expect(term, Kind.BOOLEAN, "a condition")

    def term(self, node: Node) -> Term:
        if node.key in _ORDERINGS or node.key in _EQUALITIES:
            test = (_ORDERINGS | _EQUALITIES)[node.key]
            return compare(self.term(node.this), self.term(node.expression), test, ordering=node.key in _ORDERINGS)
        if node.key in _ARITHMETIC:
            return self._calculate(_ARITHMETIC[node.key], node.this, node.expression)
        if node.key in ("window", "select", "subquery", "exists", "any", "all"):
            raise Refused(_NOT_ROW_LOCAL)
        visit: Callable[[Node], Term] | None = getattr(self, f"_visit_{node.key}", None)
        if visit is None:
            raise Refused(f"the construct {node.key.upper()} is not part of the predicate dialect.")
        term = visit(node)
        return derived(~term.expr, Kind.BOOLEAN, term) if node.args.get("negate") else term

    def _calculate(self, symbol: str, left: Node, right: Node) -> Term:
        if symbol == "+" and left.key == "interval":
            left, right = right, left
        if symbol in "+-" and right.key == "interval":
            amount, unit = _interval(right)
            return arithmetic.shift(self.term(left), amount if symbol == "+" else -amount, unit)
        return arithmetic.calculate(symbol, self.term(left), self.term(right))

    def _visit_interval(self, node: Node) -> Term:
        return arithmetic.duration(*_interval(node))

    def _visit_column(self, node: Node) -> Term:
        first, *inner = node.parts
        dotted = ".".join(part.name for part in node.parts)
        if inner and any(field.name == dotted for field in self.fields):
            found, inner = _named(dotted, self.fields, quoted=False), []
        elif not inner and not first.quoted and first.name.lower() == "current_timestamp":
            return self._visit_currenttimestamp(node)
        else:
            found = _named(first.name if not inner or self._has(first.name) else dotted, self.fields, first.quoted)
        for part in inner:
            if found.kind is not Kind.STRUCT:
                raise Refused(f"{found.name!r} has no fields.")
            found = _named(f"{found.name}.{part.name}", found.children(), quoted=False)
        if found not in self.reads:
            self.reads.append(found)
        return Term.of_column(str(self.reads.index(found)), found, self.readings)

    def _has(self, name: str) -> bool:
        return any(field.name.lower() == name.lower() for field in self.fields)

    def _visit_literal(self, node: Node) -> Term:
        return Term.of_value(node.this, Kind.TEXT) if node.is_string else Term.of_number(node.this)

    def _visit_boolean(self, node: Node) -> Term:
        return Term.of_value(node.this, Kind.BOOLEAN)

    def _visit_null(self, node: Node) -> Term:
        return Term.of_value(None, Kind.NULL)

    def _visit_paren(self, node: Node) -> Term:
        return self.term(node.this)

    def _visit_neg(self, node: Node) -> Term:
        if node.this.is_number and node.this.key == "literal":
            return Term.of_number("-" + node.this.this)
        return arithmetic.calculate("-", Term.of_value(0, Kind.INTEGER), self.term(node.this))

    def _visit_not(self, node: Node) -> Term:
        term = expect(self.term(node.this), Kind.BOOLEAN, "NOT")
        return derived(~term.expr, Kind.BOOLEAN, term)

    def _visit_and(self, node: Node) -> Term:
        terms = [expect(self.term(each), Kind.BOOLEAN, node.key.upper()) for each in node.flatten()]
        join = pl.all_horizontal if node.key == "and" else pl.any_horizontal
        return derived(join(term.expr.alias(str(i)) for i, term in enumerate(terms)), Kind.BOOLEAN, *terms)

    _visit_or = _visit_and

    def _visit_is(self, node: Node) -> Term:
        term = self.term(node.this)
        if node.expression.key == "null":
            return derived(term.is_missing, Kind.BOOLEAN, term)
        if node.expression.key != "boolean":
            raise Refused("IS takes NULL, TRUE or FALSE.")
        truth = expect(term, Kind.BOOLEAN, "IS")
        return derived(unless_unread(truth.expr.eq_missing(node.expression.this), truth), Kind.BOOLEAN, term)

    def _visit_between(self, node: Node) -> Term:
        if node.args.get("symmetric"):
            raise Refused("BETWEEN SYMMETRIC is not part of the predicate dialect.")
        term = self.term(node.this)
        low = compare(term, self.term(node.args["low"]), operator.ge, ordering=True)
        high = compare(term, self.term(node.args["high"]), operator.le, ordering=True)
        return derived(low.expr & high.expr, Kind.BOOLEAN, low, high)

    def _visit_in(self, node: Node) -> Term:
        if not node.expressions:
            raise Refused(_NOT_ROW_LOCAL if node.args.get("query") else "IN takes a list of values in parentheses.")
        term, options = self.term(node.this), [self.term(each) for each in node.expressions]
        if not all(option.constant for option in options):
            tests = [compare(term, option, operator.eq, ordering=False) for option in options]
            return derived(reduce(operator.or_, (test.expr for test in tests)), Kind.BOOLEAN, *tests)
        term, *options = unify(as_read([term, *options], ordering=False))
        values = pl.concat(pl.select(option.expr.alias(str(i)) for i, option in enumerate(options)).get_columns())
        subject = term.expr
        if term.kind is Kind.INTEGER:
            subject, values = subject.cast(pl.Int128), values.cast(pl.Int128)
        found = subject.is_in(values.drop_nulls().implode())
        return derived(pl.when(found).then(True) if values.has_nulls() else found, Kind.BOOLEAN, term)

    def _visit_like(self, node: Node, escape: str = "\\") -> Term:
        return functions.like(self.term(node.this), self.term(node.expression), escape, any_case=node.key == "ilike")

    _visit_ilike = _visit_like

    def _visit_escape(self, node: Node) -> Term:
        if node.this.key not in ("like", "ilike") or len(node.expression.name) != 1:
            raise Refused("ESCAPE follows LIKE and takes one character.")
        term = self._visit_like(node.this, node.expression.name)
        return replace(term, expr=~term.expr) if node.this.args.get("negate") else term

    def _visit_regexplike(self, node: Node) -> Term:
        return functions.matches(self.term(node.this), self.term(node.expression))

    def _visit_dpipe(self, node: Node) -> Term:
        return functions.concat(self.term(node.this), self.term(node.expression))

    def _visit_case(self, node: Node) -> Term:
        conditions = [self.term(branch.this) for branch in node.args["ifs"]]
        if node.this is not None:
            conditions = [compare(self.term(node.this), each, operator.eq, ordering=False) for each in conditions]
        values = [self.term(branch.args["true"]) for branch in node.args["ifs"]]
        return functions.case(conditions, [*values, self._or_null(node.args.get("default"))])

    def _visit_if(self, node: Node) -> Term:
        values = [self.term(node.args["true"]), self._or_null(node.args.get("false"))]
        return functions.case([self.term(node.this)], values)

    def _or_null(self, node: Node) -> Term:
        return self._visit_null(node) if node is None else self.term(node)

    def _visit_cast(self, node: Node) -> Term:
        kind = _TYPES.get(node.to.this.name)
        if kind is None:
            raise Refused("CAST takes INT, BIGINT, DOUBLE, DECIMAL(p, s), STRING, BOOLEAN, DATE, TIME or TIMESTAMP.")
        sizes = node.to.expressions if kind is Kind.DECIMAL else []
        given = self.term(node.this)
        term = functions.cast(given, kind, int(sizes[1].name) if len(sizes) > 1 else 0)
        return replace(term, stated=True, misread=given.misread)

    _visit_trycast = _visit_cast

    def _visit_extract(self, node: Node) -> Term:
        if node.name.lower() not in functions.DATE_PARTS:
            raise Refused(f"EXTRACT takes {', '.join(functions.DATE_PARTS)}.")
        return functions.date_part(node.name.lower(), self.term(node.expression))

    def _visit_currenttimestamp(self, node: Node) -> Term:
        self.reads_clock = True
        return Term.of_value(self.now, Kind.TIMESTAMP)

    def _visit_currentdate(self, node: Node) -> Term:
        return functions.cast(self._visit_currenttimestamp(node), Kind.DATE)

    def _visit_anonymous(self, node: Node) -> Term:
        name = functions.SYNONYMS.get(node.name.lower(), node.name.lower())
        if name in ("now", "current_timestamp", "current_date"):
            return self._visit_currentdate(node) if name == "current_date" else self._visit_currenttimestamp(node)
        if name in _ACROSS_ROWS:
            raise Refused(_NOT_ROW_LOCAL)
        if name not in functions.FUNCTIONS:
            raise Refused(f"there is no function {name!r}. {did_you_mean(name, functions.FUNCTIONS)}")
        arguments = [self.term(each) for each in node.expressions]
        try:
            return functions.FUNCTIONS[name](*arguments)
        except TypeError:
            raise Refused(f"{name} does not take {len(arguments)} argument(s).") from None


def _aggregated(term: Term, gives: str) -> Term:
    """The argument of an aggregate, in a type that Arrow has: arithmetic makes integers of 128 bits."""
    if gives == "instant":
        return forced(term, Kind.TIMESTAMP)
    if gives == "ordered" and term.kind is Kind.NULL:
        return Term.of_value(None, Kind.NULL)
    if gives == "number":
        read = expect(term, Kind.FLOAT, "the aggregate")
    else:
        (read,) = unify(as_read([term], ordering=gives == "ordered"))
    if read.kind is Kind.INTEGER and term.field is None:
        return forced(read, Kind.DECIMAL)
    return replace(read, expr=pl.when(~read.is_missing).then(read.expr)) if read.kind is Kind.TEXT else read


def _interval(node: Node) -> tuple[int, str]:
    try:
        return int(node.this.sql().strip("'")), node.args["unit"].name.upper().removesuffix("S")
    except (AttributeError, KeyError, ValueError):
        raise Refused("write an interval as a whole number and a unit, such as INTERVAL 3 DAY.") from None


def _named(name: str, fields: Sequence[Field], quoted: bool) -> Field:
    """The field with this name; failing that, with this name in another case."""
    found = [f for f in fields if f.name == name] or [f for f in fields if f.name.lower() == name.lower()]
    if not found and "." in name:
        found = [inner for f in fields for inner in fields_of(f) if inner.name == name and inner.per_row]
    if len(found) > 1:
        raise Refused(f"{len(found)} columns are called {name!r}. Rename one of them.")
    if found:
        return found[0]
    advice = did_you_mean(name, (field.name for field in fields))
    if quoted:
        # It may be a value in the wrong quotes, so it is not repeated.
        raise Refused(f"a quoted name is not a column (text goes in single quotes). {advice}")
    raise Refused(f"no column is called {name!r}. {advice}")
