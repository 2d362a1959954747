"""Blocking, LSH bands and the sorted window: which pairs are candidates, and in which bucket.

Being a candidate depends on the two values alone. So row order cannot matter, a pair that shares several buckets is
compared in only the first, and the forecast and the recall can ask about any pair.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import polars as pl

from lupa_dist.columns.hashing import mix
from lupa_dist.duplicates.minhash import MinHash
from lupa_dist.duplicates.options import MatchOptions
from lupa_dist.duplicates.tables import expand

WINDOW = -1
"""In place of a band's number, for the buckets of the sorted window. Without LSH the window is the whole block."""

HOME, HOST, GUEST = 0, 1, 2
"""Roles in a bucket. Homes meet each other and the guests; hosts meet only the guests."""

_TASK_VALUES = 25_000
_FEW_PARTS = 8
_LEAST_SEEN = 8


class Bands(Protocol):
    @property
    def bands(self) -> int: ...

    def of_values(self, values: pl.DataFrame) -> np.ndarray:
        """A hash for each value and band. Zero keeps a value out of that band."""


@dataclass(frozen=True)
class Placement:
    """The block, window segment and LSH buckets of some values."""

    block: np.ndarray
    segment: np.ndarray
    """The stretch of the sorted values. Neighbouring stretches are compared in full."""
    keys: np.ndarray
    """The bucket of each value in each band."""
    absent: np.ndarray
    """Where it has a bucket of its own, to which it need not be sent."""

    @property
    def prints(self) -> np.ndarray:
        """A short form of `keys` that travels with each value, to recognise a pair that an earlier band has."""
        return self.keys.astype(np.uint16)

    def window_keys(self, shift: int = 0) -> np.ndarray:
        return mix(self.block + mix((self.segment + shift).astype(np.int64)))

    def take(self, indices: np.ndarray) -> Placement:
        return Placement(self.block[indices], self.segment[indices], self.keys[indices], self.absent[indices])


@dataclass(frozen=True, eq=False)
class Scheme:
    hasher: Bands | None = None
    bounds: pl.Series | None = None
    """The sort keys at which segments start. None with LSH means no window."""
    blocked: bool = False
    hot: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    """The sorted keys of the buckets that are split."""
    parts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    largest: int = 0
    """The values in the largest bucket, as the sample has it."""

    @classmethod
    def fitted(
        cls, sample: pl.DataFrame, values: int, options: MatchOptions, *, lsh: bool, keys: Bands | None = None
    ) -> Scheme:
        """Cut the sorted values into segments and find the hot buckets, both from the sample.

        With `keys`, those are the bands, and there is no window.
        """
        scale = values / max(1, len(sample))
        scheme = cls(blocked=bool(options.bloquear_por))
        if lsh and keys:
            scheme = replace(scheme, hasher=keys)
        elif lsh:
            minhash = MinHash(options.lsh_bandas, options.lsh_filas, options.lsh_q, options.semilla)
            step = max(1, round(options.lsh_ventana / max(1, scale)))
            bounds = scheme._sort_keys(sample).sort().gather_every(step, step) if options.lsh_ventana else None
            scheme = replace(scheme, hasher=minhash, bounds=bounds)
        marks = scheme.marks(sample)
        buckets, seen = np.unique(marks.keys if lsh else marks.window_keys(), return_counts=True)
        sizes = seen * scale
        hot = (sizes > options.lsh_max_cubeta) & (seen >= (_LEAST_SEEN if scale > 1 else 0))
        # Each value of a bucket in g parts is sent g times, so g grows only as fast as tasks need it to.
        parts = np.minimum(sizes[hot] / options.lsh_max_cubeta, np.maximum(_FEW_PARTS, sizes[hot] / _TASK_VALUES))
        return replace(
            scheme, hot=buckets[hot], parts=np.ceil(parts).astype(np.int64), largest=int(sizes.max(initial=0))
        )

    @property
    def bands(self) -> int:
        return self.hasher.bands if self.hasher else 0

    @property
    def reach(self) -> int:
        """How many segments apart the window compares."""
        return -1 if self.hasher and self.bounds is None else 1

    def marks(self, values: pl.DataFrame) -> Placement:
        block = values["block"].to_numpy()
        segment = np.zeros(len(values), np.int32)
        if self.bounds is not None and len(self.bounds) and len(values):
            segment = self.bounds.search_sorted(self._sort_keys(values), "right").to_numpy().astype(np.int32)
        if not self.hasher:
            return Placement(block, segment, np.zeros((len(values), 0), np.uint64), np.zeros((len(values), 0), bool))
        hashes, salts = self.hasher.of_values(values), np.arange(self.bands, dtype=np.uint64)
        keys = np.where(absent := hashes == 0, values["id"].to_numpy()[:, None], hashes)
        return Placement(block, segment, mix(keys + block[:, None] + salts), absent)

    def owner(self, left: Placement, right: Placement) -> np.ndarray:
        """For aligned pairs, `WINDOW`, the band that compares them, or `bands` if none does."""
        owners = np.full(len(left.block), self.bands)
        if self.bands:
            rows, first = np.arange(len(owners)), np.argmax(left.prints == right.prints, axis=1)
            owners = np.where(left.keys[rows, first] == right.keys[rows, first], first, owners)
        return np.where(
            (np.abs(left.segment - right.segment) <= self.reach) & (left.block == right.block), WINDOW, owners
        )

    def placements(self, marks: Placement, ids: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """Batches of copies to send: their band, and the index, bucket and role of each."""
        everyone = np.arange(len(ids))
        if not self.hasher:
            yield from ((WINDOW, *copies) for copies in self._split(marks.window_keys(), ids))
        elif self.bounds is not None:
            yield WINDOW, everyone, marks.window_keys(), np.full(len(ids), HOME)
            yield WINDOW, everyone, marks.window_keys(-1), np.full(len(ids), GUEST)
        for band in range(self.bands):
            sent = np.flatnonzero(~marks.absent[:, band])
            yield from (
                (band, sent[some], keys, roles) for some, keys, roles in self._split(marks.keys[sent, band], ids[sent])
            )

    def _split(self, keys: np.ndarray, ids: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """A hot bucket becomes one bucket for each of its parts and one for each pair of parts."""
        is_hot = np.isin(keys, self.hot)
        calm, hot = np.flatnonzero(~is_hot), np.flatnonzero(is_hot)
        yield calm, keys[calm], np.full(len(calm), HOME)
        parts = self.parts[np.searchsorted(self.hot, keys[hot])]
        for which, other in expand(parts):
            indices = hot[which]
            own = (ids[indices] % parts[which].astype(np.uint64)).astype(np.int64)
            meeting = mix((np.minimum(own, other) << 32) + np.maximum(own, other))
            yield indices, mix(keys[indices] + meeting), np.select([own < other, own > other], [HOST, GUEST], HOME)

    def _sort_keys(self, values: pl.DataFrame) -> pl.Series:
        return values["block"].cast(pl.String).str.zfill(20) + values["text"] if self.blocked else values["text"]
