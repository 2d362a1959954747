"""Numbers that changed their unit, or their sign, or turned to zeros.

The size of a column is the geometric mean of its absolute values. A new unit multiplies that and leaves the spread of
the logarithms and the signs as they were, which a natural swing, such as a day of long delays, does not.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from lupa_dist.messages import Text, Value
from lupa_dist.monitor.baseline import Baseline
from lupa_dist.monitor.loads import Figures
from lupa_dist.monitor.measures import STEPS_A_DOUBLING
from lupa_dist.monitor.signals import Signal
from lupa_dist.monitor.volume import percent
from lupa_dist.profiling.expected import deviates, level_band

_LEAST_NUMBERS = 5
_LEAST_SHIFT = math.log2(1.3)
_GROSS_SHIFT = math.log2(8)
_SHARP = 2.5
_SAME_SPREAD = 0.2
_SAME_SIGNS = 0.1
_LEAST_SHARE = 0.2


def _size(column: str, each: Figures) -> float | None:
    """In doublings."""
    sums = each.counts("numbers", column)
    return sums["sum"] / sums["n"] / STEPS_A_DOUBLING if sums and sums["n"] >= _LEAST_NUMBERS else None


def _spread(column: str, each: Figures) -> float | None:
    sums = each.counts("numbers", column)
    if not sums or sums["n"] < _LEAST_NUMBERS:
        return None
    return math.sqrt(sums["squares"] * sums["n"] - sums["sum"] ** 2) / sums["n"] / STEPS_A_DOUBLING


def _numbers(column: str, each: Figures) -> float | None:
    sums = each.counts("numbers", column)
    return sums["n"] + sums["zeros"] if sums else None


def _part(column: str, name: str, each: Figures) -> float | None:
    return each.count("numbers", column, value=name)


def number_signals(baseline: Baseline, now: Figures, columns: list[str]) -> Iterator[Signal]:
    for column in columns:
        if now.counts("numbers", column) and not _is_label(baseline, now, column):
            signals = (_filled(baseline, now, column, name, len(columns)) for name in ("zeros", "negatives"))
            signal = next(filter(None, signals), None) or _unsigned(baseline, now, column, len(columns))
            if signal := signal or _rescaled(baseline, now, column, len(columns)):
                yield signal


def _is_label(baseline: Baseline, now: Figures, column: str) -> bool:
    """One value in each load, such as its month. A city's longitudes are of one size too, but always of the same."""
    spreads, sizes = (baseline.past(partial(figure, column), column).values for figure in (_spread, _size))
    if np.nan_to_num(spreads).any() or np.isnan(spreads).all():
        return False
    return ("values", column) in now.sums or bool(np.nanmin(sizes) < np.nanmax(sizes))


def _filled(baseline: Baseline, now: Figures, column: str, name: str, tests: int) -> Signal | None:
    count, numbers = _part(column, name, now) or 0, _numbers(column, now) or 0
    if count < max(_LEAST_NUMBERS, _LEAST_SHARE * numbers):
        return None
    part, whole = partial(_part, column, name), partial(_numbers, column)
    band = baseline.share(part, whole, int(numbers), column, least=_LEAST_SHARE, tests=2 * tests)
    if band is None or (share := count / numbers) <= band.high:
        return None
    kind = {"zeros": "ceros", "negatives": "negativos"}[name]
    sentence = Text(
        f"vigilancia.{kind}", columna=column, n=int(count), filas=int(numbers), usual=percent(band.expected)
    )
    severity = "error" if share == 1 and band.high < 0.5 else "sospechoso"
    return Signal(kind, severity, sentence, (column,), share, band.expected, limits=(0, band.high), size=share)


def _unsigned(baseline: Baseline, now: Figures, column: str, tests: int) -> Signal | None:
    """No negative where most were, as in longitudes or debits that lost their sign."""
    numbers = int(_part(column, "n", now) or 0)
    if _part(column, "negatives", now) or numbers < _LEAST_NUMBERS:
        return None
    part, whole = partial(_part, column, "negatives"), partial(_part, column, "n")
    band = baseline.share(part, whole, numbers, column, least=_LEAST_SHARE, tests=2 * tests)
    if band is None or band.low <= 0.5:
        return None
    sentence = Text("vigilancia.positivos", columna=column, filas=numbers, usual=percent(band.expected))
    return Signal("positivos", "error", sentence, (column,), 1, 1 - band.expected, limits=(0, 1 - band.low))


def _rescaled(baseline: Baseline, now: Figures, column: str, tests: int) -> Signal | None:
    size, spread, sums = _size(column, now), _spread(column, now), now.counts("numbers", column) or {}
    spreads = baseline.past(partial(_spread, column), column)
    if size is None or spread is None or not len(near := spreads.nearest()):
        return None
    usual_spread = float(np.median(spreads.values[near]))
    least = max(_LEAST_SHIFT, deviates(tests) * usual_spread / math.sqrt(sums["n"]))
    sizes = baseline.past(partial(_size, column), column)
    if (band := level_band(sizes, least, tests)) is None or band.holds(size):
        return None
    shift, past = size - band.expected, np.sort(sizes.values[near])
    excess = shift / ((band.high if shift > 0 else band.low) - band.expected)
    signs = baseline.past(lambda f: (_part(column, "negatives", f) or 0) / (_numbers(column, f) or math.nan), column)
    keeps_signs = abs(sums["negatives"] / (sums["n"] + sums["zeros"]) - np.nanmedian(signs.values)) <= _SAME_SIGNS
    keeps_spread = abs(spread - usual_spread) <= _SAME_SPREAD * usual_spread + 1 / STEPS_A_DOUBLING
    is_sharp = excess >= _SHARP or abs(shift) >= _GROSS_SHIFT
    # How far it lies beyond the sizes that the past has had more than once, and beyond all.
    beyond, beyond_all = (max(size - past[-1 - n], past[n] - size) for n in (1, 0))
    is_new_unit = keeps_spread and (keeps_signs or is_sharp) and beyond >= _LEAST_SHIFT / 2
    if not (is_new_unit or (is_sharp and beyond >= _LEAST_SHIFT and beyond_all >= min(1, abs(shift) / 2))):
        return None
    observed, expected = 2**size, 2**band.expected
    told = {"ahora": Value(float(f"{observed:.3g}")), "usual": Value(float(f"{expected:.3g}"))}
    sentence = Text(
        f"vigilancia.escala_{'mayor' if shift > 0 else 'menor'}", columna=column, veces=2 ** abs(shift), **told
    )
    limits = (2**band.low, 2**band.high)
    return Signal(
        "escala",
        "error" if is_sharp and (is_new_unit or beyond_all >= _GROSS_SHIFT) else "sospechoso",
        sentence,
        (column,),
        observed,
        expected,
        limits=limits,
        size=2**shift,
    )
