"""The `alcance` and the forecast of a run, as plain mappings."""

from __future__ import annotations

import math
from typing import Any

import polars as pl

from lupa_dist.duplicates.options import MatchOptions
from lupa_dist.duplicates.recall import CONFIDENCE
from lupa_dist.duplicates.run import DuplicateRun
from lupa_dist.duplicates.search import Search
from lupa_dist.messages import Text
from lupa_dist.profile.layout import labels

_PLANNED = """columnas estrategia modo_comparacion muestreado n_filas_total n_filas_validas n_filas_muestra n_valores
n_valores_muestra n_pares_posibles largo_maximo lsh_bandas lsh_filas lsh_q lsh_ventana lsh_max_cubeta
lsh_cubetas_divididas lsh_cubeta_mayor bloqueo_por bloqueo_n_bloques bloqueo_pares_alcanzables
bloqueo_pares_fuera_alcance claves_candidatas pesos_aprendidos"""
_MEASURED = """comparacion_exhaustiva n_candidatos n_pares_comparados n_pares_sin_comparar n_pares_hallados
n_pares_exactos n_pares_exactos_normalizados n_pares_aproximados n_pares_valores n_pares_mostrados truncado
distancia_corte n_en_distancia_corte corte_en_empate recall_estimado recall_limite_inferior recall_limite_superior
recall_estado recall_confianza recall_muestra recall_motivo bloqueo_pares_perdidos_estimados n_lotes n_lotes_reanudados
corrida n_pasadas n_grupos n_filas_en_grupos n_grupos_mostrados recall_alcance"""


def blank_scope(options: MatchOptions, *, measured: bool) -> dict[str, Any]:
    """Every key, null but for the settings."""
    settings = {name: getattr(options, name) for name in ("metodo", "umbral", "p", "semilla")}
    settings["filtrado"] = options.donde is not None
    longest = int(options.max_largo_valor) if math.isfinite(options.max_largo_valor) else None
    keys = _PLANNED.split() + _MEASURED.split() * measured
    return settings | dict.fromkeys(keys) | {"max_largo_valor": longest, "columnas_excluidas_largo": []}


def planned_scope(search: Search) -> dict[str, Any]:
    options, whole, taken, scheme = search.options, search.whole, search.taken, search.linker.scheme
    possible = math.comb(whole.census.rows, 2)
    scope = blank_scope(options, measured=False) | {
        "columnas": labels(field.name for field in whole.subject.fields),
        "estrategia": search.strategy,
        "modo_comparacion": search.strategy if search.lsh else "teselas",
        "muestreado": taken is not whole,
        "n_filas_total": search.planner.log.rows_in_scope,
        "n_filas_validas": whole.census.rows,
        "n_filas_muestra": taken.census.rows,
        "n_valores": whole.census.values,
        "n_valores_muestra": taken.census.values,
        "n_pares_posibles": possible,
        "largo_maximo": search.extent.longest,
        "metricas_estimadas": ["lsh_cubeta_mayor"] * (search.lsh and len(taken.census.sample) < taken.census.values),
    }
    if plan := search.by_field:
        keys = [[f"{plan.matcher.names[field]}:{form}" for field, form in key] for key in plan.bands.keys]
        scope |= {
            "claves_candidatas": keys if search.lsh else None,
            "pesos_aprendidos": plan.matcher.weights.is_learned,
        }
    if search.lsh:
        own = set() if plan else {"lsh_bandas", "lsh_filas", "lsh_q", "lsh_ventana"}
        scope |= options.model_dump(include={*own, "lsh_max_cubeta"})
        scope |= {"lsh_cubetas_divididas": int((scheme.parts > 1).sum()), "lsh_cubeta_mayor": scheme.largest}
    if options.bloquear_por:
        scope |= {
            "bloqueo_por": list(options.bloquear_por),
            "bloqueo_n_bloques": whole.blocks,
            "bloqueo_pares_alcanzables": whole.row_pairs,
            "bloqueo_pares_fuera_alcance": possible - whole.row_pairs,
        }
    return scope


def measured_scope(run: DuplicateRun) -> dict[str, Any]:
    search, outcome, recall, census = run.search, run.outcome, run.recall, run.search.taken.census
    scope = blank_scope(search.options, measured=True) | planned_scope(search)
    compared = outcome.compared_rows + census.equal_pairs
    scope |= {
        "comparacion_exhaustiva": compared == scope["n_pares_posibles"],
        "n_candidatos": outcome.compared,
        "n_pares_comparados": compared,
        "n_pares_sin_comparar": scope["n_pares_posibles"] - compared,
        "n_pares_hallados": run.found,
        "n_pares_exactos": census.exact_pairs,
        "n_pares_exactos_normalizados": census.equal_pairs - census.exact_pairs,
        "n_pares_aproximados": outcome.row_pairs,
        "n_pares_valores": outcome.links,
        "n_pares_mostrados": len(run.pairs),
        "truncado": len(run.pairs) < run.found,
        "corte_en_empate": False,
        "recall_estimado": recall.value,
        "recall_limite_inferior": recall.low,
        "recall_limite_superior": recall.high,
        "recall_estado": "sin_valores" if recall.value is None else "calculado" if recall.exact else "estimado",
        "recall_confianza": None if recall.exact else CONFIDENCE,
        "recall_muestra": recall.probes,
        "bloqueo_pares_perdidos_estimados": recall.blocked_pairs if search.options.bloquear_por else None,
        "n_grupos": run.groups.count,
        "n_filas_en_grupos": run.groups.rows,
        "n_grupos_mostrados": len(run.groups.first),
        "recall_alcance": Text("duplicados.recall_alcance").render(search.options.idioma),
        "n_pasadas": search.planner.passes,
    }
    if recall.value is None:
        scope["recall_motivo"] = Text("duplicados.sin_recall").render(search.options.idioma)
    if not recall.exact:
        estimated = ("recall_estimado", "bloqueo_pares_perdidos_estimados")
        scope["metricas_estimadas"] += [name for name in estimated if scope[name] is not None]
    if run.writer:
        scope |= {"n_lotes": run.writer.batches, "n_lotes_reanudados": run.writer.resumed, "corrida": run.writer.run}
    return scope | _cut(run)


def _cut(run: DuplicateRun) -> dict[str, Any]:
    """Where the list stops, and whether it stops among pairs that are equally close."""
    if not 0 < len(run.pairs) < run.found:
        return {}
    distance = run.pairs["distancia"][-1]
    tied = int(run.outcome.levels.filter(pl.col("distance") == distance)["pairs"].sum())
    tied += run.search.taken.census.equal_pairs if distance == 0 else 0
    shown = int((run.pairs["distancia"] == distance).sum())
    return {"distancia_corte": distance, "n_en_distancia_corte": tied, "corte_en_empate": shown < tied}


def forecast_of(search: Search | None, speed: float | None = None) -> dict[str, Any]:
    """The time is a floor: it leaves out reading, shuffling and the closer look that similar pairs need."""
    values = search and search.taken.census.values
    return {
        "candidatos_previstos": search and search.forecast,
        "estado": "no_disponible" if not search else "estimado" if search.lsh else "calculado",
        "probabilidad_candidato_estimada": search and search.forecast / max(1, math.comb(values or 0, 2)),
        "muestra_estimacion": search and search.examined,
        "vocabulario": values,
        "supera_presupuesto": search and search.forecast > search.options.presupuesto_pares,
        "velocidad_comparacion": speed,
        "tiempo_estimado_segundos": search.forecast / speed if search and speed else None,
        "tiempo_estimado_es_piso": True if speed else None,
    }
