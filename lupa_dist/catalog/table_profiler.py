"""Profiling one table of many: a failure or a time limit costs that table alone."""

from __future__ import annotations

import datetime
import hashlib
import json
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self, TypeVar

from lupa_dist.backends.call import Call
from lupa_dist.backends.models import model_from
from lupa_dist.backends.profiles import Profiled, measure
from lupa_dist.backends.protocol import Limiter
from lupa_dist.backends.stores import check_store, open_store
from lupa_dist.catalog.sources import TableFigures, TableInfo, TableSource, Withdrawn
from lupa_dist.columns import fields_in
from lupa_dist.engine import Table
from lupa_dist.engine.commits import last_change, last_effect
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import ErrorLupa
from lupa_dist.io.files import each, list_files
from lupa_dist.io.storage import connect, shown
from lupa_dist.messages import Text
from lupa_dist.privacy.errors import reason_of
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.quality.run_model import with_personal
from lupa_dist.results.tables import plain
from lupa_dist.store.options import StoreOptions

T = TypeVar("T")
Status = Literal["perfilada", "sin_cambios", "fallida", "tiempo_agotado", "retirada"]
_NOT_MEASURING = {*RunOptions.model_fields, "opciones_almacenamiento", "almacen", "corrida", "fecha"}


@dataclass(frozen=True, repr=False)
class Places(TableSource):
    """Paths, Spark table names and frames, each under a name."""

    places: Mapping[str, Any]

    def data(self, name: str) -> Any:
        return self.places[name]


@dataclass(frozen=True, repr=False)
class TableResult:
    status: Status
    reason: str | None = None
    info: TableInfo = field(default_factory=TableInfo)
    location: str | None = None
    measured: TableFigures | None = None
    profiled: Profiled | None = None
    seconds: float = 0.0


class TableProfiler:
    """Profiles tables on one engine. Use it in a `with` block, which ends any child process."""

    def __init__(self, call: Call) -> None:
        self.call = call.changed(**call.backend.started())
        place = call[StoreOptions].almacen
        self.store = None if place is None else open_store(place, self.call).prepare()
        self._limiter: Limiter | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._limiter:
            self._limiter.close()

    def limited(
        self,
        work: Callable[[TableSource, str, Call], T],
        source: TableSource,
        name: str,
        call: Call,
        seconds: float | None,
    ) -> T:
        """Do some work on a table, which must not raise. Raises `TimeoutError`, with the work stopped."""
        if seconds is None:
            return work(source, name, call)
        source = Places({name: source.data(name)}) if isinstance(source, Places) else source.limited(seconds)
        limiter, changes = call.backend.limiter(__name__)
        self._limiter = self._limiter or limiter
        return self._limiter.call(partial(work, source, name, call.changed(**changes)), seconds)

    def profile(
        self,
        source: TableSource,
        name: str,
        own: Mapping[str, Any],
        seconds: float | None = None,
        known: str | None = None,
        named: bool = False,
        model: Any = None,
    ) -> TableResult:
        """Profile and store a table, unless its stamp is the `known` one. Storing is not under the limit.

        `named` says that the user gave its `nombre`. The columns that its `model` declares personal are protected.
        """
        call, start = self.call.changed(**own), time.monotonic()
        try:
            work = partial(_result, known=known, named=named, model=model)
            result = self.limited(work, source, name, call, seconds)
            if self.store and result.profiled:
                result.profiled.save(self.store)
        except TimeoutError:
            late = Text("coleccion.tiempo_agotado.motivo", segundos=seconds).render(call[ProfileOptions].idioma)
            result = TableResult("tiempo_agotado", late)
        except ErrorLupa as error:
            result = TableResult("fallida", str(error))
        protection = Protection.of_profiles(result.profiled.profile) if result.profiled else call.protection
        reason, location = result.reason and reason_of(result.reason, protection), protection.folder(result.location)
        return replace(result, reason=reason, location=location, profiled=None, seconds=time.monotonic() - start)


def _result(source: TableSource, name: str, call: Call, known: str | None, named: bool, model: Any) -> TableResult:
    found = TableResult("fallida", location=source.location)
    try:
        table = None
        if isinstance(source, Places):
            table = call.open(source.data(name))
            found = replace(found, location=table.origin.location)
            call = _protecting(call, table, model)
        info = source.info(name) if table is None else _info(source.data(name), table, call)
        settings = {key: value for key, value in sorted(call.given.items()) if key not in _NOT_MEASURING}
        found = replace(found, info=replace(info, stamp=info.stamp and _digest(info.stamp, settings)))
        if known and found.info.stamp == known:
            return replace(found, status="sin_cambios")
        if (measured := source.measure(name, call)) is not None:
            info = replace(found.info, stamp=None) if measured.interrupted else found.info
            return replace(found, status="perfilada", measured=measured, info=info)
        data = source.data(name)
        # A key of the user's own mapping is a given name too.
        path = os.fspath(data) if isinstance(data, str | os.PathLike) else ""
        is_key = isinstance(source, Places) and name not in (path, shown(path))
        if table is None:
            call = _protecting(call, table := call.open(data), model)
        profiled = _profile(data, table, call, named or is_key)
        return replace(found, status="perfilada", measured=TableFigures.of(profiled.profile), profiled=profiled)
    except ErrorLupa as error:
        return replace(found, status="retirada" if isinstance(error, Withdrawn) else "fallida", reason=str(error))
    except Exception as error:
        reason = Text("coleccion.fallo", error=type(error).__name__).render(call[ProfileOptions].idioma)
        return replace(found, reason=reason)


def _protecting(call: Call, table: Table, given: Any) -> Call:
    if given is None or not (model := model_from(given, table)).columnas_personales:
        return call
    options = with_personal(call[ProfileOptions], model, fields_in(table.schema))
    return call.changed(columnas_personales=options.columnas_personales)


def _profile(data: Any, table: Table, call: Call, named: bool) -> Profiled:
    """`incremental` is asked of many tables at once, so it is dropped for those that are not Delta."""
    store, storing = None, call[StoreOptions]
    if storing.almacen is not None:
        check_store(storing.almacen, table, data, call)
        if storing.incremental and table.origin.kind == "delta":
            store = open_store(storing.almacen, call)
    return measure(data, table, Layout.read(table, call[ProfileOptions]), store, call, named=named)


def _info(data: Any, table: Table, call: Call) -> TableInfo:
    schema = [(each.name, str(each.type)) for each in table.schema]
    if log := call.delta_log(data, table):
        change, effect = last_change(log), last_effect(log)
        stamp = _digest(log.id, effect.version if effect else table.origin.version, schema)
        updated = change.moment if change else None
        return TableInfo(log.created, updated, stamp, {"descripcion": log.description()}, log.comments())
    comments = {f.name: f.metadata[b"comment"].decode() for f in table.schema if b"comment" in (f.metadata or {})}
    if not isinstance(data, str | os.PathLike):
        return TableInfo(comments=comments)
    if table.origin.kind == "iceberg":
        written = table.origin.reading.get("fecha_version")
        updated = datetime.datetime.fromisoformat(written) if written else None
        return TableInfo(None, updated, _digest(table.origin.version, schema), comments=comments)
    if table.origin.kind == "tabla":
        return TableInfo(comments=call.backend.comments(os.fspath(data)))
    files = _files(data, call)
    if not files:
        return TableInfo(comments=comments)
    moments = [moment for *_, moment in files]
    return TableInfo(min(moments), max(moments), _digest(files, schema), comments=comments)


def _files(data: Any, call: Call) -> list[tuple[str, int, datetime.datetime]]:
    """Nothing where the file system keeps no times, or where only Spark reaches it."""
    try:
        filesystem, path = connect(os.fspath(data), call.storage)
        files = list_files(filesystem, path)
        return each(lambda f: (f.name, f.size, filesystem.modified(f.path).astimezone(datetime.UTC)), files)
    except (ErrorLupa, NotImplementedError, OSError):
        return []


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(plain(parts)).encode()).hexdigest()[:32]
