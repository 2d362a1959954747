"""Figures of one run that leave the range of the runs before it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.history.comparison import margin
from lupa_dist.messages import Language, Text
from lupa_dist.options import Names, Options
from lupa_dist.profiling.expected import LEAST_PAST, Band, Past, level_band, row_severity, share_band, total_band
from lupa_dist.profiling.metric_bands import figure_band, is_label, is_share, least_mean_change
from lupa_dist.results import figures
from lupa_dist.results.figures import MEASURED
from lupa_dist.results.tables import layout, table
from lupa_dist.store import Store
from lupa_dist.store.schemas import METRICS

WATCHED = ("filas", "prop_faltantes_totales", "n_distintos", "media", "desvio", "longitud_media")
LAYOUT = layout(
    "columna metrica valor:real esperado_desde:real esperado_hasta:real n_corridas:count fuera_de_rango:flag "
    "severidad descripcion"
)
SERIES = ["corrida", "fecha", "columna", "metrica", "valor", "valor_texto", "estado", "limite_inferior"]
SERIES += ["limite_superior", "posicion"]
_OF_NUMBERS = ("media", "desvio", "minimo")
_SPACING = (0.5, 3.5)
"""The usual days between runs for which weekdays tell something."""

Series = list[dict[str, Any]]


def metric_series(
    store: Store, runs: pd.DataFrame, metrics: Sequence[str], columns: Sequence[str] = ()
) -> pd.DataFrame:
    """A row for each run, column and metric that applies, oldest first. The metric `filas` has no column."""
    found = store.rows(METRICS, runs, SERIES, {"metrica": list(metrics)} | ({"columna": columns} if columns else {}))
    parts = [found[found["estado"] != "no_aplica"]]
    if "filas" in metrics:
        state = runs["universo"].map(lambda universe: "observado_muestra" if universe == "muestra" else "calculado")
        counts = runs.assign(metrica="filas", valor=runs["filas"].astype(float), valor_texto=runs["filas"].map(str))
        parts.insert(0, counts.assign(estado=state, columna=None))
    order = {write: place for place, write in enumerate(runs["escritura"])}
    rows = pd.concat([part.reindex(columns=found.columns).astype(found.dtypes) for part in parts], ignore_index=True)
    rows = rows.sort_values("escritura", key=lambda writes: writes.map(order), kind="stable", ignore_index=True)
    return rows[SERIES]


def anomalies(store: Store, runs: pd.DataFrame, metrics: Sequence[str], language: Language) -> pd.DataFrame:
    """Judge the last of `runs`. Each measured figure gets a row; with too short a past, it has no verdict."""
    series: dict[tuple[Any, str], Series] = {}
    rows = metric_series(store, runs, list({*metrics, *_OF_NUMBERS}))
    sizes = dict(zip(runs["corrida"], runs["filas"], strict=True))
    for row in rows[rows["estado"].isin(MEASURED) & np.isfinite(rows["valor"])].to_dict("records"):
        series.setdefault((row["columna"], row["metrica"]), []).append(row | {"filas": max(1, sizes[row["corrida"]])})
    last = runs["corrida"].iloc[-1]
    asked = [each for (_, metric), each in series.items() if metric in metrics and each[-1]["corrida"] == last]
    judged = [_judged(each, series, len(asked), language) for each in asked]
    return table(sorted(judged, key=lambda row: not row.get("fuera_de_rango")), LAYOUT)


def _judged(series: Series, every: Mapping[tuple[Any, str], Series], tests: int, language: Language) -> dict[str, Any]:
    *past, last = series
    value = last["valor"]
    row = {"columna": last["columna"], "metrica": last["metrica"], "valor": value, "n_corridas": len(past)}
    if len(past) < LEAST_PAST:
        return row | {"descripcion": Text("deriva.pocas_corridas", n=LEAST_PAST).render(language)}
    if (band := _band(series, every, tests)) is None:
        return row | {"descripcion": Text("deriva.nombra_la_carga").render(language)}
    slack = margin(last) + max(map(margin, past))
    low, high = band.low - slack, band.high + slack
    outside = not low <= value <= high
    severity = row_severity(value, band.expected) if last["metrica"] == "filas" else "sospechoso"
    told = Text(f"deriva.{'fuera' if outside else 'dentro'}", desde=low, hasta=high, **row).render(language)
    verdict = {"fuera_de_rango": outside, "severidad": severity if outside else "ok", "descripcion": told}
    return row | verdict | {"esperado_desde": low, "esperado_hasta": high}


def _band(series: Series, every: Mapping[tuple[Any, str], Series], tests: int) -> Band | None:
    """None for a column that names its load."""
    column, metric, past = series[-1]["columna"], series[-1]["metrica"], _past(series)
    sizes = np.array([each["filas"] for each in series], float)
    if metric in ("filas", "n") or metric.startswith("n_"):
        return total_band(past, tests)
    if is_share(metric):
        return share_band(past, sizes[:-1], int(sizes[-1]), tests=tests)
    means, deviations, lows = ([each["valor"] for each in every.get((column, m), [])[:-1]] for m in _OF_NUMBERS)
    deviation = float(np.median(deviations or np.nan))
    if is_label(np.array(means), deviation):
        return None
    if metric != "media":
        return figure_band(metric, past, tests)
    least = least_mean_change(float(np.median(past.values)), deviation, signed=min(lows, default=0) < 0)
    # In a table that grows, a load moves the mean by its share of the rows.
    steps = np.diff(sizes)
    grows = steps.min() >= 0 and np.count_nonzero(steps) >= LEAST_PAST
    return level_band(past, least * (steps.max() / sizes[-1] if grows else 1), tests)


def _past(series: Series) -> Past:
    values = np.array([each["valor"] for each in series[:-1]], float)
    days = np.array([each["fecha"].timestamp() for each in series]) / 86_400
    if _SPACING[0] <= np.median(np.diff(days)) <= _SPACING[1]:
        return Past(values, days[:-1], days[-1], weekly=True)
    return Past.in_order(values)


class SeriesOptions(Options):
    metricas: Annotated[Names, Field(min_length=1)] = WATCHED
    columnas: Names = ()
    ventana: Annotated[int, Field(ge=LEAST_PAST)] = 30
    idioma: Language = "en"

    @classmethod
    def of(cls, **given: Any) -> SeriesOptions:
        options, known = cls.parse({k: v for k, v in given.items() if v is not None}), ["filas", *figures.METRICS]
        for name in (name for name in options.metricas if name not in known):
            raise ErrorOpcion(f"metricas: no metric is called {name!r}. {did_you_mean(name, known)}")
        return options
