"""Watching a table's loads."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import Any

import pandas as pd

from lupa_dist.backends.stores import store_for
from lupa_dist.backends.watching import watch_data, watching_call
from lupa_dist.monitor.acceptance import accept_incident
from lupa_dist.monitor.result import Vigilancia
from lupa_dist.privacy.errors import protects_errors

__all__ = ["Vigilancia", "aceptar_incidente", "vigilar"]


@protects_errors
def vigilar(
    datos: Any,
    almacen: Any = None,
    nombre: str | None = None,
    por: str | Sequence[str] | None = None,
    segmentos: str | Sequence[str] | None = None,
    clave: str | Sequence[str] | None = None,
    modelo: Any = None,
    ahora: datetime.date | str | None = None,
    **opciones: Any,
) -> Vigilancia:
    """Judge each new or changed load of a table against comparable ones, and keep its incidents in a store.

    The first run learns the past from the table itself. Later runs of a Delta table read only the loads that changed.

    Args:
        datos: A table, as for `perfilar`.
        almacen: A folder, a URL or, on Spark, `catalog.schema`.
        nombre: The table's name in the store; by default, that of its path.
        por: The date column that tells loads apart, or those of year, month and day. By default, the date partition;
            with none, each commit or run is a load.
        segmentos: Columns by whose values rows and nulls are judged too. By default, those of few values.
        clave: Columns that must never be null or repeat, across all loads.
        modelo: Rules, or their file. Each that fails on the whole table is an incident.
        ahora: The clock, for replays. Without a zone it is UTC.
        **opciones: `plazo_horas`; `columnas`, `excluir`, `donde`, `idioma`, `corrida` and those on personal data, as
            for `perfilar`; and those of running and reading.

    Examples:
        >>> import tempfile
        >>> days = pd.date_range("2026-03-01", periods=15).repeat([100] * 14 + [40])
        >>> sales = pd.DataFrame({"dia": days, "id": range(len(days))})
        >>> with tempfile.TemporaryDirectory() as almacen:
        ...     found = vigilar(sales, almacen, "ventas", por="dia", ahora="2026-03-16")
        >>> found.incidentes["descripcion"][0]
        '40 rows came on 2026-03-15; about 100 were expected (80 to 125).'
    """
    named = {"nombre": nombre, "por": por, "segmentos": segmentos, "clave": clave, "modelo": modelo, "ahora": ahora}
    return watch_data(datos, watching_call({"almacen": almacen, **named, **opciones}))


def aceptar_incidente(
    almacen: Any, id_incidente: str, motivo: str, nombre: str | None = None, **opciones: Any
) -> pd.DataFrame:
    """Resolve an open incident whose data will not be mended, and give its row.

    Later loads with the same fault raise no alarm. After seven of them, they are the normal.

    Args:
        almacen: A folder, a URL or, on Spark, `catalog.schema`.
        id_incidente: As in `Vigilancia.incidentes`.
        motivo: Why it is accepted.
        nombre: The table's name in the store; by default, any.
        **opciones: `motor` and `opciones_almacenamiento`.
    """
    return accept_incident(store_for(almacen, opciones), id_incidente, motivo, nombre)
