"""The first pass: the state of each column, and the row sample."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import conform, run_starts
from lupa_dist.columns import Column, Counts, Field, Kind
from lupa_dist.columns.column import hash_values
from lupa_dist.columns.field import NUMERIC, value_type
from lupa_dist.columns.grouping import group_rows
from lupa_dist.io.dictionaries import bounded_spans, has_long_values
from lupa_dist.planner import Chunk, Scan
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.options import DEFAULT_SENTINELS
from lupa_dist.profile.summary import Rules, Summary, byte_sizes, summarise
from lupa_dist.states.frequent import CAPACITY, Frequent
from lupa_dist.states.sample import NO_CEILING, RowSample, row_sizes
from lupa_dist.states.tally import Tally
from lupa_dist.tags import stored_as
from lupa_dist.text.values import TextValues

_TABLES_BYTES = 256 << 20
_TABLE_BYTES = 32 << 20
_SAMPLE_PIECES = 32
_ALWAYS_NOMINATED_BYTES = 256
_NO_HASHES = np.zeros(0, dtype=np.uint64)


@stored_as("ColumnState")
@dataclass(frozen=True, repr=False)
class ColumnState:
    """The exact table of values while it fits the rules, and from then on only their summary and the frequent ones.

    A table that overflows is dropped whole, since what a truncated one keeps depends on row order.
    """

    rules: Rules
    cells: Tally
    table: Counts | None
    summary: Summary | None = None
    frequent: Frequent | None = None
    """Past the cap. None there too in a stored state that does not hold them."""
    unwatched: int = 0
    """Cells whose value is too long for `frequent` to hold."""

    @classmethod
    def past_cap(
        cls, rules: Rules, cells: Tally, table: Counts, hashes: np.ndarray, text: TextValues | None = None
    ) -> ColumnState:
        longest = max(_ALWAYS_NOMINATED_BYTES, rules.max_bytes // CAPACITY)
        fits = byte_sizes(table.values) <= longest
        unwatched = 0 if fits.all() else int(table.counts[~fits].sum())

        def fetch(chosen: np.ndarray) -> tuple[pa.Table, np.ndarray]:
            return pa.table({"value": table.values.take(chosen)}), np.broadcast_to(fits, len(table))[chosen]

        summary = summarise(table, rules, sketch=True, hashes=hashes, text=text)
        return cls(rules, cells, None, summary, Frequent.of(hashes, table.counts, fetch), unwatched)

    def merge(self, other: ColumnState) -> ColumnState:
        cells = self.cells.merge(other.cells)
        if self.table is None or other.table is None:
            mine, theirs = self.without_table(), other.without_table()
            frequent = mine.frequent.merge(theirs.frequent) if mine.frequent and theirs.frequent else None
            summary = mine.sketched().merge(theirs.sketched())
            return ColumnState(self.rules, cells, None, summary, frequent, mine.unwatched + theirs.unwatched)
        table = self.table.merge(other.table)
        merged = ColumnState(self.rules, cells, table)
        return merged if self.rules.fits(table) else merged.without_table()

    def without_table(self) -> ColumnState:
        if self.table is None:
            return self
        return self.past_cap(self.rules, self.cells, self.table, hash_values(self.table.values, self.rules.nanos)[0])

    def sketched(self) -> Summary:
        if self.table is not None:
            return summarise(self.table, self.rules, sketch=True)
        assert self.summary is not None
        return self.summary


def text_of(chunk: Chunk, field: Field) -> TextValues:
    """The distinct values of a text column, shared by the tasks of a pass."""
    return chunk.shared(("text", field), lambda: TextValues(chunk.column(field).distinct.values))


@dataclass(frozen=True)
class SurveyColumn(Scan[ColumnState]):
    field: Field
    rules: Rules

    def of(self, chunk: Chunk) -> ColumnState:
        return self._of(chunk, overflowed=False)

    def update(self, state: ColumnState, chunk: Chunk) -> ColumnState:
        return state.merge(self._of(chunk, overflowed=state.table is None))

    def _of(self, chunk: Chunk, *, overflowed: bool) -> ColumnState:
        column = chunk.column(self.field)
        if not overflowed and self.rules.fits(column.distinct):
            return ColumnState(self.rules, _cells(column), column.distinct)
        text = text_of(chunk, self.field) if self.field.kind is Kind.TEXT else None
        return ColumnState.past_cap(self.rules, _cells(column), column.distinct, column.distinct_hashes[0], text)


def _cells(column: Column) -> Tally:
    masks = {"aplicables": column.applicable, "faltantes": column.missing, "presentes": column.present}
    if column.field.kind is Kind.FLOAT:
        masks["nan"] = column.missing & ~column.null
    sums = {"n": len(column)} | {name: int(np.count_nonzero(mask)) for name, mask in masks.items()}
    if column.verdicts is not None:
        sums["indeterminados"] = column.verdicts.null_count
        sums["fuera"] = int(np.count_nonzero(outside_universe(column)))
    return Tally(sums)


def outside_universe(column: Column) -> np.ndarray:
    """Cells with a value where the applicability predicate is false, not merely unknown."""
    assert column.verdicts is not None
    return ~column.verdicts.fill_null(True).to_numpy(zero_copy_only=False) & ~column.absent


def column_tasks(layout: Layout) -> list[SurveyColumn]:
    options = layout.options
    budget = min(_TABLE_BYTES, _TABLES_BYTES // max(1, len(layout.fields)))
    budget = budget * max(1, options.max_valores_exactos // 100_000)
    return [
        SurveyColumn(
            field,
            Rules(
                field.kind,
                field.divisor,
                field.nanos,
                value_type(field.type).tz if field.kind is Kind.TIMESTAMP else None,
                options.max_valores_exactos,
                budget,
                options.sentinelas_numericos if field.kind in NUMERIC | {Kind.TEXT} else (),
                options.sentinelas_numericos != DEFAULT_SENTINELS,
                field.notation.markers,
            ),
        )
        for field in layout.fields
    ]


@dataclass(frozen=True)
class CompleteRows(Scan[Tally]):
    """Rows with no missing cell where one applies."""

    fields: tuple[Field, ...]

    def of(self, chunk: Chunk) -> Tally:
        gaps = np.zeros(len(chunk), dtype=bool)
        for field in self.fields:
            gaps |= chunk.column(field).missing
        return Tally({"completas": len(chunk) - int(np.count_nonzero(gaps))})


@dataclass(frozen=True)
class SampleRows(Scan[RowSample]):
    hashed: tuple[Field, ...]
    kept: tuple[int, ...]
    schema: pa.Schema
    max_rows: int
    max_bytes: int

    @classmethod
    def for_layout(cls, layout: Layout) -> SampleRows:
        options = layout.options
        kept = sorted({index for field in layout.fields for index in field.columns})
        by_cells = options.max_celdas_muestra and max(1, options.max_celdas_muestra // len(kept))
        rows = min(limit or NO_CEILING for limit in (options.muestra, by_cells))
        # Predicates' columns are hashed too, so that copies of a sampled row agree on what applies.
        return cls.of_fields([Field.of(layout.schema, index) for index in kept], rows, options.max_bytes_muestra)

    @classmethod
    def of_fields(cls, fields: Sequence[Field], max_rows: int, max_bytes: int) -> SampleRows:
        """Of whole columns, which are hashed in this order."""
        return cls(tuple(fields), tuple(field.index for field in fields), _schema(fields), max_rows, max_bytes)

    def __hash__(self) -> int:
        return hash((self.kept, self.max_rows, self.max_bytes))

    @property
    def columns(self) -> tuple[int, ...]:
        return self.kept

    def of(self, chunk: Chunk) -> RowSample:
        pieces = self._pieces(chunk)
        first = self.below(NO_CEILING, next(pieces)).cut()
        return reduce(lambda state, piece: self._added(state, piece).cut(), pieces, first)

    def update(self, state: RowSample, chunk: Chunk) -> RowSample:
        return reduce(self._added, self._pieces(chunk), state)

    def _pieces(self, chunk: Chunk) -> Iterator[Chunk]:
        """The sample holds values decoded, and a dictionary of long ones may stand for gigabytes."""
        long = [array for field in self.hashed if has_long_values(array := chunk.column(field).array)]
        if not long:
            yield chunk
            return
        rows = np.arange(len(chunk))
        for span in bounded_spans(long):
            yield chunk.filter((rows >= span.start) & (rows < span.stop))

    def _added(self, state: RowSample, chunk: Chunk) -> RowSample:
        """A cut copies every row, so it waits until there is much to drop."""
        held = state.joined(self.below(state.ceiling, chunk, state.hashes))
        is_due = len(held.hashes) > 3 * self.max_rows or held.sizes.sum() > 1.5 * self.max_bytes
        return held.cut() if is_due or held.rows.column(0).num_chunks > _SAMPLE_PIECES else held

    def settle(self, state: RowSample) -> RowSample:
        return state.cut()

    def below(self, ceiling: int, chunk: Chunk, held: np.ndarray = _NO_HASHES) -> RowSample:
        """The rows whose hash is at most `ceiling`, still to be cut. It falls if those and the `held` are too many."""
        hashes = chunk.row_hashes(self.hashed)[0]
        chosen = np.flatnonzero(hashes <= np.uint64(ceiling))
        if len(chosen) + len(held) > self.max_rows:
            different = np.sort(np.append(held, hashes[chosen]))
            different = different[run_starts(different)]
            if len(different) > self.max_rows:
                ceiling = min(ceiling, int(different[self.max_rows]) - 1)
                chosen = chosen[hashes[chosen] <= np.uint64(ceiling)]
        if not len(held):
            # In hash order, distinct rows need no second copy when they are cut.
            chosen = chosen[group_rows(hashes[chosen]).order]
        rows, copies = take_rows(chunk, self.hashed, chosen), np.ones(len(chosen), dtype=np.int64)
        frequent = None if ceiling == NO_CEILING else Frequent.of(hashes, None, partial(self._fetch, chunk))
        return RowSample(
            self.max_rows, self.max_bytes, rows, hashes[chosen], copies, row_sizes(rows), ceiling, frequent
        )

    def _fetch(self, chunk: Chunk, chosen: np.ndarray) -> tuple[pa.Table, np.ndarray]:
        rows = take_rows(chunk, self.hashed, chosen)
        return rows, row_sizes(rows) <= self.max_bytes // CAPACITY


def take_rows(chunk: Chunk, fields: Sequence[Field], chosen: np.ndarray) -> pa.Table:
    """Some rows of whole columns, in the same types however each chunk came encoded."""
    schema = _schema(fields)
    return conform(pa.Table.from_arrays([chunk.column(f).array.take(chosen) for f in fields], schema.names), schema)


def _schema(fields: Sequence[Field]) -> pa.Schema:
    return pa.schema([(str(field.index), _plain_type(field.type)) for field in fields])


def _plain_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind
