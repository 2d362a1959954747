"""Reading only what changed, keys across loads, and tables with no date."""

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake

import lupa_dist as ld
from tests.monitor.lake import Lake, date, sales, told


@pytest.mark.slow
def test_a_merge_into_two_of_a_hundred_days_reads_those_and_finds_what_a_fresh_run_would(tmp_path, engine):
    lake = Lake(tmp_path, 100, clave="id", motor=engine.motor)
    lake.watch()
    spoilt = pd.concat([sales(30), sales(70).assign(amount=None)])
    on = "t.id = s.id AND t.day = s.day"
    lake.delta.merge(
        pa.Table.from_pandas(spoilt, preserve_index=False), on, "s", "t"
    ).when_matched_update_all().execute()
    found = lake.watch()
    assert told(found, "tipo", "particion", "version", "observado") == [["nulos", str(date(70)), 1, 1]]
    assert found.meta["filas"] == 86 * 400 + 14 * 240
    assert found.meta["filas_leidas"] <= 0.05 * found.meta["filas"]
    fresh = ld.vigilar(lake.table, tmp_path / "fresh", ahora=found.meta["fecha_hora"], motor="dask")
    rows = [each.series.query("metrica == 'filas'")["valor"].tolist() for each in (found, fresh)]
    assert rows[0] == rows[1]


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_an_unpartitioned_table_is_narrowed_by_the_statistics_of_its_files(tmp_path, zone):
    def stamped(rows):
        return rows.assign(
            day=pd.to_datetime(rows["day"]).dt.tz_localize(zone) + pd.to_timedelta(rows["id"] % 1000, "min")
        )

    lake = Lake(tmp_path, partition_by=(), shape=stamped, por="day")
    lake.watch()
    assert [lake.night().meta["filas_leidas"] for _ in range(2)] == [400, 400]
    lake.delta.delete("id >= 22100 AND id < 23000")
    found = lake.watch()
    assert (told(found, "tipo", "particion"), found.meta["filas_leidas"]) == ([["filas", str(date(22))]], 100)


def test_nothing_is_read_after_optimize(tmp_path):
    lake = Lake(tmp_path)
    lake.append(sales(21)[:1].assign(id=-1))
    lake.watch()
    lake.delta.optimize.compact()
    assert lake.watch().meta["filas_leidas"] == 0


@pytest.mark.parametrize("key", ["id", "text"])
def test_a_key_is_checked_across_loads(tmp_path, key):
    lake = Lake(tmp_path, shape=lambda rows: rows.assign(text=rows["id"].astype("string")), clave=key)
    lake.watch()
    found = lake.night(lambda rows: rows.assign(id=pd.array([5, 6, None, *rows["id"][3:]], "Int64")))
    expected = [["clave_repetida", "2026-03-24", 2], ["clave_nula", "2026-03-24", 1]]
    assert told(found, "tipo", "particion", "observado") == expected
    lake.delta.delete("day = '2026-03-02' AND id IN (5, 6)")
    assert told(lake.night()) == [["abierto", "clave_nula"], ["resuelto", "clave_repetida"]]


def test_a_doubled_load_with_a_key_is_one_incident(tmp_path):
    lake = Lake(tmp_path, clave="id")
    lake.watch()
    assert told(lake.night(lambda rows: pd.concat([rows, rows])), "tipo", "severidad") == [["filas_repetidas", "error"]]


def test_rows_with_no_date_are_an_incident(tmp_path):
    lake = Lake(tmp_path)
    lake.watch()
    found = lake.night(lambda rows: rows.assign(day=rows["day"].mask(rows.index < 3, None)))
    assert told(found, "tipo", "observado") == [["sin_fecha", 3]]


def test_with_no_date_each_append_is_a_load(tmp_path):
    lake = Lake(tmp_path, 1, (), lambda rows: rows.drop(columns="day"), clave="id")
    for lake.next in range(2, 20):
        lake.append(sales(lake.next - 1))
    assert told(lake.watch()) == []
    assert told(lake.night()) == []
    found = lake.night(lambda rows: rows.assign(store=pd.Series(dtype="string")))
    assert (told(found, "tipo", "columna", "version"), found.meta["filas_leidas"]) == ([["nulos", "store", 20]], 800)
    lake.delta.update({"store": "'north'"}, predicate="store IS NULL")
    assert told(lake.watch()) == [["resuelto", "nulos"]]
    assert told(lake.night(lambda rows: None)) == [["nuevo", "carga_atrasada"]]
    assert told(lake.night(lambda rows: rows.assign(id=rows["id"].replace(22_000, 0)))) == [
        ["nuevo", "clave_repetida"],
        ["resuelto", "carga_atrasada"],
    ]


def test_a_table_that_is_overwritten_learns_from_its_earlier_versions(tmp_path):
    def load(day, rows):
        write_deltalake(tmp_path / "t", sales(day, rows).drop(columns="day"), mode="overwrite")

    def watch(day):
        return told(ld.vigilar(tmp_path / "t", tmp_path / "store", ahora=date(day)))

    for day in range(8):
        load(day, 400)
    assert watch(8) == []
    for day, rows, expected in (
        (8, 100, [["nuevo", "filas"]]),
        (9, 100, [["abierto", "filas"]]),
        (10, 400, [["resuelto", "filas"]]),
    ):
        load(day, rows)
        assert watch(day + 1) == expected


def test_with_no_date_a_key_covers_the_first_commit_too(tmp_path):
    def spoilt(rows):
        return rows.drop(columns="day").assign(id=pd.array([None, 2, *rows["id"][2:]], "Int64"))

    lake = Lake(tmp_path, 1, (), spoilt, clave="id")
    assert told(lake.watch()) == [["nuevo", "clave_repetida"], ["nuevo", "clave_nula"]]
    lake.delta.delete("id IS NULL OR id = 2")
    assert set(lake.watch().incidentes["estado"]) == {"resuelto"}


def test_a_stray_date_long_ago_does_not_stretch_the_trend(tmp_path):
    past = pd.concat(sales(day, round(400 / 1.1**day)) for day in range(20))
    ld.vigilar(past, tmp_path, "t", "day", ahora=date(20))
    found = ld.vigilar(pd.concat([past, sales(0, 1).assign(day=date(-20_000))]), tmp_path, "t", "day", ahora=date(20))
    assert told(found, "tipo", "observado") == [["filas", 1]]


def test_a_change_to_every_load_is_judged_by_what_the_loads_were(tmp_path):
    lake = Lake(tmp_path, 9)
    lake.watch()
    lake.delta.update({"amount": "amount * 100"})
    assert told(lake.watch(), "estado", "tipo", "n_cargas", "version") == [["nuevo", "escala", 9, 1]]
    lake.delta.update({"delay": "delay + 0.5"})
    assert told(lake.watch(), "estado", "tipo", "n_cargas") == [["abierto", "escala", 9]]
    lake.delta.restore(0)
    assert told(lake.watch()) == [["resuelto", "escala"]]
    lake.delta.delete("store = 'east'")
    found = lake.watch()
    assert told(found, "tipo", "segmento") == [["segmento_ausente", "store=east"]]
    ld.aceptar_incidente(lake.store, found.incidentes["id_incidente"][0], "The store was sold")
    assert told(lake.night(lambda rows: rows[rows["store"] != "east"])) == [["resuelto", "segmento_ausente"]]


def test_a_file_that_is_emptied_has_lost_its_loads_though_its_dates_lost_their_type(tmp_path):
    file, rows = tmp_path / "sales.parquet", pd.concat(map(sales, range(-1, 5)))
    for held, expected in ((rows, []), (rows[:0], [["nuevo", "carga_ausente", 6]])):
        held.to_parquet(file, index=False)
        found = ld.vigilar(file, tmp_path / "store", por="day", ahora=date(5), motor="dask")
        assert told(found, "estado", "tipo", "n_cargas") == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda delta: delta.delete("id % 400 < 200"), [["nuevo", "filas"]]),
        (lambda delta: delta.update({"store": "NULL"}), [["nuevo", "nulos"]]),
        (lambda delta: delta.delete("id % 100 = 0"), []),
        (lambda delta: delta.update({"store": "'north'"}, predicate="id % 100 = 0"), []),
    ],
)
def test_with_no_date_the_first_rewrite_is_judged_by_the_table_as_it_was(tmp_path, change, expected):
    lake = Lake(tmp_path, 1, (), lambda rows: rows.drop(columns="day"))
    for lake.next in range(2, 10):
        lake.append(sales(lake.next - 1))
    assert told(lake.watch()) == []
    change(lake.delta)
    assert told(lake.watch()) == expected
    if not expected:
        for _ in range(10):
            lake.append(sales(lake.next, 400))
            lake.next += 1
        lake.delta.delete("id % 100 = 1")
        assert told(lake.watch()) == []
