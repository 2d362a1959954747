"""Missing values that another column explains."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lupa_dist.findings.registry import table_diagnostic
from lupa_dist.messages import Value
from lupa_dist.planner import Chunk, Steps, all_of, both
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.disguised import disguised
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.selectors import AnyOf, Selector
from lupa_dist.relations.cells import Cells, scalar_columns
from lupa_dist.relations.conditions import PresenceCondition, PresencePredictor
from lupa_dist.relations.counting import Across, AllOf, Not, Usable, count_rows, may_be_luck, may_reach
from lupa_dist.results.draft import Finding, NotRun, Outcome

_NAME = "posible_ausencia_estructural"
_LEAST_ABSENT = 10
_ABSENT_SHARE = 0.05
_LEAST_ROWS = 30
_MAX_EXAMINED = 40
_MAX_DETERMINANTS = 30
_ACCURACY = 0.99
_SIDE = 0.02
_FILLED_TOGETHER = 0.95


@dataclass(frozen=True, repr=False)
class Overlapping(Across):
    def mask(self, chunk: Chunk) -> np.ndarray:
        return np.sum([each.usable(chunk) for each in self.cells], axis=0) > 1


@table_diagnostic(_NAME)
def structural_absence(facts: TableFacts) -> Steps[list[Outcome]]:
    """The levels of another column, or one cut on it, foretell on 99 % of the rows where a column is empty.

    Or several columns exclude each other and together fill 95 % of the rows.
    """
    examined = [column for column in scalar_columns(facts) if facts.options.ausencia_estructural and _is_gappy(column)]
    if not examined:
        return []
    if facts.rows < _LEAST_ROWS:
        return [NotRun.because("relaciones.pocas_filas", _NAME, status="no_aplica", n=_LEAST_ROWS)]
    able = [c for c in scalar_columns(facts) if c.present >= _LEAST_ROWS and c.distinct.count > 1]
    able = [c for c in able if c.is_number or c.is_date or c.distinct.count <= 20]
    outcomes: list[Outcome] = [
        NotRun.because(f"{_NAME}.{what}", _NAME, n=len(columns) - limit, limite=limit)
        for what, columns, limit in (
            ("examinadas", examined, _MAX_EXAMINED),
            ("determinantes", able, _MAX_DETERMINANTS),
        )
        if len(columns) > limit
    ]
    predictors = [PresencePredictor(column, _ACCURACY) for column in able[:_MAX_DETERMINANTS]]
    conditions = {column: _best_condition(column, predictors) for column in examined[:_MAX_EXAMINED]}
    explained, exclusive = yield from both(
        all_of(_explained(column, condition) for column, condition in conditions.items() if condition),
        all_of(map(_exclusive, _exclusive_groups(facts, [c for c, found in conditions.items() if not found]))),
    )
    return outcomes + [finding for some in (*explained, *exclusive) for finding in some]


def _absent(column: ColumnFacts) -> int:
    return column.missing + disguised(column).total


def _is_gappy(column: ColumnFacts) -> bool:
    undeclared = not (column.field.applies or column.field.optional)
    return undeclared and max(_LEAST_ABSENT, _ABSENT_SHARE * column.table.rows) <= _absent(column) < column.table.rows


def _filled(column: ColumnFacts) -> Selector:
    return Usable((Cells.of(column),))


def _best_condition(column: ColumnFacts, predictors: list[PresencePredictor]) -> PresenceCondition | None:
    facts = column.table
    filled, share = _filled(column).mask(facts.sample_chunk), _absent(column) / facts.rows
    for test in (PresencePredictor.by_levels, PresencePredictor.by_threshold):
        found = [
            condition
            for each in predictors
            if each.column is not column
            and (condition := test(each, filled))
            and may_reach(facts, condition.wrong, condition.rows, _ACCURACY)
            and not may_be_luck(condition.wrong, condition.rows, min(share, 1 - share), 1)
        ]
        if found:
            return min(found, key=lambda each: (each.wrong / each.rows, each.determinant.distinct.count))
    return None


def _explained(column: ColumnFacts, condition: PresenceCondition) -> Steps[list[Finding]]:
    filled, inside = _filled(column), AllOf((condition.known, condition.met))
    rows = AllOf((condition.known, Not(condition.met), Not(filled)))
    counts = yield from count_rows(column.table, rows, condition.known, inside, AllOf((inside, filled)))
    explained, known, met, met_and_filled = counts
    accuracy = (explained + met_and_filled) / known
    if accuracy < _ACCURACY or min(met, known - met) < _SIDE * known:
        return []
    other = condition.determinant.field
    evidence = {"otra": other.name, "acierto": accuracy, "ausentes": _absent(column)}
    evidence |= {"condicion": Value(condition.sql), "declaracion": Value({column.field.name: condition.sql})}
    fields = (column.field, other)
    return [Finding(_NAME, "ok", fields, column.table.rows, explained, "fila", evidence, rows, filed_under_first=True)]


def _exclusive_groups(facts: TableFacts, columns: list[ColumnFacts]) -> list[list[ColumnFacts]]:
    weights, groups = facts.sample.copies, []
    rows, left = int(weights.sum()), sorted(columns, key=_absent)
    while left:
        group = [left.pop(0)]
        covered = _filled(group[0]).mask(facts.sample_chunk)
        for column in left:
            filled = _filled(column).mask(facts.sample_chunk)
            overlap = int(weights @ (filled & covered))
            if may_reach(facts, overlap, rows, _ACCURACY) and 2 * overlap < weights @ filled:
                group.append(column)
                covered = covered | filled
        if len(group) > 1 and may_reach(facts, rows - weights @ covered, rows, _FILLED_TOGETHER):
            groups.append(group)
            left = [column for column in left if column not in group]
    return groups


def _exclusive(group: list[ColumnFacts]) -> Steps[list[Finding]]:
    facts, some = group[0].table, AnyOf(tuple(map(_filled, group)))
    covered, overlapping = yield from count_rows(facts, None, some, Overlapping(tuple(map(Cells.of, group))))
    if covered < _FILLED_TOGETHER * facts.rows or overlapping > (1 - _ACCURACY) * facts.rows * (len(group) - 1):
        return []
    evidence = {"columnas": [column.field.name for column in group], "cubierto": covered / facts.rows}
    return [
        Finding(
            _NAME,
            "ok",
            (column.field,),
            facts.rows,
            covered - (column.present - disguised(column).total),
            "fila",
            evidence | {"declaracion": str(evidence["columnas"])},
            AllOf((some, Not(_filled(column)))),
            message=f"{_NAME}.excluyentes",
        )
        for column in group
    ]
