"""No protected value, mean, bound or threshold leaves the library."""

import json
import logging

import pyarrow as pa
import pytest

import lupa_dist as ld
from lupa_dist.profile.diagnostics import all_diagnostics
from tests.leaks import leaks, marked_table
from tests.planted import WORD

ROW_MATCHING = {"columnas": ["parecido"], "bloquear_por": "anio", "max_resultados": 400}


def test_the_sweep(engine, caplog, capfd, recwarn):
    caplog.set_level(logging.DEBUG, "lupa_dist")
    table, options = marked_table()
    profile = ld.perfilar(table, motor=engine.motor, duplicados_aproximados=ROW_MATCHING, **options)
    of_values = {kind for each in all_diagnostics() if "reading" not in each.run.__module__ for kind in each.types}
    assert of_values - set(profile.hallazgos["tipo_hallazgo"]) == set()
    said = [caplog.text, *capfd.readouterr(), [str(warning.message) for warning in recwarn]]
    assert leaks(profile, json.dumps(profile.a_json()), said) == []


def test_the_sweep_past_the_value_cap_in_spanish():
    table, options = marked_table()
    assert leaks(ld.perfilar(table, max_valores_exactos=8, muestra=150, idioma="es", **options)) == []


def test_the_search_finds_what_is_not_masked():
    table, options = marked_table()
    chosen = ["umbral", "segun_umbral", "birthDate", "repetido"]
    profile = ld.perfilar(table, columnas=chosen, proteger_datos_personales=False, **options)
    assert all(leaks(part) for part in (profile.hallazgos, profile.frecuencias, profile.histogramas, profile.patrones))
    by_name = profile.columnas.set_index("columna")
    assert all(leaks(by_name.loc["umbral", name]) for name in ("media", "p25", "maximo"))
    assert leaks(by_name.loc["birthDate", "mediana_fecha"])


def test_a_failing_validator_quotes_no_value(monkeypatch):
    monkeypatch.delenv("LUPA_DEBUG")

    def failing(values):
        raise ValueError(values.iloc[0])

    table = {"cedula": [f"{WORD}{row}" for row in range(5)]}
    with pytest.raises(ld.ErrorLupa) as raised:
        ld.perfilar(pa.table(table), validadores_personales=[failing])
    assert leaks(raised.value) == []
