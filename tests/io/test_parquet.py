import datetime
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lupa_dist as ld
from lupa_dist.engine import Condition
from lupa_dist.errors import ErrorEntrada, ErrorOpcion
from lupa_dist.io import dictionaries, parquet
from lupa_dist.io.storage import table_name_parts
from tests.io.helpers import Read, saved
from tests.support import as_table, open_table


def written(folder, name, columns, **options):
    path = saved(folder, b"", name)
    pq.write_table(as_table(columns), path, **options)
    return path


def test_files_are_matched_by_name_at_every_depth(tmp_path):
    first = {
        "n": pa.array([1], pa.int32()),
        "s": [{"a": 1}],
        "l": [[{"x": 1}]],
        "c": pa.array(["u"]).dictionary_encode(),
    }
    written(tmp_path, "part-2.parquet", first)
    written(
        tmp_path, "part-10.parquet", {"l": [None, [{"y": "z", "x": 2}]], "s": [{"b": 2, "a": 3}, None], "n": [2**40, 0]}
    )
    read = Read(tmp_path)
    assert read.table.to_pydict() == {
        "n": [1, 2**40, 0],
        "s": [{"a": 1, "b": None}, {"a": 3, "b": 2}, None],
        "l": [[{"x": 1, "y": None}], None, [{"x": 2, "y": "z"}]],
        "c": ["u", None, None],
    }
    assert [note["columnas_ausentes"] for note in read.notes] == [["c"]]


def test_repeated_and_dotted_names_come_in_the_order_asked(tmp_path):
    table = pa.Table.from_arrays([[1], [{"b": 2, "c": 3}], [4], [5]], names=["x", "a", "a.b", "x"])
    part = Read(written(tmp_path, "t.parquet", table)).source.parts[0]
    assert [column.to_pylist() for column in next(part.read([3, 2, 0])).columns] == [[5], [4], [1]]


def test_hive_folders_become_columns_and_prune(tmp_path):
    for folder in (
        "y=2023/d=2023-01-31/c=007",
        "y=2024/d=2024-02-01/c=A%2FB",
        "y=__HIVE_DEFAULT_PARTITION__/d=2024-02-02/c=1",
    ):
        written(tmp_path, f"{folder}/000000_0", {"v": [1]})
    read = Read(tmp_path)
    assert read.rows == [
        [1, 2023, datetime.date(2023, 1, 31), "007"],
        [1, 2024, datetime.date(2024, 2, 1), "A/B"],
        [1, None, datetime.date(2024, 2, 2), "1"],
    ]
    assert [part.may_match([Condition(1, ">", (2023,))]) for part in read.source.parts] == [False, True, False]
    assert [part.may_match([Condition(3, "in", ("1", "007"))]) for part in read.source.parts] == [True, False, True]


def test_row_groups_are_grouped_and_pruned_by_their_bounds(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "PART_ROWS", 400)
    columns = {
        "n": range(1200),
        "f": [float("nan"), 1.0] * 600,
        "t": ["a", "b"] * 600,
        "u": [f"id{i}" for i in range(1200)],
    }
    read = Read(written(tmp_path, "t.parquet", columns, row_group_size=100))
    parts = read.source.parts
    assert [part.rows for part in parts] == [400, 400, 400]
    assert read.table["n"].to_pylist() == list(range(1200))
    assert [part.may_match([Condition(0, "<=", (400,))]) for part in parts] == [True, True, False]
    assert all(part.may_match([Condition(1, ">", (5.0,)), Condition(0, "=", ("7",))]) for part in parts)
    assert [pa.types.is_dictionary(kind) for kind in next(parts[0].read([2, 3])).schema.types] == [True, False]
    assert read.source.schema.field("t").type == pa.string()


def test_geoparquet_keeps_its_reference_system(tmp_path):
    geo = {"columns": {"a": {"encoding": "WKB"}, "b": {"encoding": "WKB", "crs": None}}}
    table = pa.table({"a": [b""], "b": [b""], "c": [b""]}, metadata={"geo": json.dumps(geo)})
    for data in (table, written(tmp_path, "t.parquet", table)):
        tags = [
            (field.metadata or {}).get(b"ARROW:extension:metadata")
            for field in open_table(data, {"motor": "dask"}).schema
        ]
        assert tags == [b'{"crs": "OGC:CRS84"}', b'{"crs": null}', None]


def test_clashing_schemas_name_both_files(tmp_path):
    written(tmp_path, "a.parquet", {"x": [1]})
    written(tmp_path, "b.parquet", {"x": ["one"]})
    with pytest.raises(ErrorEntrada, match=r"'x' is int64 in .*a\.parquet but string in .*b\.parquet"):
        Read(tmp_path)


def test_damage_is_named_at_the_footer_or_in_the_pages(tmp_path):
    whole = written(tmp_path, "t.parquet", {"x": range(5000)}).read_bytes()
    for content in (whole[:-30], whole[:4] + bytes(300) + whole[304:]):
        with pytest.raises(ErrorEntrada, match=r"bad\.parquet.*truncated, damaged"):
            Read(saved(tmp_path, content, "bad.parquet"))


def test_mistaken_paths_and_options(tmp_path):
    path = written(tmp_path, "d [1]/ventas.parquet", {"x": [1]})
    assert Read(path.parent).rows == [[1]]
    saved(path.parent, "x\n2\n")
    for given, cause in {
        path.with_name("venta.parquet"): "does not exist. Did you mean",
        tmp_path / "*.csv": "No file matches",
        path.parent: "holds csv and parquet files",
        saved(tmp_path, "x", "old.xls"): "Save it as",
        "nowhere://user:secret@host/t.csv": r"nowhere://host/t\.csv",
    }.items():
        with pytest.raises(ErrorEntrada, match=cause):
            open_table(given, {"motor": "dask"})
    assert Read(path.parent, formato="csv").rows == [["2"]]
    with pytest.raises(ErrorOpcion, match="'version' is for delta"):
        Read(path, version=1)


def test_the_limits_on_depth_columns_and_cells():
    deep = pa.int8()
    for _ in range(32):
        deep = pa.list_(deep)
    assert open_table(pa.table({"x": pa.nulls(1, deep)}), {}).origin.rows == 1
    with pytest.raises(ErrorEntrada, match=r"'x'.*more than 32 levels"):
        open_table(pa.table({"x": pa.nulls(1, pa.list_(deep))}), {})
    with pytest.raises(ErrorEntrada, match="20,001 columns"):
        open_table(pa.table({"x": pa.nulls(0, pa.struct([(str(i), pa.int8()) for i in range(20_000)]))}), {})
    with pytest.raises(ErrorEntrada, match=r"'x'.*over 64 MiB"):
        open_table(pa.table({"x": [[bytes(65 << 20)]]}), {}).collect()


def test_table_names():
    assert table_name_parts("main.my-schema.`a.b``c`") == ["main", "my-schema", "a.b`c"]
    assert [table_name_parts(text) for text in ("a.b.c.d", "t; DROP TABLE t", "dir/t")] == [None] * 3


@pytest.mark.parametrize("shape", ["text", "bytes", "list", "struct"])
def test_long_text_that_repeats_comes_in_tables_of_bounded_size(tmp_path, monkeypatch, shape):
    monkeypatch.setattr(dictionaries, "CHUNK_BYTES", 100_000)
    texts = [None if row % 7 == 0 else str(row % 5) * 1000 for row in range(2000)]
    cells = {
        "text": texts,
        "bytes": [text and text.encode() for text in texts],
        "list": [[text, text] for text in texts],
        "struct": [{"a": text, "b": 1} for text in texts],
    }[shape]
    pq.write_table(pa.table({"x": cells}), tmp_path / "t.parquet")
    tables = list(Read(tmp_path).source.parts[0].read([0]))
    assert pa.concat_tables(tables)["x"].to_pylist() == cells
    assert not pa.types.is_dictionary(tables[0].schema.types[0])
    assert max(table.get_total_buffer_size() for table in tables) < 150_000


def test_small_files_make_no_more_runs_as_they_grow_in_number(tmp_path):
    for number in range(200):
        pq.write_table(pa.table({"x": [number]}), tmp_path / f"{number}.parquet")
    source = Read(tmp_path).source
    for runs in (source.runs(slots=1), source.thinned(0.5)[0].runs(slots=1)):
        assert len(runs) <= 4
        assert [part for run in runs for part in run] == list(range(200))


def test_a_category_of_long_texts_is_sampled_in_pieces_to_the_same_profile(tmp_path, monkeypatch):
    texts = pa.array([str(row % 5) * 1000 for row in range(300)])
    pq.write_table(pa.table({"n": [row % 7 for row in range(300)], "x": texts.dictionary_encode()}), tmp_path / "t.pq")
    at_once = ld.perfilar(tmp_path, motor="dask")
    monkeypatch.setattr(dictionaries, "CHUNK_BYTES", 100_000)
    in_pieces = ld.perfilar(tmp_path, motor="dask")
    assert in_pieces.general["filas_duplicadas"] == 300 - 35
    assert in_pieces.hallazgos.equals(at_once.hallazgos)
