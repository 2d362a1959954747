"""Rows reduced to a 128-bit key, so that equal keys can meet in an exchange."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Field, Kind
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import Hashes, combine, hash_bytes
from lupa_dist.planner import Chunk, ReadsColumns
from lupa_dist.quality.kernels import values
from lupa_dist.quality.kernels.checks import Where
from lupa_dist.quality.kernels.values import Form
from lupa_dist.text.normalise import Normalizacion


@dataclass(frozen=True)
class KeyColumn(ReadsColumns):
    field: Field
    form: Form | None = None
    """None if both sides store their values alike, and can be hashed as they are."""
    normalisation: Normalizacion | None = None

    def texts(self, distinct: pa.Array) -> pa.Array:
        spelled = values.spelled(distinct, self.field, self.form or "text")
        return self.normalisation.apply(spelled) if self.normalisation else spelled

    def hashes(self, chunk: Chunk) -> Hashes:
        """Arbitrary where the cell is null."""
        if self.form is None:
            return chunk.column(self.field).hashes()
        distinct, indices = values.distinct(chunk, self.field)
        texts = pa.concat_arrays([self.texts(distinct), pa.array([""])])
        first, second = hash_bytes(texts.fill_null("\ufffd"))
        places = to_numpy(indices.cast(pa.int32()).fill_null(len(distinct)))
        return first[places], second[places]


@dataclass(frozen=True)
class RowKey(ReadsColumns):
    parts: tuple[KeyColumn, ...]
    where: tuple[Where, ...] = ()
    """A row outside these has no key."""

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(part.field for part in self.parts)

    def complete(self, chunk: Chunk) -> np.ndarray:
        filled = [values.present(chunk, field) for field in self.fields]
        return np.asarray(np.logical_and.reduce([*filled, *(each.rows(chunk) for each in self.where)]))

    def hashes(self, chunk: Chunk) -> Hashes:
        return chunk.shared(self, lambda: combine(part.hashes(chunk) for part in self.parts))


def shared_form(own: Field, other: Field) -> Form | None:
    """The form in which equal values of two columns get equal hashes; None if they are stored alike."""
    pair = own, other
    wide = any(pa.types.is_uint64(field.type) for field in pair)
    if own.kind is other.kind and not wide and own.kind in (Kind.INTEGER, Kind.DATE, Kind.BOOLEAN, Kind.BINARY):
        return None
    if own.kind is not Kind.TEXT or other.kind is not Kind.TEXT:
        return values.form_of(field.kind for field in pair)
    held = {values.held_kind(field) for field in pair}
    are_codes = any(values.reading_of(field).spelling_matters and Kind.TIMESTAMP not in held for field in pair)
    unsure, marks = list(map(values.is_unsure, pair)), {values.reading_of(field).two_ways for field in pair}
    are_written_alike = any(unsure) and len(marks) == 1 and "" not in marks
    return "text" if are_codes or all(unsure) or are_written_alike else values.form_of(held)


def lanes(rows: pa.Table) -> Hashes:
    return to_numpy(rows.column(0)), to_numpy(rows.column(1))


def counted(hashes: Hashes, kept: np.ndarray) -> pa.Table:
    """Each different hash among the kept rows, with its count `n`."""
    first, second = hashes if kept.all() else (hashes[0][kept], hashes[1][kept])
    groups = group_rows(first, second)
    return pa.table({"first": first[groups.heads], "second": second[groups.heads], "n": groups.sizes})
