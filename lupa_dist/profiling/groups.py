"""The findings of each group of rows, from a number of scans that does not grow with the groups.

A group that fits in memory moves whole to a worker and is profiled there. The larger ones stay where
they are and share the usual passes.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import PositiveInt

from lupa_dist.columns import Field
from lupa_dist.columns.column import hash_values
from lupa_dist.columns.display import value_text
from lupa_dist.engine import Table
from lupa_dist.errors import ErrorEntrada, ErrorOpcion
from lupa_dist.findings.registry import chosen
from lupa_dist.messages import Text
from lupa_dist.options import Names, Options
from lupa_dist.planner import all_of
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.first_pass import surveyed
from lupa_dist.profile.layout import Layout, named
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.personal import personal_columns
from lupa_dist.profile.protection import protection_of
from lupa_dist.profile.scoped_table import TablaConAlcance, scope_of
from lupa_dist.profiling.group_nulls import judge_nulls
from lupa_dist.profiling.group_profiler import NO_GROUP, RESULTS, GroupProfiler, Result, in_group
from lupa_dist.relations.cells import scalar_columns
from lupa_dist.results.profile import LAYOUTS
from lupa_dist.results.tables import layout, table

MAX_GROUPS = 10_000
MAX_LARGE_GROUPS = 200
MOVED_BYTES = 128 << 20
ABSENT_GROUP = "(ausente)"

_GROUP = layout("grupo n_filas_grupo:count")


class GroupOptions(Options):
    por: Names
    min_filas: PositiveInt = 30


@dataclass(repr=False, eq=False)
class PerfilPorGrupos(TablaConAlcance):
    """What `perfilar_por` found. `tabla` has the findings of every group."""

    cobertura_grupos: pd.DataFrame
    cobertura_diagnosticos: pd.DataFrame

    @property
    def hallazgos(self) -> pd.DataFrame:
        return self.tabla

    def tabla_hallazgos(self) -> pd.DataFrame:
        return self.tabla

    def tabla_cobertura(self) -> pd.DataFrame:
        return self.cobertura_diagnosticos


def profile_groups(source: Table, options: ProfileOptions, grouping: GroupOptions) -> PerfilPorGrupos:
    if options.duplicados_aproximados:
        raise ErrorOpcion("perfilar_por does not match rows. Use detectar_duplicados_aproximados with bloquear_por=.")
    if len(grouping.por) != 1:
        raise ErrorOpcion("por: give one column. To group by several, first join them into a new one.")
    chosen(options.diagnosticos)
    (by,) = grouping.por
    facts = _with_grouping_column(source, options, by)
    column = next((c for c in scalar_columns(facts) if c.field.name == by), None)
    if column is None or len(named(list(facts.layout.fields), [by], "por")) > 1:
        raise ErrorOpcion(f"por: {by!r} must be the name of one column, with one plain value a row.")
    groups = _groups(column)
    sizes = {group: rows for group, (_, rows) in groups.items() if rows >= grouping.min_filas}
    if len(sizes) > MAX_GROUPS:
        raise ErrorEntrada(f"por: {by!r} makes {len(sizes):,} groups and the limit is {MAX_GROUPS:,}. Raise min_filas.")
    results, moved = _results(facts, column.field, options, sizes)
    judge_nulls(list(results.values()), options)
    findings, coverage, left_out = [], [], []
    for group, (label, rows) in groups.items():
        head, result = {"grupo": label, "n_filas_grupo": rows}, results.get(group)
        findings += [head | record for record in result["hallazgos"]] if result else []
        coverage += [head | record for record in result["cobertura_diagnosticos"]] if result else []
        if not result or result["vacias"]:
            reason = Text("grupos.columnas_vacias" if result else "grupos.pocas_filas", n=grouping.min_filas)
            dropped = result["vacias"] if result else []
            left_out.append(head | {"motivo": reason.render(options.idioma), "columnas_descartadas": dropped})
    counts = {"n_grupos": len(groups), "n_grupos_perfilados": len(sizes), "n_pasadas": facts.planner.passes + moved}
    return PerfilPorGrupos(
        table(findings, _GROUP | LAYOUTS["hallazgos"]),
        scope_of(facts, por=by, n_analizados=sum(sizes.values())) | counts,
        table(left_out, _GROUP | layout("motivo columnas_descartadas")),
        table(coverage, _GROUP | LAYOUTS["cobertura_diagnosticos"]),
    )


def _with_grouping_column(source: Table, options: ProfileOptions, by: str) -> TableFacts:
    named(list(Layout.of(source.schema, ProfileOptions()).fields), [by], "por")
    columns = options.columnas and (*options.columnas, by)
    excluded = tuple(name for name in options.excluir if name != by)
    return surveyed(source, options.model_copy(update={"columnas": columns, "excluir": excluded}))


def _groups(column: ColumnFacts) -> dict[int, tuple[str, int]]:
    """By hash, each group's label and rows. Protected groups are numbered by size, not by value."""
    field, values = column.field, column.values
    if values is None:
        raise ErrorEntrada(f"por: {field.name!r} has too many distinct values to group by. Choose a coarser column.")
    protection = protection_of(column.table)
    if not protection.allows(values.values, field):
        values = values.take(np.lexsort([hash_values(values.values, field.nanos)[0], -values.counts]))
    labels = protection.labels([value_text(value, field) for value in values.values.to_pylist()], field)
    hashes = hash_values(values.values, field.nanos)[0].tolist()
    groups = dict(zip(hashes, zip(labels, values.counts.tolist(), strict=True), strict=True))
    absent = column.table.rows - column.present
    return groups | ({NO_GROUP: (ABSENT_GROUP, absent)} if absent else {})


def _results(
    facts: TableFacts, by: Field, options: ProfileOptions, sizes: dict[int, int]
) -> tuple[dict[int, Result], bool]:
    """By group, and whether any was moved."""
    # What is personal in the table is personal in each group, however few of its values that group shows.
    personal = {field.name: found.kind for field, found in personal_columns(facts).items() if found.protect}
    changes = {"excluir": (*options.excluir, by.name), "columnas_personales": personal | options.columnas_personales}
    source, planner = facts.table, facts.planner
    own = Layout.of(source.schema, options.model_copy(update=changes), facts.layout.readings)
    profiler = GroupProfiler(own, by, planner.scope, source.origin, planner.log.rows_by_part)
    row_bytes = 8 * len(facts.columns) + sum(c.summary.tally["bytes"] for c in facts.columns) / max(1, facts.rows)
    large = [group for group, rows in sizes.items() if rows * row_bytes > MOVED_BYTES]
    if len(large) > MAX_LARGE_GROUPS:
        raise ErrorEntrada(
            f"por: {len(large):,} groups are over {MOVED_BYTES >> 20} MiB and the limit is {MAX_LARGE_GROUPS}. "
            "Take some at a time with donde=, or fewer columns."
        )
    shared = all_of(in_group(profiler.steps(sizes[group]), by, group) for group in large)
    results = dict(zip(large, planner.run(shared), strict=True))
    small = np.array([group for group in sizes if group not in results], dtype=np.uint64)
    if len(small):
        keyed = pa.schema([("group", pa.uint64()), *source.schema_of(profiler.columns)])
        moved = source.transform(partial(profiler.keyed, small), keyed, profiler.columns)
        found = moved.exchange(profiler.profiled, RESULTS).collect()
        results |= {row["group"]: json.loads(row["result"]) for row in found.to_pylist()}
    return results, bool(len(small))
