"""Warns of slow work before it is done, from the first query of its kind in the same run."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from lupa_dist.databases.options import DatabaseOptions
from lupa_dist.errors import AvisoLupa

_SECONDS_PER_SORTED_ROW = 68e-9
"""R lupa's reference for a median, used until one has been timed."""

_ADVICE = {
    "distintos": ("distinct counts", "estrategia_distintos can estimate or omit them"),
    "moda": ("modes", "politica_costo='por_cardinalidad' skips the costliest"),
    "mediana": ("medians", "metricas can leave them out, and universo='muestra_motor' bounds them"),
}


class Costs:
    def __init__(self, options: DatabaseOptions) -> None:
        self.options = options
        self.projections: dict[str, dict[str, Any]] = {
            f"costo_{group}": {"estado": "no_disponible", "segundos": None, "fuente": None, "avisado": False}
            for group in _ADVICE
        }

    def after_first_distinct(self, seconds: float | None, batches: int) -> None:
        if seconds is not None and batches > 1:
            self._project("distintos", seconds * batches, "primer_lote")

    def after_first_mode(self, seconds: float | None, cardinalities: Sequence[int | None]) -> None:
        """Every mode scans the table, and groups its distinct values.

        The first one's time is scaled by the distinct values of each other column, but by ten at most: with
        few values, nearly all of that time is the scan.
        """
        if seconds is None or len(cardinalities) < 2:
            return
        first = cardinalities[0]
        weights = [min(max(count / first, 0.1), 10) if first and count else 1 for count in cardinalities]
        self._project("moda", seconds * sum(weights), "primera_consulta")

    def before_medians(self, rows: int | None, columns: int) -> None:
        if rows is not None:
            self._project("mediana", rows * columns * _SECONDS_PER_SORTED_ROW, "referencia_externa")

    def after_first_medians(self, seconds: float | None, done: int, columns: int) -> None:
        if seconds is not None and done < columns:
            self._project("mediana", seconds * columns / done, "primer_lote")

    def _project(self, group: str, seconds: float, source: str) -> None:
        if not self.options.instrumentar:
            return
        projection = self.projections[f"costo_{group}"]
        projection |= {"estado": "estimado", "segundos": seconds, "fuente": source}
        slow = seconds >= getattr(self.options, f"umbral_segundos_aviso_{group}")
        if slow and getattr(self.options, f"avisar_costo_{group}") and not projection["avisado"]:
            projection["avisado"] = True
            work, advice = _ADVICE[group]
            warnings.warn(f"The {work} are estimated to take {seconds:,.0f} s in all; {advice}.", AvisoLupa, 2)
