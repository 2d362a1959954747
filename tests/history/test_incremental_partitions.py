"""An incremental profile after commits that change rows, and its checks of keys and duplicate rows."""

import datetime
import json

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import lupa_dist as ld
from lupa_dist.backends.call import Call
from lupa_dist.engine import Condition
from lupa_dist.history import grouped_scan, partition_states
from lupa_dist.quality.gate import GateOptions, judge
from tests.history.test_incremental import state_bytes
from tests.stores import stored

CAPS = {"max_valores_exactos": 200, "muestra": 300}
ZONES = ["a b", None, "ñ:d%", "norte"]


def rows(start, stop):
    """Twenty rows to a partition, by `dia` or by the three columns `lote`, `zona` and `par`."""
    ids = np.arange(start, stop)
    part = ids // 20
    return pa.table(
        {
            "id": ids,
            "dia": pa.array((20_000 + part).astype("int32"), mask=part == 3).view(pa.date32()),
            "lote": part // 8 - 2,
            "zona": pa.array([ZONES[i % 4] for i in part], pa.string()),
            "par": part % 8 < 4,
            "monto": ids * 37 % 101 / 4,
        }
    )


def written(tmp_path, n, by="dia", **more):
    write_deltalake(tmp_path / "t", rows(0, n), partition_by=by, **more)
    return tmp_path / "t"


def incremental(table, **options):
    return ld.perfilar(table, almacen=table.parent / "almacen", incremental=True, **(CAPS | options))


def assert_as_fresh(profile, table, **options):
    fresh = ld.perfilar(table, **(CAPS | options))
    now, expected = (each.metricas.set_index(["columna", "metrica"]) for each in (profile, fresh))
    exact = now.index[now["estado"] == "calculado"]
    assert {"n_faltantes", "suma", "maximo", "n_distintos"} <= set(exact.get_level_values(1))
    np.testing.assert_allclose(*(each.loc[exact, "valor"].astype(float) for each in (now, expected)), 1e-9, 1e-9)
    for part, name in [("general", "filas"), ("meta", "filas_muestra"), ("meta", "clave")]:
        assert getattr(profile, part)[name] == getattr(fresh, part)[name]


def merge(table, ids):
    source = pa.concat_tables([rows(i, i + 1) for i in ids]).select(["id"])
    merger = DeltaTable(table).merge(source, "t.id = s.id", source_alias="s", target_alias="t")
    merger.when_matched_update({"monto": "5000.5"}).execute()


@pytest.mark.parametrize(
    "engine", ["dask", pytest.param("spark", marks=[pytest.mark.spark, pytest.mark.slow])], indirect=True
)
def test_a_merge_in_two_of_a_hundred_partitions_reads_those(engine, tmp_path):
    table = written(tmp_path, 2000, ["lote", "zona", "par"])
    options = {"clave": "id", "diagnosticos": ["clave_no_unica"]}
    incremental(table, motor=engine.motor, **options)
    merge(table, [25, 1890])
    profile = incremental(table, motor=engine.motor, **options)
    told = profile.meta["incremental"]
    assert (told["modo"], told["n_grupos"], told["filas_reutilizadas"]) == ("por_particion", 100, 1960)
    assert (profile.meta["filas_leidas"], told["filas_cotejadas"]) == (40, 40)
    assert_as_fresh(profile, table, **options)


def test_each_kind_of_change_is_followed_and_survives_compaction(tmp_path):
    table = written(tmp_path, 600)
    day = "dia = '2024-10-09'"
    nights = [
        (lambda: write_deltalake(table, rows(600, 630), mode="append"), 30),
        (lambda: DeltaTable(table).delete("dia IS NULL AND id < 65"), 15),
        (lambda: write_deltalake(table, rows(100, 107), mode="overwrite", predicate=day), 7),
        (lambda: write_deltalake(table, rows(630, 635), mode="append"), 5),
        (lambda: DeltaTable(table).delete(day), 0),
        (lambda: DeltaTable(table).update({"dia": "'2030-01-01'"}, predicate="id = 631"), 15),
    ]
    incremental(table, diagnosticos=False)
    for change, read in nights:
        change()
        profile = incremental(table, diagnosticos=False)
        assert profile.meta["filas_leidas"] == read
        assert_as_fresh(profile, table, diagnosticos=False)
        if read == 30:
            ld.compactar_almacen(tmp_path / "almacen")
            kinds = stored(tmp_path / "almacen", "estados").groupby("escritura")["clase"].nunique()
            assert kinds.tolist() == [2 + 30, 2 + 2]


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (partition_states, "MAX_GROUPS", 6),
        (partition_states, "STORED_BYTES", 150_000),
        (grouped_scan, "COLUMN_BYTES", 7500),
    ],
)
def test_past_a_budget_partitions_share_their_states(module, limit, value, tmp_path, monkeypatch):
    monkeypatch.setattr(module, limit, value)
    table, options = written(tmp_path, 480), {"diagnosticos": False, "excluir": "id", "muestra": 1000}
    incremental(table, **options)
    write_deltalake(table, rows(480, 520), mode="append")
    incremental(table, **options)
    merge(table, [200])
    profile = incremental(table, **options)
    told = profile.meta["incremental"]
    assert (told["modo"], told["n_particiones"]) == ("por_particion", 26)
    assert 1 < told["n_grupos"] < 26
    assert_as_fresh(profile, table, **options)


def test_a_sample_that_deletes_have_drained_is_drawn_again(tmp_path):
    table = written(tmp_path, 600)
    incremental(table, diagnosticos=False)
    DeltaTable(table).delete("id < 280")
    assert "sample" in incremental(table, diagnosticos=False).meta["incremental"]["motivo"]


@pytest.mark.parametrize(("by", "columns"), [(["cuenta"], []), (["lote", "cuenta"], ["lote"])])
def test_a_protected_partition_column_names_no_state(by, columns, tmp_path):
    data = rows(0, 480).append_column("cuenta", [[f"ana{i // 160}@example.org" for i in range(480)]])
    write_deltalake(tmp_path / "t", data, partition_by=by)
    for _ in range(2):
        profile = incremental(tmp_path / "t", diagnosticos=False, refrescar_cada=1)
        write_deltalake(tmp_path / "t", data.slice(0, 1), mode="append")
    assert profile.meta["incremental"]["columnas_particion"] == columns
    headers = stored(tmp_path / "almacen", "estados").query("clase == 'cabecera'")["contenido"]
    assert "example" not in json.dumps([json.loads(each) for each in headers])


def test_an_address_that_only_one_partitions_states_would_hold_is_not_stored(tmp_path):
    notes = [f"nota {i} sin novedad" if i != 77 else "nota de ana@example.org sin novedad" for i in range(400)]
    write_deltalake(tmp_path / "t", rows(0, 400).append_column("nota", [notes]), partition_by="lote")
    incremental(tmp_path / "t", diagnosticos=False, muestra=5)
    assert b"example.org" not in state_bytes(tmp_path / "t")


@pytest.mark.parametrize("protected", [[], ["id"]])
def test_a_key_is_current_across_loads(protected, tmp_path):
    table, options = written(tmp_path, 200), {"clave": "id", "columnas_personales": protected}

    def errors():
        found = incremental(table, **options).hallazgos
        found = found[found["tipo_hallazgo"].str.startswith("clave")]
        assert set(found["estado"]) <= {"calculado"}
        return dict(zip(found["tipo_hallazgo"], found["n_afectados"], strict=True))

    assert errors() == {}
    write_deltalake(table, rows(200, 203).set_column(0, "id", pa.array([7, None, 900])), mode="append")
    assert errors() == {"clave_no_unica": 2, "clave_con_ausentes": 1}
    write_deltalake(table, rows(220, 221).set_column(0, "id", pa.array([150])), mode="append")
    assert errors() == {"clave_no_unica": 4, "clave_con_ausentes": 1}
    DeltaTable(table).delete("dia >= '2024-10-14'")
    assert errors() == {}


def test_duplicate_rows_are_current_on_request_and_stay_open_otherwise(tmp_path):
    table, gate = written(tmp_path, 200, None), GateOptions(fallar_en="error")
    incremental(table)
    write_deltalake(table, rows(200, 300), mode="append")
    sound = incremental(table, duplicados_al_dia=True)
    assert (sound.general["filas_duplicadas"], sound.meta["incremental"]["filas_cotejadas"]) == (0, 100)
    write_deltalake(table, rows(290, 300), mode="append")
    assert incremental(table, duplicados_al_dia=True).general["filas_duplicadas"] == 10
    write_deltalake(table, rows(300, 310), mode="append")
    (failure,) = judge(incremental(table), gate).failures
    assert "version 2" in failure
    assert stored(tmp_path / "almacen", "corridas").sort_values("guardado")["n_errores"].tolist() == [0, 0, 1, 1]


def test_a_table_that_began_empty_gains_partitions(tmp_path):
    table = written(tmp_path, 0)
    incremental(table)
    write_deltalake(table, rows(0, 100), mode="append")
    incremental(table)
    merge(table, [5])
    assert incremental(table).meta["filas_leidas"] == 20


@pytest.mark.parametrize("zone", [None, datetime.UTC])
def test_a_table_is_pruned_to_ranges_of_instants(engine, zone, tmp_path):
    moments = [datetime.datetime(2026, 3, day, 23, 30, tzinfo=zone) for day in (1, 2, 3)]
    for moment in moments:
        write_deltalake(tmp_path, pa.table({"t": [moment]}), mode="append")
    table = Call({"motor": engine.motor}).open(str(tmp_path))
    pruned = table.prune([Condition(0, "within", ((moments[0], moments[0]), (moments[2], moments[2])))])
    assert sorted(pruned.collect().column(0).to_pylist()) == moments[::2]


@pytest.mark.slow
@pytest.mark.parametrize("mapping", ["none", "name"])
def test_deletion_vectors_and_the_change_feed(spark, mapping, tmp_path):
    table, feed = tmp_path / "t", str(mapping == "name").lower()
    spark.sql(
        f"CREATE TABLE delta.`{table}` (id long, monto long, dia date) USING delta PARTITIONED BY (dia) TBLPROPERTIES ("
        f"delta.enableDeletionVectors = true, delta.enableChangeDataFeed = {feed}, "
        f"delta.columnMapping.mode = '{mapping}')"
    )
    day = "IF(id < 20, NULL, date_add(DATE'2026-01-01', int(id / 20)))"
    spark.sql(f"INSERT INTO delta.`{table}` SELECT id, id % 7, {day} FROM range(0, 200, 1, 1)")
    engines = {"spark": {"motor": spark, "nombre": "spark"}, "dask": {"motor": "dask", "nombre": "dask"}}
    for options in engines.values():
        incremental(table, diagnosticos=False, **options)
    spark.sql(f"DELETE FROM delta.`{table}` WHERE id IN (3, 150)")
    for options in engines.values():
        profile = incremental(table, diagnosticos=False, **options)
        told = (options["nombre"], profile.meta["incremental"]["motivo"])
        assert (profile.meta["filas_leidas"], profile.columnas["suma"][0]) == (38, sum(range(200)) - 153), told
    call = Call({"motor": spark})
    changes = call.delta_log(str(table), call.open(str(table))).changed_files([2], describe_removed=True)
    assert {each.partition["dia"] for each in changes} == {None, "2026-01-08"}
    assert all(each.rows for each in changes)
