"""A conversion is on only if it loses nothing, and is checked again on the data that it is applied to."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import lupa_dist as ld
from tests.cleanup.tables import by_strategy, empty_plan

UTC = datetime.UTC
REGIONAL = "convertir_numero_regional"


def converted(values, strategy, **parameters):
    data = pa.table({"x": values})
    return ld.aplicar(empty_plan(data).agregar(strategy, "x", **parameters), data)


@pytest.mark.parametrize(
    ("values", "strategy", "parameters", "expected"),
    [
        (["1", " -20", None, "9007199254740993"], "convertir_tipo", {"tipo": "entero"}, [1, -20, None, 2**53 + 1]),
        (["0.052000000000000005", "1e3", "+.5"], "convertir_tipo", {}, [0.052000000000000005, 1000.0, 0.5]),
        (["sí", "NO"], "convertir_tipo", {"tipo": "logico"}, [True, False]),
        (["1.234,5 kg", "-3 kg", "1.000"], REGIONAL, {"convencion": "decimal_coma"}, [1234.5, -3.0, 1000.0]),
        (["-$1,234.50", "$ 1,000,000"], REGIONAL, {"convencion": "decimal_punto"}, [-1234.5, 1e6]),
        (["7,3%", "100 %"], REGIONAL, {"convencion": "decimal_coma"}, [0.073, 1.0]),
        (["1.234", "5"], REGIONAL, {"convencion": "ambigua", "punto_sin_coma": "miles"}, [1234.0, 5.0]),
        (["1.234", "5"], REGIONAL, {"convencion": "ambigua", "punto_sin_coma": "decimal"}, [1.234, 5.0]),
        (
            ["3 de mayo de 2020", "2020-05-03"],
            "convertir_fecha_confirmada",
            {"formatos": ["%d de %b de %Y", "%Y-%m-%d"]},
            [datetime.date(2020, 5, 3)] * 2,
        ),
        (
            ["2020-01-01T00:30:00-03:00"],
            "convertir_tipo",
            {"tipo": "fecha-hora", "formatos": "%Y-%m-%dT%H:%M:%S%z"},
            [datetime.datetime(2020, 1, 1, 3, 30, tzinfo=UTC)],
        ),
    ],
)
def test_safe_conversions(values, strategy, parameters, expected):
    result = converted(values, strategy, **parameters)
    assert result.datos["x"].to_pylist() == expected
    assert result.registro["n_no_reversibles"].tolist() == [0]


@pytest.mark.parametrize(
    ("values", "strategy", "parameters", "reason"),
    [
        (["1", "x"], "convertir_tipo", {"tipo": "entero"}, "1 value does not convert"),
        (["1", "007"], "convertir_tipo", {"tipo": "entero"}, "leading zero"),
        (["01,5"], REGIONAL, {"convencion": "decimal_coma"}, "leading zero"),
        (["1.5", "1.50"], "convertir_tipo", {}, "merges"),
        (["si", "1"], "convertir_tipo", {"tipo": "logico"}, "merges"),
        (["9007199254740993"], "convertir_tipo", {}, "precision"),
        (["1e-999"], "convertir_tipo", {}, "precision"),
        (["3 kg"], "convertir_tipo", {}, "not convert"),
        (["3 kg", "4 g"], REGIONAL, {}, "units differ"),
        (["$3", "€4"], REGIONAL, {}, "currencies differ"),
        (["3%", "0.5"], REGIONAL, {}, "percentages"),
        (["1,5", "2.5"], REGIONAL, {"convencion": "decimal_coma"}, "not convert"),
        (["01/02/2020"], "convertir_fecha_confirmada", {"formatos": ["%d/%m/%Y", "%m/%d/%Y"]}, "not convert"),
        (["2020-01-02 10:00"], "convertir_fecha_confirmada", {"formatos": "%Y-%m-%d %H:%M"}, "precision"),
    ],
)
def test_a_lossy_conversion_fails_and_changes_nothing(values, strategy, parameters, reason):
    result = converted(values, strategy, **parameters)
    assert result.datos["x"].to_pylist() == values
    assert result.registro["estado"].tolist() == ["fallida"]
    assert reason in result.registro["error"][0]


def test_a_lossy_conversion_is_destructive_and_off_until_it_is_chosen():
    data = pa.table(
        {"ceros": ["01.5", "2.5", "3.5"] * 4, "roto": ["1", "2", "3"] * 3 + ["1", "2", "x"], "sano": ["4", "5"] * 6}
    )
    profile = ld.perfilar(data)
    plan = ld.planificar_limpieza(profile, data)
    offered = plan[plan["estrategia"] == "convertir_tipo"]
    flags = offered[["columna", "aplicar", "recomendada", "destructiva"]].values.tolist()
    # Text with leading zeros is rightly text, so no conversion is offered for it.
    assert flags == [["roto", False, False, True], ["sano", True, True, False]]
    result = ld.aplicar(plan.desactivar().activar(columna="roto", estrategia="convertir_tipo"), data)
    assert result.datos["roto"].to_pylist()[-2:] == [2, None]
    assert result.registro["n_no_reversibles"].tolist() == [1]
    blind = ld.planificar_limpieza(profile)
    assert set(blind[blind["estrategia"] == "convertir_tipo"]["estado"]) == {"bloqueada"}


def test_a_refused_conversion_leaves_the_other_actions_running(engine):
    plan = empty_plan({"x": ["1"], "y": ["1"]}).agregar("convertir_tipo", "x", tipo="entero")
    plan.agregar("convertir_segun_diccionario", "x", diccionario={"2": "dos"}).agregar("recortar_espacios", "y")
    # The two spellings of 1 are in different partitions.
    result = ld.aplicar(plan, engine.frame({"x": ["1", "2", "3", "+1"], "y": ["a ", "b", "c", "d"]}))
    assert engine.collect(result.datos).sort_by("y").to_pydict() == {"x": ["1", "dos", "3", "+1"], "y": list("abcd")}
    assert "1 spelling merges" in by_strategy(result, "error")["convertir_tipo"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        # The quartiles are 2 and 5, so the upper fence is 9.5.
        (pa.array([1, 2, 2, 3, 4, 4, 5, 5, 99], pa.int8()), 9),
        (pa.array([1, 2, 2, 3, 4, 4, 5, 5, 99], pa.float32()), 9.5),
        (pa.array(map(Decimal, [1, 2, 2, 3, 4, 4, 5, 5, 99]), pa.decimal128(30, 2)), Decimal("9.50")),
        (pa.array(["1,5", "2", "2", "3", "4", "4", "5", "5", "99"]), "9,5"),
    ],
)
def test_clipping_keeps_the_type(values, expected):
    copy = converted(values, "winsorizar_outliers").datos["x"]
    assert (copy.type, copy.to_pylist()) == (values.type, [*values.to_pylist()[:-1], expected])
    assert converted(values, "marcar_outliers").datos["outlier_x"].to_pylist() == [False] * 8 + [True]


def test_codes_and_answers_are_not_taken_for_missing_values():
    data = pa.table({"uf": ["NC", "SD", "TX", "CA", "NY", "", "FL"] * 3, "x": ["NA", "uno", "dos"] * 7})
    plan = ld.planificar_limpieza(ld.perfilar(data)).desactivar().activar(estrategia="convertir_ausencias_textuales")
    copy = ld.aplicar(plan, data).datos
    assert copy["uf"].to_pylist()[:7] == ["NC", "SD", "TX", "CA", "NY", None, "FL"]
    assert copy["x"].null_count == 7
