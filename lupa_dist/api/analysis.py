"""Profiling, describing and measuring a table in one call."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from lupa_dist.analysis.options import AnalysisOptions
from lupa_dist.analysis.result import Analisis
from lupa_dist.analysis.run import Declared, Subject, analyse
from lupa_dist.backends.call import Call
from lupa_dist.backends.models import open_inputs
from lupa_dist.backends.opening import as_given
from lupa_dist.privacy.errors import protects_errors
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.quality.frameworks import Marco
from lupa_dist.quality.metrics import Modelo
from lupa_dist.quality.rules import PerfilEvaluacion
from lupa_dist.quality.words import expect

__all__ = ["Analisis", "analizar"]


@protects_errors
def analizar(
    datos: Any,
    *,
    argumentos_perfil: Mapping[str, Any] | None = None,
    modelo_confirmado: Modelo | None = None,
    propuesta_confirmada: Any = None,
    marco: Marco | None = None,
    perfil_evaluacion: PerfilEvaluacion | None = None,
    **opciones: Any,
) -> Analisis:
    """Profile a table, describe its variables, propose metrics and a cleanup, and measure them.

    With nothing confirmed, every suggestion that is ready is measured, and `decision_medicion` says so.

    Args:
        datos: Anything that `perfilar` takes.
        argumentos_perfil: Options of `perfilar`, which may also be given as keywords.
        modelo_confirmado: The model to measure instead of the suggestions.
        propuesta_confirmada: A proposal whose included rows are the model.
        marco: The framework of the coverage and the scorecard.
        perfil_evaluacion: Rules for the summed-up measures.
        **opciones: Those of `docs/quality.md`, and those of `perfilar`.

    Examples:
        >>> import pandas as pd
        >>> analizar(pd.DataFrame({"monto": [1, None, 3, 4]})).tablero.componentes[["metrica", "valor"]].values.tolist()
        [['NoNulo', 0.75]]
    """
    call = Call({**(argumentos_perfil or {}), **opciones}, AnalysisOptions, ProfileOptions)
    marco = None if marco is None else expect(marco, Marco, "marco")
    rules = None if perfil_evaluacion is None else expect(perfil_evaluacion, PerfilEvaluacion, "perfil_evaluacion")
    subject = Subject(
        datos, call.open(datos), partial(open_inputs, call=call), partial(as_given, data=datos), call.progress
    )
    declared = Declared(modelo_confirmado, propuesta_confirmada, marco, rules)
    return analyse(subject, declared, call[AnalysisOptions], call[ProfileOptions])
