"""What benchmarks share. Run each from the project folder, as `python -m benchmark.NAME`."""

from __future__ import annotations

import contextlib
import json
import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

DATA = Path(os.environ.get("LUPA_BENCHMARK_DATA", Path(__file__).parent / "data"))
"""Where generated tables are kept between runs."""


def tpch(table: str = "lineitem", scale: float = 1, parts: int = 8) -> Path:
    """A folder of Parquet files with one TPC-H table."""
    folder = DATA / f"tpch-{scale:g}-{parts}"
    if not (folder / f"{table}.done").exists():
        program = shutil.which("tpchgen-cli", path=os.path.dirname(sys.executable)) or "tpchgen-cli"
        flags = [f"--scale-factor={scale}", f"--tables={table}", f"--parts={parts}", f"--output-dir={folder}"]
        subprocess.run([program, "parquet", *flags], check=True, capture_output=True)
        (folder / f"{table}.done").touch()
    return folder / table


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@dataclass(frozen=True)
class Measured:
    result: Any
    """The JSON that the program printed last."""
    seconds: float
    peak_bytes: int
    """The most that its processes held together."""
    peak_by_role: dict[str, int]
    """The most that one process held: the `driver`, a `jvm` or a Python `worker`."""


class Unfinished(SystemExit):
    """A program failed, or was stopped at a limit."""


def isolated(
    *arguments: object,
    python: str | Path = sys.executable,
    env: Mapping[str, str] | None = None,
    limit: float = math.inf,
) -> Measured:
    """Run Python with these arguments in a new process, and watch its memory.

    It is stopped after `limit` seconds, or before it takes all the memory of the machine.
    """
    start, room = time.perf_counter(), 0.8 * psutil.virtual_memory().available
    peak, roles = 0, {}
    command = [str(python), *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={**os.environ, **(env or {})}) as process:
        while True:
            try:
                output, _ = process.communicate(timeout=0.1)
                break
            except subprocess.TimeoutExpired:
                held = _resident(process.pid)
                peak = max(peak, sum(size for _, size in held))
                for role, size in held:
                    roles[role] = max(roles.get(role, 0), size)
                if peak > room or time.perf_counter() - start > limit:
                    _stop(process.pid)
                    reached = f"{room / 1e9:.0f} GB" if peak > room else f"{limit:g} s"
                    raise Unfinished(f"stopped at {reached}") from None
    if process.returncode:
        raise Unfinished(f"failed with status {process.returncode}")
    last = output.strip().rpartition("\n")[2]
    return Measured(json.loads(last) if last else None, time.perf_counter() - start, peak, roles)


def _stop(pid: int) -> None:
    root = psutil.Process(pid)
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def _resident(pid: int) -> list[tuple[str, int]]:
    try:
        root = psutil.Process(pid)
        children = [("jvm" if child.name() == "java" else "worker", child) for child in root.children(recursive=True)]
        return [(role, process.memory_info().rss) for role, process in [("driver", root), *children]]
    except psutil.Error:
        return []


def spark_session(*, delta: bool = False) -> Any:
    """A local session with Spark's own defaults but for 4 GB of memory."""
    from lupa_dist.engine.options import RunOptions
    from lupa_spark.session import local_builder

    return local_builder(RunOptions.parse({"limite_memoria": "4GiB"}), delta=delta).getOrCreate()


def report(label: str, figure: float, target: float | None = None, unit: str = "") -> None:
    """Print a figure beside the most that it should be."""
    verdict = "" if target is None else f"  (at most {target:g}{unit}: {'met' if figure <= target else 'MISSED'})"
    print(f"{label:<62}{figure:>9.3g}{unit}{verdict}", flush=True)
