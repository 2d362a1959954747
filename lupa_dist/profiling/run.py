"""Running a profile: the first pass, the statistics and diagnostics, and publication."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lupa_dist.engine import Progress, Table
from lupa_dist.engine.job import Failure
from lupa_dist.findings.registry import chosen, diagnose
from lupa_dist.planner import Task, both, together
from lupa_dist.privacy.publish import Draft, publish
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.first_pass import scan, statistics_tasks
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.protection import protection_of
from lupa_dist.profile.statistics.column import describe
from lupa_dist.profile.variants import LoweredForms
from lupa_dist.profiling.assembly import assemble
from lupa_dist.profiling.distributions import distributions
from lupa_dist.profiling.example_rows import add_examples
from lupa_dist.profiling.missing_map import missing_map
from lupa_dist.profiling.partitions import partition_outcomes, partition_tasks
from lupa_dist.results.draft import ColumnDraft, Finding
from lupa_dist.results.profile import Perfil

Bars = Callable[[int], Progress] | None


def first_pass(layout: Layout) -> list[Task[Any]]:
    """The tasks of the statistics and of the chosen diagnostics."""
    if not layout.fields:
        return []
    extra = (each.first_pass(layout) for each in chosen(layout.options.diagnosticos) if each.first_pass)
    return list(dict.fromkeys([*statistics_tasks(layout), *(task for some in extra for task in some)]))


def all_tasks(layout: Layout, by: str | None) -> list[Task[Any]]:
    return [*first_pass(layout), *partition_tasks(layout, by)]


def whole_tasks(layout: Layout, by: str | None) -> list[Task[Any]]:
    """With those that only make later passes cheaper, and whose states are never stored."""
    return [*all_tasks(layout, by), *LoweredForms.for_layout(layout).values()]


def survey(table: Table, options: ProfileOptions, progress: Bars = None) -> TableFacts:
    """Run the first pass."""
    layout = Layout.read(table, options)
    return scan(table, layout, first_pass(layout), progress)


def conclude(facts: TableFacts) -> Draft:
    """Run what follows from the first pass. The draft is not masked yet."""
    labels = dict(zip(facts.layout.fields, facts.layout.labels, strict=True))
    # Every column asks for it, and each thread would work it out for itself.
    protection_of(facts)
    statistics = together((describe(column, labels[column.field]) for column in facts.columns), facts.each)
    described, outcomes = facts.planner.run(both(statistics, diagnose(facts)))
    columns: dict[Any, ColumnDraft | Failure] = {c.field: d for c, d in zip(facts.columns, described, strict=True)}
    return assemble(facts, columns | facts.failed, outcomes)


def illustrated(draft: Draft, facts: TableFacts) -> Perfil:
    """The profile, with the example rows and the map of missing values that its report shows. It takes no pass."""
    add_examples(facts, [each for each in draft.outcomes if isinstance(each, Finding)])
    draft.outcomes.append(missing_map(facts))
    return publish(draft, facts.options.idioma)


def finish(draft: Draft, facts: TableFacts, by: str | None) -> Perfil:
    draft.outcomes += [distributions(facts), *partition_outcomes(facts, by)]
    return illustrated(draft, facts)


def whole_profile(table: Table, layout: Layout, by: str | None, progress: Bars) -> Perfil:
    facts = scan(table, layout, whole_tasks(layout, by), progress)
    return finish(conclude(facts), facts, by)
