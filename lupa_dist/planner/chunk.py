"""A batch of rows with its cached columns and hashes, shared by all the tasks of a pass."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Column, Field
from lupa_dist.columns.hashing import Hashes, combine
from lupa_dist.engine import ROW
from lupa_dist.lazy import lazy

if TYPE_CHECKING:
    from lupa_dist.predicates import Predicate

T = TypeVar("T")

_UNKNOWN = object()


class Chunk:
    """A batch of the table's columns at the positions `columns`. Those in `loose` give a loose `Column`.

    With `room`, it forgets what it has computed whenever that comes from more than so many bytes of columns.
    """

    def __init__(
        self, data: pa.Table, columns: Sequence[int], loose: Collection[int] = (), room: int | None = None
    ) -> None:
        self.loose = loose
        self.room = room
        self.data = data
        self.columns = tuple(columns)
        self._places = {column: place for place, column in enumerate(columns)}
        self._memo: dict[Hashable, Any] = {}
        self._row_hashes: dict[tuple[Field, ...], Hashes] = {}
        self._opened: set[int] = set()
        self._opened_bytes = 0

    def __len__(self) -> int:
        return int(self.data.num_rows)

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once per chunk, however many tasks want it."""
        result: T = self._memo.get(key, _UNKNOWN)
        if result is _UNKNOWN:
            result = self._memo[key] = compute()
        return result

    def select(self, columns: Sequence[int]) -> pa.Table:
        return self.data.select([self._places[column] for column in columns])

    def filter(self, mask: np.ndarray) -> Chunk:
        return self if mask.all() else Chunk(self.data.filter(mask), self.columns, self.loose, self.room)

    @property
    def locators(self) -> np.ndarray:
        return to_numpy(self.data.column(self._places[ROW]))

    def truth(self, predicate: Predicate) -> pa.Array:
        """The predicate on each row: true, false or null."""
        return self.shared(predicate, lambda: predicate.evaluate(self.select(predicate.columns)))

    def column(self, field: Field) -> Column:
        def build() -> Column:
            self._make_room(field.index)
            applicable = self.truth(field.applies) if field.applies else None
            return Column(field, self.data.column(self._places[field.index]), applicable, field.index in self.loose)

        return self.shared(field, build)

    def row_hashes(self, fields: tuple[Field, ...]) -> Hashes:
        """A 128-bit hash of each row's cells in these fields. Null equals null."""
        if fields not in self._row_hashes:
            self._row_hashes[fields] = combine(map(self._cell_hashes, fields))
        return self._row_hashes[fields]

    def _cell_hashes(self, field: Field) -> Hashes:
        """Short of room, a column would be forgotten before its next use, so its repeats are not looked for."""
        if self.room is None or field in self._memo:
            return self.column(field).hashes()
        return Column(field, self.data.column(self._places[field.index]), loose=True).hashes()

    @lazy
    def _sizes(self) -> list[int]:
        return [column.nbytes for column in self.data.columns]

    def _make_room(self, index: int) -> None:
        if self.room is None or index in self._opened:
            return
        size = self._sizes[self._places[index]]
        if self._opened_bytes + size > self.room:
            self._memo, self._opened, self._opened_bytes = {}, set(), 0
        self._opened.add(index)
        self._opened_bytes += size
