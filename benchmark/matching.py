"""Matching records field by field with default arguments: pairwise F1 of the groups, and time beside Splink.

Usage: python -m benchmark.matching accuracy [--only TEXT] [--detail]
       python -m benchmark.matching speed FOLDER --splink PYTHON [--rows N] [--spark]

`LUPA_DATOS_PUBLICOS` holds `people/`. PYTHON is an interpreter that has Splink. Each timed run is a process of its own.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import psutil

import lupa_dist as ld
from benchmark import registers

PEOPLE = Path(os.environ.get("LUPA_DATOS_PUBLICOS", "../shared/data")) / "people"


def _febrl() -> pd.DataFrame:
    rows = pd.read_csv(PEOPLE / "febrl3.csv", dtype=str, skipinitialspace=True)
    return rows.assign(entity=rows.pop("rec_id").str.split("-").str[1]).drop(columns="rec_id", errors="ignore")


TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "febrl3": _febrl,
    "fake_1000": lambda: (
        pd.read_csv(PEOPLE / "fake_1000.csv").drop(columns="unique_id").rename(columns={"cluster": "entity"})
    ),
    "archive": lambda: registers.archive(50_000),
    "customers": lambda: registers.customers(50_000),
    "households with copies": lambda: registers.households(20_000, copies=(0, 0, 0, 0, 1)),
    "households": lambda: registers.households(20_000),
    "distinct people": lambda: registers.customers(20_000, copies=(0,)),
}


def score(groups: pd.Series, entities: pd.Series) -> str:
    def pairs(*columns: pd.Series) -> int:
        sizes = pd.DataFrame({n: each.to_numpy() for n, each in enumerate(columns)}).value_counts()
        return int((sizes * (sizes - 1) // 2).sum())

    found, true, right = pairs(groups), pairs(entities), pairs(groups, entities)
    return f"F1 {2 * right / max(1, found + true):.3f}: {right:,} right of {found:,} pairs found and {true:,} true"


def accuracy(arguments: argparse.Namespace) -> None:
    for name, make in TABLES.items():
        if arguments.only in name:
            rows = make()
            entities, began = rows.pop("entity"), time.perf_counter()
            groups = ld.grupos_duplicados(rows).sort_values("fila")["grupo"]
            print(f"{name}: {score(groups, entities)}; {time.perf_counter() - began:.1f} s")
            if arguments.detail:
                found = ld.detectar_duplicados_aproximados(rows)
                print(
                    found,
                    found.campos.to_string(),
                    found.alcance["claves_candidatas"],
                    found.alcance["n_candidatos"],
                    sep="\n",
                )


def _timed(command: list[str]) -> tuple[float, float]:
    """The seconds that the program reports, and the peak memory of its processes in GB."""
    process, peak = psutil.Popen(command, stdout=subprocess.PIPE), 0
    while process.poll() is None:
        try:
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    return json.loads(process.stdout.read().splitlines()[-1])["seconds"], peak / 1e9


def speed(arguments: argparse.Namespace) -> None:
    source, truth = (Path(arguments.folder) / f"{name}-{arguments.rows}.parquet" for name in ("customers", "entities"))
    if not source.exists():
        rows = registers.customers(arguments.rows).rename_axis("id").reset_index()
        source.parent.mkdir(parents=True, exist_ok=True)
        rows[["entity"]].to_parquet(truth)
        rows.drop(columns="entity").to_parquet(source, row_group_size=125_000)
    own = [sys.executable, "-m", "benchmark.matching", "run"]
    commands = (
        {"Splink": [arguments.splink, str(Path(__file__).with_name("matching_splink.py"))]} if arguments.splink else {}
    )
    commands |= {"lupa_dist on Dask": [*own, "dask"]} | (
        {"lupa_dist on Spark": [*own, "spark"]} if arguments.spark else {}
    )
    for number, (name, command) in enumerate(commands.items()):
        target = source.with_name(f"groups-{number}-{time.time_ns()}")
        seconds, memory = _timed([*command, str(source), str(target)])
        groups = pd.read_parquet(target).sort_values("fila")["grupo"]
        print(f"{name}: {seconds:.1f} s, {memory:.2f} GB; {score(groups, pd.read_parquet(truth)['entity'])}")


def run(arguments: argparse.Namespace) -> None:
    """Training is timed too. The engine's start is not."""
    ld.perfilar(pd.DataFrame({"x": [1]}), motor=arguments.motor)
    began = time.perf_counter()
    groups = ld.grupos_duplicados(arguments.source, clave="id", motor=arguments.motor)
    groups.write.parquet(arguments.target) if arguments.motor == "spark" else groups.to_parquet(arguments.target)
    print(json.dumps({"seconds": time.perf_counter() - began}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    parsers = {each.__name__: commands.add_parser(each.__name__) for each in (accuracy, speed, run)}
    for each in (accuracy, speed, run):
        parsers[each.__name__].set_defaults(command=each)
    parsers["accuracy"].add_argument("--only", default="")
    parsers["accuracy"].add_argument("--detail", action="store_true")
    parsers["speed"].add_argument("folder")
    parsers["speed"].add_argument("--splink")
    parsers["speed"].add_argument("--rows", type=int, default=1_000_000)
    parsers["speed"].add_argument("--spark", action="store_true")
    for name in ("motor", "source", "target"):
        parsers["run"].add_argument(name)
    arguments = parser.parse_args()
    arguments.command(arguments)


if __name__ == "__main__":
    main()
