"""The rows of a finding, named as their reader would look for them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal

from lupa_dist.messages import Text

Numbering = Literal["claves", "lineas", "hoja", "posiciones"]


@dataclass(frozen=True)
class RowNames:
    numbering: Numbering
    """By key; by the line of a text file or the row of a sheet, from 1; or by position, from 0."""
    names: list[str]
    files: list[str]
    """For each row, its file without the folder that all share. Empty if the source is a single file."""
    total: int

    def full(self, place: int) -> str:
        return f"{self.files[place]}: {self.names[place]}" if self.files else self.names[place]

    def listed(self, limit: int) -> Text:
        """The first of them as a sentence, with each file named once."""
        shown = [
            self.full(place) if not place or self.files[place - 1 : place] != self.files[place : place + 1] else name
            for place, name in enumerate(self.names[:limit])
        ]
        rest = Text("filas.y_mas", n=self.total - len(shown)) if self.total > len(shown) else ""
        return Text(f"filas.{'una.' * (self.total == 1)}{self.numbering}", filas=shown, resto=rest)


def row_names(trace: Mapping[str, Any], meta: Mapping[str, Any]) -> RowNames | None:
    """From the `trazabilidad` of a finding and the `meta` of its profile. None if it names no row.

    >>> trace = {"claves": [], "indices_fila": [0, 7], "lineas": [2, 11], "filas_archivo": [], "total": 5}
    >>> row_names(trace, {"tipo_origen": "csv"}).listed(2).render()
    'Lines 2 · 11 and 3 more'
    """
    total, located = trace["total"] or 0, trace["filas_archivo"]
    if trace["claves"]:
        return RowNames("claves", [", ".join(map(str, key.values())) for key in trace["claves"]], [], total)
    files = _short([row["archivo"] or "" for row in located], meta.get("origen") or "")
    # Earlier releases stored no lines.
    if lines := list(takewhile(bool, trace.get("lineas", ()))):
        return RowNames("hoja" if meta.get("tipo_origen") == "xlsx" else "lineas", list(map(str, lines)), files, total)
    rows = [row["fila"] for row in located] if files else trace["indices_fila"]
    return RowNames("posiciones", list(map(str, rows)), files, total) if rows else None


def _short(files: list[str], source: str) -> list[str]:
    if len(set(files)) == 1 and os.path.basename(files[0]) == os.path.basename(source):
        return []
    shared = os.path.commonprefix(files).rfind("/") + 1  # noqa: RUF071 - URLs too, cut back to a slash
    return [file[shared:] for file in files]
