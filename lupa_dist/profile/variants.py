"""Text values that become equal once folded: lower-cased, or composed as Unicode's NFC."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Counts, Field, Kind
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import among, byte_lanes, hash_bytes
from lupa_dist.engine import ROW
from lupa_dist.planner import Chunk, Exchange, Scan
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.repeats import GROUPS_KEPT, Groups, in_groups
from lupa_dist.profile.selectors import CellSelector
from lupa_dist.profile.survey import take_rows, text_of
from lupa_dist.profile.tracing import Traced, TraceRows
from lupa_dist.text.encoding import composed
from lupa_dist.text.values import TextValues

Fold = Literal["minusculas", "nfc"]

_FEW_CAPITALS = 0.05
_FORMS_OF_A_TABLE = 2_000_000


def folded(values: pa.Array, fold: Fold) -> pa.Array:
    if fold == "nfc":
        return composed(values)
    return pc.ascii_lower(values) if TextValues(values).is_ascii else pc.utf8_lower(values)


def _may_change(text: TextValues, fold: Fold) -> np.ndarray:
    """The values that folding may change. Most are their own folded form."""
    return text.unusual if fold == "nfc" else text.unusual | text.holding(ord("A"), ord("Z"))


@dataclass(frozen=True)
class Variants(Exchange[Groups]):
    """Distinct text values that become equal once folded."""

    field: Field
    fold: Fold
    takes_loose = True

    def emit(self, chunk: Chunk) -> pa.Table:
        return self.keyed(chunk.column(self.field).distinct)

    def keyed(self, table: Counts) -> pa.Table:
        text = TextValues(table.values)
        at = np.flatnonzero(_may_change(text, self.fold))
        forms = folded(values := text.pick(at), self.fold)
        differ = pc.not_equal(forms, values)
        changed, (first, second) = at[to_numpy(differ)], (lane.copy() for lane in hash_bytes(table.values))
        variant = np.zeros(len(table), dtype=np.uint64)
        variant[changed] = first[changed]
        first[changed], second[changed] = hash_bytes(forms.filter(differ))
        return pa.table({"first": first, "second": second, "variant": variant, "count": table.counts})

    def reduce(self, rows: pa.Table) -> Groups:
        first, second, variant, counts = (to_numpy(column) for column in rows.columns)
        # Only a form that some changed value has can be shared.
        near = np.flatnonzero(among(first, first[variant != 0]))
        spellings = group_rows(first[near], second[near], variant[near])
        first, second = first[near][spellings.heads], second[near][spellings.heads]
        forms = group_rows(first, second)
        values, totals = forms.sizes, forms.sums(spellings.sums(counts[near]))
        shared = values > 1
        hashes = np.column_stack([lane[forms.heads[shared][:GROUPS_KEPT]] for lane in (first, second)])
        n = int(shared.sum())
        return Groups(
            n, n, int(values[shared].sum()), int(totals[shared].sum()), int(totals[shared].max(initial=0)), hashes
        )


@dataclass(frozen=True, repr=False)
class InVariants(CellSelector):
    fold: Fold
    groups: bytes

    def of_values(self, values: pa.Array) -> np.ndarray:
        text, firsts = TextValues(values), np.frombuffer(self.groups, dtype=np.uint64)[::2]
        near = _may_change(text, self.fold) | among(byte_lanes(values, 0)[0], firsts)
        return text.where(near, lambda some: in_groups(hash_bytes(folded(some, self.fold)), self.groups))

    def cells(self, chunk: Chunk) -> np.ndarray:
        column = chunk.column(self.field)
        return column.spread(self.of_values(column.distinct.values))


@dataclass(frozen=True, repr=False)
class Forms:
    """Both lanes of the hashes of some folded values, one a row; None once they are too many."""

    hashes: np.ndarray | None
    limit: int

    @classmethod
    def of(cls, hashes: np.ndarray, limit: int) -> Forms:
        different = group_rows(*hashes.T).heads
        return cls(hashes[different] if len(different) <= limit else None, limit)

    def merge(self, other: Forms) -> Forms:
        if self.hashes is None or other.hashes is None:
            return Forms(None, self.limit)
        return Forms.of(np.concatenate([self.hashes, other.hashes]), self.limit)


@dataclass(frozen=True)
class LoweredForms(Scan[Forms]):
    """The lower-case forms of the values that may have a capital, in a varied column where few do.

    Only values of those forms can be variants. Whether they are kept depends on the chunks, and affects speed alone.
    """

    field: Field
    limit: int
    takes_loose = True

    @classmethod
    def for_layout(cls, layout: Layout) -> dict[Field, LoweredForms]:
        texts = [field for field in layout.fields if field.kind is Kind.TEXT and field.per_row]
        limit = min(GROUPS_KEPT, _FORMS_OF_A_TABLE // max(1, len(texts)))
        return {field: cls(field, limit) for field in texts} if layout.options.diagnosticos else {}

    def of(self, chunk: Chunk) -> Forms:
        if 2 * len(chunk.column(self.field).distinct) < np.count_nonzero(chunk.column(self.field).present):
            return Forms(None, self.limit)
        text = text_of(chunk, self.field)
        at = np.flatnonzero(_may_change(text, "minusculas"))
        if len(at) > _FEW_CAPITALS * len(text):
            return Forms(None, self.limit)
        if not len(at):
            return Forms(np.zeros((0, 2), np.uint64), self.limit)
        return Forms.of(np.column_stack(hash_bytes(folded(text.pick(at), "minusculas"))), self.limit)

    def update(self, state: Forms, chunk: Chunk) -> Forms:
        return state if state.hashes is None else state.merge(self.of(chunk))


@dataclass(frozen=True, repr=False)
class TracedGroups:
    groups: Groups
    traced: Traced

    def merge(self, other: TracedGroups) -> TracedGroups:
        return TracedGroups(self.groups.merge(other.groups), self.traced.merge(other.traced))


@dataclass(frozen=True, repr=False)
class FewVariants(Exchange[TracedGroups]):
    """`Variants`, and the trace of their rows, in one pass. Only the `candidates` move, so they must be few."""

    candidates: InVariants
    trace: TraceRows
    held: tuple[Field, ...]
    """The whole columns that the trace reads."""
    takes_loose = True

    @property
    def columns(self) -> tuple[int, ...]:
        return (*(field.index for field in self.held), *([ROW] if self.trace.ordered else []))

    def emit(self, chunk: Chunk) -> pa.Table:
        chosen = np.flatnonzero(self.candidates.mask(chunk))
        rows = take_rows(chunk, self.held, chosen)
        column = chunk.column(self.candidates.field)
        texts = column.distinct.values.take(column.codes[chosen])
        rows = rows.add_column(0, "form", [byte_lanes(folded(texts, self.candidates.fold), 0)[0]])
        return rows.append_column("locator", [chunk.locators[chosen]]) if self.trace.ordered else rows

    def reduce(self, rows: pa.Table) -> TracedGroups:
        rows = rows.sort_by("locator") if self.trace.ordered else rows
        chunk = Chunk(rows.remove_column(0), self.columns)
        groups = Variants(self.candidates.field, self.candidates.fold).of(chunk)
        found = replace(self.candidates, groups=groups.hashes.tobytes())
        return TracedGroups(groups, replace(self.trace, selector=found).of(chunk))
