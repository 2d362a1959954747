"""CSV files. A large one is read in blocks at once, each from the first record after its offset."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from lupa_dist.engine import ReadNote
from lupa_dist.engine.limits import MAX_CELL_BYTES
from lupa_dist.engine.notes import LINES_KEPT, RowLines, length_note, line_note
from lupa_dist.engine.threads import alone
from lupa_dist.errors import ErrorEntrada
from lupa_dist.io.dialects import find_dialect
from lupa_dist.io.files import File, reading
from lupa_dist.io.footers import footer_of
from lupa_dist.io.kept import Kept, size_of
from lupa_dist.io.layout import FileLayout, find_layout
from lupa_dist.io.options import ReadOptions
from lupa_dist.io.parts import Block, Choose, OpenFile
from lupa_dist.io.records import NO_SEPARATOR, Dialect, Records, parse
from lupa_dist.io.stray_quotes import swallowed_lines
from lupa_dist.io.text import BLOCK_BYTES, PART_BYTES, SAMPLE_BYTES, TextFile, open_text

_DAMAGED = "it is truncated or damaged, or is not in the encoding taken. Copy it again, or pass codificacion=."
_SAMPLE_LINES = 50
_SHORT_BYTES = 1 << 17
_WINDOWS = (SAMPLE_BYTES, 4 << 20, MAX_CELL_BYTES)
_TAIL_BYTES = 1 << 20
_PADDED_CELLS = 1 << 24
_BLANKS = b" \t\x1a\r\n"


@dataclass(frozen=True)
class CsvBlock(Block):
    file: File
    text: TextFile
    layout: FileLayout
    kept: Kept
    number: int
    start: int
    end: int | None
    is_by_lines: bool = False
    """Every line of the file is known to start a record."""
    rows = None
    damaged = _DAMAGED

    def read(self, choose: Choose) -> Iterator[pa.Table | ReadNote]:
        columns, key = choose(schema_of(self.layout)), (self.file.path, self.number)
        slots, held = self.kept.get(key) or (None, ())
        if slots and all(column in slots for column in columns):
            wanted = [slots[column] for column in columns]
            yield from (piece.select(wanted) if isinstance(piece, pa.Table) else piece for piece in held)
            return
        pieces: list[pa.Table | ReadNote] = []
        size, fits = 0, True
        for piece in self._parsed(columns):
            size += size_of(piece)
            # The room is taken as the pieces come, and they are offered once all are there.
            if fits := fits and self.kept.put(key, None, size):
                pieces.append(piece)
            else:
                pieces.clear()
            yield piece
        if fits:
            self.kept.put(key, ({column: slot for slot, column in enumerate(columns)}, pieces), size)

    def _parsed(self, columns: Sequence[int]) -> Iterator[pa.Table | ReadNote]:
        start = self._boundary(self.start) if self.start else 0
        end = None if self.end is None else self._boundary(self.end)
        cells = CellReader(self.file.name, self.layout, columns, self.number, self.text.blocks)
        # Each column of a block has a fixed cost, so a wide file is read in larger blocks.
        size = min(4 * BLOCK_BYTES, max(BLOCK_BYTES, self.layout.width << 14))
        yield from cells.read(self.text.blocks(start, end, size), is_last=end is None)
        if end is not None:
            yield length_note(self.file.name, self.number, cells.lines)

    def _boundary(self, offset: int) -> int:
        """The start of a record near `offset`, on which the blocks at either side agree.

        A line may start inside a quoted cell. The text after it is read both ways, and the way that makes more
        sense is taken. The block before knows the truth when it gets there, and refuses a wrong guess.
        """
        start, dialect = self.text.next_line(offset), self.layout.dialect
        quote = dialect.quote.encode()
        for size in _WINDOWS if quote and not self.is_by_lines else ():
            lines = dialect.standard(next(self.text.raw(start, None, size), b""))
            lines = lines[: lines.rfind(dialect.newline) + 1] if len(lines) == size else lines
            outside, inside = (Records(mark + lines + dialect.newline, dialect) for mark in (b"", quote + b"x"))
            if len(inside) and self._faults(inside, 1) < self._faults(outside, 0):
                return start + lines.find(dialect.newline, int(inside.ends[0]) - 2) + 1
            if len(inside) or (outside.widths > 1).mean() > 0.9 or (outside.widths == self.layout.width).mean() > 0.5:
                break
        return start

    def _faults(self, records: Records, first: int) -> int:
        """Quotes in the middle of cells, and records of the wrong width."""
        quotes = records.find(ord(records.dialect.quote))
        bare = records.outside(np.setdiff1d(quotes[records.bytes[quotes - 1] != records.bytes[quotes]], records.edges))
        bare = bare[records.bytes[bare + 1] != records.bytes[bare]]
        ragged = (records.widths != self.layout.width) & ~records.blank
        unclosed = len(records.edges) % 2
        return len(records.stray) + len(bare) + int(ragged[first:].sum()) + unclosed


class CellReader:
    """Makes tables of blocks of CSV, and notes of the lines that do not fit.

    Blank rows and the footer are left out. A short row is padded with nulls and a long one is cut, so every row
    keeps its place. `whole` gives the blocks of the whole file again, for checking a row of totals.
    """

    def __init__(
        self,
        name: str,
        layout: FileLayout,
        columns: Sequence[int],
        number: int = 0,
        whole: Callable[[], Iterable[bytes]] = tuple,
    ) -> None:
        self.name, self.layout, self.number, self.whole = name, layout, number, whole
        self.columns = [layout.margin + column for column in columns]
        self.lines = 0 if number else layout.skipped_lines
        self.row_lines = RowLines(name, number)

    def read(self, blocks: Iterable[bytes], *, is_last: bool = True) -> Iterator[pa.Table | ReadNote]:
        dialect = self.layout.dialect
        skip = 0 if self.number else self.layout.skipped_bytes
        for kind, lines in () if self.number else self.layout.noted_lines.items():
            yield line_note(kind, self.name, len(lines), 0, lines)
        held = b""
        for data, is_final in _with_long_tail(blocks, dialect):
            data, skip = held + dialect.standard(data[skip:]), max(0, skip - len(data))
            records = Records(data, dialect)
            held = data[records.whole :]
            if held and (is_final or len(held) > MAX_CELL_BYTES):
                raise self._unclosed(records, is_last or not is_final)
            yield from self._pieces(records, is_last and is_final)
            self.lines += records.whole_lines

    def _pieces(self, records: Records, is_end: bool) -> Iterator[pa.Table | ReadNote]:
        layout = self.layout
        blank = records.blank
        if len(layout.names) == 1:
            # An empty line is a null cell of the only column, unless no value comes after it.
            blank = np.logical_and.accumulate(blank[::-1])[::-1] & is_end
        keep = ~blank
        footer = (
            footer_of(records, layout, lambda columns: self._cells(records, columns))
            if is_end
            else np.zeros(0, np.int64)
        )
        keep[footer] = False
        if blank.any():
            before_data = np.logical_or.accumulate(keep[::-1])[::-1] | (not is_end)
            valueless = blank & before_data & (records.widths > 1)
            yield from self._note("filas_sin_valores", records, records.starts[valueless])
            yield from self._note("filas_vacias", records, records.starts[blank & ~valueless])
        yield from self._note("filas_absorbidas", records, swallowed_lines(records, layout.width))
        yield from self._note("pie", records, records.starts[footer])
        yield from self._note("comillas_sueltas", records, records.stray[records.stray < records.whole])
        if keep.all() and len(records) == records.whole_lines:
            yield from self.row_lines.consecutive(self.lines + 1, len(records))
        else:
            yield from self.row_lines.on(self.lines + records.lines(records.starts[keep]))
        if keep.all() and len(keep) and not (layout.margin or layout.dialect.spaced):
            try:
                table = parse(pa.py_buffer(records.data)[: records.whole], layout.dialect, layout.width, self.columns)
            except pa.ArrowInvalid:
                table = None
            if table is not None and len(table) == len(records):
                yield table
                return
        long = records.has_content(records.end_of_cell(layout.width), records.ends)
        if layout.margin:
            long |= records.has_content(records.starts, records.end_of_cell(layout.margin))
        yield from self._note("filas_cortas", records, records.starts[keep & (records.widths < layout.width)])
        yield from self._note("filas_largas", records, records.starts[keep & long])
        kept = np.flatnonzero(keep)
        step = max(1, _PADDED_CELLS // layout.width)
        for start in range(0, len(kept), step):
            squared = records.squared(kept[start : start + step], layout.width)
            yield parse(squared, layout.dialect, layout.width, self.columns)

    def _cells(self, last: Records, columns: Sequence[int]) -> Iterator[pa.Table]:
        """Some columns in all the rows of the file, whose last records are at hand."""
        reader = CellReader(self.name, replace(self.layout, footer_rows=0), columns)
        is_all = not self.number and self.lines == self.layout.skipped_lines
        pieces = reader._pieces(last, is_end=True) if is_all else reader.read(self.whole())
        return (piece for piece in pieces if isinstance(piece, pa.Table))

    def _note(self, kind: str, records: Records, positions: np.ndarray) -> Iterator[ReadNote]:
        if len(positions):
            lines = self.lines + records.lines(positions[:LINES_KEPT])
            yield line_note(kind, self.name, len(positions), self.number, lines.tolist())

    def _unclosed(self, records: Records, is_certain: bool) -> ErrorEntrada:
        line = self.lines + int(records.lines(records.edges[-1:])[0])
        where = "" if self.number else f" on line {line}"
        limit = f" within {MAX_CELL_BYTES >> 20} MiB, the limit for a row" if len(records.data) > MAX_CELL_BYTES else ""
        if is_certain and not self.number:
            remedy = 'Mend that line, or pass comillas="ninguna" if quotes are plain text in this file.'
        else:
            remedy = "Pass bytes_por_parte=0 to read the file in one piece, which settles it or names the line."
        return ErrorEntrada(f"{self.name} has a quote{where} that does not close{limit}. {remedy}")


def _without_blank_end(data: bytes, dialect: Dialect) -> bytes:
    return data.rstrip(_BLANKS + dialect.separator.encode())


def _with_long_tail(blocks: Iterable[bytes], dialect: Dialect) -> Iterator[tuple[bytes, bool]]:
    """Each block and whether it is the last, which is made long enough to hold the last rows and a footer whole."""
    held, content = b"", re.compile(b"[^%s]" % re.escape(_BLANKS + dialect.separator.encode()))
    for block in blocks:
        if held and (content.search(block, _TAIL_BYTES - 1) or len(held) > MAX_CELL_BYTES):
            yield held, False
            held = b""
        held += block
    yield held, True


def schema_of(layout: FileLayout) -> pa.Schema:
    pairs = zip(layout.names, layout.notations, strict=True)
    return pa.schema([notation.on(pa.field(name, pa.string())) for name, notation in pairs])


def sample_of(blocks: Iterable[bytes], dialect: Dialect, options: ReadOptions) -> tuple[bytes, bool]:
    """The first lines, enough to find the header however wide the file is; and whether they are all."""
    sample, lines = b"", _SAMPLE_LINES + (options.linea_encabezado or 0)
    for block in filter(None, blocks):
        is_enough = len(sample) > SAMPLE_BYTES // 2 and sample.count(dialect.newline) > lines
        if is_enough or len(sample) > MAX_CELL_BYTES:
            return sample, False
        sample += block
    return sample, True


def _content_end(text: TextFile, dialect: Dialect) -> int:
    """Where the blank rows that end a file start."""
    for start in reversed(range(0, text.file.size, _TAIL_BYTES)):
        if content := _without_blank_end(next(text.raw(start, None, _TAIL_BYTES)), dialect):
            return start + len(content)
    return 0


def _has_a_record_a_line(text: TextFile, dialect: Dialect) -> bool:
    """Whether no quoted cell holds a line end."""
    for block in text.blocks(size=SAMPLE_BYTES) if dialect.quote else ():
        if dialect.quote.encode() in block:
            records = Records(dialect.standard(block), dialect)
            if len(records.outside(records.line_ends)) < len(records.line_ends):
                return False
    return True


def open_csv(file: File, options: ReadOptions, kept: Kept, share: float) -> OpenFile:
    with reading(file.name, _DAMAGED):
        text = open_text(file, options.codificacion, share)
        sample, is_whole = sample_of(text.blocks(size=SAMPLE_BYTES), Dialect(",", newline=text.newline), options)
        with alone(len(sample) < _SHORT_BYTES):
            dialect = find_dialect(sample, text.newline, options)
            layout = find_layout(sample, dialect, options, file.name, whole_file=is_whole)
        spans = text.spans(options.bytes_por_parte)
        # A file that one task could read is halved only where no guess of a boundary can fail the call.
        is_by_lines = len(spans) > 1 and options.bytes_por_parte is None and file.size <= PART_BYTES
        if is_by_lines and not _has_a_record_a_line(text, dialect):
            spans, is_by_lines = [], False
        end = _content_end(text, dialect) if len(spans) > 1 else 0
    # The first block takes in the header, and the last one the last rows and any footer.
    inner = [start for start, _ in spans if 3 * layout.skipped_bytes < start < end - min(end // 4, 1 << 16)]
    edges = zip([0, *inner], [*inner, None], strict=True)
    blocks = [CsvBlock(file, text, layout, kept, number, *span, is_by_lines) for number, span in enumerate(edges)]
    line_end = "CR" if text.newline == b"\r" else "CRLF" if sample.partition(b"\n")[0].endswith(b"\r") else "LF"
    separator = None if dialect.separator == NO_SEPARATOR else dialect.separator + " " * dialect.spaced
    chosen = {"separador": separator, "comillas": dialect.quote or None, "fin_de_linea": line_end}
    return OpenFile(file, schema_of(layout), blocks, chosen | text.choices | layout.choices, text.notes)
