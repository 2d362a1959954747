"""What the page shows of a watched table: its incidents, and its recent loads against what was expected."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from lupa_dist.monitor.signals import VOLUME_KINDS
from lupa_dist.privacy.protection import Protection
from lupa_dist.report.table_states import TableState
from lupa_dist.results.tables import plain


def table_view(table: TableState, protection: Protection, limit: int) -> dict[str, Any]:
    watch = table.watch
    news = [vars(each) for each in table.news]
    told = [each.incident for each in table.news if each.incident and each.topic != "resueltos"]
    view: dict[str, Any] = {"name": table.name, "state": table.state, "watched": watch is not None}
    view |= {"news": news[:limit], "total": len(news), "charts": _charts(watch.series, told) if watch else []}
    view |= {"meta": plain(watch.meta) if watch else {}, "gaps": plain(watch.cobertura.head(limit)) if watch else []}
    return protection.within(view | {"rows": view["meta"].get("filas") if table.rows is None else table.rows})


def _charts(series: pd.DataFrame, incidents: list[dict[str, Any]]) -> list[dict[str, Any]]:
    charts = []
    for (metric, column), rows in series.groupby(["metrica", series["columna"].fillna("")], sort=False):
        rows = rows[rows["valor"].notna()]
        # An incident of one segment may leave the whole load inside its band.
        loads = {each["particion"] for each in incidents if _shows(metric, column, each)}
        if len(rows) > 1:
            charts.append(_chart(rows, loads) | {"metric": metric, "column": column})
    return charts


def _shows(metric: str, column: str, incident: dict[str, Any]) -> bool:
    if metric == "filas":
        return incident["tipo"] in VOLUME_KINDS
    return incident["tipo"] == "nulos" and column in incident["columnas"]


def _chart(rows: pd.DataFrame, with_incidents: set[str]) -> dict[str, Any]:
    """Coordinates run from 0 to 100. The scale starts at zero, and a wide band is cut at its top."""
    days = pd.to_datetime(rows["particion"], format="%Y-%m-%d", errors="coerce")
    is_dated = days.notna().all() and days.is_monotonic_increasing and days.is_unique
    times = (days - days.iloc[0]).dt.days.to_numpy() if is_dated else np.arange(len(rows))
    values, lows, highs = (rows[name].to_numpy(float) for name in ("valor", "esperado_desde", "esperado_hasta"))
    top = float(np.fmax(values, np.minimum(highs, 2 * values.max())).max()) or 1.0
    xs = (100 * times / times[-1]).round(2)
    ys, under, over = ((100 - 100 * np.clip(each / top, 0, 1)).round(2) for each in (values, lows, highs))
    banded = np.flatnonzero(np.isfinite(lows) & np.isfinite(highs))
    runs = np.split(banded, np.flatnonzero(np.diff(banded) > 1) + 1) if len(banded) else []
    return {
        "points": plain(
            rows.assign(x=xs, y=ys, odd=(values < lows) | (values > highs) | rows["particion"].isin(with_incidents))
        ),
        "bands": [
            " ".join([*(f"{xs[i]},{over[i]}" for i in run), *(f"{xs[i]},{under[i]}" for i in run[::-1])])
            for run in runs
        ],
        "top": top,
    }
