"""What a catalogue job did."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from lupa_dist.jobs.tables import FAILURES
from lupa_dist.messages import Text
from lupa_dist.monitor.result import Vigilancia
from lupa_dist.report.table_states import TOPICS, URGENT, TableState, TableStates
from lupa_dist.results.shown import Shown

LISTED = ["tabla", "estado", "n_filas", "dias_desde_actualizacion", "salud_publicacion", "motivo"]
"""What a notice or the terminal tells of each table."""

_IN_A_TITLE = tuple(topic for topic in TOPICS if topic not in ("fallos", "resueltos"))
_FAILING = {None: (), "error": ("error",), "sospechoso": ("error", "sospechoso")}


@dataclass(repr=False, eq=False)
class Catalogo(Shown):
    tablas: pd.DataFrame
    campos: pd.DataFrame
    meta: dict[str, Any]
    errores: list[str] = field(default_factory=list)
    """What failed besides a table: the store, the portal, the e-mail or the webhook."""
    _tables: list[TableState] = field(default_factory=list)

    @property
    def vigilancias(self) -> dict[str, Vigilancia]:
        """The result of `vigilar` for each watched table."""
        return {each.name: each.watch for each in self._tables if each.watch}

    @property
    def incidentes(self) -> pd.DataFrame:
        """Those of every table, with `tabla` in front."""
        parts = {name: each.incidentes for name, each in self.vigilancias.items()}
        if not parts:
            return pd.DataFrame({"tabla": []}, dtype=object)
        parts = {name: rows for name, rows in parts.items() if len(rows)} or parts
        return pd.concat(parts, names=["tabla"]).reset_index(0).reset_index(drop=True)

    @property
    def estados(self) -> pd.DataFrame:
        """A row for each table, worst first."""
        return self.states().frame()

    def states(self) -> TableStates:
        return TableStates(self._tables, self.meta["idioma"], self.errores)

    @property
    def exito(self) -> bool:
        """Whether the job did all its work, whatever it found."""
        return self.states().state != "fallida"

    @property
    def aprobado(self) -> bool:
        """Whether every rule held, and nothing is as grave as `fallar_en`."""
        failing = _FAILING[self.meta["fallar_en"]]
        news = (each for table in self._tables for each in table.news if each.topic != "fallos")
        return not any(e.severity in failing or (e.topic, e.severity) == ("reglas", "error") for e in news)

    @property
    def estado(self) -> str:
        states = self.states()
        if states.state in ("fallida", "ok"):
            return "FAILED" if states.state == "fallida" else "SUCCESS"
        return "ALERT" if states.counts().keys() & URGENT else "WARNING"

    @property
    def titulo(self) -> str:
        headline = self.states().headline(_IN_A_TITLE)
        return f"{self.estado}: {self.meta['nombre']}" + (f" ({headline})" if headline else "")

    def resumen(self) -> str:
        states = self.tablas["estado"].tolist()
        counts = {"perfiladas": states.count("perfilada"), "sin_cambios": states.count("sin_cambios")}
        failed = sum(map(states.count, FAILURES))
        told = [Text("catalogo.resumen", n=len(states), fallidas=failed, **counts)]
        if unwatched := sum(each.state == "fallida" for each in self._tables) - failed:
            told.append(Text("catalogo.no_vigiladas", n=unwatched))
        return " ".join(each.render(self.meta["idioma"]) for each in told)

    def _parts(self) -> dict[str, Any]:
        return {"estado": self.states(), "tablas": self.tablas, "campos": self.campos, "meta": self.meta}

    def __repr__(self) -> str:
        return f"<Catalogo {self.titulo}. {self.resumen()}>"
