"""Distinct text values, with cached byte-level masks that gate costly tests."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask, to_numpy, to_polars
from lupa_dist.lazy import lazy

T = TypeVar("T")

TRIMMED = " \t\r\n"


def byte_set(characters: str | bytes) -> np.ndarray:
    """A look-up table of some ASCII characters."""
    table = np.zeros(256, dtype=bool)
    table[list(characters.encode() if isinstance(characters, str) else characters)] = True
    return table


DIGITS = "0123456789"
_IS_TRIMMED = byte_set(TRIMMED)
_BLOCK_BYTES = 1 << 18
_FEW_VALUES = 500
_SHORT_PATTERN = 120
_UNLIKE_RE2 = re.compile(r"\\[A-Za-wyz<>]|\(\?[^:]|--|&&|~~|\[[^\]]*\[")

Block = tuple[slice, np.ndarray, np.ndarray]


def blocks(data: np.ndarray, offsets: np.ndarray) -> list[Block]:
    """Runs of values small enough to stay in the CPU's cache: the span of each, its bytes, and its own offsets."""
    if len(data) <= _BLOCK_BYTES:
        return [(slice(0, len(offsets) - 1), data, offsets)]
    cuts = np.searchsorted(offsets, np.arange(0, len(data), _BLOCK_BYTES, dtype=np.int32))
    return [
        (slice(first, last), data[offsets[first] : offsets[last]], offsets[first : last + 1] - offsets[first])
        for first, last in pairwise(np.unique(np.append(cuts, len(offsets) - 1)).tolist())
    ]


@lru_cache(maxsize=1024)
def _is_plain(pattern: str) -> bool:
    """Whether it is short, and means the same in Arrow's RE2: no named class, flag, or operation on classes.

    Polars is quicker for each value, but a call costs it as much as hundreds do, and it keeps few compiled patterns.
    """
    return len(pattern) <= _SHORT_PATTERN and not _UNLIKE_RE2.search(pattern)


class TextValues:
    """A `string` array of valid UTF-8 without nulls. Every mask has one entry per value."""

    def __init__(self, array: pa.Array) -> None:
        self.array = array
        self._memo: dict[Any, Any] = {}
        self._visible: dict[Any, Any] = {}
        """The masks of `holding` that trimming does not change."""
        if len(array):
            offsets = np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, array.offset * 4)
            self.data = np.frombuffer(array.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
            self.offsets = offsets - offsets[0]
        else:
            self.data, self.offsets = np.zeros(0, np.uint8), np.zeros(1, np.int32)

    def __len__(self) -> int:
        return len(self.array)

    def get(self, function: Callable[[TextValues], T]) -> T:
        """`function(self)`, computed once."""
        if function not in self._memo:
            self._memo[function] = function(self)
        result: T = self._memo[function]
        return result

    def nothing(self) -> np.ndarray:
        return np.zeros(len(self), dtype=bool)

    @lazy
    def sizes(self) -> np.ndarray:
        """In bytes."""
        return np.diff(self.offsets)

    @lazy
    def lengths(self) -> np.ndarray:
        """In code points."""
        return self.sizes if self.is_ascii else to_numpy(pc.utf8_length(self.array))

    @lazy
    def _byte_range(self) -> tuple[int, int]:
        return (int(self.data.min()), int(self.data.max())) if len(self.data) else (255, 0)

    @lazy
    def _blocks(self) -> list[Block]:
        return blocks(self.data, self.offsets)

    def holding(self, low: int, high: int) -> np.ndarray:
        """Values with a byte in this closed range."""
        memo = self._visible if low > ord(" ") else self._memo
        if (low, high) not in memo:
            memo[low, high] = self._holding(low, high)
        mask: np.ndarray = memo[low, high]
        return mask

    def _holding(self, low: int, high: int) -> np.ndarray:
        mask, (least, greatest) = self.nothing(), self._byte_range
        if high < least or low > greatest:
            return mask
        for span, data, bounds in self._blocks:
            hits = (
                data == low if low == high else data >= low if high >= greatest else data - np.uint8(low) <= high - low
            )
            if (found := np.count_nonzero(hits)) > len(bounds) // 4:
                filled = bounds[1:] > bounds[:-1]
                mask[span][filled] = np.logical_or.reduceat(hits, bounds[:-1][filled])
            elif found:
                mask[span][np.searchsorted(bounds, np.flatnonzero(hits).astype(np.int32), "right") - 1] = True
        return mask

    @property
    def is_ascii(self) -> bool:
        return self._byte_range[1] < 0x80

    @lazy
    def unusual(self) -> np.ndarray:
        """Values with a character past ASCII other than the small letters from `à` to `ÿ`.

        Those are the byte C3 and one from A0 up, but for `÷`. They are no capital, mark or space, and make no mojibake.
        """
        others = ((0x80, 0x9F), (0xB7, 0xB7), (0xC2, 0xC2), (0xC4, 0xFF))
        return self.nothing() if self.is_ascii else np.logical_or.reduce([self.holding(*each) for each in others])

    @property
    def with_digit(self) -> np.ndarray:
        return self.holding(ord("0"), ord("9"))

    def _bytes_at(self, places: np.ndarray) -> np.ndarray:
        """For an empty value 0xFF, which is in no `byte_set`."""
        found = self.data.take(places, mode="clip") if len(self.data) else np.zeros(len(self), np.uint8)
        found[self.sizes == 0] = 0xFF
        return found.astype(np.intp)

    @lazy
    def _first_bytes(self) -> np.ndarray:
        return self._bytes_at(self.offsets[:-1])

    @lazy
    def _last_bytes(self) -> np.ndarray:
        return self._bytes_at(self.offsets[1:] - 1)

    def starting(self, table: np.ndarray) -> np.ndarray:
        """Values whose first byte is in a `byte_set`."""
        return table.take(self._first_bytes)

    def ending(self, table: np.ndarray) -> np.ndarray:
        return table.take(self._last_bytes)

    def with_zeros(self) -> pa.Array:
        """The values with 0 for each digit."""
        digits = self.data - np.uint8(ord("0"))
        zeroed = self.data - digits * (digits < 10)
        return pa.StringArray.from_buffers(len(self), pa.py_buffer(self.offsets), pa.py_buffer(zeroed))

    def resembling(self, others: TextValues) -> np.ndarray:
        """Values that may be among the others, by their size and their last byte."""
        seen = np.zeros(1 << 16, dtype=bool)
        seen[others._last_bytes << 8 | others.sizes & 0xFF] = True
        return seen.take(self._last_bytes << 8 | self.sizes & 0xFF)

    @lazy
    def padded(self) -> np.ndarray:
        return self.starting(_IS_TRIMMED) | self.ending(_IS_TRIMMED)

    @lazy
    def _trimmed(self) -> TextValues | None:
        if not self.padded.any():
            return None
        trimmed = TextValues(pc.ascii_trim(self.array, TRIMMED))
        trimmed._visible = self._visible
        return trimmed

    @property
    def trimmed(self) -> TextValues:
        """`self` is never cached: the cycle would hold the chunk until the garbage collector ran."""
        return self if self._trimmed is None else self._trimmed

    def pick(self, indices: np.ndarray) -> pa.Array:
        """The values at some ascending indices."""
        return self.array if len(indices) == len(self) else self.array.take(indices)

    def where(self, among: np.ndarray, test: Callable[[pa.Array], Any]) -> np.ndarray:
        """Run a costly test on the values under a mask alone."""
        mask, indices = self.nothing(), among.nonzero()[0]
        if len(indices):
            result = test(self.pick(indices))
            mask[indices] = to_mask(result) if isinstance(result, pa.Array) else result
        return mask

    def matching(self, pattern: str, among: np.ndarray) -> np.ndarray:
        """Values under a mask in which a regular expression, in the syntax of Rust's `regex`, is found."""
        if not (count := np.count_nonzero(among)):
            return self.nothing()
        if count <= _FEW_VALUES and _is_plain(pattern):
            return self.where(among, lambda values: pc.match_substring_regex(values, pattern))
        if 2 * count > len(self):
            return np.asarray(self._series.str.contains(pattern).to_numpy() & among)
        return self.where(among, lambda values: to_polars(values).str.contains(pattern).to_numpy())

    @lazy
    def _series(self) -> pl.Series:
        return to_polars(self.array)

    def one_of(self, words: pa.Array, among: np.ndarray) -> np.ndarray:
        """Values under a mask that are, once lower-cased, one of the words."""
        return self.where(among, lambda values: pc.is_in(pc.utf8_lower(values), words))
