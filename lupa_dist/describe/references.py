"""Whether a column that lies within another refers to it. Small numbers lie within each other by chance."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

from lupa_dist.columns.names import WORDS, is_key_name, name_words
from lupa_dist.profile.column_facts import ColumnFacts

NEARLY_UNIQUE = 0.99
"""The least share of distinct values in a key that has a few repeats."""

_SMALL = 10_000
_DENSE = 0.5
_FEWEST_SCATTERED = 3
_SPAN_OF_A_KEY, _SPAN_OF_ANY = 0.5, 0.8
_SHORTEST_WORD = 3
_KEY_ENDING = re.compile(r"(?<=...)(key|id)$")
_QUANTITY = re.compile(
    r"(qty|quantity|cantidad|amount|importe|monto|price|precio)$"
    r"|^(count|total|size|tamano|age|edad|weight|peso|score|rating|puntaje|rank)$"
)


def _stem(name: str) -> set[str]:
    """What a name is about, without the words for a key and the prefix of its table.

    >>> _stem("ps_partkey"), _stem("CustomerID"), _stem("id")
    ({'part'}, {'customer'}, set())
    """
    words = [word for word in name_words(name) if word not in WORDS["key"] | WORDS["number"]]
    return {_KEY_ENDING.sub("", word) for word in words if len(word) >= _SHORTEST_WORD and not word.isdigit()}


def _names_table(column: str, table: str) -> bool:
    """Whether a word of the column's name starts the last word of the table's, as `cust` does `dim_customers`."""
    last = [word for word in name_words(table) if not word.isdigit()][-1:]
    return any(word.startswith(own.removesuffix("y")) for own in _stem(column) for word in last)


@dataclass(frozen=True)
class Naming:
    """The names of the parent table and of the collection's other tables."""

    parent: str
    others: Collection[str]

    def agree(self, parent: ColumnFacts, child: ColumnFacts) -> bool:
        """Whether the child column is called as the parent column is, or after the table of which that is the key."""
        one, other = parent.field.name, child.field.name
        if name_words(one) == name_words(other) or (_stem(one) and _stem(one) <= _stem(other)):
            return True
        return is_nearly_unique(parent) and _names_table(other, self.parent)


def is_nearly_unique(column: ColumnFacts) -> bool:
    return (column.distinct.bounds or [column.distinct.count])[-1] >= NEARLY_UNIQUE * column.present


def is_coincidence(parent: ColumnFacts, child: ColumnFacts, naming: Naming) -> bool:
    """Whether both hold numbers, and neither their names nor their values speak for a reference."""
    if not (parent.is_number and child.is_number and parent.numbers and child.numbers):
        return False
    name, is_key = child.field.name, is_nearly_unique(parent)
    if any(map(_QUANTITY.search, name_words(name))) and not is_key_name(name):
        return True
    if naming.agree(parent, child) and (is_key or is_key_name(name) or is_key_name(parent.field.name)):
        return False
    if (child.known_quantities[0] % 1).any():
        return True
    (low, high), (first, last) = child.numbers.extremes, parent.numbers.extremes
    is_dense = parent.distinct.count >= _DENSE * (last - first + 1)
    if low >= _SMALL and not (is_dense and first < _SMALL):
        return False
    if not is_key or any(_names_table(name, table) for table in naming.others):
        return True
    if not is_dense:
        return not _FEWEST_SCATTERED <= child.distinct.count < _DENSE * (high - low + 1)
    # A count from 1 holds any small number. What refers to it repeats values from much of its range.
    span = (min(high, last) - max(low, first) + 1) / (last - first + 1)
    return is_nearly_unique(child) or span < (_SPAN_OF_A_KEY if is_key_name(name) else _SPAN_OF_ANY)
