"""The compared text, blocking key and identifier of each row, and the distinct values of the rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.arrays import from_polars, to_polars
from lupa_dist.columns import Field, Kind
from lupa_dist.columns.canonical import decoded
from lupa_dist.columns.hashing import hash_bytes, mix
from lupa_dist.duplicates.tables import as_arrow, as_frame
from lupa_dist.engine import ROW, Table
from lupa_dist.engine.source import Positions
from lupa_dist.planner import Chunk, ReadsColumns, Scope
from lupa_dist.text.normalise import Normalizacion

SEPARATOR = " | "


@dataclass(frozen=True, eq=False)
class Subject(ReadsColumns):
    """The columns to compare. A *value* is a normalised text within a block; its `id` is a seeded hash of both."""

    fields: tuple[Field, ...]
    profiles: tuple[Normalizacion, ...]
    block: tuple[Field, ...]
    key: tuple[Field, ...]
    ordered: bool
    scope: Scope
    seed: int
    positions: Positions | None = None
    """Until a pass has made them known, rows without a key are named by their locators."""
    cut: int | None = None
    """If the values are sampled, the greatest `lot` that is kept."""

    @property
    def by_position(self) -> bool:
        return self.ordered and not self.key

    @property
    def columns(self) -> tuple[int, ...]:
        own = {field.index for field in (*self.fields, *self.block, *self.key)} | set(self.scope.columns)
        return tuple(sorted(own | {ROW} if self.by_position else own))

    @property
    def name_type(self) -> pa.DataType:
        """One integer column names rows by its numbers. Any other key does so as text."""
        return pa.string() if len(self.key) > 1 else _key_type(self.key[0]) if self.key else pa.int64()

    @property
    def value_schema(self) -> pa.Schema:
        """`first` is the least name among the value's rows."""
        own = [("id", pa.uint64()), ("block", pa.uint64()), ("text", pa.string())]
        return pa.schema([*own, ("rows", pa.int64()), ("first", self.name_type)])

    @property
    def spelling_schema(self) -> pa.Schema:
        return self.value_schema.append(pa.field("spelling", pa.uint64()))

    def all_rows(self, chunk: Chunk) -> pl.DataFrame:
        """Every row. `spelling` is the hash of the `stored` text, and `compared` is false for a skipped row."""
        return chunk.shared(self, lambda: self._read(chunk))

    def rows(self, chunk: Chunk) -> pl.DataFrame:
        return self.all_rows(chunk).filter("compared")

    def spellings(self, chunk: Chunk) -> pa.Table:
        """The compared rows, collapsed by their stored text."""
        totals = pl.col("block", "text").first(), pl.len().alias("rows"), pl.col("name").min().alias("first")
        return as_arrow(self.rows(chunk).group_by("id", "spelling").agg(*totals), self.spelling_schema)

    def chunks(self, tables: Iterator[pa.Table]) -> Iterator[Chunk]:
        """The rows in scope, for a kernel that reads `columns`."""
        return (self.scope.narrow(Chunk(table, self.columns)) for table in tables)

    def values(self, table: Table) -> Table:
        spellings = table.transform(self._spellings_of, self.spelling_schema, self.columns)
        return spellings.exchange(partial(_values_of, self.value_schema), self.value_schema)

    def _spellings_of(self, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        return map(self.spellings, self.chunks(tables))

    def _read(self, chunk: Chunk) -> pl.DataFrame:
        text, compared = self._text(chunk)
        raw = joined(
            [to_polars(distinct).gather(codes) for distinct, codes in (distinct_texts(chunk, f) for f in self.fields)]
        )
        block = chunk.row_hashes(self.block)[0] if self.block else np.zeros(len(chunk), np.uint64)
        ids = mix(hash_bytes(from_polars(text))[0] + mix(block + np.uint64(self.seed)))
        if self.cut is not None:
            compared &= lot(ids) <= np.uint64(self.cut)
        spelling = hash_bytes(from_polars(raw))[0]
        own = {"id": ids, "block": block, "text": text, "stored": raw, "spelling": spelling, "compared": compared}
        keys = [to_polars(decoded(chunk.column(field).array).cast(_key_type(field))) for field in self.key]
        return pl.DataFrame(own | {"name": self._names(chunk, keys)} | {f"key{n}": key for n, key in enumerate(keys)})

    def _text(self, chunk: Chunk) -> tuple[pl.Series, np.ndarray]:
        """What is compared of each row, and whether there is anything to compare."""
        cells = (distinct_texts(chunk, field) for field in self.fields)
        normal = [
            to_polars(p.apply(distinct)).gather(codes)
            for p, (distinct, codes) in zip(self.profiles, cells, strict=True)
        ]
        return joined(normal), np.logical_or.reduce([(part.str.strip_chars() != "").to_numpy() for part in normal])

    def texts(self, chunk: Chunk) -> pl.Series:
        """Those of the rows that are compared, whatever their blocks and names."""
        text, compared = self._text(chunk)
        return text.filter(compared)

    def _names(self, chunk: Chunk, keys: list[pl.Series]) -> pl.Series:
        if self.by_position:
            return pl.Series(self.positions.in_table(chunk.locators) if self.positions else chunk.locators)
        return joined(keys) if keys else to_polars(pa.nulls(len(chunk), pa.int64()))


def distinct_texts(chunk: Chunk, field: Field) -> tuple[pa.Array, np.ndarray]:
    """The different cells as text, and each row's index among them. Null, NaN and unreadable cells are empty."""
    column = chunk.column(field)
    if field.kind is Kind.TEXT:
        distinct = column.distinct.values
    else:
        _, rows = np.unique(column.codes, return_index=True)
        distinct = decoded(column.array).take(rows[: len(column.distinct)]).cast(pa.string())
    return pa.concat_arrays([distinct, pa.array([""])]), column.codes


def lot(ids: np.ndarray) -> np.ndarray:
    """The order in which `muestra` takes values. It is unrelated to the order of ids, which the probes follow."""
    return mix(ids)


def collapse(spellings: pl.DataFrame) -> pl.DataFrame:
    return spellings.group_by("id", "text").agg(pl.col("block").first(), pl.col("rows").sum(), pl.col("first").min())


def _key_type(field: Field) -> pa.DataType:
    return pa.int64() if field.kind is Kind.INTEGER and field.type != pa.uint64() else pa.string()


def _values_of(schema: pa.Schema, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    return (as_arrow(collapse(as_frame(table)), schema) for table in tables)


def joined(parts: list[pl.Series], separator: str = SEPARATOR) -> pl.Series:
    return parts[0] if len(parts) == 1 else pl.select(pl.concat_str(parts, separator=separator)).to_series()
