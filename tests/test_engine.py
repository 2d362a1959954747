"""The four operations of the engine protocol."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.api.opening import open_table
from lupa_dist.arrays import to_numpy
from lupa_dist.columns.hashing import mix
from lupa_dist.engine import ROW, Keyed
from lupa_dist.engine.streams import chunks, gather
from lupa_dist.planner import Exchange, Planner, Scan
from tests.support import delta_rows

KEYED = pa.schema([("key", pa.uint64()), ("value", pa.int64())])
COUNTED = pa.schema([("value", pa.int64()), ("n", pa.int64())])
NUMBERS = pa.table({"x": np.arange(30_000) % 7})


@dataclass(frozen=True)
class Total:
    value: int

    def merge(self, other):
        return Total(self.value + other.value)


@dataclass(frozen=True)
class Sum(Scan):
    columns = (0,)

    def of(self, chunk):
        return Total(pc.sum(chunk.select([0]).column(0)).as_py() or 0)


@dataclass(frozen=True)
class Distinct(Exchange):
    columns = (0,)

    def emit(self, chunk):
        return pa.table({"key": mix(np.unique(to_numpy(chunk.select([0]).column(0))))})

    def reduce(self, rows):
        return Total(len(rows.column(0).unique()))


def keyed(tables):
    for table in tables:
        yield pa.table([mix(to_numpy(table.column(0))), table.column(0)], schema=KEYED)


def count(tables):
    for table in tables:
        yield table.group_by("value").aggregate([("key", "count")]).select(["value", "key_count"])


def test_fold_fuses_a_scan_and_an_exchange(engine):
    planner = Planner(open_table(engine.frame(NUMBERS, partitions=3), {}))
    assert planner.measure(Sum(), Distinct()) == [Total(sum(i % 7 for i in range(30_000))), Total(7)]
    assert (planner.passes, planner.log.rows_read) == (1, 30_000)


def test_exchange_brings_equal_keys_of_two_tables_together(engine):
    left, right = (open_table(engine.frame(NUMBERS), {}).transform(keyed, KEYED) for _ in range(2))
    counted = engine.collect(left.exchange(count, COUNTED, [right]).frame()).sort_by("value")
    assert counted.to_pydict() == {"value": list(range(7)), "n": [8572] * 5 + [8570] * 2}


def test_ordered_sources_give_locators(engine):
    table = open_table(pa.table({"x": ["a", "b", "c"]}), {"motor": engine.motor})
    located = table.transform(iter, table.schema_of([ROW, 0]), [ROW, 0]).collect()
    assert located.to_pydict() == {"fila": [0, 1, 2], "x": ["a", "b", "c"]}


def test_write_makes_a_delta_table(engine, tmp_path):
    table = open_table(engine.frame({"x": [1, 2, 3]}), {})
    table.write(str(tmp_path / "out"))
    table.write(str(tmp_path / "out"), "append")
    assert sorted(delta_rows(tmp_path / "out")["x"].to_pylist()) == [1, 1, 2, 2, 3, 3]


def test_a_bucket_past_its_budget_spills_without_splitting_a_key():
    rows = next(keyed([pa.table({"x": np.arange(5000) % 500})]))
    tables = [table for _, table in gather((Keyed(0, 0, rows) for _ in range(4)), budget=100_000)]
    assert max(table.nbytes for table in tables) < 100_000
    assert [n for table in count(tables) for n in table.column(1).to_pylist()] == [40] * 500


def test_many_small_tags_spill_whole_beside_a_large_one():
    def rows(size):
        return next(keyed([pa.table({"x": np.arange(size)})]))

    items = [Keyed(0, tag, rows(40 if tag else 300)) for _ in range(30) for tag in range(20)]
    gathered = list(gather(items, budget=50_000))
    assert sorted(tag for tag, _ in gathered if tag) == list(range(1, 20))
    assert max(table.nbytes for _, table in gathered) < 50_000
    copies = [n for table in count(table for _, table in gathered) for n in table.column(1).to_pylist()]
    assert copies == [30] * (19 * 40 + 300)


def test_chunks_regroup_small_batches_and_cut_large_ones():
    small = [pa.table({"x": np.arange(1000)})] * 300
    assert [chunk.num_rows for chunk in chunks(small)] == [100_000] * 3
    assert [chunk.num_rows for chunk in chunks([pa.table({"x": ["x" * 2**20] * 100})])] == [47, 47, 6]
