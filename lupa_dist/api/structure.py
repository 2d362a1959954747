"""Dependencies, relations and associations between columns."""

from __future__ import annotations

from typing import Any, Literal

from lupa_dist.backends.call import Call
from lupa_dist.backends.profiles import facts_of
from lupa_dist.describe.joins import RelationOptions, candidate_columns, relate
from lupa_dist.privacy.errors import protects_errors
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.protection import protection_of
from lupa_dist.profile.scoped_table import TablaConAlcance, scope_of
from lupa_dist.relations.associations import AssociationOptions, associations
from lupa_dist.relations.dependencies import DependencyOptions, find_dependencies
from lupa_dist.results.profile import LAYOUTS
from lupa_dist.results.tables import table

__all__ = ["TablaConAlcance", "detectar_asociaciones", "detectar_dependencias", "detectar_relaciones"]


@protects_errors
def detectar_dependencias(
    datos: Any,
    umbral: float = 0.995,
    muestra: float = 100_000,
    max_columnas: int = 100,
    umbral_casi_constante: float = 0.95,
    umbral_casi_clave: float = 0.8,
    incluir_claves: bool = False,
    min_observaciones: int = 10,
    max_ejemplos: int = 5,
    max_comparaciones: float = 200_000,
    max_trabajo: float = 1e8,
    **opciones: Any,
) -> TablaConAlcance:
    """Find the columns whose value settles that of another, best first.

    Candidates come from the sample, and the counts are exact over all rows that have both values. A pair that
    holds no better than luck would explain is left out.

    Args:
        datos: Anything that `perfilar` takes.
        umbral: The least share of rows that carry the commonest value of their group.
        muestra: Rows in the sample in which candidates are sought.
        max_columnas: How many of the first columns take part.
        umbral_casi_constante: A column whose commonest value has this share determines nothing.
        umbral_casi_clave: Nor does one with this share of distinct values, unless `incluir_claves`.
        incluir_claves: Whether keys count as determinants.
        min_observaciones: The least rows with both values.
        max_ejemplos: Violations shown in `evidencia`.
        max_comparaciones: The most pairs of columns to compare.
        max_trabajo: The most pairs times sampled rows.
        **opciones: Options of `perfilar`, such as `motor`, `columnas`, `donde` or `columnas_personales`.

    Examples:
        >>> import pandas as pd
        >>> datos = pd.DataFrame({"ciudad": ["Salto", "Melo", "Rosario"] * 20, "pais": ["UY", "UY", "AR"] * 20})
        >>> detectar_dependencias(datos)[["determinante", "dependiente", "exacta"]].values.tolist()
        [['ciudad', 'pais', True]]
    """
    options = DependencyOptions.pick(locals())
    facts = facts_of(datos, opciones, muestra=muestra)
    search = facts.planner.run(find_dependencies(facts, options))
    found = table(search.records(protection_of(facts), facts.options.idioma), LAYOUTS["dependencias"])
    scope = scope_of(facts, gaps=search.gaps, n_pares_comparados=search.compared, descartados=search.dropped)
    return TablaConAlcance(found, scope)


@protects_errors
def detectar_asociaciones(
    datos: Any,
    dependencias: Any = None,
    umbral: float = 0.3,
    muestra: float = 10_000,
    max_columnas: int = 50,
    max_niveles: int = 50,
    max_pares: int = 500,
    metodo_numerico: Literal["pearson", "spearman"] = "pearson",
    **opciones: Any,
) -> TablaConAlcance:
    """Measure how strongly pairs of numeric and categorical columns go together, strongest first.

    The figures are those of the row sample, on the rows that have both values; `alcance` says if that is all rows.

    Args:
        datos: Anything that `perfilar` takes.
        dependencias: `perfil.dependencias`, whose exact pairs are then skipped.
        umbral: The least strength to list, from 0 to 1.
        muestra: Distinct rows in the sample.
        max_columnas: How many of the first fit columns take part.
        max_niveles: The most values that a categorical column may have.
        max_pares: The most pairs to list.
        metodo_numerico: The correlation between two numeric columns.
        **opciones: Options of `perfilar`.

    Examples:
        >>> import pandas as pd
        >>> pares = detectar_asociaciones(pd.DataFrame({"x": [1, 2, 3, 4], "y": [8, 6, 4, 2]}))
        >>> pares["metodo"][0], round(float(pares["asociacion"][0]), 6)
        ('pearson_absoluto', 1.0)
    """
    options = AssociationOptions.pick(locals())
    return associations(facts_of(datos, opciones, muestra=muestra), options, dependencias)


@protects_errors
def detectar_relaciones(
    tabla1: Any,
    tabla2: Any,
    columnas_candidatas: Any = None,
    umbral_cobertura: float = 0.9,
    podar: bool = False,
    **opciones: Any,
) -> TablaConAlcance:
    """Tell, for each pair of columns of two tables, how many values they share and whether they could be joined.

    Every figure is exact over the whole columns, however large both tables are. Nulls match nothing.

    Args:
        tabla1: Anything that `perfilar` takes.
        tabla2: The same.
        columnas_candidatas: `{"tabla1": [...], "tabla2": [...]}`, a pair of lists, or one list for both tables.
        umbral_cobertura: With `podar`, the share of the second column's values that the first must be able to hold.
        podar: Whether to skip pairs of unlike types or of impossible sizes.
        **opciones: Options of `perfilar`, for both tables.

    Examples:
        >>> import pandas as pd
        >>> ventas, tiendas = pd.DataFrame({"tienda": [1, 1, 2, 9]}), pd.DataFrame({"id": [1, 2, 3]})
        >>> detectar_relaciones(ventas, tiendas)[["cardinalidad", "cobertura_tabla1_en_tabla2"]].values.tolist()
        [['m:1', 0.75]]
    """
    options, call = RelationOptions.pick(locals()), Call(opciones, ProfileOptions)
    tables = [call.open(tabla1), call.open(tabla2)]
    for leader in (each for each in tables if each.engine == "spark"):
        tables = [
            t if t.engine == "spark" else call.beside(leader).open(d)
            for t, d in zip(tables, (tabla1, tabla2), strict=True)
        ]
    chosen = candidate_columns(columnas_candidatas, [each.schema.names for each in tables])
    first, second = (facts_of(t, opciones, columnas=c) for t, c in zip(tables, chosen, strict=True))
    return relate(first, second, options)
