"""Signals and incidents as masked rows."""

from __future__ import annotations

from dataclasses import dataclass

from lupa_dist.messages import Language, Text
from lupa_dist.monitor.arrivals import MOST_MISSING
from lupa_dist.monitor.incidents import Incident, Ledger, Row
from lupa_dist.monitor.load_key import UNDATED, label_order
from lupa_dist.monitor.loads import Load
from lupa_dist.monitor.measures import NULL_SEGMENT
from lupa_dist.monitor.signals import LATE, Signal
from lupa_dist.privacy.protection import Protection
from lupa_dist.results.draft import SEVERITIES

STATES = ("nuevo", "abierto", "resuelto")


@dataclass(frozen=True)
class Wording:
    protection: Protection
    language: Language
    by: tuple[str, ...]
    is_dated: bool

    def of_load(self, signal: Signal, load: Load) -> Row:
        label = None if load.label == UNDATED else load.label
        if label and load.series == "por":
            where = Text(f"vigilancia.{'el_dia' if self.is_dated else 'en_carga'}", carga=label, por=self.by)
        else:
            where = Text(f"vigilancia.en_{load.series}" if label else "vigilancia.en_sin_fecha")
        return self._row(signal, load.commit, where) | {"particion": label}

    def of_table(self, signal: Signal, commit: tuple[int, str] | None) -> Row:
        return self._row(signal, commit, "")

    def _row(self, signal: Signal, commit: tuple[int, str] | None, where: Text | str) -> Row:
        quoted = signal.segment[:1] or signal.columns
        sentence = Text(signal.sentence.key, cuando=where, **signal.sentence.parameters)
        written = Text("vigilancia.escrita", version=commit[0], operacion=commit[1]) if commit else ""
        prose = self.protection if quoted else Protection(enabled=self.protection.enabled)
        low, high = signal.limits or (None, None)
        return {
            "severidad": signal.severity,
            "tipo": signal.kind,
            "columna": next(iter(signal.columns), None),
            "columnas": list(signal.columns),
            "particion": None,
            "segmento": self._segment(signal.segment),
            "version": commit[0] if commit else None,
            "commit": list(commit) if commit else None,
            "observado": signal.observed,
            "esperado": signal.expected,
            "esperado_desde": low,
            "esperado_hasta": high,
            "descripcion": prose.prose(
                Text("vigilancia.frase", frase=sentence, escrita=written), self.language, *quoted
            ),
        }

    def _segment(self, segment: tuple[str, ...] | list[str]) -> str | None:
        if not segment:
            return None
        values = ["null" if value == NULL_SEGMENT else value for value in segment[1:]]
        return f"{segment[0]}={','.join(self.protection.values(values, segment[0]))}"

    def mask(self, incident: Incident, columns: set[str]) -> None:
        """Rewrite an incident that may quote a column which has since become protected."""
        cause = incident.cause
        if columns.isdisjoint(cause["segment"][:1] or cause["columns"]):
            return
        segment, cause["segment"], cause["values"] = self._segment(cause["segment"]), cause["segment"][:1], []
        for row in incident.units.values():
            row |= {"segmento": segment, "descripcion": Text("vigilancia.protegido").render(self.language)}
            if incident.kind == "escala":
                row |= dict.fromkeys(("observado", "esperado", "esperado_desde", "esperado_hasta"))

    def incident(self, incident: Incident, state: str, units: dict[str, Row]) -> Row:
        """Its first unit speaks for it, with the worst severity of all."""
        ordered = [units[unit] for unit in (sorted(units, key=_unit_order) if incident.is_of_loads else units)]
        first, last = ordered[0], ordered[-1]
        row = first | {"severidad": max((each["severidad"] for each in ordered), key=SEVERITIES.index)}
        row["tipo"] = LATE if last["tipo"] == LATE else first["tipo"]
        row["columnas"] = list(dict.fromkeys(name for each in ordered for name in each["columnas"]))
        if len(ordered) > 1:
            more = {"n": len(ordered) - 1, "ultima": last["particion"], "columnas": list(units)[1:]}
            key = "muchas_cargas" if row["tipo"] == LATE and len(ordered) >= MOST_MISSING else "otras_cargas"
            text = Text(f"vigilancia.{key if incident.is_of_loads else 'otras_columnas'}", **more)
            row["descripcion"] += " " + text.render(self.language)
        own = {"id_incidente": incident.id, "estado": state, "desde": incident.opened}
        loads = {"n_cargas": len(ordered), "ultima_particion": last["particion"]} if incident.is_of_loads else {}
        return row | own | loads | {"motivo_aceptacion": incident.accepted}

    def incidents(self, ledger: Ledger, just_accepted: set[str]) -> list[Row]:
        """New, open and just resolved, in that order and worst first."""
        rows = []
        for each in (each for each in ledger.incidents if each.units or each.id not in ledger.new):
            if each.id in just_accepted or not (each.accepted or each.units):
                rows.append(self.incident(each, "resuelto", each.units or ledger.dropped[each.id]))
            elif not each.accepted:
                rows.append(self.incident(each, "nuevo" if each.id in ledger.new else "abierto", each.units))
        return sorted(rows, key=lambda row: (STATES.index(row["estado"]), -SEVERITIES.index(row["severidad"])))


def _unit_order(unit: str) -> tuple[int, str]:
    return label_order(unit.removeprefix("v"))
