"""Rules on measures, and profiles of rules."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from lupa_dist.arrays import to_mask
from lupa_dist.errors import ErrorOpcion
from lupa_dist.predicates import Predicate
from lupa_dist.quality.kernels.sheets import Test
from lupa_dist.quality.short_rules import ERROR, ShortRule
from lupa_dist.quality.words import a_name, a_share, no_repeats, one_of

MATURITY = {"Basico": 0.5, "Intermedio": 0.7, "Avanzado": 0.9}
NO_DEFECT = {"conformidad": "resultado >= 1", "defecto": "resultado <= 0", "no_aplica": "resultado IS NOT NULL"}
"""By orientation, the condition of a metric that states none."""

_ORIENTED = "CASE WHEN orientacion = 'defecto' THEN round(1 - resultado, 12) ELSE resultado END > umbral"


@dataclass(frozen=True, eq=False)
class ReglaEvaluacion:
    """A condition on measures: SQL over `resultado`, `orientacion` and the `umbrales`, or a function of them."""

    nombre: str
    condicion: str | Callable[..., Any]
    metricas: tuple[str, ...] | None = None
    proporcion_minima: float | None = None
    desenlace: str | None = None
    umbrales: Mapping[str, Any] = field(default_factory=dict)
    sobre: str = "medidas"
    """`medidas` judges each cell or row; `resumen`, the one value that sums up an instance."""
    solo_orientadas: bool = False
    """Leave out the metrics for which neither high nor low is good."""
    short: ShortRule | None = None
    """The short rule that it stands for, whose tolerance and severity decide the verdict."""

    @property
    def severidad(self) -> str:
        return self.short.severity if self.short else ERROR

    def __post_init__(self) -> None:
        a_name(self.nombre, "nombre")
        one_of(self.sobre, ("medidas", "resumen"), "sobre")
        if self.desenlace is not None:
            one_of(self.desenlace, ["suprimir"], "desenlace")
        if self.proporcion_minima is not None:
            a_share(self.proporcion_minima, "proporcion_minima")
        names = self.umbrales if isinstance(self.umbrales, Mapping) else [None]
        if not all(isinstance(name, str) and name not in ("resultado", "orientacion") for name in names):
            raise ErrorOpcion("Option 'umbrales': map names, other than 'resultado' and 'orientacion', to values.")
        if callable(self.condicion):
            self._keywords("")
        elif self.short is None:
            self.test("conformidad")

    def _keywords(self, orientation: str) -> dict[str, Any]:
        assert callable(self.condicion)
        signature = inspect.signature(self.condicion)
        keywords = {**self.umbrales, **({"orientacion": orientation} if "orientacion" in signature.parameters else {})}
        try:
            signature.bind(None, **keywords)
        except TypeError as error:
            raise ErrorOpcion(f"Rule {self.nombre!r}: the function does not fit its 'umbrales': {error}.") from None
        return keywords

    def test(self, orientation: str) -> Test:
        """The condition for measures of this orientation."""
        if callable(self.condicion):
            return partial(_by_function, self.nombre, partial(self.condicion, **self._keywords(orientation)))
        try:
            constants = pa.table(
                {name: [value] for name, value in {"orientacion": orientation, **self.umbrales}.items()}
            )
        except (pa.ArrowException, OverflowError):
            raise ErrorOpcion(f"Rule {self.nombre!r}: a threshold must be a number or a text.") from None
        schema = constants.schema.insert(0, pa.field("resultado", pa.float64()))
        return partial(_by_sql, Predicate.parse(self.condicion, schema, f"Rule {self.nombre!r}, condicion"), constants)

    def __repr__(self) -> str:
        return f"ReglaEvaluacion({self.nombre!r})"


def _by_sql(predicate: Predicate, constants: pa.Table, results: np.ndarray) -> np.ndarray:
    rows = constants.take(np.zeros(len(results), dtype=np.int64)).add_column(0, "resultado", [results])
    return to_mask(predicate.evaluate(rows.select(predicate.columns)))


def _by_function(name: str, condition: Callable[[Any], Any], results: np.ndarray) -> np.ndarray:
    verdicts = np.asarray(condition(results))
    if verdicts.dtype != bool or verdicts.shape != results.shape:
        raise ErrorOpcion(f"Rule {name!r}: the condition must return True or False for each result in an array.")
    return verdicts


@dataclass(frozen=True, eq=False)
class PerfilEvaluacion:
    nombre: str
    reglas: tuple[ReglaEvaluacion, ...]

    def __post_init__(self) -> None:
        a_name(self.nombre, "nombre")
        if not self.reglas or not all(isinstance(rule, ReglaEvaluacion) for rule in self.reglas):
            raise ErrorOpcion("A profile takes one or more rules: see regla_evaluacion.")
        no_repeats((rule.nombre for rule in self.reglas), "The rule")

    def __repr__(self) -> str:
        return f"PerfilEvaluacion({self.nombre!r}: {len(self.reglas)} rules)"


def as_metric_names(given: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if given is None:
        return None
    return tuple(a_name(name, "metricas") for name in (given if isinstance(given, list | tuple) else [given]))


def summary_rule(instance: str, condition: str, outcome: str | None = None) -> ReglaEvaluacion:
    """The threshold of one instance, named after it."""
    return ReglaEvaluacion(instance, condition, (instance,), desenlace=outcome, sobre="resumen")


def maturity_profiles(
    metrics: tuple[str, ...] | None, limits: Mapping[str, float] | None
) -> dict[str, PerfilEvaluacion]:
    limits = MATURITY if limits is None else limits
    shares = [a_share(limit, "umbrales") for limit in limits.values()] if isinstance(limits, Mapping) else []
    if not shares or any(low >= high for low, high in pairwise(shares)):
        raise ErrorOpcion("Option 'umbrales': map the name of each level to its threshold, in increasing order.")
    return {
        name: PerfilEvaluacion(
            "Básico" if name == "Basico" else name,
            (ReglaEvaluacion(f"Resultado > {t:g}", _ORIENTED, metrics, umbrales={"umbral": t}, solo_orientadas=True),),
        )
        for name, t in zip(limits, shares, strict=True)
    }
