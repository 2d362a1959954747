"""Which spellings of a column give way to a dominant one."""

from __future__ import annotations

from lupa_dist.cleanup.recipe import Refusal
from lupa_dist.profile.column_facts import ColumnFacts


def dominant_spellings(column: ColumnFacts) -> dict[str, str]:
    raise Refusal("sin_efecto")
