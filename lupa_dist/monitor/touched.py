"""Which loads some commits wrote, from the log alone, and how to read those loads and no others."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from lupa_dist.columns import Field, Kind
from lupa_dist.engine import Condition
from lupa_dist.engine.changes import FileChange
from lupa_dist.monitor.load_key import UNDATED, LoadKey, is_instant, label_order
from lupa_dist.planner import Chunk

_DAY = datetime.timedelta(days=1)
_MOST_RANGES = 200


@dataclass(frozen=True, repr=False)
class Touched:
    spans: list[tuple[int, str, str]]
    """A version, with the first and last load of a file that it added or removed. Newest first."""
    conditions: list[Condition] | None
    """What every row of those loads meets. None if the log does not tell enough."""

    def version_of(self, label: str) -> int | None:
        order = label_order(label)
        return next((v for v, first, last in self.spans if label_order(first) <= order <= label_order(last)), None)


def touched_loads(changes: Sequence[FileChange], key: LoadKey) -> Touched:
    known = [(change.version, ends) for change in changes if change.rows != 0 and (ends := _ends(change, key))]
    cells = {
        field.index: _typed([end for _, ends in known for end in ends[place]], field)
        for place, field in enumerate(key.fields)
    }
    labels, loads = key.split(Chunk(pa.table(list(cells.values()), names=list(map(str, cells))), list(cells)))
    spans = {(version, labels[loads[2 * i]], labels[loads[2 * i + 1]]) for i, (version, _) in enumerate(known)}
    is_complete = len(known) == sum(change.rows != 0 for change in changes)
    is_complete &= not any(change.nulls.get(field.name) for change in changes for field in key.fields)
    is_complete &= not any(UNDATED in span for span in spans)
    conditions = [_condition(field, cells[field.index].to_pylist()) for field in key.fields] if is_complete else []
    return Touched(sorted(spans, reverse=True), conditions if conditions and _is_exact(key, spans) else None)


def _ends(change: FileChange, key: LoadKey) -> list[tuple[Any, Any]] | None:
    """The least and greatest value of each column of the key in a file."""
    if all(field.name in change.partition for field in key.fields):
        values = [change.partition[field.name] for field in key.fields]
        if is_instant(key) and values[0]:
            # The writer's time zone is not in the log.
            return [(pd.Timestamp(values[0]) - _DAY, pd.Timestamp(values[0]) + _DAY)]
        return [(value, value) for value in values]
    ends = [
        (change.partition[field.name],) * 2 if field.name in change.partition else change.bounds.get(field.name)
        for field in key.fields
    ]
    is_ordered = all(field.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.INTEGER) for field in key.fields)
    return [pair for pair in ends if pair] if is_ordered and None not in ends else None


def _typed(values: list[Any], field: Field) -> pa.Array:
    texts = pa.array([None if value is None else str(value) for value in values], pa.string())
    if field.kind is Kind.TIMESTAMP:
        instants = pd.to_datetime([pd.Timestamp(text) for text in texts.to_pylist()], utc=True)
        return pa.array(instants).cast(field.type, safe=False)
    return texts.cast(field.type)


def _condition(field: Field, ends: list[Any]) -> Condition:
    if field.kind not in (Kind.DATE, Kind.TIMESTAMP, Kind.INTEGER):
        return Condition(field.index, "in", tuple(dict.fromkeys(ends)))
    if field.kind is Kind.TIMESTAMP:
        ends = [end.astimezone(datetime.UTC) if end.tzinfo else end for end in ends]
    pairs = list(zip(ends[::2], ends[1::2], strict=True))
    if field.kind is Kind.TIMESTAMP:
        day, time = datetime.datetime.combine, datetime.time
        pairs = [(day(low, time.min, low.tzinfo), day(high, time.max, high.tzinfo)) for low, high in pairs]
    return within(field, pairs)


def within(field: Field, pairs: Sequence[tuple[Any, Any]]) -> Condition:
    """Too many ranges for an engine's filter give way to the one that holds them all."""
    distinct = sorted(set(pairs))
    if len(distinct) > _MOST_RANGES:
        distinct = [(distinct[0][0], max(high for _, high in distinct))]
    return Condition(field.index, "within", tuple(distinct))


def _is_exact(key: LoadKey, spans: set[tuple[int, str, str]]) -> bool:
    """Whether the conditions hold all rows of the loads in the spans. Text may write one day in several ways."""
    if key.form == "date" and key.fields[0].kind is Kind.TEXT:
        return not any(each.suffix for each in key.parts[0].keys)
    is_whole = all(first == last for _, first, last in spans)
    return is_whole or (len(key.parts) == 1 and not any(first.startswith("-") for _, first, _ in spans))
