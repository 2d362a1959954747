"""Groups of approximate duplicates, as copies of which one row stays.

The search runs once, on the input's own cells. Only two hashes for each linked value reach the driver, which sends
them to the workers.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.arrays import to_mask
from lupa_dist.cleanup.binding import Binding
from lupa_dist.cleanup.recipe import Refusal
from lupa_dist.cleanup.rows import Copies
from lupa_dist.cleanup.strategies import MATCHED_COLUMNS, Matching
from lupa_dist.columns import Field
from lupa_dist.columns.hashing import among, mix
from lupa_dist.duplicates.choice import Unavailable, choose
from lupa_dist.duplicates.components import labelled
from lupa_dist.duplicates.search import Search
from lupa_dist.duplicates.subject import Subject
from lupa_dist.duplicates.tables import as_frame
from lupa_dist.planner import Chunk, Exchange, Planner, Scope
from lupa_dist.planner.readings import with_readings
from lupa_dist.predicates import Predicate

MAX_LINKED = 5_000_000
"""Values that match another."""

_TIE_BITS = 44


def search_for(options: Matching, binding: Binding, beside: Planner) -> Search:
    """On the table of `beside`, with a planner of its own."""
    table = beside.table
    parse = partial(Predicate.parse, options.donde or "", table.schema, "donde")
    planner = Planner(table, Scope(None if options.donde is None else with_readings(table, parse)), beside.progress)
    names = {
        option: tuple(table.schema.names[binding.position(name)] for name in given)
        for option in MATCHED_COLUMNS
        if (given := getattr(options, option))
    }
    try:
        search = Search(planner, choose(planner, options.model_copy(update=names)))
        search.check_budget()
    except Unavailable as gap:
        raise Refusal("sin_busqueda", motivo=gap.reason, remedio=gap.remedy) from None
    return search


@dataclass(frozen=True, repr=False)
class Linked:
    values: pl.DataFrame | None
    """The `id`, `group` and weakest `distance` of each; None past `MAX_LINKED`."""

    def merge(self, other: Linked) -> Linked:
        if self.values is None or other.values is None or len(self.values) + len(other.values) > MAX_LINKED:
            return Linked(None)
        return Linked(pl.concat([self.values, other.values]))


@dataclass(frozen=True, eq=False, repr=False)
class FindLinked(Exchange[Linked]):
    """On a table of labelled values. A group's hash adds up those of its values, so it changes with any of them."""

    columns = (0, 3, 5)

    def emit(self, chunk: Chunk) -> pa.Table:
        return chunk.data.select(["root", "id", "distance"])

    def reduce(self, rows: pa.Table) -> Linked:
        values = as_frame(rows)
        values = values.with_columns(group=mix(values["id"].to_numpy()))
        values = values.select("id", pl.col("group").sum().over("root"), "distance")
        return Linked(values if len(values) <= MAX_LINKED else None)


def linked_values(search: Search) -> pl.DataFrame:
    """Sorted by `id`."""
    labels = labelled(search.links(details=False), search.rounds, cautious=bool(search.by_field))
    (linked,) = search.measure(labels, FindLinked())
    if linked.values is None:
        raise Refusal("demasiados_enlazados", limite=MAX_LINKED)
    values: pl.DataFrame = linked.values.sort("id")
    return values


@dataclass(frozen=True, eq=False, repr=False)
class Membership:
    subject: Subject
    ids: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, search: Search, linked: pl.DataFrame) -> Membership:
        nameless = replace(search.subject, key=(), ordered=False)
        return cls(nameless, linked["id"].to_numpy(), linked["group"].to_numpy())

    def read(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        """The hash of each row's group, and whether the row was compared."""
        rows, where = self.subject.all_rows(chunk), self.subject.scope.where
        ids, compared = rows["id"].to_numpy(), rows["compared"].to_numpy()
        groups = mix(ids)
        if len(self.ids):
            at = np.minimum(np.searchsorted(self.ids, ids), len(self.ids) - 1)
            groups = np.where(self.ids[at] == ids, self.groups[at], groups)
        return groups, compared & to_mask(chunk.truth(where)) if where else compared


@dataclass(frozen=True, eq=False, repr=False)
class NearCopies(Copies):
    """The row with fewest missing cells comes first, and of those the one whose cells have the least hash."""

    membership: Membership
    rejected: np.ndarray

    def lanes(self, chunk: Chunk) -> dict[str, np.ndarray]:
        sheet, fields = self.recipe.run(chunk), self.recipe.fields
        groups, compared = self.membership.read(chunk)
        tie, other = chunk.row_hashes(tuple(sorted(fields, key=_name)))
        gaps = np.sum([sheet.column(index).absent for index in range(len(fields))], axis=0, dtype=np.int64)
        rank = gaps << _TIE_BITS | (tie >> np.uint64(64 - _TIE_BITS)).view(np.int64)
        member = compared & ~among(groups, self.rejected)
        return {
            "first": np.where(member, groups, tie),
            "second": groups,
            "gaps": np.where(member, rank, -1),
            "place": chunk.locators.view(np.uint64) if self.ordered else other,
        }


def _name(field: Field) -> str:
    return field.name
