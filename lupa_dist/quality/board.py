"""The quality scorecard of a run, and its weighted index."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.messages import Language
from lupa_dist.quality import granularity as levels
from lupa_dist.quality.aggregation import at_least, check_function
from lupa_dist.quality.frameworks import Marco, built_in, coverage, framework
from lupa_dist.quality.kernels.outcomes import count_passing
from lupa_dist.quality.measurement import Medicion, Record, records
from lupa_dist.quality.words import say, weights_of
from lupa_dist.results.shown import Shown
from lupa_dist.results.tables import layout, table
from lupa_dist.tags import stored_as

COMPONENTS = layout(
    "componente dimension factor metrica objeto valor:real orientacion agregacion umbral:real universo "
    "metrica_instanciada entidad tipo_resultado id_medida estado motivo"
)
_UNIVERSES = ("celdas", "columnas", "conjuntos_de_columnas", "filas", "tablas", "conjuntos_de_tablas", "colecciones")
_UNIVERSE = dict(
    zip(
        levels.LEVELS,
        (*_UNIVERSES, "conjuntos_de_colecciones", "organizaciones", "conjuntos_de_organizaciones"),
        strict=True,
    )
)
_COUNTED = {"medida": "factores_medidos", "no_declarada": "sin_metrica_declarada", "no_aplica": "no_aplican"}


@stored_as("Tablero")
@dataclass(repr=False, eq=False)
class Tablero(Shown):
    """A value for each instance and object, with the factors that nothing measured."""

    componentes: pd.DataFrame
    cobertura: pd.DataFrame
    alcance: dict[str, Any]

    def __repr__(self) -> str:
        measured, total = self.alcance["factores_medidos"], self.alcance["factores_marco"]
        return f"<Tablero: {len(self.componentes)} components, {measured} of {total} factors measured>"


@dataclass(repr=False, eq=False)
class IndiceCalidad(Shown):
    """`valor` is None, with its `motivo`, unless weights were given and every weighted component has a value."""

    valor: float | None
    motivo: str | None
    cobertura: pd.DataFrame
    pesos: dict[str, float]
    pesos_internos: dict[str, float]
    componentes: pd.DataFrame
    dimensiones: pd.DataFrame
    invertidas: list[str]
    excluidas: list[str]
    advertencia_universos: str | None
    tablero: Tablero

    def __repr__(self) -> str:
        return f"<IndiceCalidad: {self.motivo if self.valor is None else format(self.valor, '.4g')}>"


def _setting(given: Any, measures: list[Record], option: str) -> list[Any]:
    names = [measure["metrica_instanciada"] for measure in measures]
    for name in given if isinstance(given, Mapping) else ():
        if name not in names:
            raise ErrorOpcion(f"Option {option!r}: no metric is called {name!r}. {did_you_mean(name, names)}")
    return [given.get(name) if isinstance(given, Mapping) else given for name in names]


def board(
    sources: Sequence[Medicion],
    functions: Any,
    thresholds: Any,
    marco: Marco | None,
    known: pd.DataFrame | None,
    language: Language,
) -> Tablero:
    """`known` is a coverage table, which tells what does not apply."""
    if len({source.id_medicion for source in sources}) > 1:
        raise ErrorOpcion("A scorecard shows one run. Give measurements with the same id_medicion.")
    pairs = [(source, measure) for source in sources for measure in records(source.medidas)]
    measures = [measure for _, measure in pairs]
    chosen = zip(_setting(functions, measures, "agregaciones"), _setting(thresholds, measures, "umbrales"), strict=True)
    rows, questions = [], []
    for number, ((source, measure), (function, threshold)) in enumerate(zip(pairs, chosen, strict=True), start=1):
        row = _component(measure) | {"componente": f"componente-{number:04d}"}
        if function is not None and measure["granularidad_detalle"]:
            check_function(function, threshold, measure)
            if function == "promedio_ponderado":
                raise ErrorOpcion("Option 'agregaciones': a scorecard takes no weights. Use agregar first.")
            row["agregacion"] = function
            if function == "ratio_umbral" and (cells := source.cells_of(measure)):
                row["umbral"] = threshold
                questions.append((row, cells, at_least(threshold)))
        rows.append(row)
    for (row, cells, _), count in zip(questions, count_passing([each[1:] for each in questions]), strict=True):
        row["valor"] = count / cells.tally.n
    return _with_coverage(rows, marco, known, language)


def _component(measure: Record) -> Record:
    level = measure["granularidad_detalle"] or measure["granularidad"]
    on_table = measure["granularidad"] == levels.TABLE or measure["atributo"] is None
    shown = {"objeto": "(tabla)" if on_table else measure["atributo"], "valor": measure["resultado"]}
    return measure | shown | {"universo": _UNIVERSE[level]}


def _with_coverage(rows: list[Record], marco: Marco | None, known: pd.DataFrame | None, language: Language) -> Tablero:
    declared = list(
        dict.fromkeys((row["dimension"], row["factor"]) for row in rows if row["dimension"] and row["factor"])
    )
    if marco is None:
        marco = built_in("agesic", language)
        if not set(declared) <= set(marco.pairs):
            factors = [{"dimension": dimension, "factor": factor} for dimension, factor in declared]
            marco = framework(say("cobertura.factores_medidos", language), factors, language)
    measured = {
        (row["dimension"], row["factor"]) for row in rows if row["valor"] is not None or row["estado"] == "suprimido"
    }
    states = coverage(marco, measured, (), language, profiled=False)
    for row in records(known[known["estado"] == "no_aplica"]) if known is not None else ():
        same = (states["dimension"] == row["dimension"]) & (states["factor"] == row["factor"])
        states.loc[same & (states["estado"] != "medida"), ["estado", "motivo"]] = ["no_aplica", row["motivo"]]
    counts = {_COUNTED.get(s, s): int((states["estado"] == s).sum()) for s in (*_COUNTED, "fuera_de_alcance")}
    return Tablero(table(rows, COMPONENTS), states, {"factores_marco": len(states), **counts, "idioma": language})


def _named_weights(given: Any, names: list[str], option: str) -> list[float]:
    if not isinstance(given, Mapping) or not set(names) <= set(given):
        raise ErrorOpcion(f"Option {option!r}: give a weight for each of {', '.join(names)}. There is no default.")
    return weights_of([given[name] for name in names], option)


def index(source: Tablero, weights: Any, inner: Mapping[str, float] | None) -> IndiceCalidad:
    language, everything = source.alcance["idioma"], records(source.componentes)
    kept = [r for r in everything if r["orientacion"] != "no_aplica" and r["tipo_resultado"] in ("booleano", "real")]
    kept = [row | {"dimension": row["dimension"] or "(sin dimension)"} for row in kept]
    reason = "sin_pesos" if weights is None else None if kept else "nada_que_combinar"
    dimensions: list[Record] = []
    if reason is None:
        names = list(dict.fromkeys(row["dimension"] for row in kept))
        outer = _named_weights(weights, names, "pesos")
        for option, given, valid in (
            ("pesos", weights, names),
            ("pesos_internos", inner, [r["componente"] for r in kept]),
        ):
            for name in set(given or ()) - set(valid):
                raise ErrorOpcion(f"Option {option!r}: {name!r} is not in the index. {did_you_mean(name, valid)}")
        dimensions = [_dimension(name, weight, kept, inner) for name, weight in zip(names, outer, strict=True)]
        reason = "componente_sin_valor" if any(row["aporte"] is None for row in dimensions) else None
    universes = sorted({row["universo"] for row in kept})
    return IndiceCalidad(
        valor=None if reason else math.fsum(row["aporte"] for row in dimensions),
        motivo=reason and say(f"indice.{reason}", language),
        cobertura=source.cobertura,
        pesos=dict(weights or {}),
        pesos_internos={row["componente"]: row["peso_interno"] for row in kept if "peso_interno" in row},
        componentes=table(kept, COMPONENTS | layout("valor_indice:real peso_interno:real")),
        dimensiones=table(dimensions, layout("dimension valor:real peso:real aporte:real")),
        invertidas=[row["componente"] for row in kept if row["orientacion"] == "defecto"],
        excluidas=sorted({row["componente"] for row in everything} - {row["componente"] for row in kept}),
        advertencia_universos=say("indice.universos", language, universos=universes) if len(universes) > 1 else None,
        tablero=source,
    )


def _dimension(name: str, weight: float, components: list[Record], inner: Mapping[str, float] | None) -> Record:
    own = [row for row in components if row["dimension"] == name]
    names = [row["componente"] for row in own]
    shares = (
        [1.0] if len(own) == 1 and names[0] not in (inner or {}) else _named_weights(inner, names, "pesos_internos")
    )
    for row, share in zip(own, shares, strict=True):
        inverted = row["orientacion"] == "defecto" and row["valor"] is not None
        row |= {"peso_interno": share, "valor_indice": 1 - row["valor"] if inverted else row["valor"]}
    weighted = [row for row in own if row["peso_interno"]]
    if any(row["valor"] is None for row in weighted):
        return {"dimension": name, "peso": weight, "aporte": None if weight else 0.0}
    value = math.fsum(row["valor_indice"] * row["peso_interno"] for row in weighted)
    return {"dimension": name, "valor": value, "peso": weight, "aporte": value * weight}
