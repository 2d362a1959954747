"""A plan from a profile and, if the data is there, a rehearsal of the actions that only the data can judge."""

from __future__ import annotations

from collections.abc import Callable

from lupa_dist.cleanup.binding import ActiveAction, Binding, bind
from lupa_dist.cleanup.group_review import GroupReview
from lupa_dist.cleanup.plan import LAYOUT, Action, PlanLimpieza
from lupa_dist.cleanup.proposal import Proposal, block, recommend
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
