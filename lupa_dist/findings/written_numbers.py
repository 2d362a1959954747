"""Numbers written with separators, units or currencies."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask
from lupa_dist.findings.common import of_cells
from lupa_dist.findings.registry import column_diagnostic
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.selectors import AnyOf, Flagged, Selector, TextSelector
from lupa_dist.profile.statistics.text import number_convention
from lupa_dist.results.draft import Finding
from lupa_dist.results.titles import titled
from lupa_dist.text import written_numbers
from lupa_dist.text.checks import flagged
from lupa_dist.text.column_reading import TYPE_SHARE
from lupa_dist.text.evidence import DECLARED
from lupa_dist.text.values import TextValues
from lupa_dist.validators import iso4217

_ORDINALS = frozenset(("st", "nd", "rd", "th", "er", "ro", "do", "to", "mo", "vo", "no", "º", "ª"))


@dataclass(frozen=True, repr=False)
class Marked(TextSelector):
    """Numbers with a `unidad` or a `moneda` other than the usual ones."""

    mark: str
    usual: tuple[str, ...] = ()

    def of_text(self, text: TextValues) -> np.ndarray:
        written, mask = text.trimmed.get(written_numbers.parse), text.nothing()
        marks = written.units if self.mark == "unidad" else written.currencies
        mask[written.indices] = to_mask(marks.is_valid()) & ~to_mask(pc.is_in(marks, pa.array(self.usual, pa.string())))
        return mask


@dataclass(frozen=True, repr=False)
class WithTrailingText(TextSelector):
    """Values that start as a number and go on with more than a unit."""

    def of_text(self, text: TextValues) -> np.ndarray:
        return flagged("empieza_como_numero", text) & ~flagged("numero_escrito", text)


@dataclass(frozen=True, repr=False)
class InConvention(TextSelector):
    convention: int

    def of_text(self, text: TextValues) -> np.ndarray:
        return np.asarray(text.trimmed.get(written_numbers.parse).conventions == self.convention)


def _holds_amounts(column: ColumnFacts) -> bool:
    """Plates such as `ABC 1234` and ranks such as `2nd` only look like amounts."""
    if not column.count("numero_con_adorno") or 2 * column.count("numero_escrito") < column.inference.analysed:
        return False
    if column.inference.reading and column.inference.reading.holds == "code":
        return False
    units, codes = column.examples("unidad").values, [c for c in column.examples("moneda").values if c.isalpha()]
    if units and _ORDINALS.issuperset(units):
        return False
    return not codes or 2 * iso4217(pa.array(codes)).true_count >= len(codes)


def _filled(column: ColumnFacts) -> int:
    return column.inference.analysed - sum(map(column.count, ("ausencia", "ausencia_o_codigo", DECLARED)))


@column_diagnostic("numero_como_texto", applies=_holds_amounts)
def number_as_text(column: ColumnFacts) -> list[Finding]:
    """Of the values, 80 % are numbers, and some carry a separator, a unit or a currency.

    In a CSV file, plain decimals in one convention are just numbers.
    """
    field, written, convention = column.field, column.count("numero_escrito"), number_convention(column)
    is_plain = column.is_number and column.inference.compatible == written and convention != "mixta"
    if written < TYPE_SHARE * _filled(column) or (field.untyped and is_plain):
        return []
    strays: list[Selector] = [
        Marked(field, m) for m in ("unidad", "moneda") if 0 < 2 * column.examples(m).total < written
    ]
    if convention == "mixta":
        rarer = min((written_numbers.COMMA, written_numbers.POINT), key=lambda code: _written_in(column, code))
        strays.append(InConvention(field, rarer))
    dressed = column.examples("numero_con_adorno")
    finding = of_cells(
        column,
        "numero_como_texto",
        "sospechoso",
        dressed.total,
        Flagged(field, "numero_con_adorno"),
        suspects=AnyOf(tuple(strays)) if strays else None,
        ejemplos=dressed.shown(),
        convencion=titled("convencion", convention),
    )
    return [finding]


def _written_in(column: ColumnFacts, convention: int) -> int:
    return column.count(f"convencion {written_numbers.CONVENTIONS[convention]}")


@column_diagnostic("unidades_mixtas", applies=_holds_amounts)
def mixed_units(column: ColumnFacts) -> list[Finding]:
    """Of the values, 80 % start as a number, and they carry two units or more. A plural is not another unit."""
    return _mixed(column, "unidades_mixtas", "unidad")


@column_diagnostic("monedas_mixtas", applies=_holds_amounts)
def mixed_currencies(column: ColumnFacts) -> list[Finding]:
    """Of the values, 80 % start as a number, and they carry two currency marks or more."""
    return _mixed(column, "monedas_mixtas", "moneda")


def _singular(unit: str, units: dict[str, int]) -> str:
    stems = (unit.removesuffix("s"), unit.removesuffix("es"))
    return next((stem for stem in stems if len(stem) > 1 and stem != unit and stem in units), unit)


def _mixed(column: ColumnFacts, kind: str, mark: str) -> list[Finding]:
    field, marks = column.field, column.examples(mark)
    totals: Counter[str] = Counter()
    for written, count in marks.values.items():
        totals[_singular(written, marks.values)] += count
    if len(totals) < 2 or column.count("empieza_como_numero") < TYPE_SHARE * _filled(column):
        return []
    # With no mark on most numbers, there is none to call right.
    leader = next((name for name, count in totals.items() if 2 * count > column.count("numero_escrito")), None)
    usual = tuple(sorted(written for written in marks.values if _singular(written, marks.values) == leader))
    strays = AnyOf((Marked(field, mark, usual), WithTrailingText(field)))
    return [
        of_cells(column, kind, "sospechoso", marks.total, Marked(field, mark), suspects=strays, marcas=marks.shown(8))
    ]
