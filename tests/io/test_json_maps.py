import json

import pyarrow as pa
import pytest

import lupa_dist as ld
from lupa_dist.io import jsonl
from tests.io.helpers import Read, rows_of, saved

TEXT_TO_INTEGER = pa.map_(pa.string(), pa.int64())
ODD = [None, {}, {'a"{,:}': 1, "ñ": None}]


def counts(row):
    return ODD[row] if row < len(ODD) else {f"u{3 * row + i}": row + i for i in range(3)}


def lines(records, **style):
    return "".join(json.dumps(record, **style) + "\n" for record in records)


def as_dicts(table):
    return table.to_pylist(maps_as_pydicts="strict")


@pytest.mark.parametrize("style", [{}, {"separators": (",", ":"), "ensure_ascii": False}, {"indent": 1}])
def test_an_object_with_thousands_of_keys_is_a_map_at_any_depth(tmp_path, style, monkeypatch):
    records = [
        {
            "año": counts(row),
            "in": {"año": {"a": 1}, "deep": counts(row)},
            "listed": [counts(row), {}],
            "of_records": {f"k{row}-{i}": {"x": [row], "y": "}"} for i in range(2)},
            "of_maps": {f"k{row}-{i}": counts(row) for i in range(2)},
        }
        for row in range(600)
    ]
    read = Read(saved(tmp_path, lines(records, **style), "t.json"))
    assert as_dicts(read.table) == records
    assert read.table.schema.types[:3] == [
        TEXT_TO_INTEGER,
        pa.struct({"año": pa.struct({"a": pa.int64()}), "deep": TEXT_TO_INTEGER}),
        pa.list_(TEXT_TO_INTEGER),
    ]
    assert not read.notes
    monkeypatch.delattr(jsonl, "_by_python")
    assert as_dicts(rows_of(read.source.parts[0], range(5))) == records


def test_a_map_beside_a_broken_line_and_values_of_mixed_types(tmp_path):
    records = [{"m": counts(row), "mixed": {f"k{row}": [1.5, "x", [1]][row % 3]}} for row in range(1200)]
    read = Read(saved(tmp_path, lines(records) + '{"m": {"a": \n', "t.jsonl"))
    rows = as_dicts(read.table)
    assert [row["m"] for row in rows] == [record["m"] for record in records]
    assert [row["mixed"] for row in rows[:3]] == [{"k0": "1.5"}, {"k1": "x"}, {"k2": "[1]"}]
    assert read.lines == {"lineas_ilegibles": [1201]}


def test_the_keys_of_all_files_count_together(tmp_path):
    for number in range(2):
        saved(tmp_path, lines({"m": {f"k{number}-{row}": row}} for row in range(600)), f"{number}.jsonl")
    assert Read(tmp_path).table.schema.types == [TEXT_TO_INTEGER]
    assert pa.types.is_struct(Read(tmp_path / "0.jsonl").table.schema.types[0])


def test_the_fields_of_a_wide_record_stay_columns(tmp_path):
    assert len(Read(saved(tmp_path, lines([{f"c{i}": i for i in range(1500)}] * 2), "t.jsonl")).names) == 1500


def test_a_map_is_profiled_by_its_keys_and_its_values(tmp_path, engine):
    path = saved(tmp_path, lines({"m": {f"k{row}": row}} for row in range(2001)), "t.jsonl")
    columns = ld.perfilar(path, motor=engine.motor).columnas.set_index("columna")
    assert list(columns.index) == ["m", "m{clave}", "m{valor}"]
    assert columns.loc["m{valor}", "media"] == 1000
