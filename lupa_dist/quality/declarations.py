"""What the user declares for a metric to use: validity dates, a measuring error, a reference table."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lupa_dist.options import Names, Options
from lupa_dist.text.normalise import Normalisers


def as_instant(value: Any) -> datetime.datetime | None:
    """A date, a datetime or ISO text, in UTC without a zone; None for anything else."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    try:
        instant = datetime.datetime.fromisoformat(value.isoformat() if isinstance(value, datetime.date) else value)
    except (TypeError, ValueError):
        return None
    return instant.astimezone(datetime.UTC).replace(tzinfo=None) if instant.tzinfo else instant


def _moment(value: Any) -> Any:
    if as_instant(value) is None and not isinstance(value, str):
        raise ValueError("give a date, or the name of a column that has one for each row")
    return as_instant(value) or value


def _days(value: Any) -> Any:
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "D"))
    return value / datetime.timedelta(days=1) if isinstance(value, datetime.timedelta) else value


def _normalisable(value: Any) -> Any:
    Normalisers.parse(value)
    return value


Moment = Annotated[Any, AfterValidator(lambda value: None if value is None else _moment(value))]
"""An instant, or the name of a column."""

Normalise = Annotated[Any, AfterValidator(_normalisable)]


def check_interval(start: Any, end: Any, *, strict: bool) -> None:
    both = isinstance(start, datetime.datetime) and isinstance(end, datetime.datetime)
    if both and (end < start or (strict and end == start)):
        raise ValueError("The interval must end after it starts")


class Vigencia(Options):
    """When rows were updated, and the dates that they are judged by."""

    columna_actualizacion: str
    fecha_acceso: Moment = None
    """By default, the date of the measurement."""
    fecha_ultimo_cambio: Moment = None
    fecha_limite: Moment = None
    inicio_intervalo: Moment = None
    fin_intervalo: Moment = None
    frecuencia_cambio: Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_days)] | None = None
    """Days."""

    @model_validator(mode="after")
    def _whole_interval(self) -> Self:
        if (self.inicio_intervalo is None) != (self.fin_intervalo is None):
            raise ValueError("Give both 'inicio_intervalo' and 'fin_intervalo', or neither")
        check_interval(self.inicio_intervalo, self.fin_intervalo, strict=True)
        return self


class Escala(Options):
    """The error of the instrument that gave the values."""

    error: float | str | Callable[[Any], Any]
    """A number, the name of a column, or a function of a Series of values."""
    tipo: Literal["absoluto", "relativo"] = "absoluto"

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        if isinstance(self.error, float) and not 0 <= self.error <= (1 if self.tipo == "relativo" else np.inf):
            raise ValueError("The error cannot be negative, and a relative one cannot exceed 1")
        return self


class Referencial(Options):
    """A table taken as the truth. Its key must be unique and never null."""

    datos: Any = Field(repr=False)
    clave: Names = Field(min_length=1)
    valor: Names = ()
    completo: bool = False
    alcance: str | None = None
    nombre: str | None = None
    normalizar: Normalise = True
    protegido: bool = False
    """Treat it as personal data even if it does not look so."""
    lectura: dict[str, Any] = Field(default_factory=dict, repr=False)
    """Reading options, such as `separador`, if `datos` is a path."""

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if len({*self.clave, *self.valor}) < len(self.clave) + len(self.valor):
            raise ValueError("A column of a reference appears once, in 'clave' or in 'valor'")
        if self.completo and not (self.alcance or "").strip():
            raise ValueError("A complete reference needs 'alcance': say what it is the complete list of")
        return self
