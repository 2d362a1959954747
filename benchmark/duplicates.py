"""Row matching on a register of people, against exhaustive `cdist` and against Splink."""

from __future__ import annotations

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
from rapidfuzz import process
from rapidfuzz.distance import JaroWinkler

from benchmark.common import DATA, isolated, report, seconds
from benchmark.corpora import register

_TILE = 3000


def register_file(rows: int, shared: float) -> Path:
    path = DATA / f"register-{rows}-{shared:g}.parquet"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        pq.write_table(register(rows, shared=shared), path)
    return path


def cdist_seconds(path: Path) -> float:
    """Each pair of rows once, on all cores, at the speed of the fastest of three tiles."""
    texts = pl.read_parquet(path)["nombre"].str.to_lowercase()
    left, right = texts.head(_TILE).to_list(), texts.tail(_TILE).to_list()
    options = {"scorer": JaroWinkler.distance, "score_cutoff": 0.1, "workers": -1}
    tile = min(seconds(lambda: process.cdist(left, right, **options)) for _ in range(3))
    return tile / (len(left) * len(right)) * math.comb(len(texts), 2)


def splink_python() -> Path:
    """Splink has an environment of its own, so that it cannot change the versions that lupa_dist runs on."""
    folder = DATA / "splink"
    python = folder / "bin" / "python"
    if not (folder / "done").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "splink==5.0.0"], check=True)
        (folder / "done").touch()
    return python


def report_pairs(label: str, source: Path, found: Path) -> None:
    people = pl.read_parquet(source).group_by("persona").agg(fila_1=pl.col("id").min(), fila_2=pl.col("id").max())
    planted, pairs = people.filter(pl.col("fila_1") < pl.col("fila_2")), pl.read_parquet(found)
    hits = len(planted.join(pairs, ["fila_1", "fila_2"], how="semi"))
    print(f"{label}: {len(pairs):,} pairs, with {hits:,} of the {len(planted):,} planted ({hits / len(planted):.1%})")


def work(source: str, engine: str, target: str | None) -> None:
    """One measured run: the summary with its recall, or every pair into a file."""
    import lupa_dist as ld

    start = time.perf_counter()
    scope = {}
    if target:
        pairs = ld.pares_duplicados(source, "nombre", clave="id", motor=engine)
        pairs.write.parquet(target) if engine == "spark" else pairs.to_parquet(target, write_index=False)
    else:
        scope = ld.detectar_duplicados_aproximados(source, "nombre", clave="id", motor=engine).alcance
    print(json.dumps(scope | {"seconds": time.perf_counter() - start}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--motor", choices=["dask", "spark"], default="dask")
    parser.add_argument("--no-splink", action="store_true")
    parser.add_argument("--work", help=argparse.SUPPRESS)
    parser.add_argument("--target", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.work:
        return work(arguments.work, arguments.motor, arguments.target)
    own = ["-m", "benchmark.duplicates", "--motor", arguments.motor, "--work"]
    for label, shared in (("register", 0.0), ("half the rows equal", 0.5)):
        path = register_file(arguments.rows, shared)
        exhaustive, run = cdist_seconds(path), isolated(*own, path)
        recall = [round(run.result[f"recall_{key}"], 3) for key in ("estimado", "limite_inferior", "limite_superior")]
        print(f"{label}: {run.result['n_pares_hallados']:,} pairs; recall and its bounds: {recall}")
        report("  exhaustive cdist, extrapolated", exhaustive / 60, unit=" min")
        report("  detectar_duplicados_aproximados", run.result["seconds"], exhaustive / 20, " s")
        report("  peak memory", run.peak_bytes / 1e9, 4, " GB")
    if arguments.no_splink:
        return None
    path = register_file(arguments.rows, 0.0)
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "lupa"), Path(folder, "splink.parquet")
        script = Path(__file__).with_name("duplicates_splink.py")
        runs = {
            ours: isolated(*own, path, "--target", ours),
            theirs: isolated("-I", script, path, theirs, python=splink_python()),
        }
        for label, target in (("pares_duplicados", ours), (f"Splink {runs[theirs].result['version']}", theirs)):
            report_pairs(label, path, target / "*.parquet" if target.is_dir() else target)
            report("  time", runs[target].result["seconds"], unit=" s")
            report("  peak memory", runs[target].peak_bytes / 1e9, unit=" GB")
    return None


if __name__ == "__main__":
    main()
