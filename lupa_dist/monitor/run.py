"""From a table and its store to a `Vigilancia`, and to the run that stores it."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from lupa_dist.errors import ErrorOpcion
from lupa_dist.history.incremental import digest_of
from lupa_dist.messages import Text
from lupa_dist.monitor import result, schema
from lupa_dist.monitor.assembly import assemble
from lupa_dist.monitor.incidents import Ledger
from lupa_dist.monitor.judge import Judge
from lupa_dist.monitor.memory import KIND, Cache, Record, acceptances, last_cache, last_record
from lupa_dist.monitor.options import WatchOptions
from lupa_dist.monitor.reading import LoadReader
from lupa_dist.monitor.refresh import Refresh, Watched
from lupa_dist.monitor.setup import check_columns
from lupa_dist.monitor.signals import RULE, SCHEMA_KINDS, Signal
from lupa_dist.monitor.watch import Watch
from lupa_dist.monitor.wording import Wording
from lupa_dist.profile.layout import Layout
from lupa_dist.profiling.run import Bars
from lupa_dist.store import Store, StoredRun
from lupa_dist.store.runs import save_once
from lupa_dist.store.schemas import INCIDENTS, STATES
from lupa_dist.store.states import purge

_MEASURING = ("columnas", "excluir", "donde", "clave", "columnas_no_personales", "proteger_datos_personales")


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
    rules: Mapping[str, Signal] | ErrorOpcion | None,
    progress: Bars,
) -> Outcome:
    """`rules` are those that fail, by name, or why they do not fit the table; None if there is no model."""
    check_columns(layout, options)
    now = options.ahora or datetime.datetime.now(datetime.UTC)
    record, write = last_record(store, name)
    measuring = {name: getattr(layout.options, name) for name in _MEASURING}
    identity = digest_of([measuring, options.por, options.segmentos, sorted(layout.options.columnas_personales)])
    current = schema.schema_of(layout, is_declared=watched.log is not None)
    lifted = set(layout.options.columnas_no_personales if layout.options.proteger_datos_personales else current)
    reader = LoadReader(layout, options, progress, set(record.hidden) - lifted)
    cache = last_cache(store, write, identity)
    if cache:
        # A column with no value has no type of its own in a frame, or in a file written from one.
        current |= {n: cache.schema[n] for n in cache.setup.by if current.get(n) == schema.UNKNOWN}
    refresh = _refreshed(watched, reader, record, cache, current, now)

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

    known = cache.setup.columns if cache and not refresh.is_first else {}
    exposed = tuple(n for n, each in known.items() if each.has_values and n in reader.hidden - set(record.hidden))
    judge = Judge(reader.setup, reader.hidden, tuple(f.name for f in layout.key), first_loads, exposed)
    watch = Watch(refresh, ledger, judge, wording)
    watch.run()
    changes = [(each.version, each.operation) for each in refresh.commits if each.effect != "none"] or [
        (each.version, each.operation) for each in refresh.commits
    ]
    commit = changes[0] if len(changes) == 1 and record.runs else None
    altered = schema.schema_signals(expected, current)
    watch.judge_table(altered, SCHEMA_KINDS, commit)
    if isinstance(rules, ErrorOpcion):
        # A column that went or changed is the incident. Otherwise the rules are wrong.
        if not any(each.severity == "error" for each in altered.values()):
            raise rules
        watch.gaps.append((RULE, Text("vigilancia.cobertura.reglas", motivo=str(rules))))
    elif rules is not None:
        watch.judge_table(rules, (RULE,), commit)

    found = assemble(watch, name, wording.incidents(ledger, just_accepted))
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
    return refresh


def _storable(incidents: pd.DataFrame) -> pd.DataFrame:
    return incidents.assign(desde=[datetime.datetime.fromisoformat(each) for each in incidents["desde"]])
