"""Parsed text kept in memory, so that the later passes over a small input do not parse it again."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Hashable
from typing import Any, ClassVar

import pyarrow as pa

KEPT_BYTES = 256 << 20
"""The most that a process keeps. A larger input keeps nothing, since it would gain little."""

_COLUMN_BYTES = 1 << 10
"""What a column costs beside its buffers."""


class Kept:
    """The rows of one source. They are never written anywhere: another process gets an empty one with no room."""

    _lock: ClassVar[threading.Lock] = threading.Lock()
    _with_room: ClassVar[weakref.WeakSet[Kept]] = weakref.WeakSet()

    def __init__(self, room: int = 0) -> None:
        """It takes the room from any earlier source, which may be waiting for the garbage collector."""
        self._room = room
        self._entries: dict[Hashable, tuple[Any, int]] = {}
        if room:
            with self._lock:
                for earlier in self._with_room:
                    earlier._room, earlier._entries = 0, {}
                self._with_room.clear()
                self._with_room.add(self)

    def __reduce__(self) -> tuple[type[Kept], tuple[()]]:
        return Kept, ()

    def get(self, key: Hashable) -> Any:
        return self._entries.get(key, (None, 0))[0]

    def put(self, key: Hashable, value: object, size: int) -> bool:
        """Replace what the key holds, and tell whether the value fits. If it does not, the key holds nothing."""
        with self._lock:
            self._room += self._entries.pop(key, (None, 0))[1]
            if size > self._room:
                return False
            self._room -= size
            self._entries[key] = value, size
            return True


def size_of(piece: object) -> int:
    """The memory that a table or a note takes."""
    if isinstance(piece, pa.Table):
        return int(piece.get_total_buffer_size() + _COLUMN_BYTES * piece.num_columns)
    return _COLUMN_BYTES
