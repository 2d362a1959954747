"""What one run leaves for the next.

The `Record` is the run's document, and lasts. The `Cache` holds values of the data, so it goes among the states, which
may be erased; the table is then read again.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from lupa_dist.errors import ErrorAlmacen
from lupa_dist.monitor.incidents import Incident
from lupa_dist.monitor.loads import Load
from lupa_dist.monitor.setup import Setup
from lupa_dist.states import codec
from lupa_dist.store import Store
from lupa_dist.store.document import newer_format
from lupa_dist.store.schemas import INCIDENTS
from lupa_dist.store.states import read_header, read_states, state_rows

KIND, ACCEPTANCE = "vigilancia", "aceptacion"
FORMAT_VERSION = 1


@dataclass(repr=False)
class Record:
    incidents: list[Incident] = field(default_factory=list)
    """Those that are open, and those accepted whose cause remains."""
    schema: dict[str, str] = field(default_factory=dict)
    """The columns that are expected, with their types."""
    first_loads: dict[str, float] = field(default_factory=dict)
    hidden: list[str] = field(default_factory=list)
    runs: int = 0
    now: float | None = None
    """The clock, in days since 1970."""
    latest: float | None = None
    """The time of the newest load that was judged."""
    table_id: str | None = None
    version: int | None = None
    committed: str = ""

    def document(self) -> dict[str, Any]:
        return {"version_formato": FORMAT_VERSION, "registro": asdict(self)}


@dataclass(repr=False)
class Cache:
    identity: str
    """Of the options that decide the figures."""
    setup: Setup
    schema: dict[str, str]
    loads: list[Load]

    def rows(self, valued: list[str]) -> pd.DataFrame:
        header = {"version_formato": FORMAT_VERSION, "identity": self.identity, "schema": self.schema}
        return state_rows(header, [codec.dumps(self.setup), codec.dumps(self.loads)], valued)


def last_record(store: Store, name: str) -> tuple[Record, str | None]:
    """With the `escritura` of its run."""
    runs = store.runs(KIND, name).sort_values("guardado")
    if runs.empty:
        return Record(), None
    document = store.document(write := runs["escritura"].iloc[-1])
    if document["version_formato"] > FORMAT_VERSION:
        raise newer_format(store.location, document["version_formato"], FORMAT_VERSION)
    fields = document["registro"]
    return Record(**fields | {"incidents": [Incident(**each) for each in fields["incidents"]]}), write


def acceptances(store: Store, name: str) -> dict[str, str]:
    """The reasons, by incident."""
    runs = store.runs(ACCEPTANCE, name)
    rows = store.rows(INCIDENTS, runs, ["id_incidente", "motivo_aceptacion"]) if len(runs) else None
    return {} if rows is None else dict(zip(rows["id_incidente"], rows["motivo_aceptacion"], strict=True))


def last_cache(store: Store, write: str | None, identity: str) -> Cache | None:
    try:
        header = read_header(store, write) if write else {}
        if (header.get("version_formato"), header.get("identity")) != (FORMAT_VERSION, identity) or not write:
            return None
        setup, loads = map(codec.loads, read_states(store, write))
    except ErrorAlmacen:
        return None
    return Cache(identity, setup, header["schema"], loads)
