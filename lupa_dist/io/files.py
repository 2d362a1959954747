"""Finding the files behind a path, a folder or a glob, and opening them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import unquote

import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem

from lupa_dist.engine.faults import exhaustion
from lupa_dist.errors import ErrorEntrada, ErrorLupa
from lupa_dist.io.places import canonical
from lupa_dist.io.stamps import Stamp, stamp_of, unchanged
from lupa_dist.io.storage import scheme_of, shown
from lupa_dist.io.table_formats import MARKERS, TableFolder, table_among, table_around

T = TypeVar("T")
U = TypeVar("U")

_GLOB = re.compile(r"[*?\[]")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_TABLE_FILES = (".parquet", ".orc", ".avro", ".lance", "")
_OPENING_THREADS = 8
_READ_AHEAD = 5 << 20
_FETCHED_WHOLE = 64 << 20


@dataclass(frozen=True)
class File:
    filesystem: Any = field(repr=False)
    path: str = field(repr=False)
    name: str
    """The path or URL as results and errors show it."""
    size: int
    partition: Mapping[str, str | None] = field(default_factory=dict)
    """The `key=value` folders between the path given and the file."""
    stamp: Stamp | None = field(default=None, repr=False)

    @property
    def local(self) -> bool:
        return isinstance(self.filesystem, LocalFileSystem)

    @property
    def on_web(self) -> bool:
        """A web server may not serve ranges of bytes."""
        return scheme_of(self.name).startswith("http")

    def open(self, *, scattered: bool = False) -> Any:
        """The stored bytes. They can be read at any offset if `scattered`, or if the file is not on the web."""
        if self.local:
            return pa.OSFile(self.path)
        if self.on_web and not scattered:
            return self.filesystem.open(self.path, "rb", block_size=0)
        cache = "all" if self.on_web and self.size <= _FETCHED_WHOLE else "none" if scattered else "readahead"
        return self.filesystem.open(self.path, "rb", block_size=_READ_AHEAD, cache_type=cache)

    def unchanged(self) -> AbstractContextManager[None]:
        return unchanged(self.filesystem, self.path, self.name, self.stamp)

    def head(self, count: int) -> bytes:
        with reading(self.name), self.open(scattered=not self.on_web) as stream:
            return bytes(stream.read(count))


Mapper = Callable[[Callable[[File], Any], Sequence[File]], list[Any]]
"""Calls a function on each file, wherever that file can be opened."""


@contextmanager
def reading(name: str, damaged: str = "") -> Iterator[None]:
    """Turn a library's errors, which may quote cells or credentials, into one line that names the file."""
    try:
        yield
    except ErrorLupa:
        raise
    except FileNotFoundError:
        raise ErrorEntrada(f"{name} was not found. Check the path, and that every worker can reach it.") from None
    except PermissionError:
        remedy = "the credentials in opciones_almacenamiento" if scheme_of(name) else "its permissions"
        raise ErrorEntrada(f"Cannot read {name}: access was denied. Check {remedy}.") from None
    except Exception as error:
        if fault := exhaustion(error):
            raise fault from None
        remote = type(error).__module__.startswith(("botocore", "aio", "azure", "google", "requests"))
        if damaged and not remote and not isinstance(error, ConnectionError | TimeoutError):
            raise ErrorEntrada(f"Cannot read {name}: {damaged}") from None
        remedy = "the URL and opciones_almacenamiento" if scheme_of(name) else "the path"
        raise ErrorEntrada(f"Cannot read {name}: {type(error).__name__}. Check {remedy}.") from None


def each(function: Callable[[T], U], items: Sequence[T]) -> list[U]:
    """Map over files on a few threads, since opening one mostly waits."""
    if len(items) < 2:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(_OPENING_THREADS)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def name_of(filesystem: Any, path: str) -> str:
    return path if isinstance(filesystem, LocalFileSystem) else shown(filesystem.unstrip_protocol(path))


def list_files(filesystem: Any, path: str) -> list[File]:
    """The data files at a path, in natural order; none if nothing is there."""
    name = name_of(filesystem, path)
    with reading(name):
        if filesystem.isfile(path):
            stamp = stamp_of(filesystem, path)
            return [File(filesystem, path, name, stamp[0] if stamp else filesystem.size(path) or 0, stamp=stamp)]
        if filesystem.isdir(path):
            root, found = path.rstrip("/"), filesystem.find(path, detail=True)
            if not any(_is_data(file[len(root) :]) for file in found):
                raise ErrorEntrada(f"{name} is a folder with no data files. Check the path.")
        elif magic := _GLOB.search(path):
            root, found = posixpath.dirname(path[: magic.start()]).rstrip("/"), {}
            for match, info in filesystem.glob(path, detail=True).items():
                found |= filesystem.find(match, detail=True) if info["type"] == "directory" else {match: info}
        else:
            _raise_unless_missing(filesystem, path)
            return []
        if table := table_among(found) or _table_around(filesystem, root, found, is_pattern=root != path.rstrip("/")):
            raise table.refusal(name, name_of(filesystem, table.path))
        data = [file for file in sorted(found, key=_natural) if _is_data(file[len(root) :])]
        return [_listed(filesystem, file, found[file], _partition(file[len(root) :])) for file in data]


def _table_around(filesystem: Any, root: str, files: Collection[str], *, is_pattern: bool) -> TableFolder | None:
    """A pattern may pick a table's data files and leave out what marks it. Text files are no table's."""
    stored = [file for file in files if posixpath.splitext(file)[1].lower() in _TABLE_FILES]
    if not stored or scheme_of(root).startswith("http"):
        return None
    folders = set(map(posixpath.dirname, stored)) if is_pattern else {root}
    if isinstance(filesystem, LocalFileSystem):
        return table_around(filesystem, map(canonical, folders), MARKERS)
    return table_around(filesystem, folders, MARKERS, each)


def _listed(filesystem: Any, path: str, info: Mapping[str, Any], partition: Mapping[str, str | None]) -> File:
    info = filesystem.info(path) if info.get("islink") else info
    stamp = stamp_of(filesystem, path, info)
    return File(filesystem, path, name_of(filesystem, path), stamp[0] if stamp else info["size"] or 0, partition, stamp)


def _raise_unless_missing(filesystem: Any, path: str) -> None:
    """fsspec's tests answer False to a refused credential too; `info` tells the two apart."""
    try:
        filesystem.info(path)
    except (FileNotFoundError, NotADirectoryError):
        return
    raise ErrorEntrada(
        f"{name_of(filesystem, path)} is not a regular file, and a profile reads more than once. Save it first."
    )


def _is_data(relative: str) -> bool:
    """False for markers such as `_SUCCESS`, hidden files and the lock files of open workbooks."""
    return not any(step.startswith(("_", ".", "~$")) and "=" not in step for step in relative.split("/"))


def _natural(path: str) -> tuple[list[Any], str]:
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"([0-9]+)", path))], path


def _partition(relative: str) -> dict[str, str | None]:
    pairs = [step.split("=", 1) for step in relative.split("/")[:-1] if "=" in step[1:]]
    return {unquote(key): None if value in (_HIVE_NULL, "") else unquote(value) for key, value in pairs}
