"""Dependencies, keys, relations and associations between columns."""

from __future__ import annotations

from typing import Any

from lupa_dist.api.surveying import facts_of
from lupa_dist.profile.personal import protected_columns
from lupa_dist.results.profile import LAYOUTS
from lupa_dist.results.tables import table
from lupa_dist.structure.dependencies import DependencyOptions, find_dependencies
from lupa_dist.structure.result import TablaConAlcance, scope_of

__all__ = ["TablaConAlcance", "detectar_dependencias"]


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

    The sample nominates, and the counts are exact over all rows that have both values. A pair that
    holds no better than luck would explain is left out.

    Args:
        datos: Anything that `perfilar` takes.
        umbral: The least share of rows that carry the commonest value of their group.
        muestra: Rows in the sample that nominates.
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
    found = table(search.records(protected_columns(facts), facts.options.idioma), LAYOUTS["dependencias"])
    scope = scope_of(facts, gaps=search.gaps, n_pares_comparados=search.compared, descartados=search.dropped)
    return TablaConAlcance(found, scope)
