"""Stable 128-bit hashes of canonical values, as two `uint64` lanes.

Stored sketches and samples depend on them, so a change here needs a new `HASH_VERSION`. Bytes go
through xxh3 with seeds 0 and 1; 64-bit words go through the SplitMix64 finaliser, which is one-to-one.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import polars as pl
import polars_hash as plh
import pyarrow as pa

from lupa_dist.arrays import to_polars

HASH_VERSION = 1

Hashes = tuple[np.ndarray, np.ndarray]

NULL_HASH = (np.uint64(0x6A09E667F3BCC908), np.uint64(0xBB67AE8584CAA73B))
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


def mix(words: np.ndarray) -> np.ndarray:
    """SplitMix64 of each 64-bit word."""
    mixed = words.view(np.uint64) + _GOLDEN
    mixed ^= mixed >> np.uint64(30)
    mixed *= _FIRST
    mixed ^= mixed >> np.uint64(27)
    mixed *= _SECOND
    mixed ^= mixed >> np.uint64(31)
    return mixed


def hash_words(words: np.ndarray) -> Hashes:
    first = mix(words)
    second = first * _FIRST
    second ^= second >> np.uint64(29)
    return first, second


def hash_bytes(values: pa.Array) -> Hashes:
    """Hash text or binary values, none of them null."""
    if pa.types.is_string(values.type):
        values = values.view(pa.binary())
    value = plh.col("value")
    lanes = pl.DataFrame(to_polars(values)).select(
        first=value.nchash.xxh3_64(seed=0), second=value.nchash.xxh3_64(seed=1)
    )
    return lanes["first"].to_numpy(), lanes["second"].to_numpy()


def combine(cells: Iterable[Hashes]) -> Hashes:
    """One hash per row from the hashes of its cells, of which there is at least one. Their order matters."""
    first = second = np.zeros(1, dtype=np.uint64)
    for place, (one, other) in enumerate(cells):
        weights = mix(np.array([2 * place, 2 * place + 1], dtype=np.uint64)) | np.uint64(1)
        first, second = first + one * weights[0], second + other * weights[1]
    return mix(first), mix(second)
