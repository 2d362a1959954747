"""Rows are named as an editor or a spreadsheet numbers them."""

import json

import openpyxl
import pytest

import lupa_dist as ld
from lupa_dist.results.row_names import row_names


def padded(source, **options):
    profile = ld.perfilar(source, diagnosticos=["espacios_sobrantes"], **options)
    trace = profile.hallazgos["trazabilidad"][0]
    return trace, row_names(trace, profile.meta)


def lines_with(path, text):
    return [number for number, line in enumerate(path.read_text().split("\n"), 1) if text in line]


@pytest.mark.parametrize(("end", "part_bytes"), [("\n", 0), ("\r\n", 40_000)])
def test_titles_blank_lines_and_quoted_breaks_are_counted(tmp_path, end, part_bytes):
    rows = [f"{i},{'web ' if i % 900 == 5 else 'web'}," + ('"a\nb"' if i % 70 == 0 else "c") for i in range(15_000)]
    rows[3000] += end
    path = tmp_path / "t.csv"
    path.write_bytes(end.join(["Sales of the year", "", "id,canal,nota", *rows, ""]).encode())
    trace, names = padded(path, bytes_por_parte=part_bytes)
    assert trace["indices_fila"] == list(range(5, 15_000, 900))
    assert trace["lineas"] == lines_with(path, "web ,")
    assert names.listed(1).render() == "Lines 10 and 16 more"


def test_past_the_breaks_that_are_kept_no_line_is_guessed(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("id,canal,nota\n" + "".join(f'{i},web{" " * (i in (1, 10_400))},"a\nb"\n' for i in range(10_500)))
    trace, names = padded(path)
    assert (trace["lineas"], names.listed(5).render()) == ([4, None], "Lines 4 and 1 more")


def test_a_row_in_a_folder_names_its_file(tmp_path):
    (tmp_path / "a.csv").write_text("id,canal\n1,web\n2,web\n")
    (tmp_path / "b.csv").write_text("id,canal\n3,web \n\n4,web\n5,web \n")
    trace, names = padded(tmp_path)
    assert (trace["indices_fila"], names.listed(5).render()) == ([2, 4], "Lines b.csv: 2 · 5")


@pytest.mark.parametrize("between", ["\n", "\n \n", "\nnot json\n"])
def test_json_lines(tmp_path, between):
    path = tmp_path / "t.jsonl"
    rows = [json.dumps({"id": i, "canal": "web " if i in (1, 7) else "web"}) for i in range(9)]
    path.write_text("\n".join(rows[:4]) + between + "\n".join(rows[4:]))
    assert padded(path)[0]["lineas"] == lines_with(path, "web ")


def test_a_sheet_counts_its_own_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Sales"], [], ["id", "canal", "nota"], [1, "web", "a\nb"], [], [2, "web ", "c"], [3, "web", "d"]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert padded(tmp_path / "t.xlsx")[1].listed(5).render() == "Sheet row 6"
