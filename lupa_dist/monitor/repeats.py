"""Repeated rows and keys, counted against the loads that hold them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy, whole
from lupa_dist.columns import Field
from lupa_dist.columns.grouping import group_rows
from lupa_dist.monitor.load_key import LoadKey, label_order
from lupa_dist.monitor.measures import MOST_LOADS
from lupa_dist.planner import Chunk, Exchange, Scan
from lupa_dist.profiling.partitions import Grouped
from lupa_dist.states import merge_by_key


@dataclass(frozen=True, repr=False)
class ByLoad:
    """A count for each of the latest loads that have any."""

    counts: dict[str, int]

    def merge(self, other: ByLoad) -> ByLoad:
        counts = merge_by_key(self.counts, other.counts)
        return ByLoad({label: counts[label] for label in sorted(counts, key=label_order)[-MOST_LOADS:]})


@dataclass(frozen=True)
class Repeats(Exchange[ByLoad]):
    """The rows that repeat another in these fields. The original is in the earliest load that is not suspect."""

    key: LoadKey
    fields: tuple[Field, ...]
    skip_nulls: bool = False
    suspects: tuple[frozenset[str], ...] = ()
    """The most suspect first."""

    def emit(self, chunk: Chunk) -> pa.Table:
        labels, loads = self.key.split(chunk)
        lanes = [*chunk.row_hashes(self.fields), loads]
        if self.skip_nulls:
            lanes = [lane[~_lacks_any(chunk, self.fields)] for lane in lanes]
        groups = group_rows(*lanes)
        first, second, loads = (lane[groups.heads] for lane in lanes)
        return pa.table({"h": first, "h2": second, "load": pa.array(labels).take(loads), "n": groups.sizes})

    def reduce(self, rows: pa.Table) -> ByLoad:
        if not len(rows):
            return ByLoad({})
        loads = whole(rows["load"]).dictionary_encode()
        labels, codes = loads.dictionary.to_pylist(), to_numpy(loads.indices)
        order = sorted(labels, key=lambda label: ([label in each for each in self.suspects], label_order(label)))
        ranks = to_numpy(pc.index_in(loads.dictionary, pa.array(order)))[codes]
        counts = to_numpy(rows["n"]).copy()
        counts[group_rows(to_numpy(rows["h"]), to_numpy(rows["h2"])).ranked_first(ranks)] -= 1
        sums = np.bincount(codes, counts, len(labels)).astype(np.int64).tolist()
        return ByLoad(dict(+Counter(dict(zip(labels, sums, strict=True)))))


@dataclass(frozen=True)
class NullKeys(Scan[ByLoad]):
    key: LoadKey
    fields: tuple[Field, ...]

    def of(self, chunk: Chunk) -> ByLoad:
        labels, loads = self.key.split(chunk)
        sums = np.bincount(loads[_lacks_any(chunk, self.fields)], minlength=len(labels)).tolist()
        return ByLoad(dict(+Counter(dict(zip(labels, sums, strict=True)))))


@dataclass(frozen=True)
class KeyRanges(Scan[Grouped]):
    """The least and greatest value of an integer key in each load. They are never stored."""

    key: LoadKey
    field: Field

    def of(self, chunk: Chunk) -> Grouped:
        (labels, loads), column = self.key.split(chunk), chunk.column(self.field)
        cells = pa.table({"load": loads, "x": column.numbers}).filter(column.present)
        found = cells.group_by("load", use_threads=False).aggregate([("x", "min"), ("x", "max")])
        return Grouped(
            pa.table({"key": pa.array(labels).take(found["load"]), "min": found["x_min"], "max": found["x_max"]})
        )


def _lacks_any(chunk: Chunk, fields: tuple[Field, ...]) -> np.ndarray:
    return chunk.shared(("null key", fields), lambda: np.any([chunk.column(f).absent for f in fields], axis=0))
