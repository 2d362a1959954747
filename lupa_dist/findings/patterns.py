"""Values whose character pattern is rare in their column."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask, to_numpy
from lupa_dist.columns import Counts, Field
from lupa_dist.findings.common import examples_of, of_cells
from lupa_dist.findings.grammar import MOST_RARE, Grammar, grammar_of, is_prose
from lupa_dist.findings.registry import column_diagnostic
from lupa_dist.planner import Chunk, Scan, Steps, all_of, ask, both
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.disguised import disguised
from lupa_dist.profile.selectors import TextSelector
from lupa_dist.profile.statistics.shapes import known_shapes
from lupa_dist.profile.survey import text_of
from lupa_dist.results.draft import Finding, NotRun, Outcome
from lupa_dist.states.examples import Examples
from lupa_dist.states.tally import Tally
from lupa_dist.text.checks import flagged
from lupa_dist.text.dates import are_dates
from lupa_dist.text.patterns import shapes, shapes_expecting
from lupa_dist.text.values import TextValues

_NOMINATED = 50
_SHOWN = 6
_FIXED_WIDTH_SHARE = 0.98
_SHORTEST_CODE = 4
_MANY_LABELS = 10
_MOST_LABELS = 50
_RECURS, _WELL_USED = 3, 20
_OPEN_SHARE = 0.2
_LONE_AMONG = 100
_MANY_FORMS = 3
_OPEN_END = r"^[<>≤≥]=? ?\$?[0-9][0-9.,]*$|^\$?[0-9][0-9.,]* ?\+$"
_SAMPLE_MARGIN = 0.9
_LIKELY_SHARE = 0.7
_EXPECTED_FROM = 2000

_LOOSE = {
    "digits": (r"9[9+]*", "9"),
    "number": (r"[+-]?[.,]?9[9+]*(?:[.,]9[9+]*)*(?:[aA][+-]?9[9+]*)?", "9"),
    "words": (r"[Aa][Aa+]*(?:[ '’.,&/()_!?:¡¿+–-]+[Aa][Aa+]*)*[.)!?'+]*", "a"),
    "hours": (r"^9[9+]*:", "9:"),
    "email": (r"^[^@ ]+@[^@ ]+\.[^@ ]+$", "@"),
    "path": (r"^(?:a[a+]*:/)?/[^ ]*$", "/"),
}
"""What may vary freely within a pattern, and what stands for it."""


@dataclass(frozen=True, repr=False)
class Patterns:
    """The pattern of each of some values: `written[places]`, or else `written` itself."""

    written: pa.Array
    places: np.ndarray | None = None

    def each(self, of_written: np.ndarray) -> np.ndarray:
        return of_written if self.places is None else of_written.take(self.places)

    def under(self, mask: np.ndarray) -> pa.Array:
        return self.written.take(np.flatnonzero(mask) if self.places is None else self.places[mask])


@dataclass(frozen=True, repr=False)
class PatternStyle:
    """How the patterns of a column are taken. Cells that stand for a missing value have none."""

    field: Field
    case_sensitive: bool
    expand: bool
    absent: tuple[str, ...]
    likely: str | None = None
    """The pattern of most cells, if any. It affects speed alone."""

    def of_text(self, text: TextValues) -> Patterns:
        return text.get(self)

    def __call__(self, text: TextValues) -> Patterns:
        style = {"case_sensitive": self.case_sensitive, "expand": self.expand}
        if self.likely is None or len(text) < _EXPECTED_FROM:
            return Patterns(shapes(text, **style))
        return Patterns(*shapes_expecting(text, self.likely, **style))

    def filled(self, text: TextValues) -> np.ndarray:
        return np.asarray(~np.logical_or.reduce([text.nothing(), *(flagged(check, text) for check in self.absent)]))


@dataclass(frozen=True, repr=False)
class OddlyShaped(TextSelector):
    """Values that break the column's grammar, or whose pattern is no usual one, even allowing for what is `loose`."""

    style: PatternStyle
    usual: tuple[str, ...]
    loose: tuple[str, ...]
    grammar: Grammar
    is_free: bool
    """Whether the patterns vary by nature, so that a rare one shows nothing."""
    labels: tuple[str, ...] = ()
    """Values that recur as the column's others do."""
    lone: tuple[str, ...] = ()
    """Values seen once where the others recur. Their pattern counts even in a free column."""

    def of_text(self, text: TextValues) -> np.ndarray:
        if self.is_free and not self.usual and not self.lone:
            return self._broken(text, self._unlabelled(text, self.style.filled(text)))
        return self.of_patterns(text, self.style.of_text(text))

    def _unlabelled(self, text: TextValues, among: np.ndarray) -> np.ndarray:
        return among & ~text.where(among, lambda some: _among(some, self.labels)) if self.labels else among

    def _broken(self, text: TextValues, rare: np.ndarray) -> np.ndarray:
        return np.asarray(self.grammar.broken(text, rare) & self.style.filled(text))

    def of_patterns(self, text: TextValues, patterns: Patterns) -> np.ndarray:
        rare = self._unlabelled(text, ~patterns.each(_among(patterns.written, self.usual)) & self.style.filled(text))
        odd = rare & _among(text.array, self.lone) if self.is_free else rare.copy()
        if odd.any() and self.loose:
            encoded = patterns.under(odd).dictionary_encode()
            usual = self._outline(pa.array(self.usual, pa.string())).to_pylist()
            excused = _among(self._outline(encoded.dictionary), (*usual, *self._abridged()))
            odd[odd] = ~excused[to_numpy(encoded.indices)]
        if "date" in self.loose:
            odd &= ~text.trimmed.where(odd, lambda some: are_dates(TextValues(some)))
        return np.asarray(odd | self._broken(text, rare))

    def _abridged(self) -> list[str]:
        """The outlines of a phrase with less detail, that still has a number: `2016 (USA)`, of `1 May 2016 (USA)`."""
        if "words" not in self.loose:
            return []
        phrases = [each.split(" ") for each in self._outline(pa.array(self.usual, pa.string())).to_pylist()]
        ends = [part for words in phrases for at in range(1, len(words)) for part in (words[at:], words[:at])]
        return [
            " ".join(part).rstrip(",")
            for part in ends
            if "9" in "".join(part) and (len(part) > 1 or part[0].endswith(","))
        ]

    def _outline(self, patterns: pa.Array) -> pa.Array:
        for name in self.loose:
            patterns = pc.replace_substring_regex(patterns, *_LOOSE[name]) if name in _LOOSE else patterns
        return patterns


def _among(values: pa.Array, some: tuple[str, ...]) -> np.ndarray:
    return to_mask(pc.is_in(values, pa.array(some, pa.string()))) if some else np.zeros(len(values), dtype=bool)


@dataclass(frozen=True, repr=False)
class CountPatterns(Scan[Tally]):
    """The cells of each nominated pattern, and the odd ones."""

    odd: OddlyShaped
    nominees: tuple[str, ...]
    takes_loose = True

    def of(self, chunk: Chunk) -> Tally:
        text, table = text_of(chunk, self.odd.field), chunk.column(self.odd.field).distinct
        patterns = self.odd.style.of_text(text)
        nominated = pc.index_in(patterns.written, pa.array(self.nominees)).fill_null(len(self.nominees))
        places = patterns.each(to_numpy(nominated))
        counts = np.bincount(places, table.counts * self.odd.style.filled(text), len(self.nominees) + 1)
        return Tally({"counts": counts[:-1].astype(np.int64), **_found(table, patterns, self.odd.of_distinct(chunk))})


def _found(table: Counts, patterns: Patterns, odd: np.ndarray) -> dict[str, Examples]:
    if not odd.any():
        return {"values": Examples(), "patterns": Examples()}
    chosen = table.take(odd)
    found = {"values": chosen.values, "patterns": patterns.under(odd)}
    return {name: Examples.of(Counts.of(each, chosen.counts)) for name, each in found.items()}


def _style(column: ColumnFacts) -> PatternStyle:
    options = column.options
    return PatternStyle(column.field, options.distinguir_mayusculas, options.expandir, disguised(column).checks)


def pattern_counts(column: ColumnFacts) -> Counts:
    """The patterns of `column.known`, most frequent first, without the cells that stand for a missing value."""

    def count() -> Counts:
        cells = column.known.counts * _style(column).filled(column.text)
        table = Counts.of(known_shapes(column), cells)
        return table.take(table.counts > 0).commonest(len(table))

    return column.remember("pattern_counts", count)


@column_diagnostic("patron_raro", applies=lambda column: column.is_text and column.present > 0)
def rare_pattern(column: ColumnFacts) -> Steps[list[Outcome]]:
    """One pattern has half the values or more and others have under 5 % each, or values break the column's grammar.

    The grammar is what the column otherwise lacks: a digit inside a word, a number among words, a small letter among
    capitals, a stray symbol, another length of a code. Names, titles, free text and codes of many forms are judged by
    it alone. A label that recurs is forgiven, and so are the length of a number and the parts of an address.
    """
    field, options, filled = column.field, column.options, column.present - disguised(column).words.total
    known = pattern_counts(column)
    if not len(known):
        return []
    margin = 1 if column.all_known else _SAMPLE_MARGIN
    if known.counts[0] / known.total < options.umbral_patron_dominante * margin:
        return (yield from _by_grammar_alone(column, filled))
    total, rows = known.total, _odd(column, known, known.total)
    if column.all_known:
        patterns = Patterns(known_shapes(column))
        found = _found(column.known, patterns, rows.of_patterns(column.text, patterns))
    else:
        nominees = known.values[: max(_NOMINATED, len(rows.usual))]
        tally = yield from _counted(column, rows, tuple(nominees.to_pylist()))
        total, known = filled, Counts(nominees, tally["counts"]).commonest(len(nominees))
        if (settled := _odd(column, known, total)) != rows:
            rows = settled
            tally = yield from _counted(column, rows, rows.usual)
        found = tally.sums
    odd = found["values"]
    if (
        known.counts[0] / total < options.umbral_patron_dominante
        or odd.total > max(MOST_RARE, options.umbral_patron_raro) * total
    ):
        return (yield from _by_grammar_alone(column, filled)) if column.all_known else [_shapeless(field)]
    if not odd.total:
        return []
    usual = known.take(
        np.flatnonzero(known.counts / total >= options.umbral_patron_raro)[:_SHOWN] if rows.usual[1:] else np.arange(1)
    )
    finding = _finding(
        column, rows, odd, total, habituales=Examples.of(usual).shown(_SHOWN), raros=found["patterns"].shown(_SHOWN)
    )
    # A code of another length has the usual pattern, which would be no evidence.
    return [
        replace(finding, message="patron_raro.gramatica")
        if set(found["patterns"].values) & set(rows.usual)
        else finding
    ]


def _counted(column: ColumnFacts, rows: OddlyShaped, nominees: tuple[str, ...]) -> Steps[Tally]:
    """The same pass traces the rows, while their patterns are at hand."""
    tracing = all_of([column.table.trace(rows)] if column.table.can_locate else [])
    (tally,), _ = yield from both(ask(CountPatterns(rows, nominees)), tracing)
    return cast(Tally, tally)


def _shapeless(field: Field) -> NotRun:
    return NotRun.because("patron_raro.sin_dominante", "patron_raro", field, status="no_aplica")


def _by_grammar_alone(column: ColumnFacts, filled: int) -> Steps[list[Outcome]]:
    """Past the value cap, the rows are read only if the sample breaks it."""
    rows = OddlyShaped(column.field, _style(column), (), (), _grammar(column), True, _labels(column))
    if not rows.of_patterns(column.text, Patterns(known_shapes(column))).any():
        return [_shapeless(column.field)]
    odd = yield from examples_of(column, rows)
    return [replace(_finding(column, rows, odd, filled), message="patron_raro.gramatica")]


def _finding(column: ColumnFacts, rows: OddlyShaped, odd: Examples, total: int, **shown: object) -> Finding:
    finding = of_cells(
        column,
        "patron_raro",
        "sospechoso",
        odd.total,
        rows,
        suspects=rows,
        evaluated=total,
        ejemplos=odd.shown(3),
        **shown,
    )
    unread = column.inference.analysed - column.inference.compatible
    return (
        replace(finding, explained_by="tipo_declarado_distinto")
        if column.is_number and odd.total <= unread
        else finding
    )


def _grammar(column: ColumnFacts) -> Grammar:
    def learn() -> Grammar:
        patterns = pattern_counts(column)
        usual = patterns.take(patterns.counts >= column.options.umbral_patron_raro * patterns.total).values
        return grammar_of(column, _style(column).filled(column.text), ~to_mask(pc.is_in(known_shapes(column), usual)))

    return column.remember("grammar", learn)


def _odd(column: ColumnFacts, patterns: Counts, total: int) -> OddlyShaped:
    frequent = max(1, int(np.count_nonzero(patterns.counts / total >= column.options.umbral_patron_raro)))
    usual = patterns.values[:frequent].to_pylist()
    return column.remember(("odd", *usual), lambda: _unlike(column, usual))


def _unlike(column: ColumnFacts, usual: list[str]) -> OddlyShaped:
    loose, known = _looseness(column, usual), pattern_counts(column)
    likely = known.values[0].as_py() if known.counts[0] >= _LIKELY_SHARE * known.total else None
    return OddlyShaped(
        column.field,
        replace(_style(column), likely=likely),
        tuple(sorted(usual)),
        loose,
        _grammar(column),
        _is_free(column, usual, loose),
        _labels(column),
        _lone(column),
    )


def _labels(column: ColumnFacts) -> tuple[str, ...]:
    """Values with a letter that recur, in a column of few values or of recurring ones, and the open ends of a scale."""
    known, text = column.known, column.text
    if column.inference.type not in ("texto", "identificador"):
        return ()
    if len(known) <= _MOST_LABELS:
        chosen = text.matching(r"\p{L}", known.counts >= _RECURS) | text.matching(_OPEN_END, text.with_digit)
    else:
        typical = np.median(known.counts)
        chosen = text.matching(r"\p{L}", (known.counts >= typical) & (typical >= _WELL_USED))
    return tuple(known.take(chosen).values.to_pylist())


def _lone(column: ColumnFacts) -> tuple[str, ...]:
    """Where hardly any value is seen once, a new one with more than letters is not to be expected."""
    once = np.count_nonzero(column.known.counts == 1)
    is_closed = len(column.known) <= _MOST_LABELS and once < _RECURS and column.present >= _LONE_AMONG
    if not is_closed:
        return ()
    return tuple(column.known.take(column.text.matching(r"[^\p{L} ]", column.known.counts == 1)).values.to_pylist())


def _is_free(column: ColumnFacts, usual: list[str], loose: tuple[str, ...]) -> bool:
    """Words, paths and codes of many forms are. Numbers among the same few words, such as `12 oz`, are not."""
    if loose == ("digits",):
        return len({each.replace("9+", "9") for each in usual}) >= _MANY_FORMS
    if "words" not in loose:
        return "path" in loose
    if "9" not in usual[0]:
        return True
    own = column.known.take(_among(known_shapes(column), tuple(usual)))
    if is_prose(TextValues(own.values), own.counts):
        return True
    wordings = len(pc.unique(pc.replace_substring_regex(own.values, "[0-9]+", "")))
    return wordings > max(_MANY_LABELS, _OPEN_SHARE * len(own))


def _looseness(column: ColumnFacts, usual: list[str]) -> tuple[str, ...]:
    """What varies among the values of the usual patterns may vary in the others."""
    dominant = usual[0]
    if column.is_date:
        return ("date",)
    if "@" in dominant and " " not in dominant:
        return ("email",)
    own = to_mask(pc.is_in(known_shapes(column), pa.array(usual)))
    lengths, counts = column.text.lengths[own], column.known.counts[own]
    widths = np.bincount(np.minimum(lengths, 1000), counts)
    is_fixed = widths.max() >= _FIXED_WIDTH_SHARE * counts.sum()
    if 2 * column.count("numero_escrito") > column.present:
        is_code = (
            column.inference.type != "doble" and is_fixed and widths.argmax() >= _SHORTEST_CODE and "9" in dominant
        )
        return () if is_code and not column.is_numbering and not column.examples("unidad").total else ("number",)
    # A handful of labels shows no width to keep to, unless there is a number in them.
    if is_fixed and ("9" in dominant or len(lengths) >= _MANY_LABELS):
        return ("hours",) if dominant.startswith("9:") else ()
    if dominant.startswith("/") or "://" in dominant:
        return ("path",)
    is_code = "9" in dominant and " " not in dominant and "a" not in dominant
    return ("digits",) if is_code else ("number", "words")
