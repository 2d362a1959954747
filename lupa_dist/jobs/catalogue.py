"""The catalogue job: profile the declared tables that changed, watch their loads, and tell how it went."""

from __future__ import annotations

import datetime
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from lupa_dist.catalog.declaring import connected, members_of
from lupa_dist.catalog.remote_sources import source_of_portal
from lupa_dist.catalog.sources import DESCRIPTIVE, TableSource
from lupa_dist.catalog.table_profiler import Places, TableProfiler
from lupa_dist.errors import ErrorLupa, ErrorOpcion
from lupa_dist.io.storage import shown
from lupa_dist.jobs import tables as catalogue
from lupa_dist.jobs.dictionary import Dictionary, read_dictionary
from lupa_dist.jobs.notices import Hook, Mailer
from lupa_dist.jobs.result import Catalogo
from lupa_dist.jobs.settings import JobSettings, TableEntry, parse_settings, secret
from lupa_dist.jobs.tables import FIELDS, TABLES, Row
from lupa_dist.jobs.watching import notes, watch
from lupa_dist.monitor.result import Vigilancia
from lupa_dist.privacy.errors import declared_protection, reason_of
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.report.table_states import TableState
from lupa_dist.results.tables import layout
from lupa_dist.store import Store, StoredRun, StoreTable, profiles
from lupa_dist.store.schemas import FINDINGS, as_frame

KIND = "catalogo"


def ejecutar_catalogo(conf: Mapping[str, Any], forzar: bool = False) -> Catalogo:
    """Run the catalogue job. A table that fails or runs out of time gets a row that says so, and the job goes on.

    Args:
        conf: The keys of `conf/catalogo.yaml`.
        forzar: Whether to profile unchanged tables too.

    Raises:
        ErrorLupa: If the configuration, the dictionary or the store cannot be used. Of these, all but a wrong
            configuration are also told by e-mail and webhook.
    """
    settings = parse_settings(conf)
    notifiers: list[Mailer | Hook] = [Mailer(settings.correo)] if settings.correo else []
    notifiers += [Hook(settings.webhook)] if settings.webhook else []
    job = _Job.of(settings)
    try:
        job.run(forzar)
    except Exception as error:
        reason = reason_of(error, declared_protection(settings.opciones))
        job.errors.append(reason if isinstance(error, ErrorLupa) else type(error).__name__)
        raise
    finally:
        result = job.result()
        failures = []
        for notifier in notifiers if job.written or job.errors else ():
            try:
                notifier.send(result)
            except ErrorLupa as error:
                failures.append(str(error))
        result.errores += failures
    return result


@dataclass
class _Job:
    settings: JobSettings
    options: dict[str, Any]
    source: TableSource
    entries: dict[str, TableEntry]
    """By their name in the store."""
    now: datetime.datetime
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    tables: list[Row] = field(default_factory=list)
    fields: list[Row] = field(default_factory=list)
    watches: dict[str, Vigilancia | str] = field(default_factory=dict)
    """By table, its result or why it has none."""
    findings: dict[str, list[Row]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    written: int = 0

    @classmethod
    def of(cls, settings: JobSettings) -> _Job:
        named = {"almacen": settings.almacen, "motor": settings.motor, "incremental": settings.incremental or None}
        options = {
            key: value for part in (settings.opciones, named) for key, value in part.items() if value is not None
        }
        source: TableSource = Places({entry.tabla: entry.tabla for entry in settings.tablas})
        if settings.conexion_env:
            source = connected(secret(settings.conexion_env, "conexion_env"))
        elif settings.portal:
            source = source_of_portal(settings.portal)
        for entry in settings.tablas:
            source.call(options | entry.opciones)
            catalogue.warn_if_misspelt(entry.frecuencia_publicacion)
            if shared := sorted({"almacen", "motor", "nombre"} & set(entry.opciones)):
                raise ErrorOpcion(f"{shared[0]} cannot be among the opciones of one table. Move it up.")
        unnamed = [(entry.tabla, "tabla") for entry in settings.tablas if not entry.nombre]
        members = iter(members_of(unnamed, paths=isinstance(source, Places)))
        entries = {
            declared_protection(options | entry.opciones).folder(entry.nombre or next(members).stored_as): entry
            for entry in settings.tablas
        }
        if len(entries) < len(settings.tablas):
            raise ErrorOpcion("tablas: two tables have the same nombre. Change one.")
        now = ProfileOptions.pick(options).fecha or datetime.datetime.now(datetime.UTC)
        return cls(settings, options, source, entries, now)

    def run(self, force: bool) -> None:
        dictionary = read_dictionary(self.settings.diccionario) if self.settings.diccionario else None
        with TableProfiler(self.source.call(self.options)) as profiler:
            store = profiler.store
            assert store is not None
            last = self._last_rows(store)
            for name, entry in self.entries.items():
                self._add(profiler, name, entry, last.get(name, ({}, [])), dictionary, force)
        frames = {TABLES: pd.DataFrame(self.tables, dtype=object), FIELDS: pd.DataFrame(self.fields, dtype=object)}
        store.save(StoredRun(KIND, self.settings.nombre, self.id, self.now, frames, fresh_id=True))
        self.written = len(self.tables) + len(self.fields)
        self.findings = self._error_findings(store)
        try:
            self.source.publish(_typed(TABLES, self.tables), _typed(FIELDS, self.fields))
        except ErrorLupa as error:
            self.errors.append(str(error))

    def _last_rows(self, store: Store) -> dict[str, tuple[Row, list[Row]]]:
        """For each table, its last row with figures, and the rows of its fields."""
        runs = store.runs(KIND, self.settings.nombre).sort_values("guardado")
        tables = store.rows(TABLES, runs, where={"estado": ["perfilada", "sin_cambios"]})
        tables = tables.drop_duplicates("tabla", keep="last")
        fields = store.rows(FIELDS, runs[runs["escritura"].isin(tables["escritura"])])
        by_table = {key: _records(rows.sort_values("posicion")) for key, rows in fields.groupby(["escritura", "tabla"])}
        return {row["tabla"]: (row, by_table.get((row["escritura"], row["tabla"]), [])) for row in _records(tables)}

    def _error_findings(self, store: Store) -> dict[str, list[Row]]:
        """By table, those of the profile that gave its figures, in this run or an earlier one."""
        runs, current = store.runs(profiles.KIND), {(row["tabla"], row.get("corrida_perfil")) for row in self.tables}
        runs = runs[(runs["n_errores"] > 0) & pd.MultiIndex.from_frame(runs[["nombre", "corrida"]]).isin(current)]
        if runs.empty:
            return {}
        found = store.rows(FINDINGS, runs, ["nombre", "columna", "descripcion"], {"severidad": ["error"]})
        return {name: _records(rows) for name, rows in found.groupby("nombre")}

    def _add(
        self,
        profiler: TableProfiler,
        name: str,
        entry: TableEntry,
        last: tuple[Row, list[Row]],
        dictionary: Dictionary | None,
        force: bool,
    ) -> None:
        (earlier, fields), seconds = last, entry.limite_segundos or self.settings.limite_segundos
        known = None if force else earlier.get("huella")
        own_options = entry.opciones | {"nombre": name}
        found = profiler.profile(
            self.source, entry.tabla, own_options, seconds, known, bool(entry.nombre), entry.modelo
        )
        info, measured = found.info, found.measured
        # The commit that last changed the data may have left the log since the last run.
        updated = info.updated or (earlier.get("fecha_actualizacion") if info.stamp else None)
        days = catalogue.days_since(updated, self.now)
        fresh = {"fecha_actualizacion": updated, "dias_desde_actualizacion": days}
        row: Row = {"tabla": name, "estado": found.status, "motivo": found.reason, "origen": found.location, **fresh}
        row |= {"fecha_creacion": info.created, "dias_desde_creacion": catalogue.days_since(info.created, self.now)}
        for key in layout(DESCRIPTIVE):
            value = info.described.get(key) if getattr(entry, key) is None else getattr(entry, key)
            row[key] = ", ".join(value) if isinstance(value, list | tuple) else value
        health = catalogue.publishing_health(row["frecuencia_publicacion"], days)
        row |= {"salud_publicacion": health, "segundos": found.seconds}
        if measured:
            run = getattr(measured.profile, "meta", {}).get("corrida")
            own = (measured.rows, measured.rows_in_duplicates, self.now, run)
            earlier, fields = (
                dict(zip(catalogue.MEASURED_OF_TABLE, own, strict=True)),
                catalogue.field_figures(measured),
            )
        if found.status in ("perfilada", "sin_cambios"):
            # Figures taken over from the last run may be an earlier release's.
            fields = declared_protection(self.options | entry.opciones).within(fields)
            fields = catalogue.documented(fields, (name, entry.tabla), info, dictionary)
            row |= catalogue.table_figures({key: earlier[key] for key in catalogue.MEASURED_OF_TABLE}, fields)
            row["huella"] = info.stamp
            if self.settings.watches(entry):
                self.watches[name] = watch(profiler, self.source, entry, own_options, seconds)
            self.fields += [each | fresh | {"tabla": name, "fecha_perfil": row["fecha_perfil"]} for each in fields]
        self.tables.append(row)

    def result(self) -> Catalogo:
        meta = {
            "nombre": self.settings.nombre,
            "enlace": self.settings.enlace,
            "corrida": self.id,
            "fecha_hora": self.now.isoformat(),
            "almacen": shown(self.settings.almacen),
            "filas_enviadas": len(self.tables) + len(self.fields),
            "filas_escritas": self.written,
            "idioma": self.options.get("idioma", "en"),
            "fallar_en": self.settings.fallar_en,
        }
        states = []
        for row in self.tables:
            name, watched = row["tabla"], self.watches.get(row["tabla"])
            told = tuple(notes(row, watched, self.findings.get(name, []), self.options.get("idioma", "en")))
            states.append(TableState(name, None if isinstance(watched, str) else watched, told, row.get("n_filas")))
        return Catalogo(_typed(TABLES, self.tables), _typed(FIELDS, self.fields), meta, list(self.errors), states)


def _typed(table: StoreTable, rows: list[Row]) -> pd.DataFrame:
    return as_frame(table.rows(pd.DataFrame(rows, dtype=object), {}))[list(layout(table.declared))]


def _records(frame: pd.DataFrame) -> list[Row]:
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))
