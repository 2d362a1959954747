"""The options of planning and of applying."""

from __future__ import annotations

import os
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from lupa_dist.options import Names, Options

Place = Annotated[
    str,
    BeforeValidator(lambda value: os.path.expanduser(value) if isinstance(value, str | os.PathLike) else value),
    Field(min_length=1),
]


class PlanOptions(Options):
    soporte_minimo_dependencia: PositiveInt = 2
    """Rows that must agree on a value before a dependency fills or corrects a cell with it."""


class GuideOptions(Options):
    diccionarios: dict[str, dict[str, Any]] = Field(default_factory=dict)
    max_ejemplos: NonNegativeInt = 5


class ApplyOptions(Options):
    permitir_eliminacion: bool = False
    """Let actions remove rows or columns."""
    conservar_eliminados: bool = True
    salida: Place | None = None
    """Where to write the copy: a .parquet, .csv or .tsv file, or else a Delta table."""
    destino_cambios: Place | None = None
    """Where to write the changed cells."""
    destino_registro: Place | None = None
    """Where to write the log."""
    sobrescribir: bool = False
    """Replace what is already in those places."""
    clave: Names | None = None
    """The columns that name a row among the changed cells; by default the profile's."""
    permitir_lineas_ilegibles: bool = False
    """Go on although lines of a file could not be read whole, and so are cut or missing in the copy."""
    proteger_formulas: bool = True
    """In a CSV file, put an apostrophe before text that a spreadsheet would run as a formula."""

    @property
    def places(self) -> dict[str, str]:
        named = {name: getattr(self, name) for name in ("salida", "destino_cambios", "destino_registro")}
        return {name: place for name, place in named.items() if place is not None}
