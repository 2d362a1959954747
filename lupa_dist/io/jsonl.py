"""JSON Lines, and JSON files that hold an array of records in any layout.

Arrow parses the blocks that are clean. One with a broken line or a mix of nested types goes line by line through
Python's parser, which can say where the trouble is.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json as pjson

from lupa_dist.columns.notation import Notation
from lupa_dist.engine import ReadNote
from lupa_dist.engine.limits import too_deep
from lupa_dist.engine.notes import RowLines, length_note, line_note
from lupa_dist.errors import ErrorEntrada
from lupa_dist.io.files import File, Mapper, reading
from lupa_dist.io.files import each as on_threads
from lupa_dist.io.json_maps import count_keys, entries_type, has_maps, with_entries
from lupa_dist.io.json_text import long_numbers, record_lines, with_quoted_numbers
from lupa_dist.io.json_values import (
    MAP_KEYS,
    NUMBERS,
    Fraction,
    exact_type,
    joined_records,
    leaves,
    spelled_type,
    stored_type,
    to_array,
    type_of,
)
from lupa_dist.io.kept import Kept, size_of
from lupa_dist.io.matching import aligned
from lupa_dist.io.options import ReadOptions
from lupa_dist.io.parts import Block, Choose, OpenFile
from lupa_dist.io.text import BLOCK_BYTES, SAMPLE_BYTES, TextFile, open_text
from lupa_dist.text.file_notation import file_notations

SURVEY_BYTES = 256 << 20
"""The columns and their types come from this much of the input."""

_DAMAGED = "it is truncated or damaged, or is not JSON Lines. Copy or export it again."
_SURVEY_WINDOWS = 32
_SURVEY_THREADS = 4
_ARRAY = re.compile(rb"\s*\[\s*([{\]]|null|$)")
_DECODER = json.JSONDecoder(strict=False, parse_float=Fraction)
_OWN_NUMBERS = Notation(untyped=True).with_decimal(".")
_ARROW_DEPTH = 100
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))


@dataclass(frozen=True, repr=False)
class _Parsed:
    table: pa.Table
    notes: Sequence[ReadNote] = ()
    lines: np.ndarray | None = None
    """The line of each row, where the parser tells."""


@dataclass(frozen=True)
class JsonBlock(Block):
    file: File
    text: TextFile
    is_document: bool
    """The file is an array, or its records run over several lines."""
    in_array: bool
    schema: pa.Schema
    kept: Kept
    is_surveyed: bool = False
    """The types come from all of the file."""
    number: int = 0
    start: int = 0
    end: int | None = None
    rows = None
    damaged = _DAMAGED

    def parts(self, part_bytes: int | None) -> list[JsonBlock]:
        spans = [(0, None)] if self.is_document else self.text.spans(part_bytes)
        return [replace(self, number=number, start=start, end=end) for number, (start, end) in enumerate(spans)]

    def key(self, index: int) -> tuple[object, ...]:
        """That of one of its blocks among those kept."""
        return self.file.path, self.start, self.end, index

    def blocks(self) -> Iterator[tuple[bytes, np.ndarray]]:
        """Blocks of one record a line, and the number that each of their lines has in this part of the file."""
        newline, lines = self.text.newline, 0
        if self.is_document:
            blocks = (block.replace(newline, b"\n") for block in self.text.decoded())
            yield from record_lines(blocks, self.file.name, in_array=self.in_array)
            return
        start = self.text.next_line(self.start) if self.start else 0
        for block in self.text.blocks(start, None if self.end is None else self.text.next_line(self.end)):
            first, lines = lines + 1, lines + int(np.count_nonzero(np.frombuffer(block, np.uint8) == newline[0]))
            yield block if newline == b"\n" else block.replace(newline, b"\n"), np.arange(first, lines + 1)

    def read(self, choose: Choose) -> Iterator[pa.Table | ReadNote]:
        columns, length, row_lines = choose(self.schema), 0, RowLines(self.file.name, self.number)
        for index, (block, lines) in enumerate(self.blocks()):
            parsed = self.kept.get(self.key(index))
            if parsed is None or parsed.table.schema != self.schema:
                parsed = self._parsed(block, lines)
                self.kept.put(self.key(index), parsed, size_of(parsed.table))
            table, starts = parsed.table, parsed.lines
            yield from parsed.notes
            if starts is None:
                starts = lines if len(table) == len(lines) else lines[_filled(block)]
            if len(starts) == len(table):
                yield from row_lines.on(starts)
            else:
                row_lines.rows += len(table)
            yield table.select(columns)
            length += len(lines)
        if self.end is not None:
            yield length_note(self.file.name, self.number, length)

    def _parsed(self, block: bytes, lines: np.ndarray) -> _Parsed:
        kind = pa.struct(list(self.schema))
        table = _by_arrow(block, self.schema)
        if table is None:
            table = _with_numbers_as_text(block, self.schema)
        if table is not None and (self.is_surveyed or not _is_rounded(block, kind)):
            return _Parsed(table)
        records, numbers, broken = _by_python(block, self.file.name)
        misfits: dict[int, str] = {}
        table = pa.Table.from_arrays(to_array(records, kind, misfits, numbers, "").flatten(), names=self.schema.names)
        notes = [
            line_note(note, self.file.name, len(found), self.number, lines[np.array(found) - 1].tolist())
            for note, found in (("lineas_ilegibles", broken), ("campos_no_leidos", sorted(misfits)))
            if found
        ]
        return _Parsed(table, notes, lines[np.array(numbers, np.int64) - 1])


def _filled(block: bytes) -> np.ndarray:
    """The indices of the lines that are not blank."""
    ends = np.flatnonzero(np.frombuffer(block.translate(None, b" \t\r"), np.uint8) == ord("\n"))
    return np.flatnonzero(np.diff(ends, prepend=-1) > 1)


def _by_arrow(block: bytes, schema: pa.Schema | None) -> pa.Table | None:
    if schema is not None and has_maps(kind := pa.struct(list(schema))):
        entries = with_entries(block, kind)
        table = None if entries is None else _by_arrow(entries, pa.schema(list(entries_type(kind))))
        if table is None:
            return None
        columns = [
            aligned(column.combine_chunks(), field.type) for column, field in zip(table.columns, schema, strict=True)
        ]
        return pa.Table.from_arrays(columns, schema=schema)
    # Arrow recurses without a bound, and takes a line of `null` for a row.
    brackets = np.frombuffer(block.translate(_STEPS, _NOT_BRACKETS), np.int8).cumsum(dtype=np.int32)
    depth = (brackets - np.minimum.accumulate(brackets)).max(initial=0)
    if depth > _ARROW_DEPTH or not re.match(rb"\s*\{", block) or re.search(rb"\n[ \t]*null", block):
        return None
    unexpected = "infer" if schema is None else "error"
    try:
        return pjson.read_json(
            pa.BufferReader(block),
            pjson.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pjson.ParseOptions(explicit_schema=schema, unexpected_field_behavior=unexpected),
        )
    except pa.ArrowException:
        return None


def _spelled(block: bytes, kind: pa.DataType) -> pa.Table | None:
    """The records, with each number as it is written."""
    return _by_arrow(with_quoted_numbers(block), pa.schema(list(spelled_type(kind))))


def _exact(block: bytes, kind: pa.DataType) -> pa.DataType | None:
    """A type that takes these records, changed where it would lose digits; None if Arrow cannot tell."""
    if exact_type(pa.float64(), long_numbers(block)) == pa.float64():
        return kind
    if (spelled := _spelled(block, kind)) is None:
        return None
    columns = zip(kind, spelled.columns, strict=True)
    return pa.struct([(field.name, exact_type(field.type, cells.combine_chunks())) for field, cells in columns])


def _is_rounded(block: bytes, kind: pa.DataType) -> bool:
    """Whether a number would lose digits in this type."""
    if pa.float64() not in leaves(kind):
        return False
    exact = _exact(block, kind)
    return exact is None or stored_type(exact) != stored_type(kind)


def _with_numbers_as_text(block: bytes, schema: pa.Schema) -> pa.Table | None:
    """Arrow takes no number into a text column, so all are read as text, and the other columns are cast back."""
    kind = pa.struct(list(schema))
    table = _spelled(block, kind) if pa.string() in leaves(kind) else None
    try:
        return None if table is None else table.cast(schema)
    except pa.ArrowException:
        return None


def _by_python(block: bytes, name: str) -> tuple[list[Any], list[int], list[int]]:
    """The records, the line of each, and the lines that hold none."""
    records, numbers, broken = [], [], []
    for number, line in enumerate(block.decode(errors="surrogateescape").split("\n"), 1):
        line = line.strip().removesuffix(",")
        if line in ("", "[", "]"):
            continue
        try:
            record = _DECODER.decode(line)
        except RecursionError:
            raise too_deep(name) from None
        except ValueError:
            record = None
        if isinstance(record, dict):
            records.append(record)
            numbers.append(number)
        else:
            broken.append(number)
    return records, numbers, broken


def _whole_file(file: File, options: ReadOptions, kept: Kept, share: float) -> JsonBlock:
    text = open_text(file, options.codificacion, share)
    start = next(text.decoded(size=SAMPLE_BYTES)).lstrip()
    if _ARRAY.match(start):
        return JsonBlock(file, text, True, True, pa.schema([]), kept)
    head = next(text.blocks(size=SAMPLE_BYTES), b"").replace(text.newline, b"\n")
    if not head.strip():
        raise ErrorEntrada(f"{file.name} is empty: it has no records. Copy or export it again.")
    records, _, broken = _by_python(head[: head.find(b"\n", 1 << 14) + 1 or None], file.name)
    is_document = len(broken) > len(records) and start[:1] in b"[{"
    in_array = start[:1] == b"[" and (is_document or head.rstrip().endswith((b"]", b",")))
    return JsonBlock(file, text, is_document or in_array, in_array, pa.schema([]), kept)


def _survey(
    file: File, options: ReadOptions, share: float, kept: Kept, threads: int
) -> tuple[JsonBlock, pa.DataType, dict[str, Notation]]:
    """The file as one block, the type of its records, and the notation of their text."""
    with reading(file.name, _DAMAGED):
        whole = _whole_file(file, options, kept, share)
        text, budget = whole.text, max(SAMPLE_BYTES, math.ceil(SURVEY_BYTES * share))
        spans = [] if whole.is_document or file.size <= budget else text.spans(file.size // _SURVEY_WINDOWS + 1)
        span_bytes = budget // max(1, len(spans))
        windows = [replace(whole, start=start, end=min(file.size, start + span_bytes)) for start, _ in spans]
        blocks = (
            (window.key(index), block)
            for window in (windows if len(windows) > 1 else whole.parts(None))
            for index, (block, _) in enumerate(window.blocks())
        )
        kind, first, size = pa.struct([]), b"", 0
        while wave := dict(islice(blocks, threads)):
            if not first:
                block = next(iter(wave.values()))
                first = block[: block.find(b"\n", SAMPLE_BYTES) + 1 or None]
                kind = _type_of_block(first, kind, file.name)[0] if len(first) < len(block) else kind
            typed = on_threads(partial(_type_of_block, known=kind, name=file.name), list(wave.values()))
            for key, block, (found, table) in zip(wave, wave.values(), typed, strict=True):
                if len(windows) < 2 and size >= max(budget, BLOCK_BYTES):
                    return whole, kind, _notations(first, kind, file.name, whole_file=False)
                kind, size = joined_records(kind, found), size + len(block)
                if table is not None and len(windows) < 2:
                    kept.put(key, _Parsed(table), size_of(table))
        notations = _notations(first, kind, file.name, whole_file=len(first) == size and not spans)
        return replace(whole, is_surveyed=len(windows) < 2), kind, notations


def _type_of_block(block: bytes, known: pa.DataType, name: str) -> tuple[pa.DataType, pa.Table | None]:
    """The type of its records; and the records themselves, if they are of the type known so far."""
    kind = stored_type(known)
    table = _by_arrow(block, pa.schema(list(kind))) if len(kind) else None
    if table is None:
        # Arrow would give each key of a map a column as long as the block.
        inferred = None if has_maps(known) or count_keys(block) > MAP_KEYS else _by_arrow(block, None)
        kind = None if inferred is None else joined_records(pa.struct(list(inferred.schema)), pa.struct([]))
    exact = None if kind is None else _exact(block, kind)
    return type_of([{}, *_by_python(block, name)[0]], name) if exact is None else exact, table


def _notations(first: bytes, kind: pa.DataType, name: str, *, whole_file: bool) -> dict[str, Notation]:
    """How each text column is written, by the first lines of the file."""
    texts = pa.struct([field for field in kind if pa.string() in leaves(field.type)])
    if not len(texts):
        return {}
    table = _with_numbers_as_text(first, pa.schema(list(stored_type(kind))))
    names = [field.name for field in texts]
    if table is None:
        records, numbers, _ = _by_python(first, name)
        table = pa.Table.from_arrays(to_array(records, stored_type(texts), {}, numbers, "").flatten(), names=names)
    found = [(field.name, cells) for field in texts for cells in _text_columns(table[field.name], field.type)]
    cells = pa.table({str(i): cells for i, (_, cells) in enumerate(found)})
    notations: dict[str, list[Notation]] = {}
    for (holder, _), notation in zip(found, file_notations(cells, None, whole_file=whole_file), strict=True):
        notations.setdefault(holder, []).append(notation)
    return {holder: _shared(own) if kind.field(holder).type.num_fields else own[0] for holder, own in notations.items()}


def _text_columns(cells: pa.ChunkedArray, kind: pa.DataType) -> list[pa.ChunkedArray]:
    if not pa.types.is_struct(kind):
        return [cells] if kind == pa.string() else []
    return [
        each for field, inner in zip(kind, cells.flatten(), strict=True) for each in _text_columns(inner, field.type)
    ]


def _shared(fields: list[Notation]) -> Notation:
    """The fields of a struct have one notation. Each may have its own marks, so it gives the order of dates alone."""
    orders = {each.order for each in fields}
    return Notation(untyped=True, order=orders.pop() if len(orders) == 1 else "")


def _described(field: pa.Field, notations: dict[str, Notation]) -> pa.Field:
    """JSON has no type for dates or exact decimals, so its text is read as a CSV file's."""
    kinds, stored = set(leaves(field.type)), field.with_type(stored_type(field.type))
    if NUMBERS in kinds:
        return replace(_OWN_NUMBERS, numeric=pa.string() not in kinds).on(stored)
    if kinds != {pa.string()}:
        return Notation(printed=pa.float64() in kinds, order=notations.get(field.name, Notation()).order).on(stored)
    return notations.get(field.name, Notation(untyped=True, doubts=".,/" * pa.types.is_nested(field.type))).on(stored)


def open_jsonl(files: Sequence[File], options: ReadOptions, each: Mapper, kept: Kept, threads: int) -> list[OpenFile]:
    """The files share their columns: a key that a record lacks is null, whichever file it is in."""
    total = sum(file.size for file in files) or 1
    at_once = max(1, min(_SURVEY_THREADS, threads // len(files)))
    surveys = each(lambda file: _survey(file, options, file.size / total, kept, at_once), files)
    kind = reduce(joined_records, (found for _, found, _ in surveys))
    if not len(kind):
        raise ErrorEntrada(f"{files[0].name} has no records: it holds no JSON object with fields. Check its format.")
    opened = []
    for whole, _, notations in surveys:
        schema = pa.schema([_described(field, notations) for field in kind])
        blocks = replace(whole, schema=schema).parts(options.bytes_por_parte)
        opened.append(OpenFile(whole.file, schema, blocks, whole.text.choices, whole.text.notes))
    return opened
