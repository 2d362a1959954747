"""`perfilar_dbi` on PostgreSQL against one hand-written aggregate: python -m benchmark.databases [ROWS]."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Callable
from functools import partial

import sqlalchemy as sa

import lupa_dist as ld
from benchmark.common import report, seconds
from tests.databases.servers import postgresql
from tests.databases.support import watching

METRICS = ("validos", "basicos", "desvio")
NUMBERS = {
    "entero": (10, "CAST(random() * 2000 - 100 AS integer)"),
    "doble": (10, "random() * 1000"),
    "importe": (5, "CAST(random() * 9999 AS numeric(12, 2))"),
}
OTHERS = {
    "texto": (9, "'codigo ' || CAST(random() * 5000 AS integer)"),
    "dia": (3, "DATE '2020-01-01' + CAST(random() * 1500 AS integer)"),
    "marca": (3, "random() < 0.3"),
}


def columns(kinds: dict[str, tuple[int, str]]) -> dict[str, str]:
    return {f"{name}_{i}": value for name, (count, value) in kinds.items() for i in range(count)}


def hand_written() -> str:
    """The same figures in one scan, with no care for NaN."""
    numeric = (
        "MIN({0}), MAX({0}), AVG({0}), STDDEV_SAMP({0}), "
        "COUNT(*) FILTER (WHERE {0} = 0), COUNT(*) FILTER (WHERE {0} < 0)"
    )
    items = [f"COUNT({name})" for name in columns(NUMBERS | OTHERS)] + [numeric.format(n) for n in columns(NUMBERS)]
    return f"SELECT COUNT(*), {', '.join(items)} FROM t"


def main(rows: int) -> None:
    with postgresql() as url:
        engine = sa.create_engine(url, isolation_level="AUTOCOMMIT")

        def run(sql: str) -> None:
            with engine.connect() as connection:
                connection.exec_driver_sql(sql)

        values = ", ".join(
            f"CASE WHEN random() > 0.05 THEN {v} END AS {n}" for n, v in columns(NUMBERS | OTHERS).items()
        )
        run(f"SELECT setseed(0); CREATE UNLOGGED TABLE t AS SELECT {values} FROM generate_series(1, {rows})")
        run("VACUUM ANALYZE t")
        cases = {"aggregates alone": {"bloque_muestra": "solo_agregados"}, "with the default sample": {}}
        work: dict[str, Callable[[], object]] = {"hand": partial(run, hand_written())}
        work |= {
            label: partial(ld.perfilar_dbi, engine, "t", metricas=METRICS, **more) for label, more in cases.items()
        }
        for label, more in cases.items():
            plan = ld.plan_perfilado_dbi(engine, "t", metricas=METRICS, **more)
            with watching() as sent:
                work[label]()
            report(f"queries, {label}", len(sent), 10)
            inside = plan.total <= len(sent) <= plan.total_maximo
            print(f"  the plan said {plan.total} to {plan.total_maximo}: {'met' if inside else 'MISSED'}")
        rounds = [{label: seconds(each) for label, each in work.items()} for _ in range(3)]
        times = {label: statistics.median(each[label] for each in rounds) for label in work}
        report(f"one hand-written aggregate, {rows:,} rows by 40 columns", times["hand"], unit=" s")
        for label in cases:
            report(f"perfilar_dbi, {label}", times[label], unit=" s")
            report("  over the hand-written aggregate", times[label] / times["hand"], 1.3)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000)
