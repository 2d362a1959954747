"""Profiling a table, describing its columns, and measuring a confirmed or proposed model."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from lupa_dist.analysis import result as analysis
from lupa_dist.analysis.options import AnalysisOptions
from lupa_dist.analysis.result import Analisis
from lupa_dist.cleanup.options import PlanOptions
from lupa_dist.cleanup.planning import plan_cleanup
from lupa_dist.columns import Field, fields_in, fields_of
from lupa_dist.describe.distribution import DistributionOptions, distribution
from lupa_dist.describe.time import TimeOptions, analyse_time
from lupa_dist.describe.variables import VariableOptions, classify_variables
from lupa_dist.engine import Progress, Table
from lupa_dist.engine.commits import Constraints
from lupa_dist.errors import ErrorOpcion
from lupa_dist.messages import Language
from lupa_dist.planner import both
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.protection import protection_of
from lupa_dist.profiling.run import conclude, illustrated, survey
from lupa_dist.quality import suggestions
from lupa_dist.quality.board import board
from lupa_dist.quality.evaluation import check_names, evaluate, suppressed
from lupa_dist.quality.frameworks import Marco, profile_coverage
from lupa_dist.quality.kernels.run import Inputs, ModelRun
from lupa_dist.quality.measurement import Medicion, measured_factors
from lupa_dist.quality.metrics import Modelo
from lupa_dist.quality.proposing.proposer import Evidence, ProposalOptions, propose
from lupa_dist.quality.rules import PerfilEvaluacion
from lupa_dist.quality.run_model import measure, with_personal
from lupa_dist.quality.unread import Allowances
from lupa_dist.quality.words import expect
from lupa_dist.relations.associations import AssociationOptions, associations
from lupa_dist.results.profile import Perfil

_MOST_SUGGESTIONS = 100


class Subject(NamedTuple):
    """The analysed table, with what it takes of its engine."""

    data: Any
    table: Table
    inputs: Callable[[Modelo, Table], Inputs]
    export: Callable[[Table], Any]
    progress: Callable[[Language], AbstractContextManager[Callable[[int], Progress] | None]]


class Declared(NamedTuple):
    model: Modelo | None
    proposal: Any
    framework: Marco | None
    rules: PerfilEvaluacion | None


def analyse(subject: Subject, declared: Declared, own: AnalysisOptions, options: ProfileOptions) -> Analisis:
    options = options.model_copy(update={"fecha": options.fecha or datetime.datetime.now(datetime.UTC)})
    time = TimeOptions.pick({**dict(own), "max_columnas": own.max_columnas_temporales})
    table, marco, rules = subject.table, declared.framework, declared.rules
    model = _confirmed(declared, subject, options)
    options = with_personal(options, model, fields_in(table.schema)) if model else options
    confirmed, language = model is not None, options.idioma
    with subject.progress(language) as progress:
        facts = survey(table, options, progress)
        profile = illustrated(conclude(facts), facts)
        parts = _describe(facts, profile, own, time)
    scope = facts.planner.scope
    rows = facts.table.transform(partial(analysis.in_scope, scope), table.schema) if scope.columns else table
    # Rules on what is sound would only lift the board's scores.
    wanted = ProposalOptions(conservar_lo_sano=False, max_sugerencias=_MOST_SUGGESTIONS)
    with subject.progress(language) as progress:
        proposal = propose(profile, Evidence(facts, rows, Constraints(), progress), wanted)
    suggested = suggestions.rows_of(proposal if declared.proposal is None else declared.proposal)
    if model is None and own.medir_propuesta and (ready := [row for row in suggested if row["estado"] == "lista"]):
        model = suggestions.model_of(ready, by_id=True)
    measured = _measure(model, subject, rows, facts, own) if model else None
    if rules and not measured:
        raise ErrorOpcion("Option 'perfil_evaluacion': nothing was measured, so there is nothing to evaluate.")
    evaluation = None
    if rules and model and measured:
        # The rules of a model's own file mean the same here as in `evaluar`.
        evaluation = evaluate([measured if rules is model.perfil else _summed_up(measured)], rules)
    measured = suppressed(measured, evaluation) if measured and evaluation else measured
    marco = marco or (model.marco if model else None)
    coverage = profile_coverage(profile, marco, measured_factors([measured] if measured else []))
    has_detail = (
        measured and (measured.medidas["granularidad_detalle"].notna() & measured.medidas["resultado"].notna()).any()
    )
    meta = {key: profile.meta[key] for key in ("nombre", "fecha_hora", "version", "motor", "idioma")}
    meta |= own.model_dump(exclude={"metadatos_variables"}) | {
        "proteger_datos_personales": options.proteger_datos_personales
    }
    with subject.progress(language) as progress:
        plan = plan_cleanup(profile, table, PlanOptions().soporte_minimo_dependencia, progress)
    parts |= {
        "propuesta_modelo": proposal,
        "decision_medicion": analysis.decisions(suggested, measured, confirmed, language),
        "tablero": board([measured] if measured else [], None, None, marco, coverage, language),
        "medicion": measured and _summed_up(measured),
        "detalle_medicion": measured.detalle() if measured and has_detail and own.conservar_detalle_medicion else None,
        "evaluacion": evaluation,
        "plan_limpieza": plan,
        "cobertura": coverage,
        "datos": subject.export(_masked(rows, facts)) if own.conservar_datos else None,
        "meta": meta | {"id_medicion": measured and measured.id_medicion},
    }
    return Analisis(advertencias=analysis.warnings_of(parts, language), **parts)


def _confirmed(declared: Declared, subject: Subject, options: ProfileOptions) -> Modelo | None:
    """The user's model, checked against the table before any row is read."""
    model, proposal, _, rules = declared
    if model is not None and proposal is not None:
        raise ErrorOpcion("Give 'modelo_confirmado' or 'propuesta_confirmada', not both.")
    if proposal is not None:
        model = suggestions.model_of([row for row in suggestions.rows_of(proposal) if row["incluir"]], by_id=True)
    if model is not None:
        ModelRun(
            expect(model, Modelo, "modelo_confirmado").metricas,
            subject.inputs(model, subject.table),
            datetime.datetime.min,
            options,
        )
        for rule in rules.reglas if rules else ():
            check_names(rule, [each.nombre for each in model.metricas])
    return model


def _describe(facts: TableFacts, profile: Perfil, own: AnalysisOptions, time: TimeOptions) -> dict[str, Any]:
    """All from the profile's first pass, and from passes that they share."""
    facts.max_passes = math.inf
    values, dates = facts.planner.run(
        both(distribution(facts, DistributionOptions.pick(dict(own))), analyse_time(facts, time))
    )
    pairs = {name.removesuffix("_asociacion"): value for name, value in own if name.endswith("_asociacion")}
    pairs["metodo_numerico"] = own.metodo_asociacion_numerica
    return {
        "perfil": profile,
        "distribuciones": values,
        "asociaciones": associations(facts, AssociationOptions.parse(pairs), profile.dependencias),
        "temporal": dates,
        "variables": classify_variables(facts, VariableOptions.parse({"metadatos": own.metadatos_variables})),
    }


def _measure(model: Modelo, subject: Subject, rows: Table, facts: TableFacts, own: AnalysisOptions) -> Medicion:
    inputs = subject.inputs(model, rows)
    inputs = replace(
        inputs, given={name: subject.data if each is rows else each for name, each in inputs.given.items()}
    )
    personal = dict.fromkeys(protection_of(facts).protected)
    options = facts.options.model_copy(
        update={"corrida": own.id_medicion or facts.options.corrida, "columnas_personales": personal}
    )
    options = with_personal(options, model, fields_in(*(each.schema for each in inputs.tables.values())))
    # The rows may be a part of the table, whose own pass tells what the reader did.
    logs = {name: facts.planner.log for name, each in inputs.tables.items() if each is rows}
    measured = measure(model, replace(inputs, logs=logs), options, Allowances(), subject.export)
    if (options.fraccion or 1) < 1:
        measured.medidas["estado"] = measured.medidas["estado"].replace("calculado", "observado_muestra")
    return measured


def _summed_up(measured: Medicion) -> Medicion:
    return replace(measured, medidas=measured.medidas.assign(granularidad_detalle=None, tipo_resultado_detalle=None))


def _masked(rows: Table, facts: TableFacts) -> Table:
    protection = protection_of(facts)
    hidden = [i for i in range(len(rows.schema)) if protection.hides(*fields_of(Field.of(rows.schema, i)))]
    schema = pa.schema([pa.field(f.name, pa.string()) if i in hidden else f for i, f in enumerate(rows.schema)])
    return rows.transform(partial(analysis.masked, protection, rows.schema), schema)
