"""Approximate duplicates on a page and in a terminal."""

import pandas as pd
from click.testing import CliRunner

import lupa_dist as ld
from lupa_dist.cli.commands.duplicados import command

PEOPLE = pd.DataFrame(
    {
        "given": ["Eva", "Eva", "Ewa", "Eva"],
        "surname": ["<b>Roig"] * 4,
        "born": ["1970-03-01", "1951-09-12", "1970-03-01", "1970-03-01"],
        "phone": ["2901 1234", "2400 9876", "29011234", None],
    }
)


def page(result, folder):
    return ld.reportar(result, archivo=folder / "page.html", sobrescribir=True).read_text("utf-8")


def test_groups_come_first_and_weights_show_while_values_are_masked(tmp_path):
    found = ld.detectar_duplicados_aproximados(PEOPLE, columnas_personales="given")
    text = page(found, tmp_path)
    assert text.index("3 rows form 1 group") < text.index(">Groups</h2>") < text.index(">Pairs</h2>")
    assert 'class="weight"' in text
    assert found.alcance["recall_alcance"] in text
    assert "Ewa" not in text
    assert all("probability" in each for each in found.hallazgos["descripcion"])


def test_values_stay_text(tmp_path):
    found = ld.detectar_duplicados_aproximados(PEOPLE, list(PEOPLE), proteger_datos_personales=False)
    assert "<td>&lt;b&gt;Roig</td>" in page(found, tmp_path)


def test_a_search_that_did_not_run_gives_its_reason(tmp_path):
    found = ld.detectar_duplicados_aproximados(pd.DataFrame({"n": [1.5, 2.5]}))
    assert found.razon.replace("`columnas`", "<code>columnas</code>") in page(found, tmp_path)


def test_the_terminal_leads_with_groups(tmp_path):
    PEOPLE.to_csv(tmp_path / "people.csv", index=False)
    text = CliRunner().invoke(command, [str(tmp_path / "people.csv")], catch_exceptions=False).output
    assert text.startswith("3 rows form 1 group")
    assert "born +" in text
    assert "Ewa" not in text
