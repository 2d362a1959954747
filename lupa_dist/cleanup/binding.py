"""Checking a plan before any row is read, and finding its columns in the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from lupa_dist.cleanup.actions import Action
from lupa_dist.cleanup.plan import PlanLimpieza, not_ready
from lupa_dist.cleanup.recipe import Refusal
from lupa_dist.cleanup.strategies import COPIES, MATCHED_COLUMNS, STRATEGIES, family, parsed
from lupa_dist.columns import Field
from lupa_dist.errors import ErrorEntrada, ErrorOpcion, did_you_mean
from lupa_dist.predicates import Predicate
from lupa_dist.profile.layout import labels

_ALIKE = {"factor": "texto", "factor-ordenado": "texto", "entero": "doble", "decimal": "doble", "fecha-hora": "fecha"}
_SHOWN = 8


@dataclass(eq=False, repr=False)
class ActiveAction:
    """One active action on its way through a run."""

    row: Action
    options: Any
    learnt: Any = None
    """What the data had to tell before it could run, such as fences."""
    checked: bool = False
    refusal: Refusal | None = None
    counts: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, plan: PlanLimpieza, row: Action) -> ActiveAction:
        return cls(row, parsed(row["estrategia"], plan.parameters_of(row), row["id_accion"]))

    @property
    def id(self) -> str:
        return str(self.row["id_accion"])

    @property
    def kind(self) -> str:
        return family(self.row["estrategia"])

    @property
    def markers(self) -> tuple[str, ...]:
        return tuple(getattr(self.options, key) for key in ("marcador", "marcador_grupo") if hasattr(self.options, key))

    @property
    def dropped(self) -> str | None:
        """The column that it removes."""
        if self.kind == "eliminar_columna_duplicada":
            return str(self.options.columna_duplicada)
        return self.row["columna"] if self.kind == "eliminar_columna_constante" else None


def active_work(plan: PlanLimpieza, rows: Sequence[Action], may_remove: bool) -> list[ActiveAction]:
    """The actions that are on, in the order in which they run."""
    if repeated := _repeated(row["id_accion"] for row in rows):
        raise ErrorOpcion(f"The id {repeated[0]} is on several actions. Give each its own.")
    active = sorted((row for row in rows if row["aplicar"]), key=lambda row: row["orden"] or 0)
    for row in active:
        if row["estado"] != "lista" or STRATEGIES[family(row["estrategia"])].default == "advice":
            raise not_ready(row | {"estado": "informativa"} if row["estado"] == "lista" else row)
    works = [ActiveAction.of(plan, row) for row in active]
    for rivals in _alternatives(works):
        if len(rivals) > 1:
            raise ErrorOpcion(f"{' and '.join(work.id for work in rivals)} are alternatives. Leave only one on.")
    for work in works:
        _check(work, [name for name, _ in plan.esquema])
    if not may_remove and (removing := [work.id for work in works if STRATEGIES[work.kind].risk == "removes"]):
        raise ErrorOpcion(
            f"{', '.join(removing)} would remove rows or columns. Pass permitir_eliminacion=True "
            "(--permitir-eliminacion), or switch them off."
        )
    return works


def _repeated(values: Iterable[Any]) -> list[Any]:
    return [value for value, count in Counter(values).items() if count > 1 and value is not None]


def _alternatives(works: Sequence[ActiveAction]) -> Iterable[list[ActiveAction]]:
    for group in _repeated(work.row["grupo"] for work in works):
        yield [work for work in works if work.row["grupo"] == group]
    yield [work for work in works if work.kind in COPIES]
    yield [work for work in works if work.kind.startswith("normalizar_nombres")]


def _check(work: ActiveAction, known: list[str]) -> None:
    if lacking := work.options.lacking():
        raise ErrorOpcion(f"{work.id} ({work.kind}) needs {lacking}. Give it with plan.configurar().")
    wanted = [] if STRATEGIES[work.kind].of_table else [work.row["columna"]]
    wanted += [
        getattr(work.options, key) for key in ("determinante", "columna_duplicada") if hasattr(work.options, key)
    ]
    if _repeated(wanted):
        raise ErrorOpcion(f"{work.id} names {wanted[0]!r} twice. Name another column.")
    for name in (*wanted, *(each for key in MATCHED_COLUMNS for each in getattr(work.options, key, None) or ())):
        if known.count(name) != 1:
            raise ErrorOpcion(f"{work.id}: {name!r} must name exactly one column. {did_you_mean(name, known)}")
    for name in getattr(work.options, "nombres", ()):
        if name not in labels(known):
            raise ErrorOpcion(f"{work.id}: no column is called {name!r}. {did_you_mean(name, known)}")


@dataclass(frozen=True, repr=False)
class Binding:
    schema: pa.Schema
    places: dict[str, int]
    """By its label in the plan, the position of each column."""

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(Field.of(self.schema, index) for index in range(len(self.schema)))

    def position(self, name: str) -> int:
        if name not in self.places:
            raise Refusal("ya_eliminada", columna=name)
        return self.places[name]

    def applicability(self, work: ActiveAction) -> Predicate | None:
        if work.options.aplicabilidad is None:
            return None
        planned = {index: name for name, index in self.places.items()}
        schema = pa.schema([each.with_name(planned.get(i, each.name)) for i, each in enumerate(self.schema)])
        return Predicate.parse(work.options.aplicabilidad, schema, f"{work.id}: aplicabilidad")


def bind(plan: PlanLimpieza, works: Sequence[ActiveAction], schema: pa.Schema) -> Binding:
    """The data has the plan's columns, in any order, or is a copy that these same actions made."""
    planned = dict(zip(labels(name for name, _ in plan.esquema), (t for _, t in plan.esquema), strict=True))
    found = {label: index for index, label in enumerate(labels(schema.names))}
    renaming = next((work.options.nombres for work in works if hasattr(work.options, "nombres")), None)
    dropped, markers = {work.dropped for work in works}, {name for work in works for name in work.markers}
    converted = {work.row["columna"]: work.options.tipo for work in works if hasattr(work.options, "tipo")}
    problems: list[dict[str, list[str]]] = []
    for new_names in ({}, renaming or {}):
        places = {label: found[new] for label in planned if (new := new_names.get(label, label)) in found}
        taken = set(places.values())
        extra = [label for label, index in found.items() if index not in taken and label not in markers]
        types = {label: Field.of(schema, index).declared for label, index in places.items()}
        differences = {
            "missing": [repr(label) for label in planned if label not in places and label not in dropped],
            "not in the plan": [] if plan.meta["esquema_parcial"] and renaming is None else list(map(repr, extra)),
            "of another type": [
                f"{label!r} ({kind}, not {planned[label]})"
                for label, kind in types.items()
                if not any(_alike(kind, each) for each in (planned[label], converted.get(label)))
            ],
        }
        if not any(differences.values()):
            return Binding(schema, places)
        problems.append(differences)
    told = "; ".join(
        f"{what}: {', '.join(columns[:_SHOWN])}{f' and {len(columns) - _SHOWN} more' * (len(columns) > _SHOWN)}"
        for what, columns in problems[0].items()
        if columns
    )
    raise ErrorEntrada(f"The plan was made for other columns ({told}). Profile this data and plan again.")


def _alike(one: str, other: str | None) -> bool:
    """pandas turns integers with a gap into floats, and a column of nulls has no type."""
    return "desconocido" in (one, other) or _ALIKE.get(one, one) == _ALIKE.get(other or "", other)
