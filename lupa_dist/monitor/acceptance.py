"""Accepting an incident. It is a run of its own, which the next run of the watch takes up."""

from __future__ import annotations

import datetime
import json
import uuid

import pandas as pd

from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.monitor.memory import ACCEPTANCE, KIND
from lupa_dist.monitor.result import INCIDENT_LAYOUT
from lupa_dist.privacy.protection import Protection
from lupa_dist.store import Store, StoredRun
from lupa_dist.store.schemas import INCIDENTS


def accept_incident(store: Store, incident_id: str, reason: str, name: str | None) -> pd.DataFrame:
    """Store that an open incident is accepted, and give its row."""
    if not isinstance(reason, str) or not reason.strip():
        raise ErrorOpcion("motivo: say why the incident is accepted.")
    runs = store.named(KIND, name) if name else store.runs(KIND)
    latest = runs.sort_values("guardado").drop_duplicates("nombre", keep="last")
    rows = store.rows(INCIDENTS, latest)
    rows = rows[rows["estado"] != "resuelto"]
    if (found := rows[rows["id_incidente"] == incident_id]).empty:
        raise ErrorOpcion(
            f"{store.location} has no open incident {incident_id!r}. {did_you_mean(incident_id, rows['id_incidente'])}"
        )
    row = found.drop(columns="fecha").assign(estado="resuelto", motivo_aceptacion=Protection().text(reason.strip()))
    row["columnas"] = [json.loads(each) for each in row["columnas"]]
    now = datetime.datetime.now(datetime.UTC)
    store.prepare().save(
        StoredRun(ACCEPTANCE, row["nombre"].iloc[0], uuid.uuid4().hex, now, {INCIDENTS: row}, fresh_id=True)
    )
    return row[["nombre", *INCIDENT_LAYOUT]].reset_index(drop=True)
