"""How the default profile grows with rows, cores, columns and partitions.

python -m benchmark.scale [--scale 10] [--engines dask,spark] [--only rows,cores,columns,partitions]
"""

from __future__ import annotations

import argparse
import os
from unittest import mock

import lupa_dist as ld
from benchmark.common import Measured, report, spark_session
from benchmark.speed import run
from benchmark.tables import folder_of


def _shown(label: str, measured: Measured) -> Measured:
    largest = ", ".join(f"{role} {size / 1e9:.2f}" for role, size in measured.peak_by_role.items())
    print(f"{label:<40}{measured.result:>9.1f} s   GB in the largest {largest}", flush=True)
    return measured


def rows(engine: str, small: Measured, scale: float) -> None:
    large = _shown(f"{engine}, scale {scale:g}", run(f"lupa_{engine}", folder_of("lineitem", scale)))
    report("  time / that at scale 1", large.result / small.result, 1.1 * scale)
    for role, size in large.peak_by_role.items():
        if role != "jvm" and role in small.peak_by_role:
            report(f"  memory of a {role} / that at scale 1", size / small.peak_by_role[role], 1.3)


def cores(engine: str, on_all: Measured) -> None:
    """Child processes inherit the pinning, and both engines size themselves by it."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        on_one = _shown(f"{engine}, one core", run(f"lupa_{engine}", folder_of("lineitem")))
    finally:
        os.sched_setaffinity(0, allowed)
    report(f"  speed-up from 1 core to {len(allowed)}", on_one.result / on_all.result)


def columns() -> None:
    wide = _shown("spark, wide", run("lupa_spark", folder_of("wide")))
    report("  memory of a worker", wide.peak_by_role["worker"] / 1e9, 1, " GB")


def partitions() -> None:
    """Counts the states that reach the driver, by watching the function that merges them there."""
    from lupa_spark import table

    session = spark_session()
    for count in (5, 5000):
        frame = session.range(0, 100_000, 1, count).selectExpr("id", "id % 7 AS kind", "string(id % 100) AS code")
        with mock.patch.object(table, "merge_states", wraps=table.merge_states) as merge:
            ld.perfilar(frame, diagnosticos=False, progreso=False)
        report(f"spark, states received from {count:,} partitions", sum(len(c.args) for c in merge.call_args_list))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=10)
    parser.add_argument("--engines", default="dask,spark")
    parser.add_argument("--only", default="rows,cores,columns,partitions")
    arguments = parser.parse_args()
    engines, only = arguments.engines.split(","), set(arguments.only.split(","))
    for engine in engines if only & {"rows", "cores"} else ():
        base = _shown(f"{engine}, scale 1", run(f"lupa_{engine}", folder_of("lineitem")))
        if "rows" in only:
            rows(engine, base, arguments.scale)
        if "cores" in only:
            cores(engine, base)
    if "spark" in engines and "columns" in only:
        columns()
    if "spark" in engines and "partitions" in only:
        partitions()


if __name__ == "__main__":
    main()
