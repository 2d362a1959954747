"""Where Dask graphs run: on local threads or on a `distributed` cluster."""

from __future__ import annotations

import atexit
import logging
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import dask.threaded
from dask.callbacks import Callback
from dask.delayed import Delayed
from dask.system import CPU_COUNT

from lupa_dist.engine import Progress
from lupa_dist.engine.faults import exhaustion
from lupa_dist.engine.options import RunOptions
from lupa_dist.engine.threads import thread_pool
from lupa_dist.errors import ErrorEjecucion, ErrorEntorno, missing_on_worker, require


@dataclass(frozen=True, repr=False)
class Cluster:
    """A client as another process can have it."""

    address: str
    security: Any


@dataclass(frozen=True)
class Scheduler:
    client: Any = None
    threads: int = CPU_COUNT
    spill_folder: Path | None = None

    @classmethod
    def of(cls, options: RunOptions) -> Scheduler:
        threads = options.nucleos or CPU_COUNT
        if options.carpeta_temporal:
            options.carpeta_temporal.mkdir(parents=True, exist_ok=True)
        if is_client(options.motor):
            client = options.motor
        elif isinstance(options.motor, Cluster):
            client = _connect(options.motor.address, options.motor.security)
        elif options.planificador:
            client = _connect(options.planificador)
        elif options.limite_memoria:
            client = _local_cluster(threads, int(options.limite_memoria), options.carpeta_temporal)
        else:
            client = None if options.nucleos else _default_client()
        return cls(client, threads, options.carpeta_temporal)

    @property
    def slots(self) -> int:
        """How many tasks run at once."""
        return max(1, sum(self.client.nthreads().values())) if self.client else self.threads

    @property
    def local_threads(self) -> int:
        """How many tasks run at once and share their inputs without copying them."""
        return 1 if self.client else self.threads

    @property
    def cluster(self) -> Cluster | None:
        """None if it runs inside this process, where no other can reach it."""
        address = self.client and self.client.scheduler.address
        return Cluster(address, self.client.security) if address and not address.startswith("inproc") else None

    def compute(self, result: Delayed, progress: Progress | None = None) -> Any:
        try:
            return self._compute(result, progress)
        except Exception as error:
            if explained := _explained(error):
                raise explained from None
            raise

    def _compute(self, result: Delayed, progress: Progress | None) -> Any:
        if self.client:
            future = self.client.compute(result)
            try:
                return future.result()
            finally:
                future.cancel()
        callbacks = [_Reporter(progress)._callback] if progress else []
        with thread_pool(self.threads, self.spill_folder) as pool:
            return result.compute(scheduler=dask.threaded.get, pool=pool, callbacks=callbacks)


class _Reporter(Callback):
    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    def _posttask(self, key: Any, result: Any, graph: Any, state: dict[str, Any], worker: Any) -> None:
        done = len(state["finished"])
        self.progress(done, done + sum(len(state[stage]) for stage in ("ready", "waiting", "running")))


def _explained(error: Exception) -> Exception | None:
    for cause in (error, error.__cause__):
        if isinstance(cause, ModuleNotFoundError):
            return missing_on_worker(cause.name)
    if type(error).__name__ == "KilledWorker":
        return ErrorEjecucion("Dask workers kept dying on one task. Give each more memory, or fewer threads.")
    if isinstance(error, RuntimeError) and "deserialization of the task graph" in str(error):
        return missing_on_worker("lupa_dist or a library of it")
    return exhaustion(error)


def is_client(value: object) -> bool:
    distributed = sys.modules.get("distributed")
    return distributed is not None and isinstance(value, distributed.Client)


def _default_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].default_client()
    except ValueError:
        return None


def _connect(address: str, security: Any = None) -> Any:
    """The client closes when the last table that uses it is dropped."""
    distributed = require("distributed", "dask", "A Dask scheduler address")
    try:
        return distributed.Client(address, set_as_default=False, timeout=10, security=security)
    except (OSError, ValueError) as error:
        raise ErrorEntorno(
            f"No Dask scheduler answers at {address}. Check the address, or leave it out to run locally."
        ) from error


@cache
def _local_cluster(threads: int, memory: int, folder: Path | None) -> Any:
    """It lasts as long as the process, since starting one takes seconds."""
    distributed = require("distributed", "dask", "A memory limit")
    from lupa_dask.nanny import PlainNanny

    scratch = tempfile.TemporaryDirectory(prefix="lupa-", dir=folder, ignore_cleanup_errors=True)
    atexit.register(scratch.cleanup)
    with dask.config.set({"temporary-directory": scratch.name}):
        cluster = distributed.LocalCluster(
            n_workers=1,
            worker_class=PlainNanny,
            threads_per_worker=threads,
            memory_limit=memory,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            silence_logs=logging.ERROR,
            # A terminal sends Ctrl-C to the worker too, which would die with a trace. This process stops it.
            preload=["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"],
        )
    atexit.register(cluster.close)
    client = distributed.Client(cluster, set_as_default=False)
    atexit.register(client.close)
    return client
