"""The 25 built-in metrics."""

from __future__ import annotations

from collections.abc import Iterable

from lupa_dist.messages import Language
from lupa_dist.quality.builtin import cells, dates, keys
from lupa_dist.quality.builtin.base import Builtin
from lupa_dist.quality.frameworks import built_in
from lupa_dist.quality.metrics import Metrica
from lupa_dist.quality.words import say

CORE = (
    cells.NoNulo,
    cells.DensidadPonderada,
    cells.Formato,
    cells.ErrorEstandar,
    cells.Escala,
    cells.ValoresPosiblesPorExtension,
    cells.ValoresPosiblesPorComprension,
    cells.ReglaIntegridadIntraEntidad,
    keys.ReglaIntegridadInterEntidad,
    keys.AtributoDuplicado,
    keys.ConjuntoAtributosDuplicado,
    keys.EntidadDuplicada,
    keys.EntidadContradictoria,
    cells.DesactualizacionPorFormato,
    dates.DesactualizacionPorFecha,
    dates.DesactualizacionPorCambios,
    dates.OportunidadAtributoPorFecha,
    dates.OportunidadAtributoPorIntervalo,
    dates.GradoOportunidadAtributoPorFecha,
    dates.GradoOportunidadAtributoPorIntervalo,
    dates.OportunidadEntPorFecha,
    dates.OportunidadEntPorIntervalo,
)
REFERENTIAL = (keys.CorrectitudSemFuerte, keys.CorrectitudSemDebil, keys.RatioCobertura)


def generic_metrics(
    kinds: Iterable[type[Builtin]] = (*CORE, *REFERENTIAL), language: Language = "en"
) -> dict[str, Metrica]:
    dimensions = {factor: dimension for dimension, factor in built_in("agesic").pairs}
    return {
        kind.__name__: Metrica(
            kind.__name__,
            say(f"metrica.{kind.__name__}", language),
            kind.level,
            kind.result,
            kind.orientation,
            tuple(kind.model_fields),
            dimensions[kind.factor],
            kind.factor,
            builtin=kind,
        )
        for kind in kinds
    }
