"""Mojibake, as ftfy sees and repairs it, and Unicode composition."""

from __future__ import annotations

import re
from functools import cache

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import from_polars, to_polars
from lupa_dist.text.values import TextValues

SOUND, REPAIRED, PARTLY_REPAIRED, UNREPAIRABLE = range(4)
STATE_NAMES = ("no_parece_roto", "reparado", "reparado_parcialmente", "no_se_pudo")

_REPLACEMENT = "\ufffd"


def composed(values: pa.Array) -> pa.Array:
    """NFC."""
    return from_polars(to_polars(values).str.normalize("NFC"))


@cache
def _suspect_pattern() -> str:
    """ftfy touches only text that its badness pattern matches. This is that pattern without its layout."""
    from ftfy.badness import BADNESS_RE

    return re.sub(r"(\[[^\]]*\])|#.*|[ \t\n]+", r"\1", BADNESS_RE.pattern) + f"|{_REPLACEMENT}"


def repair(text: str) -> tuple[int, str]:
    """The state of one value, and its repair."""
    import ftfy

    fixed = ftfy.fix_encoding(text)
    if fixed == text:
        return (UNREPAIRABLE if _REPLACEMENT in text else SOUND), text
    return (PARTLY_REPAIRED if _REPLACEMENT in fixed else REPAIRED), fixed


def repair_states(values: TextValues) -> np.ndarray:
    states = np.zeros(len(values), dtype=np.int8)
    if values.non_ascii.any():
        suspects = np.flatnonzero(values.matching(_suspect_pattern(), values.non_ascii))
        states[suspects] = [repair(text)[0] for text in values.array.take(suspects).to_pylist()]
    return states
