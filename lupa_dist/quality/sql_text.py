"""Names and constants written into the SQL of a rule, and whether such SQL can be run."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

import pyarrow as pa

from lupa_dist.errors import ErrorOpcion
from lupa_dist.predicates import Predicate, quote_name, quote_text
from lupa_dist.predicates.terms import Refused


def sql_name(name: str) -> str:
    """In quotes only where it needs them.

    >>> [sql_name(name) for name in ("monto", "fecha de alta", "select", "null")]
    ['monto', '`fecha de alta`', '`select`', '`null`']
    """
    # It imports sqlglot, which a call without SQL need not wait for.
    from lupa_dist.predicates.syntax import Lupa

    is_word = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and not name.lower().startswith("current_")
    is_reserved = name.upper() in (*Lupa.Tokenizer.KEYWORDS, *Lupa.Parser.NO_PAREN_FUNCTION_PARSERS)
    return name if is_word and not is_reserved else quote_name(name)


def sql_constant(value: Any) -> str:
    """
    >>> [sql_constant(value) for value in (1e-7, 12, True, "a")]
    ['0.0000001', '12', 'TRUE', "'a'"]
    """
    if isinstance(value, bool):
        return str(value).upper()
    return f"{Decimal(str(value)):f}" if isinstance(value, int | float | Decimal) else quote_text(str(value))


def sql_problem(condition: str, *, aggregated: bool = False) -> str | None:
    """Why the condition could be run on no table. It may still not fit the types of a given one."""
    from lupa_dist.predicates.aggregates import split_aggregates
    from lupa_dist.predicates.syntax import parse_sql

    try:
        parts = [condition]
        if aggregated:
            outer, calls = split_aggregates(condition, "SQL")
            parts = [outer, *(f"({call.argument}) IS NULL" for call in calls)]
        for part in parts:
            # A struct's field is checked as a column of its own.
            columns = [each for each in parse_sql(part).walk() if each.key == "column"]
            names = dict.fromkeys([".".join(step.name for step in each.parts) for each in columns] or ["any"])
            for name in (name for name in names if "." in name):
                part = part.replace(name, quote_name(name)) if quote_name(name) not in part else part
            Predicate.parse(part, pa.schema([(name, pa.null()) for name in names]), "SQL")
    except (ErrorOpcion, Refused) as error:
        return str(error).removeprefix("SQL: ")
    return None
