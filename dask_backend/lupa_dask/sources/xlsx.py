"""Excel workbooks. A sheet is written out as CSV on the fly, so it is read by the same rules."""

from __future__ import annotations

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pyarrow as pa

from lupa_dask.sources.csv import CellReader, sample_of, schema_of
from lupa_dask.sources.files import File, reading
from lupa_dask.sources.layout import Layout, find_layout
from lupa_dask.sources.parts import Block, Choose, OpenFile
from lupa_dask.sources.records import Dialect
from lupa_dask.sources.text import BLOCK_BYTES, SAMPLE_BYTES
from lupa_dist.engine import ReadNote
from lupa_dist.engine.reading import ReadOptions
from lupa_dist.errors import ErrorOpcion, did_you_mean, require

_DAMAGED = "it is not a whole xlsx workbook; it may be truncated, encrypted or another format. Save it again as xlsx."
# Rows end in CR and the breaks inside cells are LF, so a line is a row of the sheet.
_DIALECT = Dialect(",", newline=b"\r")
_ROWS_SEEN = 30


@dataclass(frozen=True)
class SheetBlock(Block):
    file: File
    sheet: str
    layout: Layout
    rows = None
    damaged = _DAMAGED

    def read(self, choose: Choose) -> Iterator[pa.Table | ReadNote]:
        layout = replace(self.layout, skipped_bytes=0)
        cells = CellReader(self.file.name, layout, choose(schema_of(layout)))
        with _workbook(self.file) as book:
            rows = islice(_rows(book[self.sheet]), layout.skipped_lines, None)
            yield from cells.read(_blocks(rows, layout.width, BLOCK_BYTES))


def open_xlsx(file: File, options: ReadOptions) -> OpenFile:
    with reading(file.name, _DAMAGED), _workbook(file) as book:
        sheet = _chosen(book, options.hoja, file.name)
        width = max(map(len, islice(_rows(sheet), _ROWS_SEEN + (options.linea_encabezado or 0))), default=1)
        sample = sample_of(_blocks(_rows(sheet), width, SAMPLE_BYTES), _DIALECT, options)
        layout = find_layout(sample, _DIALECT, options, file.name)
        chosen = {"hoja": sheet.title, "hojas": [each.title for each in book.worksheets]}
    return OpenFile(file, schema_of(layout), [SheetBlock(file, sheet.title, layout)], chosen | layout.choices)


@contextmanager
def _workbook(file: File) -> Iterator[Any]:
    openpyxl = require("openpyxl", "xlsx", "Reading a workbook")
    # Its warnings are about styles, and some quote a cell.
    warnings.filterwarnings("ignore", module="openpyxl")
    with file.open(scattered=file.on_web) as stream:
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        try:
            yield book
        finally:
            book.close()


def _chosen(book: Any, asked: str | None, name: str) -> Any:
    """The sheet asked for; else the first visible one that holds a table, and not only notes."""
    sheets = book.worksheets
    if asked is None:
        return max(sheets, key=lambda sheet: (sheet.sheet_state == "visible", *_likeness(sheet)))
    titles = [sheet.title for sheet in sheets]
    if asked in titles:
        return book[asked]
    if asked.isdecimal() and 1 <= int(asked) <= len(sheets):
        return sheets[int(asked) - 1]
    raise ErrorOpcion(f"Option 'hoja': {name} has no sheet {asked!r}. {did_you_mean(asked, titles)}")


def _likeness(sheet: Any) -> tuple[bool, bool]:
    filled = [sum(map(bool, row)) for row in islice(_rows(sheet), _ROWS_SEEN)]
    return sum(count > 1 for count in filled) > 1, any(filled)


def _rows(sheet: Any) -> Iterator[list[str]]:
    # Some writers state a wrong size, which would cut the sheet short.
    sheet.reset_dimensions()
    return ([_written(cell) for cell in row] for row in sheet.iter_rows())


def _blocks(rows: Iterator[list[str]], width: int, size: int) -> Iterator[bytes]:
    block = bytearray()
    for row in rows:
        block += (",".join(row) + "," * (width - max(1, len(row))) + "\r").encode(errors="surrogatepass")
        if len(block) >= size:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def _written(cell: Any) -> str:
    """The cell as CSV: numbers with the 15 digits that Excel shows, dates and times in ISO 8601."""
    value = cell.value
    if value is None or value == "":
        return ""
    if isinstance(value, str):
        return '"' + re.sub(r"(_x000D_|\r)\n?", "\n", value).replace('"', '""') + '"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        zeros = cell.number_format if re.fullmatch("00+", cell.number_format or "") else ""
        return str(int(value)).zfill(len(zeros)) if value % 1 == 0 and abs(value) < 2**63 else f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        is_day = value.time() == datetime.time() and "h" not in cell.number_format.lower()
        return value.date().isoformat() if is_day else value.isoformat(sep=" ")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value)
