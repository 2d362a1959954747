"""What one run of the watch found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from lupa_dist.messages import Text
from lupa_dist.results.shown import Shown
from lupa_dist.results.tables import layout, plain
from lupa_dist.store.schemas import INCIDENTS

_LISTS_AND_DATES = ("json", "instant")
INCIDENT_LAYOUT = {n: "text" if kind in _LISTS_AND_DATES else kind for n, kind in layout(INCIDENTS.declared).items()}
LOAD_LAYOUT = layout("particion version:count operacion filas:count completa:flag n_incidentes:count")
SERIES_LAYOUT = layout("particion columna metrica valor:real esperado:real esperado_desde:real esperado_hasta:real")
COVERAGE_LAYOUT = layout("diagnostico columna motivo")


@dataclass(repr=False, eq=False)
class Vigilancia(Shown):
    """The incidents of a table after one run of `vigilar`."""

    incidentes: pd.DataFrame
    """Those that are new, still open, or resolved since the last run."""
    cargas: pd.DataFrame
    """The loads that this run judged."""
    series: pd.DataFrame
    """The rows of the latest loads, and the nulls of the columns with incidents, each with its expected band."""
    cobertura: pd.DataFrame
    """What could not be checked, and why."""
    meta: dict[str, Any]

    @property
    def nuevos(self) -> pd.DataFrame:
        return self.incidentes[self.incidentes["estado"] == "nuevo"]

    @property
    def abiertos(self) -> pd.DataFrame:
        """New or still open."""
        return self.incidentes[self.incidentes["estado"] != "resuelto"]

    def resumen(self) -> str:
        counts = {state: int((self.incidentes["estado"] == state).sum()) for state in ("nuevo", "abierto", "resuelto")}
        return Text("vigilancia.resumen", cargas=len(self.cargas), **counts).render(self.meta["idioma"])

    def a_json(self) -> dict[str, Any]:
        result: dict[str, Any] = plain(self)
        return result

    def __repr__(self) -> str:
        lines = [f"  {row['estado']}, {row['severidad']}: {row['descripcion']}" for row in plain(self.abiertos[:10])]
        return "\n".join([f"<Vigilancia {self.meta['nombre']}. {self.resumen()}>", *lines])
