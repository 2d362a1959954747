"""The profile beside its peers, on the same files: median seconds, peak memory and ratios.

python -m benchmark.speed                              everything: about an hour
python -m benchmark.speed --tables lineitem --peers duckdb,spark_summary
"""

from __future__ import annotations

import argparse
import json
import math
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmark.common import DATA, Measured, Unfinished, isolated, report
from benchmark.tables import folder_of

RATIOS = [
    # Ours, the peer, and on lineitem the most that the ratio should be.
    ("lupa_spark", "spark_summary", 0.25),
    ("lupa_spark_path", "spark_summary", None),
    ("lupa_spark", "deequ", 1.0),
    ("lupa_spark_statistics", "spark_nothing", 1.3),
    ("lupa_dask", "duckdb", 0.7),
    ("lupa_dask_statistics", "duckdb", 0.7),
    ("lupa_dask", "whylogs", 0.2),
    ("lupa_dask", "ydata", 0.2),
    ("lupa_small", "ydata_small", 0.5),
]
_ENVIRONMENTS = {
    "duckdb": ["duckdb==2.0.1"],
    "whylogs": ["whylogs", "numpy<2", "pandas<3", "pyarrow<21"],
    "ydata": ["ydata-profiling", "pyarrow", "setuptools<80"],
    "deequ": ["pyspark==3.5.0", "numpy<2", "pandas<3", "pyarrow<21", "setuptools<80"],
}
_REPEATED_UNDER = 60
_DEEQU = "com.amazon.deequ:deequ:2.0.7-spark-3.5"
_NO_TELEMETRY = {
    "WHYLOGS_NO_ANALYTICS": "True",
    "YDATA_PROFILING_NO_ANALYTICS": "True",
    "SCARF_NO_ANALYTICS": "true",
    "DO_NOT_TRACK": "1",
}


def environment(name: str) -> Path:
    """The Python of a contender: a peer's own environment, made on first use, or else ours."""
    peer = name.partition("_")[0]
    if peer not in _ENVIRONMENTS:
        return Path(sys.executable)
    folder = DATA / "peers" / peer
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "-q", *_ENVIRONMENTS[peer]], check=True)
        if peer == "deequ":
            fetch = ["mvn", "-q", "-B", "dependency:copy", f"-Dartifact={_DEEQU}", f"-DoutputDirectory={folder}"]
            subprocess.run(fetch, check=True, cwd=folder)
        (folder / "ready").touch()
    return folder / "bin" / "python"


def run(name: str, folder: Path, limit: float = math.inf) -> Measured:
    python = environment(name)
    jar = {"DEEQU_JAR": str(next(python.parents[1].glob("deequ*.jar")))} if name == "deequ" else {}
    program = Path(__file__).with_name("contenders.py")
    return isolated(program, name, folder, python=python, env=_NO_TELEMETRY | jar, limit=limit)


def measure(names: list[str], folder: Path, repeat: int, limit: float) -> dict[str, dict[str, Any]]:
    """The median time and the peak memory of each. A run of over a minute is not repeated.

    The contenders take turns, so that a slow spell of the machine does not fall on one alone.
    """
    runs: dict[str, list[Measured]] = {name: [] for name in names}
    stopped = {}
    for _ in range(repeat):
        for name, done in runs.items():
            if name in stopped or (done and done[0].result >= _REPEATED_UNDER):
                continue
            try:
                done.append(last := run(name, folder, limit))
            except Unfinished as error:
                stopped[name] = {"unfinished": str(error)}
                print(f"  {name:<24}{error}", flush=True)
                continue
            largest = ", ".join(f"{role} {size / 1e9:.2f}" for role, size in last.peak_by_role.items())
            print(f"  {name:<24}{last.result:>9.2f} s{last.peak_bytes / 1e9:>7.2f} GB in all ({largest})", flush=True)
    return {name: stopped.get(name) or _summary(done) for name, done in runs.items()}


def _summary(runs: list[Measured]) -> dict[str, Any]:
    peak = max(each.peak_bytes for each in runs)
    return {"seconds": statistics.median(each.result for each in runs), "gigabytes": peak / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tables", default="lineitem,dirty,wide")
    parser.add_argument("--peers", default=",".join(peer for _, peer, _ in RATIOS))
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--limit", type=float, default=600, help="the seconds after which a run is stopped")
    parser.add_argument("--scale", type=float, default=1, help="of lineitem")
    parser.add_argument("--save", type=Path, help="also write the figures as JSON, for benchmark.plot")
    arguments = parser.parse_args()
    ratios = [ratio for ratio in RATIOS if ratio[1] in arguments.peers.split(",")]
    names = list(dict.fromkeys(name for ours, peer, _ in ratios for name in (ours, peer)))
    figures = {}
    for table in arguments.tables.split(","):
        folder = folder_of(table, arguments.scale if table == "lineitem" else 1)
        print(f"\n{table}")
        found = figures[table] = measure(names, folder, arguments.repeat, arguments.limit)
        for ours, peer, target in ratios:
            if "seconds" in found[ours] and "seconds" in found[peer]:
                ratio = found[ours]["seconds"] / found[peer]["seconds"]
                report(f"  {ours} / {peer}", ratio, target if table == "lineitem" and arguments.scale == 1 else None)
        if arguments.save:
            arguments.save.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
