"""The rows of a load: how many, how many repeat, and how many each segment has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from lupa_dist.messages import Text, Value
from lupa_dist.monitor.baseline import ROWS, Baseline
from lupa_dist.monitor.loads import Figures
from lupa_dist.monitor.measures import NULL_SEGMENT
from lupa_dist.monitor.signals import Signal
from lupa_dist.profiling.expected import LEAST_SHARE_CHANGE, Band, count_band, row_severity, total_band

SHOWN = 5

_SEGMENT_CHANGE = 0.5
_LEAST_EXPECTED = 5
_LEAST_OF_LOAD = 0.03
_LEAST_OF_CATEGORY = 0.02
_GRAVE_REPEATS = 0.2
_EXPLAINS = 0.6
_ROWS_AMONG_TESTS = 0.2
"""The count of rows matters most, so it may raise five times the false alarms of a family of figures."""


def rows_band(baseline: Baseline) -> Band | None:
    past = baseline.past(lambda each: each.rows, ROWS)
    return (total_band if baseline.load.series == "table" else count_band)(past, tests=_ROWS_AMONG_TESTS)


def repeated_rows(baseline: Baseline, now: Figures) -> Signal | None:
    if not (repeats := now.count("repeats")):
        return None
    share = repeats / now.rows
    band = baseline.share(lambda f: f.count("repeats"), lambda f: f.rows, now, ROWS, least=LEAST_SHARE_CHANGE, tests=1)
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
        sentence = Text("vigilancia.filas", n=now.rows, esperado=round(usual), desde=band.low, hasta=band.high)
        figures: dict[str, Any] = {"observed": now.rows, "expected": usual, "limits": (band.low, band.high)}
        return [Signal("filas", row_severity(now.rows, usual), sentence, size=(now.rows + 1) / (usual + 1), **figures)]
    if best:
        return [best]
    lost = [each for name in categories if (each := _vanished(baseline, now, name, len(categories)))]
    return sorted(lost, key=lambda signal: (_gap(signal), signal.columns))[:1]


def _gap(signal: Signal) -> float:
    return (signal.observed or 0) - (signal.expected or 0)


def _bands(
    baseline: Baseline, now: Figures, column: str, columns: int, least: float
) -> Iterator[tuple[str, int, Band]]:
    """The values whose rows are out of their band, which goes by their share of the load."""
    past = [(counts, each.rows) for each in baseline.healthy(ROWS, column) if (counts := each.counts("values", column))]
    counts = now.counts("values", column)
    if counts is None or not past or all(len(each) == 1 for each, _ in past):
        return
    values = sorted({value for each, _ in past for value in each} - {NULL_SEGMENT})
    present = now.rows - counts.get(NULL_SEGMENT, 0)
    for value in values:
        shares = sorted(each.get(value, 0) / rows for each, rows in past)
        count = counts.get(value, 0)
        if (
            (least and count)
            or shares[-1] < least
            or _SEGMENT_CHANGE * shares[-1] <= count / now.rows <= shares[0] / _SEGMENT_CHANGE
        ):
            continue

        def scaled(each: Figures, value: str = value) -> float | None:
            found = each.counts("values", column)
            rows = each.rows - found.get(NULL_SEGMENT, 0) if found else 0
            return found.get(value, 0) / rows * present if found and rows else None

        band = count_band(baseline.past(scaled, ROWS, column), _SEGMENT_CHANGE, len(values) * columns)
        if band and band.expected >= max(_LEAST_EXPECTED, least * present) and not band.holds(count):
            yield value, count, band


def _segment_signals(baseline: Baseline, now: Figures, column: str, usual: float, columns: int) -> Iterator[Signal]:
    odd = list(_bands(baseline, now, column, columns, 0))
    if gone := {value: band.expected for value, count, band in odd if not count}:
        expected = sum(gone.values()) * usual / now.rows
        sentence = Text(
            "vigilancia.segmento_ausente", segmento=segment_text(column, list(gone)), esperado=round(expected)
        )
        severity = "error" if expected >= _LEAST_OF_LOAD * usual else "sospechoso"
        yield Signal("segmento_ausente", severity, sentence, (column,), 0, expected, (column, *gone))
    for value, count, band in odd:
        if count and abs(count - band.expected) >= max(_LEAST_OF_LOAD * usual, 2 * _LEAST_EXPECTED):
            expected = band.expected * usual / now.rows
            told = {"segmento": segment_text(column, [value]), "n": count, "esperado": round(expected)}
            sentence = Text("vigilancia.filas_de_segmento", **told)
            yield Signal(
                "filas_de_segmento",
                "sospechoso",
                sentence,
                (column,),
                count,
                expected,
                (column, value),
                size=count / expected,
            )


def _vanished(baseline: Baseline, now: Figures, column: str, columns: int) -> Signal | None:
    gone = {value: band.expected for value, _, band in _bands(baseline, now, column, columns, _LEAST_OF_CATEGORY)}
    if not gone:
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
