"""The life of incidents: new once, open while some of their signals remain, then resolved."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from lupa_dist.monitor.baseline import ROWS
from lupa_dist.monitor.signals import ABSENT, ALIKE, KEY_KINDS, RULE, SCHEMA_KINDS, VOLUME_KINDS, Signal, same_cause
from lupa_dist.profiling.expected import WINDOW

Row = dict[str, Any]

NEW_NORMAL = 7
"""The loads after which an accepted incident is the past, and what came before it no longer is."""


@dataclass(repr=False)
class Incident:
    id: str
    cause: dict[str, Any]
    units: dict[str, Row]
    """What each of its loads shows, masked. For the schema and the rules, the units are columns and rules."""
    opened: str
    accepted: str | None = None
    """The reason."""
    span: list[str] = field(default_factory=list)
    """The latest loads that it has had, mended or not."""

    @property
    def kind(self) -> str:
        return str(self.cause["kind"])

    @property
    def is_of_loads(self) -> bool:
        return self.kind not in (*SCHEMA_KINDS, RULE)

    @property
    def spoilt(self) -> list[str]:
        """The columns in which its loads are no past to others."""
        if self.kind in (ABSENT, *KEY_KINDS):
            return []
        return [*self.cause["columns"], *([ROWS] if self.kind in VOLUME_KINDS else [])]


@dataclass(repr=False)
class Ledger:
    """The incidents of one table during one run."""

    incidents: list[Incident]
    seed: str
    """Sets apart the ids of this run."""
    now: str
    new: set[str] = field(default_factory=set)
    dropped: dict[str, dict[str, Row]] = field(default_factory=dict)
    """By incident, the units that were mended in this run."""

    def holding(self, unit: str, signal: Signal) -> Incident | None:
        """An accepted incident covers only what is as bad as what was accepted."""
        held = (each for each in self.incidents if unit in each.units or unit in self.dropped.get(each.id, ()))
        return next(
            (
                e
                for e in held
                if same_cause(e.cause, signal.cause(), of_like_size=bool(e.accepted)) or self._is_unit(e, signal)
            ),
            None,
        )

    @staticmethod
    def _is_unit(incident: Incident, signal: Signal) -> bool:
        is_worse = incident.accepted and (signal.size or 0) > ALIKE * (incident.cause["size"] or math.inf)
        return not incident.is_of_loads and incident.kind == signal.kind and not is_worse

    def clear(self, units: Collection[str], which: Callable[[Incident], bool]) -> None:
        """Take these units for mended, unless they are recorded again."""
        for incident in filter(which, self.incidents):
            for unit in [unit for unit in incident.units if unit in units]:
                self.dropped.setdefault(incident.id, {})[unit] = incident.units.pop(unit)

    def record(self, unit: str, signal: Signal, row: Row, neighbours: Collection[str] = ()) -> Incident:
        """A signal joins the incident of its unit, of the load beside it, or of its commit in this run."""
        cause = signal.cause()

        def continues(incident: Incident) -> bool:
            units = {**self.dropped.get(incident.id, {}), **incident.units}
            is_same_commit = incident.id in self.new and (
                signal.kind in KEY_KINDS or any(each["version"] == row["version"] for each in units.values())
            )
            if not incident.is_of_loads:
                return is_same_commit and incident.kind == signal.kind != RULE
            is_known = incident.accepted and signal.values and set(signal.values) <= set(incident.cause["values"])
            is_beside = not units.keys().isdisjoint(neighbours) and not (incident.accepted and signal.kind in KEY_KINDS)
            return bool(is_same_commit or is_known or is_beside) and same_cause(
                incident.cause, cause, of_like_size=True
            )

        incident = self.holding(unit, signal) or next(filter(continues, self.incidents), None)
        if incident is None:
            digest = hashlib.sha256(json.dumps([self.seed, len(self.new), signal.kind, signal.columns]).encode())
            self.incidents.append(incident := Incident(digest.hexdigest()[:12], cause, {}, self.now))
            self.new.add(incident.id)
        if incident.kind == RULE and not incident.accepted:
            incident.cause = cause
        incident.units[unit] = row
        incident.span = [*(each for each in incident.span if each != unit), unit][-WINDOW:]
        return incident
