import bz2
import csv
import gzip
import io
import json
import lzma
import random
import zipfile

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lupa_dist.errors import ErrorEntrada, ErrorOpcion
from lupa_dist.io import csv as csv_source
from lupa_dist.io import text as text_source
from lupa_dist.io.records import Dialect, Records
from tests.io.helpers import Read, saved

PLAIN = "id,año,nota\n007,NA,José\n2,1.50, a b \n3,,São\n"
NAMES = ["id", "año", "nota"]
ROWS = [["007", "NA", "José"], ["2", "1.50", " a b "], ["3", None, "São"]]


def zipped(*members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for number, member in enumerate(members):
            archive.writestr(f"{number}.csv", member)
    return sink.getvalue()


SAVED_FORMS = {
    "plain": (PLAIN, {"separador": ",", "codificacion": "utf-8", "linea_encabezado": 1, "decimal": "."}),
    "semicolons": (PLAIN.replace(",", ";"), {"separador": ";"}),
    "tabs": (PLAIN.replace(",", "\t"), {"separador": "\t"}),
    "bars": (PLAIN.replace(",", "|"), {"separador": "|"}),
    "spaced": (PLAIN.replace(",", ", "), {"separador": ", "}),
    "crlf": (PLAIN.replace("\n", "\r\n"), {"fin_de_linea": "CRLF"}),
    "cr": (PLAIN.replace("\n", "\r"), {"fin_de_linea": "CR"}),
    "doubled cr": (PLAIN.replace("\n", "\r\r\n"), {}),
    "no last line end": (PLAIN[:-1], {}),
    "bom": (PLAIN.encode("utf-8-sig"), {"codificacion": "utf-8"}),
    "cp1252": (PLAIN.encode("cp1252"), {"codificacion": "cp1252"}),
    "utf-16": (PLAIN.encode("utf-16"), {"codificacion": "utf-16"}),
    "utf-16 without bom": (PLAIN.encode("utf-16-be"), {"codificacion": "utf-16-be"}),
    "sep line": ("sep=^\n" + PLAIN.replace(",", "^"), {"separador": "^", "linea_encabezado": 2}),
    "title": ("Informe anual\n\n" + PLAIN, {"linea_encabezado": 3}),
    "padded title": (",Informe,\n,,\n" + PLAIN, {"linea_encabezado": 3}),
    "title with a comma": ("Ventas, 2024\n" + PLAIN, {"linea_encabezado": 2}),
    "export details": ("Autor:,Ana\nFecha:,2024-01-01\n\n" + PLAIN, {"linea_encabezado": 4}),
    "blank rows": ("\n" + PLAIN.replace("\n2", "\n\n  \n,,\n2") + ",,\n\n", {}),
    "trailing separators": (PLAIN.replace("\n", ",\n"), {}),
    "trailing separators in rows alone": (PLAIN.replace("\n", ",\n").replace("nota,", "nota"), {}),
    "margin": ("," + PLAIN.replace("\n", "\n,")[:-1], {}),
    "gzip": (gzip.compress(PLAIN.encode("utf-16")), {"compresion": "gzip"}),
    "bz2": (bz2.compress(PLAIN.encode()), {"compresion": "bz2"}),
    "xz": (lzma.compress(PLAIN.encode()), {"compresion": "xz"}),
    "zstd": (pa.compress(PLAIN.encode(), "zstd", asbytes=True), {"compresion": "zstd"}),
    "zip": (zipped(PLAIN), {"compresion": "zip"}),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_gives_the_cells_as_written(tmp_path, form):
    content, chosen = SAVED_FORMS[form]
    read = Read(saved(tmp_path, content))
    assert (read.names, read.rows) == (NAMES, ROWS)
    assert chosen.items() <= read.chosen.items()
    assert set(read.lines) <= {"filas_vacias", "filas_sin_valores", "titulo"}


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("valor\n1,5\n2,25\n", ["valor"], [["1,5"], ["2,25"]]),
        ("nombre\nPérez, Ana\nGil, Luis\n", ["nombre"], [["Pérez, Ana"], ["Gil, Luis"]]),
        ("a\nx\ny;z\nw\n", ["a"], [["x"], ["y;z"], ["w"]]),
        ('a\r\n1\r\n\r\n""\r\n3\r\n\r\n', ["a"], [["1"], [None], [""], ["3"]]),
        ("a;b\n1,5;2,5\n3,5;4,5\n", ["a", "b"], [["1,5", "2,5"], ["3,5", "4,5"]]),
        ('a,b\n"",\n#1,5" pipe\n', ["a", "b"], [["", None], ["#1", '5" pipe']]),
        ('a,b\n"say \\"hi, you\\"",1\n"x",2\n', ["a", "b"], [['say "hi, you"', "1"], ["x", "2"]]),
        ('a,b\n"C:\\",1\n"x",2\n', ["a", "b"], [["C:\\", "1"], ["x", "2"]]),
        (",a,b\n0,x,y\n1,2,3\n", ["", "a", "b"], [["0", "x", "y"], ["1", "2", "3"]]),
        ("a,a\n1,2\n", ["a", "a"], [["1", "2"]]),
        ("a,b\n", ["a", "b"], []),
        ("a,b,c\n1,,\n2,,\n", ["a", "b", "c"], [["1", None, None], ["2", None, None]]),
        ("a,b\nx,1\nAna Gil,\n", ["a", "b"], [["x", "1"], ["Ana Gil", None]]),
        ("Título\npaís,2019,2020\nUY,1,2\n", ["país", "2019", "2020"], [["UY", "1", "2"]]),
        ("a,b\n#1,x\n#2,\n", ["a", "b"], [["#1", "x"], ["#2", None]]),
        ("a,b\nTotal,1\nx,1\nTotal,2\n", ["a", "b"], [["Total", "1"], ["x", "1"], ["Total", "2"]]),
        ("Informe, enero\n\na,b\nx,y\n", ["a", "b"], [["x", "y"]]),
        ("Fecha:;2024\nAutor:;Ana\n\na;b\nx;y\n", ["a", "b"], [["x", "y"]]),
        ("# one, two\n# three\na,b\nx,y\n", ["a", "b"], [["x", "y"]]),
        ("Edades del curso\n\nedad\n7\n8\n", ["edad"], [["7"], ["8"]]),
        ("#,b\nx,y\nz,w\n", ["#", "b"], [["x", "y"], ["z", "w"]]),
        ("a,b\n\nx,NA\ny,1\n", ["a", "b"], [["x", "NA"], ["y", "1"]]),
        ("zona,10,20\nA,1,2\n", ["zona", "10", "20"], [["A", "1", "2"]]),
        ("id,b\n1,\n2,\nx,\n", ["id", "b"], [["1", None], ["2", None], ["x", None]]),
        ("7,Ana\n8,Gil\n", ["columna_1", "columna_2"], [["7", "Ana"], ["8", "Gil"]]),
    ],
)
def test_shapes_that_mislead_a_sniffer(tmp_path, content, names, rows):
    read = Read(saved(tmp_path, content))
    assert (read.names, read.rows) == (names, rows)


def test_ragged_rows_keep_their_place_and_footers_are_noted(tmp_path):
    content = 'Título\na,b,c\n1,"two\nlines",3\n4,5\n\n6,7,8,9\n"x"y,1,2\nTotal,12,13\n\nFuente: INE, 2024\n'
    read = Read(saved(tmp_path, content))
    assert read.rows == [["1", "two\nlines", "3"], ["4", "5", None], ["6", "7", "8"], ["xy", "1", "2"]]
    assert read.lines == {
        "titulo": [1],
        "filas_cortas": [5],
        "filas_largas": [7],
        "comillas_sueltas": [8],
        "pie": [9, 11],
        "filas_vacias": [6, 10],
    }
    assert len(Read(saved(tmp_path, content), filas_pie=0).rows) == 6


def test_every_choice_can_be_overridden(tmp_path):
    path = saved(tmp_path, "a,b\nx:y\n'ł:':1,5\nend:\n".encode("cp1250"))
    options = {"separador": ":", "codificacion": "cp1250", "comillas": "'", "linea_encabezado": 2, "decimal": "."}
    read = Read(path, filas_pie=1, **options)
    assert (read.names, read.rows) == (["x", "y"], [["ł:", "1,5"]])
    assert options.items() <= read.chosen.items()
    assert Read(saved(tmp_path, 'a\tb\n"x\t1\n'), comillas="ninguna", linea_encabezado=0).rows == [
        ["a", "b"],
        ['"x', "1"],
    ]
    with pytest.raises(ErrorOpcion, match="no row starts on line 9"):
        Read(path, linea_encabezado=9)


def test_an_accent_far_into_the_file_settles_the_encoding(tmp_path):
    read = Read(saved(tmp_path, ("a,b\n" + "1,plain\n" * 100_000 + "2,año\n").encode("cp1252")))
    assert read.table["b"][-1].as_py() == "año"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_blocks_read_at_once_give_the_rows_and_lines_of_one_reading(tmp_path, newline, quoting):
    chance = random.Random(3)
    cells = ["x", "a,b", 'say "hi"', "1,2,3\n4,5,6\n7,8,9", "\n", '"', "end\n", ",\n,"]
    sink = io.StringIO(newline="")
    writer = csv.writer(sink, quoting=quoting, lineterminator=newline)
    writer.writerow(["id", "b", "c"])
    rows, short = [], []
    for number in range(3000):
        row = [str(number), chance.choice(cells), chance.choice(cells)]
        if number % 401 == 400:
            row.pop()
            short.append(sink.getvalue().count("\n") + 1)
        writer.writerow(row)
        rows.append([*row, None][:3])
    read = Read(saved(tmp_path, sink.getvalue()), bytes_por_parte=1500)
    assert len(read.source.parts) > 25
    assert read.rows == rows
    assert read.lines == {"filas_cortas": short}


def test_a_quoted_cell_may_span_the_pieces_of_a_stream(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_source, "_TAIL_BYTES", 1)
    layout = Read(saved(tmp_path, "a,b\n")).source.parts[0].block.layout
    pieces = list(csv_source.CellReader("t", layout, [0, 1]).read([b'a,b\n1,"x\n', b"y\n", b'z"\n2,3,4\n5,6\n']))
    tables = [piece for piece in pieces if isinstance(piece, pa.Table)]
    assert pa.concat_tables(tables).column(1).to_pylist() == ["x\ny\nz", "3", "6"]
    assert [piece.detail["lineas"] for piece in pieces if not isinstance(piece, pa.Table) and piece.count] == [[[0, 5]]]


@settings(max_examples=300)
@given(st.text('ab",\n', max_size=30))
def test_records_are_those_of_pythons_reader(text):
    records = Records((text + "\n").encode(), Dialect(","))
    expected = [row or [""] for row in csv.reader(io.StringIO(text + "\n"))]
    whole = records.whole == len(text) + 1
    found = records.cells(pa.array(range(len(records)), pa.int64()).to_numpy())
    assert [[cell or "" for cell in row] for row in found] == (expected if whole else expected[:-1])


def test_a_folder_is_matched_by_name_and_its_differences_are_noted(tmp_path):
    saved(tmp_path, "a,b\n1,2\n", "p=x/2.csv")
    saved(tmp_path, "b;a\n4;3\n", "p=x/10.csv")
    saved(tmp_path, gzip.compress(b"a\n5\n"), "p=y/1.csv.gz")
    for name in ("p=y/2.csv", "_SUCCESS"):
        saved(tmp_path, "", name)
    saved(tmp_path, "Read me", "README.md")
    read = Read(tmp_path)
    assert read.rows == [["1", "2", "x"], ["3", "4", "x"], ["5", None, "y"]]
    assert [(note["tipo"], note["archivo"].removeprefix(str(tmp_path))) for note in read.notes] == [
        ("archivo_vacio", "/p=y/2.csv"),
        ("columnas_en_otro_orden", "/p=x/10.csv"),
        ("encabezados_distintos", "/p=y/1.csv.gz"),
    ]
    assert read.notes[2]["columnas_ausentes"] == ["b"]
    assert read.chosen["archivos_omitidos"] == [str(tmp_path / "README.md")]
    assert Read(tmp_path / "*" / "1*").rows == [["4", "3", "x"], [None, "5", "y"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n \r\n", "is empty"),
        (random.Random(1).randbytes(3000), "binary"),
        (bytes(range(128)) * 9, "binary"),
        (bytes(500), "binary"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89", "binary"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"<!DOCTYPE html><p>404</p>", "web page"),
        (zipped("a", "b"), "zip archive of 2 files"),
        (gzip.compress(PLAIN.encode() * 50)[:-20], "truncated"),
        (b'a,b\n1,2\n3,"secret\n5,6\n', "quote on line 3"),
        (b",".join([b"c"] * 20_001), "limit is 20,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(ErrorEntrada, match=cause) as raised:
        Read(saved(tmp_path, content))
    message = str(raised.value)
    assert "t.csv" in message
    assert "secret" not in message
    assert "\n" not in message


def test_a_row_past_the_limit_is_refused(tmp_path):
    with pytest.raises(ErrorEntrada, match="over 64 MiB"):
        Read(saved(tmp_path, gzip.compress(b"a,b\n1," + b"x" * (65 << 20), 1)))


def test_csv_spectrum(public_data):
    files = sorted((public_data / "csv/spectrum/csvs").glob("*.csv"))
    assert len(files) == 11
    for file in files:
        expected = json.loads((file.parent.parent / "json" / f"{file.stem}.json").read_text("utf-8"))
        assert Read(file).table.to_pylist() == expected, file.name


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_first_accent_tells_the_encoding_however_late_it_comes(tmp_path, monkeypatch, encoding, pack):
    monkeypatch.setattr(text_source, "_ENCODING_BYTES", 1000)
    read = Read(saved(tmp_path, pack(("id,name\n" + "1,Ana\n" * 900 + "2,José Muñoz\n").encode(encoding))))
    assert read.rows[-1] == ["2", "José Muñoz"]
    assert read.chosen["codificacion"] == encoding
    assert not read.notes


@pytest.mark.parametrize(("cell", "parts"), [("x", 2), ("a, b", 2), ("a\nb", 1)])
def test_a_file_of_middling_size_is_halved_if_each_line_is_a_record(tmp_path, monkeypatch, cell, parts):
    monkeypatch.setattr(text_source, "_HALVED_BYTES", 1000)
    rows = [[str(number), cell if number == 150 else "y"] for number in range(500)]
    read = Read(saved(tmp_path, "id,t\n" + "".join(f'{a},"{b}"\n' for a, b in rows) + "500\n501,z\n"))
    assert len(read.source.parts) == parts
    assert read.rows == [*rows, ["500", None], ["501", "z"]]
    assert read.lines == {"filas_cortas": [502 + cell.count("\n")]}
