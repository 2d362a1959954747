"""Model files, proposals, the commands and the gate on findings."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lupa_dist as ld
from lupa_dist.cli import run
from lupa_dist.planner import Planner
from lupa_dist.quality.gate import GateOptions, judge
from tests.support import delta_rows

M = ld.metricas_nucleo() | ld.metricas_referencial()
ORDERS = pd.DataFrame(
    {
        "id": range(60),
        "monto": [None, *(n * 1.5 for n in range(59))],
        "ciudad": ["Salto", "Melo", "Rosario"] * 20,
        "pais": ["UY", "UY", "NO"] * 20,
        "correo": ["ana@example.org", "eva@example.org"] * 30,
    }
)


@pytest.fixture
def orders(tmp_path):
    ORDERS.to_csv(tmp_path / "pedidos.csv", index=False)
    return str(tmp_path / "pedidos.csv")


def model_file(folder, text):
    (folder / "modelo.yaml").write_text(text, "utf-8")
    return str(folder / "modelo.yaml")


def test_a_proposed_file_passes_until_the_table_gets_worse(orders, tmp_path, capsys):
    assert run(["proponer", orders]) == 0
    text = capsys.readouterr().out
    assert "example.org" not in text
    check = ["evaluar", orders, "--modelo", model_file(tmp_path, text), "--junit", str(tmp_path / "junit.xml")]
    assert run(check) == 0
    assert "0 failed" in capsys.readouterr().out

    ORDERS.assign(id=[None, 2, *range(2, 60)], monto=None).to_csv(orders, index=False)
    assert run([*check, "--json"]) == 1
    verdicts = {rule["regla"]: rule["cumple"] for rule in json.loads(capsys.readouterr().out)["reglas"]}
    assert verdicts["no_nulo(id)"] is verdicts["unico(id)"] is verdicts["mostly_filled(monto)"] is False
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert len(suite.findall("testcase/failure")) == int(suite.get("failures")) == 3


def test_a_run_is_stored_without_its_suppressed_values(orders, tmp_path, capsys):

    model = model_file(tmp_path, "metricas:\n- {metrica: NoNulo, atributos: monto, desenlace: suprimir}")
    files = [
        "--almacen",
        str(tmp_path / "store"),
        "--junit",
        str(tmp_path / "j.xml"),
        "--html",
        str(tmp_path / "r.html"),
    ]
    assert run(["evaluar", orders, "--modelo", model, *files]) == 1
    stored = delta_rows(tmp_path / "store" / "historico").to_pandas()
    assert "evaluacion_regla" in set(stored["nivel"])
    outputs = [
        capsys.readouterr().out,
        stored.to_csv(),
        (tmp_path / "j.xml").read_text(),
        (tmp_path / "r.html").read_text(),
    ]
    assert not any("0.983" in text for text in outputs)


CELLS = [
    st.sampled_from([None, "a", "B", "S/D", "007", "no", " a", "ñ|\x1f"]),
    st.sampled_from([None, 1, 2, -999]),
    st.sampled_from([None, 0.1, 1e-9, float("nan"), 1e22, -0.0]),
]


@settings(max_examples=10)
@given(st.lists(st.tuples(*CELLS), min_size=3, max_size=12), st.integers(1, 12), st.booleans())
def test_what_is_included_by_default_passes_on_its_table(rows, copies, with_data):
    text, whole, real = zip(*rows * copies, strict=True)
    columns = {"s": pa.array(text, pa.string()), "i": pa.array(whole, pa.int64()), "x": pa.array(real, pa.float64())}
    table = pa.table({**columns, "y": [str(value) for value in real], "gap": [None, *range(len(text) - 1)]})
    proposal = ld.proponer_modelo(ld.perfilar(table), table if with_data else None)
    measured = ld.medir(ld.modelo_desde_propuesta(proposal), table)
    assert ld.evaluar(measured).aprobada
    assert (measured.medidas["resultado"][measured.medidas["metrica"] == "ReglaIntegridadIntraEntidad"] == 1).all()


def test_suggestions():
    profile, countries = ld.perfilar(ORDERS, nombre="pedidos"), pd.DataFrame({"codigo": ["UY", "NO", "AR", "BR"]})
    relations = ld.detectar_relaciones(ORDERS[["pais"]], countries)
    proposal = ld.proponer_modelo(profile, ORDERS, relations, ("pedidos", "paises"))
    by_key = proposal.set_index(["metrica", "atributos"])
    mapping = by_key.loc["ReglaIntegridadIntraEntidad", "ciudad + pais"]
    assert mapping["configuracion"]["regla"] == (
        "CASE ciudad WHEN 'Melo' THEN pais = 'UY' WHEN 'Rosario' THEN pais = 'NO' WHEN 'Salto' THEN pais = 'UY' "
        "ELSE TRUE END"
    )
    assert by_key.loc["ValoresPosiblesPorExtension", "correo"]["estado"] == "requiere_valores_protegidos"
    assert by_key.loc["ReglaIntegridadInterEntidad", "codigo + pais"]["incluir"]
    model = ld.modelo_desde_propuesta(proposal)
    assert ld.evaluar(ld.medir(model, {"pedidos": ORDERS, "paises": countries})).aprobada
    blind = ld.proponer_modelo(profile, max_sugerencias=4, conservar_lo_sano=False)
    assert (len(blind), blind.truncado) == (4, True)
    blind["incluir"] = True
    with pytest.raises(ld.ErrorOpcion, match="requiere_datos"):
        ld.modelo_desde_propuesta(blind)


def test_a_model_survives_its_file(orders, tmp_path):
    pd.DataFrame({"codigo": ["UY", "AR"]}).to_csv(tmp_path / "paises.csv", index=False)
    reference = ld.referencial(tmp_path / "paises.csv", "codigo", normalizar=ld.normalizacion(acentos=False))
    model = ld.modelo(
        M["Formato"]("Pais", validador=ld.validadores_internacionales()["iso3166_alpha2"])("t", "pais", "código"),
        M["Escala"](escala=ld.escala(0.5))("t", "monto"),
        M["ValoresPosiblesPorExtension"](valores=["NO", "007", "1e3"])("t", "pais"),
        M["OportunidadEntPorFecha"](vigencia=ld.vigencia("ciudad", fecha_limite="2024-01-01"))("t"),
        M["CorrectitudSemFuerte"]()("t", "pais", referencial=reference),
        marco=ld.marco_agesic(),
    )
    rules = ld.perfiles_madurez()["Basico"]
    loaded = ld.leer_modelo(ld.guardar_modelo(model, tmp_path / "m.yaml", rules))
    before, after = (ld.medir(each, orders, "r", "2024-01-01T00:00") for each in (model, loaded))
    assert before.medidas.equals(after.medidas)
    assert ld.evaluar(before, rules).reglas.equals(ld.evaluar(after).reglas)
    with pytest.raises(ld.ErrorAlmacen, match="exists"):
        ld.guardar_modelo(model, tmp_path / "m.yaml")
    with pytest.raises(ld.ErrorOpcion, match="no code"):
        ld.guardar_modelo(ld.modelo(M["Formato"](validador=str.isupper)("t", "pais")), tmp_path / "n.yaml")


def test_values_in_a_file_stay_as_written(tmp_path):
    text = "metricas:\n- {metrica: ValoresPosiblesPorExtension, atributos: pais, valores: [NO, 010, 08:30, 5, true]}"
    assert ld.leer_modelo(model_file(tmp_path, text)).metricas[0].propiedades["valores"] == [
        "NO",
        "010",
        "08:30",
        5,
        True,
    ]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("metrica: NoNulo, atributos: montto", "'mía'.*Did you mean 'monto'"),
        ("metrica: NoNulos, atributos: monto", r"metric 2 \(mía\).*Did you mean 'NoNulo'"),
        ("metrica: NoNulo, atributo: monto", r"\(mía\).*Did you mean 'atributos'"),
        ("metrica: Formato, atributos: pais, expresion_regular: '(a'", r"\(mía\).*unclosed group"),
        ("metrica: Formato, atributos: pais, validador: coreo", r"\(mía\).*Did you mean 'correo'"),
        ("metrica: ReglaIntegridadIntraEntidad, regla: ciudda = pais", "'mía', regla.*Did you mean 'ciudad'"),
        ("metrica: ReglaIntegridadIntraEntidad, regla: monto >", "'mía', regla.*not valid"),
        ("metrica: NoNulo, atributos: monto, condicion: resultao > 0", r"\(mía\).*Did you mean 'resultado'"),
        ("metrica: CorrectitudSemFuerte, atributos: pais, referencial: paises", "'mía'.*Did you mean 'pais'"),
        ("metrica: NoNulo, atributos: id, atributos: pais", "line 4: 'atributos' appears twice"),
        ("metrica: !!python/name:os.getcwd ''", "not valid YAML"),
    ],
)
def test_a_mistake_names_its_entry_before_any_scan(entry, message, orders, tmp_path, monkeypatch):
    monkeypatch.delattr(Planner, "run")
    text = "referenciales: {paises: {datos: pedidos.csv, clave: paiss}}\nmetricas:\n- {metrica: NoNulo, atributos: id}"
    with pytest.raises(ld.ErrorOpcion, match=message):
        ld.medir(ld.leer_modelo(model_file(tmp_path, f"{text}\n- {{nombre: mía, {entry}}}")), orders)


def test_the_gate_on_findings():
    profile = ld.perfilar(
        pd.DataFrame({"canal": ["web ", "app ", "tienda", "correo"]}), diagnosticos=["espacios_sobrantes"]
    )
    known = {"tipo_hallazgo": "espacios_sobrantes", "columna": "canal", "motivo": "the export pads it"}

    def verdict(*accepted, level="sospechoso", of=profile):
        return judge(of, GateOptions.parse({"fallar_en": level, "aceptados": accepted}))

    assert not verdict().passed
    assert verdict(level="error").passed
    accepted = verdict(known | {"max_afectados": 2})
    assert accepted.passed
    assert accepted.profile.hallazgos["motivo_aceptacion"].tolist() == ["the export pads it"]
    assert "ceiling" in verdict(known | {"max_proporcion": 0.4}).failures[0]
    assert verdict(known | {"columna": "otra"}).notes
    stale = profile.hallazgos.assign(estado="desactualizado", version_descrita=3)
    assert "version 3" in verdict(of=replace(profile, hallazgos=stale)).failures[0]
    for state, passes in (("fallo", False), ("no_aplica", True), ("no_evaluado", True)):
        gaps = pd.DataFrame([{"diagnostico": "d", "columna": None, "estado": state}])
        assert verdict(known, of=replace(profile, cobertura_diagnosticos=gaps)).passed == passes
    with pytest.raises(ld.ErrorOpcion, match=r"entry 1.*motivo"):
        verdict({"tipo_hallazgo": "espacios_sobrantes"})


def test_the_whole_route(engine):
    data = engine.frame(pa.Table.from_pandas(ORDERS))
    rules = ld.perfiles_madurez()["Avanzado"]
    found = ld.analizar(data, perfil_evaluacion=rules, conservar_datos=True)
    board = found.tablero.componentes.set_index(["metrica", "objeto"])["valor"]
    assert board["NoNulo", "monto"] == 59 / 60
    decisions = found.decision_medicion
    assert not decisions["confirmada"].any()
    assert (decisions["medida"] == (decisions["estado"] == "lista")).all()
    assert found.evaluacion.reglas["n_medidas"].tolist() == [len(board)]
    assert "example.org" not in str(found.a_json()) + str(engine.collect(found.datos).to_pydict())


def test_the_analizar_command(orders, tmp_path, capsys):
    assert run(["analizar", orders, "--idioma", "es", "--html", str(tmp_path / "a.html")]) == 0
    assert "Tablero" in capsys.readouterr().out
    model = model_file(tmp_path, "metricas:\n- {metrica: NoNulo, atributos: monto}")
    assert run(["analizar", orders, "--modelo", model, "--json"]) == 1
    assert run(["analizar", orders, "--modelo", model, "--donde", "id > 0"]) == 0


def test_a_date_in_a_local_spelling_names_the_one_to_use(orders, tmp_path, capsys):
    text = "version: '1'\nmetricas:\n"
    text += "- {metrica: OportunidadAtributoPorFecha, atributos: ciudad, fecha_limite: 01/02/2025}"
    assert run(["evaluar", orders, "--modelo", model_file(tmp_path, text)]) == 2
    assert "YYYY-MM-DD" in capsys.readouterr().err


def test_a_terminal_without_accents_still_gets_the_verdict(orders, tmp_path):
    model = model_file(tmp_path, "metricas:\n- {metrica: NoNulo, nombre: número, atributos: id}")
    command = [sys.executable, "-m", "lupa_dist", "evaluar", orders, "--modelo", model]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True, check=True)
    assert rb"n\xfamero" in done.stdout
