"""Bringing the states of a table up to date: from its appended rows, or from the partitions that changed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lupa_dist.engine import Table
from lupa_dist.engine.commits import Commit, DeltaLog, Rescan, append_spans
from lupa_dist.errors import ErrorEjecucion, ErrorEntrada
from lupa_dist.history.grouped_scan import CountRows, GroupedPass, merged
from lupa_dist.history.partition_states import MAX_PARTITIONS, PartitionStates
from lupa_dist.history.stored_states import StoredStates
from lupa_dist.planner import Task
from lupa_dist.planner.passes import ReadLog
from lupa_dist.profile.first_pass import planner_for
from lupa_dist.profile.survey import ColumnState
from lupa_dist.profiling.run import Bars
from lupa_dist.states.sample import RowSample
from lupa_dist.states.sketches import DistinctSketch

_MOST_REREAD = 0.5
"""Past this share of the rows, a whole read costs little more and leaves nothing stale."""
_MAY_REMAP_COLUMNS = re.compile(r"RESTORE|REPLACE TABLE|CLONE")


@dataclass(frozen=True, repr=False)
class Read:
    states: list[Any]
    """Of the whole table, as they may be stored."""
    rows: int
    partitions: PartitionStates | None
    touched: list[str]
    """The keys of the partitions that changed, if `partitions` are kept."""
    found: GroupedPass
    """The states of the rows that were read."""
    log: ReadLog


@dataclass(frozen=True)
class Update:
    log: DeltaLog
    keeping: StoredStates
    progress: Bars
    more: Sequence[Task[Any]]
    """Tasks to run on the rows that are read, besides those whose states are kept."""

    def appended(self, old: list[Any], rows: int, parts: PartitionStates | None, commits: list[Commit]) -> Read:
        spans, touched = append_spans(commits), []
        try:
            touched = parts.touched(self.log, _versions(commits)) if parts else []
        except Rescan:
            parts = None
        hit, rest = parts.split(touched) if parts else (None, None)
        try:
            found, log = self._scan(self.log.added(spans), hit)
        except (ErrorEntrada, ErrorEjecucion) as error:
            raise self.log.unread(spans, error) from None
        states = [merged(pair) for pair in zip(old, self.keeping.kept(found.totals), strict=True)]
        hit = hit and hit.plus(found, states)
        parts = hit.after(parts, rest) if hit and parts and rest else None
        parts = parts if parts and len(parts.keys) <= MAX_PARTITIONS else None
        return Read(states, rows + log.rows_in_scope, parts, touched, found, log)

    def reread(self, old: list[Any], parts: PartitionStates | None, commits: list[Commit], rewrite: Commit) -> Read:
        """`rewrite` is the last commit that changed or removed rows."""
        about = {"operacion": rewrite.operation, "version": rewrite.version}
        if parts is None:
            raise Rescan("sin_particiones", **about)
        if any(_MAY_REMAP_COLUMNS.search(commit.operation) for commit in commits):
            raise Rescan("cambio", **about)
        touched = parts.touched(self.log, _versions(commits))
        hit, rest = parts.split(touched)
        stale, reused = (sum(group.rows for group in each.groups) for each in (hit, rest))
        if not touched or not reused or stale > _MOST_REREAD * (stale + reused):
            raise Rescan("cambio", **about)
        rest = rest.loaded()
        found, log = self._scan(self.log.in_partitions(hit.names, hit.keys), hit)
        by_task = list(zip(*rest.states(), self.keeping.kept(found.totals), strict=True))
        states = [merged(each) for each in by_task]
        if any(map(_falls_short, old, states, by_task)):
            raise Rescan("menguada")
        if (fresh := hit.emptied().plus(found, states)) is None:
            raise Rescan("sin_estados")
        return Read(states, reused + log.rows_in_scope, fresh.after(parts, rest), touched, found, log)

    def _scan(self, table: Table, parts: PartitionStates | None) -> tuple[GroupedPass, ReadLog]:
        planner = planner_for(table, self.keeping.layout, self.progress)
        grouping = parts.grouping if parts else None
        return GroupedPass.run(planner, self.more, grouping, [CountRows(), *self.keeping.tasks]), planner.log


def _versions(commits: list[Commit]) -> list[int]:
    return sorted(commit.version for commit in commits if commit.effect != "none")


def _falls_short(before: Any, now: Any, groups: Sequence[Any]) -> bool:
    """Whether a fresh profile would have a larger sample, or may have exact values where these are sketches."""
    if isinstance(now, RowSample):
        ran_out = now.ceiling == min(each.ceiling for each in groups)
        return ran_out and not now.complete and len(now.hashes) < now.max_rows
    if isinstance(before, ColumnState) and isinstance(now, ColumnState) and before.summary and now.summary:
        cap = now.rules.max_values * (1 + 4 * DistinctSketch.RELATIVE_ERROR)
        was, is_now = before.summary.sketch, now.summary.sketch
        return bool(was and is_now and is_now.estimate() <= cap < was.estimate())
    return False
