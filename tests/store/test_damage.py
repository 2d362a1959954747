"""A store that lost something says what, and loses nothing more."""

import os
import shutil
import subprocess
import sys
import tempfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

import lupa_dist as ld
from lupa_dask.store import FolderTables
from lupa_dist.backends.stores import store_for
from lupa_dist.io.storage import connect
from lupa_dist.store import Store, StoredRun, runs
from lupa_dist.store.compaction import compact
from lupa_dist.store.schemas import METRICS, PARTITIONS, RUNS, STATES
from lupa_dist.store.states import purge, state_rows
from tests.io.test_remote import s3  # noqa: F401
from tests.store.test_store import NOON
from tests.stores import fingerprint, stored

ROWS = pd.DataFrame({"columna": ["a"]})


def run(name="t", states=None):
    written = {METRICS: ROWS, PARTITIONS: ROWS} | ({} if states is None else {STATES: states})
    return StoredRun("perfil", name, os.urandom(4).hex(), NOON, written, {"columnas": 1, "modo": "completo"}, {}, True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A store with two runs that were written long ago."""
    store = Store(FolderTables(str(tmp_path / "s"))).prepare()
    with monkeypatch.context() as patch:
        patch.setattr(runs, "write_id", lambda _: "0" * 12)
        store.save(run())
        store.save(run())
    return tmp_path / "s"


def opened(folder, engine=None):
    return store_for(folder, {"motor": engine.motor} if engine else {})


def commit(table, version):
    return table / "_delta_log" / f"{version:020}.json"


def data_file(table):
    return next(table.glob("*.parquet"))


def assert_refused_untouched(folder, store, cause):
    before = fingerprint(folder)
    for action in (store.prepare, lambda: compact(store)):
        with pytest.raises(ld.ErrorAlmacen, match=cause):
            action()
    assert fingerprint(folder) == before


@pytest.mark.parametrize(
    "lost",
    ["corridas", "metricas", "metricas/_delta_log", "particiones/_delta_log", "*/_delta_log", "*/*/*.json"],
)
def test_a_store_that_lost_a_table_or_a_log_is_not_taken_for_new(lost, folder):
    for path in list(folder.glob(lost)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert_refused_untouched(folder, opened(folder), "damaged: its Delta log .* is gone")


def test_a_lost_log_is_seen_on_either_engine(engine, folder):
    for log in folder.glob("*/_delta_log"):
        shutil.rmtree(log)
    assert_refused_untouched(folder, opened(folder, engine), "corridas .* is gone")


def test_a_lost_log_is_seen_in_the_catalogue(spark, folder):
    spark.sql("CREATE SCHEMA perdida")
    spark.sql(f"CREATE TABLE perdida.corridas USING delta LOCATION '{folder / 'corridas'}'")
    shutil.rmtree(folder / "corridas" / "_delta_log")
    with pytest.raises(ld.ErrorAlmacen, match=r"corridas .* is gone"):
        store_for("spark_catalog.perdida", {}).prepare()


def test_reading_a_table_that_lost_its_log_is_an_error_and_not_an_empty_history(folder):
    shutil.rmtree(folder / "metricas" / "_delta_log")
    with pytest.raises(ld.ErrorAlmacen, match=r"metricas .* is gone"):
        ld.historico_metricas(folder, "t")


def test_each_corruption_is_named(engine, folder):
    damages = {
        "lacks a commit": lambda table: commit(table, 1).unlink(),
        "log .* is corrupt": lambda table: commit(table, 1).write_text("{x"),
        "lists is missing": lambda table: data_file(table).unlink(),
        "files is corrupt": lambda table: data_file(table).write_bytes(bytes(data_file(table).stat().st_size)),
    }
    for number, (cause, damage) in enumerate(damages.items()):
        copy = shutil.copytree(folder, folder.with_name(str(number)))
        damage(copy / "corridas")
        with pytest.raises(ld.ErrorAlmacen, match=cause):
            opened(copy, engine).prepare()


def test_a_session_that_skips_missing_files_does_not_compact_their_runs_away(spark, folder):
    data_file(folder / "corridas").unlink()
    spark.conf.set("spark.sql.files.ignoreMissingFiles", "true")
    try:
        with pytest.raises(ld.ErrorAlmacen, match="lists is missing"):
            compact(store_for(folder, {"motor": spark}))
    finally:
        spark.conf.unset("spark.sql.files.ignoreMissingFiles")


@pytest.mark.parametrize("begun_again", [False, True])
def test_compaction_keeps_the_rows_of_runs_whose_commits_were_lost(begun_again, folder):
    commit(folder / "corridas", 2).unlink()
    if begun_again:
        shutil.rmtree(folder / "corridas" / "_delta_log")
        DeltaTable.create(folder / "corridas", RUNS.schema)
    with pytest.warns(ld.AvisoLupa, match="does not list"):
        ld.compactar_almacen(folder)
    assert len(stored(folder, "metricas")) == 2


AS_NOBODY = """
import os, sys
import lupa_dist as ld
from lupa_dask.store import FolderTables
from lupa_dist.store import Store
from lupa_dist.store.schemas import METRICS
import pandas as pd
store = Store(FolderTables(sys.argv[1])).prepare()
rows = METRICS.rows(pd.DataFrame({"columna": ["a"]}), {})
store.backend.append(METRICS, rows)
os.chmod(sys.argv[1] + "/metricas/_delta_log", 0o555)
os.chmod(sys.argv[1] + "/corridas/_delta_log", int(sys.argv[2], 8))
if os.getuid() == 0:
    os.setuid(65534)
for action in (store.prepare, lambda: store.backend.append(METRICS, rows)):
    try:
        action()
    except ld.ErrorAlmacen as error:
        print(error)
"""


@pytest.mark.parametrize(("mode", "cause"), [("777", "is read-only"), ("000", "access was denied")])
def test_a_store_without_permissions_says_so(mode, cause):
    with tempfile.TemporaryDirectory() as place:
        os.chmod(place, 0o777)
        said = subprocess.check_output([sys.executable, "-c", AS_NOBODY, place, mode], text=True, umask=0)
    preparing, writing = said.splitlines()
    assert cause in preparing
    assert "is read-only" in writing


def secret_states(column="nota"):
    return state_rows({}, [b"secreto"], [column])


def names_on_disk(folder):
    files = (folder / "estados").glob("*.parquet")
    return {name for file in files for name in pq.read_table(file)["nombre"].to_pylist()}


def test_a_purge_that_lands_on_a_checkpoint_erases_the_files(tmp_path):
    store = Store(FolderTables(str(tmp_path))).prepare()
    store.save(run(states=secret_states()))
    store.save(run("otra", states=secret_states()))
    states = DeltaTable(tmp_path / "estados")
    while states.version() < 98:
        states.alter.set_table_description(str(states.version()))
    purge(store, "t", {"nota"}, {"nota"})
    assert (tmp_path / "estados" / "_delta_log" / f"{99:020}.checkpoint.parquet").exists()
    assert names_on_disk(tmp_path) == {"otra"}


@pytest.mark.slow
def test_a_purge_finds_files_that_the_log_forgot(engine, tmp_path):
    store = Store(FolderTables(str(tmp_path))).prepare()
    store.save(run(states=secret_states("antes")))
    shutil.rmtree(tmp_path / "estados" / "_delta_log")
    store.save(run("otra", states=secret_states()))
    if engine.name == "spark":
        engine.motor.conf.set("spark.sql.sources.parallelPartitionDiscovery.parallelism", "2")
    purge(opened(tmp_path, engine), "t", {"nota"}, {"nota"})
    assert names_on_disk(tmp_path) == {"otra"}


def test_a_purge_on_s3_erases_the_objects(s3):  # noqa: F811
    store = Store(FolderTables("s3://datos/s", s3)).prepare()
    store.save(run(states=secret_states()))
    purge(store, "t", {"nota"}, {"nota"})
    bucket = connect("s3://datos", s3)[0]
    assert not bucket.glob("datos/s/estados/*.parquet")
    bucket.rm(bucket.glob("datos/s/*/_delta_log/*"))
    with pytest.raises(ld.ErrorAlmacen, match="is gone"):
        store.prepare()


def test_a_purge_that_leaves_a_file_is_an_error(tmp_path):
    class Undeleting(FolderTables):
        def erase(self, table, writes):
            self.delete(table, writes)

    store = Store(Undeleting(str(tmp_path))).prepare()
    store.save(run(states=secret_states()))
    with pytest.raises(ld.ErrorAlmacen, match="still in the files"):
        purge(store, "t", {"nota"}, {"nota"})
    store.save(run(states=secret_states("otra")))
    compact(Store(FolderTables(str(tmp_path))))
    assert len(list((tmp_path / "estados").glob("*.parquet"))) == 1


def test_states_that_lost_a_file_are_emptied_and_the_run_is_stored(tmp_path):
    store = Store(FolderTables(str(tmp_path))).prepare()
    store.save(run(states=secret_states()))
    store.save(run(states=secret_states()))
    data_file(tmp_path / "estados").unlink()
    with pytest.warns(ld.AvisoLupa, match="cache was emptied"):
        ld.perfilar(pa.table({"email": ["a@example.org"]}), nombre="t", almacen=tmp_path, diagnosticos=False)
    assert (len(stored(tmp_path, "corridas")), names_on_disk(tmp_path)) == (3, set())


@pytest.mark.slow
def test_a_commit_that_another_driver_overwrote_is_detected(spark, folder, monkeypatch):
    """As on S3, where the later of two uploads of one version replaces the earlier."""
    from lupa_spark import store as module

    rival = shutil.copytree(folder, folder.with_name("rival"))
    Store(FolderTables(str(rival))).save(run())
    monkeypatch.setattr(module, "_SETTLE_SECONDS", 0)
    tables = module.SparkTables(spark, str(folder), "s")
    assert not tables._may_overwrite
    assert module.SparkTables(spark, "s3a://datos/s", "s")._may_overwrite
    tables.__dict__["_may_overwrite"] = True
    rows = METRICS.rows(ROWS, {"escritura": "a"})
    tables.append(PARTITIONS, PARTITIONS.rows(ROWS, {"escritura": "a"}))
    tables.confirm()
    tables.append(METRICS, rows)
    shutil.copytree(rival / "metricas", folder / "metricas", dirs_exist_ok=True)
    for checksum in (folder / "metricas" / "_delta_log").glob(".*.crc"):
        checksum.unlink()
    with pytest.raises(ld.ErrorAlmacen, match="overwrote this run's commit to metricas"):
        tables.confirm()
