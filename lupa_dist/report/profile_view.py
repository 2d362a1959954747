"""A profile arranged for its page. It reads the profile alone, never the data."""

from __future__ import annotations

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby

from lupa_dist.columns.display import instant_text
from lupa_dist.lazy import lazy
from lupa_dist.report.findings_view import FindingsView
from lupa_dist.report.options import ReportOptions
from lupa_dist.report.words import Words, column_title, visible
from lupa_dist.results.causes import Record, summarise
from lupa_dist.results.figures import METRICS
from lupa_dist.results.first_lines import first_line_remarks
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import plain, records_by

_VALUES_SHOWN = 8
_FAINTEST = 0.3
_HEADLINE = ("n_distintos", "minimo", "mediana", "media", "maximo", "desvio")
_HEADLINE_OF_DATES = ("n_distintos", "minimo_fecha", "mediana_fecha", "maximo_fecha")
_HEADLINE_OF_TEXT = ("n_distintos", "longitud_minima", "longitud_maxima")
_PROSE_FIGURES = ("detalle_proteccion_personal", "motivo_representacion")


class ProfileView:
    def __init__(self, profile: Perfil, options: ReportOptions, words: Words) -> None:
        self.profile = profile
        self.options = options
        self.words = words
        self.meta = profile.meta
        self.general = profile.general
        self.summary = summarise(profile)
        self.findings = FindingsView(profile, self.summary, words, options.max_filas)
        self.states = set(profile.metricas["estado"])
        self.places = dict(zip(profile.columnas["columna"][::-1], profile.columnas["posicion"][::-1], strict=True))

    @property
    def moment(self) -> str:
        return f"{datetime.datetime.fromisoformat(self.meta['fecha_hora']):%Y-%m-%d %H:%M %Z}".strip()

    @property
    def first_lines(self) -> list[str]:
        return [remark.render(self.words.language) for remark in first_line_remarks(self.meta)]

    @property
    def missing(self) -> float | None:
        """The share of the cells that are null or a placeholder, where their column applies."""
        counts = self.profile.columnas[["n_faltantes_totales", "n_aplicables"]]
        missing, cells = counts.sum()
        return float(missing / cells) if cells and counts.notna().all(axis=None) else None

    def gaps(self, records: Iterable[Record]) -> list[Record]:
        """One for each check and reason, with all its columns."""
        alike: dict[tuple[str, ...], Record] = {}
        for gap in records:
            key = (gap["diagnostico"], gap["motivo"], gap["como_resolverlo"])
            alike.setdefault(key, gap | {"columns": []})["columns"] += [gap["columna"]] * (gap["columna"] is not None)
        return sorted(alike.values(), key=lambda gap: (gap["estado"] != "fallo", gap["diagnostico"]))

    @lazy
    def listed_columns(self) -> list[Record]:
        """Those of the first page. Where they are too many, those with findings have a place first."""
        kept = sorted(self.columns, key=lambda column: not column["causes"])[: self.options.max_filas]
        return sorted(kept, key=lambda column: column["posicion"])

    @lazy
    def bands(self) -> dict[int, Record]:
        """Those of the map of missing values, by column. A profile of an earlier release has none."""
        rows = self.profile.mapa_faltantes
        return {} if rows is None else {row["posicion"]: row for row in plain(rows)}

    @lazy
    def columns(self) -> list[Record]:
        profile = self.profile
        measured = profile.metricas[profile.metricas["estado"] != "no_aplica"]
        metrics, frequent, bins = (
            records_by("posicion", t) for t in (measured, profile.frecuencias, profile.histogramas)
        )
        causes = defaultdict(list)
        for cause in self.findings.causes:
            for name in cause["columns"]:
                causes[name].append(cause | {"severity": cause["severities"][name]})
        seen: Counter[str] = Counter()
        cards = []
        for column in plain(profile.columnas):
            name, place = column["columna"], column["posicion"]
            seen[name] += 1
            label = name if seen[name] == 1 else f"{name}#{seen[name]}"
            figures = {row["metrica"]: row | self._figure(row) for row in metrics[place]}
            is_date = "minimo_fecha" in figures
            headline = _HEADLINE_OF_DATES if is_date else _HEADLINE if "minimo" in figures else _HEADLINE_OF_TEXT
            ends = ("minimo_fecha", "maximo_fecha") if is_date else ("minimo", "maximo")
            patterns = plain(profile.patrones[label]) if label in profile.patrones else []
            cards.append(
                column
                | {
                    "title": column_title(name, place),
                    "causes": sorted(causes[name], key=lambda cause: cause["severity"] != "error"),
                    "map": _runs(self.bands[place]["tramos"]) if place in self.bands else None,
                    "range": [figures[key] for key in ends if figures.get(key, {}).get("valor") is not None],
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

    def _figure(self, row: Record) -> Record:
        metric = METRICS.get(row["metrica"])
        is_code = metric and metric.kind == "text" and row["metrica"] not in (*_PROSE_FIGURES, *_HEADLINE_OF_DATES)
        return {"shown": self._written(row), "is_code": is_code and row["valor_texto"] is not None}

    def _written(self, row: Record) -> str:
        if row["valor"] is None or row["metrica"].endswith(("_fecha", "_exacto")):
            return self.words.cell(row["valor_texto"] and visible(row["valor_texto"]))
        if row["valor_texto"] in ("true", "false"):
            return self.words.cell(row["valor_texto"] == "true")
        is_value = row["metrica"] in _HEADLINE[1:] and not isinstance(row["valor"], str)
        return self.words.quantity(row["valor"]) if is_value else self.words.cell(row["valor"])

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
            return instant_text(float(value), date_only=True) if is_date else self.words.quantity(float(value))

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


def _runs(bands: list[float]) -> list[Record]:
    """Neighbouring bands of one shade are drawn as one. A single gap in a band still shows."""
    runs, start = [], 0
    for shade, alike in groupby(share and round(max(share, _FAINTEST), 1) for share in bands):
        width = len(list(alike))
        runs += [{"x": start, "width": width, "shade": shade}] if shade else []
        start += width
    return runs
