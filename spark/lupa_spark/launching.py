"""A local session whose JVM ends before this process does, after Ctrl-C too."""

from __future__ import annotations

import atexit
import logging
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession

_PATIENCE_SECONDS = 30


def launch(builder: SparkSession.Builder) -> SparkSession:
    if SparkContext._gateway is not None:
        return builder.getOrCreate()
    atexit.register(_end)
    with _interrupt_delayed():
        session = builder.getOrCreate()
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, _interrupt)
        logging.getLogger().addFilter(_is_no_interrupt)
    return session


def _interrupt(*_: Any) -> None:
    """pyspark's own handler cancels through the connection that it has just interrupted, which fails."""
    if context := SparkContext._active_spark_context:
        cancelling = threading.Thread(target=context.cancelAllJobs, daemon=True)
        cancelling.start()
        cancelling.join(_PATIENCE_SECONDS)
    raise KeyboardInterrupt


def _is_no_interrupt(record: logging.LogRecord) -> bool:
    """py4j logs a trace of the interrupt that it passes on."""
    return not (record.exc_info and record.exc_info[0] is KeyboardInterrupt and "py4j" in record.pathname)


@contextmanager
def _interrupt_delayed() -> Iterator[None]:
    """pyspark loses hold of a JVM if it is interrupted while starting one. A second Ctrl-C is not delayed."""
    before = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield
        return
    received = []

    def note(*_: Any) -> None:
        received.append(signal.signal(signal.SIGINT, before))

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is note:
            signal.signal(signal.SIGINT, before)
        if received:
            raise KeyboardInterrupt


def _end() -> None:
    """The JVM stops Spark and removes its files when its input closes. pyspark does not wait for that."""
    process = getattr(SparkContext._gateway, "proc", None)
    if process is not None and process.poll() is None:
        if context := SparkContext._active_spark_context:
            context.stop()
        process.stdin.close()
        try:
            process.wait(_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
