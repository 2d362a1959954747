"""Detecting a header row, a row of units, and row names that the header leaves out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from lupa_dist.columns.names import CLASS_WORDS, WORDS, is_key_name, name_terms
from lupa_dist.io.cells import Row, are_figures, columns_of, is_figure, mostly, values_over

_YEAR = re.compile(r"(19|20)\d\d")
_STEP = re.compile(r"\d{1,8}([.,]\d+)?")
_NO_NAME = re.compile(r"(?i)\S+@\S+\.\w+|https?://\S+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|true|false")
_MEASURE = (
    r"[kcmnµμdhMG]?(?:m|g|l|L|s|W|Wh|V|A|Hz|Pa|J|N|B|mol|bar|cal)[23²³]?|[°º] ?[CFK]?|deg ?[CF]?|[%‰$€£]|K|t|h|ha|min"
    r"|(?i:lbs?|oz|ft|in|mi|mph|rpm|pp[mb]|psi|mmHg|dB|sec|hrs?|pct|usd|eur|gbp|euros?|pesos|dollars|d[oó]lares"
    r"|units?|unidades|years?|años|months?|meses|days?|d[ií]as|hours?|horas|kg|count|percent|porcentaje|miles)"
)
_UNIT = re.compile(rf"\(\D.*\)|\[\D.*\]|(?:{_MEASURE})(?: ?[/·] ?(?:{_MEASURE}))*|(?i:y{{4}}-mm-dd|dd/mm/[ay]{{4}}).*")
_HEADINGS = {"word", "term", "text", "label", "title", "description", "question", "answer", "input", "output", "target"}
_HEADINGS |= {"palabra", "termino", "texto", "etiqueta", "titulo", "descripcion", "pregunta", "respuesta"}
_HEADINGS.update(*WORDS.values(), *CLASS_WORDS.values())
_USUAL_SHARE = 0.1
_ROWS_PER_LABEL = 10


def is_data(first: Row, rows: Sequence[Row]) -> bool:
    """Whether a first row is like those below it, and nothing in it reads as a name."""
    # pandas leaves its index without a name, and numbers the columns that have none.
    if not first[0] and list(first[1:]) == list(map(str, range(len(first) - 1))) and all(row[0] for row in rows):
        return False
    values = values_over(first, [row for row in rows if row != first])
    if any(is_figure(cell) != are_figures(below) for _, cell, below in values):
        return False
    if any(_NO_NAME.fullmatch(cell) and mostly(list(map(_NO_NAME.fullmatch, below))) for _, cell, below in values):
        return True
    figures = [value for value in values if is_figure(value[1])]
    if figures:
        alike = all(_marks(cell) in map(_marks, below) for _, cell, below in figures)
        return alike and not _are_labels(figures)
    if any(mostly(list(map(_NO_NAME.fullmatch, below))) for _, _, below in values):
        return False
    # A header comes again now and then in files that were joined. A record of labels may come all the time.
    values = values_over(first, rows) if rows.count(first) > max(2, len(rows) / 4) else values
    repeats = _repeats(values, rows)
    strangers = sum(cell not in below and 0 < 2 * len(set(below)) <= len(below) for _, cell, below in values)
    if strangers and 2 * strangers >= sum(map(bool, repeats)):
        return False
    coded = sum(_is_code_like(cell, below) for _, cell, below in values)
    if sum(repeats) + 2 * coded > 1 and 3 * (sum(map(bool, repeats)) + coded) >= len(values):
        return True
    return (any(repeats) or coded > 0) and _blends_in(values) and not any(_is_heading(cell) for _, cell, _ in values)


def may_be_data(header: Row, rows: Sequence[Row]) -> bool:
    """Whether a row of words that was taken for the header could as well be a record: nothing tells which it is."""
    values = values_over(header, rows)
    if not header[0] or any(is_figure(cell) or not below for _, cell, below in values) or not _blends_in(values):
        return False
    if all(_is_heading(cell) for _, cell, _ in values):
        return False
    if any(_repeats(values, rows)):
        return True
    # A name stands apart over a few labels, and a lone letter is a name.
    are_labels = [_ROWS_PER_LABEL * len(set(below)) <= len(below) for _, _, below in values]
    return not any(are_labels) and any(len(cell) > 1 and cell not in below for _, cell, below in values)


def _repeats(values: Sequence[tuple[int, str, list[str]]], rows: Sequence[Row]) -> list[int]:
    """How often each cell comes again in its column. In a survey, a column has its own name or nothing."""
    return [below.count(cell) for _, cell, below in values if len(set(below)) > 1 or len(below) == len(rows) > 2]


def _blends_in(values: Sequence[tuple[int, str, list[str]]]) -> bool:
    """Whether each cell is written as those below it are, and is no likelier than they to name a column."""
    for _, cell, below in values:
        others = [each for each in below if each != cell]
        if _is_heading(cell) and sum(map(_is_heading, others)) <= _USUAL_SHARE * len(others):
            return False
        if cell not in below and below and not _is_written_like(cell, below):
            return False
    return True


def _is_heading(cell: str) -> bool:
    terms = name_terms(cell)
    return bool(terms) and (_HEADINGS.issuperset(terms) or not WORDS["name"].isdisjoint(terms))


def _is_written_like(cell: str, below: Sequence[str]) -> bool:
    def style(text: str) -> tuple[bool, ...]:
        return text.isupper(), text[0].isupper(), " " in text, "_" in text, any(map(str.isdigit, text))

    alike = [len(each) for each in below if style(each) == style(cell)]
    if len(alike) < _USUAL_SHARE * len(below):
        return False
    slack = 0 if min(alike) == max(alike) and len(alike) > _ROWS_PER_LABEL else min(alike)
    return min(alike) - slack / 2 <= len(cell) <= max(alike) + slack


def _marks(figure: str) -> str:
    return re.sub(r"[\d.,+]|^-", "", figure)


def _is_code_like(cell: str, below: Sequence[str]) -> bool:
    """Whether it differs from the values below in its digits alone."""
    shape = re.sub(r"\d", "0", cell)
    return "00" in shape and mostly([re.sub(r"\d", "0", each) == shape for each in below])


def _are_labels(figures: Sequence[tuple[int, str, list[str]]]) -> bool:
    """Whether numbers name their columns, as years, positions or the steps of a scale do."""
    if not all(_STEP.fullmatch(cell) for _, cell, _ in figures):
        return False
    numbers = [Decimal(cell.replace(",", ".")) for _, cell, _ in figures]
    steps = {after - before for before, after in pairwise(numbers)}
    after_labels = figures[0][0] > 0
    if all(_YEAR.fullmatch(cell) for _, cell, _ in figures):
        return not all(mostly(list(map(_YEAR.fullmatch, below))) for _, _, below in figures)
    if not steps or min(steps) <= 0:
        return False
    if (steps == {1} and figures[0][1] == "0") or (after_labels and len(steps) == 1 and len(numbers) > 2):
        return True
    is_series = (after_labels or (steps == {1} and numbers[0] == 1)) and all(c.isdecimal() for _, c, _ in figures)
    return is_series and not all(len(cell) in map(len, below) for _, cell, below in figures)


def is_column_name(cell: str) -> bool:
    """Whether it is written as the name of a column is, and a title is not."""
    return cell.isidentifier() and (cell.islower() or _names_rows(cell))


def _names_rows(name: str) -> bool:
    return is_key_name(name) or not WORDS["name"].isdisjoint(name_terms(name))


def is_units(first: Row, rows: Sequence[Row]) -> bool:
    """Whether the row under a header has units over its columns of figures, and no value."""
    if any(map(is_figure, first)):
        return False
    values = values_over(first, rows)
    measured = [bool(_UNIT.fullmatch(cell)) for _, cell, below in values if are_figures(below)]
    others = [bool(_UNIT.fullmatch(cell)) for _, cell, below in values if not are_figures(below)]
    return 2 * sum(measured) > len(measured) and (all(others) or sum(measured) > 1)


def has_row_names(header: Row, rows: Sequence[Row], *, quoted: bool) -> bool:
    """Whether each row starts with a name of its own that the header leaves out, as R's `write.table` has it.

    `quoted` tells that the header and those names are in quotes, which is R's default.
    """
    if not rows or any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    names = [row[0] or "" for row in rows]
    if not all(names) or len(set(names)) < len(names):
        return False
    if quoted and all(map(str.isdecimal, names)):
        return True
    if len(rows) < 2 or _names_rows(header[0] or ""):
        return False
    return quoted or all(map(str.isdecimal, names)) or all(map(are_figures, columns_of(rows, len(header) + 1)[1:]))
