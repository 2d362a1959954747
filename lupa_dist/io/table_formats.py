"""Recognising the folder of a table format, whose files include replaced and deleted rows."""

from __future__ import annotations

import glob
import posixpath
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lupa_dist.errors import ErrorEntrada

METADATA_FILE = re.compile(r"\.metadata\.json(\.gz)?$")
MARKERS = {
    "Delta": "_delta_log/*.json",
    "Iceberg": "metadata/*.metadata.json*",
    "Hudi": ".hoodie/hoodie.properties",
    "Paimon": "schema/schema-0",
    "Lance": "_versions/*.manifest",
}
"""By format, a glob for files that its folder always has."""

_SIGNS = {
    "Delta": re.compile(r"/_delta_log/"),
    "Iceberg": re.compile(r"/metadata/[^/]*\.metadata\.json(\.gz)?$"),
    "Hudi": re.compile(r"/\.hoodie/"),
    "Paimon": re.compile(r"/schema/schema-\d+$"),
    "Lance": re.compile(r"/_versions/\d+\.manifest$"),
    "Hive ACID": re.compile(r"(/[^/=]+=[^/]*)*/((delete_)?delta_0\d{6}_\d{7}|base_0\d{6})(_v?\d+)*/"),
    "DuckLake": re.compile(r"(/[^/=]+=[^/]*)*/ducklake-[0-9a-f-]{36}(-delete)?\.parquet$"),
}
_REMEDIES = {
    "Delta": "Give the table's own folder.",
    "Iceberg": "Give the table's own folder or its metadata file, with no other formato, and choose rows with donde. "
    "Where only Spark reaches it, give its name in Spark's catalogue.",
}


@dataclass(frozen=True)
class TableFolder:
    format: str
    path: str

    def refusal(self, asked: str, shown_as: str) -> ErrorEntrada:
        """For a folder or a pattern that would read its files as plain ones."""
        unread = f"{self.format} is not read here: load the table with its own reader, and pass the frame."
        return ErrorEntrada(
            f"{asked} takes in the {self.format} table {shown_as}, whose files include deleted rows. "
            + _REMEDIES.get(self.format, unread)
        )


def table_among(files: Iterable[str]) -> TableFolder | None:
    """A table that one of these paths gives away."""
    paths = sorted(files)
    for name, sign in _SIGNS.items():
        if found := next(filter(None, map(sign.search, paths)), None):
            return TableFolder(name, found.string[: found.start()])
    return None


def folders_above(places: Iterable[str]) -> list[str]:
    """These folders and those that hold them, but for partitions."""
    found: set[str] = set()
    for folder in places:
        while folder.strip("/") and folder not in found:
            found.add(folder)
            folder = posixpath.dirname(folder)
    return sorted(folder for folder in found if "=" not in posixpath.basename(folder))


def table_around(
    filesystem: Any, places: Iterable[str], formats: Iterable[str], each: Callable[..., Iterable[Any]] = map
) -> TableFolder | None:
    """A table of one of these formats whose folder is one of `places`, or holds one."""

    def marked(table: TableFolder) -> TableFolder | None:
        marker = MARKERS[table.format]
        # Credentials often reach a prefix and nothing above it.
        with suppress(Exception):
            has_folder = filesystem.isdir(f"{table.path}/{posixpath.dirname(marker)}")
            return table if has_folder and filesystem.glob(f"{glob.escape(table.path)}/{marker}") else None
        return None

    folders = folders_above(places)
    return next(filter(None, each(marked, [TableFolder(name, path) for name in formats for path in folders])), None)
