"""Writing a Dask table as Delta: workers write the files and the driver commits them at once."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
from dask import delayed
from deltalake import DeltaTable, Schema
from deltalake.transaction import AddAction, create_table_with_add_actions

from lupa_dist.arrays import conform
from lupa_dist.engine import WriteMode
from lupa_dist.engine.portable import portable_schema
from lupa_dist.errors import ErrorAlmacen

if TYPE_CHECKING:
    from lupa_dask.table import DaskTable


def write_delta(table: DaskTable, destination: str, mode: WriteMode) -> None:
    exists = DeltaTable.is_deltatable(destination)
    if exists and mode == "error":
        raise ErrorAlmacen(f"{destination} already holds a table. Choose another place, or overwrite it.")
    schema = portable_schema(table.schema)
    filesystem, folder = fsspec.core.url_to_fs(destination)
    filesystem.makedirs(folder, exist_ok=True)
    files = table.scheduler.compute(delayed(list)(table.map_partitions(partial(_file, destination, schema))))
    now = int(time.time() * 1000)
    actions = [
        AddAction(name, size, {}, now, True, json.dumps({"numRecords": rows})) for name, size, rows in files if rows
    ]
    if exists:
        DeltaTable(destination).create_write_transaction(list(actions), mode, Schema.from_arrow(schema))
    else:
        create_table_with_add_actions(destination, Schema.from_arrow(schema), actions)


def _file(destination: str, schema: pa.Schema, chunks: Iterator[pa.Table]) -> tuple[str, int, int]:
    first = next(chunks, None)
    if first is None:
        return "", 0, 0
    filesystem, folder = fsspec.core.url_to_fs(destination)
    name = f"part-{uuid.uuid4()}.parquet"
    rows = first.num_rows
    with filesystem.open(f"{folder}/{name}", "wb") as sink, pq.ParquetWriter(sink, schema) as writer:
        writer.write_table(conform(first, schema))
        for chunk in chunks:
            writer.write_table(conform(chunk, schema))
            rows += chunk.num_rows
    return name, filesystem.size(f"{folder}/{name}"), rows
