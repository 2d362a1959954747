"""The log of a Delta table, read from its own files."""

from __future__ import annotations

import datetime
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from lupa_dist.engine import Source, Table
from lupa_dist.engine.changes import Action, FileChange, file_changes
from lupa_dist.engine.commits import Commit, Constraints, Effect, Rescan, Span
from lupa_dist.engine.partition_keys import ordered_keys, partition_keys
from lupa_dist.errors import ErrorEntrada
from lupa_dist.io.delta import DeltaFile, Snapshot
from lupa_dist.io.files import reading
from lupa_dist.io.storage import connect

_DAMAGED = "its Delta log is damaged. Restore the _delta_log folder."


class FolderLog:
    """`bind` puts a source on the engine of the profile."""

    def __init__(
        self, url: str, version: int | None, storage: Mapping[str, Any] | None, bind: Callable[[Source], Table]
    ) -> None:
        self._url, self._storage, self._bind = url, storage, bind
        self._current = Snapshot(url, version, storage)
        self._metadata = self._current.table.metadata()
        self.id = str(self._metadata.id)
        self.created = _instant(self._metadata.created_time) if self._metadata.created_time else None
        self.partition_columns = list(self._metadata.partition_columns)

    def commits(self) -> Iterator[Commit]:
        """Each action says whether it changes data, which the name of an operation cannot."""
        filesystem, _ = connect(self._url, self._storage)
        for version in range(self._current.version, -1, -1):
            path = self._commit_file(version)
            if (actions := self._actions(version)) is None:
                return
            with reading(self._current.location, _DAMAGED):
                info: dict[str, Any] = next((action["commitInfo"] for action in actions if "commitInfo" in action), {})
                millis = info.get("inCommitTimestamp") or info.get("timestamp")
                moment = _instant(millis) if millis else filesystem.modified(path).astimezone(datetime.UTC)
                effect = _effect(actions)
                if effect != "other" and version and self._unmaps(version, actions):
                    effect = "columns"
            yield Commit(version, moment, info.get("operation", "?"), effect)

    def added(self, spans: Sequence[Span]) -> Table:
        sources = []
        for after, files in self._new_files(spans):
            if after.schema != self._current.schema:
                raise Rescan("esquema")
            sources.append(after.source(files))
        return self._bind(replace(sources[-1], parts=[part for source in sources for part in source.parts]))

    def changed_files(self, versions: Sequence[int], *, describe_removed: bool = False) -> list[FileChange]:
        def earlier(paths: set[str]) -> Iterator[Action]:
            for version in range(max(versions), -1, -1):
                if not paths or (actions := self._actions(version)) is None:
                    return
                found = [action for action in actions if (action.get("add") or {}).get("path") in paths]
                paths = paths - {action["add"]["path"] for action in found}
                yield from ((version, action) for action in found)

        logged: list[Action] = []
        for version in versions:
            if (actions := self._actions(version)) is None:
                raise Rescan("registro", version=version)
            logged += [(version, action) for action in actions]
        mapping = _mapping(json.loads(self._current.table.schema().to_json()))
        names = {stored: path[0] for path, stored in mapping if len(path) == 1}
        return file_changes(logged, names, self.partition_columns, earlier if describe_removed else None)

    def partitions(self, columns: Sequence[str], limit: int) -> list[str]:
        return ordered_keys(self._partition_values(columns))[:limit]

    def in_partitions(self, columns: Sequence[str], keys: Collection[str]) -> Table:
        wanted, found = set(keys), partition_keys(self._partition_values(columns).columns).to_pylist()
        files = [file for file, key in zip(self._current.files, found, strict=True) if key in wanted]
        return self._bind(self._current.source(files))

    def _partition_values(self, columns: Sequence[str]) -> pa.Table:
        """A row for each file."""
        schema, files = self._current.schema, self._current.files
        places = {name: schema.get_field_index(name) for name in columns}
        return pa.table({n: pa.array([f.constants[i] for f in files], schema.field(i).type) for n, i in places.items()})

    def unread(self, spans: Sequence[Span], error: Exception) -> Rescan:
        filesystem, _ = connect(self._url, self._storage)
        if all(filesystem.exists(each.file.path) for _, files in self._new_files(spans) for each in files):
            return Rescan("lectura", causa=str(error))
        return Rescan("archivos")

    def comments(self) -> dict[str, str]:
        fields = self._current.table.schema().fields
        return {field.name: field.metadata["comment"] for field in fields if field.metadata.get("comment")}

    def description(self) -> str | None:
        return self._metadata.description or None

    def constraints(self) -> Constraints:
        required = (field.name for field in self._current.table.schema().fields if not field.nullable)
        return Constraints.of(required, self._metadata.configuration)

    def _actions(self, version: int) -> list[dict[str, Any]] | None:
        filesystem, path = connect(self._url, self._storage)[0], self._commit_file(version)
        with reading(self._current.location, _DAMAGED):
            if not filesystem.exists(path):
                return None
            return [json.loads(line) for line in filesystem.cat_file(path).splitlines() if line.strip()]

    def _commit_file(self, version: int) -> str:
        return f"{connect(self._url, self._storage)[1].rstrip('/')}/_delta_log/{version:020}.json"

    def _unmaps(self, version: int, actions: list[dict[str, Any]]) -> bool:
        """Whether a commit parts some name from its stored column, which the schema need not show later."""
        metadata: dict[str, Any] = next((action["metaData"] for action in actions if action.get("metaData")), {})
        if (metadata.get("configuration") or {}).get("delta.columnMapping.mode", "none") == "none":
            return False
        try:
            before = json.loads(self._snapshot(version - 1).table.schema().to_json())
        except Rescan:
            return True
        return not set(_mapping(before)) <= set(_mapping(json.loads(metadata["schemaString"])))

    def _new_files(self, spans: Sequence[Span]) -> Iterator[tuple[Snapshot, list[DeltaFile]]]:
        for start, end in spans:
            before, after = {file.key for file in self._snapshot(start).files}, self._snapshot(end)
            yield after, [file for file in after.files if file.key not in before]

    def _snapshot(self, version: int) -> Snapshot:
        if version == self._current.version:
            return self._current
        try:
            return Snapshot(self._url, version, self._storage)
        except ErrorEntrada:
            raise Rescan("registro", version=version) from None


def _mapping(kind: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """The path of each field of a Delta type, nested ones too, with its name in the files."""
    if isinstance(kind, dict):
        for field in kind.get("fields", ()):
            own = (*path, field["name"])
            yield own, (field.get("metadata") or {}).get("delta.columnMapping.physicalName", field["name"])
            yield from _mapping(field["type"], own)
        for part in ("elementType", "keyType", "valueType"):
            yield from _mapping(kind.get(part), (*path, part))


def _effect(actions: list[dict[str, Any]]) -> Effect:
    def changes(kind: str) -> bool:
        return any(action[kind].get("dataChange", True) for action in actions if action.get(kind))

    return "other" if changes("remove") else "append" if changes("add") else "none"


def _instant(millis: int) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(millis / 1000, datetime.UTC)
