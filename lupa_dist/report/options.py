"""The options of `reportar`."""

from __future__ import annotations

import datetime

from pydantic import PositiveInt

from lupa_dist.messages import Language
from lupa_dist.options import Options


class ReportOptions(Options):
    titulo: str | None = None
    fecha: datetime.datetime | None = None
    idioma: Language | None = None
    """By default, that of the first result."""
    max_filas: PositiveInt = 100
    max_patrones: PositiveInt = 20
    proteger_datos_personales: bool = True
