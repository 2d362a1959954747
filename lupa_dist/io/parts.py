"""From blocks of files, in any format, to the parts of one table."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import even_spans
from lupa_dist.columns.notation import Notation
from lupa_dist.engine import Condition, Origin, Part, ReadNote, Source
from lupa_dist.engine.limits import check_cells
from lupa_dist.io.files import File, reading
from lupa_dist.io.matching import aligned, is_text, keys, places, plain_type, united

Choose = Callable[[pa.Schema], list[int]]
"""Given the columns that a file holds, the positions of those to read: ascending, and at least one."""

Bounds = tuple[Any, Any]
"""The least and the greatest value of a column in some rows."""

_NAMES_SHOWN = 20
_RUNS_A_SLOT = 4
_RUN_BYTES = 8 << 20


class Block(ABC):
    """Consecutive rows of one file."""

    file: File
    rows: int | None
    damaged = "it is damaged."
    """What to say when the library that reads it fails."""

    @abstractmethod
    def read(self, choose: Choose) -> Iterator[pa.Table | ReadNote]: ...

    def may_match(self, conditions: Sequence[Condition], schema: pa.Schema) -> bool:
        return True


@dataclass(frozen=True)
class OpenFile:
    """A file whose columns and blocks are known."""

    file: File
    schema: pa.Schema
    blocks: Sequence[Block]
    reading: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[ReadNote, ...] = ()


@dataclass(repr=False)
class FilePart(Part):
    """A block with the table's columns: its own, the constants of its partition, and null for the rest."""

    block: Block
    schema: pa.Schema
    constants: Mapping[int, Any] = field(default_factory=dict)
    notes: tuple[ReadNote, ...] = ()

    def __post_init__(self) -> None:
        self.rows, self.file = self.block.rows, self.block.file.name
        self.guarded = self.block.file.stamp is not None

    def read(self, columns: Sequence[int]) -> Iterator[pa.Table | ReadNote]:
        yield from self.notes
        fields = list(self.schema)
        slots: dict[int, int] = {}

        def choose(stored: pa.Schema) -> list[int]:
            found = places(fields, list(stored))
            wanted = {i: place for i in columns if i not in self.constants and (place := found[i]) is not None}
            order = {place: slot for slot, place in enumerate(sorted(set(wanted.values())))}
            slots.update({i: order[place] for i, place in wanted.items()})
            return list(order) or [0]

        names = [fields[i].name for i in columns]
        with reading(self.block.file.name, self.block.damaged), self.block.file.unchanged():
            for piece in self.block.read(choose):
                if isinstance(piece, pa.Table):
                    arrays = [self._column(piece, slots.get(i), i, fields[i].type) for i in columns]
                    piece = pa.Table.from_arrays(arrays, names=names)
                    check_cells(piece, self.block.file.name)
                yield piece

    def _column(self, table: pa.Table, slot: int | None, column: int, kind: pa.DataType) -> Any:
        if slot is None:
            value = self.constants.get(column)
            if value is None:
                return pa.nulls(table.num_rows, plain_type(kind))
            if is_text(kind):
                return pa.DictionaryArray.from_arrays(np.zeros(table.num_rows, np.int32), pa.array([value]))
            return pa.repeat(pa.scalar(value, plain_type(kind)), table.num_rows)
        stored = table.column(slot)
        if kind.num_fields == 0 and (stored.type == kind or (is_text(kind) and pa.types.is_dictionary(stored.type))):
            return stored
        return pa.chunked_array([aligned(chunk, kind) for chunk in stored.chunks], plain_type(kind))

    def may_match(self, conditions: Sequence[Condition]) -> bool:
        for condition in conditions:
            if condition.column in self.constants:
                value = self.constants[condition.column]
                if value is None or not may_hold(condition, self.schema.field(condition.column), (value, value)):
                    return False
        others = [condition for condition in conditions if condition.column not in self.constants]
        with reading(self.block.file.name, self.block.damaged):
            return not others or self.block.may_match(others, self.schema)


class FileSource(Source):
    """A source whose parts are blocks of files, so that their size is known."""

    def runs(self, slots: int) -> list[list[int]]:
        """A run has a fixed cost, so small files make few runs however many they are."""
        runs = super().runs(slots)
        sizes = np.array([part.block.file.size if isinstance(part, FilePart) else 0 for part in self.parts])
        loads = np.array([1 + min(_RUN_BYTES, sizes[run].sum()) for run in runs])
        count = max(slots * _RUNS_A_SLOT, -(-int(loads.sum()) // _RUN_BYTES))
        if count >= len(runs):
            return runs
        return [[part for i in span for part in runs[i]] for span in even_spans(loads, count)]

    def _keeping(self, keep: Sequence[bool]) -> Source:
        kept = super()._keeping(keep)
        return FileSource(kept.schema, kept.parts, kept.origin)


def may_hold(condition: Condition, column: pa.Field, bounds: Bounds) -> bool:
    """Whether a value within the bounds may meet the condition.

    Only like is compared with like, and never floats, whose bounds leave NaN out.
    """
    low, high = bounds
    if condition.operator == "within":
        sides = (
            [Condition(condition.column, ">=", (a,)), Condition(condition.column, "<=", (b,))]
            for a, b in condition.values
        )
        return any(all(may_hold(each, column, bounds) for each in pair) for pair in sides)
    kinds = {type(value) for value in (low, high, *condition.values)}
    if len(kinds) > 1 or low is None or isinstance(low, float):
        return True
    try:
        if condition.operator in ("=", "in"):
            return any(low <= value <= high for value in condition.values)
        value = condition.values[0]
        return bool({"<": low < value, "<=": low <= value, ">": high > value, ">=": high >= value}[condition.operator])
    except TypeError:
        return True


def assemble(opened: Sequence[OpenFile], origin: Origin, notes: Sequence[ReadNote] = ()) -> Source:
    """One table of all the files, with their `key=value` folders as further columns."""
    schema = united([(each.file.name, each.schema) for each in opened])
    stored = keys(schema.names)
    constants: list[dict[int, Any]] = [{} for _ in opened]
    for name in dict.fromkeys(key for each in opened for key in each.file.partition if (key, 0) not in stored):
        values = _typed([each.file.partition.get(name) for each in opened])
        for held, value in zip(constants, values.to_pylist(), strict=True):
            held[len(schema)] = value
        schema = schema.append(Notation(untyped=is_text(values.type)).on(pa.field(name, values.type)))
    parts: list[Part] = []
    pending = list(notes)
    for each, held in zip(opened, constants, strict=True):
        pending += each.notes
        if len(each.schema) < len(stored):
            present = set(keys(each.schema.names))
            absent = [key[0] for key in stored if key not in present]
            detail = {"columnas_ausentes": absent[:_NAMES_SHOWN], "n_columnas_ausentes": len(absent)}
            pending.append(ReadNote("encabezados_distintos", each.file.name, 1, detail))
        elif each.schema.names != [key[0] for key in stored]:
            pending.append(ReadNote("columnas_en_otro_orden", each.file.name, 1))
        for block in each.blocks:
            parts.append(FilePart(block, schema, held, tuple(pending)))
            pending = []
    return FileSource(schema, parts, origin)


def _typed(values: list[str | None]) -> pa.Array:
    """Folder values as integers or dates, if writing those gives the same text back: `007` stays text."""
    text = pa.array(values, pa.string())
    for kind in (pa.int64(), pa.date32()):
        try:
            typed = text.cast(kind)
        except pa.ArrowException:
            continue
        if typed.cast(pa.string()).equals(text):
            return typed
    return text
