"""Finding the rows that a stray quote joined into one cell."""

from __future__ import annotations

import numpy as np

from lupa_dist.io.records import Records

_WIDE = 5


def swallowed_lines(records: Records, width: int) -> np.ndarray:
    """Where the lines start that lie in a quoted cell, and are rows by their look.

    A cell may rightly hold line breaks and separators. It took in rows if text follows its closing quote, or if
    the lines of its record are each as wide as the table, and that can hardly be chance.
    """
    none = np.zeros(0, np.int64)
    if not len(records.edges):
        return none
    ends = records.line_ends[records.line_ends < records.whole]
    quotes_before = np.searchsorted(records.edges, ends)
    if not (quotes_before % 2).any():
        return none
    starts = np.concatenate([[0], ends[:-1] + 1])
    cell = np.concatenate([[0], quotes_before[:-1]])
    is_inner, is_filled = cell % 2 == 1, ends - starts > 1
    record = np.cumsum(~is_inner) - 1

    def count(lines: np.ndarray) -> np.ndarray:
        return np.bincount(record, lines & is_filled)[record]

    separators = records.find(records.separator)
    widths = np.searchsorted(separators, ends) - np.searchsorted(separators, starts) + 1
    lines, full = count(is_filled), count(widths == width)
    numbered = count((records.bytes[starts] >= ord("0")) & (records.bytes[starts] <= ord("9")))
    # Prose and addresses have commas, so two lines of a narrow table prove little.
    is_telling = (records.dialect.separator not in ", ") | (width >= _WIDE) | (numbered == lines)
    is_telling |= (lines > 2) & (numbered == 0)
    look_like_rows = (width > 1) & (3 * full > 2 * lines) & is_telling
    closes_astray = np.isin(cell + 1, np.searchsorted(records.edges, records.stray))
    return np.asarray(starts[is_inner & is_filled & (look_like_rows | closes_astray)])
