"""Where the table is in a CSV file or a sheet: its separator, header, columns, decimal mark and footer."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dask.sources.headers import commonest, filled_cells, is_data, is_figure, title_rows
from lupa_dask.sources.records import NO_SEPARATOR, Dialect, Records, parse
from lupa_dist.engine.limits import check_columns
from lupa_dist.engine.reading import ReadOptions
from lupa_dist.errors import ErrorEntrada, ErrorOpcion

_SEPARATORS = "\t;|,"
"""On a tie the earlier wins: commas are also decimal marks and prose."""
_TOP_ROWS = 100
_FOOTER_ROWS = 50
_TOTAL = re.compile(r"\s*(grand |gran )?(sub)?(totals?|totales|totais|suma|sum)( general| geral)?:?\s*", re.I)
_REMARK = re.compile(r"\s*([#*©(\[]|```|[^\W\d][\w ]{1,30}: )")
_DECIMAL = r"^\s*[-+]?(\d*M(\d\d?|\d{4,})|(0|\d{4,})M\d+|\d{1,3}(G\d{3})+M\d+)([eE][-+]?\d+)?\s*$"


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: tuple[str, ...]
    margin: int
    """Empty columns to the left of the table."""
    header_line: int
    """From 1; 0 if there is no header."""
    skipped_bytes: int
    skipped_lines: int
    decimal: str
    footer_rows: int | None
    title_lines: tuple[int, ...]
    has_subtotals: bool
    """Rows of totals are among the data, so one at the end is no footer."""

    @property
    def width(self) -> int:
        return self.margin + len(self.names)

    @property
    def choices(self) -> dict[str, Any]:
        return {"linea_encabezado": self.header_line, "decimal": self.decimal or None}


def find_dialect(sample: bytes, newline: bytes, options: ReadOptions) -> Dialect:
    quote = '"' if options.comillas is None else options.comillas
    declared = re.match(rb'(?i)"?sep=([\t -~])"?[^\w\r\n]*[\r\n]', sample)
    separator = options.separador or (declared and declared[1].decode())
    candidates = [each for each in _SEPARATORS if each.encode() in sample] if not separator else [separator]
    escaped = quote == '"' and b'\\"' in sample
    spellings = [
        Dialect(each, quote, newline, f"{each} ".encode() in sample, backslash)
        for each in candidates
        for backslash in (False, True)[: 1 + escaped]
    ]
    scored = [_scored(sample, dialect, options.linea_encabezado) for dialect in spellings]
    score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
    return best if best and (score > 0 or separator) else Dialect(NO_SEPARATOR, quote, newline)


def _scored(sample: bytes, dialect: Dialect, header_line: int | None) -> tuple[float, Dialect]:
    """The share of the records that the separator gives the usual number of cells; 0 if it makes no table."""
    records = Records(dialect.standard(sample), dialect)
    if dialect.spaced:
        used = records.separators[~records.blank[np.searchsorted(records.ends, records.separators)]]
        if dialect.separator == "\t" or not np.isin(records.bytes[used + 1], list(b" \r\n")).all():
            return _scored(sample, replace(dialect, spaced=False), header_line)
    kept = np.flatnonzero(~records.blank & (records.lines(records.starts) >= (header_line or 0)))
    widths = records.widths[kept]
    if not (widths > 1).any():
        return 0, dialect
    usual = commonest(widths[widths > 1])
    first = int(np.argmax(widths > 1))
    if first and dialect.separator == "," and not records.blank[: kept[first]].any():
        # Under a lone name, these commas are those of decimals or of prose in the only column.
        row = records.cells(kept[first : first + 1])[0]
        if dialect.spaced or all(map(is_figure, row)):
            return 0, dialect
    if first and (widths[first:] > 1).mean() <= 0.5 + (len(widths) - first == 1) / 2:
        return 0, dialect
    share = (widths == usual).mean() + (widths > 1).mean()
    return float(share / (1 + len(records.stray)) ** 0.1), dialect


def find_layout(sample: bytes, dialect: Dialect, options: ReadOptions, name: str) -> Layout:
    records = Records(dialect.standard(sample), dialect)
    lines = records.lines(records.starts)
    kept = np.flatnonzero(~records.blank & (lines >= (options.linea_encabezado or 0)))
    if re.match(rb'(?i)"?sep=.', sample):
        kept = kept[kept > 0]
    if options.linea_encabezado and options.linea_encabezado not in lines[kept[:1]]:
        raise ErrorOpcion(f"Option 'linea_encabezado': no row starts on line {options.linea_encabezado} of {name}.")
    if not len(kept):
        cause = "has a quote that never closes" if records.whole < len(sample) else "is empty: it has no header or rows"
        raise ErrorEntrada(f"{name} {cause}. Copy or export it again.")
    check_columns(int(records.widths[kept[:_TOP_ROWS]].max()), name)
    rows = records.cells(kept[:_TOP_ROWS])
    top = title_rows(rows, np.diff(kept[:_TOP_ROWS]) > 1) if options.linea_encabezado is None else 0
    headed = not is_data(rows[top], rows[top + 1 :]) if options.linea_encabezado is None else options.linea_encabezado
    body = kept[top + bool(headed) :]
    names = [cell or "" for cell in rows[top]] if headed else [""] * commonest(records.widths[body])
    every = range(len(names))
    table = parse(records.squared(body, len(names)), dialect, len(names), every) if len(body) else None
    used = [i for i in every if names[i].strip() or (table and table.column(i).null_count < len(table))] or [0]
    names = names[used[0] : used[-1] + 1] if headed else [f"columna_{i + 1}" for i in range(used[-1] + 1 - used[0])]
    following = kept[top] + bool(headed)
    start = int(records.starts[following]) if following < len(records) else len(sample[: records.whole])
    decimal = options.decimal or (_decimal_mark(table, dialect) if table else "")
    skipped = sample.count(dialect.newline, 0, start)
    line = int(lines[kept[top]]) if headed else 0
    titles = tuple(lines[: kept[top]][~records.blank[: kept[top]]].tolist())
    labels = table.column(used[0])[: max(0, len(table) - _FOOTER_ROWS)].cast(pa.binary()) if table else None
    subtotals = labels is not None and _matches(labels, f"(?i)^(?:{_TOTAL.pattern})$") > 0
    return Layout(dialect, tuple(names), used[0], line, start, skipped, decimal, options.filas_pie, titles, subtotals)


def _matches(cells: pa.Array, pattern: str) -> int:
    return int(pc.sum(pc.match_substring_regex(cells, pattern)).as_py() or 0)


def _decimal_mark(table: pa.Table, dialect: Dialect) -> str:
    """The mark of nine in ten of the numbers that can be read in one way only; else empty."""
    cells = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks]).view(pa.binary())
    points = _matches(cells, _DECIMAL.replace("M", r"\.").replace("G", ","))
    commas = _matches(cells, _DECIMAL.replace("M", ",").replace("G", r"(\.| |\xc2\xa0|\xe2\x80\xaf)"))
    if not points and not commas and dialect.separator == ";":
        commas = _matches(cells, r"^\s*[-+]?\d+,\d+\s*$")
    return "." if points > 9 * commas else "," if commas > 9 * points else ""


def footer_of(records: Records, layout: Layout) -> np.ndarray:
    """The last records of a file that are not data: remarks, and a row of totals."""
    kept = np.flatnonzero(~records.blank)
    if layout.footer_rows is not None:
        return kept[max(0, len(kept) - layout.footer_rows) :]
    if len(layout.names) == 1:
        return kept[:0]
    last = kept[-2 * _FOOTER_ROWS :] if layout.width < 1000 else kept[-10:]
    rows = [row[layout.margin :] or row for row in records.cells(last)]
    labels = [next(iter(cell for cell in row if cell), "") for row in rows]
    coded = sum(map(is_figure, labels)) > len(labels) / 2
    start = len(rows)
    for i in range(len(rows) - 1, max(0, len(rows) - 1 - _FOOTER_ROWS), -1):
        short, lone = len(rows[i]) < len(layout.names), filled_cells(rows[i]) == [0]
        apart = last[i] - last[i - 1] > 1
        is_remark = _REMARK.match(labels[i]) and not _REMARK.match(labels[0])
        if _TOTAL.fullmatch(labels[i]) and sum(map(bool, map(_TOTAL.fullmatch, labels))) + layout.has_subtotals == 1:
            start = i
        elif not (short or lone):
            break
        elif not is_figure(labels[i]) and (apart or is_remark or (lone and (short or (coded and " " in labels[i])))):
            start = i
    return last[start:]
