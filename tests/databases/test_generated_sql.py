"""SQL Server, Oracle and BigQuery: no server is run, so the SQL is compared with literals and parsed."""

from dataclasses import replace

import pytest
import sqlglot

import lupa_dist as ld
from lupa_dist.databases import catalogue, session
from lupa_dist.databases.columns import describe_column
from lupa_dist.databases.flavours import FLAVOURS
from lupa_dist.databases.names import name_parts
from lupa_dist.databases.statements import Statements
from tests.databases.support import FAST, audit, figures

SYSTEMS = {
    "mssql": ("tsql", "FLOAT", "NVARCHAR(9)"),
    "oracle": ("oracle", "BINARY_DOUBLE", "VARCHAR2(9 CHAR)"),
    "bigquery": ("bigquery", "FLOAT64", "STRING"),
}
NAME = 'a]"b; --'


def _parts(system, limit=None):
    flavour = FLAVOURS[system]
    _, number, text = SYSTEMS[system]
    statements = Statements(flavour, flavour.relation(["s", "t"]), limit or flavour.limit)
    return statements, describe_column(flavour, NAME, number), describe_column(flavour, "y", text)


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_statement_parses_as_one_query_on_the_named_columns(system):
    statements, number, text = _parts(system)
    both = [number, text]
    queries = [
        statements.flat(both, ["validos", "basicos", "desvio"], "nativa"),
        statements.flat(both, ["desvio"], "dos_pasadas"),
        *(statements.distinct(both, form) for form in ("exacta", "aproximada_motor")),
        *(statements.median([number], form) for form in ("ventana", "aproximada_motor")),
        statements.mode(number, "agrupacion_con_total"),
    ]
    others = [statements.rows(both, 5, [statements.flavour.random]), statements.boundaries(number, 9)]
    for sql in [query.sql for query in queries] + others:
        # The parser does not know this documented predicate of Oracle's.
        (tree,) = sqlglot.parse(sql.replace("IS NOT NAN", "IS NOT NULL"), read=SYSTEMS[system][0])
        assert NAME in {column.name for column in tree.find_all(sqlglot.exp.Column)}
        assert {(table.db, table.name) for table in tree.find_all(sqlglot.exp.Table)} == {("s", "t")}


@pytest.mark.parametrize(
    ("system", "limit", "expected"),
    [
        ("mssql", None, "SELECT TOP 5 [y] AS lupa_0 FROM [s].[t] ORDER BY NEWID()"),
        ("oracle", None, 'SELECT "y" AS lupa_0 FROM "s"."t" ORDER BY DBMS_RANDOM.VALUE FETCH FIRST 5 ROWS ONLY'),
        (
            "oracle",
            "rownum",
            'SELECT * FROM (SELECT "y" AS lupa_0 FROM "s"."t" ORDER BY DBMS_RANDOM.VALUE) WHERE ROWNUM <= 5',
        ),
        ("bigquery", None, "SELECT `y` AS lupa_0 FROM `s`.`t` ORDER BY RAND() LIMIT 5"),
    ],
)
def test_row_limits(system, limit, expected):
    statements, _, text = _parts(system, limit)
    assert statements.rows([text], 5, [statements.flavour.random]) == expected


def test_sql_server_counts_in_64_bits_and_averages_integers_as_floats():
    statements, _, _ = _parts("mssql")
    sql = statements.flat([describe_column(statements.flavour, "n", "INTEGER")], ["basicos", "desvio"], "nativa").sql
    assert all(piece in sql for piece in ("COUNT_BIG(*)", "AVG(CAST([n] AS FLOAT))", "STDEV(CAST([n] AS FLOAT))"))
    assert "COUNT(" not in sql


def test_an_unknown_system_is_reflected_and_probed(sqlite, monkeypatch):
    """SQLite, taken for a system that first tries TOP, STDDEV_SAMP and PERCENTILE_CONT."""
    unknown = replace(
        FLAVOURS["oracle"], name="otro", dual="", limit="top", read_only=None, as_double="CAST({} AS REAL)"
    )
    monkeypatch.setattr(session, "flavour_of", lambda dialect: unknown)
    assert "otro" not in catalogue._QUERIES
    sqlite.create("generica", {"k": "INTEGER PRIMARY KEY", "t": "VARCHAR(3)"}, [(1, "'a'"), (2, "'a'"), (6, "'b'")])
    found = ld.perfilar_dbi(sqlite.url, "generica", **FAST)
    assert (found.resumen_tabla.meta["dialecto"], found.resumen_tabla.meta["clave"]["columnas"]) == ("limit", ["k"])
    assert (figures(found)["k"]["mediana"], figures(found)["t"]["moda"]) == (2, "a")
    assert audit(found)["k", "desvio"]["estado"] == "calculado"


def test_requirements_say_what_was_not_run():
    table = ld.requisitos_motor().set_index("motor")
    assert len(table) == 12
    assert table.index[table["estado_prueba"] == "no_ejecutado"].tolist() == [
        "sql_server",
        "oracle_12c",
        "oracle_11",
        "bigquery",
    ]
    assert table.loc["sqlite", "instalado"]
    with pytest.raises(ld.ErrorOpcion, match="postgresql"):
        ld.requisitos_motor("postgres")


def test_table_names():
    assert name_parts('[a.b]."c""d".`e`') == ("a.b", 'c"d', "e")
    assert name_parts('o"brien; --') == ('o"brien; --',)
    for wrong in ("", "a.", "a..b", "a.b.c.d", 3):
        with pytest.raises(ld.ErrorOpcion):
            name_parts(wrong)
