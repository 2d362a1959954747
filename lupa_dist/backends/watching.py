"""From the arguments of a call to a run of the watch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lupa_dist.backends.call import Call
from lupa_dist.backends.models import MeasuringCall, measure_data, model_from
from lupa_dist.backends.stores import open_with_store
from lupa_dist.columns import fields_in
from lupa_dist.engine import Table
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import ErrorOpcion
from lupa_dist.io.options import ReadOptions
from lupa_dist.messages import Text
from lupa_dist.monitor.memory import KIND
from lupa_dist.monitor.options import OF_A_PROFILE, WatchOptions
from lupa_dist.monitor.refresh import Watched
from lupa_dist.monitor.result import Vigilancia
from lupa_dist.monitor.run import Outcome, watch_table
from lupa_dist.monitor.signals import RULE, Signal
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.options import OF_EVERY_CALL, ProfileOptions
from lupa_dist.quality.evaluation import default_profile, evaluate
from lupa_dist.quality.metrics import Modelo
from lupa_dist.quality.run_model import with_personal
from lupa_dist.quality.short_rules import ERROR
from lupa_dist.quality.unread import Allowances
from lupa_dist.store import Store
from lupa_dist.store.names import Unnamed

WATCHING = (ProfileOptions, WatchOptions)


def watching_call(keywords: Mapping[str, Any]) -> Call:
    if unused := sorted(keywords.keys() & set(ProfileOptions.model_fields) - set(OF_A_PROFILE)):
        raise ErrorOpcion(f"Option {unused[0]!r} is for perfilar. vigilar takes {', '.join(OF_A_PROFILE)}.")
    if keywords.get("almacen") is None:
        raise ErrorOpcion("vigilar keeps each table's past in a store. Give almacen, such as a folder.")
    return Call(keywords, *WATCHING)


def watch_data(data: Any, call: Call) -> Vigilancia:
    """`call` has `WATCHING` among its groups."""
    table, store = open_with_store(data, call[WatchOptions].almacen, call)
    outcome = judge_data(data, table, store, call)
    outcome.save(store)
    return outcome.result


def judge_data(data: Any, table: Table, store: Store, call: Call) -> Outcome:
    """Watch `table`, which is `data` opened. Nothing is written."""
    options, origin = call[ProfileOptions], table.origin
    model = None if (given := call[WatchOptions].modelo) is None else model_from(given, table)
    options = with_personal(options, model, fields_in(table.schema)) if model else options
    layout, name = Layout.read(table, options), options.nombre
    if not name and not (origin.name and origin.location):
        raise ErrorOpcion("A frame has no name to be stored under. Give nombre.")
    name = name or Unnamed(KIND, origin.name or "", origin.location or "", layout.labels).claim(
        store, options.corrida or ""
    )
    watched = Watched(table, call.delta_log(data, table), lambda n: call.beside(table).changed(version=n).open(data))
    rules = _failed_rules(model, table, call) if model else None
    with call.progress(options.idioma) as progress:
        return watch_table(watched, layout, call[WatchOptions], store, name, rules, progress)


def _failed_rules(model: Modelo, table: Table, call: Call) -> dict[str, Signal] | ErrorOpcion:
    """A rule that could not be measured fails too. A warning is `sospechoso`."""
    shared = {*RunOptions.model_fields, *ReadOptions.model_fields, *OF_EVERY_CALL}
    measuring = MeasuringCall({k: v for k, v in call.given.items() if k in shared}, None, call[WatchOptions].ahora)
    try:
        measured = measure_data(model, table, measuring)
    except ErrorOpcion as misfit:
        return misfit
    return {
        rule["regla"]: Signal(
            RULE,
            "error" if rule["severidad"] == ERROR else "sospechoso",
            Text("vigilancia.regla", regla=rule["regla"], visto=str(rule["descripcion"]).removesuffix(".")),
            size=rule["n_incumplen"] / rule["n_medidas"] if rule.get("n_incumplen") else None,
        )
        for rule in evaluate([measured], default_profile(measured), Allowances()).verdicts
        if not rule["cumple"] and (rule["estado"] != "no_aplicada" or rule["severidad"] == ERROR)
    }
