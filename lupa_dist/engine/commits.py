"""What the log of a Delta table tells: when its data changed, and whether it only grew."""

from __future__ import annotations

import datetime
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from lupa_dist.engine import Table
from lupa_dist.engine.changes import FileChange
from lupa_dist.messages import Text

Effect = Literal["none", "append", "columns", "other"]
Span = tuple[int, int]
"""The commits after one version, up to and including another."""


@dataclass(frozen=True)
class Commit:
    version: int
    moment: datetime.datetime
    operation: str
    effect: Effect
    """On the rows. OPTIMIZE and VACUUM have none. `columns` drops or renames some, and rewrites no file."""


@dataclass(frozen=True)
class Constraints:
    """What a table demands of every write."""

    not_null: tuple[str, ...] = ()
    checks: tuple[tuple[str, str], ...] = ()
    """The name and the Spark SQL of each CHECK."""

    @classmethod
    def of(cls, not_null: Iterable[str], properties: Mapping[str, str]) -> Constraints:
        prefix = "delta.constraints."
        checks = ((key.removeprefix(prefix), sql) for key, sql in properties.items() if key.startswith(prefix))
        return cls(tuple(not_null), tuple(sorted(checks)))


class Rescan(Exception):
    """The whole table must be read, for a reason under `incremental.motivo` in the catalogue."""

    def __init__(self, reason: str, **parameters: object) -> None:
        self.reason = Text(f"incremental.motivo.{reason}", **parameters)


class DeltaLog(Protocol):
    """The log of one table, up to the version that is being profiled."""

    id: str
    created: datetime.datetime | None
    partition_columns: list[str]

    def commits(self) -> Iterator[Commit]:
        """Newest first, as far back as the log goes without a gap."""

    def added(self, spans: Sequence[Span]) -> Table:
        """The rows that these spans of appends brought. It may raise `Rescan`."""

    def changed_files(self, versions: Sequence[int], *, describe_removed: bool = False) -> list[FileChange]:
        """What these commits did to the data. Describing removed files may take a search. It may raise `Rescan`."""

    def partitions(self, columns: Sequence[str], limit: int) -> list[str]:
        """The first keys of the partitions by some partition columns, in the order of their values."""

    def in_partitions(self, columns: Sequence[str], keys: Collection[str]) -> Table:
        """The rows of the partitions that have these keys."""

    def unread(self, spans: Sequence[Span], error: Exception) -> Rescan:
        """Why the rows of `added` could not be read."""

    def comments(self) -> dict[str, str]:
        """By column."""

    def description(self) -> str | None: ...

    def constraints(self) -> Constraints: ...


def last_change(log: DeltaLog) -> Commit | None:
    """The newest commit that changed data, if the log still has it."""
    return next((commit for commit in log.commits() if commit.effect in ("append", "other")), None)


def last_effect(log: DeltaLog) -> Commit | None:
    """The newest commit after which a profile may differ, if the log still has it."""
    return next((commit for commit in log.commits() if commit.effect != "none"), None)


def commits_since(log: DeltaLog, version: int, moment: str) -> list[Commit]:
    """Those after a version that was committed at `moment`, newest first. Raises `Rescan` if that is not the past."""
    commits: list[Commit] = []
    for commit in log.commits():
        if commit.version < version or (commit.version == version and commit.moment.isoformat() != moment):
            raise Rescan("otra_historia", version=version)
        if commit.version == version:
            return commits
        if commit.effect == "columns":
            raise Rescan("columnas", operacion=commit.operation, version=commit.version)
        commits.append(commit)
    raise Rescan("registro", version=version)


def append_spans(commits: Sequence[Commit]) -> list[Span]:
    """The runs of appends among consecutive commits, given newest first."""
    spans: list[Span] = []
    for commit in commits:
        if commit.effect == "append":
            end = spans.pop(0)[1] if spans and spans[0][0] == commit.version else commit.version
            spans.insert(0, (commit.version - 1, end))
    return spans
