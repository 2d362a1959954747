"""The findings of a profile arranged for its page: by cause, each with its example rows."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

from lupa_dist.cleanup.proposal import lines_of_code
from lupa_dist.duplicates.result import PAIR_FINDINGS
from lupa_dist.report.words import NOTHING, Words, column_title, visible
from lupa_dist.results.causes import Cause, Record, Summary, share
from lupa_dist.results.profile import Perfil
from lupa_dist.results.row_names import RowNames, row_names
from lupa_dist.results.tables import plain, records_by

_ROWS_SHOWN = 8
_PAIRS_SHOWN = 2
_LONGEST_CELL = 80


class FindingsView:
    """At most `limit` findings of each cause."""

    def __init__(self, profile: Perfil, summary: Summary, words: Words, limit: int) -> None:
        self.profile, self.words, self.limit = profile, words, limit
        self.remedies = lines_of_code(profile)
        self.cells = {} if profile.ejemplos is None else records_by("id_hallazgo", profile.ejemplos)
        self.causes, self.accepted, self.remarks = (
            list(map(self._cause, causes)) for causes in (summary.causes, summary.accepted, summary.remarks)
        )

    def _cause(self, cause: Cause) -> Record:
        # Pairs have a section of their own.
        is_pairs = self.profile.duplicados_aproximados is not None and cause.kind in PAIR_FINDINGS.values()
        shown = cause.findings[: _PAIRS_SHOWN if is_pairs else self.limit]
        return {
            "kind": cause.kind,
            "title": cause.title(self.words.language),
            "severity": cause.severity,
            "columns": cause.columns,
            "severities": {name: each["severidad"] for each in cause.findings[::-1] for name in each["columnas"]},
            "total": len(cause.findings),
            "findings": [self._finding(each, cause.explained) for each in shown],
        }

    def _finding(self, finding: Record, explained: Iterable[Record]) -> Record:
        identifier, trace = finding["id_hallazgo"], finding["trazabilidad"]
        names = row_names(trace, self.profile.meta)
        examples = self._examples(self.cells.get(identifier, []), names)
        are_all = names and examples and examples["numbering"] and len(examples["rows"]) == names.total
        rows = names.listed(_ROWS_SHOWN).render(self.words.language) if names and not are_all else None
        return finding | {
            "share": None if finding["unidad_conteo"] in ("columna", "formato") else share(finding),
            "rows": self.words.say("sin_traza") if trace["estado"] == "no_disponible" else rows,
            "examples": examples,
            "explains": [each for each in explained if each["explicado_por"] == identifier],
            "code": _code(finding),
            "remedy": self.remedies.get(identifier),
        }

    def _examples(self, cells: list[Record], names: RowNames | None) -> Record | None:
        """The columns with a marked cell come first, where a narrow screen shows them."""
        marked = {cell["posicion"] for cell in cells if cell["senalada"]}
        grouped = groupby(cells, itemgetter("ejemplo"))
        rows = [sorted(row, key=lambda cell: cell["posicion"] not in marked) for _, row in grouped]
        if not rows:
            return None
        places = [row[0]["lugar"] for row in rows]
        named = names if names and None not in places else None
        return {
            "numbering": named and named.numbering,
            "sampled": None in places,
            "columns": [column_title(cell["columna"], cell["posicion"]) for cell in rows[0]],
            "rows": [
                {
                    "name": named and (named.full(place) if place < len(named.names) else NOTHING),
                    "cells": [cell | {"shown": _shown(cell["valor"])} for cell in row],
                }
                for place, row in zip(places, rows, strict=True)
            ],
        }


def _shown(text: str | None) -> str | None:
    return None if text is None else visible(text[:_LONGEST_CELL] + "…" * (len(text) > _LONGEST_CELL))


def _code(finding: Record) -> str:
    """The line of Python that shows what the finding is about."""
    if finding["trazabilidad"]["estado"] != "no_aplica":
        return f"ld.filas_afectadas(perfil, datos, {json.dumps(finding['id_hallazgo'])})"
    return f"perfil.columnas[perfil.columnas.columna.isin({plain(finding['columnas'])!r})].T"
