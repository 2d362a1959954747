"""Matching field by field, against tables whose entities are known."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import lupa_dist as ld
from benchmark import registers
from lupa_dist.duplicates.fields import plan
from tests.support import delta_rows

CUSTOMERS = registers.customers(2100).rename_axis("id").reset_index()
ENTITIES = CUSTOMERS.pop("entity")


def groups_of(rows, *columns, **options):
    return ld.grupos_duplicados(rows, *columns, **options).sort_values("fila")["grupo"].tolist()


def pairs_in(*labels):
    return sum(math.comb(size, 2) for size in pd.DataFrame(dict(enumerate(map(list, labels)))).value_counts())


def f1(groups, entities):
    return 2 * pairs_in(groups, entities) / (pairs_in(groups) + pairs_in(entities))


@pytest.fixture(scope="module")
def found():
    return ld.detectar_duplicados_aproximados(CUSTOMERS, clave="id", max_resultados=math.inf, muestra_recall=800)


def test_public_registers(public_data):
    febrl = pd.read_csv(public_data / "people" / "febrl3.csv")
    entities = febrl.pop("rec_id").str.split("-").str[1]
    assert f1(groups_of(febrl), entities) >= 0.99
    fake = pd.read_csv(public_data / "people" / "fake_1000.csv")
    entities = fake.pop("cluster")
    assert f1(groups_of(fake), entities) >= 0.9


def test_no_order_of_rows_or_columns_nor_the_engine_changes_a_group(engine):
    expected = groups_of(CUSTOMERS, clave="id")
    assert f1(expected, ENTITIES) > 0.98
    shuffled = pa.Table.from_pandas(CUSTOMERS.sample(frac=1, random_state=1).iloc[:, ::-1], preserve_index=False)
    groups = engine.collect(ld.grupos_duplicados(engine.frame(shuffled, 3), clave="id"))
    assert groups.sort_by("fila")["grupo"].to_pylist() == expected


def test_the_file_format_changes_no_group(tmp_path):
    typed = CUSTOMERS[:800].assign(born=pd.to_datetime(CUSTOMERS["born"], errors="coerce"), n=ENTITIES * 7.5)
    typed.to_csv(tmp_path / "t.csv", index=False, date_format="%d/%m/%Y")
    from_file = ld.grupos_duplicados(tmp_path / "t.csv").compute().sort_values("fila")["grupo"].tolist()
    assert from_file == groups_of(typed)


@pytest.mark.parametrize("make", [registers.households, lambda rows: registers.customers(rows, copies=(0,))])
def test_different_people_do_not_match_even_under_one_roof(make):
    assert pairs_in(groups_of(make(2500).drop(columns="entity"))) == 0


@pytest.mark.parametrize(
    ("columns", "groups"),
    [
        ({"city": ["San Francisco"] * 4, "firm": ["Uber", "Lyft", "Gap", "Visa"]}, [0, 1, 2, 3]),
        ({"firm": ["3M", "IBM"], "city": [None, None], "trade": ["", ""], "note": ["N/A"] * 2}, [0, 1]),
        (
            {
                "given": ["eva"] * 2,
                "surname": ["roig"] * 2,
                "born": ["19700301", "19510912"],
                "doc": ["4471923", "8830215"],
            },
            [0, 1],
        ),
        ({"given": ["eva", "roig"], "surname": ["roig", "eva"], "born": ["1970-03-01", "1970-01-03"]}, [0, 0]),
        (
            {"name": ["Molinos del Sur", "Molinos del Sud", "Orión"], "phone": ["2901 1234", "29011234", "2400 9876"]},
            [0, 0, 2],
        ),
        ({"name": [None, None, "Ana Paz"], "city": ["Salto"] * 3, "born": [None, None, "1970-03-01"]}, [0, 1, 2]),
    ],
    ids=["one city", "empty cells", "namesakes", "swapped", "typo", "too little in common"],
)
def test_a_small_table_is_judged_with_caution(columns, groups):
    rows = pd.DataFrame(columns)
    assert groups_of(rows) == groups_of(rows, list(columns)[::-1]) == groups


def test_each_pair_has_its_probability_and_weights_while_its_values_are_masked(found):
    pairs = found.pares.query("tipo_par == 'aproximado'")
    assert set(pairs["proteccion_evidencia"]) == {"protegida"}
    assert CUSTOMERS["family"][0] not in str(found.a_json())
    assert pairs["probabilidad"].between(0.5, 1).all()
    one, other = (CUSTOMERS["born"][pairs[end]].to_numpy(object, na_value=None) for end in ("fila_1", "fila_2"))
    weights, missing = pairs["peso_born"].to_numpy(), pd.isna(one) | pd.isna(other)
    assert (weights[missing] == 0).all()
    assert (weights[~missing & (one == other)] > 8).all()
    every = ld.pares_duplicados(CUSTOMERS, clave="id").query("tipo_par == 'aproximado'")
    columns = ["fila_1", "fila_2", "probabilidad", "peso_born", "peso_town"]
    assert np.allclose(*(each[columns].astype(float).sort_values(columns[:2]) for each in (every, pairs)))


def test_a_rare_name_weighs_more_than_a_common_one(found):
    pairs = found.pares.assign(given=CUSTOMERS["given"][found.pares["fila_1"]].to_numpy())
    pairs = pairs[pairs["given"].to_numpy() == CUSTOMERS["given"][pairs["fila_2"]].to_numpy()]
    counts = pairs["given"].map(CUSTOMERS["given"].value_counts())
    assert pairs["peso_given"].corr(np.log(counts)) < -0.9


def test_the_result_tells_its_fields_groups_and_recall(found):
    kinds = dict(zip(found.campos["columna"], found.campos["comparada_como"], strict=True))
    assert [kinds[name] for name in ("born", "given", "postcode", "street")] == ["fecha", "nombre", "codigo", "texto"]
    sizes = pd.Series(groups_of(CUSTOMERS, clave="id")).value_counts()
    assert dict(zip(found.grupos["grupo"], found.grupos["n_filas"], strict=True)) == sizes[sizes > 1].to_dict()
    order = list(zip(-found.grupos["n_filas"], found.grupos["probabilidad_minima"], strict=True))
    assert order == sorted(order)
    everything = ld.detectar_duplicados_aproximados(CUSTOMERS, clave="id", estrategia="teselas").alcance
    recall = found.alcance["n_pares_valores"] / everything["n_pares_valores"]
    assert found.alcance["estrategia"] == "claves"
    assert found.alcance["recall_limite_inferior"] <= recall <= found.alcance["recall_limite_superior"]
    assert found.estimacion["candidatos_previstos"] == found.alcance["n_candidatos"]


def test_a_column_that_repeats_others_counts_once():
    rows = CUSTOMERS[:600].assign(full=CUSTOMERS["given"] + " " + CUSTOMERS["family"])
    assert groups_of(rows) == groups_of(CUSTOMERS[:600])


def test_a_table_far_larger_than_its_sample_fetches_neighbours_to_learn_from(monkeypatch):
    monkeypatch.setattr(plan, "SAMPLE_VALUES", 1000)
    monkeypatch.setattr(plan, "_THIN_SAMPLE", 0.5)
    monkeypatch.setattr(plan, "_ANCHORS", 500)
    assert f1(groups_of(CUSTOMERS, clave="id"), ENTITIES) > 0.98


def test_written_pairs_and_groups_equal_the_frames(tmp_path):
    rows, places = CUSTOMERS[:600], {f"destino_{name}": tmp_path / name for name in ("pares", "grupos")}
    ld.detectar_duplicados_aproximados(rows, clave="id", tamano_lote=300, **places)
    assert delta_rows(tmp_path / "grupos").sort_by("fila")["grupo"].to_pylist() == groups_of(rows, clave="id")
    written, expected = delta_rows(tmp_path / "pares").to_pandas(), ld.pares_duplicados(rows, clave="id")
    assert sorted(written["peso_town"].dropna()) == sorted(expected["peso_town"].dropna())


@pytest.mark.parametrize("name", ["rd__iris.parquet", "mie__pokemon.csv", "538__classic-rock-song-list.csv"])
def test_things_of_one_kind_are_not_one_thing(public_data, name):
    scope = ld.detectar_duplicados_aproximados(public_data / "real" / name).alcance
    assert scope["n_filas_en_grupos"] < 0.1 * scope["n_filas_total"]


def test_two_columns_of_one_name_are_both_compared_and_either_may_be_personal():
    rows = [["Molinos del Sur", mail, "grano"] for mail in ("ana@example.org", "ana@example.org", "rui@otro.net")]
    found = ld.detectar_duplicados_aproximados(pd.DataFrame(rows, columns=["a", "a", "b"]), umbral=1)
    assert found.campos["columna"].tolist() == found.alcance["columnas"] == ["a", "a#2", "b"]
    assert found.pares["tipo_par"].tolist() == ["exacto", "aproximado", "aproximado"]
    assert (found.pares["peso_a#2"].iloc[-1] < 0, set(found.pares["proteccion_evidencia"])) == (True, {"protegida"})


def test_instants_of_one_second_are_not_equal():
    rows = pd.DataFrame({"firm": "Acme", "at": pd.to_datetime(["2020-01-01 10:00:00.1", "2020-01-01 10:00:00.7"])})
    assert ld.detectar_duplicados_aproximados(rows, umbral=1).pares["tipo_par"].tolist() == ["aproximado"]


def test_a_donde_that_picks_no_row_finds_no_pair():
    found = ld.detectar_duplicados_aproximados(CUSTOMERS[:20], donde="id < 0")
    assert (found.disponible, found.alcance["n_pares_hallados"], len(found.grupos)) == (True, 0, 0)
    assert groups_of(CUSTOMERS[:0]) == []


def test_a_misspelt_personal_column_is_named():
    with pytest.raises(ld.ErrorOpcion, match="columnas_personales: no column is called 'idd'"):
        ld.detectar_duplicados_aproximados(CUSTOMERS[:20], columnas_personales="idd")
