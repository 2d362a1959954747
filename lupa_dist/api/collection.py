"""Declaring many tables, and profiling them."""

from __future__ import annotations

from typing import Any

from lupa_dist.catalog.collection import Coleccion, PerfilColeccion
from lupa_dist.catalog.declaring import call_on, declare
from lupa_dist.catalog.profiles import CollectionOptions, profile_collection
from lupa_dist.privacy.errors import protects_errors

__all__ = ["Coleccion", "PerfilColeccion", "coleccion", "perfilar_coleccion"]


def coleccion(conexion: Any = None, tablas: Any = None, nombre: str | None = None) -> Coleccion:
    """Declare tables. The catalogue is never listed, and nothing is opened yet.

    Args:
        conexion: A `SparkSession`, a `distributed.Client`, a database URL or engine, or None for paths.
        tablas: Paths or table names; a mapping from a name to a path or frame; or a table with the columns
            `esquema, tabla, tipo`. With no connection it may come first.
        nombre: The collection's name.

    Examples:
        >>> coleccion(["datos/ventas.parquet", "datos/clientes.csv"], nombre="tienda").tablas
        ['ventas', 'clientes']
    """
    return declare(conexion, tablas, nombre)


@protects_errors
def perfilar_coleccion(
    coleccion: Coleccion,
    muestra: float | None = None,
    conservar_perfiles: bool = False,
    cobertura_metricas: str = "no_medidas",
    tope_cobertura_metricas: int = 20_000,
    limite_segundos: float | None = None,
    **opciones: Any,
) -> PerfilColeccion:
    """Profile every declared table, over all its rows. One that cannot be read becomes a coverage row.

    Args:
        coleccion: What `coleccion` returned.
        muestra: Rows in the sample in which candidates are sought; by default, as in `perfilar`.
        conservar_perfiles: Whether to keep each whole profile, in `perfiles`.
        cobertura_metricas: Which metrics get a row: `no_medidas`, `completa` or `ninguna`.
        tope_cobertura_metricas: The most such rows.
        limite_segundos: The time for each table, after which its work is cancelled.
        **opciones: Options of `perfilar`, `almacen` and `incremental` among them.

    Examples:
        >>> import pandas as pd
        >>> tablas = coleccion({"ventas": pd.DataFrame({"x": [1, None]}), "perdida": "no/existe.csv"})
        >>> perfilar_coleccion(tablas).cobertura_coleccion[["tabla", "alcance"]].values.tolist()
        [['perdida', 'tabla']]
    """
    own = CollectionOptions.pick(locals())
    return profile_collection(coleccion, own, call_on(coleccion, {"muestra": muestra, **opciones}))
