"""States as bytes that later releases can read: versioned JSON beside Arrow streams. No pickle."""

from __future__ import annotations

import dataclasses
import enum
import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import from_ipc, to_ipc, to_numpy, whole
from lupa_dist.columns.hashing import HASH_VERSION
from lupa_dist.errors import ErrorAlmacen

FORMAT_VERSION = 1


def dumps(state: Any) -> bytes:
    """Serialise dataclasses and enums of plain values, mappings, NumPy arrays and Arrow data.

    The result is an Arrow stream of one binary column: the JSON comes last, after the blobs that it points to.
    """
    blobs: list[bytes] = []
    document = {"version": FORMAT_VERSION, "hash_version": HASH_VERSION, "state": _encode(state, blobs)}
    table = pa.table({"blob": pa.array([*blobs, json.dumps(document).encode()], pa.large_binary())})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue().to_pybytes())


def loads(data: bytes, classes: Iterable[type] | None = None) -> Any:
    """Read what `dumps` wrote. Only the given classes are built; by default, those of lupa_dist that are loaded."""
    *blobs, text = from_ipc(data).column(0).to_pylist()
    document = json.loads(text)
    if (document["version"], document["hash_version"]) != (FORMAT_VERSION, HASH_VERSION):
        raise ErrorAlmacen("A stored state comes from a newer lupa-dist. Upgrade to read it.")
    find = _own_class if classes is None else {_name(kind): kind for kind in classes}.__getitem__
    return _decode(document["state"], blobs, find)


def _name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__name__}"


def _own_class(name: str) -> type:
    module, _, inner = name.partition(":")
    kind: type = getattr(sys.modules[module], inner)
    if not kind.__module__.startswith("lupa_dist.") or not (dataclasses.is_dataclass(kind) or enum.Enum in kind.mro()):
        raise KeyError(name)
    return kind


def _encode(value: Any, blobs: list[bytes]) -> Any:
    def blob(data: bytes) -> int:
        blobs.append(data)
        return len(blobs) - 1

    if isinstance(value, enum.Enum):
        return ["enum", _name(type(value)), value.value]
    if dataclasses.is_dataclass(value):
        fields = {field.name: _encode(getattr(value, field.name), blobs) for field in dataclasses.fields(value)}
        return ["class", _name(type(value)), fields]
    if isinstance(value, dict):
        return ["dict", [[_encode(key, blobs), _encode(item, blobs)] for key, item in value.items()]]
    if type(value) in (tuple, list):
        return [type(value).__name__, [_encode(item, blobs) for item in value]]
    if isinstance(value, bytes):
        return ["bytes", blob(value)]
    if isinstance(value, pa.Table):
        return ["table", blob(to_ipc(value))]
    if isinstance(value, pa.Array):
        return ["array", blob(to_ipc(pa.table({"values": value})))]
    if isinstance(value, np.ndarray):
        return ["numpy", blob(to_ipc(pa.table({"values": value.ravel()}))), value.shape]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"a state cannot hold a {type(value).__name__}")


def _decode(node: Any, blobs: list[bytes], find: Callable[[str], type]) -> Any:
    match node:
        case ["enum", name, value]:
            return find(name)(value)
        case ["class", name, fields]:
            return find(name)(**{key: _decode(item, blobs, find) for key, item in fields.items()})
        case ["dict", pairs]:
            return {_decode(key, blobs, find): _decode(item, blobs, find) for key, item in pairs}
        case ["tuple" | "list" as kind, items]:
            return (tuple if kind == "tuple" else list)(_decode(item, blobs, find) for item in items)
        case ["bytes", place]:
            return blobs[place]
        case ["table", place]:
            return from_ipc(blobs[place])
        case ["array", place]:
            return whole(from_ipc(blobs[place]).column(0))
        case ["numpy", place, shape]:
            return to_numpy(from_ipc(blobs[place]).column(0)).reshape(shape)
    return node
