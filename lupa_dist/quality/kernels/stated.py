"""What a short rule adds to its metric: its `donde`, examples, and what may be shown. It all shares the one pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from lupa_dist.columns import Field
from lupa_dist.planner import Steps, ask
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.protection import judged_by_name
from lupa_dist.quality.kernels.aggregates import TableCheck
from lupa_dist.quality.kernels.checks import Check, Where, Within
from lupa_dist.quality.kernels.duplicates import Duplicates
from lupa_dist.quality.kernels.examples import showable
from lupa_dist.quality.kernels.key_sets import KeySet
from lupa_dist.quality.kernels.personal import protection_of_columns
from lupa_dist.quality.kernels.plans import Plan, ReferenceLookup


@dataclass(frozen=True, repr=False)
class Evidence:
    """What was seen of a short rule. It holds real values."""

    protection: Protection
    fields: tuple[Field, ...]
    """The columns that the rule judges."""
    where_fields: tuple[Field, ...] = ()
    examples: KeySet | None = None
    """Of the `showable` fields."""
    results: Sequence[pa.Scalar] = ()
    """Of its aggregates."""
    estimated: Sequence[bool] = ()


def within(plan: Plan, where: Where) -> Plan:
    """The plan, on some of the rows."""
    if isinstance(plan, Check):
        return Within(plan.fields, plan, where)
    if isinstance(plan, ReferenceLookup):
        key = replace(plan.lookup.key, where=(*plan.lookup.key.where, where))
        return replace(plan, lookup=replace(plan.lookup, key=key))
    if isinstance(plan, TableCheck):
        return replace(plan, aggregates=tuple(replace(each, where=where) for each in plan.aggregates))
    assert isinstance(plan, Duplicates)
    return replace(plan, where=where)


def judged_fields(plan: Any) -> tuple[Field, ...]:
    if isinstance(plan, TableCheck):
        return tuple(dict.fromkeys(field for each in plan.aggregates for field in each.argument.reads))
    return tuple(plan.lookup.key.fields if isinstance(plan, ReferenceLookup) else plan.fields)


def examine(fields: Sequence[Field], options: ProfileOptions) -> Steps[Protection]:
    """A column is hidden if it is declared personal, or if its name or its values say so."""
    by_values = yield from protection_of_columns(showable(fields), options)
    by_name = judged_by_name(fields, options)
    return Protection.of(fields, by_values.protected | by_name.protected, options.proteger_datos_personales)


def unread_rows(where: Where | None) -> Steps[int]:
    """The rows of which a cell that could not be read leaves it unknown whether they count."""
    states = yield from ask(*([where] if where else []))
    return sum(state.unreadable for state in states)
