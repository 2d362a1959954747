"""How the scores of evaluations moved from run to run."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import pandas as pd

from lupa_dist.errors import ErrorOpcion
from lupa_dist.quality.evaluation import Evaluacion
from lupa_dist.quality.measurement import Record, records
from lupa_dist.results.tables import layout, table

_PAIRED = (
    "id_medicion_anterior id_medicion_actual fecha_anterior fecha_actual resultado_anterior:real "
    "resultado_actual:real delta:real"
)
_DRIFT = layout(f"nivel perfil regla {_PAIRED} cambio_absoluto:real significativo:flag direccion severidad")


def quality_drift(history: pd.DataFrame, level: str, threshold: float) -> pd.DataFrame:
    """A score that was not measured gives a row with no verdict."""
    series: dict[tuple[str, str | None], list[Record]] = {}
    for row in records(history[history["nivel"] == f"evaluacion_{level}"]):
        series.setdefault((row["perfil"], row["regla"]), []).append(row)
    if not series:
        raise ErrorOpcion("The history holds no evaluation. Add what evaluar returns, not only what medir does.")
    rows = [
        {"nivel": level, "perfil": profile, "regla": rule, **_paired(before, after)}
        for (profile, rule), runs in series.items()
        for before, after in pairwise(runs)
    ]
    return with_dates(table((row | _verdict(row["delta"], threshold) for row in rows), _DRIFT))


def _verdict(delta: float | None, threshold: float) -> Record:
    if delta is None:
        return {}
    # Rounded, so that 0.95 - 0.90 reaches a threshold of 0.05.
    size = round(abs(delta), 12)
    significant = size >= threshold and size > 0
    fall = significant and delta < 0
    return {
        "cambio_absoluto": abs(delta),
        "significativo": significant,
        "direccion": "deterioro" if fall else "mejora" if significant else "estable",
        "severidad": "ok" if not fall else "error" if size >= round(2 * threshold, 12) else "sospechoso",
    }


def compare_evaluations(before: Any, after: Any) -> pd.DataFrame:
    old, new = (_one_run(each, name) for each, name in ((before, "anterior"), (after, "actual")))
    rows = ({"perfil": name, **_paired(old.get(name, {}), new.get(name, {}))} for name in old | new)
    return with_dates(table(rows, layout(f"perfil {_PAIRED}")))


def _one_run(evaluation: Any, name: str) -> dict[str, Record]:
    if not isinstance(evaluation, Evaluacion) or evaluation.perfiles["id_medicion"].nunique() != 1:
        raise ErrorOpcion(f"{name}: give the evaluation of one run. For more, use detectar_deriva_calidad.")
    return {row["perfil"]: row for row in records(evaluation.perfiles)}


def _paired(before: Record, after: Record) -> Record:
    sides = {"anterior": before, "actual": after}
    row = {
        f"{key}_{side}": run.get(key) for side, run in sides.items() for key in ("id_medicion", "fecha", "resultado")
    }
    old, new = before.get("resultado"), after.get("resultado")
    return row | {"delta": None if old is None or new is None else new - old}


def with_dates(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(**{name: pd.to_datetime(frame[name], utc=True) for name in ("fecha_anterior", "fecha_actual")})
