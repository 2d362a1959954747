"""What a catalogue job did."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from lupa_dist.messages import Text
from lupa_dist.results.shown import Shown

FAILURES = ("fallida", "tiempo_agotado")
LISTED = ["tabla", "estado", "n_filas", "dias_desde_actualizacion", "salud_publicacion", "motivo"]
"""What a notice or the terminal tells of each table."""


@dataclass(repr=False, eq=False)
class Catalogo(Shown):
    tablas: pd.DataFrame
    campos: pd.DataFrame
    meta: dict[str, Any]
    errores: list[str] = field(default_factory=list)
    """What failed besides a table: the store, the portal, the e-mail or the webhook."""

    @property
    def exito(self) -> bool:
        return not self.errores and not self.tablas["estado"].isin(FAILURES).any()

    @property
    def titulo(self) -> str:
        return f"{'SUCCESS' if self.exito else 'FAILED'}: {self.meta['nombre']}"

    def resumen(self) -> str:
        states = self.tablas["estado"].tolist()
        counts = {"perfiladas": states.count("perfilada"), "sin_cambios": states.count("sin_cambios")}
        failed = sum(map(states.count, FAILURES))
        return Text("catalogo.resumen", n=len(states), fallidas=failed, **counts).render(self.meta["idioma"])

    def __repr__(self) -> str:
        return f"<Catalogo {self.titulo}. {self.resumen()}>"
