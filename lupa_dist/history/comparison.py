"""The differences between two profiles of one table."""

from __future__ import annotations

import datetime
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lupa_dist.history import drift
from lupa_dist.history.merged import STALE
from lupa_dist.history.quality_drift import with_dates
from lupa_dist.lazy import lazy
from lupa_dist.messages import Language, Text, Value
from lupa_dist.privacy.protection import Protection
from lupa_dist.privacy.remask import shown_patterns
from lupa_dist.profiling.expected import GRAVE_ROW_CHANGE, LEAST_ROW_CHANGE, count_band, row_severity
from lupa_dist.profiling.metric_bands import held, share_limit
from lupa_dist.results.draft import SEVERITIES
from lupa_dist.results.figures import MEASURED
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import layout, plain, table

Row = dict[str, Any]

LAYOUT = layout(
    "columna aspecto cambio severidad valor_anterior valor_actual delta:real cambio_relativo:real "
    "significativo:flag fecha_anterior fecha_actual descripcion evidencia"
)
_PATTERN_SETTINGS = ("distinguir_mayusculas", "expandir", "max_patrones")
_FIGURES = ("prop_faltantes_totales", "prop_faltantes", "tasa_distintos", "minimo", "maximo")
_PSI_LIMITS = (0.1, 0.25)
_CATEGORIES_SHOWN = 5
_TESTS_A_COLUMN = 10
_DEVIATIONS = 5
"""Times a threshold, how many of their own deviations numbers must move."""
_APART = 0.75
"""The Kolmogorov-Smirnov distance of numbers that hardly overlap, whatever their deviation."""
_MONTH = 31 * 86_400


@dataclass(frozen=True, repr=False)
class _Column:
    """One column of one profile."""

    row: Row
    figures: dict[str, Row]
    distribution: Row | None
    patterns: list[Row] | None

    @property
    def extremes(self) -> list[Row] | None:
        for suffix in ("", "_fecha"):
            low, high = self.figures.get(f"minimo{suffix}"), self.figures.get(f"maximo{suffix}")
            if low and high:
                return [low, high]
        return None

    @property
    def ends(self) -> tuple[float, float] | None:
        found = self.extremes
        return (found[0]["valor"], found[1]["valor"]) if found else None

    @property
    def is_date(self) -> bool:
        return "minimo_fecha" in self.figures

    @property
    def is_serial(self) -> bool:
        """Whether it numbers its rows: whole numbers, all different, with few gaps."""
        ends, n = self.ends, self.row["n"] or 0
        whole = self.row["tipo_inferido"] == "entero" and (self.row["tasa_distintos"] or 0) > 0.95
        return bool(ends and whole and n >= drift.LEAST_FOR_LUCK and ends[1] - ends[0] < 2 * n)


def _columns(profile: Perfil, protection: Protection) -> dict[str, _Column]:
    metrics = profile.metricas
    wanted = metrics["metrica"].isin([*_FIGURES, "minimo_fecha", "maximo_fecha"]) & metrics["estado"].isin(MEASURED)
    figures: dict[int, dict[str, Row]] = {}
    for figure in plain(metrics[wanted & metrics["valor"].notna()]):
        figures.setdefault(figure["posicion"], {})[figure["metrica"]] = figure
    shapes = {row["posicion"]: row for row in plain(profile.distribuciones) or []}
    found, seen = {}, Counter[str]()
    for row in plain(profile.columnas):
        seen[row["columna"]] += 1
        label = row["columna"] if seen[row["columna"]] == 1 else f"{row['columna']}#{seen[row['columna']]}"
        place = row["posicion"]
        patterns = plain(shown_patterns(profile, label, protection)) if label in profile.patrones else None
        found[label] = _Column(row, figures.get(place, {}), shapes.get(place), patterns)
    return found


@dataclass(frozen=True)
class Comparison:
    before: Perfil
    after: Perfil
    change: float
    error: float
    language: Language

    @lazy
    def protection(self) -> Protection:
        """One side's values must not show what the other side hides."""
        return Protection.of_profiles(self.before, self.after)

    @property
    def tests(self) -> int:
        return _TESTS_A_COLUMN * len(self.after.columnas)

    def rows(self) -> pd.DataFrame:
        """Worst first."""
        rows = sorted(self._all(), key=lambda row: -SEVERITIES.index(row["severidad"]))
        sides = {"fecha_anterior": self.before, "fecha_actual": self.after}
        dates = {key: datetime.datetime.fromisoformat(each.meta["fecha_hora"]) for key, each in sides.items()}
        return with_dates(table((row | dates for row in rows), LAYOUT))

    def _all(self) -> Iterator[Row]:
        old, new = _columns(self.before, self.protection), _columns(self.after, self.protection)
        settings = [{name: each.meta.get(name) for name in _PATTERN_SETTINGS} for each in (self.before, self.after)]
        if settings[0] != settings[1]:
            yield self._row(None, "configuracion_patrones", "no_comparable", "error", *map(str, settings))
        yield from self._rows()
        advancing = self._advancing(old, new)
        for name in old | new:
            if name not in old or name not in new:
                types = (side[name].row["tipo_declarado"] if name in side else None for side in (old, new))
                yield self._row(name, "columna", "aparecida" if name in new else "desaparecida", "error", *types)
                continue
            a, b = old[name], new[name]
            yield from self._counts(name, a, b)
            yield from self._patterns(name, a, b) if settings[0] == settings[1] else ()
            if not self.protection.hides(a.row["columna"]):
                yield from self._advance(name, a, b) if name in advancing else self._values(name, a, b)
        yield from self._findings({column.row["columna"] for column in new.values()})
        yield from self._partitions()

    def _row(self, column: str | None, aspect: str, change: str, severity: str, *values: Any, **more: Any) -> Row:
        old, new = values or (None, None)
        delta = more.pop("delta", new - old if isinstance(old, float) and isinstance(new, float) else None)
        relative = more.pop(
            "relative", delta / abs(old) if delta is not None and isinstance(old, float) and old else None
        )
        significant, evidence = more.pop("significant", severity != "ok"), more.pop("evidence", None)
        # Rows that quote a value are made only for the columns that both sides show.
        prose = partial(Protection(enabled=self.protection.enabled).prose, language=self.language)
        return {
            "columna": column,
            "aspecto": aspect,
            "cambio": change,
            "severidad": severity,
            "valor_anterior": old,
            "valor_actual": new,
            "delta": delta,
            "cambio_relativo": relative,
            "significativo": significant,
            "descripcion": prose(Text(f"deriva.{aspect}.{change}", antes=old, ahora=new, **more)),
            "evidencia": prose(evidence) if isinstance(evidence, Text) else evidence,
        }

    def _graded(self, size: float, limits: tuple[float, float] | None = None) -> str:
        suspect, grave = limits or (self.change, self.error)
        return "error" if round(size, 12) >= grave else "sospechoso" if round(size, 12) >= suspect else "ok"

    def _rows(self) -> Iterator[Row]:
        """Tables grow, so more rows are at most `sospechoso`, and only from twice as many."""
        old, new = (float(each.general["filas"]) for each in (self.before, self.after))
        if old != new:
            band, severity = count_band(held(old)), row_severity(new, old)
            if band is None or band.holds(new):
                severity = "ok"
            elif new > old:
                severity = "sospechoso" if severity == "error" else "ok"
            yield self._row(None, "filas", "modificado", severity, old, new)

    def _advancing(self, old: dict[str, _Column], new: dict[str, _Column]) -> set[str]:
        """The columns that move on with each load: dates, serial numbers, and the parts of such a date."""
        then, now = (datetime.datetime.fromisoformat(p.meta["fecha_hora"]) for p in (self.before, self.after))
        elapsed, found, parts = abs(now.timestamp() - then.timestamp()), set(), set()
        constants: dict[str, tuple[float, float]] = {}
        for name in old.keys() & new.keys():
            a, b = old[name], new[name]
            if not (p := a.ends) or not (q := b.ends):
                continue
            if a.is_date and b.is_date:
                reach = max(p[1] - p[0], _MONTH) + 2 * elapsed
            elif a.is_serial and b.is_serial:
                reach = q[1] - q[0] + p[1] - p[0]
            else:
                constants |= {name: (p[0], q[0])} if p[0] == p[1] != q[0] == q[1] else {}
                continue
            if p[0] <= q[0] and p[1] < q[1] <= p[1] + reach:
                found.add(name)
                for ends in zip(p, q, strict=True) if a.is_date else ():
                    parts |= set(zip(*map(_date_parts, ends), strict=True))
        return found | {name for name, values in constants.items() if values in parts}

    def _advance(self, name: str, a: _Column, b: _Column) -> Iterator[Row]:
        yield self._row(name, "rango", "modificado", "ok", *map(_span, (a, b)), evidence=Text("deriva.avanza"))

    def _counts(self, name: str, a: _Column, b: _Column) -> Iterator[Row]:
        for aspect in ("tipo_declarado", "tipo_inferido"):
            if None not in (types := (a.row[aspect], b.row[aspect])) and types[0] != types[1]:
                yield self._row(name, aspect, "modificado", "error", *types)
        for aspect, metrics in (("faltantes", _FIGURES[:2]), ("cardinalidad", ("tasa_distintos",))):
            metric = next((each for each in metrics if each in a.figures and each in b.figures), None)
            if metric is None or (old := a.figures[metric])["valor"] == (new := b.figures[metric])["valor"]:
                continue
            delta = new["valor"] - old["valor"]
            real = abs(delta) > margin(old) + margin(new)
            evidence = None if real else Text("deriva.dentro_del_error")
            matters = self._nulls_matter if aspect == "faltantes" else self._distincts_matter
            if real and self._graded(abs(delta)) != "ok" and not matters(a, b, old["valor"], new["valor"]):
                real, evidence = False, Text(f"deriva.{aspect}.sin_efecto")
            limits = (self.change, self.error if aspect == "faltantes" else math.inf)
            severity = self._graded(delta, limits) if real else "ok"
            told = {"significant": real and self._graded(abs(delta)) != "ok", "evidence": evidence}
            yield self._row(name, aspect, "modificado", severity, old["valor"], new["valor"], **told)

    def _nulls_matter(self, a: _Column, b: _Column, old: float, new: float) -> bool:
        """By `umbral_error`, or else beyond luck and the least effect."""
        (low, lows), (high, highs) = sorted([(old, a.row["n"]), (new, b.row["n"])])
        if min(lows, highs) < drift.LEAST_FOR_LUCK or self._graded(high - low) == "error":
            return True
        return high > share_limit(np.array([low]), np.array([lows]), lows * highs // (lows + highs), self.tests)

    def _distincts_matter(self, a: _Column, b: _Column, old: float, new: float) -> bool:
        """The same values are a larger share of fewer rows, so their number must move too. Measures swing more."""
        if old > 1 - self.change > new:
            return True
        least = GRAVE_ROW_CHANGE if a.extremes else LEAST_ROW_CHANGE
        before, after = a.row["n_distintos"], b.row["n_distintos"]
        if before is None or after is None or (band := count_band(held(before), least)) is None:
            return False
        return bool(after > band.high if new > old else after < band.low)

    def _values(self, name: str, a: _Column, b: _Column) -> Iterator[Row]:
        p, q = a.distribution, b.distribution
        shapes = []
        if p and q and (p["puntos"] is None) == (q["puntos"] is None) and p != q:
            measures = [("psi", drift.stability_index(p, q, self.tests), _PSI_LIMITS)]
            ceiling = "error"
            if p["puntos"]:
                apart = drift.kolmogorov_smirnov(p, q, self.tests)
                measures.append(("ks", apart, (self.change, self.error)))
                ceiling = ceiling if apart.value >= _APART else self._graded(drift.shift(p, q) / _DEVIATIONS)
            for kind, distance, limits in measures:
                if distance.value > 0:
                    severity = self._graded(distance.value, limits) if distance.is_real else "ok"
                    evidence = Text("deriva.ruido", ruido=distance.noise)
                    if SEVERITIES.index(ceiling) < SEVERITIES.index(severity):
                        severity, evidence = ceiling, Text("deriva.corrimiento", desvios=drift.shift(p, q))
                    told = {"delta": distance.value, "evidence": evidence, "distancia": distance.value}
                    shapes.append(self._row(name, f"distribucion_{kind}", "modificado", severity, **told))
            shapes += self._categories(name, p, q) if p["categorias"] else []
        yield from self._range(name, a, b)
        yield from shapes

    def _range(self, name: str, a: _Column, b: _Column) -> Iterator[Row]:
        old, new = a.extremes, b.extremes
        shown = [_span(a), _span(b)]
        if shown[0] == shown[1]:
            return
        if not old or not new:
            yield self._row(name, "rango", "modificado", "sospechoso", *shown)
            return
        width = old[1]["valor"] - old[0]["valor"] or max(abs(old[0]["valor"]), 1)
        ends = {end: (old[end]["valor"], new[end]["valor"]) for end in (0, -1)}
        shifts = {end: abs(now - then) for end, (then, now) in ends.items()}
        moved = [end for end, shift in shifts.items() if self._graded(shift / width) != "ok"]
        p, q = a.distribution, b.distribution
        luck = moved and p and q and all(drift.extreme_is_luck(p, q, ends[end], end, self.tests) for end in moved)
        yield self._row(
            *(name, "rango", "modificado", "sospechoso" if moved and not luck else "ok", *shown),
            delta=max(shifts.values()),
            relative=max(shifts.values()) / width,
            evidence=Text("deriva.extremo_casual") if luck else None,
        )

    def _categories(self, name: str, p: Row, q: Row) -> Iterator[Row]:
        for change, own, other in (("aparecida", q, p), ("desaparecida", p, q)):
            only = Counter({value: n for value, n in own["categorias"].items() if value not in other["categorias"]})
            if not only:
                continue
            commonest = only.most_common(_CATEGORIES_SHOWN)
            sure = sum(n for n in only.values() if drift.beyond_luck(n, own["n"], other["n"], self.tests))
            severity = "ok" if not sure else "error" if sure / own["n"] >= self.error else "sospechoso"
            share = only.total() / own["n"]
            listed = [Text("comun.valor_y_filas", valor=Value(value), n=n) for value, n in commonest]
            evidence = Text("comun.lista" if len(only) == len(commonest) else "comun.lista_cortada", elementos=listed)
            values = (0.0, share) if own is q else (share, 0.0)
            yield self._row(name, "categoria", change, severity, *values, n=len(only), parte=share, evidence=evidence)

    def _patterns(self, name: str, a: _Column, b: _Column) -> Iterator[Row]:
        if a.patterns is None or b.patterns is None:
            return
        for change, own, other in (("aparecido", b.patterns, a.patterns), ("desaparecido", a.patterns, b.patterns)):
            known, seen = {each["patron"] for each in other}, sum(each["n"] for each in other)
            unlisted = 1 - sum(each["proporcion"] for each in other) if other else 0
            drawn = other and (other[0]["estado"] != "calculado" or seen >= drift.LEAST_FOR_LUCK)
            for each in (each for each in own if each["patron"] not in known):
                share = each["proporcion"]
                # The other side may have it too: below the last that it lists, outside its sample, or by luck.
                unsure = unlisted > 1e-9 and share <= 2 * other[-1]["proporcion"]
                unsure = unsure or (drawn and not drift.beyond_luck(each["n"], each["n"] / share, seen, self.tests))
                severity = "ok" if unsure else self._graded(share, (0, self.error))
                values = (None, each["patron"]) if own is b.patterns else (each["patron"], None)
                told = {"delta": share if own is b.patterns else -share, "patron": each["patron"], "parte": share}
                evidence = Text("deriva.patron.casual") if unsure else None
                yield self._row(name, "patron", change, severity, *values, evidence=evidence, **told)

    def _findings(self, columns: set[str]) -> Iterator[Row]:
        old, new = ({row["id_hallazgo"]: row for row in plain(p.hallazgos)} for p in (self.before, self.after))
        gaps = self.after.cobertura_diagnosticos.query("estado != 'no_aplica'")
        unchecked = set(zip(gaps["diagnostico"], gaps["columna"], strict=True))
        asked = self.after.meta.get("diagnosticos")
        for key, finding in (old | new).items():
            name, kind, severity = finding["columna"], finding["tipo_hallazgo"], finding["severidad"]
            evidence = self.protection.evidence(finding["evidencia"], self.language, *finding["columnas"])
            told = {"tipo": kind, "evidence": evidence}
            if key not in new:
                looked = (asked is True or kind in (asked or ())) and not {(kind, name), (kind, None)} & unchecked
                if looked and columns.issuperset(finding["columnas"]):
                    yield self._row(name, "hallazgo", "resuelto", "ok", kind, None, significant=True, **told)
            elif finding["estado"] == STALE:
                continue
            elif key not in old:
                yield self._row(name, "hallazgo", "aparecido", severity, None, kind, **told)
            elif (earlier := old[key]["severidad"]) != severity:
                change = "agravado" if SEVERITIES.index(severity) > SEVERITIES.index(earlier) else "atenuado"
                yield self._row(
                    name, "severidad_hallazgo", change, severity, earlier, severity, significant=True, **told
                )

    def _partitions(self) -> Iterator[Row]:
        """Those out of range that are new or changed. An old one's verdict may turn as its neighbours arrive."""
        before, after = self.before.particiones, self.after.particiones
        if after is None:
            return
        odd, keys = after[after["fuera_de_rango"].fillna(False)], ["por", "particion", "columna", "metrica"]
        earlier = [] if before is None else plain(before[before["particion"].isin(odd["particion"])])
        known = {tuple(row[key] for key in keys): row for row in earlier}
        for row in plain(odd):
            old = known.get(tuple(row[key] for key in keys))
            same = old and old["valor"] is not None and math.isclose(old["valor"], row["valor"])
            if not same and not (old and old["fuera_de_rango"]) and not self.protection.hides(row["por"]):
                told = {"por": row["por"], "particion": Value(row["particion"]), "metrica": row["metrica"]}
                yield self._row(row["columna"], "particion", "fuera_de_rango", "sospechoso", None, row["valor"], **told)


def _span(column: _Column) -> str:
    ends = column.extremes
    return f"[{ends[0]['valor_texto']}, {ends[1]['valor_texto']}]" if ends else "-"


def _date_parts(seconds: float) -> tuple[int, ...]:
    day = np.datetime64(int(seconds), "s").astype("datetime64[D]").item()
    if not isinstance(day, datetime.date):
        return (0,) * 9
    month, weekday = day.year * 100 + day.month, day.weekday()
    return (
        day.year,
        day.month,
        day.day,
        month,
        month * 100 + day.day,
        *day.isocalendar()[1:],
        weekday,
        -(-day.month // 3),
    )


def margin(figure: Row) -> float:
    """How far an estimate may be from the truth."""
    bounds = [figure[key] for key in ("limite_inferior", "limite_superior") if pd.notna(figure[key])]
    return max((abs(bound - figure["valor"]) for bound in bounds), default=0.0)
