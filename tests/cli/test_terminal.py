"""The summary of a profile in a terminal."""

import contextlib
import io
from dataclasses import replace

import pandas as pd
import pytest
from rich.cells import cell_len

import lupa_dist as ld
from lupa_dist.cli import run
from lupa_dist.cli.column_table import sparkline
from lupa_dist.cli.profile_terminal import print_profile
from lupa_dist.results.profile import LAYOUTS
from lupa_dist.results.tables import table


@pytest.fixture(scope="module")
def orders():
    data = ld.datos_ejemplo()
    return ld.perfilar(
        data.assign(**{"名前 " * 30: "語" * 70, "sueldo": range(len(data))}), columnas_personales="sueldo"
    )


def printed(profile, everything=False, encoding="utf-8"):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)) as out:
        print_profile(profile, everything)
        out.seek(0)
        return out.read()


@pytest.mark.parametrize(("width", "encoding"), [(80, "utf-8"), (80, "ascii"), (80, "cp1252"), (200, "utf-8")])
def test_the_summary_fits_however_many_causes_there_are(orders, monkeypatch, width, encoding):
    monkeypatch.setenv("COLUMNS", str(width))
    many = pd.concat([orders.hallazgos.assign(tipo_hallazgo=lambda t, n=n: t["tipo_hallazgo"] + n) for n in "abcde"])
    for profile in (orders, replace(orders, hallazgos=many)):
        lines = printed(profile, encoding=encoding).splitlines()
        assert len(lines) <= 40 + len(profile.columnas)
        assert max(map(cell_len, lines)) <= width
        assert lines[1].startswith("Not ready to trust")
        assert ("█" if encoding == "utf-8" else "#") in next(line for line in lines if line.startswith("importe"))


def test_a_protected_column_shows_counts_alone(orders):
    line = next(line for line in printed(orders).splitlines() if line.startswith("sueldo"))
    assert line.split() == ["sueldo", "integer", "0%", "402", "(protected)"]


def test_checks_that_failed_always_show_and_those_that_do_not_apply_are_counted(orders):
    gaps = [("ley_benford", "no_aplica", "Too few values."), *(("outliers", "fallo", f"Error {n}.") for n in range(30))]
    rows = ({"diagnostico": d, "estado": e, "motivo": m, "como_resolverlo": "Mend it."} for d, e, m in gaps)
    profile = replace(orders, cobertura_diagnosticos=table(rows, LAYOUTS["cobertura_diagnosticos"]))
    text = printed(profile)
    assert all(f"Error {n}." in text for n in range(30))
    assert ("1 check that does not apply" in text, "Benford" in text) == (True, False)
    everything = " ".join(printed(profile, everything=True).split())
    assert "Benford's law Too few values." in everything
    assert all(told in everything for told in profile.hallazgos["descripcion"])


def test_one_fault_in_many_columns_is_one_entry_with_the_lines_of_the_file(tmp_path, capsys):
    (tmp_path / "t.csv").write_text('a,b,c\n"two\nlines",y,z\n' + "p,q,r\ns,t,u\n" * 9 + "x ,y ,z \n")
    assert run(["perfilar", str(tmp_path / "t.csv"), "--diagnosticos", "espacios_sobrantes"]) == 0
    text = capsys.readouterr().out
    assert text.count("Leading or trailing spaces") == 1
    assert "3 columns" in text
    assert any(line.split()[-1:] == ["22"] and "Line" in line for line in text.splitlines())


def test_far_values_are_marked_and_not_drawn():
    bins = [{"proporcion": share, "cola": far} for share, far in ((0.2, False), (0.1, False), (0.7, True))]
    assert sparkline(bins) == "█▄>"


@pytest.mark.parametrize(
    ("content", "remark"),
    [
        ("Ana,Salto\nGil,Rivera\nEva,Rocha\n", "first row was taken for the header"),
        ("Ana,25\nGil,30\nEva,41\n", "Read with no header"),
        ("Sales\na,n\nx,1\ny,2\n", "1 line above the header was skipped"),
    ],
)
def test_a_guess_about_the_first_lines_is_told(tmp_path, capsys, content, remark):
    (tmp_path / "t.csv").write_text(content)
    assert run(["perfilar", str(tmp_path / "t.csv"), "--html", str(tmp_path / "t.html")]) == 0
    assert remark in capsys.readouterr().out
    assert remark in (tmp_path / "t.html").read_text("utf-8")


def test_a_plan_is_in_english_and_an_action_with_nothing_to_do_has_not_failed(tmp_path, capsys):
    file, plan = tmp_path / "t.csv", tmp_path / "plan.yaml"
    file.write_text("email\n" + "".join(f"u{i}@example.org{' ' * (i == 3)}\n" for i in range(9)))
    command = ["limpiar", str(file), "--plan", str(plan)]
    assert run(command) == 0
    assert all("[protected evidence]" in text for text in (capsys.readouterr().out, plan.read_text()))
    assert "[evidencia protegida]" in ld.leer_plan(plan)["evidencia"].tolist()
    file.write_text(file.read_text().replace(" ", ""))
    assert run(command) == 0
    assert capsys.readouterr().out.startswith("No-op    Trim spaces")
