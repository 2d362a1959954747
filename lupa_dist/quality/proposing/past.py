"""The row sample as a table's past: the rows to learn from, those held out, and the loads that they came in."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, replace

import numpy as np

from lupa_dist.columns import Field
from lupa_dist.lazy import lazy
from lupa_dist.predicates import quote_name
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.quality.kernels.values import is_unsure, present

_HELD_ONE_IN = 5
_LEAST_ROWS = 50
"""A smaller sample has none to spare."""
_LEAST_DAYS = 5
_LEAST_DATED = 0.95
_LEAST_LOAD_ROWS = 10
_UNDATED_LOAD_ROWS = 100
_DAY_SECONDS = 86_400
_EPOCH = datetime.date(1970, 1, 1)
_LAST_DAY = (datetime.date.max - _EPOCH).days


@dataclass(frozen=True, eq=False)
class Past:
    """Each array has an item for each sampled row."""

    facts: TableFacts
    learnt: np.ndarray
    """Whether rules may learn from it."""
    loads: np.ndarray
    """The number of its load: its day if `daily`, else a group by hash. -1 for a day that is only partly there."""
    daily: bool
    latest: str | None
    """The condition that picks the held-out dates in the whole table."""

    @classmethod
    def of(cls, facts: TableFacts, protection: Protection) -> Past:
        hashes, copies = facts.sample.hashes, facts.sample.copies
        learnt = (hashes % np.uint64(_HELD_ONE_IN) != 0) | (len(hashes) < _LEAST_ROWS)
        groups = np.uint64(max(1, len(hashes) // _UNDATED_LOAD_ROWS))
        loads = (hashes // np.uint64(_HELD_ONE_IN) % groups).astype(np.int64)
        clock = _clock(facts, protection) if len(hashes) >= _LEAST_ROWS else None
        if clock is None:
            return cls(facts, learnt, loads, False, None)
        field, days = clock
        distinct, numbers = np.unique(np.nan_to_num(days, nan=np.inf), return_inverse=True)
        sizes = np.bincount(numbers, copies) * np.isfinite(distinct)
        # The latest fifth of the rows, in whole days; the first day is always learnt from.
        cut = distinct[max(1, int(np.searchsorted(np.cumsum(sizes), sizes.sum() * (1 - 1 / _HELD_ONE_IN))))]
        latest = f"{quote_name(field.name)} >= '{_EPOCH + datetime.timedelta(days=int(cut))}'"
        usual = np.median(sizes)
        if daily := bool(usual >= _LEAST_LOAD_ROWS):
            loads = np.where(sizes[numbers] >= usual / 2, numbers, -1)
        return cls(facts, learnt & ~(days >= cut), loads, daily, latest)

    def column(self, name: str) -> ColumnFacts | None:
        return self._columns.get(name)

    @lazy
    def _columns(self) -> dict[str, ColumnFacts]:
        return {column.field.name: column for column in self.facts.columns}

    def quantities(self, column: ColumnFacts) -> np.ndarray:
        """NaN where a row has none."""
        return column.reading.cells(self.facts.sample_chunk)

    def filled(self, column: ColumnFacts) -> np.ndarray:
        return present(self.facts.sample_chunk, as_read(column) if column.field.untyped else column.field)

    def by_load(self, values: np.ndarray) -> np.ndarray:
        """The mean of each load that is learnt from. It is NaN where all the values are."""
        kept = self.learnt & (self.loads >= 0)
        numbers = np.unique(self.loads[kept], return_inverse=True)[1]
        weights = self.facts.sample.copies[kept] * ~np.isnan(values[kept])
        with np.errstate(invalid="ignore", over="ignore"):
            sums = np.bincount(numbers, weights * np.nan_to_num(values[kept]))
            return np.asarray(sums / np.bincount(numbers, weights))

    def follows_the_date(self, column: ColumnFacts) -> bool:
        """Whether the day all but decides it, as it does a day of the month, a batch number or a counter."""
        values = self.quantities(column)
        kept = (self.loads >= 0) & ~np.isnan(values)
        if not self.daily or not kept.any():
            return False
        ranks = np.unique(values[kept], return_inverse=True)[1]
        numbers = np.unique(self.loads[kept], return_inverse=True)[1]
        centres = np.bincount(numbers, ranks) / np.bincount(numbers)
        return bool(np.var(ranks - centres[numbers]) < 0.05 * np.var(ranks))


def _clock(facts: TableFacts, protection: Protection) -> tuple[Field, np.ndarray] | None:
    """The column that dates the loads, with each sampled row's day: of the well filled ones, that with fewest days."""
    found = []
    for column in facts.columns:
        field = column.field
        if (
            not column.is_date
            or field.path
            or protection.hides(field)
            or facts.table.schema.names.count(field.name) > 1
        ):
            continue
        days = np.floor(column.reading.cells(facts.sample_chunk) / _DAY_SECONDS)
        days[np.abs(days) > _LAST_DAY] = np.nan
        count = len(np.unique(days[~np.isnan(days)]))
        if count >= _LEAST_DAYS and np.mean(~np.isnan(days)) >= _LEAST_DATED and not is_unsure(as_read(column)):
            found.append((count, field.index, field, days))
    return min(found, key=lambda each: each[:2])[2:] if found else None


def as_read(column: ColumnFacts) -> Field:
    """Its field with the reading that a rule would give it."""
    return replace(column.field, reading=column.inference.reading)
