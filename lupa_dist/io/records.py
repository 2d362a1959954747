"""The offsets of the records and cells in a block of CSV, found with array operations.

Arrow parses the cells. It cannot say on which line a row was, keep a ragged one, or be told where a block may end
without cutting a quoted cell, so that much is worked out here, by Arrow's own rules for quotes.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv as pcsv

from lupa_dist.lazy import lazy

NO_SEPARATOR = "\x1f"
"""Stands for the separator of a file with one column."""

_SLICE_BYTES = 1 << 20
_LF, _CR, _SPACE = b"\n\r "


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    newline: bytes = b"\n"
    spaced: bool = False
    """A space follows every separator, and belongs to it."""
    backslash: bool = False
    r"""A quote inside a cell is written `\"`, as Spark does, and not `""`."""

    def standard(self, data: bytes) -> bytes:
        """With quotes escaped by doubling. The length stays the same."""
        if not self.backslash:
            return data
        return re.sub(rb'(?<!\\)((?:\\\\)*)\\"', rb'\1""', data)


class Records:
    """A block that starts where a record does and ends in a line end."""

    def __init__(self, data: bytes, dialect: Dialect) -> None:
        self.data, self.dialect = data, dialect
        self.bytes = np.frombuffer(data, np.uint8)
        self.separator = ord(dialect.separator)
        self.edges, self.stray = self._quoting()
        """Where quoted cells open and close, in turn; and the closing quotes that have text after them."""
        ends, other = self.line_ends, _CR if dialect.newline == b"\n" else _LF
        ends = self.outside(np.sort(np.append(ends, self.find(other)), kind="stable") if other in data else ends)
        starts = np.concatenate([[0], ends + 1])
        self.whole = int(starts[-1])
        """The bytes in whole records. Any more belong to a quoted cell that is still open."""
        starts = starts[:-1]
        is_line_end = (starts == ends) & (self.bytes[starts - 1] == _CR) & (starts > 0) & (dialect.newline == b"\n")
        self.starts, self.ends = starts[~is_line_end], ends[~is_line_end]

    def __len__(self) -> int:
        return len(self.starts)

    def find(self, byte: int, end: int | None = None) -> np.ndarray:
        """Where a byte is. A slice at a time, so that the mask stays in the processor's cache."""
        data = self.bytes[:end]
        starts = range(0, max(1, len(data)), _SLICE_BYTES)
        return np.concatenate([np.flatnonzero(data[start : start + _SLICE_BYTES] == byte) + start for start in starts])

    def _quoting(self) -> tuple[np.ndarray, np.ndarray]:
        """A run of an even number of quotes changes nothing. An odd run closes an open cell; else it opens one, if
        it starts a cell. So the state is the parity of the runs that start a cell since the last that does not."""
        quote = self.dialect.quote.encode()
        if not quote or quote not in self.data:
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        quotes = self.find(quote[0])
        firsts = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
        lengths = np.diff(firsts, append=len(quotes))
        runs, lengths = quotes[firsts[lengths % 2 == 1]], lengths[lengths % 2 == 1]
        bounds = np.zeros(256, bool)
        bounds[[self.separator, _LF, _CR]] = True
        leading = bounds[self.bytes[runs - 1]] | (runs == 0)
        if self.dialect.spaced:
            leading |= (self.bytes[runs - 1] == _SPACE) & (self.bytes[runs - 2] == self.separator)
        order = np.arange(len(runs))
        inside = (order - np.maximum.accumulate(np.where(leading, -1, order))) % 2 == 1
        changes = np.flatnonzero(np.diff(inside, prepend=False))
        after = runs[changes[1::2]] + lengths[changes[1::2]]
        return runs[changes], after[~bounds[self.bytes[after]] & (self.bytes[after] != _SPACE)]

    def outside(self, positions: np.ndarray) -> np.ndarray:
        return positions[np.searchsorted(self.edges, positions) % 2 == 0] if len(self.edges) else positions

    @lazy
    def separators(self) -> np.ndarray:
        return self.outside(self.find(self.separator, self.whole))

    @lazy
    def _first_separators(self) -> np.ndarray:
        return np.searchsorted(self.separators, self.starts)

    @lazy
    def widths(self) -> np.ndarray:
        """The cells in each record."""
        return np.diff(self._first_separators, append=len(self.separators)) + 1

    @lazy
    def _is_content(self) -> np.ndarray:
        content = np.ones(256, bool)
        content[[self.separator, *b" \t\x1a\r\n"]] = False
        return content

    @lazy
    def blank(self) -> np.ndarray:
        """Which records hold nothing but separators and spaces."""
        return ~self.has_content(self.starts, self.ends)

    def has_content(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Which of these ascending ranges hold more than separators and spaces. Their ends settle most of them."""
        found = (starts < ends) & (self._is_content[self.bytes[starts]] | self._is_content[self.bytes[ends - 1]])
        unsure = np.flatnonzero(~found & (starts < ends))
        lengths = (ends - starts)[unsure]
        offsets = np.cumsum(lengths) - lengths
        if len(unsure):
            inside = self.bytes[_covered(len(self.bytes), starts[unsure], ends[unsure])]
            found[unsure] = np.logical_or.reduceat(self._is_content[inside], offsets)
        return found

    def end_of_cell(self, count: int) -> np.ndarray:
        """Where the first `count` cells of each record end."""
        ends, longer = self.ends.copy(), self.widths > count
        ends[longer] = self.separators[self._first_separators[longer] + count - 1]
        return ends

    def lines(self, positions: np.ndarray) -> np.ndarray:
        """The line of each position, from 1."""
        return np.searchsorted(self.line_ends, positions) + 1

    @lazy
    def whole_lines(self) -> int:
        """The lines that the whole records take."""
        return int(np.searchsorted(self.line_ends, self.whole))

    @lazy
    def line_ends(self) -> np.ndarray:
        return self.find(self.dialect.newline[0])

    def squared(self, keep: np.ndarray, width: int) -> pa.Buffer:
        """The records kept, a line each, cut or padded to `width` cells."""
        starts, ends = self.starts[keep], self.end_of_cell(width)[keep]
        wanted = _covered(len(self.bytes), starts, ends + 1)
        data = self.bytes.copy()
        data[ends] = _LF
        if self.dialect.spaced:
            after = self.separators + 1
            wanted[after[data[after] == _SPACE]] = False
        padding = np.repeat(ends, np.maximum(0, width - self.widths[keep]))
        if len(padding):
            data, wanted = np.insert(data, padding, self.separator), np.insert(wanted, padding, True)
        return pa.py_buffer(data[wanted])

    def cells(self, chosen: np.ndarray) -> list[list[str | None]]:
        """A few records, in ascending order, as lists of cells, with None for the empty ones."""
        if not len(chosen):
            return []
        if chosen[0]:
            return Records(self.data[self.starts[chosen[0]] : self.whole], self.dialect).cells(chosen - chosen[0])
        widths = self.widths[chosen]
        width = int(widths.max())
        table = parse(self.squared(chosen, width), self.dialect, width, range(width))
        columns = [column.cast(pa.binary()).to_pylist() for column in table.columns]
        return [
            [None if cell is None else cell.decode(errors="replace") for cell in row[:count]]
            for row, count in zip(zip(*columns, strict=True), widths.tolist(), strict=True)
        ]


def _covered(size: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A mask of these ascending, disjoint ranges."""
    edges = np.concatenate([[0], np.column_stack([starts, ends]).ravel(), [size]])
    return np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))


def parse(data: pa.Buffer, dialect: Dialect, width: int, columns: Sequence[int]) -> pa.Table:
    """Cells as they are written; only an unquoted empty one is null. It raises on a record of another width."""
    names = [str(i) for i in range(width)]
    wanted = [names[i] for i in columns]
    return pcsv.read_csv(
        pa.BufferReader(data),
        pcsv.ReadOptions(use_threads=False, block_size=data.size + 1, column_names=names),
        pcsv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
        ),
        pcsv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(wanted, pa.string()),
            include_columns=wanted,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
