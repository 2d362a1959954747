"""The default plan changes spelling, never meaning, and gives a CSV file its types."""

import datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lupa_dist as ld
from lupa_dist.columns.notation import Notation
from tests.cleanup.tables import empty_plan

DIAGNOSTICS = ["faltantes_disfrazados", "tipo_declarado_distinto", "numero_como_texto", "controles_invisibles"]
DIAGNOSTICS += ["espacios_sobrantes", "codificacion_rota", "nombres_columnas_problematicos"]

WAITING = {
    "zone": (["APAC", "EMEA", "NA", "LATAM", "APAC"], "can be a value"),
    "state": (["al", "nc", "sd", "tx", "ny"], "can be a value"),
    "given": (["Ana", "Nan", "Eva", "Luz", ""], "can be a value"),
    "result": (["-"] * 5, "can be a value"),
    "cases": (["3", "NONE", "7", "12", "1"], "can mean zero"),
    "weight": (["3 kg", "4 kg", "5 kg", "6 kg", "7 kg"], "drops a unit"),
    "share": (["3%", "4%", "5%", "6%", "7%"], "drops a unit"),
    "price": (["$3", "$4", "$5", "$6", "$7"], "drops a currency"),
    "local": ([f"2020-01-0{day}T23:30:00-03:00" for day in range(1, 6)], "offsets"),
    "side": (["N", "S", "N", "S", "N"], "can be codes"),
    "country": (["NO"] * 5, "can be codes"),
    "a": (["1.10", "1.2", "1.9", "1.11", "2.0"], "versions"),
    "b": (["12E3", "45E1", "9E2", "7733", "1204"], "versions"),
    "app_version": (["1.1", "1.2", "1.3", "2.1", "2.4"], "name says"),
    "codigo_postal": (["11300", "11200", "N/A", "15000", "11300"], "name says"),
    "order_id": (["20200115", "20200216", "20200317", "20200418", "20200115"], "name says"),
    "grade": (["5-", "4", "3-", "2", "4"], "a grade"),
    "band": (["18-", "25", "100", "30", "40"], "a range"),
    "rank": (["(1)", "(2)", "3", "4", "5"], "a note"),
    "amount": (["20110101", "19991112", "20100303", "20050505", "20110101"], "are a date"),
    "plan": (["1.10", "1.20", "2.10", "1.35", "1.10"], "versions"),
    "likert": (["1", "2", "SD", "4", "5"], "can mean zero"),
    "surname": (["Null", "Nan", "Na", "Nan", "0"], "can be a value"),
    "region": (["NA", "NA", "NA", "NA", "1"], "can be a value"),
    "director": (["BÌ©la Tarr", "FranÌ¤ois", "Ana", "Eva", "Luz"], "wrong guess"),
    "outline": (["Total", "  Men", "    Boys", "  Women", "    Girls"], "indented"),
    "tags": (["red\x1fblue", "red", "1990\x1e2000", "green", "blue"], "part two words"),
    "cost ($)": ([1, 2, 3, 4, 5], None),
}


def default_plan(data, **options):
    return ld.planificar_limpieza(ld.perfilar(data, diagnosticos=DIAGNOSTICS, **options), data, **options)


def test_what_may_be_a_value_waits_and_the_plan_says_why(engine):
    columns = {name: values for name, (values, _) in WAITING.items()}
    frame = engine.frame(columns, 1)
    plan = default_plan(frame)
    assert not plan["aplicar"].any()
    reasons = plan.acciones.fillna({"columna": ""}).groupby("columna")["justificacion"].sum()
    assert [name for name, (_, why) in WAITING.items() if why and why not in reasons[name]] == []
    assert "would lose a sign" in reasons[""]
    chosen = ld.aplicar(plan.activar(columna=["zone", "share", "side"]), frame).datos
    assert engine.collect(chosen).to_pydict() == columns | {
        "zone": ["APAC", "EMEA", None, "LATAM", "APAC"],
        "share": [0.03, 0.04, 0.05, 0.06, 0.07],
        "side": [False, True, False, True, False],
    }


SOURCE = """id;importe;nota;alta;hora;activo;grande;fino;zip;baja
1;1.234,50;a b;13/01/2020;2020-01-01T10:00:00Z;Yes;12345678901234567890;0,12345678901234567891;01234;13/01/20
2;(7,25);"x;y";02/03/2020;2020-01-01T11:00:00Z;No;98765432109876543210;1,5;90210;14/01/20
3;N/A;N/A;NULL;2020-01-01T12:00:00Z;yes;1;2;00501;15/01/20
"""


def test_the_copy_of_a_csv_file_has_exact_types(engine, tmp_path):
    (file := tmp_path / "a.csv").write_text(SOURCE)
    profile = ld.perfilar(file, diagnosticos=DIAGNOSTICS)
    plan = ld.planificar_limpieza(profile, file)
    ld.aplicar(plan, file, motor=engine.motor, salida=tmp_path / "b.parquet")
    copy = pq.read_table(tmp_path / "b.parquet")
    assert copy.to_pydict() == {
        "id": [1, 2, 3],
        "importe": [1234.5, -7.25, None],
        "nota": ["a b", "x;y", "N/A"],
        "alta": [datetime.date(2020, 1, 13), datetime.date(2020, 3, 2), None],
        "hora": [datetime.datetime(2020, 1, 1, hour, tzinfo=datetime.UTC) for hour in (10, 11, 12)],
        "activo": [True, False, True],
        "grande": [Decimal("12345678901234567890"), Decimal("98765432109876543210"), Decimal(1)],
        "fino": [Decimal("0.12345678901234567891"), Decimal("1.5"), Decimal(2)],
        "zip": ["01234", "90210", "00501"],
        "baja": ["13/01/20", "14/01/20", "15/01/20"],
    }
    assert (copy["id"].type, copy["importe"].type) == (pa.int64(), pa.float64())
    assert {Notation.of(field) for field in copy.schema} == {Notation()}
    ld.aplicar(plan, file, motor=engine.motor, salida=tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text().splitlines()[1:] == [
        "1,1234.50,a b,2020-01-13,2020-01-01T10:00:00Z,Yes,12345678901234567890,0.12345678901234567891,01234,13/01/20",
        '2,-7.25,"x;y",2020-03-02,2020-01-01T11:00:00Z,No,98765432109876543210,1.5,90210,14/01/20',
        "3,,N/A,,2020-01-01T12:00:00Z,yes,1,2,00501,15/01/20",
    ]


def test_declared_markers_start_on_and_travel_in_the_file(engine, tmp_path):
    data = pa.table({"city": ["Salto", "??", "NA"], "n": ["1.250", "?? ", "3.125"], "other": ["a", "b", "c"]})
    profile = ld.perfilar(data, diagnosticos=DIAGNOSTICS, valores_nulos=["??"], decimal=",")
    file = ld.planificar_limpieza(profile, data).guardar(tmp_path / "plan.yaml")
    later = engine.frame(data.set_column(2, "other", [["??", "b", "c"]]), 1)
    assert engine.collect(ld.aplicar(file, later, valores_nulos={"other": "c"}).datos).to_pydict() == {
        "city": ["Salto", None, "NA"],
        "n": [1250, None, 3125],
        "other": [None, "b", None],
    }


def test_markers_declared_for_one_column_stay_there_and_can_be_switched_off():
    data = pa.table({"a": ["x", "NA"], "b": ["y", "NA"]})
    plan = default_plan(data, valores_nulos={"a": ["NA"]})
    assert ld.aplicar(plan, data).datos.to_pydict() == {"a": ["x", None], "b": ["y", "NA"]}
    assert ld.aplicar(plan.desactivar(), data).datos.equals(data)


def test_a_default_conversion_fails_on_later_data_that_would_have_made_it_wait(engine):
    utc = ["2020-01-01T10:00:00Z", "2020-01-02T10:00:00Z"]
    plan = default_plan(pa.table({"n": ["1,5", "2,25"], "v": ["1.1", "1.2"], "f": ["yes", "no"], "t": utc}))
    assert plan["aplicar"].tolist() == [True] * 4
    later = {"n": ["1,5 kg", "2"], "v": ["1.10", "1.2"], "f": ["N", "S"], "t": [utc[0], "2020-01-01T10:00:00+02:00"]}
    errors = ld.aplicar(plan, engine.frame(later)).registro["error"]
    assert errors.str.contains("may change a meaning").tolist() == [True] * 4


def test_added_actions_follow_the_file_and_take_the_place_of_its_default_conversions(engine, tmp_path):
    (file := tmp_path / "a.csv").write_text("sexo;area;precio\n1;1,75;$1.250\n2;2,25;$3.000\n")
    plan = default_plan(file).agregar("convertir_numero_regional", "area")
    plan.agregar("convertir_numero_regional", "precio")
    plan.agregar("convertir_segun_diccionario", "sexo", diccionario={"1": "m", "2": "f"})
    copy = engine.collect(ld.aplicar(plan, file, motor=engine.motor).datos)
    assert copy.to_pydict() == {"sexo": ["m", "f"], "area": [1.75, 2.25], "precio": [1250.0, 3000.0]}


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["0.10000000000000001", "2.5"], {}, [0.1, 2.5]),
        (
            ["0.12345678901234567", "98765432.123456789"],
            {},
            [Decimal("0.12345678901234567"), Decimal("98765432.123456789")],
        ),
        (["1", "1.0", "2.5"], {}, [1.0, 1.0, 2.5]),
        (["1,250", "3.5", "4"], {}, [1250.0, 3.5, 4.0]),
        (["1" * 40, "2"], {}, None),
        (["+59899123456", "+59899123457", "+59899123456"], {}, None),
        (["1.250", "3.125"], {}, None),
        (["13/01/50", "02/03/68"], {"orden_fechas": "dmy"}, None),
        (pa.array(["4", "6", "4"]).dictionary_encode(), {}, None),
    ],
)
def test_a_default_conversion_is_exact_or_waits(values, options, expected):
    data = pa.table({"x": values})
    copy = ld.aplicar(default_plan(data, **options), data).datos
    assert copy["x"].to_pylist() == (expected or data["x"].to_pylist())


def test_typed_values_are_written_to_csv_without_padding(tmp_path):
    data = pa.table({"t": [datetime.datetime(2020, 1, 1, 10), None], "x": [12345678901.5, None], "s": ["", None]})
    ld.aplicar(empty_plan(data), data, salida=tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == 't,x,s\n2020-01-01 10:00:00,12345678901.5,""\n,,\n'


WITHOUT_NEWER_PARAMETERS = """
version_plan: 1
columnas_protegidas: []
acciones:
- {id_accion: a, aplicar: true, estrategia: convertir_ausencias_textuales, columna: x,
   parametros: {clases: [blanco, ausencia, ausencia_o_codigo]}}
- {id_accion: b, aplicar: true, estrategia: convertir_numero_regional, columna: x,
   parametros: {tipo: doble, convencion: decimal_coma}}
- {id_accion: c, aplicar: true, estrategia: convertir_tipo, columna: y, parametros: {tipo: entero}}
esquema: [{columna: x, tipo: texto}, {columna: y, tipo: texto}]
"""


def test_a_saved_plan_applies_what_it_has_on(tmp_path):
    (file := tmp_path / "plan.yaml").write_text(WITHOUT_NEWER_PARAMETERS)
    copy = ld.aplicar(file, pa.table({"x": ["$ 1.000,5", "none"], "y": ["1", "2"]})).datos
    assert copy.to_pydict() == {"x": [1000.5, None], "y": [1, 2]}


def cleaned(file, name):
    ld.aplicar(default_plan(file), file, salida=file.with_name(name))
    return file.with_name(name)


def test_codes_and_lists_of_a_csv_file_stay_text(tmp_path):
    texts = {
        "python": ["3.10", "3.11", "3.12", "3.13"],
        "months": ["2024.09", "2024.10", "2024.11", "2025.01"],
        "month": ["2024.10"] * 4,
        "weeks": ["2024.29", "2024.30", "2024.40", "2024.52"],
        "invoices": ["7.2020", "153.2020", "12.2021", "40.2021"],
        "systems": ["22.04", "22.10", "24.04", "20.04"],
        "runtimes": ["3.10", "3.12", "3.13", "3.13"],
        "builds": ["1.10", "2.0", "1.11", "2.0"],
        "dx": ["250.00", "401.10", "272.40", "530.81"],
        "host": ["192.168.100.100", "192.168.100.101"] * 2,
        "choices": ["1,2", "3,4", "2,5", "4"],
        "zone": ["NA"] * 4,
    }
    numbers = {"price": ["3.10", "3.25", "3.50", "3.99"], "area": ["0,50", "1,05", "2,00", "3,10"]}
    numbers |= {"gold": ["2024.10", "2031.55", "1999.80", "2001.00"], "ratio": ["1.02", "1.10", "1.07", "1.15"]}
    rows = zip(*(texts | numbers).values(), strict=True)
    (file := tmp_path / "a.csv").write_text("\n".join(map(";".join, [texts | numbers, *rows])))
    copy = pq.read_table(cleaned(file, "b.parquet")).to_pydict()
    assert copy == texts | {name: [float(each.replace(",", ".")) for each in numbers[name]] for name in numbers}
    reasons = {
        row["columna"]: row["justificacion"] for row in default_plan(file).records() if "tipo" in row["parametros"]
    }
    assert "2024.10 would become 2024.1" in reasons["months"]
    assert "keeps no last zero" in reasons["ratio"]


def test_a_csv_copy_reads_back_with_the_same_values(tmp_path):
    (file := tmp_path / "a.csv").write_text("k;a;b\nx;1.250;2,5\ny;3.500;3,5\nz;-;1,05\nw;12.125;2\nv;750;3\n")
    sums = ld.perfilar(cleaned(file, "b.csv"), diagnosticos=False).columnas["suma"]
    assert sums.dropna().tolist() == [17625, 12.05]


def test_a_column_with_no_name_is_cleaned(tmp_path):
    (file := tmp_path / "a.csv").write_text(",a\n0,x\n1,y\n")
    assert list(pq.read_table(cleaned(file, "b.parquet")).to_pydict().values()) == [[0, 1], ["x", "y"]]


def test_typed_numbers_of_a_sheet_convert_and_its_text_keeps_a_last_zero(tmp_path):
    book = openpyxl.Workbook()
    for row in [["v", "plan"], [1.125, "1.10"], [2.5, "1.20"], [3, "2.10"], ["4.25", "2.35"]]:
        book.active.append(row)
    book.save(file := tmp_path / "a.xlsx")
    copy = pq.read_table(cleaned(file, "b.parquet")).to_pydict()
    assert copy == {"v": [1.125, 2.5, 3, 4.25], "plan": ["1.10", "1.20", "2.10", "2.35"]}
