"""The engine protocol on Spark."""

from __future__ import annotations

import datetime
import operator
import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from lupa_dist.arrays import from_ipc
from lupa_dist.engine import (
    Condition,
    Job,
    Kernel,
    Origin,
    Progress,
    Source,
    States,
    Table,
    merge_states,
)
from lupa_dist.engine.faults import InputChanged
from lupa_dist.engine.portable import portable_schema
from lupa_dist.engine.streams import KernelStep
from lupa_dist.errors import ErrorEjecucion, ErrorEntorno, ErrorEntrada, missing_on_worker
from lupa_dist.io.carried import carried_parts
from lupa_spark import binary_files, workers
from lupa_spark.causes import cause_of
from lupa_spark.packing import packed, packs_of
from lupa_spark.types import positional, spark_schema

Plan = Callable[[Sequence[int]], tuple[DataFrame, workers.Decoder]]
"""For some columns, a frame and the function that makes those columns of its batches.

Steps in a row are composed in Python, so rows cross the JVM only at a shuffle.
"""

_MAX_TASKS = 2048
_CLOSURE_BYTES = 8 << 20
_OURS = {f"{k.__module__}.{k.__name__}": k for k in (InputChanged, ErrorEntrada, ErrorEntorno, ErrorEjecucion)}
_RAISED_BY_US = re.compile(rf"^\s*({'|'.join(map(re.escape, _OURS))}): (.*)", re.MULTILINE)
_COMPARISONS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass
class SparkTable(Table):
    session: SparkSession
    schema: pa.Schema
    origin: Origin
    plan: Plan
    base: Source | DataFrame | None = None
    """What `prune` and `thin` narrow: a source, or a frame with positional names."""
    engine = "spark"

    @classmethod
    def of_frame(cls, frame: DataFrame, origin: Origin) -> SparkTable:
        with engine_errors():
            return cls._of_positional(*positional(frame), origin)

    @classmethod
    def _of_positional(cls, frame: DataFrame, schema: pa.Schema, origin: Origin) -> SparkTable:
        def plan(columns: Sequence[int]) -> tuple[DataFrame, workers.Decoder]:
            stored = frame.schema.fields
            fields = [stored[i] for i in columns]
            packs = packs_of(fields, frame.sparkSession.version)
            selected = frame.select(*packed(fields, packs))
            return selected, partial(workers.read_frame, pa.schema([schema.field(i) for i in columns]), packs)

        return cls(frame.sparkSession, schema, origin, plan, frame)

    @classmethod
    def of_source(cls, source: Source, session: SparkSession) -> SparkTable:
        """A table whose parts the executors read with our own readers."""
        if carried := carried_parts(source.parts):
            with engine_errors():
                files = binary_files.contents(session, [file for file, _ in carried])
            read = partial(binary_files.read_carried, {file.path: parts for file, parts in carried})
            origin = source.described()
            return cls(session, source.schema, origin, lambda wanted: (files, partial(read, list(wanted))), source)
        pickled = [pickle.dumps(part) for part in source.parts]
        count = len(pickled)
        parts = source.parts if sum(map(len, pickled)) <= _CLOSURE_BYTES else None
        if parts is None:
            frame = session.createDataFrame(list(enumerate(pickled)), "id long, part binary").repartition(count)
        else:
            frame = session.range(0, count, 1, max(1, min(count, _MAX_TASKS)))

        def plan(columns: Sequence[int]) -> tuple[DataFrame, workers.Decoder]:
            return frame, partial(workers.read_parts, parts, list(columns))

        return cls(session, source.schema, source.described(), plan, source)

    def fold(self, job: Job, progress: Progress | None = None) -> States:
        frame, decode = self.plan(job.columns)
        refuse_stream(frame)
        with engine_errors():
            records = (
                frame.mapInArrow(partial(workers.map_job, job, decode), workers.RECORD_DDL)
                .repartition("bucket")
                .mapInArrow(partial(workers.reduce_job, job), workers.RECORD_DDL)
                .collect()
            )
        states = merge_states(*({record.tag: pickle.loads(record.payload)} for record in records))
        if workers.ERROR_TAG in states:
            raise states[workers.ERROR_TAG].error
        return states

    def transform(self, kernel: Kernel, schema: pa.Schema, columns: Sequence[int] | None = None) -> Table:
        inputs = list(range(len(self.schema)) if columns is None else columns)
        frame, decode = self.plan(inputs)
        read = partial(workers.read_step, KernelStep(kernel, schema), decode, self.schema_of(inputs))
        return self._derived(schema, lambda wanted: (frame, partial(read, list(wanted))))

    def exchange(self, kernel: Kernel, schema: pa.Schema, others: Sequence[Table] = ()) -> Table:
        tables = [table for table in (self, *others) if isinstance(table, SparkTable)]
        assert len(tables) == 1 + len(others), "tables of one exchange share an engine"
        sides = [table._records(workers.scatter_rows) for table in tables]
        frame = reduce(lambda left, right: left.union(right), sides).repartition("bucket")
        read = partial(workers.read_bucket, KernelStep(kernel, schema))
        return self._derived(schema, lambda wanted: (frame, partial(read, list(wanted))))

    def frame(self) -> DataFrame:
        names = [f"c{i}" for i in range(len(self.schema))]
        portable = portable_schema(pa.schema(zip(names, self.schema.types, strict=True)))
        frame, decode = self.plan(range(len(names)))
        export = partial(workers.export_rows, decode, self.schema, portable)
        return frame.mapInArrow(export, spark_schema(portable)).toDF(*self.schema.names)

    def collect(self) -> pa.Table:
        with engine_errors():
            records = self._records(workers.export_ipc).collect()
        return pa.concat_tables([self.schema.empty_table(), *(from_ipc(bytes(r.payload)) for r in records)])

    def prune(self, conditions: Sequence[Condition]) -> Table:
        if isinstance(self.base, Source):
            return SparkTable.of_source(self.base.pruned(conditions), self.session)
        if self.base is None:
            return self
        frame = self.base
        for condition in filter(self._means_the_same, conditions):
            column = F.col(f"c{condition.column}")
            if condition.operator == "in":
                frame = frame.filter(column.isin(*condition.values))
            elif condition.operator == "within":
                ranges = [column.between(_literal(low), _literal(high)) for low, high in condition.values]
                frame = frame.filter(reduce(operator.or_, ranges))
            else:
                frame = frame.filter(_COMPARISONS[condition.operator](column, F.lit(condition.values[0])))
        return self._of_positional(frame, self.schema, replace(self.origin, rows=None))

    def thin(self, fraction: float) -> tuple[Table, float]:
        if isinstance(self.base, Source):
            source, kept = self.base.thinned(fraction)
            return SparkTable.of_source(source, self.session), kept
        if self.base is None:
            return self, 1.0
        frame = self.base.sample(fraction=fraction, seed=0)
        return self._of_positional(frame, self.schema, replace(self.origin, rows=None)), fraction

    def _means_the_same(self, condition: Condition) -> bool:
        """Whether Spark keeps every row that we would: NaN, zones and collations make it differ."""
        kind = self.schema.field(condition.column).type
        if condition.operator == "within":
            ends = tuple(end for pair in condition.values for end in pair)
            if pa.types.is_timestamp(kind):
                return all(isinstance(end, datetime.datetime) and bool(end.tzinfo) == bool(kind.tz) for end in ends)
            return self._means_the_same(Condition(condition.column, "<=", ends))
        found = {type(value) for value in condition.values}
        if pa.types.is_string(kind):
            return found == {str} and condition.operator in ("=", "in")
        if pa.types.is_integer(kind):
            return found == {int} and all(abs(value) < 2**63 for value in condition.values)
        return pa.types.is_date(kind) and found == {datetime.date}

    def _records(self, encode: Callable[..., workers.Batches]) -> DataFrame:
        frame, decode = self.plan(range(len(self.schema)))
        refuse_stream(frame)
        return frame.mapInArrow(partial(encode, decode, self.schema), workers.RECORD_DDL)

    def _derived(self, schema: pa.Schema, plan: Plan) -> SparkTable:
        return SparkTable(self.session, schema, Origin("derivada"), plan)


def refuse_stream(frame: DataFrame) -> None:
    """A stream can be transformed row by row, and no more."""
    with engine_errors():
        is_stream = frame.isStreaming
    if is_stream:
        raise ErrorEntrada(
            "This is a stream, and this call needs all the rows. Make it on each batch, inside "
            "writeStream.foreachBatch(lambda batch, number: ...), or on the table that the stream writes. "
            "separar_filas takes a stream if its rules judge each row alone, on typed columns."
        )


def _stop_behind(error: BaseException | None) -> BaseException | None:
    """The Ctrl-C or exit that was under way when pyspark, tidying up on a broken connection, raised this."""
    while isinstance(error, Exception):
        error = error.__context__
    return error if isinstance(error, KeyboardInterrupt | SystemExit) else None


@contextmanager
def engine_errors() -> Iterator[None]:
    """Replace Spark's exceptions, whose traces run for pages and may quote cells, with one line."""
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith(("pyspark", "py4j")):
            raise
        if stop := _stop_behind(error):
            raise stop from None
        _, found, rest = str(error).partition("ModuleNotFoundError: No module named ")
        if found:
            raise missing_on_worker(rest.split()[0].strip("'")) from None
        if ours := _RAISED_BY_US.search(str(error)):
            raise _OURS[ours[1]](ours[2]) from None
        if re.search(r"FAILED_READ_FILE\.FILE_NOT_EXIST|underlying files have been updated", str(error)):
            raise InputChanged.because("one of its files was removed") from None
        if "java.lang.OutOfMemoryError" in str(error):
            raise ErrorEjecucion(
                "Spark ran out of memory. Raise limite_memoria or, for a session of your own, its memory settings."
            ) from None
        raise ErrorEjecucion(f"Spark failed with {cause_of(error)}.") from None


def _literal(value: Any) -> Any:
    """An instant is given as text, since pyspark would read a naive one in the driver's zone."""
    if isinstance(value, datetime.datetime):
        return F.lit(value.isoformat()).cast("timestamp" if value.tzinfo else "timestamp_ntz")
    return F.lit(value)
