"""Whether a column holds personal data, from its name and its values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Counts, Field, Kind
from lupa_dist.columns.field import CALENDAR, NESTED, NUMERIC
from lupa_dist.errors import ErrorOpcion
from lupa_dist.messages import Text
from lupa_dist.privacy import content, people
from lupa_dist.privacy.content import Content
from lupa_dist.privacy.names import Hint, hint_of, names_a_thing, names_something_else
from lupa_dist.results.draft import PersonalData
from lupa_dist.text.checks import flagged
from lupa_dist.text.values import TextValues
from lupa_dist.validators import URUGUAY, VALIDATORS, run_validator
from lupa_dist.validators.text import as_text

DOCUMENT = "documento_identidad"

_CONTENT_SHARE = 0.8
_SOME_EMAILS = 0.2
_VERIFIED_DISTINCT = 3
_VARIED = 12
_READ_FOR_NAMES = 100
_FULL_NAMES = 0.4
_LONE_NAMES = 0.6
_NAMES_WITH_HINT = 0.3
_PLACES = 0.5
_SMALL_COUNTS = 100
_FLAGS = frozenset({"0", "1", "0.0", "1.0", "yes", "no", "si", "sí", "y", "n", "s", "true", "false"})
_SHORTEST_DOCUMENT = 10**6


@dataclass(frozen=True)
class PrivacyRules:
    declared: Mapping[str, str | None]
    """Columns that the user says are personal, each with its class if given."""
    validators: Any
    """None for the built-in document validators, False for none, or the user's: one, a list or a mapping."""
    verified_share: float
    validator_sample: int
    lifted: Collection[str] = ()
    """Columns that the user says are not personal."""
    among_things: bool = False
    """Whether the table's other columns describe things, and not people."""

    def lifts(self, field: Field) -> bool:
        """The elements of a list go with it, unless they were declared; the fields of a struct are judged apart."""
        names = {field.name, field.name.removesuffix("[]")}
        return field.name not in self.declared and not names.isdisjoint(self.lifted)


def classify(field: Field, values: Counts, rules: PrivacyRules, *, is_date: bool = False) -> PersonalData | None:
    """`values` are those of the whole column or, past the value cap, of the row sample; none if it was not read."""
    if rules.lifts(field):
        return None
    hint = hint_of(field.name)
    if field.name in rules.declared:
        kind = rules.declared[field.name] or (hint.kind if hint else "declarado")
        return PersonalData(kind, None, Text("personal.declarado"), "declarado", True)
    is_date = is_date or field.kind in CALENDAR
    texts = [] if is_date else _probed(field, values)
    some = content.spaced(values, _READ_FOR_NAMES).values.to_pylist() if texts and field.kind is Kind.TEXT else []
    holds = hint and _holds(hint, field, values, some, is_date) and not _are_things(hint, some, rules)
    named = hint.kind if hint and holds else None
    formed = None
    if content.has_some_form(texts) or (texts and named == DOCUMENT):
        formed = _by_form(field, _content(values), rules, named)
    if formed and (formed.power in ("verificado", "alto") or not named):
        return formed
    if named:
        return PersonalData(named, None, Text("personal.nombre"), "alto" if named == DOCUMENT else "medio", True)
    if not names_a_thing(field.name) and _are_people(some, rules):
        return PersonalData("nombre", None, Text("personal.nombres_de_pila"), "debil", True)
    return None


def _are_people(texts: list[str], rules: PrivacyRules) -> bool:
    """By the values alone. One word says little, as colours, months and towns are surnames too: it takes many."""
    if len(texts) < _VERIFIED_DISTINCT or not any(char.isalpha() for text in texts[::8] for char in text[:80]):
        return False
    if people.share(people.is_full_name, texts) < _FULL_NAMES and (
        len(texts) <= _VARIED or rules.among_things or people.share(people.is_lone_name, texts) < _LONE_NAMES
    ):
        return False
    return people.share(people.is_place_or_url, texts) < _PLACES


def _are_things(hint: Hint, texts: list[str], rules: PrivacyRules) -> bool:
    """Whether the values, or the other columns, settle an ambiguous name against people. Doubt does not."""
    if not hint.ambiguous or not texts:
        return False
    if hint.kind == "domicilio":
        return people.share(people.is_place_or_url, texts) >= _CONTENT_SHARE
    names = people.share(people.has_name, texts)
    if rules.among_things and names < _NAMES_WITH_HINT and people.share(people.is_latin, texts) >= _CONTENT_SHARE:
        return True
    things = people.share(people.is_place_or_thing, texts)
    return things >= _PLACES and things > names and people.share(people.is_full_name, texts) < _NAMES_WITH_HINT / 2


def _probed(field: Field, values: Counts) -> list[str]:
    """Some values as text. Numbers count only if they are whole and long enough to be a document."""
    if not len(values) or not (field.kind is Kind.TEXT or (field.kind in NUMERIC and field.divisor == 1)):
        return []
    some = content.probe(values).to_pylist()
    if field.kind is Kind.TEXT:
        return list(some)
    long = [number for number in some if _SHORTEST_DOCUMENT <= number < 1e19 and number == int(number)]
    return [str(int(number)) for number in long] if 2 * len(long) > len(some) else []


def _holds(hint: Hint, field: Field, values: Counts, texts: list[str], is_date: bool) -> bool:
    """Whether the type and the values allow what the name suggests. Values that were not read allow anything."""
    if field.kind in (Kind.BOOLEAN, Kind.TIME, Kind.DURATION) or (is_date and not hint.kind.startswith("fecha")):
        return False
    if hint.needs == "dates":
        return is_date
    if not hint.kind.startswith("fecha") and _are_flags_or_counts(hint, field, values):
        return False
    if hint.needs == "digits" and field.kind is Kind.TEXT and _are_labels(values):
        return False
    if hint.needs in ("nothing", "digits"):
        return not _has_fractions(field, values)
    if field.kind is not Kind.TEXT:
        # A struct called `cliente` holds all sorts of things, which are judged one by one.
        return hint.needs == "text" and field.kind in NESTED - {Kind.STRUCT}
    if not len(values):
        return True
    if hint.kind == "nombre" and not any(char.isalpha() for text in texts for char in text[:80]):
        return False
    if hint.needs == "text" or (hint.needs == "variety" and len(values) > _VARIED):
        return True
    if people.share(people.has_name, texts) >= (_LONE_NAMES if hint.needs == "variety" else _NAMES_WITH_HINT):
        return True
    some = Content(content.spaced(values, 200))
    return hint.needs == "names" and bool(some.reaching(content.CAPITALISED_WORDS, _CONTENT_SHARE))


def _are_flags_or_counts(hint: Hint, field: Field, values: Counts) -> bool:
    """An `email` of yes and no tells whether there is one, and a `phone_calls` of small numbers how many."""
    if not 0 < len(values) <= _SMALL_COUNTS or not (field.kind is Kind.TEXT or field.kind in NUMERIC):
        return False
    texts = {str(value).strip().lower() for value in values.values.to_pylist()}
    are_counts = hint.needs == "digits" and all(len(text) <= 2 and text.isdigit() for text in texts)
    return are_counts or (texts <= _FLAGS and values.total > _VARIED)


def _are_labels(values: Counts) -> bool:
    """A few words that all repeat, as in a `phone_service` of Yes and No."""
    if not 1 < len(values) <= _VARIED or values.counts.min() < _VARIED:
        return False
    return not any(char.isdigit() or char == "@" for text in values.values.to_pylist() for char in text)


def _has_fractions(field: Field, values: Counts) -> bool:
    if field.kind is not Kind.FLOAT or not len(values):
        return False
    numbers = to_numpy(values.values)
    return bool(np.mean(numbers != np.floor(numbers)) > 0.5)


def _content(values: Counts) -> Content:
    text = TextValues(as_text(values.values))
    absent = flagged("blanco", text) | flagged("ausencia", text) | flagged("ausencia_o_codigo", text)
    table = Counts(text.trimmed.array, values.counts)
    return Content(table if absent.all() else table.take(~absent))


def _by_form(field: Field, cells: Content, rules: PrivacyRules, named: str | None) -> PersonalData | None:
    def found(kind: str, share: float, power: Any, protect: bool = True) -> PersonalData:
        basis = Text("personal.verificado" if power == "verificado" else "personal.contenido")
        return PersonalData(kind, share, basis, power, protect)

    def verified(validator: Callable[[pa.Array], pa.Array], among: Content = cells) -> float | None:
        if len(among.table) < _VERIFIED_DISTINCT:
            return None
        return among.accepted(validator, rules.validator_sample, rules.verified_share)

    if share := cells.reaching(content.EMAIL, _CONTENT_SHARE):
        return found("correo", share, "alto")
    for kind, form, validator in (
        ("tarjeta", content.CARD, content.card),
        ("cuenta_bancaria", content.IBAN, content.iban),
    ):
        if cells.reaching(form, _CONTENT_SHARE) and (accepted := verified(validator)):
            return found(kind, accepted, "verificado")
    if named == DOCUMENT or cells.reaching(content.DOCUMENT, _CONTENT_SHARE):
        for each in _document_validators(rules.validators):
            if accepted := verified(partial(_run_quietly, each)):
                return found(DOCUMENT, accepted, "verificado")
        some = Content(content.spaced(cells.table, rules.validator_sample))
        for module, form in content.NATIONAL.items() if rules.validators is None else ():
            if some.reaching(form, _CONTENT_SHARE) and (accepted := verified(content.national(module), some)):
                return found(DOCUMENT, accepted, "verificado")
    for kind, form, power in (
        ("correo", content.SPELT_EMAIL, "debil"),
        (DOCUMENT, content.WRITTEN_DOCUMENT, "debil"),
        ("telefono", content.PHONE, "medio"),
        ("direccion_ip", content.IP, "medio"),
        ("contacto", f"{content.EMAIL}|{content.PHONE}", "medio"),
    ):
        if share := cells.reaching(form, _CONTENT_SHARE):
            return found(kind, share, power)
    if share := cells.reaching(content.EMAIL, _SOME_EMAILS):
        return found("correo", share, "debil")
    # Digits that someone chose to store as text, under a name that explains nothing.
    if field.kind is Kind.TEXT and not field.untyped and not names_something_else(field.name):
        share = cells.reaching(content.BARE_DOCUMENT, _CONTENT_SHARE)
        return found(DOCUMENT, share, "debil", protect=False) if share else None
    return None


def _run_quietly(validator: Callable[[Any], Any], values: pa.Array) -> pa.Array:
    """What the user's validator raises may quote the document that it was given."""
    try:
        return run_validator(validator, values)
    except ErrorOpcion:
        raise
    except Exception as error:
        raise ErrorOpcion(f"validadores_personales: a validator raised {type(error).__name__}. Mend it.") from None


def _document_validators(given: Any) -> list[Callable[[Any], Any]]:
    if given is None or isinstance(given, bool):
        return [] if given is False else [VALIDATORS[name] for name in URUGUAY]
    listed = given.values() if isinstance(given, Mapping) else given if isinstance(given, list | tuple) else [given]
    named = (VALIDATORS.get(each) if isinstance(each, str) else each for each in listed)
    validators = [each for each in named if callable(each)]
    if len(validators) < len(listed):
        raise ErrorOpcion("validadores_personales: give False, a pack of validators, or functions or their names.")
    return validators
