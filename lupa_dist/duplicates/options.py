"""The options of row matching."""

from __future__ import annotations

import math
import os
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from lupa_dist.messages import Language
from lupa_dist.options import Names, Options
from lupa_dist.text.distances import Distance, Method

Limit = Annotated[float, Field(ge=1)]
"""A count, or infinity."""

Place = Annotated[
    str, BeforeValidator(lambda v: os.fspath(v) if isinstance(v, os.PathLike) else v), Field(min_length=1)
]


class MatchOptions(Options):
    columnas: Names | None = None
    """The columns to compare; by default every informative one."""
    metodo: Literal["campos", Method] | None = None
    """`campos`, field by field, which is the default for several columns; or a string distance, by default `jw`."""
    umbral: float | None = Field(None, ge=0, allow_inf_nan=False)
    """A pair matches at this distance or less: 0.1, or 0.5 with `campos`, where it is 1 less the probability."""
    p: float = Field(0.1, ge=0, le=0.25)
    """Jaro-Winkler's weight for a shared prefix."""
    normalizar: Any = None
    """True, False, "amplio", a `normalizacion(...)`, or a mapping from columns to these."""
    clave: Names = ()
    """The columns that name a row; by default its position."""
    bloquear_por: Names = ()
    """Compare only rows that agree on these columns."""
    estrategia: Literal["auto", "teselas", "muestra", "lsh"] = "auto"
    """All pairs (`teselas`, `muestra`) or likely ones (`lsh`); `auto` compares all if they fit `max_pares`."""
    muestra: Limit = math.inf
    """Compare at most this many distinct values, chosen by hash."""
    max_pares: Limit = 5e7
    """The most pairs of distinct values for an all-pairs comparison, which samples to fit."""
    presupuesto_pares: Annotated[float, Field(ge=0)] = math.inf
    """Refuse to start if more candidate pairs than this are forecast."""
    max_resultados: Annotated[float, Field(ge=0)] = 100
    """How many of the closest pairs to list."""
    max_largo_valor: Limit = 10_000
    """Refuse to start if a compared text has more characters than this."""
    bloque: PositiveInt = 1000
    """The side of a tile. It affects speed and memory, never the pairs."""
    lsh_bandas: int = Field(16, ge=1, le=256)
    """MinHash bands. More find more and cost more."""
    lsh_filas: int = Field(3, ge=1, le=32)
    """Hashes per band. Fewer find more and cost more."""
    lsh_q: int = Field(3, ge=1, le=16)
    """Characters per q-gram."""
    lsh_ventana: NonNegativeInt = 4000
    """Each value also meets about this many neighbours, or more, on each side in sorted order; 0 for none."""
    lsh_max_cubeta: PositiveInt = 1000
    """A bucket with more values is split across tasks. All its pairs are still compared."""
    lsh_muestra_estimacion: PositiveInt = 400_000
    """Pairs examined for the forecast."""
    muestra_recall: PositiveInt | None = None
    """Values compared with the whole table to measure recall; by default 2,000, or more if matches are few."""
    donde: str | None = Field(None, repr=False)
    """A SQL condition: only the rows that meet it are compared."""
    semilla: int = Field(0, ge=0, lt=2**63)
    """The seed of the samples and of MinHash."""
    proteger_datos_personales: bool = True
    """Mask evidence and keys that come from personal columns."""
    idioma: Language = "en"
    """The language of the prose in the result."""

    @model_validator(mode="after")
    def _threshold_suits_method(self) -> Self:
        if not self.distance.counts_edits and self.threshold > 1:
            method = self.metodo or "jw and campos"
            raise ValueError(f"Option 'umbral': {method} distances run from 0 to 1. Give a share, such as 0.1")
        return self

    @property
    def distance(self) -> Distance:
        return Distance("jw" if self.metodo in (None, "campos") else self.metodo, self.p)

    @property
    def threshold(self) -> float:
        return (0.5 if self.metodo == "campos" else 0.1) if self.umbral is None else self.umbral

    def with_method(self, method: str) -> Self:
        chosen = self.model_copy(update={"metodo": method})
        return chosen.model_copy(update={"umbral": chosen.threshold})


class OutputOptions(Options):
    destino_pares: Place | None = None
    """Write every pair of rows to this Delta table."""
    destino_grupos: Place | None = None
    """Write the group of every row to this Delta table."""
    sobrescribir: bool = False
    """Replace what another run left at the destinations."""
    lotes: bool = False
    """Keep progress in `directorio_lotes`, to resume after an interruption. A destination implies it."""
    directorio_lotes: Place | None = None
    """The Delta table of finished batches; by default the first destination followed by `_lotes`."""
    tamano_lote: PositiveInt = 250_000
    """One batch for every so many distinct values, up to 64 batches."""

    @model_validator(mode="after")
    def _places_differ(self) -> Self:
        places = [place.rstrip("/") for place in (self.destino_pares, self.destino_grupos, self.checkpoint) if place]
        if len(set(places)) < len(places):
            raise ValueError("Options 'destino_pares', 'destino_grupos' and 'directorio_lotes' need different places")
        return self

    @property
    def checkpoint(self) -> str | None:
        first = self.destino_pares or self.destino_grupos
        return self.directorio_lotes or (first and f"{first.rstrip('/')}_lotes")


class PrivacyOptions(Options):
    """What tells which columns are personal. They mean what they do in `perfilar`, which checks them."""

    columnas_personales: Names = ()
    """Columns to protect, besides those that are recognised."""
    columnas_no_personales: Names = ()
    """Columns to show even if they are recognised as personal."""
    validadores_personales: Any = None
    """The validators that verify identity documents."""
