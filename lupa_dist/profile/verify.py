"""Second-pass tasks: exact counts of outliers and of candidate frequent values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Counts, Field, Kind
from lupa_dist.columns.hashing import among, scattered
from lupa_dist.planner import Chunk, Scan
from lupa_dist.profile.inference import AsQuantities
from lupa_dist.profile.survey import text_of
from lupa_dist.states.tally import Tally
from lupa_dist.text.values import TextValues


@dataclass(frozen=True, repr=False)
class Spread(Scan[Tally]):
    """The sum of the distances from the mean, and the quantities beyond two fences."""

    reading: AsQuantities
    mean: float
    low: float
    high: float
    takes_loose = True

    def of(self, chunk: Chunk) -> Tally:
        floats = self.reading.cells(chunk)
        gaps = np.isnan(floats)
        return self.of_counts(floats[~gaps] if gaps.any() else floats, np.ones(1, dtype=np.int64))

    def of_counts(self, floats: np.ndarray, counts: np.ndarray) -> Tally:
        with np.errstate(over="ignore", invalid="ignore"):
            distance = float((np.abs(floats - self.mean) * counts).sum())
        beyond = (floats < self.low) | (floats > self.high)
        return Tally({"distance": distance, "beyond": int(np.broadcast_to(counts, floats.shape)[beyond].sum())})


@dataclass(frozen=True, repr=False)
class Frequencies(Scan[Tally]):
    """How many cells hold each of some values, given as `Counts.values` has them."""

    field: Field
    values: tuple[Any, ...]
    takes_loose = True

    def of(self, chunk: Chunk) -> Tally:
        column = chunk.column(self.field)
        # A few values are sought, so the cells are sifted first.
        if column.in_numpy:
            numbers = np.array(self.values, column.numbers.dtype)
            near = among(scattered(column.numbers), scattered(numbers)) & column.present
            distinct = Counts(pa.array(column.numbers[near]), np.ones(np.count_nonzero(near), np.int64))
        elif self.field.kind is Kind.TEXT:
            wanted = TextValues(pa.array(self.values, pa.string()))
            distinct = column.distinct.take(text_of(chunk, self.field).resembling(wanted))
        else:
            distinct = column.distinct
        places = pc.index_in(distinct.values, pa.array(self.values, distinct.values.type))
        counts = np.zeros(len(self.values), dtype=np.int64)
        np.add.at(counts, to_numpy(places.drop_null()), distinct.counts[to_numpy(places.is_valid())])
        return Tally({"counts": counts})
