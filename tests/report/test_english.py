"""English prose has no Spanish identifiers. An option that a sentence names is set apart as code."""

import html
import re
import string

import pandas as pd
import pytest

import lupa_dist as ld
from lupa_dist.messages import catalogue
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.results.figures import METRICS

ALSO_ENGLISH = {"n", "decimal", "error", "ok", "factor", "outliers", "incremental", "version"}
SPANISH = {
    *ProfileOptions.model_fields,
    *METRICS,
    *(key.rpartition(".")[2] for key in catalogue() if key.startswith("titulos.")),
    *["perfilar", "valor", "protegido", "protegida", "evidencia", "fila", "columna", "hallazgo", "motivo"],
} - ALSO_ENGLISH


def identifiers(prose):
    words = set(re.findall(r"[^\W\d][\w-]*", prose))
    return {word for word in words if word in SPANISH or re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)+", word)}


def test_the_catalogue():
    found = {}
    # Plans and the terminal are read beside their own options, and proposals name their rules.
    for key, entry in catalogue().items():
        if not key.startswith(("limpieza.", "terminal.", "propuesta.nombres.")):
            parts = string.Formatter().parse(re.sub(r"`[^`]*`|lupa-dist \w+ .*|lupa_dist", "", entry["en"]))
            found[key] = identifiers(" ".join(f"{text} {spec or ''}" for text, _, spec, _ in parts))
    assert {key: words for key, words in found.items() if words} == {}


@pytest.mark.parametrize("options", [{}, {"fraccion": 0.9, "max_valores_exactos": 50, "muestra": 100}])
def test_a_page(tmp_path, options):
    n = 300
    table = pd.DataFrame(
        {
            "id": range(n),
            "email": [f"user{i}@example.org" + " " * (i == 3) for i in range(n)],
            "count": [str(i % 40) if i % 50 else "many" for i in range(n)],
            "price": [f"$1.{i:03},50" for i in range(n)],
            "weight": [-999.0 if i % 30 == 0 else None if i % 4 == 0 else i / 7 for i in range(n)],
            "town": ["Leeds", "York", "york", "N/A", "Bath"] * (n // 5),
            "day": ["2026-01-31", "31/01/2026", "2026-02-01"] * (n // 3),
            "tags": [["a"]] * n,
        }
    )
    profile = ld.perfilar(table, columnas_no_negativas=["weight"], **options)
    page = ld.reportar(profile, archivo=tmp_path / "r.html").read_text("utf-8")
    prose = re.sub(r"<(code|style|script)\b.*?</\1>|<[^>]*>|lupa_dist", " ", page, flags=re.S)
    assert len(set(profile.hallazgos["tipo_hallazgo"])) > 8
    assert identifiers(html.unescape(prose)) == set()
    assert "<code>" not in page[page.index('class="overview"') : page.index('class="sheet"')]


def test_the_pages_of_other_results(tmp_path):
    table = pd.DataFrame(
        {"id": range(40), "email": [f" u{i}@example.org" for i in range(40)], "town": ["York", "york"] * 20}
    )
    analysis = ld.analizar(table)
    results = [analysis, ld.aplicar(analysis.plan_limpieza, table), ld.verificar(table, [{"clave": "id"}])]
    page = ld.reportar(*results, archivo=tmp_path / "r.html").read_text("utf-8")
    prose = html.unescape(re.sub(r"<(code|style|script)\b.*?</\1>|<[^>]*>|lupa_dist", " ", page, flags=re.S))
    assert identifiers(prose) == set()
    assert all(word in prose for word in ("Completeness", "Semantic correctness", "Trim spaces", "Passed"))
    assert not re.search("Tabla|Componentes|Alcance|NoNulo", prose)
