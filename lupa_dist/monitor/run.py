"""From a table and its store to a `Vigilancia`, and to the run that stores it."""

from __future__ import annotations

import datetime
import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.history.incremental import digest_of
from lupa_dist.messages import Text
from lupa_dist.monitor import result, schema
from lupa_dist.monitor.incidents import Ledger
from lupa_dist.monitor.judge import Judge
from lupa_dist.monitor.measures import MOST_LOADS
from lupa_dist.monitor.memory import ACCEPTANCE, KIND, Cache, Record, acceptances, last_cache, last_record
from lupa_dist.monitor.options import WatchOptions
from lupa_dist.monitor.reading import LoadReader
from lupa_dist.monitor.refresh import Refresh, Watched
from lupa_dist.monitor.series import recent_series
from lupa_dist.monitor.setup import check_columns
from lupa_dist.monitor.signals import RULE, SCHEMA_KINDS, Signal
from lupa_dist.monitor.watch import Watch
from lupa_dist.monitor.wording import Wording
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.layout import Layout
from lupa_dist.profiling.run import Bars
from lupa_dist.results.tables import table
from lupa_dist.store import Store, StoredRun
from lupa_dist.store.runs import save_once
from lupa_dist.store.schemas import INCIDENTS, STATES
from lupa_dist.store.states import purge

_NOT_MEASURING = {"nombre", "corrida", "fecha", "idioma", "columnas_personales", "validadores_personales"}


@dataclass(frozen=True, repr=False)
class Outcome:
    """Judging and storing are apart, for time limits."""

    result: result.Vigilancia
    run: StoredRun
    hidden: set[str]
    columns: list[str]

    def save(self, store: Store) -> None:
        purge(store, self.run.name, self.hidden, self.columns)
        save_once(store, self.run)


def watch_table(
    watched: Watched,
    layout: Layout,
    options: WatchOptions,
    store: Store,
    name: str,
    rules: Mapping[str, Signal] | None,
    progress: Bars,
) -> Outcome:
    """`rules` are those that fail, by name; None if there is no model."""
    check_columns(layout, options)
    now = options.ahora or datetime.datetime.now(datetime.UTC)
    record, write = last_record(store, name)
    measuring = {key: value for key, value in layout.options if key not in _NOT_MEASURING}
    identity = digest_of([measuring, options.por, options.segmentos, sorted(layout.options.columnas_personales)])
    current = schema.schema_of(layout, is_declared=watched.log is not None)
    lifted = set(layout.options.columnas_no_personales if layout.options.proteger_datos_personales else current)
    reader = LoadReader(layout, options, progress, set(record.hidden) - lifted)
    refresh = _refreshed(watched, reader, record, last_cache(store, write, identity), current, now)

    ledger = Ledger(record.incidents, f"{name} {record.runs}", now.isoformat())
    wording = Wording(reader.protection, layout.options.idioma, reader.setup.by, reader.setup.form != "value")
    reasons = acceptances(store, name) if record.incidents else {}
    just_accepted = {each.id for each in record.incidents if each.id in reasons and not each.accepted}
    expected = record.schema or current
    for incident in record.incidents:
        wording.mask(incident, reader.hidden - set(record.hidden))
        incident.accepted = reasons.get(incident.id)
        if incident.accepted and incident.kind in SCHEMA_KINDS:
            expected = schema.accept(expected, current, [n for row in incident.units.values() for n in row["columnas"]])
    changed = [refresh.loads[label].time for label, before in refresh.before.items() if before is None]
    added = (label for label in current if label not in expected and label not in record.first_loads)
    first_loads = record.first_loads | dict.fromkeys(added, min(changed, default=(record.latest or 0) + 1))

    watch = Watch(
        refresh, ledger, Judge(reader.setup, reader.hidden, tuple(f.name for f in layout.key), first_loads), wording
    )
    watch.run()
    changes = [(each.version, each.operation) for each in refresh.commits if each.effect != "none"] or [
        (each.version, each.operation) for each in refresh.commits
    ]
    commit = changes[0] if len(changes) == 1 and record.runs else None
    watch.judge_table(schema.schema_signals(expected, current), SCHEMA_KINDS, commit)
    if rules is not None:
        watch.judge_table(rules, (RULE,), commit)

    found = _result(watch, name, wording.incidents(ledger, just_accepted))
    head = next(watched.log.commits(), None) if watched.log else None
    expected = {label: current.get(label, kind) if kind == schema.UNKNOWN else kind for label, kind in expected.items()}
    kept = Record(
        [each for each in ledger.incidents if each.units],
        *(expected, first_loads, sorted(reader.hidden), record.runs + 1, watch.now),
        watch.loads[-1].time if watch.loads else None,
        *((watched.log.id, head.version, head.moment.isoformat()) if watched.log and head else (None, None, "")),
    )
    cache = Cache(identity, reader.setup, current, list(refresh.loads.values()))
    tables = {STATES: cache.rows(sorted(current.keys() - reader.hidden)), INCIDENTS: _storable(found.incidentes)}
    severities = found.abiertos["severidad"].tolist()
    summary = {key: found.meta[key] for key in ("motor", "origen", "version_origen", "filas_leidas", "modo")}
    summary |= {"filas": found.meta["filas"], "columnas": len(current), "n_no_evaluados": len(found.cobertura)}
    summary |= {"n_errores": severities.count("error"), "n_sospechosos": severities.count("sospechoso")}
    tables = {each: rows for each, rows in tables.items() if len(rows)}
    run = StoredRun(
        KIND, name, found.meta["corrida"], now, tables, summary, kept.document(), not layout.options.corrida
    )
    return Outcome(found, run, reader.hidden, list(current))


def _refreshed(
    watched: Watched,
    reader: LoadReader,
    record: Record,
    cache: Cache | None,
    current: dict[str, str],
    now: datetime.datetime,
) -> Refresh:
    """The table is learned anew if what names its loads has changed, or if it had no rows to learn from."""
    retyped = schema.retyped(cache.schema, current) if cache else []
    if (
        cache
        and cache.loads
        and cache.setup.columns
        and all(name in current and name not in retyped for name in cache.setup.by)
    ):
        columns = {name: each for name, each in cache.setup.columns.items() if name not in retyped}
        reader.setup = replace(cache.setup, columns=columns)
        loads = {load.label: load for load in cache.loads}
        refresh = Refresh(
            watched, reader, record, loads, now, False, bool(retyped or current.keys() - cache.schema.keys())
        )
    else:
        files = [part.file or "" for part in watched.table.origin.parts[:1]]
        in_folders = [name for name in current if any(f"/{name}=" in file for file in files)]
        reader.learn(watched.table, watched.log.partition_columns if watched.log else in_folders)
        refresh = Refresh(watched, reader, record, {}, now, True, False)
    refresh.run()
    if reader.options.segmentos is None and reader.setup.segments != (cache and cache.setup.segments):
        # A column with one value in each load, such as its month, has no segments.
        sizes = [each.figures.counts for each in refresh.loads.values()]
        varied = tuple(name for name in reader.setup.segments if any(len(of("values", name) or ()) > 1 for of in sizes))
        reader.setup = replace(reader.setup, segments=varied)
    for load in refresh.loads.values() if reader.hidden - set(record.hidden) else ():
        load.figures = load.figures.without_values_of(reader.hidden)
    return refresh


def _result(watch: Watch, name: str, incidents: list[dict[str, Any]]) -> result.Vigilancia:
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
    return result.Vigilancia(
        table(incidents, result.INCIDENT_LAYOUT),
        table(loads, result.LOAD_LAYOUT),
        table(recent_series(watch), result.SERIES_LAYOUT),
        table(coverage, result.COVERAGE_LAYOUT),
        meta,
    )


def _storable(incidents: Any) -> Any:
    return incidents.assign(desde=[datetime.datetime.fromisoformat(each) for each in incidents["desde"]])


def accept_incident(store: Store, incident_id: str, reason: str, name: str | None) -> Any:
    """Store that an open incident is accepted, and give its row."""
    if not isinstance(reason, str) or not reason.strip():
        raise ErrorOpcion("motivo: say why the incident is accepted.")
    runs = store.named(KIND, name) if name else store.runs(KIND)
    latest = runs.sort_values("guardado").drop_duplicates("nombre", keep="last")
    rows = (
        store.rows(INCIDENTS, latest) if len(latest) else store.read(INCIDENTS, list(INCIDENTS.kinds), {"nombre": [""]})
    )
    rows = rows[rows["estado"] != "resuelto"]
    if (found := rows[rows["id_incidente"] == incident_id]).empty:
        raise ErrorOpcion(
            f"{store.location} has no open incident {incident_id!r}. {did_you_mean(incident_id, rows['id_incidente'])}"
        )
    row = found.drop(columns="fecha").assign(estado="resuelto", motivo_aceptacion=Protection().text(reason.strip()))
    row["columnas"] = [json.loads(each) for each in row["columnas"]]
    now = datetime.datetime.now(datetime.UTC)
    store.prepare().save(
        StoredRun(ACCEPTANCE, row["nombre"].iloc[0], uuid.uuid4().hex, now, {INCIDENTS: row}, fresh_id=True)
    )
    return row[["nombre", *result.INCIDENT_LAYOUT]].reset_index(drop=True)
