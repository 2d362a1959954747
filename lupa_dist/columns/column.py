"""The values of one field in one chunk, with what kernels derive from them computed once."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import run_starts, to_numpy, whole
from lupa_dist.columns import nested
from lupa_dist.columns.canonical import canonical, decoded, invalid_utf8, words_of
from lupa_dist.columns.encoding import encode, past_the_end
from lupa_dist.columns.field import NESTED, Field, Kind
from lupa_dist.columns.hashing import NULL_HASH, Hashes, combine, hash_bytes, hash_words, mix
from lupa_dist.lazy import lazy
from lupa_dist.tags import stored_as

_COUNTING_RANGE = 1 << 18


@stored_as("Counts")
@dataclass(frozen=True, repr=False)
class Counts:
    """Distinct values, in canonical storage, and how many times each occurs."""

    values: pa.Array
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    def take(self, chosen: np.ndarray) -> Counts:
        """The values at these indices, or under this mask."""
        indices = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Counts(self.values.take(indices), self.counts[indices])

    def ordered(self) -> Counts:
        """Smallest value first."""
        return self.take(to_numpy(pc.sort_indices(self.values)))

    def commonest(self, limit: int) -> Counts:
        """The most frequent values; on ties, the smallest first."""
        kept = self
        if len(self) > limit > 0:
            kept = self.take(self.counts >= np.partition(self.counts, -limit)[-limit])
        table = pa.table({"value": kept.values, "count": kept.counts})
        order = pc.sort_indices(table, [("count", "descending"), ("value", "ascending")])
        return kept.take(to_numpy(order)[:limit])

    @classmethod
    def of(cls, values: pa.Array, counts: np.ndarray) -> Counts:
        """Add up the counts of equal values, none of them null."""
        encoded = values.dictionary_encode()
        totals = np.zeros(len(encoded.dictionary), dtype=np.int64)
        np.add.at(totals, to_numpy(encoded.indices), counts)
        return cls(encoded.dictionary, totals)

    def merge(self, other: Counts) -> Counts:
        if self.values.equals(other.values):
            return Counts(self.values, self.counts + other.counts)
        values, counts = pa.concat_arrays([self.values, other.values]), np.concatenate([self.counts, other.counts])
        if values.type not in (pa.int64(), pa.float64()):
            return Counts.of(values, counts)
        # Numbers come in order, and a stable sort joins two ordered runs in one sweep.
        numbers = to_numpy(values)
        order = np.argsort(numbers, kind="stable")
        numbers = numbers[order]
        starts = run_starts(numbers)
        return Counts(pa.array(numbers[starts]), np.add.reduceat(counts[order], starts))


def hash_values(values: pa.Array | np.ndarray, nanos: bool = False) -> Hashes:
    """Hash values in canonical storage. Equal instants hash alike in micro- and nanoseconds."""
    if isinstance(values, pa.Array):
        if pa.types.is_decimal(values.type):
            words = words_of(values)
            return combine([hash_words(np.ascontiguousarray(words[:, i])) for i in range(words.shape[1])])
        if pa.types.is_string(values.type) or pa.types.is_binary(values.type):
            return hash_bytes(values)
        values = to_numpy(values)
    if nanos:
        micros, rest = np.divmod(values, 1000)
        values = micros.view(np.uint64) ^ np.where(rest == 0, np.uint64(0), mix(rest))
    return hash_words(values)


class Column:
    """A cell is *present* if it is not null, not NaN, readable, and inside the declared universe.

    Masks and hashes have one entry per cell: per row, or per element for a field inside a list.
    In a `loose` column of text, `distinct` may list a value more than once, each time with part of its count.
    """

    def __init__(
        self, field: Field, array: pa.Array | pa.ChunkedArray, applicable: pa.Array | None = None, loose: bool = False
    ) -> None:
        self.field = field
        self.loose = loose
        self.rows = len(array)
        self.parents: np.ndarray | None = None
        """The row of each element, for a field inside a list or map."""
        array = whole(array)
        for step in field.path:
            array, parents = nested.step_into(array, step)
            if parents is not None:
                self.parents = parents if self.parents is None else self.parents[parents]
        self.array = array
        """The cells as they came, in Arrow."""
        if applicable is not None and self.parents is not None:
            applicable = applicable.take(self.parents)
        self.verdicts = applicable
        """For each cell, the applicability predicate: true, false or null."""

    def __len__(self) -> int:
        return len(self.array)

    @lazy
    def _storage(self) -> pa.Array | np.ndarray:
        if self.field.kind in NESTED:
            return nested.sizes(self.array) if self.field.kind is not Kind.STRUCT else np.zeros(len(self), np.int64)
        return canonical(self.array, self.field)

    @lazy
    def _encoded(self) -> tuple[pa.Array, np.ndarray] | None:
        """For values that NumPy cannot hold: the different ones, and each cell's index (past the end if null)."""
        if isinstance(self.array, pa.DictionaryArray) and self.field.kind in (Kind.TEXT, Kind.BINARY):
            inner = pc.dictionary_encode(canonical(self.array.dictionary, self.field))
            is_plain = len(inner.dictionary) == len(inner)
            indices = self.array.indices if is_plain else inner.indices.take(self.array.indices)
            return inner.dictionary, past_the_end(indices, len(inner.dictionary))
        return encode(self._storage, loose=self.loose) if isinstance(self._storage, pa.Array) else None

    @lazy
    def null(self) -> np.ndarray:
        """Null cells, wherever they are."""
        if isinstance(self.array, pa.DictionaryArray) and self._encoded is not None:
            return self._encoded[1] == len(self._encoded[0])
        array = decoded(self.array)
        return to_numpy(array.is_null()) if array.null_count else np.zeros(len(self), dtype=bool)

    @lazy
    def absent(self) -> np.ndarray:
        """Null or NaN cells, wherever they are."""
        return np.isnan(self._storage) if self.field.kind is Kind.FLOAT else self.null

    @lazy
    def applicable(self) -> np.ndarray:
        if self.verdicts is not None:
            return to_numpy(self.verdicts.fill_null(False))
        return ~self.absent if self.field.optional else np.ones(len(self), dtype=bool)

    @lazy
    def missing(self) -> np.ndarray:
        """Null or NaN cells inside the universe."""
        return self.absent & self.applicable

    @lazy
    def _unreadable_values(self) -> np.ndarray | None:
        return invalid_utf8(self._encoded[0]) if self._encoded and self.field.kind is Kind.TEXT else None

    @lazy
    def unreadable(self) -> np.ndarray:
        """Text cells, inside the universe, whose bytes are not UTF-8."""
        if self._encoded is None or self._unreadable_values is None:
            return np.zeros(len(self), dtype=bool)
        return np.append(self._unreadable_values, False)[self._encoded[1]] & self.applicable

    @lazy
    def present(self) -> np.ndarray:
        return self.applicable & ~(self.absent | self.unreadable)

    @property
    def in_numpy(self) -> bool:
        """Whether it has `numbers`: all but text, binary and wide decimals do."""
        return self._encoded is None

    @property
    def numbers(self) -> np.ndarray:
        """The `int64` or `float64` storage of each cell, meaningful where present; sizes for lists and maps."""
        assert isinstance(self._storage, np.ndarray)
        return self._storage

    def _of_present(self, cells: np.ndarray) -> np.ndarray:
        return cells if self.present.all() else cells[self.present]

    @lazy
    def _tally(self) -> np.ndarray:
        assert self._encoded is not None
        values, indices = self._encoded
        return np.bincount(self._of_present(indices), minlength=len(values))

    @lazy
    def distinct(self) -> Counts:
        """The present values. Those that NumPy holds come smallest first."""
        if self._encoded is not None:
            counted = Counts(self._encoded[0], self._tally)
            return counted if self._tally.all() else counted.take(self._tally > 0)
        numbers = self._of_present(self.numbers)
        if numbers.dtype == np.int64 and len(numbers):
            lowest = int(numbers.min())
            if int(numbers.max()) - lowest < min(_COUNTING_RANGE, 4 * len(numbers)):
                tally = np.bincount(numbers - lowest)
                seen = np.flatnonzero(tally)
                return Counts(pa.array(seen + lowest), tally[seen])
        numbers = np.sort(numbers)
        starts = run_starts(numbers)
        counts = np.append(starts[1:], len(numbers)) - starts
        return Counts(pa.array(numbers if len(starts) == len(numbers) else numbers.take(starts)), counts)

    @lazy
    def codes(self) -> np.ndarray:
        """For each cell, its index in `distinct`; `len(distinct)` if it is not present."""
        if self._encoded is None:
            codes = np.searchsorted(to_numpy(self.distinct.values), self.numbers)
        elif self._tally.all():
            codes = self._encoded[1]
        else:
            codes = np.append(np.cumsum(self._tally > 0) - 1, 0)[self._encoded[1]]
        return codes if self.present.all() else np.where(self.present, codes, len(self.distinct))

    def spread(self, flagged: np.ndarray) -> np.ndarray:
        """A mask over `distinct` as a mask over the cells."""
        return np.append(flagged, False).take(self.codes) if flagged.any() else np.zeros(len(self), dtype=bool)

    def by_row(self, cells: np.ndarray) -> np.ndarray:
        """A mask over the cells as a mask over the rows: those with some flagged cell."""
        if self.parents is None:
            return cells
        return np.bincount(self.parents[cells], minlength=self.rows) > 0

    def weighted(self, weights: np.ndarray) -> Counts:
        """`distinct`, if each row stood for this many."""
        cells = weights if self.parents is None else weights[self.parents]
        totals = np.bincount(self.codes, cells, len(self.distinct) + 1)[:-1]
        return Counts(self.distinct.values, totals.astype(np.int64))

    @lazy
    def _encoded_hashes(self) -> Hashes:
        assert self._encoded is not None
        return hash_values(self._encoded[0], self.field.nanos)

    @lazy
    def distinct_hashes(self) -> Hashes:
        if self._encoded is None:
            return hash_values(self.distinct.values, self.field.nanos)
        first, second = self._encoded_hashes
        return (first, second) if self._tally.all() else (first[self._tally > 0], second[self._tally > 0])

    def hashes(self) -> Hashes:
        """A hash of each cell as stored, whatever was declared of the column. Null equals null."""
        if self.loose and self.array.type == pa.string() and "_encoded" not in vars(self):
            # Hashing each cell is quicker than looking for repeats only to hash fewer.
            buffers = [None, *self.array.buffers()[1:]]
            cells = pa.Array.from_buffers(pa.binary(), len(self), buffers, offset=self.array.offset)
            first, second = (lane.copy() for lane in hash_bytes(cells))
        elif self._encoded is not None:
            first, second = (np.append(*pair) for pair in zip(self._encoded_hashes, NULL_HASH, strict=True))
            indices = self._encoded[1].astype(np.intp)
            return first.take(indices), second.take(indices)
        elif self.field.kind in NESTED:
            first, second = self._nested_hashes()
        else:
            first, second = hash_values(self.numbers, self.field.nanos)
        if self.null.any():
            first[self.null], second[self.null] = NULL_HASH
        return first, second

    def _nested_hashes(self) -> Hashes:
        children = [Column(replace(child, path=child.path[-1:]), self.array) for child in self.field.children()]
        cells = [child.hashes() for child in children]
        if self.field.kind is Kind.STRUCT:
            return combine([hash_words(self.numbers), *cells])
        ends = np.cumsum(self.numbers)
        if self.field.kind is Kind.LIST:
            cells.append(hash_words(np.arange(len(children[0])) - np.repeat(ends - self.numbers, self.numbers)))
        first, second = (np.append(np.uint64(0), np.cumsum(lane)) for lane in combine(cells))
        starts = ends - self.numbers
        return mix(first[ends] - first[starts]), mix(second[ends] - second[starts])
