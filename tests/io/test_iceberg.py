"""Iceberg tables. pyiceberg writes some; scripts/iceberg_fixture.py had Spark's runtime write those with deletes."""

import datetime
import shutil
import zipfile
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.types import LongType, StringType

import lupa_dist as ld
from lupa_dist.engine import Condition
from lupa_dist.io import parquet
from lupa_dist.io.storage import connect
from tests.io import test_remote, test_spark_storage
from tests.io.helpers import Read, saved

s3, lake = test_remote.s3, test_spark_storage.lake

pytestmark = pytest.mark.filterwarnings("ignore:Delete operation did not match")


def rows(start, stop):
    ids = range(start, stop)
    return pa.table(
        {
            "id": pa.array(ids, pa.int32()),
            "zona": [["norte", "a/b ñ", None][i % 3] for i in ids],
            "dia": [datetime.date(2024, 1, 1) + datetime.timedelta(i) for i in ids],
            "importe": pa.array([Decimal(i) / 4 for i in ids], pa.decimal128(9, 2)),
            # pyiceberg writes a null list of structs as an empty one.
            "lineas": [[{"a": i, "b": -i}] if i % 5 else [] for i in ids],
        }
    )


def in_order(table):
    return sorted(table.to_pylist(), key=repr)


@pytest.fixture
def catalog(tmp_path):
    made = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=f"file://{tmp_path}")
    made.create_namespace("db")
    return made


@pytest.fixture
def table(catalog):
    """100 live rows, over 100 that were overwritten."""
    made = catalog.create_table("db.t", rows(0, 2).schema)
    made.append(rows(100, 200))
    made.overwrite(rows(0, 100))
    return made


def folder_of(table):
    return Path(table.location().removeprefix("file://"))


@pytest.fixture
def by_spark(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("iceberg_tables.zip")) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def assert_same_figures(path, plain, engine):
    found, expected = (ld.perfilar(each, motor=motor) for each, motor in ((path, engine.motor), (plain, "dask")))
    assert found.general["filas"] == pq.read_metadata(plain).num_rows
    figures = [
        each.metricas[each.metricas["metrica"] != "monotonicidad"].set_index(["columna", "metrica"])["valor"]
        for each in (found, expected)
    ]
    assert figures[0].compare(figures[1]).to_dict("index") == {}
    return found


def test_figures_equal_parquet_after_an_overwrite_a_delete_and_a_rename(table, engine, tmp_path):
    table.delete("id < 10")
    table.update_schema().rename_column("importe", "monto").commit()
    pq.write_table(rows(10, 100).rename_columns(["id", "zona", "dia", "monto", "lineas"]), tmp_path / "t.parquet")
    profile = assert_same_figures(folder_of(table), tmp_path / "t.parquet", engine)
    assert (profile.meta["nombre"], profile.meta["version_origen"]) == ("t", table.current_snapshot().snapshot_id)


def test_figures_equal_parquet_for_a_table_that_spark_wrote(by_spark, engine):
    assert_same_figures(by_spark / "vectors", by_spark / "vectors.parquet", engine)


@pytest.mark.parametrize(("name", "count"), [("positions", 91), ("vectors", 91), ("equalities", 91)])
def test_each_kind_of_delete_leaves_the_rows_that_spark_reads(by_spark, name, count):
    found = Read(by_spark / name).table
    assert in_order(found) == in_order(pq.read_table(by_spark / f"{name}.parquet"))
    assert len(found) == count


@pytest.mark.parametrize("name", ["positions", "vectors", "equalities"])
def test_deletes_apply_to_a_file_that_is_split_between_tasks(by_spark, name, monkeypatch):
    whole = Read(by_spark / name)
    for path in {part.file for part in whole.source.parts}:
        pq.write_table(pq.ParquetFile(path).read(), path, row_group_size=7)
    monkeypatch.setattr(parquet, "PART_ROWS", 7)
    split = Read(by_spark / name)
    assert len(split.source.parts) > 2 * len(whole.source.parts)
    assert split.rows == whole.rows


def test_fields_are_matched_by_id(table):
    with table.update_schema() as change:
        change.rename_column("lineas.a", "c").delete_column("lineas.b").delete_column("zona")
        change.update_column("id", LongType())
    with table.update_schema() as change:
        change.add_column("zona", StringType()).add_column(("lineas", "b"), LongType())
        change.rename_column("dia", "importe2").move_first("importe")
    found = Read(folder_of(table))
    assert found.names == ["importe", "id", "importe2", "lineas", "zona"]
    assert found.rows[1] == [Decimal("0.25"), 1, datetime.date(2024, 1, 2), [{"c": 1, "b": None}], None]
    assert found.table.schema.field("id").type == pa.int64()


def test_nested_fields_that_swap_names_keep_their_values(table):
    for old, new in ("ax", "ba", "xb"):
        table.update_schema().rename_column(f"lineas.{old}", new).commit()
    assert Read(folder_of(table)).rows[1][-1] == [{"b": 1, "a": -1}]


def test_files_without_ids_go_by_the_name_mapping(catalog, tmp_path):
    pq.write_table(rows(0, 5), tmp_path / "outside.parquet")
    made = catalog.create_table("db.t", rows(0, 2).schema)
    assert Read(folder_of(made)).rows == []
    made.add_files([f"file://{tmp_path}/outside.parquet"])
    made.update_schema().rename_column("zona", "region").commit()
    assert Read(folder_of(made)).table["region"].to_pylist() == rows(0, 5)["zona"].to_pylist()


def test_a_partition_column_that_a_file_lacks_comes_from_the_manifest(by_spark):
    whole = Read(by_spark / "positions")
    for path in {part.file for part in whole.source.parts}:
        pq.write_table(pq.ParquetFile(path).read().drop_columns("zona"), path)
    assert Read(by_spark / "positions").rows == whole.rows


def test_files_that_cannot_match_are_skipped(by_spark):
    source = Read(by_spark / "positions").source
    for condition in (
        Condition(1, "=", ("sur",)),
        Condition(0, ">", (99,)),
        Condition(2, ">", (datetime.date(2024, 6, 1),)),
    ):
        kept = [part.file for part in source.parts if part.may_match([condition])]
        assert [file for file in kept if "zona=null" not in file] == [source.parts[-1].file]
    expected = pq.read_table(by_spark / "positions.parquet").filter(
        (pc.field("zona") == "norte") & (pc.field("id") < 50)
    )
    assert ld.perfilar(by_spark / "positions", donde="zona = 'norte' AND id < 50").general["filas"] == len(expected)


def test_a_snapshot_is_chosen_by_id_and_held(table, tmp_path):
    first, opened = table.snapshots()[0].snapshot_id, Read(folder_of(table))
    earlier_file = table.metadata_location
    table.update_schema().rename_column("id", "n").commit()
    table.delete("n < 50")
    assert sum(len(piece) for part in opened.source.parts for piece in part.read([0])) == 100
    assert len(Read(earlier_file).table) == 100
    assert Read(folder_of(table), version=first).table["id"].to_pylist() == list(range(100, 200))
    ld.perfilar(folder_of(table), version=first, almacen=tmp_path / "store", diagnosticos=False)
    assert pq.read_table(next((tmp_path / "store/corridas").glob("*.parquet")))["version_origen"].to_pylist() == [first]
    with pytest.raises(ld.ErrorEntrada, match=r"no snapshot 1\. For Iceberg, version is a snapshot id"):
        Read(folder_of(table), version=1)


def test_two_files_with_the_highest_number_are_ambiguous(table):
    current = Path(table.metadata_location.removeprefix("file://"))
    shutil.copy(current, current.with_name(current.name[:6] + "00000000-0000.metadata.json"))
    with pytest.raises(ld.ErrorEntrada, match="have the same number"):
        Read(folder_of(table))
    assert len(Read(current).table) == 100


def test_a_table_made_again_in_its_folder_is_ambiguous(table, catalog):
    catalog.drop_table("db.t")
    catalog.create_table("db.t", rows(0, 2).schema).append(rows(0, 3))
    with pytest.raises(ld.ErrorEntrada, match="are of different tables"):
        Read(folder_of(table))


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("db/t/data", {}),
        ("db/t/data/*.parquet", {}),
        ("db/t/**/*.parquet", {}),
        ("db/*/data/*.parquet", {}),
        ("db", {}),
        ("db/t", {"formato": "parquet"}),
    ],
)
def test_dead_files_are_never_read_as_plain_parquet(table, tmp_path, path, options):
    with pytest.raises(ld.ErrorEntrada, match=r"Iceberg table \S+/db/t, whose files include deleted rows"):
        Read(tmp_path / path, **options)


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Paimon", "schema/schema-0"),
        ("Lance", "_versions/1.manifest"),
        ("Hive ACID", "p=1/delta_0000001_0000001_0000/bucket_00000"),
        ("Delta", "_delta_log/00000000000000000000.json"),
    ],
)
def test_other_table_formats_are_refused_by_name(tmp_path, name, marker):
    saved(tmp_path, "x", f"t/{marker}")
    pq.write_table(rows(0, 3), saved(tmp_path, "", "t/p=1/a.parquet"))
    for path in (tmp_path, tmp_path / "t/p=1"):
        with pytest.raises(ld.ErrorEntrada, match=rf"the {name} table \S+/t,"):
            Read(path)


@pytest.mark.parametrize(
    "pattern", ["vectors/data/**/*.puffin", "vectors/metadata/*.avro", "positions/data/**/*deletes*"]
)
def test_a_cut_file_is_an_error_and_brings_no_row_back(by_spark, pattern):
    for path in by_spark.glob(pattern):
        path.write_bytes(path.read_bytes()[: 20 if path.suffix == ".puffin" else -20])
    with pytest.raises(ld.ErrorEntrada, match="damaged"):
        Read(by_spark / pattern.partition("/")[0])


def test_nothing_is_written_inside_a_table(table, engine):
    folder, data = folder_of(table), pd.DataFrame({"a": [" x", "y"]})
    before, plan = sorted(folder.rglob("*")), ld.planificar_limpieza(ld.perfilar(data, motor="dask"))
    for place in (folder / "data/limpia", folder / "limpia.parquet"):
        with pytest.raises(ld.ErrorAlmacen, match="inside the Iceberg table"):
            ld.aplicar(plan, data, salida=place, motor=engine.motor)
    with pytest.raises(ld.ErrorAlmacen, match="inside the Iceberg table"):
        ld.perfilar(data, almacen=folder / "store", motor=engine.motor)
    assert sorted(folder.rglob("*")) == before


def test_a_table_on_s3(by_spark, s3):
    connect("s3://datos", s3)[0].put(str(by_spark / "vectors"), "datos/t", recursive=True)
    found = Read("s3://datos/t", opciones_almacenamiento=s3).table
    assert in_order(found) == in_order(pq.read_table(by_spark / "vectors.parquet"))
    with pytest.raises(ld.ErrorEntrada, match="Iceberg table s3://datos/t,"):
        Read("s3://datos/t/data/zona=norte", opciones_almacenamiento=s3)
    with pytest.raises(ld.ErrorAlmacen, match="inside the Iceberg table"):
        ld.perfilar(rows(0, 2), almacen="s3://datos/t/store", opciones_almacenamiento=s3)


@pytest.mark.slow
def test_sparks_own_reader_takes_no_dead_files_either(table, lake):
    for path in ("db/t", "db/t/data", "db/*/data/*.parquet"):
        with pytest.raises(ld.ErrorEntrada, match=r"Iceberg table \S+/db/t,"):
            ld.perfilar(f"{lake}/{path}")
    with pytest.raises(ld.ErrorAlmacen, match="inside the Iceberg table"):
        ld.perfilar(folder_of(table), almacen=f"{lake}/db/t/store")
