import datetime
import gzip
import json

import openpyxl
import pytest

from lupa_dist.errors import ErrorEntrada, ErrorOpcion
from lupa_dist.io import jsonl
from tests.io.helpers import Read, saved

RECORDS = [
    {"id": 1, "día": "2024-01-02", "x": 1, "dir": {"calle": "Año"}, "tags": ["a"]},
    {"id": 2**53 + 1, "día": "2024-01-03T10:00:00", "x": 2.5, "dir": {"calle": None}, "tags": []},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.replace("\n", "\r\n\r\n"),
        LINES.replace("\n", "\r"),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        gzip.compress(LINES.encode()),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "[\n" + LINES.replace("\n", ",\n") + "]\n",
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
    ids=range(10),
)
def test_json_as_people_save_it(tmp_path, content):
    read = Read(saved(tmp_path, content, "t.json"))
    assert read.table.to_pylist() == RECORDS
    assert not read.notes


def test_values_of_mixed_types_are_kept_as_text(tmp_path):
    lines = [
        '{"a": 1, "b": {"c": true}, "n": 1}',
        '{"a": "x", "b": {"c": [1]}, "n": 123456789012345678901}',
        '{"a": {}}',
    ]
    assert Read(saved(tmp_path, "\n".join(lines), "t.jsonl")).rows == [
        ["1", {"c": "true"}, "1"],
        ["x", {"c": "[1]"}, "123456789012345678901"],
        ["{}", None, None],
    ]


def test_broken_lines_are_noted_also_when_read_in_blocks(tmp_path):
    lines = [json.dumps({"id": number}) for number in range(1, 501)]
    lines[99], lines[299], lines[499] = "null", "oops", '{"id": 5'
    read = Read(saved(tmp_path, "\n".join(lines), "t.jsonl"), bytes_por_parte=700)
    assert len(read.source.parts) > 5
    assert read.table["id"].to_pylist() == [n for n in range(1, 500) if n not in (100, 300)]
    assert read.lines == {"lineas_ilegibles": [100, 300, 500]}


def test_what_the_survey_of_a_large_file_missed_is_noted(tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "SURVEY_BYTES", 1)
    monkeypatch.setattr(jsonl, "SAMPLE_BYTES", 2000)
    lines = [json.dumps({"id": number}) for number in range(5000)]
    lines[-2:] = '{"id": "x"}', '{"id": 7, "late": 1}'
    read = Read(saved(tmp_path, "\n".join(lines), "t.jsonl"))
    assert read.rows[-2:] == [[None], [7]]
    assert read.lines == {"campos_no_leidos": [4999, 5000]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n", "no JSON object"),
        ("[]", "has no records"),
        ("[\n {\n", "line 3"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "nested"),
    ],
    ids=range(4),
)
def test_json_refusals(tmp_path, content, cause):
    with pytest.raises(ErrorEntrada, match=rf"t\.jsonl.*{cause}"):
        Read(saved(tmp_path, content, "t.jsonl"))


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the data"])
    sheet = book.create_sheet("Datos")
    for row in (
        [None, "Informe"],
        [],
        [None, "código", "monto", "día", "nota"],
        [None, "007", 0.1 + 0.2, datetime.date(2024, 1, 31), 'two\n"lines", here'],
        [],
        [None, 42, 3.0, datetime.date(2024, 2, 1)],
        [None, "x", "#DIV/0!", None, True],
        [None, "Fuente: INE"],
    ):
        sheet.append(row)
    sheet["B6"].number_format = "00000"
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def test_a_sheet_is_read_like_its_csv(workbook):
    read = Read(workbook)
    assert read.names == ["código", "monto", "día", "nota"]
    assert read.rows == [
        ["007", "0.3", "2024-01-31", 'two\n"lines", here'],
        ["00042", "3", "2024-02-01", None],
        ["x", "#DIV/0!", None, "true"],
    ]
    assert read.lines == {"titulo": [1], "filas_sin_valores": [5], "pie": [8]}
    assert (read.chosen["hoja"], read.chosen["linea_encabezado"]) == ("Datos", 3)


def test_sheets_are_chosen_by_name_or_number(workbook):
    assert Read(workbook, hoja=1).names == Read(workbook, hoja="Sheet").names == ["Notes on the data"]
    with pytest.raises(ErrorOpcion, match="Did you mean 'Datos'"):
        Read(workbook, hoja="datos")


def test_a_workbook_that_is_cut_or_misnamed_is_refused(workbook):
    with pytest.raises(ErrorEntrada, match=r"cut\.xlsx.*truncated"):
        Read(saved(workbook.parent, workbook.read_bytes()[:900], "cut.xlsx"))
    with pytest.raises(ErrorEntrada, match='formato="xlsx"'):
        Read(saved(workbook.parent, workbook.read_bytes(), "book.csv"))


@pytest.mark.parametrize("number", ["0.12345678901234567891", "9007199254740993", "1e999", "-1.5E-400"])
def test_a_number_past_the_survey_is_noted_and_never_rounded(tmp_path, monkeypatch, number):
    monkeypatch.setattr(jsonl, "SURVEY_BYTES", 1)
    monkeypatch.setattr(jsonl, "SAMPLE_BYTES", 2000)
    lines = ['{"x": 0.5}'] * 5000 + ['{"x": 0.30000000000000004}', f'{{"x": {number}}}']
    read = Read(saved(tmp_path, "\n".join(lines), "t.jsonl"))
    assert read.rows[-2:] == [[0.30000000000000004], [None]]
    assert read.lines == {"campos_no_leidos": [5002]}


def test_a_last_line_with_no_end_is_surveyed_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "SURVEY_BYTES", 1)
    read = Read(saved(tmp_path, '{"x": 1}\n{"x": 0.12345678901234567891}', "t.jsonl").parent)
    assert read.rows == [["1"], ["0.12345678901234567891"]]
