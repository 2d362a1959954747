"""The SQL of a contract, where it is one aggregate of its own table. It is parsed, and sent to no database."""

from __future__ import annotations

import re

from lupa_dist.predicates import quote_name
from lupa_dist.quality.contracts.parts import Place

_SHAPE = "its SQL is not of the form SELECT <aggregate> FROM <its own table> [WHERE ...]"


class Unsupported(Exception):
    """Why a check is not enforced."""


def taken_apart(query: str, place: Place) -> tuple[str, str | None]:
    """The selected value, and the condition on rows.

    >>> taken_apart("SELECT AVG(t.x) AS mean FROM {object} t WHERE {property} > 0;", Place("a", ("a",), ("y",)))
    ('avg(x)', 'y > 0')
    """
    # Here, since a model without SQL need not wait for sqlglot.
    import sqlglot
    from sqlglot import exp

    from lupa_dist.predicates.syntax import Lupa

    query = re.sub(r"\$?\{(object|table|model)\}", lambda _: quote_name(place.table), query)
    if place.path:
        query = re.sub(r"\$?\{(property|column|field)\}", lambda _: place.sql, query)
    try:
        trees = [tree for tree in sqlglot.parse(query, read=Lupa) if tree]
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise Unsupported("its SQL could not be parsed") from None
    if len(trees) != 1 or not isinstance(tree := trees[0], exp.Select) or len(tree.expressions) != 1:
        raise Unsupported(_SHAPE)
    clauses, tables = {key.rstrip("_") for key, each in tree.args.items() if each}, list(tree.find_all(exp.Table))
    if not clauses <= {"expressions", "from", "where"} or len(list(tree.find_all(exp.Select))) > 1 or len(tables) != 1:
        raise Unsupported(_SHAPE)
    (table,) = tables
    is_whole = {key for key, each in table.args.items() if each} <= {"this", "db", "catalog", "alias"}
    own = {form.lower() for name in place.aliases for form in (name, name.rpartition(".")[2])}
    if not is_whole or table.name.lower() not in own:
        raise Unsupported(_SHAPE)
    for column in tree.find_all(exp.Column):
        if column.table.lower() in (table.name.lower(), table.alias.lower()):
            column.set("table", None)
    value, where = tree.expressions[0].unalias(), tree.args.get("where")
    style = {"dialect": Lupa, "normalize_functions": "lower", "comments": False}
    return value.sql(**style), where and where.this.sql(**style)
