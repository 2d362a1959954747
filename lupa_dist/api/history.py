"""What a store remembers: its runs, the past of each metric, and the quality history."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lupa_dist.backends.stores import names_a_file, store_for
from lupa_dist.errors import ErrorAlmacen, ErrorOpcion, did_you_mean
from lupa_dist.history import anomalies, quality
from lupa_dist.history.anomalies import SeriesOptions
from lupa_dist.io.local_files import check_target, read_file, write_whole
from lupa_dist.store.compaction import compact
from lupa_dist.store.profiles import KIND
from lupa_dist.store.schemas import METRICS as STORED_METRICS

__all__ = [
    "acumular_historico",
    "compactar_almacen",
    "detectar_anomalias",
    "guardar_historico",
    "historico_calidad",
    "historico_metricas",
    "leer_historico",
    "listar_corridas",
]


def listar_corridas(almacen: Any, nombre: str | None = None, **opciones: Any) -> pd.DataFrame:
    """The finished runs of a store, or those of one name, oldest first.

    Here and below, `opciones` are `motor` and `opciones_almacenamiento`.
    """
    runs = store_for(almacen, opciones).runs()
    if nombre is not None and nombre not in set(runs["nombre"]):
        raise ErrorAlmacen(f"The store holds no run of {nombre!r}. {did_you_mean(nombre, runs['nombre'])}")
    return runs if nombre is None else runs[runs["nombre"] == nombre].reset_index(drop=True)


def historico_metricas(
    almacen: Any,
    nombre: str | None = None,
    metricas: str | Sequence[str] | None = None,
    columnas: str | Sequence[str] | None = None,
    **opciones: Any,
) -> pd.DataFrame:
    """Some metrics of a table in every stored profile, oldest first. `filas` is the table's row count."""
    wanted, store = SeriesOptions.of(metricas=metricas, columnas=columnas), store_for(almacen, opciones)
    runs = store.named(KIND, nombre)
    known = set(store.rows(STORED_METRICS, runs, ["columna"], {"metrica": ["n"]})["columna"]) if columnas else set()
    for name in (name for name in wanted.columnas if name not in known):
        raise ErrorOpcion(f"columnas: no stored profile has a column {name!r}. {did_you_mean(name, sorted(known))}")
    metrics = [name for name in wanted.metricas if name != "filas" or metricas or not columnas]
    return anomalies.metric_series(store, runs, metrics, wanted.columnas)


def detectar_anomalias(
    almacen: Any,
    nombre: str | None = None,
    corrida: str | None = None,
    metricas: str | Sequence[str] | None = None,
    ventana: int = 30,
    idioma: str = "en",
    **opciones: Any,
) -> pd.DataFrame:
    """Judge the row count and the main metrics of a stored profile by their own past. Those outside it come first.

    The expected range follows the trend and, if the runs are daily, the weekly cycle.

    Args:
        almacen: The store.
        nombre: The table's name in it.
        corrida: The run to judge; by default the latest.
        metricas: `filas`, and metrics of `Perfil.metricas`; by default the main ones.
        ventana: How many earlier runs count. With fewer than five there is no verdict.
        idioma: The language of the prose.
        **opciones: `motor` and `opciones_almacenamiento`.
    """
    wanted, store = SeriesOptions.of(metricas=metricas, ventana=ventana, idioma=idioma), store_for(almacen, opciones)
    judged, runs = store.find(KIND, nombre, corrida), store.named(KIND, nombre)
    runs = runs.loc[: judged.name]
    runs = runs[runs["universo"] == judged["universo"]].tail(wanted.ventana + 1)
    return anomalies.anomalies(store, runs, wanted.metricas, wanted.idioma)


def compactar_almacen(almacen: Any, **opciones: Any) -> pd.DataFrame:
    """Join a store's small files, and drop old states and what dead writers left. Every finished run stays."""
    return compact(store_for(almacen, opciones))


def historico_calidad(*objetos: Any, detalle: str = "resumen") -> pd.DataFrame:
    """Measurements, evaluations, analyses and other histories as one flat table. Equal records count once.

    Args:
        *objetos: What goes in.
        detalle: `"completo"` adds the verdict of each rule on each measure.

    Examples:
        >>> historico_calidad().columns[:3].tolist()
        ['version_esquema', 'nivel', 'id_registro']
    """
    return quality.history_of(objetos, detalle)


def acumular_historico(historico: pd.DataFrame, *objetos: Any, detalle: str = "resumen") -> pd.DataFrame:
    """A history with more in it. A record that it already has with other content is an error."""
    return quality.history_of([historico, *objetos], detalle)


def guardar_historico(
    historico: Any, archivo: Any, sobrescribir: bool = False, nombre: str = "historico", **opciones: Any
) -> Any:
    """Write a history, and give back where.

    Args:
        historico: What `historico_calidad` returned.
        archivo: A store, which gains the records that it lacks; or a Parquet file in a folder that exists.
        sobrescribir: Whether to replace the file. Nothing in a store is ever replaced.
        nombre: Its name in the store.
        **opciones: `motor` and `opciones_almacenamiento`.
    """
    history = quality.history_of([historico])
    if not names_a_file(archivo, opciones):
        quality.add_to_store(store_for(archivo, opciones).prepare(), nombre, history)
        return archivo
    path, sink = check_target(archivo, sobrescribir), pa.BufferOutputStream()
    if path.suffix.lower() != ".parquet":
        raise ErrorOpcion(f"A history is written as Parquet. Name the file {path.stem}.parquet, or give a store.")
    pq.write_table(quality.HISTORY.rows(history, {}).select(list(quality.LAYOUT)), sink)
    return write_whole(path, sink.getvalue().to_pybytes())


def leer_historico(archivo: Any, nombre: str | None = None, **opciones: Any) -> pd.DataFrame:
    """The history in a file, or that of one name in a store. The name may be left out if there is only one."""
    if not names_a_file(archivo, opciones):
        store = store_for(archivo, opciones)
        return quality.stored_history(store, store.named(quality.KIND, nombre))
    try:
        frame = pq.ParquetFile(pa.BufferReader(read_file(Path(archivo).expanduser()))).read().to_pandas()
    except (pa.ArrowException, OSError):
        raise ErrorAlmacen(f"{archivo} is damaged, or guardar_historico did not write it.") from None
    return quality.history_of([quality.checked(frame, str(archivo))])
