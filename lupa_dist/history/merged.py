"""A profile from merged states alone. What would take a pass is carried over, and marked as stale."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, NoReturn

import pandas as pd

from lupa_dist.columns import Field
from lupa_dist.engine import Table
from lupa_dist.engine.job import Failure
from lupa_dist.findings.registry import Diagnostic, _run, chosen, crashed
from lupa_dist.history.stored_states import NOT_KEPT, SENTINELS, StoredStates
from lupa_dist.messages import Language, Text
from lupa_dist.planner import Planner, Steps, Task, TaskFailed, both, together
from lupa_dist.planner.passes import ReadLog
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.first_pass import gather_facts
from lupa_dist.profile.personal import personal_columns
from lupa_dist.profile.statistics import counts
from lupa_dist.profile.statistics.column import describe
from lupa_dist.profile.statistics.text import text_figures
from lupa_dist.profile.survey import ColumnState, column_tasks
from lupa_dist.profiling.assembly import assemble
from lupa_dist.profiling.run import finish
from lupa_dist.results.draft import SEVERITIES, ColumnDraft, NotRun, Outcome, PersonalData
from lupa_dist.results.figures import METRICS, unmeasured
from lupa_dist.results.profile import Perfil

STALE = "desactualizado"

_FROM_COUNTS = {"espacios_sobrantes", "faltantes", "faltantes_disfrazados"}
_NEED_VALUES = ("n_variantes_", "unicode_", "numero_texto_")
_DISGUISED = ("_disfrazados", "_totales")


class Earlier(NamedTuple):
    """The parts of the last profile that may be carried over."""

    hallazgos: pd.DataFrame
    metricas: pd.DataFrame
    meta: dict[str, Any]


class _Unread(Table):
    """Stands for the table, so that nothing can take the new rows for all of them."""

    def __init__(self, table: Table) -> None:
        self.engine, self.schema, self.origin = table.engine, table.schema, table.origin

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TaskFailed(NOT_KEPT)

    fold = transform = exchange = frame = collect = prune = thin = _refuse


class _NoPasses(Planner):
    """Answers the first pass from stored states, and fails the tasks of any other."""

    stored: dict[Task[Any], Any]

    def run_pass(self, tasks: Sequence[Task[Any]]) -> list[Any]:
        states, self.stored = self.stored, {}
        return [states.get(task, NOT_KEPT) for task in tasks]


@dataclass
class MergedFacts:
    """The facts of a table of which only the changed rows were read."""

    facts: TableFacts
    keeping: StoredStates
    counted: list[ColumnFacts]
    """The columns that have only counts. They are not among `facts.columns`."""
    unfinished: set[tuple[str, str | None]] = field(default_factory=set)
    """The finding types that could not be settled, each with its column or with None."""

    @classmethod
    def of(
        cls, table: Table, keeping: StoredStates, kept: list[Any], log: ReadLog, checked: Mapping[Task[Any], Any]
    ) -> MergedFacts:
        """`checked` are states of the whole table that are not kept, and that this run found anew."""
        planner = _NoPasses(_Unread(table))
        planner.scope, planner.passes, planner.log = keeping.layout.scope, 1, log
        states = keeping.restored(kept) | dict(checked)
        withheld = {task: states[task] for task in column_tasks(keeping.layout) if keeping.withholds(task.field)}
        planner.stored = states | dict.fromkeys(withheld, NOT_KEPT)
        facts = planner.run(gather_facts(keeping.layout, planner, list(states), 1))
        readable = {task.field: state for task, state in withheld.items() if isinstance(state, ColumnState)}
        return cls(facts, keeping, [ColumnFacts(facts, each, state) for each, state in readable.items()])

    def profile(self, personal: dict[Field, PersonalData], earlier: Earlier) -> Perfil:
        """`personal` is what the last whole read made of the withheld columns."""
        facts, layout = self.facts, self.facts.layout
        classes = personal_columns(facts)
        for each in filter(self.keeping.withholds, layout.fields):
            classes.pop(each, None)
        classes |= personal
        labels = dict(zip(layout.fields, layout.labels, strict=True))
        steps = [describe(column, labels[column.field]) for column in facts.columns]
        steps += [_from_counts(column, labels[column.field]) for column in self.counted]
        described, outcomes = facts.planner.run(both(together(steps), self._diagnose()))
        columns: dict[Field, ColumnDraft | Failure] = dict(facts.failed)
        columns |= {c.field: draft for c, draft in zip([*facts.columns, *self.counted], described, strict=True)}
        profile = finish(assemble(facts, columns, outcomes), facts, self.keeping.by)
        version, language = earlier.meta["version_origen"], layout.options.idioma
        findings = self._with_stale_findings(profile.hallazgos, earlier.hallazgos, version, language)
        return replace(profile, hallazgos=findings, metricas=_with_stale_metrics(profile, earlier, version, language))

    def _diagnose(self) -> Steps[list[Outcome]]:
        facts, diagnostics = self.facts, chosen(self.facts.options.diagnosticos)
        by_column = [each for each in diagnostics if each.applies]
        jobs: list[tuple[Diagnostic, Any, tuple[Field, ...]]] = []
        jobs += [(each, column, (column.field,)) for column in facts.columns for each in by_column]
        outcomes: list[Outcome] = []
        for column in self.counted:
            settled = _FROM_COUNTS if _disguises_are_plain(column) else {"espacios_sobrantes"}
            jobs += [(each, column, (column.field,)) for each in by_column if settled.issuperset(each.types)]
            left = [name for each in by_column if not settled.issuperset(each.types) for name in each.types]
            self.unfinished.update((name, column.field.name) for name in left)
            outcomes += [NotRun.because("incremental.protegida", "diagnosticos", column.field)] if left else []
        jobs += [(each, facts, ()) for each in diagnostics if not each.applies]
        results = yield from together(_run(*job, facts) for job in jobs)
        for (diagnostic, _, fields), result in zip(jobs, results, strict=True):
            if isinstance(result, Failure):
                name = diagnostic.types[0]
                result = [_waits(name, fields) if result == NOT_KEPT else crashed(name, result, *fields)]
            if any(isinstance(each, NotRun) and each.status != "no_aplica" for each in result):
                self.unfinished.update((name, fields[0].name if fields else None) for name in diagnostic.types)
            elif not fields and "clave_no_unica" not in diagnostic.types:
                self.unfinished.update((name, c.field.name) for name in diagnostic.types for c in self.counted)
            outcomes += map(_waiting_if_it_lacked_a_pass, result)
        return outcomes

    def _with_stale_findings(
        self, now: pd.DataFrame, old: pd.DataFrame, version: int, language: Language
    ) -> pd.DataFrame:
        unsettled = [
            any((kind, name) in self.unfinished for name in (None, *names))
            for kind, names in zip(old["tipo_hallazgo"], old["columnas"], strict=True)
        ]
        stale = old[pd.Series(unsettled, old.index, bool) & ~old["id_hallazgo"].isin(now["id_hallazgo"])].copy()
        newly = stale["estado"] != STALE
        label = Text("incremental.hallazgo_anterior", version=version).render(language)
        stale.loc[newly, "descripcion"] = [f"{label} {text}" for text in stale.loc[newly, "descripcion"]]
        stale.loc[newly, "estado"], stale.loc[newly, "version_descrita"] = STALE, version
        stale = stale.sort_values("severidad", key=lambda column: -column.map(SEVERITIES.index), kind="stable")
        return pd.concat([as_current(now), stale], ignore_index=True) if len(stale) else as_current(now)


def as_current(rows: pd.DataFrame) -> pd.DataFrame:
    """With the column `version_descrita`, which is null for what describes the profiled version."""
    return rows.assign(version_descrita=pd.Series(pd.NA, rows.index, "Int64"))


def _waits(name: str, fields: tuple[Field, ...]) -> NotRun:
    return NotRun.because("incremental.sin_pasada", name, *fields)


def _waiting_if_it_lacked_a_pass(outcome: Outcome) -> Outcome:
    if isinstance(outcome, NotRun) and outcome.reason.key.startswith("cobertura.sin_pasadas"):
        return _waits(outcome.diagnostic, outcome.fields)
    return outcome


def _disguises_are_plain(column: ColumnFacts) -> bool:
    """Whether counts tell which cells stand for a missing value. For sentinels and codes it takes the values."""
    return not (column.count(SENTINELS) or column.count("ausencia_o_codigo"))


def _from_counts(column: ColumnFacts, label: str) -> Steps[ColumnDraft]:
    known = counts.missing_figures(column) | (yield from text_figures(column))
    left_out = _NEED_VALUES if _disguises_are_plain(column) else _NEED_VALUES + _DISGUISED
    figures = dict.fromkeys(METRICS, unmeasured("no_disponible", "solo_conteos"))
    figures |= {name: figure for name, figure in known.items() if not any(part in name for part in left_out)}
    figures |= {name: counts.type_figures(column)[name] for name in ("tipo_declarado", "tipo_almacenamiento")}
    return ColumnDraft(column.field, label, figures)


def _with_stale_metrics(profile: Perfil, earlier: Earlier, version: int, language: Language) -> pd.DataFrame:
    """The schema and the options are the same, so both tables have the same rows. `columnas` keeps its nulls."""
    now, old = as_current(profile.metricas), earlier.metricas.copy()
    newly = ~old["estado"].isin([STALE, "no_aplica", "no_disponible"])
    old.loc[newly, "estado"], old.loc[newly, "version_descrita"] = STALE, version
    old.loc[newly, "motivo"] = Text("incremental.cifra_anterior", version=version).render(language)
    carried = (now["estado"] == "no_disponible") & (old["estado"] == STALE) & old["valor_texto"].notna()
    return pd.concat([now[~carried], old[carried]]).sort_index() if carried.any() else now
