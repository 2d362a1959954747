"""Which load a row belongs to. A load is named by a label: its date in ISO form, or its value of `por`."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Field, Kind
from lupa_dist.columns.display import value_text
from lupa_dist.columns.names import name_words
from lupa_dist.planner import Chunk
from lupa_dist.planner.tasks import ReadsColumns
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.inference import AsQuantities

UNDATED = ""
"""The label of the rows whose `por` is null or no date."""

Form = Literal["date", "digits", "parts", "value"]

_PARTS = ({"year", "yr", "yyyy", "anio", "ano"}, {"month", "mm", "mes"}, {"day", "dd", "dia"})
_EPOCH = datetime.date(1970, 1, 1)
_DAYS = ((datetime.date.min - _EPOCH).days, (datetime.date.max - _EPOCH).days)
_DAY = 86_400
_YEARS = (1900, 2199)


@dataclass(frozen=True)
class LoadKey(ReadsColumns):
    """With no `parts`, all rows are one load."""

    parts: tuple[AsQuantities, ...] = ()
    form: Form = "value"
    """A date or an instant; a number such as 20130424 or 201304; a year, a month and perhaps a day; or any value."""

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(part.field for part in self.parts)

    @property
    def is_dated(self) -> bool:
        return self.form != "value"

    def split(self, chunk: Chunk) -> tuple[list[str], np.ndarray]:
        """Labels, some of which may have no row, and each row's index among them."""
        return chunk.shared(self, lambda: self._split(chunk))

    def _split(self, chunk: Chunk) -> tuple[list[str], np.ndarray]:
        if not self.parts:
            return [UNDATED], np.zeros(len(chunk), np.int64)
        if not self.is_dated:
            column = chunk.column(self.fields[0])
            return [*(value_text(v, column.field) for v in column.distinct.values.to_pylist()), UNDATED], column.codes
        first, *others = (part.all_cells(chunk) for part in self.parts)
        if self.form == "date":
            codes, found = pd.factorize(np.floor(first / _DAY))
            labels = [label_of(int(day)) if _DAYS[0] <= day <= _DAYS[1] else UNDATED for day in found]
        else:
            digits = first * 10_000 + others[0] * 100 + (others[1] if others[1:] else 1) if others else first
            codes, found = pd.factorize(digits)
            labels = [_from_digits(number) for number in found]
        distinct, places = np.unique([*labels, UNDATED], return_inverse=True)
        return distinct.tolist(), places[codes]


def _from_digits(number: float) -> str:
    try:
        digits = int(number) if number >= 1e7 else int(number) * 100 + 1
        date = datetime.date(digits // 10_000, digits // 100 % 100, digits % 100)
    except (ValueError, OverflowError):
        return UNDATED
    return date.isoformat() if _YEARS[0] <= date.year <= _YEARS[1] else UNDATED


def label_of(day: int) -> str:
    return date_of(day).isoformat()


def date_of(day: int) -> datetime.date:
    return _EPOCH + datetime.timedelta(day)


def day_of(label: str) -> int:
    return (datetime.date.fromisoformat(label) - _EPOCH).days


def label_order(label: str) -> tuple[int, str]:
    """Dates and whole numbers sort by value."""
    return len(label) if label.isdigit() else 0, label


def form_of(columns: Sequence[ColumnFacts]) -> Form | None:
    """None for several columns that are not the parts of a date."""
    if len(columns) > 1:
        return "parts" if len(columns) <= len(_PARTS) and all(column.is_number for column in columns) else None
    (column,) = columns
    if column.is_date:
        return "date"
    if column.inference.type != "entero" or not len(column.known):
        return "value"
    numbers = column.known_quantities[0] if column.is_text else to_numpy(column.known.values)
    return "digits" if np.mean([bool(_from_digits(number)) for number in numbers[:1000]] or [False]) > 0.9 else "value"


def date_partition(columns: Sequence[ColumnFacts]) -> list[ColumnFacts]:
    """Among partition columns: the date with most values, or else year, month and day by their names."""
    if dates := [column for column in columns if form_of([column]) != "value"]:
        return [max(dates, key=lambda column: column.distinct.count)]
    named = [[c for c in columns if c.is_number and words & set(name_words(c.field.name))] for words in _PARTS]
    return [found[0] for found in named if found] if named[0] and named[1] else []


def is_instant(key: LoadKey) -> bool:
    return len(key.parts) == 1 and key.fields[0].kind is Kind.TIMESTAMP
