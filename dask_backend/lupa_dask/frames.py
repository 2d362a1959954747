"""A Dask DataFrame as a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from lupa_dask.scheduler import Scheduler
from lupa_dask.sources.memory import from_pandas
from lupa_dask.table import DaskTable, Reader, task
from lupa_dist.arrays import conform
from lupa_dist.engine import Origin


def frame_table(frame: Any, scheduler: Scheduler) -> DaskTable:
    schema = from_pandas(frame._meta).schema
    readers = [task(_reader, partition, schema) for partition in frame.to_delayed()]
    return DaskTable(schema, Origin("dask"), readers, scheduler)


def _reader(partition: pd.DataFrame, schema: pa.Schema) -> Reader:
    return partial(_read, partition, schema)


def _read(partition: pd.DataFrame, schema: pa.Schema, columns: Sequence[int]) -> Iterator[pa.Table]:
    yield conform(from_pandas(partition), schema).select(list(columns))
