"""A lossless prefilter: bit signatures that rule out most distant pairs before any string distance.

Each bit of a text's signature says "has more than k of character c". Two texts differ in at least as many characters
as their signatures do in bits, and each method bounds how many characters a matching pair can differ in.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy, whole
from lupa_dist.duplicates.tables import SLICE, in_slices, pack, unpack
from lupa_dist.lazy import lazy
from lupa_dist.text.distances import Distance, code_points, heads, lengths

Found = tuple[np.ndarray, ...]
"""Matching pairs: the index of each end, and their distance."""

Mask = Callable[[slice, slice], np.ndarray | None]
"""Which cells of a tile to compare; None for all."""

_SLOTS = 64
_REPEATS = 24
_LONG = 255
_DENSE_SHARE = 0.15
"""Where more than this share of a tile passes, a block of distances is cheaper than a list of them."""
_CHARACTERS_PER_EDIT = {"lv": 2, "osa": 2, "dl": 2, "hamming": 2, "lcs": 1, "qgram": 1}


def _ones(words: np.ndarray) -> np.ndarray:
    if hasattr(np, "bitwise_count"):
        return np.bitwise_count(words)
    # NumPy 1 has no such function.
    return pl.Series(words.ravel()).bitwise_count_ones().to_numpy().astype(np.uint8).reshape(words.shape)


def _slot_counts(texts: np.ndarray, slots: np.ndarray) -> np.ndarray:
    codes, sizes = code_points(texts)
    cells = np.repeat(np.arange(len(texts)) * _SLOTS, sizes) + slots[codes % len(slots)]
    return np.bincount(cells, minlength=len(texts) * _SLOTS).reshape(-1, _SLOTS)


class Signed:
    """Texts with what the sieve needs of them, from a table that has `text` and the columns of `Sieve.sign`."""

    def __init__(self, table: pa.Table) -> None:
        self.text = whole(table["text"])
        self.bits = np.ascontiguousarray(unpack(table["bits"], np.uint64).T)
        self.length = to_numpy(table["length"])
        self.head = to_numpy(table["head"])
        self.start = self.head.astype(np.uint32)
        """The first two characters."""
        self.size = to_numpy(pc.binary_length(self.text))

    def texts(self, indices: np.ndarray | slice) -> np.ndarray:
        return to_numpy(self.text[indices] if isinstance(indices, slice) else self.text.take(indices))


@dataclass(frozen=True, eq=False)
class Sieve:
    distance: Distance
    threshold: float
    side: int
    slots: np.ndarray
    """The counter of each character. Characters that share one only make the sieve coarser."""
    questions: tuple[np.ndarray, np.ndarray]
    """The k and the counter of each bit."""

    @classmethod
    def fitted(cls, sample: np.ndarray, distance: Distance, threshold: float, side: int) -> Sieve:
        """Spend the bits on the questions that split the sample most evenly. That affects speed alone."""
        sample = sample[:2000]
        codes, sizes = code_points(sample)
        commonest_first = np.argsort(-np.bincount(codes % 4096, minlength=4096), kind="stable")
        slots = (np.argsort(commonest_first) % _SLOTS).astype(np.uint8)
        shares = (_slot_counts(sample, slots) > np.arange(_REPEATS)[:, None, None]).sum(axis=1) / max(1, len(sample))
        words = 1 + int(np.searchsorted([16, 48], sizes.sum() / max(1, len(sample))))
        repeats, counters = np.divmod(np.argsort(np.abs(shares - 0.5).ravel(), kind="stable")[: 64 * words], _SLOTS)
        return cls(distance, threshold, side, slots, (repeats, counters))

    @property
    def fields(self) -> list[tuple[str, pa.DataType]]:
        return [("bits", pa.binary(len(self.questions[0]) // 8)), ("length", pa.uint8()), ("head", pa.uint64())]

    def sign(self, cells: pa.Array | pa.ChunkedArray) -> dict[str, pa.Array]:
        texts, (repeats, counters) = to_numpy(cells), self.questions
        sizes = lengths(texts)
        counts = (_slot_counts(texts[some], self.slots) for some in in_slices(sizes + _SLOTS, 1 << 20))
        bits = [np.packbits(each[:, counters] > repeats, axis=1) for each in counts]
        return {
            "bits": pack(np.concatenate(bits)),
            "length": pa.array(np.minimum(sizes, _LONG).astype(np.uint8)),
            "head": pa.array(heads(texts).astype("<u2").view("<u8").ravel()),
        }

    def signed(self, texts: pa.Array) -> Signed:
        return Signed(pa.table({"text": texts, **self.sign(texts)}))

    def received(self, copies: pa.Table) -> Signed:
        return Signed(copies)

    @property
    def details(self) -> list[pa.Field]:
        return []

    def detail(self, values: Signed, a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def probe(self, probes: Signed, values: Signed) -> Iterator[Found]:
        return self.across(probes, values, range(len(probes.text)), range(len(values.text)), lambda i, j: None)

    @lazy
    def _limits(self) -> np.ndarray:
        """The most bits in which a match can differ, by shared prefix and by the length of each text."""
        limits = np.full((5, _LONG + 1, _LONG + 1), 255.0)
        if self.distance.method in _CHARACTERS_PER_EDIT:
            limits[:] = _CHARACTERS_PER_EDIT[self.distance.method] * int(self.threshold)
        elif self.distance.method == "jw":
            # With m characters in common, Jaro's similarity is at most (m / a + m / b + 1) / 3.
            prefix, a, b = np.ogrid[0:5, 1:_LONG, 1:_LONG]
            jaro = (self.threshold + 1e-9) / np.maximum(1 - self.distance.p * prefix, 1e-12)
            limits[:, 1:_LONG, 1:_LONG] = a + b - 2 * np.ceil((2 - 3 * jaro) * a * b / (a + b))
        return limits.clip(0, 255).astype(np.uint8)

    def among(self, left: Signed, right: Signed, a: np.ndarray, b: np.ndarray) -> Iterator[Found]:
        """The matches among listed pairs."""
        differing = sum(_ones(mine[a] ^ theirs[b]) for mine, theirs in zip(left.bits, right.bits, strict=True))
        change = left.head[a] ^ right.head[b]
        prefix = np.zeros(len(a), np.uint8)
        for shift in (0, 16, 32, 48):
            prefix += change << np.uint64(shift) == 0
        passed = np.flatnonzero(differing <= self._limits[prefix, left.length[a], right.length[b]])
        a, b, prefix = a[passed], b[passed], prefix[passed]
        for some in in_slices(left.size[a] + right.size[b]):
            yield self._verified(left, right, a[some], b[some], prefix[some])

    def _verified(self, left: Signed, right: Signed, a: np.ndarray, b: np.ndarray, prefix: np.ndarray) -> Found:
        ones, others = left.texts(a), right.texts(b)
        if self.distance.method == "jw":
            # Reading prefixes again costs nearly as much as Jaro itself, so it is left for the few that can match.
            jaro = Distance("jw", p=0).pairwise(ones, others)
            hopeful = jaro * (1 - self.distance.p * prefix) <= self.threshold + 1e-9
            a, b, ones, others = a[hopeful], b[hopeful], ones[hopeful], others[hopeful]
        found = self.distance.pairwise(ones, others)
        near = found <= self.threshold
        return a[near], b[near], found[near]

    def across(self, left: Signed, right: Signed, rows: range, columns: range, mask: Mask) -> Iterator[Found]:
        """The matches in a rectangle, tile by tile. `mask` is called once for each tile."""
        held: list[tuple[np.ndarray, np.ndarray]] = []
        count = 0
        for i, j, passed in self._tiles(left, right, rows, columns, mask):
            cells = np.flatnonzero(passed)
            if len(cells) > _DENSE_SHARE * passed.size:
                a, b, found = self.distance.within(left.texts(i), right.texts(j), self.threshold)
                wanted = passed[a, b]
                yield a[wanted] + i.start, b[wanted] + j.start, found[wanted]
                continue
            a, b = np.divmod(cells, passed.shape[1])
            held.append((a + i.start, b + j.start))
            count += len(cells)
            if count > SLICE // 4:
                yield from self.among(left, right, *map(np.concatenate, zip(*held, strict=True)))
                held, count = [], 0
        if count:
            yield from self.among(left, right, *map(np.concatenate, zip(*held, strict=True)))

    def _tiles(
        self, left: Signed, right: Signed, rows: range, columns: range, mask: Mask
    ) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """A tile is worked in strips that fit the processor's cache. Where `left` is `right`, only its upper half."""
        seen, kinds = np.unique(left.length[rows.start : rows.stop], return_inverse=True)
        width = min(self.side, 4096)
        height = max(1, min(self.side, (1 << 17) // min(width, max(1, len(columns)))))
        for column in range(columns.start, columns.stop, width):
            j = slice(column, min(columns.stop, column + width))
            usual, prefixed = (self._limits[prefix][seen][:, right.length[j]].copy() for prefix in (1, 4))
            extra = prefixed - usual
            last = min(rows.stop, j.stop - 1) if left is right else rows.stop
            for row in range(rows.start, last, height):
                i = slice(row, min(last, row + height))
                wanted = mask(i, j)
                if wanted is not None and not wanted.any():
                    continue
                differing = _ones(left.bits[0, i, None] ^ right.bits[0, j])
                for word in range(1, len(left.bits)):
                    differing += _ones(left.bits[word, i, None] ^ right.bits[word, j])
                own = kinds[i.start - rows.start : i.stop - rows.start]
                passed = differing <= usual[own] + extra[own] * (left.start[i, None] == right.start[j]).view(np.uint8)
                yield i, j, passed if wanted is None else passed & wanted
