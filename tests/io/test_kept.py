import gc
import json
import pickle
import weakref

import pytest

import lupa_dist as ld
from lupa_dist.io import csv, jsonl, paths
from lupa_dist.io.options import ReadOptions
from tests.io.helpers import rows_of, saved

CSV = "a,b,c\n1,x,2.5\n2,secreto\n3,z,4\n"
JSON = '{"a": 1, "b": "x", "c": 2.5}\n{"a": 2, "b": "secreto"}\noops\n{"a": 3, "b": "z", "c": 4}\n'
both_formats = pytest.mark.parametrize(("name", "content"), [("t.csv", CSV), ("t.jsonl", JSON)])


def part_of(path, threads=1):
    return paths.path_source(str(path), ReadOptions(), threads).parts[0]


def forbid_parsing(monkeypatch):
    monkeypatch.delattr(csv, "parse")
    monkeypatch.delattr(jsonl, "_by_arrow")


@both_formats
def test_later_passes_get_the_same_rows_and_notes_unparsed(tmp_path, monkeypatch, name, content):
    path = saved(tmp_path, content, name)
    expected = [list(part_of(path, threads=0).read(columns)) for columns in ([1], [0, 1, 2], [2, 0])]
    part = part_of(path)
    assert [list(part.read([1])), list(part.read([0, 1, 2]))] == expected[:2]
    forbid_parsing(monkeypatch)
    assert list(part.read([2, 0])) == expected[2]


@both_formats
def test_kept_rows_go_to_no_other_process_and_hide_no_change(tmp_path, name, content):
    part = part_of(saved(tmp_path, content, name))
    list(part.read([0, 1, 2]))
    assert b"secreto" not in pickle.dumps(part)
    saved(tmp_path, content * 2, name)
    with pytest.raises(ld.ErrorLupa, match="rewritten"):
        list(part.read([0]))


@both_formats
def test_what_does_not_fit_is_parsed_again(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(paths, "KEPT_BYTES", 1000)
    part = part_of(saved(tmp_path, content, name))
    assert list(part.read([0, 1, 2])) == list(part.read([0, 1, 2]))
    forbid_parsing(monkeypatch)
    with pytest.raises(ld.ErrorEntrada):
        list(part.read([0]))


def test_the_survey_of_json_types_is_its_only_parse(tmp_path, monkeypatch):
    records = [{"id": row, "when": "2024-01-02T10:00:00"} for row in range(10_000)]
    part = part_of(saved(tmp_path, "".join(json.dumps(record) + "\n" for record in records), "t.jsonl"), threads=2)
    forbid_parsing(monkeypatch)
    assert rows_of(part, [0, 1]).to_pylist() == records


def test_a_process_keeps_the_rows_of_one_source(tmp_path, monkeypatch):
    earlier = part_of(saved(tmp_path, CSV))
    expected = list(earlier.read([0]))
    later = part_of(tmp_path)
    assert list(earlier.read([0])) == list(later.read([0])) == expected
    forbid_parsing(monkeypatch)
    assert list(later.read([0])) == expected
    with pytest.raises(ld.ErrorEntrada):
        list(earlier.read([0]))


def test_no_row_outlives_the_call(tmp_path, monkeypatch):
    made = []

    def watched(room, make=paths.Kept):
        made.append(weakref.ref(kept := make(room)))
        return kept

    monkeypatch.setattr(paths, "Kept", watched)
    profile = ld.perfilar(saved(tmp_path, CSV), motor="dask")
    gc.collect()
    assert profile.general["filas"] == 3
    assert [each() for each in made] == [None]
