"""The candidates that a Delta table declares of itself."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from lupa_dist.engine import Table
from lupa_dist.engine.commits import Constraints
from lupa_dist.errors import ErrorOpcion
from lupa_dist.predicates import Predicate
from lupa_dist.predicates.syntax import Lupa, Node
from lupa_dist.privacy.protection import Protection
from lupa_dist.quality.proposing.candidate import Candidate, words
from lupa_dist.quality.short_rules import ERROR
from lupa_dist.quality.suggestions import NEEDS_PROTECTED, NEEDS_SQL
from lupa_dist.text.readings import Readings


def declared(constraints: Constraints, table: Table, protection: Protection) -> Iterator[Candidate]:
    for name in constraints.not_null:
        yield Candidate("NoNulo", (name,), "restriccion:not_null", words("no_nula"), severity=ERROR)
    for name, written in constraints.checks:
        why, label = words("check", nombre=name), words("nombres.check", nombre=name)
        try:
            tree = parse_one(written, read="spark")
            sql = _in_our_dialect(tree)
            fields = Predicate.parse(sql, table.schema, name, Readings(open=True)).reads
        except (SqlglotError, ErrorOpcion):
            sql, fields = "", ()
        columns, origin = tuple(field.name for field in fields), f"restriccion:{name}"
        found = Candidate("ReglaIntegridadIntraEntidad", columns, origin, why, {"regla": sql}, ERROR, name=label)
        if not sql:
            yield found.withheld(NEEDS_SQL)
            continue
        constants = [each.this for each in tree.find_all(exp.Literal) if each.this not in ("", "0")]
        yield found if not constants or protection.allows(constants, *fields) else found.withheld(NEEDS_PROTECTED)


def _in_our_dialect(tree: Node) -> str:
    """Calls keep Spark's names, and text loses its escapes."""
    texts: dict[str, str] = {}

    def set_aside(node: Node) -> Node:
        if not (node.key == "literal" and node.is_string):
            return node
        texts[marker := f"'\0{len(texts)}'"] = node.sql(dialect=Lupa)
        return exp.var(marker)

    sql = str(tree.transform(set_aside).sql(dialect="spark"))
    for marker, text in texts.items():
        sql = sql.replace(marker, text)
    return sql
