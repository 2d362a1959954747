"""The states of incremental profiles. They are a cache: without them, the next run reads the whole table."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from lupa_dist.arrays import from_ipc, to_ipc
from lupa_dist.errors import ErrorAlmacen
from lupa_dist.store.runs import Store
from lupa_dist.store.schemas import STATES

_PART_BYTES = 8 << 20


def state_rows(header: Mapping[str, Any], states: Sequence[bytes], valued: Sequence[str]) -> pd.DataFrame:
    """A header in JSON, then the states in parts that fit a message. They hold values of the columns `valued`."""
    data = to_ipc(pa.table({"estado": pa.array(states, pa.large_binary())}))
    parts = [data[start : start + _PART_BYTES] for start in range(0, len(data), _PART_BYTES)]
    rows = [{"clase": "estados", "parte": number, "contenido": part} for number, part in enumerate(parts, 1)]
    first = {"clase": "cabecera", "parte": 0, "contenido": json.dumps(header).encode(), "columnas_con_valores": valued}
    return pd.DataFrame([first, *rows])


def read_header(store: Store, write: str) -> dict[str, Any]:
    header: dict[str, Any] = json.loads(_content(store, write, "cabecera"))
    return header


def read_states(store: Store, write: str) -> list[bytes]:
    return list(from_ipc(_content(store, write, "estados")).column(0).to_pylist())


def _content(store: Store, write: str, kind: str) -> bytes:
    rows = store.read(STATES, ["parte", "contenido"], {"escritura": [write], "clase": [kind]})
    if rows.empty:
        raise ErrorAlmacen(f"{store.location} no longer holds those states.")
    return b"".join(rows.sort_values("parte")["contenido"])


def purge(store: Store, name: str, protected: Collection[str]) -> None:
    """Erase, from the files too, the states of a table that hold values of these columns."""
    if protected:
        headers = store.read(STATES, ["escritura", "columnas_con_valores"], {"nombre": [name], "clase": ["cabecera"]})
        erase(store, [write for write, held in headers.to_numpy() if not set(json.loads(held)).isdisjoint(protected)])


def erase(store: Store, writes: Sequence[str]) -> None:
    if writes:
        store.backend.delete(STATES, writes)
        store.backend.vacuum(STATES)
