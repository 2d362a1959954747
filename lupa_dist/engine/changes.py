"""Which files the commits of a Delta table added and removed, and what the log says of their rows."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

Action = tuple[int, Mapping[str, Any]]
"""A line of the log, with the version of its commit."""


@dataclass(frozen=True, repr=False)
class FileChange:
    """A file that a commit added or removed, changing data. Values are as the log writes them, by column name."""

    version: int
    added: bool
    path: str
    partition: Mapping[str, str | None]
    bounds: Mapping[str, tuple[Any, Any]]
    """Only for the columns with statistics. Text and timestamps may be truncated."""
    nulls: Mapping[str, int]
    rows: int | None


def file_changes(
    actions: Iterable[Action],
    names: Mapping[str, str],
    partitioned: Collection[str],
    earlier: Callable[[set[str]], Iterable[Action]] | None = None,
) -> list[FileChange]:
    """`names` gives the columns that go by another name in the files, and `partitioned` the partition columns.

    Some writers leave statistics out of a removal. `earlier` finds the actions that added those paths.
    """
    changes = [
        _change(version, kind, action[kind], names, partitioned)
        for version, action in actions
        for kind in ("add", "remove")
        if action.get(kind) and action[kind].get("dataChange") is not False
    ]
    known = {change.path: change for change in changes if change.rows is not None}
    if earlier and (unknown := {change.path for change in changes if not change.added} - known.keys()):
        known |= {
            action["add"]["path"]: _change(v, "add", action["add"], names, partitioned)
            for v, action in earlier(unknown)
        }
    return [
        replace(known[each.path], version=each.version, added=False) if not each.added and each.path in known else each
        for each in changes
    ]


def _change(
    version: int, kind: str, action: Mapping[str, Any], names: Mapping[str, str], partitioned: Collection[str]
) -> FileChange:
    stats = json.loads(action.get("stats") or "{}")
    lows, highs, nulls, partition = (
        {names.get(name, name): value for name, value in (part or {}).items() if not isinstance(value, dict)}
        for part in (*map(stats.get, ("minValues", "maxValues", "nullCount")), action.get("partitionValues"))
    )
    bounds = {name: (low, highs[name]) for name, low in lows.items() if None not in (low, highs.get(name))}
    # The protocol reads an empty partition value as null.
    partition = {name: value or None for name, value in partition.items()}
    if action.get("extendedFileMetadata") and action.get("partitionValues") is not None:
        # delta-spark leaves null values out of a removal.
        partition = dict.fromkeys(partitioned) | partition
    return FileChange(version, kind == "add", action["path"], partition, bounds, nulls, stats.get("numRecords"))
