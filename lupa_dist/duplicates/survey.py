"""The first pass of a duplicate search: counts, lengths, a sample of the values and block sizes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.arrays import from_polars
from lupa_dist.columns.hashing import mix
from lupa_dist.duplicates.subject import Subject, collapse, lot
from lupa_dist.duplicates.tables import as_arrow, as_frame, hash_names, pairs_among
from lupa_dist.planner import Chunk, Exchange, Scan
from lupa_dist.states.tally import Tally

SAMPLE_VALUES = 100_000
MOST_GROUPS = 10_000
HEAVY_ROWS = 100_000
"""A value on more rows than this is spread over several buckets when its rows are shuffled."""

_SAMPLE_BYTES = 16 << 20


@dataclass(frozen=True, repr=False)
class Census:
    rows: int
    values: int
    equal_pairs: int
    """Pairs of rows with the same value."""
    exact_pairs: int
    """Those of them with the same stored text."""
    sample: pl.DataFrame
    """The values with the least ids, in that order."""
    lots: np.ndarray
    """The least lots, in order."""
    repeated: pl.DataFrame
    """The first `listed` values, by text, that are on several rows."""
    heavy: pl.DataFrame
    listed: int
    repeated_values: int
    repeated_rows: int
    most_repeated: pl.DataFrame

    def merge(self, other: Census) -> Census:
        return Census(
            self.rows + other.rows,
            self.values + other.values,
            self.equal_pairs + other.equal_pairs,
            self.exact_pairs + other.exact_pairs,
            _sampled(pl.concat([self.sample, other.sample])),
            np.sort(np.concatenate([self.lots, other.lots]))[:SAMPLE_VALUES],
            _first(pl.concat([self.repeated, other.repeated]), self.listed),
            pl.concat([self.heavy, other.heavy]),
            self.listed,
            self.repeated_values + other.repeated_values,
            self.repeated_rows + other.repeated_rows,
            _commonest(pl.concat([self.most_repeated, other.most_repeated]), self.listed),
        )


def _commonest(values: pl.DataFrame, count: int) -> pl.DataFrame:
    return (
        values.select("id", "rows", "first").sort("rows", "id", descending=[True, False]).head(min(count, MOST_GROUPS))
    )


def _sampled(values: pl.DataFrame) -> pl.DataFrame:
    """The value that passes the byte limit stays, so that merging in any order cuts at the same place."""
    size = pl.col("text").str.len_bytes().cast(pl.Int64)
    return values.sort("id").head(SAMPLE_VALUES).filter(size.cum_sum() - size <= _SAMPLE_BYTES)


def _first(values: pl.DataFrame, count: int) -> pl.DataFrame:
    return values.sort("text", "id").head(count)


@dataclass(frozen=True)
class CountValues(Exchange[Census]):
    subject: Subject
    listed: int

    def emit(self, chunk: Chunk) -> pa.Table:
        return self.subject.spellings(chunk)

    def reduce(self, rows: pa.Table) -> Census:
        frame = as_frame(rows)
        values = collapse(frame)
        repeated = values.filter(pl.col("rows") > 1)
        spelt_alike = frame.group_by("id", "spelling").agg(pl.col("rows").sum())
        return Census(
            int(values["rows"].sum()),
            len(values),
            int(pairs_among(values["rows"].to_numpy()).sum()),
            int(pairs_among(spelt_alike["rows"].to_numpy()).sum()),
            _sampled(values.select("id", "block", "text", "rows")),
            np.sort(lot(values["id"].to_numpy()))[:SAMPLE_VALUES],
            _first(repeated.select("id", "text", "rows"), self.listed),
            values.filter(pl.col("rows") > HEAVY_ROWS).select("id", "first"),
            self.listed,
            len(repeated),
            int(repeated["rows"].sum()),
            _commonest(repeated, self.listed),
        )


@dataclass(frozen=True)
class InputChecksum:
    longest: int
    checksum: int
    """Of the rows' names, texts and blocks. It tells whether an interrupted run had the same input."""

    def merge(self, other: InputChecksum) -> InputChecksum:
        return InputChecksum(max(self.longest, other.longest), (self.checksum + other.checksum) % 2**64)


@dataclass(frozen=True)
class ChecksumRows(Scan[InputChecksum]):
    subject: Subject

    def of(self, chunk: Chunk) -> InputChecksum:
        rows = self.subject.all_rows(chunk)
        cells = mix(rows["id"].to_numpy()) + rows["spelling"].to_numpy() + hash_names(from_polars(rows["name"]))
        return InputChecksum(int(rows["text"].str.len_chars().to_numpy().max(initial=0)), int(mix(cells).sum()))


@dataclass(frozen=True)
class BadKeys(Exchange[Tally]):
    """How many rows have a null key, or the key of another row."""

    subject: Subject

    def emit(self, chunk: Chunk) -> pa.Table:
        counted = self.subject.all_rows(chunk).group_by("name").len()
        names = from_polars(counted["name"])
        return pa.table({"hash": hash_names(names), "name": names, "rows": counted["len"].to_numpy().astype(np.int64)})

    def reduce(self, rows: pa.Table) -> Tally:
        counted = as_frame(rows).group_by("name").agg(pl.col("rows").sum())
        return Tally({"rows": int(counted.filter(pl.col("name").is_null() | (pl.col("rows") > 1))["rows"].sum())})


@dataclass(frozen=True)
class Blocks(Exchange[Tally]):
    """On the table of values: the number of blocks, and the pairs of values and of rows inside them."""

    columns = (1, 3)

    def emit(self, chunk: Chunk) -> pa.Table:
        counted = as_frame(chunk.data).group_by("block").agg(pl.len().alias("values"), pl.col("rows").sum())
        return as_arrow(counted, pa.schema([("block", pa.uint64()), ("values", pa.int64()), ("rows", pa.int64())]))

    def reduce(self, rows: pa.Table) -> Tally:
        blocks = as_frame(rows).group_by("block").sum()
        values, pairs = (int(pairs_among(blocks[name].to_numpy()).sum()) for name in ("values", "rows"))
        return Tally({"blocks": len(blocks), "value_pairs": values, "row_pairs": pairs})
