"""Comparing profiles and evaluations."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import Field

from lupa_dist.errors import ErrorOpcion
from lupa_dist.history.comparison import Comparison
from lupa_dist.history.equivalence import Equivalencia, equivalence
from lupa_dist.history.quality import history_of
from lupa_dist.history.quality_drift import compare_evaluations, quality_drift
from lupa_dist.messages import Language
from lupa_dist.options import Options, Share
from lupa_dist.results.profile import Perfil

__all__ = [
    "Equivalencia",
    "comparar_equivalencia",
    "comparar_evaluaciones",
    "comparar_perfiles",
    "detectar_deriva_calidad",
]


class _Limits(Options):
    umbral_cambio: Share = 0.05
    umbral_error: Share = 0.2
    umbral: Share = 0.05
    tolerancia: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0
    nivel: Literal["perfil", "regla"] = "perfil"
    idioma: Language | None = None


def comparar_perfiles(
    anterior: Any, actual: Any, umbral_cambio: float = 0.05, umbral_error: float = 0.2, idioma: str | None = None
) -> pd.DataFrame:
    """A row for each difference between two profiles, small ones included, worst first. No data is read.

    A difference that an estimate's error or the luck of the draw can explain is `ok`, and not `significativo`.
    So is a date or a serial number that moved forward.

    Args:
        anterior: The earlier profile, or an analysis.
        actual: The later one.
        umbral_cambio: The change in a share, a range or a distribution that is `sospechoso`.
        umbral_error: The change that is an `error`.
        idioma: The language of the prose; by default that of `actual`.

    Examples:
        >>> import pandas as pd, lupa_dist as ld
        >>> antes, ahora = (ld.perfilar(pd.DataFrame({"x": x})) for x in ([1.5, 2.5], [1.5, None, 2.5]))
        >>> comparar_perfiles(antes, ahora).iloc[0][["aspecto", "severidad"]].tolist()
        ['faltantes', 'error']
    """
    limits = _Limits.pick(locals())
    if limits.umbral_error < limits.umbral_cambio:
        raise ErrorOpcion("umbral_error cannot be below umbral_cambio.")
    before, after = (getattr(each, "perfil", each) for each in (anterior, actual))
    if not isinstance(before, Perfil) or not isinstance(after, Perfil):
        raise ErrorOpcion("Expected two profiles. Make them with perfilar, or read them with leer_perfil.")
    language = limits.idioma or after.meta["idioma"]
    return Comparison(before, after, limits.umbral_cambio, limits.umbral_error, language).rows()


def comparar_equivalencia(anterior: Any, actual: Any, tolerancia: float) -> Equivalencia:
    """Whether two profiles agree, field by field, as after a migration. Null on both sides agrees.

    Args:
        anterior: A profile, a database profile, or the table of columns of one.
        actual: Another.
        tolerancia: The relative difference allowed to means, quantiles and deviations. All else must be equal.

    Examples:
        >>> import pandas as pd
        >>> antes, ahora = (pd.DataFrame({"columna": ["x"], "media": [media]}) for media in (100.0, 100.1))
        >>> comparar_equivalencia(antes, ahora, 0.01)["veredicto"].tolist()
        ['equivalente']
    """
    return equivalence(anterior, actual, _Limits.parse({"tolerancia": tolerancia}).tolerancia)


def comparar_evaluaciones(anterior: Any, actual: Any) -> pd.DataFrame:
    """The score of each evaluation profile in two runs, and `delta`, the later less the earlier."""
    return compare_evaluations(anterior, actual)


def detectar_deriva_calidad(historico: Any, nivel: str = "perfil", umbral: float = 0.05) -> pd.DataFrame:
    """How each score moved between consecutive runs of a history.

    Args:
        historico: What `historico_calidad` or `leer_historico` returned.
        nivel: `"perfil"` or `"regla"`.
        umbral: A fall of this much is `sospechoso`, and of twice as much an `error`.
    """
    limits = _Limits.pick(locals())
    return quality_drift(history_of([historico]), limits.nivel, limits.umbral)
