"""Trying candidates on the whole table and on its latest dates, all in one run of a model."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from lupa_dist.engine import Progress, Table
from lupa_dist.errors import AvisoLupa
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.quality.evaluation import evaluate
from lupa_dist.quality.kernels.run import Inputs
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.proposing.candidate import Candidate
from lupa_dist.quality.run_model import measure
from lupa_dist.quality.short_model import model_of_rules
from lupa_dist.quality.suggestions import NEEDS_SQL, READY, short_rule
from lupa_dist.quality.unread import Allowances

_ENTITY = "tabla"


def tried(
    candidates: Sequence[Candidate],
    table: Table,
    latest: str | None,
    options: ProfileOptions,
    progress: Callable[[int], Progress] | None,
) -> Iterator[Candidate]:
    """Those that hold. One whose tolerance follows the data takes the worst share that was measured."""
    trials = [_trials(number, each, latest) for number, each in enumerate(candidates)]
    verdicts = _verdicts([rule for rules in trials for rule in rules], table, options, progress)
    for candidate, rules in zip(candidates, trials, strict=True):
        own = [verdicts[rule["nombre"]] for rule in rules]
        if own and candidate.broken is not None:
            shares = [1 - verdict["resultado"] for verdict in own if verdict["resultado"] is not None]
            yield from [replace(candidate, broken=max(candidate.broken, *shares))] if shares else []
        elif all(verdict["cumple"] for verdict in own):
            yield candidate
        elif candidate.origin.startswith("restriccion"):
            # The table meets its own constraints, so this one means something else here.
            yield candidate.withheld(NEEDS_SQL)


def _trials(number: int, candidate: Candidate, latest: str | None) -> list[Record]:
    def rule_of(each: Candidate) -> Record:
        return short_rule(each.row(_ENTITY, "en")) or {}

    if candidate.state != READY:
        return []
    rule, held = rule_of(candidate), rule_of(candidate.trial or candidate)
    rules = [rule, *([held] if candidate.trial else [])]
    # What no row of the table breaks, no row of its latest dates does.
    if latest and ("tolerancia" in held or "agregado" in held):
        rules.append(held | {"donde": f"({held['donde']}) AND {latest}" if "donde" in held else latest})
    return [each | {"nombre": f"{number}.{place}"} for place, each in enumerate(rules)]


def _verdicts(
    rules: list[Record], table: Table, options: ProfileOptions, progress: Callable[[int], Progress] | None
) -> dict[str, Record]:
    if not rules:
        return {}
    model, allowed = model_of_rules(rules, entity=_ENTITY), Allowances(permitir_lineas_ilegibles=True)
    assert model.perfil is not None
    inputs = Inputs({_ENTITY: table}, {}, {_ENTITY: table}, lambda opened: opened)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AvisoLupa)
        measured = measure(model, inputs, options, allowed, lambda rows: rows, progress)
    return {verdict["regla"]: verdict for verdict in evaluate([measured], model.perfil, allowed).verdicts}
