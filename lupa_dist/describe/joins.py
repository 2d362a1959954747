"""Which columns of two tables share values, counted exactly. Hashes of distinct values move, not rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import conform, to_numpy
from lupa_dist.columns import Counts, Field, Kind
from lupa_dist.columns.field import NUMERIC
from lupa_dist.columns.hashing import Hashes, combine, hash_bytes
from lupa_dist.engine import Table
from lupa_dist.errors import ErrorOpcion
from lupa_dist.options import Options, Share
from lupa_dist.planner import Chunk, Scope
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.scoped_table import TablaConAlcance
from lupa_dist.relations.cells import scalar_columns
from lupa_dist.results.tables import layout, table
from lupa_dist.text.dates import PAST_MICROS
from lupa_dist.text.numbers import shortest
from lupa_dist.text.values import TextValues

_LAYOUT = layout(
    "columna_tabla1 columna_tabla2 cardinalidad n_valores_comunes:count cobertura_tabla1_en_tabla2:real "
    "cobertura_tabla2_en_tabla1:real motivo_poda"
)
_KEYED = pa.schema({"first": pa.uint64(), "second": pa.uint64(), "column": pa.int32(), "rows": pa.int64()})
_SHARED = pa.schema(dict.fromkeys(("left", "right", "values", "left_rows", "right_rows"), pa.int64()))
_JOINED_ROWS = 4_000_000
_INSTANT = Field("instant", 0, pa.timestamp("us"))

Key = tuple[ColumnFacts, ...]


class RelationOptions(Options):
    umbral_cobertura: Share = 0.9
    podar: bool = False


def written(values: pa.Array, field: Field) -> pa.Array:
    """One spelling for equal values of any type, so that `7` and `7.0` meet."""
    if field.kind in (Kind.TEXT, Kind.BINARY):
        return values
    if pa.types.is_decimal(values.type):
        return pc.replace_substring_regex(values.cast(pa.string()), r"\.0*$|(\.\d*[1-9])0+$", r"\1")
    stored = to_numpy(values)
    if field.kind in NUMERIC:
        whole = (stored % field.divisor == 0) & (np.abs(stored) < 2**63 - 1) if field.kind is not Kind.INTEGER else None
        if whole is None:
            return values.cast(pa.string())
        integers = pa.array((np.where(whole, stored, 0) // field.divisor).astype(np.int64)).cast(pa.string())
        return pc.if_else(pa.array(whole), integers, pa.array(stored / field.divisor).cast(pa.string()))
    if field.kind is Kind.DATE:
        return values.cast(pa.int32()).view(pa.date32()).cast(pa.string())
    if field.kind is Kind.BOOLEAN:
        return values.cast(pa.bool_()).cast(pa.string())
    seconds, rest = np.divmod(stored, field.divisor)
    instants = pa.array(seconds).view(pa.timestamp("s")).cast(pa.string())
    nanos = pa.array(rest * (10**9 // field.divisor), mask=rest == 0).cast(pa.string())
    return pc.binary_join_element_wise(instants, nanos, "+", null_handling="skip")


def _comparable(values: pa.Array, field: Field) -> pa.Array:
    """A midnight is its date, and the `7.0` or `25/01/2024` of a file without types is what it stands for."""
    if field.kind is Kind.TIMESTAMP:
        return pc.replace_substring_regex(written(values, field), " 00:00:00$", "")
    reading = field.reading
    if reading and reading.leans == "date":
        instants = reading.instants(TextValues(values))
        dates = _comparable(instants.view(pa.int64()).fill_null(0), _INSTANT)
        return pc.if_else(pc.and_not(instants.is_valid(), pc.match_substring_regex(values, PAST_MICROS)), dates, values)
    if reading and reading.leans == "number" and not reading.spelling_matters:
        return pc.coalesce(shortest(reading.plain_numbers(TextValues(values))), values)
    return written(values, field)


def _as_read(column: ColumnFacts) -> Field:
    return replace(column.field, reading=column.inference.reading) if column.field.untyped else column.field


def _keyed(counted: Counts, field: Field, number: int) -> pa.Table:
    with np.errstate(invalid="ignore"):
        first, second = hash_bytes(_comparable(counted.values, field))
    return pa.table([first, second, np.full(len(first), number, dtype=np.int32), counted.counts], schema=_KEYED)


def _keyed_rows(chunk: Chunk, fields: tuple[Field, ...], number: int) -> pa.Table:
    """The distinct values of a key, over the rows that have all its columns."""
    if len(fields) == 1:
        return _keyed(chunk.column(fields[0]).distinct, fields[0], number)

    def distinct_hashes(field: Field) -> Hashes:
        with np.errstate(invalid="ignore"):
            return hash_bytes(_comparable(chunk.column(field).distinct.values, field))

    whole = np.logical_and.reduce([chunk.column(field).present for field in fields])
    cells = []
    for field in fields:
        lanes = chunk.shared((field, "comparable hashes"), partial(distinct_hashes, field))
        codes = chunk.column(field).codes[whole]
        cells.append((lanes[0][codes], lanes[1][codes]))
    counted = (
        pl.DataFrame(dict(zip(("first", "second"), combine(cells), strict=True))).group_by("first", "second").len()
    )
    return conform(counted.select("first", "second", column=pl.lit(number), rows="len").to_arrow(), _KEYED)


@dataclass(frozen=True)
class _Emit:
    keys: tuple[tuple[int, tuple[Field, ...]], ...]
    scope: Scope

    @property
    def columns(self) -> list[int]:
        return sorted({*self.scope.columns, *(i for _, key in self.keys for field in key for i in field.columns)})

    def __call__(self, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for data in tables:
            chunk = self.scope.narrow(Chunk(data, self.columns))
            yield from (_keyed_rows(chunk, key, number) for number, key in self.keys)


@dataclass(frozen=True)
class _Meet:
    """Columns numbered below `split` are the first table's. A column paired with itself gives its own totals."""

    split: int

    def __call__(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        for rows in tables:
            values = pl.DataFrame(rows).group_by("first", "second", "column").agg(pl.col("rows").sum())
            own = values.group_by("column").agg(values=pl.len(), rows=pl.col("rows").sum())
            yield conform(own.select("column", "values", "rows").to_arrow().select([0, 0, 1, 2, 2]), _SHARED)
            left, right = (values.filter((pl.col("column") < self.split) == side) for side in (True, False))
            for some in left.iter_slices(max(1, _JOINED_ROWS // max(1, right["column"].n_unique()))):
                met = some.join(right, on=["first", "second"]).group_by("column", "column_right")
                yield conform(met.agg(pl.len(), pl.col("rows").sum(), pl.col("rows_right").sum()).to_arrow(), _SHARED)


def _emitted(facts: TableFacts, numbered: dict[Key, int]) -> Table:
    emit = _Emit(tuple((number, tuple(map(_as_read, key))) for key, number in numbered.items()), facts.planner.scope)
    return facts.table.transform(emit, _KEYED, emit.columns)


class Overlaps:
    """The values that pairs of keys share. Unless the first pass knows them all, it reads each table once."""

    def __init__(self, first: TableFacts, second: TableFacts, pairs: Sequence[tuple[Key, Key]]) -> None:
        self._left = {a: number for number, a in enumerate(dict.fromkeys(a for a, _ in pairs))}
        self._right = {b: number for number, b in enumerate(dict.fromkeys(b for _, b in pairs), len(self._left))}
        keys, meet = [*self._left.items(), *self._right.items()], _Meet(len(self._left))
        self.were_known = all(len(key) == 1 and key[0].all_known for key, _ in keys)
        if self.were_known:
            keyed = [_keyed(column.known, _as_read(column), number) for (column,), number in keys]
            found = pa.concat_tables(meet([pa.concat_tables([_KEYED.empty_table(), *keyed])]))
        else:
            found = _emitted(first, self._left).exchange(meet, _SHARED, [_emitted(second, self._right)]).collect()
        self._totals: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.zeros(3, dtype=np.int64))
        for i, j, *counts in pl.DataFrame(found).group_by("left", "right").sum().iter_rows():
            self._totals[i, j] += counts

    def distinct_share(self, key: Key) -> float:
        """Of a key of the first table."""
        distinct, present, _ = self._totals[self._left[key], self._left[key]].tolist()
        return float(distinct / max(1, present))

    def relation(self, one: Key, other: Key) -> dict[str, Any]:
        return _relation(self._totals, self._left[one], self._right[other])


def relate(
    first: TableFacts, second: TableFacts, options: RelationOptions, pairs: Sequence[tuple[str, str]] | None = None
) -> TablaConAlcance:
    """Every pair of plain columns, or the named pairs. Past the value cap it reads each table once more."""
    wanted = None if pairs is None else set(pairs)
    reasons = {
        (a, b): _pruned(a, b, options)
        for a in scalar_columns(first)
        for b in scalar_columns(second)
        if wanted is None or (a.field.name, b.field.name) in wanted
    }
    compared = [((a,), (b,)) for (a, b), reason in reasons.items() if not reason]
    overlaps = Overlaps(first, second, compared)
    records = [
        {"columna_tabla1": a.field.name, "columna_tabla2": b.field.name, "motivo_poda": reason}
        | ({"cardinalidad": "sin_comparar"} if reason else overlaps.relation((a,), (b,)))
        for (a, b), reason in reasons.items()
    ]
    sampled = (first.options.fraccion or 1) < 1 or (second.options.fraccion or 1) < 1
    scope: dict[str, Any] = {"n_filas_tabla1": first.rows, "n_filas_tabla2": second.rows, "muestreado": sampled}
    scope |= {"estado": "observado_muestra" if sampled else "calculado", "n_pares_comparados": len(compared)}
    scope |= {"n_pares_podados": len(reasons) - len(compared), "n_pasadas": 1 if overlaps.were_known else 2}
    return TablaConAlcance(table(records, _LAYOUT), scope)


def _pruned(a: ColumnFacts, b: ColumnFacts, options: RelationOptions) -> str | None:
    if not options.podar:
        return None
    families = ["numero" if c.is_number else "fecha" if c.is_date else "texto" for c in (a, b)]
    if families[0] != families[1] and not (a.is_text and b.is_text):
        return "tipos_incompatibles"
    most, least = (a.distinct.bounds or [a.distinct.count])[-1], (b.distinct.bounds or [b.distinct.count])[0]
    return "cardinalidades_imposibles" if least * options.umbral_cobertura > most else None


def _relation(totals: dict[tuple[int, int], np.ndarray], i: int, j: int) -> dict[str, Any]:
    common, *found = totals[i, j].tolist()
    sides = [totals[k, k].tolist() for k in (i, j)]
    shares = [rows / present if present else None for rows, (_, present, _) in zip(found, sides, strict=True)]
    shape = ":".join("1" if distinct == present else "m" for distinct, present, _ in sides)
    return {
        "cardinalidad": shape if common else "sin_coincidencias",
        "n_valores_comunes": common,
        "cobertura_tabla1_en_tabla2": shares[0],
        "cobertura_tabla2_en_tabla1": shares[1],
    }


def candidate_columns(given: Any, names: list[list[str]]) -> list[Any]:
    if given is None:
        return [None, None]
    if isinstance(given, Mapping) and set(given) <= {"tabla1", "tabla2"}:
        return [given.get("tabla1"), given.get("tabla2")]
    listed = [given] if isinstance(given, str) else list(given) if isinstance(given, list | tuple) else []
    if listed and all(isinstance(name, str) for name in listed):
        # A name that neither table has is kept, to be reported.
        each = [[name for name in listed if name in own or name not in names[0] + names[1]] for own in names]
        if not all(each):
            raise ErrorOpcion(f"columnas_candidatas names no column of tabla{each.index([]) + 1}. Add one.")
        return each
    if len(listed) == 2:
        return listed
    raise ErrorOpcion('columnas_candidatas: give {"tabla1": [...], "tabla2": [...]}, a pair of lists, or one list.')
