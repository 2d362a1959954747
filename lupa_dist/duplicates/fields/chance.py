"""How often two different entities agree on a field: Fellegi and Sunter's *u*, for each level and for each value."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lupa_dist.duplicates.fields.kinds import As
from lupa_dist.duplicates.fields.records import CLOSE, DIFFERENT, EQUAL, MISSING, TYPO, Cells, Records

_EQUAL_BY_CHANCE = {"nombre": 0.02, "texto": 0.003, "fecha": 0.002, "codigo": 0.001, "numero": 0.05, "etiqueta": 0.25}
_NEAR_BY_CHANCE = (0.15, 0.5, 2.0, 0.1)
"""From `TYPO` to `SWAPPED`, as multiples of the former. Both stand in for what a small table cannot tell."""
_PLACEHOLDER = 10
_PRIOR_ROWS = 20
_PRIOR_PAIRS = 1000
_TYPOS_OF_A_VALUE = 0.2


@dataclass(frozen=True, repr=False)
class Chance:
    """Of one field."""

    by_level: np.ndarray
    hashes: np.ndarray
    """Sorted, of the values that several entities of the sample have."""
    shares: np.ndarray
    rare: float
    """The share of any other value."""

    @classmethod
    def of(cls, cells: Cells, kind: As, entities: np.ndarray, random_levels: np.ndarray, *, is_own: bool) -> Chance:
        """A pair that agrees on a value is itself left out of that value's share. Good and Turing give the rest.

        A value that `is_own`, as an e-mail address, has one owner unless it is so common as to be a placeholder.
        """
        held = np.unique(entities.astype(np.int64) * len(cells.lengths) + cells.codes[: len(entities)]) % len(
            cells.lengths
        )
        counts = np.bincount(held, minlength=len(cells.lengths)) * (cells.lengths > 0)
        size, prior = counts.sum() + _PRIOR_ROWS, _EQUAL_BY_CHANCE[kind] * _PRIOR_ROWS
        counts = np.where(is_own & (counts <= _PLACEHOLDER), np.minimum(counts, 1), counts)
        unseen = min(
            1.0,
            (2 * np.count_nonzero(counts == 2) + prior * _PRIOR_ROWS) / (np.count_nonzero(counts == 1) + _PRIOR_ROWS),
        )
        common = np.flatnonzero(counts > 1)
        common = common[np.argsort(cells.distinct_hashes[common])]
        seen = np.bincount(random_levels, minlength=MISSING + 1)[:MISSING].astype(float)
        seen[EQUAL:DIFFERENT] += _PRIOR_PAIRS * np.minimum(
            0.1, _EQUAL_BY_CHANCE[kind] * np.array([1, *_NEAR_BY_CHANCE])
        )
        seen[DIFFERENT] += _PRIOR_PAIRS * 0.9
        shares = (counts[common] - 1 + unseen) / size
        return cls(seen / seen.sum(), cells.distinct_hashes[common], shares, unseen / size)

    def of_values(self, records: Records, field: int) -> np.ndarray:
        """The share of each record's value."""
        if field not in records.rarity:
            cells = records.fields[field]
            places = np.searchsorted(self.hashes, cells.distinct_hashes)
            known = np.append(self.hashes, np.uint64(0))[places] == cells.distinct_hashes
            records.rarity[field] = np.where(known, np.append(self.shares, self.rare)[places], self.rare)[cells.codes]
        return records.rarity[field]

    def bits(self, levels: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The surprise of each level, for values of these shares. A slip in a common value is common too."""
        commoner, chance = np.maximum(left, right), np.append(self.by_level, 1.0)[levels]
        chance = np.where(
            (levels == TYPO) | (levels == CLOSE), np.maximum(chance, _TYPOS_OF_A_VALUE * commoner), chance
        )
        return -np.log2(np.where(levels == EQUAL, commoner, chance))
