import datetime
import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

import lupa_dist as ld
from lupa_dist.cli import run
from lupa_dist.history.anomalies import _judged


def draw(seed, n=3000, **changed):
    random = np.random.default_rng(seed)
    columns = {
        "altura": random.normal(170, 10, n),
        "monto": random.lognormal(3, 1, n) * (random.random(n) < 0.6),
        "hijos": pa.array(random.poisson(2, n), mask=random.random(n) < 0.03),
        "canal": random.choice(["web", "app", "tienda", "fax"], n, p=[0.6, 0.3, 0.0997, 0.0003]),
    }
    return pa.table(columns | changed)


def profile(data, **options):
    return ld.perfilar(data, **({"diagnosticos": False} | options))


def changes(before, after, **options):
    rows = ld.comparar_perfiles(profile(before, **options), profile(after, **options))
    return rows.set_index([rows["columna"].fillna(""), "aspecto", "cambio"]).sort_index()


either_way = pytest.mark.parametrize(
    "options", [{}, {"max_valores_exactos": 100, "muestra": 500}], ids=["exact", "estimated"]
)


@either_way
def test_twenty_resamples_show_no_drift(options):
    profiles = [profile(draw(seed), **options) for seed in range(21)]
    rows = pd.concat([ld.comparar_perfiles(*pair) for pair in pairwise(profiles)])
    assert (rows["aspecto"] == "distribucion_ks").sum() == 60
    assert rows[rows["significativo"]][["columna", "aspecto", "descripcion"]].to_numpy().tolist() == []


def test_a_planted_shift_is_flagged_with_scipys_distance():
    before, later = draw(0), draw(1)
    canal = np.random.default_rng(2).choice(["web", "app", "quiosco"], 3000, p=[0.3, 0.6, 0.1])
    after = draw(1, altura=later["altura"].to_numpy() + 4, canal=canal)
    rows = changes(before, after)
    distance = rows.loc[("altura", "distribucion_ks", "modificado")]
    assert distance["delta"] == pytest.approx(stats.ks_2samp(before["altura"], after["altura"]).statistic, abs=0.005)
    assert distance["severidad"] == "sospechoso"
    exact = stats.ks_2samp(before["hijos"].drop_null(), after["hijos"].drop_null()).statistic
    assert rows.loc[("hijos", "distribucion_ks", "modificado"), "delta"] == pytest.approx(exact)
    assert rows.loc[("canal", "distribucion_psi", "modificado"), "severidad"] == "error"
    assert "'quiosco'" in rows.loc[("canal", "categoria", "aparecida"), "evidencia"]
    assert "'tienda'" in rows.loc[("canal", "categoria", "desaparecida"), "evidencia"]
    assert set(rows[rows["significativo"]]["columna"]) == {"altura", "canal"}


def test_the_stability_index_is_the_textbooks():
    rows = changes(pa.table({"c": ["a"] * 5000 + ["b"] * 5000}), pa.table({"c": ["a"] * 7000 + ["b"] * 3000}))
    expected = 0.2 * np.log(0.7 / 0.5) - 0.2 * np.log(0.3 / 0.5)
    assert rows.loc[("c", "distribucion_psi", "modificado"), "delta"] == pytest.approx(expected, rel=1e-3)


@either_way
def test_one_wild_value_moves_the_range_although_the_distribution_holds(options):
    heights = draw(1)["altura"].to_numpy().copy()
    heights[0] = 1700
    rows = changes(draw(0), draw(1, altura=heights), **options)
    assert rows.loc[("altura", "rango", "modificado"), "severidad"] == "sospechoso"


def test_each_aspect_of_two_small_tables():
    before = {"ida": [1] * 10, "t": range(10), "x": range(10), "c": ["AB1"] * 10, "p": ["a ", "b"] * 5}
    after = {"t": list("abcdefghij"), "x": [*range(6), 20, None, None, None], "c": ["A-1"] * 10, "p": ["a", "b"] * 5}
    rows = changes(pd.DataFrame(before), pa.table(after | {"nueva": [0] * 10}), diagnosticos=True)
    assert rows["severidad"].to_dict().items() >= {
        ("ida", "columna", "desaparecida"): "error",
        ("nueva", "columna", "aparecida"): "error",
        ("t", "tipo_declarado", "modificado"): "error",
        ("t", "rango", "modificado"): "sospechoso",
        ("x", "faltantes", "modificado"): "error",
        ("x", "rango", "modificado"): "sospechoso",
        ("c", "patron", "aparecido"): "error",
        ("c", "patron", "desaparecido"): "error",
        ("p", "hallazgo", "resuelto"): "ok",
    }.items()  # fmt: skip
    assert rows.loc[("x", "rango", "modificado"), "cambio_relativo"].item() == 11 / 9
    assert "sospechoso" in set(rows.loc[[("x", "hallazgo", "aparecido")], "severidad"])
    assert ("ida", "hallazgo", "resuelto") not in rows.index


def test_what_was_not_checked_is_not_resolved_and_what_one_side_hides_stays_hidden():
    data = pa.table({"nota": ["zorro ", "lince"] * 20})
    before = profile(data, diagnosticos=True)
    rows = ld.comparar_perfiles(before, profile(data, expandir=True))
    assert rows["aspecto"].tolist() == ["configuracion_patrones"]
    hidden = profile(pa.table({"nota": ["puma"] * 40}), diagnosticos=True, columnas_personales="nota")
    assert "zorro" not in ld.comparar_perfiles(before, hidden).to_csv()
    assert ld.comparar_perfiles(before, before).empty


def test_equivalence_uses_the_tolerance_on_floating_figures_alone():
    before = profile(pa.table({"x": [100.0, 200.0], "email": ["a@example.org", "b@example.org"]}))
    after = profile(pa.table({"x": [100.0, 200.1], "email": ["a@example.org", "c@example.org"]}))
    result = ld.comparar_equivalencia(before, after, 0.01)
    reasons = result.tabla.set_index(["columna", "campo"])["motivo"]
    assert reasons["x"][["media", "maximo", "n"]].tolist() == ["dentro_de_tolerancia", "eje_exacto", "igualdad_exacta"]
    assert ld.comparar_equivalencia(before, after, 0).tabla.query("campo == 'media'")["motivo"].tolist() == [
        "fuera_de_tolerancia"
    ]
    assert ["email", "moda", "actual"] in result.campos_protegidos.to_numpy().tolist()
    assert ld.comparar_equivalencia(before, before, 0).resumen["materialmente_distinto"] == 0
    with pytest.raises(ld.ErrorOpcion, match="tolerancia"):
        ld.comparar_equivalencia(before, after, -1)


@pytest.mark.parametrize(
    ("rows", "outside"),
    [
        ([1000, 1100, 1205, 1300, 1402, 1500, 1604], False),
        ([1000, 1100, 1205, 1300, 1402, 1500, 1500], False),
        ([1000, 1100, 1205, 1300, 1402, 1500, 1200], True),
        ([1000, 1010, 990, 1005, 995, 1002, 1012], False),
        ([1000, 1010, 990, 1005, 995, 1002, 500], True),
        ([1000, 1000, 500], None),
    ],
)
def test_a_growing_table_is_judged_by_its_steps(rows, outside):
    assert judged_rows(rows).get("fuera_de_rango") is outside


def judged_rows(rows):
    blank = {"columna": None, "metrica": "filas", "limite_inferior": None, "limite_superior": None}
    days = pd.date_range("2026-01-05", periods=len(rows))
    series = [blank | {"valor": float(n), "filas": n, "fecha": day} for n, day in zip(rows, days, strict=True)]
    return _judged(series, {}, 1, "en")


WEEK = [1000, 1010, 990, 1005, 995, 700, 900]


def test_a_run_is_judged_by_its_weekday_whatever_went_wrong_before():
    weeks = WEEK * 4
    weeks[9], weeks[17] = 0, 2000
    assert judged_rows(weeks + WEEK[:6])["severidad"] == "ok"
    assert judged_rows([*weeks, *WEEK[:2], 700])["severidad"] == "sospechoso"
    assert judged_rows([*weeks, *WEEK[:2], 300])["severidad"] == "error"


def daily(counts):
    days = np.repeat(pd.date_range("2026-01-05", periods=len(counts)), counts)
    return pd.DataFrame({"dia": days, "mes": days.month, "numero": days.day, "id": range(len(days))})


def alarms(before, after, **options):
    rows = changes(before, after, **options)
    return rows[rows["severidad"] != "ok"]["severidad"].to_dict()


def test_a_short_wednesday_is_out_of_range_once_and_saturdays_never():
    counts = WEEK * 6
    counts[30] = 700
    parts = profile(daily(counts), por="dia").particiones
    assert parts[parts["fuera_de_rango"].fillna(False)][["particion", "metrica"]].values.tolist() == [
        ["2026-02-04", "filas"]
    ]
    odd = ("", "particion", "fuera_de_rango")
    assert odd in alarms(daily(counts[:30]), daily(counts[:31]), por="dia")
    assert odd not in alarms(daily(counts[:31]), daily(counts[:32]), por="dia")


def test_dates_their_parts_and_serial_numbers_may_move_on_but_not_back():
    data = daily([300] * 28)
    last, first = data[data["dia"] == "2026-01-31"], data[data["dia"] == "2026-02-01"]
    assert alarms(last, first) == {}
    assert {column for column, *_ in alarms(first, last)} == {"dia", "mes", "numero", "id"}
    assert ("dia", "rango", "modificado") in alarms(last, first.assign(dia=pd.Timestamp("2062-02-01")))


def test_lost_rows_are_told_as_such_and_not_as_a_change_of_the_columns():
    before, after = (pd.DataFrame({"estado": [f"S{i % 50:02}" for i in range(n)]}) for n in (5000, 500))
    assert alarms(before, after) == {("", "filas", "modificado"): "error"}
    assert alarms(before, before.head(4500)) == {}
    assert alarms(after, before) == {("", "filas", "modificado"): "sospechoso"}


def test_a_swing_within_the_spread_is_no_error_and_a_change_of_unit_is():
    delays = np.random.default_rng(0).exponential(30, 2000)
    assert set(alarms(pa.table({"x": delays}), pa.table({"x": delays + 15})).values()) == {"sospechoso"}
    assert "error" in alarms(pa.table({"x": delays}), pa.table({"x": delays * 60})).values()


@pytest.mark.parametrize(("empty", "told"), [("B", "B"), ("BCD", "BCD"), ("BCDEFGHI", "")])
def test_a_column_that_a_few_groups_lack_is_their_finding(empty, told):
    data = pd.DataFrame({"origen": np.repeat(list("ABCDEFGHI"), 40), "x": np.arange(360) * 1.5})
    data["y"] = data["x"].mask((data["origen"] == "A") & (data.index % 10 > 0))
    data["x"] = data["x"].mask(data["origen"].isin(list(empty)))
    found = ld.perfilar_por(data, "origen", diagnosticos=["faltantes"]).tabla
    assert sorted(found[["columna", "grupo", "severidad"]].values.tolist()) == [
        *(["x", group, "sospechoso"] for group in told),
        ["y", "A", "sospechoso"],
    ]


def test_the_commands_show_the_past_and_gate_on_it(tmp_path, capsys):
    def store(day, data):
        profile(data, nombre="t", almacen=tmp_path, corrida=f"d{day}", fecha=datetime.datetime(2026, 1, day))

    store(1, draw(1))
    assert run(["comparar", str(tmp_path)]) == 2
    for day in range(2, 8):
        store(day, draw(day, 3000 + day % 3))
    assert run(["comparar", str(tmp_path), "t", "--fallar-en", "sospechoso"]) == 0
    store(8, draw(8, 2000))
    assert run(["comparar", str(tmp_path), "--fallar-en", "error"]) == 0
    capsys.readouterr()
    assert run(["comparar", str(tmp_path), "--fallar-en", "sospechoso", "--json"]) == 1
    odd = [
        (row["columna"], row["metrica"])
        for row in json.loads(capsys.readouterr().out)["anomalias"]
        if row["fuera_de_rango"]
    ]
    assert (None, "filas") in odd
    assert ("altura", "media") not in odd
    assert run(["historico", str(tmp_path), "t", "--metrica", "filas", "--json"]) == 0
    assert [row["valor"] for row in json.loads(capsys.readouterr().out)["metricas"]][-3:] == [3000, 3001, 2000]
    assert run(["historico", str(tmp_path)]) == 0
    assert "2026-01-08" in capsys.readouterr().out
