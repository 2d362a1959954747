"""A rule that may be proposed."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from lupa_dist.messages import Language, Text
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.proposing.margins import tolerated
from lupa_dist.quality.short_rules import ERROR, WARNING
from lupa_dist.quality.suggestions import READY, condition_of


def words(key: str, /, **parameters: object) -> Text:
    return Text(f"propuesta.{key}", **parameters)


@dataclass(frozen=True, eq=False, repr=False)
class Candidate:
    metric: str
    columns: tuple[str, ...]
    origin: str
    why: Text
    settings: dict[str, Any] = field(default_factory=dict)
    severity: str = WARNING
    tolerance: float = 0
    broken: float | None = None
    """If its tolerance follows the data, the worst share of rows that was seen to break it."""
    name: Text | None = None
    state: str = READY
    included: bool = True
    trial: Candidate | None = None
    """What is tried on the held-out rows in its place, since it has learnt from them."""
    tables: tuple[str, ...] = ()
    """The parent and the child of a reference."""

    @property
    def allowed(self) -> float:
        return self.tolerance if self.broken is None else tolerated(self.broken)

    def withheld(self, state: str) -> Candidate:
        return replace(self, state=state, included=False, settings={}, trial=None)

    def row(self, entity: str, language: Language) -> Record:
        tables = self.tables or (entity,)
        return {
            "prioridad": "alta" if self.severity == ERROR else "media" if self.allowed else "baja",
            "incluir": self.included,
            "metrica": self.metric,
            "entidad": tables[-1],
            "atributos": " + ".join(self.columns),
            "origen": self.origin,
            "justificacion": self.why.render(language),
            "estado": self.state,
            "configuracion": self.settings,
            "entidades_ligadas": list(tables),
            "atributos_ligados": list(self.columns),
            "condicion": condition_of(self.metric, self.allowed),
            "severidad": self.severity,
            "nombre": self.name and self.name.render(language),
        }
