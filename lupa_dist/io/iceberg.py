"""Iceberg tables: the manifests of one snapshot name the files, and each is read as Parquet by its own task."""

from __future__ import annotations

import datetime
import json
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import DataFileContent
from pyiceberg.schema import index_by_id
from pyiceberg.transforms import IdentityTransform

from lupa_dist.engine import Condition, Origin, Source
from lupa_dist.io.files import File, each
from lupa_dist.io.iceberg_columns import Projection, field_id
from lupa_dist.io.iceberg_deletes import DeletionVector, EqualityDeletes, PositionDeletes
from lupa_dist.io.iceberg_metadata import Entry, Metadata
from lupa_dist.io.matching import is_text, plain_type
from lupa_dist.io.parquet import ParquetBlock, blocks_of
from lupa_dist.io.parts import Block, Bounds, Choose, FilePart, FileSource, may_hold
from lupa_dist.io.storage import Storage

_PATH_FIELD = 2147483546
"""The id of `file_path` in a file of position deletes."""


@dataclass(frozen=True, repr=False)
class _DataFile:
    logged_path: str
    fields: Sequence[pa.Field]
    """The table's, with their ids."""
    projection: Projection
    by_position: Sequence[PositionDeletes | DeletionVector]
    by_equality: Sequence[EqualityDeletes]
    bounds: Mapping[int, Bounds]


@dataclass(frozen=True, repr=False)
class _IcebergBlock(Block):
    """Row groups of a data file, less their deleted rows."""

    file: File
    rows: int | None
    stored: ParquetBlock
    first_row: int
    data: _DataFile
    damaged = ParquetBlock.damaged

    def read(self, choose: Choose) -> Iterator[pa.Table]:
        fields = [self.data.fields[i] for i in choose(pa.schema(self.data.fields))]
        live = self._live() if self.rows is None else None
        for table in self.data.projection.read(self.stored, fields):
            if live is not None:
                kept, live = live[: table.num_rows], live[table.num_rows :]
                table = table if kept.all() else table.filter(kept)
            yield table

    def _live(self) -> np.ndarray:
        live = np.ones(self.stored.rows or 0, dtype=bool)
        for deletes in self.data.by_position:
            for positions in deletes.positions(self.data.logged_path):
                offsets = positions - self.first_row
                live[offsets[(offsets >= 0) & (offsets < len(live))]] = False
        for equal in self.data.by_equality:
            for offsets in equal.offsets(self.stored, self.data.projection):
                live[offsets] = False
        return live

    def may_match(self, conditions: Sequence[Condition], schema: pa.Schema) -> bool:
        known = [condition for condition in conditions if condition.column in self.data.bounds]
        return all(may_hold(each, schema.field(each.column), self.data.bounds[each.column]) for each in known)


class _Deletes:
    """The delete files of a snapshot, by the data file or the partition that they apply to."""

    def __init__(self, metadata: Metadata, entries: Sequence[Entry], fields: Sequence[pa.Field]) -> None:
        self._metadata, specs = metadata, metadata.table.specs()
        # Rows stay deleted when a column of their key is dropped.
        earlier = [field for schema in metadata.table.schemas for field in schema_to_pyarrow(schema)]
        self._fields = {field_id(field): field for field in [*earlier, *fields]}
        self._scoped: dict[Any, list[Entry]] = defaultdict(list)
        for entry in entries:
            low, high = _bounds_of(entry, _PATH_FIELD)
            if entry.about["content"] == DataFileContent.EQUALITY_DELETES:
                scope = None if specs[entry.spec].is_unpartitioned() else _partition_key(entry)
            else:
                scope = entry.about["referenced_data_file"] or (low.decode() if low and low == high else None)
                scope = scope or _partition_key(entry)
            self._scoped[scope].append(entry)

    def of(self, data: Entry) -> tuple[list[PositionDeletes | DeletionVector], list[EqualityDeletes]]:
        path = data.about["file_path"]
        by_position: list[PositionDeletes | DeletionVector] = []
        by_equality: dict[tuple[int, ...], list[File]] = defaultdict(list)
        for entry in (entry for scope in (path, _partition_key(data), None) for entry in self._scoped.get(scope, ())):
            about = entry.about
            if about["content"] == DataFileContent.EQUALITY_DELETES:
                if entry.sequence > data.sequence:
                    by_equality[tuple(about["equality_ids"])].append(entry.file)
            elif entry.sequence >= data.sequence:
                if about["file_format"].upper() == "PUFFIN":
                    by_position.append(
                        DeletionVector(entry.file, about["content_offset"], about["content_size_in_bytes"])
                    )
                else:
                    by_position.append(PositionDeletes(entry.file))
        if any(key not in self._fields for ids in by_equality for key in ids):
            raise self._metadata.unreadable("equality deletes on a nested field")
        keyed = [EqualityDeletes(tuple(self._fields[key] for key in ids), files) for ids, files in by_equality.items()]
        return by_position, keyed


def iceberg_source(url: str, version: int | None, storage: Storage) -> Source:
    """The current snapshot under the current schema, or the snapshot `version` under the schema that it had."""
    metadata = Metadata(url, storage)
    table, snapshot = metadata.table, metadata.snapshot(version)
    declared = (version is not None and table.schema_by_id(snapshot.schema_id)) or table.schema()
    fields, specs = list(schema_to_pyarrow(declared)), table.specs()
    schema = pa.schema(
        pa.field(field.name, plain_type(field.type), metadata={"comment": own.doc} if own.doc else None)
        for field, own in zip(fields, declared.fields, strict=True)
    )
    entries = metadata.entries(snapshot) if snapshot else []
    files = [entry for entry in entries if entry.about["content"] == DataFileContent.DATA]
    files.sort(key=lambda entry: (entry.sequence, entry.file.path))
    deletes = _Deletes(metadata, [each for each in entries if each.about["content"] != DataFileContent.DATA], fields)
    mapping = json.loads(table.properties.get("schema.name-mapping.default", "[]"))
    defaults = {
        key: own.initial_default for key, own in index_by_id(declared).items() if own.initial_default is not None
    }

    def blocks(entry: Entry) -> list[_IcebergBlock]:
        partition = zip(specs[entry.spec].fields, entry.partition, strict=True)
        constants = {own.source_id: value for own, value in partition if isinstance(own.transform, IdentityTransform)}
        filled = {key: v.bytes if isinstance(v, uuid.UUID) else v for key, v in (defaults | constants).items()}
        bounds = {i: found for i, field in enumerate(fields) if (found := _bounds(entry, field, constants))}
        data = _DataFile(entry.about["file_path"], fields, Projection(mapping, filled), *deletes.of(entry), bounds)
        stored = [block for block in blocks_of(entry.file, entry.about["record_count"]) if block.rows]
        starts = accumulate((block.rows or 0 for block in stored), initial=0)
        return [
            _IcebergBlock(entry.file, None if data.by_position or data.by_equality else block.rows, block, start, data)
            for block, start in zip(stored, starts, strict=False)
        ]

    chosen = {"formato": "iceberg", "archivo_metadatos": metadata.file, "n_archivos": len(files)}
    if snapshot:
        chosen["fecha_version"] = datetime.datetime.fromtimestamp(
            snapshot.timestamp_ms / 1000, datetime.UTC
        ).isoformat()
    name, size = metadata.location.rpartition("/")[2], sum(entry.file.size for entry in files)
    origin = Origin("iceberg", name, metadata.location, snapshot and snapshot.snapshot_id, size=size, reading=chosen)
    return FileSource(schema, [FilePart(block, schema) for found in each(blocks, files) for block in found], origin)


def _partition_key(entry: Entry) -> tuple[Any, ...]:
    """A NaN is in the partition of any other NaN."""
    return entry.spec, *("NaN" if value != value else value for value in entry.partition)


def _bounds_of(entry: Entry, key: int | None) -> tuple[Any, Any]:
    return (entry.about["lower_bounds"] or {}).get(key), (entry.about["upper_bounds"] or {}).get(key)


def _bounds(entry: Entry, field: pa.Field, constants: Mapping[Any, Any]) -> Bounds | None:
    """From the partition, else from the manifest. Those of floats leave NaN out, and those of text are truncated."""
    kind, key = field.type, field_id(field)
    if is_text(kind):
        return None if constants.get(key) is None else (constants[key], constants[key])
    if not (pa.types.is_integer(kind) or pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and kind.unit == "us")):
        return None
    ends = _bounds_of(entry, key)
    # A timestamp with bounds of 4 bytes was a date when the file was written.
    if None not in ends and (len(ends[0]) == 8 or not pa.types.is_timestamp(kind)):
        numbers = [int.from_bytes(end, "little", signed=True) for end in ends]
    elif constants.get(key) is not None and not pa.types.is_timestamp(kind):
        numbers = [constants[key]] * 2
    else:
        return None
    try:
        low, high = pa.array(numbers, kind).to_pylist()
    except (OverflowError, ValueError):
        return None
    return low, high
