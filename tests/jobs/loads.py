"""Daily loads of a small table, and a job that watches them."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
from deltalake import write_deltalake

FIRST = datetime.date(2026, 3, 1)


def write_days(path, counts, start=0, column="monto", null=False):
    days = np.repeat([FIRST + datetime.timedelta(start + n) for n in range(len(counts))], counts)
    amounts = pa.array(np.random.default_rng(start).normal(100, 10, len(days)), mask=np.full(len(days), null))
    rows = pa.table({"dia": pa.array(days), "id": np.arange(len(days)) + 1000 * start, column: amounts})
    write_deltalake(path, rows, mode="append")


def job(folder, tables, day, **more):
    """As run early on the morning after that day's load."""
    now = pd.Timestamp(FIRST, tz="UTC") + pd.Timedelta(days=day + 1, hours=6)
    entries = [{"tabla": str(folder / name), "por": "dia", **own} for name, own in tables.items()]
    options = {"diagnosticos": False, "fecha": now.isoformat()}
    return {"nombre": "noche", "almacen": str(folder / "almacen"), "tablas": entries, "opciones": options, **more}
