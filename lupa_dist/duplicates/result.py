"""What users get from a run."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from lupa_dist.columns import Field
from lupa_dist.duplicates.choice import Unavailable
from lupa_dist.duplicates.fields.records import DIFFERENT, EQUAL
from lupa_dist.duplicates.options import MatchOptions
from lupa_dist.duplicates.run import DuplicateRun
from lupa_dist.duplicates.scope import blank_scope, forecast_of, measured_scope
from lupa_dist.messages import Value
from lupa_dist.privacy.protection import Protection
from lupa_dist.privacy.publish import Draft, publish
from lupa_dist.results.draft import ColumnDraft, Finding, Outcome, Trace
from lupa_dist.results.profile import LAYOUTS
from lupa_dist.results.shown import Shown
from lupa_dist.results.tables import DTYPES, layout, plain, table
from lupa_dist.tags import stored_as

PAIR_FINDINGS = {
    "exacto": "duplicados_exactos_columnas",
    "exacto_normalizado": "duplicados_exactos_normalizados",
    "aproximado": "duplicados_aproximados",
}
BLOCKING_FINDING = "bloqueo_por_con_perdida"
MOST_FINDINGS = 10_000

_PAIRS = layout(
    "fila_1:count fila_2:count distancia:real tipo_par igualo_normalizar:flag metodo p:real umbral:real "
    "evidencia_1 evidencia_2 proteccion_evidencia"
)
_GROUPS = layout(
    "grupo:count n_filas:count n_valores:count distancia_maxima:real probabilidad_minima:real filas evidencia"
)
_FIELDS = layout("columna comparada_como repite m:real u:real peso_igual:real peso_distinto:real")


@stored_as("DuplicadosAproximados")
@dataclass(repr=False, eq=False)
class DuplicadosAproximados(Shown):
    """The closest pairs of rows, and in `alcance` how many there are and what share of them was found."""

    pares: pd.DataFrame
    hallazgos: pd.DataFrame
    alcance: dict[str, Any]
    estimacion: dict[str, Any]
    disponible: bool = True
    razon: str | None = None
    grupos: pd.DataFrame = field(default_factory=lambda: table([], _GROUPS))
    """The largest first and, of one size, the least certain."""
    campos: pd.DataFrame = field(default_factory=lambda: table([], _FIELDS))
    """With `metodo="campos"`: how each column was compared, and what it weighs."""

    def a_json(self) -> dict[str, Any]:
        """Every part as JSON values, with tables as lists of records."""
        return {part.name: plain(getattr(self, part.name)) for part in fields(self)}

    def tabla_hallazgos(self) -> pd.DataFrame:
        return self.hallazgos

    def __repr__(self) -> str:
        if not self.disponible:
            return f"<DuplicadosAproximados not available: {self.razon}>"
        scope = self.alcance
        recall = "not known" if scope["recall_estimado"] is None else f"{scope['recall_estimado']:.3f}"
        if scope["recall_estado"] == "estimado":
            recall += f" (estimado, {scope['recall_limite_inferior']:.3f} to {scope['recall_limite_superior']:.3f})"
        return (
            f"<DuplicadosAproximados: {scope['n_pares_hallados']:,} pairs in {scope['n_filas_total']:,} rows, "
            f"{len(self.pares):,} listed; {scope['estrategia']}, recall of the search {recall}>"
        )


def reason_for(gap: Unavailable, options: MatchOptions) -> str:
    return f"{gap.reason.render(options.idioma)} {gap.remedy.render(options.idioma)}"


def unavailable(gap: Unavailable, options: MatchOptions) -> DuplicadosAproximados:
    scope = blank_scope(options, measured=True) | gap.facts
    empty = table([], _PAIRS), table([], LAYOUTS["hallazgos"])
    return DuplicadosAproximados(*empty, scope, forecast_of(None), False, reason_for(gap, options))


def result_of(run: DuplicateRun, protection: Protection) -> DuplicadosAproximados:
    search, options, subject = run.search, run.search.options, run.search.subject
    hidden = protection.hides(*subject.fields)
    pairs = run.pairs.with_columns(
        igualo_normalizar=pl.col("tipo_par") == "exacto_normalizado",
        metodo=pl.lit(options.metodo),
        p=pl.lit(options.p if options.metodo == "jw" else None, pl.Float64),
        umbral=options.umbral,
        proteccion_evidencia=pl.lit(
            "protegida" if hidden else "no_necesaria" if options.proteger_datos_personales else "desactivada"
        ),
    )
    for side in "12":
        texts = [protection.evidence(text, options.idioma, *subject.fields) for text in pairs[f"evidencia_{side}"]]
        pairs = pairs.with_columns(pl.Series(f"evidencia_{side}", texts, pl.String))
    if subject.key and not protection.allows(pairs.select("fila_1", "fila_2").rows(), *subject.key):
        keys = {name: [str(protection.key(key, *subject.key)) for key in pairs[name]] for name in ("fila_1", "fila_2")}
        pairs = pairs.with_columns(pl.Series(name, shown, pl.String) for name, shown in keys.items())
    kinds = _PAIRS | dict.fromkeys(("fila_1", "fila_2") if pairs["fila_1"].dtype == pl.String else (), "text")
    kinds |= {each.name: "real" for each in search.linker.sieve.details}
    listed = pd.DataFrame({name: pd.Series(pairs[name].to_list(), dtype=DTYPES[kind]) for name, kind in kinds.items()})
    read = (*subject.fields, *subject.block, *subject.key)
    columns = [ColumnDraft(each, each.name, {}) for each in dict.fromkeys(read)]
    outcomes: list[Outcome] = list(findings_of(run))
    findings = publish(Draft({}, {}, columns, outcomes, "tabla_completa", 2, protection), options.idioma).hallazgos
    return DuplicadosAproximados(
        listed, findings, measured_scope(run), forecast_of(search), grupos=_groups(run, protection), campos=_fields(run)
    )


def _groups(run: DuplicateRun, protection: Protection) -> pd.DataFrame:
    subject, language = run.search.subject, run.search.options.idioma

    def name(row: Any) -> Any:
        return protection.key(row, *subject.key) if subject.key else row

    rows = [
        {
            "grupo": name(group["group"]),
            "n_filas": group["rows"],
            "n_valores": group["values"],
            "distancia_maxima": group["distance"],
            "probabilidad_minima": 1 - group["distance"] if run.search.by_field else None,
            "filas": list(map(name, group["name"])),
            "evidencia": [protection.evidence(text, language, *subject.fields) for text in group["stored"]],
        }
        for group in run.groups.first.iter_rows(named=True)
    ]
    return table(rows, _GROUPS | ({"grupo": "text"} if any(isinstance(row["grupo"], str) for row in rows) else {}))


def _fields(run: DuplicateRun) -> pd.DataFrame:
    if not (plan := run.search.by_field):
        return table([], _FIELDS)
    weights, rows = plan.matcher.weights, []
    compared = zip(plan.matcher.names, plan.subject.compared, strict=True)
    for (name, each), bits, chance in zip(compared, weights.matches.by_level, weights.chances, strict=True):
        equal, different = (float(bits[level] - np.log2(chance.by_level[level])) for level in (EQUAL, DIFFERENT))
        rows.append(
            {
                "columna": name,
                "comparada_como": each.kind,
                "repite": [plan.matcher.names[p] for p in each.parts],
            }
            | {"m": 2 ** bits[EQUAL], "u": chance.by_level[EQUAL], "peso_igual": equal, "peso_distinto": different}
        )
    return table(rows, _FIELDS)


def findings_of(run: DuplicateRun) -> Iterator[Finding]:
    """One for each listed pair, and one if blocking keeps rows apart."""
    options, subject, scope = run.search.options, run.search.subject, measured_scope(run)
    reach = "comparacion_completa" if scope["comparacion_exhaustiva"] else "comparacion_parcial"
    for place, pair in enumerate(run.pairs.head(MOST_FINDINGS).iter_rows(named=True)):
        parameters = {
            "uno": Value(pair["evidencia_1"]),
            "otro": Value(pair["evidencia_2"]),
            "distancia": pair["distancia"],
            "probabilidad": min(999, math.floor(1000 * (1 - pair["distancia"]))) / 1000,
            "metodo": options.metodo,
            "umbral": options.umbral,
        }
        keys: dict[Field, list[Any]] = {f: [pair[f"key{n}_1"], pair[f"key{n}_2"]] for n, f in enumerate(subject.key)}
        trace = Trace(2, [pair["fila_1"], pair["fila_2"]] if subject.by_position else None, None, keys or None)
        kind, compared = PAIR_FINDINGS[pair["tipo_par"]], scope["n_pares_comparados"]
        yield Finding(
            kind,
            "sospechoso",
            subject.fields,
            compared,
            1,
            "par",
            parameters,
            rule=str(place),
            message="duplicados_por_campos" if run.search.by_field and pair["tipo_par"] == "aproximado" else None,
            trace_scope=reach,
            trace=trace,
        )
    if apart := scope["bloqueo_pares_fuera_alcance"]:
        lost = {"perdidos": scope["bloqueo_pares_perdidos_estimados"]}
        yield Finding(BLOCKING_FINDING, "sospechoso", subject.block, scope["n_pares_posibles"], apart, "par", lost)
