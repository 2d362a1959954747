"""Every pair of rows, and every row's group, as lazy tables. A value goes by the least name among its rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.arrays import from_polars, run_starts
from lupa_dist.columns.hashing import mix
from lupa_dist.duplicates.closest import pair_kinds
from lupa_dist.duplicates.fields.matcher import PROBABILITY
from lupa_dist.duplicates.subject import Subject
from lupa_dist.duplicates.tables import (
    Side,
    as_arrow,
    as_frame,
    beside,
    expand,
    hash_names,
    nth_pair,
    pairs_among,
)
from lupa_dist.engine import Table

_SPREAD = 256


def value_pairs(links: Table) -> Table:
    """The links alone, without their texts."""
    name = links.schema.field("first_1").type
    counts = [("n_filas_1", pa.int64()), ("n_filas_2", pa.int64())]
    details = list(links.schema)[links.schema.get_field_index("compared_rows") + 1 :]
    schema = pa.schema([("fila_1", name), ("fila_2", name), ("distancia", pa.float64()), *counts, *details])
    names = ("first_1", "first_2", "distance", "rows_1", "rows_2", *(field.name for field in details))
    wanted = [links.schema.get_field_index(name) for name in names]
    return links.transform(_without_tallies, schema, wanted)


def _without_tallies(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    return (table.filter(table["distance"].is_valid()) for table in tables)


def members(table: Table, subject: Subject, heavy: pl.DataFrame) -> Table:
    """Each row's `name`, its `spelling`, the `first` name of its value, and the `lane` of a heavy value's row."""
    name = subject.name_type
    schema = pa.schema([("name", name), ("first", name), ("spelling", pa.uint64()), ("lane", pa.uint64())])
    keyed = schema.insert(0, pa.field("hash", pa.uint64()))
    rows = table.transform(partial(_keyed_rows, subject, heavy, keyed), keyed, subject.columns)
    return rows.exchange(partial(_with_first, schema), schema)


def _keyed_rows(
    subject: Subject, heavy: pl.DataFrame, schema: pa.Schema, tables: Iterator[pa.Table]
) -> Iterator[pa.Table]:
    """A row that is not compared, or whose value's first name is already known, needs no company."""
    for chunk in subject.chunks(tables):
        rows = subject.all_rows(chunk).join(heavy, "id", how="left")
        own, is_heavy = hash_names(from_polars(rows["name"])), rows["first"].is_not_null().to_numpy()
        keys = np.where(rows["compared"].to_numpy() & ~is_heavy, rows["id"].to_numpy(), own)
        rows = rows.with_columns(
            hash=keys, lane=own % np.uint64(_SPREAD) * is_heavy, first=pl.coalesce("first", "name")
        )
        yield as_arrow(rows, schema)


def _with_first(schema: pa.Schema, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    return (as_arrow(as_frame(table).with_columns(pl.col("first").min().over("hash")), schema) for table in tables)


def all_row_pairs(pairs: Table, rows: Table) -> Table:
    """`value_pairs` expanded over the `members` of both ends, and the pairs inside each value."""
    name = rows.schema.field("name").type
    details = list(pairs.schema)[5:]
    half = pa.schema([("fila_1", name), ("fila_2", name), ("distancia", pa.float64()), *details])
    expanded = beside(Side(pairs, "fila_1"), Side(rows, "first"), partial(_expanded, "fila_1"), half)
    schema = half.insert(3, pa.field("tipo_par", pa.string()))
    return beside(Side(expanded, "fila_2"), Side(rows, "first"), partial(_completed, [f.name for f in details]), schema)


def _by_value(rows: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    rows = rows.sort("first", "name")
    starts = run_starts(rows["first"].rle_id().to_numpy())
    return rows, starts, np.diff(starts, append=len(rows))


def _expanded(end: str, pairs: pl.DataFrame, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    rows, starts, sizes = _by_value(rows)
    pairs = pairs.join(pl.DataFrame({end: rows["first"].gather(starts), "start": starts, "size": sizes}), end)
    for pair, offset in expand(pairs["size"].to_numpy()):
        yield pairs[pair].with_columns(rows["name"].gather(pairs["start"].to_numpy()[pair] + offset).alias(end))


def _completed(details: list[str], pairs: pl.DataFrame, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    ends = "fila_1", "fila_2"
    for piece in _expanded("fila_2", pairs, rows):
        yield piece.with_columns(
            fila_1=pl.min_horizontal(ends), fila_2=pl.max_horizontal(ends), tipo_par=pl.lit("aproximado")
        )
    rows, starts, sizes = _by_value(rows)
    for value, number in expand(pairs_among(sizes)):
        left, right = (rows[starts[value] + end] for end in nth_pair(number))
        kinds = pair_kinds(np.ones(len(value), bool), (left["spelling"] == right["spelling"]).to_numpy())
        yield pl.DataFrame({"fila_1": left["name"], "fila_2": right["name"], "tipo_par": kinds}).with_columns(
            distancia=0.0, **{name: pl.lit(1.0 if name == PROBABILITY else None, pl.Float64) for name in details}
        )


def groups(labels: Table, rows: Table, heavy: pl.DataFrame) -> Table:
    """For each row, the least name in its group, from the `labels` of the linked values."""
    name = rows.schema.field("name").type
    both = pa.schema([("hash", pa.uint64()), ("first", name), ("name", name), ("group", name)])
    columns = [labels.schema.get_field_index(each) for each in ("first", "group")]
    laned = labels.transform(partial(_labels, heavy["first"], both), both, columns)
    schema = pa.schema([("fila", name), ("grupo", name)])
    return rows.transform(partial(_in_lanes, both), both).exchange(partial(_labelled, schema), schema, [laned])


def _labels(heavy: pl.Series, schema: pa.Schema, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    lanes = pl.when(pl.col("first").is_in(heavy.implode())).then(_SPREAD).otherwise(1)
    for table in tables:
        yield _laned(as_frame(table).with_columns(lane=pl.int_ranges(lanes), name=None).explode("lane"), schema)


def _in_lanes(schema: pa.Schema, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    return (_laned(as_frame(table).with_columns(group=None), schema) for table in tables)


def _laned(rows: pl.DataFrame, schema: pa.Schema) -> pa.Table:
    keys = mix(hash_names(from_polars(rows["first"])) + rows["lane"].to_numpy().astype(np.uint64))
    return as_arrow(rows.with_columns(hash=keys), schema)


def _labelled(schema: pa.Schema, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    group = pl.coalesce(pl.col("group").min().over("first"), "first")
    return (as_arrow(as_frame(table).select(fila="name", grupo=group).drop_nulls("fila"), schema) for table in tables)
