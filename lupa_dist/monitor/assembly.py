"""The tables and the scope of a `Vigilancia`."""

from __future__ import annotations

import uuid
from typing import Any

from lupa_dist.messages import Text
from lupa_dist.monitor.measures import MOST_LOADS
from lupa_dist.monitor.result import COVERAGE_LAYOUT, INCIDENT_LAYOUT, LOAD_LAYOUT, SERIES_LAYOUT, Vigilancia
from lupa_dist.monitor.series import recent_series
from lupa_dist.monitor.watch import Watch
from lupa_dist.results.tables import table


def assemble(watch: Watch, name: str, incidents: list[dict[str, Any]]) -> Vigilancia:
    refresh, reader = watch.refresh, watch.refresh.reader
    origin, options, setup = refresh.watched.table.origin, reader.layout.options, reader.setup
    gaps: list[tuple[str, str | None, Text]] = [(kind, None, why) for kind, why in watch.gaps]
    gaps += [
        ("valores", label, Text("vigilancia.cobertura.protegida"))
        for label in reader.layout.labels
        if label in reader.hidden
    ]
    gaps += [("columna", label, Text("vigilancia.cobertura.ilegible")) for label in sorted(reader.unreadable)]
    gaps += [("lectura", None, Text("vigilancia.cobertura.lineas", n=reader.lost_lines))] * bool(reader.lost_lines)
    gaps += [("cargas", None, Text("vigilancia.cobertura.antiguas", n=MOST_LOADS))] * (len(refresh.loads) >= MOST_LOADS)
    if future := [
        each.label
        for each in refresh.loads.values()
        if watch.has_calendar and each.series == "por" and each.time > watch.now and each.stage != "gone"
    ]:
        gaps.append(("cargas", None, Text("vigilancia.cobertura.futuras", n=len(future), carga=min(future))))
    loads = [
        {"particion": each.label, "filas": each.figures.rows, "completa": each.stage == "judged"}
        | dict(zip(("version", "operacion"), each.commit or (), strict=False))
        | {"n_incidentes": sum(each.label in incident.units for incident in watch.ledger.incidents)}
        for each in watch.judged
    ]
    held = [each for each in refresh.loads.values() if each.stage != "gone"]
    meta = {
        "nombre": name,
        "corrida": options.corrida or uuid.uuid4().hex,
        "fecha_hora": refresh.now.isoformat(),
        "idioma": options.idioma,
        "motor": refresh.watched.table.engine,
        "origen": reader.protection.folder(origin.location),
        "version_origen": origin.version,
        "por": list(setup.by),
        "segmentos": list(setup.segments),
        "ultima_carga": next((each.label for each in reversed(watch.loads) if each.stage != "gone"), None),
        "n_cargas": len(watch.loads),
        "filas": sum(each.figures.rows for each in held) if setup.by and len(held) < MOST_LOADS else origin.rows,
        "filas_leidas": reader.rows_read,
        "n_pasadas": reader.passes,
        "modo": "completo" if refresh.whole_because else "anexado",
        "motivo": (refresh.whole_because or Text("vigilancia.lectura.parcial")).render(options.idioma),
    }
    coverage = (
        {"diagnostico": kind, "columna": label, "motivo": why.render(options.idioma)} for kind, label, why in gaps
    )
    return Vigilancia(
        table(incidents, INCIDENT_LAYOUT),
        table(loads, LOAD_LAYOUT),
        table(recent_series(watch), SERIES_LAYOUT),
        table(coverage, COVERAGE_LAYOUT),
        meta,
    )
