"""The rows of a dataset, by pages in the order of the portal's row ids."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from lupa_dist.databases.columns import SqlColumn
from lupa_dist.databases.socrata.client import Portal
from lupa_dist.databases.socrata.view import View
from lupa_dist.engine import Origin, Part, Source
from lupa_dist.errors import ErrorEntrada

PAGE_ROWS = 10_000
_PAGES_PER_PART = 25


def pages(
    portal: Portal, view: View, columns: Sequence[SqlColumn], size: int, start: int = 0, stop: int | None = None
) -> Iterator[pa.Table]:
    """A portal may give fewer rows than asked for, so only an empty page ends the dataset."""
    names = ", ".join(column.stored for column in columns)
    while stop is None or start < stop:
        limit = size if stop is None else min(size, stop - start)
        page = portal.rows(view.id, f"SELECT {names} ORDER BY :id LIMIT {limit} OFFSET {start}", signed=view.private)
        if not page:
            return
        arrays = [typed([row.get(column.name) for row in page], column) for column in columns]
        yield pa.Table.from_arrays(arrays, schema=pa.schema([column.field() for column in columns]))
        start += len(page)


def typed(cells: list[Any], column: SqlColumn) -> pa.Array:
    """Numbers and instants come as text. A link is read as its address, and a geometry as its GeoJSON."""
    if column.declared == "url":
        cells = [cell.get("url") if isinstance(cell, dict) else cell for cell in cells]
    texts = [cell if cell is None or isinstance(cell, str) else json.dumps(cell, sort_keys=True) for cell in cells]
    try:
        return pa.array(texts, pa.string()).cast(column.type)
    except pa.ArrowInvalid:
        raise ErrorEntrada(f"Column {column.name!r} holds a value that is no {column.declared}. Exclude it.") from None


def count_rows(portal: Portal, view: View) -> int:
    return int(portal.rows(view.id, "SELECT count(*) AS n", signed=view.private)[0]["n"])


@dataclass(frozen=True)
class Pages(Part):
    portal: Portal
    view: View
    size: int
    start: int
    stop: int | None

    def read(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        return pages(self.portal, self.view, [self.view.columns[i] for i in columns], self.size, self.start, self.stop)


def portal_source(portal: Portal, view: View, size: int = PAGE_ROWS) -> Source:
    starts = range(0, max(1, count_rows(portal, view)), size * _PAGES_PER_PART)
    parts = [Pages(portal, view, size, start, stop) for start, stop in zip(starts, [*starts[1:], None], strict=True)]
    origin = Origin("socrata", view.id, f"{portal.url.rstrip('/')}/d/{view.id}", ordered=True)
    return Source(pa.schema([column.field() for column in view.columns]), parts, origin)
