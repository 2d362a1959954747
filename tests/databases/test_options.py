"""Caps, privacy, costs, and the types of each system."""

import json
import math
import re

import pyarrow as pa
import pytest

import lupa_dist as ld
from lupa_dist.databases.failures import QueryFailure
from lupa_dist.databases.spool import Spool
from lupa_dist.results.tables import plain
from tests.databases.support import AGGREGATES, FAST, audit, figures, gaps, watching

DOCUMENTS = (12345672, 41234563, 34567894, 23456783)


@pytest.fixture(scope="module")
def people(sqlite):
    columns = {"id": "INTEGER PRIMARY KEY", "x1": "TEXT", "x2": "INTEGER", "edad": "INTEGER", "nota": "TEXT"}
    rows = [
        (i, f"'u{i}@example.org'", DOCUMENTS[i % 4], 999 if i == 1 else 40, f"'{'n' * 100}'") for i in range(1, 301)
    ]
    sqlite.create("gente", columns, rows)
    return lambda **options: ld.perfilar_dbi(sqlite.url, "gente", **(FAST | options))


@pytest.mark.parametrize("block", ["con_muestra", "solo_agregados", "tabla_completa"])
def test_personal_values_show_in_no_block(people, block):
    found = people(bloque_muestra=block, columnas_personales=["nota"])
    shown = json.dumps(found.a_json())
    assert not [value for value in ("example.org", "nnnn", *map(str, DOCUMENTS)) if value in shown]
    assert [figures(found)["x2"][name] for name in ("moda", "frecuencia_moda", "media")] == [
        "[valor protegido]",
        75,
        None,
    ]
    assert (audit(found)["x2", "minimo"]["estado"], figures(found)["edad"]["maximo"]) == ("omitido_por_privacidad", 999)


def test_results_are_short_to_print_and_reports_mask_what_protection_left(people, sqlite, tmp_path):
    found = people(proteger_datos_personales=False, idioma="es")
    assert figures(found)["x2"]["maximo"] == max(DOCUMENTS)
    plan = ld.plan_perfilado_dbi(sqlite.url, "gente", idioma="es")
    for result, shown in ((found, "999"), (found.resumen_tabla, "999"), (plan, "mediana")):
        assert re.fullmatch(r"<\w+ 'gente': .{20,100}>", repr(result))
        page = ld.reportar(result, archivo=tmp_path / "r.html", sobrescribir=True).read_text()
        assert '<html lang="es">' in page
        assert f">{shown}<" in page
        for text in (page, result._repr_html_()):
            digits = re.sub(r"[.,]", "", text)
            assert not [value for value in ("exampleorg", *map(str, DOCUMENTS)) if value in digits]


def test_without_a_readable_sample_every_column_is_masked(people):
    before_the_sample = people(metricas="basicos").resumen_tabla.meta["n_consultas"] - 1
    found = people(metricas="basicos", max_consultas=before_the_sample)
    assert (found.perfil_muestra, figures(found)["edad"]["maximo"], figures(found)["edad"]["n_ceros"]) == (
        None,
        None,
        0,
    )
    unmasked = people(metricas="basicos", max_consultas=before_the_sample, proteger_datos_personales=False)
    assert figures(unmasked)["x2"]["maximo"] == max(DOCUMENTS)


def test_values_and_costly_modes_can_be_left_out(people):
    withheld = audit(people(incluir_valores=False, **AGGREGATES))
    states = [withheld["edad", name]["estado"] for name in ("moda", "mediana", "minimo", "maximo", "media")]
    assert states == ["omitido_por_privacidad"] * 4 + ["calculado"]
    cheap = audit(people(metricas="moda", politica_costo="por_cardinalidad", **AGGREGATES))
    assert [cheap[name, "moda"]["estado"] for name in ("id", "edad")] == ["omitido_por_costo", "calculado"]


@pytest.mark.parametrize(
    ("options", "cap", "rows"),
    [
        ({"muestra": 120, "max_celdas_muestra": 1000}, "muestra", [120]),
        ({"muestra": 120, "max_celdas_muestra": 100, "dialecto": "portable"}, "max_celdas_muestra", [20]),
        ({"max_bytes_muestra": 20_000}, "max_bytes_muestra", range(120, 140)),
        ({"muestra": 300, "max_celdas_muestra": math.inf}, None, [300]),
    ],
)
def test_the_tightest_cap_wins_and_is_declared(people, options, cap, rows):
    found = people(metricas="basicos", orden_muestra="id", **options)
    assert found.perfil_muestra.total_filas() in rows
    assert [gap["elemento"] for gap in plain(ld.cobertura(found))] == ([cap] if cap else [])
    assert ("calculado" in set(found.perfil_muestra.metricas["estado"])) == (cap is None)
    assert (figures(found)["id"]["maximo"], found.resumen_tabla.meta["muestreo"]["repetible"]) == (300, True)


def test_what_sql_ignores_is_degraded(people):
    found = people(sentinelas_numericos=[999], columnas=["edad"], idioma="es")
    assert [gap["motivo"] for gap in plain(ld.cobertura(found))] == ["Los agregados SQL ignoran sentinelas_numericos."]
    assert (figures(found)["edad"]["maximo"], found.perfil_muestra.columnas["maximo"][0]) == (999, 40)


def test_blocks_that_disagree_are_reported(postgres):
    postgres.create("dispar", {"x": "INTEGER"}, [(1,), (3,)])
    with watching(lambda sql: "LIMIT 1000001" in sql and postgres.run("UPDATE dispar SET x = 5 WHERE x = 3")):
        found = ld.perfilar_dbi(postgres.url, "dispar", metricas="basicos", **FAST)
    assert [gap["motivo"] for gap in gaps(found, "divergencia")] == [
        "`maximo` is 3 in SQL and 5 in the 2 rows fetched.",
        "`media` is 2 in SQL and 3 in the 2 rows fetched.",
    ]


def test_a_copy_past_its_budget_or_altered_gives_no_figure(people, tmp_path):
    found = people(universo="muestra_motor", muestra_motor=200, max_bytes_materializacion=2000)
    assert "does not fit in 2000 bytes" in audit(found)["edad", "media"]["motivo"]
    assert (figures(found)["edad"]["n"], figures(found)["edad"]["n_validos"], found.perfil_muestra) == (300, None, None)
    with (tmp_path / "copy").open("w+b") as file:
        spool = Spool(file, None)
        spool.write([pa.table({"x": [1, 2]})])
        assert [table.num_rows for table in spool.read()] == [2]
        file.seek(-12, 2)
        file.write(b"\7")
        with pytest.raises(QueryFailure, match="copia_alterada"):
            list(spool.read())


def test_slow_work_is_announced(people):
    limits = {f"umbral_segundos_aviso_{group}": 0 for group in ("distintos", "moda", "mediana")}
    with pytest.warns(ld.AvisoLupa) as notices:
        meta = people(**limits, **AGGREGATES).resumen_tabla.meta
    assert [str(notice.message).split(" are ")[0] for notice in notices] == [
        "The distinct counts",
        "The modes",
        "The medians",
    ]
    assert (meta["costo_moda"]["estado"], meta["costo_mediana"]["fuente"]) == ("estimado", "primer_lote")
    assert ld.sql_perfil(people(instrumentar=False, **limits, **AGGREGATES))["duracion_ms"].isna().all()


def test_spill_is_estimated_and_measured(postgres):
    postgres.run(
        "CREATE EXTENSION IF NOT EXISTS pg_stat_statements",
        "CREATE TABLE ancha AS SELECT md5(CAST(i AS text)) AS h FROM generate_series(1, 20000) i",
        "ANALYZE ancha",
    )
    options = {"metricas": "distintos", **AGGREGATES}
    with pytest.warns(ld.AvisoLupa, match="spill to disk"):
        tight = ld.perfilar_dbi(postgres.url + "?options=-c%20work_mem%3D64kB", "ancha", **options).resumen_tabla.meta
    roomy = ld.perfilar_dbi(postgres.url, "ancha", **options).resumen_tabla.meta
    assert (tight["estimacion_derrame"]["columnas"], tight["derrame"]["derramo"]) == (["h"], True)
    assert (roomy["estimacion_derrame"]["columnas"], roomy["derrame"]["bloques_temporales"]) == ([], 0)
    plan = ld.plan_perfilado_dbi(postgres.url, "ancha", **options)
    assert (plan.filas, plan.filas_leidas, plan.ordenaciones_completas, plan.magnitud) == (20000, 40000, 1, "baja")
    assert plan.total == roomy["n_consultas"]


@pytest.mark.parametrize("system", ["postgresql", "duckdb"])
def test_nan_is_missing_and_infinities_stay_out_of_the_figures(database, system):
    db = database(system)
    db.create("rara", {"x": "REAL"}, [(f"'{v}'",) for v in ("NaN", "NaN", "Infinity", "-Infinity", 1, 2, 6)])
    found = ld.perfilar_dbi(db.url, "rara", **FAST)
    names = ("n_faltantes", "n_distintos", "minimo", "maximo", "media", "mediana", "n_negativos")
    assert [figures(found)["x"][name] for name in names] == [2, 5, 1, 6, 3, 2, 0]
    assert ld.cobertura(found).empty


TYPES = {
    "postgresql": {
        "boolean": ("true", "true"),
        "timestamptz": ("'2024-03-01 22:30:00-03'", "2024-03-02T01:30:00Z"),
        "date": ("'infinity'", "9999-12-31"),
        "time": ("'10:20:30'", "10:20:30"),
        "numeric": ("1.25", "1.25"),
        "numeric(30, 2)": ("'1234567890123456789012.5'", "1234567890123456789012.50"),
        "money": ("12.5", "12.5000"),
        "char(5)": ("'ab'", "ab"),
        "uuid": (f"'{'0' * 32}'", "00000000-0000-0000-0000-000000000000"),
        "json": ("'{\"a\": 1}'", '{"a": 1}'),
        "integer[]": ("'{1,2}'", "{1,2}"),
        "interval": ("'2 days'", "2 days"),
        "bytea": ("'ab'", "0x6162"),
    },
    "mysql": {
        "bigint unsigned": (2**64 - 1, str(2**64 - 1)),
        "bit(3)": (5, "5"),
        "year": (2024, "2024"),
        "float": (0.5, "0.5"),
        "datetime(3)": ("'2024-03-01 22:30:00.5'", "2024-03-01T22:30:00.5"),
        "time": ("'30:00:00'", "108000.000000"),
        "enum('z', 'a')": ("'z'", "z"),
        "varchar(5) character set latin1": ("'ñu'", "ñu"),
        "blob": ("'ab'", "0x6162"),
    },
    "duckdb": {
        "boolean": ("true", "true"),
        "timestamptz": ("'2024-03-01 22:30:00-03'", "2024-03-02T01:30:00Z"),
        "ubigint": (2**64 - 1, str(2**64 - 1)),
        "hugeint": (7, "7"),
        "integer[]": ("[1, 2]", "[1, 2]"),
        "struct(a integer)": ("{'a': 1}", "{'a': 1}"),
        "blob": ("'ab'", "0x6162"),
    },
    "sqlite": {
        "": (1.5, "1.5"),
        "boolean": (1, "1"),
        "datetime": ("'2024-03-01'", "2024-03-01"),
        "blob": ("x'6162'", "0x6162"),
    },
}


def test_the_types_of_each_system(db):
    cases = TYPES["mysql" if db.mysql else db.name]
    row = [literal for literal, _ in cases.values()]
    db.create("tipos", {f"c{i}": kind for i, kind in enumerate(cases)}, [row, row, ["NULL"] * len(row)])
    for options in ({"bloque_muestra": "tabla_completa"}, {"universo": "muestra_motor", "muestra_motor": 9}):
        found = ld.perfilar_dbi(db.url, "tipos", proteger_datos_personales=False, **options, **FAST)
        assert [gap for gap in plain(ld.cobertura(found)) if gap["bloque"] != "colacion"] == []
        modes = ld.columnas(found)["moda"].tolist()
        assert modes == [mode for _, mode in cases.values()] == found.perfil_muestra.columnas["moda"].tolist()


@pytest.mark.parametrize(
    ("system", "kind", "good", "stray"),
    [("sqlite", "INTEGER", "5", "S/D"), ("mariadb", "DATE", "2024-01-02", "0000-00-00")],
)
def test_a_value_outside_its_declared_type_is_read_as_text(database, system, kind, good, stray):
    db = database(system)
    db.create("mezcla", {"x": kind}, [(f"'{good}'",)] * 150 + [(f"'{stray}'",)])
    for block in ("con_muestra", "tabla_completa"):
        found = ld.perfilar_dbi(db.url, "mezcla", bloque_muestra=block, **FAST)
        assert found.perfil_muestra.frecuencias["valor"].tolist() == [good, stray]
        assert (figures(found)["x"]["n_distintos"], figures(found)["x"]["media"]) == (
            2,
            5 if system == "sqlite" else None,
        )


def test_geometries_are_read_as_ewkb(server):
    if not server.mysql:
        server.run("CREATE EXTENSION IF NOT EXISTS postgis")
    server.create("lugares", {"punto": "geometry"}, [("ST_GeomFromText('POINT(1 2)', 3857)",)])
    (piece,) = ld.tabla_dbi(server.url, "lugares").parts[0].read([0])
    assert piece[0][0].as_py().hex() == "0101000020110f0000000000000000f03f0000000000000040"
    found = ld.perfilar_dbi(server.url, "lugares", **AGGREGATES)
    assert (figures(found)["punto"]["n_distintos"], audit(found)["punto", "moda"]["estado"]) == (1, "no_aplica")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metricas": "modas"}, "Did you mean 'moda'"),
        ({"tamano_lote": 3}, "Unknown option"),
        ({"universo": "muestra_motor"}, "together"),
        ({"orden_muestra": "id; DROP TABLE gente"}, "no column called"),
        ({"columnas_personales": ["notas"], **AGGREGATES}, "nota"),
        ({"almacen": "perfiles"}, "whole tables"),
    ],
)
def test_wrong_options_are_refused(people, options, cause):
    with pytest.raises(ld.ErrorOpcion, match=cause):
        people(**options)
