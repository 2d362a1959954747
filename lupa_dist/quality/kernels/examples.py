"""A few of the values that break a rule: those with the smallest hashes, which no order of rows changes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask
from lupa_dist.columns import Field, Kind
from lupa_dist.columns.field import NESTED
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import combine
from lupa_dist.planner import Chunk, Scan
from lupa_dist.quality.kernels import values
from lupa_dist.quality.kernels.checks import Check
from lupa_dist.quality.kernels.key_sets import KeySet

EXAMPLES = 3
_LONGEST = 256
_NO_SPELLING = NESTED | {Kind.OTHER, Kind.NULL, Kind.BINARY, Kind.DURATION}


def showable(fields: Sequence[Field]) -> tuple[Field, ...]:
    """Those whose cells read well as text."""
    return tuple(each for each in fields if each.kind not in _NO_SPELLING)


def spellings(chunk: Chunk, fields: Sequence[Field]) -> dict[str, pa.Array]:
    """The cells as text. One that is too long to judge whole is not kept."""
    texts = (values.spelled(values.decoded(values.stored(chunk, each)), each).cast(pa.string()) for each in fields)
    return {f"spelling{n}": pc.if_else(pc.greater(pc.binary_length(t), _LONGEST), "…", t) for n, t in enumerate(texts)}


@dataclass(frozen=True, eq=False, repr=False)
class BrokenValues(Scan[KeySet]):
    """The cells of `fields` in the rows that fail a check. It shares the check's results."""

    check: Check
    fields: tuple[Field, ...]

    def of(self, chunk: Chunk) -> KeySet:
        broken = chunk.filter(to_mask(pc.invert(self.check.shared_results(chunk))))
        first, second = combine(values.hashes(broken, each) for each in self.fields)
        groups = group_rows(first, second)
        kept = groups.labels < EXAMPLES
        keyed = {"first": first[kept], "second": second[kept], "n": np.ones(int(kept.sum()), np.int64)}
        return KeySet.of(pa.table(keyed | spellings(broken.filter(kept), self.fields)), EXAMPLES)
