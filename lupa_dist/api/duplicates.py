"""Finding rows that nearly match."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from lupa_dist.backends.duplicates import DuplicatesCall
from lupa_dist.backends.opening import as_given
from lupa_dist.duplicates.frames import value_pairs
from lupa_dist.duplicates.result import DuplicadosAproximados
from lupa_dist.duplicates.run import all_groups, all_pairs, check_equal_pairs
from lupa_dist.errors import ErrorOpcion
from lupa_dist.privacy.errors import protects_errors
from lupa_dist.text.normalise import Normalizacion

__all__ = [
    "DuplicadosAproximados",
    "Normalizacion",
    "detectar_duplicados_aproximados",
    "estimar_costo",
    "grupos_duplicados",
    "normalizacion",
    "pares_duplicados",
]

Columns = str | Sequence[str] | None


def normalizacion(
    minusculas: bool = True,
    espacios: bool = True,
    acentos: bool = True,
    comillas: bool = True,
    puntuacion: bool = False,
    ligaduras: bool = False,
    ancho: bool = False,
    proteger: Sequence[str] = ("ñ", "ü", "g̃"),
) -> Normalizacion:
    """Say which differences between texts do not count, for any `normalizar` argument. The data is not changed.

    Args:
        minusculas: Ignore case.
        espacios: Drop invisible characters, collapse white space and trim.
        acentos: Strip accents, except from the letters in `proteger`.
        comillas: Drop quotes at the edges of words and straighten apostrophes.
        puntuacion: Delete punctuation.
        ligaduras: Expand typographic ligatures.
        ancho: Read full-width characters as ASCII.
        proteger: Letters that keep their mark, in either case.

    Examples:
        >>> import pyarrow as pa
        >>> normalizacion(puntuacion=True).apply(pa.array(["PEÑA Pérez S.A."])).to_pylist()
        ['peña perez sa']
    """
    return Normalizacion.parse(locals())


@protects_errors
def detectar_duplicados_aproximados(
    datos: Any, columnas: Columns = None, metodo: str | None = None, umbral: float | None = None, **opciones: Any
) -> DuplicadosAproximados:
    """Find the rows that are probably one record, as pairs and groups, and measure what share the search found.

    Several columns are compared field by field, with weights learned from the table; one column, by a string distance.
    Small tables are compared in full. Otherwise `alcance` has `recall_estimado` and its bounds.

    Args:
        datos: A frame, a path, a URL or a Spark table name.
        columnas: The columns to compare. By default, every informative one.
        metodo: `campos`; or a distance on the joined columns: `jw`, `osa`, `lv`, `dl`, `hamming`, `lcs`, `qgram`,
            `cosine`, `jaccard` or `soundex`. By default `jw` for one column, and `campos` for several.
        umbral: A pair matches at this distance or less: 0.1 by default. With `campos` the distance is 1 less the
            probability, and the default 0.5. For edit distances it is a count.
        **opciones: `clave`, `bloquear_por`, `destino_pares`, `destino_grupos` and more; see `docs/duplicates.md`.

    Examples:
        >>> import pandas as pd
        >>> firms = pd.DataFrame({"marca": ["Acme Ltd", "Orion", "ACME LTD", "Acme Ldt"]})
        >>> detectar_duplicados_aproximados(firms).pares[["fila_1", "fila_2", "tipo_par"]].values.tolist()
        [[0, 2, 'exacto_normalizado'], [2, 3, 'aproximado'], [0, 3, 'aproximado']]
    """
    return DuplicatesCall(datos, opciones, columnas=columnas, metodo=metodo, umbral=umbral).result()


@protects_errors
def estimar_costo(
    datos: Any, columnas: Columns = None, metodo: str | None = None, umbral: float | None = None, **opciones: Any
) -> dict[str, Any]:
    """Forecast the pairs of distinct values that `detectar_duplicados_aproximados` would compare.

    It takes the same arguments and writes nothing. The count is exact unless `estado` is `estimado`.

    Examples:
        >>> import pandas as pd
        >>> estimar_costo(pd.DataFrame({"marca": ["a", "b", "c", "d", "D"]}))["candidatos_previstos"]
        6
    """
    return DuplicatesCall(datos, opciones, columnas=columnas, metodo=metodo, umbral=umbral).forecast()


@protects_errors
def pares_duplicados(
    datos: Any,
    columnas: Columns = None,
    metodo: str | None = None,
    umbral: float | None = None,
    *,
    nivel: Literal["fila", "valor"] = "fila",
    **opciones: Any,
) -> Any:
    """Every pair that `detectar_duplicados_aproximados` counts, as the kind of frame given; lazy on Spark and Dask.

    The columns are `fila_1, fila_2, distancia, tipo_par` and, with `campos`, `probabilidad` and a `peso_` for each
    field. With `nivel="valor"` there is one row for each pair of
    different values, named by their first rows, and `n_filas_1, n_filas_2` take the place of `tipo_par`.

    Examples:
        >>> import pandas as pd
        >>> len(pares_duplicados(pd.DataFrame({"marca": ["Acme Ltd", "Orion", "ACME LTD", "Acme Ldt"]})))
        3
    """
    if nivel not in ("fila", "valor"):
        raise ErrorOpcion('Option \'nivel\': give "fila" or "valor".')
    search = DuplicatesCall(datos, opciones, columnas=columnas, metodo=metodo, umbral=umbral).for_frame()
    if nivel == "valor":
        return as_given(value_pairs(search.links()), datos)
    check_equal_pairs(search)
    return as_given(all_pairs(search, search.links()), datos)


@protects_errors
def grupos_duplicados(
    datos: Any, columnas: Columns = None, metodo: str | None = None, umbral: float | None = None, **opciones: Any
) -> Any:
    """The `grupo` of every `fila`, as the kind of frame given; lazy on Spark and Dask.

    A group is named by its least row, and a row that matches nothing is a group of its own. With a string distance any
    chain of matches makes a group; with `campos`, one weak link does not join two large groups.

    Examples:
        >>> import pandas as pd
        >>> firms = pd.DataFrame({"marca": ["Acme Ltd", "Orion", "ACME LTD", "Acme Ldt"]})
        >>> grupos_duplicados(firms).sort_values("fila")["grupo"].tolist()
        [0, 1, 0, 0]
    """
    search = DuplicatesCall(datos, opciones, columnas=columnas, metodo=metodo, umbral=umbral).for_frame()
    return as_given(all_groups(search, search.links(details=False)), datos)
