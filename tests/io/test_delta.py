import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from lupa_dist.engine import Condition
from lupa_dist.errors import ErrorEntrada, ErrorOpcion
from lupa_dist.io import delta, parquet
from tests.io.helpers import Read
from tests.support import needs, open_table

VERSIONS_AND_ROWS = {
    "delta-0.8.0-partitioned": (0, 7),
    "delta-0.8.0-special-partition": (0, 2),
    "delta-0.8.0-null-partition": (0, 2),
    "delta-0.8-empty": (1, 0),
    "cdf-table": (3, 9),
    "table-with-dv-small": (1, 8),
    "table_with_column_mapping": (0, 5),
    "data-reader-timestamp_ntz/delta": (1, 9),
    "dv-partitioned-with-checkpoint/delta": (15, 35),
    "dv-with-columnmapping/delta": (15, 35),
    "table-with-columnmapping-mode-id/delta": (0, 6),
}
VALUES = {
    "delta-0.8.0-special-partition": ("x", {"A/A", "B B"}),
    "delta-0.8.0-null-partition": ("k", {"A", None}),
    "table-with-dv-small": ("value", set(range(1, 9))),
    "table_with_column_mapping": ("Company Very Short", {"BMS", "BME"}),
}


def unordered(table):
    return sorted(map(repr, table.to_pylist()))


@pytest.mark.slow
def test_public_delta_tables(engine, public_data):
    for name, (version, rows) in VERSIONS_AND_ROWS.items():
        path = public_data / "delta" / name
        opened = open_table(path, {"motor": engine.motor})
        table = opened.collect()
        assert (opened.engine, opened.origin.version, len(table)) == (engine.name, version, rows), name
        assert not opened.origin.ordered
        if name in VALUES:
            assert set(table[VALUES[name][0]].to_pylist()) == VALUES[name][1]
        if name.endswith("/delta"):
            expected = pq.read_table(path.parent / "expected").select(table.column_names)
            assert unordered(table) == unordered(expected.cast(table.schema)), name


def test_versions(engine, public_data, tmp_path):
    path = tmp_path / "año `1`"
    shutil.copytree(public_data / "delta/table-with-dv-small", path)
    assert len(open_table(path, {"motor": engine.motor, "version": 0}).collect()) == 10
    with pytest.raises(ErrorEntrada, match=r"no readable version 7\. The latest is 1"):
        open_table(path, {"motor": engine.motor, "version": 7})


def test_deletion_vectors_are_found_through_links_and_odd_names(public_data, tmp_path):
    shutil.copytree(public_data / "delta/table-with-dv-small", tmp_path / "año 100%")
    (tmp_path / "link").symlink_to(tmp_path / "año 100%")
    assert [len(Read(tmp_path / name).table) for name in ("año 100%", "link")] == [8, 8]


def test_a_large_file_is_split_with_its_deleted_rows(tmp_path, monkeypatch):
    write_deltalake(tmp_path, pa.table({"n": range(100)}))
    file = delta.Snapshot(str(tmp_path)).files[0]
    pq.write_table(pa.table({"n": range(100)}), file.file.path, row_group_size=25)
    monkeypatch.setattr(parquet, "PART_ROWS", 25)
    blocks = delta._blocks(file, bytes([0b10000000, 0, 0, 0b01000000]))
    assert [block.rows for block in blocks] == [24, 24, 25, 25]
    kept = [n for block in blocks for table in block.read(lambda _: [0]) for n in table["n"].to_pylist()]
    assert kept == [n for n in range(100) if n not in (0, 25)]


def test_files_are_pruned_chosen_and_padded_after_a_schema_change(tmp_path):
    write_deltalake(tmp_path, pa.table({"n": [1, 2], "p": ["a", "b"]}), partition_by="p")
    write_deltalake(tmp_path, pa.table({"p": ["c"], "n": [9], "new": ["x"]}), mode="append", schema_mode="merge")
    read = Read(tmp_path)
    assert read.rows == [[1, "a", None], [2, "b", None], [9, "c", "x"]]
    assert [part.may_match([Condition(1, "=", ("b",))]) for part in read.source.parts] == [False, True, False]
    assert [part.may_match([Condition(0, ">", (2,))]) for part in read.source.parts] == [False, False, True]
    snapshot = delta.Snapshot(str(tmp_path))
    older = {file.key for file in delta.Snapshot(str(tmp_path), 0).files}
    assert snapshot.source([file for file in snapshot.files if file.key not in older]).described().rows == 1
    with pytest.raises(ErrorEntrada, match="takes in the Delta table"):
        Read(tmp_path.parent / f"{tmp_path.name}*")


@pytest.mark.parametrize("feature", ["typeWidening", "variantShredding", "catalogManaged", "fromTheFuture"])
def test_an_unreadable_feature_is_named(tmp_path, feature):
    write_deltalake(tmp_path, pa.table({"n": [1]}))
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": [feature], "writerFeatures": [feature]}
    (tmp_path / "_delta_log" / f"{1:020}.json").write_text(json.dumps({"protocol": protocol}))
    with pytest.raises(ErrorEntrada, match=rf'{feature}.*motor="spark"'):
        Read(tmp_path)


def test_spark_table_names(spark, tmp_path):
    write_deltalake(tmp_path, pa.table({"n": [1, 2]}))
    spark.sql(f"CREATE TABLE lectura_delta USING delta LOCATION '{tmp_path}'")
    spark.range(3).createOrReplaceTempView("lectura_vista")
    try:
        pinned = open_table("spark_catalog.default.lectura_delta", {})
        write_deltalake(tmp_path, pa.table({"n": [3]}), mode="append")
        assert (pinned.origin.version, len(pinned.collect())) == (0, 2)
        assert pinned.origin.size > 0
        assert len(open_table("`lectura_vista`", {}).collect()) == 3
        with pytest.raises(ErrorOpcion, match="is neither"):
            open_table("lectura_vista", {"version": 0})
        for missing in ("default.no-such", "/no/such/folder", "no_such.csv"):
            with pytest.raises(ErrorEntrada, match=r"neither a path nor a table|does not exist"):
                open_table(missing, {})
    finally:
        spark.sql("DROP TABLE lectura_delta")


def test_storage_that_only_spark_reaches(spark, tmp_path):
    """A viewfs mount of a local folder stands for HDFS."""
    from lupa_spark.sources import has_delta_log

    write_deltalake(tmp_path / "delta", pa.table({"n": [1, 2]}))
    (tmp_path / "plain").mkdir()
    pq.write_table(pa.table({"n": [1]}), tmp_path / "plain/0.parquet")
    spark._jsc.hadoopConfiguration().set("fs.viewfs.mounttable.lupa.link./data", tmp_path.as_uri())
    plain, table = (open_table(f"viewfs://lupa/data/{name}", {}) for name in ("plain", "delta"))
    assert [(each.origin.kind, len(each.collect())) for each in (plain, table)] == [("parquet", 1), ("delta", 2)]
    assert [has_delta_log(spark, f"viewfs://lupa/data/{name}") for name in ("plain", "delta")] == [False, True]
    with pytest.raises(ErrorEntrada, match="viewfs://lupa/data/none does not exist"):
        open_table("viewfs://lupa/data/none", {})


def test_variant_in_delta_is_the_same_json_on_both_engines(spark, tmp_path):
    needs("pyspark", 4, "the variant type")
    values = """('{"a":[1,2.5,null],"b":"é"}'), ('"x"'), ('null'), (NULL)"""
    spark.sql(f"SELECT parse_json(col1) v FROM VALUES {values}").write.format("delta").option(
        "delta.enableVariantShredding", "false"
    ).save(str(tmp_path / "t"))
    for motor in ("dask", spark):
        found = open_table(tmp_path / "t", {"motor": motor}).collect()["v"].to_pylist()
        assert set(found) == {'{"a":[1,2.5,null],"b":"é"}', '"x"', "null", None}
