"""Writing names and text into a predicate."""

from __future__ import annotations


def quote_name(name: str) -> str:
    """A column name as SQL.

    >>> quote_name("fecha de alta")
    '`fecha de alta`'
    """
    return "`" + name.replace("`", "``") + "`"


def quote_text(text: str) -> str:
    """Text as a SQL literal.

    >>> print(quote_text("O'Neill"))
    'O''Neill'
    """
    return "'" + text.replace("'", "''") + "'"
