"""Joins between the tables of a collection."""

from __future__ import annotations

from typing import Any

from lupa_dist.catalog.collection import Coleccion, RelacionesColeccion
from lupa_dist.catalog.declaring import call_on
from lupa_dist.catalog.joins import find_joins, join_cost
from lupa_dist.describe.joins import RelationOptions
from lupa_dist.privacy.errors import protects_errors

__all__ = ["RelacionesColeccion", "estimar_costo_coleccion", "relaciones_coleccion"]


@protects_errors
def relaciones_coleccion(
    coleccion: Coleccion,
    pares: Any,
    muestra: float | None = None,
    umbral_cobertura: float = 0.9,
    columnas_candidatas: Any = None,
    podar: bool = False,
    **opciones: Any,
) -> RelacionesColeccion:
    """Find the columns of each second table whose values are in a column of the first. Whole columns are compared.

    A key of several columns is named as `a + b`. Numbers that lie within others by chance go to `cobertura_podas`.

    Args:
        coleccion: What `coleccion` returned.
        pares: Pairs of (parent, child), or a table with the columns `tabla_1, tabla_2`.
        muestra: As in `perfilar`. It changes no count.
        umbral_cobertura: The least share of the child's non-null rows that are found in the parent.
        columnas_candidatas: Column names, or a mapping from a table to its own.
        podar: Whether to skip the pairs whose types or distinct counts rule a key out.
        **opciones: Options of `perfilar`.

    Examples:
        >>> import pandas as pd, lupa_dist as ld
        >>> tablas = ld.coleccion({"a": pd.DataFrame({"id": [1, 2, 3]}), "b": pd.DataFrame({"a_id": [1, 1, 3]})})
        >>> relaciones_coleccion(tablas, [("a", "b")]).relaciones["cardinalidad"].tolist()
        ['1:m']
    """
    rules = RelationOptions.pick(locals())
    return find_joins(
        coleccion, pares, columnas_candidatas, rules, call_on(coleccion, {"muestra": muestra, **opciones})
    )


@protects_errors
def estimar_costo_coleccion(
    coleccion: Coleccion, pares: Any = None, columnas_candidatas: Any = None, **opciones: Any
) -> dict[str, Any]:
    """How many pairs of tables and of columns `relaciones_coleccion` would compare. Only schemas are read.

    Examples:
        >>> import pandas as pd, lupa_dist as ld
        >>> tablas = ld.coleccion({"a": pd.DataFrame(columns=["x", "y"]), "b": pd.DataFrame(columns=["x", "y", "z"])})
        >>> estimar_costo_coleccion(tablas)["n_comparaciones_columnas"]
        12
    """
    return join_cost(coleccion, pares, columnas_candidatas, call_on(coleccion, opciones))
