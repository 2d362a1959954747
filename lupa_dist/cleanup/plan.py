"""The plan that people review and edit."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from lupa_dist.cleanup import names
from lupa_dist.cleanup.actions import LAYOUT, Action, new_action
from lupa_dist.cleanup.plan_text import save
from lupa_dist.cleanup.strategies import (
    COPIES,
    DO_NOTHING,
    NEAR_COPIES,
    REVEALING,
    STRATEGIES,
    Conversion,
    family,
    masked,
    parsed,
)
from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.privacy.protection import Protection, is_masked
from lupa_dist.results.shown import Shown
from lupa_dist.results.tables import layout, plain, table
from lupa_dist.tags import stored_as

_WITHHELD = (*REVEALING, "valores_nulos", "donde")
_GROUPS = layout(
    "grupo rechazado:flag n_filas:count probabilidad_minima:real distancia_maxima:real filas claves evidencia"
)

Choice = str | Sequence[str] | None


@stored_as("PlanLimpieza")
@dataclass(repr=False, eq=False)
class PlanLimpieza(Shown):
    """Actions proposed for one table. Edit `acciones` directly, or through the methods, which work in place."""

    acciones: pd.DataFrame
    esquema: list[tuple[str, str]]
    """The name and the declared type of each column that the plan was made for."""
    meta: dict[str, Any]
    """`nombre`, `idioma`, `clave`, `columnas_protegidas`, `esquema_parcial` and the profile's `opciones`."""
    _withheld: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By action, the values that a user gave for a protected column. They are never shown or saved."""

    def activar(self, *ids: str, columna: Choice = None, hallazgo: Choice = None, estrategia: Choice = None) -> Any:
        """Switch on the actions that match every criterion, and switch off their alternatives.

        `hallazgo` is a finding's type or its id. Of several matches in a group it takes the active one, else the
        recommended one, else the first. A column alone never picks a destructive action, nor a finding a
        conversion that loses values: name those by id or by strategy.
        """
        rows = self.records()
        matches = _matching(rows, ids, columna, hallazgo, estrategia)

        def too_risky(row: Action) -> bool:
            return not (ids or estrategia) and row["destructiva"] and (not hallazgo or "tipo" in row["parametros"])

        ready = [row for row in matches if row["estado"] == "lista" and not too_risky(row)]
        if stuck := [row for row in matches if row not in ready and (ids or not ready)]:
            raise not_ready(stuck[0])
        for row in sorted(ready, key=lambda row: (not row["aplicar"], not row["recomendada"]))[::-1]:
            decide(rows, row, "elegida")
        return self._store(rows)

    def desactivar(self, *ids: str, columna: Choice = None, hallazgo: Choice = None, estrategia: Choice = None) -> Any:
        """Switch off the actions that match every criterion; with no criterion, all of them."""
        rows = self.records()
        for row in _matching(rows, ids, columna, hallazgo, estrategia):
            if row["aplicar"]:
                decide(rows, row, "desactivada" if row["recomendada"] else "omitida")
        return self._store(rows)

    def configurar(self, id_accion: str, **parametros: Any) -> Any:
        """Set parameters of one action. One that was blocked for want of them becomes `lista`, still off."""
        rows = self.records()
        (row,) = _matching(rows, (id_accion,))[:1]
        before = parsed(row["estrategia"], self.parameters_of(row, strict=False), id_accion)
        given = self.parameters_of(row, strict=False) | plain(parametros)
        after = parsed(row["estrategia"], given, id_accion)
        if after.lacking():
            row |= {"estado": "bloqueada", "aplicar": False}
        elif before.lacking():
            row["estado"] = "lista"
        if getattr(after, "permitir_perdida", False):
            row |= {"destructiva": True, "reversible": False, "recomendada": False}
        row["parametros"] = self._kept(row, given)
        return self._store(rows)

    def agregar(self, estrategia: str, columna: str | None = None, **parametros: Any) -> Any:
        """Add an action that no finding proposed, switched on. A conversion switches off the column's others."""
        rows, kind = self.records(), family(estrategia)
        strategy, known = STRATEGIES[kind], [name for name, _ in self.esquema]
        if strategy.default == "advice":
            raise ErrorOpcion(f"{estrategia} is advice and does nothing. Add another strategy.")
        if strategy.of_table != (columna is None):
            raise ErrorOpcion(f"{estrategia} {'takes no' if strategy.of_table else 'needs a'} columna.")
        if columna is not None and known.count(columna) != 1:
            raise ErrorOpcion(f"columna: {columna!r} must name exactly one column. {did_you_mean(columna, known)}")
        taken = {row["id_accion"] for row in rows} | {row["grupo"] for row in rows}
        number = next(n for n in range(len(rows) + 1, 3 * len(rows) + 2) if not taken & set(_numbered(n)))
        row = new_action(estrategia, columna, self.meta["idioma"])
        row["id_accion"], row["grupo"] = _numbered(number)
        row["grupo"] = next((each["grupo"] for each in rows if _rivals(each, row)), row["grupo"])
        given = default_parameters(estrategia, columna, known) | plain(parametros)
        if lacking := parsed(estrategia, given, "agregar").lacking():
            raise ErrorOpcion(f"{estrategia} needs {lacking}. Give it as a keyword.")
        if kind == NEAR_COPIES:
            # What was rejected in the action that this one replaces is not forgotten.
            earlier = (parsed(kind, r["parametros"], r["id_accion"]) for r in rows if r["estrategia"] == kind)
            given = {"rechazados": list(dict.fromkeys(name for each in earlier for name in each.rechazados))} | given
        if given.get("permitir_perdida"):
            row |= {"destructiva": True, "reversible": False}
        row |= {"parametros": self._kept(row, given), "recomendada": False}
        decide([*rows, row], row, "elegida")
        return self._store([*rows, row])

    @property
    def grupos(self) -> pd.DataFrame:
        """The groups of approximate duplicates to review: the largest first and, of one size, the least certain."""
        actions = [row for row in self.records() if row["estrategia"] == NEAR_COPIES]
        options = [parsed(NEAR_COPIES, row["parametros"], row["id_accion"]) for row in actions]
        rows = (
            dict.fromkeys(_GROUPS) | group | {"rechazado": group.get("grupo") in each.rechazados}
            for each in options
            for group in each.grupos
        )
        return table(rows, _GROUPS)

    def rechazar(self, *grupos: str | Iterable[str]) -> Any:
        """Keep all the rows of these groups of approximate duplicates, named as in `grupos`."""
        names = [
            name
            for each in grupos
            for name in (each if isinstance(each, Iterable) and not isinstance(each, str) else [each])
        ]
        known = self.grupos["grupo"].tolist()
        if any(name not in known for name in names):
            raise ErrorOpcion(
                "grupos: the plan lists no such group. Give names from plan.grupos, which start with 'g-'."
            )
        for row in self.records():
            if row["estrategia"] == NEAR_COPIES:
                before = parsed(NEAR_COPIES, row["parametros"], row["id_accion"]).rechazados
                self.configurar(row["id_accion"], rechazados=list(dict.fromkeys([*before, *names])))
        return self

    def copiar(self) -> PlanLimpieza:
        """An independent copy."""
        parts = copy.deepcopy((self.esquema, self.meta, self._withheld))
        return PlanLimpieza(table(self.records(), LAYOUT), *parts)

    def guardar(self, archivo: str | os.PathLike[str], sobrescribir: bool = False) -> Path:
        """Save the plan as YAML, with protected values masked. `leer_plan` reads it back."""
        return save(self.a_json(), Path(archivo).expanduser(), sobrescribir)

    def a_json(self) -> dict[str, Any]:
        """The plan as JSON values, with protected values masked."""
        columns = [{"columna": name, "tipo": kind} for name, kind in self.esquema]
        meta = plain(self.meta)
        if "valores_nulos" in meta["opciones"]:
            meta["opciones"]["valores_nulos"] = self.protection.markers(meta["opciones"]["valores_nulos"])
        return {**meta, "esquema": columns, "acciones": [self.shown(row) for row in self.records()]}

    def records(self) -> list[Action]:
        """A copy of the actions as mappings."""
        if absent := [name for name in LAYOUT if name not in self.acciones.columns]:
            raise ErrorOpcion(f"The plan's table has lost the column {absent[0]!r}. Edit cells, not columns.")
        rows: list[Action] = plain(self.acciones[list(LAYOUT)])
        for row in rows:
            if not isinstance(row["aplicar"], bool):
                raise ErrorOpcion(f"{row['id_accion']}: aplicar must be true or false.")
            row["parametros"] = {} if row["parametros"] is None else row["parametros"]
        return rows

    @property
    def protection(self) -> Protection:
        return Protection.of(
            (name for name, _ in self.esquema),
            self.meta["columnas_protegidas"],
            self.meta.get("proteger_datos_personales", True),
        )

    def shown(self, row: Action) -> Action:
        return row | {"parametros": masked(row["parametros"], row["columna"], self.protection)}

    def parameters_of(self, row: Action, *, strict: bool = True) -> dict[str, Any]:
        """The parameters of an action, with what was withheld put back."""
        given, held = dict(row["parametros"]), self._withheld.get(row["id_accion"], {})
        for name in _WITHHELD:
            if is_masked(given.get(name)):
                given[name] = held.get(name, {"valores_nulos": (), "donde": given[name]}.get(name))
                if strict and name not in held:
                    raise ErrorOpcion(
                        f"{row['id_accion']}: its {name} holds protected values and was not saved. "
                        f"Give it again with plan.configurar({row['id_accion']!r}, {name}=...), or in the file."
                    )
        return given

    def _kept(self, row: Action, given: Mapping[str, Any]) -> dict[str, Any]:
        shown = masked(given, row["columna"], self.protection)
        self._withheld[row["id_accion"]] = {name: given[name] for name in given if is_masked(shown[name])}
        return shown

    def _parts(self) -> dict[str, Any]:
        return super()._parts() | ({"grupos": groups} if len(groups := self.grupos) else {})

    def _store(self, rows: Iterable[Action]) -> PlanLimpieza:
        self.acciones = table(rows, LAYOUT)
        return self

    def __len__(self) -> int:
        return len(self.acciones)

    def __getitem__(self, key: Any) -> Any:
        return self.acciones[key]

    def __repr__(self) -> str:
        on, destructive = (int(self.acciones[name].sum()) for name in ("aplicar", "destructiva"))
        return f"<PlanLimpieza {self.meta['nombre']!r}: {len(self)} actions, {on} on, {destructive} destructive>"


def default_parameters(name: str, column: str | None, columns: Sequence[str]) -> dict[str, Any]:
    """Those that follow from the names of the columns."""
    kind, _, determinant = name.partition("__")
    if kind == "marcar_filas_duplicadas":
        return {"marcador": "fila_duplicada", "marcador_grupo": "grupo_duplicado"}
    if kind in ("marcar_filas_ausentes", "marcar_outliers"):
        stem = names.renaming(columns, names.valid).get(column or "", column)
        return {"marcador": f"{'outlier' if kind == 'marcar_outliers' else 'ausente'}_{stem}"}
    if kind.startswith("normalizar_nombres"):
        return {"nombres": names.renaming(columns, names.snake_case if kind.endswith("case") else names.valid)}
    if kind == "convertir_fecha_confirmada":
        return {"tipo": "fecha"}
    return {"determinante": determinant} if determinant else {}


def decide(rows: Sequence[Action], chosen: Action, decision: str) -> None:
    """Record a decision on the group of `chosen`, which alone is on if the decision is `elegida`."""
    for row in rows:
        if row is chosen or (row["grupo"] is not None and row["grupo"] == chosen["grupo"]):
            row |= {"aplicar": row is chosen and decision == "elegida", "decision_grupo": decision}


def settle_decisions(rows: Sequence[Action]) -> None:
    """Bring `decision_grupo` up to date with edits made straight to `aplicar`."""
    active = {row["grupo"]: row for row in rows if row["aplicar"]}
    for row in rows:
        if row["grupo"] in active:
            as_advised = active[row["grupo"]]["recomendada"] and row["decision_grupo"] == "recomendada"
            row["decision_grupo"] = "recomendada" if as_advised else "elegida"
        elif row["decision_grupo"] == "elegida":
            row["decision_grupo"] = "omitida"
        elif row["decision_grupo"] == "recomendada" and row["recomendacion_grupo"] != DO_NOTHING:
            row["decision_grupo"] = "desactivada"


def not_ready(row: Action) -> ErrorOpcion:
    name, why = f"{row['id_accion']} ({row['estrategia']})", row["justificacion"]
    if row["estado"] == "lista":
        return ErrorOpcion(f"{name} is destructive. {why} To choose it, use plan.activar({row['id_accion']!r}).")
    return ErrorOpcion(f"{name} cannot be switched on, since it is {row['estado']}: {why}")


def _numbered(number: int) -> tuple[str, str]:
    return f"accion-{number:04}", f"grupo-{number:04}"


def _rivals(one: Action, other: Action) -> bool:
    kinds = {family(row["estrategia"]) for row in (one, other)}
    if all(STRATEGIES[kind].parameters is Conversion for kind in kinds):
        return bool(one["columna"] == other["columna"])
    return kinds <= set(COPIES) or all(kind.startswith("normalizar_nombres") for kind in kinds)


def _matching(
    rows: list[Action], ids: Sequence[str], column: Choice = None, finding: Choice = None, strategy: Choice = None
) -> list[Action]:
    flat = [one for each in ids for one in ([each] if isinstance(each, str) else each)]
    criteria = {"id_accion": flat if ids else None, "columna": column, "hallazgo": finding, "estrategia": strategy}
    matches = rows
    for key, given in criteria.items():
        if given is None:
            continue
        wanted = {given} if isinstance(given, str) else set(given)

        def forms(row: Action, key: str = key) -> set[str]:
            also = family(row[key]) if key == "estrategia" else row["id_hallazgo"] if key == "hallazgo" else None
            return {form for form in (row[key], also) if form is not None}

        known = {form for row in rows for form in forms(row)}
        if unknown := sorted(wanted - known):
            raise ErrorOpcion(f"No action has the {key} {unknown[0]!r}. {did_you_mean(unknown[0], sorted(known))}")
        matches = [row for row in matches if forms(row) & wanted]
        if wanted and not matches:
            raise ErrorOpcion("No action meets all those criteria. See plan.acciones.")
    return matches
