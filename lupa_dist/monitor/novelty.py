"""Categories and formats that no comparable load had."""

from __future__ import annotations

from collections import Counter

import pyarrow as pa

from lupa_dist.messages import Text
from lupa_dist.monitor.baseline import Baseline
from lupa_dist.monitor.loads import Figures
from lupa_dist.monitor.measures import MOST_VALUES, NULL_SEGMENT
from lupa_dist.monitor.signals import Signal
from lupa_dist.monitor.volume import listed
from lupa_dist.profiling.expected import LEAST_PAST
from lupa_dist.text.normalise import Normalizacion

_LEAST_SHARE = 0.02
_GRAVE_SHARE = 0.5
_SAME_WORD = Normalizacion(puntuacion=True)


def novelty_signal(baseline: Baseline, now: Figures, column: str, tests: int) -> Signal | None:
    """A new category has a new format as often as not, so that is told only where no category is."""
    return _new_categories(baseline, now, column, tests) or _unseen(baseline, now, "formats", column, tests)


def _new_categories(baseline: Baseline, now: Figures, column: str, tests: int) -> Signal | None:
    past = [counts for each in baseline.healthy(column) if (counts := each.counts("values", column))]
    if len(past) < LEAST_PAST or ("values", column) not in now.sums:
        return None
    if (counts := now.counts("values", column)) is None:
        sentence = Text("vigilancia.demasiadas_categorias", columna=column, n=MOST_VALUES, usual=len(past[-1]))
        return Signal("categoria_nueva", "sospechoso", sentence, (column,)) if 2 * len(past[-1]) < MOST_VALUES else None
    known = sorted({value for each in past for value in each} | {NULL_SEGMENT})
    if not (new := sorted(set(counts).difference(known))):
        return None
    spellings = dict(zip(_SAME_WORD.apply(pa.array(known)).to_pylist(), known, strict=True))
    folded = dict(zip(new, _SAME_WORD.apply(pa.array(new)).to_pylist(), strict=True))
    respelt = {v: spellings[word] for v, word in folded.items() if word in spellings and any(map(str.isalpha, word))}
    # Where spellings already vary, one more is no news unless it takes over.
    if respelt and (len(spellings) == len(known) or any(old not in counts for old in respelt.values())):
        values = sorted(respelt, key=lambda value: -counts[value])
        rows, lost = sum(map(counts.__getitem__, values)), any(old not in counts for old in respelt.values())
        if lost or rows >= _LEAST_SHARE * now.rows:
            told = {"valores": listed(values), "antes": listed([respelt[value] for value in values]), "n": rows}
            sentence = Text("vigilancia.categoria_reescrita", columna=column, **told)
            severity = "error" if rows >= _LEAST_SHARE * now.rows else "sospechoso"
            return Signal(
                "categoria_reescrita", severity, sentence, (column,), rows / now.rows, 0, values=tuple(values)
            )
    # One value in each load is a label of the load, such as its month.
    if all(len(each) == 1 for each in (*past, counts)):
        return None
    return _unseen(baseline, now, "values", column, tests)


def _unseen(baseline: Baseline, now: Figures, kind: str, column: str, tests: int) -> Signal | None:
    """The past's share of novelties is that of the values which each load alone has, as Good and Turing estimate it."""
    counts = now.counts(kind, column)
    loads = Counter(value for each in baseline.healthy(column) for value in each.counts(kind, column) or ())
    new = Counter({value: n for value, n in (counts or {}).items() if value not in loads and value != NULL_SEGMENT})
    if new.total() < _LEAST_SHARE * now.rows:
        return None

    def alone(each: Figures) -> float | None:
        found = each.counts(kind, column)
        return None if found is None else sum(n for value, n in found.items() if loads[value] == 1)

    band = baseline.share(alone, lambda each: each.rows, now.rows, column, least=_LEAST_SHARE, tests=2 * tests)
    if band is None or (share := new.total() / now.rows) <= band.high:
        return None
    name, values = "categoria_nueva" if kind == "values" else "formato_nuevo", [v for v, _ in new.most_common()]
    usual = [
        value for value, _ in Counter(next(reversed(baseline.healthy(column))).counts(kind, column)).most_common(1)
    ]
    told = {"valores": listed(values), "n": new.total(), "filas": now.rows, "antes": listed(usual)}
    sentence = Text(f"vigilancia.{name if usual or kind == 'values' else 'no_numerico'}", columna=column, **told)
    severity = "error" if share >= _GRAVE_SHARE else "sospechoso"
    return Signal(
        name, severity, sentence, (column,), share, band.expected, values=tuple(values), limits=(0, band.high)
    )
