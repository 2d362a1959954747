"""Where the table is in a CSV file or a sheet: its header, its columns and how they are written."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.columns.notation import Notation
from lupa_dist.engine.limits import check_columns
from lupa_dist.errors import ErrorEntrada, ErrorOpcion
from lupa_dist.io.cells import TOTAL, Row
from lupa_dist.io.first_rows import has_row_names, is_data, is_units, may_be_data
from lupa_dist.io.options import ReadOptions
from lupa_dist.io.records import Dialect, Records, parse
from lupa_dist.io.titles import commonest, title_rows
from lupa_dist.text.file_notation import decimal_mark, file_notations

_TOP_ROWS = 100


@dataclass(frozen=True)
class FileLayout:
    dialect: Dialect
    names: tuple[str, ...]
    margin: int
    """Empty columns to the left of the table."""
    header_line: int
    """From 1; 0 if there is no header."""
    skipped_bytes: int
    skipped_lines: int
    notations: tuple[Notation, ...]
    footer_rows: int | None
    noted_lines: dict[str, list[int]]
    """By kind of note, the lines above the first row that the user should know of."""
    has_subtotals: bool
    """Rows of totals are among the data, so one at the end is no footer."""

    @property
    def width(self) -> int:
        return self.margin + len(self.names)

    @property
    def choices(self) -> dict[str, Any]:
        return {"linea_encabezado": self.header_line, "decimal": decimal_mark(self.notations)}


def find_layout(sample: bytes, dialect: Dialect, options: ReadOptions, name: str, *, whole_file: bool) -> FileLayout:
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
    is_detected = options.linea_encabezado is None
    top = title_rows(rows, np.diff(kept[:_TOP_ROWS]) > 1) if is_detected else 0
    quoted = records.bytes[records.starts[kept[:_TOP_ROWS]]] == ord(dialect.quote or "\n")
    if top and quoted[top - 1 :].all() and _is_numbered_by_r(rows[top - 1 :]):
        top -= 1
    headed = not is_data(rows[top], rows[top + 1 :]) if is_detected else bool(options.linea_encabezado)
    has_units = is_detected and headed and len(rows) > top + 2 and is_units(rows[top + 1], rows[top + 2 :])
    above = top + headed + has_units
    body = kept[above:]
    names = [cell or "" for cell in rows[top]] if headed else [""] * commonest(records.widths[body])
    noted = {"titulo": lines[: kept[top]][~records.blank[: kept[top]]], "unidades": lines[kept[top + 1 : above]]}
    if headed and has_row_names(rows[top], rows[above:], quoted=bool(quoted[top:].all())):
        names.insert(0, "")
        noted |= {} if quoted[top:].all() else {"encabezado_corto": lines[kept[top : top + 1]]}
    elif is_detected and headed and may_be_data(rows[top], rows[above:]):
        noted["encabezado_dudoso"] = lines[kept[top : top + 1]]
    every = range(len(names))
    table = parse(records.squared(body, len(names)), dialect, len(names), every) if len(body) else None
    used = [i for i in every if names[i].strip() or (table and table.column(i).null_count < len(table))] or [0]
    names = names[used[0] : used[-1] + 1] if headed else [f"columna_{i + 1}" for i in range(used[-1] + 1 - used[0])]
    following = kept[above - 1] + 1 if headed else kept[top]
    start = int(records.starts[following]) if following < len(records) else len(sample[: records.whole])
    notations = [Notation(untyped=True, doubts="")] * len(names)
    if table:
        cells = table.select(range(used[0], used[-1] + 1))
        notations = file_notations(cells, dialect.separator, whole_file=whole_file)
    declared = tuple(each.with_decimal(options.decimal) if options.decimal else each for each in notations)
    skipped = sample.count(dialect.newline, 0, start)
    line = int(lines[kept[top]]) if headed else 0
    labels = table.column(used[0]).cast(pa.binary()) if table else pa.array([], pa.binary())
    subtotals = (pc.sum(pc.match_substring_regex(labels, TOTAL)).as_py() or 0) > whole_file
    notes = {kind: found.tolist() for kind, found in noted.items() if len(found)}
    return FileLayout(
        dialect, tuple(names), used[0], line, start, skipped, declared, options.filas_pie, notes, subtotals
    )


def _is_numbered_by_r(rows: Sequence[Row]) -> bool:
    """Whether what looks like a title is the header of a narrow table whose rows R has numbered."""
    return (rows[1][0] or "").isdecimal() and has_row_names(rows[0], rows[1:], quoted=True)
