"""The four operations of the engine protocol."""

import datetime
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from lupa_dist.arrays import to_numpy
from lupa_dist.backends.call import Call
from lupa_dist.columns.hashing import mix
from lupa_dist.engine import ROW, Condition, Keyed
from lupa_dist.engine.streams import Outbox, chunks, gather
from lupa_dist.planner import Exchange, Planner, Scan
from tests.support import delta_rows, open_table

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
    for mode in ("error", "append"):
        Call({}).beside(table).backend.write(table, str(tmp_path / "out"), mode, None)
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


def test_an_outbox_sends_a_small_tag_once_and_a_large_one_as_it_fills():
    outbox, sent = Outbox(buckets=4, table_rows=None, budget=50_000), []
    for _ in range(20):
        for tag, size in enumerate([20, 1000]):
            sent += outbox.add(tag, next(keyed([pa.table({"x": np.arange(size)})])))
    assert {item.tag for item in sent} == {1}
    sent += outbox.close()
    assert sorted(item.bucket for item in sent if item.tag == 0) == [0, 1, 2, 3]
    copies = [n for _, table in gather(sent) for n in next(count([table])).column(1).to_pylist()]
    assert copies == [20] * 1020


def test_many_buckets_of_one_task_are_reduced_a_few_at_a_time():
    outbox = Outbox(buckets=16, table_rows=None)
    rows = next(keyed([pa.table({"x": np.arange(1_500_000)})]))
    tables = [table for _, table in gather([*outbox.add(0, rows), *outbox.add(0, rows), *outbox.close()])]
    assert max(table.nbytes for table in tables) < rows.nbytes
    assert sum(len(table["value"].unique()) for table in tables) == 1_500_000
    assert sum(map(len, tables)) == 3_000_000


def test_many_files_are_read_in_even_runs_that_skip_nothing(tmp_path):
    sizes = [400] * 8 + [10] * 32
    for number, size in enumerate(sizes):
        pq.write_table(pa.table({"x": [number] * size}), tmp_path / f"{number:02}.parquet")
    table = open_table(tmp_path, {"motor": "dask", "nucleos": 2})
    runs = table.source.runs(slots=2)
    assert [part for run in runs for part in run] == list(range(40))
    assert len(runs) <= 8
    assert max(sum(sizes[part] for part in run) for run in runs) <= 800
    planner = Planner(table)
    assert planner.measure(Sum(), Distinct()) == [Total(sum(n * size for n, size in enumerate(sizes))), Total(40)]
    assert planner.log.rows_by_part == dict(enumerate(sizes))
    kept = table.source.pruned([Condition(0, ">=", (32,))]).runs(slots=2)
    shares = [sum(part >= 32 for part in run) for run in kept]
    assert (len(shares), sum(shares), max(shares) - min(shares)) == (6, 8, 1)


def test_many_columns_of_one_type_keep_their_cells_and_their_order(engine):
    instant = datetime.datetime(2024, 3, 31, 1, 30)
    kinds = [
        (pa.int64(), [-(2**63), 7, 2**63 - 1]),
        (pa.int8(), [-128, 0, 127]),
        (pa.float64(), [float("inf"), 0.1, -2.5]),
        (pa.string(), ["", "ñandú", "x" * 300]),
        (pa.bool_(), [True, False, True]),
        (pa.date32(), [datetime.date(1900, 1, 1), datetime.date(1970, 1, 1), datetime.date(2024, 2, 29)]),
        (pa.decimal128(9, 2), [Decimal("-0.01"), Decimal("1234567.89"), Decimal(0)]),
        (pa.decimal128(38, 0), [Decimal(10**37), Decimal(-1), Decimal(5)]),
        (pa.timestamp("us"), [instant + datetime.timedelta(microseconds=i) for i in range(3)]),
        (pa.timestamp("us", "UTC"), [instant + datetime.timedelta(hours=i) for i in range(3)]),
    ]
    columns = {"row": pa.array(range(4), pa.int32())}
    for turn in range(35):
        for number, (kind, values) in enumerate(kinds if turn < 4 else kinds[:1]):
            columns[f"c{number}_{turn}"] = pa.array([[*values, None][(row + turn) % 4] for row in range(4)], kind)
    read = open_table(engine.frame(pa.table(columns)), {}).collect().sort_by("row")
    assert read.to_pydict() == pa.table(columns).to_pydict()
    assert read.schema.types == [column.type for column in columns.values()]


@pytest.mark.spark
def test_ten_thousand_shuffled_records_are_never_a_huge_batch(spark):
    """Spark 3.5 cuts batches by their records alone, and Spark 4 also at 64 MiB."""
    from lupa_spark import workers

    def decode(batches):
        chance = np.random.default_rng(0)
        return (pa.table({"key": np.zeros(2**17, np.uint64), "x": chance.random(2**17)}) for _ in range(40))

    def sizes(batches):
        return (pa.record_batch([[batch.nbytes]], ["size"]) for batch in batches)

    schema = pa.schema([("key", pa.uint64()), ("x", pa.float64())])
    records = spark.range(0, 1, 1, 1).mapInArrow(
        lambda batches: workers.scatter_rows(decode, schema, batches), workers.RECORD_DDL
    )
    found = [row.size for row in records.repartition("bucket").mapInArrow(sizes, "size long").collect()]
    assert sum(found) > 80 << 20
    assert max(found) < 48 << 20


def test_chunks_regroup_small_batches_and_cut_large_ones():
    small = [pa.table({"x": np.arange(1000)})] * 300
    assert [chunk.num_rows for chunk in chunks(small)] == [100_000] * 3
    assert [chunk.num_rows for chunk in chunks([pa.table({"x": ["x" * 2**20] * 100})])] == [47, 47, 6]
