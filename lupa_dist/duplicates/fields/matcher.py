"""The weights in the place of a string distance: the distance of two records is one less their probability."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lupa_dist.duplicates.fields.keys import Piece, Pieces
from lupa_dist.duplicates.fields.records import Records
from lupa_dist.duplicates.fields.weights import Weights, distance_of, odds_at
from lupa_dist.duplicates.sieve import Found, Mask
from lupa_dist.duplicates.tables import SLICE, expand

PROBABILITY, WEIGHT = "probabilidad", "peso_"

_TILE = 512


@dataclass(frozen=True, repr=False)
class FieldMatcher:
    weights: Weights
    names: tuple[str, ...]
    threshold: float
    probed: tuple[Piece, ...] | None = None
    """A probe meets the records that share one of these with it; None for all records."""
    explains: bool = True

    @property
    def fields(self) -> list[tuple[str, pa.DataType]]:
        return []

    @property
    def details(self) -> list[pa.Field]:
        names = (PROBABILITY, *(WEIGHT + name for name in self.names)) if self.explains else ()
        return [pa.field(name, pa.float64()) for name in names]

    def detail(self, records: Records, a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
        if not self.explains:
            return {}
        odds, weights = self.weights.explain(records, records, a, b)
        return dict(
            zip((each.name for each in self.details), (1 - distance_of(odds), *weights.round(6) + 0.0), strict=True)
        )

    def sign(self, texts: pa.ChunkedArray) -> dict[str, pa.Array]:
        return {}

    def signed(self, texts: pa.Array) -> Records:
        return self.weights.records(texts)

    def received(self, copies: pa.Table) -> Records:
        return self.weights.records(copies["text"])

    def among(self, left: Records, right: Records, a: np.ndarray, b: np.ndarray) -> Iterator[Found]:
        for start in range(0, len(a), SLICE):
            some = slice(start, start + SLICE)
            one, other, odds = self.weights.likely(left, right, a[some], b[some], odds_at(self.threshold))
            yield one, other, distance_of(odds)

    def across(self, left: Records, right: Records, rows: range, columns: range, mask: Mask) -> Iterator[Found]:
        for i in (slice(start, min(start + _TILE, rows.stop)) for start in rows[::_TILE]):
            for j in (slice(start, min(start + _TILE, columns.stop)) for start in columns[::_TILE]):
                if left is not right or j.stop > i.start:
                    due = mask(i, j)
                    a, b = np.nonzero(np.ones((i.stop - i.start, j.stop - j.start), bool) if due is None else due)
                    yield from self.among(left, right, a + i.start, b + j.start)

    def probe(self, probes: Records, values: Records) -> Iterator[Found]:
        if self.probed is None:
            yield from self.across(probes, values, range(len(probes)), range(len(values)), lambda i, j: None)
            return
        own, others = Pieces(probes), Pieces(values)
        for place, piece in enumerate(self.probed):
            order = np.argsort(others[piece])
            low, high = (np.searchsorted(others[piece][order], own[piece], side) for side in ("left", "right"))
            for a, offset in expand(np.where(own[piece] > 0, high - low, 0)):
                b, first = order[low[a] + offset], np.ones(len(a), bool)
                for earlier in self.probed[:place]:
                    first &= (own[earlier][a] != others[earlier][b]) | (own[earlier][a] == 0)
                yield from self.among(probes, values, a[first], b[first])
