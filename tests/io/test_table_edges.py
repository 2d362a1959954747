"""Where a table starts and ends in its file, and the lines in it that are no rows."""

import gzip

import pytest

import lupa_dist as ld
from lupa_dist.engine.notes import LOSSES, SKIPPED
from tests.io.helpers import Read, saved
from tests.support import open_table

UNNAMED = ["columna_1", "columna_2", "columna_3"]
STARTS = {
    "two index levels": (",,n\na,x,1\nb,y,2\n", ["", "", "n"], 2, {}),
    "three index levels over text": (",,,s,t\na,x,p,u,v\nb,y,q,w,z\n", ["", "", "", "s", "t"], 2, {}),
    "an index and one column": (",s\n0,x\n1,y\n", ["", "s"], 2, {}),
    "a series": (",0\n0,5\n1,6\n2,7\n", ["", "0"], 3, {}),
    "steps as names": ("size,0.5,1.0,1.5\nS,1.2,2.3,3.1\nM,1.4,2.6,3.3\n", ["size", "0.5", "1.0", "1.5"], 2, {}),
    "one name": ("name,,\nAna,x,y\nLuis,z,w\nEva,q,r\n", ["name", "", ""], 3, {}),
    "group names over the header": (",,Sales\nzone,city,n\na,x,1\nb,y,2\n", ["zone", "city", "n"], 2, {"titulo": [1]}),
    "R with tabs": ('"w"\t"h"\n"1"\t61\t171\n"2"\t62\t172\n', ["", "w", "h"], 2, {}),
    "R with spaces": ('"w" "s"\n"1" 61 "a b"\n"2" NA "c"\n', ["", "w", "s"], 2, {}),
    "R with one column": ('"w"\n"1",61\n"2",62\n', ["", "w"], 2, {}),
    "R with named rows": ('"mpg";"cyl"\n"Fiat";32,4;4\n"Volvo";21;4\n', ["", "mpg", "cyl"], 2, {}),
    "R without quotes": ("s1\ts2\nTP53\t1\t2\nEGFR\t3\t4\n", ["", "s1", "s2"], 2, {"encabezado_corto": [1]}),
    "a surplus cell in each row": ("id,n\n1,1,50\n2,2,25\n", ["id", "n"], 2, {"filas_largas": [2, 3]}),
    "title over years": ("Sales\n2019,2020,2021\n1,2,3\n4,5,6\n", ["2019", "2020", "2021"], 2, {"titulo": [1]}),
    "title over two years": ("Sales\n2019,2020\n1,2\n4,5\n", ["2019", "2020"], 2, {"titulo": [1]}),
    "title over numbers": ("Run 7\n1.5,2.5\n3.5,0.5\n", UNNAMED[:2], 2, {"titulo": [1]}),
    "thousands in one column": ("people\n1,234,567\n12,345\n776\n", ["people"], 3, {}),
    "wide title": ("Sales,by zone,in euros,final\na,n\nx,1\ny,2\n", ["a", "n"], 2, {"titulo": [1]}),
    "wide title over text": ("Staff, by zone, 2024\na,b\nx,y\nz,w\n", ["a", "b"], 2, {"titulo": [1]}),
    "wide title on padded rows": ("Sales,,Date:,2024\na,n,,\nx,1,,\ny,2,,\n", ["a", "n"], 2, {"titulo": [1]}),
    "two wide titles": ("Sales, a, b\nBy zone, c, d\na,n\nx,1\ny,2\nz,3\n", ["a", "n"], 3, {"titulo": [1, 2]}),
    "title as wide as the table": ("Sales, by zone\na,n\nx,1\ny,2\n", ["a", "n"], 2, {"titulo": [1]}),
    "title over one column": ("Ages, by pupil\nage\n7\n8\n", ["age"], 2, {"titulo": [1]}),
    "a header wider than its rows": ("a,n,z\nx,NA\ny,2\n", ["a", "n", "z"], 2, {"filas_cortas": [2, 3]}),
    "data that rises": ("Ana,25,170\nGil,30,165\nEva,41,158\n", UNNAMED, 3, {}),
    "data with years": ("Ana,2019\nGil,2020\n", UNNAMED[:2], 2, {}),
    "data that counts": ("1,2,3\n4,5,6\n", UNNAMED, 2, {}),
    "data with a marker": ("1,NA,x\n2,5,y\n3,6,z\n", UNNAMED, 3, {}),
    "data with addresses": ("Ana,a@x.org\nGil,g@x.org\n", UNNAMED[:2], 2, {}),
    "data with labels": ("Ana,F\nGil,M\nEva,F\nLia,F\n", UNNAMED[:2], 4, {}),
    "data with codes": ("AB-101,red\nAB-207,blue\nAB-311,pink\n", UNNAMED[:2], 3, {}),
    "data with one repeat": ("Ana,Salto\nGil,Rivera\nEva,Salto\n", UNNAMED[:2], 3, {}),
    "data in order": ("Peru,Lima\nPeru,Cusco\nPeru,Ica\nPeru,Puno\n", UNNAMED[:2], 4, {}),
    "data whose rows repeat": ("no,yes\n" * 4 + "yes,no\n" * 4, UNNAMED[:2], 8, {}),
    "words or names": ("Ana,Salto\nGil,Rivera\nEva,Rocha\n", ["Ana", "Salto"], 2, {"encabezado_dudoso": [1]}),
    "a list of words": ("plum\npear\nfig\n", ["plum"], 2, {"encabezado_dudoso": [1]}),
    "usual names over words": ("Name,Hobby\nGil,Chess\nEva,Golf\n", ["Name", "Hobby"], 2, {}),
    "names in another case": ("fruit,taste\nPlum,Sweet\nLime,Sour\n", ["fruit", "taste"], 2, {}),
    "positions as names": ("0,1,2\n4,5,6\n", ["0", "1", "2"], 1, {}),
    "answers under their name": ("Tea,Milk\nTea,\nTea,Milk\n,Milk\n", ["Tea", "Milk"], 3, {}),
    "a name among the values": ("name,type\nname,text\nage,int\n", ["name", "type"], 2, {}),
    "a grade as a name": ("A,term\nA,x\nB,y\nA,x\nC,y\n", ["A", "term"], 4, {}),
    "units": ("id,w,t\n,kg,°C\n1,61,36.5\n2,70,37\n", ["id", "w", "t"], 2, {"unidades": [2]}),
    "units in brackets": ("who,v\n,(furlongs)\nAna,1\nGil,2\n", ["who", "v"], 2, {"unidades": [2]}),
    "a wrong first value": ("who,v\nAna,m\nGil,2\nEva,3\n", ["who", "v"], 3, {}),
}


@pytest.mark.parametrize("form", STARTS)
def test_the_start_of_a_table(tmp_path, form):
    content, *expected = STARTS[form]
    read = Read(saved(tmp_path, content))
    assert [read.names, len(read.rows), read.lines] == expected


FIRMS = "firm;country;staff;pay\nEni;IT;10;1.000,50\nShell;UK;20;2,25\nBP;UK;-5;3\n"


@pytest.mark.parametrize(
    ("ending", "footer"),
    [
        ("Total;FR;12;4\n", None),
        ("Total;;12;\n", None),
        ("Total;;;\n", None),
        ("Repsol\n", None),
        (";;25;2,10\n", None),
        ("Compania Espanola de Petroleos\n", None),
        ("ERROR: connection to server was lost\n", None),
        ("\nERROR: connection to server was lost\n", None),
        ("Alien: Covenant;;;\n", None),
        ("Total;;25;335,25\n", [5]),
        ("TOTAL 2024;;;1.005,75\n", [5]),
        (";;25;1005,75\n", [5]),
        ("Total;;25;\nSource: INE, 2024;;;\n", [5, 6]),
        ("\nTotal;;12;4\n", [6]),
        ("Exported by the payroll office\n", [5]),
    ],
)
def test_a_last_row_is_a_footer_only_on_evidence(tmp_path, ending, footer):
    read = Read(saved(tmp_path, FIRMS + ending))
    assert (read.lines.get("pie"), len(read.rows)) == (footer, 3 if footer else 4)


@pytest.mark.parametrize(("total", "rows"), [(1000, 2000), (990, 2001)])
def test_a_total_is_checked_against_the_rows_of_all_blocks(tmp_path, total, rows):
    content = "firm,n\n" + "a,3\nb,-2\n" * 1000 + f"Total,{total}\n" + ",\n" * 9000
    for read in (
        Read(saved(tmp_path, content), bytes_por_parte=1000),
        Read(saved(tmp_path, gzip.compress(content.encode()))),
    ):
        assert len(read.rows) == rows
        assert "filas_sin_valores" not in read.lines


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ('a\tb\nx\t"open\ny\t15"\nz\tw\n', [3]),
        ('id,b,c\n1,"open,5\n2,b,6\n3,15",7\n4,d,8\n', [3, 4]),
        ('a,b\r\nx,"open\r\ny,b\r\nz,"shut" it\r\n', [3, 4]),
        ('id,b,c\n1,"12 Main St, Apt 4\nSalem, OR",5\n2,b,6\n', None),
        ('a\tb\nx\t"two\nlines"\n', None),
    ],
)
def test_rows_that_a_stray_quote_swallows_are_noted(tmp_path, content, lines):
    assert Read(saved(tmp_path, content)).lines.get("filas_absorbidas") == lines


@pytest.mark.parametrize(
    ("content", "encoding", "doubtful"),
    [
        (b"a,b\n1,Pen\xe9lope\n2,\x8d\n", "iso8859-1", True),
        ("a,b\n1,Иван Петров\n2,Москва\n".encode("cp1251"), "cp1252", True),
        ("a,b\n1,東京都\n2,大阪府\n".encode("shift_jis"), "iso8859-1", True),
        ("a,b\n1,Wrocław\n2,Kraków\n".encode("cp1250"), "cp1252", True),
        ("a,b\n1,“Peña” 5 €\n2,São João\n".encode("cp1252"), "cp1252", False),
        ("a,b\n1,JosÃ©\n2,Ã±\n".encode(), "utf-8", False),
    ],
)
def test_any_bytes_are_read_and_a_doubtful_encoding_is_noted(tmp_path, content, encoding, doubtful):
    read = Read(saved(tmp_path, content))
    assert (len(read.rows), read.chosen["codificacion"]) == (2, encoding)
    assert ("codificacion_dudosa" in read.lines) == doubtful


def test_both_engines_find_the_same_table(engine, tmp_path):
    contents = [
        '"w"\t"h"\n"1"\t61\t171\n',
        ",,w,h\na,x,62,172\n",
        "Sizes, by pupil, 2024\nw,h\n63,173\nTotal,9\nTotal,8\n",
        b"who,w,h\nPe\xf1a\x8d,64,174\n",
    ]
    for number, content in enumerate(contents):
        saved(tmp_path, content, f"{number}.csv")
    table = open_table(tmp_path, {"motor": engine.motor}).collect()
    assert table["h"].to_pylist() == ["171", "172", "173", "9", "8", "174"]


def test_lines_that_are_no_rows_become_findings(engine, tmp_path):
    lines = ["who;note;w", ";;kg", "a;x;1", ";;", 'b;"open;2', "c;y;3", 'd;15";4', "e;z;5", ";;", "Total;;10", ";;"]
    profile = ld.perfilar(saved(tmp_path, "\n".join(lines)), motor=engine.motor)
    notes = {note["tipo"]: note["lineas"] for note in profile.meta["lectura"]["avisos"]}
    assert notes == {
        "unidades": [2],
        "filas_sin_valores": [4],
        "filas_absorbidas": [6, 7],
        "pie": [10],
        "filas_vacias": [9, 11],
    }
    assert set(notes) - {*LOSSES, *SKIPPED} == {"filas_vacias"}
    found = dict(zip(profile.hallazgos.tipo_hallazgo, profile.hallazgos.n_afectados, strict=True))
    expected = {"fila_de_unidades": 1, "filas_sin_valores": 1, "filas_absorbidas": 2, "pie_de_archivo": 1}
    assert expected.items() <= found.items()
