"""Seeded MinHash bands over character q-grams, for many texts at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from lupa_dist.columns.hashing import mix
from lupa_dist.duplicates.tables import in_slices
from lupa_dist.text.distances import code_points, lengths

_CHARACTERS_AT_ONCE = 1 << 16
_PRIME = np.uint64(0x100000001B3)


@dataclass(frozen=True)
class MinHash:
    bands: int
    rows: int
    q: int
    seed: int

    def of_values(self, values: pl.DataFrame) -> np.ndarray:
        return self.of(values["text"].to_numpy())

    def of(self, texts: np.ndarray) -> np.ndarray:
        """A hash for each text and band. Texts agree on one with probability `jaccard ** rows`.

        Both ends are padded, so a text shorter than `q` has q-grams too.
        """
        padding = np.ones(self.q - 1, dtype=np.uint64)
        salts = mix(mix(np.array([self.seed], dtype=np.uint64)) + np.arange(self.bands * self.rows, dtype=np.uint64))
        multipliers = (salts | np.uint64(1)).astype(np.uint32).reshape(self.bands, self.rows)
        hashes = np.zeros((self.bands, len(texts)), dtype=np.uint64)
        for some in in_slices(lengths(texts), _CHARACTERS_AT_ONCE):
            codes, sizes = code_points(texts[some] + "\1" * len(padding))
            padded = np.concatenate([padding, codes])
            grams = np.full(len(codes), salts[0])
            for place in range(self.q):
                grams = grams * _PRIME + padded[place : place + len(codes)]
            words, starts = mix(grams).astype(np.uint32), np.cumsum(sizes) - sizes
            for band, own in zip(hashes[:, some], multipliers, strict=True):
                for multiplier in own:
                    band[:] = mix(band + np.minimum.reduceat(words * multiplier, starts))
        return hashes.T
