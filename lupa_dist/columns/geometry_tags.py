"""The GeoArrow field metadata with which a reader marks a column of WKB and its reference system."""

from __future__ import annotations

import json
from typing import Any

import pyarrow as pa

_NAME = b"ARROW:extension:name"
_DETAILS = b"ARROW:extension:metadata"


def wkb_tags(crs: Any) -> dict[bytes, bytes]:
    """`crs` is PROJJSON, a code such as `EPSG:4326`, or None if none is declared."""
    return {_NAME: b"geoarrow.wkb", _DETAILS: json.dumps({"crs": crs}).encode()}


def geometry_tags(field: pa.Field, schema: pa.Schema) -> dict[bytes, bytes] | None:
    """The field's own tags, or else those that GeoParquet's `geo` entry gives it."""
    own = field.metadata or {}
    if own.get(_NAME, b"").startswith(b"geoarrow."):
        return {key: own[key] for key in (_NAME, _DETAILS) if key in own}
    try:
        column = json.loads((schema.metadata or {})[b"geo"])["columns"][field.name]
        return wkb_tags(column.get("crs", "OGC:CRS84")) if column["encoding"] == "WKB" else None
    except (KeyError, TypeError, ValueError, AttributeError):
        return None
