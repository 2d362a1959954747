"""Running a duplicate search: compare, estimate recall, list the closest pairs and write the outputs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lupa_dist.arrays import from_polars
from lupa_dist.duplicates import frames
from lupa_dist.duplicates.batches import Writer
from lupa_dist.duplicates.closest import ClosestPairs, FindRows, Summarise, row_pairs, shortlist
from lupa_dist.duplicates.components import labelled
from lupa_dist.duplicates.fields.matcher import PROBABILITY
from lupa_dist.duplicates.groups import CloseGroups, Groups, ListGroups, group_rows_shown
from lupa_dist.duplicates.recall import Probe, probes_by_field, probes_wanted, recall_interval
from lupa_dist.duplicates.search import MOST_LISTED, Search
from lupa_dist.duplicates.survey import MOST_GROUPS
from lupa_dist.engine import Table
from lupa_dist.errors import ErrorOpcion

MOST_EQUAL_PAIRS = 1_000_000_000
"""The most pairs of rows with equal values that are written out one by one."""


@dataclass(frozen=True)
class Recall:
    value: float | None = 1.0
    low: float = 1.0
    high: float = 1.0
    probes: int = 0
    exact: bool = True
    blocked_pairs: int = 0
    """Matching pairs of rows that lie in different blocks."""


@dataclass(frozen=True, repr=False)
class DuplicateRun:
    search: Search
    outcome: ClosestPairs
    recall: Recall
    pairs: pl.DataFrame
    """The listed pairs of rows, unmasked."""
    groups: Groups
    """Its `first` has the names and stored texts of some rows, unmasked."""
    writer: Writer | None

    @property
    def found(self) -> int:
        return self.outcome.row_pairs + self.search.taken.census.equal_pairs


def run(search: Search, writer: Writer | None = None) -> DuplicateRun:
    if writer and writer.options.destino_pares:
        check_equal_pairs(search)
    links = writer.links() if writer else search.links(details=False)
    full = writer.with_texts(links) if writer else links
    if writer:
        writer.write("destino_pares", lambda: all_pairs(search, links))
        writer.write("destino_grupos", lambda: all_groups(search, full))
    census = search.taken.census
    listing = census.most_repeated["id"].to_numpy(), min(search.listed, MOST_GROUPS)
    if search.rounds:
        (outcome,) = search.measure(full, Summarise(search.listed))
        (groups,) = search.measure(_labelled(search, full), ListGroups(*listing))
    else:
        outcome, groups = search.measure(full, Summarise(search.listed), CloseGroups(*listing, bool(search.by_field)))
    groups = groups.with_copies(replace(census, most_repeated=search.named(census.most_repeated)))
    found = outcome.row_pairs + search.taken.census.equal_pairs
    if min(found, search.options.max_resultados) > MOST_LISTED:
        raise ErrorOpcion(
            f"Option 'max_resultados': {found:,} pairs match, and at most {MOST_LISTED:,} are listed in memory. "
            "Lower it, and get them all with pares_duplicados or destino_pares."
        )
    entries = shortlist(outcome.closest, search.taken.census.repeated, search.listed)
    (members,) = search.planner.measure(FindRows.behind(entries, groups.first, search.subject))
    pairs, groups = (
        row_pairs(entries, members.rows),
        replace(groups, first=group_rows_shown(groups.first, members.rows)),
    )
    return DuplicateRun(search, outcome, _recall(search, outcome), _detailed(pairs, search), groups, writer)


def _detailed(pairs: pl.DataFrame, search: Search) -> pl.DataFrame:
    """Equal records match whatever their weights say."""
    if not search.by_field:
        return pairs
    matcher, first = search.by_field.matcher, np.arange(len(pairs))
    records = matcher.signed(from_polars(pl.concat([pairs["text_1"], pairs["text_2"]])))
    return pairs.with_columns(
        **matcher.detail(records, first, first + len(pairs)) | {PROBABILITY: 1 - pl.col("distancia")}
    )


def _recall(search: Search, outcome: ClosestPairs) -> Recall:
    census = search.whole.census
    if 2 * outcome.compared == census.values * (census.values - 1):
        return Recall()
    is_narrowed = bool(search.by_field and search.by_field.matcher.probed)
    wanted = probes_by_field(census.values) if search.by_field else probes_wanted(census.values, outcome.links)
    probes = census.sample.head(search.options.muestra_recall or wanted)
    values = search.whole.subject.values(search.planner.table)
    (misses,) = search.measure(values, Probe(search.linker, probes, search.subject.cut))
    blocked = round(float(probes["rows"].to_numpy() @ misses.blocked_rows) * census.values / (2 * len(probes)))
    interval = recall_interval(outcome.links, misses.values, census.values)
    return Recall(*interval, len(probes), len(probes) == census.values and not is_narrowed, blocked)


def check_equal_pairs(search: Search) -> None:
    if (count := search.taken.census.equal_pairs) > MOST_EQUAL_PAIRS:
        raise ErrorOpcion(
            f"Rows with equal values alone make {count:,} pairs, and the limit is {MOST_EQUAL_PAIRS:,}. Ask for the "
            'groups, use pares_duplicados(nivel="valor"), or leave the commonest value out with donde.'
        )


def all_pairs(search: Search, links: Table) -> Table:
    return frames.all_row_pairs(frames.value_pairs(links), _members(search))


def all_groups(search: Search, links: Table) -> Table:
    return frames.groups(_labelled(search, links), _members(search), search.heavy)


def _labelled(search: Search, links: Table) -> Table:
    return labelled(links, search.rounds, cautious=bool(search.by_field))


def _members(search: Search) -> Table:
    return frames.members(search.planner.table, search.subject, search.heavy)
