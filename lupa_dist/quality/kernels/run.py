"""Measuring a model: a pass over each reference, one over each measured table, and one exchange for large lookups."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Field
from lupa_dist.engine import Progress, Table
from lupa_dist.engine.job import Failure
from lupa_dist.errors import ErrorEntrada, ErrorOpcion
from lupa_dist.messages import Text
from lupa_dist.planner import Planner, Scope, Steps, Task, all_of, ask, both, together
from lupa_dist.planner.passes import ReadLog
from lupa_dist.planner.readings import read_columns, with_readings
from lupa_dist.predicates import Predicate
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.quality.builtin.base import MetricBinding
from lupa_dist.quality.granularity import SUMMARISED
from lupa_dist.quality.kernels import nearness
from lupa_dist.quality.kernels.aggregates import TableCheck
from lupa_dist.quality.kernels.annotation import RowCheck
from lupa_dist.quality.kernels.checks import Check, NotNull, Where
from lupa_dist.quality.kernels.custom import measure_custom
from lupa_dist.quality.kernels.duplicates import Duplicates, FindDuplicates
from lupa_dist.quality.kernels.examples import BrokenValues, showable
from lupa_dist.quality.kernels.key_sets import CollectKeys, KeySet
from lupa_dist.quality.kernels.lookups import FindKnownKeys, KeyInSet, ResultByKey, join
from lupa_dist.quality.kernels.outcomes import CellResults, MetricOutcome
from lupa_dist.quality.kernels.personal import gives_values_away, protection_of_keys
from lupa_dist.quality.kernels.plans import Deviation, Neighbours, Plan, ReferenceLookup
from lupa_dist.quality.kernels.repeats import Repeats
from lupa_dist.quality.kernels.sheets import CheckSheet
from lupa_dist.quality.kernels.stated import Evidence, examine, judged_fields, unread_rows, within
from lupa_dist.quality.kernels.tally import ResultCounts
from lupa_dist.quality.metrics import MetricaInstanciada
from lupa_dist.text.readings import Readings

LINE_FORMATS = ("csv", "jsonl", "xlsx")
BROADCAST_KEYS = 100_000
"""The most keys of another table that are sent to the workers; more go through an exchange."""


@dataclass(frozen=True)
class Inputs:
    tables: Mapping[str, Table]
    references: Mapping[str, Table]
    """By the name of the instance."""
    given: Mapping[str, Any]
    """The tables as the user gave them, for custom methods."""
    open: Callable[[Any], Table]
    logs: Mapping[str, ReadLog] = field(default_factory=dict)
    """What an earlier pass saw of the source of a table."""
    where: Mapping[str, str] = field(default_factory=dict)
    """By table, the SQL of the rows to measure. As the other side of a reference, a table is whole."""


def key_tasks(fields: Sequence[Any]) -> list[Task[ResultCounts]]:
    return [Repeats(tuple(fields)), *(NotNull((each,), None, None) for each in fields)]


def verify_key(tallies: Sequence[ResultCounts], option: str) -> None:
    """Raise unless the states of `key_tasks` show a key."""
    if any((tally.results or {}).get(0.0) for tally in tallies[1:]):
        raise ErrorEntrada(f"{option}: the key of the reference has nulls. Remove those rows.")
    if repeated := (tallies[0].results or {}).get(1.0):
        raise ErrorEntrada(f"{option}: the key of the reference repeats in {repeated:,} rows. Make it unique.")


@dataclass
class ModelRun:
    """Binds every instance when it is made, so that mistakes are found before any row is read.

    Text that a metric takes for numbers or dates is then read once, to decide how.
    """

    instances: Sequence[MetricaInstanciada]
    inputs: Inputs
    now: datetime.datetime
    privacy: ProfileOptions
    progress: Callable[[int], Progress] | None = None
    known: dict[str, KeySet] = field(default_factory=dict)
    """By instance, the keys of its other table, if they are few."""
    joined: list[MetricaInstanciada] = field(default_factory=list)

    def __post_init__(self) -> None:
        tables, references = self.inputs.tables, self.inputs.references
        self.sheets = {name: self._sheet(table, self.inputs.where.get(name)) for name, table in tables.items()}
        self.wheres: dict[str, Where] = {}
        """By instance, the `donde` of its short rule."""
        self.planners = {id(tables[name]): sheet.planner for name, sheet in self.sheets.items()}
        for table in references.values():
            self.planners.setdefault(id(table), Planner(table, None, self.progress))
        readings = {number: Readings(open=True) for number in self.planners}
        self.plans = self._bound(readings)
        if any(each.asked for each in readings.values()):
            for number, planner in self.planners.items():
                readings[number] = Readings(read_columns(planner.table, [*readings[number].asked.values()], planner))
            self.plans = self._bound(readings)

    def _sheet(self, table: Table, sql: str | None) -> CheckSheet:
        if sql is None:
            return CheckSheet(Planner(table, None, self.progress), self.privacy)
        predicate = with_readings(table, lambda readings: Predicate.parse(sql, table.schema, "donde", readings))
        return CheckSheet(Planner(table, Scope(predicate), self.progress), self.privacy, where=Where((), predicate))

    def _bound(self, readings: Mapping[int, Readings]) -> dict[str, Plan]:
        tables, references = self.inputs.tables, self.inputs.references
        plans = {}
        for each in (each for each in self.instances if each.metodo is None):
            to = MetricBinding(each, tables, references.get(each.nombre), self.now, lambda table: readings[id(table)])
            plans[each.nombre] = each.builtin.bind(to)
            if each.short and each.short.where:
                predicate = to.predicate(each.short.where, "donde")
                self.wheres[each.nombre] = Where(predicate.reads, predicate)
                plans[each.nombre] = within(plans[each.nombre], self.wheres[each.nombre])
        return plans

    def read_logs(self) -> dict[str, ReadLog]:
        """What the readers noted of each table and reference. A file of lines that no pass has read takes one."""
        used = {name: self.inputs.tables[name] for each in self.instances for name in each.entidades}
        for each in self.instances:
            if each.referencial:
                used.setdefault(each.referencial.nombre or each.nombre, self.inputs.references[each.nombre])
        planners = {name: self.planners[id(table)] for name, table in used.items()}
        for planner in planners.values():
            if not planner.passes and planner.table.origin.kind in LINE_FORMATS:
                planner.measure(NotNull((Field.of(planner.table.schema, 0),), None, None))
        return {name: planner.log for name, planner in planners.items()} | dict(self.inputs.logs)

    def read_references(self, *, with_text: bool = True) -> None:
        wanted: dict[int, list[tuple[str, ReferenceLookup]]] = {}
        for name, plan in self.plans.items():
            if isinstance(plan, ReferenceLookup):
                wanted.setdefault(id(plan.lookup.other), []).append((name, plan))
        for group in wanted.values():
            planner = self.planners[id(group[0][1].lookup.other)]
            if planner.scope.where:
                planner = Planner(group[0][1].lookup.other, None, self.progress)
            asked = {name: self._reference_tasks(plan, with_text) for name, plan in group}
            tasks = [task for some in asked.values() for task in some]
            states = dict(zip(tasks, planner.measure(*tasks), strict=True))
            for name, plan in group:
                found = [states[task] for task in asked[name]]
                if plan.unique:
                    verify_key([state for state in found if isinstance(state, ResultCounts)], f"Metric {name!r}")
                if found and isinstance(found[0], KeySet) and not found[0].truncated:
                    self.known[name] = found[0]

    def _reference_tasks(self, plan: ReferenceLookup, with_text: bool) -> list[Task[Any]]:
        gather = CollectKeys(plan.lookup.other_key, BROADCAST_KEYS, with_text and plan.search is not None)
        is_large = (plan.lookup.other.origin.rows or 0) > BROADCAST_KEYS
        return [*([] if is_large else [gather]), *(key_tasks(plan.unique) if plan.unique else [])]

    def row_check(self, instance: MetricaInstanciada) -> RowCheck:
        """What gives each row its result, once the references are read. It may take a pass."""
        plan = self.plans.get(instance.nombre)
        if isinstance(plan, Check | Repeats):
            return plan
        if isinstance(plan, ReferenceLookup) and not plan.lookup.reverse:
            key, known = plan.lookup.key, self.known.get(instance.nombre)
            return plan.lookup if known is None else KeyInSet(key.fields, key, known.hashes)
        if isinstance(plan, Neighbours):
            sheet = self.sheets[instance.entidad]
            sheet.planner.run(self._neighbours(instance, plan))
            return sheet.checks[-1]
        raise ErrorOpcion(f"Metric {instance.nombre!r} has no result for each row.")

    def measure(self) -> dict[str, MetricOutcome]:
        self.read_references()
        outcomes: dict[str, MetricOutcome] = {}
        for name, sheet in self.sheets.items():
            own = [each for each in self.instances if each.entidad == name and each.metodo is None]
            for each, outcome in zip(own, sheet.planner.run(together(map(self._steps, own))), strict=True):
                failed = isinstance(outcome, Failure) and Text("calidad.motivo.fallo", error=outcome.error)
                outcomes[each.nombre] = MetricOutcome(problem=failed) if failed else outcome  # type: ignore[assignment]
        lookups: list[Any] = [self.plans[each.nombre] for each in self.joined]
        tables = [self.inputs.tables[each.entidad] for each in self.joined]
        scoped: list[Any] = [
            within(plan, where) if (where := self.sheets[each.entidad].where) else plan
            for each, plan in zip(self.joined, lookups, strict=True)
        ]
        tallies = join([(table, plan.lookup) for table, plan in zip(tables, scoped, strict=True)]) if lookups else []
        for each, plan, tally in zip(self.joined, lookups, tallies, strict=True):
            before = outcomes[each.nombre]
            found = self._found(each, plan, tally.merge(before.tally or ResultCounts()))
            outcomes[each.nombre] = replace(found, evidence=before.evidence)
        for each in self.instances:
            if each.metodo is not None:
                outcomes[each.nombre] = measure_custom(each, self.inputs.open(each.metodo(self.inputs.given, each)))
        return outcomes

    def _steps(self, instance: MetricaInstanciada) -> Steps[MetricOutcome]:
        if instance.short is None:
            return (yield from self._measured(instance))
        fields, where = judged_fields(self.plans[instance.nombre]), self.wheres.get(instance.nombre)
        placing = where.fields if where else ()
        # A null is no example, so that rule needs no look at the values.
        examined = examine(placing if instance.short.kind == "no_nulo" else (*fields, *placing), self.privacy)
        steps: list[Steps[Any]] = [self._with_evidence(instance, fields), examined, unread_rows(where)]
        (outcome, seen), protection, unread = yield from all_of(steps)
        tally = (outcome.tally or ResultCounts()).merge(ResultCounts(unreadable=unread))
        return replace(outcome, tally=tally, evidence=Evidence(protection, fields, placing, **seen))

    def _with_evidence(
        self, instance: MetricaInstanciada, fields: tuple[Field, ...]
    ) -> Steps[tuple[MetricOutcome, dict[str, Any]]]:
        plan, known = self.plans[instance.nombre], self.known.get(instance.nombre)
        if isinstance(plan, TableCheck):
            totals, states = yield from both(ask(*plan.aggregates), ask(*(each.task for each in plan.aggregates)))
            results = [each.result(*state) for each, *state in zip(plan.aggregates, totals, states, strict=True)]
            met, tally = plan.holds(results), ResultCounts(unreadable=max(each.unreadable for each in totals))
            outcome = MetricOutcome(None if met is None else float(met), 1, tally=tally)
            return outcome, {"results": results, "estimated": [each.counts.dropped > 0 for each in totals]}
        if isinstance(plan, Duplicates):
            (repeated,) = yield from ask(FindDuplicates(plan))
            return self._of_rows(instance, plan, repeated.tally), {"examples": repeated.examples}
        if isinstance(plan, ReferenceLookup) and known is None:
            return (yield from self._measured(instance)), {}
        check = self.row_check(instance)
        assert isinstance(check, Check) and instance.short  # noqa: PT018
        shown = () if instance.short.kind == "no_nulo" else showable(fields)
        tally, *examples = yield from ask(check, *([BrokenValues(check, shown)] if shown else []))
        return self._of_rows(instance, check, tally), {"examples": next(iter(examples), None)}

    def _measured(self, instance: MetricaInstanciada) -> Steps[MetricOutcome]:
        plan = self.plans[instance.nombre]
        assert not isinstance(plan, TableCheck)
        if isinstance(plan, Neighbours):
            return (yield from self._neighbours(instance, plan))
        if isinstance(plan, ReferenceLookup):
            return (yield from self._sought(instance, plan))
        if instance.metrica.tipo_resultado == "booleano":
            (state,) = yield from ask(plan)
        else:
            (state,), reveals = yield from both(ask(plan), gives_values_away(plan, self.privacy))
            if reveals:
                withheld = self.sheets[instance.entidad] if instance.metrica.granularidad in SUMMARISED else None
                return MetricOutcome(problem=Text("calidad.motivo.protegida"), withheld=withheld)
        if isinstance(plan, Deviation):
            variance = state.moments.variance(1)
            if variance is not None and not math.isfinite(variance):
                return MetricOutcome(problem=Text("calidad.motivo.invalidos", n=1))
            # Rounded, since the order of merging changes the last digits.
            value = None if variance is None else float(f"{math.sqrt(variance):.12g}")
            return MetricOutcome(
                value, state.moments.n, tally=ResultCounts(state.moments.n, unreadable=state.unreadable)
            )
        return self._of_rows(instance, plan, state)

    def _of_rows(
        self, instance: MetricaInstanciada, check: RowCheck, tally: ResultCounts, **more: Any
    ) -> MetricOutcome:
        if tally.invalid:
            return MetricOutcome(problem=Text("calidad.motivo.invalidos", n=tally.invalid))
        if instance.metrica.granularidad not in SUMMARISED:
            return MetricOutcome(tally.mean, tally.n, tally=tally)
        sheet = self.sheets[instance.entidad]
        return MetricOutcome(tally.mean, tally.n, CellResults(tally, sheet, sheet.add(check), **more), tally)

    def _neighbours(self, instance: MetricaInstanciada, plan: Neighbours) -> Steps[MetricOutcome]:
        (values,) = yield from ask(CollectKeys(plan.key, plan.search.limit, with_text=True))
        flags, counts = nearness.has_neighbour(values, plan.search), to_numpy(values.rows["n"])
        tally = ResultCounts.of_flags(int(counts[flags].sum()), int(counts[~flags].sum()))
        outcome = self._of_rows(instance, ResultByKey(plan.key.fields, plan.key, values.hashes, pa.array(flags)), tally)
        outcome.scope = {"n_valores_comparados": len(flags), "truncado": values.truncated}
        return outcome

    def _found(self, instance: MetricaInstanciada, plan: ReferenceLookup, tally: ResultCounts) -> MetricOutcome:
        if plan.lookup.reverse:
            return MetricOutcome(tally.mean if tally.n else 1.0, tally.n)
        outcome = self._of_rows(instance, self.row_check(instance), tally)
        outcome.scope = {"proximidad": "referencial_demasiado_grande"} if plan.search else {}
        return outcome

    def _sought(self, instance: MetricaInstanciada, plan: ReferenceLookup) -> Steps[MetricOutcome]:
        key, known = plan.lookup.key, self.known.get(instance.nombre)
        if known is None:
            self.joined.append(instance)
            return MetricOutcome()
        if plan.lookup.reverse:
            (seen,) = yield from ask(FindKnownKeys(key, known.hashes))
            return self._found(instance, plan, ResultCounts.of_flags(int(seen.flags.sum()), int((~seen.flags).sum())))
        check = KeyInSet(key.fields, key, known.hashes)
        limit = min(BROADCAST_KEYS, plan.search.limit // max(1, known.rows.num_rows)) if plan.search else 0
        if plan.search is None or not limit:
            return self._found(instance, plan, *(yield from ask(check)))
        tally, missing = yield from ask(check, CollectKeys(key, limit, with_text=True, but=known.hashes))
        sides = [(plan.lookup.other_key, known), (key, missing)]
        protection = Protection() if plan.protected else protection_of_keys(sides, self.privacy)
        read = (*key.fields, *plan.lookup.other_key.fields)
        candidates = nearness.nearest(missing, known, plan.search, lambda text: protection.value(text, *read))
        outcome = self._of_rows(instance, check, tally, candidates=candidates)
        self.sheets[instance.entidad].add(
            ResultByKey(key.fields, key, missing.hashes, pa.array(np.arange(len(candidates))))
        )
        outcome.scope = {"proximidad": "truncada" if missing.truncated else "completa"}
        outcome.scope["n_valores_comparados"] = len(candidates)
        return outcome
