"""A plan from a profile and, if the data is there, a rehearsal of the actions that only the data can judge."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count

from lupa_dist.cleanup.actions import LAYOUT, Action, recommend
from lupa_dist.cleanup.binding import ActiveAction, Binding, bind
from lupa_dist.cleanup.group_review import GroupReview
from lupa_dist.cleanup.plan import PlanLimpieza
from lupa_dist.cleanup.proposal import Proposal, block
from lupa_dist.cleanup.recipe import Refusal
from lupa_dist.cleanup.rehearsal import Rehearsal
from lupa_dist.cleanup.strategies import NEAR_COPIES
from lupa_dist.columns import Field
from lupa_dist.engine import Progress, Table
from lupa_dist.planner import Planner
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import table


def plan_cleanup(
    profile: Perfil, data: Table | None, support: int = 2, progress: Callable[[int], Progress] | None = None
) -> PlanLimpieza:
    plan = Proposal(profile, None, support).plan()
    rows = plan.records()
    if data is not None:
        bind(plan, [], data.schema)
        schema = [(name, Field.of(data.schema, index).declared) for index, name in enumerate(data.schema.names)]
        plan = Proposal(profile, schema, support, data.schema).plan()
        rehearsal = Rehearsal(plan, Planner(data, progress=progress))
        rows = _renumbered(rehearsal.run())
        for row in rows:
            if row["estrategia"] == NEAR_COPIES and row["estado"] == "lista":
                _list_groups(plan, row, rehearsal.binding, rehearsal.planner)
    recommend(rows)
    plan.acciones = table(rows, LAYOUT)
    return plan


def _list_groups(plan: PlanLimpieza, row: Action, binding: Binding, planner: Planner) -> None:
    try:
        row["n_afectadas"] = GroupReview(plan, ActiveAction.of(plan, row), binding, planner).sizes.surplus
    except Refusal as refusal:
        block(row, "busqueda", plan.meta["idioma"], motivo=refusal.text)


def _renumbered(rows: list[Action]) -> list[Action]:
    groups = {group: number for number, group in enumerate(dict.fromkeys(row["grupo"] for row in rows), 1)}
    return [
        row | {"id_accion": f"accion-{number:04}", "grupo": f"grupo-{groups[row['grupo']]:04}"}
        for number, row in enumerate(rows, 1)
    ]


def keep_ids(plan: PlanLimpieza, earlier: PlanLimpieza) -> None:
    """Give a new plan's actions and groups the names that they had in an earlier one, so that its diff is small."""
    before, rows = earlier.records(), plan.records()
    known: dict[tuple[str, str | None], list[Action]] = {}
    for row in {row["id_accion"]: row for row in before}.values():
        known.setdefault((row["estrategia"], row["columna"]), []).append(row)
    twins = [alike.pop(0) if (alike := known.get((row["estrategia"], row["columna"]))) else None for row in rows]
    groups: dict[str, str] = {}
    for row, twin in zip(rows, twins, strict=True):
        if twin and twin["grupo"] not in groups.values():
            groups.setdefault(row["grupo"], twin["grupo"])
    new_ids, new_groups = (_unused(stem, before, key) for stem, key in (("accion", "id_accion"), ("grupo", "grupo")))
    for row, twin in zip(rows, twins, strict=True):
        if row["grupo"] not in groups:
            groups[row["grupo"]] = next(new_groups)
        row |= {"id_accion": twin["id_accion"] if twin else next(new_ids), "grupo": groups[row["grupo"]]}
    plan.acciones = table(rows, LAYOUT)


def _unused(stem: str, rows: list[Action], key: str) -> Iterator[str]:
    taken = {row[key] for row in rows}
    return (name for number in count(len(taken) + 1) if (name := f"{stem}-{number:04}") not in taken)
