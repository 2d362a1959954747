"""Rows split by the rules that they break."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_mask, to_numpy
from lupa_dist.engine import Table
from lupa_dist.errors import ErrorOpcion
from lupa_dist.quality.evaluation import check_names
from lupa_dist.quality.granularity import SUMMARISED
from lupa_dist.quality.kernels.annotation import RowCheck, annotated
from lupa_dist.quality.kernels.checks import Check, WasRead
from lupa_dist.quality.kernels.run import ModelRun
from lupa_dist.quality.kernels.sheets import Test, tested
from lupa_dist.quality.metrics import MetricaInstanciada, Modelo
from lupa_dist.quality.rules import NO_DEFECT, PerfilEvaluacion, summary_rule
from lupa_dist.quality.short_rules import WARNING

BROKEN = pa.field("reglas_incumplidas", pa.list_(pa.string()))
WARNED = pa.field("reglas_con_aviso", pa.list_(pa.string()))
UNREAD = "celda_ilegible"
_Named = tuple[str, int, Test]
"""The name of a rule, the column of its results, and their test."""


@dataclass(frozen=True, eq=False)
class RowRule:
    name: str
    instance: MetricaInstanciada
    test: Test

    @property
    def only_warns(self) -> bool:
        return self.instance.short is not None and self.instance.short.severity == WARNING


def row_rules(model: Modelo, profile: PerfilEvaluacion | None, entity: str) -> list[RowRule]:
    """The rules that judge each cell or row; for a true-or-false metric that has none, that it finds no defect."""
    rules = profile.reglas if profile else ()
    for rule in rules:
        check_names(rule, [each.nombre for each in model.metricas])
    found = []
    for each in model.metricas:
        metric, is_relation = each.metrica, len(each.entidades) == 2
        if each.entidad != entity or not (metric.granularidad in SUMMARISED or is_relation):
            continue
        own = [
            r
            for r in rules
            if r.sobre == "medidas" and not is_relation and each.nombre in (r.metricas or [each.nombre])
        ]
        own = [rule for rule in own if not (rule.solo_orientadas and metric.orientacion == "no_aplica")]
        if not own and (metric.tipo_resultado == "booleano" or is_relation):
            own = [summary_rule(each.nombre, NO_DEFECT[metric.orientacion])]
        if own and each.metodo is not None:
            raise ErrorOpcion(f"Metric {each.nombre!r}: a custom method cannot split rows. Give it as a 'regla'.")
        for rule in own:
            name = rule.nombre if rule.metricas == (each.nombre,) else f"{rule.nombre}: {each.nombre}"
            found.append(RowRule(name, each, rule.test(metric.orientacion)))
    if not found:
        raise ErrorOpcion(f"No metric of the model judges the rows of {entity!r}, so there is nothing to split by.")
    return found


def with_broken_rules(run: ModelRun, rules: Sequence[RowRule], kept: Sequence[int]) -> Table:
    """The columns `kept` of the rules' table, the warnings that each row breaks if any rule is one, and the errors."""
    sheet = run.sheets[rules[0].instance.entidad]
    table, lists = sheet.planner.table, [*([WARNED] if any(rule.only_warns for rule in rules) else []), BROKEN]
    for added in lists:
        if added.name in table.schema.names:
            raise ErrorOpcion(f"The table already has a column {added.name!r}. Drop or rename it.")
    run.read_references(with_text=False)
    by_instance = {rule.instance: rule for rule in rules}
    instances = list(by_instance)
    checks: list[RowCheck] = [run.row_check(each) for each in instances]
    tests: dict[str, list[_Named]] = {each.name: [] for each in lists}

    def add(name: str, place: int, test: Test, only_warns: bool) -> None:
        tests[(WARNED if only_warns else BROKEN).name].append((name, len(kept) + place, test))

    for rule in rules:
        add(rule.name, instances.index(rule.instance), rule.test, rule.only_warns)
    for instance, check in zip(instances, checks.copy(), strict=True):
        own = [each for each in (check, run.wheres.get(instance.nombre)) if isinstance(each, Check)]
        if readers := tuple(each for each in own if type(each).unread is not Check.unread):
            add(f"{UNREAD}: {instance.nombre}", len(checks), _is_true, by_instance[instance].only_warns)
            checks.append(WasRead((), readers))
    if sheet.where:
        add(f"{UNREAD}: donde", len(checks), _is_true, only_warns=False)
        checks.append(WasRead((), (sheet.where,)))
    rows = annotated(table, kept, checks, sheet.where)
    fields = [field.with_type(kind) for field, kind in zip(table.schema_of(kept), rows.schema.types, strict=False)]
    return rows.transform(partial(_list_broken, len(kept), tests), pa.schema([*fields, *lists]))


def _is_true(results: np.ndarray) -> np.ndarray:
    return np.asarray(results == 1)


def _list_broken(width: int, tests: dict[str, list[_Named]], tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """A result that is there but is not a number, from an unreadable or invalid cell, breaks its rule."""
    for table in tables:
        judged = table.select(range(width))
        for column, own in tests.items():
            broken = np.zeros((table.num_rows, len(own)), dtype=bool)
            for number, (_, place, test) in enumerate(own):
                results = table.column(place)
                broken[:, number] = to_mask(results.is_valid()) & ~to_mask(tested(results, test))
            offsets = np.append(0, np.cumsum(broken.sum(axis=1))).astype(np.int32)
            names = pa.array([name for name, _, _ in own], pa.string()).take(np.nonzero(broken)[1])
            judged = judged.append_column(column, pa.ListArray.from_arrays(offsets, names))
        yield judged


def is_broken(table: pa.Table) -> np.ndarray:
    return np.asarray(to_numpy(table.columns[-1].combine_chunks().value_lengths()) > 0)


def _side(broken: bool, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        yield (table if broken else table.remove_column(table.num_columns - 1)).filter(is_broken(table) == broken)


def split(judged: Table) -> tuple[Table, Table]:
    """The rows that pass, and the others."""
    schema = judged.schema
    return judged.transform(partial(_side, False), schema.remove(len(schema) - 1)), judged.transform(
        partial(_side, True), schema
    )
