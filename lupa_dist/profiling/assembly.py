"""Building a profile's draft: table-level figures, settings and the coverage of the statistics."""

from __future__ import annotations

import datetime
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from lupa_dist.columns import Field
from lupa_dist.columns.declarations import declarations
from lupa_dist.engine.job import Failure
from lupa_dist.engine.notes import settled
from lupa_dist.findings.causes import explain
from lupa_dist.findings.registry import chosen, crashed
from lupa_dist.messages import Text
from lupa_dist.privacy.publish import Draft
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.personal import personal_columns
from lupa_dist.profile.protection import protection_of, secret_predicates
from lupa_dist.profile.repeats import RepeatedRows
from lupa_dist.profile.statistics.quantities import left_out
from lupa_dist.profile.survey import CompleteRows, SampleRows
from lupa_dist.results.draft import ColumnDraft, Finding, NotRun, Outcome, PersonalData
from lupa_dist.results.figures import METRICS, Figure, unmeasured
from lupa_dist.results.profile import LAYOUTS
from lupa_dist.results.tables import plain, table
from lupa_dist.text.normalise import Normalisers
from lupa_dist.version import __version__


def assemble(facts: TableFacts, described: Mapping[Field, ColumnDraft | Failure], outcomes: list[Outcome]) -> Draft:
    layout, options = facts.layout, facts.options
    personal, protection = personal_columns(facts), protection_of(facts)
    columns = []
    for field, label in zip(layout.fields, layout.labels, strict=True):
        column = described[field]
        if isinstance(column, Failure):
            outcomes.append(crashed("perfil_columna", column, field))
            unknown = dict.fromkeys(METRICS, unmeasured("no_disponible", "fallo", error=column.error))
            column = ColumnDraft(field, label, unknown | {"tipo_declarado": Figure(field.declared)})
        column.personal = personal.get(field)
        column.figures |= _personal_figures(column.personal, protection.hides(field))
        columns.append(column)
    sampled = (options.fraccion or 1) < 1
    explain(facts, [each for each in outcomes if isinstance(each, Finding)])
    return Draft(
        {} if facts.verdicts_only else _general(facts, outcomes),
        {} if facts.verdicts_only else _meta(facts),
        columns,
        [*outcomes, *_coverage(facts)],
        "muestra" if sampled else "filtro" if layout.where else "tabla_completa",
        options.max_filas_hallazgo,
        protection,
        secret_predicates(facts),
    )


def _personal_figures(personal: PersonalData | None, protected: bool) -> dict[str, Figure]:
    figures = {"dato_personal_posible": Figure(personal is not None), "dato_personal_protegido": Figure(protected)}
    if personal:
        figures |= {
            "tipo_dato_personal": Figure(personal.kind),
            "poder_discriminante_dato_personal": Figure(personal.power),
        }
        figures |= {} if personal.share is None else {"proporcion_dato_personal": Figure(personal.share)}
        figures["detalle_proteccion_personal"] = Figure(
            Text("proteccion.activa" if protected else "proteccion.inactiva")
        )
    return figures


def _first_state(facts: TableFacts, task: Any) -> Any:
    state = facts.states.get(task)
    return None if isinstance(state, Failure) else state


def _general(facts: TableFacts, outcomes: list[Outcome]) -> dict[str, Any]:
    layout = facts.layout
    complete = _first_state(facts, CompleteRows(tuple(field for field in layout.fields if field.per_row)))
    repeated = _first_state(facts, RepeatedRows(layout.roots))
    kinds = Counter(field.declared for field in layout.roots)
    name = "columnas_duplicadas"
    compared = any(name in each.types for each in chosen(facts.options.diagnosticos))
    compared &= not any(isinstance(each, NotRun) and each.diagnostic == name for each in outcomes)
    pairs = [each.fields for each in outcomes if isinstance(each, Finding) and each.type == name]
    return {
        "filas": facts.rows,
        "columnas": len(layout.roots),
        "celdas": facts.rows * len(layout.roots),
        "memoria_bytes": None
        if facts.failed
        else sum(8 * c.state.cells["n"] + c.count("bytes") for c in facts.columns),
        "filas_completas": complete and complete["completas"],
        "filas_duplicadas": repeated and repeated.rows - repeated.repeating,
        "filas_en_grupos_duplicados": repeated and repeated.rows,
        "tipos_columnas": table(
            ({"tipo": kind, "n": n} for kind, n in sorted(kinds.items())), LAYOUTS["tipos_columnas"]
        ),
        name: table(({"columna_1": a.name, "columna_2": b.name} for a, b in pairs), LAYOUTS[name])
        if compared
        else None,
    }


def _meta(facts: TableFacts) -> dict[str, Any]:
    options, origin, log = facts.options, facts.table.origin, facts.planner.log
    narrowed = facts.layout.where is not None or (options.fraccion or 1) < 1
    sample = facts.layout.fields and _first_state(facts, SampleRows.for_layout(facts.layout))
    settings = {name: plain(value) for name, value in options if name != "validadores_personales"}
    if not isinstance(options.normalizar, bool | str):
        settings["normalizar"] = Normalisers.parse(options.normalizar).settings()
    noted = {"avisos": plain(settled(log.notes, log.noted)), "declarado": declarations(facts.table.schema)}
    return settings | {
        "nombre": options.nombre or origin.name,
        "corrida": options.corrida or uuid.uuid4().hex,
        "fecha_hora": (options.fecha or datetime.datetime.now(datetime.UTC)).isoformat(),
        "version": __version__,
        "motor": facts.table.engine,
        "tipo_origen": origin.kind,
        "origen": origin.location,
        "version_origen": origin.version,
        "lectura": dict(origin.reading) | {name: part for name, part in noted.items() if part},
        "n_pasadas": facts.planner.passes + bool(facts.layout.readings.fields),
        "filas_totales": facts.planner.source_rows if narrowed else facts.rows,
        "filas_analizadas": facts.rows,
        "filas_leidas": log.rows_read,
        "muestreo": (options.fraccion or 1) < 1,
        "metodo_fraccion": None if (options.fraccion or 1) == 1 else _fraction_method(facts),
        "filas_muestra": int(sample.copies.sum()) if sample else None,
    }


def _fraction_method(facts: TableFacts) -> str:
    return "hash_de_fila" if facts.planner.scope.fraction == facts.options.fraccion else "bloques"


def _coverage(facts: TableFacts) -> Iterator[NotRun]:
    options = facts.options
    if options.diagnosticos is not True:
        yield NotRun.because("cobertura.no_solicitados", "diagnosticos", tipos=list(options.diagnosticos or ["-"]))
    for column in facts.columns:
        if (column.is_number or column.is_date) and (excluded := left_out(column)):
            yield NotRun.because(
                "cobertura.excluidos", "resumen_cuantitativo", column.field, status="no_aplica", n=excluded
            )
    if past_cap := [c.field.name for c in facts.columns if c.values is None and not c.table.sample.complete]:
        sample = facts.sample
        limit = "max_bytes_muestra"
        if len(sample.hashes) == sample.max_rows:
            limit = "muestra" if sample.max_rows == options.muestra else "max_celdas_muestra"
        yield NotRun.because("cobertura.muestra", "muestra", n=len(past_cap), filas=len(sample.hashes), limite=limit)
