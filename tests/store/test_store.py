import datetime
import decimal
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake

import lupa_dist as ld
from lupa_dask.store import FolderTables
from lupa_dist.history.quality import HISTORY
from lupa_dist.jobs.tables import FIELDS, TABLES
from lupa_dist.planner import Planner
from lupa_dist.store import Store, StoredRun, document
from lupa_dist.store.schemas import COVERAGE, FINDINGS, METRICS, PARTITIONS, RUNS, STATES
from tests.stores import assert_same, fingerprint, stored
from tests.support import delta_rows

NAME = "it's a \\ `table`"
DATA = pa.table(
    {
        "id": list(range(40)),
        "canal": ["web", "Web ", "S/D", None] * 10,
        "monto": [1.5, float("inf"), float("nan"), -2.0] * 10,
        "precio": [decimal.Decimal("1.10")] * 40,
        "alta": [datetime.date(1, 1, 1), datetime.date(9999, 12, 31)] * 20,
        "email": [f"persona{i}@example.org" for i in range(40)],
    }
)
NOON = datetime.datetime(2026, 3, 1, 12, tzinfo=datetime.UTC)


def small_run(run_id):
    rows = pd.DataFrame({"columna": ["a", "b"]})
    return StoredRun("perfil", "t", run_id, NOON, {METRICS: rows, COVERAGE: rows})


def test_a_stored_profile_reads_back_equal_on_either_backend(engine, tmp_path):
    profile = ld.perfilar(engine.frame(DATA), nombre=NAME, almacen=tmp_path, clave="alta", fecha=NOON)
    assert_same(ld.leer_perfil(tmp_path, NAME), profile)
    metrics = stored(tmp_path, "metricas")
    assert metrics["valor"].equals(profile.metricas["valor"])
    assert set(metrics["fecha"]) == {NOON}
    assert stored(tmp_path, "hallazgos")["id_hallazgo"].tolist() == profile.hallazgos["id_hallazgo"].tolist()
    assert all("persona7" not in stored(tmp_path, each.name).to_csv() for each in tmp_path.iterdir())
    commits = (tmp_path / "metricas" / "_delta_log").glob("*.json")
    assert all(("Apache-Spark" in commit.read_text()) == (engine.name == "spark") for commit in commits)

    later = ld.perfilar(DATA.slice(0, 7), nombre=NAME, almacen=tmp_path, motor="dask")
    assert_same(ld.leer_perfil(tmp_path, NAME, motor=engine.motor), later)
    assert ld.leer_perfil(tmp_path, corrida=profile.meta["corrida"]).general["filas"] == 40


@pytest.mark.slow
def test_a_schema_of_the_catalogue_is_a_store_and_keeps_a_retried_run_once(spark):
    from lupa_dist.backends.stores import store_for

    with pytest.raises(ld.ErrorAlmacen, match="CREATE SCHEMA"):
        store_for("spark_catalog.calidad", {}).prepare()
    spark.sql("CREATE SCHEMA calidad")
    store = store_for("spark_catalog.calidad", {}).prepare()
    run = StoredRun("perfil", NAME, "r", NOON, {METRICS: pd.DataFrame({"columna": ["a"]})})
    store.backend.append(
        METRICS, METRICS.rows(run.tables[METRICS], {"nombre": NAME, "corrida": "r", "escritura": "dead"})
    )
    assert [store.save(run), store.save(run)] == [True, False]
    assert spark.table("calidad.metricas").count() == 1
    assert store.runs()["fecha"].tolist() == [NOON]


def test_a_retried_run_is_stored_once(tmp_path):
    first = ld.perfilar(DATA, nombre="t", almacen=tmp_path, corrida="noche")
    with pytest.warns(ld.AvisoLupa, match="already"):
        ld.perfilar(DATA, nombre="t", almacen=tmp_path, corrida="noche")
    assert len(stored(tmp_path, "corridas")) == 1
    assert len(stored(tmp_path, "metricas")) == len(first.metricas)


def test_racing_attempts_at_one_run_leave_one(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        won = pool.map(lambda _: Store(FolderTables(str(tmp_path))).prepare().save(small_run("r")), range(6))
    assert sum(won) == 1
    assert [len(stored(tmp_path, name)) for name in ("corridas", "metricas", "cobertura")] == [1, 2, 2]


WRITER = """
import datetime, os, signal, sys
import pandas as pd
from lupa_dask.store import FolderTables
from lupa_dist.store import Store, StoredRun
from lupa_dist.store.schemas import COVERAGE, METRICS

class Mortal(FolderTables):
    left = int(sys.argv[3])
    def append(self, *arguments, **named):
        if self.left == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        self.left -= 1
        super().append(*arguments, **named)

rows = pd.DataFrame({"columna": ["a", "b"]})
print(flush=True)
sys.stdin.read()
run = StoredRun("perfil", "t", sys.argv[2], datetime.datetime.now(datetime.UTC), {METRICS: rows, COVERAGE: rows})
Store(Mortal(sys.argv[1])).prepare().save(run)
"""


def write_at_once(*writers):
    """Start writers, let all go together, and give their exit statuses."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", WRITER, *map(str, each)], **pipes) for each in writers]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
        process.stdout.close()
    return [process.wait() for process in processes]


def test_eight_processes_lose_no_run(tmp_path):
    assert write_at_once(*((tmp_path / "new", number, -1) for number in range(8))) == [0] * 8
    assert sorted(stored(tmp_path / "new", "corridas")["corrida"]) == list("01234567")
    assert len(stored(tmp_path / "new", "metricas")) == 16


def test_a_killed_writer_leaves_no_run_and_the_next_works(tmp_path):
    assert write_at_once(*((tmp_path / str(commits), "r", commits) for commits in (1, 2, 3))) == [-9] * 3
    for folder in tmp_path.iterdir():
        store = Store(FolderTables(str(folder))).prepare()
        assert store.runs().empty
        assert store.rows(METRICS, store.runs()).empty
        assert store.save(small_run("r"))
        assert [len(stored(folder, name)) for name in ("corridas", "metricas", "cobertura")] == [1, 2, 2]


def test_a_newer_store_is_refused_untouched(tmp_path):
    write_deltalake(tmp_path / "corridas", RUNS.rows(pd.DataFrame({"version_formato": [2]}), {}))
    before = fingerprint(tmp_path)
    for call in (lambda: ld.perfilar(DATA, nombre="t", almacen=tmp_path), lambda: ld.leer_perfil(tmp_path, "t")):
        with pytest.raises(ld.ErrorAlmacen, match="format version 2"):
            call()
    assert fingerprint(tmp_path) == before


@pytest.mark.parametrize(
    ("place", "remedy"),
    [
        ("/Volumes/main/calidad/perfiles", "catalog.schema"),
        ("dbfs:/Volumes/main/calidad/perfiles", "catalog.schema"),
        ("main.calidad", "needs Spark"),
        ("datos/parte.parquet", "inside the input"),
        ("archivo", "is a folder"),
        ("ajeno", "another program"),
    ],
)
def test_an_unusable_store_is_refused_before_the_scan(place, remedy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "datos").mkdir()
    (tmp_path / "archivo").touch()
    pq.write_table(DATA, "datos/parte.parquet")
    write_deltalake("ajeno/corridas", pa.table({"km": [10]}))
    monkeypatch.setattr(Planner, "run_pass", lambda *_: pytest.fail("the table was read"))
    with pytest.raises(ld.ErrorAlmacen, match=remedy):
        ld.perfilar("datos", almacen=place)


def test_what_is_not_there_is_named(tmp_path):
    with pytest.raises(ld.ErrorAlmacen, match="not a store"):
        ld.leer_perfil(tmp_path / "nada", "ventas")
    assert not (tmp_path / "nada").exists()
    with pytest.raises(ld.ErrorOpcion, match="Give nombre"):
        ld.perfilar(DATA, almacen=tmp_path)
    ld.perfilar(DATA, nombre="ventas", almacen=tmp_path, diagnosticos=False)
    with pytest.raises(ld.ErrorAlmacen, match="Did you mean 'ventas'"):
        ld.leer_perfil(tmp_path, "venta")
    with pytest.raises(ld.ErrorAlmacen, match="no run 'ayer'"):
        ld.leer_perfil(tmp_path, "ventas", "ayer")


def manual(page):
    return (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")


def test_the_manual_names_every_stored_column():
    lines = manual("store.md").splitlines()
    for table in (RUNS, METRICS, FINDINGS, COVERAGE, PARTITIONS, HISTORY, STATES):
        (line,) = (line for line in lines if line.startswith(f"| `{table.name}` |"))
        named = [name for listed in re.findall("`(.*?)`", line)[1:] for name in listed.split(", ")]
        assert sorted(named) == sorted(table.schema.names[4:])
    words = set(re.findall(r"\w+", manual("collections.md")))
    words |= {start + word for start in ("n_campos_", "prop_campos_") for word in words}
    assert {*TABLES.schema.names[4:], *FIELDS.schema.names[4:]} <= words


def test_the_manuals_dashboard_queries(engine, tmp_path):
    days = [NOON + datetime.timedelta(days=number) for number in range(3)]
    nights = [["a", "a", "b", None], ["a ", "a", "b", "b"], ["a ", "a ", "b", "b", "b"]]
    for day, values in zip(days, nights, strict=True):
        data, looked_for = pa.table({"x": values}), ["faltantes", "espacios_sobrantes"]
        ld.perfilar(data, nombre="t", almacen=tmp_path, fecha=day, diagnosticos=looked_for, motor="dask")
    dead = pd.DataFrame({"columna": ["x"], "metrica": "prop_faltantes", "estado": "calculado", "severidad": "error"})
    for table in (METRICS, FINDINGS):
        FolderTables(str(tmp_path)).append(table, table.rows(dead, {"nombre": "t", "escritura": "dead"}))

    def answer(sql):
        places = {name: str(tmp_path / name) for name in ("corridas", "metricas", "hallazgos")}
        if engine.name == "spark":
            for name, place in places.items():
                engine.motor.read.format("delta").load(place).createOrReplaceTempView(name)
            found = engine.motor.sql(sql).collect()
        else:
            builder = QueryBuilder()
            for name, place in places.items():
                builder.register(name, DeltaTable(place))
            found = pl.DataFrame(builder.execute(sql).read_all()).rows()
        return [[c.astimezone(datetime.UTC) if isinstance(c, datetime.datetime) else c for c in row] for row in found]

    latest, missing, still_open = map(answer, re.findall("```sql\n(.*?)```", manual("store.md"), re.DOTALL))
    assert latest == [["t", days[2], 5, 0, 1]]
    assert missing == [["t", "x", day, share, "calculado"] for day, share in zip(days, [0.25, 0, 0], strict=True)]
    assert still_open == [["t", "x", "espacios_sobrantes", "sospechoso", 2, days[1]]]


def test_a_document_keeps_types_and_builds_no_foreign_class():
    value = {"$": (1, 2**70), 3: [b"\xff", decimal.Decimal("1.10"), NOON, NOON.date(), float("-inf")]}
    assert document.loads(document.dumps(value), "x") == value
    foreign = json.dumps({"version": 1, "contenido": {"$": ["result", ["subprocess", "Popen", {}]]}})
    with pytest.raises(ld.ErrorAlmacen, match="did not write"):
        document.loads(foreign, "x")


@pytest.mark.slow
def test_a_table_of_an_earlier_release_gains_a_new_column(engine, tmp_path):
    store = shutil.copytree(Path(__file__).parents[1] / "data" / "release_0_1" / "almacen", tmp_path / "a")
    before = delta_rows(store / "hallazgos")
    data = pa.table({"n": ["1", "2", "3"] * 10 + ["#N/A"]})
    profile = ld.perfilar(data, nombre="nueva", almacen=store, motor=engine.motor)
    after = delta_rows(store / "hallazgos")
    assert len(after) == len(before) + len(profile.hallazgos)
    assert after["explicado_por"].drop_null().to_pylist() == [profile.hallazgos["id_hallazgo"][0]]
