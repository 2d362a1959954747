"""Masking a finished profile before it is shown or saved: one made with protection off, or by an earlier release."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from lupa_dist.messages import Text
from lupa_dist.privacy import masks
from lupa_dist.privacy.protection import Protection
from lupa_dist.privacy.publish import shown_settings
from lupa_dist.results.figures import METRICS
from lupa_dist.results.profile import Perfil

_REVEALING = [name for name, metric in METRICS.items() if metric.reveals]
_WITH_TEXT = ("columnas", "metricas", "hallazgos", "cobertura_diagnosticos", "frecuencias", "dependencias")


def remasked(profile: Perfil) -> Perfil:
    """A finished text does not tell a value from the words around it, so this hides more than `publish` does."""
    protection = Protection.of_profiles(profile, always=True)
    names = protection.protected
    profile = replace(
        profile,
        **{part: protection.within(getattr(profile, part)) for part in _WITH_TEXT},
        ejemplos=protection.within(profile.ejemplos),
        patrones={label: shown_patterns(profile, label, protection) for label in profile.patrones},
    )
    if profile.meta.get("proteger_datos_personales", True):
        return profile
    findings = profile.hallazgos
    said = zip(findings["evidencia"], findings["columnas"], strict=True)
    findings["evidencia"] = [text if len(columns) else protection.path(text) for text, columns in said]
    findings["trazabilidad"] = [_trace(trace, protection) for trace in findings["trazabilidad"]]
    meta = protection.within(shown_settings(profile.meta, protection))
    if not names:
        return replace(profile, meta=meta, **_attached(profile, protection))

    def own(table: pd.DataFrame, *columns: str) -> pd.Series:
        return table[list(columns or ["columna"])].isin(names).any(axis=1)

    def tells(listed: Any) -> bool:
        return not len(listed) or bool(names.intersection(listed))

    gaps, metrics = profile.cobertura_diagnosticos, profile.metricas
    hidden = findings["columnas"].map(tells).astype(bool)
    findings = _set(findings, hidden, evidencia=masks.EVIDENCE, sugerencia=masks.EVIDENCE)
    about = gaps["columna"].map(lambda shown: shown is None or shown in names or tells(shown.split(","))).astype(bool)
    shown = own(metrics) & metrics["metrica"].isin(_REVEALING) & metrics["valor_texto"].notna()
    unknown = dict.fromkeys(("valor", "metodo", "error_esperado", "limite_inferior", "limite_superior"))
    reason = Text("motivo.protegido").render(profile.meta["idioma"])
    dependencies, examples = profile.dependencias, profile.ejemplos
    if examples is not None:
        secret = own(examples) | examples["id_hallazgo"].isin(findings["id_hallazgo"][hidden])
        examples = _set(examples, secret & examples["valor"].notna(), valor=masks.VALUE)
    return replace(
        profile,
        columnas=_set(
            profile.columnas, own(profile.columnas), **dict.fromkeys(_REVEALING), dato_personal_protegido=True
        ),
        metricas=_set(metrics, shown, **unknown, valor_texto=masks.VALUE, estado="no_disponible", motivo=reason),
        hallazgos=findings,
        cobertura_diagnosticos=_set(gaps, about, motivo=masks.EVIDENCE, como_resolverlo=masks.EVIDENCE),
        frecuencias=_set(profile.frecuencias, own(profile.frecuencias), valor=masks.VALUE),
        histogramas=profile.histogramas[~own(profile.histogramas)],
        dependencias=_set(dependencies, own(dependencies, "determinante", "dependiente"), evidencia=masks.EVIDENCE),
        ejemplos=examples,
        duplicados_aproximados=None,
        distribuciones=None,
        particiones=None,
        meta=_meta(meta),
    )


def _set(table: pd.DataFrame, rows: pd.Series, **values: Any) -> pd.DataFrame:
    copy = table.copy()
    for name, value in values.items():
        copy.loc[rows, name] = value
    return copy


def _attached(profile: Perfil, protection: Protection) -> dict[str, Any]:
    pairs = profile.duplicados_aproximados
    return {
        **{part: protection.within(getattr(profile, part)) for part in ("distribuciones", "particiones")},
        "duplicados_aproximados": pairs and replace(pairs, **protection.within(vars(pairs))),
    }


def shown_patterns(profile: Perfil, label: str, protection: Protection) -> pd.DataFrame:
    """The patterns of a column, merged where they differ only in characters that are hidden."""
    rows, name = profile.patrones[label], label if label in {*protection.open, *protection.protected} else None
    if not protection.hides(name := name or label.rpartition("#")[0]) or rows.empty:
        return protection.within(rows)
    shapes = protection.patterns(pa.array(rows["patron"], pa.string()), name, expanded=profile.meta["expandir"])
    sums = {"n": "sum", "proporcion": "sum", "ejemplos": lambda _: [masks.VALUE], "estado": "first"}
    return rows.assign(patron=shapes.to_pylist()).groupby("patron", sort=False, as_index=False).agg(sums)


def _trace(trace: dict[str, Any], protection: Protection) -> dict[str, Any]:
    keys = [{name: protection.key(cell, name) for name, cell in key.items()} for key in trace["claves"]]
    files = protection.files(trace["filas_archivo"])
    return trace | {"claves": keys, "claves_protegidas": keys != trace["claves"], "filas_archivo": files}


def _meta(meta: dict[str, Any]) -> dict[str, Any]:
    """Predicates, and what diagnostics attached, may quote values: only plain settings stay."""
    safe = ("lectura", "diagnosticos")
    kept = {name: value for name, value in meta.items() if name in safe or not isinstance(value, dict | list)}
    return kept | {"donde": meta.get("donde") and masks.VALUE, "proteger_datos_personales": True}
