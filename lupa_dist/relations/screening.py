"""Finding the most associated of many columns with matrix products, before they are measured pair by pair."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

_MOST_FEATURES = 2048
_MOST_LEVELS = 16
_BLOCK = 128
_LEAST_SHARED_ROWS = 10


def most_associated(columns: Sequence[np.ndarray], limit: int) -> list[int]:
    """The places of `limit` columns, in order: those of the strongest pairs.

    A column holds floats with NaN for a gap, or codes with a negative one. The strength approximates the
    correlation, Cramér's V or eta squared.

    >>> x, noise = np.arange(30.0), np.sin(np.arange(30.0) ** 2)
    >>> most_associated([noise, x, np.arange(30) % 2, np.arange(30) // 10], 2)
    [1, 3]
    """
    levels = int(np.clip(_MOST_FEATURES // len(columns), 2, _MOST_LEVELS))
    is_number = np.array([values.dtype.kind == "f" for values in columns])
    usable = np.array([~np.isnan(v) if v.dtype.kind == "f" else v >= 0 for v in columns], np.float32)
    own = [_standard(values) if values.dtype.kind == "f" else _indicators(values, levels) for values in columns]
    widths = np.array([len(each) for each in own])
    starts, freedom = np.cumsum([0, *widths]), np.maximum(1, widths - 1)
    features = np.concatenate(own, dtype=np.float32)
    best, partners = np.zeros(len(columns)), np.zeros(len(columns), np.int64)
    for start in range(0, len(columns), _BLOCK):
        block = np.arange(start, min(len(columns), start + _BLOCK))
        squares = (features[starts[start] : starts[block[-1] + 1]] @ features.T) ** 2
        sums = np.add.reduceat(np.add.reduceat(squares, starts[block] - starts[start]), starts[:-1], axis=1)
        shared = usable[block] @ usable.T
        explained = sums / np.maximum(shared, 1) ** 2 / np.minimum.outer(freedom[block], freedom)
        strength = np.where(is_number[block, None] == is_number, np.sqrt(explained), explained)
        strength[shared < min(_LEAST_SHARED_ROWS, usable.shape[1])] = 0
        strength[block - start, block] = -1
        best[block], partners[block] = strength.max(axis=1), strength.argmax(axis=1)
    ranked = np.argsort(-best.round(3).clip(max=1), kind="stable")
    return sorted(list(dict.fromkeys(np.column_stack([ranked, partners[ranked]]).ravel().tolist()))[:limit])


def _standard(values: np.ndarray) -> np.ndarray:
    """One feature, with mean 0 and variance 1, and 0 in the gaps."""
    feature, known = np.zeros((1, len(values))), ~np.isnan(values)
    if known.any():
        with np.errstate(all="ignore"):
            scaled = values[known] / np.abs(values[known]).max()
            feature[0, known] = (scaled - scaled.mean()) / scaled.std()
    return np.nan_to_num(feature, posinf=0, neginf=0)


def _indicators(codes: np.ndarray, levels: int) -> np.ndarray:
    """A feature for each of the commonest codes and one for the rest, whose squared products add up to phi squared."""
    known = codes >= 0
    ranks = np.argsort(np.argsort(-np.bincount(codes[known]), kind="stable"))
    kept = np.minimum(ranks[codes[known]], levels - 1)
    shares = (np.bincount(kept) / max(1, len(kept)))[:, None]
    features = np.zeros((max(1, len(shares)), len(codes)))
    features[: len(shares), known] = ((kept == np.arange(len(shares))[:, None]) - shares) / np.sqrt(shares)
    return features
