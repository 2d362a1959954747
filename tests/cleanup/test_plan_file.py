"""A plan's file, as a reviewer reads and edits it."""

import difflib
import re
from pathlib import Path

import pyarrow as pa
import pytest
import yaml

import lupa_dist as ld
from lupa_dist.cli import run
from tests.cleanup.tables import DIRTY

ROOT = Path(__file__).parents[2]
DATA = pa.table(DIRTY)


@pytest.fixture(scope="module")
def plan():
    return ld.planificar_limpieza(ld.perfilar(DATA), DATA)


def test_what_is_on_comes_first_with_counts_and_examples_and_the_rest_takes_a_line_each(plan, tmp_path):
    text = plan.guardar(tmp_path / "plan.yaml").read_text("utf-8")
    actions, on = yaml.safe_load(text)["acciones"], int(plan["aplicar"].sum())
    assert [each["aplicar"] for each in actions] == [True] * on + [False] * (len(plan) - on)
    assert all(each["n_afectadas"] and each["evidencia"] for each in actions[:on])
    assert len(re.findall(r"(?m)^- \{id_accion: .*aplicar: false.*\}$", text)) == len(plan) - on


def test_no_edit_is_lost_on_the_way_through_the_file(plan, tmp_path):
    edited = plan.copiar().desactivar(columna="canal").activar(estrategia="convertir_titulo")
    edited.agregar("convertir_segun_diccionario", "nota", diccionario={"it's, {a}: #b" * 90: "no", "é'\n": "1e3"})
    edited.acciones.loc[0, ["justificacion", "orden", "hallazgo", "unidad_conteo"]] = ["Mine.", 7, None, None]
    edited.acciones = edited.acciones[::-1]
    file = edited.guardar(tmp_path / "plan.yaml")
    again = ld.leer_plan(file)
    assert again.a_json() == edited.a_json()
    assert again.guardar(tmp_path / "again.yaml").read_bytes() == file.read_bytes()


def test_an_edit_to_the_file_is_logged_as_a_decision(plan, tmp_path):
    file = plan.guardar(tmp_path / "plan.yaml")
    off = "aplicar: false, estrategia: convertir_titulo"
    file.write_text(file.read_text("utf-8").replace(off, off.replace("false", "true")), "utf-8")
    log = ld.aplicar(file, DATA).registro.set_index("estrategia")["decision_grupo"]
    assert (log["convertir_titulo"], log["reparar_codificacion"]) == ("elegida", "recomendada")


def test_a_plan_of_version_1_loses_nothing_as_version_2(tmp_path):
    old = ld.leer_plan(ROOT / "tests/data/release_0_1/plan.yaml")
    assert ld.leer_plan(old.guardar(tmp_path / "plan.yaml")).a_json() == old.a_json()


def test_the_file_in_the_manual_opens(tmp_path):
    shown = re.search(r"(?s)```yaml\n(version_plan.*?)```", (ROOT / "docs/cleanup.md").read_text("utf-8"))
    (tmp_path / "plan.yaml").write_text(shown[1])
    data = pa.table({"channel": ["Web "], "email": ["a"]})
    assert ld.aplicar(tmp_path / "plan.yaml", data).datos["channel"].to_pylist() == ["Web"]


def test_planning_again_only_adds_what_is_new(tmp_path):
    source, file = tmp_path / "t.csv", tmp_path / "plan.yaml"
    texts = []
    for first in ("p", "p "):
        source.write_text(f"a,b,n,pay\n{first},x ,11,7001\nq,y,22,7002\nr,z,22,7003\n")
        assert run(["limpiar", str(source), "--plan", str(file), "--replanificar", "--columnas-personales", "pay"]) == 0
        texts.append(file.read_text("utf-8"))
    changes = [line for line in difflib.ndiff(*map(str.splitlines, texts)) if line[0] in "+-"]
    assert {line[0] for line in changes} == {"+"}
    assert "+   columna: a" in changes
    assert "Such as '22', '11'" in texts[1]
    assert "700" not in re.sub(r"id_hallazgo: \S+", "", texts[1])
