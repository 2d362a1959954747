"""Rows that hold the totals of other rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask
from lupa_dist.findings.registry import column_diagnostic
from lupa_dist.planner import Chunk, Scan, Steps, Weighted
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.selectors import OneOf
from lupa_dist.relations.cells import Cells, scalar_columns
from lupa_dist.results.draft import Finding
from lupa_dist.states.examples import Examples
from lupa_dist.states.tally import Tally

_TOTAL = r"(?i)^\s*(?:grand |gran |sub-? ?)?total(?:s|es)?:?\s*$"
_MAY_BE_TOTAL = r"(?i)\b(?:sub)?total(?:s|es)?\b|^(?:all|both|overall|tod[oa]s|amb[oa]s|suma?)\b"
_LONGEST = 40
_MOST_LABELS = 5
_MOST_AMOUNTS = 20
_TOLERANCE = 0.005


@dataclass(frozen=True, repr=False)
class SumApart(Scan[Tally], Weighted[Tally]):
    """The sum of each amount over the rows of each label, and then over all rows."""

    labels: tuple[OneOf, ...]
    amounts: tuple[Cells, ...]

    def of(self, chunk: Chunk) -> Tally:
        return self.weighted(chunk, np.ones(len(chunk)))

    def weighted(self, chunk: Chunk, copies: np.ndarray) -> Tally:
        masks = np.array([*(label.mask(chunk) * copies for label in self.labels), copies])
        return Tally({"sums": masks @ np.nan_to_num([each.quantities(chunk) for each in self.amounts]).T})


@column_diagnostic("filas_de_totales", applies=lambda c: c.is_text and c.field.per_row and c.values is not None)
def total_rows(column: ColumnFacts) -> Steps[list[Finding]]:
    """Rows labelled `Total`, `All` or the like add up to what all the other rows do, so a sum counts it all twice.

    Rows labelled just `Total` that do not add up so, as with rates or nested totals, are `ok`.
    """
    facts, text = column.table, column.text.trimmed
    labels = column.known.take(
        text.matching(_MAY_BE_TOTAL, (text.sizes <= _LONGEST) & text.holding(ord("A"), ord("z")))
    )
    if not 0 < len(labels) <= _MOST_LABELS or len(labels) == len(column.known):
        return []
    amounts = [c for c in scalar_columns(facts) if c.is_number and c.distinct.count > 1][:_MOST_AMOUNTS]
    if not amounts:
        return []
    selectors = tuple(OneOf(column.field, (label,)) for label in labels.values.to_pylist())
    (tally,) = yield from facts.measure(SumApart(selectors, tuple(map(Cells.of, amounts))))
    sums = tally["sums"]
    own, rest = sums[:-1], sums[-1] - sums[:-1]
    # Against a single other label, equal sums are just equal shares.
    is_few = 5 * labels.counts <= 2 * column.applicable
    adds_up = (np.abs(own - rest) <= _TOLERANCE * np.abs(own)) & (own != 0) & is_few[:, None]
    chosen = adds_up.any(axis=1)
    if not (is_sum := chosen.any()):
        chosen = to_mask(pc.match_substring_regex(labels.values, _TOTAL))
    if not len(found := labels.take(chosen)):
        return []
    summed = [amount.field.name for amount, adds in zip(amounts, adds_up.any(axis=0), strict=True) if adds]
    return [
        Finding(
            "filas_de_totales",
            "sospechoso" if is_sum else "ok",
            (column.field,),
            facts.rows,
            found.total,
            "fila",
            {"ejemplos": Examples.of(found).shown(), "sumas": summed},
            OneOf(column.field, tuple(found.values.to_pylist())),
            message=None if is_sum else "filas_de_totales.sin_suma",
        )
    ]
