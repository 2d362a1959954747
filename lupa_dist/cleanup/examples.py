"""A few of the values that each decision is about, picked by the selectors of the findings themselves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lupa_dist.cleanup.actions import Action
from lupa_dist.cleanup.binding import Binding
from lupa_dist.cleanup.learning import INHERITED
from lupa_dist.cleanup.plan import PlanLimpieza
from lupa_dist.columns import Field
from lupa_dist.columns.display import value_text
from lupa_dist.columns.field import NESTED
from lupa_dist.engine import Table
from lupa_dist.findings.registry import all_diagnostics, diagnose
from lupa_dist.planner import Chunk, Scan
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.selectors import Present
from lupa_dist.profiling.run import survey
from lupa_dist.results.draft import Finding
from lupa_dist.states.examples import Examples


@dataclass(frozen=True, repr=False)
class _Values(Scan[Examples]):
    field: Field
    rows: Any

    def of(self, chunk: Chunk) -> Examples:
        found = chunk.column(self.field).weighted(self.rows.mask(chunk))
        return Examples.of(found.take(found.counts > 0))


def examples_of(
    plan: PlanLimpieza, table: Table, binding: Binding, actions: Sequence[Action], limit: int
) -> list[list[str]]:
    """For each action, the commonest of some values of its column in the rows of its finding."""
    fields, protection = binding.fields, plan.protection
    wanted = {
        (row["hallazgo"], field)
        for row in actions
        if limit and row["columna"] in binding.places and not protection.hides(row["columna"])
        if (field := fields[binding.places[row["columna"]]]).kind not in NESTED
    }
    shown = _measured(plan, table, wanted, limit) if wanted else {}
    unread = [""] * bool(limit)
    return [
        protection.values(shown.get((row["hallazgo"], name), unread if protection.hides(name) else []), name)
        if (name := row["columna"])
        else []
        for row in actions
    ]


def _measured(
    plan: PlanLimpieza, table: Table, wanted: set[tuple[str, Field]], limit: int
) -> dict[tuple[str, str], list[str]]:
    on_columns = {name for each in all_diagnostics() if each.applies for name in each.types}
    settings = {name: value for name, value in plan.meta["opciones"].items() if name in INHERITED}
    settings["columnas"] = sorted({field.name for _, field in wanted})
    settings["diagnosticos"] = sorted({kind for kind, _ in wanted} & on_columns)
    facts = survey(table, ProfileOptions.parse(settings))
    findings = [each for each in facts.planner.run(diagnose(facts)) if isinstance(each, Finding) and each.rows]
    rows = {(each.type, each.fields[0]): each.rows for each in findings}
    tasks = {(kind, field): _Values(field, rows.get((kind, field), Present(field))) for kind, field in wanted}
    return {
        (kind, field.name): [
            value_text(value, field) for value in sorted(sorted(state.values), key=state.values.get, reverse=True)
        ][:limit]
        for (kind, field), state in zip(tasks, facts.planner.measure(*tasks.values()), strict=True)
    }
