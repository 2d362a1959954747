"""The result of measuring."""

from __future__ import annotations

import datetime
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.messages import Language
from lupa_dist.quality.granularity import SUMMARISED
from lupa_dist.quality.unread import NOTICES
from lupa_dist.quality.words import a_name, say
from lupa_dist.results.shown import Shown
from lupa_dist.results.tables import layout, plain, table
from lupa_dist.tags import stored_as

if TYPE_CHECKING:
    from lupa_dist.quality.kernels.outcomes import CellResults, MetricOutcome
    from lupa_dist.quality.metrics import MetricaInstanciada, Modelo

Record = dict[str, Any]

MEASURES = layout(
    "id_medida id_medicion fecha metrica metrica_especifica metrica_instanciada dimension factor orientacion "
    "granularidad tipo_resultado entidad atributo fila:count objeto_medible resultado:real agregacion "
    "n_elementos:count estado motivo granularidad_detalle tipo_resultado_detalle"
)
SCOPE = layout(
    "metrica_instanciada n_filas:count n_medidas:count n_omitidas:count n_ilegibles:count n_ilegibles_sin_medir:count "
    "n_valores_comparados:count truncado:flag proximidad n_incumplen:count estimado:flag descripcion"
)
CANDIDATES = layout("metrica_instanciada valor n_filas:count candidato_referencial distancia:real")
PARTS = layout("parte estado motivo")


def dated_table(rows: Iterable[Mapping[str, Any]], columns: Mapping[str, str]) -> pd.DataFrame:
    built = table(rows, columns)
    return built.assign(fecha=pd.to_datetime(built["fecha"], utc=True))


def records(frame: pd.DataFrame) -> list[Record]:
    """The rows, with None for every kind of null."""
    return [{k: None if pd.isna(v) else v for k, v in row.items()} for row in frame.astype(object).to_dict("records")]


def new_run(run: str | None, moment: datetime.datetime | None) -> tuple[str, datetime.datetime]:
    moment = moment or datetime.datetime.now(datetime.UTC)
    return a_name(f"{moment:%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}" if run is None else run, "id_medicion"), moment


@dataclass(frozen=True, repr=False)
class Live:
    """What ties a measurement to its data. It is neither stored nor pickled."""

    cells: Mapping[str, CellResults] = field(default_factory=dict)
    """By `id_medida`."""
    model: Modelo | None = None
    export: Any = None
    """Gives a table of the engine as the kind of frame that was measured."""
    withheld: Sequence[Any] = ()
    """The sheets of protected measures, whose detail has no rows."""


@stored_as("Medicion")
@dataclass(repr=False, eq=False)
class Medicion(Shown):
    """One run of a model.

    `medidas` has a row for each instance. That of a cell or row metric is the summary of its results, whose level is
    in `granularidad_detalle`; `detalle()` gives the results themselves.
    """

    id_medicion: str
    fecha: datetime.datetime
    medidas: pd.DataFrame
    alcance_metricas: pd.DataFrame = field(default_factory=lambda: table([], SCOPE))
    candidatos: pd.DataFrame = field(default_factory=lambda: table([], CANDIDATES))
    """The nearest entries of a reference to values that are not in it."""
    cobertura: pd.DataFrame = field(default_factory=lambda: table([], PARTS))
    """Of an aggregate: the state of each part that was declared."""
    meta: dict[str, Any] = field(default_factory=dict)
    lectura: pd.DataFrame = field(default_factory=lambda: table([], NOTICES))
    """The lines of a file that were skipped, or that were dropped or cut (`perdida`)."""
    live = Live()

    def tied(self, live: Live) -> Medicion:
        self.live = live
        return self

    def __getstate__(self) -> Record:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def idioma(self) -> Language:
        language: Language = self.meta.get("idioma", "en")
        return language

    @property
    def estadisticos_ausentes(self) -> list[str]:
        return list(self.meta.get("estadisticos_ausentes", []))

    def cells_of(self, measure: Record) -> CellResults | None:
        """The results that a row of `medidas` sums up, if it does."""
        if measure["granularidad_detalle"] is None or measure["resultado"] is None:
            return None
        if measure["id_medida"] not in self.live.cells:
            raise ErrorOpcion("A stored measurement keeps its summaries alone. Measure again to use each result.")
        return self.live.cells[measure["id_medida"]]

    def filtrar(self, metricas: str | Sequence[str]) -> Medicion:
        """Only the measures of these instances, specific metrics or generic metrics."""
        wanted = [metricas] if isinstance(metricas, str) else list(metricas)
        names = self.medidas[["metrica_instanciada", "metrica_especifica", "metrica"]]
        known = names.to_numpy().ravel().tolist()
        for name in wanted:
            if name not in known:
                raise ErrorOpcion(f"Option 'metricas': no metric is called {name!r}. {did_you_mean(name, known)}")
        kept = self.medidas[names.isin(wanted).any(axis=1)]["metrica_instanciada"]
        parts = {name: getattr(self, name) for name in ("medidas", "alcance_metricas", "candidatos")}
        narrowed = {name: t[t["metrica_instanciada"].isin(kept)].reset_index(drop=True) for name, t in parts.items()}
        return replace(self, **narrowed).tied(self.live)

    def detalle(self, clave: str | Sequence[str] = ()) -> Any:
        """Each measured cell and row, as the kind of frame that was measured; lazy on Spark and Dask.

        `fila` is null for a source without an order. `clave` names columns to identify the rows by.
        """
        from lupa_dist.quality.detail import detail

        return detail(self, [(measure, None) for measure in records(self.medidas)], clave)

    def a_json(self) -> Record:
        return dict(plain(self))

    def __repr__(self) -> str:
        missing = int(self.medidas["resultado"].isna().sum())
        return f"<Medicion {self.id_medicion!r}: {len(self.medidas)} measures, {missing} without a value>"


def measurement(run: str, moment: datetime.datetime, rows: Sequence[Record], stem: str = "", **parts: Any) -> Medicion:
    """Number the measures of a run."""
    numbered = [
        {**row, "id_medida": f"{run}-{stem}{number:06d}", "id_medicion": run, "fecha": moment}
        for number, row in enumerate(rows, start=1)
    ]
    extra: dict[str, str] = {name: "text" for name in ("unidad", "fuente") if rows and name in rows[0]}
    return Medicion(run, moment, dated_table(numbered, {**MEASURES, **extra}), **parts)


def object_name(entity: str, attribute: str | None) -> str:
    return entity if attribute is None else f"{entity}.{attribute}"


def measures_of(instance: MetricaInstanciada, outcome: MetricOutcome, language: Language) -> list[Record]:
    metric, attribute = instance.metrica, "+".join(instance.measured_columns) or None
    state, reason = "calculado", None
    if outcome.problem:
        state, reason = "no_disponible", outcome.problem.render(language)
    elif outcome.value is None and not outcome.objects:
        state, reason = "sin_valores", say("motivo.sin_valores", language)
    elif outcome.scope.get("truncado"):
        state, reason = "observado_muestra", say("motivo.truncado", language, n=outcome.scope["n_valores_comparados"])
    measure: Record = {
        "metrica": metric.nombre,
        "metrica_especifica": instance.especifica.nombre,
        "metrica_instanciada": instance.nombre,
        "dimension": metric.dimension,
        "factor": metric.factor,
        "orientacion": metric.orientacion,
        "granularidad": metric.granularidad,
        "tipo_resultado": metric.tipo_resultado,
        "entidad": instance.entidad,
        "atributo": attribute,
        "resultado": outcome.value,
        "n_elementos": 1 if outcome.objects else outcome.n,
        "estado": state,
        "motivo": reason,
    }
    if metric.granularidad in SUMMARISED:
        measure |= summary_of(metric.granularidad, metric.tipo_resultado)
    rows = [measure | given for given in outcome.objects or [{}]]
    return [{"objeto_medible": object_name(row["entidad"], row["atributo"]), **row} for row in rows]


def summary_of(level: str, result_type: str) -> Record:
    return {
        "granularidad": SUMMARISED[level],
        "tipo_resultado": {"booleano": "real", "entero": "numero_real"}.get(result_type, result_type),
        "agregacion": "ratio" if result_type == "booleano" else "promedio",
        "granularidad_detalle": level,
        "tipo_resultado_detalle": result_type,
    }


def measured_factors(sources: Sequence[Medicion]) -> set[tuple[str, str]]:
    """Each dimension and factor of which some metric has a value, shown or suppressed."""
    rows = [row for source in sources for row in records(source.medidas)]
    return {(r["dimension"], r["factor"]) for r in rows if r["resultado"] is not None or r["estado"] == "suprimido"}
