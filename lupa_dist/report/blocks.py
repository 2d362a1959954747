"""Any result as sections of a page: a dataclass or mapping of tables, values and other results."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lupa_dist.duplicates.result import DuplicadosAproximados
from lupa_dist.monitor.result import Vigilancia
from lupa_dist.privacy.protection import Protection
from lupa_dist.privacy.remask import remasked
from lupa_dist.quality.evaluation import without_values
from lupa_dist.quality.frameworks import profile_coverage
from lupa_dist.report import charts
from lupa_dist.report.duplicates_view import DuplicatesView
from lupa_dist.report.options import ReportOptions
from lupa_dist.report.profile_view import ProfileView
from lupa_dist.report.table_states import STATES, TableState, TableStates
from lupa_dist.report.watch_view import table_view
from lupa_dist.report.words import Words
from lupa_dist.results.draft import SEVERITIES
from lupa_dist.results.profile import Perfil
from lupa_dist.results.shown import Shown
from lupa_dist.results.tables import plain

_FIRST = ("estado", "advertencias", "hallazgos", "perfil", "resumen_coleccion", "perfiles", "reglas")
_NEVER = ("datos", "eliminados")
_FOLDED = ("meta", "cargas", "sql", "metricas", "plan_aplicado")
_BOOKKEEPING = (
    *("id_hallazgo", "id_medicion", "id_medida", "trazabilidad"),
    *("orden", "decision_grupo", "recomendacion_grupo", "severidad_origen", "reversible"),
)
"""Fields that tie results together, and only widen a table that is read."""
_ACTION_FIRST = ("aplicar", "estrategia", "columna", "n_afectadas", "n_cambiadas", "evidencia", "justificacion")
_DEEPEST = 3


@dataclass(frozen=True)
class PageBlock:
    """`kind` names the macro of `templates/blocks.html` that draws it."""

    kind: str
    title: str
    data: Any
    folded: bool = False


class Builder:
    def __init__(self, options: ReportOptions, words: Words) -> None:
        self.options = options
        self.words = words
        self.protection = Protection(enabled=options.proteger_datos_personales)

    def blocks(self, name: str, value: Any, prefix: str = "", depth: int = 0) -> Iterator[PageBlock]:
        title = prefix + self.words.title(name)
        value = without_values(value) if self.options.proteger_datos_personales else value
        if isinstance(value, Perfil):
            yield from self._profile(value, f"{title} · " if prefix else "")
        elif isinstance(value, DuplicadosAproximados):
            yield from self._duplicates(value, prefix, alone=not depth)
        elif isinstance(value, TableStates):
            yield from self._states(value)
        elif isinstance(value, Vigilancia):
            yield from self._states(TableStates([TableState(value.meta["nombre"], value)], self.words.language))
            yield from self.blocks(name, {"cargas": value.cargas, "meta": value.meta})
        elif isinstance(value, pd.DataFrame):
            yield from self._table(title, value, folded=name in _FOLDED, is_result=depth > 0)
        elif depth < _DEEPEST and (parts := _parts(value)) is not None:
            inner = {key: part for key, part in parts.items() if _is_section(part)}
            pairs = {key: part for key, part in parts.items() if key not in inner and _is_plain(part)}
            for key in sorted(inner, key=lambda key: _FIRST.index(key) if key in _FIRST else len(_FIRST)):
                yield from self.blocks(key, inner[key], f"{title} · " if depth else "", depth + 1)
            if pairs:
                folded = name in _FOLDED or set(pairs) == {"esquema"}
                yield PageBlock("pairs", title, self.protection.within(plain(pairs)), folded)

    def _table(
        self, title: str, table: pd.DataFrame, *, folded: bool = False, is_result: bool = True
    ) -> Iterator[PageBlock]:
        """A table that was given by itself may be the user's own, and keeps all its columns."""
        data: dict[str, Any] = {"total": len(table), "counters": []}
        if "severidad" in table and set(table["severidad"]) <= set(SEVERITIES):
            counts = Counter(table["severidad"])
            passed = "estado" in table and set(table["estado"][table["severidad"] == "ok"]) == {"cumple"}
            labels = {name: "cumple" if name == "ok" and passed else name for name in SEVERITIES[::-1]}
            data["counters"] = [(name, self.words.say(f"contador.{key}"), counts[name]) for name, key in labels.items()]
            table = table.sort_values("severidad", key=lambda s: -s.map(SEVERITIES.index), kind="stable")
        if {"aplicar", "recomendada", "destructiva"} <= set(table):
            sums = {"propuestas": len(table)} | {
                n: int(table[n].sum()) for n in ("aplicar", "recomendada", "destructiva")
            }
            data["counters"] = [("", self.words.say(f"contador.{name}"), n) for name, n in sums.items()]
            table = table[list(dict.fromkeys([*(name for name in _ACTION_FIRST if name in table), *table]))]
            table = table.sort_values("aplicar", ascending=False, kind="stable")
        if trends := charts.trends(table):
            yield PageBlock("trends", self.words.title("tendencias"), trends)
        table = table.drop(columns=list(_BOOKKEEPING), errors="ignore") if is_result else table
        rows = self.protection.within(plain(table.head(self.options.max_filas)))
        filled = [name for name in map(str, table.columns) if any(row[name] not in (None, []) for row in rows)]
        data |= {"columns": filled, "rows": rows, "empty": len(table.columns) - len(filled) if rows else 0}
        data["numbers"] = {name for name in filled if any(type(row[name]) in (int, float) for row in rows)}
        yield PageBlock("table", title, data, folded)

    def _states(self, states: TableStates) -> Iterator[PageBlock]:
        language, limit = self.words.language, self.options.max_filas
        tables = [table_view(each, self.protection, limit) for each in states.tables]
        quiet = "fallo" if states.errors else "incompleta" if any(t["gaps"] for t in tables) else "sin_novedades"
        data: dict[str, Any] = {"tables": tables, "state": states.state, "errors": states.errors, "quiet": quiet}
        data["headline"] = TableStates(states.tables, language).headline()
        data["counts"] = {state: sum(each["state"] == state for each in tables) for state in STATES}
        yield PageBlock("states", self.words.title("estado"), data)
        yield PageBlock("watched", self.words.title("incidentes"), data)

    def _duplicates(self, result: DuplicadosAproximados, prefix: str, *, alone: bool) -> Iterator[PageBlock]:
        def title(name: str) -> str:
            return prefix + self.words.title(name)

        if not result.disponible:
            yield PageBlock("unmatched", title("duplicados_aproximados"), result.razon)
            return
        result = dataclasses.replace(result, **self.protection.within(vars(result)))
        view = DuplicatesView(result, self.words, self.options.max_filas)
        yield PageBlock("matches", title("duplicados_aproximados"), view)
        parts = {"grupos": ("groups", view.groups), "pares": ("links", view.pairs), "campos": ("fields", view.fields)}
        yield from (PageBlock(kind, title(name), view) for name, (kind, rows) in parts.items() if rows)
        if alone and len(result.hallazgos):
            yield from self._table(title("hallazgos"), result.hallazgos, folded=True)
        yield PageBlock("pairs", title("alcance"), plain(result.alcance | result.estimacion), folded=True)

    def _profile(self, profile: Perfil, prefix: str) -> Iterator[PageBlock]:
        profile = remasked(profile) if self.options.proteger_datos_personales else profile
        view = ProfileView(profile, self.options, self.words)

        def title(name: str) -> str:
            return prefix + self.words.title(name)

        yield PageBlock("overview", title("resumen"), view)
        yield PageBlock("findings", title("hallazgos"), view)
        yield PageBlock("gaps", title("cobertura_diagnosticos"), view)
        yield PageBlock("columns", title("columnas"), view)
        if heat := charts.heat_map(profile.meta.get("asociaciones") or []):
            yield PageBlock("heat", title("asociaciones"), heat)
        if len(personal := profile.datos_personales):
            yield PageBlock("personal", title("datos_personales"), plain(personal))
        if len(profile.dependencias):
            yield from self._table(title("dependencias"), profile.dependencias, folded=True)
        for name in ("particiones", "duplicados_aproximados"):
            part = getattr(profile, name)
            if part is not None and not (isinstance(part, pd.DataFrame) and part.empty):
                yield from self.blocks(name, part, prefix, 1)
        if not prefix:
            framework = profile_coverage(profile, language=self.words.language)
            yield from self._table(title("marco"), framework, folded=True)
        settings = {name: value for name, value in profile.meta.items() if name != "asociaciones"}
        yield PageBlock("pairs", title("meta"), plain(profile.general | settings), folded=True)


def _parts(value: Any) -> dict[str, Any] | None:
    if isinstance(value, Mapping):
        found = {str(key): part for key, part in value.items()}
    elif isinstance(value, Shown):
        found = value._parts()
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        found = Shown._parts(value)
    else:
        return None
    return {name: part for name, part in found.items() if name not in _NEVER and part is not None}


def _is_section(value: Any) -> bool:
    return (
        isinstance(value, pd.DataFrame | Shown) or (isinstance(value, Mapping) and bool(value)) or _holds_tables(value)
    )


def _holds_tables(value: Any) -> bool:
    parts = _parts(value) or {}
    return any(isinstance(part, pd.DataFrame) for part in parts.values())


def _is_plain(value: Any) -> bool:
    """Lazy frames, functions and the like are left out: showing one could run it."""
    if isinstance(value, list | tuple):
        return all(isinstance(item, Mapping) or _is_plain(item) for item in value)
    return pd.api.types.is_scalar(value)
