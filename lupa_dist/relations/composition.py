"""A column that is written from two or three others, as a full name or a compound code is."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.columns import Field, Kind
from lupa_dist.columns.canonical import decoded
from lupa_dist.planner import Chunk
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.selectors import Selector
from lupa_dist.relations.ballots import are_slips
from lupa_dist.relations.cells import Cells, scalar_columns
from lupa_dist.relations.counting import InCombinations, Usable

_KINDS = (Kind.TEXT, Kind.INTEGER, Kind.FLOAT, Kind.DECIMAL, Kind.DATE)
_SCREENED_ROWS = 100
_LONGEST = 200
_CANDIDATES = 4
_LEAST_VALUES = 10
_FITTING = 0.6
_SCREENED_FITTING = 0.45
_KNOWN_VALUES = 5000
_NEARLY_UNIQUE = 0.7


def _as_text(cells: pa.Array) -> pa.Array:
    texts = decoded(cells).cast(pa.string())
    return texts.fill_null("") if texts.null_count else texts


def _texts(chunk: Chunk, field: Field) -> pl.Series:
    return pl.Series(_as_text(chunk.column(field).array))


def _holds(test: pl.Expr) -> np.ndarray:
    return pl.select(test).to_series().to_numpy()


@dataclass(frozen=True, repr=False)
class Misfits(Selector):
    """Rows in which `whole` is not its `parts` set among the `literals`, which are one more."""

    parts: tuple[Cells, ...]
    whole: Cells
    literals: tuple[str, ...]

    def usable(self, chunk: Chunk) -> np.ndarray:
        return Usable((*self.parts, self.whole)).mask(chunk)

    def written(self, chunk: Chunk, first: int, last: int) -> pl.Series:
        """What should stand from one literal to another, both included."""
        text = pl.repeat(self.literals[first], len(chunk), dtype=pl.String, eager=True)
        for place in range(first, last):
            text = text + _texts(chunk, self.parts[place].field) + self.literals[place + 1]
        return text

    def mask(self, chunk: Chunk) -> np.ndarray:
        differs = _texts(chunk, self.whole.field) != self.written(chunk, 0, len(self.parts))
        return np.asarray(differs.to_numpy() & self.usable(chunk))


@dataclass(frozen=True, repr=False)
class Contradicted(Selector):
    """Rows in which the whole says otherwise than its parts; with `blamed`, those where that cell is the wrong one.

    A whole that adds to its parts, as a middle name does, or drops the last words of one, contradicts nothing.
    """

    misfits: Misfits
    known: tuple[tuple[str, ...], ...]
    """For each part, its commonest values in rows that fit."""
    taken: InCombinations
    """Wholes that identify a row that fits."""
    blamed: Field | None = None

    @property
    def columns(self) -> tuple[int, ...]:
        return self.misfits.columns

    def mask(self, chunk: Chunk) -> np.ndarray:
        rows = self.misfits.mask(chunk)
        if rows.any():
            rows[rows] = self._judged(chunk.filter(rows))
        return rows

    def _judged(self, chunk: Chunk) -> np.ndarray:
        misfits, whole = self.misfits, _texts(chunk, self.misfits.whole.field)
        lowered = pl.lit(whole).str.to_lowercase()
        contradicted, blamed = np.zeros(len(chunk), dtype=bool), {}
        for place, part in enumerate(misfits.parts):
            text = _texts(chunk, part.field)
            before, after = misfits.written(chunk, 0, place), misfits.written(chunk, place + 1, len(misfits.parts))
            alone = _holds(pl.lit(whole).str.starts_with(pl.lit(before)) & pl.lit(whole).str.ends_with(pl.lit(after)))
            slot = whole.str.strip_prefix(before).str.strip_suffix(after)
            is_known = alone & slot.is_in(self.known[place]).to_numpy()
            is_slip = are_slips(*(each.str.head(_LONGEST).to_arrow() for each in (slot, text)))
            is_there = _holds(lowered.str.contains(pl.lit(text).str.to_lowercase(), literal=True))
            is_shortened = alone & _holds(pl.lit(text).str.starts_with(pl.lit(slot + " ")))
            contradicted |= (~is_there | is_known) & ~is_shortened
            blamed[part.field] = alone & (is_known | ~(is_slip | is_there)) & ~self.taken.mask(chunk)
        blamed[misfits.whole.field] = ~np.logical_or.reduce(list(blamed.values()))
        return contradicted if self.blamed is None else contradicted & blamed[self.blamed]


def compositions(facts: TableFacts, max_columns: int) -> Iterator[Contradicted]:
    """Those that most rows of the sample fit."""
    columns = [c for c in scalar_columns(facts)[:max_columns] if c.field.kind in _KINDS and c.distinct.count > 1]
    wholes = [c for c in columns if c.is_text and not c.is_number and c.distinct.count >= _LEAST_VALUES]
    if not wholes or len(columns) < 3:
        return
    firsts = (_as_text(facts.sample_chunk.column(c.field).array[:_SCREENED_ROWS]) for c in columns)
    # As bytes, since a cell that is not UTF-8 cannot be a Python string.
    heads = (pc.binary_slice(each.view(pa.binary()), 0, 4 * _LONGEST).to_pylist() for each in firsts)
    texts = np.array([[cell.decode(errors="replace")[:_LONGEST] for cell in cells] for cells in heads], dtype=str)
    sizes = np.char.str_len(texts)
    for whole in wholes:
        own = columns.index(whole)
        inside = (np.char.find(texts[own], texts) >= 0) & (sizes > 0) & (sizes < sizes[own])
        places = np.flatnonzero(inside.sum(axis=1) > _SCREENED_FITTING * np.count_nonzero(sizes[own]))
        longest = sorted(places, key=lambda place: -sizes[place].sum())[:_CANDIDATES]
        for chosen in (each for size in (3, 2) for each in combinations(longest, size)):
            read = np.array([own, *chosen])
            complete = texts[read][:, np.flatnonzero(sizes[read].all(axis=0))]
            if found := _composition(whole, [columns[place] for place in chosen], complete.T.tolist()):
                yield found
                break


def _template(whole: str, *parts: str) -> tuple[str | int, ...]:
    """The text with the number of each part in its place.

    >>> _template("(Salto, UY)", "UY", "Salto")
    ('(', 1, ', ', 0, ')')
    """
    pieces = re.split(f"({'|'.join(map(re.escape, sorted(parts, key=len, reverse=True)))})", whole)
    return tuple(parts.index(piece) if place % 2 else piece for place, piece in enumerate(pieces))


def _composition(whole: ColumnFacts, parts: Sequence[ColumnFacts], rows: list[list[str]]) -> Contradicted | None:
    templates = Counter(_template(*row) for row in rows)
    usual = [each for each, n in templates.most_common(1) if n >= _SCREENED_FITTING * len(rows)]
    if not usual or sorted(order := [int(each) for each in usual[0][1::2]]) != list(range(len(parts))):
        return None
    cells = tuple(Cells.of(parts[place]) for place in order)
    misfits, chunk = Misfits(cells, Cells.of(whole), tuple(map(str, usual[0][::2]))), whole.table.sample_chunk
    usable = misfits.usable(chunk)
    fits = usable & ~misfits.mask(chunk)
    counted = [_texts(chunk, each.field).filter(fits).rename("text").value_counts() for each in cells]
    known = [each.sort("count", "text", descending=True)["text"].head(_KNOWN_VALUES) for each in counted]
    # A part that fits with one value alone may be a fixed piece of the text that a column happens to hold.
    if np.count_nonzero(fits) < max(_LEAST_VALUES, _FITTING * np.count_nonzero(usable)) or min(map(len, known)) < 2:
        return None
    identifies = whole.distinct.count >= _NEARLY_UNIQUE * whole.present
    taken = InCombinations.of(chunk, (whole.field,), fits & identifies)
    return Contradicted(misfits, tuple(tuple(each) for each in known), taken)
