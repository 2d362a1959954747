"""Delta tables through deltalake: the log names the files, and each is read as Parquet by its own task."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from lupa_dist.engine import Condition, Origin, Source
from lupa_dist.errors import ErrorEntrada
from lupa_dist.io.files import File, each, name_of, reading
from lupa_dist.io.matching import physical_name, plain_type
from lupa_dist.io.parquet import ParquetBlock, blocks_of
from lupa_dist.io.parts import Block, Bounds, Choose, FilePart, FileSource, may_hold
from lupa_dist.io.storage import connect, for_deltalake, scheme_of

_READABLE = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
}
_FEATURE = re.compile(r"[Ff]eature '([\w-]+)'|(typeWidening|variantShredding|catalogManaged|catalogOwned)", re.I)


@dataclass(frozen=True)
class DeltaFile:
    """A live data file of one version."""

    key: str
    """Its path in the log with its deletion vector. Files with the same key hold the same rows."""
    file: File
    stored_rows: int | None
    """Deleted rows included; None if the log does not say."""
    deleted_rows: int
    constants: Mapping[int, Any]
    bounds: Mapping[int, Bounds] = field(repr=False)


@dataclass(frozen=True, repr=False)
class _DeltaBlock(Block):
    """Row groups of a data file, less their deleted rows."""

    file: File
    rows: int | None
    stored: ParquetBlock
    deleted: bytes
    """A bit for each stored row, as far as the last deleted one."""
    bounds: Mapping[int, Bounds]
    damaged = ParquetBlock.damaged

    def read(self, choose: Choose) -> Iterator[pa.Table]:
        deleted = np.unpackbits(np.frombuffer(self.deleted, np.uint8)).view(bool)
        for table in self.stored.read(choose):
            gone, deleted = deleted[: table.num_rows], deleted[table.num_rows :]
            yield table.filter(~np.pad(gone, (0, table.num_rows - len(gone)))) if gone.any() else table

    def may_match(self, conditions: Sequence[Condition], schema: pa.Schema) -> bool:
        known = [condition for condition in conditions if condition.column in self.bounds]
        return all(may_hold(each, schema.field(each.column), self.bounds[each.column]) for each in known)


class Snapshot:
    """One version of a Delta table. `source` reads all its `files`, or some of them."""

    def __init__(self, url: str, version: int | None = None, storage: Mapping[str, Any] | None = None) -> None:
        self._url, self._storage = url, storage
        self._filesystem, self._root = connect(url, storage)
        self.location = name_of(self._filesystem, self._root.rstrip("/"))
        self.table = self._load(url if scheme_of(url) else self._root, version)
        """The `deltalake.DeltaTable`."""
        self.version: int = self.table.version()
        with reading(self.location, "its Delta log is damaged or incomplete. Restore the _delta_log folder."):
            self._mapped = pa.schema(self.table.schema().to_arrow())
            self.schema = pa.schema([(field.name, plain_type(field.type)) for field in self._mapped])
            self.files = self._files()

    def source(self, files: Sequence[DeltaFile] | None = None) -> Source:
        files = self.files if files is None else files
        deleted = self._deleted(files)
        blocks = each(lambda file: _blocks(file, deleted.get(file.file.path, b"")), files)
        parts = [
            FilePart(block, self._mapped, file.constants)
            for file, found in zip(files, blocks, strict=True)
            for block in found
        ]
        name = self.location.rpartition("/")[2]
        size = sum(file.file.size for file in files)
        return FileSource(self.schema, parts, Origin("delta", name, self.location, self.version, size=size))

    def _load(self, url: str, version: int | None) -> Any:
        from deltalake import DeltaTable

        options = for_deltalake(url, self._storage) or None
        try:
            table = DeltaTable(url, version=version, storage_options=options)
        except Exception as error:
            if named := _FEATURE.findall(str(error)):
                raise self._unreadable(map("".join, named)) from None
            if version is None:
                raise ErrorEntrada(
                    f"Cannot read {self.location} as a Delta table ({type(error).__name__}). "
                    "Check the path, its _delta_log folder and the credentials."
                ) from None
            raise ErrorEntrada(
                f"{self.location} has no readable version {version}. The latest is {self._load(url, None).version()}."
            ) from None
        if unknown := set(table.protocol().reader_features or ()) - _READABLE:
            raise self._unreadable(unknown)
        return table

    def _unreadable(self, features: Any) -> ErrorEntrada:
        return ErrorEntrada(
            f"{self.location} uses the Delta feature {', '.join(sorted(set(features)))}, which deltalake cannot read. "
            'Read it on Spark with delta-spark: motor="spark".'
        )

    def _files(self) -> list[DeltaFile]:
        actions = pa.table(self.table.get_add_actions(flatten=False))
        # The log's bounds of text are truncated, and those of floats leave NaN out.
        exact = [i for i, f in enumerate(self.schema) if pa.types.is_integer(f.type) or pa.types.is_temporal(f.type)]
        lows, highs = (self._by_column(actions, name, exact) for name in ("min", "max"))
        highs = {column: [_rounded_up(value) for value in values] for column, values in highs.items()}
        partitioned = [self.schema.get_field_index(name) for name in self.table.metadata().partition_columns]
        constants = self._by_column(actions, "partition", partitioned)
        kept = [
            name for name in ("path", "size_bytes", "num_records", "deletion_vector") if name in actions.schema.names
        ]
        files = []
        for row, action in enumerate(actions.select(kept).to_pylist()):
            vector = action.get("deletion_vector") or {}
            key = action["path"]
            if vector.get("pathOrInlineDv"):
                key += f"#{vector['storageType']}{vector['pathOrInlineDv']}@{vector['offset']}"
            path = self._path(action["path"])
            files.append(
                DeltaFile(
                    key,
                    File(self._filesystem, path, name_of(self._filesystem, path), action["size_bytes"]),
                    action.get("num_records"),
                    vector.get("cardinality") or 0,
                    {column: constants[column][row] for column in partitioned},
                    {column: (lows[column][row], highs[column][row]) for column in lows.keys() & highs.keys()},
                )
            )
        return sorted(files, key=lambda file: file.key)

    def _by_column(self, actions: pa.Table, name: str, columns: Sequence[int]) -> dict[int, list[Any]]:
        """The values of each file in one struct of the add actions."""
        if name not in actions.schema.names:
            return {}
        struct = actions.column(name)
        children = dict(zip((child.name for child in struct.type), struct.flatten(), strict=True))
        label = (lambda field: field.name) if name == "partition" else physical_name
        found = {column: children.get(label(self._mapped.field(column))) for column in columns}
        return {column: values.to_pylist() for column, values in found.items() if values is not None}

    def _path(self, logged: str) -> str:
        """A shallow clone logs whole URLs; other tables, paths under their own folder."""
        if re.match(r"\w+:/|/", logged):
            return str(self._filesystem._strip_protocol(unquote(logged)))
        return f"{self._root.rstrip('/')}/{unquote(logged)}"

    def _deleted(self, files: Sequence[DeltaFile]) -> dict[str, bytes]:
        wanted = {file.file.path for file in files if file.deleted_rows}
        found = {}
        with reading(self.location, "a deletion vector is missing or damaged. It may have been vacuumed."):
            for batch in self.table.deletion_vectors() if wanted else ():
                urls, masks = pa.record_batch(batch).columns
                for url, mask in zip(urls.to_pylist(), masks, strict=True):
                    if (path := self._vector_owner(url, wanted)) is not None:
                        found[path] = np.packbits(~mask.values.to_numpy(zero_copy_only=False)).tobytes()
            return {path: found[path] for path in wanted}

    def _vector_owner(self, url: str, paths: set[str]) -> str | None:
        """deltalake resolves links in the table's own path, so that much of the URL is swapped for ours."""
        root = unquote(self.table.table_uri).removeprefix("file://").rstrip("/")
        plain = unquote(url).removeprefix("file://")
        path = self._root.rstrip("/") + plain[len(root) :] if plain.startswith(f"{root}/") else self._path(url)
        return path if path in paths else None


def _rounded_up(bound: Any) -> Any:
    """The log cuts a timestamp at the millisecond."""
    return bound.replace(microsecond=999_999) if isinstance(bound, datetime.datetime) else bound


def _blocks(file: DeltaFile, deleted: bytes) -> list[_DeltaBlock]:
    bits = np.unpackbits(np.frombuffer(deleted, np.uint8))
    blocks = []
    for block in blocks_of(file.file, file.stored_rows):
        gone, bits = bits[: block.rows], bits[block.rows :]
        rows = block.rows - int(gone.sum())
        blocks.append(_DeltaBlock(file.file, rows, block, np.packbits(gone).tobytes(), file.bounds))
    return blocks
