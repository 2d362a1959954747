"""Type, universe, missing values and distinct values."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lupa_dist.columns.display import value_text
from lupa_dist.columns.field import NESTED, Kind, value_type
from lupa_dist.messages import Text
from lupa_dist.planner import Steps, both
from lupa_dist.profile.column_facts import NUMBERING_DENSITY, NUMBERING_DISTINCT, ColumnFacts, Commonest, Distinct
from lupa_dist.profile.disguised import disguised
from lupa_dist.results.figures import NO_VALUES, Figure, unmeasured
from lupa_dist.states.sketches import DistinctSketch

_MODE_STANDS_OUT = 5


def share(part: float, whole: float) -> Figure:
    return Figure(part / whole) if whole else NO_VALUES


def type_figures(column: ColumnFacts) -> dict[str, Figure]:
    inference = column.inference
    figures = {
        "tipo_declarado": Figure(column.field.declared),
        "tipo_almacenamiento": Figure(str(value_type(column.field.type)).removeprefix("large_")),
        "tipo_inferido": Figure(inference.type),
        "proporcion_tipo_inferido": share(inference.compatible, inference.analysed),
        "n_filas_analizadas_tipo": Figure(inference.analysed),
        "muestreado_tipo_inferido": Figure(False),
    }
    if column.is_date:
        sure = not inference.dates or all(each.estado == "confirmado" for each in inference.dates.formats)
        figures["estado_tipo_inferido"] = Figure("confirmado" if sure else "candidato")
    return figures


def missing_figures(column: ColumnFacts) -> dict[str, Figure]:
    cells, hidden = column.state.cells, disguised(column)
    effective = column.applicable - column.missing - column.count("blanco")
    counts = {
        "n": cells["n"],
        "n_aplicables": column.applicable,
        "n_no_aplica": cells["n"] - column.applicable - cells["indeterminados"],
        "n_aplicabilidad_indeterminada": cells["indeterminados"],
        "n_presentes_fuera_de_aplicabilidad": cells["fuera"],
        "n_faltantes": column.missing,
        "n_faltantes_disfrazados": hidden.total,
        "n_faltantes_disfrazados_textuales": hidden.words.total,
        "n_faltantes_disfrazados_numericos": hidden.sentinels.total,
        "n_faltantes_totales": column.missing + hidden.total,
        "n_blancos": column.count("blanco"),
        "n_efectivos": effective,
    }
    figures = {name: Figure(count) for name, count in counts.items()}
    for name in ("faltantes", "faltantes_disfrazados", "faltantes_totales"):
        figures[f"prop_{name}"] = share(counts[f"n_{name}"], column.applicable)
    figures["completitud"] = share(effective, column.applicable)
    if column.summary.lengths:
        shortest, longest = column.summary.lengths
        figures |= {"longitud_minima": Figure(shortest), "longitud_maxima": Figure(longest)}
        figures["longitud_media"] = share(column.count("longitud"), column.present)
    elif not column.present:
        figures |= dict.fromkeys(("longitud_minima", "longitud_maxima", "longitud_media"), NO_VALUES)
    return figures


def value_figures(column: ColumnFacts) -> Steps[dict[str, Figure]]:
    if column.field.kind in NESTED:
        return {}
    distinct, commonest = yield from both(column.counted_distinct(), column.commonest())
    return (
        _distinct_figures(column, distinct)
        | _mode(column, distinct, commonest)
        | _numbering(column, distinct, commonest)
    )


def _derived(distinct: Distinct, less: int, whole: int | None) -> Figure:
    """`(distinct - less) / whole`, with the bounds of the estimate if it is one."""
    if whole == 0:
        return NO_VALUES

    def apply(count: int) -> float:
        return count - less if whole is None else min(1.0, (count - less) / whole)

    if distinct.bounds is None:
        return Figure(apply(distinct.count))
    error = distinct.count * DistinctSketch.RELATIVE_ERROR / (whole or 1)
    low, high = distinct.bounds
    return Figure(apply(distinct.count), "estimado", DistinctSketch.METHOD, error, (apply(low), apply(high)))


def _distinct_figures(column: ColumnFacts, distinct: Distinct) -> dict[str, Figure]:
    blanks = column.examples("blanco")
    effective = column.present - blanks.total
    blank_values = len(blanks.values) if column.values is None else _blanks(column)
    if not column.applicable:
        candidate = NO_VALUES
    elif effective < column.applicable or distinct.bounds is None:
        candidate = Figure(effective == distinct.count == column.applicable)
    elif column.known.counts.max(initial=0) > 1:
        candidate = Figure(False)
    elif column.may_be_unique:
        candidate = unmeasured("no_disponible", "otra_pasada")
    else:
        candidate = Figure(False, "estimado", DistinctSketch.METHOD)
    return {
        "n_distintos": _derived(distinct, 0, None),
        "tasa_distintos": _derived(distinct, 0, column.present),
        "distintividad": _derived(distinct, blank_values, column.applicable),
        "unicidad": _derived(distinct, blank_values, effective),
        "candidata_clave": candidate,
    }


def _blanks(column: ColumnFacts) -> int:
    return int((column.text.trimmed.sizes == 0).sum()) if column.count("blanco") else 0


def _mode(column: ColumnFacts, distinct: Distinct, commonest: Commonest) -> dict[str, Figure]:
    if not column.present:
        return {"moda": NO_VALUES, "frecuencia_moda": NO_VALUES}
    if commonest is None:
        unique = distinct == Distinct(column.present)
        unknown = unmeasured(
            "no_disponible", "sin_repetidos" if column.known.counts.max(initial=0) <= 1 else "otra_pasada"
        )
        return {"moda": unknown, "frecuencia_moda": Figure(1) if unique else unknown}
    values, sure = commonest
    figure = Figure() if sure else Figure(None, "estimado", "muestra y conteo", reason=Text("motivo.moda_nominada"))
    mode = value_text(values.values[0].as_py(), column.field)
    return {"moda": replace(figure, value=mode), "frecuencia_moda": replace(figure, value=int(values.counts[0]))}


def _numbering(column: ColumnFacts, distinct: Distinct, commonest: Commonest) -> dict[str, Figure]:
    if column.density is None or column.numbers is None:
        return {}
    low, high = column.numbers.extremes
    positions = high - low + 1
    held = min(
        positions,
        round(column.density * positions) if column.all_known and column.field.kind is Kind.TEXT else distinct.count,
    )
    figure = Figure() if distinct.bounds is None else Figure(None, "estimado", DistinctSketch.METHOD)
    figures = {
        "secuencia_entera_densa": replace(figure, value=held >= max(NUMBERING_DISTINCT, NUMBERING_DENSITY * positions)),
        "densidad_secuencia_entera": replace(figure, value=held / positions),
        "n_posiciones_secuencia_entera": Figure(positions),
        "n_huecos_secuencia_entera": replace(figure, value=positions - held),
        "umbral_densidad_secuencia_entera": Figure(NUMBERING_DENSITY),
        "min_distintos_secuencia_entera": Figure(NUMBERING_DISTINCT),
        "moda_sobresale_secuencia_entera": unmeasured("no_disponible", "sin_repetidos"),
    }
    if commonest is not None:
        first, second = np.append(commonest[0].counts, 1)[:2].tolist()
        certainty = Figure() if column.all_known or column.table.exact else Figure(None, "estimado", "muestra y conteo")
        figures["moda_sobresale_secuencia_entera"] = replace(certainty, value=first >= _MODE_STANDS_OUT * second)
    return figures
