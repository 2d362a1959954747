"""Every row that a selector picks, as a lazy table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import run_starts
from lupa_dist.columns.grouping import group_rows
from lupa_dist.columns.hashing import Hashes, hash_bytes
from lupa_dist.engine import ROW, Table
from lupa_dist.errors import did_you_mean
from lupa_dist.planner import Chunk, Scope
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.repeats import InRepeatedRows
from lupa_dist.profile.selectors import Selector
from lupa_dist.profile.variants import InVariants, folded
from lupa_dist.relations.agreement import GAP, Deducible, Outvoted, Votes
from lupa_dist.relations.near_keys import InRepeatedValues
from lupa_dist.results.draft import Finding
from lupa_dist.results.profile import Perfil

_GROUPING = (InRepeatedRows, InRepeatedValues, InVariants, Outvoted)


@dataclass(frozen=True)
class _Pick:
    selector: Selector
    scope: Scope
    columns: tuple[int, ...]

    def __call__(self, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for data in tables:
            chunk = self.scope.narrow(Chunk(data, self.columns))
            yield chunk.data.filter(self.selector.mask(chunk))


@dataclass(frozen=True)
class _Regroup:
    """For a selector that could not name all its groups: the rows of each group meet, and are judged there."""

    selector: Selector
    scope: Scope
    columns: tuple[int, ...]
    complete_only: bool

    def _groups(self, chunk: Chunk) -> tuple[Hashes, np.ndarray]:
        """The hash of each row's group, and the rows that belong to one."""
        selector = self.selector
        if isinstance(selector, Outvoted):
            first, second = selector.hashes(chunk)
            return (first, second), selector.usable(chunk)
        if isinstance(selector, InRepeatedRows):
            gaps = [chunk.column(field).absent & self.complete_only for field in selector.fields]
            return chunk.row_hashes(selector.fields), ~np.logical_or.reduce(gaps)
        assert isinstance(selector, InRepeatedValues | InVariants)
        column = chunk.column(selector.field)
        if isinstance(selector, InRepeatedValues):
            return column.hashes(), column.present
        forms = np.append(hash_bytes(folded(column.distinct.values, selector.fold))[0], np.uint64(0))
        return (forms[column.codes], column.hashes()[0]), column.present

    def keyed(self, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for data in tables:
            chunk = self.scope.narrow(Chunk(data, self.columns))
            (first, second), members = self._groups(chunk)
            yield chunk.data.add_column(0, "second", [second]).add_column(0, "first", [first]).filter(members)

    def judged(self, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for data in tables:
            first, second = (data.column(i).to_numpy() for i in range(2))
            pairs = group_rows(first, second)
            votes = Votes(pairs.sizes, run_starts(first[pairs.heads]))
            if isinstance(self.selector, Deducible):
                chosen = (second[pairs.heads] == GAP) & (votes.by_pair(votes.sizes) > votes.counts)
            elif isinstance(self.selector, Outvoted):
                chosen = votes.outvoted
            elif isinstance(self.selector, InVariants):
                chosen = votes.by_pair(votes.sizes) > votes.counts
            else:
                chosen = votes.counts > 1
            yield data.select(range(2, data.num_columns)).filter(chosen[pairs.labels])


def is_partial(finding: Finding) -> bool:
    """Whether its selector names only some of its rows."""
    return finding.trace_scope not in ("completo", "comparacion_completa")


def can_regroup(finding: Finding) -> bool:
    return isinstance(finding.rows, _GROUPING) and all(field.per_row for field in finding.fields)


def affected_rows(facts: TableFacts, finding: Finding, *, located: bool = False) -> Table:
    """With all the table's columns and then, if `located`, each row's locator."""
    table, scope = facts.table, facts.planner.scope
    columns = (*range(len(table.schema)), *([ROW] if located else []))
    schema = table.schema_of(columns)
    if not (is_partial(finding) and can_regroup(finding)):
        return table.transform(_Pick(finding.rows, scope, columns), schema, columns)
    regroup = _Regroup(finding.rows, scope, columns, complete_only=finding.type == "clave_no_unica")
    keyed = pa.schema([("first", pa.uint64()), ("second", pa.uint64()), *schema])
    return table.transform(regroup.keyed, keyed, columns).exchange(regroup.judged, schema)


_LISTED = 12


def which_finding(profile: Perfil, given: object) -> str:
    findings = profile.hallazgos
    of_type = findings[findings["tipo_hallazgo"] == str(given)].head(_LISTED)
    if len(of_type):
        listed = (f"{row.id_hallazgo} ({row.columna or 'the table'})" for row in of_type.itertuples())
        return f"That is a type. Give the id of one of its findings: {', '.join(listed)}."
    return did_you_mean(given, findings["id_hallazgo"]) if len(findings) else "It has none."
