"""The options of `perfilar`."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from lupa_dist.messages import Language
from lupa_dist.options import Instant, Names, Options, Share

DEFAULT_SENTINELS = (-9999.0, -999.0, -99.0, -9.0, 999.0)
OF_EVERY_CALL = (
    "idioma",
    "columnas_personales",
    "columnas_no_personales",
    "proteger_datos_personales",
    "validadores_personales",
)
"""The options on language and personal data, which other work takes too."""

Limit = Annotated[PositiveInt | None, BeforeValidator(lambda value: None if value == math.inf else value)]
"""A positive number, or None or infinity for no limit."""


def _as_classes(value: Any) -> Any:
    if isinstance(value, str):
        return {value: None}
    return dict.fromkeys(value) if isinstance(value, list | tuple | set) else value


def _as_set(values: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(sorted(set(values)))


class ProfileOptions(Options):
    nombre: str | None = None
    """The table's name in results and in the store; by default, that of its path."""
    corrida: str | None = None
    """The id of this run; by default a new one."""
    fecha: Instant | None = None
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
    """Rows in the sample in which candidates are sought. These are then counted over all rows."""
    max_celdas_muestra: Limit = 1_000_000
    """Cells in that sample."""
    max_bytes_muestra: PositiveInt = 64 << 20
    """Bytes in that sample."""
    max_filas_hallazgo: Annotated[int, Field(ge=0, le=1_000_000)] = 1000
    """Rows that a trace lists."""
    umbral_aviso_celdas: PositiveFloat = 5e9
    """Cells above which a notice comes before the work."""

    max_patrones: PositiveInt = 20
    """Patterns listed for each text column."""
    distinguir_mayusculas: bool = True
    """Whether patterns tell `A` from `a`."""
    expandir: bool = False
    """Write every character of a pattern (`AA-9`), not runs (`A+-9`)."""
    umbral_patron_raro: Share = 0.05
    """A pattern with less than this share is rare."""
    umbral_patron_dominante: Share = 0.5
    """The share that the top pattern needs before others can be rare."""

    umbral_faltantes_sospechoso: Share | None = None
    """The share of missing values above which a column is `sospechoso`. Without it, over 0.1 is a remark."""
    umbral_faltantes_error: Share | None = None
    """The share of missing values above which it is an `error`."""
    sentinelas_numericos: Annotated[tuple[float, ...], AfterValidator(_as_set)] = DEFAULT_SENTINELS
    """Numbers that stand for a missing value. Any list but the default also leaves them out of the statistics."""
    ausencia_estructural: bool = True
    """Whether to look for absences that another column explains."""

    columnas_sin_ceros: Names = ()
    """Columns in which a zero is a finding."""
    columnas_no_negativas: Names = ()
    """Columns in which a negative is a finding."""
    columnas_opcionales: Names = ()
    """Columns that apply only where they have a value."""
    aplicabilidad: dict[str, str] = Field(default_factory=dict)
    """For a column, the SQL predicate of the rows where it applies."""
    columnas_personales: Annotated[dict[str, str | None], BeforeValidator(_as_classes)] = Field(default_factory=dict)
    """Columns to protect, each with its class if you like."""
    columnas_no_personales: Names = ()
    """Columns to show even if they are recognised as personal."""

    umbral_alta_cardinalidad: Share | None = None
    """The share of distinct values above which text is `sospechoso`. Without it, over 0.5 is a remark."""

    analizar_dependencias: bool = True
    """Whether to look for columns that determine others."""
    umbral_dependencia: Share = 0.995
    """The share of rows on which a dependency must hold."""
    umbral_casi_clave_dependencia: Share = 0.8
    """A column with this share of distinct values is too near a key to be a determinant."""
    max_columnas_dependencias: PositiveInt = 100
    """Columns searched for dependencies."""
    max_comparaciones_dependencias: PositiveFloat = 200_000
    """Pairs of columns compared for them."""
    max_trabajo_dependencias: PositiveFloat = 1e8
    """Pairs times sampled rows compared for them."""

    datos_personales_permitidos: bool = True
    """False makes a personal column an `error`."""
    proteger_datos_personales: bool = True
    """Whether to mask the values of personal columns."""
    validadores_personales: Any = None
    """A pack of validators of identity documents; False for none."""
    umbral_documento_verificado: Share = 0.9
    """The share of values that a validator must accept."""
    muestra_validadores: PositiveInt = 1000
    """Values on which validators are tried first."""

    umbral_orden_columnas: Share | None = None
    """The share of rows on which `a <= b` must hold to be `sospechoso`. Without it, 0.95 and a sign of a rule."""
    max_columnas_orden: NonNegativeInt = 20
    """Columns searched for such an order."""
    umbral_solapamiento_orden: Share = 0.1
    """How much the interquartile ranges of two ordered columns must overlap."""

    umbral_aritmetica: Share = 0.9
    """The share of rows on which `a + b = c` or `b = k·a` must hold."""
    min_filas_aritmetica: PositiveInt = 3
    """Rows needed to look for one."""
    tolerancia_aritmetica: Annotated[float, Field(ge=0)] = 1e-8
    """Its relative tolerance."""
    max_columnas_aritmetica: NonNegativeInt = 20
    """Columns searched for one."""

    casi_duplicados_vocabulario: bool = True
    """Whether to look for spellings of one value."""
    normalizar: Any = True
    """Which differences between spellings do not count: True, False, `amplio` or a `normalizacion`."""
    max_proporcion_grupo_vocabulario: Share = 0.5
    """In a group that spans more of the vocabulary than this, only far rarer spellings are reported."""
    min_asimetria_vocabulario: PositiveFloat = 2
    """How many times more frequent the dominant spelling must be."""
    umbral_variante_rara_vocabulario: Share = 0.05
    """For short forms, the most rows that the rare one may have, as a share."""
    min_asimetria_vocabulario_corto: PositiveFloat = 10
    """For short forms, how many times more frequent the dominant one must be."""
    min_participacion_dominante_vocabulario_corto: Share = 0.5
    """For short forms, the least share of the dominant one."""
    variantes_equifrecuentes_vocabulario: bool = False
    """Whether to report close spellings of like frequency."""
    max_asimetria_equifrecuente_vocabulario: PositiveFloat = 2
    """The largest ratio of frequencies that counts as alike."""
    max_trabajo_vocabulario: PositiveFloat = 2e10
    """Character comparisons spent on one column's vocabulary."""
    max_largo_valor_vocabulario: PositiveInt = 10_000
    """Longer values stay out of the vocabulary."""

    duplicados_aproximados: bool | dict[str, Any] = False
    """True, or the options of `detectar_duplicados_aproximados`, to look for rows that nearly match."""

    @property
    def often_missing(self) -> float:
        """The share of missing values above which a column is reported."""
        given = (self.umbral_faltantes_sospechoso, self.umbral_faltantes_error)
        return min(0.1 if given[0] is None else given[0], 1 if given[1] is None else given[1])

    @model_validator(mode="after")
    def _personal_or_not(self) -> Self:
        if both := sorted(set(self.columnas_personales) & set(self.columnas_no_personales)):
            raise ValueError(f"{both[0]!r} is in both columnas_personales and columnas_no_personales. Keep one")
        return self
