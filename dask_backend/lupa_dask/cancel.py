"""Work under a time limit. A thread cannot be stopped, so it runs in a child process, which can."""

from __future__ import annotations

import importlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from lupa_dist.errors import ErrorEjecucion

T = TypeVar("T")


class ChildProcess:
    """Runs one call at a time. The child is kept between calls, and its start does not count against a limit."""

    def __init__(self, preload: str, spill_folder: Path | None = None) -> None:
        self._preload, self._spill_folder = preload, spill_folder
        self._running: tuple[subprocess.Popen[bytes], tempfile.TemporaryDirectory[str]] | None = None

    def call(self, work: Callable[[], T], seconds: float) -> T:
        """The result of `work`, which must not raise. Raises `TimeoutError` once the child is dead."""
        with ThreadPoolExecutor(1) as reader:
            try:
                process = self._running[0] if self._running else self._start()
                assert process.stdin is not None
                assert process.stdout is not None
                cloudpickle.dump(cloudpickle.dumps(work), process.stdin)
                process.stdin.flush()
                result: T = reader.submit(pickle.load, process.stdout).result(seconds)
                return result
            except BaseException as error:
                self.close()
                if isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                    raise ErrorEjecucion("The process that read the table died. It may be short of memory.") from None
                raise

    def close(self) -> None:
        """Kill the child with all that it started, and remove what it spilled."""
        if self._running:
            (process, folder), self._running = self._running, None
            with folder, process:
                _kill(process.pid)

    def _start(self) -> subprocess.Popen[bytes]:
        if self._spill_folder:
            self._spill_folder.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(prefix="lupa-", dir=self._spill_folder, ignore_cleanup_errors=True)
        process = subprocess.Popen(
            [sys.executable, "-c", f"import {__name__} as child; child.serve({self._preload!r})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": folder.name},
            start_new_session=True,
        )
        self._running = process, folder
        assert process.stdout is not None
        pickle.load(process.stdout)
        return process


def _kill(leader: int) -> None:
    try:
        os.killpg(leader, signal.SIGKILL) if hasattr(os, "killpg") else os.kill(leader, signal.SIGTERM)
    except (ProcessLookupError, PermissionError):
        return


def serve(preload: str) -> None:
    """The child's loop. It ends itself as soon as the parent is gone."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                calls.put(pickle.load(sys.stdin.buffer))
        finally:
            _kill(os.getpid())

    threading.Thread(target=listen, daemon=True).start()
    importlib.import_module(preload)
    result: Any = None
    while True:
        cloudpickle.dump(result, answers)
        answers.flush()
        result = pickle.loads(calls.get())()
