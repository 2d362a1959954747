"""Any split or order of the rows merges into the same state, which also survives being stored."""

from collections import Counter
from functools import reduce

import numpy as np
import pyarrow as pa
import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lupa_dist.columns import Column, Counts, Field
from lupa_dist.columns.hashing import hash_bytes, mix
from lupa_dist.findings.duplicate_columns import CompareColumns
from lupa_dist.planner import Chunk
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.repeats import RepeatedRows
from lupa_dist.profile.selectors import Present
from lupa_dist.profile.survey import CompleteRows, SampleRows, column_tasks
from lupa_dist.profile.tracing import TraceRows
from lupa_dist.profile.variants import Variants
from lupa_dist.states import codec
from lupa_dist.states.examples import KEPT, Examples
from lupa_dist.states.moments import Moments
from lupa_dist.states.numbers import Numbers, Quantities
from lupa_dist.states.sketches import Digest, DistinctSketch

INTEGERS = st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 3), min_size=1, max_size=60)
WORDS = st.lists(st.none() | st.text("aA 1é", max_size=3), min_size=1, max_size=60)


def merged(values, state_of, chance):
    """Shuffle, split, and merge in a random tree."""
    values = chance.sample(values, len(values))
    cuts = sorted(chance.choices(range(len(values) + 1), k=chance.randint(0, 5)))
    states = [state_of(values[a:b]) for a, b in zip([0, *cuts], [*cuts, len(values)], strict=True)]
    while len(states) > 1:
        chance.shuffle(states)
        states.append(states.pop().merge(states.pop()))
    return states[0]


def ones(values):
    return np.ones(len(values), dtype=np.int64)


def chunk_of(words):
    return Chunk(pa.table({"x": pa.array(words, pa.string())}), [0])


def layout_with(**options):
    return Layout.of(pa.schema({"x": pa.string()}), ProfileOptions(**options))


@given(st.lists(st.integers(-1000, 1000), min_size=4, max_size=60, unique=True), st.randoms())
def test_moments(values, chance):
    state = merged(values, lambda part: Moments.of(np.array(part) + 1e9, ones(part)), chance)
    assert state.variance(1) == pytest.approx(np.var(values, ddof=1), rel=1e-12)
    assert state.skewness() == pytest.approx(stats.skew(values, bias=False), abs=1e-9)
    assert state.kurtosis() == pytest.approx(stats.kurtosis(values, bias=False), abs=1e-9)


@given(INTEGERS | st.lists(st.floats(allow_nan=False) | st.just(-0.0), min_size=1) | WORDS, st.randoms())
def test_value_counts(values, chance):
    schema = pa.schema({"x": pa.array([*values, "" if None in values else values[0]]).type})
    state = merged(values, lambda part: Column(Field.of(schema, 0), pa.array(part, schema[0].type)).distinct, chance)
    expected = Counter(value for value in values if value is not None)
    assert sorted(zip(state.values.to_pylist(), state.counts, strict=True)) == sorted(expected.items())
    assert state.merge(state).total == 2 * expected.total()


@given(INTEGERS, st.randoms())
def test_numbers(values, chance):
    state = merged(values, lambda part: Numbers.of(Quantities(np.array(part, np.int64)), ones(part), [2.0]), chance)
    assert (state.total, state.extremes) == (sum(values), (min(values), max(values)))
    assert (state.tally["zeros"], state.sentinels.get(2, 0)) == (values.count(0), values.count(2))
    stored = codec.loads(codec.dumps(state))
    assert stored == state


@given(INTEGERS, st.randoms())
def test_distinct_sketch(values, chance):
    def sketch(part):
        return DistinctSketch.of(mix(np.array(part, np.int64)))

    assert (merged(values, sketch, chance).registers == sketch(values).registers).all()
    assert sketch(values).estimate() == pytest.approx(len(set(values)), abs=1.5)


@given(st.integers(0, 2**32), st.integers(2, 40))
def test_digest_keeps_ranks_with_heavy_ties(seed, parts):
    chance = np.random.default_rng(seed)
    values = np.sort(np.where(chance.random(20_000) < 0.4, 0, chance.normal(1, 1, 20_000)))
    digests = [Digest.of(*np.unique(part, return_counts=True)) for part in np.array_split(values, parts)]
    probabilities = [0.05, 0.25, 0.5, 0.75, 0.95]
    for p, found in zip(probabilities, reduce(Digest.merge, digests).quantiles(probabilities), strict=True):
        assert (values < found).mean() - 0.005 <= p <= (values <= found).mean() + 0.005


@pytest.mark.parametrize("parts", [1, 2, 8, 200])
def test_digest_is_within_a_tenth_of_a_percent_at_every_rank(parts):
    values = np.random.default_rng(parts).lognormal(0, 2, 500_000)
    digests = [Digest.of(*np.unique(part, return_counts=True)) for part in np.array_split(values, parts)]
    while len(digests) > 1:
        digests = [reduce(Digest.merge, digests[i : i + 2]) for i in range(0, len(digests), 2)]
    probabilities = np.linspace(0, 1, 201)
    found = digests[0].quantiles(probabilities)
    assert np.searchsorted(np.sort(values), found) / len(values) == pytest.approx(probabilities, abs=0.001)
    assert (found[0], found[-1]) == (values.min(), values.max())


@pytest.mark.parametrize("values", [[7.0], [1.0, 4.0], [-3.0, 0.5, 2.0, 2.0, 90.0]])
def test_digest_of_a_few_values_gives_numpys_quantiles(values):
    digest = reduce(Digest.merge, [Digest.of(np.array([value]), np.array([1])) for value in values])
    assert digest.quantiles([0, 0.3, 0.5, 1]) == pytest.approx(np.quantile(values, [0, 0.3, 0.5, 1]))


@given(st.lists(st.integers(0, 99), max_size=200), st.randoms())
def test_examples(values, chance):
    state = merged(values, lambda part: Examples.of(Counts.of(pa.array(part, pa.int64()), ones(part))), chance)
    assert (state.total, state.values) == (len(values), dict(sorted(Counter(values).items())[:KEPT]))


@given(WORDS, st.integers(1, 12), st.randoms())
def test_column_state_overflows_or_not_whatever_the_order(words, cap, chance):
    (task,) = column_tasks(layout_with(max_valores_exactos=cap))
    state = merged(words, lambda part: task.of(chunk_of(part)), chance)
    counts = Counter(word for word in words if word is not None)
    assert (state.table is None) == (len(counts) > cap)
    if state.table is not None:
        assert dict(zip(state.table.values.to_pylist(), state.table.counts.tolist(), strict=True)) == counts
    assert state.cells["faltantes"] == words.count(None)
    assert state.sketched().tally["espacios_borde"] == sum(n for word, n in counts.items() if word != word.strip())


@given(WORDS, st.integers(1, 12), st.integers(1, 120), st.randoms())
def test_row_sample(words, rows, size, chance):
    task = SampleRows.for_layout(layout_with(muestra=rows, max_bytes_muestra=size))
    state, whole = merged(words, lambda part: task.of(chunk_of(part)), chance), task.of(chunk_of(words))
    kept = state.rows.column(0).to_pylist()
    assert (kept, state.ceiling) == (whole.rows.column(0).to_pylist(), whole.ceiling)
    assert state.copies.tolist() == [words.count(word) for word in kept]
    assert len(kept) <= rows
    assert state.sizes.sum() <= size


@given(WORDS, st.randoms())
def test_exchanged_groups(words, chance):
    (field,) = layout_with().fields

    def exchanged(task):
        rows = pa.concat_tables([task.emit(chunk_of(words[::2])), task.emit(chunk_of(words[1::2]))])
        buckets = rows.column(0).to_numpy() % np.uint64(3)
        return reduce(
            lambda a, b: a.merge(b), (task.reduce(rows.filter(buckets == b)) for b in chance.sample(range(3), 3))
        )

    repeated = exchanged(RepeatedRows((field,)))
    assert (repeated.distinct, repeated.rows) == (len(set(words)), sum(n for n in Counter(words).values() if n > 1))
    forms = Counter(word.lower() for word in set(words) - {None})
    assert exchanged(Variants(field, "minusculas")).members == sum(n for n in forms.values() if n > 1)


@given(WORDS, st.randoms())
def test_traces_and_row_counts(words, chance):
    (field,) = layout_with().fields
    present = sorted((word for word in words if word is not None), key=str.encode)
    traced = merged(
        words, lambda part: TraceRows(Present(field), (field,), False, 5, (field,)).of(chunk_of(part)), chance
    )
    assert (traced.total, traced.first.column(0).to_pylist() if present else []) == (len(present), present[:5])
    assert merged(words, lambda part: CompleteRows((field,)).of(chunk_of(part)), chance)["completas"] == len(present)


@given(st.lists(st.tuples(*[st.booleans()] * 3), max_size=4), st.randoms())
def test_equal_columns(rows, chance):
    schema = pa.schema(dict.fromkeys("abc", pa.bool_()))
    task = CompareColumns(tuple(Field.of(schema, i) for i in range(3)))

    def compare(part):
        return task.of(Chunk(pa.table([[row[i] for row in part] for i in range(3)], schema=schema), range(3)))

    columns = [[row[i] for row in rows] for i in range(3)]
    assert merged(rows, compare, chance).firsts == tuple(columns.index(column) for column in columns)


def test_hashes_are_pinned():
    """Stored sketches depend on them. SplitMix64's are its published first outputs for seed 0."""
    assert mix(np.array([0, 0x9E3779B97F4A7C15], np.uint64)).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    texts = ["", "año", "x" * 300]
    for seed, lane in enumerate(hash_bytes(pa.array(texts))):
        assert lane.tolist() == [xxhash.xxh3_64_intdigest(text.encode(), seed) for text in texts]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (pa.array([0.0, float("nan")]), pa.array([-0.0, -float("nan")], pa.float32())),
        (pa.array([1, None], pa.int8()), pa.array([1, None], pa.uint32())),
        (pa.array([5], pa.timestamp("s")), pa.array([5 * 10**9], pa.timestamp("ns"))),
        (pa.array(["a", None, "a"]), pa.array(["a", None, "a"], pa.large_string()).dictionary_encode()),
    ],
)
def test_equal_values_hash_alike_however_stored(one, other):
    first, second = (np.array(Column(Field("x", 0, array.type), array).hashes()) for array in (one, other))
    assert (first == second).all()


def test_varied_text_is_counted_like_any_other():
    words = [None if i % 97 == 0 else f"w{i % 19_000}" for i in range(20_000)] + ["w5"] * 3
    column = Column(Field("x", 0, pa.string()), pa.array(words))
    values = [*column.distinct.values.to_pylist(), None]
    assert [values[code] for code in column.codes] == words
    assert dict(zip(values, column.distinct.counts.tolist(), strict=False)) == Counter(filter(None, words))
