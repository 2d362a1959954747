"""What a profile keeps for its report: example rows, the map of missing values and the strongest associations."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import lupa_dist as ld
from lupa_dist.store.document import dumps

N = 200
TABLE = pd.DataFrame(
    {
        "id": range(N),
        "canal": ["web " if i in (7, 150) else ("web", "shop")[i % 2] for i in range(N)],
        "a": [None if i % 4 == 0 else i / 3 for i in range(N)],
        "b": [None if i % 4 == 0 else i % 9 for i in range(N)],
        "c": ["N/A" if i % 10 == 1 else f"x{i % 5}" for i in range(N)],
    }
)
SPACES = ["espacios_sobrantes"]


def cells(profile):
    return profile.ejemplos[["columna", "valor", "senalada"]].to_numpy().tolist()


def bands(profile):
    return dict(zip(profile.mapa_faltantes["columna"], map(np.array, profile.mapa_faltantes["tramos"]), strict=True))


def test_examples_and_the_map_do_not_depend_on_order_or_engine(engine):
    shuffled = pa.Table.from_pandas(TABLE.sample(frac=1, random_state=0), preserve_index=False)
    profile = ld.perfilar(engine.frame(shuffled, 3), clave="id", diagnosticos=SPACES)
    assert cells(profile) == [cell for id in ("7", "150") for cell in (["id", id, False], ["canal", "web ", True])]
    found = bands(profile)
    assert {name: each.mean() for name, each in found.items()} == pytest.approx({"a": 0.25, "b": 0.25, "c": 0.1})
    assert (found["a"] == found["b"]).all()
    assert not (found["a"] * found["c"]).any()
    assert profile.mapa_faltantes.equals(ld.perfilar(TABLE, diagnosticos=False).mapa_faltantes)


def test_a_row_outside_the_sample_is_shown_and_a_sampled_map_says_so(tmp_path):
    profile = ld.perfilar(TABLE, muestra=10, diagnosticos=SPACES)
    assert profile.ejemplos.query("columna == 'id'")["valor"].tolist() == ["7", "150"]
    assert profile.meta["n_pasadas"] == 2
    assert "map is drawn from the row sample" in ld.reportar(profile, archivo=tmp_path / "r.html").read_text("utf-8")


def test_examples_from_the_sample_say_so(tmp_path):
    import dask.dataframe as dd

    profile = ld.perfilar(dd.from_pandas(TABLE, npartitions=2).shuffle("id"), diagnosticos=SPACES)
    page = ld.reportar(profile, archivo=tmp_path / "r.html").read_text("utf-8")
    assert page.count("<mark>web␣</mark>") == 2
    assert ("come from the row sample" in page) == profile.ejemplos["lugar"].isna().all()


def test_protected_cells_are_masked_in_the_profile_the_store_and_the_page(tmp_path):
    people = TABLE.assign(canal=TABLE["canal"].replace("web ", "ask secreto@example.org "))
    people.insert(0, "dni", [f"98765{i:03}" for i in range(N)])
    profile = ld.perfilar(people, almacen=tmp_path / "s", nombre="t", diagnosticos=SPACES)
    stored = ld.leer_perfil(tmp_path / "s", "t")
    assert cells(stored)[:3:2] == [["dni", "[valor protegido]", False], ["canal", "ask [valor protegido] ", True]]
    unprotected = ld.perfilar(people, diagnosticos=SPACES, proteger_datos_personales=False)
    assert cells(unprotected)[0] == ["dni", "98765007", False]
    page = ld.reportar(unprotected, archivo=tmp_path / "r.html").read_text("utf-8")
    for text in (dumps(profile), dumps(stored), page):
        assert "98765007" not in text
        assert "secreto" not in text


def test_cells_that_would_tell_a_protected_one_are_masked_with_it():
    start = np.random.default_rng(0).integers(1000, 9000, (2, N))
    table = pd.DataFrame({"a": start[0], "b": start[1], "sueldo": start.sum(axis=0) + 500 * (np.arange(N) == 9)})
    profile = ld.perfilar(table, columnas_personales="sueldo", diagnosticos=["relacion_aritmetica_columnas"])
    assert profile.ejemplos["valor"].tolist() == ["[valor protegido]"] * 3


def test_a_profile_of_the_last_release_is_reported_without_them(tmp_path):
    store = shutil.copytree(Path(__file__).parents[1] / "data" / "release_0_1" / "almacen", tmp_path / "old")
    profile = ld.leer_perfil(store, "pedidos", "primera")
    assert (profile.ejemplos, profile.mapa_faltantes) == (None, None)
    page = ld.reportar(profile, archivo=tmp_path / "r.html").read_text("utf-8")
    assert ('class="sheet"' in page, 'class="finding' in page, 'class="map"' in page) == (True, True, False)


def test_the_heat_map_finds_pairs_of_each_kind_among_the_last_columns():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(300, 40))).add_prefix("x")
    level, other = random.integers(0, 4, (2, 300))
    table = table.assign(
        tables=(tables := random.normal(size=300)),
        chairs=np.where(np.arange(300) % 3, -4 * tables, np.nan),
        size=np.array(list("SMLX"))[level],
        mass=np.array([9, 1, 7, 3])[level] + random.normal(size=300) / 9,
        town=np.array(list("abcd"))[other],
        region=np.array(list("pqqp"))[other],
    )
    pairs = ld.perfilar(table, diagnosticos=["violacion_dependencia"]).meta["asociaciones"][:3]
    assert {(pair["columna_1"], pair["columna_2"]) for pair in pairs} == {
        ("tables", "chairs"),
        ("size", "mass"),
        ("town", "region"),
    }
