"""A typed table gives the same figures and verdicts however it is saved, or a refusal that names the doubt."""

import csv
import datetime as dt
import json
import random
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest

import lupa_dist as ld

FIGURES = ["minimo", "maximo", "suma", "media", "mediana", "desvio", "minimo_fecha", "maximo_fecha", "mediana_fecha"]
NUMBERS, DATES = ["count", "net", "tax", "total", "kg"], ["start", "finish"]
RULES = ["net + tax = total", "start <= finish", "kg > 2.5", "count >= 1000", "net < 0", "count % 2 = 0"]
RULES += ["start > '2021-06-15'", "datediff(finish, start) > 30", "kg IS NULL", "ok", "count < total", "label < 'c'"]

# Separator, decimal mark, mark between thousands, date format, null and negative.
CONVENTIONS = [
    (",", ".", "", "%Y-%m-%d", "", "-{}"),
    (",", ".", ",", "%m/%d/%Y", "NA", "({})"),
    (",", ",", ".", "%d/%m/%Y", "", "-{}"),
    (";", ",", ".", "%d/%m/%Y", "", "-{}"),
    (";", ",", "\u00a0", "%d.%m.%Y", "N/A", "-{}"),
    ("\t", ".", "'", "%d-%b-%Y", "NULL", "{}-"),
    ("|", ",", "", "%m-%d-%Y", "", "-{}"),
]


def random_table(seed):
    """Small ones leave marks and orders in doubt more often."""
    draw = random.Random(seed)
    rows, most = draw.choice([3, 5, 40]), draw.choice([9, 9_000, 9_000_000])

    def column(make):
        return [None if row and draw.random() < 0.15 else make() for row in range(rows)]

    def day():
        return dt.date(draw.randint(2020, 2022), draw.randint(1, 12), draw.randint(1, 12 if seed % 3 == 0 else 28))

    net, tax = (column(lambda: Decimal(draw.randint(-most, most * 3)).scaleb(-2)) for _ in range(2))
    total = [None if None in pair else sum(pair) + (draw.random() < 0.2) for pair in zip(net, tax, strict=True)]
    columns = {"label": [draw.choice("abcde") * 2 for _ in range(rows)], "net": net, "tax": tax, "total": total}
    columns |= {"count": column(lambda: draw.randint(2, most)), "start": column(day), "finish": column(day)}
    columns["kg"] = column(lambda: Decimal(draw.randint(1000, 5000)).scaleb(-3))
    return pa.table(columns | {"ok": [draw.random() < 0.5 for _ in range(rows)]})


def as_csv(table, file, convention):
    separator, mark, group, date, null, negative = convention

    def cell(value):
        if isinstance(value, dt.date):
            return value.strftime(date)
        if value is None or isinstance(value, str | bool):
            return null if value is None else value
        digits = f"{abs(value):,}".translate({ord(","): group, ord("."): mark})
        return negative.format(digits) if value < 0 else digits

    with open(file, "w", newline="", encoding="utf-8") as stream:
        rows = [[cell(value) for value in row.values()] for row in table.to_pylist()]
        csv.writer(stream, delimiter=separator).writerows([table.column_names, *rows])
    return file


def as_workbook(table, file):
    book = openpyxl.Workbook()
    for row in [table.column_names, *(list(row.values()) for row in table.to_pylist())]:
        book.active.append(row)
    book.save(file)
    return file


def as_json_lines(table, file):
    def cell(value):
        return str(value) if isinstance(value, Decimal) else json.dumps(value, default=str)

    lines = (", ".join(f'"{name}": {cell(value)}' for name, value in row.items()) for row in table.to_pylist())
    file.write_text("".join(f"{{{line}}}\n" for line in lines))
    return file


def figures(data, **options):
    rows = ld.perfilar(data, diagnosticos=False, **options).metricas
    rows = rows[rows["metrica"].isin(FIGURES) & rows["columna"].isin(NUMBERS + DATES)]
    in_doubt = set(rows["columna"][rows["motivo"].fillna("").str.contains("`decimal`|`orden_fechas`")])
    return rows.dropna(subset="valor").set_index(["columna", "metrica"])["valor"].to_dict(), in_doubt


def verdicts(data, **options):
    core = ld.metricas_nucleo()
    instances = [core["ReglaIntegridadIntraEntidad"](regla=sql)("t", nombre_instancia=sql) for sql in RULES]
    instances += [core[name]()("t", column) for name in ("NoNulo", "AtributoDuplicado") for column in NUMBERS + DATES]
    measures = ld.medir(ld.modelo(*instances), data, **options).medidas
    return dict(zip(measures["metrica_instanciada"], measures["resultado"].fillna(-1), strict=True))


def assert_agrees(file, expected, settling, **options):
    wanted, wanted_verdicts = expected
    found, in_doubt = figures(file, **options)
    assert found == pytest.approx({key: value for key, value in wanted.items() if key[0] not in in_doubt}), file
    try:
        found_verdicts = verdicts(file, **options)
    except ld.ErrorOpcion as refusal:
        assert "Pass decimal" in str(refusal) or "Pass orden_fechas" in str(refusal)  # noqa: PT017
        in_doubt = True
    if in_doubt:
        assert settling, f"{file} leaves nothing in doubt"
        assert_agrees(file, expected, None, **options, **settling)
    else:
        assert found_verdicts == wanted_verdicts, file


def check_seed(seed, folder, conventions, **options):
    table = random_table(seed)
    expected = figures(table)[0], verdicts(table)
    for number, convention in enumerate(conventions):
        settling = {"decimal": convention[1], "orden_fechas": "mdy" if convention[3][1] == "m" else "dmy"}
        assert_agrees(as_csv(table, folder / f"{number}.csv", convention), expected, settling, **options)
    assert_agrees(as_workbook(table, folder / "t.xlsx"), expected, None, **options)
    assert_agrees(as_json_lines(table, folder / "t.jsonl"), expected, None, **options)


@pytest.mark.parametrize("seed", range(6))
def test_every_format_gives_the_figures_and_verdicts_of_the_frame(seed, tmp_path):
    check_seed(seed, tmp_path, CONVENTIONS)


def test_so_it_does_on_each_engine(engine, tmp_path):
    check_seed(100, tmp_path, CONVENTIONS[1:2], motor=engine.motor)
