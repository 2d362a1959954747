"""The ten string distances, for every pair of two lists (`block`) or for aligned pairs (`pairwise`)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from rapidfuzz import distance as fuzz
from rapidfuzz import process

from lupa_dist.arrays import run_starts

Method = Literal["jw", "osa", "lv", "dl", "hamming", "lcs", "qgram", "cosine", "jaccard", "soundex"]
Texts = Sequence[str] | np.ndarray

DECIMALS = 12
"""Distances are rounded, so that a pair exactly at a threshold is within it however it was computed."""

_EDITS: dict[str, Any] = {
    "osa": fuzz.OSA,
    "lv": fuzz.Levenshtein,
    "dl": fuzz.DamerauLevenshtein,
    "hamming": fuzz.Hamming,
    "lcs": fuzz.Indel,
}
_SOUNDS = {"BFPV": "1", "CGJKQSXZ": "2", "DT": "3", "L": "4", "MN": "5", "R": "6"}


@dataclass(frozen=True)
class Distance:
    """A method with its parameter. Every method is symmetric and gives 0 for equal texts.

    - `jw`: Jaro-Winkler, from 0 to 1, with weight `p` for a shared prefix of up to four characters.
    - `lv`, `osa`, `dl`, `hamming`, `lcs`: counts of edits. `hamming` is infinite for unequal lengths.
    - `qgram`, `cosine`, `jaccard`: on the counts of single characters.
    - `soundex`: 0 if the American Soundex codes are equal, else 1.

    >>> Distance("jw").pairwise(["martha"], ["marhta"]).round(4).tolist()
    [0.0389]
    >>> [found.tolist() for found in Distance("lv").within(["casa", "pero"], ["perro", "cosa"], 1)]
    [[0, 1], [1, 0], [1.0, 1.0]]
    """

    method: Method = "jw"
    p: float = 0.1

    @property
    def counts_edits(self) -> bool:
        """Whether distances are whole counts, and not shares between 0 and 1."""
        return self.method in _EDITS or self.method == "qgram"

    def block(self, left: Texts, right: Texts) -> np.ndarray:
        """The matrix of distances, with a row for each text of `left`."""
        return self._measure(left, right, aligned=False)

    def pairwise(self, left: Texts, right: Texts) -> np.ndarray:
        """The distance from each text of `left` to the text of `right` in the same place."""
        return self._measure(left, right, aligned=True)

    def within(self, left: Texts, right: Texts, threshold: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Row, column and distance of each cell of `block` that is at most `threshold`. Faster than `block`."""
        if self.method == "jw":
            # The prefix takes off at most 4p of the Jaro distance, which bounds the pairs worth a second look.
            jaro = process.cdist(left, right, scorer=fuzz.Jaro.distance, dtype=np.float32)
            rows, columns = np.nonzero(jaro * np.float32(1 - 4 * self.p) <= threshold + 1e-6)
            found = self._winkler(jaro[rows, columns], heads(left)[rows], heads(right)[columns])
            near = found <= threshold + 1e-6
            rows, columns = rows[near], columns[near]
            found = self.pairwise(np.asarray(left, dtype=object)[rows], np.asarray(right, dtype=object)[columns])
            near = found <= threshold
            return rows[near], columns[near], found[near]
        matrix = self._measure(left, right, aligned=False, cutoff=int(min(threshold, 2**30)))
        rows, columns = np.nonzero(matrix <= threshold)
        return rows, columns, matrix[rows, columns]

    def _measure(self, left: Texts, right: Texts, *, aligned: bool, cutoff: int | None = None) -> np.ndarray:
        if not len(left) or not len(right):
            return np.zeros(0 if aligned else (len(left), len(right)))
        compute: Any = process.cpdist if aligned else process.cdist
        rows: Any = slice(None) if aligned else (slice(None), None)
        if self.method == "jw":
            jaro = compute(left, right, scorer=fuzz.Jaro.distance, dtype=np.float64)
            return (self._winkler(jaro, heads(left)[rows], heads(right)) if self.p else jaro).round(DECIMALS)
        if self.method == "soundex":
            codes = soundex(pl.Series([*left, *right], dtype=pl.String)).rank("dense").to_numpy()
            return (codes[: len(left)][rows] != codes[len(left) :]).astype(np.float64)
        if self.method not in _EDITS:
            return self._on_characters(left, right, aligned).round(DECIMALS)
        edits = compute(left, right, scorer=_EDITS[self.method].distance, score_cutoff=cutoff, dtype=np.float64)
        return np.where(lengths(left)[rows] == lengths(right), edits, np.inf) if self.method == "hamming" else edits

    def _winkler(self, jaro: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Rapidfuzz's own Jaro-Winkler skips the prefix below a similarity of 0.7, which R's stringdist does not."""
        shared = np.ones(jaro.shape, dtype=bool)
        prefix = np.zeros(jaro.shape, dtype=np.uint8)
        for place in range(4):
            shared &= left[..., place] == right[..., place]
            prefix += shared
        return jaro * (1 - self.p * prefix)

    def _on_characters(self, left: Texts, right: Texts, aligned: bool) -> np.ndarray:
        """Sum over the alphabet, one character at a time, so memory does not grow with the alphabet."""
        split, total = len(left), len(left) + len(right)
        rows: Any = slice(None) if aligned else (slice(None), None)
        codes, sizes = code_points([*left, *right])
        order = np.argsort(codes, kind="stable")
        owners = np.repeat(np.arange(total), sizes)[order]
        shared = np.zeros(split if aligned else (split, total - split))
        own = np.zeros(total)
        for holders in np.split(owners, run_starts(codes[order])[1:]):
            counts = np.bincount(holders, minlength=total)
            counts = np.minimum(counts, 1) if self.method == "jaccard" else counts
            combine = np.multiply if self.method == "cosine" else np.minimum
            own += combine(counts, counts)
            shared += combine(counts[:split][rows], counts[split:])
        first, second = own[:split][rows], own[split:]
        if self.method == "qgram":
            return first + second - 2 * shared
        whole = np.sqrt(first * second) if self.method == "cosine" else first + second - shared
        return np.where(first + second == 0, 0.0, 1 - shared / np.maximum(whole, 1))


def lengths(texts: Texts) -> np.ndarray:
    return np.fromiter(map(len, texts), dtype=np.int64, count=len(texts))


def code_points(texts: Texts) -> tuple[np.ndarray, np.ndarray]:
    """The characters of all texts, end to end, and the length of each text."""
    return np.frombuffer("".join(texts).encode("utf-32-le"), dtype=np.uint32), lengths(texts)


def heads(texts: Texts) -> np.ndarray:
    """The first four code points of each text. Two short texts agree on the padding only if they are equal."""
    return np.asarray(texts, dtype="<U4").view(np.uint32).reshape(-1, 4)


def soundex(texts: pl.Series) -> pl.Series:
    """American Soundex of the Latin letters of each text. A text that has none is its own code.

    >>> soundex(pl.Series(["Robert", "Rupert", "Ashcraft", "Pfister", "Tymczak", "42"])).to_list()
    ['R163', 'R163', 'A261', 'P236', 'T522', '42']
    """
    letters = texts.str.normalize("NFD").str.to_uppercase().str.replace_all("[^A-Z]", "")
    digits = letters.str.replace(r"^[HW]", "A").str.replace_all("[HW]", "")
    for sounds, digit in _SOUNDS.items():
        digits = digits.str.replace_all(f"[{sounds}]+", digit)
    tail = digits.str.slice(1).str.replace_all("[A-Z]", "")
    return (letters.str.head(1) + (tail + "000").str.head(3)).zip_with(letters != "", texts)
