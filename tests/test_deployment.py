"""The examples of our three users, the environment check, and workers that lack a library."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import write_deltalake

import lupa_dist as ld
from tests.support import QUICK_JVM, needs, open_table

ROOT = Path(__file__).parents[1]


@pytest.fixture
def orders(tmp_path):
    write_deltalake(tmp_path / "pedidos", pa.Table.from_pandas(ld.datos_ejemplo(), preserve_index=False))
    return str(tmp_path / "pedidos")


def ran(*command, status=0, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def test_the_laptop_example(orders, tmp_path):
    assert "402 rows" in ran(sys.executable, ROOT / "examples" / "dask_laptop.py", orders, tmp_path / "r.html")
    assert "filas_duplicadas" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.slow
def test_the_lakehouse_example_fails_on_errors_and_stores_the_run(orders, tmp_path, spark_submit):
    ran(*spark_submit, ROOT / "examples" / "spark_lakehouse.py", tmp_path / "store", orders, status=1, cwd=tmp_path)
    stored = ld.leer_perfil(tmp_path / "store", "pedidos")
    assert (stored.meta["motor"], stored.general["filas_duplicadas"]) == ("spark", 2)


AS_ON_DATABRICKS = """
import json, runpy, sys, types
from pyspark.sql import SparkSession
url, notebook, orders, widgets = sys.argv[1:]
spark = SparkSession.builder.remote(url).getOrCreate()
for schema in ("ventas", "calidad"):
    spark.sql(f"drop schema if exists {schema} cascade")
    spark.sql(f"create schema {schema}")
spark.sql(f"create table ventas.pedidos using delta location '{orders}'")
dbutils = types.SimpleNamespace(widgets=types.SimpleNamespace(text=lambda *_: None, get=json.loads(widgets).get))
shown = []
def display(frame):
    shown.append(json.loads((frame.toPandas() if hasattr(frame, "toPandas") else frame).to_json(orient="records")))
runpy.run_path(notebook, {"spark": spark, "dbutils": dbutils, "display": display})
print(json.dumps(shown))
"""


def run_notebook(python, orders, tmp_path, connect_url):
    """Gives the state of each check of the environment."""
    job = json.loads((ROOT / "notebooks" / "job.json").read_text())
    widgets = job["tasks"][0]["notebook_task"]["base_parameters"] | {"reporte": str(tmp_path / "r.html")}
    widgets = {name: value.replace("main.", "spark_catalog.") for name, value in widgets.items()}
    notebook = ROOT / "notebooks" / "perfilar_tabla.py"
    # pyspark-client takes `python -c` for its own doctests, and exits.
    (tmp_path / "main.py").write_text(AS_ON_DATABRICKS)
    output = ran(python, tmp_path / "main.py", connect_url, notebook, orders, json.dumps(widgets))
    checks, rows, severities = json.loads(output.splitlines()[-1])
    assert {"java", "delta", "mapInArrow", "trabajadores"} <= {check["comprobacion"] for check in checks}
    assert list(rows[0]) == list(ld.datos_ejemplo())
    assert "error" in {row["severidad"] for row in severities}
    assert (tmp_path / "r.html").exists()
    return {check["comprobacion"]: check["estado"] for check in checks}


@pytest.mark.slow
def test_the_notebook_on_spark_connect(orders, tmp_path, connect_url):
    assert set(run_notebook(sys.executable, orders, tmp_path, connect_url).values()) == {"ok"}


def test_a_worker_that_lacks_a_library_names_the_remedy(engine):
    def kernel(tables):
        import a_library_that_no_worker_has  # noqa: F401

    table = open_table(engine.frame({"x": [1]}), {})
    with pytest.raises(ld.ErrorEntorno, match="cannot import a_library_that_no_worker_has"):
        ld.perfilar(table.transform(kernel, table.schema))


def test_the_check_finds_the_worker_that_lacks_a_library(cluster):
    def hide(missing):
        if missing:
            sys.modules["ftfy"] = None
        else:
            del sys.modules["ftfy"]

    assert ld.diagnosticar(cluster).set_index("comprobacion")["estado"]["trabajadores"] == "ok"
    one = list(cluster.nthreads())[:1]
    cluster.run(hide, True, workers=one)
    try:
        found = ld.diagnosticar(cluster).set_index("comprobacion").loc["trabajadores"]
    finally:
        cluster.run(hide, False, workers=one)
    assert (found["estado"], found["detalle"]) == ("error", "A worker lacks ftfy.")


IN_CONNECT_MODE = """
import ipaddress, sys
import psutil
from pyspark.sql import SparkSession
import lupa_dist as ld

print(ld.perfilar(sys.argv[1], motor="spark").general["filas"], type(SparkSession.getActiveSession()).__module__)
sockets = [each for child in psutil.Process().children() for each in child.net_connections()]
addresses = [ipaddress.ip_address(each.laddr.ip) for each in sockets if each.status == psutil.CONN_LISTEN]
print(*{str(getattr(address, "ipv4_mapped", None) or address) for address in addresses})
"""


@pytest.mark.slow
def test_a_local_session_in_connect_mode_is_active_and_on_loopback(spark_submit, tmp_path):
    needs("pyspark", 4, "the Spark Connect server")
    (tmp_path / "t.csv").write_text("a\n1\n2\n")
    environment = os.environ | {"SPARK_API_MODE": "connect", "JAVA_TOOL_OPTIONS": QUICK_JVM}
    command = [sys.executable, "-c", IN_CONNECT_MODE, "t.csv"]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment, timeout=300)
    assert (ran.returncode, ran.stdout.split()) == (0, ["2", "pyspark.sql.connect.session", "127.0.0.1"]), ran.stderr
