"""Wide tables, whose chunks are longer and do not keep every column at hand."""

import numpy as np
import pyarrow as pa

import lupa_dist as ld
from lupa_dist.columns import Field
from lupa_dist.engine.streams import CHUNK_BYTES, chunks, stretch_for
from lupa_dist.planner import Chunk


def test_a_wide_table_has_longer_chunks_but_no_column_outgrows_the_bound():
    zeros = pa.array(np.zeros(40_000))
    wide = pa.table([zeros] * 1000, [str(i) for i in range(1000)])
    assert [len(chunk) for chunk in chunks([wide], stretch_for(1000))] == [25_165, 14_835]
    long = pa.chunked_array([pa.array(["x" * 4000] * 1000)] * 40)
    lopsided = wide.select(range(100)).append_column("long", long)
    assert max(chunk["long"].nbytes for chunk in chunks([lopsided], stretch_for(1000))) <= CHUNK_BYTES


def test_a_chunk_short_of_room_forgets_columns_and_gives_the_same_answers():
    data = pa.table({"a": ["x", None, "y"] * 10, "b": [1.5, 2.5, None] * 10, "c": range(30)})
    fields = tuple(Field.of(data.schema, index) for index in range(3))
    roomy, tight = Chunk(data, range(3)), Chunk(data, range(3), room=300)
    first = tight.column(fields[0])
    assert tight.column(fields[0]) is first
    assert np.array_equal(tight.row_hashes(fields), roomy.row_hashes(fields))
    assert [len(tight.column(field).distinct) for field in fields] == [2, 2, 30]
    assert tight.column(fields[0]) is not first


def test_the_small_tables_of_each_column_stand_alone():
    patterns = ld.perfilar(pa.table({"a": ["x", "y", "1"], "b": ["AB", "CD", "EF"]})).patrones
    assert patterns["b"].index.tolist() == [0]
    patterns["a"].loc[0, "n"] = 99
    assert patterns["b"]["n"].tolist() == [3]


def test_threads_on_the_driver_change_no_finding():
    rows = np.arange(3000)
    data = pa.table({f"c{i}": [f"lote {row}" + " " * (row % 100 < i) for row in rows.tolist()] for i in range(6)})
    alone, threaded = (ld.perfilar(data, nucleos=threads).hallazgos for threads in (1, 3))
    assert threaded.equals(alone)
    padded = threaded[threaded["tipo_hallazgo"] == "espacios_sobrantes"]
    assert padded["n_afectados"].tolist() == [30, 60, 90, 120, 150]
