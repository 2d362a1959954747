"""What an incremental profile makes of column mapping, of an old log and of files that it may not read."""

import json
import os
import time

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import lupa_dist as ld
from lupa_dist.backends.call import Call
from lupa_dist.engine.commits import Rescan, commits_since, last_effect
from lupa_dist.jobs.catalogue import ejecutar_catalogo


def log_of(table, motor):
    call = Call({"motor": motor})
    return call.delta_log(str(table), call.open(str(table)))


def reason(action):
    with pytest.raises(Rescan) as raised:
        action()
    return raised.value.reason.render("en")


def commit_schema(table, operation, physical):
    """A commit that maps the columns to these stored ones, as delta-spark writes it."""
    log = table / "_delta_log"
    actions = map(json.loads, (log / f"{0:020}.json").read_text().splitlines())
    metadata = next(action["metaData"] for action in actions if "metaData" in action)
    ids = {"a": 1, "x": 2, "nueva": 3}
    fields = [
        {"name": name, "type": "long", "nullable": True}
        | {"metadata": {"delta.columnMapping.id": ids[stored], "delta.columnMapping.physicalName": stored}}
        for name, stored in physical.items()
    ]
    metadata["schemaString"] = json.dumps({"type": "struct", "fields": fields})
    metadata["configuration"] = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "3"}
    lines = [
        {"commitInfo": {"timestamp": int(time.time() * 1000), "operation": operation, "operationParameters": {}}},
        {"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}},
        {"metaData": metadata},
    ]
    (log / f"{len(list(log.glob('*.json'))):020}.json").write_text("\n".join(map(json.dumps, lines)))


@pytest.fixture
def mapped(tmp_path):
    write_deltalake(tmp_path / "t", pa.table({"a": range(100), "x": range(100)}))
    commit_schema(tmp_path / "t", "SET TBLPROPERTIES", {"a": "a", "x": "x"})
    return tmp_path / "t"


def drop_and_add(table):
    commit_schema(table, "DROP COLUMNS", {"a": "a"})
    commit_schema(table, "ADD COLUMNS", {"a": "a", "x": "nueva"})


def test_a_column_that_was_dropped_and_added_again_is_all_null(mapped, tmp_path):
    options = {"almacen": tmp_path / "s", "incremental": True, "diagnosticos": False}
    ld.perfilar(mapped, **options)
    commit_schema(mapped, "CHANGE COLUMN", {"a": "a", "x": "x"})
    assert ld.perfilar(mapped, **options).meta["incremental"]["modo"] == "sin_cambios"
    drop_and_add(mapped)
    profile = ld.perfilar(mapped, **options)
    assert profile.columnas["n_faltantes"].tolist() == [0, 100]
    assert "Version 3 (DROP COLUMNS) dropped" in profile.meta["incremental"]["motivo"]


def test_the_catalogue_job_sees_a_column_that_was_dropped_and_added_again(mapped, tmp_path):
    conf = {"almacen": str(tmp_path / "s"), "tablas": [{"tabla": str(mapped)}], "opciones": {"diagnosticos": False}}
    ejecutar_catalogo(conf)
    drop_and_add(mapped)
    assert ejecutar_catalogo(conf).tablas["estado"].tolist() == ["perfilada"]


def test_columns_that_swap_names_are_read_again(engine, mapped):
    commit_schema(mapped, "RENAME COLUMN", {"a": "x", "x": "a"})
    log = log_of(mapped, engine.motor)
    assert last_effect(log).version == 2
    assert "Version 2 (RENAME COLUMN)" in reason(lambda: commits_since(log, 1, ""))


@pytest.fixture
def old(tmp_path):
    """Three appends, of 20 to 18 days ago, of which the last two were compacted today."""
    table = tmp_path / "t"
    for number in range(3):
        rows = pa.table({"n": [number] * 2, "zona": ["a b", "c:d%"]})
        write_deltalake(table, rows, mode="append", partition_by=["zona"])
        os.utime(table / "_delta_log" / f"{number:020}.json", (time.time() - 86_400 * (20 - number),) * 2)
    DeltaTable(table).optimize.compact()
    return table


def test_appends_are_read_from_the_log_after_time_travel_has_ended(engine, old):
    log = log_of(old, engine.motor)
    rows = log.added([(0, 2)]).collect()
    assert sorted(zip(*rows.to_pydict().values(), strict=True)) == [(1, "a b"), (1, "c:d%"), (2, "a b"), (2, "c:d%")]
    if engine.name == "spark":
        DeltaTable(old).vacuum(0, dry_run=False, enforce_retention_duration=False)
        assert "vacuumed" in reason(lambda: log.added([(0, 2)]))


def test_a_feed_that_began_after_the_last_run_is_not_asked(spark, tmp_path):
    for number in range(2):
        write_deltalake(tmp_path, pa.table({"n": [number]}), mode="append")
    DeltaTable(tmp_path).alter.set_table_properties({"delta.enableChangeDataFeed": "true"})
    assert log_of(tmp_path, spark).added([(0, 1)]).collect().to_pydict() == {"n": [1]}


def test_a_table_that_may_not_be_read_by_path_is_not_blamed_on_vacuum(spark, tmp_path, monkeypatch):
    """Unity Catalog's refusal is played by Spark's readers of files."""
    from pyspark.errors import AnalysisException

    def refuse(*_):
        raise AnalysisException("[INVALID_PARAMETER_VALUE.LOCATION_OVERLAP] Input path url overlaps managed storage")

    for number in range(2):
        write_deltalake(tmp_path, pa.table({"n": [number]}), mode="append")
    log = log_of(tmp_path, spark)
    for reader in ("json", "parquet"):
        monkeypatch.setattr(type(spark.read), reader, refuse)
    said = reason(lambda: log.added([(0, 1)]))
    assert all(words in said for words in ("LOCATION_OVERLAP", "Unity Catalog", "enableChangeDataFeed"))


def test_an_unreadable_new_file_is_not_blamed_on_vacuum(tmp_path):
    table, options = tmp_path / "t", {"almacen": tmp_path / "s", "incremental": True, "diagnosticos": False}
    write_deltalake(table, pa.table({"n": [1]}))
    ld.perfilar(table, **options)
    first = set(table.glob("*.parquet"))
    write_deltalake(table, pa.table({"n": [2]}), mode="append")
    (new,) = set(table.glob("*.parquet")) - first
    DeltaTable(table).optimize.compact()
    new.write_bytes(bytes(new.stat().st_size))
    said = ld.perfilar(table, **options).meta["incremental"]["motivo"]
    assert new.name in said
    assert "vacuum" not in said
