"""An action as the plan's file has it: without what its strategy, its finding and its group imply."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from lupa_dist.cleanup.actions import Action, new_action, recommend
from lupa_dist.messages import Language
from lupa_dist.results.titles import masks_in

Entry = dict[str, Any]

DETAIL = "detalle"
"""Holds the fields that a reviewer need not read."""

_READ = (
    *("id_accion", "aplicar", "estrategia", "columna", "estado", "destructiva", "n_afectadas", "unidad_conteo"),
    *("evidencia", "nota", "justificacion", "parametros"),
)
_ALWAYS = ("id_accion", "aplicar", "estrategia", "grupo")
_OF_GROUP = ("decision_grupo", "recomendacion_grupo")
_NUMBERED = re.compile(r"accion-([0-9]{1,9})")


def shortened(rows: Sequence[Action], language: Language) -> list[Entry]:
    """`nota` is what an action's `justificacion` adds to that of its strategy."""
    entries = []
    for row, decided in zip(rows, _decisions(rows, language), strict=True):
        usual = _implied(row, language) | decided
        kept = {key: value for key, value in row.items() if key in _ALWAYS or value != usual[key]}
        if kept.get("evidencia"):
            kept["evidencia"] = masks_in(kept["evidencia"], language)
        if row["destructiva"]:
            kept["destructiva"] = True
        if (row["justificacion"] or "").startswith(lead := usual["justificacion"] + " "):
            kept["nota"] = kept.pop("justificacion").removeprefix(lead)
        read = {key: kept.pop(key) for key in _READ if key in kept}
        entries.append(read | {DETAIL: kept})
    return entries


def restored(entries: Sequence[Entry], language: Language) -> list[Action]:
    """The reverse of `shortened`."""
    given = [entry.get(DETAIL, {}) | entry for entry in entries]
    rows = [_implied(each, language) | each for each in given]
    for row in rows:
        row |= {"parametros": row["parametros"] or {}, "grupo": row["grupo"] or row["id_accion"]}
        row["evidencia"] = row["evidencia"] and masks_in(row["evidencia"], "es", written=language)
        if row.get("nota") is not None:
            row["justificacion"] = f"{row['justificacion']} {row['nota']}"
    return [
        row | {key: value for key, value in decided.items() if key not in each}
        for row, each, decided in zip(rows, given, _decisions(rows, language), strict=True)
    ]


def in_numbered_order(entries: Sequence[Entry]) -> list[Entry]:
    """The order of a plan's table, unless the file gives another. Actions with ids of the user's own come last."""

    def number(entry: Entry) -> float:
        found = _NUMBERED.fullmatch(str(entry["id_accion"]))
        return int(found[1]) if found else float("inf")

    return sorted(entries, key=number)


def _implied(row: Action, language: Language) -> Action:
    finding = (row.get("id_hallazgo") or "").rpartition("-")[0] or None
    return new_action(row["estrategia"], None, language) | {"hallazgo": finding, "unidad_conteo": "fila"}


def _decisions(rows: Sequence[Action], language: Language) -> list[dict[str, Any]]:
    """Those of a plan that nobody has edited. They ignore `aplicar`, so that an edit to it is seen as a decision."""
    fresh = [
        row | {key: value for key, value in _implied(row, language).items() if key in ("aplicar", *_OF_GROUP)}
        for row in rows
    ]
    recommend(fresh)
    return [{key: row[key] for key in _OF_GROUP} for row in fresh]
