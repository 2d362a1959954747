"""Labels, numbers and cells as a reader sees them. All of it is plain text, which the templates escape."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from lupa_dist.messages import Language, Text, catalogue
from lupa_dist.results.titles import Family, title, titled

LONGEST_CELL = 240
NOTHING = "—"

_CODE = r"`([\w-]+(?:=[{\[].*[}\]]|[^`]*))`"
_FAMILIES: dict[str, Family] = {
    **dict.fromkeys(("tipo_hallazgo", "hallazgo", "diagnostico"), "hallazgo"),
    **dict.fromkeys(("dimension", "factor"), "calidad"),
    **{"estado": "estado", "estrategia": "estrategia", "metrica": "metrica"},
}
_OF_CODE = {"regla", "condicion", "metrica_instanciada", "universo", "modo", "motor"}
_OF_USER = {"columna", "columnas", "columna_1", "columna_2", "determinante", "dependiente", "atributo", "atributos"}
_OF_USER |= {"tabla", "entidad", "nombre", "marco", "dimension", "factor", "objeto"}


@dataclass(frozen=True)
class Words:
    language: Language

    def say(self, key: str, **parameters: object) -> str:
        return Text(f"reporte.{key}", **parameters).render(self.language)

    def title(self, name: str) -> str:
        """The heading of a part of a result."""
        known = f"reporte.parte.{name}" in catalogue()
        return self.say(f"parte.{name}") if known else name.replace("_", " ").capitalize()

    def name(self, family: Family, identifier: str) -> str:
        return title(family, identifier, self.language)

    def known(self, key: str) -> str | None:
        return self.say(key) if f"reporte.{key}" in catalogue() else None

    def identifier(self, field: str, value: object) -> str | None:
        """The plain name of a cell of a result's table, if it is an identifier that has one."""
        if field not in _FAMILIES or not isinstance(value, str):
            return None
        kind, _, determinant = value.partition("__") if field == "estrategia" else (value, "", "")
        found = titled(_FAMILIES[field], kind)
        return None if isinstance(found, str) else found.render(self.language) + f" ({determinant})" * bool(determinant)

    def is_code(self, field: str, value: object) -> bool:
        """Whether a cell is written for programs: settings, or a word that is no name of the user's."""
        if isinstance(value, list):
            return any(self.is_code(field, item) for item in value)
        if isinstance(value, str):
            return field in _OF_CODE or (field not in _OF_USER and bool(re.fullmatch(r"[^\W\d]\S*", value)))
        return isinstance(value, dict) and bool(value)

    def moment(self, value: object) -> str | None:
        """The time of a run, to the second.

        >>> Words("en").moment("2026-01-31T22:49:56.880018+00:00")
        '2026-01-31 22:49:56 UTC'
        """
        found = re.fullmatch(r"([\d-]{10})T([\d:]{8})(?:\.\d+)?\+00:00", str(value))
        return f"{found[1]} {found[2]} UTC" if found else None

    def spans(self, sentence: str) -> list[str]:
        """Prose and code by turns. The catalogue sets the names of options between backticks."""
        return re.split(_CODE, sentence)

    def without_code(self, sentence: str) -> str:
        """For a reader who will set no option.

        >>> Words("en").without_code("Declare it (`clave` or `donde`): it is then checked.")
        'Declare it: it is then checked.'
        """
        return re.sub(rf" \({_CODE}(?:(?:,| or) {_CODE})*\)", "", sentence)

    def number(self, value: float, spec: str | None = None) -> str:
        if spec is None:
            whole = isinstance(value, int) or (value.is_integer() and abs(value) < 1e15)
            spec = ",d" if isinstance(value, int) else ",.0f" if whole or 1e5 <= abs(value) < 1e15 else ",.6g"
        written = format(value, spec)
        return written.translate(str.maketrans(",.", ".,")) if self.language == "es" else written

    def quantity(self, value: float) -> str:
        """A value of a column. One of four digits may be a year or a code, and takes no separator."""
        return self.number(value, ".6g") if 1000 <= abs(value) < 10_000 else self.number(value)

    def share(self, value: float | None) -> str:
        """A percentage that is 0 or 100 only if it really is."""
        if value is None:
            return NOTHING
        if 0 < value < 0.001 or 0.999 < value < 1:
            return "<" + self.number(0.001, ".1%") if value < 0.5 else ">" + self.number(0.999, ".1%")
        return self.number(value, ".0%" if value in (0, 1) else ".1%")

    def cell(self, value: Any) -> str:
        text = self._written(value)
        return text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + "…"

    def _written(self, value: Any) -> str:
        if value is None or (isinstance(value, list | dict) and not value):
            return NOTHING
        if isinstance(value, bool):
            return self.say("si" if value else "no")
        if isinstance(value, int | float):
            return self.number(value)
        if isinstance(value, list):
            return "; ".join(map(self._written, value[:60]))
        if isinstance(value, dict):
            return ", ".join(f"{key}: {self._written(item)}" for key, item in value.items())
        return str(value)


def column_title(name: str, place: int) -> str:
    """A column with no name goes by its place, from 1."""
    return name if name.strip() else f"#{place + 1}"


def visible(text: str) -> str:
    """A value with its padding and invisible characters shown, since they may be the defect."""
    inner = text.strip(" ")
    start = len(text) - len(text.lstrip(" "))
    padded = "␣" * start + inner + "␣" * (len(text) - start - len(inner))
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in padded) or '""'
