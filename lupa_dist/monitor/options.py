"""The options of `vigilar`."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BeforeValidator, PositiveFloat

from lupa_dist.options import Instant, Names, Options
from lupa_dist.profile.options import OF_EVERY_CALL
from lupa_dist.store.options import as_location

OF_A_PROFILE = ("nombre", "corrida", "columnas", "excluir", "donde", "clave", *OF_EVERY_CALL)
"""The options of a profile that it takes too."""


class WatchOptions(Options):
    almacen: Annotated[str, BeforeValidator(as_location)]
    """A folder, a URL or, on Spark, `catalog.schema`, which keeps the past and the incidents."""
    por: Names | None = None
    """The date column that tells loads apart, or those of year, month and day. By default, the date partition."""
    segmentos: Names | None = None
    """Columns by whose values rows and nulls are judged too. By default, those of few values."""
    modelo: Any = None
    """Rules, or their file. Each that fails is an incident."""
    ahora: Instant | None = None
    """The clock, for replays. Without a zone it is UTC."""
    plazo_horas: PositiveFloat | None = None
    """Hours from the start of a load's day until it is late. By default, learned from earlier runs."""
