"""The main metrics for each value of one column, measured in the profile's first pass."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Field, Kind
from lupa_dist.columns.display import instant_text, value_text
from lupa_dist.columns.field import NESTED, NUMERIC
from lupa_dist.engine.job import Failure
from lupa_dist.errors import ErrorOpcion
from lupa_dist.planner import Chunk, Scan
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.layout import Layout, named
from lupa_dist.profile.protection import protection_of
from lupa_dist.profile.survey import column_tasks
from lupa_dist.profiling.odd_partitions import PartitionJudge, days_of
from lupa_dist.results.draft import Attachment, NotRun, Outcome
from lupa_dist.results.tables import DTYPES, layout
from lupa_dist.tags import stored_as

LAYOUT = layout("por particion columna metrica valor:real fuera_de_rango:flag")
MAX_PARTITIONS = 5000
_DAY = 86_400


@stored_as("Grouped")
@dataclass(frozen=True, repr=False)
class Grouped:
    """A row per partition: `key`, then sums, and extremes under `min` and `max`. None past the limit."""

    rows: pa.Table | None

    def merge(self, other: Grouped) -> Grouped:
        if self.rows is None or other.rows is None:
            return Grouped(None)
        rows = pa.concat_tables([self.rows, other.rows])
        how = {name: name if name in ("min", "max") else "sum" for name in rows.column_names[1:]}
        merged = rows.group_by("key", use_threads=False).aggregate(list(how.items()))
        merged = merged.select(["key", *(f"{name}_{function}" for name, function in how.items())])
        return Grouped(merged.rename_columns(rows.column_names) if len(merged) <= MAX_PARTITIONS else None)


def _groups(chunk: Chunk, by: Field) -> tuple[pa.Array, np.ndarray] | None:
    """The partitions of a chunk, with null last, and the partition of each row. Instants go by their day in UTC."""

    def find() -> tuple[pa.Array, np.ndarray] | None:
        column = chunk.column(by)
        keys, codes = column.distinct.values, column.codes
        if by.kind is Kind.TIMESTAMP:
            days, places = np.unique(to_numpy(keys) // (by.divisor * _DAY), return_inverse=True)
            keys, codes = pa.array(days), np.append(places, len(days))[codes]
        return (pa.concat_arrays([keys, pa.nulls(1, keys.type)]), codes) if len(keys) <= MAX_PARTITIONS else None

    return chunk.shared(("partitions", by), find)


@dataclass(frozen=True)
class CountByPartition(Scan[Grouped]):
    by: Field
    fields: tuple[Field, ...]

    def of(self, chunk: Chunk) -> Grouped:
        if (groups := _groups(chunk, self.by)) is None:
            return Grouped(None)
        keys, codes = groups
        sums = {"rows": np.bincount(codes, minlength=len(keys))}
        for place, field in enumerate(self.fields):
            column = chunk.column(field)
            sums[f"missing{place}"] = np.bincount(codes[column.missing], minlength=len(keys))
            sums[f"outside{place}"] = np.bincount(codes[~column.applicable], minlength=len(keys))
        return Grouped(pa.table({"key": keys, **sums}).filter(sums["rows"] > 0))


@dataclass(frozen=True)
class NumbersByPartition(Scan[Grouped]):
    by: Field
    field: Field
    left_out: tuple[float, ...]

    def of(self, chunk: Chunk) -> Grouped:
        if (groups := _groups(chunk, self.by)) is None:
            return Grouped(None)
        (keys, codes), column = groups, chunk.column(self.field)
        if column.in_numpy:
            floats = column.numbers / self.field.divisor
        else:
            floats = np.append(to_numpy(column.distinct.values.cast(pa.float64())), np.nan)[column.codes]
        kept = column.present & np.isfinite(floats) & ~np.isin(floats, self.left_out)
        cells = pa.table({"code": codes[kept], "x": floats[kept]})
        found = cells.group_by("code", use_threads=False).aggregate([("x", f) for f in ("count", "sum", "min", "max")])
        figures = {name: found[f"x_{name}"] for name in ("count", "sum", "min", "max")}
        return Grouped(pa.table({"key": keys.take(found["code"]), **figures}))


def partition_tasks(plan: Layout, by: str | None) -> list[CountByPartition | NumbersByPartition]:
    if by is None:
        return []
    key, *others = named(list(plan.fields), [by], "por")
    if others or not key.per_row or key.kind in NESTED:
        raise ErrorOpcion("por: give the name of exactly one profiled column that holds single values.")
    tasks = [task for task in column_tasks(plan) if task.field.per_row and task.field != key]
    numeric = [
        NumbersByPartition(key.plain(), task.field, task.rules.sentinels if task.rules.drop_sentinels else ())
        for task in tasks
        if task.field.kind in NUMERIC
    ]
    return [CountByPartition(key.plain(), tuple(task.field for task in tasks)), *numeric]


def partition_outcomes(facts: TableFacts, by: str | None) -> list[Outcome]:
    """The table `particiones`, or why there is none."""
    tasks = partition_tasks(facts.layout, by)
    if not tasks:
        return []
    key, counts, protection = tasks[0].by, facts.states[tasks[0]], protection_of(facts)
    if not protection.allows(counts if key.kind in (Kind.TEXT, Kind.INTEGER) else None, key):
        return [NotRun.because("particiones.protegida", "particiones", key)]
    if isinstance(counts, Failure):
        return [NotRun.because("cobertura.fallo", "particiones", key, status="fallo", error=counts.error)]
    if counts.rows is None:
        return [NotRun.because("particiones.demasiadas", "particiones", key, n=MAX_PARTITIONS)]
    parts, tests = [], len(counts.rows) * (len(counts.rows.column_names) // 2 + len(tasks) - 1)
    keys = counts.rows["key"].sort()
    labels = [_label(value, key) for value in keys.to_pylist()]
    names, days = np.array(labels, dtype=object), days_of(labels)
    for task in tasks:
        state = facts.states[task]
        if not isinstance(state, Failure) and (isinstance(task, CountByPartition) or not protection.hides(task.field)):
            rows = state.rows.sort_by("key")
            places = to_numpy(pc.index_in(rows["key"], keys.combine_chunks()))
            judge = PartitionJudge(None if days is None else days[places], tests)
            parts += [_part(key.name, names[places], *series) for series in _series(task, rows, judge)]
    whole = pd.concat(parts, ignore_index=True)
    return [Attachment("particiones", lambda *_: whole)]


def _label(value: Any, key: Field) -> str | None:
    if value is None:
        return None
    return instant_text(value * _DAY, date_only=True) if key.kind is Kind.TIMESTAMP else value_text(value, key)


def _series(
    task: CountByPartition | NumbersByPartition, rows: pa.Table, judge: PartitionJudge
) -> Iterator[tuple[str | None, str, np.ndarray, np.ndarray | None]]:
    """Each column and metric, with its values and their verdicts."""
    sums = {name: to_numpy(rows[name]).astype(np.float64) for name in rows.column_names[1:]}
    if isinstance(task, NumbersByPartition):
        means = sums["sum"] / sums["count"]
        yield task.field.name, "minimo", sums["min"], None
        yield task.field.name, "maximo", sums["max"], None
        yield task.field.name, "media", means, judge.means(means, sums["count"], sums["min"], sums["max"])
        return
    yield None, "filas", sums["rows"], judge.rows(sums["rows"])
    for place, field in enumerate(task.fields):
        missing, applicable = sums[f"missing{place}"], sums["rows"] - sums[f"outside{place}"]
        applicable = np.where(applicable > 0, applicable, np.nan)
        yield field.name, "n_faltantes", missing, None
        yield field.name, "prop_faltantes", missing / applicable, judge.shares(missing / applicable, applicable)


def _part(
    by: str, labels: np.ndarray, column: str | None, metric: str, values: np.ndarray, odd: np.ndarray | None
) -> pd.DataFrame:
    odd = np.full(len(values), np.nan) if odd is None else odd
    shared = {"por": by, "columna": column, "metrica": metric}
    cells: dict[str, Any] = {name: np.full(len(values), value, object) for name, value in shared.items()}
    cells |= {"particion": labels, "valor": values, "fuera_de_rango": pd.arrays.BooleanArray(odd == 1, np.isnan(odd))}
    return pd.DataFrame({name: pd.Series(cells[name], dtype=DTYPES[kind]) for name, kind in LAYOUT.items()})
