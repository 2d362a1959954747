"""The rows of the catalogue: one for each table and one for each field."""

from __future__ import annotations

import datetime
import difflib
import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from lupa_dist.catalog.sources import DESCRIPTIVE, TableFigures, TableInfo
from lupa_dist.errors import AvisoLupa
from lupa_dist.jobs.dictionary import Dictionary, DictionaryEntry, folded
from lupa_dist.results.figures import MEASURED
from lupa_dist.results.tables import layout
from lupa_dist.store import StoreTable

Row = dict[str, Any]

FAILURES = ("fallida", "tiempo_agotado")

_TYPE_GROUPS = {
    "texto": ("texto", "factor", "factor-ordenado"),
    "numero": ("entero", "doble"),
    "fecha": ("fecha", "fecha-hora"),
    "logico": ("logico",),
}
_FIGURES = layout(
    "n:count n_faltantes:count n_blancos:count n_efectivos:count n_distintos:count completitud:real "
    "distintividad:real unicidad:real candidata_clave:flag longitud_minima:count longitud_maxima:count "
    "longitud_media:real moda minimo:real maximo:real minimo_fecha maximo_fecha rango:real media:real suma:real "
    "mediana:real desvio_poblacional:real varianza_poblacional:real p05:real p25:real p75:real p95:real "
    "rango_intercuartil:real desvio_absoluto_medio:real asimetria:real curtosis:real"
)
_FRESHNESS = "fecha_actualizacion:instant dias_desde_actualizacion:count fecha_perfil:instant"

TABLES = StoreTable(
    "catalogo_tablas",
    "tabla estado motivo origen n_filas:count n_campos:count "
    + " ".join(f"n_campos_{group}:count" for group in (*_TYPE_GROUPS, "otros"))
    + " campos_por_tipo:json n_filas_duplicadas:count prop_filas_duplicadas:real n_campos_globales:count "
    "prop_campos_globales:real n_campos_documentados:count prop_campos_documentados:real fecha_creacion:instant "
    f"dias_desde_creacion:count {_FRESHNESS} salud_publicacion {DESCRIPTIVE} corrida_perfil huella segundos:real",
)
FIELDS = StoreTable(
    "catalogo_campos",
    f"tabla columna posicion:count tipo definicion documentado:flag campo_global:flag {_FRESHNESS} "
    + " ".join(f"{name}:{kind}" for name, kind in _FIGURES.items())
    + " metricas_estimadas",
)
MEASURED_OF_TABLE = ("n_filas", "n_filas_duplicadas", "fecha_perfil", "corrida_perfil")
"""What an unchanged table takes over from its last row."""

_HEALTH_DAYS = {
    ("streaming", "continua", "daily", "diaria"): (2, 4),
    ("weekly", "semanal"): (7, 21),
    ("monthly", "mensual"): (32, 90),
    ("quarterly", "trimestral"): (90, 270),
    ("bi-annually", "semestral"): (60, 180),
    ("annually", "anual"): (365, 500),
}


def publishing_health(frequency: str | None, days: int | None) -> str:
    """DataSF's rule, with its limits and its labels."""
    frequency = folded(frequency)
    limits = next((each for names, each in _HEALTH_DAYS.items() if frequency in names), None)
    if not frequency or (limits and days is None):
        return "Unknown"
    if limits is None or days is None or days <= limits[0]:
        return "On Time"
    return "Delayed" if days <= limits[1] else "Stale"


def warn_if_misspelt(frequency: str | None) -> None:
    """A frequency that the rule does not know is always on time, so a slip would hide a late table."""
    known = [name for names in _HEALTH_DAYS for name in names]
    if folded(frequency) not in known and (close := difflib.get_close_matches(folded(frequency), known, 1, 0.75)):
        message = f"frecuencia_publicacion {frequency!r} is unknown, so always On Time. Did you mean {close[0]!r}?"
        warnings.warn(message, AvisoLupa, stacklevel=2)


def days_since(moment: datetime.datetime | None, now: datetime.datetime) -> int | None:
    return None if moment is None else max(0, (now - moment).days)


def field_figures(measured: TableFigures) -> list[Row]:
    """The figures of each field. One that is stale or was not measured is null."""
    rows: dict[str, Row] = {name: {"columna": name, "tipo": kind} for name, kind in measured.types.items()}
    metrics = measured.metrics
    wanted = metrics[
        metrics["metrica"].isin(_FIGURES) & metrics["estado"].isin(MEASURED) & metrics["columna"].isin(rows)
    ]
    for each in wanted.itertuples():
        kind, row = _FIGURES[each.metrica], rows[each.columna]
        if kind == "text":
            row[each.metrica] = each.valor_texto
        elif pd.notna(each.valor):
            row[each.metrica] = {"count": int, "flag": bool, "real": float}[kind](each.valor)
        if each.estado != "calculado":
            row["metricas_estimadas"] = ",".join(filter(None, (row.get("metricas_estimadas"), each.metrica)))
    return [row | {"posicion": place} for place, row in enumerate(rows.values())]


def documented(fields: list[Row], names: tuple[str, str], info: TableInfo, dictionary: Dictionary | None) -> list[Row]:
    """The fields with their definitions. Without a dictionary, nothing tells which are global."""
    found = []
    for row in fields:
        entries = [
            (dictionary or {}).get((folded(name), folded(row["columna"])), DictionaryEntry()) for name in (*names, "")
        ]
        definitions = [*(entry.definition for entry in entries), info.comments.get(row["columna"], "").strip()]
        definition = next(filter(None, definitions), None)
        is_global = None if dictionary is None else any(entry.is_global for entry in entries)
        found.append(row | {"definicion": definition, "documentado": bool(definition), "campo_global": is_global})
    return found


def table_figures(measured: Mapping[str, Any], fields: list[Row]) -> Row:
    def share(part: int | None, whole: int | None) -> float | None:
        return part / whole if part is not None and whole else None

    kinds = Counter(row["tipo"] for row in fields)
    groups = {f"n_campos_{group}": sum(kinds[kind] for kind in members) for group, members in _TYPE_GROUPS.items()}
    flags = [row["campo_global"] for row in fields]
    n_global, n_documented = None if None in flags else sum(flags), sum(row["documentado"] for row in fields)
    return {
        **measured,
        **groups,
        "n_campos": len(fields),
        "n_campos_otros": len(fields) - sum(groups.values()),
        "campos_por_tipo": dict(sorted(kinds.items())),
        "prop_filas_duplicadas": share(measured["n_filas_duplicadas"], measured["n_filas"]),
        "n_campos_globales": n_global,
        "prop_campos_globales": share(n_global, len(fields)),
        "n_campos_documentados": n_documented,
        "prop_campos_documentados": share(n_documented, len(fields)),
    }
