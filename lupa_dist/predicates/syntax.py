"""SQL text to a syntax tree."""

from __future__ import annotations

import re
from typing import Any

import sqlglot
from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError

from lupa_dist.predicates.terms import Refused

Node = Any
"""A sqlglot expression; their base class differs between versions."""


class Lupa(Dialect):
    """Standard SQL with backticks. Calls stay as written, so that one table defines every function."""

    class Tokenizer(sqlglot.Tokenizer):
        IDENTIFIERS = ['"', "`"]  # noqa: RUF012
        IDENTIFIER_ESCAPES = ['"', "`"]  # noqa: RUF012

    class Parser(sqlglot.Parser):
        FUNCTIONS: dict[str, Any] = {}  # type: ignore[misc]  # noqa: RUF012
        FUNCTION_PARSERS: dict[str, Any] = {  # type: ignore[misc]  # noqa: RUF012
            name: sqlglot.Parser.FUNCTION_PARSERS[name] for name in ("CAST", "TRY_CAST", "EXTRACT")
        }


def parse_sql(sql: str) -> Node:
    """The tree of one expression. sqlglot's own messages quote the SQL, so none is passed on."""
    if re.match(r"\s*(select|with|where)\s", sql, re.IGNORECASE):
        raise Refused("give the condition alone, without SELECT or WHERE.")
    try:
        trees = Lupa().parse_into(exp.Condition, sql)
    except ParseError as error:
        place = error.errors[0] if error.errors else {}
        where = f" near line {place['line']}, character {place['col']}" if place.get("col") else ""
        raise Refused(
            f"the SQL is not valid{where}. Put text in single quotes, and names with spaces in backticks."
        ) from None
    except SqlglotError:
        raise Refused("the SQL is not valid: a quote or a comment is not closed.") from None
    if len(trees) != 1 or trees[0] is None:
        raise Refused("give exactly one condition.")
    return trees[0]
