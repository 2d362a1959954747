"""The rows of a load: how many, how many repeat, and how many each segment has."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from lupa_dist.messages import Text, Value
from lupa_dist.monitor.baseline import ROWS, Baseline
from lupa_dist.monitor.loads import Figures
from lupa_dist.monitor.measures import NULL_SEGMENT
from lupa_dist.monitor.signals import Signal
from lupa_dist.profiling.expected import LEAST_SHARE_CHANGE, Band, count_band, row_severity, total_band

SHOWN = 5

_SEGMENT_CHANGE = 0.5
_LEAST_EXPECTED = 5
_GRAVE_ROWS = 20
_LEAST_OF_LOAD = 0.03
_LEAST_OF_CATEGORY = 0.02
_GRAVE_REPEATS = 0.2
_EXPLAINS = 0.6
_ROWS_AMONG_TESTS = 0.2
"""The count of rows matters most, so it may raise five times the false alarms of a family of figures."""


def rows_band(baseline: Baseline) -> Band | None:
    if baseline.appends:
        return count_band(baseline.rewritten_rows(), tests=_ROWS_AMONG_TESTS)
    past = baseline.past(lambda each: each.rows, ROWS)
    return (total_band if baseline.load.series == "table" else count_band)(past, tests=_ROWS_AMONG_TESTS)


def repeated_rows(baseline: Baseline, now: Figures) -> Signal | None:
    if not (repeats := now.count("repeats")):
        return None
    share = repeats / now.rows
    band = baseline.share(
        lambda f: f.count("repeats"), lambda f: f.rows, now.rows, ROWS, least=LEAST_SHARE_CHANGE, tests=1
    )
    if band is None or share <= band.high:
        return None
    sentence = Text("vigilancia.filas_repetidas", n=repeats, filas=now.rows, usual=percent(band.expected))
    severity = "error" if share - band.expected >= _GRAVE_REPEATS else "sospechoso"
    return Signal("filas_repetidas", severity, sentence, (), share, band.expected, limits=(0, band.high), size=share)


def volume(baseline: Baseline, now: Figures, segments: list[str], categories: list[str]) -> list[Signal]:
    """Rows that one segment explains are that segment's signal, and other segments and categories only echo them."""
    band = rows_band(baseline)
    usual = band.expected if band else now.rows
    moved = [each for name in segments for each in _segment_signals(baseline, now, name, usual, len(segments))]
    # Whole segments before parts of them, and losses before the gains in share that they cause.
    best = max(moved, key=lambda s: (s.observed == 0, _gap(s) < 0, abs(_gap(s)), s.segment), default=None)
    if band and not band.holds(now.rows) and not (best and _gap(best) / (now.rows - usual) >= _EXPLAINS):
        ends = {"desde": np.ceil(round(band.low, 6)), "hasta": np.floor(round(band.high, 6))}
        sentence = Text("vigilancia.filas", n=now.rows, esperado=round(usual), **ends)
        figures: dict[str, Any] = {"observed": now.rows, "expected": usual, "limits": (band.low, band.high)}
        return [Signal("filas", row_severity(now.rows, usual), sentence, size=(now.rows + 1) / (usual + 1), **figures)]
    if best:
        return [best]
    lost = [each for name in categories if (each := _vanished(baseline, now, name, len(categories)))]
    return sorted(lost, key=lambda signal: (_gap(signal), signal.columns))[:1]


def _gap(signal: Signal) -> float:
    return (signal.observed or 0) - (signal.expected or 0)


def _bands(
    baseline: Baseline, now: Figures, column: str, usual: float, columns: int, least: float
) -> Iterator[tuple[str, int, float]]:
    """The values whose share of the load is out of its band, each with its rows and the share that was expected.

    With a `least` share, only those that had it and are gone.
    """

    def present(each: Figures) -> int | None:
        found = each.counts("values", column)
        return each.rows - found.get(NULL_SEGMENT, 0) if found else None

    past = [(each.sums["values", column], rows) for each in baseline.healthy(ROWS, column) if (rows := present(each))]
    if not (rows := present(now)) or all(len(each) == 1 for each, _ in past):
        return
    values = sorted({value for each, _ in past for value in each} - {NULL_SEGMENT})
    for value in values:
        count, shares = now.count("values", column, value=value) or 0, sorted(e.get(value, 0) / n for e, n in past)
        if (least and count) or shares[min(1, len(shares) - 1)] <= count / rows <= shares[-1]:
            continue
        # A load that lost a segment would have been larger by that much.
        size = rows if count else max(rows, round(min(usual, rows / max(1 - median(shares), 1e-9))))
        part, tests = partial(_rows_of, column, value), len(values) * columns
        band = baseline.share(part, present, size, ROWS, column, least=0, tests=tests)
        if band and band.expected > 0 and band.expected >= least and not band.holds(count / rows):
            yield value, count, band.expected


def _rows_of(column: str, value: str, each: Figures) -> int | None:
    return each.count("values", column, value=value)


def _segment_signals(baseline: Baseline, now: Figures, column: str, usual: float, columns: int) -> Iterator[Signal]:
    odd = list(_bands(baseline, now, column, usual, columns, 0))
    if gone := {value: share * usual for value, count, share in odd if not count}:
        expected, segment = sum(gone.values()), segment_text(column, list(gone))
        sentence = Text("vigilancia.segmento_ausente", segmento=segment, esperado=round(expected))
        severity = "error" if expected >= max(_GRAVE_ROWS, _LEAST_OF_LOAD * usual) else "sospechoso"
        yield Signal("segmento_ausente", severity, sentence, (column,), 0, expected, (column, *gone))
    for value, count, share in odd:
        fewer, more = sorted((count, expected := share * usual))
        if (
            count
            and expected >= _LEAST_EXPECTED
            and fewer <= _SEGMENT_CHANGE * more
            and more - fewer >= max(_GRAVE_ROWS, _LEAST_OF_LOAD * usual)
        ):
            told = {"segmento": segment_text(column, [value]), "n": count, "esperado": round(expected)}
            sentence, figures = Text("vigilancia.filas_de_segmento", **told), (count, expected, (column, value))
            yield Signal("filas_de_segmento", "sospechoso", sentence, (column,), *figures, size=count / expected)


def _vanished(baseline: Baseline, now: Figures, column: str, columns: int) -> Signal | None:
    odd = _bands(baseline, now, column, now.rows, columns, _LEAST_OF_CATEGORY)
    if not (gone := {value: share * now.rows for value, _, share in odd}):
        return None
    expected = sum(gone.values())
    sentence = Text(
        "vigilancia.categoria_ausente", columna=column, valores=listed(list(gone)), esperado=round(expected)
    )
    return Signal("categoria_ausente", "sospechoso", sentence, (column,), 0, expected, values=tuple(gone))


def listed(values: list[str]) -> list[object]:
    shown: list[object] = [Text("vigilancia.nulo") if v == NULL_SEGMENT else Value(v) for v in values[:SHOWN]]
    return shown + [Text("vigilancia.y_otros", n=len(values) - SHOWN)] * (len(values) > SHOWN)


def segment_text(column: str, values: list[str]) -> Text:
    return Text("vigilancia.segmento", columna=column, valores=listed(values))


def percent(share: float) -> Text:
    return Text("vigilancia.por_ciento" if share >= 0.0095 or share < 0.0005 else "vigilancia.por_mil", x=100 * share)
