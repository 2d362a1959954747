"""JSON Lines, and JSON files that hold one array of records.

Arrow parses the blocks that are clean. One with a broken line or a column of mixed types goes line by line through
Python's parser, which can say where the trouble is.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as pjson

from lupa_dask.sources.files import File, each, reading
from lupa_dask.sources.json_values import joined, to_array, type_of
from lupa_dask.sources.parts import Block, Choose, OpenFile
from lupa_dask.sources.text import BLOCK_BYTES, SAMPLE_BYTES, TextFile, open_text
from lupa_dist.columns.field import UNTYPED
from lupa_dist.engine import ReadNote
from lupa_dist.engine.limits import MAX_CELL_BYTES, too_deep
from lupa_dist.engine.notes import length_note, line_note
from lupa_dist.engine.reading import ReadOptions
from lupa_dist.errors import ErrorEntrada

SURVEY_BYTES = 256 << 20
"""The columns and their types come from this much of the input."""

_DAMAGED = "it is truncated or damaged, or is not JSON Lines. Copy or export it again."
_SURVEY_WINDOWS = 32
_NOT_SPACE = re.compile(r"\S")
_ARROW_DEPTH = 100
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))


@dataclass(frozen=True)
class JsonBlock(Block):
    file: File
    text: TextFile
    is_document: bool
    """The file is an array, or its records run over several lines."""
    schema: pa.Schema
    number: int = 0
    start: int = 0
    end: int | None = None
    rows = None
    damaged = _DAMAGED

    def blocks(self) -> Iterator[bytes]:
        if self.is_document:
            yield _document_as_lines(self.text)
            return
        start = self.text.next_line(self.start) if self.start else 0
        for block in self.text.blocks(start, None if self.end is None else self.text.next_line(self.end)):
            yield block if self.text.newline == b"\n" else block.replace(b"\r", b"\n")

    def read(self, choose: Choose) -> Iterator[pa.Table | ReadNote]:
        columns, lines = choose(self.schema), 0
        for block in self.blocks():
            table = _by_arrow(block, self.schema)
            if table is None:
                records, numbers, broken = _by_python(block, self.file.name)
                misfits: dict[int, str] = {}
                struct = to_array(records, pa.struct(list(self.schema)), misfits, numbers, "")
                table = pa.Table.from_arrays(struct.flatten(), names=self.schema.names)
                for kind, found in (("lineas_ilegibles", broken), ("campos_no_leidos", sorted(misfits))):
                    if found:
                        yield line_note(kind, self.file.name, len(found), self.number, [lines + n for n in found])
            yield table.select(columns)
            lines += block.count(b"\n")
        if self.end is not None:
            yield length_note(self.file.name, self.number, lines)


def _by_arrow(block: bytes, schema: pa.Schema | None) -> pa.Table | None:
    # Arrow recurses without a bound, and takes a line of `null` for a row.
    brackets = np.frombuffer(block.translate(_STEPS, _NOT_BRACKETS), np.int8).cumsum(dtype=np.int32)
    depth = (brackets - np.minimum.accumulate(brackets)).max(initial=0)
    if depth > _ARROW_DEPTH or not re.match(rb"\s*\{", block) or b"\nnull" in block:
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


def _by_python(block: bytes, name: str) -> tuple[list[Any], list[int], list[int]]:
    """The records, the line of each, and the lines that hold none."""
    records, numbers, broken = [], [], []
    for number, line in enumerate(block.decode(errors="surrogateescape").split("\n"), 1):
        line = line.strip().removesuffix(",")
        if line in ("", "[", "]"):
            continue
        try:
            record = json.loads(line, strict=False)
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


def _document_as_lines(text: TextFile) -> bytes:
    name, data = text.file.name, b""
    for block in text.blocks():
        data += block
        if len(data) > MAX_CELL_BYTES:
            raise ErrorEntrada(
                f"{name} is a JSON document of over {MAX_CELL_BYTES >> 20} MiB, which is the limit. "
                "Write one record per line."
            )
    source, decoder, records, at = data.decode(errors="replace"), json.JSONDecoder(strict=False), [], 0
    try:
        while found := _NOT_SPACE.search(source, at):
            value, at = decoder.raw_decode(source, found.start())
            records += value if isinstance(value, list) else [value]
    except RecursionError:
        raise too_deep(name) from None
    except json.JSONDecodeError as error:
        raise ErrorEntrada(f"{name} is neither JSON Lines nor valid JSON: see line {error.lineno}. Mend it.") from None
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def _survey(file: File, options: ReadOptions, budget: int) -> tuple[JsonBlock, pa.DataType, set[str]]:
    """The file as one block, the type of its records, and the columns that start out as ISO dates."""
    with reading(file.name, _DAMAGED):
        text = open_text(file, options.codificacion)
        head = next(text.blocks(size=SAMPLE_BYTES), b"").replace(text.newline, b"\n")
        if not head.strip():
            raise ErrorEntrada(f"{file.name} is empty: it has no records. Copy or export it again.")
        records, _, broken = _by_python(head[: head.find(b"\n", 1 << 14) + 1 or None], file.name)
        whole = JsonBlock(file, text, len(broken) > len(records) and head.lstrip()[:1] in b"[{", pa.schema([]))
        spans = [] if whole.is_document or file.size <= budget else text.spans(file.size // _SURVEY_WINDOWS + 1)
        share = budget // max(1, len(spans))
        windows = [replace(whole, start=start, end=min(file.size, start + share)) for start, _ in spans]
        kind, dates = pa.struct([]), set()
        for window in windows if len(windows) > 1 else [whole]:
            for number, block in enumerate(window.blocks()):
                found, table = _type_of_block(block, file.name)
                kind = joined(kind, found)
                dates |= _dates(table) if window.start == number == 0 else set()
                if (number + 1) * BLOCK_BYTES >= budget:
                    break
    return whole, kind, dates


def _type_of_block(block: bytes, name: str) -> tuple[pa.DataType, pa.Table]:
    """The type of its records, and the first of them as a table."""
    table = _by_arrow(block, None)
    # Arrow makes floats of integers past 64 bits.
    exact = table is not None and not ("double" in str(table.schema.types) and re.search(rb"[:,\[] ?-?\d{19}", block))
    records, numbers, _ = _by_python(block[: block.find(b"\n", 1 << 16) + 1 or None] if exact else block, name)
    found = pa.struct(list(table.schema)) if table is not None and exact else type_of([{}, *records], name)
    kind = joined(found, found)
    first = to_array(records[:1000], kind, {}, numbers[:1000], "")
    return kind, pa.Table.from_arrays(first.flatten(), names=[field.name for field in kind])


def _dates(table: pa.Table) -> set[str]:
    texts = [(field.name, table.column(i)) for i, field in enumerate(table.schema) if pa.types.is_string(field.type)]
    dated = {name: pc.match_substring_regex(column.cast(pa.binary()), r"^\d{4}-\d\d-\d\d") for name, column in texts}
    return {name for name, matches in dated.items() if (pc.mean(matches).as_py() or 0) > 0.5}


def open_jsonl(files: Sequence[File], options: ReadOptions) -> list[OpenFile]:
    """The files share one schema: a key that a record lacks is null, whichever file it is in."""
    total = sum(file.size for file in files) or 1
    surveys = each(lambda file: _survey(file, options, max(SAMPLE_BYTES, SURVEY_BYTES * file.size // total)), files)
    kind = reduce(joined, (found for _, found, _ in surveys))
    if not len(kind):
        raise ErrorEntrada(f"{files[0].name} has no line that is a JSON object with fields. Check its format.")
    # JSON has no type for dates, so text is their right form.
    dates = {name for _, _, names in surveys for name in names}
    schema = pa.schema([f.with_metadata({UNTYPED: ""}) if f.name in dates and f.type == "string" else f for f in kind])
    opened = []
    for whole, _, _ in surveys:
        spans = [(0, None)] if whole.is_document else whole.text.spans(options.bytes_por_parte)
        blocks = [replace(whole, schema=schema, number=i, start=a, end=b) for i, (a, b) in enumerate(spans)]
        opened.append(OpenFile(whole.file, schema, blocks, whole.text.choices))
    return opened
