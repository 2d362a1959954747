"""A quality model beside the same checks written by hand, and a foreign key between two large tables.

python -m benchmark.quality                            TPC-H at scale 1, three times
python -m benchmark.quality --scale 0.1 --repeat 1     no verdicts on time

Each run is a new process. Its clock starts once the engine has run the same work on a tiny table, and covers reading
the files. The benchmark stops if two contenders disagree on a result.
"""

from __future__ import annotations

import argparse
import json
import math
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow.dataset

import lupa_dist as ld
from benchmark.common import Measured, isolated, report, spark_session, tpch

ENGINES = {"spark": "a Spark frame", "spark_path": "a path on Spark", "dask": "a path on Dask"}
_TINY = 0.001
_FILLED = (
    "orderkey partkey suppkey linenumber quantity extendedprice discount tax returnflag linestatus shipdate "
    "commitdate receiptdate shipinstruct shipmode comment"
)
_RANGES = {
    "orderkey": (1, 5_000_000),
    "partkey": (1, 200_000),
    "suppkey": (1, 9_000),
    "linenumber": (1, 6),
    "quantity": (1, 45),
    "extendedprice": (1000, 100_000),
    "discount": (0, 0.09),
    "tax": (0.01, 0.08),
}
_DOMAINS = {
    "returnflag": ["A", "N", "R"],
    "linestatus": ["F", "O"],
    "shipinstruct": ["COLLECT COD", "DELIVER IN PERSON", "NONE"],
    "shipmode": ["AIR", "FOB", "MAIL", "RAIL", "SHIP", "TRUCK"],
    "linenumber": [1, 2, 3, 4, 5, 6, 7],
}
_FORMATS = {
    "returnflag": "^[A-Z]$",
    "linestatus": "^[A-Z]$",
    "shipinstruct": "^[A-Z]+( [A-Z]+)*$",
    "shipmode": "^[A-Z]{3,5}$",
    "comment": "^[a-z].*[a-z.]$",
}
_ROW_RULES = (
    "l_shipdate < l_receiptdate",
    "l_receiptdate <= l_commitdate",
    "datediff(l_receiptdate, l_shipdate) <= 25",
    "year(l_shipdate) = year(l_commitdate)",
    "l_extendedprice >= l_quantity * 1000",
    "l_extendedprice * (1 - l_discount) > 2000",
    "l_discount + l_tax <= 0.15",
    "l_returnflag = 'N' OR l_linestatus = 'F'",
    "l_linestatus = 'F' OR l_shipdate > DATE '1995-06-17'",
    "l_shipmode <> 'AIR' OR l_quantity <= 40",
    "l_partkey <> l_suppkey",
    "length(l_comment) BETWEEN 12 AND 43",
    "l_comment NOT LIKE '%special%'",
)


def rules() -> Iterator[tuple[Any, str]]:
    """Fifty metrics on all sixteen columns, each with its condition in Spark SQL. Many find defects."""
    metrics = ld.metricas_nucleo()

    def on(column: str, metric: str, **properties: Any) -> Any:
        return metrics[metric](**properties)("lineitem", f"l_{column}")

    for name in _FILLED.split():
        yield on(name, "NoNulo"), f"l_{name} IS NOT NULL"
    for name, (low, high) in _RANGES.items():
        yield on(name, "ValoresPosiblesPorComprension", minimo=low, maximo=high), f"l_{name} BETWEEN {low} AND {high}"
    for name, values in _DOMAINS.items():
        yield on(name, "ValoresPosiblesPorExtension", valores=values), f"l_{name} IN ({str(values)[1:-1]})"
    for name, regex in _FORMATS.items():
        yield on(name, "Formato", expresion_regular=regex), f"l_{name} RLIKE '{regex}'"
    for name in ("shipdate", "commitdate", "receiptdate"):
        yield on(name, "OportunidadAtributoPorFecha", fecha_limite="1998-08-01"), f"l_{name} <= DATE '1998-08-01'"
    for sql in _ROW_RULES:
        yield metrics["ReglaIntegridadIntraEntidad"](regla=sql)("lineitem", nombre_instancia=sql), sql


def _measured(model: Any, engine: str, session: Any, tables: dict[str, Path]) -> dict[str, Any]:
    data = {name: session.read.parquet(str(path)) if engine == "spark" else path for name, path in tables.items()}
    found = ld.medir(model, data, motor=session or "dask", progreso=False)
    ld.evaluar(found)
    return {"results": found.medidas["resultado"].tolist(), "scans": found.meta["n_pasadas"]["lineitem"]}


def fifty_rules(engine: str, session: Any, scale: float) -> dict[str, Any]:
    if engine != "sql":
        return _measured(ld.modelo([each for each, _ in rules()]), engine, session, {"lineitem": tpch(scale=scale)})
    shares = ", ".join(f"count_if({sql}) / count(*)" for _, sql in rules())
    session.read.parquet(str(tpch(scale=scale))).createOrReplaceTempView("lineitem")
    return {"results": list(session.sql(f"SELECT {shares} FROM lineitem").first())}


def foreign_key(engine: str, session: Any, scale: float) -> dict[str, Any]:
    tables = {name: tpch(name, scale) for name in ("orders", "lineitem")}
    if engine != "sql":
        relation = ld.metricas_nucleo()["ReglaIntegridadInterEntidad"]()
        return _measured(ld.modelo(relation(list(tables), ["o_orderkey", "l_orderkey"])), engine, session, tables)
    orders, lines = (session.read.parquet(str(path)) for path in tables.values())
    joined = lines.join(orders, lines.l_orderkey == orders.o_orderkey, "left")
    return {"results": list(joined.selectExpr("count(o_orderkey) / count(l_orderkey)").first())}


def _watch_collections(sizes: list[int]) -> None:
    """Note the size of all that an engine hands to the driver: collected rows, and the states of a pass."""
    import pickle

    from lupa_dask.table import DaskTable
    from lupa_spark.table import SparkTable

    def watched(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            result = method(*arguments)
            sizes.append(len(pickle.dumps(result)))
            return result

        return call

    for table in (DaskTable, SparkTable):
        for name in ("collect", "fold"):
            setattr(table, name, watched(getattr(table, name)))


def one_run(job: str, engine: str, scale: float) -> None:
    work, session = WORK[job], None if engine == "dask" else spark_session()
    work(engine, session, _TINY)
    sizes: list[int] = []
    _watch_collections(sizes)
    start = time.perf_counter()
    found = work(engine, session, scale)
    print(json.dumps(found | {"seconds": time.perf_counter() - start, "driver_bytes": sum(sizes)}))


WORK = {"rules": fifty_rules, "key": foreign_key}


def _runs(job: str, engine: str, arguments: argparse.Namespace) -> tuple[Measured, float]:
    flags = ("--one", job, engine, "--scale", arguments.scale)
    runs = [isolated("-m", "benchmark.quality", *flags) for _ in range(arguments.repeat)]
    return runs[0], statistics.median(run.result["seconds"] for run in runs)


def compare(job: str, arguments: argparse.Namespace) -> None:
    by_hand, baseline = _runs(job, "sql", arguments)
    report("  Spark SQL by hand", baseline, unit=" s")
    for engine in arguments.engines.split(","):
        run, seconds = _runs(job, engine, arguments)
        pairs = zip(run.result["results"], by_hand.result["results"], strict=True)
        if wrong := [number for number, pair in enumerate(pairs, 1) if not math.isclose(*pair, rel_tol=1e-12)]:
            raise SystemExit(f"{engine} and Spark SQL disagree on the rules {wrong}")
        judged = job == "rules" and arguments.scale == 1
        report(f"  {ENGINES[engine]}", seconds, unit=" s")
        report("    / Spark SQL", seconds / baseline, 2.0 if judged else None)
        report("    scans of lineitem", run.result["scans"], 1)
        report("    handed to the driver", run.result["driver_bytes"] / 1e6, 1 if arguments.scale == 1 else None, " MB")
        report("    peak memory of the Python driver", run.peak_by_role["driver"] / 1e9, unit=" GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--engines", default=",".join(ENGINES))
    parser.add_argument("--only", choices=list(WORK))
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        one_run(*arguments.one, arguments.scale)
        return
    rows = {}
    for name in ("lineitem", "orders"):
        tpch(name, _TINY)
        rows[name] = pyarrow.dataset.dataset(tpch(name, arguments.scale)).count_rows()
    titles = {
        "rules": f"{len(list(rules()))} rules over {rows['lineitem']:,} rows",
        "key": f"A foreign key from {rows['lineitem']:,} rows to {rows['orders']:,}",
    }
    for job in [arguments.only] if arguments.only else WORK:
        print(titles[job])
        compare(job, arguments)


if __name__ == "__main__":
    main()
