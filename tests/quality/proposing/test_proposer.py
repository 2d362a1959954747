import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import lupa_dist as ld
from lupa_dist.cli import run
from tests.leaks import leaks
from tests.planted import BASE, WORD


def loads(first, days, rows=40):
    """`lote` counts the days, and `campana` changes every ten."""
    random, day = np.random.default_rng(first), np.repeat(np.arange(first, first + days), rows)
    return pd.DataFrame(
        {
            "id": np.arange(len(day)) + first * rows,
            "fecha": [datetime.date(2024, 1, 1) + datetime.timedelta(days=int(n)) for n in day],
            "lote": day + 500,
            "campana": [f"c{'abcdef'[n // 9]}" for n in day],
            "canal": random.choice(["web", "app", "no"], len(day)),
            "millas": random.normal(1000, 50, len(day)).round(),
            "nota": np.where(np.arange(len(day)) % 10, random.normal(5, 0.5, len(day)), np.nan),
        }
    )


PAST, TOMORROW = loads(0, 20), loads(40, 1)


def proposed(data, **options):
    return ld.proponer_modelo(ld.perfilar(data, nombre="t", diagnosticos=False, **options), data)


@pytest.fixture(scope="module")
def proposal():
    return proposed(PAST)


def broken(model, data, state="falla"):
    rules = ld.verificar(data, model).reglas
    return set(rules["regla"][rules["estado"] == state])


def test_nothing_is_learnt_of_dates_identifiers_or_a_list_that_grows(proposal):
    learnt = proposal.tabla[proposal["metrica"].str.startswith(("Valores", "Agregado"))]
    assert set(learnt["atributos"]) == {"canal", "millas", "nota"}
    assert ld.verificar(TOMORROW, ld.modelo_desde_propuesta(proposal)).reglas["cumple"].all()


def test_a_null_column_or_another_unit_fails_and_a_new_value_warns(proposal):
    model = ld.modelo_desde_propuesta(proposal)
    assert broken(model, TOMORROW.assign(millas=TOMORROW["millas"] * 1.609)) == {"usual_mean(millas)"}
    assert broken(model, TOMORROW.assign(nota=np.nan, canal=None)) == {"mostly_filled(nota)", "no_nulo(canal)"}
    changed = TOMORROW.assign(canal="fax")
    assert (broken(model, changed), broken(model, changed, "aviso")) == (set(), {"valores(canal)"})


@pytest.mark.slow
def test_order_partitions_and_engine_change_no_rule(engine, proposal):
    again = proposed(engine.frame(pa.Table.from_pandas(PAST.sample(frac=1, random_state=1), preserve_index=False), 3))
    shown = ["metrica", "atributos", "configuracion", "condicion", "severidad"]
    assert again[shown].values.tolist() == proposal[shown].values.tolist()


def test_a_rule_from_a_small_sample_still_holds_on_the_whole_table():
    rare = PAST.assign(millas=PAST["millas"].mask(PAST["id"] == 7, -5))
    assert ld.verificar(rare, ld.modelo_desde_propuesta(proposed(rare, muestra=100))).reglas["cumple"].all()


def test_no_protected_value_is_proposed(tmp_path, capsys):
    PAST.assign(canal=WORD + PAST["canal"], millas=BASE + PAST["millas"]).to_csv(tmp_path / "t.csv", index=False)
    personal = ["--columnas-personales", "canal,millas,fecha"]
    assert run(["proponer", str(tmp_path / "t.csv"), "--formato-modelo", "odcs", *personal]) == 0
    text = capsys.readouterr().out
    assert leaks(text) == []
    assert "avg(millas)" not in text
    assert "protected values: ValoresPosiblesPorExtension on canal" in text


@pytest.mark.slow
def test_a_delta_tables_constraints_are_errors(engine, tmp_path):
    schema = pa.schema([pa.field("n", pa.int64(), nullable=False), ("codigo", pa.string()), ("dni", pa.int64())])
    place = str(tmp_path / "t")
    write_deltalake(place, pa.table({"n": [1, 2], "codigo": ["A'1", "B2"], "dni": [4, 5]}, schema))
    checks = {"positivo": "n > 0 AND codigo <> 'x'", "raro": "md5(codigo) <> ''", "secreto": f"dni <> {BASE}"}
    DeltaTable(place).alter.add_constraint(checks)
    profile = ld.perfilar(place, diagnosticos=False, columnas_personales="dni")
    found = ld.proponer_modelo(profile, place, motor=engine.motor)
    declared = found.tabla[found["origen"].str.startswith("restriccion")]
    assert declared[["origen", "estado", "severidad"]].values.tolist() == [
        ["restriccion:not_null", "lista", "error"],
        ["restriccion:positivo", "lista", "error"],
        ["restriccion:raro", "requiere_sql", "error"],
        ["restriccion:secreto", "requiere_valores_protegidos", "error"],
    ]
    assert leaks(found) == []
    later = pd.DataFrame({"n": [None, -1, 3], "codigo": ["a", "b", "c"], "dni": [1, 2, 3]})
    assert broken(ld.modelo_desde_propuesta(found), later) == {"no_nulo(n)", "check(positivo)"}


def test_edits_reach_the_model_and_its_file(tmp_path):
    data = pd.DataFrame({"x": ["a", None, "b", "a"] * 5})
    found = ld.proponer_modelo(ld.perfilar(data), data, conservar_lo_sano=False)
    found["incluir"] = found["metrica"] == "NoNulo"
    found["condicion"], found["severidad"] = "resultado >= 0.8", "error"
    assert ld.modelo_desde_propuesta(found).reglas == ({"no_nulo": ["x"], "tolerancia": "20%"},)
    found["condicion"] = "resultado BETWEEN 0.7 AND 0.8"
    saved = ld.guardar_modelo(ld.modelo_desde_propuesta(found), tmp_path / "m.yaml")
    assert ld.verificar(data, saved).aprobada
