"""Which profiled columns are personal, and so protected."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.columns import Counts, Field, fields_of
from lupa_dist.messages import Text
from lupa_dist.planner import Planner, Steps, Task
from lupa_dist.planner.steps import Mapper
from lupa_dist.privacy.classes import PrivacyRules, classify
from lupa_dist.privacy.names import describe_things
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.first_pass import gather_facts
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.survey import SampleRows, column_tasks
from lupa_dist.results.draft import PersonalData

_NOTHING = Counts(pa.array([], pa.string()), np.zeros(0, dtype=np.int64))
_PART_SHARE = 0.9
_PART_DISTINCT = 3


def personal_columns(facts: TableFacts) -> dict[Field, PersonalData]:
    """By field. What is inside a personal column is personal, as is a copy of one or a part of its date."""
    return facts.remember("personal", lambda: _classify_all(facts))


def protected_columns(facts: TableFacts) -> frozenset[Field]:
    if not facts.options.proteger_datos_personales:
        return frozenset()
    return frozenset(field for field, personal in personal_columns(facts).items() if personal.protect)


def find_protected(planner: Planner, names: Iterable[str] | None, options: ProfileOptions) -> Steps[frozenset[str]]:
    """The protected ones among the named columns, for work that makes no profile. It takes one pass."""
    layout = Layout.read(planner.table, options.model_copy(update={"columnas": names and tuple(names)}))
    tasks: list[Task[Any]] = [*column_tasks(layout), SampleRows.for_layout(layout)]
    facts = yield from gather_facts(layout, planner, tasks, 0)
    protected = protected_columns(facts)
    return frozenset({*(f.name for f in protected), *(layout.schema.field(f.index).name for f in protected)})


def classify_unread(field: Field, options: ProfileOptions) -> PersonalData | None:
    """By declaration and name alone."""
    return classify(field, _NOTHING, _rules(options))


def same_in_sample(columns: Iterable[ColumnFacts]) -> list[list[ColumnFacts]]:
    """Groups of columns that may be copies: of one kind, with equal counts and equal sampled cells."""
    alike: dict[object, list[ColumnFacts]] = {}
    for column in columns:
        if column.field.per_row:
            counts = (column.present, column.distinct.count, column.summary.lengths)
            alike.setdefault((column.field.kind, column.field.divisor, counts), []).append(column)
    groups: dict[object, list[ColumnFacts]] = {}
    for key, candidates in alike.items():
        for column in candidates if len(candidates) > 1 else ():
            cells = column.table.sample_chunk.column(column.field).hashes()[0]
            groups.setdefault((key, hash(cells.tobytes())), []).append(column)
    return [group for group in groups.values() if len(group) > 1]


def _rules(options: ProfileOptions) -> PrivacyRules:
    return PrivacyRules(
        options.columnas_personales,
        options.validadores_personales,
        options.umbral_documento_verificado,
        options.muestra_validadores,
        options.columnas_no_personales,
    )


def _classify_all(facts: TableFacts) -> dict[Field, PersonalData]:
    rules = replace(_rules(facts.options), among_things=describe_things(facts.layout.schema.names))
    own = {field: classify_unread(field, facts.options) for field in facts.failed}
    # The user's own validators may not be safe in threads.
    each: Mapper = map if rules.validators else facts.each
    own |= dict(each(lambda c: (c.field, classify(c.field, c.known, rules, is_date=c.is_date)), facts.columns))
    found = {field: personal for field, personal in own.items() if personal}
    held = {(f.index, f.path): each for root in facts.layout.roots for f, each in _held(root, found, facts.options)}
    for field in facts.layout.fields:
        if (holder := held.get((field.index, field.path))) and not (field in found and found[field].protect):
            found[field] = replace(holder, share=None, basis=Text("proteccion.contenida"))
    if any(personal.protect for personal in found.values()):
        for group in same_in_sample(column for column in facts.columns if column.distinct.count > 1):
            source = next((c.field for c in group if c.field in found and found[c.field].protect), None)
            for column in group:
                if source and not (column.field in found and found[column.field].protect):
                    found[column.field] = replace(found[source], basis=Text("proteccion.copia", columna=source.name))
    for date in facts.columns:
        if date.is_date and date.field.per_row and date.field in found and found[date.field].protect:
            part = replace(found[date.field], share=None, basis=Text("personal.parte", columna=date.field.name))
            found = dict.fromkeys(_parts_of(date), part) | found
    return {field: found[field] for field in facts.layout.fields if field in found and not rules.lifts(field)}


def _parts_of(date: ColumnFacts) -> Iterable[Field]:
    """The columns that hold its year, its month or its day in the sampled rows, whatever they are called."""
    chunk = date.table.sample_chunk
    seconds = date.reading.cells(chunk)
    moments = pa.array(np.nan_to_num(seconds).astype(np.int64), pa.timestamp("s"))
    year, month, day = (part(moments).to_numpy() for part in (pc.year, pc.month, pc.day))
    parts = [part for part in (year, year % 100, month, day) if len(np.unique(part)) >= _PART_DISTINCT]
    for column in date.table.columns:
        if column.is_number and column.field.per_row and column.distinct.count >= _PART_DISTINCT:
            cells = column.reading.cells(chunk)
            both = np.isfinite(cells) & np.isfinite(seconds)
            if both.any() and any(np.mean(cells[both] == part[both]) >= _PART_SHARE for part in parts):
                yield column.field


def _held(
    holder: Field, found: dict[Field, PersonalData], options: ProfileOptions
) -> Iterable[tuple[Field, PersonalData]]:
    """The fields inside it that a protected one holds, each with the class of the outermost such holder."""
    children = holder.children()
    personal = (found.get(holder) or classify_unread(holder, options)) if children else None
    for child in children:
        if personal and personal.protect:
            yield from ((inner, personal) for inner in fields_of(child))
        else:
            yield from _held(child, found, options)
