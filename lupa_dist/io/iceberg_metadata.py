"""The metadata of an Iceberg table: its current file, and the live files of a snapshot."""

from __future__ import annotations

import gzip
import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyiceberg import manifest as manifests
from pyiceberg.avro.file import AvroFile
from pyiceberg.table.metadata import TableMetadataUtil

from lupa_dist.errors import ErrorEntrada
from lupa_dist.io.files import File, each, name_of, reading
from lupa_dist.io.places import canonical
from lupa_dist.io.storage import Storage, connect, scheme_of, shown
from lupa_dist.io.table_formats import METADATA_FILE

_FORMAT_VERSION = 3
_ENTRY = manifests.MANIFEST_ENTRY_SCHEMAS[_FORMAT_VERSION]
_FILE_FIELDS = [field.name for field in manifests.DATA_FILE_TYPE[_FORMAT_VERSION].fields]
_DAMAGED = "as Iceberg metadata it is truncated, damaged or too new for this pyiceberg."
_SCHEME = re.compile(r"^(\w+:)?/+")


@dataclass(frozen=True)
class Entry:
    """A live data file or delete file."""

    file: File
    sequence: int
    spec: int
    about: dict[str, Any]
    """The fields of its manifest entry's `data_file`, under the names that Iceberg's specification gives them."""

    @property
    def partition(self) -> tuple[Any, ...]:
        values = self.about["partition"]
        return tuple(values[i] for i in range(len(values)))


@dataclass(frozen=True)
class _Fetched:
    """Bytes, as pyiceberg's Avro reader takes a file."""

    content: bytes

    def open(self) -> pa.BufferReader:
        return pa.BufferReader(self.content)


class Metadata:
    """That of the table in a folder, or the one in a metadata file."""

    def __init__(self, url: str, storage: Storage) -> None:
        self._filesystem, path = connect(url, storage)
        path = path.rstrip("/")
        self._path = path if METADATA_FILE.search(path) else self._current(f"{path}/metadata")
        self.file = name_of(self._filesystem, self._path)
        folder = posixpath.dirname(self._path)
        self._root = folder.removesuffix("/metadata")
        self.location = name_of(self._filesystem, self._root)
        document = self._document(self._path)
        with reading(self.file, _DAMAGED):
            if document["format-version"] > _FORMAT_VERSION:
                raise self.unreadable(f"format version {document['format-version']}")
            if '"type": "variant"' in json.dumps(document.get("schemas")):
                raise self.unreadable("the variant type")
            if document.get("encryption-keys"):
                raise self.unreadable("encryption")
            self.table: Any = TableMetadataUtil.parse_obj(document)
        self._logged_root = _SCHEME.sub("", self.table.location).rstrip("/") + "/"
        lists = (_SCHEME.sub("", snapshot.manifest_list) for snapshot in self.table.snapshots)
        self._is_at_root = folder != self._root and any(
            each.startswith(f"{self._logged_root}metadata/") for each in lists
        )

    def unreadable(self, feature: str) -> ErrorEntrada:
        return ErrorEntrada(
            f"The Iceberg table {self.location} uses {feature}, which is not read from a path. "
            'Give its name in a Spark catalogue, with motor="spark".'
        )

    def snapshot(self, version: int | None) -> Any:
        """The one with this id, or the current one. None for a table that was never written."""
        current = self.table.current_snapshot_id
        found = self.table.snapshot_by_id(current if version is None else version)
        if found is None and (version is not None or current is not None):
            raise ErrorEntrada(
                f"{self.location} has no snapshot {current if version is None else version}. "
                f"For Iceberg, version is a snapshot id, and the current one is {current}."
            )
        return found

    def entries(self, snapshot: Any) -> list[Entry]:
        schema = manifests.MANIFEST_LIST_FILE_SCHEMAS[2]
        listed = self._records(snapshot.manifest_list, schema, {-1: manifests.ManifestFile})
        return [entry for found in each(lambda manifest: list(self._live(manifest)), listed) for entry in found]

    def _live(self, manifest: Any) -> Iterator[Entry]:
        for entry in self._records(manifest.manifest_path, _ENTRY, {-1: manifests.ManifestEntry}):
            if entry.status == manifests.ManifestEntryStatus.DELETED:
                continue
            about = {name: entry.data_file[i] for i, name in enumerate(_FILE_FIELDS)}
            if about["key_metadata"]:
                raise self.unreadable("encryption")
            if (kind := about["file_format"].upper()) not in ("PARQUET", "PUFFIN"):
                raise self.unreadable(f"{kind} files")
            path = self._resolved(about["file_path"])
            file = File(self._filesystem, path, name_of(self._filesystem, path), about["file_size_in_bytes"])
            sequence = manifest.sequence_number if entry.sequence_number is None else entry.sequence_number
            yield Entry(file, sequence or 0, manifest.partition_spec_id, about)

    def _records(self, logged: str, schema: Any, types: dict[int, Any]) -> list[Any]:
        path = self._resolved(logged)
        with reading(name_of(self._filesystem, path), _DAMAGED):
            fetched: Any = _Fetched(self._filesystem.cat_file(path))
            with AvroFile[Any](fetched, schema, types) as reader:
                # pyiceberg takes a cut for the end of the file.
                if not fetched.content.endswith(reader.header.sync):
                    raise EOFError
                return list(reader)

    def _resolved(self, logged: str) -> str:
        """Metadata holds whole paths. A table that was copied, moved or mounted is read where it is now."""
        bare = _SCHEME.sub("", logged)
        if self._is_at_root and bare.startswith(self._logged_root):
            return f"{self._root}/{bare.removeprefix(self._logged_root)}"
        if scheme_of(canonical(logged)) != scheme_of(canonical(self.location)):
            raise self.unreadable(f"files on another storage, such as {shown(logged)}")
        return str(self._filesystem._strip_protocol(re.sub(r"^s3[an]:", "s3:", logged)))

    def _document(self, path: str) -> Any:
        with reading(name_of(self._filesystem, path), _DAMAGED):
            content = self._filesystem.cat_file(path)
            return dict(json.loads(gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content))

    def _current(self, folder: str) -> str:
        """The file with the highest number, unless another may be the one that the table's catalogue points to."""
        location = name_of(self._filesystem, posixpath.dirname(folder))
        with reading(location):
            listed = self._filesystem.ls(folder, detail=False) if self._filesystem.isdir(folder) else []
            names = sorted(map(posixpath.basename, listed))
            hinted = self._filesystem.cat_file(f"{folder}/version-hint.text") if "version-hint.text" in names else b""
        numbers = {name: _number(name) for name in names if METADATA_FILE.search(name)}
        if not numbers:
            raise ErrorEntrada(
                f"{location} is not an Iceberg table: it has no metadata/*.metadata.json. Check the path."
            )
        hint = METADATA_FILE.sub("", hinted.decode(errors="replace").strip())
        pointed = [name for name in numbers if METADATA_FILE.sub("", name) == hint]
        latest = max(numbers, key=lambda name: (numbers[name], name in pointed))

        def ambiguous(other: str, cause: str) -> ErrorEntrada:
            return ErrorEntrada(
                f"Cannot tell the current metadata file of the Iceberg table {location}: {latest} and {other} {cause}. "
                "Give the file that its catalogue points to or, on Spark, the table's name."
            )

        if pointed == [latest] or len(numbers) == 1:
            return f"{folder}/{latest}"
        if pointed:
            raise ambiguous(pointed[0], "are the one with the highest number and the one in version-hint.text")
        head, copies = self._document(f"{folder}/{latest}"), Counter(numbers.values())
        ancestors = {posixpath.basename(each["metadata-file"]) for each in head.get("metadata-log") or ()}
        for name, number in numbers.items():
            # The log forgets old files. Another line of commits shows in a repeated number, or ends before a gap.
            if name == latest or name in ancestors or (copies[number] == 1 and copies[number + 1] and number >= 0):
                continue
            other = self._document(f"{folder}/{name}")
            if other.get("table-uuid") != head.get("table-uuid"):
                raise ambiguous(name, "are of different tables, as when one is dropped and made again in its folder")
            if number == numbers[latest]:
                raise ambiguous(name, "have the same number, as when a commit fails or is under way")
            if other.get("last-updated-ms", 0) > head.get("last-updated-ms", 0):
                raise ambiguous(name, "are the one with the highest number and one that was written later")
        return f"{folder}/{latest}"


def _number(name: str) -> int:
    """Of `v7.metadata.json` or `00007-<uuid>.metadata.json`; -1 for any other name."""
    found = re.match(r"v(\d+)\.|(\d+)-[0-9a-f]{8}-", name)
    return int(found[1] or found[2]) if found else -1
