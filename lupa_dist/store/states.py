"""The states of incremental profiles. They are a cache: without them, the next run reads the whole table."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa

from lupa_dist.arrays import from_ipc, to_ipc
from lupa_dist.engine.store_tables import Damaged
from lupa_dist.errors import AvisoLupa, ErrorAlmacen
from lupa_dist.store.integrity import unlisted_writes
from lupa_dist.store.runs import Store
from lupa_dist.store.schemas import STATES, as_frame

T = TypeVar("T")

WITH_STATES = ("completo", "anexado", "por_particion")
"""The values of `modo` of the runs that store states."""

_PART_BYTES = 8 << 20


def state_rows(
    header: Mapping[str, Any],
    states: Sequence[bytes],
    valued: Sequence[str],
    groups: Mapping[int, Sequence[bytes]] | None = None,
) -> pd.DataFrame:
    """A header in JSON, then the states in parts that fit a message. They hold values of the columns `valued`.

    `groups` are further states that can be read apart. Under `base`, a header may name a run whose states it needs.
    """
    rows = []
    for kind, some in {"estados": states, **{_group(n): each for n, each in (groups or {}).items()}}.items():
        data = to_ipc(pa.table({"estado": pa.array(some, pa.large_binary())}))
        parts = [data[start : start + _PART_BYTES] for start in range(0, len(data), _PART_BYTES)]
        rows += [{"clase": kind, "parte": number, "contenido": part} for number, part in enumerate(parts, 1)]
    first = {"clase": "cabecera", "parte": 0, "contenido": json.dumps(header).encode(), "columnas_con_valores": valued}
    return pd.DataFrame([first, *rows])


def read_header(store: Store, write: str) -> dict[str, Any]:
    header: dict[str, Any] = json.loads(_contents(store, write, ["cabecera"])[0])
    return header


def read_states(store: Store, write: str) -> list[bytes]:
    return _unpacked(_contents(store, write, ["estados"])[0])


def read_groups(store: Store, write: str, numbers: Sequence[int]) -> dict[int, list[bytes]]:
    return dict(zip(numbers, map(_unpacked, _contents(store, write, [_group(n) for n in numbers])), strict=True))


def bases_of(store: Store, writes: Collection[str]) -> set[str]:
    """The earlier runs whose states these need."""
    if not writes:
        return set()
    headers = store.read(STATES, ["contenido"], {"escritura": sorted(writes), "clase": ["cabecera"]})["contenido"]
    return {base for header in headers if (base := json.loads(header).get("base"))}


def _group(number: int) -> str:
    return f"grupo_{number}"


def _unpacked(data: bytes) -> list[bytes]:
    return list(from_ipc(data).column(0).to_pylist())


def _contents(store: Store, write: str, kinds: Sequence[str]) -> list[bytes]:
    rows = store.read(STATES, ["clase", "parte", "contenido"], {"escritura": [write], "clase": list(kinds)})
    found = {kind: b"".join(parts) for kind, parts in rows.sort_values("parte").groupby("clase")["contenido"]}
    if len(found) < len(kinds):
        raise ErrorAlmacen(f"{store.location} no longer holds those states.")
    return [found[kind] for kind in kinds]


def purge(store: Store, name: str, protected: Collection[str], columns: Collection[str]) -> None:
    """Erase, from the files too, the states of a table that hold values of its protected columns.

    A column that is no longer among `columns` may be one of those under an earlier name.
    """
    if not protected:
        return
    wanted, where = ["escritura", "columnas_con_valores"], {"nombre": [name], "clase": ["cabecera"]}
    headers = mending(store, lambda: store.read(STATES, wanted, where)).to_numpy().tolist()
    # A writer that died, or an erasure that did not finish, leaves files that the log does not list.
    if (unlisted := store.backend.unlisted(STATES, [*wanted, *where])) is not None:
        rows = as_frame(unlisted)
        headers += rows[(rows["nombre"] == name) & (rows["clase"] == "cabecera")][wanted].to_numpy().tolist()
    harmless = set(columns) - set(protected)
    erase(store, sorted({write for write, held in headers if not harmless.issuperset(json.loads(held))}))


def erase(store: Store, writes: Sequence[str]) -> None:
    """Remove the states of these writes, and look in the table's files to see that they are gone."""
    if not writes:
        return
    mending(store, lambda: store.backend.erase(STATES, writes))
    listed = mending(store, lambda: store.backend.writes(STATES)) or set()
    if not (listed | unlisted_writes(store.backend, STATES)).isdisjoint(writes):
        raise ErrorAlmacen(
            f"Earlier states, which hold values of the data, are still in the files of estados in {store.location}. "
            "Allow files to be deleted there and run again, or delete that table, which is only a cache."
        )


def mending(store: Store, action: Callable[[], T]) -> T:
    """Run an action on `estados`. If the table lost a file, empty it first: what that file held cannot be known."""
    # The first failure may be only another writer's erasure.
    for _ in range(2):
        try:
            return action()
        except Damaged as error:
            if error.damage in ("table", "log"):
                raise
    store.backend.erase(STATES, None)
    warnings.warn(
        f"A data file of estados in the store {store.location} was missing or corrupt, so that cache was emptied. "
        "Each table's next incremental run reads it whole.",
        AvisoLupa,
        stacklevel=2,
    )
    return action()
