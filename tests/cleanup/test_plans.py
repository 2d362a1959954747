"""Proposing, editing, guiding and saving plans."""

import copy

import pandas as pd
import pyarrow as pa
import pytest

import lupa_dist as ld
from lupa_dist.cleanup import dialogue
from lupa_dist.cleanup.strategies import STRATEGIES
from lupa_dist.messages import catalogue
from tests.cleanup.tables import CLEAN, DIRTY, empty_plan, faulty, full_plan

DATA = pa.table(DIRTY)


@pytest.fixture(scope="module")
def _proposed():
    return ld.planificar_limpieza(ld.perfilar(DATA), DATA)


@pytest.fixture
def plan(_proposed):
    return _proposed.copiar()


def active(plan, column=None):
    rows = plan[plan["aplicar"]]
    return set((rows if column is None else rows[rows["columna"] == column])["estrategia"])


def id_of(plan, strategy):
    return plan[plan["estrategia"] == strategy]["id_accion"].iloc[0]


def test_only_safe_actions_start_on(plan):
    assert active(plan) == {
        *("convertir_ausencias_textuales", "reparar_codificacion", "recortar_espacios", "convertir_tipo"),
        *("eliminar_controles_invisibles", "convertir_fecha_confirmada"),
    }
    destructive = plan[plan["destructiva"]]
    assert len(destructive)
    assert not destructive[["aplicar", "recomendada", "reversible"]].any().any()
    spellings = plan[(plan["estrategia"] == "unificar_variantes") & (plan["columna"] == "ciudad")]
    assert spellings["parametros"].tolist() == [{"diccionario": {"Montevido": "Montevideo"}}]
    assert all(f"limpieza.accion.{name}" in catalogue() for name in STRATEGIES)


def test_switching_by_id_column_and_finding(plan):
    plan.activar(hallazgo="mayusculas_inconsistentes")
    assert active(plan, "color") == {"convertir_minusculas"}
    plan.activar(id_of(plan, "convertir_titulo"))
    assert active(plan, "color") == {"convertir_titulo"}
    assert not active(plan.desactivar(columna="canal"), "canal")
    assert set(plan[plan["columna"] == "canal"].query("recomendada")["decision_grupo"]) == {"desactivada"}
    assert "normalizar_espacios_invisibles" not in active(plan.activar(columna="nota"))
    with pytest.raises(ld.ErrorOpcion, match="Did you mean 'canal'"):
        plan.activar(columna="canl")
    blocked = id_of(plan, "convertir_segun_diccionario")
    with pytest.raises(ld.ErrorOpcion, match="needs `diccionario`"):
        plan.activar(blocked)
    plan.configurar(blocked, diccionario={"Rojo": "rojo", "rojo": "carmín"}).activar(blocked)
    assert ld.aplicar(plan, DATA).datos["color"].to_pylist()[:5] == ["rojo", "VERDE", "azul", "gris", "carmín"]


@pytest.mark.parametrize(
    ("strategies", "field", "value", "message"),
    [
        (["convertir_titulo", "convertir_minusculas"], "aplicar", True, "alternatives"),
        (["convertir_segun_diccionario"], "aplicar", True, "bloqueada"),
        (["convertir_titulo"], "id_accion", "accion-0001", "several actions"),
        (["recortar_espacios"], "columna", "nada", "must name exactly one column"),
        (["recortar_espacios"], "estrategia", "recortar", "No strategy"),
    ],
)
def test_an_unsound_plan_is_refused(plan, strategies, field, value, message):
    plan.acciones.loc[plan["estrategia"].isin(strategies), field] = value
    with pytest.raises(ld.ErrorOpcion, match=message):
        ld.aplicar(plan, DATA)


def test_a_plan_for_another_schema_names_the_columns(plan):
    other = DATA.drop_columns(["nota"]).append_column("extra", DATA["id"]).set_column(0, "id", DATA["color"])
    with pytest.raises(ld.ErrorEntrada, match=r"missing: 'nota'; not in the plan: 'extra'; of another type: 'id'"):
        ld.aplicar(plan, other)
    reordered = DATA.select(DATA.column_names[::-1])
    assert ld.aplicar(plan, reordered).datos.select(DATA.column_names).equals(ld.aplicar(plan, DATA).datos)


def test_names_become_valid_and_repeated_ones_block_their_actions():
    names = ["a b", "a_b", "1x", "x.y", "Año", "select", "", "D", "d", "e", "e"]
    data = pa.table([[f"{name}{i} " for name in "pq"] for i in range(len(names))], names)
    plan = ld.planificar_limpieza(ld.perfilar(data), data)
    assert set(plan[plan["columna"] == "e"]["estado"]) == {"bloqueada"}
    copy = ld.aplicar(plan, data).datos
    assert copy.column_names == ["a_b_1", "a_b", "X1x", "x_y", "Año", "select_", "X", "D", "d_1", "e", "e_1"]
    assert "nombres_columnas_problematicos" not in set(ld.perfilar(copy).hallazgos["tipo_hallazgo"])
    assert ld.aplicar(plan, copy).datos.equals(copy)
    snake = ld.aplicar(plan.activar(estrategia="normalizar_nombres_snake_case"), data).datos
    assert snake.column_names[2:5] == ["x_1x", "x_y", "ano"]


def test_values_inside_nested_columns_are_blocked():
    data = pa.table({"s": [{"a": "x "}, {"a": "y"}], "s2": ["p ", "q"], "l": [["u "], ["v"]]})
    plan = ld.planificar_limpieza(ld.perfilar(data))
    assert plan[plan["estrategia"] == "recortar_espacios"].set_index("columna")["estado"].to_dict() == {
        "s.a": "bloqueada",
        "l[]": "bloqueada",
        "s2": "lista",
    }
    assert ld.aplicar(plan, data).datos.to_pydict() == data.to_pydict() | {"s2": ["p", "q"]}


def test_a_saved_plan_reads_back_the_same_and_takes_edits(plan, tmp_path):
    plan.configurar(id_of(plan, "convertir_segun_diccionario"), diccionario={"no": "007", "a\u200b\x85": None})
    file = plan.guardar(tmp_path / "plan.yaml")
    assert ld.leer_plan(file).a_json() == plan.a_json()
    text = file.read_text("utf-8")
    assert "\u200b" not in text
    with pytest.raises(ld.ErrorAlmacen, match="sobrescribir"):
        plan.guardar(file)
    file.write_text("\ufeff" + text.replace("aplicar: true", "aplicar: false"), "utf-8", newline="\r\n")
    assert ld.aplicar(file, DATA).datos.equals(DATA)
    for old, new, message in [
        ("version_plan: 2", "version_plan: 3", "Upgrade"),
        ("aplicar: true", "aplicar: si", "item 1 > aplicar"),
        ("grupo:", "grpo:", "detalle > grpo"),
        ("acciones:", "acciones: [", "not valid YAML"),
    ]:
        file.write_text(text.replace(old, new), "utf-8")
        with pytest.raises(ld.ErrorEntrada, match=message):
            ld.leer_plan(file)


def test_protected_values_stay_out_of_plans_and_logs_yet_the_plan_applies(tmp_path):
    plan = full_plan(DATA, columnas_personales=["ciudad", "nivel", "color", "id"], clave="id")
    blocked = id_of(plan, "convertir_segun_diccionario")
    plan.configurar(blocked, diccionario={"Rojo": "rojo", "VERDE": "verde"})
    seen = []
    ld.guiar_limpieza(plan, DATA, seen.append)
    file = plan.guardar(tmp_path / "plan.yaml")
    result = ld.aplicar(file, DATA)
    assert result.datos.to_pydict() == CLEAN
    changes = result.cambios()
    assert set(changes["id"].to_pylist()) == {"[clave protegida]"}
    shown = [file.read_text("utf-8"), plan.acciones.to_csv(), result.registro.to_csv(), changes.to_pylist()]
    shown += [result.plan_aplicado.to_csv(), [(each["ejemplos"], each["acciones"].to_csv()) for each in seen]]
    for secret in ("Montevid", "Paysand", "-999", "VERDE", "28.75"):
        assert secret not in str(shown)
    assert ld.aplicar(plan.activar(blocked), DATA).datos.to_pydict() == CLEAN
    with pytest.raises(ld.ErrorOpcion, match="was not saved"):
        ld.aplicar(plan.guardar(file, sobrescribir=True), DATA)


def test_a_selector_answers_by_position_id_or_strategy(plan):
    before, asked = copy.deepcopy(plan.a_json()), {}

    def selector(group):
        finding = group["acciones"]["hallazgo"].iloc[0]
        asked[finding] = group
        return {
            "mayusculas_inconsistentes": "convertir_segun_diccionario",
            "outliers": 2,
            "entidades_html": group["elegibles"]["id_accion"].iloc[0],
        }.get(finding, 0)

    guided = ld.guiar_limpieza(plan, DATA, selector, {"color": {"Rojo": "rojo"}}, max_ejemplos=3)
    assert plan.a_json() == before
    assert active(guided) - active(plan) == {
        *("convertir_segun_diccionario", "winsorizar_outliers", "decodificar_entidades_html")
    }
    assert "pendiente" not in set(guided.acciones.query("estado == 'lista'")["decision_grupo"])
    assert "espacios_sobrantes" not in asked
    assert asked["outliers"]["ejemplos"] == ["-999", "500"]
    assert ld.guiar_limpieza(plan, DATA).a_json() == before
    with pytest.raises(ld.ErrorOpcion, match="not one of its options"):
        ld.guiar_limpieza(plan, DATA, lambda group: 9, max_ejemplos=0)


def test_the_dialogue_asks_again_after_a_wrong_answer(monkeypatch, capsys):
    data = pd.DataFrame({"c\x1b": ["web", "Web", "app"]})
    plan = ld.planificar_limpieza(ld.perfilar(data, diagnosticos=["mayusculas_inconsistentes"]))
    answers = iter(["7", "3"])
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    guided = ld.guiar_limpieza(plan, data, lambda group: dialogue.ask("en", group))
    assert active(guided) == {"convertir_mayusculas"}
    printed = capsys.readouterr().out
    assert "'Web'" in printed
    assert "\x1b" not in printed


def test_an_existing_marker_fails_one_action_alone():
    data = pa.table({"x": faulty(["a"] * 3, at0=None, at1="b "), "AUSENTE_X": [1, 2, 3]})
    plan = empty_plan(data).agregar("marcar_filas_ausentes", "x").agregar("recortar_espacios", "x")
    assert ld.aplicar(plan, data).registro["estado"].tolist() == ["fallida", "ejecutada"]
