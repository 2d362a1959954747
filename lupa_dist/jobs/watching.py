"""Watching one table of the job, and what else the job knows of its state."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from lupa_dist.backends.call import Call
from lupa_dist.backends.stores import open_store
from lupa_dist.backends.watching import judge_data, watching_call
from lupa_dist.catalog.sources import TableSource
from lupa_dist.catalog.table_profiler import TableProfiler
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import ErrorLupa
from lupa_dist.io.options import ReadOptions
from lupa_dist.jobs.settings import TableEntry
from lupa_dist.jobs.tables import FAILURES, Row
from lupa_dist.messages import Language, Text
from lupa_dist.monitor.options import OF_A_PROFILE
from lupa_dist.monitor.result import Vigilancia
from lupa_dist.monitor.run import Outcome
from lupa_dist.privacy.errors import reason_of
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.report.table_states import News
from lupa_dist.store.options import StoreOptions

_SHARED = {"almacen", *OF_A_PROFILE, *RunOptions.model_fields, *ReadOptions.model_fields}
_LATE = {"Stale": ("atrasadas", "error"), "Delayed": ("demoradas", "sospechoso")}


def watch(
    profiler: TableProfiler, source: TableSource, entry: TableEntry, own: Mapping[str, Any], seconds: float | None
) -> Vigilancia | str:
    """The result, or why there is none. Storing is not under the limit."""
    call = profiler.call.changed(**own)
    assert profiler.store is not None
    try:
        found = profiler.limited(partial(_judged, entry), source, entry.tabla, call, seconds)
        if isinstance(found, Outcome):
            found.save(profiler.store)
            return found.result
    except TimeoutError:
        found = Text("coleccion.tiempo_agotado.motivo", segundos=seconds).render(call[ProfileOptions].idioma)
    except ErrorLupa as error:
        found = str(error)
    return reason_of(found, call.protection)


def _judged(entry: TableEntry, source: TableSource, name: str, call: Call) -> Outcome | str:
    options = {key: value for key, value in call.given.items() if key in _SHARED} | entry.watching
    try:
        watching, data = watching_call(options | {"ahora": call[ProfileOptions].fecha}), source.data(name)
        return judge_data(data, watching.open(data), open_store(call[StoreOptions].almacen, call), watching)
    except ErrorLupa as error:
        return str(error)
    except Exception as error:
        return Text("coleccion.fallo", error=type(error).__name__).render(call[ProfileOptions].idioma)


def notes(row: Row, watched: Vigilancia | str | None, errors: list[Row], language: Language) -> Iterator[News]:
    """From the table's row of the catalogue, its watch, and the error findings of its profile."""
    name = row["tabla"]
    if row["estado"] in FAILURES:
        yield News(name, "fallos", "error", row["motivo"])
    if isinstance(watched, str):
        yield News(name, "fallos", "error", Text("catalogo.sin_vigilar", motivo=watched).render(language))
    if late := _LATE.get(row["salud_publicacion"]):
        told = Text("catalogo.atrasada", n=row["dias_desde_actualizacion"], frecuencia=row["frecuencia_publicacion"])
        is_told = isinstance(watched, Vigilancia) and (watched.abiertos["tipo"] == "carga_atrasada").any()
        if late[1] == "error" or not is_told:
            yield News(name, *late, told.render(language))
    for finding in errors:
        yield News(name, "hallazgos", "error", ": ".join(filter(None, (finding["columna"], finding["descripcion"]))))
