"""Whether a double holds a written number."""

from __future__ import annotations

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask, to_polars
from lupa_dist.text.values import TextValues

_SURE_DIGITS = 15
_WIDEST, _MOST_PLACES, _LARGEST = 76, 50, 1e25


def rounded(plain: TextValues, floats: np.ndarray) -> np.ndarray:
    """The plain numbers that their double does not give back, whether printed at its shortest or as long as they are.

    >>> texts = ["0.1", "0.10000000000000001", "0.10000000000000000001", "9007199254740993", "1e-999", "inf"]
    >>> rounded(TextValues(pa.array(texts)), np.array([float(text) for text in texts])).tolist()
    [False, False, True, True, True, False]
    """
    lost = plain.nothing()
    at = np.flatnonzero(plain.with_digit & ((plain.sizes > _SURE_DIGITS) | plain.holding(ord("E"), ord("e"))))
    if len(at):
        texts = to_polars(plain.pick(at))
        differs = (_significant(texts) != _significant(pl.Series(floats[at]).cast(pl.String))).to_numpy()
        if len(at := at[differs]):
            lost[at] = ~_printed_in_full(plain.pick(at), floats[at])
    return lost


def _significant(digits: pl.Series) -> pl.Series:
    return digits.str.replace("[eE].*", "").str.replace_all("[^0-9]", "").str.strip_chars("0")


def _printed_in_full(texts: pa.Array, floats: np.ndarray) -> np.ndarray:
    """Programs that print 17 digits or more write 0.1 as 0.10000000000000001."""
    parts = to_polars(texts).str.extract_groups(r"\.(?P<part>[0-9]*)(?:[eE](?P<power>.*))?").struct.unnest()
    power = parts["power"].cast(pl.Int32, strict=False).fill_null(0)
    places = (parts["part"].str.len_bytes().cast(pl.Int64) - power).fill_null(0).to_numpy()
    usable = (places > 0) & (places <= _MOST_PLACES) & (floats != 0) & (np.abs(floats) < _LARGEST)
    same = np.zeros(len(texts), dtype=bool)
    for scale in np.unique(places[usable]).tolist():
        some, kind = usable & (places == scale), pa.decimal256(_WIDEST, scale)
        same[some] = to_mask(pc.equal(pc.filter(texts, some).cast(kind), pa.array(floats[some]).cast(kind)))
    return same
