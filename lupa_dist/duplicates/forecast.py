"""How many candidate pairs a scheme will make, and how long they may take."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
import polars as pl

from lupa_dist.arrays import from_polars
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import mix
from lupa_dist.duplicates.links import Matcher
from lupa_dist.duplicates.scheme import Scheme
from lupa_dist.duplicates.tables import locate, nth_pair, pairs_among

_TIMED_VALUES = 1000
_TIMED_CHARACTERS = 40_000


def candidate_share(scheme: Scheme, sample: pl.DataFrame, examined: int) -> tuple[float, int]:
    """The share of the sample's pairs that are candidates, and how many pairs were examined to tell.

    Random pairs would hardly ever be candidates. So the pairs in each bucket are counted, and only the share of them
    that no earlier bucket has is sampled.
    """
    if len(sample) < 2:
        return 0.0, 0
    marks = scheme.marks(sample)
    candidates, seen = 0.0, 0
    if scheme.reach > 0:
        keys, first, sizes = np.unique(marks.window_keys(), return_index=True, return_counts=True)
        following = marks.window_keys(1)[first]
        places = np.searchsorted(keys, following) % len(keys)
        candidates += int(pairs_among(sizes).sum() + sizes @ (sizes[places] * (keys[places] == following)))
    for band in range(scheme.bands):
        buckets = group_rows(marks.keys[:, band])
        pairs = pairs_among(buckets.sizes)
        total = int(pairs.sum())
        drawn = np.arange(min(total, max(1, examined // scheme.bands)))
        if len(drawn) < total:
            drawn = (mix(drawn + band * examined) % np.uint64(total)).astype(np.int64)
        if total:
            bucket, number = locate(pairs, np.cumsum(pairs), drawn)
            left, right = (marks.take(buckets.order[buckets.starts[bucket] + end]) for end in nth_pair(number))
            candidates += total * float(np.mean(scheme.owner(left, right) == band))
            seen += len(drawn)
    return candidates / (len(sample) * (len(sample) - 1) // 2), seen


def pairs_per_second(sieve: Matcher[Any], sample: pl.DataFrame) -> float | None:
    """The speed of one core on a tile of random pairs, which is the easiest kind."""
    texts = sample["text"].head(_TIMED_VALUES)
    texts = texts.head(max(2, int((texts.str.len_chars().cum_sum() <= _TIMED_CHARACTERS).sum())))
    if len(texts) < 2:
        return None
    signed, everyone = sieve.signed(from_polars(texts)), range(len(texts))
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        list(sieve.across(signed, signed, everyone, everyone, lambda i, j: np.less.outer(everyone[i], everyone[j])))
        seconds.append(time.perf_counter() - start)
    return len(texts) * (len(texts) - 1) / 2 / min(seconds)
