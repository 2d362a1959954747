"""The catalogue of actions: when each runs, what it risks and which parameters it takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, FiniteFloat, PositiveInt, field_validator

from lupa_dist.duplicates.options import MatchOptions
from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.options import Names, Options
from lupa_dist.privacy.protection import Protection, is_masked
from lupa_dist.text.normalise import OTHER_COLUMNS, Normalisers, Normalizacion

DO_NOTHING = "no_hacer_nada"
DECLARED, WORDS = "convertir_ausencias_declaradas", "convertir_ausencias_textuales"
NEAR_COPIES = "conservar_mas_completa_aproximada"
MATCHED_COLUMNS = ("columnas", "bloquear_por", "clave")
REVEALING = ("diccionario", "valores", "limite_inferior", "limite_superior")
"""The parameters that hold values of a column."""

Mark = Literal["miles", "decimal"] | None


class Parameters(Options):
    def lacking(self) -> str | None:
        """What must still be given before the action can run."""
        return None


class Marker(Parameters):
    marcador: str = Field(min_length=1)


class CopyMarkers(Marker):
    marcador_grupo: str = Field(min_length=1)


class Key(Parameters):
    clave: Names = ()

    def lacking(self) -> str | None:
        return None if self.clave else "clave"


class Matching(Parameters, MatchOptions):
    rechazados: Names = ()
    """The groups whose rows all stay."""
    grupos: tuple[dict[str, Any], ...] = ()
    """Those last found, for review. They decide nothing."""

    @field_validator("normalizar")
    @classmethod
    def _readable(cls, value: Any) -> Any:
        """A plan holds a `normalizacion(...)` as its settings."""
        is_profile = isinstance(value, Mapping) and set(value) == set(Normalizacion.model_fields)
        return Normalisers.parse({OTHER_COLUMNS: value} if is_profile else value)

    @field_validator("idioma", "proteger_datos_personales")
    @classmethod
    def _of_the_plan(cls, _: Any) -> Any:
        raise ValueError("it holds for the whole plan. Give it to perfilar")

    def lacking(self) -> str | None:
        return "donde" if is_masked(self.donde) else None


class Applicable(Parameters):
    aplicabilidad: str | None = None

    def lacking(self) -> str | None:
        return "aplicabilidad" if is_masked(self.aplicabilidad) else None


class MissingMarker(Marker, Applicable):
    pass


class Words(Parameters):
    clases: tuple[Literal["marcador", "blanco", "ausencia", "ausencia_o_codigo"], ...] | None = Field(
        None, min_length=1
    )


class DeclaredWords(Parameters):
    valores_nulos: Names = ()

    def lacking(self) -> str | None:
        return None if self.valores_nulos else "valores_nulos"


class Sentinels(Parameters):
    valores: tuple[FiniteFloat, ...] | None = None


class Dependency(Applicable):
    determinante: str
    soporte_minimo: PositiveInt = 2


class Repair(Parameters):
    incluir_parciales: bool = False


class Conversion(Parameters):
    tipo: Literal["entero", "doble", "decimal", "logico", "fecha", "fecha-hora"] = "doble"
    decimales: int = Field(0, ge=0, le=38)
    """The places of a `decimal`."""
    formatos: Names = ()
    convencion: Literal["decimal_coma", "decimal_punto", "sin_separadores", "ambigua", "mixta"] | None = None
    punto_sin_coma: Mark = None
    coma_sin_punto: Mark = None
    estricta: bool = False
    """Fail on data in which it may change a meaning: units, offsets, letters, versions."""
    permitir_perdida: bool = False

    @property
    def is_number(self) -> bool:
        return self.tipo in ("entero", "doble", "decimal")

    @property
    def follows_column(self) -> bool:
        """Whether it leaves to the column's reading how the numbers are written."""
        return self.is_number and not (self.convencion or self.punto_sin_coma or self.coma_sin_punto)

    def lacking(self) -> str | None:
        if self.tipo.startswith("fecha") and not self.formatos:
            return "formatos"
        unsettled = self.convencion in ("ambigua", "mixta") and not (self.punto_sin_coma or self.coma_sin_punto)
        return "punto_sin_coma, coma_sin_punto" if unsettled else None


class Fences(Parameters):
    limite_inferior: FiniteFloat | None = None
    limite_superior: FiniteFloat | None = None


class OutlierMarker(Marker, Fences):
    pass


class Spellings(Parameters):
    diccionario: dict[str, str | None] | None = None


class Dictionary(Spellings):
    def lacking(self) -> str | None:
        return None if self.diccionario else "diccionario"


class Twin(Parameters):
    columna_duplicada: str


class Renaming(Parameters):
    nombres: dict[str, str]


@dataclass(frozen=True)
class Strategy:
    order: int
    parameters: type[Parameters] = Parameters
    default: Literal["on", "recommended", "off", "advice"] = "off"
    risk: Literal["reversible", "edits", "destroys", "removes"] = "edits"
    of_table: bool = False
    """Whether it acts on the whole table, and so names no column."""

    @property
    def destructive(self) -> bool:
        return self.risk in ("destroys", "removes")


STRATEGIES: dict[str, Strategy] = {
    "marcar_filas_duplicadas": Strategy(30, CopyMarkers, "on", "reversible", of_table=True),
    "conservar_primera_duplicada": Strategy(35, risk="removes", of_table=True),
    "conservar_mas_completa": Strategy(36, Key, risk="removes", of_table=True),
    NEAR_COPIES: Strategy(37, Matching, risk="removes", of_table=True),
    "marcar_filas_ausentes": Strategy(40, MissingMarker, "recommended", "reversible"),
    "eliminar_filas_ausentes": Strategy(45, Applicable, risk="removes"),
    DECLARED: Strategy(100, DeclaredWords, "on"),
    WORDS: Strategy(100, Words, "on"),
    "convertir_sentinelas_numericos": Strategy(110, Sentinels),
    "reparar_codificacion": Strategy(180, Repair, "on"),
    "recuperar_codificacion_en_origen": Strategy(180, default="advice"),
    "recortar_espacios": Strategy(200, default="on"),
    "eliminar_controles_invisibles": Strategy(205, default="on"),
    "normalizar_espacios_invisibles": Strategy(206, risk="destroys"),
    "decodificar_entidades_html": Strategy(207),
    "normalizar_unicode": Strategy(208),
    "reemplazar_separadores": Strategy(209),
    "desambiguar_fecha_en_origen": Strategy(300, default="advice"),
    "convertir_fecha_confirmada": Strategy(300, Conversion, "on", "reversible"),
    "convertir_tipo": Strategy(310, Conversion, "on", "reversible"),
    "convertir_numero_regional": Strategy(320, Conversion, "on", "reversible"),
    "unificar_variantes": Strategy(400, Spellings),
    "marcar_outliers": Strategy(510, OutlierMarker, "recommended", "reversible"),
    "winsorizar_outliers": Strategy(520, Fences),
    "convertir_minusculas": Strategy(600),
    "convertir_titulo": Strategy(600),
    "convertir_mayusculas": Strategy(600),
    "convertir_segun_diccionario": Strategy(600, Dictionary),
    "corregir_dependencia_funcional": Strategy(620, Dependency),
    "imputar_dependencia_funcional": Strategy(630, Dependency),
    "marcar_columnas_duplicadas": Strategy(700, Twin, "on", "reversible"),
    "eliminar_columna_duplicada": Strategy(705, Twin, risk="removes"),
    "eliminar_columna_constante": Strategy(710, risk="removes"),
    "revisar_cardinalidad": Strategy(800, default="advice"),
    "revisar_ceros": Strategy(800, default="advice"),
    "revisar_negativos": Strategy(800, default="advice"),
    "normalizar_nombres": Strategy(900, Renaming, "on", of_table=True),
    "normalizar_nombres_snake_case": Strategy(900, Renaming, of_table=True),
}

EXACT_COPIES = ("marcar_filas_duplicadas", "conservar_primera_duplicada", "conservar_mas_completa")
COPIES = (*EXACT_COPIES, NEAR_COPIES)


def family(name: str) -> str:
    """The strategy without the `__<determinant>` that those of a dependency carry."""
    found = str(name).partition("__")[0]
    if found not in STRATEGIES:
        raise ErrorOpcion(f"No strategy is called {name!r}. {did_you_mean(found, STRATEGIES)}")
    return found


def parsed(name: str, parameters: Mapping[str, Any], action: str) -> Any:
    """The parameters of one action, validated."""
    if not isinstance(parameters, Mapping):
        raise ErrorOpcion(f"{action}: parametros must be a mapping of names to values.")
    model = STRATEGIES[family(name)].parameters
    if parameters and not model.model_fields:
        raise ErrorOpcion(f"{action}: {name} takes no parameters. Remove them.")
    try:
        return model.parse(parameters)
    except ErrorOpcion as error:
        raise ErrorOpcion(f"{action} ({name}): {error}") from None


def masked(parameters: Mapping[str, Any], column: str, protection: Protection) -> dict[str, Any]:
    """The parameters of an action, as they may be shown. One with a part masked would be wrong, so it goes whole."""
    shown = {name: protection.whole(value, column) for name in REVEALING if (value := parameters.get(name)) is not None}
    if isinstance(markers := parameters.get("valores_nulos"), list):
        shown["valores_nulos"] = protection.markers({column: markers})[column]
    if isinstance(where := parameters.get("donde"), str):
        shown["donde"] = protection.whole(where, *(n for n in protection.protected if n.lower() in where.lower()))
    return {**parameters, **shown}
