"""Rows that are wholly equal."""

from __future__ import annotations

import math

import numpy as np

from lupa_dist.columns.grouping import group_rows
from lupa_dist.findings.registry import table_diagnostic
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.inference import IDENTIFIER_DISTINCT_SHARE
from lupa_dist.profile.repeats import InRepeatedRows, RepeatedRows
from lupa_dist.relations.cells import scalar_columns
from lupa_dist.relations.counting import may_be_luck
from lupa_dist.relations.near_keys import is_code
from lupa_dist.results.draft import Finding, NotRun, Outcome, Severity

_MARGIN = 2
"""The estimate of chance is rough, and errs low."""


@table_diagnostic("filas_duplicadas", first_pass=lambda layout: [RepeatedRows(layout.roots)])
def duplicate_rows(facts: TableFacts) -> list[Outcome]:
    """Rows are equal in every profiled column; null equals null.

    It is an error if a key or a column that would identify the rows repeats with them. It is `ok` if chance explains
    that many, as among the answers to a short survey.
    """
    if not facts.rows:
        return [NotRun.because("cobertura.sin_filas", "filas_duplicadas", status="no_aplica")]
    groups = facts.state(RepeatedRows(facts.layout.roots))
    if not groups.repeating:
        return []
    surplus = groups.rows - groups.repeating
    distinct = facts.rows - surplus
    severity: Severity = "sospechoso"
    if facts.layout.key or any(_identifies(column, distinct) for column in scalar_columns(facts)):
        severity = "error"
    elif may_be_luck(distinct, facts.rows, 1 - min(1, _MARGIN * _pairs_by_chance(facts, distinct) / facts.rows), 1):
        severity = "ok"
    return [
        Finding(
            "filas_duplicadas",
            severity,
            (),
            facts.rows,
            groups.rows,
            "fila",
            {"grupos": groups.repeating, "sobrantes": surplus},
            InRepeatedRows(facts.layout.roots, groups.hashes.tobytes()),
            trace_scope="completo" if groups.complete else "grupos_parciales",
        )
    ]


def _identifies(column: ColumnFacts, distinct_rows: int) -> bool:
    return is_code(column) and column.distinct.count >= IDENTIFIER_DISTINCT_SHARE * distinct_rows


def _pairs_by_chance(facts: TableFacts, distinct_rows: int) -> float:
    """The pairs of equal rows to expect if no row was copied.

    Columns are seldom independent, so it also asks, of each column, how many pairs differ in it alone: as many times
    the odds that two of its cells are equal should differ in none.
    """
    chunk, weights = facts.sample_chunk, facts.sample.copies
    hashes = [chunk.column(root).hashes()[0] for root in facts.layout.roots if root.index in chunk.columns]
    pairs = math.comb(int(weights.sum()), 2)
    if not pairs or not hashes:
        return 0.0
    equal = np.array([_equal_pairs(each, weights) / pairs for each in hashes])
    terms = [each * np.uint64(2 * place + 1) for place, each in enumerate(hashes)]
    whole, ones, scale = np.sum(terms, axis=0, dtype=np.uint64), np.ones_like(weights), distinct_rows / len(weights)
    near = [_equal_pairs(whole - term, ones) * p / (1 - p) for term, p in zip(terms, equal, strict=True) if p < 1]
    return max(float(equal.prod()) * facts.rows * (facts.rows - 1) / 2, scale**2 * float(max(near, default=0)))


def _equal_pairs(hashes: np.ndarray, weights: np.ndarray) -> float:
    counts = group_rows(hashes).sums(weights).astype(float)
    return float(counts @ (counts - 1)) / 2
