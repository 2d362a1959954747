"""Several spellings of one value."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import component_roots, to_numpy
from lupa_dist.columns import Counts
from lupa_dist.findings.code_lists import with_code_lists
from lupa_dist.findings.common import note, noted, outnumbered, personal_class
from lupa_dist.findings.misspelt_words import misspelt_words
from lupa_dist.findings.registry import column_diagnostic, table_diagnostic
from lupa_dist.messages import Text
from lupa_dist.planner import Steps, ask, both
from lupa_dist.profile.column_facts import ColumnFacts
from lupa_dist.profile.disguised import disguised
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.selectors import OneOf
from lupa_dist.profile.verify import Frequencies
from lupa_dist.results.draft import Finding, NotRun, Outcome, Trace
from lupa_dist.states.examples import Examples
from lupa_dist.text.checks import flagged
from lupa_dist.text.normalise import Normalisers
from lupa_dist.text.spellings import ALL_PAIRS_UP_TO, ANY_MARKS_UP_TO, LONG_NUMBER, Links, SpellingRules, link
from lupa_dist.text.values import TextValues

NEAR, EVEN, COVERAGE = "casi_duplicados_vocabulario", "variantes_equifrecuentes_vocabulario", "proximidad_vocabulario"

_GROUPS_SHOWN = 20
_RECURRING_SHARE = 0.2


@dataclass(frozen=True, repr=False)
class Vocabulary:
    spellings: Counts
    forms: np.ndarray
    """For each spelling, the number of its normalised form."""
    totals: np.ndarray
    """For each form, its cells."""
    links: Links

    @property
    def groups(self) -> np.ndarray:
        """For each spelling, the form that leads its group."""
        leaders = np.arange(len(self.totals))
        leaders[list(self.links.parents)] = list(self.links.parents.values())
        return np.asarray(leaders[self.forms])


@table_diagnostic(NEAR)
def merges_entry(facts: TableFacts) -> list[Outcome]:
    """`meta["normalizacion_fusiones"]` lists the columns in which normalising makes distinct values equal."""
    return [noted(facts, "normalizacion_fusiones")]


@column_diagnostic(NEAR, EVEN, applies=lambda column: column.is_text and column.distinct.count > 1)
def vocabulary(column: ColumnFacts) -> Steps[list[Outcome]]:
    """Spellings are equal once normalised, or one is a slip of a more frequent one, and their numbers agree.

    A slip is within Jaro-Winkler distance 0.10 and one edit per five characters. A prefix or an ending that makes
    another word is none, nor is a listed country, region or code. In a column with many clear slips less evidence is
    needed, and a code with a character added, dropped or moved counts too. So do slips of a word that many values
    share. With `variantes_equifrecuentes_vocabulario`, close spellings of about the same frequency are reported too.
    """
    options, field = column.options, column.field
    if not options.casi_duplicados_vocabulario:
        return [NotRun.because("vocabulario.apagado", COVERAGE, field)]
    if (column.is_number or column.is_date) and column.distinct.count > ALL_PAIRS_UP_TO and not _is_long_code(column):
        return []
    if (
        not column.all_known
        and column.known.counts[column.known.counts > 1].sum() < _RECURRING_SHARE * column.known.total
    ):
        return [NotRun.because("vocabulario.sin_repeticion", COVERAGE, field)]
    found = vocabulary_of(column)
    outcomes = _limits(column, found)
    if not column.all_known:
        outcomes.append(NotRun.because("vocabulario.muestra", COVERAGE, field))
        if not len(nominees := found.spellings.take(_shared(found.groups) | _shared(_even_groups(found)))):
            return outcomes
        (tally,) = yield from ask(Frequencies(field, tuple(nominees.values.to_pylist())))
        found = _read(column, Counts(nominees.values, tally["counts"]))
    if merged := len(found.forms) - len(found.totals):
        note(column, "normalizacion_fusiones", {"n_fusiones": merged, "sobre_muestra": not column.all_known})
    near, even = _finding(column, NEAR, found, found.groups), _finding(column, EVEN, found, _even_groups(found))
    if even and options.variantes_equifrecuentes_vocabulario:
        outcomes.append(replace(even, suspects={}))
    elif even:
        outcomes.append(NotRun.because("vocabulario.equifrecuentes", COVERAGE, field, n=even.parameters["grupos"]))
    if near:
        near.explained_by = _explanation(found)
        near.trace = yield from _variants_first(column, near)
        outcomes.append(near)
    elif found.links.had_close_pairs and not column.is_number and not (column.is_date and _is_uniform(column)):
        outcomes.append(
            Finding(NEAR, "ok", (field,), len(found.forms), 0, "valor_distinto", message="vocabulario.sin_grupos")
        )
    return outcomes + misspelt_words(column, NEAR, near.rows.values if near else ())


def vocabulary_of(column: ColumnFacts) -> Vocabulary:
    """That of `column.known`, without the values that stand for a missing one."""
    absent = [flagged(check, column.text) for check in disguised(column).checks]
    return _read(column, column.known.take(~np.logical_or.reduce(absent)) if absent else column.known)


def _is_long_code(column: ColumnFacts) -> bool:
    """Whole numbers that recur, most of one great length and some of another."""
    if column.inference.type != "entero" or column.distinct.count > min(ANY_MARKS_UP_TO, column.present / 2):
        return False
    widths = np.bincount(column.text.lengths, column.known.counts)
    return bool(widths.argmax() >= LONG_NUMBER and widths.max() < widths.sum() <= 2 * widths.max())


def _is_uniform(column: ColumnFacts) -> bool:
    return column.inference.dates is not None and column.inference.dates.different == 1


def _read(column: ColumnFacts, spellings: Counts) -> Vocabulary:
    options = column.options
    normalisers = column.table.remember("normalisers", lambda: Normalisers.parse(options.normalizar))
    normalised = normalisers.of(column.field.name).apply(spellings.values)
    table = Counts.of(normalised, spellings.counts).ordered()
    rules = SpellingRules(
        options.min_asimetria_vocabulario,
        options.max_proporcion_grupo_vocabulario,
        options.umbral_variante_rara_vocabulario,
        options.min_asimetria_vocabulario_corto,
        options.min_participacion_dominante_vocabulario_corto,
        options.max_asimetria_equifrecuente_vocabulario,
        options.variantes_equifrecuentes_vocabulario,
        options.max_trabajo_vocabulario,
        options.max_largo_valor_vocabulario,
        proper_names=personal_class(column) in ("nombre", "domicilio", "correo"),
    )
    links = Links()
    if not column.is_number or _is_long_code(column):
        links = with_code_lists(link(table.values, table.counts, rules), table)
    return Vocabulary(spellings, to_numpy(pc.index_in(normalised, table.values)), table.counts, links)


def _explanation(found: Vocabulary) -> str | None:
    """The finding that tells of all the groups, if they differ in nothing but padding or letter case."""
    groups, trimmed = len(np.unique(found.groups)), TextValues(found.spellings.values).trimmed.array
    if len(pc.unique(trimmed)) == groups:
        return "espacios_sobrantes"
    return "mayusculas_inconsistentes" if len(pc.unique(pc.utf8_lower(trimmed))) == groups else None


def _limits(column: ColumnFacts, found: Vocabulary) -> list[Outcome]:
    limits: list[Outcome] = []
    if found.links.uncompared:
        limits.append(NotRun.because("vocabulario.presupuesto", COVERAGE, column.field, n=found.links.uncompared))
    if found.links.crowded:
        limits.append(NotRun.because("vocabulario.denso", COVERAGE, column.field, status="no_aplica"))
    return limits


def _shared(groups: np.ndarray) -> np.ndarray:
    return np.asarray(np.bincount(groups)[groups] > 1) if len(groups) else np.zeros(0, dtype=bool)


def _even_groups(found: Vocabulary) -> np.ndarray:
    """For each spelling, its set of connected forms; a number of its own if it is in none."""
    pairs = [pair for pair in found.links.even if not found.links.parents.keys() & pair]
    alone = len(found.totals) + np.arange(len(found.forms))
    if not pairs:
        return alone
    labels = component_roots(len(found.totals), *np.array(pairs).T)
    return np.where(np.isin(found.forms, pairs), labels[found.forms], alone)


def _finding(column: ColumnFacts, kind: str, found: Vocabulary, groups: np.ndarray) -> Finding | None:
    shared = _shared(groups)
    if not shared.any():
        return None
    field, members, groups = column.field, found.spellings.take(shared), groups[shared]
    cells = np.bincount(groups, members.counts)
    largest = np.argsort(-cells, kind="stable")[: min(_GROUPS_SHOWN, np.count_nonzero(cells))]
    shown = [Text("comun.lista", elementos=Examples.of(members.take(groups == group)).shown()) for group in largest]
    rarer = members.take(outnumbered(pa.array(groups), members.counts))
    return Finding(
        kind,
        "sospechoso",
        (field,),
        len(found.forms) if column.all_known else None,
        len(members),
        "valor_distinto",
        {"grupos": int(np.count_nonzero(cells)), "filas": members.total, "ejemplos": shown},
        OneOf(field, tuple(members.values.to_pylist())),
        {field: OneOf(field, tuple(rarer.values.to_pylist()))},
        estimated=not column.all_known,
        trace_scope="comparacion_completa"
        if column.all_known and not found.links.uncompared
        else "comparacion_parcial",
    )


def _variants_first(column: ColumnFacts, finding: Finding) -> Steps[Trace | None]:
    """A trace is short, and the dominant spelling would fill it."""
    facts, rarer = column.table, finding.suspects[column.field]
    if not facts.can_locate or facts.passes_left < 1 or not column.field.per_row:
        return None
    rest = OneOf(column.field, tuple(sorted(set(finding.rows.values) - set(rarer.values))))
    first, second = yield from both(facts.trace(rarer), facts.trace(rest))

    def joined(one: list | None, other: list | None) -> list | None:
        return (
            None
            if one is None and other is None
            else [*(one or ()), *(other or ())][: facts.options.max_filas_hallazgo]
        )

    keys = first.keys and second.keys and {key: joined(first.keys[key], second.keys[key]) or [] for key in first.keys}
    return Trace(
        first.total + second.total,
        joined(first.positions, second.positions),
        joined(first.in_files, second.in_files),
        keys,
        joined(first.lines, second.lines),
        first.cells,
    )
