"""Composite keys, and numbers that lie within others by chance."""

import itertools
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import lupa_dist as ld
from lupa_dist.describe import composite_joins
from tests.support import unavailable


def joins(tables, pairs=None, **options):
    pairs = pairs or list(itertools.permutations(tables, 2))
    return ld.relaciones_coleccion(ld.coleccion(tables), pairs, **options)


def names(table):
    return set(zip(table["columna_tabla1"], table["columna_tabla2"], strict=True))


@pytest.fixture
def readings():
    """A reading for each station, day and hour; trips at most of them, and on a day that one station lacks."""
    grid = pd.DataFrame(itertools.product("ABC", range(1, 29), range(24)), columns=["station", "day", "hour"])
    trips = grid.sample(3000, replace=True, random_state=1).rename(columns={"station": "start"})
    trips = trips.assign(day=trips["day"].astype(float).mask(np.arange(3000) < 50), stops=np.arange(3000) % 9)
    return {"readings": grid[(grid["station"] != "A") | (grid["day"] != 3)], "trips": trips}


@pytest.mark.parametrize(
    "options", [{}, pytest.param({"muestra": 100, "max_valores_exactos": 10}, marks=pytest.mark.slow)]
)
def test_a_composite_key_is_counted_as_a_join_counts_it(readings, engine, options):
    found = joins(readings, [("readings", "trips")], motor=engine.motor, **options).relaciones
    assert names(found) == {("station", "start"), ("station + day + hour", "start + day + hour")}
    whole = readings["trips"].dropna().rename(columns={"start": "station"})
    joined = whole.merge(readings["readings"])
    key = found[found["n_columnas"] == 3].iloc[0]
    assert (key["cardinalidad"], key["cobertura_tabla2_en_tabla1"]) == ("1:m", len(joined) / len(whole))
    assert key["n_valores_comunes"] == len(joined.drop_duplicates(["station", "day", "hour"]))


def test_columns_that_match_apart_but_not_together_are_no_key():
    pairs = pd.DataFrame(itertools.product("abcdef", "uvwxyz"), columns=["p", "q"])
    is_even = (pairs.index // 6 + pairs.index) % 2 == 0
    assert set(joins({"a": pairs[is_even], "b": pairs[~is_even]}).relaciones["n_columnas"]) == {1}


def test_a_search_that_was_cut_says_so(readings, monkeypatch):
    monkeypatch.setattr(composite_joins, "MAX_COUNTED", 0)
    assert "demasiadas_combinaciones" in set(joins(readings, [("readings", "trips")]).cobertura_podas["motivo_poda"])


@pytest.mark.parametrize(
    ("keys", "column", "values", "is_kept"),
    [
        (range(1, 6), "state", [1, 2, 3, 4, 5], True),
        (range(1, 6), "status_id", [1, 2, 3], True),
        (range(1, 500), "shop_id", [1, 2], True),
        (range(1, 500), "seller", range(3, 490, 7), True),
        (range(10, 100, 10), "unit", [10, 30, 40], True),
        (range(700_000, 700_500), "payer", [700_001, 700_002], True),
        (range(1, 500), "minute", range(1, 60), False),
        (range(1, 6), "quantity", [1, 2, 3, 4, 5], False),
        ([*range(60), *range(30), 900], "minute", range(60), False),
    ],
)
def test_integers_need_more_than_lying_within_others(keys, column, values, is_kept):
    tables = {"shops": pd.DataFrame({"id": keys}), "sales": pd.DataFrame({column: [*values] * 3})}
    result = joins(tables, [("shops", "sales")])
    assert names(result.relaciones if is_kept else result.cobertura_podas) == {("id", column)}
    assert result.cobertura_podas["motivo_poda"].tolist() == ([] if is_kept else ["coincidencia_numerica"])


def test_the_numeric_joins_of_tpch_are_those_of_its_schema(tmp_path):
    if not shutil.which("tpchgen-cli"):
        unavailable("tpchgen-cli is not installed")
    subprocess.run(["tpchgen-cli", "parquet", "-s", "0.01", "--output-dir", tmp_path], check=True, capture_output=True)
    tables = {
        name: tmp_path / f"{name}.parquet" for name in ("region", "nation", "supplier", "part", "partsupp", "lineitem")
    }
    pairs = list(itertools.combinations(tables, 2))
    found = joins(tables, pairs).relaciones
    assert names(found[found["cardinalidad"] == "1:m"]) == {
        ("r_regionkey", "n_regionkey"),
        ("n_nationkey", "s_nationkey"),
        ("s_suppkey", "ps_suppkey"),
        ("s_suppkey", "l_suppkey"),
        ("p_partkey", "ps_partkey"),
        ("p_partkey", "l_partkey"),
        ("ps_partkey + ps_suppkey", "l_partkey + l_suppkey"),
    }
