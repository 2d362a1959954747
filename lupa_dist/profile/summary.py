"""The mergeable summary of a column's values, which replaces its value table past the cap."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask, to_numpy
from lupa_dist.columns import Counts, Kind
from lupa_dist.columns.column import hash_values
from lupa_dist.states import merge_by_key
from lupa_dist.states.examples import Examples
from lupa_dist.states.numbers import Numbers, Quantities
from lupa_dist.states.sketches import DistinctSketch
from lupa_dist.states.tally import Tally
from lupa_dist.tags import stored_as
from lupa_dist.text import checks, dates, evidence, numbers, written_numbers
from lupa_dist.text.values import TextValues

STORED = "almacenado"
"""The one reading of a column whose type is already a quantity."""

_QUANTITIES = {Kind.INTEGER, Kind.FLOAT, Kind.DECIMAL, Kind.DATE, Kind.TIMESTAMP, Kind.TIME, Kind.DURATION}
_POWERS = 10 ** np.arange(1, 20, dtype=np.uint64)
_DAY = 86_400


@stored_as("Rules")
@dataclass(frozen=True)
class Rules:
    """The type, value cap and sentinels with which one column is summarised."""

    kind: Kind
    divisor: int
    nanos: bool
    zone: str | None
    max_values: int
    max_bytes: int
    sentinels: tuple[float, ...]
    drop_sentinels: bool
    markers: tuple[str, ...] = ()

    def fits(self, table: Counts) -> bool:
        return len(table) <= self.max_values and 16 * len(table) + int(byte_sizes(table.values).sum()) <= self.max_bytes

    def readings(
        self, values: pa.Array | TextValues, *, as_numbers: bool = True, as_dates: bool = True
    ) -> dict[Any, tuple[np.ndarray | None, Quantities]]:
        """Each way to read the values as quantities: the indices of those it reads (None for all), and the result."""
        if isinstance(values, TextValues):
            text = values.trimmed
            found: dict[Any, Any] = {}
            if as_numbers:
                found |= {key: (p.indices, p.quantities) for key, p in text.get(numbers.read).items()}
            if as_dates:
                found |= {key: (at, Quantities(read, dates.MICROS)) for key, (at, read) in text.get(dates.read).items()}
            if not (declared := checks.declared(values, self.markers)).any():
                return found
            kept = {key: np.flatnonzero(~declared[at]) for key, (at, _) in found.items()}
            return {key: (at[kept[key]], read.take(kept[key])) for key, (at, read) in found.items() if len(kept[key])}
        if self.kind not in _QUANTITIES:
            return {}
        return {STORED: (None, self.quantities(values if pa.types.is_decimal(values.type) else to_numpy(values)))}

    def quantities(self, stored: np.ndarray | pa.Array) -> Quantities:
        return Quantities(stored * _DAY) if self.kind is Kind.DATE else Quantities(stored, self.divisor)


def byte_sizes(values: pa.Array) -> np.ndarray:
    """The bytes of each text or binary value. Other values have none of their own."""
    if pa.types.is_string(values.type) or pa.types.is_binary(values.type):
        return to_numpy(pc.binary_length(values))
    return np.zeros(1, dtype=np.int64)


@stored_as("Summary")
@dataclass(frozen=True, repr=False)
class Summary:
    tally: Tally = field(default_factory=Tally)
    """Cells under each text check, and a few other sums."""
    examples: dict[str, Examples] = field(default_factory=dict)
    numbers: dict[Any, Numbers] = field(default_factory=dict)
    """By reading: `STORED`, a key of `text.numbers`, or a `DateKey`."""
    lengths: tuple[int, ...] = ()
    """The least and the greatest."""
    sketch: DistinctSketch | None = None

    def merge(self, other: Summary) -> Summary:
        lengths = self.lengths + other.lengths
        return Summary(
            self.tally.merge(other.tally),
            merge_by_key(self.examples, other.examples),
            merge_by_key(self.numbers, other.numbers),
            (min(lengths), max(lengths)) if lengths else (),
            self.sketch.merge(other.sketch) if self.sketch and other.sketch else self.sketch or other.sketch,
        )


def summarise(
    table: Counts, rules: Rules, *, sketch: bool, hashes: np.ndarray | None = None, text: TextValues | None = None
) -> Summary:
    """Run every per-value test once on each distinct value, weighted by its count."""
    if not len(table):
        return Summary()
    sums: dict[str, int] = {"bytes": int((byte_sizes(table.values) * table.counts).sum())}
    examples: dict[str, Examples] = {}
    if rules.kind is Kind.TEXT:
        text = TextValues(table.values) if text is None else text
        _check_text(text, table, evidence.declared(text, rules.markers), sums, examples)
        sums |= evidence.spelling_counts(text, table.counts, rules.markers)
    if rules.zone not in (None, "UTC"):
        sums["otro_dia_utc"] = int(table.counts[other_day_in_utc(to_numpy(table.values), rules)].sum())
    lengths = _lengths(table.values, rules) if text is None else text.lengths
    if lengths is not None:
        sums["longitud"] = int(lengths @ table.counts)
    summaries = {}
    for key, (at, quantities) in rules.readings(table.values if text is None else text).items():
        sentinels = () if isinstance(key, dates.DateKey) else rules.sentinels
        counts = table.counts if at is None else table.counts[at]
        summaries[key] = Numbers.of(quantities, counts, sentinels, drop_sentinels=rules.drop_sentinels, sketch=sketch)
    if sketch and hashes is None:
        hashes = hash_values(table.values, rules.nanos)[0]
    return Summary(
        Tally(sums),
        examples,
        summaries,
        () if lengths is None else (int(lengths.min()), int(lengths.max())),
        None if hashes is None else DistinctSketch.of(hashes),
    )


def _check_text(
    text: TextValues, table: Counts, declared: np.ndarray, sums: dict[str, int], examples: dict[str, Examples]
) -> None:
    if declared.any():
        examples[evidence.DECLARED] = Examples.of(table.take(declared))
    for name, check in checks.CHECKS.items():
        mask = text.get(check.test)
        if (mask := mask & ~declared if name in evidence.CHECKS else mask).any():
            sums[name] = int(table.counts @ mask)
            if check.examples:
                examples[name] = Examples.of(table.take(mask))
    written = text.trimmed.get(written_numbers.parse)
    if written.is_dressed.any():
        for code, name in enumerate(written_numbers.CONVENTIONS):
            sums[f"convencion {name}"] = int(table.counts @ (written.is_number & (written.conventions == code)))
    for name, marks in (("unidad", written.units), ("moneda", written.currencies)):
        if marks.null_count < len(marks):
            found = Counts.of(marks.drop_null(), table.counts[written.indices][to_mask(marks.is_valid())])
            examples[name] = Examples.of(found)


def other_day_in_utc(stored: np.ndarray, rules: Rules) -> np.ndarray:
    """Which instants fall on another calendar day in the column's zone than in UTC."""
    seconds = stored // rules.divisor
    local = pc.local_timestamp(pa.array(seconds).view(pa.timestamp("s", rules.zone)))
    return to_numpy(local.view(pa.int64())) // _DAY != seconds // _DAY


def _lengths(values: pa.Array, rules: Rules) -> np.ndarray | None:
    """Bytes of binary values, elements of lists and maps, and characters of exact numbers."""
    if rules.kind is Kind.BINARY:
        return byte_sizes(values)
    if rules.kind in (Kind.LIST, Kind.MAP):
        return to_numpy(values)
    if rules.kind not in (Kind.INTEGER, Kind.DECIMAL):
        return None
    if pa.types.is_decimal(values.type):
        return byte_sizes(values.cast(pa.string()))
    stored, scale = to_numpy(values), len(str(rules.divisor)) - 1
    digits = np.searchsorted(_POWERS, np.abs(stored).view(np.uint64), "right") + 1
    return np.maximum(digits, scale + 1) + (stored < 0) + (scale > 0)
