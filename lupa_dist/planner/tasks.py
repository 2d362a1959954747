"""Tasks: what one pass can be asked to measure.

A task is a frozen dataclass. Equal tasks are run once, whoever asked for them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

import pyarrow as pa

from lupa_dist.engine import State
from lupa_dist.planner.chunk import Chunk

S = TypeVar("S", bound=State)


class Task(ABC, Generic[S]):
    takes_loose: ClassVar[bool] = False
    """Whether its state is the same from a loose `Column`, which is quicker to make."""

    @property
    @abstractmethod
    def columns(self) -> tuple[int, ...]:
        """Positions of the table's columns that it reads; `ROW` for the locators."""

    @abstractmethod
    def of(self, chunk: Chunk) -> S:
        """The state of these rows alone. The chunk may be empty."""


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
