"""The figures of each load, in one pass. All are sums of whole numbers, so no order of rows changes them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Kind
from lupa_dist.columns.display import value_text
from lupa_dist.monitor.load_key import UNDATED, LoadKey, label_order
from lupa_dist.monitor.setup import MOST_CATEGORIES, WatchedColumn
from lupa_dist.planner import Chunk, Scan
from lupa_dist.planner.tasks import ReadsColumns
from lupa_dist.profile.inference import AsQuantities
from lupa_dist.profile.survey import text_of
from lupa_dist.text import checks
from lupa_dist.text.patterns import shapes

MOST_LOADS = 1000
MOST_VALUES = 2 * MOST_CATEGORIES
STEPS_A_DOUBLING = 64
NULL_SEGMENT = "\0"

SCHEMA = pa.schema([("load", pa.string()), ("measure", pa.string()), ("value", pa.string()), ("n", pa.int64())])
"""A null `value` says that the measure had too many values in that load."""

Measure = tuple[str, ...]
"""A kind, then its column: `nulls`, `numbers`, `values`, `formats`, and `segment_nulls`, which ends with the segments'
column. `rows`, `repeats` and `null_keys` have no column."""
_Found = tuple[Measure, np.ndarray, pa.Array, np.ndarray]


@cache
def measure_of(name: str) -> Measure:
    return tuple(json.loads(name))


@dataclass(frozen=True, repr=False)
class LoadSums:
    """Of the latest `MOST_LOADS` loads."""

    rows: pa.Table

    def merge(self, other: LoadSums) -> LoadSums:
        rows = pa.concat_tables([self.rows, other.rows]).group_by(SCHEMA.names[:3], use_threads=False)
        return LoadSums.bounded(
            rows.aggregate([("n", "sum")]).select([*SCHEMA.names[:3], "n_sum"]).rename_columns(SCHEMA.names)
        )

    @classmethod
    def bounded(cls, rows: pa.Table) -> LoadSums:
        if len(labels := sorted(pc.unique(rows["load"]).to_pylist(), key=label_order)) > MOST_LOADS:
            rows = rows.filter(pc.is_in(rows["load"], pa.array([UNDATED, *labels[-MOST_LOADS:]])))
        sizes = rows.group_by(["load", "measure"], use_threads=False).aggregate([("value", "count"), ("n", "count")])
        over = sizes.filter((pc.field("n_count") > MOST_VALUES) | (pc.field("n_count") > pc.field("value_count")))
        if not len(over):
            return cls(rows)
        marks = pa.table(
            [over["load"], over["measure"], pa.nulls(len(over), pa.string()), [0] * len(over)], schema=SCHEMA
        )
        return cls(
            pa.concat_tables([rows.join(over, ["load", "measure"], join_type="left anti", use_threads=False), marks])
        )


@dataclass(frozen=True)
class Measured(ReadsColumns):
    label: str
    reader: AsQuantities
    watched: WatchedColumn
    is_segment: bool


@dataclass(frozen=True)
class SumByLoad(Scan[LoadSums]):
    key: LoadKey
    measured: tuple[Measured, ...]

    def of(self, chunk: Chunk) -> LoadSums:
        labels, loads = self.key.split(chunk)
        found = list(self._found(chunk, loads, len(labels)))
        names = pa.array([json.dumps(measure) for measure, *_ in found])
        columns = [
            pa.array(labels, pa.string()).take(np.concatenate([each[1] for each in found])),
            names.take(np.repeat(np.arange(len(found)), [len(each[1]) for each in found])),
            pa.concat_arrays([each[2] for each in found]),
            np.concatenate([each[3] for each in found]).astype(np.int64),
        ]
        return LoadSums.bounded(pa.table(columns, schema=SCHEMA))

    def _found(self, chunk: Chunk, loads: np.ndarray, size: int) -> Iterator[_Found]:
        rows = np.bincount(loads, minlength=size)
        held = np.flatnonzero(rows)

        def total(measure: Measure, value: str, cells: np.ndarray, weights: np.ndarray | None = None) -> _Found:
            sums = np.bincount(loads[cells], weights, size)
            return measure, held, pa.repeat(pa.scalar(value), len(held)), sums[held]

        def counted(measure: Measure, values: pa.Array, codes: np.ndarray, cells: np.ndarray) -> _Found:
            pairs = pc.value_counts(loads[cells].astype(np.int64) * len(values) + codes[cells])
            load, value = np.divmod(to_numpy(pairs.field(0)), max(1, len(values)))
            return measure, load, values.take(value), to_numpy(pairs.field(1))

        every = np.ones(len(chunk), bool)
        yield total(("rows",), "", every)
        nulls = {each.label: _nulls(chunk, each) for each in self.measured}
        for each in self.measured:
            label, watched, present = each.label, each.watched, ~nulls[each.label]
            yield total(("nulls", label), "", nulls[label])
            if watched.is_number:
                numbers = each.reader.all_cells(chunk)
                sized = np.isfinite(numbers) & (numbers != 0)
                sizes = np.round(np.log2(np.abs(numbers[sized])) * STEPS_A_DOUBLING)
                for name, cells in (("zeros", numbers == 0), ("negatives", numbers < 0)):
                    yield total(("numbers", label), name, cells)
                for name, weights in (("n", None), ("sum", sizes), ("squares", sizes**2)):
                    yield total(("numbers", label), name, sized, weights)
            if watched.has_formats:
                unread = present & np.isnan(each.reader.all_cells(chunk)) if watched.is_number else present
                formats = shapes(text_of(chunk, each.reader.field)).dictionary_encode()
                codes = np.append(to_numpy(formats.indices), 0)[chunk.column(each.reader.field).codes]
                yield counted(("formats", label), formats.dictionary, codes, unread)
            if watched.has_categories or each.is_segment:
                values, codes = _categories(chunk, each, present)
                yield counted(("values", label), values, codes, every)
                for other, cells in nulls.items() if each.is_segment else ():
                    if other != label and cells.any():
                        yield counted(("segment_nulls", other, label), values, codes, cells)


def _nulls(chunk: Chunk, each: Measured) -> np.ndarray:
    """Blank text counts, and so does a word such as `N/A` where it cannot be a value."""
    column = chunk.column(each.reader.field)
    if column.field.kind is not Kind.TEXT:
        return column.absent
    text = text_of(chunk, column.field)
    flagged = checks.flagged("marcador" if each.watched.keys else "blanco", text)
    return ~column.present | column.spread(flagged | checks.declared(text, column.field.notation.markers))


def _categories(chunk: Chunk, each: Measured, present: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    column = chunk.column(each.reader.field)
    values = column.distinct.values
    if column.field.kind is Kind.TEXT or (column.field.kind is Kind.INTEGER):
        values = values.cast(pa.string())
    else:
        values = pa.array([value_text(value, column.field) for value in values.to_pylist()], pa.string())
    return pa.concat_arrays([values, pa.array([NULL_SEGMENT])]), np.where(present, column.codes, len(values))
