"""Dependencies between columns, and the rows that break them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from lupa_dist.columns import Field
from lupa_dist.columns.display import value_text
from lupa_dist.findings.registry import table_diagnostic
from lupa_dist.messages import Text, Value
from lupa_dist.planner import Steps, all_of, both
from lupa_dist.profile.disguised import disguised
from lupa_dist.profile.facts import TableFacts
from lupa_dist.relations.agreement import Deducible
from lupa_dist.relations.associations import AssociationOptions, associations
from lupa_dist.relations.ballots import is_measure
from lupa_dist.relations.cells import Cells, count_lacking
from lupa_dist.relations.composition import Contradicted, compositions
from lupa_dist.relations.counting import Usable, count_rows
from lupa_dist.relations.dependencies import DependencyOptions, find_dependencies
from lupa_dist.relations.violations import Rules, Violation
from lupa_dist.results.draft import Attachment, Finding, Outcome
from lupa_dist.results.profile import LAYOUTS
from lupa_dist.results.tables import plain, table

_EXAMPLES = 3


@table_diagnostic("violacion_dependencia", "faltantes_deducibles")
def broken_dependencies(facts: TableFacts) -> Steps[list[Outcome]]:
    """One column all but determines another, and scattered rows go against the clear winner of their group.

    It is `sospechoso` if the exceptions are slips of the winner, are very rare, or break a look-up of many codes or
    names. Columns that only go together, or whose exceptions a third column sets apart, are `ok`. The cell named is
    the one that the rest of the row bears out less. A column that most rows write from two or three others, such as
    a full name, is reported where it contradicts them. `faltantes_deducibles` is for nulls, too few for `faltantes`,
    whose value other rows of their group have.
    """
    given = facts.options
    associated = [] if facts.verdicts_only else _associated(facts)
    outcomes: list[Outcome] = [Attachment("asociaciones", lambda *_: associated)]
    if not given.analizar_dependencias:
        return outcomes
    search, composed = yield from both(
        find_dependencies(facts, DependencyOptions.of_profile(given), noisy=True),
        all_of(_miswritten(facts, each) for each in compositions(facts, given.max_columnas_dependencias)),
    )
    listed = Attachment("dependencias", lambda *how: table(search.records(*how), LAYOUTS["dependencias"]))
    rules = Rules(search)
    return [*outcomes, listed, *search.gaps, *_violations(rules), *chain(*composed), *_deducible(rules)]


def _associated(facts: TableFacts) -> list[dict[str, Any]]:
    """For the report's heat map. A coefficient shows no value, so protected columns take part."""
    found = associations(facts, AssociationOptions(umbral=0, max_columnas=20), screened=True)
    return [record | {"estado": found.alcance["estado"]} for record in plain(found.tabla)]


def _violations(rules: Rules) -> Iterator[Finding]:
    """Of two columns that determine each other, one finding tells of the rows that break both directions."""
    told: dict[tuple[Field, ...], Violation] = {}
    for each in sorted(rules.violations(), key=lambda each: each.best.dependent.distinct.count):
        reverse = told.get(each.best.fields[::-1])
        if not (each.accusers and reverse and reverse.accusers and _adds_no_cell(each, reverse)):
            told[each.best.fields] = each
            yield _finding(each)


def _adds_no_cell(each: Violation, reverse: Violation) -> bool:
    facts = each.best.dependent.table
    own, other = (one.blamed("dependent").mask(facts.sample_chunk) for one in (each, reverse))
    return facts.sample.complete and not (own & ~other).any()


def _finding(violation: Violation) -> Finding:
    best = violation.best
    counted, (x, y), examples = best.counted, best.fields, best.examples()
    shown = Text("dependencias.por_ejemplo", ejemplos=examples) if examples else ""
    return Finding(
        "violacion_dependencia",
        "sospechoso" if violation.accusers else "ok",
        best.fields,
        counted.rows,
        counted.sums["outvoted rows"],
        "fila",
        {"determinante": x.name, "dependiente": y.name, "cumplimiento": counted.compliance, "ejemplos": shown},
        best.outvoted,
        {y: violation.blamed("dependent"), x: violation.blamed("determinant")} if violation.accusers else {},
        message=None if violation.accusers else "dependencias.tendencia",
        trace_scope="completo" if counted.complete else "grupos_parciales",
    )


def _miswritten(facts: TableFacts, rows: Contradicted) -> Steps[list[Finding]]:
    misfits = rows.misfits
    cells = (*misfits.parts, misfits.whole)
    count, total = yield from count_rows(facts, rows, Usable(cells))
    if not count:
        return []
    *parts, whole = fields = tuple(each.field for each in cells)
    sampled = facts.sample_chunk.filter(rows.mask(facts.sample_chunk))
    columns = [[Value(value_text(v, f)) for v in sampled.column(f).array[:_EXAMPLES].to_pylist()] for f in fields]
    examples = [Text("dependencias.junto_a", todo=row[-1], partes=list(row[:-1])) for row in zip(*columns, strict=True)]
    shown = Text("dependencias.por_ejemplo", ejemplos=examples) if examples else ""
    said = {"partes": [each.name for each in parts], "dependiente": whole.name, "cumplimiento": 1 - count / total}
    suspects = {field: replace(rows, blamed=field) for field in fields}
    return [
        Finding(
            "violacion_dependencia",
            "sospechoso",
            fields,
            total,
            count,
            "fila",
            said | {"ejemplos": shown},
            rows,
            suspects,
            message="dependencias.compuesta",
        )
    ]


def _deducible(rules: Rules) -> Iterator[Finding]:
    trusted = [each for each in rules.held if not is_measure(each.determinant)]
    for column in dict.fromkeys(each.dependent for each in trusted):
        rivals = (each for each in trusted if each.dependent is column)
        best = max(rivals, key=lambda each: (each.counted.sums["gap rows"], each.counted.compliance))
        counted, count = best.counted, best.counted.sums["gap rows"]
        absent = (column.missing + disguised(column).total) / column.applicable
        if count and absent <= column.options.often_missing:
            rows = Deducible(Cells.of(best.determinant), Cells.of(column), counted.gaps.tobytes())
            said = {"determinante": best.fields[0].name, "cumplimiento": counted.compliance}
            yield Finding(
                "faltantes_deducibles",
                "sospechoso",
                best.fields[::-1],
                column.applicable,
                count,
                "fila",
                said | {"nulos": count_lacking(column)},
                rows,
                {column.field: rows},
                filed_under_first=True,
                trace_scope="completo" if len(counted.gaps) == counted.sums["gap groups"] else "grupos_parciales",
            )
