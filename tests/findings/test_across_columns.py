"""Findings that tell of several columns: a planted case and a near miss of each, with counts by construction."""

import ast
import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import lupa_dist as ld

N = 4000
TYPES = [
    *("violacion_dependencia", "clave_no_unica", "clave_con_ausentes", "casi_clave", "posible_ausencia_estructural"),
    *("fecha_partida_columnas", "relacion_orden_columnas", "relacion_aritmetica_columnas"),
]
THIN = {"muestra": 1500, "max_valores_exactos": 500}
"""The sample misses most planted rows, and the wide columns are past the value cap."""


def verdicts(profile):
    rows = profile.hallazgos[["tipo_hallazgo", "columna", "severidad", "n_afectados"]].to_numpy().tolist()
    return {(kind, column): (severity, count) for kind, column, severity, count in rows if kind in TYPES}


def planted():
    rng = np.random.default_rng(1)
    row = np.arange(N)
    postcode = rng.integers(0, 80, N)
    town = np.array([f"town {code // 2}" for code in postcode], dtype=object)
    town[[5, 500, 3000]] = "elsewhere"
    start = np.datetime64("2023-01-01") + rng.integers(0, 700, N)
    end = start + rng.integers(0, 30, N)
    end[[7, 8]] = start[[7, 8]] - 1
    net, freight = rng.integers(1000, 90_000, N) / 100, rng.integers(1, 5000, N) / 100
    total, tax = net + freight, np.round(net * 0.22, 2)
    total[11] += 1
    tax[[12, 13, 14]] += 0.05
    ticket = np.array([f"T{i}" for i in row], dtype=object)
    ticket[100:130] = "T0"
    serial = np.array([f"S{i}" for i in row], dtype=object)
    serial[100:130] = serial[200:230]
    has_car, age = row % 3 == 0, rng.integers(1, 80, N)
    key = pa.array(np.where(row == 21, 20, row), mask=np.isin(row, [30, 31, 32]))
    by_card = rng.random(N) < 0.4
    day = np.datetime64("2000-01-01") + rng.integers(0, 9000, N)
    parts = pd.DatetimeIndex(day)
    table = {
        "id": key,
        "postcode": [f"P{code}" for code in postcode],
        "town": town,
        "start": start,
        "end": end,
        "loosely_later": start + rng.integers(-10, 50, N),
        "net": net,
        "freight": freight,
        "total": total,
        "tax": tax,
        "loose_total": net + freight + (row % 5 == 0) * rng.normal(0, 100, N),
        "ticket": ticket,
        "serial": serial,
        "has_car": np.where(has_car, "yes", "no"),
        "make": pa.array(rng.choice(["a", "b", "c"], N), mask=~has_car),
        "loose_make": pa.array(rng.choice(["a", "b", "c"], N), mask=~has_car ^ (rng.random(N) < 0.04)),
        "age": age,
        "licence": pa.array(rng.choice(["a", "b"], N), mask=age < 18),
        "card": pa.array([f"c{i}" for i in rng.integers(0, 99, N)], mask=~by_card),
        "account": pa.array([f"a{i}" for i in rng.integers(0, 99, N)], mask=by_card),
        "saleYear": parts.year.to_numpy(),
        "saleMonth": parts.month.to_numpy(),
        "saleDay": parts.day.to_numpy(),
        "term_year": rng.integers(1, 30, N),
        "term_month": rng.integers(1, 13, N),
        "term_day": rng.integers(1, 29, N),
    }
    structural = "posible_ausencia_estructural"
    expected = {
        ("violacion_dependencia", "postcode,town"): ("sospechoso", 3),
        ("clave_no_unica", "id"): ("error", 2),
        ("clave_con_ausentes", "id"): ("error", 3),
        ("casi_clave", "ticket"): ("sospechoso", 31),
        ("relacion_orden_columnas", "start,end"): ("sospechoso", 2),
        ("relacion_aritmetica_columnas", "net,freight,total"): ("sospechoso", 1),
        ("relacion_aritmetica_columnas", "net,tax"): ("sospechoso", 3),
        (structural, "make"): ("ok", int((~has_car).sum())),
        (structural, "licence"): ("ok", int((age < 18).sum())),
        (structural, "card"): ("ok", int((~by_card).sum())),
        (structural, "account"): ("ok", int(by_card.sum())),
        ("fecha_partida_columnas", None): ("ok", 3),
    }
    return pa.table(table), expected


def test_planted_cases_are_counted_over_all_rows_and_near_misses_stay_silent(engine):
    table, expected = planted()
    profile = ld.perfilar(engine.frame(table), clave="id", diagnosticos=TYPES, proteger_datos_personales=False, **THIN)
    assert verdicts(profile) == expected
    assert profile.meta["n_pasadas"] <= 3
    traced = profile.hallazgos[profile.hallazgos["unidad_conteo"] == "fila"]
    assert [trace["total"] for trace in traced["trazabilidad"]] == traced["n_afectados"].tolist()
    traces = dict(zip(traced["tipo_hallazgo"], traced["trazabilidad"], strict=True))
    assert traces["violacion_dependencia"]["claves"] == [{"id": 5}, {"id": 500}, {"id": 3000}]
    assert profile.dependencias.iloc[:, :7].to_numpy().tolist() == [["postcode", "town", 1 - 3 / N, N, 80, 3, False]]
    assert profile.meta["clave"]["unicidad"] == profile.meta["clave"]["ausencia_nulos"] == "refutada"
    assert {each["estado"] for each in profile.meta["asociaciones"]} == {"observado_muestra"}


@pytest.mark.parametrize("language", ["en", "es"])
def test_a_table_that_fits_its_sample_gives_the_same(language):
    table, expected = planted()
    assert verdicts(ld.perfilar(table, clave="id", diagnosticos=TYPES, idioma=language)) == expected


@pytest.mark.parametrize("as_csv", [False, True])
def test_the_suggested_declaration_can_be_pasted(as_csv, tmp_path):
    row = np.arange(300)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(row * 7 % 300, "D")
    data = pd.DataFrame({"the kind": np.array(["O'Neil", "b", "c"])[row % 3], "order": row, "since": day})
    data["written"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(row * 11 % 300, "D")).strftime("%d/%m/%Y")
    filled = {"w": row % 3 != 1, "x": row < 100, "y": day >= "2020-06-01", "z": row * 11 % 300 >= 70}
    data = data.assign(**{name: np.where(mask, "v", None) for name, mask in filled.items()})
    if as_csv:
        data.to_csv(tmp_path / "t.csv", index=False)
        data = tmp_path / "t.csv"
    suggestions = ld.perfilar(data, diagnosticos=["posible_ausencia_estructural"]).hallazgos["sugerencia"]
    declared = {}
    for text in suggestions:
        declared |= ast.literal_eval(text.partition("aplicabilidad=")[2].removesuffix("`)."))
    columns = ld.perfilar(data, aplicabilidad=declared, diagnosticos=False).columnas.set_index("columna")
    assert columns.loc[list(filled), "n_aplicables"].tolist() == [mask.sum() for mask in filled.values()]
    assert columns.loc[list(filled), "n_faltantes"].tolist() == [0, 0, 0, 0]


def test_a_key_with_no_complete_row_is_not_called_unique():
    profile = ld.perfilar(pa.table({"a": [1, None], "b": [None, 2]}), clave=["a", "b"])
    assert verdicts(profile) == {("clave_con_ausentes", "a,b"): ("error", 2)}
    assert profile.meta["clave"]["unicidad"] == "sin_casos_evaluables"
    assert ld.perfilar(pa.table({"a": [1, 2]}), clave="a").meta["clave"]["unicidad"] == "verificada"


def test_one_reversed_row_counts_in_a_small_table_and_an_exact_sum_is_ok():
    start = [datetime.date(2024, 1, 1) + datetime.timedelta(9 * i) for i in range(12)]
    end = [day + datetime.timedelta(-2 if i == 4 else 3) for i, day in enumerate(start)]
    a, b = np.arange(12) ** 2 * 7 + 100, np.arange(12) * 5 % 11 + 1
    assert verdicts(ld.perfilar(pa.table({"start": start, "end": end, "a": a, "b": b, "c": a + b}))) == {
        ("relacion_orden_columnas", "start,end"): ("sospechoso", 1),
        ("relacion_aritmetica_columnas", "a,b,c"): ("ok", 0),
    }


@pytest.mark.parametrize("rows", [0, 1, 5, 12, 50, 400, 20_000])
def test_unrelated_columns_give_nothing_by_chance(rows):
    rng = np.random.default_rng(rows)
    makers = [
        lambda: rng.normal(50, 10, rows),
        lambda: rng.integers(0, 4, rows),
        lambda: rng.integers(0, max(2, rows // 2), rows),
        lambda: rng.integers(0, rows**2 + 1, rows),
        lambda: (rng.random(rows) < 0.003).astype(int),
        lambda: (rng.random(rows) < 0.04) * rng.integers(1, 99, rows),
        lambda: rng.choice(["a", "b", "c"], rows, p=[0.9, 0.07, 0.03]),
    ]
    table = pa.table({f"v{i}": make() for i, make in enumerate(makers * 3)})
    profile = ld.perfilar(table, diagnosticos=TYPES, muestra=5000)
    assert verdicts(profile) == {}
    assert profile.dependencias.empty


def test_exceptions_that_crowd_into_few_groups_are_structure():
    rng = np.random.default_rng(2)
    sent = rng.integers(0, 1000, 50_000)
    table = pa.table({"received": sent + rng.integers(1, 9, len(sent)), "open": sent > 500})
    profile = ld.perfilar(table, diagnosticos=TYPES)
    assert profile.dependencias["exacta"].tolist() == [False]
    assert verdicts(profile) == {}


def test_one_bad_row_in_two_million_breaks_each_relation():
    rng, rows = np.random.default_rng(3), 2_000_000
    a, b, shop = rng.integers(1, 9000, rows), rng.integers(1, 90, rows), rng.integers(0, 500, rows)
    total, region = a + b, shop // 10
    total[1_234_567], region[765_432] = 0, 77
    table = pa.table({"a": a, "b": b, "total": total, "shop": shop, "region": region})
    assert verdicts(ld.perfilar(table, diagnosticos=TYPES)) == {
        ("relacion_orden_columnas", "a,total"): ("sospechoso", 1),
        ("relacion_aritmetica_columnas", "a,b,total"): ("sospechoso", 1),
        ("violacion_dependencia", "shop,region"): ("sospechoso", 1),
    }
