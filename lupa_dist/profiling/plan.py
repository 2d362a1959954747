"""The estimated cost of a profile, from the schema and the source's metadata."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from lupa_dist.columns import Kind
from lupa_dist.engine import Table
from lupa_dist.messages import Text
from lupa_dist.planner import Exchange
from lupa_dist.profile.first_pass import max_passes, planner_for
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.survey import column_tasks
from lupa_dist.profiling.run import whole_tasks
from lupa_dist.results.shown import Shown
from lupa_dist.results.tables import layout as table_layout
from lupa_dist.results.tables import table
from lupa_dist.states.sketches import Digest, DistinctSketch

_PASSES = table_layout("pasada:count nombre condicional:flag max_columnas:count tareas intercambios descripcion")
_SKETCHES = table_layout("columna max_valores:count max_bytes:count bocetos")
_STORED_BYTES_PER_CELL = 4
_WITHOUT_QUANTILES = (Kind.BOOLEAN, Kind.BINARY, Kind.LIST, Kind.MAP, Kind.STRUCT, Kind.NULL, Kind.OTHER)


@dataclass(repr=False, eq=False)
class PlanPerfil(Shown):
    """The estimated cost of a profile. Sizes are None where the source's metadata does not give them."""

    motor: str
    filas: int | None
    columnas: int
    celdas: int | None
    bytes: int | None
    particiones: int | None
    n_pasadas_minimo: int
    n_pasadas_maximo: int | None
    """None under `exactitud="exacta"`, which reads until every quantile is found, and with
    `duplicados_aproximados`, whose own passes `estimar_costo` forecasts."""
    pasadas: pd.DataFrame
    bocetos: pd.DataFrame
    """For each column, the sketches that take over if its values outgrow the cap."""
    aviso: str | None

    def __repr__(self) -> str:
        rows = "unknown" if self.filas is None else f"{self.filas:,}"
        return (
            f"<PlanPerfil on {self.motor}: {rows} rows, {self.columnas:,} columns, "
            f"{self.n_pasadas_minimo} to {self.n_pasadas_maximo or 'several'} passes>"
        )


def plan_profile(source: Table, options: ProfileOptions) -> PlanPerfil:
    layout = Layout.of(source.schema, options)
    origin = planner_for(source, layout).table.origin
    exact = options.exactitud == "exacta"
    tasks = whole_tasks(layout, None)
    exchanges = [type(task).__name__ for task in tasks if isinstance(task, Exchange)]
    passes = [
        ("exploracion", dict(Counter(type(task).__name__ for task in tasks)), exchanges),
        ("verificacion", None, ["RepeatedValues", "Variants"]),
        ("trazas", None, []),
    ][: None if exact else max_passes(options)]
    width, before = len(layout.roots), bool(layout.readings.fields)
    rows = [
        {"pasada": number, "nombre": name, "condicional": number > 1, "max_columnas": width, "tareas": counted}
        | {"intercambios": moved, "descripcion": Text(f"plan.{name}").render(options.idioma)}
        for number, (name, counted, moved) in enumerate(passes, 1)
    ]
    sketches = [
        {"columna": task.field.name, "max_valores": task.rules.max_values, "max_bytes": task.rules.max_bytes}
        | {"bocetos": [DistinctSketch.METHOD, *([] if task.field.kind in _WITHOUT_QUANTILES else [Digest.METHOD])]}
        for task in ([] if exact else column_tasks(layout))
    ]
    return PlanPerfil(
        source.engine,
        origin.rows,
        width,
        None if origin.rows is None else origin.rows * width,
        origin.size,
        len(origin.parts) or None,
        1 + before,
        None if exact or options.duplicados_aproximados else len(passes) + before,
        table(rows, _PASSES),
        table(sketches, _SKETCHES),
        size_notice(source, layout),
    )


def size_notice(source: Table, layout: Layout) -> str | None:
    """A sentence for work past `umbral_aviso_celdas`."""
    origin = planner_for(source, layout).table.origin
    if origin.rows is not None:
        cells = float(origin.rows * len(layout.roots))
    else:
        cells = (origin.size or 0) / _STORED_BYTES_PER_CELL * len(layout.roots) / max(1, len(layout.schema))
        cells *= layout.options.fraccion or 1
    if cells < layout.options.umbral_aviso_celdas:
        return None
    return Text("plan.aviso", celdas=cells).render(layout.options.idioma)
