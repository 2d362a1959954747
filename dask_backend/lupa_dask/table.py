"""The engine protocol on Dask."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa
from dask import delayed
from dask.delayed import Delayed

from lupa_dask.scheduler import Scheduler
from lupa_dask.shuffle import Bucket, Holding, merged, shuffle
from lupa_dist.engine import (
    Condition,
    Job,
    Kernel,
    Keyed,
    Origin,
    Piece,
    Progress,
    Source,
    States,
    Table,
    merge_states,
)
from lupa_dist.engine.source import read_part
from lupa_dist.engine.streams import KernelStep, scatter, typed_chunks
from lupa_dist.errors import require
from lupa_dist.lazy import lazy

Reader = Callable[[Sequence[int]], Iterator[Piece]]
"""Streams some columns of one partition. A table is a list of tasks that each give one."""

_BUCKET_ROWS = 1_000_000
_MAX_BUCKETS = 1024
_BUCKETS_A_TASK = 8


def task(function: Callable[..., Any], *arguments: Any) -> Delayed:
    """A task whose arguments, unless they are tasks, Dask neither searches nor hashes."""
    wrapped = [a if isinstance(a, Delayed) else delayed(a, traverse=False, pure=False) for a in arguments]
    return delayed(function, pure=False)(*wrapped)


@dataclass
class DaskTable(Table):
    schema: pa.Schema
    origin: Origin
    readers: list[Delayed]
    scheduler: Scheduler
    source: Source | None = None
    rows_hint: int | None = None
    engine = "dask"

    @classmethod
    def of(cls, source: Source, scheduler: Scheduler) -> DaskTable:
        readers = [delayed(_reader(source, index), traverse=False, pure=False) for index in range(len(source.parts))]
        origin = source.described()
        return cls(source.schema, origin, readers, scheduler, source, origin.rows)

    @property
    def steady(self) -> bool:
        """Files that are read on the machine that listed them tell by their own stamps."""
        stamped = self.source is not None and all(part.guarded for part in self.source.parts)
        return super().steady or (stamped and not self.scheduler.client)

    @property
    def driver_threads(self) -> int:
        return self.scheduler.threads

    def fold(self, job: Job, progress: Progress | None = None) -> States:
        buckets = self._buckets()
        shared = delayed(job, traverse=False, pure=False)
        if source := self.source:
            # One node for each run, since a graph takes kilobytes for each.
            emitters = [task(_emitter, shared, buckets, [_reader(source, i) for i in run]) for run in self._runs]
        else:
            emitters = [task(_emitter, shared, buckets, delayed([reader])) for reader in self.readers]
        if job.shuffles and emitters:
            mapped, filled = shuffle(emitters, buckets, self.scheduler)
            states = merged([mapped, merged([task(_reduce, shared, bucket) for bucket in filled])])
        else:
            states = merged([task(_states, emitter) for emitter in emitters], self.scheduler.local_threads)
        return dict(self.scheduler.compute(states, progress))

    def transform(self, kernel: Kernel, schema: pa.Schema, columns: Sequence[int] | None = None) -> Table:
        wanted = list(range(len(self.schema)) if columns is None else columns)
        apply = partial(_transformed, KernelStep(kernel, schema), wanted, self.schema_of(wanted))
        shared = delayed(apply, traverse=False, pure=False)
        return self._derived(schema, [delayed(Holding)(shared, reader) for reader in self.readers])

    def exchange(self, kernel: Kernel, schema: pa.Schema, others: Sequence[Table] = ()) -> Table:
        tables = [table for table in (self, *others) if isinstance(table, DaskTable)]
        assert len(tables) == 1 + len(others), "tables of one exchange share an engine"
        buckets = max(table._buckets() for table in tables)
        emitters = [task(_scatterer, r, self.schema, buckets) for table in tables for r in table.readers]
        _, filled = shuffle(emitters, buckets, self.scheduler)
        step = delayed(KernelStep(kernel, schema), traverse=False, pure=False)
        return self._derived(schema, [task(_bucket_reader, step, bucket) for bucket in filled])

    def map_partitions(self, function: Callable[[Iterator[pa.Table]], Any]) -> list[Delayed]:
        """One task per partition, which hands its chunks to `function`."""
        return [task(_consume, function, reader, self.schema) for reader in self.readers]

    def frame(self) -> Any:
        dataframe = require("dask.dataframe", "dask", "A lazy Dask frame")
        import dask

        empty = _to_pandas(self.schema, iter(()))
        parts = self.map_partitions(partial(_to_pandas, self.schema)) or [delayed(empty)]
        with dask.config.set({"dataframe.convert-string": False}):
            return dataframe.from_delayed(parts, meta=empty, verify_meta=False)

    def collect(self) -> pa.Table:
        parts = self.scheduler.compute(delayed(list)(self.map_partitions(list)))
        return pa.concat_tables([self.schema.empty_table(), *(chunk for part in parts for chunk in part)])

    def prune(self, conditions: Sequence[Condition]) -> Table:
        return DaskTable.of(self.source.pruned(conditions), self.scheduler) if self.source else self

    def thin(self, fraction: float) -> tuple[Table, float]:
        if not self.source:
            return self, 1.0
        source, kept = self.source.thinned(fraction)
        return DaskTable.of(source, self.scheduler), kept

    def _derived(self, schema: pa.Schema, readers: list[Delayed]) -> DaskTable:
        return replace(self, schema=schema, origin=Origin("derivada"), readers=readers, source=None)

    @lazy
    def _runs(self) -> list[list[int]]:
        """The partitions that each task of a pass reads."""
        return self.source.runs(self.scheduler.slots) if self.source else [[i] for i in range(len(self.readers))]

    def _buckets(self) -> int:
        if self.rows_hint is None:
            wanted = min(len(self.readers), _BUCKETS_A_TASK * len(self._runs))
        else:
            wanted = -(-self.rows_hint // _BUCKET_ROWS)
        if self.rows_hint is None or self.rows_hint > 10_000:
            wanted = max(wanted, self.scheduler.slots)
        return max(1, min(_MAX_BUCKETS, wanted))


def _reader(source: Source, index: int) -> Reader:
    return partial(read_part, source.parts[index], index)


def _map(job: Job, readers: Sequence[Reader], buckets: int) -> Iterator[Keyed | States]:
    return job.map((piece for reader in readers for piece in reader(job.columns)), buckets)


def _emitter(job: Job, buckets: int, readers: Sequence[Reader]) -> Any:
    return Holding(_map, job, readers, buckets)


def _states(emitter: Any) -> States:
    return merge_states(*emitter())


def _reduce(job: Job, bucket: Bucket) -> States:
    return job.reduce(bucket())


def _transformed(
    step: KernelStep, inputs: list[int], schema: pa.Schema, reader: Reader, columns: Sequence[int]
) -> Iterator[pa.Table]:
    return step.run(typed_chunks(reader(inputs), schema), columns)


def _consume(function: Callable[[Iterator[pa.Table]], Any], reader: Reader, schema: pa.Schema) -> Any:
    return function(typed_chunks(reader(range(len(schema))), schema))


def _scatter(reader: Reader, schema: pa.Schema, buckets: int) -> Iterator[Keyed]:
    for chunk in typed_chunks(reader(range(len(schema))), schema):
        yield from scatter(chunk, 0, buckets)


def _scatterer(reader: Reader, schema: pa.Schema, buckets: int) -> Any:
    return Holding(_scatter, reader, schema, buckets)


def _read_bucket(step: KernelStep, bucket: Bucket, columns: Sequence[int]) -> Iterator[pa.Table]:
    return step.run_on_bucket(bucket(), columns)


def _bucket_reader(step: KernelStep, bucket: Bucket) -> Reader:
    return Holding(_read_bucket, step, bucket)


def _to_pandas(schema: pa.Schema, tables: Iterator[pa.Table]) -> Any:
    import pandas as pd

    return pa.concat_tables([schema.empty_table(), *tables]).to_pandas(types_mapper=pd.ArrowDtype)
