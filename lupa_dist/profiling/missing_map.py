"""Which columns lack values in the same rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from lupa_dist.planner import TaskFailed
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.disguised import disguised
from lupa_dist.profile.facts import TableFacts
from lupa_dist.results.draft import Attachment
from lupa_dist.results.profile import LAYOUTS
from lupa_dist.results.tables import table

_BANDS = 100
_SORTING_COLUMNS = 32


def missing_map(facts: TableFacts) -> Attachment:
    """From the row sample, with its rows sorted by what they lack, so no order of the table's rows changes it."""

    def build(*_: Any) -> pd.DataFrame | None:
        with suppress(TaskFailed):
            return table(_records(facts), LAYOUTS["mapa_faltantes"])
        return None

    return Attachment("mapa_faltantes", build)


def _records(facts: TableFacts) -> Iterator[dict[str, Any]]:
    counts = {c.field: c.missing + disguised(c).total for c in facts.columns if c.field.per_row}
    columns = [column for column in facts.columns if counts.get(column.field)]
    if not columns or not len(copies := facts.sample.copies):
        return
    leading = sorted(columns, key=lambda column: -counts[column.field])[:_SORTING_COLUMNS]
    patterns = np.zeros(len(copies), np.int64)
    for column in leading:
        patterns = 2 * patterns + _gaps(column)
    # In Gray-code order neighbouring rows differ in few columns, so the gaps of each column make few runs.
    for shift in (1, 2, 4, 8, 16):
        patterns ^= patterns >> shift
    order = np.argsort(patterns, kind="stable")
    weights = copies[order]
    rows = np.cumsum(np.append(0, weights))
    edges = np.linspace(0, rows[-1], _BANDS + 1)
    places = {field: place for place, field in enumerate(facts.layout.fields)}
    state = "calculado" if facts.sample.complete and (facts.options.fraccion or 1) == 1 else "observado_muestra"
    for column in columns:
        lacking = np.interp(edges, rows, np.cumsum(np.append(0, weights * _gaps(column)[order])))
        bands = (np.diff(lacking) / np.diff(edges)).round(6).tolist()
        yield {"columna": column.field.name, "tramos": bands, "estado": state, "posicion": places[column.field]}


def _gaps(column: ColumnFacts) -> np.ndarray:
    chunk, hidden = column.table.sample_chunk, disguised(column)
    missing = chunk.column(column.field).missing
    return missing | hidden.rows.mask(chunk) if hidden.total else missing
