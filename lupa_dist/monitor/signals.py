"""A signal is one thing that is wrong with one load, or with the table. An incident gathers those of one cause."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from lupa_dist.messages import Text

LATE = "carga_atrasada"
ABSENT = "carga_ausente"
KEY_KINDS = ("clave_repetida", "clave_nula")
SCHEMA_KINDS = ("columna_nueva", "columna_ausente", "columna_renombrada", "tipo_cambiado")
RULE = "regla"
VOLUME_KINDS = ("filas", "filas_repetidas", "segmento_ausente", "filas_de_segmento")

ALIKE = 1.5


@dataclass(frozen=True, repr=False)
class Signal:
    kind: str
    severity: str
    sentence: Text
    columns: tuple[str, ...] = ()
    observed: float | None = None
    expected: float | None = None
    segment: tuple[str, ...] = ()
    """A column, then some of its values."""
    values: tuple[str, ...] = ()
    """The categories or formats that it is about."""
    limits: tuple[float, float] | None = None
    size: float | None = field(default=None)
    """A positive measure of how wrong it is. Signals of very different sizes have different causes."""

    def cause(self) -> dict[str, Any]:
        kind = ABSENT if self.kind == LATE else self.kind
        listed = {name: list(getattr(self, name)) for name in ("columns", "segment", "values")}
        return {"kind": kind, "size": self.size, **listed}


def same_cause(one: dict[str, Any], other: dict[str, Any], *, of_like_size: bool) -> bool:
    """Whether two results of `Signal.cause` tell of one fault."""

    def overlap(first: list[str], second: list[str]) -> bool:
        return not (first or second) or not set(first).isdisjoint(second)

    if one["kind"] != other["kind"] or one["segment"][:1] != other["segment"][:1]:
        return False
    sizes = sorted(each["size"] for each in (one, other) if each["size"] is not None)
    if of_like_size and len(sizes) == 2 and sizes[1] > ALIKE * sizes[0]:
        return False
    shared = overlap(one["columns"], other["columns"]) and overlap(one["values"], other["values"])
    return shared and overlap(one["segment"][1:], other["segment"][1:])
