"""Row matching against brute force, on both engines."""

import json
import math
import random
from itertools import combinations
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from rapidfuzz import process
from rapidfuzz.distance import JaroWinkler
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

import lupa_dist as ld
from benchmark.corpora import addresses, companies, corpus, mistyped, names
from lupa_dist.duplicates import survey
from lupa_dist.duplicates.search import Search
from lupa_dist.engine import streams
from lupa_dist.text.distances import Distance, Method

OPEN = {"proteger_datos_personales": False, "max_resultados": math.inf}
NARROW = {"estrategia": "lsh", "lsh_ventana": 20, "lsh_bandas": 4, "lsh_max_cubeta": 3}


def firms():
    """Typos, copies, copies in capitals and empty cells, under keys that are not the positions."""
    rng = random.Random(5)
    texts = corpus(companies, 500, seed=5)
    texts += texts[:40] + [text.upper() for text in texts[20:60]] + [texts[0]] * 6 + [None, "", "  "]
    rng.shuffle(texts)
    zones = rng.choices(["n", "s", None], k=len(texts))
    return pa.table({"id": rng.sample(range(5000), len(texts)), "marca": texts, "zona": zones})


FIRMS = firms()


def brute_force(table, keys):
    """Each matching pair of rows, with its distance and kind."""
    rows = sorted(
        (key, text) for key, text in zip(keys, table["marca"].to_pylist(), strict=True) if (text or "").strip()
    )
    found = {}
    for (a, left), (b, right) in combinations(rows, 2):
        distance = JaroWinkler.distance(left.lower(), right.lower())
        if distance <= 0.1 + 1e-12:
            kind = "exacto" if left == right else "aproximado" if distance else "exacto_normalizado"
            found[a, b] = (round(distance, 9), kind)
    return found


TRUTH = brute_force(FIRMS, FIRMS["id"].to_pylist())


def as_pairs(frame):
    rows = frame.to_pandas() if isinstance(frame, pa.Table) else frame
    pairs = {(r.fila_1, r.fila_2): (round(r.distancia, 9), r.tipo_par) for r in rows.itertuples()}
    assert len(pairs) == len(rows), "a pair is listed twice"
    return pairs


def true_groups(pairs, keys):
    size = max(keys) + 1
    _, labels = connected_components(coo_matrix((np.ones(len(pairs)), np.array(list(pairs)).T), (size, size)))
    return {key: int(np.argmax(labels == labels[key])) for key in keys}


def as_groups(table):
    assert len(table) == len(FIRMS)
    return dict(zip(table["fila"].to_pylist(), table["grupo"].to_pylist(), strict=True))


def detect(data=FIRMS, **options):
    return ld.detectar_duplicados_aproximados(data, **{"columnas": "marca", "clave": "id", **OPEN, **options})


@pytest.mark.parametrize("options", [{}, {"bloque": 37, "lsh_max_cubeta": 120}, {"lsh_max_cubeta": 2}])
def test_tiles_equal_brute_force(options):
    result = detect(**options)
    assert as_pairs(result.pares) == TRUTH
    kinds = [kind for _, kind in TRUTH.values()]
    expected = {
        "estrategia": "teselas",
        "comparacion_exhaustiva": True,
        "n_filas_validas": len(FIRMS) - 3,
        "n_pares_comparados": math.comb(len(FIRMS) - 3, 2),
        "n_candidatos": math.comb(500, 2),
        "n_pares_hallados": len(TRUTH),
        "n_pares_exactos": kinds.count("exacto"),
        "n_pares_exactos_normalizados": kinds.count("exacto_normalizado"),
        "n_pares_aproximados": kinds.count("aproximado"),
        "recall_estimado": 1.0,
        "truncado": False,
    }
    assert {key: result.alcance[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("method", "threshold", "p"),
    [(method, 2 if Distance(method).counts_edits else 0.15, 0.1) for method in get_args(Method)]
    + [("jw", 0.4, 0.25), ("jw", 0.0, 0.0), ("jw", 1.0, 0.1)],
)
def test_the_sieve_loses_no_pair(method, threshold, p):
    rng = random.Random(3)
    texts = ["".join(rng.choices("abcdefgh漢😀ñ", k=rng.choice([3, 4, 5, 9, 30, 120, 254, 300]))) for _ in range(60)]
    texts = sorted({*texts, *(mistyped(rng, text) for text in texts * 2)})
    found = ld.pares_duplicados(pa.table({"t": texts}), metodo=method, umbral=threshold, p=p)
    expected = np.argwhere(np.triu(Distance(method, p).block(texts, texts) <= threshold, 1))
    assert set(as_pairs(found)) == set(map(tuple, expected.tolist()))


def test_the_sieve_works_without_numpy_2(monkeypatch):
    monkeypatch.delattr(np, "bitwise_count", raising=False)
    assert as_pairs(detect().pares) == TRUTH


def test_order_partitioning_and_engine_change_nothing(engine):
    options = NARROW | {"max_resultados": 30, "muestra_recall": 200, "bloquear_por": "zona"}
    expected = detect(**options)
    shuffled = engine.frame(FIRMS.take(np.random.default_rng(1).permutation(len(FIRMS))), partitions=2)
    assert detect(shuffled, **options).a_json() == expected.a_json()
    assert expected.pares["tipo_par"].eq("aproximado").sum() == 15
    assert expected.alcance["recall_estado"] == "estimado"


def test_frames_of_pairs_and_groups(engine, monkeypatch):
    monkeypatch.setattr(survey, "HEAVY_ROWS", 2)
    data = engine.frame(FIRMS, partitions=2)
    assert as_pairs(engine.collect(ld.pares_duplicados(data, "marca", clave="id"))) == TRUTH
    groups = engine.collect(ld.grupos_duplicados(data, "marca", clave="id"))
    assert as_groups(groups) == true_groups(TRUTH, FIRMS["id"].to_pylist())


def test_rows_without_a_key_go_by_position(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "HEAVY_ROWS", 2)
    for part, start in enumerate((0, 300)):
        FIRMS.slice(start, 300).to_pandas().to_parquet(tmp_path / f"{part}.parquet")
    truth = brute_force(FIRMS, range(len(FIRMS)))
    assert as_pairs(detect(tmp_path, clave=None).pares) == truth
    groups = pa.Table.from_pandas(ld.grupos_duplicados(tmp_path, "marca").compute())
    assert as_groups(groups) == true_groups(truth, range(len(FIRMS)))


def test_a_long_chain_is_one_group_under_a_composite_key():
    table = pa.table({"a": ["k"] * 99, "b": range(100, 199), "t": ["x" * n for n in range(1, 100)]})
    groups = ld.grupos_duplicados(table, "t", "lv", 1, clave=["a", "b"])
    assert groups["grupo"].to_pylist() == ["k | 100"] * 99


def test_groups_hold_when_exchanges_spill(monkeypatch):
    monkeypatch.setattr(streams.gather, "__defaults__", (1000,))
    monkeypatch.setattr(streams, "CHUNK_ROWS", 50)
    assert as_groups(ld.grupos_duplicados(FIRMS, "marca", clave="id")) == true_groups(TRUTH, FIRMS["id"].to_pylist())


def test_splitting_hot_buckets_keeps_every_pair_once():
    split, whole = detect(**NARROW), detect(**NARROW | {"lsh_max_cubeta": 10_000})
    assert split.alcance["lsh_cubetas_divididas"] > 0 == whole.alcance["lsh_cubetas_divididas"]
    assert as_pairs(split.pares) == as_pairs(whole.pares)
    assert as_pairs(split.pares).items() < TRUTH.items()
    assert split.alcance["n_candidatos"] == whole.alcance["n_candidatos"] == split.estimacion["candidatos_previstos"]
    # At a threshold of 1 every compared pair matches, so the tally of comparisons can be checked.
    for options in (NARROW, {"estrategia": "lsh", "lsh_ventana": 0, "lsh_filas": 1, "lsh_q": 2}):
        scope = detect(**options, umbral=1, max_resultados=0).alcance
        assert (scope["n_pares_comparados"], scope["n_candidatos"]) == (
            scope["n_pares_hallados"],
            scope["n_pares_valores"],
        )


def test_a_tie_at_the_cut_is_declared_and_broken_by_text():
    table = pa.table({"t": ["zz1", "zz2", "mm", "mm", "aa1", "aa2", "aa2"]})
    result = ld.detectar_duplicados_aproximados(table, metodo="lv", umbral=1, max_resultados=3)
    assert result.pares[["evidencia_1", "evidencia_2"]].to_numpy().tolist() == [["aa2"] * 2, ["mm"] * 2, ["aa1", "aa2"]]
    cut = [result.alcance[key] for key in ("truncado", "distancia_corte", "n_en_distancia_corte", "corte_en_empate")]
    assert cut == [True, 1.0, 3, True]
    assert not ld.detectar_duplicados_aproximados(table[:6], None, "lv", 1, max_resultados=1).alcance["corte_en_empate"]


def test_blocking_reports_what_it_loses():
    zones = dict(zip(FIRMS["id"].to_pylist(), FIRMS["zona"].to_pylist(), strict=True))
    kept = {pair: value for pair, value in TRUTH.items() if zones[pair[0]] == zones[pair[1]]}
    result = detect(bloquear_por="zona")
    assert as_pairs(result.pares) == kept
    assert result.alcance["bloqueo_n_bloques"] == 3
    assert result.alcance["bloqueo_pares_perdidos_estimados"] == len(TRUTH) - len(kept)
    assert result.alcance["recall_estimado"] < 0.5
    loss = result.hallazgos.query("tipo_hallazgo == 'bloqueo_por_con_perdida'")
    assert loss["n_afectados"].tolist() == [result.alcance["n_pares_sin_comparar"]]


@pytest.mark.parametrize("options", [{"muestra": 300}, {"max_pares": 45_100}])
def test_a_sample_reports_what_it_loses(options):
    scope, full = detect(**options).alcance, detect().alcance
    assert (scope["estrategia"], scope["n_valores_muestra"], scope["muestreado"]) == ("muestra", 300, True)
    assert scope["recall_estimado"] == scope["n_pares_valores"] / full["n_pares_valores"] < 0.6


def exhaustive_count(texts):
    matrix = process.cdist(texts, texts, scorer=JaroWinkler.distance, dtype=np.float64)
    return int(np.triu(matrix <= 0.1 + 1e-12, 1).sum())


@pytest.mark.parametrize("kind", [names, addresses, companies])
def test_recall_and_forecast_at_a_tenth_of_the_size(kind, monkeypatch):
    """The window and the sample shrink with the corpus. `benchmark/duplicates_recall.py` runs it at full size."""
    monkeypatch.setattr(survey, "SAMPLE_VALUES", 2000)
    texts = corpus(kind, 2500)
    truth, table = exhaustive_count(texts), pa.table({"marca": texts})
    usual = detect(table, clave=None, estrategia="lsh", lsh_ventana=400, max_resultados=0)
    assert usual.alcance["n_pares_hallados"] >= 0.95 * truth
    assert usual.estimacion["candidatos_previstos"] == pytest.approx(usual.alcance["n_candidatos"], rel=0.05)
    poor = [detect(table, clave=None, **NARROW, muestra_recall=800, semilla=s, max_resultados=0) for s in range(10)]
    bounds = [
        (
            r.alcance["recall_limite_inferior"],
            r.alcance["n_pares_hallados"] / truth,
            r.alcance["recall_limite_superior"],
        )
        for r in poor
    ]
    assert sum(low <= true <= high for low, true, high in bounds) >= 9
    assert all(true < 0.97 and high - low < 0.2 for low, true, high in bounds)


@pytest.mark.slow
def test_an_interrupted_run_resumes(engine, tmp_path, monkeypatch):
    data, links, started = engine.frame(FIRMS), Search.links, []
    options = {"destino_grupos": tmp_path / "grupos", "tamano_lote": 250, "lsh_max_cubeta": 100}

    def interrupted_once(search, batch, batches):
        started.append(batch)
        if started == [0, 1]:
            raise KeyboardInterrupt
        return links(search, batch, batches)

    monkeypatch.setattr(Search, "links", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        detect(data, **options)
    result = detect(data, **options)
    assert started == [0, 1, 1]
    assert (result.alcance["n_lotes"], result.alcance["n_lotes_reanudados"]) == (2, 1)
    assert as_pairs(result.pares) == TRUTH
    assert result.alcance["comparacion_exhaustiva"]
    assert as_groups(written(tmp_path / "grupos")) == true_groups(TRUTH, FIRMS["id"].to_pylist())


def written(place):
    from tests.support import open_table

    return open_table(place, {"motor": "dask"}).collect()


def test_destinations_are_replaced_only_on_request(tmp_path):
    from deltalake import write_deltalake

    place = tmp_path / "pares"
    for _ in range(2):
        detect(destino_pares=place)
        assert as_pairs(written(place)) == TRUTH
    for other in ({"umbral": 0.05}, {"data": FIRMS.slice(1)}):
        with pytest.raises(ld.ErrorAlmacen, match="sobrescribir"):
            detect(destino_pares=place, **other)
    detect(destino_pares=place, umbral=0.05, sobrescribir=True)
    assert as_pairs(written(place)) == {pair: value for pair, value in TRUTH.items() if value[0] <= 0.05}
    write_deltalake(tmp_path / "firms", FIRMS)
    for data in (FIRMS, tmp_path / "firms"):
        with pytest.raises(ld.ErrorAlmacen, match=r"another kind|inside the input"):
            detect(data, destino_pares=tmp_path / "firms", sobrescribir=True)
    assert written(tmp_path / "firms").to_pydict() == FIRMS.to_pydict()


PEOPLE = pd.DataFrame(
    {
        "email": ["zq1@example.org", "zq2@example.org", "zq3@example.org", "zq4@example.org"],
        "apellido": ["Zubizarreta", "Zubizareta", "ZUBIZARRETA", "Zubizarreta"],
        "zona": [1, 1, 1, 2],
    }
)


def test_protected_values_show_nowhere(tmp_path):
    options = {"columnas": "apellido", "clave": "email", "columnas_personales": ["apellido", "email"]}
    result = ld.detectar_duplicados_aproximados(PEOPLE, **options)
    assert set(result.pares["evidencia_1"]) == {"[evidencia protegida]"}
    assert set(result.pares["fila_2"]) == {"[clave protegida]"}
    ld.detectar_duplicados_aproximados(PEOPLE, "apellido", destino_pares=tmp_path / "p")
    shown = json.dumps([result.a_json(), *(written(place).to_pydict() for place in tmp_path.iterdir())]).lower()
    assert "zubi" not in shown
    assert "zq" not in shown
    bare = ld.detectar_duplicados_aproximados(PEOPLE, **options, proteger_datos_personales=False)
    assert bare.pares.loc[0, ["fila_1", "evidencia_1"]].tolist() == ["zq1@example.org", "Zubizarreta"]


def test_the_four_findings_of_a_profile():
    people = pd.concat([PEOPLE, PEOPLE.head(1)])
    asked = {"columnas": "apellido", "bloquear_por": "zona"}
    profile = ld.perfilar(people, duplicados_aproximados=asked, columnas_personales="apellido", idioma="es")
    pairs = profile.hallazgos.query("unidad_conteo == 'par'")
    assert pairs["tipo_hallazgo"].value_counts().to_dict() == {
        "duplicados_aproximados": 3,
        "duplicados_exactos_normalizados": 2,
        "duplicados_exactos_columnas": 1,
        "bloqueo_por_con_perdida": 1,
    }
    assert pairs["id_hallazgo"].is_unique
    assert pairs.query("tipo_hallazgo == 'duplicados_exactos_columnas'")["trazabilidad"].item()["indices_fila"] == [
        0,
        4,
    ]
    assert "zubi" not in json.dumps([profile.a_json(), profile.duplicados_aproximados.a_json()]).lower()
    assert ld.perfilar(people).duplicados_aproximados is None
    refused = ld.perfilar(people, duplicados_aproximados={"presupuesto_pares": 0})
    assert (
        "presupuesto_pares"
        in refused.cobertura_diagnosticos.query("diagnostico == 'duplicados_aproximados'")["motivo"].item()
    )
    with pytest.raises(ld.ErrorOpcion, match="Did you mean 'umbral'"):
        ld.perfilar(people, duplicados_aproximados={"unbral": 0.2})


def test_default_and_named_columns(tmp_path):
    frame = pd.DataFrame({"codigo_local": ["a1", "b2"], "marca": ["Acme", "ACME"], "rubro": ["pan", None], "n": [7, 7]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    for data in (frame, tmp_path / "t.csv"):
        assert ld.detectar_duplicados_aproximados(data).alcance["columnas"] == ["marca", "rubro", "n"]
        assert ld.detectar_duplicados_aproximados(data, metodo="jw").alcance["columnas"] == ["marca", "rubro"]
    result = ld.detectar_duplicados_aproximados(frame, ["marca", "n", "rubro"], "jw", 0.2)
    assert result.pares.loc[0, ["evidencia_1", "evidencia_2"]].tolist() == ["Acme | 7 | pan", "ACME | 7 | "]
    profile = ld.perfilar(frame, normalizar=ld.normalizacion(minusculas=False))
    assert ld.detectar_duplicados_aproximados(frame, "marca", perfil=profile).pares.empty
    assert ld.detectar_duplicados_aproximados(frame, "marca", donde="rubro = 'pan'").alcance["n_filas_total"] == 1


@pytest.mark.parametrize("texts", [[], [None, " "], ["solo"]])
@pytest.mark.parametrize("options", [{}, {"estrategia": "lsh", "bloquear_por": "t"}])
def test_nothing_to_pair(texts, options):
    table = pa.table({"t": pa.array(texts, pa.string())})
    assert ld.detectar_duplicados_aproximados(table, "t", **options).alcance["n_pares_hallados"] == 0
    assert len(ld.pares_duplicados(table, "t", **options)) == 0
    assert sorted(ld.grupos_duplicados(table, "t", **options)["grupo"].to_pylist()) == list(range(len(texts)))


def test_refusals_come_before_any_comparison(monkeypatch):
    monkeypatch.delattr(Search, "links")
    for data, words in [
        ({"n": [1, 2]}, "no text column.*columnas"),
        ({"t": ["x" * 10_001, "y"]}, "10,001 characters.*raise `max_largo_valor`"),
    ]:
        result = ld.detectar_duplicados_aproximados(pd.DataFrame(data))
        assert (result.disponible, result.alcance["n_pares_hallados"]) == (False, None)
        assert ld.estimar_costo(pd.DataFrame(data))["razon"] == result.razon
        with pytest.raises(ld.ErrorEntrada, match=words):
            ld.pares_duplicados(pd.DataFrame(data))
    with pytest.raises(ld.ErrorEntrada, match=r"3 text columns.*columnas"):
        ld.pares_duplicados(pd.DataFrame(dict.fromkeys("abc", ("x", "y"))), metodo="jw")
    with pytest.raises(ld.ErrorLupa, match=r"124,750 candidate pairs.*bloquear_por"):
        detect(presupuesto_pares=1000)
    assert ld.estimar_costo(FIRMS, "marca", presupuesto_pares=1000)["supera_presupuesto"]
    with pytest.raises(ld.ErrorOpcion, match="null or repeated"):
        ld.grupos_duplicados(FIRMS, "marca", clave="zona")
    with pytest.raises(ld.ErrorOpcion, match=r"1,249,975,000 pairs.*groups"):
        ld.pares_duplicados(pa.table({"t": ["x"] * 50_000}))


def test_the_command(tmp_path):
    from click.testing import CliRunner

    from lupa_dist.cli.commands.duplicados import command

    def run(*flags):
        return CliRunner().invoke(command, [str(tmp_path / "firms.csv"), *flags], catch_exceptions=False).output

    FIRMS.to_pandas().to_csv(tmp_path / "firms.csv", index=False)
    (tmp_path / "conf.yaml").write_text("columnas: [marca]\nnormalizar: {marca: false}\n")
    printed = json.loads(run("--columnas", "marca", "--json", "--max-resultados", "inf"))
    assert len(printed["pares"]) == len(TRUTH)
    assert "Equal once normalised: 0." in run("--conf", str(tmp_path / "conf.yaml"))
    assert "Recall de muestra" in run("--columnas", "marca", "--muestra", "300", "--idioma", "es")
    run("--columnas", "marca", "--html", str(tmp_path / "pairs.html"))
    assert printed["pares"][0]["evidencia_1"] in (tmp_path / "pairs.html").read_text("utf-8")
    assert "124,750 pairs" in run("--columnas", "marca", "--estimar")
    with pytest.raises(ld.ErrorEntrada, match="max_largo_valor"):
        run("--max-largo-valor", "5")
