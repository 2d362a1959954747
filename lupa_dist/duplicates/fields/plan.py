"""From a first pass over the table to its fields, their weights and the candidate keys."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lupa_dist.arrays import from_polars, run_starts
from lupa_dist.columns import Field, Kind
from lupa_dist.columns.hashing import among, mix
from lupa_dist.duplicates.fields import keys as key_choice
from lupa_dist.duplicates.fields.keys import FieldBands, Key, Piece, Pieces
from lupa_dist.duplicates.fields.kinds import As, Compared, is_informative, kind_of, with_parts
from lupa_dist.duplicates.fields.learning import Training, learn
from lupa_dist.duplicates.fields.matcher import FieldMatcher
from lupa_dist.duplicates.fields.records import Records, hashes_of
from lupa_dist.duplicates.fields.subject import FieldSubject, canonical_cells
from lupa_dist.duplicates.fields.weights import odds_at
from lupa_dist.duplicates.options import MatchOptions
from lupa_dist.duplicates.subject import Subject
from lupa_dist.duplicates.survey import SAMPLE_VALUES
from lupa_dist.planner import Chunk, Planner, Scan
from lupa_dist.planner.readings import CountForms
from lupa_dist.privacy.names import hint_of
from lupa_dist.profile.layout import labels
from lupa_dist.profile.survey import SampleRows
from lupa_dist.text.column_reading import decide
from lupa_dist.text.normalise import Normalisers

_IDENTITY = ("nombre", "fecha_nacimiento", "documento_identidad")
_OWNED = ("correo", "documento_identidad")
_TRAINING_PAIRS = 200_000
_STRATUM_BITS = 6
_SAMPLE_BYTES = 64 << 20
_THIN_SAMPLE = 0.05
_MATCHES = 20_000
_ANCHORS = 5000
_PAIRS_A_VALUE = 20
_LEAST_BUDGET = 5e6
_PROBED_SHARE = 0.02
_ALL_PROBED = 5000


@dataclass(frozen=True, repr=False)
class FieldSample:
    """Some fields, in the order of their names, with a sample of their rows."""

    compared: list[Compared]
    chunk: Chunk
    share: float

    @classmethod
    def read(cls, planner: Planner, fields: Sequence[Field], normalisers: Normalisers) -> FieldSample:
        """It takes one pass."""
        fields = sorted(fields, key=lambda each: each.name)
        task = SampleRows.of_fields(fields, SAMPLE_VALUES, _SAMPLE_BYTES)
        texts = [each for each in fields if each.kind is Kind.TEXT]
        sample, *forms = planner.measure(task, *map(CountForms, texts))
        readings = {each: decide(found.sums, each.notation) for each, found in zip(texts, forms, strict=True)}
        chunk, plain = (
            Chunk(sample.rows, task.kept),
            (Compared(replace(f, reading=readings.get(f)), normalisers.of(f.name)) for f in fields),
        )
        compared = [replace(each, kind=kind_of(each, canonical_cells(chunk, each))) for each in plain]
        return cls(compared, chunk, 1.0 if sample.complete else float(sample.hashes.max()) / 2**64)

    @property
    def longest(self) -> int:
        lengths = (canonical_cells(self.chunk, each).str.len_chars().to_numpy() for each in self.compared)
        return max(int(each.max(initial=0)) for each in lengths)

    def informative(self) -> FieldSample:
        """With no row, nothing tells against any field."""
        if not len(self.chunk):
            return self
        kept = [each for each in self.compared if is_informative(each, canonical_cells(self.chunk, each))]
        return replace(self, compared=kept)


@dataclass(frozen=True, repr=False)
class FieldPlan:
    subject: FieldSubject
    matcher: FieldMatcher
    bands: FieldBands

    @classmethod
    def learned(cls, sample: FieldSample, subject: Subject, planner: Planner, options: MatchOptions) -> FieldPlan:
        compared = with_parts(sample.compared, [canonical_cells(sample.chunk, each) for each in sample.compared])
        own = FieldSubject(**vars(subject), compared=tuple(compared))
        kinds = tuple(each.kind for each in compared)
        texts = _in_hash_order(own.texts(sample.chunk))
        size, values = len(texts), len(texts) / sample.share
        pieces = Pieces(Records(from_polars(texts), kinds))
        rates = pieces.rates(size)
        loose = key_choice.training_keys(pieces, rates, size)
        anchors, scale = size, 1 / sample.share**2
        if sample.share < _THIN_SAMPLE and loose:
            # Hardly any two sampled records match, so the neighbours of some of them are fetched from the table.
            strict = [key for key in loose if pieces.pairs(key, size) * 2 / size / sample.share <= _PAIRS_A_VALUE]
            wanted = [pieces.of(key)[:_ANCHORS] for key in strict]
            (found,) = planner.measure(FindNeighbours(own, kinds, tuple(strict), wanted))
            texts = pl.concat([texts, found.texts.filter(~found.texts.is_in(texts.implode()))])
            pieces, loose = Pieces(Records(from_polars(texts), kinds)), strict
            anchors, scale = _ANCHORS, values / (2 * _ANCHORS)
        a, b, counts = _training_pairs(pieces, loose, rates, anchors)
        hints = [hint.kind if (hint := hint_of(each.field.name)) else None for each in compared]
        personal = np.array([hint in _IDENTITY for hint in hints])
        owned = [hint in _OWNED and kind == "codigo" for hint, kind in zip(hints, kinds, strict=True)]
        weights, odds = learn(Training(pieces.records, a, b, counts, scale, values, size), personal, owned)
        least = odds_at(options.threshold)
        budget = min(options.presupuesto_pares, max(_LEAST_BUDGET, _PAIRS_A_VALUE * values))
        totals = np.cumsum(counts * (odds >= least))
        drawn = (
            np.searchsorted(totals, np.linspace(0.5, totals[-1] - 0.5, int(min(totals[-1], _MATCHES)))) if len(a) else a
        )
        keys = key_choice.covering_keys(pieces, rates, (a[drawn], b[drawn]), size, values, budget)
        if not weights.is_learned or not keys:
            keys = list(dict.fromkeys([*keys, *key_choice.affordable(pieces, loose, rates, size, values, budget)]))[
                : key_choice.MOST_KEYS
            ]
        ranked = sorted(rates, key=rates.__getitem__)
        probed = tuple(
            p for p, total in zip(ranked, np.cumsum([rates[p] for p in ranked]), strict=True) if total <= _PROBED_SHARE
        )
        names = tuple(labels(each.field.name for each in compared))
        matcher = FieldMatcher(weights, names, options.threshold, probed if values > _ALL_PROBED and probed else None)
        return cls(replace(own, weights=weights, least_odds=least), matcher, FieldBands(kinds, keys))


def _in_hash_order(texts: pl.Series) -> pl.Series:
    distinct = texts.unique()
    return distinct.gather(np.argsort(hashes_of(from_polars(distinct))))


def _training_pairs(pieces: Pieces, keys: list[Key], rates: dict[Piece, float], anchors: int) -> tuple[np.ndarray, ...]:
    """Pairs that share a key and have an end among the anchors, and how many each stands for; of a small table, all.

    Pairs are thinned by how much they agree, so that the few matches are not lost among the rest.
    """
    size = len(pieces.records)
    if size * (size - 1) // 2 <= _TRAINING_PAIRS // 10:
        a, b = np.triu_indices(size, 1)
        return a, b, np.ones(len(a))
    codes = [(a * size + b)[a < anchors] for key in keys for a, b in pieces.sharing(key)]
    every = np.sort(np.concatenate([np.zeros(0, np.int64), *codes]))
    starts = run_starts(every)
    pairs, shared = every[starts], np.diff(starts, append=len(every))
    (a, b), bits = np.divmod(pairs, size), np.minimum(shared - 1, 3).astype(np.float32) * _STRATUM_BITS
    for piece in (piece for piece in rates if piece[1] == "valor"):
        own = pieces[piece].astype(np.uint32)
        bits += np.float32(-np.log2(rates[piece])) * ((left := own[a]) == own[b]) * (left > 0)
    strata = (bits // _STRATUM_BITS).astype(np.int64)
    sizes = np.bincount(strata, minlength=1)
    shares = np.minimum(1, _TRAINING_PAIRS / max(1, int(np.count_nonzero(sizes))) / np.maximum(sizes, 1))[strata]
    kept = mix(pairs) / 2**64 <= shares
    return a[kept], b[kept], 1 / shares[kept]


@dataclass(frozen=True, repr=False)
class Neighbours:
    texts: pl.Series

    def merge(self, other: Neighbours) -> Neighbours:
        return Neighbours(_in_hash_order(pl.concat([self.texts, other.texts])).head(5 * SAMPLE_VALUES))


@dataclass(frozen=True, eq=False)
class FindNeighbours(Scan[Neighbours]):
    """The records that have one of the wanted hashes of some key."""

    subject: FieldSubject
    kinds: tuple[As, ...]
    keys: tuple[Key, ...]
    wanted: list[np.ndarray]

    def of(self, chunk: Chunk) -> Neighbours:
        texts = self.subject.texts(chunk)
        pieces, found = Pieces(Records(from_polars(texts), self.kinds)), np.zeros(len(texts), bool)
        for key, hashes in zip(self.keys, self.wanted, strict=True):
            found |= among(pieces.of(key), hashes[hashes > 0])
        return Neighbours(texts.head(0)).merge(Neighbours(texts.filter(found)))
