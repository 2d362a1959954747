"""The sets of columns that identify every row. The sample can refute one; only all rows can confirm it."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import Field as Bounds

from lupa_dist.columns import Field, Kind
from lupa_dist.columns.hashing import Hashes, combine, hash_bytes
from lupa_dist.columns.names import is_key_name
from lupa_dist.findings.duplicate_columns import CompareColumns
from lupa_dist.messages import Text
from lupa_dist.options import Options
from lupa_dist.planner import Chunk, Steps, Weighted, all_of, both
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.personal import same_in_sample
from lupa_dist.profile.protection import protection_of
from lupa_dist.profile.repeats import Groups, RepeatedRows
from lupa_dist.profile.scoped_table import TablaConAlcance, scope_of
from lupa_dist.relations.cells import scalar_columns
from lupa_dist.relations.near_keys import collisions, concentration, may_identify, near_key, repeats_of
from lupa_dist.results.draft import NotRun
from lupa_dist.results.tables import layout, table
from lupa_dist.text.normalise import Normalisers, Normalizacion

_KEYS = layout(
    "columnas n_columnas:count n_filas:count redundante:flag equivalente_a casi_clave:flag unicidad_exacta:flag "
    "unicidad_normalizada:flag n_distintos_exactos:count n_distintos_normalizados:count n_valores_colisionados:count "
    "n_filas_en_colision:count n_duplicados_excedentes:count concentracion_colisiones:real colisiones"
)
_SUGGESTED = layout("columna identifica:flag sin_faltantes:flag nombre_de_clave:flag tasa_distintos:real estado motivo")
_MAX_SCREENED = 50_000
_MAX_COUNTED = 100
_GLANCE = 2000

Columns = tuple[ColumnFacts, ...]


class KeyOptions(Options):
    max_combinacion: Annotated[int, Bounds(ge=1, le=3)] = 3


def _cell_hashes(chunk: Chunk, field: Field, normaliser: Normalizacion | None = None) -> Hashes:
    def build() -> Hashes:
        column = chunk.column(field)
        if normaliser is None or field.kind is not Kind.TEXT:
            return column.hashes()
        first, second = hash_bytes(normaliser.apply(column.distinct.values))
        return first[column.codes], second[column.codes]

    return chunk.shared((field, normaliser, "cell hashes"), build)


class _RepeatedKeys(RepeatedRows, Weighted[Groups]):
    @abstractmethod
    def keyed(self, chunk: Chunk, copies: np.ndarray) -> pa.Table:
        """The two lanes of each key's hash, and its rows."""

    def emit(self, chunk: Chunk) -> pa.Table:
        return self.keyed(chunk, np.ones(len(chunk), dtype=np.int64))

    def weighted(self, chunk: Chunk, copies: np.ndarray) -> Groups:
        return self.reduce(self.keyed(chunk, copies))


@dataclass(frozen=True)
class _Refute(_RepeatedKeys):
    """It tells only whether some row repeats: a chunk that shows one moves nothing else."""

    def keyed(self, chunk: Chunk, copies: np.ndarray) -> pa.Table:
        first, second = combine(_cell_hashes(chunk, field) for field in self.fields)
        ordered = np.sort(first)
        twice = np.isin(first, ordered[1:][ordered[1:] == ordered[:-1]][:1])
        if len(np.unique(second[twice])) < twice.sum():
            first, second, copies = first[twice], second[twice], copies[twice]
        return pa.table({"first": first, "second": second, "count": copies})


@dataclass(frozen=True)
class _Normalised(_RepeatedKeys):
    normalisers: tuple[Normalizacion, ...] = ()

    def keyed(self, chunk: Chunk, copies: np.ndarray) -> pa.Table:
        first, second = combine(_cell_hashes(chunk, *each) for each in zip(self.fields, self.normalisers, strict=True))
        return pa.table({"first": first, "second": second, "count": copies})


def _fields(columns: Columns) -> tuple[Field, ...]:
    return tuple(column.field for column in columns)


def find_keys(facts: TableFacts, options: KeyOptions) -> Steps[TablaConAlcance]:
    """At most a pass for each size of key, and one more to describe them."""
    normalisers = Normalisers.parse(facts.options.normalizar)
    normalisers.check(facts.table.schema.names)
    full = [c for c in facts.columns if 0 < c.present == facts.rows and may_identify(c)]
    if not full:
        return TablaConAlcance(table([], _KEYS), scope_of(facts))
    (keys, gaps), near = yield from both(_minimal_keys(facts, full, options), all_of(map(near_key, full)))
    listed: list[tuple[Columns, Groups | None]] = [(key, None) for key in keys]
    listed += [((column,), groups) for column, groups in zip(full, near, strict=True) if groups]
    texts = [key for key, _ in listed if any(column.is_text for column in key)]
    tasks = [_Normalised(_fields(key), normalisers=tuple(normalisers.of(c.field.name) for c in key)) for key in texts]
    alike = [CompareColumns(_fields(tuple(group))) for group in same_in_sample(key[0] for key in keys if len(key) == 1)]
    states = yield from facts.measure(*tasks, *alike)
    normalised = {key: groups.distinct for key, groups in zip(texts, states, strict=False)}
    twins = {
        field: [
            other.name for other, its in zip(task.fields, classes.firsts, strict=True) if its == own and other != field
        ]
        for task, classes in zip(alike, states[len(tasks) :], strict=True)
        for field, own in zip(task.fields, classes.firsts, strict=True)
    }
    records = [_record(key, groups, normalised.get(key), twins.get(key[0].field)) for key, groups in listed]
    return TablaConAlcance(table(records, _KEYS), scope_of(facts, gaps=gaps))


def _minimal_keys(
    facts: TableFacts, full: list[ColumnFacts], options: KeyOptions
) -> Steps[tuple[list[Columns], list[NotRun]]]:
    keys: list[Columns] = []
    for size in range(1, options.max_combinacion + 1) if facts.sample.copies.max() == 1 else ():
        known = set(keys)
        left = [column for column in full if (column,) not in known and (size == 1 or column.distinct.count > 1)]
        tried = islice(combinations(left, size), _MAX_SCREENED)
        nominees = [key for key in tried if known.isdisjoint(combinations(key, 2)) and _may_be_key(facts, key)]
        limit = len(nominees) if facts.sample.complete or size == 1 else _MAX_COUNTED
        unsure = [key for key in nominees[:limit] if size > 1 or not key[0].all_known]
        states = yield from facts.measure(*(_Refute(_fields(key)) for key in unsure))
        refuted = {key for key, groups in zip(unsure, states, strict=True) if groups.repeating}
        keys += [key for key in nominees[:limit] if key not in refuted]
        if len(nominees) > limit or math.comb(len(left), size) > _MAX_SCREENED:
            limit = limit if len(nominees) > limit else _MAX_SCREENED
            return keys, [NotRun.because("claves.combinaciones", "claves", tamano=size, limite=limit)]
    return keys, []


def _may_be_key(facts: TableFacts, key: Columns) -> bool:
    if len(key) == 1:
        return key[0].may_be_unique
    if math.prod(c.distinct.bounds[1] if c.distinct.bounds else c.distinct.count for c in key) < facts.rows:
        return False
    lanes = [_cell_hashes(facts.sample_chunk, column.field)[0] for column in key]
    for rows in (slice(_GLANCE), slice(None)):
        ordered = np.sort(sum(lane[rows] * np.uint64(weight) for lane, weight in zip(lanes, (1, 3, 7), strict=False)))
        if (ordered[1:] == ordered[:-1]).any():
            return False
    return True


def _record(key: Columns, groups: Groups | None, normalised: int | None, twins: list[str] | None) -> dict[str, Any]:
    facts = key[0].table
    distinct = groups.distinct if groups else facts.rows
    record = {
        "columnas": " + ".join(column.field.name for column in key),
        "n_columnas": len(key),
        "n_filas": facts.rows,
        "redundante": bool(twins),
        "equivalente_a": ", ".join(twins) if twins else None,
        "casi_clave": groups is not None,
        "unicidad_exacta": groups is None,
        "unicidad_normalizada": (normalised or distinct) == facts.rows,
        "n_distintos_exactos": distinct,
        "n_distintos_normalizados": normalised or distinct,
        "n_valores_colisionados": groups.repeating if groups else 0,
        "n_filas_en_colision": groups.rows if groups else 0,
        "n_duplicados_excedentes": facts.rows - distinct,
    }
    if groups is None:
        return record
    shown = protection_of(facts).evidence(collisions(key[0]), facts.options.idioma, key[0].field)
    return record | {"concentracion_colisiones": concentration(groups), "colisiones": shown}


def suggest_keys(facts: TableFacts) -> Steps[TablaConAlcance]:
    """One pass, if a column past the value cap may be unique."""
    records = yield from all_of(_signals(c) for c in scalar_columns(facts) if c.present and may_identify(c))
    records.sort(key=lambda r: (-r["identifica"], -r["sin_faltantes"], -r["nombre_de_clave"], -r["tasa_distintos"]))
    return TablaConAlcance(table(records, _SUGGESTED), scope_of(facts))


def _signals(column: ColumnFacts) -> Steps[dict[str, Any]]:
    counted = column.all_known or column.may_be_unique
    distinct = (yield from repeats_of(column)).distinct if counted else column.distinct.count
    unique, full = counted and distinct == column.present, column.present == column.table.rows
    signals = {"identifica": unique and full, "sin_faltantes": full, "nombre_de_clave": is_key_name(column.field.name)}
    said = signals | {"identifica": unique}
    reasons = [Text(f"claves.senales.{'' if holds else 'no_'}{name}") for name, holds in said.items()]
    return {
        "columna": column.field.name,
        **signals,
        "tasa_distintos": distinct / column.present,
        "estado": "calculado" if counted else "estimado",
        "motivo": Text("comun.lista", elementos=reasons).render(column.options.idioma),
    }
