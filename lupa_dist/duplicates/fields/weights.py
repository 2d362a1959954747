"""The probability that two records are one entity, and each field's part in it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lupa_dist.duplicates.fields.chance import Chance
from lupa_dist.duplicates.fields.kinds import As
from lupa_dist.duplicates.fields.records import (
    DIFFERENT,
    EQUAL,
    MISSING,
    TYPO,
    Records,
    all_levels,
    fine_levels,
    plain_levels,
)
from lupa_dist.lazy import lazy


@dataclass(frozen=True, repr=False)
class PairClass:
    """Pairs that agree more than chance has it: the matches, or a kind of relatives, such as those of one address."""

    prior: float
    """Its share of all pairs, in bits."""
    by_level: np.ndarray
    """For each field, the share of each level, in bits: Fellegi and Sunter's *m*. `MISSING` has zero."""
    shared: np.ndarray
    """The fields in which it differs from chance."""

    def weights(self, levels: np.ndarray, surprise: np.ndarray) -> np.ndarray:
        return (np.take_along_axis(self.by_level, levels.astype(np.intp), 1) + surprise) * self.shared[:, None]


@dataclass(frozen=True, repr=False)
class Weights:
    kinds: tuple[As, ...]
    chances: tuple[Chance, ...]
    matches: PairClass
    relatives: tuple[PairClass, ...] = ()
    is_learned: bool = False

    def records(self, text: pa.Array | pa.ChunkedArray) -> Records:
        return Records(text, self.kinds)

    def surprise(self, left: Records, right: Records, a: np.ndarray, b: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return np.array([self._surprise(left, right, a, b, field, own) for field, own in enumerate(levels)])

    def _surprise(
        self, left: Records, right: Records, a: np.ndarray, b: np.ndarray, field: int, levels: np.ndarray
    ) -> np.ndarray:
        chance = self.chances[field]
        return chance.bits(levels, chance.of_values(left, field)[a], chance.of_values(right, field)[b])

    def odds(self, levels: np.ndarray, surprise: np.ndarray) -> np.ndarray:
        """In bits, of a match against chance and every kind of relatives."""
        own, *others = (
            each.prior + each.weights(levels, surprise).sum(axis=0) for each in (self.matches, *self.relatives)
        )
        return own - np.logaddexp2.reduce([np.zeros(len(own)), *others], axis=0)

    def explain(self, left: Records, right: Records, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The odds of each pair, and the weight of each field in them, all in bits."""
        levels = all_levels(left, right, a, b)
        surprise = self.surprise(left, right, a, b, levels)
        return self.odds(levels, surprise), self.matches.weights(levels, surprise)

    def odds_with_itself(self, records: Records) -> np.ndarray:
        everyone = np.arange(len(records))
        return self.explain(records, records, everyone, everyone)[0]

    @lazy
    def _unequal(self) -> tuple[np.ndarray, np.ndarray]:
        """The most that unequal texts can weigh in each field, and the order that rules pairs out soonest."""
        weights = self.matches.by_level[:, TYPO:MISSING] - np.log2([each.by_level[TYPO:] for each in self.chances])
        weights *= self.matches.shared[:, None]
        costs = np.array([{"texto": 2, "numero": 0.3}.get(kind, 1) for kind in self.kinds])
        return weights.max(axis=1), np.argsort((weights[:, -1] - weights.max(axis=1)) / costs, kind="stable")

    def likely(
        self, left: Records, right: Records, a: np.ndarray, b: np.ndarray, least: float
    ) -> tuple[np.ndarray, ...]:
        """The pairs with odds of at least so many bits, and those odds. A pair is dropped once it cannot get there."""
        (most, order), matches = self._unequal, self.matches
        levels = np.array([plain_levels(left, right, a, b, field) for field in range(len(self.kinds))])
        bound = np.full(len(a), matches.prior + 1e-6)
        for field in np.flatnonzero(matches.shared).tolist():
            equal = np.flatnonzero(levels[field] == EQUAL)
            bound += most[field] * (levels[field] == DIFFERENT)
            bound[equal] += matches.by_level[field, EQUAL] - np.log2(
                self.chances[field].of_values(left, field)[a[equal]]
            )
        alive = np.flatnonzero(bound >= least)
        for field in order:
            unequal = alive[levels[field, alive] == DIFFERENT]
            found = levels[field, unequal] = fine_levels(left, right, a[unequal], b[unequal], field)
            weight = matches.by_level[field, found] - np.log2(self.chances[field].by_level)[found]
            bound[unequal] += (weight - most[field]) * matches.shared[field]
            alive = alive[bound[alive] >= least]
        a, b, levels = a[alive], b[alive], levels[:, alive]
        odds = self.odds(levels, self.surprise(left, right, a, b, levels))
        return a[odds >= least], b[odds >= least], odds[odds >= least]


def distance_of(odds: np.ndarray) -> np.ndarray:
    """One less the probability. It is never zero, which marks equal records."""
    return 1 / (1 + np.exp2(np.clip(odds.round(9), -500, 500)))


def odds_at(distance: float) -> float:
    return math.inf if distance <= 0 else -math.inf if distance >= 1 else math.log2((1 - distance) / distance)
