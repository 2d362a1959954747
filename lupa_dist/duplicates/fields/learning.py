"""Learning the weights without labels, by expectation-maximisation over some pairs that hold nearly all matches.

Fields are taken as independent within a class of pairs. Where they are not, as a postcode and its town, or the
surname and address of a household, those pairs get a class of their own, which is no match (Winkler, 1993).
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from lupa_dist.arrays import component_roots
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import mix
from lupa_dist.duplicates.fields.chance import Chance
from lupa_dist.duplicates.fields.identity import Identity
from lupa_dist.duplicates.fields.records import DIFFERENT, EQUAL, MISSING, Records, all_levels
from lupa_dist.duplicates.fields.weights import PairClass, Weights

CAUTIOUS = np.array([0.85, 0.07, 0.03, 0.03, 0.01, 0.01])
"""The share of each level among matches, before any is seen."""

_PRIOR_MATCHES = 10
_LEAST_RECORDS = 50
_RANDOM_PAIRS = 60_000
_ROUNDS = 25
_MOST_RELATIVES = 4
_LEAST_RELATIVES = 10
_EXCESS = 3
_SURE = 4


@dataclass(frozen=True, repr=False)
class Training:
    """Pairs among a sample of records. Each stands for its `counts` there, and `scale` times that in the table."""

    records: Records
    a: np.ndarray
    b: np.ndarray
    counts: np.ndarray
    scale: float
    values: float
    """The different records of the table."""
    sampled: int
    """How many of `records`, from the first, are a fair sample of the table."""

    @property
    def all_pairs(self) -> float:
        return max(1.0, self.values * (self.values - 1) / 2)


@dataclass(frozen=True, repr=False)
class _Patterns:
    """Pairs with the same levels and about the same surprise, counted."""

    levels: np.ndarray
    surprise: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, levels: np.ndarray, surprise: np.ndarray, counts: np.ndarray) -> _Patterns:
        code = np.round(surprise.sum(axis=0)).astype(np.int64).view(np.uint64)
        for own in levels:
            code = mix(code) + own.astype(np.uint64)
        groups = group_rows(mix(code))
        means = np.array([groups.sums(own) for own in surprise]) / groups.sizes
        return cls(levels[:, groups.heads], means, groups.sums(counts))


def learn(training: Training, personal: np.ndarray, owned: list[bool]) -> tuple[Weights, np.ndarray]:
    """The weights, and the odds of the training pairs. `personal` marks the fields that say who someone is,
    and `owned` those of which each has a value of their own.

    The shares of values are counted twice: by records, and then by the entities that those give.
    """
    records, a, b, size = training.records, training.a, training.b, training.sampled
    kinds, levels = tuple(records.kinds), all_levels(records, records, a, b)
    x, y = (mix(np.arange(_RANDOM_PAIRS) + shift * _RANDOM_PAIRS) % np.uint64(max(1, size)) for shift in (0, 1))
    random = np.unique(np.array([np.minimum(x, y), np.maximum(x, y)])[:, x != y].astype(np.int64), axis=1)
    random_levels, entities = all_levels(records, records, *random), np.arange(len(records))
    prior = -math.log2(max(training.values, _LEAST_RECORDS))
    cautious = PairClass(prior, _bits(np.tile(CAUTIOUS, (len(kinds), 1))), np.ones(len(kinds), bool))
    for _ in range(2):
        apart = entities[random[0]] != entities[random[1]]
        chances = tuple(
            Chance.of(cells, kind, entities[:size], own[apart], is_own=is_own)
            for cells, kind, own, is_own in zip(records.fields, kinds, random_levels, owned, strict=True)
        )
        records.rarity.clear()
        weights = Weights(kinds, chances, cautious)
        surprise = weights.surprise(records, records, a, b, levels)
        if training.values >= _LEAST_RECORDS and len(a):
            weights = _fitted(weights, _Patterns.of(levels, surprise, training.counts), training, personal)
        odds = weights.odds(levels, surprise)
        entities = component_roots(len(records), a[odds >= _SURE], b[odds >= _SURE])
    return weights, odds


def _bits(shares: np.ndarray) -> np.ndarray:
    return np.pad(np.log2(shares / shares.sum(axis=1, keepdims=True)), ((0, 0), (0, 1)))


def _fitted(weights: Weights, seen: _Patterns, training: Training, personal: np.ndarray) -> Weights:
    """Relatives are added one kind at a time, while some pattern is far commoner than matches and chance explain.

    Matches that turn out not to be credible are relatives too, and the search starts again.
    """
    identity, cautious = Identity.of(weights, training.records, personal), weights.matches
    classes, shares = _maximised([cautious], seen, training)
    telling = identity.telling(classes[0])
    for shared in _seeds(weights, seen, training, telling, identity):
        tried, shares = _maximised([cautious, *classes[1:], replace(cautious, shared=shared)], seen, training)
        own = ((seen.levels == DIFFERENT) | (seen.levels == MISSING))[~shared].all(axis=0) & (
            shares[-1] + shares[0] > 0.5
        )
        found, explained = (float(seen.counts[own] @ shares[place][own]) for place in (-1, 0))
        if found >= max(_LEAST_RELATIVES, _EXCESS * explained):
            classes = tried
    for _ in range(_MOST_RELATIVES):
        if identity.is_credible(classes[0], training.values):
            count = 2 ** classes[0].prior * training.all_pairs / training.scale
            return replace(
                weights, matches=classes[0], relatives=tuple(classes[1:]), is_learned=count >= _PRIOR_MATCHES
            )
        classes = _maximised([cautious, *classes], seen, training)[0]
    return replace(weights, relatives=tuple(classes))


def _seeds(
    weights: Weights,
    seen: _Patterns,
    training: Training,
    telling: np.ndarray,
    identity: Identity,
) -> list[np.ndarray]:
    """Sets of fields on which more pairs of different entities agree than chance allows."""
    whole = (seen.levels != MISSING)[telling].all(axis=0)
    sets, places = np.unique(
        (seen.levels[:, whole] == EQUAL) | (seen.levels[:, whole] == MISSING), axis=1, return_inverse=True
    )
    counts = np.bincount(
        places.ravel(), seen.counts[whole] * (seen.levels[:, whole] == DIFFERENT)[telling].any(axis=0), sets.shape[1]
    )
    equal = np.array([each.by_level[EQUAL] for each in weights.chances])
    expected = np.where(sets, equal[:, None], 1).prod(axis=0) * training.all_pairs / training.scale
    excess = np.where(identity.are_others(~sets, telling) & (sets.sum(axis=0) >= 2), counts - _EXCESS * expected, 0)
    best = np.argsort(-excess, kind="stable")[:_MOST_RELATIVES]
    # Labels that agree by chance may be shared too: the class learns whether they are.
    return [sets[:, each] | ~identity.selective for each in best if excess[each] >= _LEAST_RELATIVES]


def _maximised(classes: list[PairClass], seen: _Patterns, training: Training) -> tuple[list[PairClass], np.ndarray]:
    """The classes, and each one's share of each pattern. Pairs that were not seen are taken for chance."""
    for _ in range(_ROUNDS):
        odds = np.array([each.prior + each.weights(seen.levels, seen.surprise).sum(axis=0) for each in classes])
        shares = np.exp2(odds - np.logaddexp2(0, np.logaddexp2.reduce(odds, axis=0)))
        before, classes = (
            classes,
            [_refitted(each, own * seen.counts, seen, training) for each, own in zip(classes, shares, strict=True)],
        )
        if (
            max(
                np.abs(np.exp2(x.by_level) - np.exp2(y.by_level)).max() + abs(x.prior - y.prior) / 10
                for x, y in zip(before, classes, strict=True)
            )
            < 1e-3
        ):
            break
    return classes, shares


def _refitted(kind: PairClass, counts: np.ndarray, seen: _Patterns, training: Training) -> PairClass:
    by_level = np.array([np.bincount(own, counts, MISSING + 1)[:MISSING] for own in seen.levels])
    share = (counts.sum() + 0.5) * training.scale / training.all_pairs
    return PairClass(math.log2(min(share, 0.1)), _bits(by_level + _PRIOR_MATCHES * CAUTIOUS), kind.shared)
