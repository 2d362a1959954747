"""Profiles in the store."""

from __future__ import annotations

import dataclasses
import datetime
from collections.abc import Mapping

import pandas as pd

import lupa_dist.duplicates.result  # noqa: F401  A profile may hold one, whose class must be loaded.
from lupa_dist.results.profile import Perfil
from lupa_dist.store.runs import Store, StoredRun
from lupa_dist.store.schemas import COVERAGE, FINDINGS, METRICS, PARTITIONS, StoreTable

KIND = "perfil"
_PARTS = [field.name for field in dataclasses.fields(Perfil)]


def profile_run(
    profile: Perfil, *, fresh_id: bool = False, more: Mapping[StoreTable, pd.DataFrame] | None = None
) -> StoredRun:
    """A profile as a run. `more` are rows of other tables that stand or fall with it."""
    meta, findings = profile.meta, profile.hallazgos
    severities = findings["severidad"].tolist()
    tables = {METRICS: profile.metricas, FINDINGS: findings, COVERAGE: profile.cobertura_diagnosticos}
    if profile.particiones is not None:
        tables[PARTITIONS] = profile.particiones
    summary = {name: meta.get(name) for name in ("motor", "origen", "version_origen", "filas_leidas")} | {
        "universo": next(iter(profile.metricas["universo"]), None),
        "modo": meta.get("incremental", {}).get("modo"),
        "filas": profile.general["filas"],
        "columnas": profile.general["columnas"],
        "n_errores": severities.count("error"),
        "n_sospechosos": severities.count("sospechoso"),
        "n_no_evaluados": len(profile.cobertura_diagnosticos),
    }
    parts = {name: getattr(profile, name) for name in _PARTS}
    moment = datetime.datetime.fromisoformat(meta["fecha_hora"])
    return StoredRun(KIND, meta["nombre"], meta["corrida"], moment, tables | dict(more or {}), summary, parts, fresh_id)


def load_profile(store: Store, write: str) -> Perfil:
    """The profile of the run with this `escritura`."""
    return Perfil(**{name: part for name, part in store.document(write).items() if name in _PARTS})
