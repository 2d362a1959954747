"""Stable 128-bit hashes of canonical values, as two `uint64` lanes.

Stored sketches and samples depend on them, so a change here needs a new `HASH_VERSION`. Bytes go
through xxh3 with seeds 0 and 1; 64-bit words go through the SplitMix64 finaliser, which is one-to-one.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

import numpy as np
import polars as pl
import polars_hash as plh
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy, to_polars

HASH_VERSION = 1

Hashes = tuple[np.ndarray, np.ndarray]

NULL_HASH = (np.uint64(0x6A09E667F3BCC908), np.uint64(0xBB67AE8584CAA73B))
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


def mix(words: np.ndarray) -> np.ndarray:
    """SplitMix64 of each 64-bit word."""
    mixed = words.view(np.uint64) + _GOLDEN
    shifted = mixed >> np.uint64(30)
    mixed ^= shifted
    mixed *= _FIRST
    mixed ^= np.right_shift(mixed, np.uint64(27), out=shifted)
    mixed *= _SECOND
    mixed ^= np.right_shift(mixed, np.uint64(31), out=shifted)
    return mixed


def scattered(words: np.ndarray) -> np.ndarray:
    """A one-to-one map of 64-bit words whose top bits serve `among`. It is far cheaper than `mix`."""
    return words.view(np.uint64) * _GOLDEN


def hash_words(words: np.ndarray) -> Hashes:
    first = mix(words)
    second = first * _FIRST
    second ^= second >> np.uint64(29)
    return first, second


@cache
def _lane(seed: int) -> pl.Expr:
    return plh.col("value").nchash.xxh3_64(seed=seed).alias(str(seed))


def byte_lanes(values: pa.Array, *seeds: int) -> list[np.ndarray]:
    """xxh3 of text or binary values, none of them null, under each seed."""
    if pa.types.is_string(values.type):
        values = values.view(pa.binary())
    return [lane.to_numpy() for lane in pl.DataFrame(to_polars(values)).select_seq(map(_lane, seeds))]


def hash_bytes(values: pa.Array) -> Hashes:
    first, second = byte_lanes(values, 0, 1)
    return first, second


def among(hashes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Which hashes are among the wanted ones. A table of their top bits rules out most at a glance."""
    bits = min(24, max(10, len(wanted).bit_length() + 5))
    shift = np.uint64(64 - bits)
    seen = np.zeros(1 << bits, dtype=bool)
    seen[(wanted >> shift).view(np.int64)] = True
    mask = seen[(hashes >> shift).view(np.int64)]
    near = np.flatnonzero(mask)
    mask[near] = to_numpy(pc.is_in(pa.array(hashes[near]), pa.array(np.ascontiguousarray(wanted))))
    return mask


def combine(cells: Iterable[Hashes]) -> Hashes:
    """One hash per row from the hashes of its cells, of which there is at least one. Their order matters."""
    sums: list[np.ndarray] = []
    for place, lanes in enumerate(cells):
        weights = mix(np.array([2 * place, 2 * place + 1], dtype=np.uint64)) | np.uint64(1)
        sums = sums or [np.zeros_like(lane) for lane in lanes]
        for total, lane, weight in zip(sums, lanes, weights, strict=True):
            total += lane * weight
    return mix(sums[0]), mix(sums[1])
