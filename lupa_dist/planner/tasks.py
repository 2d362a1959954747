"""Tasks: what one pass can be asked to measure.

A task is a frozen dataclass. Equal tasks are run once, whoever asked for them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any, ClassVar, Generic, TypeVar, cast

import numpy as np
import pyarrow as pa

from lupa_dist.columns import Field
from lupa_dist.engine import State
from lupa_dist.lazy import lazy
from lupa_dist.planner.chunk import Chunk

S = TypeVar("S", bound=State)


class ReadsColumns:
    """A dataclass that reads the columns of the fields, selectors and the like that it holds, alone or in tuples."""

    @property
    def columns(self) -> tuple[int, ...]:
        """Positions of the table's columns that it reads. Override it to add others, or `ROW` for the locators."""
        return self._held_columns

    @lazy
    def _held_columns(self) -> tuple[int, ...]:
        held = (getattr(self, each.name) for each in fields(cast(Any, self)))
        parts = (part for value in held for part in (value if isinstance(value, tuple) else (value,)))
        readers = (part for part in parts if isinstance(part, Field | ReadsColumns))
        return tuple(dict.fromkeys(index for reader in readers for index in reader.columns))


class Task(ReadsColumns, ABC, Generic[S]):
    takes_loose: ClassVar[bool] = False
    """Whether its state is the same from a loose `Column`, which is quicker to make."""

    @abstractmethod
    def of(self, chunk: Chunk) -> S:
        """The state of these rows alone. The chunk may be empty."""


class Weighted(Task[S]):
    """A task that can also count each row as several, and so run on a sample that holds the whole table."""

    @abstractmethod
    def weighted(self, chunk: Chunk, copies: np.ndarray) -> S:
        """The state of these rows, each repeated so many times."""


class Scan(Task[S]):
    """A state folded over the chunks of each partition."""

    def update(self, state: S, chunk: Chunk) -> S:
        """Override where knowing the state so far saves work."""
        return state.merge(self.of(chunk))

    def settle(self, state: S) -> S:
        """After the last chunk of a partition: do what `update` put off."""
        return state


class Exchange(Task[S]):
    """A state that needs equal keys side by side."""

    @abstractmethod
    def emit(self, chunk: Chunk) -> pa.Table:
        """Rows to shuffle by their first column, a `uint64` hash. Fold equal keys first."""

    @abstractmethod
    def reduce(self, rows: pa.Table) -> S:
        """The state of emitted rows, among which are all the rows of each hash."""

    def of(self, chunk: Chunk) -> S:
        return self.reduce(self.emit(chunk))
