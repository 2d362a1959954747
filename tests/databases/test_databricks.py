"""The SQL written for Databricks, run on local Spark. Databricks' own driver and servers are not involved."""

import datetime

import pyarrow as pa
import pytest

import lupa_dist as ld
from lupa_dist.databases.connection import Database
from lupa_dist.databases.failures import QueryFailure
from lupa_dist.databases.session import Session
from lupa_dist.results.tables import plain
from tests.databases.dialects import databricks_on
from tests.databases.support import AGGREGATES, FAST, assert_same_figures, figures
from tests.databases.test_figures import DATA, ROWS

NOON = datetime.datetime(2024, 1, 1, 12, tzinfo=datetime.UTC)
COLUMNS = {name: DATA[name] for name in ("peso", "importe", "canal")} | {
    "real": [0.0, -0.0, float("nan"), float("inf"), 1.5, None] * (ROWS // 6),
    "instante": [NOON, NOON, NOON + datetime.timedelta(hours=1), None] * (ROWS // 4),
    "bytes": [b"a", b"a\0", b"a\0", None] * (ROWS // 4),
}
LISTS = [["a, b"], ["a", "b"], ["a", "b"], None] * (ROWS // 4)


@pytest.mark.slow
def test_figures_equal_those_of_the_frame(spark):
    folding = " COLLATE UTF8_LCASE" if int(spark.version[0]) >= 4 else ""
    kinds = "peso double, importe decimal(9, 2), canal string, real float, instante timestamp, bytes binary"
    frame = spark.createDataFrame(list(zip(*COLUMNS.values(), LISTS, strict=True)), f"{kinds}, `a``b` array<string>")
    frame.coalesce(1).write.format("parquet").saveAsTable("dbsql_filas")
    spark.sql(
        "CREATE VIEW dbsql_ventas (peso COMMENT 'En gramos', importe, canal, real, instante, bytes, `a``b`) "
        f"COMMENT 'Pedidos' AS SELECT peso, importe, canal{folding} AS canal, real, instante, bytes, `a``b` "
        "FROM dbsql_filas"
    )
    try:
        found = ld.perfilar_dbi(databricks_on(spark), "spark_catalog.default.dbsql_ventas", **FAST)
    finally:
        spark.sql("DROP VIEW dbsql_ventas")
        spark.sql("DROP TABLE dbsql_filas")
    assert_same_figures(found, ld.perfilar(pa.table(COLUMNS), **FAST), ("peso", "importe", "real"))
    lists = figures(found)["a`b"]
    assert (lists["n_faltantes"], lists["n_distintos"], lists["moda"]) == (ROWS // 4, 2, '["a","b"]')
    assert [gap["elemento"] for gap in plain(ld.cobertura(found))] == (["canal"] if folding else [])
    assert (found.resumen_tabla.meta["comentario"], figures(found)["peso"]["comentario"]) == ("Pedidos", "En gramos")


def test_estimates_and_a_missing_table(spark):
    spark.range(1, 6, numPartitions=1).createOrReplaceTempView("dbsql_cinco")
    engine = databricks_on(spark)
    estimated = dict.fromkeys(("estrategia_distintos", "estrategia_mediana"), "aproximada_motor")
    found = ld.perfilar_dbi(engine, "dbsql_cinco", metricas=("distintos", "mediana"), **estimated, **AGGREGATES)
    assert (figures(found)["id"]["n_distintos"], figures(found)["id"]["mediana"]) == (5, 3)
    assert "mediana_aproximada" in found.resumen_tabla.meta["formas"]
    with pytest.raises(ld.ErrorEntrada, match="no table or view"):
        ld.perfilar_dbi(engine, "dbsql_ninguna")


def test_a_query_is_cancelled_through_its_cursor(spark):
    spark.range(10**14, numPartitions=1).selectExpr("nullif(id % 7, 0) AS x").createOrReplaceTempView("dbsql_lenta")
    with Session(Database.of(databricks_on(spark)), 0.01) as session, pytest.raises(QueryFailure) as raised:
        session.ask("planos", "SELECT COUNT(x) FROM dbsql_lenta")
    assert (raised.value.kind, raised.value.detail) == ("tiempo", "0.01 s")
