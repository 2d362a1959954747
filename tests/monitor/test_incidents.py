"""Incidents from night to night."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from deltalake import DeltaTable, QueryBuilder

import lupa_dist as ld
from lupa_dist import cli
from lupa_dist.backends.stores import store_for
from lupa_dist.states import codec
from lupa_dist.store.states import read_states
from tests.monitor.lake import Lake, date, sales, told
from tests.stores import stored


@pytest.fixture
def lake(tmp_path):
    lake = Lake(tmp_path)
    assert told(lake.watch()) == []
    return lake


def null_amount(rows):
    return rows.assign(amount=float("nan"))


def test_an_incident_is_new_once_and_resolved_when_mended(lake):
    first = lake.night(null_amount)
    assert told(first, "estado", "particion", "version") == [["nuevo", "2026-03-24", 1]]
    assert first.incidentes["descripcion"][0].endswith("usually 2 %; written by version 1 (WRITE).")
    assert told(lake.night(), "estado", "id_incidente") == [["abierto", first.incidentes["id_incidente"][0]]]
    lake.append(sales(22), mode="overwrite", predicate="day = '2026-03-24'")
    assert told(lake.watch()) == [["resuelto", "nulos"]]
    assert told(lake.watch()) == []


def test_a_fault_that_goes_on_is_one_incident_and_never_the_normal(lake):
    for _ in range(8):
        found = lake.night(lambda rows: rows.assign(amount=rows["amount"] * 100))
    assert told(found, "estado", "tipo", "n_cargas") == [["abierto", "escala", 8]]
    ld.aceptar_incidente(lake.store, found.incidentes["id_incidente"][0], "Amounts are now in cents")
    cents = lake.night(lambda rows: rows.assign(amount=rows["amount"] * 100))
    assert told(cents, "estado", "motivo_aceptacion") == [["resuelto", "Amounts are now in cents"]]
    assert told(lake.night()) == [["nuevo", "escala"]]


def test_a_load_that_does_not_come_is_late_then_absent_then_mended(lake):
    late = lake.night(lambda rows: None)
    assert told(late, "estado", "tipo", "particion") == [["nuevo", "carga_atrasada", "2026-03-24"]]
    assert told(lake.night(), "estado", "tipo", "id_incidente") == [
        ["abierto", "carga_ausente", late.incidentes["id_incidente"][0]]
    ]
    lake.append(sales(22))
    assert told(lake.watch()) == [["resuelto", "carga_ausente"]]


def test_a_run_before_the_usual_hour_finds_nothing_late(lake):
    assert told(lake.watch(ahora=f"{date(22)}T23:00")) == []
    assert told(lake.watch(ahora=f"{date(22)}T23:00", plazo_horas=20)) == [["nuevo", "carga_atrasada"]]


@pytest.mark.parametrize(
    ("days", "quiet", "late", "missing"),
    [
        (pd.bdate_range("2026-03-02", "2026-03-27"), "2026-03-30", "2026-04-01", "2026-03-30"),
        (pd.date_range("2025-01-31", periods=12, freq=pd.offsets.MonthEnd()), "2026-01-30", "2026-02-03", "2026-01-31"),
    ],
)
def test_lateness_follows_the_rhythm_of_the_table(tmp_path, days, quiet, late, missing):
    rows = pd.DataFrame({"day": days.repeat(3), "x": range(3 * len(days))})
    assert told(ld.vigilar(rows, tmp_path / "a", "t", "day", ahora=quiet)) == []
    assert told(ld.vigilar(rows, tmp_path / "b", "t", "day", ahora=late), "tipo", "particion") == [
        ["carga_atrasada", missing]
    ]


def test_a_day_that_is_still_filling_is_not_short(tmp_path):
    lake = Lake(tmp_path)
    for day in range(22, 26):
        lake.append(sales(day)[:100])
        assert told(lake.watch(ahora=f"{date(day)}T07:00")) == []
        lake.append(sales(day)[100:])
    assert told(lake.watch(ahora=f"{date(26)}T01:00")) == []


def test_old_days_may_expire_but_a_hole_is_an_incident(lake):
    lake.delta.delete("day < '2026-03-04'")
    assert told(lake.watch()) == []
    lake.delta.delete("day = '2026-03-10'")
    assert told(lake.watch(), "tipo", "particion", "version") == [["carga_ausente", "2026-03-10", 2]]


def test_an_old_oddity_is_no_news_after_a_healthy_update(tmp_path):
    lake = Lake(tmp_path, shape=lambda rows: rows.assign(amount=rows["amount"].mask(rows["day"] == date(15))))
    lake.watch()
    lake.delta.update({"delay": "delay + 1"}, predicate="day = '2026-03-17'")
    found = lake.watch()
    assert (told(found), found.cargas["particion"].tolist()) == ([], ["2026-03-17"])


def test_a_new_column_is_one_incident_until_accepted(lake):
    def with_source(rows):
        return rows.assign(source="api")

    found = lake.night(with_source, schema_mode="merge")
    assert told(found, "tipo", "columna", "version") == [["columna_nueva", "source", 1]]
    assert told(lake.night(with_source), "estado", "version") == [["abierto", 1]]
    ld.aceptar_incidente(lake.store, found.incidentes["id_incidente"][0], "Planned")
    assert told(lake.night(with_source)) == [["resuelto", "columna_nueva"]]
    assert told(lake.night(with_source)) == []


def test_a_failed_rule_is_an_incident(lake):
    model = ld.modelo(ld.metricas_nucleo()["NoNulo"]()("sales", "store"))
    lake.delta.update({"store": "NULL"}, predicate="id = 5")
    assert told(lake.watch(modelo=model)) == [["nuevo", "regla"]]
    lake.delta.update({"store": "'south'"}, predicate="id = 5")
    assert told(lake.watch(modelo=model)) == [["resuelto", "regla"]]


def test_incidents_outlive_the_cache_and_compaction(lake):
    lake.night(null_amount)
    ld.compactar_almacen(lake.store)
    assert lake.night().meta["filas_leidas"] == 400
    shutil.rmtree(Path(lake.store, "estados"))
    assert told(lake.night(lambda rows: rows[:100])) == [["nuevo", "filas"], ["abierto", "nulos"]]


def test_a_column_that_becomes_protected_leaves_the_cache_and_the_open_incidents(lake):
    lake.night(lambda rows: rows[rows["store"] != "south"])
    found = lake.watch(columnas_personales=["store"])
    assert "south" not in json.dumps(found.a_json())
    (write,) = set(stored(Path(lake.store), "estados")["escritura"])
    assert "south" not in str(
        [each.figures.text for each in codec.loads(read_states(store_for(lake.store, {}), write)[1])]
    )


def test_the_command_fails_while_an_incident_is_open_and_the_documented_query_lists_it(lake, capsys):
    page = (Path(__file__).parents[2] / "docs" / "monitoring.md").read_text("utf-8")
    (sql,) = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)

    def listed():
        query = QueryBuilder()
        for name in ("corridas", "incidentes"):
            query.register(name, DeltaTable(f"{lake.store}/{name}"))
        return pl.DataFrame(query.execute(sql).read_all())["id_incidente"].to_list()

    lake.append(null_amount(sales(22)))
    command = ["vigilar", lake.table, "--almacen", lake.store, "--ahora", "2026-03-25T06:00", "--fallar-en", "error"]
    assert (cli.run(command), cli.run(command)) == (1, 1)
    (incident,) = listed()
    assert incident in capsys.readouterr().out
    assert cli.run(["aceptar", lake.store, "nope", "--motivo", "x"]) == 2
    assert cli.run(["aceptar", lake.store, incident, "--motivo", "The till was down"]) == 0
    assert listed() == []
    assert cli.run(command) == 0


def test_an_accepted_rule_alarms_again_when_it_fails_more_and_a_lost_column_is_still_told(tmp_path):
    def watch(nulls, dropped=()):
        rows = sales(0).assign(code=lambda rows: rows["code"].mask(rows.index < nulls)).drop(columns=[*dropped])
        return ld.vigilar(rows, tmp_path, "t", modelo=[{"no_nulo": "code"}], ahora=date(1))

    with pytest.raises(ld.ErrorOpcion, match="no column is called 'code'"):
        watch(0, ["code"])
    found = watch(4)
    assert found.incidentes["descripcion"][0].endswith("4 of 400 rows (1%) break the rule.")
    ld.aceptar_incidente(tmp_path, found.incidentes["id_incidente"][0], "Four old rows")
    assert told(watch(5)) == [["resuelto", "regla"]]
    assert told(watch(200)) == [["nuevo", "regla"]]
    found = watch(0, ["code"])
    assert told(found) == [["nuevo", "columna_ausente"], ["abierto", "regla"]]
    assert "regla" in found.cobertura["diagnostico"].tolist()


def test_personal_data_that_floods_a_column_is_an_incident_and_an_empty_load_protects_nothing(tmp_path):
    lake = Lake(tmp_path, 7, shape=lambda rows: rows.rename(columns={"store": "person_group"}))
    assert lake.watch().cobertura.empty
    found = lake.night(lambda rows: rows.assign(store=pd.Series(dtype="string")))
    assert (told(found), len(found.cobertura)) == ([["nuevo", "nulos"]], 0)
    found = lake.night(lambda rows: rows.assign(store="ana@example.org"))
    assert told(found, "tipo", "columna", "particion")[0] == ["formato_nuevo", "person_group", str(date(8))]
    assert "ana@" not in json.dumps(found.a_json())
