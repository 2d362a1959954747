"""The tables of the store. A change that an older release would misread takes a new `FORMAT_VERSION`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from lupa_dist.results.tables import layout, plain

FORMAT_VERSION = 1

_TYPES = {
    "text": pa.string(),
    "json": pa.string(),
    "count": pa.int64(),
    "real": pa.float64(),
    "flag": pa.bool_(),
    "instant": pa.timestamp("us", "UTC"),
    "bytes": pa.binary(),
}
_KEYS = "nombre corrida escritura fecha:instant"
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


@dataclass(frozen=True)
class StoreTable:
    """A flat table. Its rows begin with `nombre, corrida, escritura, fecha`, which the store fills in."""

    name: str
    declared: str
    """Its own columns, as `"name other:count"`: text, or `count`, `real`, `flag`, `instant`, `json` or `bytes`."""
    keeps_deleted: bool = True
    """Whether deleted rows stay in old files for Delta's usual week."""

    @property
    def kinds(self) -> dict[str, str]:
        return layout(f"{_KEYS} {self.declared}")

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, _TYPES[kind]) for name, kind in self.kinds.items()])

    @property
    def properties(self) -> dict[str, str]:
        """Statistics cover the keys alone, so that no value of the data reaches the Delta log."""
        erasing = {"delta.deletedFileRetentionDuration": "interval 0 hours", "delta.enableDeletionVectors": "false"}
        return {"delta.dataSkippingNumIndexedCols": str(len(_KEYS.split())), **({} if self.keeps_deleted else erasing)}

    def rows(self, frame: pd.DataFrame, keys: Mapping[str, Any]) -> pa.Table:
        """A frame in this table's schema. Columns that it lacks are null; others are left out."""
        keys = {name: value for name, value in keys.items() if name != "fecha" or name not in frame}
        columns = [
            _array([keys[name]] * len(frame) if name in keys else frame[name].tolist(), kind)
            if name in keys or name in frame
            else pa.nulls(len(frame), _TYPES[kind])
            for name, kind in self.kinds.items()
        ]
        return pa.Table.from_arrays(columns, schema=self.schema)


def _array(values: list[Any], kind: str) -> pa.Array:
    if kind == "json":
        values = [None if (item := plain(value)) is None else json.dumps(item, ensure_ascii=False) for value in values]
    elif kind == "text":
        values = [value if isinstance(value, str) else None if pd.isna(value) else str(value) for value in values]
    return pa.array(values, _TYPES[kind], from_pandas=True)


def as_frame(rows: pa.Table) -> pd.DataFrame:
    """Stored rows with the column types of result tables."""
    frame = rows.to_pandas(types_mapper=_NULLABLE.get)
    for field in rows.schema:
        if field.type == pa.string():
            frame[field.name] = pd.Series(rows.column(field.name).to_pylist(), dtype=object)
    return frame


RUNS = StoreTable(
    "corridas",
    "tipo version_formato:count guardado:instant version_lupa motor origen version_origen:count universo modo "
    "filas:count columnas:count filas_leidas:count n_errores:count n_sospechosos:count n_no_evaluados:count documento",
)
METRICS = StoreTable(
    "metricas",
    "columna metrica valor:real valor_texto estado metodo error_esperado:real limite_inferior:real "
    "limite_superior:real universo motivo posicion:count version_descrita:count",
)
FINDINGS = StoreTable(
    "hallazgos",
    "id_hallazgo columna tipo_hallazgo severidad descripcion evidencia sugerencia n_evaluados:count "
    "n_afectados:count unidad_conteo estado estado_reparacion trazabilidad:json columnas:json version_descrita:count "
    "explicado_por",
)
COVERAGE = StoreTable("cobertura", "diagnostico columna estado motivo como_resolverlo dependencia")
PARTITIONS = StoreTable("particiones", "por particion columna metrica valor:real fuera_de_rango:flag")
INCIDENTS = StoreTable(
    "incidentes",
    "id_incidente estado severidad tipo columna particion segmento version:count observado:real esperado:real "
    "esperado_desde:real esperado_hasta:real descripcion columnas:json n_cargas:count ultima_particion desde:instant "
    "motivo_aceptacion",
)
STATES = StoreTable("estados", "clase columnas_con_valores:json parte:count contenido:bytes", keeps_deleted=False)

RESULT_TABLES = (
    *(METRICS, FINDINGS, COVERAGE, PARTITIONS, INCIDENTS),
    *(StoreTable(name, "") for name in ("historico", "catalogo_tablas", "catalogo_campos")),
)
"""All but `corridas` and the cache. The last three declare their columns beside the code that fills them."""
