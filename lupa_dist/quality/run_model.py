"""From a model and its tables to a measurement."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from lupa_dist.columns import Field, fields_of
from lupa_dist.engine import Progress, Table
from lupa_dist.errors import AvisoLupa
from lupa_dist.messages import Language
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.protection import judged_by_name
from lupa_dist.quality.kernels.aggregates import TableCheck
from lupa_dist.quality.kernels.checks import Where
from lupa_dist.quality.kernels.outcomes import MetricOutcome
from lupa_dist.quality.kernels.personal import protection_of_constants
from lupa_dist.quality.kernels.run import Inputs, ModelRun
from lupa_dist.quality.measurement import CANDIDATES, SCOPE, Live, Medicion, measurement, measures_of, new_run
from lupa_dist.quality.metrics import MetricaInstanciada, Modelo
from lupa_dist.quality.sentences import sentence, shown_sql
from lupa_dist.quality.unread import NOTICES, Allowances, UnreadLines, described, notices
from lupa_dist.results.tables import table

_QUOTED = re.compile(r"'((?:[^']|'')*)'")


def _stated(instance: MetricaInstanciada, plan: Any, outcome: MetricOutcome, language: Language) -> dict[str, Any]:
    """For a short rule, how many rows break it, and that in words."""
    seen, tally = outcome.evidence, outcome.tally
    if instance.short is None or seen is None or tally is None or outcome.problem:
        return {}
    broken = (tally.results or {}).get(float(instance.metrica.orientacion == "defecto"), 0)
    counts = None if isinstance(plan, TableCheck) else (broken, tally.n)
    words = sentence(instance.short, plan, seen, counts, language)
    return {"n_incumplen": broken if counts else None, "estimado": any(seen.estimated), "descripcion": words}


def _condition(where: Where | None, options: ProfileOptions) -> str | None:
    if where is None:
        return None
    # No pass examines these columns, so the constants stand for their values.
    sql, fields = where.predicate.sql, where.predicate.reads
    texts = [each.replace("''", "'") for each in _QUOTED.findall(sql)]
    return shown_sql(sql, protection_of_constants(fields, texts, options), fields)


def with_personal(options: ProfileOptions, model: Modelo, fields: Iterable[Field]) -> ProfileOptions:
    """Also protecting those of `fields` that the model declares personal, and whatever is nested in a declared one."""
    lifted = set(options.columnas_no_personales)
    declared = {*options.columnas_personales, *model.columnas_personales} - lifted
    names = (inner.name for field in fields if field.name in declared for inner in fields_of(field))
    personal = dict.fromkeys(name for name in names if name not in lifted) | options.columnas_personales
    return options.model_copy(update={"columnas_personales": personal})


def measure(
    model: Modelo,
    inputs: Inputs,
    options: ProfileOptions,
    allowed: Allowances,
    export: Callable[[Table], Any],
    progress: Callable[[int], Progress] | None = None,
) -> Medicion:
    """`options` gives the run's id, date and language, and what is personal."""
    run_id, moment = new_run(options.corrida, options.fecha)
    run = ModelRun(model.metricas, inputs, moment.replace(tzinfo=None), options, progress)
    outcomes = run.measure()
    rows, scope, candidates = [], [], []
    for instance in model.metricas:
        outcome, planner, name = outcomes[instance.nombre], run.sheets[instance.entidad].planner, instance.nombre
        rows += measures_of(instance, outcome, options.idioma)
        total, tally = planner.log.rows_in_scope if planner.passes else planner.table.origin.rows, outcome.tally
        counts: dict[str, Any] = {"n_filas": total, "n_medidas": outcome.n}
        if tally:
            counts |= {"n_ilegibles": tally.unreadable + tally.failed_unread, "n_ilegibles_sin_medir": tally.unreadable}
        if tally and total is not None and instance.metodo is None and not isinstance(run.plans[name], TableCheck):
            counts["n_omitidas"] = total - tally.n - tally.unreadable
        if unplaced := planner.log.noted.get("donde_ilegible"):
            counts |= {key: (counts.get(key) or 0) + unplaced for key in ("n_ilegibles", "n_ilegibles_sin_medir")}
        counts |= _stated(instance, run.plans.get(name), outcome, options.idioma)
        scope.append({"metrica_instanciada": name, "truncado": False, **counts, **outcome.scope})
        found = [each for each in (outcome.cells.candidates if outcome.cells else ()) if each]
        found.sort(key=lambda each: (-each["n_filas"], each["distancia"], each["valor"]))
        candidates += [{"metrica_instanciada": name, **each} for each in found]
        if outcome.problem:
            warnings.warn(f"Metric {name!r} was not measured: {outcome.problem.render()}", AvisoLupa, stacklevel=4)
    protection, origin = judged_by_name((), options), inputs.tables[model.entidades[0]].origin
    unread = notices(run.read_logs(), protection)
    for notice in described([each for each in unread if each["perdida"]], "en"):
        warnings.warn(notice, UnreadLines, stacklevel=4)
    joined = {each.entidad for each in run.joined}
    measured = dict.fromkeys(each.entidad for each in model.metricas)
    meta = {
        "idioma": options.idioma,
        "motor": inputs.tables[model.entidades[0]].engine,
        "entidades": list(measured),
        "origen": protection.path(origin.location),
        "version_origen": origin.version,
        "proteger_datos_personales": options.proteger_datos_personales,
        "columnas_personales": list(options.columnas_personales),
        "universo": _condition(run.sheets[model.entidades[0]].where, options),
        **dict(allowed),
        "n_pasadas": {name: run.sheets[name].planner.passes + (name in joined) for name in measured},
    }
    parts = {"alcance_metricas": table(scope, SCOPE), "candidatos": table(candidates, CANDIDATES), "meta": meta}
    result = measurement(run_id, moment, rows, lectura=table(unread, NOTICES), **parts)
    pairs = zip(result.medidas["id_medida"], result.medidas["metrica_instanciada"], strict=True)
    cells = {number: found_cells for number, name in pairs if (found_cells := outcomes[name].cells)}
    return result.tied(Live(cells, model, export, [each.withheld for each in outcomes.values() if each.withheld]))
