"""An analysis as it may be saved or shown: masked again, and with no function in it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from lupa_dist.analysis.result import Analisis
from lupa_dist.cleanup.strategies import masked
from lupa_dist.privacy.protection import Protection
from lupa_dist.privacy.remask import remasked
from lupa_dist.quality.builtin import generic_metrics
from lupa_dist.quality.evaluation import without_values
from lupa_dist.quality.measurement import Medicion
from lupa_dist.quality.unread import NOTICES
from lupa_dist.results.tables import layout, plain, table
from lupa_dist.store.document import is_storable

_LEVELS = ("niveles_declarados", "niveles_observados", "niveles_ausentes")


def remasked_analysis(analysis: Analisis) -> Analisis:
    """An analysis that was made with protection off, without the values of its personal columns."""
    if analysis.meta["proteger_datos_personales"]:
        return analysis
    protection = Protection.of_profiles(analysis.perfil, always=True)

    def hidden(rows: pd.DataFrame, *texts: str, **values: Any) -> pd.DataFrame:
        own = rows["columna"].map(protection.hides).astype(bool)
        shown = {name: [*map(protection.whole, rows[name], rows["columna"])] for name in texts}
        nulled = {name: rows[name].mask(own, value) for name, value in values.items()}
        return rows.assign(**shown, **nulled).astype(rows.dtypes)

    def levels(row: Mapping[str, Any]) -> dict[str, Any]:
        return {name: protection.values(row[name], row["columna"]) for name in _LEVELS if row[name]}

    def measurement(measured: Medicion) -> Medicion:
        return without_values(_measurement(measured, protection))

    values, time, evaluation = analysis.distribuciones, analysis.temporal, without_values(analysis.evaluacion)
    return replace(
        analysis,
        perfil=remasked(analysis.perfil),
        distribuciones=replace(
            values,
            frecuencias=hidden(values.frecuencias, "valor"),
            cuantiles=hidden(values.cuantiles, valor=None, estado="valor_protegido"),
            alcance=hidden(values.alcance, protegida=True),
        ),
        temporal=replace(
            time,
            resumen=hidden(time.resumen, "fecha_minima", "fecha_maxima"),
            huecos=hidden(time.huecos, "desde", "hasta"),
        ),
        variables=_edited(analysis.variables, "tabla", levels),
        propuesta_modelo=_edited(analysis.propuesta_modelo, "tabla", lambda row: _suggestion(row, protection)),
        plan_limpieza=_plan(analysis.plan_limpieza, protection),
        medicion=analysis.medicion and measurement(analysis.medicion),
        evaluacion=evaluation and replace(evaluation, mediciones=list(map(measurement, evaluation.mediciones))),
        detalle_medicion=None,
        datos=None,
        meta=analysis.meta | {"proteger_datos_personales": True},
    )


def without_functions(analysis: Analisis) -> Analisis:
    """A suggestion that was given a function or a reference table is switched off, and says which it lacks."""

    def kept(row: Mapping[str, Any]) -> dict[str, Any]:
        settings = {name: value for name, value in row["configuracion"].items() if is_storable(value)}
        condition = row["condicion"] if is_storable(row["condicion"]) else None
        if len(settings) < len(row["configuracion"]) or condition is not row["condicion"]:
            return _off("requiere_funcion", configuracion=settings, condicion=condition, referencial=None)
        return {} if is_storable(row["referencial"]) else _off("requiere_datos", referencial=None)

    return replace(analysis, propuesta_modelo=_edited(analysis.propuesta_modelo, "tabla", kept))


def _edited(result: Any, part: str, changes: Any) -> Any:
    """A copy of a result, with the cells that `changes` gives for each row of one of its tables."""
    rows = getattr(result, part)
    edited = [row | changes(row) for row in rows.astype(object).to_dict("records")]
    return replace(result, **{part: table(edited, layout(" ".join(rows.columns))).astype(rows.dtypes)})


def _off(state: str, **cells: Any) -> dict[str, Any]:
    return {"estado": state, "incluir": False, **cells}


def _suggestion(row: Mapping[str, Any], protection: Protection) -> dict[str, Any]:
    """A predicate may quote a value of any column, and the origin quotes a pattern."""
    given = row["configuracion"]
    if not given or (
        protection.allows(given, *row["atributos_ligados"]) and not ("aplicable" in given and protection.hides())
    ):
        return {}
    return _off("requiere_valores_protegidos", configuracion={}, origen=":".join(row["origen"].split(":")[:2]))


def _plan(plan: Any, protection: Protection) -> Any:
    def changes(row: Mapping[str, Any]) -> dict[str, Any]:
        given = masked(row["parametros"], row["columna"], protection)
        cells: dict[str, Any] = {"parametros": given}
        if (rule := given.get("aplicabilidad")) and (protection.hides() or not protection.allows(rule)):
            given = given | {"aplicabilidad": protection.whole(rule, *protection.protected)}
            cells = {"parametros": given, "estado": "bloqueada", "aplicar": False}
        # The evidence of one column's action may quote another column.
        return cells | {
            "evidencia": row["evidencia"] and protection.evidence(row["evidencia"], "en", *protection.protected)
        }

    protected = [
        name for name, _ in plan.esquema if name in protection.protected or name in plan.meta["columnas_protegidas"]
    ]
    meta = plan.meta | {"columnas_protegidas": protected, "proteger_datos_personales": True}
    return replace(_edited(plan, "acciones", changes), meta=protection.within(meta))


def _measurement(measured: Medicion, protection: Protection) -> Medicion:
    """A result that is no share of cells may be a formula of the values."""
    texts = measured.candidatos[["valor", "candidato_referencial"]]
    hidden = {name: [protection.whole(text, *protection.protected) for text in each] for name, each in texts.items()}
    measures = measured.medidas.copy()
    formulas = [name for name, each in generic_metrics().items() if each.tipo_resultado != "booleano"]
    inverts = measures["metrica"].isin(formulas) & measures["atributo"].map(
        lambda name: protection.hides(*filter(None, [name]))
    ).astype(bool)
    measures.loc[inverts, ["resultado", "estado"]] = [math.nan, "no_disponible"]
    candidates = measured.candidatos.assign(**hidden).astype(measured.candidatos.dtypes)
    notices = table(protection.files(plain(measured.lectura)), NOTICES)
    return replace(measured, medidas=measures, candidatos=candidates, lectura=notices)
