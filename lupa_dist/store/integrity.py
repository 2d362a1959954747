"""Telling a store that lost a table from one that never had it. Writing to the first would hide what it still holds."""

from __future__ import annotations

import pandas as pd

from lupa_dist.engine.store_tables import Damaged, StoreTables
from lupa_dist.store.schemas import RESULT_TABLES, RUNS, StoreTable

EVIDENCE = ["escritura", "tipo", "columnas", "n_errores", "n_sospechosos", "n_no_evaluados"]
"""The columns of `corridas` that tell which tables a run wrote to."""

_WRITTEN_BY: dict[str, tuple[str, tuple[str, ...] | None]] = {
    "metricas": ("perfil", ("columnas",)),
    "hallazgos": ("perfil", ("n_errores", "n_sospechosos")),
    "cobertura": ("perfil", ("n_no_evaluados",)),
    "particiones": ("perfil", ()),
    "incidentes": ("vigilancia", ("n_errores", "n_sospechosos")),
    "historico": ("evaluacion", None),
    "catalogo_tablas": ("catalogo", None),
    "catalogo_campos": ("catalogo", None),
}
"""The kind of run that writes to each table, and the counts that show that one did; None if all do."""


def unlisted_writes(backend: StoreTables, table: StoreTable) -> set[str]:
    found = backend.unlisted(table, ["escritura"])
    return set() if found is None else set(found.column(0).unique().drop_null().to_pylist())


def check_new(backend: StoreTables) -> None:
    """For a place with no `corridas`. That table is made first, so no other and no run can be there without it."""
    traces = unlisted_writes(backend, RUNS) or any(backend.exists(table) for table in RESULT_TABLES)
    # Another process may have made the store meanwhile.
    if traces and not backend.exists(RUNS):
        raise Damaged.of(backend.location, RUNS, "table")


def check_table(backend: StoreTables, table: StoreTable, runs: pd.DataFrame) -> None:
    """Raise if the table is gone though some of these finished runs wrote to it."""
    kind, counts = _WRITTEN_BY.get(table.name, (None, ()))
    runs = runs[runs["tipo"] == kind]
    if runs.empty or backend.exists(table):
        return
    surely = counts is None or any(runs[name].sum() for name in counts)
    if surely or not unlisted_writes(backend, table).isdisjoint(runs["escritura"]):
        raise Damaged.of(backend.location, table, "table")
