"""The pieces of a contract, checked as they are taken, and the rules that they become."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.predicates.functions import regex_problem
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.sql_text import sql_name

ENGINE = "lupa-dist"
"""The `engine` of a custom check that holds a short rule."""
TYPES = {
    "string": "texto",
    "integer": "entero",
    "number": "numero",
    "boolean": "booleano",
    "date": "fecha",
    "timestamp": "fecha_hora",
    "time": "hora",
    "array": "lista",
    "object": "estructura",
}
DESCRIPTIVE = frozenset(
    {"id", "name", "description", "businessName", "authoritativeDefinitions", "tags", "customProperties", "synonyms"}
)


@dataclass(frozen=True)
class Place:
    """A schema object, or a property inside it."""

    table: str
    aliases: tuple[str, ...] = ()
    """The names by which SQL may mean the table."""
    path: tuple[str, ...] = ()
    shows_table: bool = False

    @property
    def column(self) -> str:
        return ".".join(self.path)

    @property
    def sql(self) -> str:
        return ".".join(map(sql_name, self.path))

    def label(self, word: str) -> str:
        """The name of a rule: `required(orders.id)`."""
        steps = ".".join([*([self.table] if self.shows_table else []), *self.path])
        return f"{word}({steps})" if steps else word

    def rule(self, word: str, **keys: Any) -> Record:
        return {**keys, "nombre": self.label(word)}

    def skipped(self, word: str, why: str) -> Record:
        return self.rule(word, no_aplicada=self.label(word), motivo=why)


def mapping(given: Any, what: str) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise ErrorOpcion(f"{what} must hold keys and values.")
    return {str(key): value for key, value in (given or {}).items() if value is not None}


def mappings(owner: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    return [mapping(each, f"each item of {key!r}") for each in items(owner, key)]


def items(owner: Mapping[str, Any], key: str) -> list[Any]:
    if not isinstance(given := owner.get(key, []), list):
        raise ErrorOpcion(f"{key!r} must be a list.")
    return given


def flag(owner: Mapping[str, Any], key: str) -> bool:
    if not isinstance(given := owner.get(key, False), bool):
        raise ErrorOpcion(f"{key!r} must be true or false.")
    return given


def number(given: Any, key: str) -> Decimal:
    try:
        if (found := Decimal(str(given))).is_finite():
            return found
    except InvalidOperation:
        pass
    raise ErrorOpcion(f"{key!r} must be a number.")


def name_of(element: Mapping[str, Any]) -> str:
    if not isinstance(name := element.get("name"), str | int) or not str(name).strip():
        raise ErrorOpcion("each schema object and property needs a 'name'.")
    return str(name)


def stored_name(element: Mapping[str, Any]) -> str:
    return str(element.get("physicalName") or name_of(element))


def unknown_keys(given: Mapping[str, Any], known: Collection[str], place: Place) -> Iterator[Record]:
    """A misspelt requirement must not pass unseen."""
    for key in given:
        if key not in known and key not in DESCRIPTIVE:
            yield place.skipped(key, f"this key is not known. {did_you_mean(key, sorted(known))}".rstrip("."))


def matching(place: Place, word: str, pattern: Any) -> Record:
    """As in JSON Schema, a pattern matches anywhere unless it is anchored."""
    pattern = str(pattern)
    if problem := regex_problem(pattern):
        return place.skipped(word, problem.rstrip("."))
    is_whole = pattern.startswith("^") and pattern.endswith("$") and "|" not in pattern and not pattern.endswith(r"\$")
    return place.rule(word, patron={place.column: pattern if is_whole else f"(?s:.*)(?:{pattern})(?s:.*)"})
