"""The latest loads' figures, each beside what was expected of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from lupa_dist.monitor.nulls import null_band
from lupa_dist.monitor.volume import rows_band
from lupa_dist.monitor.watch import Watch
from lupa_dist.profiling.expected import Band

_LOADS = 42
_COLUMNS = 3


def recent_series(watch: Watch) -> Iterator[dict[str, Any]]:
    loads = [each for each in watch.loads if each.series == watch.loads[-1].series][-_LOADS:]
    baselines = [watch.baseline(load) for load in loads]
    nulls = [
        each for each in reversed(watch.ledger.incidents) if each.kind == "nulos" and each.units and not each.accepted
    ]
    for each in baselines:
        yield _row(each.load.label, None, "filas", each.load.figures.rows, rows_band(each))
    for column in list(dict.fromkeys(each.cause["columns"][0] for each in nulls))[:_COLUMNS]:
        for each in baselines:
            figures = each.load.figures
            if figures.rows and (count := figures.count("nulls", column)) is not None:
                band = null_band(each, figures, column, len(watch.judge.setup.columns))
                yield _row(each.load.label, column, "prop_faltantes", count / figures.rows, band)


def _row(label: str, column: str | None, metric: str, value: float, band: Band | None) -> dict[str, Any]:
    expected = {"esperado": band.expected, "esperado_desde": band.low, "esperado_hasta": band.high} if band else {}
    return {"particion": label, "columna": column, "metrica": metric, "valor": value, **expected}
