"""What is remembered of each load: its figures, and when it came."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pyarrow as pa

from lupa_dist.arrays import run_starts, to_numpy, whole
from lupa_dist.lazy import lazy
from lupa_dist.monitor.measures import NULL_SEGMENT, SCHEMA, Measure, measure_of
from lupa_dist.tags import stored_as

Series = Literal["por", "commit", "table"]
Stage = Literal["new", "filling", "judged", "gone"]


@stored_as("LoadFigures")
@dataclass(frozen=True, repr=False)
class Figures:
    """The sums of one load, as JSON that is parsed only if they are needed. Equal sums are equal text."""

    text: str

    @classmethod
    def of(cls, sums: Mapping[Measure, Mapping[str, int] | None]) -> Figures:
        return cls(json.dumps(sorted(sums.items(), key=lambda item: item[0]), sort_keys=True))

    @lazy
    def sums(self) -> dict[Measure, Any]:
        """By measure and value. None where there were too many values."""
        return {tuple(measure): counts for measure, counts in json.loads(self.text)}

    @property
    def rows(self) -> int:
        return self.count("rows") or 0

    def count(self, *measure: str, value: str = "") -> int | None:
        """None if it was not measured."""
        counts = self.sums.get(measure)
        return None if counts is None else counts.get(value, 0)

    def counts(self, kind: str, column: str) -> dict[str, int] | None:
        counts = self.sums.get((kind, column))
        if kind == "formats" and (kind, column) not in self.sums and ("nulls", column) in self.sums:
            return {}
        return counts

    def agree_with(self, earlier: Figures) -> bool:
        """Columns that one side lacks tell nothing."""
        if self == earlier:
            return True
        shared = {m[1] for m in self.sums.keys() & earlier.sums.keys() if m[0] == "nulls"}
        compared = (m for m in self.sums.keys() | earlier.sums.keys() if shared.issuperset(m[1:]))
        return all(self.sums.get(measure) == earlier.sums.get(measure) for measure in compared)

    def without_values_of(self, hidden: set[str]) -> Figures:
        """A hidden column keeps its nulls. As segments, its values give way to their ranks by size."""
        kept: dict[Measure, Any] = {}
        for measure, counts in self.sums.items():
            if measure[0] == "nulls" or measure[-1] not in hidden or len(measure) == 1:
                kept[measure] = counts
            elif measure[0] in ("values", "segment_nulls") and counts and (sizes := self.sums["values", measure[-1]]):
                ranks = {value: rank for rank, value in enumerate(sorted(sizes, key=lambda v: (-sizes[v], v)), 1)}
                kept[measure] = {v if v == NULL_SEGMENT else f"#{ranks[v]:03}": n for v, n in counts.items()}
        return Figures.of(kept)


def figures_by_load(rows: pa.Table) -> dict[str, Figures]:
    """From the rows of `LoadSums`."""
    rows, found = rows.sort_by("load"), {}
    starts = run_starts(to_numpy(whole(rows["load"]).dictionary_encode().indices)).tolist() if len(rows) else []
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
        sums: dict[Measure, Any] = {}
        for name, value, count in zip(*(rows[n][start:end].to_pylist() for n in SCHEMA.names[1:]), strict=True):
            if value is None:
                sums[measure_of(name)] = None
            else:
                sums.setdefault(measure_of(name), {})[value] = count
        found[rows["load"][start].as_py()] = Figures.of(sums)
    return found


@stored_as("Load")
@dataclass(repr=False, eq=False)
class Load:
    label: str
    time: float
    """Days since 1970 or, for a `por` that is no date, its place in order."""
    figures: Figures
    series: Series = "por"
    """What it is: the rows of one value of `por`, those of one commit, or the whole table at one time."""
    stage: Stage = "new"
    """`gone` if it has left the table, as old loads do; it still serves as past."""
    commit: tuple[int, str] | None = None
    """The version and operation that last wrote it."""
    spoilt: list[str] = field(default_factory=list)
    """The columns in which it had an incident. In those it is no past to other loads."""
    key_repeats: int = 0
    """They depend on other loads too, so they are not among its figures."""
    ages: dict[str, float] = field(default_factory=dict)
    """Hours from its day's start to the runs that last found it `absent`, first found it (`arrived`), and last found
    it `short` of the rows that it came to have."""
    earlier: tuple[Figures, list[str]] | None = None
    """Its `figures` and `spoilt` before a change, until that change is found harmless, mended or made the normal."""

    def as_past(self) -> Load:
        """What others are compared with, so that a change to every load is not its own measure."""
        return replace(self, figures=self.earlier[0], spoilt=self.earlier[1]) if self.earlier else self

    def hide(self, columns: set[str]) -> None:
        self.figures = self.figures.without_values_of(columns)
        self.earlier = self.earlier and (self.earlier[0].without_values_of(columns), self.earlier[1])


def in_order(loads: Iterable[Load]) -> list[Load]:
    return sorted(loads, key=lambda load: (load.time, len(load.label), load.label))
