"""From text to numbers, booleans and dates, and the proof that nothing is lost on the way."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import from_polars, to_mask, to_numpy, to_polars
from lupa_dist.cleanup.recipe import Change, Recipe, Result, Sheet, Step, edited
from lupa_dist.cleanup.strategies import Conversion
from lupa_dist.columns.hashing import hash_bytes, mix
from lupa_dist.messages import Text
from lupa_dist.planner import Chunk, Exchange, Scan, Task
from lupa_dist.states.tally import Tally
from lupa_dist.text import checks, dates, numbers, written_numbers
from lupa_dist.text.values import TextValues, byte_set
from lupa_dist.text.written_numbers import AMBIGUOUS, COMMA, PLAIN, POINT

_DAY = 86_400 * dates.MICROS
_SURE_DIGITS = 15
_TRUE = pa.array(checks.TRUE_WORDS)
_ZERO_OR_SIGN = byte_set("0+-")
_MARKS_KEPT = 3


@dataclass(frozen=True, repr=False)
class Converted:
    """Distinct texts as values; null where one does not convert."""

    values: pa.Array
    losses: dict[str, np.ndarray] = field(default_factory=dict)
    """By reason, the texts that convert but lose something."""
    marks: frozenset[tuple[str, str]] = frozenset()
    """The units and currencies that were stripped."""


def target_type(options: Conversion) -> pa.DataType:
    if options.tipo == "fecha-hora":
        return pa.timestamp("us", "UTC" if any("%z" in each for each in options.formatos) else None)
    return {"entero": pa.int64(), "doble": pa.float64(), "logico": pa.bool_(), "fecha": pa.date32()}[options.tipo]


def _booleans(text: TextValues) -> Converted:
    read = checks.flagged("logico", text)
    return Converted(pa.array(text.one_of(_TRUE, read), mask=~read))


def _integers(text: TextValues) -> Converted:
    values, read = np.zeros(len(text), dtype=np.int64), text.nothing()
    if found := text.get(numbers.read).get(numbers.INTEGER):
        values[found[0]], read[found[0]] = found[1], True
    zeros = text.matching("^[+-]?0[0-9]", read & text.starting(_ZERO_OR_SIGN))
    return Converted(pa.array(values, mask=~read), {"cero_inicial": zeros})


def _dates(text: TextValues, options: Conversion) -> Converted:
    """A value that two of the formats read differently does not convert."""
    kind, formats = target_type(options), {each.replace("%OS", "%S") for each in options.formatos}
    micros, read, torn, zoneless = np.zeros(len(text), np.int64), text.nothing(), text.nothing(), text.nothing()
    for key, (at, found) in text.get(dates.read).items():
        if key.format.replace("%OS", "%S") in formats and "d" in key.order:
            torn[at] |= read[at] & (micros[at] != found)
            micros[at], read[at], zoneless[at] = found, True, "%z" not in key.suffix
    read &= ~torn
    if options.tipo == "fecha":
        days = pa.array((micros // _DAY).astype(np.int32), mask=~read).view(kind)
        return Converted(days, {"precision": read & (micros % _DAY != 0)})
    cut = text.matching(r":[0-9]{2}[.,][0-9]{6}0*[1-9]", read & (text.sizes > 20))
    losses = {"precision": cut, "zona": read & zoneless & (kind.tz is not None)}
    return Converted(pa.array(micros, mask=~read).view(kind), losses)


def _significant(digits: pl.Series) -> pl.Series:
    return digits.str.replace("[eE].*", "").str.replace_all("[^0-9]", "").str.strip_chars("0")


def _written(text: TextValues, options: Conversion, dressed: bool) -> Converted:
    """`dressed` allows a unit or a currency, which is stripped; a percentage is divided by 100."""
    written = text.get(written_numbers.parse)
    digits, read = to_polars(text.array), written.is_number.copy()
    percent, marks = text.nothing(), set()
    if len(at := written.indices):
        parts = digits.gather(at).str.extract_groups(written_numbers.PATTERN).struct.unnest()
        sign = parts["sign"].fill_null("") + parts["inner_sign"].fill_null("")
        digits = digits.clone().scatter(at, sign + parts["digits"])
        read[at] = dressed or ~(to_mask(written.units.is_valid()) | to_mask(written.currencies.is_valid()))
        percent[at] = to_mask(pc.equal(written.units, "%"))
        for name, found in (("unidad", written.units), ("moneda", written.currencies)):
            marks |= {(name, mark) for mark in pc.unique(found.drop_null()).to_pylist()}
    if (read & ~percent).any():
        marks.add(("escala", "1"))
    if percent.any():
        marks.add(("escala", "%"))
    style = _styles(written.conventions, text, options)
    read &= style != AMBIGUOUS
    if (comma := read & (style == COMMA)).any():
        swapped = digits.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        digits = swapped.zip_with(pl.Series(comma), digits)
    digits = digits.str.replace_all(",", "", literal=True)
    scaled = (digits + "e-2").zip_with(pl.Series(percent), digits) if percent.any() else digits
    floats = scaled.cast(pl.Float64, strict=False).fill_null(np.nan).to_numpy()
    read &= np.isfinite(floats)
    rounded = text.nothing()
    if len(long := np.flatnonzero(read & ((text.sizes > _SURE_DIGITS) | (floats == 0)))):
        again = pl.Series(floats[long]).cast(pl.String)
        rounded[long] = (_significant(digits.gather(long)) != _significant(again)).to_numpy()
    zeros = read & to_mask(from_polars(digits.str.contains("^[+-]?0[0-9]")))
    return Converted(
        pa.array(floats + 0.0, mask=~read), {"cero_inicial": zeros, "precision": rounded}, frozenset(marks)
    )


def _styles(own: np.ndarray, text: TextValues, options: Conversion) -> np.ndarray:
    """The convention under which to read each value; `AMBIGUOUS` where it has none."""
    whole = {"decimal_coma": COMMA, "decimal_punto": POINT, "sin_separadores": PLAIN, None: POINT}
    if options.convencion in whole:
        style = whole[options.convencion]
        fits = (own == PLAIN) | (own == style) | ((own == AMBIGUOUS) & (style != PLAIN))
        return np.where(fits, style, AMBIGUOUS)
    point = {"miles": COMMA, "decimal": POINT, None: AMBIGUOUS}[options.punto_sin_coma]
    comma = {"miles": POINT, "decimal": COMMA, None: AMBIGUOUS}[options.coma_sin_punto]
    return np.where(own == AMBIGUOUS, np.where(text.holding(ord(","), ord(",")), comma, point), own)


class ConversionStep(Step):
    def __init__(self, action: str, index: int, options: Conversion, dressed: bool) -> None:
        self.actions = (action,)
        self.reads = self.writes = (index,)
        self.options = options
        self.dressed = dressed

    def convert(self, text: TextValues) -> Converted:
        if not len(text):
            return Converted(pa.nulls(0, target_type(self.options)))
        if self.options.tipo.startswith("fecha"):
            return _dates(text, self.options)
        if self.options.tipo == "doble":
            return _written(text, self.options, self.dressed)
        return _booleans(text) if self.options.tipo == "logico" else _integers(text)

    def run(self, sheet: Sheet) -> Result:
        column = sheet.column(self.reads[0])
        converted = self.convert(TextValues(column.distinct.values).trimmed)
        after = converted.values.take(pa.array(column.codes, mask=~column.present))
        lossy = np.logical_or.reduce([to_numpy(converted.values.is_null()), *converted.losses.values()])
        change = Change.between(~column.null, column.array, after, column.spread(lossy) | column.unreadable)
        return Result({self.actions[0]: change}, edited(column, after), detail=(column, converted))

    def checks(self, recipe: Recipe) -> list[Task[Safety]]:
        """One date written in two ways is the very thing to mend, so dates are not searched for merges."""
        own = recipe.up_to(self)
        return [_Losses(own)] if self.options.tipo.startswith("fecha") else [_Losses(own), _Merges(own)]


@dataclass(frozen=True, repr=False)
class Safety:
    tally: Tally = field(default_factory=Tally)
    marks: frozenset[tuple[str, str]] = frozenset()

    def merge(self, other: Safety) -> Safety:
        marks = sorted(self.marks | other.marks)
        kept = [mark for i, mark in enumerate(marks) if i < _MARKS_KEPT or marks[i - _MARKS_KEPT][0] != mark[0]]
        return Safety(self.tally.merge(other.tally), frozenset(kept))

    @property
    def blurs(self) -> bool:
        """Whether values that differed can no longer be told apart."""
        kinds = [kind for kind, _ in self.marks]
        return bool(self.tally["fusion"]) or len(set(kinds)) < len(kinds)

    @property
    def losses(self) -> list[Text]:
        """Why the conversion is not safe; empty if it is."""
        names = ("ilegible", "cero_inicial", "precision", "zona", "fusion")
        found = [Text(f"limpieza.perdida.{name}", n=self.tally[name]) for name in names if self.tally[name]]
        kinds = [kind for kind, _ in self.marks]
        return found + [Text(f"limpieza.perdida.{kind}") for kind in sorted(set(kinds)) if kinds.count(kind) > 1]


@dataclass(frozen=True, eq=False, repr=False)
class _Losses(Scan[Safety]):
    recipe: Recipe

    @property
    def columns(self) -> tuple[int, ...]:
        return self.recipe.reads

    def of(self, chunk: Chunk) -> Safety:
        column, converted = self.recipe.run(chunk).last
        flags = converted.losses | {"ilegible": to_numpy(converted.values.is_null())}
        sums = {name: int(column.distinct.counts[mask].sum()) for name, mask in flags.items()}
        sums["ilegible"] += int(column.unreadable.sum())
        return Safety(Tally(sums | {"celdas": int((~column.null).sum())}), converted.marks)


@dataclass(frozen=True, eq=False, repr=False)
class _Merges(Exchange[Safety]):
    """Different texts that become one value. Hashes move, not texts."""

    recipe: Recipe

    @property
    def columns(self) -> tuple[int, ...]:
        return self.recipe.reads

    def emit(self, chunk: Chunk) -> pa.Table:
        column, converted = self.recipe.run(chunk).last
        read = converted.values.is_valid()
        values = to_numpy(pc.filter(converted.values, read))
        words = values.astype(np.int64) if values.dtype == bool else values
        return pa.table({"value": mix(words), "text": hash_bytes(pc.filter(column.distinct.values, read))[0]})

    def reduce(self, rows: pa.Table) -> Safety:
        values, texts = (to_polars(column).n_unique() for column in rows.columns)
        return Safety(Tally({"fusion": texts - values}))
