"""The name under which a table is stored when the user gave none. Two tables may have one base name."""

from __future__ import annotations

import itertools
import os
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import pandas as pd

from lupa_dist.errors import AvisoLupa, ErrorAlmacen
from lupa_dist.io.places import canonical
from lupa_dist.store.runs import Store
from lupa_dist.store.schemas import METRICS, StoreTable
from lupa_dist.store.states import WITH_STATES, read_header

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE = re.compile(
    rf"(?<![^\W_]){_YEAR}(?:[-_./]?{_MONTH}[-_./]?{_DAY}(?:[T_ ]\d[\d:.+Z-]*)?|[-_/]{_MONTH})(?![^\W_])"
    rf"|(?<==){_YEAR}(?:/\w+=\d\d?)+(?=/)"
)


@dataclass(frozen=True)
class Unnamed:
    """A table that goes by the base name of its place."""

    kind: str
    base: str
    location: str
    columns: Collection[str]
    listed_in: tuple[StoreTable, str] = (METRICS, "columna")
    """Where a stored run of this kind names its columns."""
    delta_id: str | None = None
    """As the header of its states records it. A copy of a Delta table has the same."""

    def name(self, store: Store) -> str:
        """That of the history which it continues, or a free one."""
        return self._history(store, store.runs(self.kind))[0]

    def claim(self, store: Store, run_id: str) -> str:
        """The name for a run that is about to be stored. Whatever was guessed is told."""
        name, past = self._history(store, store.runs(self.kind))
        others = past.loc[[not self._is_here(place) for place in past["origen"]]].dropna(subset="origen")
        if len(taken := others["origen"][others["corrida"] == run_id]):
            raise ErrorAlmacen(
                f"Run {run_id!r} of {name!r} is already in {store.location}, from {taken.iloc[0]}, so that of "
                f"{self.location} was not stored. Give another corrida or, if it is another table, its own nombre."
            )
        if past.empty and name != self.base:
            _warn(
                f"{store.location} has another table called {self.base!r}, so {self.location} is stored as {name!r}. "
                f"Give nombre to choose a name, or nombre={self.base!r} if they are one table."
            )
        elif len(past) and (past.index[-1] in others.index or past["origen"].iloc[-1] is None):
            last = past["origen"].iloc[-1] or "a frame or an unrecorded place"
            _warn(
                f"{self.location} joins the history of {name!r}, whose last run read {last}. "
                f"Give nombre={name!r} if they are one table, or another nombre to keep them apart."
            )
        return name

    def _history(self, store: Store, runs: pd.DataFrame) -> tuple[str, pd.DataFrame]:
        """Its own place decides first; then that place on another date; then a table that seems to have moved."""
        names = list(self._names())
        numbered = runs["nombre"].map(lambda name: name.startswith(f"{names[-1]} #")).astype(bool)
        near = runs[runs["nombre"].isin(names) | numbered].sort_values("guardado")
        for matches in (self._is_here, self._is_another_day):
            places = {place for place in set(near["origen"]) if matches(place)}
            if len(found := near["nombre"][near["origen"].isin(places)]):
                return found.iloc[-1], near[near["nombre"] == found.iloc[-1]]
        past = near[near["nombre"] == self.base]
        if len(past) and (self._is_copy(store, past) or self._may_have_moved(store, past.tail(1))):
            return self.base, past
        used = set(near["nombre"])
        more = (f"{names[-1]} #{number}" for number in itertools.count(2))
        return next(name for name in itertools.chain(names, more) if name not in used), near.iloc[:0]

    def _names(self) -> Iterator[str]:
        """`data`, `orders/data`, `lake/orders/data`... without the folders that are dates."""
        folders = _DATE.sub("\0", self.location).rstrip("/").split("/")[:-1]
        kept = [folder for folder in folders if folder and "\0" not in folder and not folder.endswith(":")]
        return ("/".join([*kept[start:], self.base]) for start in range(len(kept), -1, -1))

    def _is_here(self, place: str | None) -> bool:
        return place is not None and _plain(place) == _plain(self.location)

    def _is_another_day(self, place: str | None) -> bool:
        return place is not None and _DATE.sub("\0", _plain(place)) == _DATE.sub("\0", _plain(self.location))

    def _is_copy(self, store: Store, past: pd.DataFrame) -> bool:
        writes = past["escritura"][past["modo"].isin(WITH_STATES)]
        try:
            return (
                bool(self.delta_id) and read_header(store, writes.iloc[-1])["identity"]["otra_tabla"] == self.delta_id
            )
        except (ErrorAlmacen, LookupError, ValueError):
            return False

    def _may_have_moved(self, store: Store, last: pd.DataFrame) -> bool:
        """The last run's place is unknown or gone, and this table has most of its columns."""
        place = last["origen"].iloc[0]
        if place is not None and (not os.path.isabs(place) or os.path.exists(re.split(r"[*?[]", place)[0])):
            return False
        table, column = self.listed_in
        earlier = set(store.rows(table, last, [column])[column].dropna())
        return not earlier or 2 * len(earlier.intersection(self.columns)) > len(earlier)


def is_base_name(name: str, location: str | None) -> bool:
    """For a result that does not tell whether its name was given."""
    return bool(location and re.search(rf"/{re.escape(name)}(\.[^/]*|/[^/]*[*?].*|/)?$", location))


def _plain(place: str) -> str:
    """The name of a catalogue's table is no path."""
    return canonical(place) if "/" in place else place.lower()


def _warn(text: str) -> None:
    warnings.warn(text, AvisoLupa, stacklevel=4)
