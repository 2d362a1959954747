"""A database through the command line, a collection and the catalogue job."""

import json

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import lupa_dist as ld
from lupa_dist import cli
from lupa_dist.cli.commands.perfilar import command
from lupa_dist.jobs.catalogue import ejecutar_catalogo
from lupa_dist.results.tables import plain


@pytest.fixture(scope="module")
def url(postgres):
    postgres.run(
        'CREATE SCHEMA "mi tienda"',
        'CREATE TABLE "mi tienda"."a.b" AS SELECT i AS id, NULLIF(i % 4, 0) AS x FROM generate_series(1, 8) i',
        'COMMENT ON COLUMN "mi tienda"."a.b".x IS \'Resto\'',
        'CREATE TABLE "mi tienda".pares AS SELECT 2 * (i % 2 + 1) AS id FROM generate_series(1, 3) i',
        'CREATE TABLE "mi tienda".cerrada (x integer)',
    )
    return postgres.user("tienda", 'USAGE ON SCHEMA "mi tienda"', 'SELECT ON "mi tienda"."a.b", "mi tienda".pares')


TABLES = ['mi tienda."a.b"', "mi tienda.pares", "mi tienda.cerrada", "mi tienda.ninguna"]


def test_the_command(url, tmp_path):
    def run(*flags):
        return CliRunner().invoke(command, [url, "--tabla", TABLES[0], *flags], catch_exceptions=False).stdout

    summary = json.loads(run("--json", "--metricas", "validos,basicos"))["resumen_tabla"]
    assert [(row["n_faltantes"], row["media"], row["moda"]) for row in summary["columnas"]] == [
        (0, 4.5, None),
        (2, 2, None),
    ]
    assert json.loads(run("--plan"))["total"] > summary["meta"]["n_consultas"]
    printed = run("--html", str(tmp_path / "r.html"))
    assert "8 rows" in printed
    page = (tmp_path / "r.html").read_text()
    assert "Resto" in page
    assert "s3cr3t" not in printed + page


def test_the_gate_judges_the_fetched_rows_and_fails_on_what_was_not_read(url, capsys):
    def status(*flags):
        return cli.run(["perfilar", url, *flags]), capsys.readouterr().err

    assert status("--tabla", TABLES[1], "--clave", "id")[0] == 0
    for flags, code, cause in (
        (("--tabla", TABLES[1], "--clave", "id"), 1, "clave"),
        (("--tabla", TABLES[2]), 1, "may not read"),
        (("--tabla", TABLES[3]), 2, "no table or view"),
        (("--tabla", TABLES[0], "--bloque-muestra", "solo_agregados"), 2, "need rows"),
        ((), 2, "needs --tabla"),
    ):
        found, said = status(*flags, "--fallar-en", "error")
        assert (found, cause in said, "s3cr3t" in said) == (code, True, False), said


def test_a_collection_over_a_connection(url):
    collection = ld.coleccion(url, TABLES)
    found = ld.perfilar_coleccion(collection, diagnosticos=False, estrategia_distintos="omitida")
    assert [(row["n_filas"], row["prop_faltantes_maxima"]) for row in plain(ld.columnas(found))] == [(8, 0.25), (3, 0)]
    reasons = {row["tabla"]: row["motivo"] for row in plain(ld.cobertura(found)) if row["alcance"] == "tabla"}
    assert "may not read" in reasons["cerrada"]
    assert "no table or view" in reasons["ninguna"]
    related = ld.relaciones_coleccion(collection, [(TABLES[0], TABLES[1])]).relaciones
    assert ("id", "id") in zip(related["columna_tabla1"], related["columna_tabla2"], strict=True)
    assert "s3cr3t" not in json.dumps(plain(found)) + repr(collection)


def test_the_catalogue_job_on_a_database(url, tmp_path, monkeypatch):
    monkeypatch.setenv("LUPA_BASE", url)
    in_place = {"tabla": TABLES[1], "opciones": {"bloque_muestra": "con_muestra"}}
    conf = {"almacen": tmp_path, "conexion_env": "LUPA_BASE", "tablas": [TABLES[0], in_place, TABLES[2]]}
    rows = plain(ejecutar_catalogo(conf).tablas)
    names = ("estado", "n_filas", "n_filas_duplicadas", "n_campos_documentados")
    assert [[row[name] for name in names] for row in rows] == [
        ["perfilada", 8, 0, 1],
        ["perfilada", 3, 2, 0],
        ["fallida", None, None, None],
    ]
    stored = "".join(str(pq.read_table(file).to_pylist()) for file in tmp_path.rglob("*.parquet"))
    assert "postgresql://127.0.0.1" in stored
    assert "s3cr3t" not in stored
