"""Parquet files, read by groups of row groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lupa_dist.arrays import even_spans
from lupa_dist.columns.geometry_tags import geometry_tags
from lupa_dist.engine import Condition
from lupa_dist.engine.stored_index import stored_index
from lupa_dist.engine.streams import CHUNK_BYTES, CHUNK_ROWS
from lupa_dist.errors import ErrorEntrada
from lupa_dist.io.dictionaries import can_be_coded, decoded_slices, has_long_values
from lupa_dist.io.files import File, reading
from lupa_dist.io.matching import is_text, places, plain_type
from lupa_dist.io.parts import Block, Choose, OpenFile, may_hold

PART_ROWS = 1 << 20
PART_BYTES = 128 << 20

_DAMAGED = "as Parquet it is truncated, damaged, encrypted or too new for this pyarrow. Copy or export it again."
_JULIAN_ZERO = -2_440_588 * 86_400 * 10**6
_UNSIGNED_SHIFT = (2**32 * 86_400 * 10**6 + 2**64 // 1000) % 2**64


@dataclass(frozen=True)
class ParquetBlock(Block):
    file: File
    rows: int | None = None
    groups: range | None = None
    """Row groups; all of them by default."""
    damaged = _DAMAGED

    def read(self, choose: Choose) -> Iterator[pa.Table]:
        with self.file.open(scattered=True) as stream:
            footer = _parquet(stream)
            schema, metadata = footer.schema_arrow, footer.metadata
            numbers = self._numbers(metadata)
            groups = [metadata.row_group(number) for number in numbers]
            spans = _leaves(schema)
            chosen = choose(schema)
            leaves = [leaf for column in chosen for leaf in spans[column]]
            texts = [spans[column][0] for column in chosen if is_text(schema.field(column).type)]
            legacy = [
                slot
                for slot, column in enumerate(chosen)
                if pa.types.is_timestamp(schema.field(column).type)
                and metadata.schema.column(spans[column][0]).physical_type == "INT96"
            ]
            repetitive = [leaf for leaf in texts if all(_repetitive(group.column(leaf)) for group in groups)]
            codable = [leaf for column in chosen if can_be_coded(schema.field(column).type) for leaf in spans[column]]
            coded = [leaf for leaf in codable if any(_is_mostly_codes(group.column(leaf)) for group in groups)]
            plain = pa.schema([schema.field(column) for column in chosen])
            reader = _parquet(
                stream,
                metadata=metadata,
                read_dictionary=sorted({*repetitive, *coded}),
                # A remote file is fetched by whole column chunks, since each request costs a round trip.
                buffer_size=max(1 << 16, min(1 << 20, (64 << 20) // len(leaves))) if self.file.local else 0,
            ).reader
            for run, step in _runs(numbers, groups, leaves):
                # Columns go by leaf number, since names may repeat or hold dots.
                for batch in reader.iter_batches(step, run, column_indices=leaves, use_threads=False):
                    table = pa.Table.from_batches([batch])
                    for slot in legacy:
                        table = table.set_column(slot, table.field(slot), _signed_days(batch.column(slot)))
                    stay = [
                        spans[column][0] in repetitive and not has_long_values(array)
                        for column, array in zip(chosen, batch.columns, strict=True)
                    ]
                    yield from decoded_slices(table, plain, stay)

    def may_match(self, conditions: Sequence[Condition], schema: pa.Schema) -> bool:
        with self.file.open(scattered=True) as stream:
            footer = _parquet(stream)
        stored = footer.schema_arrow
        found, spans = places(list(schema), list(stored)), _leaves(stored)

        def may_meet(group: Any, condition: Condition) -> bool:
            place, column = found[condition.column], schema.field(condition.column)
            if place is None:
                return False
            kind = plain_type(stored.field(place).type)
            if kind != column.type or not (is_text(kind) or pa.types.is_integer(kind) or _is_exact(kind)):
                return True
            statistics = group.column(spans[place][0]).statistics
            try:
                known = statistics is not None and statistics.has_min_max
                return not known or may_hold(condition, column, (statistics.min, statistics.max))
            except (ValueError, OverflowError):
                return True

        groups = (footer.metadata.row_group(number) for number in self._numbers(footer.metadata))
        return any(all(may_meet(group, condition) for condition in conditions) for group in groups)

    def _numbers(self, metadata: Any) -> range:
        return range(metadata.num_row_groups) if self.groups is None else self.groups


def open_parquet(file: File) -> OpenFile:
    """Read the footer, and group the row groups into blocks of even size."""
    with reading(file.name, _DAMAGED), file.open(scattered=True) as stream:
        footer = _parquet(stream)
        schema, metadata = footer.schema_arrow, footer.metadata
    if not len(schema):
        raise ErrorEntrada(f"{file.name} has no columns. Export it again.")
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    row_bytes = 4 * metadata.num_columns
    loads = [max(g.num_rows / PART_ROWS, max(g.total_byte_size, g.num_rows * row_bytes) / PART_BYTES) for g in groups]
    spans = even_spans(np.array(loads), max(1, int(np.ceil(sum(loads)))))
    blocks = [ParquetBlock(file, sum(groups[i].num_rows for i in span), span) for span in spans or [range(0)]]
    fields = [pa.field(field.name, field.type, metadata=geometry_tags(field, schema)) for field in schema]
    index = stored_index(schema.names)
    chosen = {"columnas_omitidas": index} if index else {}
    return OpenFile(file, pa.schema([field for field in fields if field.name not in index]), blocks, chosen)


def blocks_of(file: File, rows: int | None) -> Sequence[Any]:
    """Those of a table's data file. The footer is read only if `rows` is unknown, or the file is worth splitting."""
    is_small = rows is not None and rows <= PART_ROWS and file.size <= PART_BYTES // 2
    return [ParquetBlock(file, rows)] if is_small else open_parquet(file).blocks


def _parquet(stream: Any, **options: Any) -> pq.ParquetFile:
    # In nanoseconds, the default, INT96 timestamps wrap outside the years 1677 to 2262.
    return pq.ParquetFile(stream, pre_buffer=False, coerce_int96_timestamp_unit="us", **options)


def _is_exact(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date32(kind) or (pa.types.is_timestamp(kind) and kind.unit != "ns"))


def _leaves(schema: pa.Schema) -> list[range]:
    """The Parquet columns that make up each top-level column."""
    ends = list(accumulate(_leaf_count(field.type) for field in schema))
    return [range(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def _leaf_count(kind: pa.DataType) -> int:
    if isinstance(kind, pa.BaseExtensionType):
        return _leaf_count(kind.storage_type)
    return sum(_leaf_count(kind.field(i).type) for i in range(kind.num_fields)) or 1


def _repetitive(chunk: Any) -> bool:
    """Whether a column chunk is codes into a small dictionary: a value written out takes 4 bytes or more."""
    coded = any(encoding.endswith("_DICTIONARY") for encoding in chunk.encodings)
    return bool(coded and chunk.total_uncompressed_size < 3 * chunk.num_values)


def _is_mostly_codes(chunk: Any) -> bool:
    """Whether its size says nothing of that of its values, which a dictionary holds once however often they occur."""
    if chunk.physical_type != "BYTE_ARRAY" or not any(each.endswith("_DICTIONARY") for each in chunk.encodings):
        return False
    dictionary = chunk.data_page_offset - (chunk.dictionary_page_offset or chunk.data_page_offset)
    return bool(chunk.total_compressed_size - dictionary < 4 * chunk.num_values)


def _runs(numbers: range, groups: Sequence[Any], leaves: Sequence[int]) -> Iterator[tuple[list[int], int]]:
    """Runs of row groups whose rows are of like size, each with the rows of a batch of bounded bytes."""
    run: list[int] = []
    step = 0
    for number, group in zip(numbers, groups, strict=True):
        chunks = [group.column(leaf) for leaf in leaves]
        size = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
        fitting = max(1, min(CHUNK_ROWS, CHUNK_BYTES * group.num_rows // max(1, size)))
        if run and not step / 2 <= fitting <= step * 2:
            yield run, step
            run = []
        step = step if run else fitting
        run.append(number)
    if run:
        yield run, step


def _signed_days(stamps: pa.Array) -> pa.Array:
    """Mend INT96 values that Spark wrote with a negative Julian day, which Arrow takes as unsigned."""
    ticks = stamps.view(pa.int64())
    return pc.if_else(pc.less(ticks, _JULIAN_ZERO), pc.subtract(ticks, _UNSIGNED_SHIFT), ticks).view(stamps.type)
