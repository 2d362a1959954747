"""A data profiler for Spark and Dask."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from lupa_dist.errors import (
    AvisoLupa,
    ErrorAlmacen,
    ErrorCalidad,
    ErrorEjecucion,
    ErrorEntorno,
    ErrorEntrada,
    ErrorLupa,
    ErrorOpcion,
)
from lupa_dist.version import __version__

if TYPE_CHECKING:
    from lupa_dist.api.analysis import *  # noqa: F403
    from lupa_dist.api.cleanup import *  # noqa: F403
    from lupa_dist.api.collection import *  # noqa: F403
    from lupa_dist.api.collection_relations import *  # noqa: F403
    from lupa_dist.api.column import *  # noqa: F403
    from lupa_dist.api.comparisons import *  # noqa: F403
    from lupa_dist.api.databases import *  # noqa: F403
    from lupa_dist.api.doctor import *  # noqa: F403
    from lupa_dist.api.duplicates import *  # noqa: F403
    from lupa_dist.api.example import *  # noqa: F403
    from lupa_dist.api.groups import *  # noqa: F403
    from lupa_dist.api.history import *  # noqa: F403
    from lupa_dist.api.keys import *  # noqa: F403
    from lupa_dist.api.monitor import *  # noqa: F403
    from lupa_dist.api.profile import *  # noqa: F403
    from lupa_dist.api.quality import *  # noqa: F403
    from lupa_dist.api.quality_files import *  # noqa: F403
    from lupa_dist.api.quality_model import *  # noqa: F403
    from lupa_dist.api.report import *  # noqa: F403
    from lupa_dist.api.rows import *  # noqa: F403
    from lupa_dist.api.saved_analyses import *  # noqa: F403
    from lupa_dist.api.signals import *  # noqa: F403
    from lupa_dist.api.stored_profiles import *  # noqa: F403
    from lupa_dist.api.structure import *  # noqa: F403
    from lupa_dist.api.validators import *  # noqa: F403
    from lupa_dist.api.variables import *  # noqa: F403

_EXPORTS = {
    "analysis": "Analisis analizar",
    "cleanup": "PlanLimpieza ResultadoLimpieza aplicar guiar_limpieza leer_plan planificar_limpieza",
    "collection": "Coleccion PerfilColeccion coleccion perfilar_coleccion",
    "collection_relations": "RelacionesColeccion estimar_costo_coleccion relaciones_coleccion",
    "column": "TipoInferido descubrir_patrones detectar_formatos_fecha inferir_tipo sentinelas_naniar",
    "comparisons": (
        "Equivalencia comparar_equivalencia comparar_evaluaciones comparar_perfiles detectar_deriva_calidad"
    ),
    "databases": (
        "PerfilDbi PlanDbi perfilar_dbi plan_perfilado_dbi requisitos_motor sql_perfil tabla_dbi tabla_portal"
    ),
    "doctor": "diagnosticar",
    "duplicates": (
        "DuplicadosAproximados Normalizacion detectar_duplicados_aproximados estimar_costo "
        "grupos_duplicados normalizacion pares_duplicados"
    ),
    "example": "datos_ejemplo",
    "groups": "PerfilPorGrupos perfilar_por",
    "history": (
        "acumular_historico compactar_almacen detectar_anomalias guardar_historico historico_calidad "
        "historico_metricas leer_historico listar_corridas"
    ),
    "keys": "detectar_claves elegir_clave sugerir_clave",
    "monitor": "Vigilancia aceptar_incidente vigilar",
    "profile": "Perfil PlanPerfil cobertura columnas hallazgos n_filas perfilar planificar_perfil",
    "quality": (
        "Evaluacion IndiceCalidad Medicion Tablero agregar cobertura_analisis estadisticos_estimacion "
        "evaluar indice_calidad medicion_desde_estimaciones medir separar_filas tablero_calidad verificar"
    ),
    "quality_files": "PropuestaModelo guardar_modelo leer_modelo modelo_desde_propuesta proponer_modelo",
    "quality_model": (
        "Marco Modelo catalogo_agesic escala especializar granularidades instanciar marco_agesic "
        "marco_calidad marco_cepal marco_iso25012 metrica metricas_nucleo metricas_referencial modelo "
        "organizacion perfil_evaluacion perfiles_madurez propiedades_metrica propiedades_regla "
        "referencial regla_evaluacion transiciones_granularidad vigencia"
    ),
    "report": "reportar",
    "rows": "celdas_sospechosas filas_afectadas",
    "saved_analyses": "guardar_analisis leer_analisis",
    "signals": "SenalRedundante detectar_discordancias senal_redundante",
    "stored_profiles": "leer_perfil",
    "structure": "TablaConAlcance detectar_asociaciones detectar_dependencias detectar_relaciones",
    "validators": (
        "PackValidadores pack_validadores validadores_internacionales validadores_uruguay "
        "validar_ci_uy validar_correo validar_iso3166 validar_iso4217 validar_luhn validar_mod97 "
        "validar_rut_uy validar_url"
    ),
    "variables": "AnalisisTiempo DistribucionValores analizar_tiempo clasificar_variables distribucion_valores",
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names.split()}

__all__ = [
    "AvisoLupa",
    "ErrorAlmacen",
    "ErrorCalidad",
    "ErrorEjecucion",
    "ErrorEntorno",
    "ErrorEntrada",
    "ErrorLupa",
    "ErrorOpcion",
    "__version__",
]
__all__ += _MODULE_OF


def __getattr__(name: str) -> Any:
    """Public names load on first use, so that a worker imports only the kernels it runs."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'lupa_dist' has no attribute {name!r}")
    return getattr(importlib.import_module(f"lupa_dist.api.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
