"""Plain names for the identifiers of results, for prose."""

from __future__ import annotations

from typing import Literal

from lupa_dist.messages import Language, Text, catalogue

Family = Literal[
    "hallazgo", "metrica", "tipo", "severidad", "estado", "personal", "convencion", "estrategia", "calidad"
]
"""`hallazgo` holds finding types and the names of checks; `tipo`, the types of columns; `calidad`, the
dimensions and factors of a framework."""


def title(family: Family, identifier: str, language: Language) -> str:
    """An identifier with no title, such as an engine's own type, stands for itself.

    >>> title("hallazgo", "filas_duplicadas", "en")
    'Duplicate rows'
    """
    found = titled(family, identifier)
    return found if isinstance(found, str) else found.render(language)


def titled(family: Family, identifier: str) -> Text | str:
    """`title`, as a parameter of a message."""
    key = f"titulos.{family}.{identifier}"
    return Text(key) if key in catalogue() else identifier


def masks_in(text: str, language: Language, written: Language = "es") -> str:
    """With the marks of hidden values in a reader's language. Results write them in Spanish, for programs to match.

    >>> masks_in("to [valor protegido]", "en")
    'to [protected value]'
    """
    for name in ("valor", "evidencia", "clave"):
        mark = catalogue()[f"titulos.mascara.{name}"]
        text = text.replace(mark[written], mark[language])
    return text
