"""What is measured of each column. It is learned from the table once, so that loads stay comparable."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lupa_dist.columns import Field, Kind
from lupa_dist.columns.field import NESTED
from lupa_dist.errors import ErrorOpcion
from lupa_dist.monitor.load_key import Form, LoadKey, date_partition, form_of
from lupa_dist.monitor.options import WatchOptions
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.inference import AsQuantities
from lupa_dist.profile.layout import Layout, named
from lupa_dist.profile.survey import column_tasks
from lupa_dist.tags import stored_as

MOST_CATEGORIES = 200

_MOST_NUMBER_CODES = 12
_MOST_SEGMENTS = 50
_SEGMENT_COLUMNS = 8
_ROWS_A_CATEGORY = 5
_PROSE_LENGTH = 60


@stored_as("WatchedColumn")
@dataclass(frozen=True)
class WatchedColumn:
    keys: tuple[Any, ...] = ()
    """How its cells read as numbers or dates."""
    is_number: bool = False
    has_categories: bool = False
    has_formats: bool = False
    is_serial: bool = False
    """Its numbers name rows, so they have no unit."""

    @property
    def has_values(self) -> bool:
        """Whether more than its nulls is judged."""
        return self.is_number or self.has_categories or self.has_formats

    @classmethod
    def of(cls, column: ColumnFacts) -> WatchedColumn:
        is_label = column.field.kind is Kind.BOOLEAN or (column.is_text and not (column.is_number or column.is_date))
        most = MOST_CATEGORIES if is_label else _MOST_NUMBER_CODES if column.inference.type == "entero" else 0
        few = column.distinct.count <= min(most, column.present / _ROWS_A_CATEGORY)
        is_short = column.is_text and len(column.known) and column.text.lengths.mean() <= _PROSE_LENGTH
        is_serial = column.is_numbering and column.may_be_unique
        keys = column.inference.keys if column.is_number or column.is_date else ()
        return cls(tuple(keys), column.is_number, few, bool(is_short), is_serial)


@stored_as("WatchSetup")
@dataclass(frozen=True)
class Setup:
    columns: dict[str, WatchedColumn]
    """By label. A column that has had no value yet is absent."""
    by: tuple[str, ...]
    form: Form
    segments: tuple[str, ...]

    @classmethod
    def learned(cls, facts: TableFacts, options: WatchOptions, partitions: Sequence[str], hidden: set[str]) -> Setup:
        columns = columns_by_label(facts)
        by = [columns[name] for name in options.por or ()]
        by = by if options.por is not None else date_partition([columns[n] for n in partitions if n in columns])
        form = form_of(by) if by else "value"
        if form is None:
            raise ErrorOpcion("por: give one column, or those of the year, the month and the day, in that order.")
        names = tuple(column.field.name for column in by)
        return cls({}, names, form, options.segmentos or ()).extended(facts, options, hidden)

    def extended(self, facts: TableFacts, options: WatchOptions, hidden: set[str]) -> Setup:
        """With the columns that are new, or have their first values."""
        columns = {label: each for label, each in columns_by_label(facts).items() if each.present}
        watched = {label: self.columns.get(label) or WatchedColumn.of(each) for label, each in columns.items()}
        segments = self.segments
        if not segments and options.segmentos is None:
            few = [
                (label in hidden, each.is_number, each.distinct.count, label)
                for label, each in columns.items()
                if watched[label].has_categories and 1 < each.distinct.count <= _MOST_SEGMENTS and label not in self.by
            ]
            segments = tuple(label for *_, label in sorted(few)[:_SEGMENT_COLUMNS])
        return Setup(self.columns | watched, self.by, self.form, segments)

    def readers(self, layout: Layout) -> dict[str, AsQuantities]:
        """By label, for the columns that have a value in each row."""
        return {
            label: AsQuantities(task.field, task.rules, self.columns.get(label, WatchedColumn()).keys)
            for label, task in zip(layout.labels, column_tasks(layout), strict=True)
            if task.field.per_row
        }

    def load_key(self, layout: Layout) -> LoadKey:
        readers = self.readers(layout)
        return LoadKey(tuple(readers[name] for name in self.by), self.form)


def columns_by_label(facts: TableFacts) -> dict[str, ColumnFacts]:
    labels = dict(zip(facts.layout.fields, facts.layout.labels, strict=True))
    return {labels[column.field]: column for column in facts.columns if column.field.per_row}


def check_columns(layout: Layout, options: WatchOptions) -> None:
    for option, names in (("por", options.por or ()), ("segmentos", options.segmentos or ())):
        fields: list[Field] = named(list(layout.fields), names, option)
        if len(fields) != len(names) or any(not each.per_row or each.kind in NESTED for each in fields):
            raise ErrorOpcion(f"{option}: each name must be that of exactly one column that holds single values.")
