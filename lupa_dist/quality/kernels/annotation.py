"""A lazy table with the result of each check beside each row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_mask, to_numpy
from lupa_dist.columns.field import value_type
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import mix
from lupa_dist.engine import Table
from lupa_dist.planner import Chunk
from lupa_dist.quality.kernels.checks import Check, Where
from lupa_dist.quality.kernels.keys import RowKey, counted, lanes
from lupa_dist.quality.kernels.lookups import Lookup
from lupa_dist.quality.kernels.repeats import Repeats

RowCheck = Check | Repeats | Lookup
_KEYED = pa.schema([("first", pa.uint64()), ("second", pa.uint64()), ("n", pa.int64())])


def annotated(table: Table, kept: Sequence[int], checks: Sequence[RowCheck], where: Where | None = None) -> Table:
    """The columns `kept`, then a float column for each check. A check on keys shuffles the rows.

    The rows that `where` leaves out are dropped, but not those that it could not read.
    """
    local = [check for check in checks if isinstance(check, Check)]
    keyed = [check for check in checks if not isinstance(check, Check)]
    needed = [column for check in checks for column in (check.key if isinstance(check, Lookup) else check).columns]
    columns = list(dict.fromkeys([*kept, *needed, *(where.columns if where else ())])) or [0]
    types = [_plain(field.type) for field in table.schema_of(columns)]
    current = table.transform(
        partial(_add_local, local, columns, where), _named([*types, *[pa.float64()] * len(local)]), columns
    )
    for check in keyed:
        current = _add_keyed(current, check, columns)
    order = [*local, *keyed]
    places = [*map(columns.index, kept), *(len(columns) + order.index(check) for check in checks)]
    return current.transform(partial(_select, places), _named([current.schema.types[place] for place in places]))


def _plain(kind: pa.DataType) -> pa.DataType:
    return value_type(kind) if pa.types.is_dictionary(kind) else kind


def _named(types: Sequence[pa.DataType]) -> pa.Schema:
    return pa.schema([(f"c{place}", kind) for place, kind in enumerate(types)])


def _table(columns: Sequence[pa.Array | np.ndarray]) -> pa.Table:
    return pa.table(list(columns), names=[f"c{place}" for place in range(len(columns))])


def _select(places: list[int], tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    return (table.select(places) for table in tables)


def _add_local(
    checks: list[Check], columns: list[int], where: Where | None, tables: Iterator[pa.Table]
) -> Iterator[pa.Table]:
    for table in tables:
        chunk = Chunk(table, columns)
        chunk = chunk.filter(where.rows(chunk) | where.unread(chunk)) if where else chunk
        yield _table([*chunk.data.columns, *(check.results(chunk) for check in checks)])


def _add_keyed(rows: Table, check: Repeats | Lookup, columns: list[int]) -> Table:
    """What is shuffled is a keyed row, a `role` (true: measured; false: skipped; null: only a key) and the row."""
    keyed = check.schema if isinstance(check, Repeats) else _KEYED
    shuffled = pa.schema([*keyed, pa.field("role", pa.bool_()), *rows.schema])
    result = _named([*rows.schema.types, pa.float64()])
    if isinstance(check, Repeats):
        own = rows.transform(partial(_emit_repeats, check, columns, shuffled), shuffled)
        return own.exchange(partial(_resolve, check, len(keyed)), result)
    own = rows.transform(partial(_emit_rows, check.key, columns), shuffled)
    other = check.other.transform(partial(_emit_keys, check.other_key, shuffled), shuffled, check.other_key.columns)
    return own.exchange(partial(_resolve, None, len(keyed)), result, [other])


def _spread(first: np.ndarray, settled: np.ndarray) -> np.ndarray:
    """Rows whose result is already known go anywhere, so that a common key does not fill one bucket."""
    return np.where(settled, mix(first + np.arange(len(first), dtype=np.uint64)), first)


def _only_keys(keyed: pa.Table, schema: pa.Schema) -> pa.Table:
    return _table([*keyed.columns, *(pa.nulls(keyed.num_rows, kind) for kind in schema.types[keyed.num_columns :])])


def _emit_repeats(
    check: Repeats, columns: list[int], schema: pa.Schema, tables: Iterator[pa.Table]
) -> Iterator[pa.Table]:
    for table in tables:
        keyed, heads, measured = check.keyed(Chunk(table, columns))
        copies = to_numpy(keyed["n"]) > 1
        yield _only_keys(keyed.take(heads[copies[heads]]), schema)
        first = _spread(to_numpy(keyed["first"]), copies | ~measured)
        yield _table([first, *keyed.columns[1:], measured, *table.columns])


def _emit_rows(key: RowKey, columns: list[int], tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        chunk = Chunk(table, columns)
        (first, second), measured = key.hashes(chunk), key.complete(chunk)
        yield _table([_spread(first, ~measured), second, np.ones(len(chunk), np.int64), measured, *table.columns])


def _emit_keys(key: RowKey, schema: pa.Schema, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        chunk = Chunk(table, key.columns)
        yield _only_keys(counted(key.hashes(chunk), key.complete(chunk)), schema)


def _resolve(repeats: Repeats | None, width: int, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        is_row = to_mask(table["role"].is_valid())
        if repeats:
            verdicts = repeats.verdicts(table)
        else:
            groups = group_rows(*lanes(table))
            verdicts = (np.bincount(groups.labels[~is_row], minlength=len(groups)) > 0)[groups.labels]
        yield _table([*table.columns[width + 1 :], pa.array(verdicts, mask=~to_mask(table["role"]))]).filter(is_row)
