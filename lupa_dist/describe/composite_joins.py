"""Joins on several columns. The parent's sample nominates keys, and one read of each table counts them all."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice, product
from typing import Any

import numpy as np

from lupa_dist.columns.hashing import combine
from lupa_dist.describe.joins import Key, Overlaps
from lupa_dist.describe.references import NEARLY_UNIQUE, Naming, is_nearly_unique
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.relations.near_keys import may_identify

MAX_COLUMNS = 5
MAX_COUNTED = 32
_MAX_SCREENED = 2000


def composite_joins(
    parent: TableFacts,
    child: TableFacts,
    included: Sequence[tuple[ColumnFacts, ColumnFacts]],
    naming: Naming,
    least_coverage: float,
) -> tuple[list[dict[str, Any]], bool]:
    """The smallest keys of the parent that hold the child's rows, and whether every nominee was counted.

    `included` are the pairs of a parent column and a child column that lies within it. Numbers pair only by name.
    """
    partners: dict[ColumnFacts, list[ColumnFacts]] = {}
    for own, other in sorted(included, key=lambda pair: not naming.agree(*pair)):
        is_part = may_identify(own) and own.distinct.count > 1 and not is_nearly_unique(own)
        if is_part and (naming.agree(own, other) or not own.is_number):
            partners.setdefault(own, []).append(other)
    columns = [column for column in parent.columns if column in partners]
    sizes = range(2, MAX_COLUMNS + 1)
    nominees = list(islice(_pairings(_keys(parent, columns), partners), MAX_COUNTED + 1))
    is_complete = len(nominees) <= MAX_COUNTED and sum(math.comb(len(columns), n) for n in sizes) <= _MAX_SCREENED
    overlaps = Overlaps(parent, child, nominees[:MAX_COUNTED])
    found: list[dict[str, Any]] = []
    keys: list[set[ColumnFacts]] = []
    for key, others in nominees[:MAX_COUNTED]:
        if overlaps.distinct_share(key) < NEARLY_UNIQUE or any(smaller < set(key) for smaller in keys):
            continue
        keys.append(set(key))
        relation = overlaps.relation(key, others)
        if relation["n_valores_comunes"] and relation["cobertura_tabla2_en_tabla1"] >= least_coverage:
            names = [" + ".join(column.field.name for column in side) for side in (key, others)]
            found.append({"columna_tabla1": names[0], "columna_tabla2": names[1], "n_columnas": len(key), **relation})
    return found, is_complete


def _pairings(keys: Iterator[Key], partners: Mapping[ColumnFacts, list[ColumnFacts]]) -> Iterator[tuple[Key, Key]]:
    for key in keys:
        tried = islice(product(*(partners[column] for column in key)), _MAX_SCREENED)
        yield from ((key, others) for others in tried if len(set(others)) == len(others))


def _keys(parent: TableFacts, columns: Sequence[ColumnFacts]) -> Iterator[Key]:
    """Those that the sample does not refute, smallest first. Only a complete sample rules out the larger ones."""
    cells = {column: parent.sample_chunk.column(column.field) for column in columns}
    hashes = {column: own.hashes() for column, own in cells.items()}
    every = (key for size in range(2, MAX_COLUMNS + 1) for key in combinations(columns, size))
    proven: list[set[ColumnFacts]] = []
    for key in islice(every, _MAX_SCREENED):
        most = math.prod((column.distinct.bounds or [column.distinct.count])[-1] for column in key)
        fewest_rows = parent.rows - sum(parent.rows - column.present for column in key)
        if most < NEARLY_UNIQUE * fewest_rows or any(smaller < set(key) for smaller in proven):
            continue
        whole = np.logical_and.reduce([cells[column].present for column in key])
        rows = combine(hashes[column] for column in key)[0][whole]
        if len(rows) and len(np.unique(rows)) >= NEARLY_UNIQUE * len(rows):
            proven += [set(key)] if parent.sample.complete else []
            yield key
