"""Bringing the remembered loads up to date, reading as little as the table's log allows."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice, takewhile

import numpy as np

from lupa_dist.engine import Table
from lupa_dist.engine.commits import Commit, DeltaLog, Rescan, commits_since
from lupa_dist.errors import ErrorEjecucion, ErrorEntrada
from lupa_dist.messages import Text
from lupa_dist.monitor.load_key import UNDATED, day_of, label_order
from lupa_dist.monitor.loads import Figures, Load, Series, in_order
from lupa_dist.monitor.measures import MOST_LOADS
from lupa_dist.monitor.memory import Record
from lupa_dist.monitor.reading import LoadReader
from lupa_dist.monitor.touched import Touched, touched_loads
from lupa_dist.profiling.expected import LEAST_PAST

PAST_COMMITS = 28
PAST_VERSIONS = 7

_DAY = 86_400
_LONG_AGO = -1e9
_REPLAYED_GAP = 1 / 24


@dataclass(frozen=True, repr=False)
class Watched:
    """A table, with its past if it is a Delta table."""

    table: Table
    log: DeltaLog | None = None
    at_version: Callable[[int], Table] | None = None


@dataclass(repr=False)
class Refresh:
    watched: Watched
    reader: LoadReader
    record: Record
    loads: dict[str, Load]
    now: datetime.datetime
    is_first: bool
    """Whether no loads are remembered. The whole table has then just been surveyed."""
    has_new_columns: bool
    before: dict[str, Figures | None] = field(default_factory=dict)
    """The loads that are new or changed, with their earlier figures."""
    removed: dict[str, tuple[int, str] | None] = field(default_factory=dict)
    """Those that left the table, with the commit that took them."""
    commits: list[Commit] = field(default_factory=list)
    """Since the last run, newest first."""
    whole_because: Text | None = None
    _rewritten: dict[str, tuple[int, str] | None] = field(default_factory=dict)

    def run(self) -> None:
        self._find_commits()
        if self.reader.setup.by:
            self._by_value()
        else:
            self._by_commit()
            self._hide()
        for load in in_order(self.loads.values())[:-MOST_LOADS]:
            if load.label != UNDATED:
                del self.loads[load.label]
                self.before.pop(load.label, None)

    def _hide(self) -> None:
        for load in self.loads.values() if self.reader.hidden - set(self.record.hidden) else ():
            load.hide(self.reader.hidden)

    def _find_commits(self) -> None:
        log, record = self.watched.log, self.record
        if log is None:
            self.whole_because = Text("vigilancia.lectura.sin_registro")
            return
        try:
            if self.is_first or record.version is None:
                raise Rescan("primera")
            if record.table_id != log.id:
                raise Rescan("otra_tabla")
            self.commits = commits_since(log, record.version, record.committed)
        except Rescan as rescan:
            self.whole_because = Text("vigilancia.lectura.primera") if self.is_first else rescan.reason
            is_known = not self.is_first and record.table_id == log.id
            recent = takewhile(lambda each: not is_known or each.version > (record.version or 0), log.commits())
            self.commits = list(islice((each for each in recent if each.effect != "none"), PAST_COMMITS))

    @property
    def _writes(self) -> list[Commit]:
        return [commit for commit in self.commits if commit.effect in ("append", "other")]

    def _by_value(self) -> None:
        reader, table, touched = self.reader, self.watched.table, self._touched()
        if not self.whole_because and not self._writes:
            return
        conditions = None if self.whole_because or not touched else touched.conditions
        if conditions is None:
            self.whole_because = self.whole_because or Text("vigilancia.lectura.sin_rango")
        read = table.prune(conditions).with_schema(table.schema) if conditions else table
        if self.has_new_columns:
            reader.learn_new_columns(read)

        def commit_of(label: str) -> tuple[int, str] | None:
            version = touched.version_of(label) if touched else None
            if version is None and len(self._writes) == 1 and not self.is_first:
                version = self._writes[0].version
            return next(((each.version, each.operation) for each in self._writes if each.version == version), None)

        def was_read(label: str) -> bool:
            return conditions is None or bool(touched and label != UNDATED and touched.version_of(label) is not None)

        blamed = [label for label, load in self.loads.items() if load.key_repeats]
        is_local = set(reader.setup.load_key(reader.layout).fields) <= set(reader.layout.key)
        at_once = reader.key_repeats(blamed) if self.is_first or is_local else None
        found = reader.read(read, survey=not (self.is_first or self.has_new_columns), key_repeats=at_once)
        self._hide()
        for label, figures in found.items():
            if was_read(label):
                self._put(label, figures, commit_of(label))
        oldest = min(map(label_order, found)) if len(found) >= MOST_LOADS else label_order(UNDATED)
        for label, load in self.loads.items():
            if label not in found and was_read(label) and load.stage != "gone" and label_order(label) >= oldest:
                self.removed[label] = commit_of(label)
        if not reader.setup.load_key(reader.layout).is_dated:
            for place, label in enumerate(sorted(self.loads, key=label_order)):
                self.loads[label].time = place
        if at_once:
            self._set_key_repeats(
                {label: reader.repeated_keys.get(label, 0) for label in self.loads if was_read(label)}
            )
        elif (self._writes or self.whole_because) and (
            task := reader.key_repeats(blamed, self.before, self._rewritten if conditions else ())
        ):
            counts = reader.count_key_repeats(table, task, all_rows=bool(blamed) or not conditions)
            self._set_key_repeats({label: counts.get(label, 0) for label in self.loads})

    def _touched(self) -> Touched | None:
        log, key = self.watched.log, self.reader.setup.load_key(self.reader.layout)
        if log is None or not self._writes:
            return None
        describe = not self.whole_because and not set(self.reader.setup.by) <= set(log.partition_columns)
        try:
            return touched_loads(log.changed_files([c.version for c in self._writes], describe_removed=describe), key)
        except Rescan as rescan:
            self.whole_because = self.whole_because or rescan.reason
            return None

    def _put(self, label: str, figures: Figures, commit: tuple[int, str] | None) -> None:
        if (load := self.loads.get(label)) is None:
            time = day_of(label) if self.reader.setup.form != "value" and label != UNDATED else _LONG_AGO
            self.loads[label], self.before[label] = Load(label, time, figures, commit=commit), None
            return
        if load.stage == "gone" or not figures.agree_with(load.figures):
            self.before[label], load.commit = load.figures, commit
            load.stage = "new" if load.stage == "gone" else load.stage
        load.figures, self._rewritten[label] = figures, commit

    def _set_key_repeats(self, counts: dict[str, int]) -> None:
        for label, count in counts.items():
            if (load := self.loads[label]).key_repeats != count and label not in self.removed:
                load.key_repeats, load.commit = count, self._rewritten.get(label, load.commit)
                self.before.setdefault(label, load.figures)

    def _by_commit(self) -> None:
        """An append is a load. After any other commit, and with no log, the whole table is."""
        reader, table, log = self.reader, self.watched.table, self.watched.log
        writes = self._writes
        if log and not writes and not self.whole_because:
            return
        if self.has_new_columns:
            reader.learn_new_columns(table)
        appends = [each for each in writes if each.effect == "append"]
        if self.is_first and writes and writes[0].effect == "other" and 2 * len(appends) < len(writes):
            appends = []
            self._earlier_versions(writes[1 : PAST_VERSIONS + 1])
        read = [each for each in reversed(appends) if self._read_append(each)]
        # A declared key covers the rows that no append in reach accounts for.
        is_partial = len(read) < len(writes) if not self.is_first else bool(reader.layout.key)
        if not writes or writes[0].effect == "other" or is_partial:
            self.whole_because = self.whole_because or Text("vigilancia.lectura.reescritura")
            self._states_after_appends()
            self._snapshot(table, writes[0] if writes else None)
        if self.before and (task := reader.key_repeats()):
            self._share_key_repeats(
                sum(reader.count_key_repeats(table, task, all_rows=self.is_first or bool(self._with_repeats)).values())
            )

    @property
    def _with_repeats(self) -> list[Load]:
        return [load for load in in_order(self.loads.values()) if load.key_repeats]

    def _share_key_repeats(self, total: int) -> None:
        """More repeats are the newest load's, and fewer are taken from the newest that has any."""
        newest, counts = max(self.before, key=lambda label: self.loads[label].time), {}
        for load in self._with_repeats:
            counts[load.label] = min(load.key_repeats, total)
            total -= counts[load.label]
        self._set_key_repeats(counts | {newest: total})

    def _read_append(self, commit: Commit) -> bool:
        assert self.watched.log
        try:
            rows = self.watched.log.added([(commit.version - 1, commit.version)]) if commit.version else None
            found = rows and self.reader.read(rows.with_schema(self.watched.table.schema), survey=not self.is_first)
        except (Rescan, ErrorEntrada, ErrorEjecucion):
            return False
        if found:
            self._add(found[UNDATED], "commit", commit)
        return rows is not None

    def _earlier_versions(self, commits: Iterable[Commit]) -> None:
        for commit in commits:
            if (figures := self._figures_at(commit.version)) is None:
                return
            self._add(figures, "table", commit)

    def _states_after_appends(self) -> None:
        """The first rewrite of a table of appends has no whole states to be compared with, so some are read, once."""
        loads = in_order(self.loads.values())
        rewrites = [each.version for each in self.commits if each.effect == "other"]
        if self.is_first or not rewrites or sum(each.series == "table" for each in loads) >= LEAST_PAST:
            return
        appends = [each for each in loads if each.series == "commit" and each.commit and each.commit[0] < max(rewrites)]
        for load in appends[-LEAST_PAST - 1 :] if len(appends) >= LEAST_PAST else ():
            assert load.commit
            if (label := f"{load.label}+") not in self.loads and (figures := self._figures_at(load.commit[0])):
                self.loads[label] = Load(label, load.time, figures, "table", "judged", load.commit, list(load.spoilt))

    def _figures_at(self, version: int) -> Figures | None:
        """Of the whole table as it was, unless its files are gone or its schema was another."""
        assert self.watched.at_version
        try:
            table = self.watched.at_version(version)
            return self._whole(table, survey=True) if table.schema == self.watched.table.schema else None
        except (ErrorEntrada, ErrorEjecucion):
            return None

    def _whole(self, table: Table, *, survey: bool) -> Figures:
        return self.reader.read(table, survey=survey).get(UNDATED) or Figures.of({("rows",): {"": 0}})

    def _snapshot(self, table: Table, commit: Commit | None) -> None:
        figures = self._whole(table, survey=not (self.is_first or self.has_new_columns))
        last = next((each for each in reversed(in_order(self.loads.values())) if each.series == "table"), None)
        if commit or not last or not figures.agree_with(last.figures):
            self._add(figures, "table", commit)

    def _add(self, figures: Figures, series: Series, commit: Commit | None) -> None:
        label = f"v{commit.version}" if commit else self.now.isoformat(timespec="seconds")
        while label in self.loads:
            label += "+"
        written = (commit.version, commit.operation) if commit else None
        self.loads[label] = Load(label, self._time_of(commit), figures, series, commit=written)
        self.before[label] = None

    def _time_of(self, commit: Commit | None) -> float:
        """A replay's commits carry the wrong time. Those of its first run are taken as daily."""
        now = self.now.timestamp() / _DAY
        if commit is None:
            return now
        times = np.array([each.moment.timestamp() / _DAY for each in self._writes])
        place = self._writes.index(commit)
        is_replay = self.reader.options.ahora is not None and (
            times[0] > now or (len(times) > 1 and -np.median(np.diff(times)) < _REPLAYED_GAP)
        )
        return float(now - place * (1 if self.is_first else 1e-6) if is_replay else times[place])
