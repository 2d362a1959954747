"""The options of a database profile."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ByteSize, Field, PositiveFloat, PositiveInt, field_validator, model_validator

from lupa_dist.errors import did_you_mean
from lupa_dist.options import Names, Options, Share

GROUPS = {
    "validos": ("n_validos", "n_faltantes", "prop_faltantes"),
    "distintos": ("n_distintos", "tasa_distintos"),
    "moda": ("moda", "frecuencia_moda"),
    "basicos": ("minimo", "maximo", "media", "n_ceros", "n_negativos"),
    "mediana": ("mediana",),
    "desvio": ("desvio",),
}
"""The figures that each name of `metricas` stands for."""

NUMERIC_GROUPS = ("basicos", "mediana", "desvio")
FLAT_GROUPS = ("validos", "basicos", "desvio")
"""The groups that need neither sorting nor grouping, and so share one scan."""


def _infinite_as_none(value: Any) -> Any:
    return None if value in (math.inf, "inf") else value


_Cap = Annotated[PositiveInt | None, BeforeValidator(_infinite_as_none)]
_ByteCap = Annotated[Annotated[ByteSize, Field(gt=0)] | None, BeforeValidator(_infinite_as_none)]


class RangeOptions(Options):
    """How the rows of a database table are read."""

    tiempo_limite_consulta: PositiveFloat | None = None
    """Seconds after which the server cancels a statement."""
    columna_particion: str | None = None
    """The column whose ranges split a whole-table read; by default the first of the primary key."""
    filas_por_particion: PositiveInt = 250_000
    """Rows in each of those ranges."""


class DatabaseOptions(RangeOptions):
    universo: Literal["tabla_completa", "muestra_motor"] = "tabla_completa"
    """What the aggregates describe: the table, or a random sample that the database draws once."""
    muestra_motor: PositiveInt | None = None
    """Rows of that sample."""
    max_bytes_materializacion: _ByteCap = ByteSize(512 << 20)
    """The largest local copy of that sample."""
    bloque_muestra: Literal["con_muestra", "solo_agregados", "tabla_completa"] = "con_muestra"
    """Which rows are fetched to look for findings: a bounded sample, none, or all of them."""
    muestra: _Cap = None
    """The most rows to fetch."""
    orden_muestra: Names = ()
    """Columns that order the fetched rows. A unique order makes the sample repeatable."""
    max_celdas_muestra: _Cap = 1_000_000
    """The most cells to fetch."""
    max_bytes_muestra: _ByteCap = ByteSize(512 << 20)
    """The most bytes to fetch."""
    metricas: Names = tuple(GROUPS)
    """Any of validos, distintos, moda, basicos, mediana and desvio."""
    estrategia_distintos: Literal["exacta", "aproximada_motor", "catalogo", "omitida"] = "exacta"
    """How distinct values are counted. No strategy falls back to the exact count."""
    estrategia_mediana: Literal["exacta", "aproximada_motor"] = "exacta"
    """With aproximada_motor, a median that fails in its exact forms is estimated."""
    politica_costo: Literal["todas", "por_cardinalidad"] = "todas"
    """With por_cardinalidad, columns of mostly distinct values get no mode."""
    umbral_cardinalidad: Share = 0.5
    """The share of distinct values from which that happens."""
    dialecto: Literal["auto", "limit", "top", "fetch_first", "rownum", "portable"] = "auto"
    """How a query limits its rows; by default it is probed."""
    tamano_lote_planos: PositiveInt = 20
    """Columns in each query of counts, extremes, means, deviations or medians."""
    tamano_lote_distintos: PositiveInt = 2
    """Columns in each query of distinct counts."""
    max_consultas: _Cap = None
    """The most queries to send. Those that read the catalogue and probe are always sent, and count."""
    incluir_valores: bool = True
    """If false, the SQL summary has no mode, median, minimum or maximum."""
    instrumentar: bool = True
    """Whether to time the queries and warn of costly ones."""
    avisar_costo_distintos: bool = True
    """Whether to warn before slow distinct counts, or ones likely to spill to disk."""
    avisar_costo_moda: bool = True
    """Whether to warn before slow modes."""
    avisar_costo_mediana: bool = True
    """Whether to warn before slow medians."""
    umbral_segundos_aviso_distintos: float = Field(30, ge=0)
    """Projected seconds from which distinct counts are slow."""
    umbral_segundos_aviso_moda: float = Field(30, ge=0)
    """Projected seconds from which modes are slow."""
    umbral_segundos_aviso_mediana: float = Field(30, ge=0)
    """Projected seconds from which medians are slow."""

    @field_validator("metricas")
    @classmethod
    def _known_groups(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in GROUPS:
                raise ValueError(f"no group of metrics is called {name!r}. {did_you_mean(name, GROUPS)}")
        return names

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.drawn != (self.muestra_motor is not None):
            raise ValueError("Give universo='muestra_motor' and muestra_motor (its rows) together, or neither")
        if self.drawn and self.bloque_muestra == "tabla_completa":
            raise ValueError("bloque_muestra='tabla_completa' reads every row, so leave universo='muestra_motor' out")
        return self

    @property
    def drawn(self) -> bool:
        return self.universo == "muestra_motor"

    def measures(self, group: str) -> bool:
        """Whether queries are sent for a group. The cost policy needs distinct counts, asked for or not."""
        if group in ("moda", "mediana") and not self.incluir_valores:
            return False
        if group == "distintos":
            for_policy = self.politica_costo == "por_cardinalidad" and self.measures("moda")
            return self.estrategia_distintos != "omitida" and (group in self.metricas or for_policy)
        return group in self.metricas
