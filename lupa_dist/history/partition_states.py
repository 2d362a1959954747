"""The states that an incremental profile keeps for each group of partitions, and where in the store they are.

One earlier run, the base, holds them all. Later runs write only the groups that changed since.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.columns import Field
from lupa_dist.engine.changes import FileChange
from lupa_dist.engine.commits import DeltaLog, Rescan
from lupa_dist.engine.partition_keys import names_partitions, ordered_keys
from lupa_dist.errors import ErrorAlmacen
from lupa_dist.history.grouped_scan import CountRows, GroupedPass, Grouping, merged
from lupa_dist.history.stored_states import StoredStates, decoded, encoded
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.protection import judged_by_name
from lupa_dist.states.sample import NO_CEILING, RowSample
from lupa_dist.store import Store
from lupa_dist.store.states import read_groups

MAX_GROUPS = 128
MAX_PARTITIONS = 20_000
STORED_BYTES = 256 << 20
_SPARE_SAMPLE = 1.25
_REWRITTEN_SHARE = 0.25


@dataclass(frozen=True, repr=False)
class Group:
    keys: list[str]
    """Of its partitions."""
    rows: int = 0
    size: int = 0
    """Of its states as stored. A group with no row in scope has none."""
    slot: int | None = None
    """Its number among the stored groups of a run."""
    in_base: bool = False
    states: list[bytes] | None = field(default=None, compare=False)
    """Once read or made."""


def naming_columns(log: DeltaLog, keeping: StoredStates) -> list[int]:
    """The partition columns whose values may be stored. Of a column that is not profiled, only dates may."""
    layout = keeping.layout
    fields = [Field.of(layout.schema, layout.schema.get_field_index(name)) for name in log.partition_columns]
    profiled, protection = {each.index for each in layout.fields}, judged_by_name(fields, layout.options)
    return [
        each.index
        for each in fields
        if names_partitions(kind := layout.schema.field(each.index).type)
        and each.index not in keeping.hidden
        and (each.index in profiled or (pa.types.is_date(kind) and not protection.hides(each)))
    ]


def in_runs(keys: Sequence[str]) -> list[Group]:
    """A group for each partition or, if they are too many, for each run of neighbours."""
    edges = np.linspace(0, len(keys), min(len(keys), MAX_GROUPS) + 1).round().astype(int).tolist()
    return [Group(list(keys[start:end])) for start, end in pairwise(edges)]


@dataclass(frozen=True, repr=False)
class PartitionStates:
    keeping: StoredStates
    columns: list[int]
    groups: list[Group]
    store: Store
    write: str | None = None
    """The run that holds the groups that are not in the base."""
    base: str | None = None

    @property
    def names(self) -> list[str]:
        return [self.keeping.layout.schema.field(index).name for index in self.columns]

    @property
    def keys(self) -> list[str]:
        return [key for group in self.groups for key in group.keys]

    @property
    def grouping(self) -> Grouping:
        return Grouping.of(self.columns, [group.keys for group in self.groups])

    def touched(self, log: DeltaLog, versions: Sequence[int]) -> list[str]:
        """The keys of the partitions that these commits changed."""

        def named(changes: Iterable[FileChange]) -> bool:
            return all(name in each.partition for each in changes for name in self.names)

        changes = log.changed_files(versions)
        if not named(changes) and not named(changes := log.changed_files(versions, describe_removed=True)):
            raise Rescan("particion_desconocida")
        try:
            keys, removed = self._keys(changes), self._keys([each for each in changes if not each.added])
            known = {*self.keys, *self._keys([each for each in changes if each.added])}
        except pa.ArrowInvalid:
            raise Rescan("particion_desconocida") from None
        if not known.issuperset(removed):
            raise Rescan("particion_desconocida")
        return keys

    def _keys(self, changes: Sequence[FileChange]) -> list[str]:
        schema = self.keeping.layout.schema
        texts = {name: pa.array([each.partition[name] for each in changes], pa.string()) for name in self.names}
        return ordered_keys(pa.table({name: cells.cast(schema.field(name).type) for name, cells in texts.items()}))

    def split(self, keys: Sequence[str]) -> tuple[PartitionStates, PartitionStates]:
        """The groups of these partitions, with new groups for new ones; and the other groups."""
        wanted, known = set(keys), set(self.keys)
        hit = [group for group in self.groups if not wanted.isdisjoint(group.keys)]
        rest = [group for group in self.groups if wanted.isdisjoint(group.keys)]
        new = in_runs([key for key in keys if key not in known])
        return replace(self, groups=hit + new), replace(self, groups=rest)

    def emptied(self) -> PartitionStates:
        return replace(self, groups=[Group(group.keys) for group in self.groups])

    def plus(self, found: GroupedPass, total: list[Any]) -> PartitionStates | None:
        """With the rows of a pass over `grouping`, if they may be stored. `total` are the whole table's states."""
        keeping = self.keeping
        protection = Protection(enabled=keeping.layout.options.proteger_datos_personales)
        if (grouped := found.groups([CountRows(), *keeping.tasks])) is None or not protection.allows(self.keys):
            return None
        (level, new), old, groups = grouped, self.loaded().groups, []
        samples = [state.ceiling for state in total if isinstance(state, RowSample)]
        ceiling = min(NO_CEILING, int(min(samples, default=NO_CEILING) * _SPARE_SAMPLE))
        kept = {group: _below(keeping.kept(states), ceiling) for group, states in new.items()}
        if not keeping.may_store([state for states in kept.values() for state in states]):
            return None
        for group, start in enumerate(range(0, len(old), 1 << level)):
            rows = new[group][CountRows()]["filas"] if group in new else 0
            groups.append(_joined(old[start : start + (1 << level)], rows, kept.get(group), ceiling))
        return replace(self, groups=groups)

    def states(self) -> list[list[Any]]:
        """Those of each group that has rows."""
        return [decoded(group.states) for group in self.loaded().groups if group.states]

    def loaded(self) -> PartitionStates:
        groups = list(self.groups)
        for in_base, write in ((True, self.base), (False, self.write)):
            wanted = {
                place: group.slot
                for place, group in enumerate(groups)
                if group.slot is not None and group.states is None and group.in_base == in_base
            }
            if wanted and write:
                try:
                    found = read_groups(self.store, write, list(wanted.values()))
                except (ErrorAlmacen, ValueError):
                    raise Rescan("sin_estados") from None
                for place, slot in wanted.items():
                    groups[place] = replace(groups[place], states=found[slot])
        return replace(self, groups=groups)

    def after(self, before: PartitionStates, rest: PartitionStates) -> PartitionStates:
        """These groups and the `rest`, in the order that they had `before`. New ones come last."""
        order = {key: place for place, key in enumerate(before.keys)}
        groups = sorted(rest.groups + self.groups, key=lambda group: order.get(group.keys[0], len(order)))
        return replace(self, groups=groups)

    def within_budget(self) -> PartitionStates:
        """The neighbours with the fewest rows are joined until the groups are few and small enough."""
        groups = list(self.groups)
        while len(groups) > MAX_GROUPS or (len(groups) > 1 and sum(each.size for each in groups) > STORED_BYTES):
            at = int(np.argmin([one.rows + other.rows for one, other in pairwise(groups)]))
            groups[at : at + 2] = [_joined(replace(self, groups=groups[at : at + 2]).loaded().groups)]
        return replace(self, groups=groups)

    def to_store(self) -> tuple[str | None, dict[str, Any], dict[int, list[bytes]]]:
        """The base, the entry for a header, and the states to write. A run is the new base once much has changed."""
        changed = sum(group.size for group in self.groups if not group.in_base)
        base = self.base if changed <= _REWRITTEN_SHARE * sum(group.size for group in self.groups) else None
        places = [place for place, group in enumerate(self.groups) if not (base and group.in_base)]
        groups = list(self.groups)
        written: dict[int, list[bytes]] = {}
        for place, group in zip(places, replace(self, groups=[groups[i] for i in places]).loaded().groups, strict=True):
            groups[place] = replace(group, slot=place if group.states else None, in_base=not base)
            written |= {place: group.states} if group.states else {}
        listed = [asdict(replace(group, states=None)) for group in groups]
        return base, {"columns": self.columns, "groups": listed}, written


def _joined(groups: Sequence[Group], rows: int = 0, more: list[Any] | None = None, ceiling: int = NO_CEILING) -> Group:
    keys = [key for group in groups for key in group.keys]
    parts = [*(decoded(group.states) for group in groups if group.states), *([more] if more else [])]
    if not parts:
        return Group(keys)
    states = [merged(column) for column in zip(*parts, strict=True)]
    stored = encoded(_below(states, ceiling))
    return Group(keys, rows + sum(group.rows for group in groups), sum(map(len, stored)), states=stored)


def _below(states: list[Any], ceiling: int) -> list[Any]:
    return [state.below(ceiling) if isinstance(state, RowSample) else state for state in states]
