"""The groups that a result lists: the largest first and, of one size, the least certain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.duplicates.closest import ROWS_SHOWN, fair_share
from lupa_dist.duplicates.closing import closed
from lupa_dist.duplicates.components import EDGE, needed
from lupa_dist.duplicates.survey import Census
from lupa_dist.duplicates.tables import as_frame
from lupa_dist.planner import Chunk, Exchange


@dataclass(frozen=True, repr=False)
class Groups:
    """Of linked values."""

    count: int
    rows: int
    repeated_values: int
    repeated_rows: int
    """Their values that are on several rows, and those rows."""
    taken: frozenset[int]
    """Which of the table's most repeated values they hold."""
    first: pl.DataFrame
    listed: int

    @classmethod
    def of(cls, labels: pl.DataFrame, most_repeated: np.ndarray, listed: int) -> Groups:
        totals = pl.col("rows").sum(), pl.col("group", "distance").first(), pl.len().alias("values")
        groups = labels.group_by("root").agg(*totals, ids=pl.col("id").sort().head(ROWS_SHOWN))
        repeated = labels.filter(pl.col("rows") > 1)
        taken = frozenset(np.intersect1d(repeated["id"].to_numpy(), most_repeated).tolist())
        counts = len(groups), int(labels["rows"].sum()), len(repeated), int(repeated["rows"].sum())
        return cls(*counts, taken, _first(groups, listed), listed)

    def merge(self, other: Groups) -> Groups:
        return Groups(
            self.count + other.count,
            self.rows + other.rows,
            self.repeated_values + other.repeated_values,
            self.repeated_rows + other.repeated_rows,
            self.taken | other.taken,
            _first(pl.concat([self.first, other.first]), self.listed),
            self.listed,
        )

    def with_copies(self, census: Census) -> Groups:
        """With the groups that are one value on several rows. They take at most half of a list that is too short."""
        alone = census.most_repeated.filter(~pl.col("id").is_in(pl.Series(list(self.taken), dtype=pl.UInt64).implode()))
        copies = alone.head(fair_share(self.listed, len(self.first))).select(
            root="id", rows="rows", group="first", distance=0.0, values=pl.lit(1, pl.UInt32), ids=pl.concat_list("id")
        )
        first = _first(
            pl.concat([self.first.head(self.listed - len(copies)), copies], how="vertical_relaxed"), self.listed
        )
        count, rows = (
            self.count + census.repeated_values - self.repeated_values,
            self.rows + census.repeated_rows - self.repeated_rows,
        )
        return Groups(count, rows, census.repeated_values, census.repeated_rows, self.taken, first, self.listed)


def _first(groups: pl.DataFrame, count: int) -> pl.DataFrame:
    return groups.sort("rows", "distance", "root", descending=[True, True, False]).head(count)


@dataclass(frozen=True, eq=False)
class CloseGroups(Exchange[Groups]):
    """On a table of links that one task can close, so that it shares their pass."""

    most_repeated: np.ndarray
    listed: int
    cautious: bool
    columns = (0, 1, 2, 3, 4, 5, 8)

    def emit(self, chunk: Chunk) -> pa.Table:
        edges = needed(as_frame(chunk.select(self.columns)), cautious=self.cautious)
        return edges.select(pl.zeros(len(edges), pl.UInt64).alias("hash"), *EDGE).to_arrow(
            compat_level=pl.CompatLevel.oldest()
        )

    def reduce(self, rows: pa.Table) -> Groups:
        return Groups.of(closed(as_frame(rows).drop("hash"), cautious=self.cautious), self.most_repeated, self.listed)


@dataclass(frozen=True, eq=False)
class ListGroups(Exchange[Groups]):
    """On a table of labelled values."""

    most_repeated: np.ndarray
    listed: int
    columns = tuple(range(6))

    def emit(self, chunk: Chunk) -> pa.Table:
        return chunk.data.select(["root", "id", "rows", "group", "distance"])

    def reduce(self, rows: pa.Table) -> Groups:
        return Groups.of(as_frame(rows), self.most_repeated, self.listed)


def group_rows_shown(groups: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    """The groups with the names and stored texts of a few rows each, different texts first."""
    ranked = members.with_columns(turn=pl.int_range(pl.len()).over("id", "stored"))
    rows = groups.select("root", id="ids").explode("id").join(ranked, "id").sort("turn", "stored", "name")
    shown = rows.group_by("root").agg(pl.col("name", "stored").head(ROWS_SHOWN))
    return _first(groups.join(shown, "root"), len(groups))
