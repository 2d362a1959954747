"""Masking a profile that was made with protection off, before it is shown or saved."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd

from lupa_dist.messages import PROTECTED_EVIDENCE, PROTECTED_KEY, PROTECTED_VALUE, Text
from lupa_dist.privacy.folders import without_folder_values
from lupa_dist.results.figures import METRICS
from lupa_dist.results.profile import Perfil

_REVEALING = [name for name, metric in METRICS.items() if metric.reveals]


def remasked(profile: Perfil) -> Perfil:
    """A finished text does not tell a value from the words around it, so this hides more than `publish` does."""
    personal = profile.datos_personales
    names = set(personal["columna"][personal["proteger"].fillna(False).astype(bool)])
    if profile.meta.get("proteger_datos_personales", True):
        return profile
    profile = without_folder_values(profile, names)
    if not names:
        return profile

    def own(table: pd.DataFrame, *columns: str) -> pd.Series:
        return table[list(columns or ["columna"])].isin(names).any(axis=1)

    def tells(listed: Any) -> bool:
        return not len(listed) or bool(names.intersection(listed))

    findings, gaps, metrics = profile.hallazgos, profile.cobertura_diagnosticos, profile.metricas
    hidden = findings["columnas"].map(tells).astype(bool)
    findings = _set(findings, hidden, evidencia=PROTECTED_EVIDENCE, sugerencia=PROTECTED_EVIDENCE)
    findings["trazabilidad"] = [_trace(trace, names) for trace in findings["trazabilidad"]]
    about = gaps["columna"].map(lambda shown: shown is None or shown in names or tells(shown.split(","))).astype(bool)
    shown = own(metrics) & metrics["metrica"].isin(_REVEALING) & metrics["valor_texto"].notna()
    unknown = dict.fromkeys(("valor", "metodo", "error_esperado", "limite_inferior", "limite_superior"))
    reason = Text("motivo.protegido").render(profile.meta["idioma"])
    dependencies = profile.dependencias
    return replace(
        profile,
        columnas=_set(
            profile.columnas, own(profile.columnas), **dict.fromkeys(_REVEALING), dato_personal_protegido=True
        ),
        metricas=_set(metrics, shown, **unknown, valor_texto=PROTECTED_VALUE, estado="no_disponible", motivo=reason),
        hallazgos=findings,
        cobertura_diagnosticos=_set(gaps, about, motivo=PROTECTED_EVIDENCE, como_resolverlo=PROTECTED_EVIDENCE),
        patrones={
            label: table.assign(ejemplos=PROTECTED_VALUE) if {label, label.rpartition("#")[0]} & names else table
            for label, table in profile.patrones.items()
        },
        frecuencias=_set(profile.frecuencias, own(profile.frecuencias), valor=PROTECTED_VALUE),
        histogramas=profile.histogramas[~own(profile.histogramas)],
        dependencias=_set(dependencies, own(dependencies, "determinante", "dependiente"), evidencia=PROTECTED_EVIDENCE),
        duplicados_aproximados=None,
        distribuciones=None,
        particiones=None,
        meta=_meta(profile.meta),
    )


def _set(table: pd.DataFrame, rows: pd.Series, **values: Any) -> pd.DataFrame:
    copy = table.copy()
    for name, value in values.items():
        copy.loc[rows, name] = value
    return copy


def _trace(trace: dict[str, Any], names: set[str]) -> dict[str, Any]:
    keys = [{name: PROTECTED_KEY if name in names else value for name, value in key.items()} for key in trace["claves"]]
    return trace | {"claves": keys, "claves_protegidas": keys != trace["claves"]}


def _meta(meta: dict[str, Any]) -> dict[str, Any]:
    """Predicates, and what diagnostics attached, may quote values: only plain settings stay."""
    kept = {name: value for name, value in meta.items() if name == "lectura" or not isinstance(value, dict | list)}
    return kept | {"donde": meta.get("donde") and PROTECTED_VALUE, "proteger_datos_personales": True}
