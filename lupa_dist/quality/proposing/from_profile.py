"""The candidates that a profile is enough for: nulls, types, keys, shapes and references."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from lupa_dist.columns.names import is_key_name
from lupa_dist.privacy.protection import is_masked
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.proposing.candidate import Candidate, words
from lupa_dist.quality.short_rules import ERROR, WARNING
from lupa_dist.quality.sql_text import sql_name
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import plain

LEAST_FILLED = 0.5
"""An emptier column may be all null in a sound load."""

_LEAST_SHAPE_SHARE = 0.9
_LEAST_COVERAGE = 0.8
_LEAST_KEY_ROWS = 20
_MANY_ROWS = 1000
_MOST_ROW_COLUMNS = 20
_KEPT_PART = 0.25
_CLASSES = {"9": r"\d", "A": r"\p{Lu}", "a": r"[\p{Ll}\p{Lo}]", "s": r"[^\p{L}\p{N}]"}
_TYPES = {
    "entero": "entero",
    "doble": "numero",
    "logico": "booleano",
    "fecha": "fecha",
    "fecha-hora": "fecha_hora",
    "hora": "hora",
    "lista": "lista",
    "mapa": "estructura",
    "estructura": "estructura",
    "binario": "binario",
    "texto": "texto",
    "identificador": "texto",
}


def is_text(column: Record) -> bool:
    return bool(column["tipo_declarado"].startswith(("texto", "factor")))


def holds_words(column: Record) -> bool:
    """Text that is no number, date or time."""
    return is_text(column) and column["tipo_inferido"] in ("texto", "identificador", "logico")


def is_unique(column: Record) -> bool:
    """Whether it may be a key; a trial settles it where the count of values is an estimate."""
    is_estimated = "n_distintos" in (column["metricas_estimadas"] or ())
    return bool(
        column["tipo_inferido"] in ("entero", "texto", "identificador")
        and column["n"] >= _LEAST_KEY_ROWS
        and not column["n_faltantes"]
        and (column["tasa_distintos"] or 0) >= (0.95 if is_estimated else 1)
    )


def completeness(column: Record, profile: Perfil, filled: np.ndarray, guard: bool) -> Iterator[Candidate]:
    """A warning near today's share of nulls, and an error far from it. `filled` has the shares of past loads."""
    name, total, nulls = column["columna"], column["n_aplicables"], column["n_faltantes"]
    applies, disguised = profile.meta.get("aplicabilidad", {}).get(name), column["n_faltantes_disfrazados"] or 0
    if is_masked(applies) or (not applies and total != column["n"]):
        return
    settings, own = {"aplicable": applies} if applies else {}, (name,)
    worst = max(nulls / total, 0 if applies else 1 - filled.min(initial=1))
    if nulls or disguised:
        why = words("faltantes", n=nulls + disguised, disfrazados=disguised)
        yield Candidate("NoNulo", own, "perfil:n_faltantes_totales", why, settings, broken=worst)
        floor = math.floor((1 - worst) * _KEPT_PART * 20) / 20
        if guard and floor and 1 - nulls / total >= LEAST_FILLED and not applies:
            given = {"condicion": f"count({sql_name(name)}) >= {floor:g} * count(*)"}
            why = words("llena", proporcion=1 - worst)
            yield Candidate("Agregado", own, "perfil:llena", why, given, ERROR, name=words("nombres.llena"))
    elif guard and is_unique(column) and is_key_name(name):
        yield Candidate("NoNulo", own, "perfil:completa", words("clave"), settings, ERROR)
    elif guard:
        why, label = words("completa"), words("nombres.completa")
        yield Candidate("NoNulo", own, "perfil:completa", why, settings, broken=0, name=label)
        yield Candidate("NoNulo", own, "perfil:completa", why, settings, ERROR, 0.1 if total >= _MANY_ROWS else 0.5)


def typed(column: Record) -> Iterator[Candidate]:
    """Text that is whole numbers or bare dates today may have decimals or times tomorrow."""
    kind = _TYPES.get(column["tipo_inferido"])
    if is_text(column):
        kind = "texto" if holds_words(column) else {"entero": "numero", "fecha": "fecha_hora"}.get(kind or "", kind)
    if kind and column["n_faltantes"] < column["n"]:
        yield Candidate("Tipo", (column["columna"],), "perfil:tipo", words("tipo"), {"tipo": kind}, ERROR)


def uniqueness(column: Record) -> Iterator[Candidate]:
    if is_unique(column):
        name = column["columna"]
        severity = ERROR if is_key_name(name) else WARNING
        yield Candidate("AtributoDuplicado", (name,), "perfil:sin_repetidos", words("unica"), severity=severity)


def pattern_regex(pattern: str, *, case_sensitive: bool = True, expanded: bool = False) -> str:
    r"""The regular expression of a shape. A run may have any length.

    >>> print(pattern_regex("A+.9"))
    ^\p{Lu}+\.\d+$
    """
    classes = _CLASSES if case_sensitive else _CLASSES | {"a": r"\p{L}"}
    pieces = re.findall("." if expanded else r"[9Aas]\+|.", pattern, re.DOTALL)
    written = (classes[p[0]] + "+" * (not expanded) if p[0] in classes else pl.escape_regex(p) for p in pieces)
    return f"^{''.join(written)}$"


def shape(column: Record, profile: Perfil) -> Iterator[Candidate]:
    name, meta = column["columna"], profile.meta
    patterns = plain(profile.patrones.get(name, []))
    if holds_words(column) and patterns and patterns[0]["proporcion"] >= _LEAST_SHAPE_SHARE:
        written, share = patterns[0]["patron"], patterns[0]["proporcion"]
        regex = pattern_regex(written, case_sensitive=meta["distinguir_mayusculas"], expanded=meta["expandir"])
        origin, why = f"perfil:patron_dominante:{written}", words("patron", proporcion=share)
        yield Candidate("Formato", (name,), origin, why, {"expresion_regular": regex}, broken=1 - share)


def repeated_rows(columns: Sequence[Record], profile: Perfil, guard: bool) -> Iterator[Candidate]:
    """Where a column is unique, its own rule says the same."""
    general, names = profile.general, tuple(column["columna"] for column in columns)
    repeated = general["filas_en_grupos_duplicados"]
    if repeated is None or not general["filas"] or len(names) != general["columnas"]:
        return
    is_telling = general["filas"] >= _LEAST_KEY_ROWS and len(names) <= _MOST_ROW_COLUMNS
    if repeated or (guard and is_telling and not any(map(is_unique, columns))):
        metric = "ConjuntoAtributosDuplicado" if len(names) > 1 else "AtributoDuplicado"
        why = words("duplicadas", n=general["filas_duplicadas"]) if repeated else words("sin_duplicadas")
        origin = "hallazgo:filas_duplicadas" if repeated else "perfil:sin_duplicadas"
        yield Candidate(metric, names, origin, why, broken=repeated / general["filas"], name=words("nombres.filas"))


def references(found: Sequence[Record], tables: Sequence[str], entity: str) -> Iterator[Candidate]:
    """One of the other table is left out by default, since a model of short rules is about one table."""
    for relation in found:
        for child, parent in ((1, 2), (2, 1)):
            share, pair = relation[f"cobertura_tabla{child}_en_tabla{parent}"], (tables[parent - 1], tables[child - 1])
            if share is not None and share >= _LEAST_COVERAGE:
                yield Candidate(
                    "ReglaIntegridadInterEntidad",
                    tuple(relation[f"columna_tabla{side}"] for side in (parent, child)),
                    f"relacion_detectada:cobertura={share:.4g}",
                    words("relacion", proporcion=share, tabla=pair[0]),
                    severity=ERROR if share == 1 else WARNING,
                    broken=1 - share,
                    included=share == 1 and entity != pair[0],
                    tables=pair,
                )
