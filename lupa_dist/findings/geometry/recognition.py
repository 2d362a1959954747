"""Whether a column holds geometries, and the reference system that it declares. No library is needed."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

from lupa_dist.columns import Kind
from lupa_dist.privacy.content import spaced
from lupa_dist.profile.column_facts import ColumnFacts

_PROBED = 20
_RECOGNISED_SHARE = 0.8
_WKT = re.compile(
    r"\s*(?:SRID=\d+;\s*)?(?:(?:MULTI)?(?:POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION)\s*(?:ZM|Z|M)?\s*(?:\(|EMPTY)",
    re.I,
)
_HEX = re.compile("0[01](?:[0-9A-Fa-f]{2}){8}")
_SHORTEST_WKB = 9


@dataclass(frozen=True)
class Encoding:
    name: str
    """`wkt`, `wkb` or `wkb_hex`."""
    crs: str | None
    """Of the column, as pyproj reads it. A value's own SRID comes first."""
    declared: bool


def encoding_of(column: ColumnFacts) -> Encoding | None:
    if column.field.kind not in (Kind.TEXT, Kind.BINARY) or not len(column.known):
        return None
    if column.is_text and column.inference.type not in ("texto", "identificador", "entero"):
        return None
    if not column.summary.lengths or column.summary.lengths[1] < _SHORTEST_WKB:
        return None
    names = [_name(value) for value in spaced(column.known, _PROBED).values.to_pylist()]
    name = max(("wkt", "wkb", "wkb_hex"), key=names.count)
    if not names.count(name):
        return None
    declared = _declaration(column)
    if declared is None and names.count(name) < _RECOGNISED_SHARE * len(names):
        return None
    crs = (declared or {}).get("crs")
    return Encoding(name, json.dumps(crs) if isinstance(crs, dict) else crs, declared is not None)


def _name(value: str | bytes) -> str | None:
    if isinstance(value, bytes):
        return "wkb" if _starts_as_wkb(value) else None
    if _WKT.match(value):
        return "wkt"
    return "wkb_hex" if _HEX.match(value) and _starts_as_wkb(bytes.fromhex(value[:18])) else None


def _starts_as_wkb(value: bytes) -> bool:
    if len(value) < _SHORTEST_WKB or value[0] > 1:
        return False
    code = int.from_bytes(value[1:5], "little" if value[0] else "big") & 0x1FFFFFFF
    return code < 4000 and 1 <= code % 1000 <= 7


def _declaration(column: ColumnFacts) -> dict[str, Any] | None:
    """What the column's GeoArrow metadata says of it."""
    field = column.field
    metadata = {} if field.path else column.table.layout.schema.field(field.index).metadata or {}
    if not metadata.get(b"ARROW:extension:name", b"").startswith(b"geoarrow."):
        return None
    return dict(json.loads(metadata.get(b"ARROW:extension:metadata") or b"{}"))
