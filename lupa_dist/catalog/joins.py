"""Joins between the tables of a collection."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from itertools import permutations, product
from typing import Any

import pandas as pd

from lupa_dist.backends.call import Call
from lupa_dist.catalog.collection import PAIR_COVERAGE, Coleccion, Member, RelacionesColeccion
from lupa_dist.describe.composite_joins import composite_joins
from lupa_dist.describe.joins import RelationOptions, relate
from lupa_dist.describe.references import Naming, is_coincidence
from lupa_dist.engine import Table
from lupa_dist.errors import ErrorLupa, ErrorOpcion
from lupa_dist.messages import Text
from lupa_dist.privacy.errors import declared_protection, reason_of
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.first_pass import surveyed
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.relations.cells import scalar_columns
from lupa_dist.results.tables import layout, plain, table

_RELATIONS = layout(
    "tabla_1 tabla_2 columna_tabla1 columna_tabla2 cardinalidad n_valores_comunes:count "
    "cobertura_tabla1_en_tabla2:real cobertura_tabla2_en_tabla1:real filas_leidas_1:count filas_leidas_2:count momento "
    "n_columnas:count"
)
_PRUNED = layout("tabla_1 tabla_2 columna_tabla1 columna_tabla2 motivo_poda")
_SURVEYS_KEPT = 8


def find_joins(
    collection: Coleccion, declared: Any, candidates: Any, rules: RelationOptions, call: Call
) -> RelacionesColeccion:
    pairs, options = _pairs(collection, declared), call[ProfileOptions]
    opened, wanted = _opener(collection, call), _candidates(collection, candidates)

    @lru_cache(_SURVEYS_KEPT)
    def facts(member: Member) -> TableFacts:
        columns = tuple(wanted(member, opened(member)))
        return surveyed(opened(member), options.model_copy(update={"columnas": columns}))

    found, gaps, pruned = [], [], []
    for first, second in pairs:
        names = {"tabla_1": first.identifier, "tabla_2": second.identifier}
        try:
            sides = facts(first), facts(second)
            others = [member.table for member in collection.members if member not in (first, second)]
            rows = _joins(*sides, Naming(first.table, others), rules)
        except ErrorLupa as error:
            remedy = Text("coleccion.ilegible.como_resolverlo").render(options.idioma)
            reason = reason_of(error, declared_protection(dict(options)))
            gaps.append(names | {"alcance": "par", "motivo": reason, "como_resolverlo": remedy})
            continue
        read = {"filas_leidas_1": sides[0].rows, "filas_leidas_2": sides[1].rows}
        about = {**names, **read, "momento": datetime.datetime.now(datetime.UTC).isoformat()}
        pruned += [names | row for row in rows if row["motivo_poda"]]
        found += [about | row for row in rows if not row["motivo_poda"]]
    meta = {
        "nombre": collection.nombre,
        "n_pares": len(pairs),
        "estable": True,
        "idioma": options.idioma,
        **dict(rules),
    }
    return RelacionesColeccion(table(found, _RELATIONS), table(gaps, PAIR_COVERAGE), table(pruned, _PRUNED), meta)


def _joins(parent: TableFacts, child: TableFacts, naming: Naming, rules: RelationOptions) -> list[dict[str, Any]]:
    """The joins of a pair of tables and, with a `motivo_poda`, what was set aside."""
    rows, included = [], []
    pairs = product(scalar_columns(parent), scalar_columns(child))
    for pair, row in zip(pairs, plain(relate(parent, child, rules).tabla), strict=True):
        if row["motivo_poda"]:
            rows.append(row)
        elif row["n_valores_comunes"] and row["cobertura_tabla2_en_tabla1"] >= rules.umbral_cobertura:
            included.append(pair)
            reason = "coincidencia_numerica" if is_coincidence(*pair, naming) else None
            rows.append(row | {"n_columnas": 1, "motivo_poda": reason})
    composite, is_complete = composite_joins(parent, child, included, naming, rules.umbral_cobertura)
    rows += [row | {"motivo_poda": None} for row in composite]
    return rows if is_complete else [*rows, {"motivo_poda": "demasiadas_combinaciones"}]


def join_cost(collection: Coleccion, declared: Any, candidates: Any, call: Call) -> dict[str, Any]:
    opened = _opener(collection, call)
    wanted, members = _candidates(collection, candidates), collection.members
    pairs = list(permutations(members, 2)) if declared is None else _pairs(collection, declared)
    widths, unread = {}, []
    for member in dict.fromkeys(members if declared is None else (member for pair in pairs for member in pair)):
        try:
            widths[member] = len(wanted(member, opened(member)))
        except ErrorLupa:
            unread.append(member.identifier)
    products = [widths[a] * widths[b] for a, b in pairs if a in widths and b in widths]
    return {
        "n_tablas": len(members),
        "n_pares_dirigidos": len(members) * (len(members) - 1),
        "n_pares_declarados": None if declared is None else len(pairs),
        "n_pares_estimados": len(products),
        "n_pares_sin_estimar": len(pairs) - len(products),
        "n_comparaciones_columnas": sum(products) if products or not pairs else None,
        "tablas_sin_esquema": unread,
    }


def _opener(collection: Coleccion, call: Call) -> Callable[[Member], Table]:
    started = call.changed(**call.backend.started())
    return cache(lambda member: started.open(collection.source.data(member.identifier)))


def _pairs(collection: Coleccion, declared: Any) -> list[tuple[Member, Member]]:
    if isinstance(declared, pd.DataFrame | Mapping) and {"tabla_1", "tabla_2"} <= set(declared):
        declared = list(zip(declared["tabla_1"], declared["tabla_2"], strict=True))
    if not isinstance(declared, list | tuple) or not all(isinstance(p, list | tuple) and len(p) == 2 for p in declared):
        raise ErrorOpcion("pares: give a list of (parent, child), or a table with the columns tabla_1 and tabla_2.")
    pairs = [(collection.member(str(first)), collection.member(str(second))) for first, second in declared]
    for first, _ in (pair for pair in pairs if pair[0] == pair[1]):
        raise ErrorOpcion(f"pares: {first.identifier!r} is paired with itself. Leave that pair out.")
    return list(dict.fromkeys(pairs))


def _candidates(collection: Coleccion, declared: Any) -> Callable[[Member, Table], list[str]]:
    """The columns of a table that take part. A table that a mapping leaves out takes part whole."""
    own = (
        {collection.member(name): columns for name, columns in declared.items()}
        if isinstance(declared, Mapping)
        else None
    )

    def wanted(member: Member, data: Table) -> list[str]:
        names = declared if own is None else own.get(member)
        names = [names] if isinstance(names, str) else names
        if own is not None and names is not None:
            return [data.schema.names[data.position_of(name, "columnas_candidatas")] for name in names]
        return [name for name in data.schema.names if names is None or name in names]

    return wanted
