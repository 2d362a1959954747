"""Correlation, Cramér's V and eta squared between columns, on the row sample."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from lupa_dist.columns import Kind
from lupa_dist.errors import ErrorOpcion
from lupa_dist.messages import Text
from lupa_dist.options import Options, Share
from lupa_dist.planner import Chunk
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.options import Limit
from lupa_dist.profile.scoped_table import TablaConAlcance, scope_of
from lupa_dist.relations.cells import Cells, scalar_columns
from lupa_dist.relations.screening import most_associated
from lupa_dist.results.draft import NotRun
from lupa_dist.results.tables import layout, table

_LAYOUT = layout("columna_1 columna_2 tipo_1 tipo_2 metodo supuesto asociacion:real n_pares:count")
_LEAST_ROWS = 3
_DISTINCT_SHARE = 0.8
_SCREENED_ROWS = 1000


class AssociationOptions(Options):
    umbral: Share = 0.3
    muestra: Limit = 10_000
    max_columnas: PositiveInt = 50
    max_niveles: PositiveInt = 50
    max_pares: PositiveInt = 500
    metodo_numerico: Literal["pearson", "spearman"] = "pearson"


@dataclass(frozen=True, repr=False)
class _Variable:
    name: str
    kind: str
    values: np.ndarray
    """Quantities, or codes."""
    usable: np.ndarray


def associations(
    facts: TableFacts, options: AssociationOptions, dependencies: Any = None, *, screened: bool = False
) -> TablaConAlcance:
    """It takes no pass. `dependencies` is a table like `Perfil.dependencias`, whose exact pairs are skipped.

    Where the columns are too many it compares the first or, if `screened`, those that look the most associated.
    """
    kinds = [(column, kind) for column in scalar_columns(facts) if (kind := _kind(column, options.max_niveles))]
    if screened and len(kinds) > options.max_columnas:
        first = Chunk(facts.sample.rows.slice(0, _SCREENED_ROWS), facts.sample_chunk.columns)
        values = [_variable(column, kind, first, slice(None)).values for column, kind in kinds]
        kinds = [kinds[place] for place in most_associated(values, options.max_columnas)]
    rows = slice(options.muestra)
    weights = facts.sample.first_copies(options.muestra) if facts.columns else np.zeros(0)
    variables = [_variable(column, kind, facts.sample_chunk, rows) for column, kind in kinds[: options.max_columnas]]
    skipped, notes = _exact_pairs(dependencies), {}
    records: list[dict[str, Any]] = []
    for a, b in combinations(variables, 2):
        both = a.usable & b.usable
        x, y, w = (a.values, b.values, weights) if both.all() else (a.values[both], b.values[both], weights[both])
        if w.sum() < _LEAST_ROWS or frozenset((a.name, b.name)) in skipped:
            continue
        with np.errstate(all="ignore"):
            method, strength = _measured((a.kind, b.kind), x, y, w / w.sum(), options.metodo_numerico)
        if strength >= options.umbral:
            if method not in notes:
                notes[method] = Text(f"asociaciones.{method}").render(facts.options.idioma)
            records.append(
                {"columna_1": a.name, "columna_2": b.name, "tipo_1": a.kind, "tipo_2": b.kind, "metodo": method}
                | {"supuesto": notes[method], "asociacion": min(1.0, strength), "n_pares": int(w.sum())}
            )
    records.sort(key=lambda record: -record["asociacion"])
    gaps = []
    if (cut := len(kinds) - options.max_columnas) > 0:
        limit = options.max_columnas
        gaps.append(NotRun.because("relaciones.columnas", "asociaciones", n=cut, limite=limit, opcion="max_columnas"))
    analysed = int(weights.sum())
    scope = scope_of(facts, sampled=bool(facts.columns) and analysed < facts.rows, gaps=gaps, n_analizados=analysed)
    scope |= {"columnas_analizadas": [each.name for each in variables], "n_pares_hallados": len(records)}
    scope["truncado"] = len(records) > options.max_pares
    return TablaConAlcance(table(records[: options.max_pares], _LAYOUT), scope)


def _kind(column: ColumnFacts, max_levels: int) -> str | None:
    distinct = column.distinct.count
    if distinct < 2 or column.is_date:
        return None
    if column.is_number:
        return "numerica"
    few = distinct <= max_levels and distinct < _DISTINCT_SHARE * column.present
    return "categorica" if few and column.field.kind in (Kind.TEXT, Kind.BOOLEAN) else None


def _variable(column: ColumnFacts, kind: str, chunk: Chunk, rows: slice) -> _Variable:
    cells = Cells.of(column)
    values = (cells.quantities(chunk) if kind == "numerica" else cells.codes(chunk))[rows]
    return _Variable(column.field.name, kind, values, ~np.isnan(values) if kind == "numerica" else values >= 0)


def _exact_pairs(dependencies: Any) -> set[frozenset[str]]:
    if dependencies is None:
        return set()
    if not {"determinante", "dependiente", "exacta"} <= set(getattr(dependencies, "columns", ())):
        raise ErrorOpcion("dependencias: give perfil.dependencias or the result of detectar_dependencias.")
    rows = zip(dependencies["determinante"], dependencies["dependiente"], dependencies["exacta"], strict=True)
    return {frozenset((x, y)) for x, y, exact in rows if exact}


def _measured(kinds: tuple[str, str], x: np.ndarray, y: np.ndarray, w: np.ndarray, method: str) -> tuple[str, float]:
    """The weights add up to 1. The strength is NaN if a column is constant on these rows."""
    if kinds == ("categorica", "categorica"):
        return "cramer_v", _cramer(x, y, w)
    if kinds == ("numerica", "numerica"):
        x, y = (_ranks(x, w), _ranks(y, w)) if method == "spearman" else (x, y)
        return f"{method}_absoluto", abs(float((w * _standard(x, w) * _standard(y, w)).sum()))
    groups, values = (x, y) if kinds[0] == "categorica" else (y, x)
    shares, sums = np.bincount(groups, w), np.bincount(groups, w * _standard(values, w))
    seen = shares > 0
    return "eta2", float((sums[seen] ** 2 / shares[seen]).sum()) if seen.sum() > 1 else np.nan


def _standard(values: np.ndarray, w: np.ndarray) -> np.ndarray:
    shifted = values - values[0]
    shifted = shifted / np.abs(shifted).max()
    centred = shifted - (w * shifted).sum()
    return centred / np.sqrt((w * centred**2).sum())


def _ranks(values: np.ndarray, w: np.ndarray) -> np.ndarray:
    places = np.unique(values, return_inverse=True)[1]
    shares = np.bincount(places, w)
    return (np.cumsum(shares) - shares / 2)[places]


def _cramer(x: np.ndarray, y: np.ndarray, w: np.ndarray) -> float:
    rows, columns = np.bincount(x, w), np.bincount(y, w)
    freedom = min(np.count_nonzero(rows), np.count_nonzero(columns)) - 1
    joint = np.bincount(x * len(columns) + y, w, len(rows) * len(columns))
    expected = np.outer(rows, columns).ravel()
    seen = expected > 0
    return float(np.sqrt(((joint - expected)[seen] ** 2 / expected[seen]).sum() / freedom)) if freedom else np.nan
