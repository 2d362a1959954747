"""Helpers of the tests of the store and of what is built on it."""

import dataclasses
import hashlib

import pandas as pd
import polars as pl
from deltalake import DeltaTable, QueryBuilder


def stored(folder, table):
    """Every row of one table of a store, read without lupa_dist."""
    found = QueryBuilder().register("t", DeltaTable(str(folder / table))).execute("SELECT * FROM t")
    return pl.DataFrame(found.read_all()).to_arrow(compat_level=pl.CompatLevel.oldest()).to_pandas()


def fingerprint(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


def assert_same(left, right):
    """Equal in every part, types included."""
    assert type(left) is type(right)
    if dataclasses.is_dataclass(left):
        for field in dataclasses.fields(left):
            assert_same(getattr(left, field.name), getattr(right, field.name))
    elif isinstance(left, pd.DataFrame):
        pd.testing.assert_frame_equal(left, right, check_exact=True)
    elif isinstance(left, dict):
        assert left.keys() == right.keys()
        for key in left:
            assert_same(left[key], right[key])
    elif isinstance(left, list):
        for pair in zip(left, right, strict=True):
            assert_same(*pair)
    else:
        assert left == right
