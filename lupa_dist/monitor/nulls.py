"""More nulls than usual, in a whole load or in a segment of it."""

from __future__ import annotations

from dataclasses import dataclass

from lupa_dist.messages import Text
from lupa_dist.monitor.baseline import Baseline
from lupa_dist.monitor.loads import Figures
from lupa_dist.monitor.signals import Signal
from lupa_dist.monitor.volume import percent, segment_text
from lupa_dist.profiling.expected import LEAST_SHARE_CHANGE, Band, chance_limit

_LEAST_ROWS = 5
_ABOVE_THE_REST = 0.3
_NEARLY_ALL = 0.9
_GRAVE_RISE = 0.2
_GRAVE_ROWS = 20
_EXPLAINS = 0.7
_TOGETHER = 0.15


@dataclass(frozen=True)
class _Rise:
    column: str
    nulls: int
    rows: int
    band: Band
    segment: tuple[str, ...] = ()

    @property
    def share(self) -> float:
        return self.nulls / self.rows

    @property
    def excess(self) -> float:
        return self.nulls - self.band.expected * self.rows


def null_signals(baseline: Baseline, now: Figures, columns: list[str], segments: list[str]) -> list[Signal]:
    """Columns that are null in about as many rows of the same segment are one signal."""
    groups: list[list[_Rise]] = []
    for column in columns:
        if rise := _rise(baseline, now, column, segments, len(columns)):
            alike = (
                g
                for g in groups
                if g[0].segment == rise.segment and abs(g[0].nulls - rise.nulls) <= _TOGETHER * rise.nulls
            )
            if (group := next(alike, None)) is None:
                groups.append(group := [])
            group.append(rise)
    return [_signal(sorted(group, key=lambda rise: -rise.excess)) for group in groups]


def null_band(baseline: Baseline, now: Figures, column: str, tests: int) -> Band | None:
    return baseline.share(
        lambda f: f.count("nulls", column), lambda f: f.rows, now.rows, column, least=LEAST_SHARE_CHANGE, tests=tests
    )


def _rise(baseline: Baseline, now: Figures, column: str, segments: list[str], tests: int) -> _Rise | None:
    if not (nulls := now.count("nulls", column)):
        return None
    if (band := null_band(baseline, now, column, tests)) is None:
        return None
    whole = _Rise(column, nulls, now.rows, band)
    parts = [
        part
        for name in segments
        if name != column and (part := _segment_rise(baseline, now, column, name, tests * len(segments)))
    ]
    best = max(parts, key=lambda part: (part.excess * part.share, part.segment), default=None)
    if whole.share <= band.high or (best and best.excess >= _EXPLAINS * whole.excess):
        return best
    return whole


def _segment_rise(baseline: Baseline, now: Figures, column: str, by: str, tests: int) -> _Rise | None:
    """A segment must stand out from its own past, and from the rest of its load."""
    sizes, found, total = now.counts("values", by), [], now.count("nulls", column) or 0
    for value, nulls in sorted((now.sums.get(("segment_nulls", column, by)) or {}).items()) if sizes else ():
        rows = (sizes or {})[value]
        rest = (total - nulls) / (now.rows - rows) if rows < now.rows else 1.0
        if nulls < _LEAST_ROWS or nulls / rows < max(rest + _ABOVE_THE_REST, chance_limit(rest, rows, tests)):
            continue

        def past_nulls(each: Figures, value: str = value) -> float | None:
            return (
                None
                if each.count("nulls", column) is None
                else each.count("segment_nulls", column, by, value=value) or 0
            )

        def past_rows(each: Figures, value: str = value) -> float | None:
            return each.count("values", by, value=value)

        band = baseline.share(
            past_nulls, past_rows, rows, column, by, least=_ABOVE_THE_REST, tests=tests * len(sizes or ())
        )
        if band and nulls / rows > band.high:
            found.append((value, _Rise(column, nulls, rows, band)))
    if not found:
        return None
    rows = sum(rise.rows for _, rise in found)
    expected, high = (
        sum(getattr(rise.band, end) * rise.rows for _, rise in found) / rows for end in ("expected", "high")
    )
    return _Rise(
        column,
        sum(rise.nulls for _, rise in found),
        rows,
        Band(expected, 0, high),
        (by, *(value for value, _ in found)),
    )


def _signal(group: list[_Rise]) -> Signal:
    rise, columns = group[0], tuple(each.column for each in group)
    where = (
        Text("vigilancia.de", segmento=segment_text(rise.segment[0], list(rise.segment[1:]))) if rise.segment else ""
    )
    others = Text("vigilancia.tambien", columnas=columns[1:]) if group[1:] else ""
    told = {"columna": rise.column, "n": rise.nulls, "filas": rise.rows, "usual": percent(rise.band.expected)}
    sentence = Text(f"vigilancia.{'todo_nulo' if rise.share == 1 else 'nulos'}", de=where, otras=others, **told)
    is_new = rise.band.high <= _GRAVE_RISE / 4 and rise.share >= _GRAVE_RISE
    is_grave = (rise.share >= _NEARLY_ALL or is_new) and (rise.rows >= _GRAVE_ROWS or not rise.segment)
    figures = (rise.share, rise.band.expected, rise.segment)
    return Signal(
        "nulos",
        "error" if is_grave else "sospechoso",
        sentence,
        columns,
        *figures,
        limits=(0, rise.band.high),
        size=rise.share,
    )
