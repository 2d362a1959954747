"""Distances between two stored distributions, each with its sampling and estimation error."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lupa_dist.profiling.expected import chance_limit, deviates

Distribution = Mapping[str, Any]
"""A row of `Perfil.distribuciones`."""

_PSI_BINS = 10
_TAIL_VALUES = 10
LEAST_FOR_LUCK = 100
"""With fewer values than this, a table is no draw from a distribution, and every difference counts."""


@dataclass(frozen=True)
class DriftDistance:
    value: float
    noise: float
    """What two draws of one distribution could give."""

    @property
    def is_real(self) -> bool:
        return self.value > self.noise


def _surprise(tests: int) -> float:
    return deviates(tests) ** 2 / 2


def _joint_size(a: Distribution, b: Distribution) -> float:
    return float(a["n_efectivo"] * b["n_efectivo"] / (a["n_efectivo"] + b["n_efectivo"]))


def _shares(each: Distribution, at: np.ndarray, *, inclusive: bool) -> np.ndarray:
    """The share of values up to, or below, each of `at`. Between stored points it is interpolated."""
    points, below, upto = (np.asarray(each[key], dtype=np.float64) for key in ("puntos", "antes", "hasta"))
    left = np.searchsorted(points, at, "right") - 1
    here, following = np.maximum(left, 0), np.minimum(left + 1, len(points) - 1)
    with np.errstate(all="ignore"):
        along = np.nan_to_num((at - points[here]) / (points[following] - points[here]), posinf=0, neginf=0)
    between = upto[here] + along * (np.append(below[1:], 1.0)[here] - upto[here])
    return np.where(left < 0, 0.0, np.where((at == points[here]) & (not inclusive), below[here], between))


def _coarseness(each: Distribution) -> float:
    """The largest share of values that lies between two stored points."""
    return float(np.max(np.subtract(each["antes"][1:], each["hasta"][:-1]), initial=0))


def kolmogorov_smirnov(a: Distribution, b: Distribution, tests: int) -> DriftDistance:
    points = np.union1d(a["puntos"], b["puntos"])
    gaps = [_shares(a, points, inclusive=side) - _shares(b, points, inclusive=side) for side in (True, False)]
    critical = math.sqrt((_surprise(tests) + math.log(2)) / (2 * _joint_size(a, b)))
    return DriftDistance(float(np.abs(gaps).max()), critical + _coarseness(a) + _coarseness(b))


def stability_index(a: Distribution, b: Distribution, tests: int) -> DriftDistance:
    """PSI over the categories, or over the deciles of the first. Half a value is added to each bin."""
    if a["categorias"] is not None:
        names = list(a["categorias"] | b["categorias"])
        bins = [np.array([each["categorias"].get(name, 0) for name in names]) / each["n"] for each in (a, b)]
    else:
        places = np.unique(np.searchsorted(a["hasta"], np.arange(1, _PSI_BINS) / _PSI_BINS))
        edges = np.asarray(a["puntos"])[places]
        # A value that fills a decile by itself gets its own bin.
        heavy = np.subtract(a["hasta"], a["antes"])[places] >= 1 / _PSI_BINS
        cuts = [np.append(_shares(e, edges, inclusive=True), _shares(e, edges[heavy], inclusive=False)) for e in (a, b)]
        bins = [np.diff(np.sort(each), prepend=0, append=1) for each in cuts]
    used = (bins[0] > 0) | (bins[1] > 0)
    p, q = (shares[used] + 0.5 / _joint_size(a, b) for shares in bins)
    p, q = p / p.sum(), q / q.sum()
    # Times the joint size, PSI is chi-squared. This is the Laurent-Massart bound on its tail.
    freedom, surprise = len(p) - 1, _surprise(tests)
    critical = (freedom + 2 * math.sqrt(freedom * surprise) + 2 * surprise) / _joint_size(a, b)
    return DriftDistance(float(((q - p) * np.log(q / p)).sum()), critical)


def shift(a: Distribution, b: Distribution) -> float:
    """How far the values moved (Wasserstein's distance), in deviations of the wider side, less the outer 1 %."""
    shares = np.linspace(0.01, 0.99, 99)
    p, q = (np.asarray(each["puntos"])[np.searchsorted(each["hasta"], shares)] for each in (a, b))
    moved, deviation = float(np.abs(p - q).mean()), float(max(p.std(), q.std()))
    return moved / deviation if deviation else math.inf


def beyond_luck(count: float, own_size: float, other_size: float, tests: int) -> bool:
    """Whether luck is unlikely to put all `count` cells of some kind on one side."""
    return chance_limit(own_size / (own_size + other_size), count, tests) < 1


def extreme_is_luck(a: Distribution, b: Distribution, extremes: tuple[float, float], end: int, tests: int) -> bool:
    """Whether the minimum (`end` 0) or the maximum (-1) moved no more than the tail of the narrower side allows.

    `extremes` are those of the two whole columns, which the distribution of a sample lacks.
    """
    if min(a["n"], b["n"]) < LEAST_FOR_LUCK:
        return False
    inner = max(extremes) if end == 0 else min(extremes)
    narrow = (a, b)[extremes.index(inner)]
    tail = max(0.01, _TAIL_VALUES / narrow["n_efectivo"])
    places = np.searchsorted(narrow["hasta"], [tail if end == 0 else 1 - tail, 0.5])
    start, median = (narrow["puntos"][place] for place in places)
    lengths, moved = _surprise(tests) / math.log(tail * narrow["n"]), abs(extremes[1] - extremes[0])
    if start == median or inner == median:
        return bool(moved <= lengths * abs(inner - start))
    # A Pareto tail, as delays and amounts have.
    return bool(math.log1p(moved / abs(inner - median)) <= lengths * math.log(abs((inner - median) / (start - median))))
