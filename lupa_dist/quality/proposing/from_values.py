"""The candidates that hold values of the data: lists, mappings, ranges and levels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.columns.canonical import decoded
from lupa_dist.columns.names import WORDS, is_key_name, name_terms
from lupa_dist.predicates import quote_text
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.quality.kernels.values import is_unsure, stored
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.proposing.candidate import Candidate, words
from lupa_dist.quality.proposing.from_profile import LEAST_FILLED, holds_words, is_unique
from lupa_dist.quality.proposing.margins import band, limits
from lupa_dist.quality.proposing.past import Past, as_read
from lupa_dist.quality.short_rules import ERROR, WARNING
from lupa_dist.quality.sql_text import sql_constant, sql_name
from lupa_dist.quality.suggestions import NEEDS_DATA, NEEDS_PROTECTED

_LONGEST_VALUE = 80
_NEW_VALUES = 0.01
"""A list is closed if no greater share of held-out rows has values that the others lack."""
_LEAST_LOADS = 5
_LEAST_VALUES = 20


def is_listable(column: Record, most: int) -> bool:
    return holds_words(column) and 2 <= (column["n_distintos"] or 0) <= most and column["tasa_distintos"] <= 0.5


def _is_text(column: ColumnFacts) -> bool:
    """Whether all its cells are valid text."""
    return column.is_text and column.present + column.missing == column.applicable


def _texts(column: ColumnFacts, past: Past) -> pa.Array:
    """The sampled cells that may be learnt from."""
    field = as_read(column) if column.field.untyped else column.field
    return pc.filter(decoded(stored(past.facts.sample_chunk, field)), past.learnt)


def listed(name: str, n: int, past: Past | None, protection: Protection) -> Iterator[Candidate]:
    found = Candidate("ValoresPosiblesPorExtension", (name,), "perfil:dominio_observado", words("dominio", n=n))
    if past is None or protection.hides(name):
        yield found.withheld(NEEDS_DATA if past is None else NEEDS_PROTECTED)
    elif (column := past.column(name)) and column.values is not None and _is_text(column):
        values = sorted(column.values.values.to_pylist())
        if not protection.allows(values, name):
            yield found.withheld(NEEDS_PROTECTED)
        elif max(map(len, values)) <= _LONGEST_VALUE and (learnt := _texts(column, past).drop_null().unique()):
            trial = replace(found, settings={"valores": learnt.to_pylist()}, tolerance=_NEW_VALUES)
            yield replace(found, settings={"valores": values}, trial=trial)


def mapping(key: str, value: str, past: Past | None, protection: Protection) -> Iterator[Candidate]:
    """Each known key keeps its value. A new key may have any."""
    origin, why = f"dependencia_funcional:{key}->{value}", words("dependencia", a=key, b=value)
    found = Candidate("ReglaIntegridadIntraEntidad", (key, value), origin, why, name=words("nombres.dependencia"))
    if past is None or protection.hides(key, value):
        yield found.withheld(NEEDS_DATA if past is None else NEEDS_PROTECTED)
        return
    columns = [column for name in (key, value) if (column := past.column(name))]
    if len(columns) < 2 or not all(map(_is_text, columns)):
        return
    cells = pa.table([_texts(column, past) for column in columns], ["key", "value"]).drop_null()
    pairs = sorted((row["key"], row["value"]) for row in cells.group_by(["key", "value"]).aggregate([]).to_pylist())
    if not protection.allows(pairs, key, value):
        yield found.withheld(NEEDS_PROTECTED)
    elif pairs and max(len(text) for pair in pairs for text in pair) <= _LONGEST_VALUE:
        cases = " ".join(f"WHEN {quote_text(one)} THEN {sql_name(value)} = {quote_text(other)}" for one, other in pairs)
        yield replace(found, settings={"regla": f"CASE {sql_name(key)} {cases} ELSE TRUE END"})


def quantity(record: Record, past: Past, protection: Protection) -> Iterator[Candidate]:
    """A wide range for each value, and a band for a load's mean, which a change of unit leaves."""
    name, own = record["columna"], (record["columna"],)
    column = past.column(name)
    if column is None or protection.hides(name) or not _is_measure(record, column, past):
        return
    values = past.quantities(column)
    learnt = values[past.learnt & ~np.isnan(values)]
    if len(learnt) < _LEAST_VALUES or learnt.min() == learnt.max() or np.abs(learnt).max() > 1e300:
        return
    bounds = dict(zip(("minimo", "maximo"), limits(learnt.min(), learnt.max()), strict=True))
    yield Candidate("ValoresPosiblesPorComprension", own, "perfil:rango", words("rango"), bounds)
    levels = past.by_load(np.abs(values))
    # The mean of a sparse column rests on a few rows, or on none.
    is_filled = np.mean(~np.isnan(values)) >= LEAST_FILLED
    if is_filled and len(levels) >= _LEAST_LOADS and (found := band(levels)):
        size = sql_name(name) if learnt.min() >= 0 else f"abs({sql_name(name)})"
        given = {"condicion": f"avg({size}) BETWEEN {' AND '.join(map(sql_constant, found))}"}
        why = words("nivel_diario" if past.daily else "nivel", n=len(levels))
        severity = ERROR if past.daily else WARNING
        yield Candidate("Agregado", own, "perfil:nivel", why, given, severity, name=words("nombres.nivel"))


def _is_measure(record: Record, column: ColumnFacts, past: Past) -> bool:
    """Whether its numbers are amounts, and no identifiers, codes or parts of a date."""
    name, reading = record["columna"], column.inference.reading
    if not column.is_number or is_unsure(as_read(column)) or (reading and reading.spelling_matters):
        return False
    is_calendar = bool(name_terms(name)) and WORDS["when"].issuperset(name_terms(name))
    return not (is_key_name(name) or is_calendar or is_unique(record) or past.follows_the_date(column))
