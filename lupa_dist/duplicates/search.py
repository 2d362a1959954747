"""The plan of a duplicate search: the distinct values, the strategy and the forecast of candidate pairs."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from lupa_dist.duplicates.choice import Choice, OverBudget, check_length
from lupa_dist.duplicates.components import rounds_for
from lupa_dist.duplicates.forecast import candidate_share
from lupa_dist.duplicates.links import Linker
from lupa_dist.duplicates.options import MatchOptions
from lupa_dist.duplicates.scheme import Scheme
from lupa_dist.duplicates.sieve import Sieve
from lupa_dist.duplicates.subject import Subject
from lupa_dist.duplicates.survey import BadKeys, Blocks, Census, ChecksumRows, CountValues
from lupa_dist.engine import Table
from lupa_dist.errors import ErrorOpcion
from lupa_dist.planner import Planner, Scope, Steps, Task, ask, both, done

MOST_LISTED = 5_000_000

_ALL_PAIRS_BY_FIELD = 2_000_000


@dataclass(frozen=True, repr=False)
class Population:
    """The values that a subject reads, and the pairs that blocking leaves among them."""

    subject: Subject
    census: Census
    blocks: int
    value_pairs: int
    row_pairs: int


class Search:
    """A plan for one table. With `named`, every row must have a name of its own, as per-row output needs.

    `alongside` shares the first pass, and its result is kept under that name.
    """

    def __init__(
        self,
        planner: Planner,
        choice: Choice,
        *,
        named: bool = False,
        alongside: Steps[Any] | None = None,
    ) -> None:
        subject, options = choice.subject, choice.options
        self.planner, self.options, self.by_field = planner, options, choice.by_field
        self.listed = int(min(options.max_resultados, MOST_LISTED))
        if named and not (subject.key or subject.ordered):
            raise ErrorOpcion("This input has no row order, so its rows have no positions. Name them with clave=.")
        tasks: list[Task] = [CountValues(subject, self.listed), ChecksumRows(subject)]
        tasks += [BadKeys(subject)] if named and subject.key else []
        (census, self.extent, *keys), self.alongside = planner.run(both(ask(*tasks), alongside or done(None)))
        check_length(self.extent.longest, subject, options)
        if keys and (bad := keys[0]["rows"]):
            raise ErrorOpcion(
                f"Option 'clave': it is null or repeated in {bad:,} rows, so it cannot name every row. "
                "Give a key that is unique."
            )
        self.whole = self._population(subject, census)
        wanted = min(census.values, options.muestra)
        share = (wanted / max(1, census.values)) ** 2
        all_pairs_fit = self.whole.value_pairs * share <= options.max_pares
        capped = options.max_pares < MatchOptions.model_fields["max_pares"].default
        is_many = not all_pairs_fit or bool(self.by_field and self.whole.value_pairs * share > _ALL_PAIRS_BY_FIELD)
        self.lsh = options.estrategia == "lsh" or (options.estrategia == "auto" and is_many and not capped)
        if not (self.lsh or all_pairs_fit):
            wanted = min(wanted, census.values * math.sqrt(options.max_pares / self.whole.value_pairs))
        self.taken = self.whole if wanted >= census.values else self._sampled(max(1, int(wanted)))
        self._fit()

    def _fit(self) -> None:
        options, sample, values = self.options, self.taken.census.sample, self.taken.census.values
        # A scheme looks tidier on the sample that it was fitted to than on the table, so the forecast gets its own.
        half = len(sample) // 2
        fitting, checking = (sample[:half], sample[half:]) if self.lsh and len(sample) < values else (sample, sample)
        scheme = Scheme.fitted(
            fitting, values, options, lsh=self.lsh, keys=self.by_field.bands if self.by_field else None
        )
        if self.by_field:
            self.linker = Linker(scheme, self.by_field.matcher)
        else:
            texts = sample["text"].to_numpy()
            self.linker = Linker(scheme, Sieve.fitted(texts, options.distance, options.threshold, options.bloque))
        self.forecast, self.examined = self.taken.value_pairs, 0
        if self.lsh:
            share, self.examined = candidate_share(scheme, checking, options.lsh_muestra_estimacion)
            self.forecast = round(share * math.comb(values, 2))

    def _population(self, subject: Subject, census: Census) -> Population:
        if not subject.block:
            return Population(subject, census, 1, math.comb(census.values, 2), math.comb(census.rows, 2))
        return Population(subject, census, **self.measure(subject.values(self.planner.table), Blocks())[0].sums)

    def _sampled(self, size: int) -> Population:
        census = self.whole.census
        cut = int(census.lots[size - 1]) if size <= len(census.lots) else size * 2**64 // census.values
        subject = replace(self.whole.subject, cut=cut)
        return self._population(subject, *self.planner.measure(CountValues(subject, self.listed)))

    def measure(self, derived: Table, *tasks: Task) -> list[Any]:
        """Tasks on a table derived from the input. It counts as a pass."""
        planner, progress = self.planner, self.planner.progress
        planner.passes += 1
        return Planner(derived, Scope(), progress and (lambda _: progress(planner.passes))).measure(*tasks)

    def check_budget(self) -> None:
        if self.forecast > self.options.presupuesto_pares:
            raise OverBudget("presupuesto", previstos=self.forecast, tope=int(self.options.presupuesto_pares))

    @property
    def strategy(self) -> str:
        if self.lsh:
            return "claves" if self.by_field else "lsh"
        return "teselas" if self.taken is self.whole else "muestra"

    @property
    def rounds(self) -> int:
        """Of bringing links together, to close the groups."""
        return rounds_for(self.forecast if self.by_field else min(self.forecast, 4 * self.taken.census.values))

    @property
    def subject(self) -> Subject:
        """The rows that are compared, under their final names."""
        return replace(self.taken.subject, positions=self.planner.positions)

    @property
    def heavy(self) -> pl.DataFrame:
        """The `id` and the `first` name of the values that are on very many rows."""
        return self.named(self.taken.census.heavy)

    def named(self, values: pl.DataFrame) -> pl.DataFrame:
        """Values of the census, under the final name of their `first` row."""
        if self.subject.by_position:
            return values.with_columns(first=self.planner.positions.in_table(values["first"].to_numpy()))
        return values

    def values(self) -> Table:
        return self.subject.values(self.planner.table)

    def links(self, batch: int = 0, batches: int = 1, *, details: bool = True) -> Table:
        linker = self.linker
        if self.by_field and not details:
            linker = replace(linker, sieve=replace(self.by_field.matcher, explains=False))
        return linker.links(self.values(), batch, batches)
