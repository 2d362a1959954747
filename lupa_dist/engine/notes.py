"""Gathering the readers' notes, and turning the line numbers of a block into those of its file.

A large text file is read in blocks at once, so a block knows only its own line numbers. Each also says how many
lines it had, and the sums are done here.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from typing import Any

import numpy as np

from lupa_dist.engine.source import OFFSET_BITS, Positions, ReadNote

LOSSES = ("lineas_ilegibles", "filas_largas", "campos_no_leidos", "filas_absorbidas")
"""The kinds of note under which data was dropped or cut."""
SKIPPED = ("titulo", "encabezado_dudoso", "unidades", "filas_sin_valores", "pie")
"""The kinds of note on lines that were left out on purpose. A gate shows them, and does not fail for them."""

LINES_KEPT = 20
_FILES_KEPT = 50
_RUNS_KEPT = 10_000
_LENGTH = "_longitud"
_RUNS = "_tramos"
_BOOKKEEPING = (_LENGTH, _RUNS)


def line_note(kind: str, file: str, count: int, block: int, lines: Sequence[int], **detail: Any) -> ReadNote:
    """A note on `count` lines of a block. `lines` are the first of them, from 1 at the start of the block."""
    return ReadNote(kind, file, count, {**detail, "lineas": [[block, int(line)] for line in lines[:LINES_KEPT]]})


def length_note(file: str, block: int, lines: int) -> ReadNote:
    return ReadNote(_LENGTH, file, 0, {"bloques": [[block, lines]]})


class RowLines:
    """Notes the line on which each row of a block starts, as runs of rows on consecutive lines.

    Most blocks are one run. A skipped line, or a line break inside a cell, starts another.
    """

    def __init__(self, file: str, block: int) -> None:
        self.file, self.block = file, block
        self.rows = self.runs = 0

    def consecutive(self, line: int, count: int) -> Iterator[ReadNote]:
        """The next `count` rows, a line each from `line`."""
        return self._noted(np.zeros(min(1, count), np.int64), np.full(min(1, count), line), count)

    def on(self, lines: np.ndarray) -> Iterator[ReadNote]:
        """The next rows, which start on these lines."""
        firsts = np.flatnonzero(np.diff(lines, prepend=-1) != 1)
        return self._noted(firsts, lines[firsts], len(lines))

    def _noted(self, firsts: np.ndarray, lines: np.ndarray, count: int) -> Iterator[ReadNote]:
        columns = (np.full(len(firsts), self.block), self.rows + firsts, np.diff(firsts, append=count), lines)
        runs = np.column_stack(columns)[: _RUNS_KEPT - self.runs].tolist()
        self.rows, self.runs = self.rows + count, self.runs + len(runs)
        if runs:
            yield ReadNote(_RUNS, self.file, 0, {"tramos": runs})


class LinesOfRows:
    """The lines of their files on which rows start, as far as the notes tell."""

    def __init__(self, notes: Sequence[ReadNote], positions: Positions) -> None:
        self.positions = positions
        lengths = {note.file: dict(note.detail["bloques"]) for note in notes if note.kind == _LENGTH}
        first_parts = {file: part for part, file in reversed(list(enumerate(positions.files)))}
        # Each run is its first locator, its rows and its first line. The first is before any row.
        runs = [(-1, 0, 0)]
        for note in notes:
            if note.kind == _RUNS and note.file in first_parts:
                starts = _starts(lengths.get(note.file, {}))
                runs += [
                    (((first_parts[note.file] + block) << OFFSET_BITS) + first, count, starts[block] + line)
                    for block, first, count, line in note.detail["tramos"]
                    if block < len(starts)
                ]
        self._firsts, self._counts, self._lines = np.array(sorted(runs), np.int64).T.copy()

    def of(self, locators: np.ndarray) -> list[int | None]:
        at = np.searchsorted(self._firsts, locators, "right") - 1
        offsets = locators - self._firsts[at]
        lines = (self._lines[at] + offsets).astype(object)
        lines[offsets >= self._counts[at]] = None
        return list(lines)


def merge_notes(left: Iterable[ReadNote], right: Iterable[ReadNote]) -> tuple[ReadNote, ...]:
    """One note per kind and file, for the first files of each kind. The order of merging does not matter."""
    merged: dict[tuple[str, str], ReadNote] = {}
    for note in (*left, *right):
        key = (note.kind, note.file or "")
        merged[key] = _joined(merged[key], note) if key in merged else note
    kept: list[ReadNote] = []
    for kind, keys in groupby(sorted(merged), key=lambda key: key[0]):
        found = [merged[key] for key in keys]
        kept += _first_runs(found) if kind == _RUNS else found[: None if kind == _LENGTH else _FILES_KEPT]
    return tuple(kept)


def _first_runs(notes: Iterable[ReadNote]) -> Iterator[ReadNote]:
    room = _RUNS_KEPT
    for note in notes:
        runs = note.detail["tramos"]
        yield note if len(runs) <= room else replace(note, detail={"tramos": runs[:room]})
        if (room := room - len(runs)) <= 0:
            return


def _joined(left: ReadNote, right: ReadNote) -> ReadNote:
    if left.kind == _RUNS:
        return replace(left, detail={"tramos": sorted([*left.detail["tramos"], *right.detail["tramos"]])})
    detail = {**left.detail, **right.detail}
    for name, value in left.detail.items():
        if isinstance(value, list) and name in right.detail:
            values = sorted([*value, *(each for each in right.detail[name] if each not in value)])
            detail[name] = values if left.kind == _LENGTH else values[:LINES_KEPT]
    return replace(left, count=left.count + right.count, detail=detail)


def settled(notes: Iterable[ReadNote], totals: Mapping[str, int]) -> list[dict[str, Any]]:
    """The notes as JSON records with `tipo`, `archivo`, `n` and, where it applies, `lineas`.

    A line is left out if a block before its own was not read. What `totals` holds beyond the files listed comes
    as one more record of its kind, with no file.
    """
    merged = merge_notes(notes, ())
    lengths = {note.file: dict(note.detail["bloques"]) for note in merged if note.kind == _LENGTH}
    records = []
    for kind, group in groupby((note for note in merged if note.kind not in _BOOKKEEPING), key=lambda note: note.kind):
        rest = totals.get(kind, 0)
        for note in group:
            record = {"tipo": kind, "archivo": note.file, "n": note.count, **note.detail}
            if "lineas" in record:
                starts = _starts(lengths.get(note.file, {}))
                record["lineas"] = [starts[block] + line for block, line in record["lineas"] if block < len(starts)]
            records.append(record)
            rest -= note.count
        if rest > 0:
            records.append({"tipo": kind, "archivo": None, "n": rest})
    return records


def _starts(lengths: Mapping[int, int]) -> list[int]:
    """The lines before each block, as far as they are known."""
    known = next(block for block in range(len(lengths) + 1) if block not in lengths)
    return list(accumulate((lengths[block] for block in range(known)), initial=0))
