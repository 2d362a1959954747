"""The numbers behind the heat map and the trend lines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

_TRENDS = 48
_SERIES_KEYS = ("nombre", "perfil", "regla", "metrica_instanciada", "columna", "metrica")


def heat_map(pairs: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """A square of the columns with the strongest associations."""
    strongest = sorted(pairs, key=lambda pair: -pair["asociacion"])
    names = list(dict.fromkeys(name for pair in strongest for name in (pair["columna_1"], pair["columna_2"])))
    if not names:
        return None
    cells = {frozenset((pair["columna_1"], pair["columna_2"])): pair for pair in pairs}
    return {
        "names": names,
        "rows": [[cells.get(frozenset((row, column))) for column in names] for row in names],
        "sampled": any(pair.get("estado") == "observado_muestra" for pair in pairs),
    }


def trends(table: pd.DataFrame) -> dict[str, Any] | None:
    """For a table of dated results, one line per series with two runs or more. Points run from 0 to 100."""
    value = next((name for name in ("resultado", "valor") if name in table), None)
    if value is None or "fecha" not in table or table["fecha"].nunique() < 2:
        return None
    dated = table.assign(
        fecha=pd.to_datetime(table["fecha"], utc=True), **{value: pd.to_numeric(table[value], errors="coerce")}
    ).dropna(subset=["fecha", value])
    keys = [name for name in _SERIES_KEYS if name in dated and dated[name].notna().any()]
    if not keys:
        return None
    labels = dated[keys].apply(lambda row: " · ".join(dict.fromkeys(map(str, row.dropna()))), axis=1)
    lines = []
    for label, series in dated.groupby(labels, sort=False):
        runs = series.groupby("fecha")[value].mean().astype(float)
        if len(runs) > 1:
            low, high, span = runs.min(), runs.max(), runs.index[-1] - runs.index[0]
            points = [
                {"x": round(100 * ((when - runs.index[0]) / span), 2), "when": f"{when:%Y-%m-%d %H:%M}", "value": y}
                | {"y": 50 if low == high else round(100 * (high - y) / (high - low), 2)}
                for when, y in runs.items()
            ]
            lines.append({"label": label, "points": points, "low": low, "high": high, "delta": runs.diff().iloc[-1]})
    lines.sort(key=lambda line: line["low"] == line["high"])
    return {"lines": lines[:_TRENDS], "total": len(lines)} if lines else None
