"""The distinct keys of a table with their counts, collected on the driver up to a limit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import whole
from lupa_dist.columns.grouping import group_rows, place_among
from lupa_dist.columns.hashing import Hashes
from lupa_dist.planner import Chunk, Scan
from lupa_dist.quality.kernels import values
from lupa_dist.quality.kernels.keys import RowKey, lanes

_LONGEST_TEXT = 256


@dataclass(frozen=True, repr=False)
class KeySet:
    """The `limit` smallest hashes with their exact counts, which no order of rows changes.

    `rows` has the two lanes and `n`; with text, also `compared` and, for each column, its smallest spelling.
    """

    rows: pa.Table
    limit: int
    truncated: bool = False
    incomplete: int = 0
    """Rows with a null in the key."""

    @classmethod
    def of(cls, rows: pa.Table, limit: int, truncated: bool = False, incomplete: int = 0) -> KeySet:
        others = rows.column_names[2:]
        merged = rows.group_by(["first", "second"], use_threads=False).aggregate(
            [(name, "sum" if name == "n" else "min") for name in others]
        )
        merged = merged.select(["first", "second", "n_sum", *(f"{name}_min" for name in others[1:])])
        kept = merged.rename_columns(rows.column_names).take(group_rows(*lanes(merged)).order[:limit])
        return cls(kept, limit, truncated or merged.num_rows > limit, incomplete)

    def merge(self, other: KeySet) -> KeySet:
        rows = pa.concat_tables([self.rows, other.rows])
        return KeySet.of(rows, self.limit, self.truncated or other.truncated, self.incomplete + other.incomplete)

    @property
    def hashes(self) -> Hashes:
        return lanes(self.rows)

    @property
    def spellings(self) -> list[pa.Array]:
        return [whole(column) for column in self.rows.columns[4:]]

    @property
    def verbatim(self) -> bool:
        """Whether no spelling may have been cut."""
        return all((pc.max(pc.utf8_length(texts)).as_py() or 0) < _LONGEST_TEXT for texts in self.spellings)


@dataclass(frozen=True, eq=False, repr=False)
class CollectKeys(Scan[KeySet]):
    key: RowKey
    limit: int
    with_text: bool = False
    but: Hashes | None = None
    """Keys to leave out, in hash order."""

    def of(self, chunk: Chunk) -> KeySet:
        return self._below(chunk, None)

    def update(self, state: KeySet, chunk: Chunk) -> KeySet:
        return state.merge(self._below(chunk, state.hashes[0][-1] if state.truncated else None))

    def _below(self, chunk: Chunk, ceiling: np.uint64 | None) -> KeySet:
        complete, hashes = self.key.complete(chunk), self.key.hashes(chunk)
        wanted = complete if ceiling is None else complete & (hashes[0] <= ceiling)
        rows = np.flatnonzero(wanted if self.but is None else wanted & (place_among(hashes, self.but) < 0))
        groups = group_rows(hashes[0][rows], hashes[1][rows])
        if self.with_text:
            rows = rows[groups.labels < self.limit]
            counts = np.ones(len(rows), dtype=np.int64)
        else:
            rows, counts = rows[groups.heads[: self.limit]], groups.sizes[: self.limit]
        columns = {"first": hashes[0][rows], "second": hashes[1][rows], "n": counts}
        if self.with_text:
            columns |= self._texts(chunk, rows)
        return KeySet.of(pa.table(columns), self.limit, len(groups) > self.limit, int((~complete).sum()))

    def _texts(self, chunk: Chunk, rows: np.ndarray) -> dict[str, pa.Array]:
        compared, spellings = [], {}
        for place, part in enumerate(self.key.parts):
            distinct, indices = values.distinct(chunk, part.field)
            used = indices.take(rows).dictionary_encode()
            distinct = distinct.take(used.dictionary)
            compared.append(cut(part.texts(distinct)).take(used.indices))
            spellings[f"spelling{place}"] = cut(values.spelled(distinct, part.field)).take(used.indices)
        return {"compared": pc.binary_join_element_wise(*compared, " | "), **spellings}


def cut(texts: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(texts.fill_null("\ufffd"), 0, _LONGEST_TEXT)
