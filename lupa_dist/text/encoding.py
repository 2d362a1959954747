"""Mojibake, as ftfy sees and repairs it, and Unicode composition."""

from __future__ import annotations

import re
from functools import cache

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import from_polars, to_polars
from lupa_dist.text.values import TextValues

SOUND, REPAIRED, PARTLY_REPAIRED, UNREPAIRABLE = range(4)

_REPLACEMENT = "\ufffd"
_PLAIN_HEAD = "^([ -~]*)[ -~]{4}"
_PLAIN_TAIL = "[ -~]{16}([ -~]*)$"


def composed(values: pa.Array) -> pa.Array:
    """NFC."""
    return from_polars(to_polars(values).str.normalize("NFC"))


@cache
def _suspect_pattern() -> str:
    """ftfy touches only text that its badness pattern matches. This is that pattern without its layout."""
    from ftfy.badness import BADNESS_RE

    return re.sub(r"(\[[^\]]*\])|#.*|[ \t\n]+", r"\1", BADNESS_RE.pattern) + f"|{_REPLACEMENT}"


def suspects(values: TextValues) -> np.ndarray:
    return values.matching(_suspect_pattern(), values.unusual) if values.unusual.any() else values.nothing()


def repair(suspected: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """The state of each of the `suspects`, and its repair.

    ftfy's time grows with the length of a text, yet it looks only a few characters past those that are not ASCII.
    So it gets each value without its plain ends, and values that are then equal once.
    """
    import ftfy

    texts = to_polars(suspected)
    head, tail = (texts.str.extract(pattern).fill_null("") for pattern in (_PLAIN_HEAD, _PLAIN_TAIL))
    cores = from_polars(texts.str.strip_prefix(head).str.strip_suffix(tail)).dictionary_encode()
    mended = pa.array(map(ftfy.fix_encoding, cores.dictionary.to_pylist()), pa.string())
    fixed = head + to_polars(mended.take(cores.indices)) + tail
    lossy, changed = fixed.str.contains(_REPLACEMENT).to_numpy(), (fixed != texts).to_numpy()
    states = np.select([changed & lossy, changed, lossy], [PARTLY_REPAIRED, REPAIRED, UNREPAIRABLE], SOUND)
    return states, from_polars(fixed)


def repair_states(values: TextValues) -> np.ndarray:
    states = np.zeros(len(values), dtype=np.int8)
    if len(at := np.flatnonzero(values.get(suspects))):
        states[at] = repair(values.pick(at))[0]
    return states
