"""One row stays of each group of approximate duplicates, unless the plan rejects the group."""

import pandas as pd
import pyarrow as pa
import pytest

import lupa_dist as ld
from lupa_dist.cleanup import near_copies
from tests.cleanup.tables import empty_plan

ACTION = "conservar_mas_completa_aproximada"
FIRMS = pd.DataFrame(
    [
        (1, "Molinos del Sur", None),
        (2, "MOLINOS DEL SUR", "grano"),
        (3, "Molinos del Sud", None),
        (4, "Orion Textil", "lana"),
        (5, "Orion Textyl", "seda"),
        (6, "Quesos Alba", None),
        (6, "Quesos Alba", None),
        (7, "Vidrios Paz", None),
        (8, None, "sal"),
        (9, None, "sal"),
    ],
    columns=["id", "marca", "rubro"],
)


def planned(data=FIRMS, **options):
    profile = ld.perfilar(data, duplicados_aproximados={"columnas": "marca"}, **options)
    return ld.planificar_limpieza(profile, data)


def applied(plan, data=FIRMS):
    return ld.aplicar(plan.desactivar().activar(estrategia=ACTION), data, permitir_eliminacion=True)


def kept(plan, data=FIRMS):
    return sorted(applied(plan, data).datos["id"])


def test_it_is_offered_off_with_its_groups():
    plan = planned()
    (action,) = plan[plan["estrategia"] == ACTION].to_dict("records")
    assert (action["aplicar"], action["destructiva"], action["n_afectadas"]) == (False, True, 4)
    assert [sorted(rows) for rows in plan.grupos["filas"]] == [[0, 1, 2], [3, 4], [5, 6]]
    assert len(ld.aplicar(plan, FIRMS).datos) == 10
    with pytest.raises(ld.ErrorOpcion, match="permitir_eliminacion"):
        ld.aplicar(plan.activar(estrategia=ACTION), FIRMS)


def test_the_fullest_row_stays_in_any_order():
    plan = planned()
    result = applied(plan)
    assert sorted(result.datos["id"]) in ([2, 4, 6, 7, 8, 9], [2, 5, 6, 7, 8, 9])
    assert result.registro["n_filas_eliminadas"].tolist() == [4]
    assert [len(rows) for rows in result.eliminados["filas"].values()] == [4]
    assert kept(plan, FIRMS.iloc[::-1, ::-1].reset_index(drop=True)) == sorted(result.datos["id"])


@pytest.mark.parametrize(
    "engine", ["dask", pytest.param("spark", marks=[pytest.mark.spark, pytest.mark.slow])], indirect=True
)
def test_a_frame_without_positions_or_key_keeps_the_same_rows(engine):
    plan = planned()
    plan.rechazar(plan.grupos["grupo"][0])
    result = applied(plan, engine.frame(pa.Table.from_pandas(FIRMS), partitions=3))
    ids = sorted(engine.collect(result.datos)["id"].to_pylist())
    assert ids == kept(plan)
    assert (ids[:3], len(ids)) == ([1, 2, 3], 8)
    assert result.plan.grupos["grupo"].tolist() == plan.grupos["grupo"].tolist()


def test_a_group_is_rejected_in_the_file(tmp_path):
    plan = planned()
    file = plan.guardar(tmp_path / "plan.yaml")
    names = ", ".join(plan.grupos["grupo"][1:])
    file.write_text(file.read_text("utf-8").replace("rechazados: []", f"rechazados: [{names}]"), "utf-8")
    assert ld.leer_plan(file).grupos["rechazado"].tolist() == [False, True, True]
    assert kept(ld.leer_plan(file)) == [2, 4, 5, 6, 6, 7, 8, 9]
    with pytest.raises(ld.ErrorOpcion, match="no such group"):
        plan.rechazar(3)


def test_a_rejection_outlives_other_changes_and_stops_the_action_if_its_group_changed():
    plan = planned()
    plan.rechazar(plan.grupos["grupo"][1])
    grown = pd.concat([FIRMS, FIRMS[7:8].assign(id=10, marca="Zapatos Kim")], ignore_index=True)
    assert kept(plan, grown) == [2, 4, 5, 6, 7, 8, 9, 10]
    result = applied(plan, grown.replace("Zapatos Kim", "Orion Textill"))
    assert (len(result.datos), result.registro["estado"].tolist()) == (11, ["fallida"])
    assert plan.grupos["grupo"][1] in result.registro["error"][0]
    assert result.plan.grupos["n_filas"].tolist() == [3, 3, 2]


def test_protected_values_are_neither_listed_nor_hashed_alone(tmp_path):
    plan = planned(columnas_personales=["marca", "id"], clave="id")
    assert "olinos" not in plan.guardar(tmp_path / "plan.yaml").read_text("utf-8").lower()
    assert plan.grupos["claves"].isna().all()
    assert not set(plan.grupos["grupo"]) & set(planned().grupos["grupo"])
    assert kept(plan.rechazar(plan.grupos["grupo"][:2])) == [1, 2, 3, 4, 5, 6, 7, 8, 9]


def test_rows_outside_the_profile_stay():
    assert kept(planned(donde="id < 4")) == [2, 4, 5, 6, 6, 7, 8, 9]


def test_a_protected_condition_is_never_dropped(tmp_path):
    plan = empty_plan(FIRMS, columnas_personales="marca").agregar(ACTION, donde="marca <> 'Quesos Alba'")
    file = plan.guardar(tmp_path / "plan.yaml")
    assert "Alba" not in file.read_text("utf-8")
    again = ld.leer_plan(file).configurar(plan["id_accion"].iloc[-1], umbral=0.2)
    assert again["estado"].iloc[-1] == "bloqueada"


def test_added_by_hand_it_compares_field_by_field():
    people = pd.DataFrame(
        {
            "given": ["Eva", "Eva", "Ewa", "Eva"],
            "surname": ["Roig"] * 4,
            "born": ["1970-03-01", "1951-09-12", "1970-03-01", "1970-03-01"],
            "phone": [None, "2400 9876", "29011234", None],
        }
    )
    plan = empty_plan(people).agregar(ACTION, normalizar=ld.normalizacion(puntuacion=True))
    assert applied(plan, people).datos.index.tolist() == [1, 2]


def test_a_search_that_cannot_run_removes_nothing(monkeypatch):
    plan = empty_plan(FIRMS).agregar(ACTION, columnas="marca")
    assert applied(plan, FIRMS[:0]).registro["estado"].tolist() == ["fallida"]
    monkeypatch.setattr(near_copies, "MAX_LINKED", 3)
    assert "limit" in applied(plan).registro["error"][0]
