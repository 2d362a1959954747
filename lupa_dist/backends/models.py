"""A quality model on the tables that it names: measuring them, and splitting their rows."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from lupa_dist.arrays import to_numpy
from lupa_dist.backends.call import Call
from lupa_dist.backends.opening import as_given
from lupa_dist.backends.stores import open_with_store
from lupa_dist.columns import fields_in
from lupa_dist.engine import ROW
from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.history.quality import evaluation_run
from lupa_dist.profile.layout import named
from lupa_dist.profile.options import OF_EVERY_CALL, ProfileOptions
from lupa_dist.profile.protection import judged_by_name
from lupa_dist.quality import model_file, quarantine
from lupa_dist.quality.evaluation import Evaluacion, default_profile, evaluate
from lupa_dist.quality.kernels.run import Inputs, ModelRun
from lupa_dist.quality.measurement import Medicion, new_run
from lupa_dist.quality.metrics import Modelo
from lupa_dist.quality.rules import PerfilEvaluacion
from lupa_dist.quality.run_model import measure, with_personal
from lupa_dist.quality.short_model import ANY_TABLE, model_of_rules
from lupa_dist.quality.unread import Allowances, check_lines
from lupa_dist.quality.words import a_name, expect, one_of
from lupa_dist.store.options import as_location
from lupa_dist.store.runs import save_once


class MeasuringCall(Call):
    """`settings` has the run's id, date and language, and what is personal."""

    def __init__(self, keywords: Mapping[str, Any], run: Any, moment: Any) -> None:
        super().__init__({k: v for k, v in keywords.items() if k not in (*OF_EVERY_CALL, "donde")}, Allowances)
        self.where = keywords.get("donde")
        own = {name: value for name, value in keywords.items() if name in OF_EVERY_CALL}
        run = None if run is None else a_name(run, "id_medicion")
        self.settings = ProfileOptions.parse({**own, "corrida": run, "fecha": moment})


class Separacion(NamedTuple):
    validas: Any
    cuarentena: Any
    """The other rows, with the column `reglas_incumplidas`."""


def is_in_memory(data: Any) -> bool:
    return isinstance(data, pd.DataFrame | pl.DataFrame | pa.Table)


def model_from(given: Any, data: Any) -> Modelo:
    """From a model, the path of its file, or a list of short rules on `data`, or on the first of its tables."""
    if isinstance(given, str | os.PathLike):
        return model_file.load(Path(given).expanduser())
    if isinstance(given, list | tuple):
        return model_of_rules(
            given, entity=str(next(iter(data), ANY_TABLE)) if isinstance(data, Mapping) else ANY_TABLE
        )
    if not isinstance(given, Modelo):
        raise ErrorOpcion(f"Expected a list of rules, the path of a file or a Modelo, not a {type(given).__name__}.")
    return given


def tables_by_name(model: Modelo, data: Any) -> dict[str, Any]:
    """One table stands for the first that the model names and does not locate itself."""
    names = expect(model, Modelo, "modelo").entidades
    if not isinstance(data, Mapping):
        data = {next((name for name in names if name not in model.tablas), names[0]): data}
    elif data and model.reglas and names[0] == ANY_TABLE and ANY_TABLE not in data:
        data = {**data, ANY_TABLE: next(iter(data.values()))}
    for name in names:
        if name not in data and name not in model.tablas:
            advice = did_you_mean(name, map(str, data))
            raise ErrorOpcion(f"The model names the table {name!r}, which was not given. Pass tables by name. {advice}")
    return {**model.tablas, **data}


def open_inputs(model: Modelo, data: Any, call: Call) -> Inputs:
    """Every table on one engine: that of a frame that cannot move, else that of the first. No row is read."""
    given = tables_by_name(model, data)
    references = {id(each.referencial): each.referencial for each in model.metricas if each.referencial}
    sources = [*(given[name] for name in model.entidades), *(each.datos for each in references.values())]
    leader = next((s for s in sources if not is_in_memory(s) and not isinstance(s, str | os.PathLike)), sources[0])
    first = call.open(leader)
    call = call.beside(first)
    other = call.without_reading()
    tables = {
        name: first
        if given[name] is leader
        else (other if given[name] is model.tablas.get(name) else call).open(given[name])
        for name in model.entidades
    }
    opened = {number: other.under(each.lectura).open(each.datos) for number, each in references.items()}
    by_instance = {each.nombre: opened[id(each.referencial)] for each in model.metricas if each.referencial}
    return Inputs(tables, by_instance, given, other.open)


def _narrowed(inputs: Inputs, model: Modelo, entity: str, call: MeasuringCall) -> Inputs:
    if call.where is None:
        return inputs
    if any(each.metodo is not None and entity in each.entidades for each in model.metricas):
        raise ErrorOpcion("Option 'donde': a custom method reads the table itself. Filter the table before the call.")
    return replace(inputs, where={entity: call.where})


def measure_data(given: Any, data: Any, call: MeasuringCall) -> Medicion:
    model = model_from(given, data)
    return _measured(model, open_inputs(model, data, call), call)


def _measured(model: Modelo, inputs: Inputs, call: MeasuringCall) -> Medicion:
    inputs = _narrowed(inputs, model, model.entidades[0], call)
    with call.progress(call.settings.idioma) as progress:
        export = partial(as_given, data=inputs.given[model.entidades[0]])
        return measure(model, inputs, _settings(model, inputs, call), call[Allowances], export, progress)


def _settings(model: Modelo, inputs: Inputs, call: MeasuringCall) -> ProfileOptions:
    """A misspelt personal column is refused, since the one that was meant would show."""
    fields = fields_in(*(each.schema for each in (*inputs.tables.values(), *inputs.references.values())))
    named(fields, call.settings.columnas_personales, "columnas_personales")
    named(fields, model.columnas_personales, "A personal column of the model")
    return with_personal(call.settings, model, fields)


def verify_data(given: Any, data: Any, options: Mapping[str, Any]) -> Evaluacion:
    """`options` may have `almacen` and `nombre`, to store the verdict, beside those of a `MeasuringCall`."""
    own = dict(options)
    place, name, run, moment = (own.pop(key, None) for key in ("almacen", "nombre", "id_medicion", "fecha"))
    model, call = model_from(given, data), MeasuringCall(own, run, moment)
    if place is None:
        measured = measure_data(model, data, call)
        return evaluate([measured], default_profile(measured))
    tables = tables_by_name(model, data)
    entity = next((key for key, each in tables.items() if each is data), model.entidades[0])
    table, store = open_with_store(tables[entity], as_location(place), call)
    measured = _measured(model, replace(open_inputs(model, {**tables, entity: table}, call), given=tables), call)
    evaluation = evaluate([measured], default_profile(measured))
    if model.reglas and entity == ANY_TABLE and not name:
        if not (table.origin.name and table.origin.location):
            raise ErrorOpcion("A frame has no name to be stored under. Give nombre.")
        entity = table.origin.name
    save_once(store, evaluation_run(store, evaluation, name, entity, table.origin))
    return evaluation


def split_rows(given: Any, data: Any, profile: Any, entity: str | None, call: MeasuringCall) -> Separacion:
    model = model_from(given, data)
    inputs = open_inputs(model, data, call)
    settings = _settings(model, inputs, call)
    measured = list(dict.fromkeys(each.entidad for each in model.metricas))
    if entity is None and len(measured) > 1:
        raise ErrorOpcion(f"Option 'entidad': name the table to split, one of {', '.join(measured)}.")
    entity = one_of(entity or measured[0], measured, "entidad")
    rules = quarantine.row_rules(
        model, model.perfil if profile is None else expect(profile, PerfilEvaluacion, "perfil"), entity
    )
    instances = list(dict.fromkeys(rule.instance for rule in rules))
    run = ModelRun(
        instances,
        _narrowed(inputs, model, entity, call),
        new_run(None, settings.fecha)[1].replace(tzinfo=None),
        settings,
    )
    check_lines(run.read_logs(), call[Allowances].permitir_lineas_ilegibles, judged_by_name((), settings))
    data = inputs.given[entity]
    if not is_in_memory(data):
        judged = quarantine.with_broken_rules(run, rules, range(len(inputs.tables[entity].schema)))
        return Separacion(*(as_given(side, data) for side in quarantine.split(judged)))
    verdicts = quarantine.with_broken_rules(run, rules, [ROW]).collect().sort_by("fila")
    broken = quarantine.is_broken(verdicts)
    rows, lists = (
        run.sheets[entity].planner.positions.in_table(to_numpy(verdicts["fila"])),
        verdicts.drop_columns("fila"),
    )
    passing = _taken(data, rows[~broken], lists.drop_columns(quarantine.BROKEN.name).filter(~broken))
    return Separacion(passing, _taken(data, rows[broken], lists.filter(broken)))


def _taken(data: Any, rows: np.ndarray, lists: pa.Table) -> Any:
    """Some rows of a frame in memory, with these columns after its own."""
    added = dict(zip(lists.column_names, lists.columns, strict=True))
    if isinstance(data, pd.DataFrame):
        return data.iloc[rows].assign(
            **{k: pd.Series(v.to_pylist(), dtype=object).to_numpy() for k, v in added.items()}
        )
    if isinstance(data, pl.DataFrame):
        return data[rows].with_columns(pl.Series(name, column) for name, column in added.items())
    taken = data.take(rows)
    for name, column in added.items():
        taken = taken.append_column(name, column)
    return taken
