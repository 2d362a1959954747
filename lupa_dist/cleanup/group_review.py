"""The groups of approximate duplicates that a plan lists, and those that it rejects.

A group is named by a hash of its values, which takes no key and no position. A hash of protected values could be
reversed by trying them all, so there the name is keyed by the table's other values, which the plan does not hold.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import polars_hash as plh
import pyarrow as pa

from lupa_dist.cleanup.binding import ActiveAction, Binding
from lupa_dist.cleanup.near_copies import Membership, linked_values, search_for
from lupa_dist.cleanup.plan import PlanLimpieza
from lupa_dist.cleanup.recipe import Refusal
from lupa_dist.columns.hashing import among
from lupa_dist.duplicates.subject import Subject
from lupa_dist.duplicates.tables import as_frame
from lupa_dist.engine import ROW
from lupa_dist.planner import Chunk, Exchange, Planner, Scan

_MOST_LISTED = 10_000
_ROWS_SHOWN = 10


def _names(secret: str) -> pl.Expr:
    digest = plh.concat_str([pl.lit(secret), pl.col("group").cast(pl.String)]).chash.sha2_256()
    return pl.lit("g-") + digest.str.head(12)


@dataclass(frozen=True, repr=False)
class Sizes:
    """Of the groups of two rows or more."""

    surplus: int
    first: pl.DataFrame
    """The largest and, of one size, the least certain."""
    rejected: pl.DataFrame
    listed: int

    def merge(self, other: Sizes) -> Sizes:
        first = _first(pl.concat([self.first, other.first]), self.listed)
        return Sizes(self.surplus + other.surplus, first, pl.concat([self.rejected, other.rejected]), self.listed)


def _first(groups: pl.DataFrame, count: int) -> pl.DataFrame:
    return groups.sort("rows", "distance", "group", descending=[True, True, False]).head(count)


@dataclass(frozen=True, eq=False, repr=False)
class CountGroups(Exchange[Sizes]):
    membership: Membership
    distances: pl.DataFrame
    secret: str
    rejected: tuple[str, ...]
    listed: int

    @property
    def columns(self) -> tuple[int, ...]:
        return self.membership.subject.columns

    def emit(self, chunk: Chunk) -> pa.Table:
        groups, compared = self.membership.read(chunk)
        found, counts = np.unique(groups[compared], return_counts=True)
        return pa.table({"group": found, "rows": counts})

    def reduce(self, rows: pa.Table) -> Sizes:
        groups = as_frame(rows).group_by("group").agg(pl.col("rows").sum()).filter(pl.col("rows") > 1)
        groups = groups.join(self.distances, "group", how="left").with_columns(pl.col("distance").fill_null(0.0))
        # A name from a plan made with protection off is as good as a keyed one.
        named = pl.concat([groups.select("group", name=_names(secret)) for secret in {"", self.secret}])
        rejected = named.filter(pl.col("name").is_in(pl.Series(self.rejected, dtype=pl.String).implode()))
        return Sizes(int(groups["rows"].sum()) - len(groups), _first(groups, self.listed), rejected, self.listed)


@dataclass(frozen=True, repr=False)
class Members:
    """A few rows of each group, different texts first."""

    rows: pl.DataFrame

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Members:
        rows = rows.sort("stored", "name", "position").with_columns(turn=pl.int_range(pl.len()).over("group", "stored"))
        return cls(rows.sort("turn", maintain_order=True).group_by("group").head(_ROWS_SHOWN).drop("turn"))

    def merge(self, other: Members) -> Members:
        return Members.of(pl.concat([self.rows, other.rows]))


@dataclass(frozen=True, eq=False, repr=False)
class FindMembers(Scan[Members]):
    membership: Membership
    subject: Subject
    wanted: np.ndarray

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(sorted({*self.subject.columns, *([ROW] if self.subject.ordered else [])}))

    def of(self, chunk: Chunk) -> Members:
        groups, compared = self.membership.read(chunk)
        positions = self.subject.positions if self.subject.ordered else None
        places = positions.in_table(chunk.locators) if positions else np.zeros(len(chunk), np.int64)
        rows = self.subject.all_rows(chunk).select("stored", "name").with_columns(group=groups, position=places)
        return Members.of(rows.filter(compared & among(groups, self.wanted)))


class GroupReview:
    """Searches the data for one action, and puts the groups that it finds among the action's parameters."""

    def __init__(self, plan: PlanLimpieza, work: ActiveAction, binding: Binding, planner: Planner) -> None:
        self.plan, self.asked = plan, work.options.rechazados
        key = work.options.clave or tuple(name for name in plan.meta["clave"] if name in binding.places)
        self.search = search = search_for(work.options.model_copy(update={"clave": key}), binding, planner)
        linked, subject = linked_values(search), search.subject
        self.membership = Membership.of(search, linked)
        others = search.whole.census.sample["id"].sort().to_numpy().tobytes()
        self.secret = hashlib.sha256(others).hexdigest() * plan.protection.hides(*subject.fields, *subject.block)
        distances = linked.select("group", "distance").unique("group")
        listed = min(search.listed, _MOST_LISTED)
        (self.sizes,) = search.planner.measure(CountGroups(self.membership, distances, self.secret, self.asked, listed))
        work.row["parametros"] = work.row["parametros"] | {"grupos": self._listed()}

    def rejected(self) -> np.ndarray:
        """The hashes of the rejected groups. If one is gone, its rows may be in another, so none may be removed."""
        if gone := sorted(set(self.asked) - set(self.sizes.rejected["name"])):
            raise Refusal("rechazo_sin_grupo", n=len(gone), grupos=gone[:_ROWS_SHOWN])
        return np.asarray(self.sizes.rejected["group"].to_numpy())

    def _listed(self) -> list[dict[str, Any]]:
        first, subject = self.sizes.first, self.search.subject
        (members,) = self.search.planner.measure(FindMembers(self.membership, subject, first["group"].to_numpy()))
        shown = members.rows.sort("position", "name", "stored").group_by("group").agg(pl.all())
        groups = _first(first.join(shown, "group"), len(first)).with_columns(label=_names(self.secret))
        return list(map(self._entry, groups.iter_rows(named=True)))

    def _entry(self, group: dict[str, Any]) -> dict[str, Any]:
        subject, protection, language = self.search.subject, self.plan.protection, self.plan.meta["idioma"]
        entry = {"grupo": group["label"], "n_filas": group["rows"]}
        if self.search.by_field:
            entry["probabilidad_minima"] = round(1 - group["distance"], 4)
        else:
            entry["distancia_maxima"] = round(group["distance"], 4)
        if subject.ordered:
            entry["filas"] = group["position"]
        if subject.key and not protection.hides(*subject.key):
            entry["claves"] = [protection.key(name, *subject.key) for name in group["name"]]
        if not protection.hides(*subject.fields):
            entry["evidencia"] = [protection.evidence(text, language, *subject.fields) for text in group["stored"]]
        return entry
