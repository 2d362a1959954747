"""What the threads of one local computation share, so that they stop with it and leave nothing behind."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path


class _Abandoned(BaseException):
    """Not an `Exception`, so that nothing records it and goes on."""


class _Shared(threading.local):
    over: threading.Event | None = None
    cleanups: ExitStack | None = None
    folder: Path | None = None


_shared = _Shared()
_turn = threading.RLock()


@contextmanager
def thread_pool(threads: int, folder: Path | None) -> Iterator[ThreadPoolExecutor]:
    """On leaving, by an error or Ctrl-C too, each thread stops at its next chunk and the cleanups run."""
    over = threading.Event()

    def join(cleanups: ExitStack) -> None:
        _shared.over, _shared.cleanups, _shared.folder = over, cleanups, folder

    with ExitStack() as cleanups, ThreadPoolExecutor(threads, "lupa", join, (cleanups,)) as pool:
        try:
            yield pool
        finally:
            over.set()


def alone(is_short: bool) -> AbstractContextManager[object]:
    """For work on short arrays. Its time goes to Python, where threads that share the time are slower than one."""
    return _turn if is_short else nullcontext()


def stop_if_abandoned() -> None:
    if _shared.over and _shared.over.is_set():
        raise _Abandoned


def at_the_end(cleanup: Callable[[], object]) -> None:
    """Run it when this thread's pool ends. In any other thread it is not run."""
    if _shared.cleanups:
        _shared.cleanups.callback(cleanup)


def spill_folder() -> Path | None:
    return _shared.folder
