"""Dask merges the states of partitions as it goes, so their number does not set its memory."""

import weakref
from dataclasses import dataclass

import dask.dataframe as dd
import pandas as pd
import pytest

from lupa_dist.api.opening import open_table

PARTITIONS = 128
ALIVE = weakref.WeakSet()


class Crowd:
    """Counts partitions, and remembers the most states that were alive at once."""

    def __init__(self, partitions, most=0):
        ALIVE.add(self)
        self.partitions, self.most = partitions, max(most, len(ALIVE))

    def merge(self, other):
        return Crowd(self.partitions + other.partitions, max(self.most, other.most))


@dataclass(frozen=True)
class Counting:
    shuffles: bool
    columns = (0,)

    def map(self, pieces, buckets):
        yield {0: Crowd(1)}

    def reduce(self, keyed):
        return {}


@pytest.mark.parametrize("shuffles", [False, True])
def test_few_states_wait_at_once(shuffles):
    frame = dd.from_pandas(pd.DataFrame({"x": range(PARTITIONS)}), npartitions=PARTITIONS)
    crowd = open_table(frame, {"nucleos": 2}).fold(Counting(shuffles))[0]
    assert crowd.partitions == PARTITIONS
    assert crowd.most <= PARTITIONS / 4
