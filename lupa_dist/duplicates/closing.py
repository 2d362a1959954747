"""From links to groups, among the links of whole connected components. Ties go by the values' ids, never by order."""

from __future__ import annotations

import numpy as np
import polars as pl

from lupa_dist.arrays import component_roots, run_starts

STRONG = 0.001
"""A link of at most this distance joins any two groups."""

_SUPPORT = 0.5


class Links:
    """`edges` has `id`, `rows` and `first` for each end, and `distance`."""

    def __init__(self, edges: pl.DataFrame) -> None:
        ordered = pl.min_horizontal("id_1", "id_2"), pl.max_horizontal("id_1", "id_2")
        self.edges = edges.sort("distance", *ordered)
        ends = pl.concat([self.edges.select(**{n: f"{n}_{end}" for n in ("id", "rows", "first")}) for end in (1, 2)])
        _, firsts, places = np.unique(ends["id"].to_numpy(), return_index=True, return_inverse=True)
        self.values, (self.a, self.b) = ends[firsts], np.split(places, 2)
        self.distance = self.edges["distance"].to_numpy()
        self.roots = np.arange(len(firsts))
        self.used = np.zeros(len(self.a), bool)

    def _join(self, edges: np.ndarray) -> None:
        self.used[edges] = True
        self.roots = component_roots(len(self.roots), self.roots[self.a[edges]], self.roots[self.b[edges]])[self.roots]

    def _across(self, edges: np.ndarray) -> np.ndarray:
        return edges[self.roots[self.a[edges]] != self.roots[self.b[edges]]]

    def span(self, limit: float = np.inf) -> Links:
        """Join all that links up to this distance connect, using a minimum spanning forest (Borůvka)."""
        edges = np.flatnonzero(self.distance <= limit)
        while len(edges := self._across(edges)):
            best = np.full(len(self.roots), len(self.a))
            for end in (self.a, self.b):
                np.minimum.at(best, self.roots[end[edges]], edges)
            self._join(np.unique(best[best < len(self.a)]))
        return self

    def grow(self) -> Links:
        """A group joins the one neighbour, no smaller than itself, that supports it best.

        The support is the probability of each member's best link across, added up, on the side where that is less.
        So a record that resembles two groups is one link, and a larger group needs more.
        """
        edges = np.arange(len(self.a))
        while len(edges := self._across(edges)):
            sizes = np.bincount(self.roots, minlength=len(self.roots))
            ends = np.concatenate([self.a[edges], self.b[edges]]), np.concatenate([self.b[edges], self.a[edges]])
            sides = pl.DataFrame(
                {"member": ends[0], "own": self.roots[ends[0]], "other": self.roots[ends[1]], "edge": np.tile(edges, 2)}
            )
            best = sides.group_by("member", "own", "other").agg(pl.col("edge").min())
            best = best.with_columns(p=np.round((1 - self.distance[best["edge"].to_numpy()]) * 1e6).astype(np.int64))
            sums = best.group_by("own", "other").agg(pl.col("p").sum(), pl.col("edge").min())
            sums = sums.join(sums.select(own="other", other="own", back="p"), ["own", "other"])
            sums = sums.with_columns(p=pl.min_horizontal("p", "back")).sort("own", -pl.col("p"), "edge")
            own, other, support, edge = (sums[name].to_numpy() for name in ("own", "other", "p", "edge"))
            may = (sizes[own] <= sizes[other]) & ((sizes[own] == 1) | (support / 1e6 >= _SUPPORT * np.sqrt(sizes[own])))
            if not may.any():
                break
            self._join(edge[may][run_starts(own[may])])
        return self

    def forest(self) -> pl.DataFrame:
        return self.edges.filter(self.used)

    def labels(self) -> pl.DataFrame:
        """Each value with its `root`, its group's least name, and the `distance` of the weakest link that holds it."""
        weakest = np.zeros(len(self.roots))
        np.maximum.at(weakest, self.roots[self.a[self.used]], self.distance[self.used])
        values = self.values.with_columns(root=self.values["id"].gather(self.roots), distance=weakest[self.roots])
        return values.with_columns(group=pl.col("first").min().over("root"))


def closed(edges: pl.DataFrame, *, cautious: bool) -> pl.DataFrame:
    """Only probabilities can be added up, so with a string distance any chain of links makes a group."""
    links = Links(edges)
    return (links.span(STRONG).grow() if cautious else links.span()).labels()
