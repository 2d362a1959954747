"""The options of `perfilar`."""

from __future__ import annotations

import datetime
import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from lupa_dist.messages import Language
from lupa_dist.options import Names, Options, Share

DEFAULT_SENTINELS = (-9999.0, -999.0, -99.0, -9.0, 999.0)

Limit = Annotated[PositiveInt | None, BeforeValidator(lambda value: None if value == math.inf else value)]
"""A positive number, or None or infinity for no limit."""


def _as_classes(value: Any) -> Any:
    if isinstance(value, str):
        return {value: None}
    return dict.fromkeys(value) if isinstance(value, list | tuple | set) else value


def _as_set(values: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(sorted(set(values)))


def _in_utc(moment: datetime.datetime) -> datetime.datetime:
    return moment.astimezone(datetime.UTC) if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)


class ProfileOptions(Options):
    nombre: str | None = None
    """The table's name in results and in the store; by default, that of its path."""
    corrida: str | None = None
    """The id of this run; by default a new one."""
    fecha: Annotated[datetime.datetime, AfterValidator(_in_utc)] | None = None
    """The moment that the profile describes; by default now. Without a zone it is UTC."""
    idioma: Language = "en"
    """The language of the prose in results."""

    exactitud: Literal["auto", "exacta"] = "auto"
    """`auto` estimates past the value cap; `exacta` reads more and estimates nothing."""
    diagnosticos: bool | Names = True
    """False for column statistics alone, in one scan; or the finding types to look for."""
    columnas: Names | None = None
    """The columns to profile."""
    excluir: Names = ()
    """Columns to leave out."""
    donde: str | None = None
    """A SQL predicate that picks the rows to profile."""
    fraccion: Annotated[float, Field(gt=0, le=1)] | None = None
    """A quick look at this share of the rows."""
    clave: Names = ()
    """The columns that identify a row. Traces then name rows by them."""

    max_valores_exactos: PositiveInt = 100_000
    """The value cap: distinct values that a column counts exactly."""
    muestra: Limit = 100_000
    """Rows in the sample that nominates what is then counted over all rows."""
    max_celdas_muestra: Limit = 1_000_000
    """Cells in that sample."""
    max_bytes_muestra: PositiveInt = 64 << 20
    """Bytes in that sample."""
    max_filas_hallazgo: Annotated[int, Field(ge=0, le=1_000_000)] = 1000
    """Rows that a trace lists."""
    umbral_aviso_celdas: PositiveFloat = 5e9
    """Cells above which a notice comes before the work."""

    max_patrones: PositiveInt = 20
    distinguir_mayusculas: bool = True
    expandir: bool = False
    umbral_patron_raro: Share = 0.05
    umbral_patron_dominante: Share = 0.5

    umbral_faltantes_sospechoso: Share = 0.1
    umbral_faltantes_error: Share = 0.4
    sentinelas_numericos: Annotated[tuple[float, ...], AfterValidator(_as_set)] = DEFAULT_SENTINELS
    """Numbers that stand for a missing value. Any list but the default also leaves them out of the statistics."""
    ausencia_estructural: bool = True

    columnas_sin_ceros: Names = ()
    columnas_no_negativas: Names = ()
    columnas_opcionales: Names = ()
    """Columns that apply only where they have a value."""
    aplicabilidad: dict[str, str] = Field(default_factory=dict)
    """For a column, the SQL predicate of the rows where it applies."""
    columnas_personales: Annotated[dict[str, str | None], BeforeValidator(_as_classes)] = Field(default_factory=dict)
    """Columns to protect, each with its class if you like."""

    umbral_alta_cardinalidad: Share = 0.5

    analizar_dependencias: bool = True
    umbral_dependencia: Share = 0.995
    umbral_casi_clave_dependencia: Share = 0.8
    max_columnas_dependencias: PositiveInt = 100
    max_comparaciones_dependencias: PositiveFloat = 200_000
    max_trabajo_dependencias: PositiveFloat = 1e8

    datos_personales_permitidos: bool = True
    proteger_datos_personales: bool = True
    """Whether to mask the values of personal columns."""
    validadores_personales: Any = None
    umbral_documento_verificado: Share = 0.9
    muestra_validadores: PositiveInt = 1000

    umbral_orden_columnas: Share = 0.95
    max_columnas_orden: NonNegativeInt = 20
    umbral_solapamiento_orden: Share = 0.1

    umbral_aritmetica: Share = 0.9
    min_filas_aritmetica: PositiveInt = 3
    tolerancia_aritmetica: Annotated[float, Field(ge=0)] = 1e-8
    max_columnas_aritmetica: NonNegativeInt = 20

    casi_duplicados_vocabulario: bool = True
    normalizar: Any = True
    max_proporcion_grupo_vocabulario: Share = 0.5
    min_asimetria_vocabulario: PositiveFloat = 2
    umbral_variante_rara_vocabulario: Share = 0.05
    min_asimetria_vocabulario_corto: PositiveFloat = 10
    min_participacion_dominante_vocabulario_corto: Share = 0.5
    variantes_equifrecuentes_vocabulario: bool = False
    max_asimetria_equifrecuente_vocabulario: PositiveFloat = 2
    max_trabajo_vocabulario: PositiveFloat = 2e10
    max_largo_valor_vocabulario: PositiveInt = 10_000

    duplicados_aproximados: bool | dict[str, Any] = False
    """True, or the options of `detectar_duplicados_aproximados`, to look for rows that nearly match."""
