"""Candidate keys, chosen from the data. A key joins one to three *pieces*: a field's value, or a part of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import polars as pl

from lupa_dist.arrays import from_polars, to_polars
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import mix
from lupa_dist.duplicates.fields.kinds import As
from lupa_dist.duplicates.fields.records import Cells, Records, hashes_of
from lupa_dist.duplicates.minhash import MinHash
from lupa_dist.duplicates.tables import expand, nth_pair, pairs_among

Form = Literal["valor", "inicio", "final", "lsh1", "lsh2"]
Piece = tuple[int, Form]
Key = tuple[Piece, ...]

MOST_KEYS = 20

_FORMS: dict[As, tuple[Form, ...]] = {
    "nombre": ("valor", "inicio", "final"),
    "texto": ("valor", "inicio", "lsh1", "lsh2"),
    "fecha": ("valor", "inicio", "final"),
    "codigo": ("valor", "inicio", "final"),
    "numero": ("valor",),
    "etiqueta": ("valor",),
}
_MOST_PIECES = 30
_PAIRS_A_RECORD = 10
"""What sending a record to one more bucket costs, in pairs compared."""
_TRAINING_KEYS = 40
_TRAINING_PAIRS_A_KEY = 600_000
_LEAST_GAIN = 0.002


def _piece_hashes(cells: Cells, kind: As, form: Form) -> np.ndarray:
    if form == "valor":
        return cells.hashes
    if form in ("lsh1", "lsh2"):
        hashes = np.where(cells.lengths > 0, MinHash(1, 2, 3, int(form[-1])).of(cells.texts)[:, 0], np.uint64(0))
        return hashes[cells.codes]
    texts = to_polars(cells.distinct)
    size = pl.Series((cells.lengths + 1) // 2) if kind in ("fecha", "codigo") else 3 if kind == "nombre" else 5
    part = pl.select((pl.lit(texts).str.head if form == "inicio" else pl.lit(texts).str.tail)(size)).to_series()
    return hashes_of(from_polars(part))[cells.codes]


class Pieces:
    """The hashes of the pieces of some records; zero where one is missing."""

    def __init__(self, records: Records) -> None:
        self.records, self._known = records, dict[Piece, np.ndarray]()

    def __getitem__(self, piece: Piece) -> np.ndarray:
        if piece not in self._known:
            field, form = piece
            self._known[piece] = _piece_hashes(self.records.fields[field], self.records.kinds[field], form)
        return self._known[piece]

    def of(self, key: Key) -> np.ndarray:
        hashes, absent = np.zeros(len(self.records), np.uint64), np.zeros(len(self.records), bool)
        for piece in key:
            hashes, absent = mix(hashes + self[piece]), absent | (self[piece] == 0)
        return np.where(absent, np.uint64(0), hashes)

    def pairs(self, key: Key, size: int) -> int:
        """Among the first records."""
        hashes = self.of(key)[:size]
        return int(pairs_among(group_rows(hashes[hashes > 0]).sizes).sum())

    def rates(self, size: int) -> dict[Piece, float]:
        """The share of pairs that agree on each piece, for the most selective ones."""
        every = [(field, form) for field, kind in enumerate(self.records.kinds) for form in _FORMS[kind]]
        rates = {
            piece: (self.pairs((piece,), size) + 0.5) / max(1, size * (size - 1) // 2)
            for piece in every
            if self[piece].any()
        }
        return {
            piece: rates[piece] for piece in sorted(rates, key=lambda p: (p[1] != "valor", rates[p]))[:_MOST_PIECES]
        }

    def sharing(self, key: Key) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The pairs that agree on a key, the lesser index first."""
        hashes = self.of(key)
        present = np.flatnonzero(hashes)
        buckets = group_rows(hashes[present])
        for bucket, number in expand(pairs_among(buckets.sizes)):
            first, second = (present[buckets.order[buckets.starts[bucket] + end]] for end in nth_pair(number))
            yield first, second


def _combined(rates: dict[Piece, float], most: int = 3) -> Iterator[tuple[Key, float]]:
    """Each key with its share of pairs, if its pieces were independent."""
    for size in range(1, most + 1):
        for key in combinations(rates, size):
            if len({field for field, _ in key}) == size:
                yield key, float(np.prod([rates[piece] for piece in key]))


def training_keys(pieces: Pieces, rates: dict[Piece, float], size: int) -> list[Key]:
    """The loosest keys that leave a few pairs for each record. Nothing is known of matches yet."""
    chosen, most = list[Key](), min(2 * _PAIRS_A_RECORD * size, _TRAINING_PAIRS_A_KEY)
    ranked = sorted(
        _combined(rates), key=lambda each: (len(each[0]), sum(form != "valor" for _, form in each[0]), -each[1])
    )
    for key, rate in ranked:
        implied = any(all(piece in key or (piece[0], "valor") in key for piece in other) for other in chosen)
        if len(chosen) < _TRAINING_KEYS and not implied and rate * size**2 / 2 <= most:  # noqa: SIM102
            if pieces.pairs(key, size) <= most:
                chosen.append(key)
    return chosen


def covering_keys(
    pieces: Pieces,
    rates: dict[Piece, float],
    matches: tuple[np.ndarray, np.ndarray],
    size: int,
    values: float,
    budget: float,
) -> list[Key]:
    """Greedily, the keys that find most of the matches still missed for what they cost, within a budget of pairs."""
    a, b = matches
    agrees = {piece: np.packbits((pieces[piece][a] == pieces[piece][b]) & (pieces[piece][a] > 0)) for piece in rates}
    scale = values * (values - 1) / max(1, size * (size - 1))
    costs = {key: pairs for key, rate in _combined(rates) if (pairs := rate * values**2 / 2) <= budget}
    keys, chosen = list(costs), list[Key]()
    if not keys or not len(a):
        return chosen
    found = np.array([np.bitwise_and.reduce([agrees[piece] for piece in key]) for key in keys])
    cost, counted = np.array(list(costs.values())), np.zeros(len(keys), bool)
    ones = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).sum(axis=1).astype(np.uint8)
    # A small table can afford to look for its last few matches.
    least = _LEAST_GAIN * len(a) * min(1, values / 100_000)
    while len(chosen) < MOST_KEYS:
        gains = ones[found].sum(axis=1)
        while True:
            worth = np.where(
                (cost <= budget) & (gains > least), gains / (cost + _PAIRS_A_RECORD * max(values, 100_000)), 0
            )
            if counted[best := int(worth.argmax())] or not worth[best]:
                break
            cost[best], counted[best] = max(cost[best], pieces.pairs(keys[best], size) * scale), True
        if not worth[best]:
            break
        chosen.append(keys[best])
        budget, found = budget - cost[best], found & ~found[best]
    return chosen


@dataclass(frozen=True)
class FieldBands:
    """The keys as the bands of a `Scheme`."""

    kinds: tuple[As, ...]
    keys: Sequence[Key]

    @property
    def bands(self) -> int:
        return len(self.keys)

    def of_values(self, values: pl.DataFrame) -> np.ndarray:
        pieces = Pieces(Records(from_polars(values["text"]), self.kinds))
        return np.column_stack([pieces.of(key) for key in self.keys])


def affordable(
    pieces: Pieces, keys: list[Key], rates: dict[Piece, float], size: int, values: float, budget: float
) -> list[Key]:
    """Where matches are too few to choose by: those of these keys that fit, or else all fields but one."""
    scale = values * (values - 1) / max(1, size * (size - 1))
    fitting = [key for key in keys if pieces.pairs(key, size) * scale <= budget / MOST_KEYS]
    fields = tuple(piece for piece in rates if piece[1] == "valor") or ((0, "valor"),)
    return fitting or list(combinations(fields[:MOST_KEYS], max(1, min(len(fields), MOST_KEYS) - 1)))
