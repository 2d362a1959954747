"""Mergeable counts of the number, date and flag forms in a text column, which decide how it is parsed."""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from lupa_dist.arrays import from_polars, to_numpy, to_polars
from lupa_dist.columns.hashing import hash_bytes
from lupa_dist.columns.notation import MARKS
from lupa_dist.text import checks, dates, numbers
from lupa_dist.text.values import DIGITS, TextValues, byte_set

DECLARED = "ausencia_declarada"
"""Cells that hold one of the user's markers, and are not blank. No other count of a type includes them."""
BRACKETED = "entre_parentesis"
ROUND_GROUP = "grupo_redondo"
"""Numbers such as `1,250`, whose last zero a writer of decimals would drop or else always write."""
HUNDREDS, UNGROUPED = "enteros_de_3_cifras", "enteros_sin_agrupar"
"""Plain integers of three digits, and of more."""
POINT_ZERO = "fraccion_nula"
"""Such as `3.0`."""
NO_LIST = "coma_sin_lista"
"""Numbers with a decimal comma that no list would hold, such as `0,5`, `3,05` or `12,50`."""
LIST = "lista_de_numeros"
PRINTED_FLOAT = "doble_impreso"
"""Numbers with the 16 or 17 digits with which programs print a double."""
LONGER_THAN_FLOAT = "mas_que_doble"
CODE_EXPONENT = "exponente_dudoso"
"""Such as `12E3`, with no mark or sign, which programs do not write."""
SYMMETRIC = "fecha_simetrica"
"""Dates whose day and month are equal."""
NAME = "ausencia_o_nombre"
ADDRESS = "direccion_ip"
ROUND_THOUSANDS = "miles_redondos"
"""Such as `2.500.000`."""
WITH_DIGITS, SORTABLE = "con_cifras", "ordenable"
"""Cells with a digit, and those of them that sort rightly as text among others of their shape."""
SHAPES, SQUARED_SHAPES = "formas", "formas_al_cuadrado"
"""Sums of a hash of the shape of the sortable cells. They have one shape if it has no variance."""

WIDTH, PADDED_WIDTH, PLACES, LAST_ZERO = "ancho", "ancho_con_ceros", "decimales", "decimales_con_cero"
"""Each is followed by a number of digits: before the point, and after it."""
SHIFTED_WIDTH, SHIFTED_PLACES = "ancho_con_exponente", "decimales_con_exponente"
"""The same, of numbers with an exponent, once it is applied."""
INFINITE = "infinito"

CHECKS = (
    *("blanco", "ausencia", "ausencia_o_codigo", "hora"),
    *("logico", "logico_alfabetico", "logico_verdadero", "logico_letra", "logico_t_f", "logico_literal"),
)
"""The text checks that the decision needs, beside `spelling_counts`."""

_ZERO, _ZERO_OR_SIGN, _BRACKET = byte_set("0"), byte_set("0-"), byte_set("(")
_DIGIT = byte_set(DIGITS)
_FLOAT_PLACES = 8
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_SORTABLE = r"^(?:(?:\pL+-|[^0(−–-]*)0+(?:[.,]0+)*[^0]*|[^0]*0000(?:[^0]{1,2}0+)+Z?)$"
"""One number without a sign, or several of which a year is the first."""


def declared(text: TextValues, markers: tuple[str, ...]) -> np.ndarray:
    return checks.declared(text, markers) & ~checks.flagged("blanco", text)


def all_counts(text: TextValues, counts: np.ndarray, markers: tuple[str, ...]) -> dict[Any, int]:
    """All the evidence, for a caller that wants nothing else of these distinct values."""
    forms = {key: plain.indices for key, plain in text.trimmed.get(numbers.read).items()}
    forms |= {key: indices for key, (indices, _) in text.trimmed.get(dates.read).items()}  # type: ignore[misc]
    kept = np.where(declared(text, markers), 0, counts)
    found: dict[Any, int] = {key: int(kept[indices].sum()) for key, indices in forms.items()}
    found |= {name: int(kept @ checks.flagged(name, text)) for name in CHECKS}
    found |= _shape_counts(text.trimmed, kept)
    return found | spelling_counts(text, counts, markers) | {"presentes": int(counts.sum())}


def _shape_counts(text: TextValues, counts: np.ndarray) -> dict[str, int]:
    """A shape has `0` for each digit, and `A` for a lone capital before the first."""
    if not text.with_digit.any():
        return {}
    encoded = text.with_zeros().dictionary_encode()
    shapes = from_polars(to_polars(encoded.dictionary).str.replace("^[A-Z]0", "A0"))
    weights = np.bincount(to_numpy(encoded.indices), counts).astype(np.int64) * _matching(shapes, _SORTABLE)
    hashes = (hash_bytes(shapes)[0] >> np.uint64(46)).astype(np.int64)
    sums = {SORTABLE: weights.sum(), SHAPES: weights @ hashes, SQUARED_SHAPES: weights @ hashes**2}
    return {name: int(total) for name, total in sums.items()} | {WITH_DIGITS: int(counts @ text.with_digit)}


def spelling_counts(text: TextValues, counts: np.ndarray, markers: tuple[str, ...]) -> dict[str, int]:
    """How the numbers and dates among some distinct values are spelled."""
    sums: Counter[str] = Counter()
    if markers:
        sums[DECLARED] = int(counts @ declared(text, markers))
        counts = np.where(declared(text, markers), 0, counts)
    sums[NAME] = int(counts @ checks.missing_or_name(text))
    text = text.trimmed
    forms = text.get(numbers.read)
    if dotted := forms.get(numbers.grouped_key(",", whole=True)):
        sums[ROUND_THOUSANDS] = int(counts[dotted.indices] @ _matching(dotted.text, "000$"))
        addresses = _matching(text.pick(dotted.indices), rf"^{_OCTET}(?:\.{_OCTET}){{3}}$")
        sums[ADDRESS] = int(counts[dotted.indices] @ addresses)
    for key, plain in forms.items():
        weights = counts[plain.indices]
        if key in map(numbers.thousands_key, MARKS):
            sums[ROUND_GROUP] += int(weights @ TextValues(plain.text).ending(_ZERO))
            continue
        sums[BRACKETED] += int(weights @ text.starting(_BRACKET)[plain.indices])
        if key == numbers.EXPONENT:
            sums[CODE_EXPONENT] += int(weights @ _matching(plain.text, "^[0-9]+[eE][0-9]+$"))
        (_count_exponents if key in numbers.FLOAT_KEYS else _count_digits)(plain, weights, sums)
    if commas := forms.get(numbers.decimal_key(",")):
        no_list = _matching(commas.text, r"^-|^0?\.|\.0|^(?:[0-9]|[0-9]{3,})\.[0-9]{2}$")
        sums[NO_LIST] += int(counts[commas.indices] @ no_list)
    if (among := text.starting(_DIGIT) & text.ending(_DIGIT) & ~numbers.are_numbers(text)).any():
        sums[LIST] += int(counts @ text.matching("^[0-9]+(?:,[0-9]+){2,}$", among))
    read = text.get(dates.read)
    for date, (indices, micros) in read.items():
        if date.order == "dmy" and "mdy" in date.alternatives:
            sums[SYMMETRIC] += int(counts[indices] @ (micros == read[date.in_order("mdy")][1]))
    return {name: count for name, count in sums.items() if count}


def _matching(values: pa.Array, pattern: str) -> np.ndarray:
    return TextValues(values).matching(pattern, np.ones(len(values), dtype=bool))


def _count_by(
    sums: Counter[str], weights: np.ndarray, name: str, digits: np.ndarray, mask: np.ndarray | slice = slice(None)
) -> None:
    for size, count in enumerate(np.bincount(digits[mask], weights[mask]).tolist()):
        sums[f"{name} {size}"] += int(count)


def _count_exponents(plain: numbers.Plain, weights: np.ndarray, sums: Counter[str]) -> None:
    parts = to_polars(plain.text).str.extract_groups(r"^-?(\d*)\.?(\d*?)0*(?:[eE]\+?(-?\d+))?$").struct.unnest()
    whole, fraction = (parts[name].str.len_bytes().fill_null(0).to_numpy().astype(np.int64) for name in "12")
    power = parts["3"].cast(pl.Float64).fill_null(0).to_numpy()
    for name, digits in ((SHIFTED_WIDTH, whole + power), (SHIFTED_PLACES, fraction - power)):
        _count_by(sums, weights, name, np.clip(digits, 0, 99).astype(np.int64))
    sums[INFINITE] += int(weights @ parts["1"].is_null().to_numpy())
    sums[PRINTED_FLOAT] += int(weights @ (whole + fraction > 15))


def _count_digits(plain: numbers.Plain, weights: np.ndarray, sums: Counter[str]) -> None:
    text, count_by = TextValues(plain.text), partial(_count_by, sums, weights)
    count_by(WIDTH, plain.widths)
    count_by(PADDED_WIDTH, plain.widths, text.matching("^-?0", text.starting(_ZERO_OR_SIGN) & (plain.widths > 1)))
    if plain.key == numbers.INTEGER:
        sums[HUNDREDS] += int(weights @ (plain.widths == 3))
        sums[UNGROUPED] += int(weights @ (plain.widths > 3))
    if plain.key in numbers.WHOLE_KEYS:
        return
    zero = text.ending(_ZERO)
    count_by(PLACES, plain.places)
    count_by(LAST_ZERO, plain.places, text.matching(r"\.[0-9]*[1-9]", zero))
    sums[POINT_ZERO] += int(weights @ text.matching(r"\.0$", zero & (plain.places == 1)))
    if (long := (plain.places > _FLOAT_PLACES) & (plain.widths + plain.places > 15)).any():
        digits = r"^-?[0.]*[1-9](?:\.?[0-9]){%s}\.?[1-9]0*$"
        sums[PRINTED_FLOAT] += int(weights @ text.matching(digits % "14,15", long))
        sums[LONGER_THAN_FLOAT] += int(weights @ text.matching(digits % "16,", long))
