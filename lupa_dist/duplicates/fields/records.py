"""Values split back into their fields, and how far two of them agree in each."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from lupa_dist.arrays import to_numpy, to_polars, whole
from lupa_dist.columns.hashing import byte_lanes
from lupa_dist.duplicates.fields.kinds import SEPARATOR, As
from lupa_dist.lazy import lazy
from lupa_dist.text.distances import heads

EQUAL, TYPO, CLOSE, PARTIAL, SWAPPED, DIFFERENT, MISSING = range(7)
"""The levels of agreement. `SWAPPED` is a name that the other record has in another field."""

_SHORTEST_WITH_TYPO = 4


class Cells:
    """One field of some records: its different texts, and each record's index among them."""

    def __init__(self, texts: pa.Array) -> None:
        encoded = texts.dictionary_encode()
        self.distinct, self.codes = encoded.dictionary, to_numpy(encoded.indices)
        self.lengths = to_numpy(pc.utf8_length(self.distinct))

    @lazy
    def distinct_hashes(self) -> np.ndarray:
        return hashes_of(self.distinct)

    @lazy
    def hashes(self) -> np.ndarray:
        """Zero where the field is missing."""
        return self.distinct_hashes[self.codes]

    @lazy
    def texts(self) -> np.ndarray:
        return to_numpy(self.distinct)

    @lazy
    def heads(self) -> np.ndarray:
        return heads(self.texts)

    @lazy
    def word_sets(self) -> np.ndarray:
        """A hash of each text's words, in any order."""
        words = pc.utf8_split_whitespace(pc.replace_substring(self.distinct, ",", " "))
        sums = np.append(np.uint64(0), np.cumsum(hashes_of(words.flatten())))
        return np.diff(sums[to_numpy(words.offsets)])

    @lazy
    def numbers(self) -> np.ndarray:
        return to_polars(self.distinct).cast(pl.Float64, strict=False).to_numpy()


def hashes_of(texts: pa.Array) -> np.ndarray:
    return np.where(to_numpy(pc.binary_length(texts)) > 0, byte_lanes(texts, 0)[0], np.uint64(0))


class Records:
    def __init__(self, text: pa.Array | pa.ChunkedArray, kinds: Sequence[As]) -> None:
        self.text, self.kinds = whole(text), kinds
        self.size = to_numpy(pc.binary_length(self.text))
        self.rarity: dict[int, np.ndarray] = {}
        """For the model to keep, by field, what it knows of each different text."""

    def __len__(self) -> int:
        return len(self.text)

    @lazy
    def fields(self) -> list[Cells]:
        cells, count = pc.split_pattern(self.text, SEPARATOR).flatten(), len(self.kinds)
        return [Cells(cells.take(np.arange(place, len(cells), count))) for place in range(count)]


def plain_levels(left: Records, right: Records, a: np.ndarray, b: np.ndarray, field: int) -> np.ndarray:
    """`EQUAL`, `MISSING`, or else `DIFFERENT` until `fine_levels` has looked."""
    one, other = left.fields[field].hashes[a], right.fields[field].hashes[b]
    levels = (one != other) * np.int8(DIFFERENT)
    levels[(one == 0) | (other == 0)] = MISSING
    return levels


def fine_levels(left: Records, right: Records, a: np.ndarray, b: np.ndarray, field: int) -> np.ndarray:
    """For pairs whose texts are present and differ."""
    kind, one, other = left.kinds[field], left.fields[field], right.fields[field]
    i, j = one.codes[a], other.codes[b]
    if not len(i):
        return np.zeros(0, np.int8)
    if kind == "numero":
        x, y = one.numbers[i], other.numbers[j]
        with np.errstate(all="ignore"):
            gap = np.abs(x - y) / np.maximum(np.abs(x), np.abs(y))
        return np.select([gap <= 0.01, gap <= 0.1], [CLOSE, PARTIAL], DIFFERENT).astype(np.int8)
    x, y = one.texts[i], other.texts[j]
    edits = process.cpdist(x, y, scorer=OSA.distance, dtype=np.int32)
    shorter, longer = np.minimum(one.lengths[i], other.lengths[j]), np.maximum(one.lengths[i], other.lengths[j])
    tests = {TYPO: (edits == 1) & (longer >= _SHORTEST_WITH_TYPO)}
    if kind != "etiqueta":
        tests[CLOSE] = (edits <= np.maximum(2, longer // 5)) & (3 * edits <= longer)
        same = (one.heads[i] == other.heads[j]).cumprod(axis=1).sum(axis=1)
    if kind in ("fecha", "codigo"):
        near = np.flatnonzero(same >= 3)
        start = np.zeros(len(a), np.int32)
        start[near] = process.cpdist(x[near], y[near], scorer=Prefix.similarity, dtype=np.int32) if len(near) else 0
        tests[PARTIAL] = (2 * start >= longer) | ((edits == longer - shorter) & (shorter >= _SHORTEST_WITH_TYPO))
    elif kind != "etiqueta":
        is_inside = (edits == longer - shorter) & ((same > 0) | (shorter >= _SHORTEST_WITH_TYPO))
        tests[PARTIAL] = (5 * edits <= 2 * longer) | is_inside | ((same >= 3) & (kind == "nombre"))
    if kind == "fecha":
        near = np.flatnonzero(tests[PARTIAL] & (edits > 1) & (shorter == longer) & (longer == 8))
        tests[TYPO][near] = (_with_day_first(x[near]) == pl.Series(y[near], dtype=pl.String)).to_numpy()
    if kind == "texto":
        tests[CLOSE] |= one.word_sets[i] == other.word_sets[j]
    if kind in ("nombre", "texto"):
        tests[SWAPPED] = np.zeros(len(a), bool)
        for place in (place for place, each in enumerate(left.kinds) if each == kind and place != field):
            tests[SWAPPED] |= (one.hashes[a] == right.fields[place].hashes[b]) & (
                other.hashes[b] == left.fields[place].hashes[a]
            )
    return np.select(list(tests.values()), list(tests), DIFFERENT).astype(np.int8)


def _with_day_first(dates: np.ndarray) -> pl.Series:
    return pl.Series(dates, dtype=pl.String).str.replace(r"^(....)(..)(..)$", "${1}${3}${2}")


def all_levels(left: Records, right: Records, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A row for each field, and a column for each pair."""
    levels = np.array([plain_levels(left, right, a, b, field) for field in range(len(left.kinds))])
    for field, own in enumerate(levels):
        unequal = np.flatnonzero(own == DIFFERENT)
        own[unequal] = fine_levels(left, right, a[unequal], b[unequal], field)
    return levels
