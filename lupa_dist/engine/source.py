"""Sources that Python reads itself, part by part. Either engine can run them, with the same result."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import even_spans
from lupa_dist.engine.table import ROW, Origin
from lupa_dist.lazy import lazy

OFFSET_BITS = 40
"""A locator is the part's index, shifted left by this much, plus the row's offset in the part."""

WIDE_COLUMNS = 100
"""From here on, what each column costs in each chunk and each state outweighs what its cells do."""

_RUNS_A_SLOT = 2
_PARTS_A_RUN = 8


@dataclass(frozen=True)
class Condition:
    """A comparison of one column with constants, which every wanted row meets."""

    column: int
    operator: Literal["=", "<", "<=", ">", ">=", "in", "within"]
    values: tuple[Any, ...]
    """For `within`, pairs of a least and a greatest value, one of which holds the cell."""


@dataclass(frozen=True)
class PartInfo:
    rows: int | None = None
    file: str | None = None


@dataclass(frozen=True)
class PartRead:
    """Sent after the last row of a part."""

    part: int
    rows: int


@dataclass(frozen=True)
class ReadNote:
    """Something that a reader met and could not deliver as a row, such as ragged lines."""

    kind: str
    file: str | None
    count: int
    detail: Mapping[str, Any] = field(default_factory=dict)
    """Bounded JSON values, such as the first line numbers. Never the content of a cell."""


Piece: TypeAlias = pa.Table | PartRead | ReadNote


class Part(ABC):
    """A piece of a source that one task reads. It is pickled, so it holds no open file."""

    rows: int | None = None
    file: str | None = None
    guarded = False
    """Whether reading it raises if its data has changed since it was listed."""

    @abstractmethod
    def read(self, columns: Sequence[int]) -> Iterator[pa.Table | ReadNote]:
        """Stream the columns at these positions, in this order; there is at least one.

        Types are the schema's, except that text may come dictionary-encoded or in another string type.
        """

    def may_match(self, conditions: Sequence[Condition]) -> bool:
        """False only if metadata proves that no row meets all the conditions."""
        return True


@dataclass(frozen=True)
class _Skipped(Part):
    """Holds the place of a part that is not read, so that later rows keep their positions."""

    rows: int | None = None
    file: str | None = None
    guarded = True

    def read(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        return iter(())


@dataclass(frozen=True)
class Source:
    schema: pa.Schema
    parts: Sequence[Part]
    origin: Origin

    def described(self) -> Origin:
        """The origin, with what the parts know of themselves."""
        parts = tuple(PartInfo(part.rows, part.file) for part in self.parts)
        counts = [part.rows for part in self.parts if not isinstance(part, _Skipped)]
        known = [count for count in counts if count is not None]
        return replace(self.origin, parts=parts, rows=sum(known) if len(known) == len(counts) else None)

    def runs(self, slots: int) -> list[list[int]]:
        """The parts in runs of like size, several for each slot unless the table is wide. A run builds one state."""
        least, parts = (1, 4 * _PARTS_A_RUN) if len(self.schema) > WIDE_COLUMNS else (_RUNS_A_SLOT, _PARTS_A_RUN)
        count = slots * max(least, -(-len(self.parts) // (slots * parts)))
        if count >= len(self.parts):
            return [[index] for index in range(len(self.parts))]
        known = all(part.rows is not None for part in self.parts)
        sizes = np.array([1 + (part.rows or 0) if known else 1 for part in self.parts])
        sizes[[isinstance(part, _Skipped) for part in self.parts]] = 0
        return [list(span) for span in even_spans(sizes, count)]

    def pruned(self, conditions: Sequence[Condition]) -> Source:
        return self._keeping([part.may_match(conditions) for part in self.parts])

    def thinned(self, fraction: float) -> tuple[Source, float]:
        """Evenly spaced parts, and the share of the parts that they are."""
        total = len(self.parts)
        wanted = int(np.ceil(total * fraction))
        chosen = {int((i + 0.5) * total / wanted) for i in range(wanted)}
        return self._keeping([i in chosen for i in range(total)]), wanted / total if total else 1.0

    def _keeping(self, keep: Sequence[bool]) -> Source:
        pairs = list(zip(self.parts, keep, strict=True))
        parts = [part if kept else _Skipped(part.rows, part.file) for part, kept in pairs]
        positions_known = all(kept or part.rows is not None for part, kept in pairs)
        return Source(self.schema, parts, replace(self.origin, ordered=self.origin.ordered and positions_known))


def read_part(part: Part, index: int, columns: Sequence[int]) -> Iterator[Piece]:
    """Read a part, adding the locators if `ROW` is among the columns."""
    stored = [column for column in columns if column != ROW]
    offset = 0
    for piece in part.read(stored or [0]):
        if isinstance(piece, pa.Table):
            if ROW in columns:
                locators = (index << OFFSET_BITS) + offset + np.arange(piece.num_rows, dtype=np.int64)
                piece = piece.select(range(len(stored))).add_column(columns.index(ROW), "fila", [locators])
            offset += piece.num_rows
        yield piece
    yield PartRead(index, (part.rows or 0) if isinstance(part, _Skipped) else offset)


@dataclass(frozen=True)
class Positions:
    """Turns locators into row positions, which start at 0."""

    starts: np.ndarray
    files: tuple[str | None, ...]

    @classmethod
    def of(cls, origin: Origin, rows_by_part: Mapping[int, int]) -> Positions:
        counts = [rows_by_part.get(i, part.rows or 0) for i, part in enumerate(origin.parts)]
        return cls(np.cumsum([0, *counts], dtype=np.int64), tuple(part.file for part in origin.parts))

    def in_table(self, locators: np.ndarray) -> np.ndarray:
        return self.starts[locators >> OFFSET_BITS] + (locators & ((1 << OFFSET_BITS) - 1))

    def in_files(self, locators: np.ndarray) -> list[tuple[str | None, int]]:
        """For each locator, its file and its position among that file's rows."""
        parts = locators >> OFFSET_BITS
        rows = self.in_table(locators) - self._file_starts[parts]
        return list(zip(map(self.files.__getitem__, parts.tolist()), rows.tolist(), strict=True))

    @lazy
    def _file_starts(self) -> np.ndarray:
        """For each part, the position of the first row of its file."""
        first: dict[str | None, int] = {}
        starts = zip(self.files, self.starts.tolist(), strict=False)
        return np.array([first.setdefault(file, start) for file, start in starts], np.int64)
