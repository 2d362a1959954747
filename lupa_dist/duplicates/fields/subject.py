"""Rows as records. The fields go in the order of their names, so no order of columns matters."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lupa_dist.arrays import from_polars
from lupa_dist.duplicates.fields.kinds import SEPARATOR, Compared, without_parts
from lupa_dist.duplicates.fields.weights import Weights
from lupa_dist.duplicates.subject import Subject, distinct_texts, joined
from lupa_dist.planner import Chunk


@dataclass(frozen=True, eq=False)
class FieldSubject(Subject):
    compared: tuple[Compared, ...] = ()
    weights: Weights | None = None
    least_odds: float = 0.0

    def _text(self, chunk: Chunk) -> tuple[pl.Series, np.ndarray]:
        """A row that lacks so much that not even its copy would be a match is skipped."""
        cells = [canonical_cells(chunk, each) for each in self.compared]
        present = np.array([(each != "").to_numpy() for each in cells])
        text, kept = joined(without_parts(self.compared, cells), SEPARATOR), np.asarray(present.any(axis=0))
        if self.weights and len(partial := np.flatnonzero(kept & ~present.all(axis=0))):
            records = self.weights.records(from_polars(text.gather(partial)))
            kept[partial] = self.weights.odds_with_itself(records) >= min(0.0, self.least_odds)
        return text, kept


def canonical_cells(chunk: Chunk, compared: Compared) -> pl.Series:
    def find() -> pl.Series:
        distinct, codes = distinct_texts(chunk, replace(compared.field, reading=None))
        return compared.canonical(distinct).gather(codes)

    return chunk.shared((compared.field.index, compared.kind), find)
