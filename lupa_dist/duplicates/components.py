"""Bringing the links of each connected component to one task, so that many tasks close the groups.

Links are held in fragments, each with a label. In a round, a fragment learns the least label among those that share a
value with it, and moves there; one that shares none is whole, and is closed on the spot. That is randomised contraction
(Bögeholz, Brand and Todor, 2020). A lazy table cannot ask whether to go on, so the rounds are set by the table's size,
and the long chains that outlast them are closed together.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.columns.hashing import mix
from lupa_dist.duplicates.closing import Links, closed
from lupa_dist.duplicates.tables import SLICE, as_arrow, as_frame, filled
from lupa_dist.engine import Table

LINKS_A_TASK = 20_000_000
EDGE = ("first_1", "first_2", "rows_1", "rows_2", "id_1", "id_2", "distance")

_LINK, _END, _MOVE, _DONE = range(4)
_LEAST_ROUNDS = 4


def rounds_for(links: float) -> int:
    """For at most so many links."""
    return 0 if links <= LINKS_A_TASK else _LEAST_ROUNDS + math.ceil(math.log2(links / LINKS_A_TASK) / 2)


def label_schema(links: pa.Schema) -> pa.Schema:
    name, word = links.field("first_1").type, pa.uint64()
    own = [("id", word), ("rows", pa.int64()), ("first", name), ("root", word), ("group", name)]
    return pa.schema([*own, ("distance", pa.float64())])


def needed(links: pl.DataFrame, *, cautious: bool) -> pl.DataFrame:
    """Where any chain makes a group, a spanning forest is enough."""
    edges = links.drop_nulls("distance").select(EDGE)
    return edges if cautious else Links(edges).span().forest()


def labelled(links: Table, rounds: int, *, cautious: bool) -> Table:
    """A row for each linked value, as `Links.labels` gives it."""
    labels = label_schema(links.schema)
    own = [("hash", pa.uint64()), ("kind", pa.int8()), ("label", pa.uint64())]
    schema = pa.schema([*own, *map(links.schema.field, EDGE[:-1]), *labels])
    columns = [links.schema.get_field_index(name) for name in EDGE]
    table = links.transform(partial(_started, schema, rounds > 0, cautious), schema, columns)
    for left in reversed(range(rounds)):
        table = table.exchange(partial(_moves, schema), schema)
        table = table.exchange(partial(_moved, schema, left > 0, cautious), schema)
    return table.exchange(partial(_finished, labels, cautious), labels)


def _rows(schema: pa.Schema, kind: int, frame: pl.DataFrame) -> pa.Table:
    cells = as_arrow(frame, pa.schema([field for field in schema if field.name in frame.columns]))
    return filled(
        schema, len(frame), kind=np.full(len(frame), kind, np.int8), **{n: cells[n] for n in cells.column_names}
    )


def _sent(schema: pa.Schema, edges: pl.DataFrame, goes_on: bool) -> Iterator[pa.Table]:
    """Labelled links to their fragment, and word of each fragment to its values; or, at last, all links to one task."""
    yield _rows(schema, _LINK, edges.with_columns(hash=pl.col("label") if goes_on else pl.lit(0, pl.UInt64)))
    if goes_on:
        ends = pl.concat([edges.select("label", hash=f"id_{end}") for end in (1, 2)])
        yield _rows(schema, _END, ends.unique())


def _started(schema: pa.Schema, goes_on: bool, cautious: bool, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        edges = needed(as_frame(table), cautious=cautious)
        yield from _sent(schema, edges.with_columns(label=pl.min_horizontal("id_1", "id_2")), goes_on)


def _moves(schema: pa.Schema, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        rows = as_frame(table)
        ends = rows.filter(kind=_END).select("hash", "label").unique().filter(pl.len().over("hash") > 1)
        yield _rows(schema, _MOVE, ends.select(hash="label", label=pl.col("label").min().over("hash")).unique())
        yield as_arrow(rows.filter(pl.col("kind") != _END), schema)


def _moved(schema: pa.Schema, goes_on: bool, cautious: bool, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        rows = as_frame(table)
        targets = rows.filter(kind=_MOVE).group_by("hash").agg(pl.col("label").min())
        edges = rows.filter(kind=_LINK).select("hash", *EDGE).join(targets, "hash", how="left")
        done = closed(edges.filter(pl.col("label").is_null()), cautious=cautious)
        yield _rows(schema, _DONE, done.with_columns(hash="id"))
        yield as_arrow(rows.filter(kind=_DONE), schema)
        moving = edges.drop_nulls("label")
        # Labels are drawn anew, so that a long chain shortens as fast in every round.
        yield from _sent(schema, moving.with_columns(label=mix(moving["label"].to_numpy())), goes_on)


def _finished(schema: pa.Schema, cautious: bool, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        rows = as_frame(table)
        yield as_arrow(rows.filter(kind=_DONE), schema)
        yield from (
            as_arrow(some, schema)
            for some in closed(rows.filter(kind=_LINK).select(EDGE), cautious=cautious).iter_slices(SLICE)
        )
