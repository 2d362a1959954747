"""From what the user gives as `almacen` to a store on an engine."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from lupa_dist.backends.call import Call
from lupa_dist.backends.destinations import refuse_foreign_table, refuse_inside
from lupa_dist.engine import Source, Table
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import ErrorAlmacen, ErrorOpcion
from lupa_dist.io.storage import table_name_parts
from lupa_dist.store import Store
from lupa_dist.store.options import as_location

_VOLUME = re.compile(r"(dbfs:|file:/*|/dbfs)?/Volumes/")


def store_for(place: Any, keywords: Mapping[str, Any]) -> Store:
    """The store of a call that reads no table. A local folder needs no Spark, so it takes none unless told to."""
    is_folder = os.path.isdir(os.path.expanduser(_checked(place)))
    return open_store(place, Call(keywords).under({"motor": "dask"} if is_folder else {}))


def open_with_store(data: Any, place: Any, call: Call) -> tuple[Table, Store]:
    """The input and a store that is ready for its results. No row is read."""
    url = _checked(place)
    if isinstance(data, str | os.PathLike | Source) or call[RunOptions].motor is not None:
        call.backend.started()
    table = call.open(data)
    check_store(url, table, data, call)
    needs_spark = table.engine == "dask" and _schema_parts(url)
    return table, open_store(url, call if needs_spark else call.beside(table)).prepare()


def check_store(url: str, table: Table, data: Any, call: Call) -> None:
    if not _schema_parts(url):
        refuse_inside(url, "The store", table, data, call.beside(table).backend)


def open_store(place: Any, call: Call) -> Store:
    """The store on the engine that a path would take. Call `prepare` before saving to it."""
    url = os.path.expanduser(_checked(place))
    if not _schema_parts(url):
        refuse_foreign_table(url, "The store", call.backend, call.storage)
    return Store(call.backend.store_tables(url, _schema_parts(url), call.storage))


def _checked(place: Any) -> str:
    url = as_location(place)
    if not isinstance(url, str) or not url.strip():
        raise ErrorOpcion("Option 'almacen': give a folder, a URL or, on Spark, catalog.schema.")
    # macOS mounts its disks under /Volumes too.
    if _VOLUME.match(url) and (url.startswith("dbfs:") or not os.path.isdir("/System/Volumes")):
        raise ErrorAlmacen(
            "A Unity Catalog Volume cannot hold Delta tables, so it cannot be the store. "
            'Give a schema, as almacen="catalog.schema", or a cloud storage URL.'
        )
    return url


def _schema_parts(url: str) -> list[str] | None:
    parts = table_name_parts(url)
    return parts if parts and len(parts) == 2 and parts[1] != "delta" and not os.path.exists(url) else None


def names_a_file(place: Any, options: Mapping[str, Any]) -> bool:
    """A local name with an extension is a file, unless it is a folder or, on Spark, `catalog.schema`."""
    url = os.path.expanduser(place) if isinstance(place, str | os.PathLike) else _checked(place)
    extension = os.path.splitext(url)[1].lower()
    if "://" in url or os.path.isdir(url) or extension in ("", ".delta"):
        return os.path.isfile(url)
    on_spark = isinstance(place, str) and _schema_parts(url) and Call(options).backend.name == "spark"
    return extension in (".parquet", ".json", ".xz", ".gz", ".bz2") or not on_spark
