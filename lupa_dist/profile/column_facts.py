"""The first pass's results for one column. Below the value cap they are exact, and need no other pass."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask, whole
from lupa_dist.columns import Counts, Field, Kind
from lupa_dist.engine import ROW
from lupa_dist.lazy import lazy
from lupa_dist.planner import Steps, ask
from lupa_dist.planner.steps import Memoised
from lupa_dist.profile.inference import DATE_TYPES, NUMBER_TYPES, AsQuantities, infer
from lupa_dist.profile.repeats import COMMONEST_KEPT, Groups, RepeatedValues
from lupa_dist.profile.selection import exact_quantiles
from lupa_dist.profile.summary import summarise
from lupa_dist.profile.survey import ColumnState
from lupa_dist.profile.variants import FewVariants, Fold, Forms, InVariants, Variants
from lupa_dist.profile.verify import Frequencies, Spread
from lupa_dist.states.examples import Examples
from lupa_dist.states.numbers import Numbers, weighted_quantiles
from lupa_dist.states.sketches import DistinctSketch
from lupa_dist.states.tally import Tally
from lupa_dist.text.values import TextValues

if TYPE_CHECKING:
    from lupa_dist.profile.facts import TableFacts

PERCENTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
TUKEY = 1.5
NUMBERING_DISTINCT = 20
NUMBERING_DENSITY = 0.8
_MOVED_ROWS = 250_000
_MOVED_BYTES = 32 << 20

Commonest = tuple[Counts, bool] | None

_NO_GROUPS = Groups(0, 0, 0, 0, 0, np.zeros((0, 2), dtype=np.uint64))


@dataclass(frozen=True)
class Distinct:
    count: int
    bounds: tuple[int, int] | None = None
    """Three standard errors, for an estimate; None for an exact count."""


class ColumnFacts(Memoised):
    def __init__(self, table: TableFacts, field: Field, state: ColumnState) -> None:
        super().__init__()
        self.table = table
        self.options = table.options
        self.field = field
        self.state = state
        self.values: Counts | None = None if state.table is None else state.table.ordered()
        """Every present value, smallest first; None past the value cap."""
        if self.values is None:
            self.summary = state.sketched()
        else:
            self.summary = summarise(self.values, state.rules, sketch=False, text=self.text if self.is_text else None)
        self.applicable: int = state.cells["aplicables"]
        self.missing: int = state.cells["faltantes"]
        self.present: int = state.cells["presentes"]
        self.inference = infer(field, self.summary, self.present, self.distinct.count)
        self.reading = AsQuantities(field, state.rules, self.inference.keys)

    @property
    def is_text(self) -> bool:
        return self.field.kind is Kind.TEXT

    @property
    def is_number(self) -> bool:
        """Stored as numbers, or text inferred to be."""
        return self.inference.type in NUMBER_TYPES

    @property
    def is_date(self) -> bool:
        return self.inference.type in DATE_TYPES

    @property
    def unit(self) -> str:
        """What its counts count."""
        return "fila" if self.field.per_row else "elemento"

    def count(self, check: str) -> int:
        """Cells that one of `text.checks` flags, over all rows."""
        return int(self.summary.tally[check])

    def examples(self, check: str) -> Examples:
        return self.summary.examples.get(check, Examples())

    @lazy
    def known(self) -> Counts:
        """`values` or, past the cap, those of the row sample and the heavy ones, each in its share.

        It nominates; it does not count.
        """
        if self.values is not None:
            return self.values
        sampled = self.table.sample_chunk.column(self.field).weighted(self.table.sample.copies)
        if self.state.frequent is None or not len(self.heavy):
            return sampled.ordered()
        others = sampled.take(~to_mask(pc.is_in(sampled.values, self.heavy.values)))
        counts = self.state.frequent.scaled(self.heavy.counts, others.total)
        return Counts(pa.concat_arrays([others.values, self.heavy.values]), np.append(others.counts, counts)).ordered()

    @lazy
    def heavy(self) -> Counts:
        """The values too frequent to be left to the sample, with estimated counts that no row order changes."""
        frequent = self.state.frequent
        if frequent is None or self.all_known:
            return Counts(pa.array([]), np.zeros(0, dtype=np.int64))
        chosen, estimates = frequent.heavy(len(self.table.sample.hashes))
        return Counts(whole(frequent.items.column(0)).take(chosen), estimates.astype(np.int64))

    @property
    def all_known(self) -> bool:
        """Whether `known` is the whole column."""
        return self.values is not None or self.table.sample.complete

    @lazy
    def text(self) -> TextValues:
        """`known.values`, for a text column."""
        return TextValues(self.known.values)

    @lazy
    def distinct(self) -> Distinct:
        """From the first pass. An estimate is the same for any order of the rows."""
        if self.values is not None:
            return Distinct(len(self.values))
        assert self.summary.sketch is not None
        estimate, margin = self.summary.sketch.estimate(), 3 * DistinctSketch.RELATIVE_ERROR
        count, low, high = (
            min(self.state.cells["presentes"], round(estimate * f)) for f in (1, 1 - margin, 1 + margin)
        )
        return Distinct(count, (low, high))

    @lazy
    def numbers(self) -> Numbers | None:
        """The summary of its quantities, if it has any."""
        parts = [self.summary.numbers[key] for key in self.inference.keys]
        return reduce(Numbers.merge, parts) if parts else None

    @lazy
    def known_quantities(self) -> tuple[np.ndarray, np.ndarray]:
        """The summarised quantities of `known`, and their counts."""
        floats = self.reading.of_values(self.text if self.is_text else self.known.values)
        kept = self.reading.summarised(floats)
        return floats[kept], self.known.counts[kept]

    @lazy
    def density(self) -> float | None:
        """For whole numbers, the share of the integers between its extremes that it holds."""
        if self.inference.type != "entero" or not self.numbers or not self.numbers.n:
            return None
        distinct = len(np.unique(self.known_quantities[0])) if self.is_text and self.all_known else self.distinct.count
        low, high = self.numbers.extremes
        return min(1.0, distinct / (high - low + 1))

    @property
    def is_numbering(self) -> bool:
        return self.distinct.count >= NUMBERING_DISTINCT and (self.density or 0) >= NUMBERING_DENSITY

    @property
    def may_be_unique(self) -> bool:
        """False once the first pass shows that some value repeats."""
        highest = self.distinct.bounds[1] if self.distinct.bounds else self.distinct.count
        return highest == self.present and self.known.counts.max(initial=0) <= 1

    def repeats(self) -> Steps[Groups]:
        """The exact count of its distinct values, and those that repeat. Past the cap, one exchange."""
        return self.once("repeats", self._repeats())

    def _repeats(self) -> Steps[Groups]:
        (groups,) = yield from ask(RepeatedValues(self.field, carry=self.table.exact))
        return groups

    def counted_distinct(self) -> Steps[Distinct]:
        """Exact if asked for, or if it may be a key and a pass is left; else the estimate."""
        if self.values is None and self.all_known:
            return Distinct(len(self.known))
        worth_it = self.table.exact or (self.present == self.applicable and self.may_be_unique)
        if self.values is None and ("repeats" in self._memo or (worth_it and self.table.passes_left > 0)):
            return Distinct((yield from self.repeats()).distinct)
        return self.distinct

    def commonest(self) -> Steps[Commonest]:
        """Frequent values with exact counts, and whether they are surely the commonest. None if unknown."""
        return self.once("commonest", self._commonest())

    def _commonest(self) -> Steps[Commonest]:
        if self.all_known:
            return self.known.commonest(COMMONEST_KEPT), True
        if self.table.exact:
            commonest = (yield from self.repeats()).commonest
            return None if commonest is None else (commonest, True)
        sampled = self.known.take(self.known.counts > 1).commonest(COMMONEST_KEPT).values
        nominees, frequent = sampled, self.state.frequent
        if frequent is not None:
            named = whole(frequent.items.column(0)).take(frequent.nominees(COMMONEST_KEPT))
            nominees = pc.unique(pa.concat_arrays([sampled, named]))
        if not len(nominees) or self.table.passes_left < 1:
            return None
        (tally,) = yield from ask(Frequencies(self.field, tuple(nominees.to_pylist())))
        # Below the floor, which values were named depends on row order, so only the sample's stay.
        kept = (np.arange(len(nominees)) < len(sampled)) | (tally["counts"] > (frequent.floor if frequent else 0))
        counted = Counts(nominees, tally["counts"]).take(kept).commonest(COMMONEST_KEPT)
        if not len(counted):
            return None
        return counted, bool(counted.counts[0] > min(self.most_unseen, self.present - counted.total))

    @property
    def most_unseen(self) -> int:
        """The most cells that a value left out of `commonest` for want of a nomination can have."""
        frequent = self.state.frequent
        if self.all_known or self.table.exact:
            return 0
        if frequent is None:
            return self.present
        return max(frequent.floor, self.state.unwatched)

    def percentiles(self) -> Steps[tuple[list[float], bool] | None]:
        """`PERCENTILES` fit to set a threshold, and whether they are exact; else they are the sample's."""
        return self.once("percentiles", self._percentiles())

    def _percentiles(self) -> Steps[tuple[list[float], bool] | None]:
        if self.numbers is None or not self.numbers.n:
            return None
        if self.table.exact and not self.all_known:
            return (yield from exact_quantiles(self.reading, self.numbers, PERCENTILES)), True
        floats, counts = self.known_quantities
        return (weighted_quantiles(floats, counts, PERCENTILES), self.all_known) if len(floats) else None

    def fences(self) -> Steps[tuple[float, float, bool] | None]:
        """Tukey's fences, and whether their quartiles are exact."""
        found = yield from self.percentiles()
        if found is None:
            return None
        (_, first, _, third, _), exact = found
        return first - TUKEY * (third - first), third + TUKEY * (third - first), exact

    def spread(self) -> Steps[Tally | None]:
        """The state of `Spread` around the mean and the fences; None if no pass is left for it."""
        return self.once("spread", self._spread())

    def _spread(self) -> Steps[Tally | None]:
        fences = yield from self.fences()
        if fences is None or self.numbers is None:
            return None
        task = Spread(self.reading, self.numbers.mean, *fences[:2])
        if self.all_known:
            return task.of_counts(*self.known_quantities)
        return (yield from ask(task))[0] if self.table.passes_left > 0 else None

    def variants(self, fold: Fold) -> Steps[Groups | None]:
        """Distinct values that are equal once folded; None if no pass is left to find them."""
        return self.once(fold, self._variants(fold))

    def _variants(self, fold: Fold) -> Steps[Groups | None]:
        gates = ("con_mayusculas", "con_minusculas") if fold == "minusculas" else ("no_nfc",)
        if not all(map(self.count, gates)):
            return _NO_GROUPS
        task = Variants(self.field, fold)
        if self.all_known:
            return task.reduce(task.keyed(self.known))
        if self.table.passes_left < 1:
            return None
        if fold == "nfc" or not (candidates := self._few_in_case_variants()):
            return (yield from ask(task))[0]
        trace = self.table.tracing(candidates)
        held = tuple(Field.of(self.table.layout.schema, index) for index in trace.columns if index != ROW)
        (found,) = yield from ask(FewVariants(candidates, trace, held))
        if self.table.can_locate and found.groups.repeating:
            rows = replace(candidates, groups=found.groups.hashes.tobytes())
            self.table.remember(rows, lambda: self.table.trace_of(trace, found.traced))
        groups: Groups = found.groups
        return groups

    def _few_in_case_variants(self) -> InVariants | None:
        """The cells that may differ from another in case alone, if the first pass shows that they are few."""
        task = self.table.lowered_forms.get(self.field)
        forms = task and self.table.states.get(task)
        if not isinstance(forms, Forms) or forms.hashes is None:
            return None
        candidates = InVariants(self.field, "minusculas", forms.hashes.tobytes())
        share = (self.known.counts @ candidates.of_values(self.known.values)) / max(1, self.known.total)
        are_few = share * self.present <= _MOVED_ROWS and share * self.count("bytes") <= _MOVED_BYTES
        return candidates if are_few else None
