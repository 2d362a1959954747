"""A line for each column of a profile, with a small histogram."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text as Styled

from lupa_dist.cli.terminal import SEVERITY_STYLES, Screen, percentage
from lupa_dist.results.causes import Cause, Record
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import plain
from lupa_dist.results.titles import title

_BARS, _ASCII_BARS = " ▁▂▃▄▅▆▇█", " _.:-=+*#"
_CELLS = 8
_MARKS = {"error": "!", "sospechoso": "?"}
_NAME_WIDTHS = (10, 48)
_LONGEST_WHOLE = 1e12
_DAY = len("2000-01-01")
_HEADERS = ("tipo", "faltantes", "distintos", "forma")
_FIGURES = (
    *("columna", "posicion", "tipo_inferido", "metricas_estimadas", "dato_personal_protegido", "n"),
    *("prop_faltantes_totales", "n_distintos", "moda", "frecuencia_moda"),
    *(f"{name}{kind}" for name in ("minimo", "mediana", "maximo") for kind in ("", "_fecha")),
)


def sparkline(bins: Sequence[Record], bars: str = _BARS) -> str:
    """From the rows of `Perfil.histogramas`. Only an empty stretch is blank, and `<` and `>` stand for far values.

    >>> sparkline([{"proporcion": share, "cola": False} for share in (0.8, 0, 0.199, 0.001)])
    '█ ▂▁'
    """
    body = [each["proporcion"] for each in bins if not each["cola"]]
    if len(bins) < 2 or not any(body):
        return ""
    below, above = "<" * bins[0]["cola"], ">" * bins[-1]["cola"]
    edges = np.linspace(0, len(body), min(len(body), _CELLS - len(below + above)) + 1)
    shares = np.diff(np.interp(edges, np.arange(len(body) + 1), np.cumsum([0, *body])))
    levels = np.ceil((shares / shares.max() * (len(bars) - 1)).round(12)).astype(int)
    return below + "".join(bars[level] for level in levels) + above


@dataclass(frozen=True)
class _Values:
    """A range is never cut, its median goes where there is room, and a commonest value is cut to fit."""

    whole: str = ""
    optional: str = ""
    commonest: str | None = None

    def within(self, width: int, screen: Screen) -> str:
        if self.commonest is not None:
            return f"{screen.cut(self.commonest, width - len(self.whole) - 1)} {self.whole}"
        return self.whole + self.optional * (len(self.whole + self.optional) <= width)


def column_table(profile: Perfil, causes: Sequence[Cause], screen: Screen) -> list[Styled]:
    columns, bins = plain(profile.columnas[list(_FIGURES)]), defaultdict(list)
    for row in plain(profile.histogramas):
        bins[row["posicion"]].append(row)
    names = [each["columna"] if each["columna"].strip() else f"#{each['posicion'] + 1}" for each in columns]
    header = [screen.safe(screen.say(key)) for key in _HEADERS]
    cells = [_cells(column, bins[column["posicion"]], screen) for column in columns]
    values = [_values(column, screen) for column in columns]
    widths = [max(map(cell_len, each)) for each in zip(header, *cells, strict=True)]
    gap = " " * (1 if screen.width < 100 else 2)
    room = screen.width - sum(widths) - len(gap) * (len(widths) + 1) - 2
    longest = max(cell_len(screen.safe(name)) for name in (screen.say("columna"), *names))
    needed = max([len(screen.say("valores")), *(len(each.whole) for each in values)])
    name_width = min(longest, _NAME_WIDTHS[1], max(room - needed, _NAME_WIDTHS[0]))

    def line(name: str, severity: str | None, row: Sequence[str], last: str) -> Styled:
        kind, missing, distinct, shape = row
        figures = [set_cell_size(kind, widths[0]), missing.rjust(widths[1]), distinct.rjust(widths[2])]
        made = Styled.assemble(
            set_cell_size(screen.cut(name, name_width), name_width),
            (f" {_MARKS[severity]}", SEVERITY_STYLES[severity]) if severity else "  ",
            gap.join(["", *figures, ""]),
            (shape.ljust(widths[3]), "" if row is header else "cyan"),
            gap + last,
        )
        made.rstrip()
        return made

    marks = _marks(causes)
    lines = [line(screen.say("columna"), None, header, screen.safe(screen.say("valores")))]
    lines[0].stylize("bold")
    for name, row, each in zip(names, cells, values, strict=True):
        lines.append(line(name, marks.get(name), row, each.within(room - name_width, screen)))
    legend = [severity for severity in _MARKS if severity in map(marks.get, names)]
    legend += ["lejanos"] * any(set(row[-1]) & set("<>") for row in cells)
    legend += ["estimado"] * any(set(_FIGURES) & set(column["metricas_estimadas"]) for column in columns)
    told = "   ".join(screen.say(f"leyenda.{key}") for key in legend)
    return lines + (screen.lines(told, "dim", 2) if legend else [])


def _marks(causes: Sequence[Cause]) -> dict[str, str]:
    """The worst severity of each column. A finding on many columns at once is about rows or names, and marks none."""
    findings = [each for cause in causes for each in cause.findings if len(each["columnas"]) in (1, 2)]
    return {
        name: finding["severidad"]
        for finding in sorted(findings, key=lambda each: each["severidad"] == "error")
        for name in (finding["columnas"] if len(finding["columnas"]) > 1 else [finding["columna"]])
    }


def _estimate(column: Record, name: str) -> str:
    return "~" * (name in column["metricas_estimadas"])


def _cells(column: Record, bins: Sequence[Record], screen: Screen) -> list[str]:
    missing, distinct = column["prop_faltantes_totales"], column["n_distintos"]
    return [
        screen.safe(title("tipo", column["tipo_inferido"] or "", screen.language)),
        "" if missing is None else _estimate(column, "prop_faltantes_totales") + percentage(missing, screen.language),
        "" if distinct is None else _estimate(column, "n_distintos") + screen.say("entero", valor=distinct),
        "" if column["dato_personal_protegido"] else sparkline(bins, _BARS if screen.is_unicode else _ASCII_BARS),
    ]


def _values(column: Record, screen: Screen) -> _Values:
    if column["dato_personal_protegido"]:
        return _Values(f"({screen.say('protegido')})")
    suffix = "_fecha" if column["minimo_fecha"] else ""
    low, middle, high = (f"{name}{suffix}" for name in ("minimo", "mediana", "maximo"))
    if column[low] is None or column[high] is None:
        if column["moda"] is None or not column["frecuencia_moda"]:
            return _Values()
        if column["frecuencia_moda"] == 1 and not _estimate(column, "frecuencia_moda"):
            return _Values(screen.say("sin_repetir"))
        share = _estimate(column, "frecuencia_moda") + percentage(
            column["frecuencia_moda"] / column["n"], screen.language
        )
        return _Values(f"({share})", commonest=column["moda"] if column["moda"].strip() else repr(column["moda"]))

    def shown(name: str) -> str:
        value = column[name]
        return _estimate(column, name) + (value[:_DAY] if isinstance(value, str) else _number(value, screen))

    if column[low] == column[high]:
        return _Values(shown(low))
    median = "" if column[middle] is None else screen.say("mediana", valor=shown(middle))
    return _Values(screen.say("rango", desde=shown(low), hasta=shown(high)), median)


def _number(value: float, screen: Screen) -> str:
    """Five digits, or the whole part up to twelve. A year has no thousands mark."""
    return screen.say("entero" if 10_000 <= abs(value) < _LONGEST_WHOLE else "real", valor=value)
