"""States as bytes that later releases can read: versioned JSON, with arrays as Arrow streams. No pickle."""

from __future__ import annotations

import base64
import dataclasses
import enum
import json
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import from_ipc, to_ipc, to_numpy, whole
from lupa_dist.columns.hashing import HASH_VERSION
from lupa_dist.errors import ErrorAlmacen

FORMAT_VERSION = 1


def dumps(state: Any) -> bytes:
    """Serialise dataclasses and enums of plain values, mappings, NumPy arrays and Arrow data."""
    document = {"version": FORMAT_VERSION, "hash_version": HASH_VERSION, "state": _encode(state)}
    return zlib.compress(json.dumps(document).encode(), 1)


def loads(data: bytes, classes: Iterable[type]) -> Any:
    """Read what `dumps` wrote. Only the given classes are built."""
    document = json.loads(zlib.decompress(data))
    if (document["version"], document["hash_version"]) != (FORMAT_VERSION, HASH_VERSION):
        raise ErrorAlmacen("A stored state comes from a newer lupa-dist. Upgrade to read it.")
    return _decode(document["state"], {kind.__name__: kind for kind in classes})


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _encode(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return ["enum", type(value).__name__, value.value]
    if dataclasses.is_dataclass(value):
        fields = {field.name: _encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return ["class", type(value).__name__, fields]
    if isinstance(value, dict):
        return ["dict", [[_encode(key), _encode(item)] for key, item in value.items()]]
    if isinstance(value, tuple):
        return ["tuple", [_encode(item) for item in value]]
    if isinstance(value, bytes):
        return ["bytes", _text(value)]
    if isinstance(value, pa.Table):
        return ["table", _text(to_ipc(value))]
    if isinstance(value, pa.Array | np.ndarray):
        return ["array" if isinstance(value, pa.Array) else "numpy", _text(to_ipc(pa.table({"values": value})))]
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"a state cannot hold a {type(value).__name__}")


def _decode(node: Any, classes: dict[str, type]) -> Any:
    match node:
        case ["enum", name, value]:
            return classes[name](value)
        case ["class", name, fields]:
            return classes[name](**{key: _decode(item, classes) for key, item in fields.items()})
        case ["dict", pairs]:
            return {_decode(key, classes): _decode(item, classes) for key, item in pairs}
        case ["tuple", items]:
            return tuple(_decode(item, classes) for item in items)
        case ["bytes", text]:
            return base64.b64decode(text)
        case [kind, text]:
            table = from_ipc(base64.b64decode(text))
            return table if kind == "table" else (whole if kind == "array" else to_numpy)(table.column(0))
    return node
