"""A profile's verdict and ranked causes, and the titles that name them."""

from dataclasses import replace

import pandas as pd
import pytest

import lupa_dist as ld
from lupa_dist.cleanup.strategies import STRATEGIES
from lupa_dist.findings.registry import all_diagnostics
from lupa_dist.messages import catalogue
from lupa_dist.results.causes import summarise
from lupa_dist.results.figures import METRICS
from lupa_dist.results.profile import LAYOUTS
from lupa_dist.results.tables import table


@pytest.fixture(scope="module")
def clean():
    return ld.perfilar(pd.DataFrame({"a": ["x", "y"]}))


def finding(kind, column, severity="sospechoso", n=1, **more):
    named = {"id_hallazgo": f"{kind}-{column}", "tipo_hallazgo": kind, "columna": column, "columnas": [column]}
    return named | {"severidad": severity, "n_afectados": n, "n_evaluados": 100} | more


def summary(profile, findings=(), gaps=()):
    coverage = table(({"estado": state} for state in gaps), LAYOUTS["cobertura_diagnosticos"])
    listed = table(findings, LAYOUTS["hallazgos"] | {"aceptado": "flag"})
    return summarise(replace(profile, hallazgos=listed, cobertura_diagnosticos=coverage))


def test_causes_go_by_severity_then_harm_and_hold_what_they_explain(clean):
    found = summary(
        clean,
        [
            finding("faltantes", "a", n=90),
            finding("espacios_sobrantes", "a", n=2),
            finding("espacios_sobrantes", "b", n=30),
            finding("patron_raro", "b", "ok", explicado_por="espacios_sobrantes-b"),
            finding("filas_duplicadas", "a"),
            finding("outliers", "c", "error"),
            finding("constante", "d", "ok"),
        ],
    )
    assert [cause.kind for cause in found.causes] == ["outliers", "filas_duplicadas", "espacios_sobrantes", "faltantes"]
    assert found.causes[2].columns == ["b", "a"]
    assert [each["tipo_hallazgo"] for each in found.causes[2].explained] == ["patron_raro"]
    assert [cause.kind for cause in found.remarks] == ["constante"]
    assert found.sentence("en") == "Not ready to trust: 1 problem to fix, and 3 more to review."


def test_an_accepted_finding_is_no_cause_and_a_failed_check_is_no_pass(clean):
    accepted = summary(clean, [finding("outliers", "a", "error", aceptado=True)], ["no_aplica", "no_evaluado"])
    assert (accepted.verdict, accepted.causes, len(accepted.accepted)) == ("ok", [], 1)
    assert (len(accepted.not_applicable), len(accepted.not_run), accepted.failed) == (1, 1, [])
    assert summary(clean, gaps=["fallo"]).verdict == "incompleto"


def test_every_finding_type_figure_and_strategy_has_a_title():
    kinds = [kind for diagnostic in all_diagnostics() for kind in diagnostic.types]
    for family, names in (("hallazgo", kinds), ("metrica", METRICS), ("estrategia", STRATEGIES)):
        assert [name for name in names if f"titulos.{family}.{name}" not in catalogue()] == []
