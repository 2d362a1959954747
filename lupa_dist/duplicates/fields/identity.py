"""Whether a class of pairs can be one entity. Expectation-maximisation finds any fields that go together: the
songs of one artist and the planes of one model as readily as the records of one person.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lupa_dist.duplicates.fields.records import EQUAL, TYPO, Records
from lupa_dist.duplicates.fields.weights import PairClass, Weights

_SELECTIVE = 0.05
_LONGEST_NAME = 40
_RARELY, _MOSTLY = 0.25, 0.5
_MOST_MATCHES_A_RECORD = 40


@dataclass(frozen=True, repr=False)
class Identity:
    """Each has an entry for each field."""

    chances: np.ndarray
    """Of being equal in two entities."""
    selective: np.ndarray
    names: np.ndarray
    """Selective, and of a few words."""
    personal: np.ndarray
    """Selective, and called as a person's name, birth date or document is."""
    numbers: np.ndarray
    dates: np.ndarray

    @classmethod
    def of(cls, weights: Weights, records: Records, personal: np.ndarray) -> Identity:
        chances, kinds = np.array([each.by_level[EQUAL] for each in weights.chances]), np.array(weights.kinds)
        selective = chances < _SELECTIVE
        is_short = np.array([np.median(each.lengths) <= _LONGEST_NAME for each in records.fields])
        names = selective & is_short & np.isin(kinds, ("nombre", "texto"))
        return cls(
            chances, selective, names, selective & personal, np.isin(kinds, ("numero", "etiqueta")), kinds == "fecha"
        )

    def agreement(self, pairs: PairClass) -> np.ndarray:
        shares = np.exp2(pairs.by_level)
        return np.where(self.numbers, shares[:, EQUAL], shares[:, : TYPO + 1].sum(axis=1))

    def is_credible(self, matches: PairClass, values: float) -> bool:
        """Matches are few, and agree on who they are or, failing that, on all names, and on enough else."""
        agreement = self.agreement(matches)
        agrees, differs = self.selective & (agreement > _MOSTLY), agreement < _RARELY
        if 2**matches.prior * values > _MOST_MATCHES_A_RECORD:
            return False
        if self.personal.sum() > 1 and not differs[self.personal].any():
            return True
        singles_out = np.sort(self.chances[agrees & ~self.numbers])[:2].prod() * values < 1
        return bool(singles_out and not differs[self.names | self.personal].any() and agrees.sum() > differs.sum())

    def telling(self, matches: PairClass) -> np.ndarray:
        """The fields in which a difference counts against a match."""
        return np.asarray(self.personal | self.names | (self.selective & (self.agreement(matches) > _MOSTLY)))

    def are_others(self, differ: np.ndarray, telling: np.ndarray) -> np.ndarray:
        """For sets of differing fields. Someone who moved differs in many, but not in most that say who they are."""
        who = self.personal | (telling & self.dates)
        own = who if who.any() else telling
        mostly = (2 * differ[own].sum(axis=0) > own.sum()) & (
            (differ[telling].sum(axis=0) >= 2) | (who.sum() == 1 == self.personal.sum())
        )
        return np.asarray(mostly | (self.names.any() & differ[self.names | who].all(axis=0)))
