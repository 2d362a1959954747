"""Where a cleanup writes: refusing the source and what is already there, and picking the writer."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from lupa_dist.backends.protocol import Backend
from lupa_dist.engine import Table, WriteMode
from lupa_dist.errors import ErrorAlmacen
from lupa_dist.io.exporting import check_file, file_format, write_file
from lupa_dist.io.places import canonical, is_inside, overlap
from lupa_dist.io.storage import Storage, shown
from lupa_dist.io.table_formats import MARKERS


@dataclass(frozen=True, repr=False)
class Destinations:
    places: Mapping[str, str]
    """By the option that named it."""
    overwrite: bool
    storage: Storage
    guard_formulas: bool
    backend: Backend

    @property
    def mode(self) -> WriteMode:
        return "overwrite" if self.overwrite else "error"

    def check(self, table: Table, data: Any) -> None:
        """Before any row is read."""
        sources = source_places(table, data, self.backend) if self.places else set()
        wanted = {option: self._forms(place) for option, place in self.places.items()}
        for option, place in self.places.items():
            is_alias = self.overwrite and not file_format(place) and self.backend.is_one_of(place, sources)
            if is_alias or any(overlap(form, canonical(source)) for form in wanted[option] for source in sources):
                raise ErrorAlmacen(
                    f"Option {option!r}: that place is the source, lies inside it or holds it. "
                    "The input is never changed, so choose another place."
                )
        for (one, first), (other, second) in combinations(wanted.items(), 2):
            if any(overlap(left, right) for left in first for right in second):
                raise ErrorAlmacen(f"Options {one!r} and {other!r} name one place. Give each its own.")
        for option, place in self.places.items():
            for form in [place] if file_format(place) else self.backend.qualified(place)[-1:]:
                refuse_foreign_table(form, f"Option {option!r}: that place", self.backend, self.storage)
            if file_format(place):
                check_file(place, self.overwrite, self.storage)
            else:
                self.backend.check_place(place, self.mode, self.storage)

    def _forms(self, place: str) -> list[str]:
        """Python writes single files, and the engine writes tables."""
        return [canonical(each) for each in ([place] if file_format(place) else self.backend.qualified(place))]

    def write(self, option: str, table: Any) -> int:
        """Gives the CSV cells that were kept from being read as formulas."""
        place = self.places[option]
        if file_format(place):
            return write_file(table, place, self.overwrite, self.storage, self.guard_formulas)
        self.backend.write(table, place, self.mode, self.storage)
        return 0


def source_places(table: Table, data: Any, backend: Backend) -> set[str]:
    """What is known of where the input is stored. A file called `part...` stands for its table's folder."""
    files = (re.sub(r"(/[^/=]+=[^/]*)*/part[-.]\d[^/]*$", "", file) for file in backend.files_of(table, data))
    origin = table.origin
    # An Iceberg table may list files outside its folder.
    is_folder = origin.location and not re.search(r"[*?[]", origin.location) and origin.kind != "iceberg"
    return set(filter(None, (origin.location, *files, *(() if is_folder else (part.file for part in origin.parts)))))


def refuse_foreign_table(place: str, what: str, backend: Backend, storage: Storage) -> None:
    """For a table in a format that is never written here, whether or not it is the input."""
    if table := backend.table_around(place, [name for name in MARKERS if name != "Delta"], storage):
        raise ErrorAlmacen(
            f"{what} is inside the {table.format} table {shown(table.path)}, whose upkeep may delete files that it "
            "does not know. Choose another place."
        )


def refuse_inside(place: str, what: str, table: Table, data: Any, backend: Backend) -> None:
    """For a folder in which the engine will make tables of its own."""
    sources = [canonical(each) for each in source_places(table, data, backend)]
    if any(is_inside(canonical(form), source) for form in backend.qualified(place) for source in sources):
        raise ErrorAlmacen(f"{what} would be inside the input, which is never changed. Put it elsewhere.")
