"""Telling a header from the titles above it and from the data below, among the first rows of a file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

Row = Sequence[str | None]

_FIGURE = re.compile(r"\s*[-+$€]?[.,]?\d[\d\s.,:/eETZ%+-]*")
_PREFACE_ROWS = 20


def commonest(widths: np.ndarray) -> int:
    """The commonest; on a tie, the greatest."""
    counts = np.bincount(widths)
    return len(counts) - 1 - int(np.argmax(counts[::-1]))


def is_figure(cell: str | None) -> bool:
    return bool(cell and _FIGURE.fullmatch(cell))


def filled_cells(row: Row) -> list[int]:
    return [i for i, cell in enumerate(row) if cell and not cell.isspace()]


def title_rows(rows: Sequence[Row], gaps: np.ndarray) -> int:
    """How many rows come before the header. `gaps` tells which have a blank row after them."""
    ends = [i + 1 for i in np.flatnonzero(gaps[:_PREFACE_ROWS]).tolist()]
    comments = next((i for i, row in enumerate(rows) if not (row[0] or "").startswith("#")), 0)
    preface = next((end for end in (*ends[:1], comments) if end and _is_preface(rows[:end], rows[end:])), 0)
    return preface + _sparse_rows(rows[preface:])


def _is_preface(above: Sequence[Row], rest: Sequence[Row]) -> bool:
    """Whether rows that stand apart are prose or export details, which may be as wide as a narrow table."""
    header, body = rest[0], rest[1:]
    if not body or any(map(is_figure, header)) or len(filled_cells(header)) < max(map(len, map(filled_cells, above))):
        return False
    if len(filled_cells(header)) < len(filled_cells(body[0])):
        return False
    over_figures = any(all(i < len(row) and is_figure(row[i]) for row in body[:3]) for i in filled_cells(header))
    labels = [row[0] or "" for row in above]
    prose = [
        label.endswith(":") or label.startswith("#") or _runs_on(row) for label, row in zip(labels, above, strict=True)
    ]
    if all(prose) and not _runs_on(header) and (over_figures or len(above) > 1 or not labels[0].startswith("#")):
        return True
    return over_figures and (any(map(is_figure, above[0])) or (len(above) == len(header) == 1 and " " in labels[0]))


def _runs_on(row: Row) -> bool:
    """Whether it reads as a sentence that the separator cut at its commas."""
    return len(row) > 1 and all((cell or "").startswith(" ") for cell in row[1:])


def _sparse_rows(rows: Sequence[Row]) -> int:
    """The leading rows that fill fewer cells than the header does."""
    filled = [filled_cells(row) for row in rows]
    counts = [len(cells) for cells in filled]
    usual = commonest(np.array([count for count in counts if count > 1] or [1]))
    width = commonest(np.array([len(row) for row in rows if len(row) > 1] or [1]))
    for top, row in enumerate(rows):
        fuller = next((i for i in range(top + 1, len(rows)) if counts[i] > max(1, counts[top])), None)
        if fuller is None or counts[top] >= usual:
            return top
        wordy = not any(map(is_figure, rows[fuller]))
        over_figures = wordy and any(any(map(is_figure, below)) for below in rows[fuller + 1 :])
        if counts[top] == 1 and (len(row) == 1 or width > 2 or (wordy and filled[top] == [0])):
            continue
        is_indexed_header = len(row) == width and filled[top] == list(range(1, width))
        is_minor = over_figures or (wordy and counts[top] <= counts[fuller] / 2)
        if is_indexed_header or not is_minor or len(set(rows[fuller]) - {None}) < counts[fuller]:
            return top
    return 0


def is_data(first: Row, rows: Sequence[Row]) -> bool:
    """Whether a first row has figures in just the columns that have them below, and they are not labels."""
    figures = [i for i, cell in enumerate(first) if is_figure(cell)]
    below = [[str(row[i]) for row in rows if i < len(row) and row[i]] for i in range(len(first))]
    numeric = [i for i, cells in enumerate(below) if first[i] and sum(map(is_figure, cells)) > 0.8 * len(cells) > 0]
    if not figures or figures != numeric:
        return False
    cells = [str(first[i]).strip() for i in figures]
    counted = len(cells) > 1 and cells in ([str(i + base) for i in range(len(cells))] for base in (0, 1))
    whole = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]
    rising = figures[0] > 0 and len(whole) == len(cells) > 1 and all(a < b for a, b in pairwise(whole))
    years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    marks = [{re.sub(r"[\d.,+]|^-", "", cell.strip()) for cell in below[i]} for i in figures]
    alike = all(re.sub(r"[\d.,+]|^-", "", cell) in seen for cell, seen in zip(cells, marks, strict=True))
    return alike and not (counted or rising or years)
