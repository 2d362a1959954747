"""A plan from a profile and, if the data is there, a rehearsal of the actions that only the data can judge."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lupa_dist.cleanup.binding import Work, bind
from lupa_dist.cleanup.chains import Chains, learnt_parameters, on_one_column
from lupa_dist.cleanup.dependencies import DependencyStep
from lupa_dist.cleanup.lookups import learn_lookups
from lupa_dist.cleanup.plan import LAYOUT, Action, PlanLimpieza
from lupa_dist.cleanup.proposal import Proposal, recommend
from lupa_dist.cleanup.recipe import Audit, Recipe
from lupa_dist.columns import Field
from lupa_dist.engine import Progress, Table
from lupa_dist.messages import Text
from lupa_dist.planner import Planner
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import plain, table

_LEARNING = ("convertir_ausencias_textuales", "convertir_sentinelas_numericos", "unificar_variantes")


def plan_cleanup(
    profile: Perfil, data: Table | None, support: int = 2, progress: Callable[[int], Progress] | None = None
) -> PlanLimpieza:
    plan = Proposal(profile, None, support).plan()
    if data is not None:
        bind(plan, [], data.schema)
        schema = [(name, Field.of(data.schema, index).declared) for index, name in enumerate(data.schema.names)]
        plan = Proposal(profile, schema, support).plan()
    rows = plan.records()
    if data is not None:
        rows = _rehearsed(plan, rows, Planner(data, progress=progress))
    recommend(rows)
    plan.acciones = table(rows, LAYOUT)
    return plan


def _rehearsed(plan: PlanLimpieza, rows: list[Action], planner: Planner) -> list[Action]:
    """Conversions and dependencies are judged on the columns as the actions that are on will leave them."""
    binding, settings = bind(plan, [], planner.table.schema), plan.meta["opciones"]
    ready = [Work.of(plan, row) for row in rows if row["estado"] == "lista"]
    imputing = [work for work in ready if work.kind == "imputar_dependencia_funcional"]

    learning = [work for work in ready if work.kind in _LEARNING]
    # Spellings are those of tidy text: before any conversion, and with the sentinels still there.
    columns = {work.row["columna"] for work in learning if work.kind == "unificar_variantes"}
    tidying = [w for w in _on(ready, columns) if w.kind not in _LEARNING and not hasattr(w.options, "tipo")]
    Chains(planner, binding, [w for w in ready if w in learning or w in tidying], settings).settle(check=False)
    for work in learning:
        learnt = learnt_parameters(work)
        work.options = work.options.model_copy(update=learnt)
        if not plan.protects(work.row["columna"]) or work.kind == "convertir_ausencias_textuales":
            work.row["parametros"] = plain(learnt)

    converting = [work for work in ready if hasattr(work.options, "tipo")]
    columns = {work.row["columna"] for work in (*converting, *imputing)} | {w.options.determinante for w in imputing}
    chains = Chains(planner, binding, _on(ready, columns), settings)
    chains.settle(check=True)
    for work in converting:
        if work.refusal:
            _make_lossy(work, chains, plan)

    lookups = learn_lookups(chains, imputing)
    steps = [DependencyStep([each]) for each in lookups]
    audits = (Audit(Recipe(chains.inputs, (*chains.recipe.steps, step)).up_to(step)) for step in steps)
    filled = {each.action: tally[each.action] for each, tally in zip(lookups, planner.measure(*audits), strict=True)}
    for row in rows:
        row["n_afectadas"] = filled.get(row["id_accion"], row["n_afectadas"])
    idle = {work.id for work in imputing if not filled.get(work.id)}
    return _renumbered([row for row in rows if row["id_accion"] not in idle])


def _on(works: Sequence[Work], columns: set[str]) -> list[Work]:
    return [work for work in works if work.row["aplicar"] and on_one_column(work) and work.row["columna"] in columns]


def _make_lossy(work: Work, chains: Chains, plan: PlanLimpieza) -> None:
    row, safety = work.row, chains.safety.get(work.id)
    row |= {"aplicar": False, "recomendada": False}
    if safety and safety.losses:
        row |= {"destructiva": True, "reversible": False, "parametros": row["parametros"] | {"permitir_perdida": True}}
        row["justificacion"] += " " + Text("limpieza.con_perdida", motivos=safety.losses).render(plan.meta["idioma"])


def _renumbered(rows: list[Action]) -> list[Action]:
    groups = {group: number for number, group in enumerate(dict.fromkeys(row["grupo"] for row in rows), 1)}
    return [
        row | {"id_accion": f"accion-{number:04}", "grupo": f"grupo-{groups[row['grupo']]:04}"}
        for number, row in enumerate(rows, 1)
    ]
