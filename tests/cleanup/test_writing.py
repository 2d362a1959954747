"""Writing the copy, the changes and the log, from Python and from the command line."""

import csv
import json
import signal
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

import lupa_dist as ld
from lupa_dist.cli import run
from tests.cleanup.tables import empty_plan
from tests.support import open_table

DATA = pa.table({"id": [1, 2, 3], "mi texto": ["a ", "b", "=1+1 "]})
CLEAN = {"id": [1, 2, 3], "mi texto": ["a", "b", "=1+1"]}


@pytest.fixture(scope="module")
def plan():
    return empty_plan(DATA, clave="id").agregar("recortar_espacios", "mi texto")


def read(path):
    return open_table(path, {"motor": "dask"}).collect()


def test_the_copy_the_changes_and_the_log_go_to_delta(engine, plan, tmp_path):
    places = {name: tmp_path / name for name in ("salida", "destino_cambios", "destino_registro")}
    frame = engine.frame(DATA, 1)
    ld.aplicar(plan, frame, **places)
    assert read(places["salida"]).sort_by("id").to_pydict() == CLEAN
    changes = read(places["destino_cambios"]).sort_by("id").select(["id", "antes", "despues"])
    assert changes.to_pydict() == {"id": [1, 3], "antes": ["a ", "=1+1 "], "despues": ["a", "=1+1"]}
    assert read(places["destino_registro"])["n_cambiadas"].to_pylist() == [2]
    with pytest.raises(ld.ErrorAlmacen, match="sobrescribir"):
        ld.aplicar(plan, frame, salida=places["salida"])
    ld.aplicar(plan.copiar().agregar("normalizar_nombres"), frame, salida=places["salida"], sobrescribir=True)
    assert read(places["salida"]).sort_by("id").to_pydict() == {"id": CLEAN["id"], "mi_texto": CLEAN["mi texto"]}
    assert DeltaTable(places["salida"]).version() == 1


@pytest.mark.slow
def test_spark_writes_named_tables_and_reads_what_dask_wrote(spark, plan, tmp_path):
    ld.aplicar(plan, DATA, salida=tmp_path / "dask")
    frame = spark.read.format("delta").load(str(tmp_path / "dask"))
    with pytest.raises(ld.ErrorAlmacen, match="is the source"):
        ld.aplicar(plan, frame, salida=tmp_path / "dask", sobrescribir=True)
    try:
        ld.aplicar(plan, frame, salida="default.limpia")
        assert sorted(row[1] for row in spark.table("default.limpia").collect()) == sorted(CLEAN["mi texto"])
        with pytest.raises(ld.ErrorAlmacen, match="is the source"):
            ld.aplicar(plan, "limpia", salida="DEFAULT.`limpia`", sobrescribir=True)
    finally:
        spark.sql("DROP TABLE IF EXISTS default.limpia")


def test_files_are_written_whole_and_formulas_stay_text(engine, plan, tmp_path):
    data = pa.table({"id": range(5), "mi texto": ["=1+1 ", "-1,5", "", None, 'a"\nb']})
    with pytest.warns(ld.AvisoLupa, match="1 CSV cells"):
        ld.aplicar(plan, data, motor=engine.motor, salida=tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        assert [row[1] for row in csv.reader(file)] == ["mi texto", "'=1+1", "-1,5", "", "", 'a"\nb']
    assert [file.name for file in tmp_path.iterdir()] == ["a.csv"]


def test_parquet_and_unguarded_csv(plan, tmp_path):
    ld.aplicar(plan, DATA, salida=tmp_path / "a.parquet")
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == CLEAN
    with pytest.raises(ld.ErrorAlmacen, match="sobrescribir"):
        ld.aplicar(plan, DATA, salida=tmp_path / "a.parquet")
    ld.aplicar(plan, DATA, salida=tmp_path / "a.tsv", proteger_formulas=False)
    assert read(tmp_path / "a.tsv")["mi texto"].to_pylist() == CLEAN["mi texto"]


def test_the_source_is_never_a_destination(plan, tmp_path):
    import dask.dataframe as dd

    folder = tmp_path / "datos"
    folder.mkdir()
    pq.write_table(DATA, file := folder / "part-0.parquet")
    (tmp_path / "enlace").symlink_to(folder)
    before = file.read_bytes()
    inside = [folder, file, folder / "otra", folder / "b.parquet", tmp_path / "enlace" / "x", folder / ".." / "datos"]
    cases = [(folder, place) for place in [*inside, tmp_path]]
    cases += [(f"{folder}/*.parquet", folder / "b.parquet"), (dd.read_parquet(folder), file), (file, f"file://{file}")]
    for source, place in cases:
        with pytest.raises(ld.ErrorAlmacen, match="is the source"):
            ld.aplicar(plan, source, salida=place, sobrescribir=True)
    with pytest.raises(ld.ErrorAlmacen, match="not a Delta table"):
        ld.aplicar(plan, DATA, salida=folder, sobrescribir=True)
    with pytest.raises(ld.ErrorAlmacen, match="one place"):
        ld.aplicar(plan, DATA, salida=tmp_path / "x", destino_registro=tmp_path / "x")
    ld.aplicar(plan, file, salida=tmp_path / "datos2")
    assert (list(folder.iterdir()), file.read_bytes()) == ([file], before)


KILLED = """
import os, signal, sys
import pyarrow as pa, pyarrow.parquet as pq
import lupa_dist as ld

write = pq.ParquetWriter.write_table
pq.ParquetWriter.write_table = lambda *given: (write(*given), os.kill(os.getpid(), signal.SIGKILL))
ld.aplicar(sys.argv[1], pa.table({"id": [1], "mi texto": ["z "]}), salida=sys.argv[2], sobrescribir=True)
"""


@pytest.mark.parametrize("name", ["nueva", "vieja", "vieja.parquet"])
def test_a_killed_run_leaves_nothing_half_written(plan, tmp_path, name):
    place = tmp_path / name
    if name != "nueva":
        ld.aplicar(plan, DATA, salida=place)
    killed = subprocess.run([sys.executable, "-c", KILLED, plan.guardar(tmp_path / "plan.yaml"), place], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert not place.exists() if name == "nueva" else read(place).to_pydict() == CLEAN


def test_lines_that_cannot_be_read_do_not_vanish(tmp_path):
    rows = "".join(f"{i},a \n" for i in range(30))
    (file := tmp_path / "a.csv").write_text(f"id,x\n{rows}30,b,sobra\n{rows}")
    plan = ld.planificar_limpieza(ld.perfilar(file), file)
    with pytest.raises(ld.ErrorEntrada, match=r"more cells than the header.*line 32"):
        ld.aplicar(plan, file, salida=tmp_path / "b.csv")
    assert not (tmp_path / "b.csv").exists()
    with pytest.warns(ld.AvisoLupa, match="line 32"):
        result = ld.aplicar(plan, file, permitir_lineas_ilegibles=True)
    assert [note["n"] for note in result.meta["avisos_lectura"]] == [1]


def test_the_command_writes_previews_and_applies_a_plan(tmp_path, capsys):
    (source := tmp_path / "a.csv").write_text("id;Mi Canal\n1;web \n2;N/A\n3;app\n1;web \n")
    plan, out = tmp_path / "plan.yaml", tmp_path / "b.csv"
    command = ["limpiar", str(source), "--plan", str(plan)]
    assert run([*command, "--salida", str(out)]) == 2
    assert run([*command, "--valores-nulos", "N/A"]) == 0
    assert "recortar_espacios" in capsys.readouterr().out
    ld.leer_plan(plan).activar(estrategia="conservar_primera_duplicada").guardar(plan, sobrescribir=True)
    edited = plan.read_bytes()
    assert run([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["meta"]["filas_salida"] == 3
    assert (plan.read_bytes(), out.exists()) == (edited, False)
    command += ["--salida", str(out)]
    assert run(command) == 2
    assert "--permitir-eliminacion" in capsys.readouterr().err
    assert run([*command, "--permitir-eliminacion"]) == 0
    assert read(out).to_pydict() == {"id": ["1", "2", "3"], "Mi_Canal": ["web", None, "app"]}
    assert run([*command, "--permitir-eliminacion"]) == 2
    assert run([*command, "--permitir-eliminacion", "--sobrescribir"]) == 0


def test_rows_that_a_stray_quote_swallowed_are_a_loss(tmp_path):
    file = tmp_path / "t.tsv"
    file.write_text('id\ttitle\tn\n1\tplain\t5\n2\t"Open\t6\n3\tmore\t7\n4\tsome\t8\n5\tscreen 15"\t9\n6\tlast\t10\n')
    with pytest.raises(ld.ErrorEntrada, match="stray quote"):
        ld.aplicar(ld.planificar_limpieza(ld.perfilar(file), file), file)
