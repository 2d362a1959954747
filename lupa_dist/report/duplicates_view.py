"""Approximate duplicates arranged for a page or a terminal. It reads the result alone, which is masked already."""

from __future__ import annotations

from typing import Any

from lupa_dist.duplicates.result import DuplicadosAproximados
from lupa_dist.duplicates.subject import SEPARATOR
from lupa_dist.messages import Text
from lupa_dist.report.words import NOTHING, Words
from lupa_dist.results.tables import plain

Record = dict[str, Any]

_RECALL = {"estimado": "recall_estimado", "calculado": "recall_calculado", "sin_valores": "sin_recall"}


class DuplicatesView:
    """At most `limit` groups and as many pairs."""

    def __init__(self, result: DuplicadosAproximados, words: Words, limit: int | None = None) -> None:
        self.words, self.scope = words, result.alcance
        self.columns: list[str] = self.scope["columnas"]
        self.by_field = self.scope["metodo"] == "campos"
        pairs = sorted(plain(result.pares), key=lambda pair: pair["tipo_par"] != "aproximado")[:limit]
        self.masked = any(pair["proteccion_evidencia"] == "protegida" for pair in pairs)
        self.fields: list[Record] = plain(result.campos)
        weights = [abs(pair.get(f"peso_{name}") or 0) for pair in pairs for name in self.columns]
        self._heaviest = max(weights, default=0) or 1
        self.pairs = list(map(self._pair, pairs))
        self.groups = list(map(self._group, plain(result.grupos)[:limit]))

    def say(self, key: str, **parameters: object) -> str:
        return Text(f"duplicados.{key}", **self.scope | parameters).render(self.words.language)

    @property
    def headline(self) -> str | None:
        """None for a result from a release that closed no groups."""
        if (count := self.scope.get("n_grupos")) is None:
            return None
        return (
            self.say("grupos", sobrantes=self.scope["n_filas_en_grupos"] - count) if count else self.say("sin_grupos")
        )

    @property
    def summary(self) -> list[str]:
        scope = self.scope
        lines = [self.say("resumen_campos", minima=1 - scope["umbral"]) if self.by_field else self.say("resumen")]
        lines += [self.say("tipos")] if scope["n_pares_hallados"] else []
        if skipped := scope["n_filas_total"] - scope["n_filas_validas"]:
            lines.append(self.say("omitidas", n=skipped))
        if scope["bloqueo_pares_fuera_alcance"]:
            lines.append(self.say("bloqueo"))
        if any(pair["fila_1"] == NOTHING for pair in self.pairs):
            lines.append(self.say("sin_nombres"))
        return lines + ([self.say("sin_aprender")] if self.by_field and not scope["pesos_aprendidos"] else [])

    @property
    def recall(self) -> list[str]:
        key = "exhaustiva" if self.scope["comparacion_exhaustiva"] else _RECALL[self.scope["recall_estado"]]
        return [self.say(key), self.say("recall_alcance")]

    def _certainty(self, distance: float, *, equal: bool) -> str:
        """Only equal records are at 100 %, however close to it the others round."""
        if not self.by_field:
            return self.words.number(distance, ".3g")
        return self.words.share(1 if equal else min(1 - distance, 0.9999))

    def _cells(self, text: str) -> list[str] | None:
        """The text of each column, unless a cell holds the separator."""
        cells = text.split(SEPARATOR) if len(self.columns) > 1 else [text]
        return cells if len(cells) == len(self.columns) else None

    def _group(self, group: Record) -> Record:
        rows = zip(group["filas"], group["evidencia"], strict=True)
        return group | {
            "certainty": self._certainty(group["distancia_maxima"], equal=group["n_valores"] == 1),
            "rows": [{"name": _label(name), "text": text, "cells": self._cells(text)} for name, text in rows],
            "more": group["n_filas"] - len(group["filas"]),
        }

    def _pair(self, pair: Record) -> Record:
        one, other = (self._cells(pair[f"evidencia_{side}"]) for side in "12")
        texts = list(zip(one, other, strict=True)) if one and other and not self.masked else None
        parts = [
            {"name": name, "bits": bits, "width": 50 * abs(bits) / self._heaviest, "texts": texts and texts[place]}
            for place, name in enumerate(self.columns)
            if (bits := pair.get(f"peso_{name}")) is not None
        ]
        certainty = self._certainty(pair["distancia"], equal=pair["tipo_par"] != "aproximado")
        return (
            pair
            | {name: _label(pair[name]) for name in ("fila_1", "fila_2")}
            | {"certainty": certainty, "parts": parts, "whole": not (self.masked or (parts and texts))}
        )


def _label(row: object) -> str:
    return NOTHING if row is None else str(row)
