"""Incremental profiles: the states of the last run, merged with those of the rows that changed since."""

from __future__ import annotations

import datetime
import hashlib
import json
import uuid
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd

from lupa_dist.engine import Table
from lupa_dist.engine.commits import Commit, DeltaLog, Rescan, commits_since
from lupa_dist.engine.job import Failure
from lupa_dist.errors import ErrorAlmacen, ErrorOpcion
from lupa_dist.history.grouped_scan import CountRows, GroupedPass
from lupa_dist.history.merged import STALE, Earlier, MergedFacts, as_current
from lupa_dist.history.partition_states import MAX_PARTITIONS, Group, PartitionStates, in_runs, naming_columns
from lupa_dist.history.stored_states import StoredStates, decoded, encoded, unfit_in_groups, unfit_to_store
from lupa_dist.history.uniqueness import among_all, is_unique, near, no_repeats, range_tasks
from lupa_dist.history.update import Read, Update
from lupa_dist.messages import Text
from lupa_dist.planner import Task
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.first_pass import max_passes, planner_for
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.personal import classify_unread, personal_columns
from lupa_dist.profile.repeats import RepeatedRows
from lupa_dist.profiling.run import Bars, all_tasks, conclude, finish
from lupa_dist.results.draft import PersonalData
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import plain
from lupa_dist.store import Store
from lupa_dist.store.options import StoreOptions
from lupa_dist.store.profiles import KIND, load_profile
from lupa_dist.store.states import WITH_STATES, read_header, read_states, state_rows
from lupa_dist.version import __version__

WHOLE, APPENDED, BY_PARTITION = WITH_STATES
UNCHANGED = "sin_cambios"
_STATES_VERSION = 2
_NOT_MEASURING = ("nombre", "corrida", "fecha", "umbral_aviso_celdas")


@dataclass(frozen=True)
class Header:
    """What stored states describe."""

    identity: dict[str, str]
    """By the reason that a difference gives."""
    version: int
    committed: str
    whole_version: int
    rows: int
    hidden: list[int]
    personal: list[tuple[int, dict[str, Any]]]
    """The class of each withheld field that is personal, by its place."""
    release: str = ""
    """Of lupa-dist, since states count what its rules look for."""
    unique_key: bool = False
    unique_rows: bool = False
    """Whether it is known that no key, and no row, repeats."""
    partitions: dict[str, Any] | None = None
    """The groups of partitions that have states of their own."""
    base: str | None = None
    """The earlier run that holds those that have not changed since."""


@dataclass(frozen=True)
class Incremental:
    table: Table
    layout: Layout
    storing: StoreOptions
    store: Store
    name: str
    """Of the history that it continues."""
    log: DeltaLog
    progress: Bars

    def run(self) -> tuple[Perfil, pd.DataFrame | None]:
        """The profile, and the rows of `estados` that go with it."""
        if (self.layout.options.fraccion or 1) < 1:
            raise ErrorOpcion("An incremental profile covers every row. Leave out fraccion, or incremental.")
        header = None
        try:
            write, header, age = self._last()
            if commits := self._changes(header, age):
                return self._updated(write, header, commits)
            return self._unchanged(header, load_profile(self.store, write)), None
        except Rescan as rescan:
            same_columns = header and header.identity["esquema"] == self._identity()["esquema"]
            return self._whole(rescan.reason, header.hidden if header and same_columns else None)

    def _identity(self) -> dict[str, str]:
        options = {name: value for name, value in self.layout.options if name not in _NOT_MEASURING}
        tasks = [type(task).__name__ for task in all_tasks(self.layout, self.storing.por)]
        parts = {
            "otra_tabla": self.log.id,
            "otro_motor": self.table.engine,
            "esquema": [[(f.name, str(f.type)) for f in self.table.schema], self.log.partition_columns],
            "opciones": [options, self.storing.por, [asdict(each.notation) for each in self.layout.roots]],
            "otra_version": [_STATES_VERSION, tasks],
        }
        return {name: digest_of(part) for name, part in parts.items()}

    def _last(self) -> tuple[str, Header, int]:
        """The last run with states, and how many runs there were since the last whole read."""
        runs = self.store.runs(KIND, self.name).sort_values("guardado")
        modes = runs["modo"].dropna().tolist()
        if WHOLE not in modes:
            raise Rescan("primera")
        write = runs["escritura"][runs["modo"].isin(WITH_STATES)].iloc[-1]
        try:
            return write, Header(**read_header(self.store, write)), modes[::-1].index(WHOLE) + 1
        except (ErrorAlmacen, TypeError, ValueError):
            raise Rescan("sin_estados") from None

    def _changes(self, header: Header, age: int) -> list[Commit]:
        """The commits since the last run, newest first, if any of them changed data."""
        if header.release != __version__:
            raise Rescan("otra_version")
        for reason, digest in self._identity().items():
            if header.identity.get(reason) != digest:
                raise Rescan(reason)
        commits = commits_since(self.log, header.version, header.committed)
        changed = any(commit.effect != "none" for commit in commits)
        may_be_stale = changed or header.version != header.whole_version
        every = self.storing.refrescar_cada
        if every and age >= every and may_be_stale:
            raise Rescan("refresco", n=every)
        if changed and self.layout.options.exactitud == "exacta":
            raise Rescan("exacta")
        keeping = self._keeping(header.hidden)
        wants_rows = self.storing.duplicados_al_dia and keeping.row_check
        if may_be_stale and wants_rows and not header.unique_rows:
            raise Rescan("duplicados")
        return commits if changed else []

    def _keeping(self, hidden: Iterable[int]) -> StoredStates:
        return StoredStates(self.layout, self.storing.por, frozenset(hidden))

    def _whole(self, reason: Text, hidden_before: list[int] | None) -> tuple[Perfil, pd.DataFrame | None]:
        layout, by, options = self.layout, self.storing.por, self.layout.options
        # The sample to keep must leave out the protected columns, which only the scan can settle. If the
        # guess is right it costs no pass of its own.
        by_name = (each.index for each in layout.fields if (c := classify_unread(each, options)) and c.protect)
        guess = self._keeping(by_name if hidden_before is None else hidden_before)
        parts = self._listed(guess)
        grouping = parts.grouping if parts else None
        planner = planner_for(self.table, layout, self.progress)
        found = GroupedPass({}, {})
        if layout.fields:
            found = GroupedPass.run(planner, all_tasks(layout, by), grouping, [CountRows(), *guess.tasks])
        facts = TableFacts(layout, planner, found.totals, planner.log.rows_in_scope, max_passes(options))
        draft = conclude(facts)
        keeping = self._keeping(each.index for each in [*unfit_to_store(facts), *unfit_in_groups(found, layout)])
        if parts and not keeping.hidden.isdisjoint(parts.columns):
            parts = grouping = None
        if lacking := [task for task in keeping.tasks if task not in (found.by_group if parts else found.totals)]:
            found |= GroupedPass.run(planner, [], grouping, lacking)
            draft.meta["n_pasadas"] = planner.passes
        profile = finish(draft, facts, by)
        profile = replace(profile, hallazgos=as_current(profile.hallazgos), metricas=as_current(profile.metricas))
        kept = keeping.kept(found.totals)
        if draft.secret_predicates or not layout.fields or not keeping.may_store(kept):
            self._note(profile, WHOLE, reason, None, self._version)
            return profile, None
        personal = [
            (place, {"kind": c.kind, "share": c.share, "power": c.power, "protect": c.protect})
            for place, each in enumerate(layout.fields)
            if keeping.withholds(each) and (c := personal_columns(facts).get(each))
        ]
        header = self._header(self._version, facts.rows, personal, keeping, found.totals)
        parts = parts and replace(parts, keeping=keeping).plus(found, kept)
        header, rows = _rows(header, keeping, kept, parts)
        self._note(profile, WHOLE, reason, None, self._version, header)
        return profile, rows

    def _listed(self, keeping: StoredStates) -> PartitionStates | None:
        """The table's partitions, in groups that have no states yet."""
        if not (columns := naming_columns(self.log, keeping)) or self.layout.options.exactitud == "exacta":
            return None
        keys = self.log.partitions([self.table.schema.names[index] for index in columns], MAX_PARTITIONS + 1)
        return PartitionStates(keeping, columns, in_runs(keys), self.store) if len(keys) <= MAX_PARTITIONS else None

    def _updated(self, write: str, header: Header, commits: list[Commit]) -> tuple[Perfil, pd.DataFrame]:
        layout, keeping = self.layout, self._keeping(header.hidden)
        parts = None
        if listed := header.partitions:
            groups = [Group(**each) for each in listed["groups"]]
            parts = PartitionStates(keeping, listed["columns"], groups, self.store, write, header.base or write)
        checks = [keeping.key_check, keeping.row_check if self.storing.duplicados_al_dia else None]
        ranges = [task for check in checks if check for task in range_tasks(check, keeping)]
        update = Update(self.log, keeping, self.progress, ranges)
        try:
            old = decoded(read_states(self.store, write))
        except (ErrorAlmacen, ValueError):
            raise Rescan("sin_estados") from None
        if rewrite := next((commit for commit in commits if commit.effect == "other"), None):
            mode, read = BY_PARTITION, update.reread(old, parts, commits, rewrite)
        else:
            mode, read = APPENDED, update.appended(old, header.rows, parts, commits)
        checked, reads = self._checked(header, keeping, read)
        merged = MergedFacts.of(self.table, keeping, read.states, replace(read.log, rows_in_scope=read.rows), checked)
        unfit = [*unfit_to_store(merged.facts), *unfit_in_groups(read.found, layout)]
        if newly := [each.name for each in unfit if each.index not in keeping.hidden]:
            raise Rescan("protegida", columna=min(newly))
        if not keeping.may_store(read.states):
            raise Rescan("sin_estados")
        basis = Text("incremental.clasificada", version=header.whole_version)
        personal = {layout.fields[i]: PersonalData(basis=basis, **c) for i, c in header.personal}
        updated = self._header(header.whole_version, read.rows, header.personal, keeping, checked)
        # Compressing the states needs no interpreter lock, so it goes on beside the findings.
        with ThreadPoolExecutor(1) as pool:
            earlier = Earlier(**self.store.document(write, Earlier._fields))
            stored = pool.submit(_rows, updated, keeping, read.states, read.partitions)
            profile = merged.profile(personal, earlier)
        updated, rows = stored.result()
        reused = replace(header, rows=read.rows - read.log.rows_in_scope)
        self._note(profile, mode, Text(f"incremental.motivo.{mode}"), reused, header.whole_version, updated, sum(reads))
        profile.meta["n_pasadas"] += len(reads)
        return profile, rows

    def _checked(self, header: Header, keeping: StoredStates, read: Read) -> tuple[dict[Task[Any], Any], list[int]]:
        """The repeats of the key and, where they can be known, of whole rows; and the rows that each pass read."""
        checked: dict[Task[Any], Any] = {}
        reads: list[int] = []

        def repeats(check: RepeatedRows, was_unique: bool, rows: int) -> Any:
            """Where there was no repeat before, any that there is now involves a changed row."""
            table, parts = self.table, read.partitions
            if was_unique and not read.log.rows_in_scope:
                return no_repeats(rows)
            if was_unique:
                if parts and {each.index for each in check.fields}.issuperset(parts.columns):
                    table = self.log.in_partitions(parts.names, read.touched)
                table = near(table, check, range_tasks(check, keeping), read.found.totals)
            planner = planner_for(table, self.layout, self.progress)
            (state,) = planner.run_pass([check])
            reads.append(planner.log.rows_read)
            return state if isinstance(state, Failure) else among_all(state, rows)

        key_settles_rows = False
        if key := keeping.key_check:
            complete = read.states[keeping.tasks.index(keeping.complete_keys)]
            if isinstance(complete, Failure):
                raise Rescan("sin_estados")
            checked[key] = repeats(key, header.unique_key, complete["completas"])
            profiled = {each.index for each in self.layout.roots}.issuperset(key.columns)
            key_settles_rows = profiled and is_unique(checked[key]) and complete["completas"] == read.rows
        if (whole := keeping.row_check) and key_settles_rows:
            checked[whole] = no_repeats(read.rows)
        elif whole and self.storing.duplicados_al_dia:
            checked[whole] = repeats(whole, header.unique_rows, read.rows)
            if not is_unique(checked[whole]):
                raise Rescan("duplicados")
        return checked, reads

    def _unchanged(self, header: Header, earlier: Perfil) -> Perfil:
        options = self.layout.options
        moment = options.fecha or datetime.datetime.now(datetime.UTC)
        earlier.meta |= {"corrida": options.corrida or uuid.uuid4().hex, "fecha": plain(options.fecha)}
        earlier.meta |= {"fecha_hora": moment.isoformat(), "version_origen": self._version}
        earlier.meta["nombre"] = options.nombre or self.table.origin.name
        earlier.meta |= {"origen": self.table.origin.location, "n_pasadas": 0, "filas_leidas": 0}
        self._note(earlier, UNCHANGED, Text("incremental.motivo.sin_cambios"), header, header.whole_version, header)
        return earlier

    @property
    def _version(self) -> int:
        assert self.table.origin.version is not None
        return self.table.origin.version

    def _header(
        self,
        whole_version: int,
        rows: int,
        personal: list[Any],
        keeping: StoredStates,
        states: Mapping[Any, Any],
    ) -> Header:
        committed = next((commit.moment.isoformat() for commit in self.log.commits()), "")
        hidden = sorted(keeping.hidden)
        header = Header(self._identity(), self._version, committed, whole_version, rows, hidden, personal, __version__)
        key, whole = (is_unique(states.get(check)) for check in (keeping.key_check, keeping.row_check))
        return replace(header, unique_key=key, unique_rows=whole)

    def _note(
        self,
        profile: Perfil,
        mode: str,
        reason: Text,
        reused: Header | None,
        whole_version: int,
        kept: Header | None = None,
        compared: int = 0,
    ) -> None:
        listed = (kept and kept.partitions) or {"columns": [], "groups": []}
        profile.meta["incremental"] = {
            "modo": mode,
            "motivo": reason.render(self.layout.options.idioma),
            "version_reutilizada": reused and reused.version,
            "filas_reutilizadas": reused.rows if reused else 0,
            "version_completa": whole_version,
            "n_hallazgos_desactualizados": int((profile.hallazgos["estado"] == STALE).sum()),
            "filas_cotejadas": compared,
            "columnas_particion": [self.table.schema.names[index] for index in listed["columns"]],
            "n_particiones": sum(len(group["keys"]) for group in listed["groups"]),
            "n_grupos": len(listed["groups"]),
            "bytes_grupos": sum(group["size"] for group in listed["groups"]),
        }


def digest_of(part: Any) -> str:
    """How a header records one part of what its states describe."""
    return hashlib.sha256(json.dumps(plain(part)).encode()).hexdigest()


def _rows(
    header: Header, keeping: StoredStates, kept: list[Any], parts: PartitionStates | None
) -> tuple[Header, pd.DataFrame]:
    valued = {index for each in keeping.open_fields for index in each.columns}
    groups = None
    if parts:
        base, listed, groups = parts.within_budget().to_store()
        header, valued = replace(header, base=base, partitions=listed), valued.union(parts.columns)
    names = [*(each.name for each in keeping.open_fields), *(keeping.layout.schema.field(i).name for i in valued)]
    return header, state_rows(asdict(header), encoded(kept), sorted(set(names)), groups)
