"""What the reader made of a file's first lines, where no finding says it and a wrong guess would lose a row."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lupa_dist.messages import Text


def first_line_remarks(meta: Mapping[str, Any]) -> list[Text]:
    """From a profile's `meta`. They quote no cell: a row that was taken for a header may be personal."""
    reading = meta.get("lectura") or {}
    remarks = [Text("primeras_lineas.sin_encabezado")] * (reading.get("linea_encabezado") == 0)
    for kind in ("encabezado_dudoso", "titulo"):
        if count := sum(note["n"] for note in reading.get("avisos", ()) if note["tipo"] == kind):
            remarks.append(Text(f"primeras_lineas.{kind}", n=count))
    return remarks
