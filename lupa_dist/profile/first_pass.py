"""The first pass over a table, and the `TableFacts` that are built from its states."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from lupa_dist.columns import fields_in
from lupa_dist.engine import Progress, Table
from lupa_dist.planner import Planner, Steps, Task, TaskFailed
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.survey import CompleteRows, SampleRows, column_tasks
from lupa_dist.results.profile import Perfil, check_profile

MAX_PASSES = 3

_THINNED_BYTES = 1 << 30
_INHERITED = ("idioma", "sentinelas_numericos", "normalizar")


def statistics_tasks(layout: Layout) -> list[Task[Any]]:
    """The tasks of the first pass that no diagnostic asks for: column states, complete rows and the row sample."""
    if not layout.fields:
        return []
    whole_rows = tuple(field for field in layout.fields if field.per_row)
    return [*column_tasks(layout), CompleteRows(whole_rows), SampleRows.for_layout(layout)]


def planner_for(table: Table, layout: Layout, progress: Callable[[int], Progress] | None = None) -> Planner:
    """A quick look at a large source skips whole blocks; otherwise rows are picked by their hash."""
    scope = layout.scope
    if scope.fraction < 1 and (table.origin.size or 0) > _THINNED_BYTES:
        table, kept = table.thin(scope.fraction)
        scope = replace(scope, fraction=min(1.0, scope.fraction / kept))
    return Planner(table, scope, progress)


def max_passes(options: ProfileOptions) -> int:
    return MAX_PASSES if options.diagnosticos else 1


def gather_facts(layout: Layout, planner: Planner, tasks: Sequence[Task[Any]], passes: float) -> Steps[TableFacts]:
    """Ask for one pass of the tasks, and build the facts from their states. `passes` is the limit, with that one."""
    states = (yield list(tasks)) if tasks else []
    return TableFacts(layout, planner, dict(zip(tasks, states, strict=True)), planner.log.rows_in_scope, passes)


def scan(
    table: Table, layout: Layout, tasks: Sequence[Task[Any]], progress: Callable[[int], Progress] | None = None
) -> TableFacts:
    """Run a first pass of these tasks."""
    planner = planner_for(table, layout, progress)
    return planner.run(gather_facts(layout, planner, tasks, max_passes(layout.options)))


def surveyed(table: Table, options: ProfileOptions) -> TableFacts:
    """The first pass without diagnostics. It raises if a column fails, and sets no limit on later passes."""
    layout = Layout.read(table, options.model_copy(update={"diagnosticos": False}))
    facts = scan(table, layout, statistics_tasks(layout))
    for failure in facts.failed.values():
        raise TaskFailed(failure)
    facts.max_passes = math.inf
    return facts


def declarations_of(profile: Perfil | None, table: Table, own: ProfileOptions) -> dict[str, Any]:
    """What a function takes over from an earlier profile: its language, its lists, and what it protects or lifts.

    Where the call's `own` options say the opposite of a column, they win.
    """
    if profile is None:
        return {}
    personal = check_profile(profile).datos_personales
    names = {field.name for field in fields_in(table.schema)}
    protected = personal[personal["proteger"] & personal["columna"].isin(names - set(own.columnas_no_personales))]
    lifted = names.intersection(profile.meta.get("columnas_no_personales", ())) - set(own.columnas_personales)
    inherited = {name: profile.meta[name] for name in _INHERITED if name in profile.meta}
    inherited["columnas_no_personales"] = sorted(lifted)
    return inherited | {"columnas_personales": dict(zip(protected["columna"], protected["tipo"], strict=True))}
