"""Which of the columns that a metric reads are personal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_numpy
from lupa_dist.columns import Column, Counts, Field
from lupa_dist.planner import Chunk, Scan, Steps, ask
from lupa_dist.privacy.classes import classify
from lupa_dist.privacy.protection import Protection, holds_personal
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.personal import _rules
from lupa_dist.profile.protection import judged_by_name
from lupa_dist.quality.kernels import values
from lupa_dist.quality.kernels.checks import OnDates, Precision
from lupa_dist.quality.kernels.key_sets import KeySet, cut
from lupa_dist.quality.kernels.keys import KeyColumn, RowKey
from lupa_dist.quality.kernels.plans import Deviation, Plan

_EXAMINED = 1000


@dataclass(frozen=True, repr=False)
class _SampleValues(Scan[KeySet]):
    """The values of a column with the smallest hashes. Only those are spelled."""

    field: Field

    def of(self, chunk: Chunk) -> KeySet:
        cells = pc.filter(values.decoded(values.stored(chunk, self.field)), values.present(chunk, self.field))
        distinct, counts = cells.value_counts().flatten()
        first, second = Column(Field("value", 0, distinct.type), distinct).hashes()
        kept = np.argpartition(first, _EXAMINED)[:_EXAMINED] if len(first) > _EXAMINED else np.arange(len(first))
        texts = cut(values.spelled(distinct.take(kept), self.field).cast(pa.string()))
        keyed = {"first": first[kept], "second": second[kept], "n": counts.take(kept)}
        return KeySet.of(pa.table({**keyed, "compared": texts, "spelling0": texts}), _EXAMINED)


def protection_of_keys(sides: Iterable[tuple[RowKey, KeySet]], options: ProfileOptions) -> Protection:
    """By declaration, name and the values that were gathered."""
    examined, personal = [], [*options.columnas_personales]
    for key, keys in sides:
        for field, texts in zip(key.fields, keys.spellings, strict=True):
            counts = Counts.of(texts, to_numpy(keys.rows["n"]))
            found = classify(Field(field.name, field.index, texts.type), counts, _rules(options))
            examined.append(field.name)
            personal += [field.name] if found and found.protect else []
    return Protection.of(examined, personal, options.proteger_datos_personales)


def protection_of_constants(fields: Sequence[Field], texts: Sequence[str], options: ProfileOptions) -> Protection:
    """By declaration and name, and by the texts with which a condition compares the columns."""
    by_name, rules = judged_by_name(fields, options), _rules(options)
    personal = [field for field in fields if any(holds_personal(field.name, text, rules) for text in texts)]
    return Protection.of(fields, [*by_name.protected, *personal], options.proteger_datos_personales)


def gives_values_away(plan: Plan, options: ProfileOptions) -> Steps[bool]:
    """Whether a measure that is no flag is a formula of a protected column. It shares the metric's pass."""
    if isinstance(plan, OnDates):
        # Text that a metric reads as dates is judged as dates.
        dates = [Field(f.name, f.index, pa.date32()) for f in (*plan.fields, *plan.others) if isinstance(f, Field)]
        return judged_by_name(dates, options).hides(*dates)
    if not (isinstance(plan, Deviation | Precision) and options.proteger_datos_personales):
        return False
    read = [plan.field] if isinstance(plan, Deviation) else [*plan.fields, plan.error]
    fields = [field for field in read if isinstance(field, Field)]
    return (yield from protection_of_columns(fields, options)).hides(*fields)


def protection_of_columns(fields: Iterable[Field], options: ProfileOptions) -> Steps[Protection]:
    """By some of their values, which the pass gathers."""
    keys = [RowKey((KeyColumn(field, "text"),)) for field in fields if options.proteger_datos_personales]
    states = yield from ask(*(_SampleValues(key.fields[0]) for key in keys))
    return protection_of_keys(zip(keys, states, strict=True), options)
