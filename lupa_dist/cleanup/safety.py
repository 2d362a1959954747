"""The check of a conversion over all rows: what it loses, and what it may mistake."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy, to_polars
from lupa_dist.cleanup.conversions import ConversionStep
from lupa_dist.cleanup.notations import CONVENTIONS, reading_of, settled_mark
from lupa_dist.cleanup.recipe import Recipe
from lupa_dist.cleanup.strategies import Conversion
from lupa_dist.columns.hashing import hash_bytes, mix
from lupa_dist.columns.notation import MARKS, Notation
from lupa_dist.messages import Text
from lupa_dist.planner import Chunk, Exchange, Scan, Task
from lupa_dist.states.tally import Tally
from lupa_dist.text import evidence
from lupa_dist.text.numbers import decimal_key, grouped_key, thousands_key
from lupa_dist.text.values import TextValues, byte_set

_MARKS_KEPT, _FEW_TEXTS = 3, 12
_LOSSES = ("ilegible", "convencion", "cero_inicial", "precision", "zona", "fusion")
_PLUS, _AFTER, _ZERO = byte_set("+"), byte_set("-)"), byte_set("0")
_GRADE = r"^(?:[0-9]+-|\([0-9]+\))$"
_CHOICES = "^(?:" + "|".join(f"{first},[{first + 1}-9]" for first in range(1, 9)) + ")$"
_YEAR, _MONTH, _DAY = "(?:19|20)[0-9]{2}", "(?:0[1-9]|1[0-2])", "(?:0[1-9]|[12][0-9]|3[01])"
_PERIOD = rf"^(?:{_YEAR}\.(?:0[1-9]|[1-4][0-9]|5[0-3]|[0-2][0-9]{{2}}|3[0-6][0-9]|{_MONTH}{_DAY})|[0-9]+\.{_YEAR})$"
"""A year and its month, week or day; or a number and its year."""
_PERIOD_SHARE, _LONGEST_NUMBERED = 0.95, 12
_LOW_PART = r"^[1-9][0-9]*\.(?:0[1-9]?|1[0-9]|2[0-4])$"
"""The cents of amounts soon pass 24, or are 00. A minor version, a month or an episode seldom does."""
_TELEPHONE = r"^\+(?: ?[0-9]){8,}$"
_OFFSET = r":[0-9]{2}.*[+-]0*:?0*[1-9][0-9:]*$"


@dataclass(frozen=True, repr=False)
class Safety:
    tally: Tally = field(default_factory=Tally)
    marks: frozenset[tuple[str, str]] = frozenset()
    forms: Tally = field(default_factory=Tally)
    """For a strict conversion to numbers, the evidence for the column's reading."""
    texts: tuple[str, ...] = ()
    """For the same, its first distinct texts: all of them, if they are no more than `_FEW_TEXTS`."""
    wholes: tuple[str, ...] = ()
    """For the same, the first two distinct parts before a point."""

    def merge(self, other: Safety) -> Safety:
        marks = sorted(self.marks | other.marks)
        kept = [mark for i, mark in enumerate(marks) if i < _MARKS_KEPT or marks[i - _MARKS_KEPT][0] != mark[0]]
        texts = tuple(sorted({*self.texts, *other.texts})[: _FEW_TEXTS + 1])
        wholes = tuple(sorted({*self.wholes, *other.wholes})[:2])
        return Safety(self.tally.merge(other.tally), frozenset(kept), self.forms.merge(other.forms), texts, wholes)

    @property
    def blurs(self) -> bool:
        """Whether values that differed can no longer be told apart."""
        kinds = [kind for kind, _ in self.marks]
        return bool(self.tally["fusion"]) or len(set(kinds)) < len(kinds)

    @property
    def losses(self) -> list[Text]:
        """Why the conversion is not safe; empty if it is."""
        found = [Text(f"limpieza.perdida.{name}", n=self.tally[name]) for name in _LOSSES if self.tally[name]]
        kinds = [kind for kind, _ in self.marks]
        return found + [Text(f"limpieza.perdida.{kind}") for kind in sorted(set(kinds)) if kinds.count(kind) > 1]

    @property
    def _are_releases(self) -> bool:
        """A few values with one whole part, whose fractions follow one another as in `3.10`, `3.11` and `3.12`."""
        parts = [re.fullmatch(r"(\d+)\.(\d\d)", text) for text in self.texts]
        wholes, fractions = {part[1] for part in parts if part}, [int(part[2]) for part in parts if part]
        is_run = len(wholes) == 1 and fractions[-1] - fractions[0] == len(fractions) - 1
        return all(parts) and 1 < len(parts) <= _FEW_TEXTS and is_run

    @property
    def _are_numbered_parts(self) -> bool:
        """The digits after the point stay low, as in `22.04`, `22.10` and `24.04`. So do those of a ratio near 1."""
        is_spread = len(self.wholes) > 1 or (len(self.texts) <= _FEW_TEXTS and not any(".0" in t for t in self.texts))
        return self.tally["parte_baja"] == self.tally["celdas"] and len(self.texts) > 2 and is_spread

    def _drops_zero(self, options: Conversion) -> bool:
        is_plain = options.convencion == CONVENTIONS["."] and not self.forms[grouped_key(".")]
        return is_plain and self.tally["cero_final"] > 0

    def remarks(self, options: Conversion) -> list[Text]:
        """What the data cannot settle, and is too unlikely to wait for: a few values may be prices or versions."""
        is_open = self._drops_zero(options) and len(self.texts) <= _FEW_TEXTS
        return [Text("limpieza.cero_final")] if is_open else []

    def doubts(self, options: Conversion, notation: Notation) -> list[Text]:
        """For a strict conversion, the readings of the column under which it would change a meaning."""
        tally, kinds, reading = self.tally, {kind for kind, _ in self.marks}, reading_of(self.forms, notation)
        found = Counter[Any](self.forms.sums)
        two_ways = any(found[thousands_key(mark)] for mark in MARKS)
        is_grouped = two_ways or any(found[grouped_key(m, whole=whole)] for m in MARKS for whole in (False, True))
        drops_zero, is_text = self._drops_zero(options), notation.quoted or not notation.untyped
        are_versions = drops_zero and (is_text or self._are_releases or self._are_numbered_parts)
        are_periods = drops_zero and tally["periodo"] >= _PERIOD_SHARE * tally["celdas"]
        doubts = {
            "unidad": "unidad" in kinds,
            "moneda": "moneda" in kinds,
            "desfase": tally["desfase"],
            "siglo": any("%y" in each for each in options.formatos),
            "letras": tally["letras"] or (tally["siglas"] and tally["verdaderos"] in (0, tally["celdas"])),
            "periodo": are_periods,
            "codigo": not are_periods and (reading.spelling_matters or tally["telefono"] or are_versions),
            "signo": tally["nota"] and not is_grouped and not reading.places,
            "lista": tally["medios"] < tally["opciones"] == found[decimal_key(",")] and reading.digits == 1,
            "marca": two_ways and CONVENTIONS.get(settled_mark(reading)) not in (None, options.convencion),
        }
        return [Text(f"limpieza.duda.{name}") for name, holds in doubts.items() if holds]


def checks_of(step: ConversionStep, recipe: Recipe) -> list[Task[Safety]]:
    """Two spellings of one value are the very thing to mend in dates, and where a strict check rules out codes."""
    own, options = recipe.up_to(step), step.options
    may_merge = options.estricta or options.tipo.startswith("fecha")
    return [_Losses(own, options)] if may_merge else [_Losses(own, options), _Merges(own)]


def _signs(text: TextValues, values: pa.Array, options: Conversion) -> dict[str, np.ndarray]:
    """The values that `Safety.doubts` counts."""
    read = to_numpy(values.is_valid())
    if options.tipo == "logico":
        true = to_numpy(values.fill_null(False))
        return {"letras": read & (text.sizes == 1), "siglas": read & (text.sizes == 2), "verdaderos": true}
    if options.is_number:
        telephones, grades = text.matching(_TELEPHONE, text.starting(_PLUS)), text.matching(_GRADE, text.ending(_AFTER))
        zeros, choices = (
            text.matching(r"^[0-9]+\.[0-9]+0$", text.ending(_ZERO)),
            text.matching(_CHOICES, text.sizes == 3),
        )
        halves = choices & text.ending(byte_set("5"))
        dotted = text.holding(ord("."), ord(".")) & (text.sizes <= _LONGEST_NUMBERED)
        signs = {"telefono": telephones, "nota": grades, "cero_final": zeros, "opciones": choices, "medios": halves}
        return signs | {"periodo": text.matching(_PERIOD, dotted), "parte_baja": text.matching(_LOW_PART, dotted)}
    return {"desfase": text.matching(_OFFSET, read)} if any("%z" in each for each in options.formatos) else {}


@dataclass(frozen=True, eq=False, repr=False)
class _Losses(Scan[Safety]):
    recipe: Recipe
    options: Conversion

    @property
    def columns(self) -> tuple[int, ...]:
        return self.recipe.reads

    def of(self, chunk: Chunk) -> Safety:
        column, text, converted = self.recipe.run(chunk).last
        counts, is_strict = column.distinct.counts, self.options.estricta and len(text)
        explained = np.logical_or.reduce([text.nothing(), *converted.losses.values()])
        flags = converted.losses | {"ilegible": to_numpy(converted.values.is_null()) & ~explained}
        flags |= _signs(text, converted.values, self.options) if is_strict else {}
        sums = {name: int(counts[mask].sum()) for name, mask in flags.items()}
        sums["ilegible"] += int(column.unreadable.sum())
        forms = evidence.all_counts(text, counts, ()) if is_strict and self.options.is_number else {}
        tally = Tally(sums | {"celdas": int((~column.null).sum())})
        if not forms:
            return Safety(tally, converted.marks)
        texts = to_polars(text.array)
        wholes = texts.filter((counts > 0) & flags["parte_baja"]).str.extract("^([0-9]+)")
        return Safety(
            tally, converted.marks, Tally(forms), _first(texts.filter(counts > 0), _FEW_TEXTS + 1), _first(wholes, 2)
        )


def _first(texts: pl.Series, count: int) -> tuple[str, ...]:
    return tuple(texts.unique().bottom_k(count).sort())


@dataclass(frozen=True, eq=False, repr=False)
class _Merges(Exchange[Safety]):
    """Different texts that become one value. Hashes move, not texts."""

    recipe: Recipe

    @property
    def columns(self) -> tuple[int, ...]:
        return self.recipe.reads

    def emit(self, chunk: Chunk) -> pa.Table:
        column, _, converted = self.recipe.run(chunk).last
        read = converted.values.is_valid()
        values = pc.filter(converted.values, read)
        if pa.types.is_decimal(values.type):
            hashes = hash_bytes(values.cast(pa.string()))[0]
        else:
            hashes = mix(to_numpy(values.cast(pa.int64()) if pa.types.is_boolean(values.type) else values))
        return pa.table({"value": hashes, "text": hash_bytes(pc.filter(column.distinct.values, read))[0]})

    def reduce(self, rows: pa.Table) -> Safety:
        values, texts = (to_polars(column).n_unique() for column in rows.columns)
        return Safety(Tally({"fusion": texts - values}))
