"""Sheets: the results of a measurement for each row. They stay on the engine and are computed when asked for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask, to_numpy, whole
from lupa_dist.columns import Field
from lupa_dist.engine import ROW, Table
from lupa_dist.engine.source import Positions
from lupa_dist.errors import ErrorOpcion
from lupa_dist.planner import Chunk, Planner
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.protection import judged_by_name
from lupa_dist.quality.kernels.annotation import RowCheck, annotated
from lupa_dist.quality.kernels.checks import Check, NotNull, Where
from lupa_dist.quality.kernels.values import spelled

LEADING = 2
"""A sheet's columns before the results: `fila` and `clave`."""


def sheet_schema(results: int) -> pa.Schema:
    return pa.schema([("fila", pa.int64()), ("clave", pa.string()), *((f"r{i}", pa.float64()) for i in range(results))])


class ResultSheet(ABC):
    @abstractmethod
    def table(self, columns: Sequence[int], key: Sequence[str] = ()) -> Table:
        """Each row's position, its `key` as text, and these columns of results."""


@dataclass(eq=False)
class CheckSheet(ResultSheet):
    """The checks of one table."""

    planner: Planner
    privacy: ProfileOptions
    checks: list[RowCheck] = field(default_factory=list)
    where: Where | None = None
    """The rows that are measured, if not all."""

    def add(self, check: RowCheck) -> int:
        self.checks.append(check)
        return len(self.checks) - 1

    def table(self, columns: Sequence[int], key: Sequence[str] = ()) -> Table:
        source = self.planner.table
        keys = [Field.of(source.schema, source.position_of(name, "clave")) for name in key]
        if source.origin.ordered and source.origin.rows is None and not self.planner.passes:
            self.planner.measure(NotNull((Field.of(source.schema, 0),), None, None))
        positions = self.planner.positions if source.origin.ordered else None
        kept = [*(each.index for each in keys), *([ROW] if positions else [])]
        rows = annotated(source, kept, [self.checks[column] for column in columns], self.where)
        return rows.transform(
            partial(_locate, keys, judged_by_name(keys, self.privacy), positions), sheet_schema(len(columns))
        )


def _locate(
    keys: list[Field], protection: Protection, positions: Positions | None, tables: Iterator[pa.Table]
) -> Iterator[pa.Table]:
    for table in tables:
        texts = [spelled(whole(table.column(place)), key).fill_null("") for place, key in enumerate(keys)]
        texts = [protection.cells(text, key, key=True) for text, key in zip(texts, keys, strict=True)]
        key = pc.binary_join_element_wise(*texts, " | ") if keys else pa.nulls(table.num_rows)
        row = positions.in_table(to_numpy(table.column(len(keys)))) if positions else pa.nulls(table.num_rows)
        results = table.columns[len(keys) + bool(positions) :]
        yield pa.table([row, key, *results], names=sheet_schema(len(results)).names)


@dataclass(eq=False)
class GivenSheet(ResultSheet):
    """The one column of results that the user's own method returned."""

    rows: Table

    def table(self, columns: Sequence[int], key: Sequence[str] = ()) -> Table:
        if key:
            raise ErrorOpcion("Option 'clave': the results of a custom method do not carry the table's columns.")
        return self.rows


@dataclass(eq=False)
class CombinedSheet(ResultSheet):
    """One column: for each row, a mean of the cells of another sheet."""

    cells: ResultSheet
    columns: Sequence[int]
    threshold: float | None
    weights: Sequence[float] | None

    def table(self, columns: Sequence[int], key: Sequence[str] = ()) -> Table:
        combine = partial(_combine, self.threshold, self.weights)
        return self.cells.table(self.columns, key).transform(combine, sheet_schema(1))


def _combine(
    threshold: float | None, weights: Sequence[float] | None, tables: Iterator[pa.Table]
) -> Iterator[pa.Table]:
    for table in tables:
        cells = np.column_stack([to_numpy(column) for column in table.columns[LEADING:]])
        measured = np.isfinite(cells)
        shares = measured * np.asarray(weights or [1.0])
        scores = np.where(measured, cells if threshold is None else cells >= threshold, 0)
        total = shares.sum(axis=1)
        mean = np.round((scores * shares).sum(axis=1) / np.where(total > 0, total, 1), 12)
        yield pa.table([*table.columns[:LEADING], pa.array(mean, mask=total == 0)], names=sheet_schema(1).names)


Test = Callable[[np.ndarray], np.ndarray]
"""Which of some results pass."""


@dataclass(frozen=True, eq=False, repr=False)
class SheetColumn(Check):
    """A column of a sheet as it is, or whether its results pass a test."""

    test: Test | None = None

    @classmethod
    def at(cls, place: int, test: Test | None = None) -> SheetColumn:
        return cls((Field("resultado", LEADING + place, pa.float64()),), test)

    def results(self, chunk: Chunk) -> pa.Array:
        results = whole(chunk.select(self.columns).column(0))
        return results if self.test is None else tested(results, self.test)


def tested(results: pa.Array | pa.ChunkedArray, test: Test) -> pa.Array:
    """The verdict on each result; null where there is none."""
    measured = to_mask(pc.is_finite(results))
    encoded = whole(pc.filter(results, measured)).dictionary_encode()
    verdicts = np.zeros(len(measured), dtype=bool)
    if measured.any():
        verdicts[measured] = test(to_numpy(encoded.dictionary))[to_numpy(encoded.indices)]
    return pa.array(verdicts, mask=~measured)
