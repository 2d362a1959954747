"""Functional dependencies between single columns. The sample nominates; all rows decide."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from lupa_dist.columns import Field
from lupa_dist.columns.display import value_text
from lupa_dist.lazy import lazy
from lupa_dist.messages import Language, Text, Value
from lupa_dist.options import Options, Share
from lupa_dist.planner import Steps
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.relations.agreement import Agreement, CountAgreement, Outvoted, scatter
from lupa_dist.relations.ballots import Ballot
from lupa_dist.relations.cells import Cells, scalar_columns
from lupa_dist.relations.counting import may_be_luck
from lupa_dist.results.draft import NotRun

NAME = "dependencias_funcionales"
MAX_COUNTED = 400
"""Nominees counted over a table that is larger than its sample."""

_SCREENED_PAIRS = 2000
_OF_CHANCE = 0.5
_FEW_COPIES = 3
_LEAST_SURPLUS = 10
_SCATTERED = 0.45
_DIVERSE = 0.2
_LARGE_GROUPS = 8
_NOISE_IF_DIVERSE = 0.25
_NOISE_IN_LARGE_GROUPS = 0.1
_NOISE_WITH_SLIPS = 0.7
_OWN_SPELLINGS = 0.5


class DependencyOptions(Options):
    umbral: Share = 0.995
    max_columnas: PositiveInt = 100
    umbral_casi_constante: Share = 0.95
    umbral_casi_clave: Share = 0.8
    incluir_claves: bool = False
    min_observaciones: PositiveInt = 10
    max_ejemplos: NonNegativeInt = 5
    max_comparaciones: PositiveFloat = 200_000
    max_trabajo: PositiveFloat = 1e8

    @classmethod
    def of_profile(cls, given: ProfileOptions) -> DependencyOptions:
        return cls(
            umbral=given.umbral_dependencia,
            umbral_casi_clave=given.umbral_casi_clave_dependencia,
            max_columnas=given.max_columnas_dependencias,
            max_comparaciones=given.max_comparaciones_dependencias,
            max_trabajo=given.max_trabajo_dependencias,
        )


@dataclass(repr=False, eq=False)
class Dependency:
    determinant: ColumnFacts
    dependent: ColumnFacts
    chance: float
    """The share of sampled rows that guessing the commonest dependent value gets wrong."""
    noise: float
    """The share of violations up to which they may be taken for errors; 0 if none may."""
    counted: Agreement

    @property
    def fields(self) -> tuple[Field, Field]:
        return self.determinant.field, self.dependent.field

    @property
    def rate(self) -> float:
        """The violations, among the rows that could have disagreed."""
        return self.counted.violations / max(1, self.counted.surplus)

    @property
    def contrary_rate(self) -> float:
        """Likewise, without those that are slips of their group's value."""
        return self.rate * (1 - self.ballot.slip_share)

    @property
    def outvoted(self) -> Outvoted:
        return Outvoted(Cells.of(self.determinant), Cells.of(self.dependent), self.counted.outvoted.tobytes())

    @lazy
    def ballot(self) -> Ballot:
        return Ballot(self.determinant, self.dependent, self.dependent.table.sample.copies)

    def examples(self) -> list[Text]:
        x, y = self.fields
        return [
            Text(
                "dependencias.ejemplo",
                clave=Value(value_text(key, x)),
                usual=Text("comun.valor_y_filas", valor=Value(value_text(usual, y)), n=many),
                otro=Text("comun.valor_y_filas", valor=Value(value_text(other, y)), n=few),
            )
            for _, key, usual, many, other, few in self.counted.examples
        ]


@dataclass(repr=False)
class DependencySearch:
    options: DependencyOptions
    found: list[Dependency] = field(default_factory=list)
    """Every counted nominee, also those below the threshold."""
    dropped: dict[str, str] = field(default_factory=dict)
    """Why a column was no determinant."""
    gaps: list[NotRun] = field(default_factory=list)
    compared: int = 0

    def gap(self, cause: str, **parameters: object) -> None:
        self.gaps.append(NotRun.because(f"dependencias.{cause}", NAME, **parameters))

    def records(self, protection: Protection, language: Language) -> list[dict[str, Any]]:
        """Those that meet the threshold, best first."""
        records = []
        for each in sorted(self.found, key=lambda each: (-each.counted.compliance, -each.counted.rows)):
            counted, examples = each.counted, each.examples()
            if counted.compliance < self.options.umbral:
                continue
            key = "con_ejemplos" if examples else "sin_ejemplos" if counted.violations else "exacta"
            evidence = Text(f"dependencias.{key}", ejemplos=examples, n=counted.violations)
            records.append(
                {
                    "determinante": each.determinant.field.name,
                    "dependiente": each.dependent.field.name,
                    "cumplimiento": counted.compliance,
                    "n_evaluados": counted.rows,
                    "n_grupos": counted.groups,
                    "n_violaciones": counted.violations,
                    "exacta": not counted.violations,
                    "evidencia": protection.evidence(evidence, language, *each.fields),
                }
            )
        return records


def find_dependencies(facts: TableFacts, options: DependencyOptions, *, noisy: bool = False) -> Steps[DependencySearch]:
    """One pass, unless the sample is the whole table. With `noisy`, also those that errors may have spoilt."""
    search = DependencySearch(options)
    nominees = list(_DependencyNominator(facts, search, noisy).nominees()) if facts.rows and facts.columns else []
    if len(nominees) > MAX_COUNTED and not facts.sample.complete:
        search.gap("nominadas", n=len(nominees) - MAX_COUNTED, limite=MAX_COUNTED)
        nominees = nominees[:MAX_COUNTED]
    tasks = [
        CountAgreement(Cells.of(x), Cells.of(y), options.max_ejemplos if x.all_known else 0) for x, y, *_ in nominees
    ]
    states = yield from facts.measure(*tasks)
    counted = (Dependency(*nominee, state) for nominee, state in zip(nominees, states, strict=True))
    search.found = [each for each in counted if each.counted.rows >= options.min_observaciones]
    return search


class _DependencyNominator:
    def __init__(self, facts: TableFacts, search: DependencySearch, noisy: bool) -> None:
        self.facts, self.search, self.options, self.noisy = facts, search, search.options, noisy
        columns = scalar_columns(facts)
        if len(columns) > self.options.max_columnas:
            search.gap("columnas", n=len(columns) - self.options.max_columnas, limite=self.options.max_columnas)
        self.columns = columns[: self.options.max_columnas]
        self.dependents = [column for column in self.columns if column.distinct.count > 1]
        copies = facts.sample.copies
        # A row loaded twice is no evidence, but in a narrow table most rows are rightly copies.
        self.weights = copies if len(copies) and copies.mean() > _FEW_COPIES else None

    def codes(self, column: ColumnFacts) -> np.ndarray:
        return Cells.of(column).codes(self.facts.sample_chunk)

    def nominees(self) -> Iterator[tuple[ColumnFacts, ColumnFacts, float, float]]:
        options, search = self.options, self.search
        reasons = {column: self._unfit(column) for column in self.columns}
        search.dropped = {column.field.name: reason for column, reason in reasons.items() if reason}
        pairs = {x: [y for y in self.dependents if y is not x] for x, reason in reasons.items() if not reason}
        total = sum(map(len, pairs.values()))
        budget = int(min(total, options.max_comparaciones, options.max_trabajo / max(1, len(self.facts.sample.copies))))
        if total > budget:
            search.gap("trabajo", n=total - budget, total=total)
        sparse = []
        for x, dependents in pairs.items():
            dependents = dependents[: budget - search.compared]
            search.compared += len(dependents)
            above, below = self._neighbours(x)
            if len(above) < _LEAST_SURPLUS and not self.facts.sample.complete and self.weights is None:
                sparse.append(x.field.name)
                continue
            for y in dependents:
                if self._screened(x, y, above, below) and (judged := self._judged(x, y, budget)):
                    yield x, y, *judged
        if sparse:
            search.gap("dispersas", columnas=sparse)

    def _unfit(self, column: ColumnFacts) -> str | None:
        if column.present < self.options.min_observaciones:
            return "soporte_insuficiente"
        if column.distinct.count >= self.options.umbral_casi_clave * column.present:
            return None if self.options.incluir_claves else "casi_clave"
        known = column.known
        return (
            "casi_constante"
            if known.counts.max(initial=0) >= self.options.umbral_casi_constante * known.total
            else None
        )

    def _neighbours(self, x: ColumnFacts) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of sampled rows with the same value, spread over all values."""
        codes = self.codes(x)
        order = np.argsort(codes.astype(np.int16) if codes.max(initial=0) < 2**15 else codes, kind="stable")
        ordered = codes[order]
        same = np.flatnonzero((ordered[1:] == ordered[:-1]) & (ordered[1:] >= 0))
        same = same[:: len(same) // _SCREENED_PAIRS + 1]
        return order[same], order[same + 1]

    def _noise(self, x: ColumnFacts, chance: float) -> float:
        """A minority is weak evidence in a small group, unless the dependent has too many values to agree by luck."""
        if not self.noisy:
            return 0.0
        if 1 - chance <= _DIVERSE:
            return _NOISE_IF_DIVERSE
        return _NOISE_IN_LARGE_GROUPS if x.present >= _LARGE_GROUPS * x.distinct.count else 1 - self.options.umbral

    def _screened(self, x: ColumnFacts, y: ColumnFacts, above: np.ndarray, below: np.ndarray) -> bool:
        """False for the many pairs that a glance rules out."""
        allowed = max(1 - self.options.umbral, _OWN_SPELLINGS if self.noisy else 0)
        if y.distinct.count > 1.1 * x.distinct.count + allowed * x.present + self.facts.rows - x.present:
            return False
        if self.weights is not None:
            return True
        codes = self.codes(y)
        one, other = codes[above], codes[below]
        if not (both := (one | other) >= 0).all():
            one, other = one[both], other[both]
        differing = np.count_nonzero(one != other)
        if not differing or self.options.incluir_claves:
            return True
        turn = len(other) // 2 + 1
        turned = np.concatenate([other[-turn:], other[:-turn]])
        by_chance = np.count_nonzero(one != turned) + np.count_nonzero(one != other[::-1])
        return bool(differing <= 0.5 * by_chance - math.sqrt(by_chance) or differing < _LEAST_SURPLUS)

    def _judged(self, x: ColumnFacts, y: ColumnFacts, comparisons: int) -> tuple[float, float] | None:
        """The chance and the noise of a pair that the sample cannot put down to luck."""
        ballot = Ballot(x, y, self.weights)
        values, counts, votes = ballot.values, ballot.counts, ballot.votes
        if not len(counts):
            return None
        rows, sizes = int(counts.sum()), votes.sizes
        violations, surplus = rows - int(votes.tops.sum()), rows - len(sizes)
        chance = 1 - float(np.bincount(values, counts).max()) / rows
        tolerated = 1 - self.options.umbral
        if x.distinct.count >= self.options.umbral_casi_clave * x.present:
            return (chance, 0.0) if violations <= tolerated * rows + 1e-9 else None
        if not surplus or violations > (_NOISE_WITH_SLIPS if self.noisy else _OF_CHANCE) * chance * surplus:
            return None
        if may_be_luck(violations, surplus, chance, comparisons):
            return None
        # A slip of the group's value does not speak against the dependency.
        contrary = violations - (int(counts[ballot.slips].sum()) if self.noisy and violations else 0)
        if contrary > _OF_CHANCE * chance * surplus:
            return None
        noise = self._noise(x, chance)
        # In a thin sample most groups show one row, which cannot disagree.
        informative = rows if self.facts.sample.complete else min(rows, 2 * surplus)
        if violations <= tolerated * informative + 2 * math.sqrt(tolerated * informative) + 1:
            return chance, noise
        # Counting is costly for many small groups, so a sample that barely sees them must show more.
        expected = surplus * (noise if 2 * surplus > len(sizes) or self.facts.sample.complete else noise / 4)
        if contrary > expected + 2 * math.sqrt(expected) + 1:
            return None
        split = int(np.count_nonzero(sizes > votes.tops))
        return (chance, noise) if scatter(violations, split, sizes, np.ones(len(sizes))) >= _SCATTERED else None
