"""The type that a column's values have, whatever it is stored as, and how to read them as quantities."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.columns import Counts, Field, Kind
from lupa_dist.planner import Chunk, ReadsColumns
from lupa_dist.profile.summary import STORED, Rules, Summary
from lupa_dist.profile.survey import text_of
from lupa_dist.text import date_formats, numbers
from lupa_dist.text.column_reading import TYPE_SHARE, ColumnReading, date_formats_of, decide, flag_cells
from lupa_dist.text.dates import DateKey
from lupa_dist.text.values import TextValues

IDENTIFIER_DISTINCT_SHARE = 0.9
NUMBER_TYPES = ("entero", "doble")
DATE_TYPES = ("fecha", "fecha-hora")


@dataclass(frozen=True)
class Inference:
    type: str
    compatible: int
    analysed: int
    """Present cells that are not blank."""
    keys: tuple[Any, ...] = ()
    """The readings that make its quantities."""
    candidates: tuple[tuple[str, int], ...] = ()
    """For text, the cells that each type reads."""
    dates: date_formats.DateFormats | None = None
    reading: ColumnReading | None = None
    """For text."""

    @property
    def share(self) -> float | None:
        return self.compatible / self.analysed if self.analysed else None


def infer(field: Field, summary: Summary, present: int, distinct: float, share: float = TYPE_SHARE) -> Inference:
    """Text takes the type of its reading. Anything else keeps its declared type."""
    if field.kind is not Kind.TEXT:
        return Inference(field.declared, present, present, (STORED,) if STORED in summary.numbers else ())
    forms = {key: each.tally["all"] for key, each in summary.numbers.items()}
    found = Counter(summary.tally.sums | forms | {"presentes": present})
    reading, dates = decide(found, field.notation, share), date_formats_of(found, field.notation)
    analysed = present - found["blanco"]
    if not analysed:
        return Inference("desconocido", 0, 0, dates=dates, reading=reading)
    number_keys = tuple(key for key in reading.number_keys if found[key])
    every_number = sum(found[key] for key in number_keys)
    is_whole = numbers.WHOLE_KEYS.issuperset(number_keys)
    date_type = "fecha-hora" if dates.with_time else "fecha"
    identifiers = max(found["identificador"], every_number * (reading.holds == "code"))
    candidates = {
        "logico": flag_cells(found),
        date_type: dates.cells,
        "hora": found["hora"],
        "identificador": identifiers if distinct >= IDENTIFIER_DISTINCT_SHARE * present else 0,
        # A column of amounts is not whole numbers because most of them are round.
        "entero": every_number * is_whole,
        "doble": every_number,
        "texto": analysed,
    }
    other = "identificador" if candidates["identificador"] >= share * analysed else "texto"
    types = {"flag": "logico", "date": date_type, "time": "hora", "number": "entero" if is_whole else "doble"}
    kind = types.get(reading.holds, other)
    dated = tuple(key for key in reading.date_keys if "d" in key.order)
    keys = number_keys if kind in NUMBER_TYPES else dated if kind in DATE_TYPES else ()
    return Inference(kind, candidates[kind], analysed, keys, tuple(candidates.items()), dates, reading)


@dataclass(frozen=True)
class AsQuantities(ReadsColumns):
    """A column as quantities: numbers, or seconds. It travels to workers inside tasks and selectors."""

    field: Field
    rules: Rules
    keys: tuple[Any, ...]

    def of_values(self, values: pa.Array | TextValues) -> np.ndarray:
        """The quantity of each distinct value; NaN where there is none."""
        if self.field.kind is Kind.TEXT and not isinstance(values, TextValues):
            values = TextValues(values)
        floats = np.full(len(values), np.nan)
        dated = [isinstance(key, DateKey) for key in self.keys]
        readings = self.rules.readings(values, as_numbers=not all(dated), as_dates=any(dated))
        for key, (at, quantities) in readings.items():
            if key in self.keys:
                floats[slice(None) if at is None else at] = quantities.floats
        return floats

    def summarised(self, floats: np.ndarray) -> np.ndarray:
        """Which quantities the statistics cover: the finite ones, less any declared sentinel."""
        kept = np.isfinite(floats)
        return kept & ~np.isin(floats, self.rules.sentinels) if self.rules.drop_sentinels else kept

    def of_counts(self, table: Counts) -> tuple[np.ndarray, np.ndarray]:
        """The summarised quantities, and the count of each."""
        floats = self.of_values(table.values)
        kept = self.summarised(floats)
        return floats[kept], table.counts[kept]

    def all_cells(self, chunk: Chunk) -> np.ndarray:
        """The quantity of each cell, infinities and sentinels included; NaN where there is none."""
        return chunk.shared((self, "all"), lambda: self._read(chunk))

    def cells(self, chunk: Chunk) -> np.ndarray:
        """The summarised quantity of each cell; NaN where there is none."""

        def narrowed() -> np.ndarray:
            floats = self.all_cells(chunk)
            kept = self.summarised(floats)
            return floats if kept.all() else np.where(kept, floats, np.nan)

        return chunk.shared(self, narrowed)

    def _read(self, chunk: Chunk) -> np.ndarray:
        column = chunk.column(self.field)
        if column.in_numpy:
            floats = self.rules.quantities(column.numbers).floats
            return floats if column.present.all() else np.where(column.present, floats, np.nan)
        values = text_of(chunk, self.field) if self.field.kind is Kind.TEXT else column.distinct.values
        return np.append(self.of_values(values), np.nan)[column.codes]
