"""Measuring a quality model, evaluating it, and splitting rows by it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa

from lupa_dist.backends.models import MeasuringCall, Separacion, measure_data, split_rows, verify_data
from lupa_dist.messages import Language
from lupa_dist.privacy.errors import protects_errors
from lupa_dist.quality import frameworks
from lupa_dist.quality.aggregation import aggregate
from lupa_dist.quality.board import IndiceCalidad, Tablero, board, index
from lupa_dist.quality.estimates import STATISTICS, from_estimates
from lupa_dist.quality.evaluation import Evaluacion, default_profile, evaluate
from lupa_dist.quality.frameworks import Marco
from lupa_dist.quality.measurement import Medicion, measured_factors
from lupa_dist.quality.metrics import Modelo
from lupa_dist.quality.rules import PerfilEvaluacion
from lupa_dist.quality.unread import Allowances
from lupa_dist.quality.words import a_name, expect
from lupa_dist.results.profile import Perfil

__all__ = [
    "Evaluacion",
    "IndiceCalidad",
    "Medicion",
    "Tablero",
    "agregar",
    "cobertura_analisis",
    "estadisticos_estimacion",
    "evaluar",
    "indice_calidad",
    "medicion_desde_estimaciones",
    "medir",
    "separar_filas",
    "tablero_calidad",
    "verificar",
]

Measurements = Medicion | Sequence[Medicion]
Rules = Sequence[Mapping[str, Any]] | Modelo | str | os.PathLike[str]


@protects_errors
def verificar(datos: Any, reglas: Rules, donde: str | None = None, fecha: Any = None, **opciones: Any) -> Evaluacion:
    """Check a table against rules, in one scan. `aprobada` is false if a rule of severity `error` is not met.

    Args:
        datos: Anything that `perfilar` takes, or a mapping of table names to such things. The first is checked.
        reglas: A list of short rules, the path of a file of rules, or a model.
        donde: A SQL condition. Only the rows that meet it are checked.
        fecha: The moment that `frescura` counts from; by default now.
        **opciones: Those of `medir`; and `almacen` and `nombre`, to keep the verdict in a store.

    Examples:
        >>> verificar(pd.DataFrame({"monto": [5, -1, None]}), [{"rango": {"monto": [0, None]}}, {"filas": [1, 9]}])
        <Evaluacion: 1 rules met, 1 failed, 0 not measured>
        FAIL rango(monto): monto must be at least 0: 1 of 2 rows (50%) breaks the rule. For example: -1 (1 row).
    """
    return verify_data(reglas, datos, {**opciones, "donde": donde, "fecha": fecha})


@protects_errors
def medir(modelo: Rules, datos: Any, id_medicion: str | None = None, fecha: Any = None, **opciones: Any) -> Medicion:
    """Measure a model exactly, on all rows. The metrics of a table share one scan.

    Except for `NoNulo`, a cell metric skips null and NaN cells. `alcance_metricas` counts the cells that a metric
    could not read, and `lectura` lists the lines of a file that were skipped, dropped or cut.

    Args:
        modelo: From `modelo` or `leer_modelo`, or what `verificar` takes as rules.
        datos: Anything that `perfilar` takes, or a mapping of the model's table names to such things.
        id_medicion: The id of the run; by default a new one.
        fecha: The moment of the measurement; by default now.
        **opciones: Engine and reading options, `donde`, `idioma`, `columnas_personales`, `columnas_no_personales`,
            `proteger_datos_personales`, and the two allowances of `evaluar`.

    Examples:
        >>> import lupa_dist as ld
        >>> completo = ld.modelo(ld.metricas_nucleo()["NoNulo"]()("ventas", "monto"))
        >>> medir(completo, pd.DataFrame({"monto": [1, None, 3, 4]})).medidas["resultado"].tolist()
        [0.75]
    """
    return measure_data(modelo, datos, MeasuringCall(opciones, id_medicion, fecha))


def _measurements(given: Any, option: str) -> list[Medicion]:
    listed = given if isinstance(given, list | tuple) and given else [given]
    return [expect(each, Medicion, option) for each in listed]


def agregar(
    medidas: Measurements,
    destino: str,
    funcion: str = "ratio",
    umbral: float | None = None,
    pesos: Any = None,
    coleccion: Any = None,
    colecciones: Any = None,
    organizacion: Any = None,
    organizaciones: Any = None,
) -> Medicion:
    """Take the measures of one specific metric one level up; `cobertura` tells which parts went in.

    Args:
        medidas: A measurement, or several of one run. `Medicion.filtrar` picks the metric.
        destino: The next level; see `transiciones_granularidad`.
        funcion: `ratio`, `ratio_umbral`, `promedio` or `promedio_ponderado`.
        umbral: The least result that `ratio_umbral` counts.
        pesos: A weight for each measure, in order or by the name of its column, table or collection.
        coleccion: For that level, its tables: a collection or `{name: [tables]}`.
        colecciones: For a set of collections, its members.
        organizacion: For that level, the result of `organizacion`.
        organizaciones: For a set of organisations, its members.

    Examples:
        >>> import lupa_dist as ld
        >>> completo = ld.metricas_nucleo()["NoNulo"]()
        >>> datos = pd.DataFrame({"a": [1, None], "b": [1, 2]})
        >>> celdas = medir(ld.modelo(completo("t", "a"), completo("t", "b")), datos)
        >>> agregar(agregar(celdas, "columna"), "tabla", "promedio").medidas["resultado"].tolist()
        [0.75]
    """
    declared = {"coleccion": coleccion, "colecciones": colecciones}
    declared |= {"organizacion": organizacion, "organizaciones": organizaciones}
    return aggregate(_measurements(medidas, "medidas"), destino, funcion, umbral, pesos, declared)


def evaluar(
    medicion: Measurements,
    perfil: PerfilEvaluacion | None = None,
    *,
    permitir_lineas_ilegibles: bool = False,
    permitir_celdas_ilegibles: bool = False,
) -> Evaluacion:
    """Apply rules to one or more runs. `aprobada` is true if every rule was measured and is met.

    Without `perfil`, the rules are those of the model's file or, failing that, that no metric finds a defect.
    It does not pass if the reader dropped or cut lines, or if a metric left out cells that it could not read,
    unless those are allowed.

    >>> import lupa_dist as ld
    >>> medicion = medir(ld.modelo(ld.metricas_nucleo()["NoNulo"]()("t", "x")), pd.DataFrame({"x": [1, None]}))
    >>> evaluar(medicion)
    <Evaluacion: 0 rules met, 1 failed, 0 not measured>
    FAIL NoNulo@t.x: 1 of 2 rows (50%) breaks the rule.
    """
    sources = _measurements(medicion, "medicion")
    rules = default_profile(sources[0]) if perfil is None else expect(perfil, PerfilEvaluacion, "perfil")
    return evaluate(sources, rules, Allowances.pick(locals()))


def tablero_calidad(
    medidas: Measurements | Evaluacion,
    agregaciones: str | Mapping[str, str] | None = None,
    umbrales: float | Mapping[str, float] | None = None,
    marco: Marco | None = None,
    cobertura: pd.DataFrame | None = None,
) -> Tablero:
    """One run as a value for each instance and object. `agregaciones` and `umbrales` apply to all, or by instance.

    `cobertura`, from `cobertura_analisis`, tells which factors do not apply. Given an evaluation, it lacks the
    values that it suppresses.

    >>> import lupa_dist as ld
    >>> tablero_calidad(medir(ld.modelo(ld.metricas_nucleo()["NoNulo"]()("t", "x")), pd.DataFrame({"x": [1]})))
    <Tablero: 1 components, 1 of 17 factors measured>
    """
    sources = medidas.mediciones if isinstance(medidas, Evaluacion) else _measurements(medidas, "medidas")
    model = sources[0].live.model
    marco = (model.marco if model else None) if marco is None else expect(marco, Marco, "marco")
    known = None if cobertura is None else expect(cobertura, pd.DataFrame, "cobertura")
    return board(sources, agregaciones, umbrales, marco, known, sources[0].idioma)


def indice_calidad(
    medidas: Any, pesos: Mapping[str, float] | None = None, pesos_internos: Mapping[str, float] | None = None
) -> IndiceCalidad:
    """The weighted sum of a measurement, a scorecard or an analysis. Without `pesos` there is only `tablero`.

    `pesos` weighs the dimensions, and `pesos_internos` the components of each dimension that has several.

    >>> import lupa_dist as ld
    >>> medicion = medir(ld.modelo(ld.metricas_nucleo()["NoNulo"]()("t", "x")), pd.DataFrame({"x": [1, None]}))
    >>> indice_calidad(medicion).valor, indice_calidad(medicion, {"Completitud": 1}).valor
    (None, 0.5)
    """
    source = getattr(medidas, "tablero", medidas)
    return index(source if isinstance(source, Tablero) else tablero_calidad(source), pesos, pesos_internos)


def cobertura_analisis(
    perfil: Perfil, medicion: Measurements | None = None, modelo: Marco | None = None
) -> pd.DataFrame:
    """For each factor of the framework `modelo`, by default AGESIC, whether it was measured and, if not, why.

    >>> import lupa_dist as ld
    >>> int((cobertura_analisis(ld.perfilar(pd.DataFrame({"x": [1, 2]})))["estado"] == "medida").sum())
    2
    """
    measured = measured_factors([] if medicion is None else _measurements(medicion, "medicion"))
    marco = None if modelo is None else expect(modelo, Marco, "modelo")
    return frameworks.profile_coverage(expect(perfil, Perfil, "perfil"), marco, measured)


def estadisticos_estimacion() -> pd.DataFrame:
    """The statistics that `medicion_desde_estimaciones` knows.

    >>> estadisticos_estimacion()["estadistico"].tolist()
    ['stat', 'se', 'cv', 'n', 'df', 'deff', 'ess']
    """
    return pd.DataFrame(STATISTICS)


def medicion_desde_estimaciones(
    estimaciones: Any,
    entidad: str,
    fuente: str,
    atributo: str | None = None,
    columnas: Mapping[str, str] | None = None,
    fecha: Any = None,
    *,
    id_medicion: str | None = None,
    idioma: Language = "en",
) -> Medicion:
    """Survey estimates as a measurement. `columnas` maps statistics to columns, and `atributo` names the labels.

    >>> estimaciones = pd.DataFrame({"region": ["norte"], "stat": [1520.0], "cv": [0.31]})
    >>> medicion_desde_estimaciones(estimaciones, "ingreso", "encuesta", "region").medidas["metrica"].tolist()
    ['Estimacion', 'CoeficienteVariacion']
    """
    settings = MeasuringCall({"idioma": idioma}, id_medicion, fecha).settings
    frame = estimaciones.to_pandas() if isinstance(estimaciones, pl.DataFrame | pa.Table) else estimaciones
    names = a_name(entidad, "entidad"), a_name(fuente, "fuente")
    run = settings.corrida, settings.fecha
    return from_estimates(expect(frame, pd.DataFrame, "estimaciones"), *names, atributo, columnas or {}, run, idioma)


@protects_errors
def separar_filas(
    modelo: Rules,
    datos: Any,
    perfil: PerfilEvaluacion | None = None,
    entidad: str | None = None,
    fecha: Any = None,
    **opciones: Any,
) -> Separacion:
    """The rows that break no rule, and the others with the rules that they break. Together they are the input.

    A row breaks each true-or-false metric that finds a defect in it, each foreign key that it lacks, and each rule of
    `perfil` that judges cells or rows. Both results are the kind of frame given: lazy on Spark and Dask, where a
    uniqueness rule or a large reference changes the order of rows. `entidad` picks the table if there are several.
    A row with a cell that a rule could not read also has `celda_ilegible: <metric>`. A file with lines that were
    dropped or cut is refused, unless `permitir_lineas_ilegibles=True`.

    `modelo` may be what `verificar` takes as rules. One of severity `aviso` quarantines no row: both results list it in
    `reglas_con_aviso`. With `donde`, the input is the rows that meet it. A Spark stream gives two streams.

    >>> import lupa_dist as ld
    >>> completo = ld.modelo(ld.metricas_nucleo()["NoNulo"]()("t", "x"))
    >>> validas, cuarentena = separar_filas(completo, pd.DataFrame({"x": [1, None]}))
    >>> cuarentena["reglas_incumplidas"].to_dict()
    {1: ['NoNulo@t.x']}
    """
    return split_rows(modelo, datos, perfil, entidad, MeasuringCall(opciones, None, fecha))
