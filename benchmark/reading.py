"""Peak memory of the default profile on large CSV files and on a very wide table.

python -m benchmark.reading [--gigabytes 1 5] [--columns 2000] [--rows 100000] [--cores 2]
"""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import polars as pl

from benchmark.common import DATA, isolated, report

_BLOCK_CELLS = 4_000_000
_WORDS = ["norte", "sur", "Año nuevo", "São João", "caja, grande", 'tubo de 5"', "dos\nlíneas", "N/A", " lote", "ruta"]


def block(first: int, rows: int, columns: int) -> pl.DataFrame:
    """Rows in which keys, amounts, dates, labels, counts and free text take turns. No two rows are equal."""
    chance = np.random.default_rng(first)
    words = pl.Series(_WORDS)

    def numbers(high: int) -> pl.Series:
        return pl.Series(chance.integers(0, high, rows))

    makers = [
        lambda: pl.Series(np.arange(first, first + rows) + chance.integers(0, 1000) * 10**10),
        lambda: pl.Series(chance.lognormal(6, 1, rows).round(2)),
        lambda: (numbers(9000) + 11_000).cast(pl.Date),
        lambda: words.gather(numbers(len(words))),
        lambda: pl.Series(chance.poisson(20, rows)).scatter(chance.integers(0, rows, rows // 20), None),
        lambda: "pedido " + numbers(10**9).cast(pl.String) + " para entrega en zona " + numbers(500).cast(pl.String),
    ]
    return pl.DataFrame({f"c{i}": makers[i % len(makers)]() for i in range(columns)})


def generated(columns: int, *, size: float = np.inf, rows: float = np.inf) -> Path:
    """A CSV file that ends at this many bytes or rows."""
    path = DATA / f"reading-{columns}-{min(size, rows):.0f}.csv"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        partial, written = path.with_suffix(".partial"), 0
        with partial.open("wb") as file:
            while file.tell() < size and written < rows:
                count = int(
                    min(_BLOCK_CELLS // columns, rows - written, 1 + (min(size, 1e15) - file.tell()) / columns / 12)
                )
                block(written, count, columns).write_csv(file, include_header=not written)
                written += count
        partial.rename(path)
    return path


def profile(path: str, cores: int) -> None:
    import lupa_dist as ld

    general = ld.perfilar(path, motor="dask", nucleos=cores, progreso=False).general
    print(json.dumps({"rows": general["filas"], "columns": general["columnas"]}))


def measure(path: Path, cores: int, target: float) -> None:
    measured = isolated("-m", "benchmark.reading", "--profile", path, "--cores", cores)
    label = f"CSV of {path.stat().st_size / 1e9:.2f} GB, {measured.result['rows']:,} x {measured.result['columns']:,}"
    report(f"{label}: peak memory", measured.peak_bytes / 1e9, target, " GB")
    report(f"{label}: time", measured.seconds, unit=" s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, nargs="*", default=[1, 5], help="sizes of the long files")
    parser.add_argument("--columns", type=int, default=2000, help="columns of the wide file; 0 leaves it out")
    parser.add_argument("--rows", type=int, default=100_000, help="rows of the wide file")
    parser.add_argument("--cores", type=int, default=2, help="memory grows with the blocks that are read at once")
    parser.add_argument("--profile", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.profile:
        profile(arguments.profile, arguments.cores)
        sys.exit()
    for gigabytes in arguments.gigabytes:
        measure(generated(12, size=gigabytes * 1e9), arguments.cores, 2)
    if arguments.columns:
        measure(generated(arguments.columns, rows=arguments.rows), arguments.cores, 4)


if __name__ == "__main__":
    main()
