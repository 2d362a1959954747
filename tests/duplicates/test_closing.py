"""From links to groups."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from lupa_dist.columns.hashing import mix
from lupa_dist.duplicates import components
from lupa_dist.duplicates.closing import closed
from tests.support import open_table


def links(a, b, distance):
    a, b = np.array(a), np.array(b)
    ends = {"first_1": a, "first_2": b, "rows_1": np.ones_like(a), "rows_2": np.ones_like(a)}
    return pl.DataFrame(ends | {"id_1": mix(a), "id_2": mix(b), "distance": np.broadcast_to(distance, len(a))})


def clique(start, size=6):
    return links(*(end + start for end in np.triu_indices(size, 1)), 1e-4)


@pytest.mark.parametrize(
    ("bridge", "groups"),
    [
        (links([0], [10], 0.2), 2),
        (links([0], [10], 1e-5), 1),
        (links([0, 1, 2], [10, 11, 12], 0.2), 1),
        (links([20] * 12, [*range(6), *range(10, 16)], 0.3), 2),
    ],
    ids=["one weak link", "one strong link", "several weak links", "a record like both"],
)
def test_what_joins_two_large_groups(bridge, groups):
    edges = pl.concat([clique(0), clique(10), bridge])
    assert closed(edges, cautious=True)["group"].n_unique() == groups
    assert closed(edges, cautious=False)["group"].n_unique() == 1


@pytest.mark.parametrize("cautious", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_many_tasks_close_the_groups_that_one_would(engine, cautious):
    random = np.random.default_rng(0)
    a, b = np.append(random.integers(0, 3000, (2, 1300)), [np.arange(3000, 3200), np.arange(3001, 3201)], axis=1)
    edges = links(a[a != b], b[a != b], random.uniform(0, 0.5, (a != b).sum()))
    table = open_table(edges.to_arrow(), {"motor": engine.motor})
    labels = components.labelled(table, 2, cautious=cautious).collect().sort_by("first")
    assert labels.to_pylist() == closed(edges, cautious=cautious).sort("first").to_dicts()
    if not cautious:
        expected = connected_components(coo_matrix((np.ones(len(a)), (a, b)), (3201, 3201)), directed=False)[1]
        least = pa.array(np.unique(expected, return_index=True)[1][expected]).take(labels["first"])
        assert labels["group"].to_pylist() == least.to_pylist()
