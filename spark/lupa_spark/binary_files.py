"""Bytes from storage that only Spark can reach, through its `binaryFile` source, for our readers on the executors."""

from __future__ import annotations

import pickle
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from lupa_dist.engine import Part, Piece
from lupa_dist.engine.faults import InputChanged
from lupa_dist.engine.source import read_part
from lupa_dist.errors import ErrorEntrada, ErrorLupa
from lupa_dist.io.carried import Carried, Listing, holding
from lupa_dist.io.files import File, name_of
from lupa_dist.io.storage import shown
from lupa_dist.io.table_formats import MARKERS, TableFolder, folders_above, table_among
from lupa_spark.workers import Batches

T = TypeVar("T")

MAX_FILE_BYTES = 256 << 20
"""Spark hands a file over as one value, which takes several times its size in the heap of its JVM."""

_URL = re.compile(r"((?:[A-Za-z][\w+.-]+:(?://[^/]*)?)?)(.*)", re.DOTALL)
_LISTING_TASKS = 16


def _split(url: str) -> tuple[str, str]:
    """The scheme and host, and the path."""
    root, path = _URL.findall(url)[0]
    return root, posixpath.normpath("/" + path.lstrip("/"))


def _load(session: SparkSession, urls: list[str]) -> DataFrame:
    options = {"recursiveFileLookup": "true", "ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}
    return session.read.format("binaryFile").options(**options).load(urls)


def _escaped(path: str, marks: str = "*?[]") -> str:
    return re.sub(f"[{re.escape(marks)}{{}}\\\\]", r"\\\g<0>", path)


def table_around(session: SparkSession, url: str, formats: Collection[str]) -> TableFolder | None:
    """A table of one of these formats whose folder the URL or pattern names, or lies in."""
    root, path = _split(url)
    markers = ",".join(MARKERS[name] for name in formats)
    for folder in folders_above([path]):
        # Spark raises where nothing matches, and where it may not look.
        with suppress(Exception):
            # Given one pattern alone, Spark 4 logs a stack trace as it looks for the log of a stream.
            found = _load(session, [f"{root}{folder}/{{{markers}}}"] * 2).select("path").take(1)
            if table := table_among(row[0] for row in found):
                return table
    return None


def list_carried(session: SparkSession, url: str) -> tuple[list[File], str]:
    """The data files at a path, as Python would list them, and the path as it may be shown. No byte is read."""
    root, path = _split(url)
    # A name that exists is not a pattern. Hadoop has no `**`, so the folder above it is listed whole.
    pattern = _escaped(re.sub(r"/[^/]*\*\*.*", "", path) or "/", marks="")
    for spelling in dict.fromkeys([_escaped(path), pattern]):
        try:
            frame = _load(session, [root + spelling])
            rows = frame.select("path", "length", F.unix_micros("modificationTime")).coalesce(_LISTING_TASKS).collect()
        except Exception as error:
            if "PATH_NOT_FOUND" not in str(error):
                raise
            continue
        urls = [row[0] for row in rows]
        # Spark gives no row for an empty file. Not every session tells its files.
        with suppress(Exception):
            urls += map(unquote, frame.inputFiles())
        if not urls:
            raise ErrorEntrada(f"{shown(url)} has no data files. Spark skips names that start with _ or a dot.")
        found = dict.fromkeys((_split(each)[1] for each in urls), (0, 0))
        found |= {_split(each)[1]: (size, modified) for each, size, modified in rows}
        resolved = _split(urls[0])[0]
        listing = Listing(resolved if "//" in resolved or resolved == "dbfs:" else f"{resolved}//", found)
        return listing.files(path, Carried(root)), name_of(listing, path)
    return [], url


def contents(session: SparkSession, files: Sequence[File]) -> DataFrame:
    for file in files:
        if file.size > MAX_FILE_BYTES:
            raise ErrorEntrada(
                f"{file.name} takes {file.size >> 20} MiB, and the limit for a file that only Spark can reach is "
                f"{MAX_FILE_BYTES >> 20} MiB. Split or compress it, let Python reach it (a mount, or "
                "opciones_almacenamiento), or read it with Spark yourself and pass the frame."
            )
    frame = _load(session, [file.filesystem.root + _escaped(file.path) for file in files])
    return frame.select("path", F.unix_micros("modificationTime").alias("modified"), "content")


def _arriving(batches: Batches) -> Iterator[str]:
    """The path of each file, which can be opened until the next is asked for."""
    for batch in batches:
        for url, modified, content in zip(*batch.columns, strict=True):
            path = _split(url.as_py())[1]
            with holding(path, content.as_buffer(), modified.as_py()):
                yield path


def read_carried(
    parts: Mapping[str, Sequence[tuple[int, Part]]], columns: Sequence[int], batches: Batches
) -> Iterator[Piece]:
    for path in _arriving(batches):
        for index, part in parts[path]:
            yield from read_part(part, index, columns)


def _applied(function: Callable[[File], Any], files: Mapping[str, File], batches: Batches) -> Batches:
    for path in _arriving(batches):
        try:
            with files[path].unchanged():
                result = function(files[path])
        except ErrorLupa as error:
            result = error
        yield pa.RecordBatch.from_pydict({"path": [path], "result": [pickle.dumps(result)]})


def each_carried(session: SparkSession, function: Callable[[File], T], files: Sequence[File]) -> list[T]:
    """Map over files on the executors, so that only what is learnt of each comes to the driver."""
    work = partial(_applied, function, {file.path: file for file in files})
    rows = contents(session, files).mapInArrow(work, "path string, result binary").collect()
    found = {path: pickle.loads(result) for path, result in rows}
    results = [found.get(file.path, InputChanged.because(f"{file.name} was emptied")) for file in files]
    for result in results:
        if isinstance(result, ErrorLupa):
            raise result
    return results
