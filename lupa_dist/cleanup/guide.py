"""Going through the open decisions of a plan, one group at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

from lupa_dist.cleanup.actions import LAYOUT, Action
from lupa_dist.cleanup.binding import bind
from lupa_dist.cleanup.examples import examples_of
from lupa_dist.cleanup.plan import PlanLimpieza, decide, settle_decisions
from lupa_dist.cleanup.strategies import DO_NOTHING, family
from lupa_dist.engine import Table
from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.results.tables import table

Selector = Callable[[dict[str, Any]], Any]


def guide(
    plan: PlanLimpieza, data: Table, selector: Selector, dictionaries: Mapping[str, Any], max_examples: int
) -> PlanLimpieza:
    plan = with_dictionaries(plan, dictionaries)
    binding, rows = bind(plan, [], data.schema), plan.records()
    settle_decisions(rows)
    groups = [[row for row in rows if row["grupo"] == name] for name in dict.fromkeys(row["grupo"] for row in rows)]
    groups = [
        group
        for group in groups
        if any(row["estado"] == "lista" for row in group)
        and any(row["decision_grupo"] == "pendiente" or row["destructiva"] for row in group)
    ]
    examples = examples_of(plan, data, binding, [group[0] for group in groups], max_examples)
    for group, shown in zip(groups, examples, strict=True):
        ready = [row for row in group if row["estado"] == "lista"]
        answer = selector(
            {
                "grupo": group[0]["grupo"],
                "acciones": table(map(plan.shown, group), LAYOUT),
                "elegibles": table(map(plan.shown, ready), LAYOUT),
                "ejemplos": shown,
                "opciones": [*(row["estrategia"] for row in ready), DO_NOTHING],
            }
        )
        if answer is not None:
            chosen = _chosen(answer, ready)
            decide(rows, chosen or group[0], "elegida" if chosen else "omitida")
    plan.acciones = table(rows, LAYOUT)
    return plan


def with_dictionaries(plan: PlanLimpieza, dictionaries: Mapping[str, Any]) -> PlanLimpieza:
    """A copy of the plan in which each of these columns has its dictionary."""
    plan = plan.copiar()
    ids = {r["columna"]: r["id_accion"] for r in plan.records() if r["estrategia"] == "convertir_segun_diccionario"}
    for column, dictionary in dictionaries.items():
        if column not in ids:
            remedy = did_you_mean(column, ids) if ids else "Add one with plan.agregar()."
            raise ErrorOpcion(f"diccionarios: the plan has no dictionary action for {column!r}. {remedy}")
        plan.configurar(ids[column], diccionario=dictionary)
    return plan


def _chosen(answer: Any, ready: Sequence[Action]) -> Action | None:
    if isinstance(answer, str):
        named = [row for row in ready if answer in (row["id_accion"], row["estrategia"], family(row["estrategia"]))]
        if named or answer == DO_NOTHING:
            return named[0] if named else None
    elif isinstance(answer, Integral) and not isinstance(answer, bool) and 0 <= int(answer) <= len(ready) + 1:
        return [None, *ready, None][int(answer)]
    options = ", ".join(row["estrategia"] for row in ready)
    raise ErrorOpcion(
        f"The selector's answer for {ready[0]['grupo']} is not one of its options. Return a position from 1, "
        f"an action id or one of: {options}, {DO_NOTHING}."
    )
