"""What each field is compared as, and the canonical text that is compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.arrays import to_polars
from lupa_dist.columns import Field, Kind
from lupa_dist.columns.field import CALENDAR, NUMERIC
from lupa_dist.columns.names import WORDS, name_terms
from lupa_dist.text import checks
from lupa_dist.text.column_reading import ColumnReading
from lupa_dist.text.normalise import Normalizacion
from lupa_dist.text.values import TextValues

As = Literal["nombre", "texto", "fecha", "codigo", "numero", "etiqueta"]

SEPARATOR = "\x1f"

_MOST_LABELS = 30
_ROWS_A_LABEL = 4
_ROWS_TO_BE_CONSTANT = 20
_LONGEST_DEFAULT = 200
_MOST = 0.8
_CODE_DIGITS = 4
_COMPACT_DATE = r"^(1[5-9]|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"
_WORD = r"[\p{L}\p{N}]+"


@dataclass(frozen=True)
class Compared:
    field: Field
    """With its reading, if it is text."""
    profile: Normalizacion
    kind: As = "texto"
    parts: tuple[int, ...] = ()
    """The places of the fields that it repeats, as a full name repeats a surname. Only the rest of it is compared."""

    @property
    def is_wordy(self) -> bool:
        return self.field.kind is Kind.TEXT and bool(self.field.reading and self.field.reading.holds == "text")

    def canonical(self, distinct: pa.Array) -> pl.Series:
        """Empty for a missing value. A date is its digits from the year on, and a code has no spaces or hyphens."""
        text, reading = TextValues(distinct), self.field.reading or ColumnReading.unread(self.field.notation)
        normal = to_polars(self.profile.apply(distinct)).str.replace_all(SEPARATOR, " ", literal=True)
        normal = normal.str.strip_chars()
        if self.kind == "fecha":
            dates = to_polars(reading.instants(text)).dt.strftime("%Y%m%d%H%M%S%.f").str.strip_suffix("000000")
            normal = dates.fill_null(normal.str.replace_all(r"\D", ""))
        elif self.kind == "numero" or (self.kind == "codigo" and reading.holds == "number"):
            numbers = to_polars(reading.plain_numbers(text)).str.replace(r"\.0*$|(\.\d*[1-9])0+$", "${1}")
            normal = numbers.fill_null(normal)
        elif self.kind == "codigo":
            normal = normal.str.replace_all(r"[\s()/-]", "")
        missing = reading.missing(text) | checks.flagged("ausencia", text)
        return normal.set(pl.Series(missing), "") if missing.any() else normal


def kind_of(compared: Compared, cells: pl.Series) -> As:
    """From the column's reading and its sampled cells, in their canonical form as text."""
    field, cells = compared.field, cells.filter(cells != "")
    holds, distinct = field.reading.holds if field.reading else None, cells.n_unique()

    def mostly(pattern: str) -> bool:
        return bool(len(cells)) and cells.str.contains(pattern).sum() >= _MOST * len(cells)

    if field.kind in CALENDAR or holds == "date" or mostly(_COMPACT_DATE):
        return "fecha"
    if field.kind is Kind.BOOLEAN or holds == "flag" or distinct <= min(_MOST_LABELS, len(cells) / _ROWS_A_LABEL):
        return "etiqueta"
    if field.kind in NUMERIC or holds == "number":
        widths = cells.str.len_chars()
        is_even = len(cells) and (widths == widths.mode().max()).sum() >= _MOST * len(cells)
        return "codigo" if is_even and mostly(rf"^\d{{{_CODE_DIGITS},}}$") else "numero"
    if holds in ("code", "time") or mostly(r"^\S+@\S+$|^(\W*\w{0,3}\d\w*)+\W*(\w{1,3})?$"):
        return "codigo"
    return "texto" if cells.str.contains(r"\w\W+\w").sum() > len(cells) / 2 else "nombre"


def is_informative(compared: Compared, cells: pl.Series) -> bool:
    """Not empty, constant, prose, or a number given to each row."""
    present = cells.filter(cells != "")
    if (
        present.n_unique() < 1 + (len(cells) >= _ROWS_TO_BE_CONSTANT)
        or float(np.mean(present.str.len_chars().to_numpy())) > _LONGEST_DEFAULT
    ):
        return False
    if present.n_unique() < len(cells):
        return True
    terms, numbers = set(name_terms(compared.field.name)), present.cast(pl.Int64, strict=False).to_numpy()
    is_dense = not np.isnan(numbers).any() and np.ptp(numbers) < 2 * len(numbers)
    return not (is_dense or (terms & WORDS["key"] and not terms & WORDS["document"]))


def with_parts(fields: Sequence[Compared], cells: Sequence[pl.Series]) -> list[Compared]:
    """Of two fields with the same words, the later repeats the earlier."""
    wordy = [place for place, each in enumerate(fields) if each.kind != "numero" and cells[place].n_unique() > 1]
    words = {place: cells[place].head(2000).str.extract_all(_WORD) for place in wordy}

    def holds(whole: int, part: int) -> bool:
        both = (words[whole].list.len() > 0) & (words[part].list.len() > 0)
        inside = words[part].list.set_difference(words[whole]).list.len() == 0
        return both.sum() >= _ROWS_A_LABEL and int((inside & both).sum()) >= _MOST * int(both.sum())

    def parts(whole: int) -> tuple[int, ...]:
        if whole not in words or fields[whole].kind not in ("texto", "nombre"):
            return ()
        return tuple(p for p in wordy if p != whole and holds(whole, p) and (p < whole or not holds(p, whole)))

    return [replace(each, parts=parts(place)) for place, each in enumerate(fields)]


def without_parts(fields: Sequence[Compared], cells: Sequence[pl.Series]) -> list[pl.Series]:
    rests = list(cells)
    for place, each in enumerate(fields):
        if each.parts:
            repeated = pl.select(pl.concat_str([cells[p] for p in each.parts], separator=" ")).to_series()
            rest = cells[place].str.extract_all(_WORD).list.set_difference(repeated.str.extract_all(_WORD))
            rests[place] = rest.list.sort().list.join(" ")
    return rests
