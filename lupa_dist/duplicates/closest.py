"""The counts of a run and its closest pairs. Ties are broken by the texts, never by where rows stand."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from lupa_dist.arrays import run_starts
from lupa_dist.duplicates.subject import Subject
from lupa_dist.duplicates.tables import as_frame, expand, nth_pair
from lupa_dist.planner import Chunk, Scan

ROWS_SHOWN = 5
"""Of a group."""

_ORDER = ("distance", "text_1", "text_2", "id_1")
_KEPT = (*_ORDER, "id_2", "pairs")


@dataclass(frozen=True, repr=False)
class ClosestPairs:
    compared: int
    compared_rows: int
    links: int
    row_pairs: int
    closest: pl.DataFrame
    """The first `listed` links, each with its number of row `pairs`."""
    levels: pl.DataFrame
    """The row `pairs` at each `distance` up to the last of those."""
    listed: int

    def merge(self, other: ClosestPairs) -> ClosestPairs:
        closest, levels = pl.concat([self.closest, other.closest]), pl.concat([self.levels, other.levels])
        return ClosestPairs(
            self.compared + other.compared,
            self.compared_rows + other.compared_rows,
            self.links + other.links,
            self.row_pairs + other.row_pairs,
            *_trimmed(closest, levels, self.listed),
            self.listed,
        )


def _trimmed(links: pl.DataFrame, levels: pl.DataFrame, count: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    within = pl.col("distance") <= (links["distance"].bottom_k(count).max() or 0)
    return links.filter(within).sort(_ORDER).head(count), levels.filter(within).group_by("distance").sum()


@dataclass(frozen=True)
class Summarise(Scan[ClosestPairs]):
    """Counts the links of a table of links, and keeps the closest."""

    listed: int
    columns = tuple(range(11))

    def of(self, chunk: Chunk) -> ClosestPairs:
        rows = as_frame(chunk.data)
        links = rows.drop_nulls("distance").with_columns(pairs=pl.col("rows_1") * pl.col("rows_2")).select(_KEPT)
        compared, compared_rows = int(rows["compared"].sum()), int(rows["compared_rows"].sum())
        trimmed = _trimmed(links, links.select("distance", "pairs"), self.listed)
        return ClosestPairs(compared, compared_rows, len(links), int(links["pairs"].sum()), *trimmed, self.listed)


def shortlist(links: pl.DataFrame, repeated: pl.DataFrame, limit: int) -> pl.DataFrame:
    """The links and repeated values behind the first `limit` row pairs, with the `pairs` to take from each."""
    ends = {f"{name}_{end}": name for name in ("text", "id") for end in (1, 2)}
    equal = repeated.select(**ends).with_columns(distance=0.0, pairs=repeated["rows"] * (repeated["rows"] - 1) // 2)
    copies = _up_to(equal.select(_KEPT), fair_share(limit, int(links["pairs"].sum())))
    return _up_to(pl.concat([copies, links]), limit)


def _up_to(entries: pl.DataFrame, limit: int) -> pl.DataFrame:
    room = limit - (pl.col("pairs").cum_sum() - pl.col("pairs"))
    return entries.sort(_ORDER).with_columns(pairs=pl.min_horizontal("pairs", room)).filter(pl.col("pairs") > 0)


def fair_share(limit: int, approximate: int) -> int:
    """The places in a list that exact copies may take: half, and those that approximate matches leave."""
    return max(limit - limit // 2, limit - approximate)


@dataclass(frozen=True, repr=False)
class Members:
    """The first `each` rows of some values, by stored text and name."""

    rows: pl.DataFrame
    each: int

    @classmethod
    def of(cls, rows: pl.DataFrame, each: int) -> Members:
        return cls(rows.sort("id", "stored", "name").filter(pl.int_range(pl.len()).over("id") < each), each)

    def merge(self, other: Members) -> Members:
        return Members.of(pl.concat([self.rows, other.rows]), self.each)


@dataclass(frozen=True, eq=False)
class FindRows(Scan[Members]):
    subject: Subject
    ids: np.ndarray
    each: int

    @classmethod
    def behind(cls, entries: pl.DataFrame, groups: pl.DataFrame, subject: Subject) -> FindRows:
        ids = pl.concat([entries["id_1"], entries["id_2"], groups["ids"].explode()]).drop_nulls().unique().to_numpy()
        return cls(subject, ids, max(ROWS_SHOWN, int(entries["pairs"].to_numpy().max(initial=0)) + 1))

    def of(self, chunk: Chunk) -> Members:
        rows = self.subject.rows(chunk).select("id", "stored", "name", "^key.*$")
        return Members.of(rows.filter(np.isin(rows["id"].to_numpy(), self.ids)), self.each)


def row_pairs(entries: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    """A row for each pair of rows that the shortlist stands for, the lesser name first, with its key cells."""
    ids = members["id"].to_numpy()
    starts = run_starts(ids)
    sizes = np.diff(starts, append=len(ids))
    one, other = (np.searchsorted(ids[starts], entries[end].to_numpy()) for end in ("id_1", "id_2"))
    slices = [(np.zeros(0, np.int64),) * 2, *expand(entries["pairs"].to_numpy())]
    entry, number = (np.concatenate(column) for column in zip(*slices, strict=True))
    one, other = one[entry], other[entry]
    i, j = np.where(one == other, nth_pair(number), np.divmod(number, sizes[other]))
    i, j = starts[one] + i, starts[other] + j
    swap = (members["name"].gather(i) > members["name"].gather(j)).fill_null(False).to_numpy()
    left, right = members[np.where(swap, j, i)], members[np.where(swap, i, j)]
    columns = {
        "fila_1": left["name"],
        "fila_2": right["name"],
        "distancia": entries["distance"].gather(entry),
        "tipo_par": pair_kinds(one == other, (left["stored"] == right["stored"]).to_numpy()),
        "evidencia_1": left["stored"],
        "evidencia_2": right["stored"],
        **{name: entries[name].gather(entry) for name in ("text_1", "text_2")},
    }
    keys = {f"{name}_{n}": end[name] for n, end in ((1, left), (2, right)) for name in members.columns[3:]}
    return pl.DataFrame(columns | keys)


def pair_kinds(same_value: np.ndarray, same_spelling: np.ndarray) -> pl.Series:
    kinds = pl.Series(["aproximado", "exacto_normalizado", "exacto"])
    return kinds.gather(same_value.astype(np.int64) + (same_value & same_spelling))
