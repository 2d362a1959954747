"""The state of each watched table, and what there is to tell of them all, most urgent first."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from lupa_dist.lazy import lazy
from lupa_dist.messages import Language, Text
from lupa_dist.monitor.result import Vigilancia
from lupa_dist.results.shown import Shown
from lupa_dist.results.tables import layout, plain, table

TOPICS = ("nuevos", "reglas", "atrasadas", "fallos", "abiertos", "hallazgos", "demoradas", "resueltos")
URGENT = TOPICS[:3]
STATES = ("fallida", "error", "sospechoso", "ok")
_BY_KIND = {"regla": "reglas", "carga_atrasada": "atrasadas"}
_BY_STATE = {"nuevo": "nuevos", "abierto": "abiertos", "resuelto": "resueltos"}
_OF_TABLES = ("atrasadas", "fallos", "demoradas")


@dataclass(frozen=True)
class News:
    """One thing to tell of a table. Its text is masked already."""

    table: str
    topic: str
    severity: str
    text: str
    incident: dict[str, Any] | None = None


@dataclass(frozen=True, repr=False)
class TableState:
    name: str
    watch: Vigilancia | None = None
    notes: tuple[News, ...] = ()
    """What is known of it besides its incidents."""
    rows: int | None = None

    @lazy
    def news(self) -> list[News]:
        found = list(self.notes)
        for row in plain(self.watch.incidentes) if self.watch else ():
            topic = _BY_STATE[row["estado"]]
            if topic == "resueltos":
                found.append(News(self.name, topic, "ok", row["descripcion"], row))
            else:
                found.append(
                    News(self.name, _BY_KIND.get(row["tipo"], topic), row["severidad"], row["descripcion"], row)
                )
        return sorted(found, key=lambda each: (TOPICS.index(each.topic), STATES.index(each.severity)))

    @property
    def state(self) -> str:
        if any(each.topic == "fallos" for each in self.notes):
            return "fallida"
        return min((each.severity for each in self.news), key=STATES.index, default="ok")

    def count(self, *topics: str) -> int:
        return sum(each.topic in topics for each in self.news)


@dataclass(repr=False, eq=False)
class TableStates(Shown):
    tables: list[TableState]
    """Worst first."""
    language: Language
    errors: list[str] = field(default_factory=list)
    """What failed besides a table."""

    def __post_init__(self) -> None:
        self.tables = sorted(self.tables, key=lambda each: (STATES.index(each.state), -each.count(*URGENT)))

    @property
    def state(self) -> str:
        return "fallida" if self.errors else self.tables[0].state if self.tables else "ok"

    def topics(self) -> dict[str, list[News]]:
        """Those that have something to tell, each with its gravest first."""
        news = sorted((each for state in self.tables for each in state.news), key=lambda e: STATES.index(e.severity))
        return {topic: found for topic in TOPICS if (found := [each for each in news if each.topic == topic])}

    def counts(self) -> dict[str, int]:
        return {
            topic: len({each.table for each in news}) if topic in _OF_TABLES else len(news)
            for topic, news in self.topics().items()
        }

    def heading(self, topic: str) -> str:
        return Text(f"novedades.{topic}", n=self.counts()[topic]).render(self.language)

    def headline(self, topics: tuple[str, ...] = TOPICS) -> str:
        return ", ".join(self.heading(topic) for topic in self.counts() if topic in topics)

    def frame(self) -> pd.DataFrame:
        counted = {"incidentes_nuevos": "nuevos", "incidentes_abiertos": "abiertos", "reglas_fallidas": "reglas"}
        rows = [
            {"tabla": each.name, "estado": each.state, "vigilada": each.watch is not None}
            | {name: each.count(topic) if each.watch else None for name, topic in counted.items()}
            | {"atrasada": each.count("atrasadas") > 0}
            for each in self.tables
        ]
        return table(rows, layout(f"tabla estado vigilada:flag {':count '.join(counted)}:count atrasada:flag"))
