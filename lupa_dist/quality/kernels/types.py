"""Whether cells are of a type. Text is of any type that it can be read as."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask
from lupa_dist.columns import Kind
from lupa_dist.columns.field import CALENDAR, NUMERIC
from lupa_dist.planner import Chunk
from lupa_dist.predicates.cells import VIEWS
from lupa_dist.quality.kernels import values
from lupa_dist.quality.kernels.checks import Check
from lupa_dist.quality.kernels.values import Form
from lupa_dist.text.readings import by_distinct


class CellType(NamedTuple):
    kinds: frozenset[Kind]
    form: Form | None = None
    """What text is read as."""


TYPES = {
    "texto": CellType(frozenset({Kind.TEXT})),
    "entero": CellType(frozenset(NUMERIC), "number"),
    "numero": CellType(frozenset(NUMERIC), "number"),
    "booleano": CellType(frozenset({Kind.BOOLEAN}), "boolean"),
    "fecha": CellType(frozenset(CALENDAR), "instant"),
    "fecha_hora": CellType(frozenset(CALENDAR), "instant"),
    "hora": CellType(frozenset({Kind.TIME}), "time"),
    "lista": CellType(frozenset({Kind.LIST})),
    "estructura": CellType(frozenset({Kind.STRUCT, Kind.MAP})),
    "binario": CellType(frozenset({Kind.BINARY})),
}


@dataclass(frozen=True, eq=False, repr=False)
class HasType(Check):
    name: str

    def results(self, chunk: Chunk) -> pa.Array:
        return values.masked(self._fits(chunk), self.complete(chunk))

    def _fits(self, chunk: Chunk) -> np.ndarray:
        (field,), (kinds, form) = self.fields, TYPES[self.name]
        if form is None or field.kind not in (*kinds, Kind.TEXT):
            return np.full(len(chunk), field.kind in kinds or (self.name == "texto" and field.untyped))
        if form == "number":
            numbers = values.numbers(chunk, field)
            is_whole = np.isfinite(numbers) & (numbers == np.floor(numbers))
            return np.asarray(is_whole if self.name == "entero" else ~np.isnan(numbers))
        if form == "instant":
            instants = values.instants(chunk, field)
            return np.asarray(instants == (instants.astype("datetime64[D]") if self.name == "fecha" else instants))
        if field.kind is not Kind.TEXT:
            return np.ones(len(chunk), dtype=bool)
        read = partial(VIEWS["flag" if form == "boolean" else form], values.reading_of(field))
        return to_mask(values.by_value(chunk, field, lambda texts: pc.is_valid(by_distinct(texts, read))))
