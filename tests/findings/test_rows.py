"""From findings back to their rows and cells, and the findings of each group."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import lupa_dist as ld
from benchmark import raha
from lupa_dist.profiling import groups

N = 1200
WRONG = {
    (5, "city"): "Montevido",
    (6, "country"): "BR",
    (7, "country"): None,
    (8, "weight"): "3 lb",
    (9, "sku"): "AB0012",
    (10, "channel"): "N/A",
    (11, "units"): None,
}


def orders():
    rng = np.random.default_rng(0)
    countries = {"Montevideo": "UY", "Salto": "UY", "Rosario": "AR", "Mendoza": "AR", "Lima": "PE", "Cusco": "PE"}
    data = pd.DataFrame({"id": np.arange(N), "city": rng.choice(list(countries), N), "source": "erp"})
    data = data.assign(country=data["city"].map(countries), weight=[f"{n} kg" for n in rng.integers(1, 30, N)])
    data = data.assign(sku=[f"AB-{n:04}" for n in rng.integers(0, 200, N)], units=rng.integers(1, 9, N) * 1.0)
    data = data.assign(channel=rng.choice(["web", "store"], N), note=np.where(rng.random(N) < 0.3, "gift", None))
    data.loc[5, "country"] = "UY"
    for cell, value in WRONG.items():
        data.loc[cell] = value
    return data


def id_of(profile, kind):
    return profile.hallazgos.set_index("tipo_hallazgo")["id_hallazgo"][kind]


def test_the_planted_cells_and_no_others_are_named(engine):
    frame = engine.frame(pa.Table.from_pandas(orders()))
    profile = ld.perfilar(frame, clave="id", muestra=900)
    cells = engine.collect(ld.celdas_sospechosas(profile, frame)).to_pylist()
    assert sorted((cell["id"], cell["columna"]) for cell in cells) == list(WRONG)
    (found,) = profile.hallazgos.query("tipo_hallazgo == 'faltantes_deducibles'").itertuples()
    assert (found.columna, found.n_afectados, found.trazabilidad["claves"]) == ("country", 1, [{"id": 7}])
    rows = engine.collect(ld.filas_afectadas(profile, frame, found.id_hallazgo))
    assert (rows["id"].to_pylist(), rows.column_names) == ([7], list(orders()))


def test_affected_rows_of_pandas_keep_their_index_and_are_those_traced():
    data = orders().set_axis(np.arange(N) * 10)
    profile = ld.perfilar(data, max_filas_hallazgo=N)
    for found in profile.hallazgos.query("unidad_conteo != 'columna' and n_afectados > 0").itertuples():
        expected = data.iloc[sorted(found.trazabilidad["indices_fila"])]
        pd.testing.assert_frame_equal(ld.filas_afectadas(profile, data, found.id_hallazgo), expected)


def test_a_null_that_no_other_row_can_fill_is_not_deducible():
    data = orders()[["id", "city", "country"]]
    data.loc[7, "city"] = "Tacna"
    assert ld.perfilar(data, diagnosticos=["faltantes_deducibles"]).hallazgos.empty


@pytest.mark.parametrize(("kind", "odd"), [("faltantes_deducibles", None), ("violacion_dependencia", 99)])
def test_all_rows_come_back_when_a_state_keeps_only_some_groups(monkeypatch, kind, odd):
    monkeypatch.setattr("lupa_dist.profile.repeats.GROUPS_KEPT", 2)
    data = pd.DataFrame({"id": range(N), "shop": np.arange(N) % 40, "zone": pd.array(np.arange(N) % 10, "Int64")})
    data.loc[[0, 1, 2, 3, 4], "zone"] = odd
    profile = ld.perfilar(data, diagnosticos=[kind])
    assert profile.hallazgos["trazabilidad"][0]["alcance"] == "grupos_parciales"
    assert ld.filas_afectadas(profile, data, id_of(profile, kind)).index.tolist() == [0, 1, 2, 3, 4]


def test_mistakes_are_explained():
    data = orders()[["id", "sku"]]
    profile = ld.perfilar(data)
    with pytest.raises(ld.ErrorOpcion, match=rf"That is a type.*{id_of(profile, 'patron_raro')} \(sku\)"):
        ld.filas_afectadas(profile, data, "patron_raro")
    with pytest.raises(ld.ErrorEntrada, match="not as profiled"):
        ld.celdas_sospechosas(profile, data.replace("AB0012", "AB-0012"))
    bare = ld.perfilar(data, diagnosticos=False)
    with pytest.raises(ld.ErrorOpcion, match="ran no diagnostics"):
        ld.celdas_sospechosas(bare, data)
    assert ld.celdas_sospechosas(bare, data, diagnosticos=True)["fila"].tolist() == [9]
    with pytest.raises(ld.ErrorOpcion, match="Unknown option 'almacen'"):
        ld.perfilar_por(data, "sku", almacen="store")
    with pytest.raises(ld.ErrorOpcion, match="give one column"):
        ld.perfilar_por(data, ["id", "sku"])


def test_the_raha_targets(public_data):
    scores = [raha.score(public_data / "raha" / name) for name in ("beers", "flights", "hospital")]
    assert (sum(len(each.damaged) for each in scores), [each.unnoticed for each in scores]) == (26, [set()] * 3)
    assert min(each.f1 for each in scores) >= raha.LEAST_EACH
    assert np.mean([each.f1 for each in scores]) >= raha.LEAST_MEAN


def test_groups_give_the_findings_of_their_own_rows_whether_moved_or_not(engine, monkeypatch):
    data = orders().assign(batch=np.where(np.arange(N) % 5 == 0, "small", "large"))
    data.loc[N - 3 :, "batch"] = None
    data.loc[data["batch"] == "small", "note"] = None
    monkeypatch.setattr(groups, "MOVED_BYTES", 50_000)
    found = ld.perfilar_por(engine.frame(pa.Table.from_pandas(data)), "batch", clave="id")
    compared = ["id_hallazgo", "severidad", "n_afectados"]
    for name, rows in data.groupby("batch"):
        alone = ld.perfilar(rows.drop(columns="batch").dropna(axis=1, how="all").reset_index(drop=True), clave="id")
        own = found.tabla[(found["grupo"] == name) & ((found["columna"] != "note") | (name != "small"))]
        assert own[compared].values.tolist() == alone.hallazgos[compared].values.tolist()
    assert found.tabla.query("grupo == 'small' and columna == 'note'")["severidad"].tolist() == ["sospechoso"]
    left_out = found.cobertura_grupos[["grupo", "n_filas_grupo", "columnas_descartadas"]]
    assert left_out.values.tolist() == [["small", N // 5, ["note"]], ["(ausente)", 3, []]]
