"""Runs that write to Delta. Links are committed batch by batch, so an interrupted run resumes where it stopped.

Every row that is written carries `corrida`, a digest of the input and the options. The tables are their own record of
progress, so no marker can disagree with them. They hold row names and distances, and no compared text.
"""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.columns.hashing import HASH_VERSION
from lupa_dist.duplicates.fields.matcher import PROBABILITY, WEIGHT
from lupa_dist.duplicates.links import link_schema
from lupa_dist.duplicates.options import OutputOptions
from lupa_dist.duplicates.search import Search
from lupa_dist.duplicates.tables import Side, beside
from lupa_dist.engine import Table, WriteMode
from lupa_dist.errors import ErrorAlmacen
from lupa_dist.planner import Chunk, Planner, Scan
from lupa_dist.version import __version__

FORMAT_VERSION = 1

Reopen = Callable[[str], Table | None]
"""Opens the Delta table at a place, on the engine of the input; None if there is none."""

Commit = Callable[[Table, str, WriteMode], None]

_MOST_BATCHES = 64
_STORED = {
    "first_1": "fila_1",
    "first_2": "fila_2",
    "distance": "distancia",
    "rows_1": "n_filas_1",
    "rows_2": "n_filas_2",
    "compared": "n_candidatos",
    "compared_rows": "n_pares_comparados",
}
_DECISIVE = {"metodo", "umbral", "p", "semilla", "lsh_bandas", "lsh_filas", "lsh_q", "lsh_ventana", "lsh_max_cubeta"}
_COLUMNS = {
    "destino_pares": ["fila_1", "fila_2", "distancia", "tipo_par", "corrida"],
    "destino_grupos": ["fila", "grupo", "corrida"],
    "directorio_lotes": [*_STORED.values(), "corrida", "lote"],
}


@dataclass(frozen=True)
class WrittenRuns:
    """Which runs wrote to a table, and the last batch in it."""

    runs: frozenset[str] = frozenset()
    batch: int = -1

    def merge(self, other: WrittenRuns) -> WrittenRuns:
        return WrittenRuns(frozenset(sorted(self.runs | other.runs)[:2]), max(self.batch, other.batch))


@dataclass(frozen=True)
class FindWrittenRuns(Scan[WrittenRuns]):
    read: tuple[int, ...]
    """The positions of `corrida` and, if there is one, of `lote`."""

    @property
    def columns(self) -> tuple[int, ...]:
        return self.read

    def of(self, chunk: Chunk) -> WrittenRuns:
        runs, *batches = chunk.select(self.read).columns
        last = pc.max(batches[0]).as_py() if batches and len(chunk) else -1
        return WrittenRuns(frozenset(map(str, runs.unique().to_pylist())), last)


class Writer:
    """Writes a run's Delta tables. It checks all their places first, so that a refusal comes before any work."""

    def __init__(self, search: Search, options: OutputOptions, reopen: Reopen, commit: Commit) -> None:
        self.search, self.options, self.reopen, self.commit = search, options, reopen, commit
        self.batches = min(_MOST_BATCHES, max(1, math.ceil(search.taken.census.values / options.tamano_lote)))
        facts: list[object] = [
            FORMAT_VERSION,
            HASH_VERSION,
            search.extent.checksum,
            search.lsh,
            search.subject.cut,
            self.batches,
        ]
        # Another release may learn other weights.
        facts += [__version__] if search.by_field else []
        digest = hashlib.sha256(json.dumps([*facts, search.options.model_dump(include=_DECISIVE)]).encode())
        self.run = f"v{FORMAT_VERSION}-{digest.hexdigest()[:16]}"
        places = options.destino_pares, options.destino_grupos, options.checkpoint
        self.places = {option: place for option, place in zip(_COLUMNS, places, strict=True) if place}
        self.held = {option: self._inspect(option, place) for option, place in self.places.items()}
        own = self.held["directorio_lotes"]
        self.resumed = own.batch + 1 if own and own.runs == {self.run} else 0

    def _inspect(self, option: str, place: str) -> WrittenRuns | None:
        table = self.reopen(place)
        if table is None:
            return None
        names = table.schema.names
        if [name for name in names if not name.startswith((PROBABILITY, WEIGHT))] != _COLUMNS[option]:
            raise ErrorAlmacen(f"Option {option!r}: that place holds a table of another kind. Choose another place.")
        held: WrittenRuns = Planner(table).measure(FindWrittenRuns(tuple(range(names.index("corrida"), len(names)))))[0]
        if held.runs - {self.run} and not self.options.sobrescribir:
            raise ErrorAlmacen(
                f"Option {option!r}: that table comes from other data or options. Choose another place, or replace it "
                "with sobrescribir=True."
            )
        return held

    def _mode(self, option: str) -> WriteMode:
        return "overwrite" if self.held[option] else "error"

    def links(self) -> Table:
        """Compare what is not yet in the table of batches, and give all its links, without their texts."""
        place = self.places["directorio_lotes"]
        names = _STORED | {field.name: field.name for field in self.search.linker.sieve.details}
        for batch in range(self.resumed, self.batches):
            links = self.search.links(batch, self.batches)
            stored = _renamed(links, names)
            mode = "append" if batch else self._mode("directorio_lotes")
            self.commit(_stamped(stored, corrida=self.run, lote=batch), place, mode)
            self.search.planner.passes += 1
        table = self.reopen(place)
        if table is None:
            raise ErrorAlmacen("The table of batches was written but cannot be read. Check that its place is shared.")
        return _renamed(table, {stored: name for name, stored in names.items()})

    def with_texts(self, links: Table) -> Table:
        """Stored links in the full schema, which the summary needs to break ties."""
        values = self.search.values()
        full = link_schema(values.schema, self.search.linker.sieve.details)
        half = pa.schema([field for field in full if field.name not in ("id_2", "text_2")])
        links = beside(Side(links, "first_1"), Side(values, "first"), partial(_described, 1), half)
        return beside(Side(links, "first_2"), Side(values, "first"), partial(_described, 2), full)

    def write(self, option: str, table: Callable[[], Table]) -> None:
        """Write a destination, if it was asked for and this same run has not written it already."""
        if option in self.places and (self.held[option] or WrittenRuns()).runs != {self.run}:
            self.commit(_stamped(table(), corrida=self.run), self.places[option], self._mode(option))
            self.search.planner.passes += 1


def _renamed(table: Table, names: dict[str, str]) -> Table:
    schema = pa.schema([table.schema.field(old).with_name(new) for old, new in names.items()])
    return table.transform(iter, schema, [table.schema.get_field_index(old) for old in names])


def _stamped(table: Table, **constants: object) -> Table:
    added = [pa.field(name, pa.scalar(value).type) for name, value in constants.items()]
    return table.transform(partial(_with_constants, constants), pa.schema([*table.schema, *added]))


def _with_constants(constants: dict[str, object], tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        for name, value in constants.items():
            table = table.append_column(name, pa.repeat(value, len(table)))
        yield table


def _described(end: int, links: pl.DataFrame, values: pl.DataFrame) -> Iterator[pl.DataFrame]:
    yield links.join(values.select(pl.col("first", "id", "text").name.suffix(f"_{end}")), f"first_{end}", how="left")
