"""The input is never a destination, however the two are spelled."""

import ntpath
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import lupa_dist as ld
from lupa_dist.io import places
from tests.cleanup.tables import empty_plan

DATA = pa.table({"id": [1, 2], "x": ["a ", "b"]})


@pytest.fixture(scope="module")
def plan():
    return empty_plan(DATA).agregar("recortar_espacios", "x")


@pytest.fixture
def lake(spark, tmp_path):
    """A default file system that is not local, with one folder mounted as /lake and as /mnt."""
    # The catalogue keeps the file system under which it is first used.
    spark.sql("SHOW TABLES").collect()
    hadoop, cluster = spark._jsc.hadoopConfiguration(), tmp_path.name.replace("_", "-").lower()
    for mount in ("/lake", "/mnt"):
        hadoop.set(f"fs.viewfs.mounttable.{cluster}.link.{mount}", tmp_path.as_uri())
    hadoop.set("fs.defaultFS", f"viewfs://{cluster}")
    yield f"viewfs://{cluster}"
    hadoop.set("fs.defaultFS", "file:///")


@pytest.mark.slow
def test_spark_resolves_a_destination_on_its_default_file_system(spark, lake, plan, tmp_path):
    write_deltalake(tmp_path / "t", DATA)
    frame = spark.read.format("delta").load("/lake/t")
    for place in ("/lake/t", "/lake//t/", f"{lake}/lake/t", "viewfs:///lake/t", "/lake/t/in", "/lake", "/mnt/t"):
        with pytest.raises(ld.ErrorAlmacen, match="is the source"):
            ld.aplicar(plan, frame, salida=place, sobrescribir=True)
    with pytest.raises(ld.ErrorAlmacen, match="is the source"):
        ld.aplicar(plan, tmp_path / "t", motor=spark, salida="/lake/t", sobrescribir=True)
    with pytest.raises(ld.ErrorAlmacen, match="inside the input"):
        ld.perfilar(frame, nombre="t", almacen="/lake/t/store")
    (tmp_path / "p").mkdir()
    pq.write_table(DATA, tmp_path / "p" / "data.parquet")
    with pytest.raises(ld.ErrorAlmacen, match="not a Delta table"):
        ld.aplicar(plan, spark.read.parquet("/lake/p"), salida="/mnt/p", sobrescribir=True)
    ld.aplicar(plan, frame, salida="/lake/t2")
    with pytest.raises(ld.ErrorAlmacen, match="sobrescribir"):
        ld.aplicar(plan, frame, salida="/lake/t2")
    assert [DeltaTable(tmp_path / name).version() for name in ("t", "t2")] == [0, 0]


def test_a_store_is_not_put_inside_the_files_of_a_frame(tmp_path):
    import dask.dataframe as dd

    pq.write_table(DATA, tmp_path / "part-0.parquet")
    with pytest.raises(ld.ErrorAlmacen, match="inside the input"):
        ld.perfilar(dd.read_parquet(tmp_path), nombre="t", almacen=tmp_path / "store")


def test_the_disk_says_which_names_are_one_file(plan, tmp_path):
    """A second link stands for the other letter case of a disk that ignores case."""
    pq.write_table(DATA, tmp_path / "a.parquet")
    os.link(tmp_path / "a.parquet", tmp_path / "B.parquet")
    with pytest.raises(ld.ErrorAlmacen, match="is the source"):
        ld.aplicar(plan, tmp_path / "a.parquet", salida=tmp_path / "B.parquet", sobrescribir=True)


@pytest.mark.parametrize(
    ("place", "source", "expected"),
    [
        (r"C:\Data\T\out", "c:/data/t", True),
        ("file:///C:/data/t", r"C:\DATA\t", True),
        (r"C:\data\new.CSV", r"C:\data\*.csv", True),
        (r"C:\data\t2", r"C:\data\t", False),
    ],
)
def test_windows_paths(monkeypatch, place, source, expected):
    with monkeypatch.context() as patch:
        patch.setattr(os, "path", ntpath)
        patch.setattr(os, "sep", "\\")
        spelled = places.canonical(place), places.canonical(source)
    assert places.overlap(*spelled) is expected


@pytest.mark.parametrize(
    ("place", "source", "expected"),
    [
        ("hdfs://NN:8020/lake/./t/", "hdfs://nn/lake/t", True),
        ("s3a://key:secret@bucket/t/x", "s3://bucket/t", True),
        ("abfss://c@a.example/t", "abfs://c@a.example/t", True),
        ("dbfs:/Volumes/a/t", "/Volumes/a/t", True),
        ("hdfs://other/lake/t", "hdfs://nn/lake/t", False),
        ("s3://bucket/T", "s3://bucket/t", False),
    ],
)
def test_urls(place, source, expected):
    assert places.overlap(places.canonical(place), places.canonical(source)) is expected
