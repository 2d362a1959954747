"""Rows that nearly match, when `duplicados_aproximados` asks for them. The search makes passes of its own."""

from __future__ import annotations

from typing import Any

from lupa_dist.duplicates.choice import Unavailable, choose, declared
from lupa_dist.duplicates.options import MatchOptions
from lupa_dist.duplicates.result import BLOCKING_FINDING, PAIR_FINDINGS, findings_of, result_of, unavailable
from lupa_dist.duplicates.run import run
from lupa_dist.duplicates.search import Search
from lupa_dist.errors import ErrorOpcion
from lupa_dist.findings.registry import table_diagnostic
from lupa_dist.planner import Planner, Task
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.layout import Layout
from lupa_dist.results.draft import Attachment, NotRun, Outcome

_NAME = "duplicados_aproximados"
_OF_THE_PROFILE = ("donde", "idioma", "proteger_datos_personales")


def _options(layout: Layout) -> MatchOptions | None:
    asked = layout.options.duplicados_aproximados
    if asked is False:
        return None
    own = {} if asked is True else asked
    for name in _OF_THE_PROFILE:
        if name in own:
            raise ErrorOpcion(f"Option {_NAME!r}: {name!r} holds for the whole profile. Give it to perfilar itself.")
    inherited = {name: getattr(layout.options, name) for name in (*_OF_THE_PROFILE, "normalizar", "clave")}
    return MatchOptions.parse(inherited | own)


def _check_options(layout: Layout) -> list[Task[Any]]:
    """A wrong option is refused before any row is read."""
    if options := _options(layout):
        declared(layout.schema, options)
    return []


@table_diagnostic(_NAME, *sorted({*PAIR_FINDINGS.values(), BLOCKING_FINDING} - {_NAME}), first_pass=_check_options)
def approximate_duplicates(facts: TableFacts) -> list[Outcome]:
    options = _options(facts.layout)
    if not options:
        return []
    planner = Planner(facts.table, facts.planner.scope)
    passes = Attachment("n_pasadas", lambda *_: facts.planner.passes + planner.passes)
    try:
        search = Search(planner, choose(planner, options, [field.index for field in facts.layout.roots]))
        search.check_budget()
    except Unavailable as gap:
        result = unavailable(gap, options)
        return [NotRun(_NAME, (), gap.reason, gap.remedy), Attachment(_NAME, lambda *_: result), passes]
    done = run(search)
    return [*findings_of(done), Attachment(_NAME, lambda protection, _: result_of(done, protection)), passes]
