"""Tests on single text values. The first pass counts each over all rows, and traces use the same function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from html.entities import name2codepoint

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask
from lupa_dist.text import encoding, numbers, written_numbers
from lupa_dist.text.values import DIGITS, TextValues, byte_set

Test = Callable[[TextValues], np.ndarray]


@dataclass(frozen=True)
class TextCheck:
    test: Test
    examples: bool
    """Whether to keep some of the flagged values, for evidence."""


CHECKS: dict[str, TextCheck] = {}


def check(name: str, *, examples: bool = False) -> Callable[[Test], Test]:
    def register(test: Test) -> Test:
        CHECKS[name] = TextCheck(test, examples)
        return test

    return register


def flagged(name: str, values: TextValues) -> np.ndarray:
    return values.get(CHECKS[name].test)


MISSING_WORDS = (
    *("missing", "na", "n a", "n/a", "#n/a", "n /a", "n / a", "a / a", "n.a", "n.a.", "null", "nan", "none", "nil"),
    *("not available", "s/d", "sd", "s.i", "s.i.", "s/i", "sin dato", "sin datos", "sin información"),
    *("sin informacion", "no corresponde", "n/c", "nc", "?", "*", "-", ".", "..", "...", "[]", "<na>", "\\n"),
)
MAY_BE_A_QUANTITY = ("none", "nil", "-", "*", "nc", "n/c", "sd")
"""Among numbers these may mean zero, no change, a figure that was withheld, or an answer on a scale."""
TRUE_WORDS = ("true", "t", "si", "sí", "s", "yes", "y", "verdadero", "1")
FALSE_WORDS = ("false", "f", "no", "n", "falso", "0")

REMOVABLE_INVISIBLES = (
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\x{61c}\x{180e}\x{200b}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2060}"
    r"\x{2066}-\x{2069}\x{feff}]"
)
INVISIBLE_SPACES = r"[\xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}]"
MEANINGFUL_INVISIBLES = r"[\x{200c}\x{200d}]"

_NAMED_ENTITIES = sorted({name for name, point in name2codepoint.items() if point < 256} | {"apos", "euro"})
HTML_ENTITY = rf"&(?:#0*[1-9][0-9]{{0,5}}|#[xX]0*[1-9a-fA-F][0-9a-fA-F]{{0,4}}|{'|'.join(_NAMED_ENTITIES)});"

_MISSING = pa.array(MISSING_WORDS)
_MISSING_LAST = byte_set("".join(word[-1] + word[-1].upper() for word in MISSING_WORDS))
_MISSING_FIRST = byte_set("".join(word[0] + word[0].upper() for word in MISSING_WORDS))
_MISSING_OR_CODE = pa.array(["NA", "NC", "SD"])
_MISSING_OR_NAME = pa.array(["Na", "Nan", "Null"])
_QUANTITY = pa.array(MAY_BE_A_QUANTITY)
_DIGITS = byte_set(DIGITS)
_MINUTES, _HALF = ":[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]+)?)?", r"\s?[AaPp]\.?\s?[Mm]\.?"
_TRUE = pa.array(TRUE_WORDS)
_LOGICAL = pa.array(TRUE_WORDS + FALSE_WORDS)
_LOGICAL_FIRST = byte_set("".join(word[0] + word[0].upper() for word in TRUE_WORDS + FALSE_WORDS))


@check("blanco", examples=True)
def blank(values: TextValues) -> np.ndarray:
    return values.trimmed.sizes == 0


@check("espacios_borde", examples=True)
def padded(values: TextValues) -> np.ndarray:
    return values.padded


@check("ausencia_o_codigo", examples=True)
def missing_or_code(values: TextValues) -> np.ndarray:
    """Missing-value words that are also the codes of a country, a state or a continent."""
    text = values.trimmed
    return text.where(text.sizes == 2, lambda pairs: pc.is_in(pairs, _MISSING_OR_CODE))


@check("ausencia", examples=True)
def missing_word(values: TextValues) -> np.ndarray:
    text = values.trimmed
    among = (text.sizes <= 16) & text.starting(_MISSING_FIRST) & text.ending(_MISSING_LAST)
    no_time = text.where((text.sizes == 3) & text.starting(_MISSING_FIRST), lambda some: pc.equal(some, "NaT"))
    return text.one_of(_MISSING, among & ~values.get(missing_or_code)) | no_time


@check("marcador", examples=True)
def marker(values: TextValues) -> np.ndarray:
    """Blanks and missing-value words that no column of numbers or dates can have as values."""
    words = values.get(missing_word) | values.get(missing_or_code)
    return values.get(blank) | (words & ~values.trimmed.one_of(_QUANTITY, words))


def missing_or_name(values: TextValues) -> np.ndarray:
    """Missing-value words in the letter case of a name."""
    return values.trimmed.where(values.get(missing_word), lambda words: pc.is_in(words, _MISSING_OR_NAME))


def declared(values: TextValues, markers: tuple[str, ...]) -> np.ndarray:
    """The values that, once trimmed, are one of the user's markers."""
    if not markers:
        return values.nothing()
    return to_mask(pc.is_in(values.trimmed.array, pa.array(markers, pa.string())))


@check("codigo_dos_letras", examples=True)
def two_capitals(values: TextValues) -> np.ndarray:
    text = values.trimmed
    return text.matching("^[A-Z]{2}$", (text.sizes == 2) & ~values.get(missing_or_code) & ~values.get(logical))


@check("invisibles_eliminables")
def removable_invisibles(values: TextValues) -> np.ndarray:
    return values.matching(REMOVABLE_INVISIBLES, values.holding(0, 0x1F) | values.holding(0x7F, 0x7F) | values.unusual)


@check("espacios_invisibles")
def invisible_spaces(values: TextValues) -> np.ndarray:
    """Those between the thousands of a number belong there."""
    found = values.matching(INVISIBLE_SPACES, values.unusual)
    return found & ~numbers.are_numbers(values.trimmed) if found.any() else found


@check("invisibles_significativos")
def meaningful_invisibles(values: TextValues) -> np.ndarray:
    return values.matching(MEANINGFUL_INVISIBLES, values.unusual)


@check("union_suelta")
def stray_joiner(values: TextValues) -> np.ndarray:
    """A joiner that follows no emoji or letter of a script that joins."""
    return values.matching(rf"(?:^|[\p{{ASCII}}\p{{Latin}}]){MEANINGFUL_INVISIBLES}", values.get(meaningful_invisibles))


@check("controles_invisibles", examples=True)
def invisibles(values: TextValues) -> np.ndarray:
    return values.get(removable_invisibles) | values.get(invisible_spaces) | values.get(meaningful_invisibles)


@check("separadores_en_campo", examples=True)
def separators(values: TextValues) -> np.ndarray:
    return values.holding(0x09, 0x0D)


@check("entidades_html", examples=True)
def html_entities(values: TextValues) -> np.ndarray:
    return values.matching(HTML_ENTITY, values.holding(ord("&"), ord("&")))


@check("codificacion_dudosa")
def suspected_mojibake(values: TextValues) -> np.ndarray:
    """What ftfy is asked about. It is far cheaper to find than what it would change."""
    return values.get(encoding.suspects)


@check("codificacion_rota", examples=True)
def mojibake(values: TextValues) -> np.ndarray:
    return values.get(encoding.repair_states) != encoding.SOUND


@check("codificacion_reparable")
def repairable(values: TextValues) -> np.ndarray:
    return values.get(encoding.repair_states) == encoding.REPAIRED


@check("codificacion_reparable_parcialmente")
def partly_repairable(values: TextValues) -> np.ndarray:
    return values.get(encoding.repair_states) == encoding.PARTLY_REPAIRED


@check("logico")
def logical(values: TextValues) -> np.ndarray:
    text = values.trimmed
    return text.one_of(_LOGICAL, (text.sizes <= 9) & text.starting(_LOGICAL_FIRST))


@check("logico_alfabetico")
def logical_word(values: TextValues) -> np.ndarray:
    return values.get(logical) & ~values.with_digit


@check("logico_verdadero")
def logical_true(values: TextValues) -> np.ndarray:
    return values.trimmed.one_of(_TRUE, values.get(logical))


@check("logico_letra")
def logical_letter(values: TextValues) -> np.ndarray:
    return values.get(logical_word) & (values.trimmed.sizes == 1)


@check("logico_literal")
def true_or_false(values: TextValues) -> np.ndarray:
    """The words in which programs write booleans, unlike the answers `yes` and `no`."""
    return values.get(logical) & (values.trimmed.sizes > 3)


@check("logico_t_f")
def letter_t_or_f(values: TextValues) -> np.ndarray:
    return values.get(logical_letter) & values.trimmed.starting(byte_set("tTfF"))


@check("hora")
def time_of_day(values: TextValues) -> np.ndarray:
    text = values.trimmed
    among = text.with_digit & (text.sizes <= 24)
    among = among & text.holding(ord(":"), ord(":")) if among.any() else among
    return text.matching(f"^(?:(?:[01]?[0-9]|2[0-3]){_MINUTES}|(?:0?[0-9]|1[0-2]){_MINUTES}{_HALF})$", among)


@check("cero_inicial")
def leading_zero(values: TextValues) -> np.ndarray:
    text = values.trimmed
    return text.where(text.starting(byte_set("0")) & (text.sizes > 1), pc.ascii_is_decimal)


@check("identificador")
def identifier(values: TextValues) -> np.ndarray:
    text = values.trimmed
    mixed = text.with_digit & text.holding(ord("A"), ord("z")) if text.with_digit.any() else text.nothing()
    return text.matching(r"^[0-9_.:/-]*[A-Za-z][A-Za-z0-9_.:/-]*$", mixed) | values.get(leading_zero)


@check("con_mayusculas")
def with_capitals(values: TextValues) -> np.ndarray:
    return values.holding(ord("A"), ord("Z")) | values.matching(r"[\p{Lu}\p{Lt}]", values.unusual)


@check("con_minusculas")
def with_lower_case(values: TextValues) -> np.ndarray:
    """Values that may hold a lower-case letter: a gate, which errs towards yes."""
    return values.holding(ord("a"), 0xFF)


@check("no_nfc")
def not_composed(values: TextValues) -> np.ndarray:
    return values.where(values.holding(0xCC, 0xFF), lambda some: pc.not_equal(encoding.composed(some), some))


@check("numero_escrito")
def written_number(values: TextValues) -> np.ndarray:
    return values.trimmed.get(written_numbers.parse).is_number


@check("empieza_como_numero")
def starts_as_number(values: TextValues) -> np.ndarray:
    return values.get(written_number) | values.trimmed.starting(_DIGITS)


@check("numero_con_adorno", examples=True)
def dressed_number(values: TextValues) -> np.ndarray:
    """Written numbers with a separator, a unit or a currency."""
    return values.trimmed.get(written_numbers.parse).is_dressed
