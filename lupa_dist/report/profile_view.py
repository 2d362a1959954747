"""A profile arranged for its page. It reads the profile alone, never the data."""

from __future__ import annotations

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from lupa_dist.cleanup.proposal import lines_of_code
from lupa_dist.columns.display import instant_text
from lupa_dist.duplicates.result import PAIR_FINDINGS
from lupa_dist.lazy import lazy
from lupa_dist.report.options import ReportOptions
from lupa_dist.report.words import Words, visible
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import plain

Record = dict[str, Any]

_ROWS_SHOWN = 12
_VALUES_SHOWN = 8
_FINDINGS_PER_ROW_LIMIT = 10
_PAIRS_SHOWN = 2
_HEADLINE = ("n_distintos", "minimo", "mediana", "media", "maximo", "desvio")
_HEADLINE_OF_DATES = ("n_distintos", "minimo_fecha", "mediana_fecha", "maximo_fecha")
_HEADLINE_OF_TEXT = ("n_distintos", "longitud_minima", "longitud_maxima")


def _by(key: str, table: pd.DataFrame) -> dict[Any, list[Record]]:
    groups = defaultdict(list)
    for record in plain(table):
        groups[record[key]].append(record)
    return groups


class ProfileView:
    def __init__(self, profile: Perfil, options: ReportOptions, words: Words) -> None:
        self.profile = profile
        self.options = options
        self.words = words
        self.meta = profile.meta
        self.general = profile.general
        self.all_findings: list[Record] = plain(profile.hallazgos)
        self.severities = Counter(finding["severidad"] for finding in self.all_findings)
        self.limit = options.max_filas * _FINDINGS_PER_ROW_LIMIT
        self.gaps: list[Record] = sorted(
            plain(profile.cobertura_diagnosticos), key=lambda gap: gap["estado"] != "fallo"
        )
        self.estimated = int((profile.metricas["estado"] == "estimado").sum())
        self.places = dict(zip(profile.columnas["columna"][::-1], profile.columnas["posicion"][::-1], strict=True))

    @property
    def verdict(self) -> str:
        if not self.general["filas"]:
            return "vacia"
        if worst := next((name for name in ("error", "sospechoso") if self.severities[name]), None):
            return worst
        unchecked = self.meta["diagnosticos"] is not True or any(gap["estado"] == "fallo" for gap in self.gaps)
        return "incompleto" if unchecked else "ok"

    @lazy
    def findings(self) -> list[Record]:
        """By severity and then by the share affected, which is the order in which to mend them."""
        order = list(dict.fromkeys(finding["severidad"] for finding in self.all_findings))
        found: list[Record] = [finding | {"share": _share(finding)} for finding in self.all_findings]
        found.sort(key=lambda finding: (order.index(finding["severidad"]), -(finding["share"] or 0)))
        if self.profile.duplicados_aproximados is not None:
            # The pairs have a section of their own, and would bury the other findings.
            pairs = ([f for f in found if f["tipo_hallazgo"] == kind] for kind in PAIR_FINDINGS.values())
            listed_apart = {each["id_hallazgo"] for some in pairs for each in some[_PAIRS_SHOWN:]}
            found = [each for each in found if each["id_hallazgo"] not in listed_apart]
        remedies = lines_of_code(self.profile)
        return [
            each
            | {
                "rows": self._rows(each["trazabilidad"]),
                "code": _code(each),
                "remedy": remedies.get(each["id_hallazgo"]),
            }
            for each in found[: self.limit]
        ]

    def _rows(self, trace: Record) -> str | None:
        if trace["estado"] == "no_aplica":
            return None
        if trace["estado"] == "no_disponible":
            return self.words.say("sin_traza")
        if trace["claves"]:
            key, rows = "claves", [", ".join(map(str, key.values())) for key in trace["claves"]]
        elif len({row["archivo"] for row in trace["filas_archivo"]}) > 1:
            key, rows = "filas", _rows_in_files(trace["filas_archivo"])
        else:
            key, rows = "filas", [str(row) for row in trace["indices_fila"]]
        shown = [self.words.cell(row) for row in rows[:_ROWS_SHOWN]]
        rest = (trace["total"] or 0) - len(shown)
        return self.words.say(key, filas=" · ".join(shown)) + (self.words.say("y_mas", n=rest) if rest > 0 else "")

    @lazy
    def columns(self) -> list[Record]:
        profile = self.profile
        measured = profile.metricas[profile.metricas["estado"] != "no_aplica"]
        metrics, frequent, bins = (_by("posicion", t) for t in (measured, profile.frecuencias, profile.histogramas))
        findings = defaultdict(list)
        for finding in self.findings:
            for name in dict.fromkeys(finding["columnas"]):
                findings[name].append(finding)
        seen: Counter[str] = Counter()
        cards = []
        for column in plain(profile.columnas):
            name, place = column["columna"], column["posicion"]
            seen[name] += 1
            label = name if seen[name] == 1 else f"{name}#{seen[name]}"
            figures = {row["metrica"]: row | {"shown": self._figure(row)} for row in metrics[place]}
            is_date = "minimo_fecha" in figures
            headline = _HEADLINE_OF_DATES if is_date else _HEADLINE if "minimo" in figures else _HEADLINE_OF_TEXT
            patterns = plain(profile.patrones[label]) if label in profile.patrones else []
            cards.append(
                column
                | {
                    "findings": findings[name],
                    "figures": figures,
                    "headline": [figures[key] for key in headline if key in figures],
                    "histogram": self._histogram(bins[place], is_date=is_date),
                    "frequent": self._bars(
                        (
                            row
                            for row in frequent[place]
                            if row["frecuencia"] > 1 or (column["n_distintos"] or 0) <= _VALUES_SHOWN
                        ),
                        "valor",
                        "frecuencia",
                        _VALUES_SHOWN,
                    ),
                    "patterns": self._bars(patterns, "patron", "n", self.options.max_patrones),
                    "more_patterns": sum(row["proporcion"] for row in patterns[: self.options.max_patrones]) < 1 - 1e-9,
                    "formats": self._bars(plain(profile.formatos_fecha.get(label, [])), "formato", "n", _VALUES_SHOWN),
                }
            )
        return cards

    def _figure(self, row: Record) -> str:
        if row["valor"] is None or row["metrica"].endswith(("_fecha", "_exacto")):
            return self.words.cell(row["valor_texto"] and visible(row["valor_texto"]))
        if row["valor_texto"] in ("true", "false"):
            return self.words.cell(row["valor_texto"] == "true")
        return self.words.cell(row["valor"])

    def bounds(self, row: Record) -> str:
        ends = (row["limite_inferior"], row["limite_superior"])
        if None in ends:
            return ""
        low, high = (
            instant_text(end)[:19] if row["metrica"].endswith("_fecha") else self.words.cell(end) for end in ends
        )
        return self.words.say("entre", a=low, b=high)

    def _bars(self, rows: Iterable[Record], label: str, count: str, limit: int) -> list[Record]:
        return [
            {
                "label": visible(self.words.cell(row[label])),
                "n": row[count],
                "share": row["proporcion"],
                "estado": row["estado"],
            }
            for row in list(rows)[:limit]
        ]

    def _histogram(self, bins: list[Record], *, is_date: bool) -> Record | None:
        if len(bins) < 2:
            return None

        def edge(value: float) -> str:
            return instant_text(float(value), date_only=True) if is_date else self.words.cell(value)

        tallest = max(row["proporcion"] for row in bins)
        bars = [
            {
                "tail": row["cola"],
                "height": row["proporcion"] and max(3, round(100 * row["proporcion"] / tallest)),
                "title": f"{edge(row['desde'])} – {edge(row['hasta'])}: {self.words.share(row['proporcion'])}",
            }
            for row in bins
        ]
        bulk = [row for row in bins if not row["cola"]]
        return {
            "bars": bars,
            "low": edge(bulk[0]["desde"]),
            "high": edge(bulk[-1]["hasta"]),
            "estado": bins[0]["estado"],
        }


def _rows_in_files(rows: list[Record]) -> list[str]:
    """Each file is named once, without the folder that they all share."""
    files = [row["archivo"] for row in rows]
    shared = os.path.commonprefix(files).rfind("/") + 1  # noqa: RUF071 - URLs too, cut back to a slash
    return [
        f"{file[shared:]}: {row['fila']}" if file != before else str(row["fila"])
        for row, file, before in zip(rows, files, [None, *files], strict=False)
    ]


def _share(finding: Record) -> float | None:
    if (
        finding["unidad_conteo"] in ("columna", "formato")
        or not finding["n_evaluados"]
        or finding["n_afectados"] is None
    ):
        return None
    return float(finding["n_afectados"] / finding["n_evaluados"])


def _code(finding: Record) -> str | None:
    """The line of Python that shows what the finding is about."""
    if finding["trazabilidad"]["estado"] != "no_aplica":
        return f"ld.filas_afectadas(perfil, datos, {json.dumps(finding['id_hallazgo'])})"
    return f"perfil.columnas[perfil.columnas.columna.isin({finding['columnas']!r})].T"
