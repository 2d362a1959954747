"""The profile that users get."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from lupa_dist.errors import ErrorOpcion
from lupa_dist.results.figures import METRICS
from lupa_dist.results.shown import Shown
from lupa_dist.results.tables import layout, plain, table
from lupa_dist.tags import stored_as

LAYOUTS = {
    "columnas": {"columna": "text", **{name: metric.kind for name, metric in METRICS.items()}}
    | layout("metricas_estimadas posicion:count"),
    "metricas": layout(
        "columna metrica valor:real valor_texto estado metodo error_esperado:real limite_inferior:real "
        "limite_superior:real universo motivo posicion:count"
    ),
    "hallazgos": layout(
        "id_hallazgo columna tipo_hallazgo severidad descripcion evidencia sugerencia n_evaluados:count "
        "n_afectados:count unidad_conteo estado estado_reparacion trazabilidad columnas explicado_por"
    ),
    "cobertura_diagnosticos": layout("diagnostico columna estado motivo como_resolverlo dependencia"),
    "datos_personales": layout("columna tipo proporcion_compatible:real fundamento poder_discriminante proteger:flag"),
    "dependencias": layout(
        "determinante dependiente cumplimiento:real n_evaluados:count n_grupos:count n_violaciones:count "
        "exacta:flag evidencia"
    ),
    "frecuencias": layout("columna rango:count valor frecuencia:count proporcion:real estado posicion:count"),
    "histogramas": layout("columna desde:real hasta:real proporcion:real cola:flag estado posicion:count"),
    "ejemplos": layout("id_hallazgo ejemplo:count lugar:count columna valor senalada:flag posicion:count"),
    "mapa_faltantes": layout("columna tramos estado posicion:count"),
    "patrones": layout("patron n:count proporcion:real ejemplos estado"),
    "formatos_fecha": layout(
        "formato n:count proporcion:real estado n_inequivocos:count n_ambiguos:count anio_dos_digitos:flag granularidad"
    ),
    "tipos_columnas": layout("tipo n:count"),
    "columnas_duplicadas": layout("columna_1 columna_2"),
}
"""The columns of each table of a profile."""

JSON_PARTS = ("general", "columnas", "metricas", "hallazgos", "cobertura_diagnosticos", "meta")


@stored_as("Perfil")
@dataclass(repr=False, eq=False)
class Perfil(Shown):
    """What `perfilar` found. Values of protected columns are already masked."""

    general: dict[str, Any]
    columnas: pd.DataFrame
    metricas: pd.DataFrame
    hallazgos: pd.DataFrame
    cobertura_diagnosticos: pd.DataFrame
    datos_personales: pd.DataFrame
    patrones: dict[str, pd.DataFrame]
    formatos_fecha: dict[str, pd.DataFrame]
    frecuencias: pd.DataFrame
    histogramas: pd.DataFrame
    meta: dict[str, Any]
    dependencias: pd.DataFrame = field(default_factory=lambda: table([], LAYOUTS["dependencias"]))
    duplicados_aproximados: Any = None
    distribuciones: pd.DataFrame | None = None
    particiones: pd.DataFrame | None = None
    ejemplos: pd.DataFrame | None = None
    """The cells of a few rows of each finding. `lugar` is the row's place in the trace; null if it is the sample's."""
    mapa_faltantes: pd.DataFrame | None = None
    """For each column with gaps, the share that is missing in equal bands of the rows, sorted by what they lack."""

    def a_json(self) -> dict[str, Any]:
        """The main parts as JSON values, with tables as lists of records."""
        return {name: plain(getattr(self, name)) for name in JSON_PARTS}

    def tabla_hallazgos(self) -> pd.DataFrame:
        return self.hallazgos

    def tabla_columnas(self) -> pd.DataFrame:
        return self.columnas

    def tabla_cobertura(self) -> pd.DataFrame:
        return self.cobertura_diagnosticos

    def total_filas(self) -> int:
        return int(self.general["filas"])

    def __repr__(self) -> str:
        severities = self.hallazgos["severidad"].tolist()
        return (
            f"<Perfil {self.meta['nombre']!r}: {self.general['filas']:,} rows, {self.general['columnas']:,} columns; "
            f"{severities.count('error')} error, {severities.count('sospechoso')} sospechoso, "
            f"{len(self.cobertura_diagnosticos)} not checked>"
        )


def check_profile(profile: object) -> Perfil:
    if not isinstance(profile, Perfil):
        raise ErrorOpcion(f"perfil: expected the result of perfilar or leer_perfil, not a {type(profile).__name__}.")
    return profile
