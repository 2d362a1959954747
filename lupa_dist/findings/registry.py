"""The diagnostic interface. A diagnostic is a function in `lupa_dist.findings`, with its messages.

It returns a list of outcomes. If it needs to read the table again it is a generator of `Steps` that
returns that list; all diagnostics share those passes.
"""

from __future__ import annotations

import importlib
import pkgutil
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any, TypeVar

from lupa_dist.columns import Field
from lupa_dist.engine.job import Failure
from lupa_dist.errors import AvisoLupa, ErrorOpcion, did_you_mean
from lupa_dist.planner import Steps, Task, all_of, both, together
from lupa_dist.planner.steps import intercepted
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.layout import Layout
from lupa_dist.results.draft import Finding, NotRun, Outcome

Run = TypeVar("Run", bound=Callable[[Any], Sequence[Outcome] | Steps[Sequence[Outcome]]])


@dataclass(frozen=True)
class Diagnostic:
    types: tuple[str, ...]
    """The finding types that it can give."""
    run: Callable[[Any], Any]
    applies: Callable[[ColumnFacts], bool] | None
    """Picks the columns that it runs on; None if it runs once, on the table."""
    first_pass: Callable[[Layout], Iterable[Task[Any]]] | None = None
    """Tasks to add to the first pass, whose states `TableFacts.state` then gives."""


_REGISTERED: list[Diagnostic] = []


def column_diagnostic(*types: str, applies: Callable[[ColumnFacts], bool] = lambda _: True) -> Callable[[Run], Run]:
    """Register a function of `ColumnFacts`."""
    return lambda run: _register(run, Diagnostic(types, run, applies))


def table_diagnostic(
    *types: str, first_pass: Callable[[Layout], Iterable[Task[Any]]] | None = None
) -> Callable[[Run], Run]:
    """Register a function of `TableFacts`."""
    return lambda run: _register(run, Diagnostic(types, run, None, first_pass))


def _register(run: Run, diagnostic: Diagnostic) -> Run:
    _REGISTERED.append(diagnostic)
    return run


@cache
def all_diagnostics() -> tuple[Diagnostic, ...]:
    package = importlib.import_module("lupa_dist.findings")
    for module in pkgutil.walk_packages(package.__path__, "lupa_dist.findings."):
        importlib.import_module(module.name)
    return tuple(sorted(_REGISTERED, key=lambda diagnostic: diagnostic.types))


def chosen(wanted: bool | Sequence[str]) -> tuple[Diagnostic, ...]:
    if isinstance(wanted, bool):
        return all_diagnostics() if wanted else ()
    known = [name for diagnostic in all_diagnostics() for name in diagnostic.types]
    for name in wanted:
        if name not in known:
            raise ErrorOpcion(f"diagnosticos: no finding type is called {name!r}. {did_you_mean(name, known)}")
    return tuple(diagnostic for diagnostic in all_diagnostics() if set(diagnostic.types) & set(wanted))


def diagnose(facts: TableFacts) -> Steps[list[Outcome]]:
    """Run the chosen diagnostics and trace their findings. One that raises becomes a coverage row."""
    diagnostics = chosen(facts.options.diagnosticos)
    of_columns = [each for each in diagnostics if each.applies]
    by_column, of_table = yield from both(
        all_of((_run_all(of_columns, column, (column.field,), facts) for column in facts.columns), facts.each),
        _run_all([each for each in diagnostics if not each.applies], facts, (), facts),
    )
    return [*chain(*by_column), *of_table]


def crashed(name: str, failure: Failure, *fields: Field) -> NotRun:
    return NotRun.because("cobertura.fallo", name, *fields, status="fallo", error=failure.error)


def _run_all(
    diagnostics: Sequence[Diagnostic], subject: Any, fields: tuple[Field, ...], facts: TableFacts
) -> Steps[list[Outcome]]:
    results = yield from together(_run(diagnostic, subject, fields, facts) for diagnostic in diagnostics)
    outcomes: list[Outcome] = []
    for diagnostic, result in zip(diagnostics, results, strict=True):
        outcomes += [crashed(diagnostic.types[0], result, *fields)] if isinstance(result, Failure) else result
    return outcomes


def _run(diagnostic: Diagnostic, subject: Any, fields: tuple[Field, ...], facts: TableFacts) -> Steps[list[Outcome]]:
    if diagnostic.applies and not diagnostic.applies(subject):
        return []
    outcomes = diagnostic.run(subject)
    if isinstance(outcomes, Generator):
        outcomes = yield from intercepted(outcomes, lambda tasks: tasks if facts.passes_left >= 1 else None)
        if outcomes is None:
            return [NotRun.because("cobertura.sin_pasadas", diagnostic.types[0], *fields)]
    wanted = facts.options.diagnosticos
    kept = [each for each in outcomes if wanted is True or not isinstance(each, Finding) or each.type in (wanted or ())]
    findings = [each for each in kept if isinstance(each, Finding) and each.rows is not None and not each.trace]
    traced = (yield from together(_trace(finding, facts) for finding in findings)) if findings else []
    return kept + [crashed("trazabilidad", result, *fields) for result in traced if isinstance(result, Failure)]


def _trace(finding: Finding, facts: TableFacts) -> Steps[None]:
    if not facts.is_traced(finding.rows) and (not facts.can_locate or facts.passes_left < 1):
        return
    finding.trace = yield from facts.trace(finding.rows)
    counts_rows = finding.unit in ("fila", "geometria") and finding.trace_scope == "completo"
    if counts_rows and finding.affected not in (None, finding.trace.total):
        warnings.warn(
            f"lupa_trazabilidad_incoherente: {finding.type} counts {finding.affected} rows and its trace "
            f"{finding.trace.total}. Did the input change while it was read?",
            AvisoLupa,
            stacklevel=2,
        )
