"""The configuration of the catalogue job. It names the variables that hold secrets, never the secrets."""

from __future__ import annotations

import os
from collections.abc import Mapping
from email.utils import getaddresses
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PositiveFloat, ValidationError, model_validator

from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.options import Names, Options
from lupa_dist.store.options import as_location

Line = Annotated[str, Field(pattern=r"^[^\r\n]+$")]
Location = Annotated[str, BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value)]


def _addresses(listed: tuple[str, ...]) -> tuple[str, ...]:
    """One text may hold several, as in a mail program."""
    if any(len(each.splitlines()) != 1 for each in listed):
        raise ValueError("write each address on one line")
    found = tuple(address for _, address in getaddresses([each.replace(";", ",").strip(", ") for each in listed]))
    if not all("@" in address for address in found):
        raise ValueError("write addresses such as datos@example.org")
    return found


Addresses = Annotated[Names, AfterValidator(_addresses)]


class Section(Options):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, values: Any) -> Any:
        """In YAML, a key whose lines are all commented out is null."""
        return {str(k): v for k, v in values.items() if v is not None} if isinstance(values, Mapping) else values


class TableEntry(Section):
    tabla: Location
    """A path, a URL, a table name or the id of a portal's dataset."""
    nombre: Line | None = None
    """Its name in the store."""
    limite_segundos: PositiveFloat | None = None
    opciones: dict[str, Any] = Field(default_factory=dict)
    titulo: str | None = None
    descripcion: str | None = None
    departamento: str | None = None
    categoria: str | None = None
    palabras_clave: Names | None = None
    descargas: int | None = None
    visitas: int | None = None
    frecuencia_publicacion: str | None = None
    frecuencia_cambio: str | None = None
    etiqueta_fila: str | None = None
    identificador_fila: str | None = None
    vigilar: bool | None = None
    """By default as the job says, or true if any of the keys below is given."""
    por: Names | None = None
    segmentos: Names | None = None
    clave: Names | None = None
    modelo: Any = None
    plazo_horas: PositiveFloat | None = None

    @property
    def watching(self) -> dict[str, Any]:
        """The arguments that it gives to `vigilar`."""
        keys = ("por", "segmentos", "clave", "modelo", "plazo_horas")
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}


class Mail(Section):
    servidor: Line
    puerto: Annotated[int, Field(ge=1, le=65535)] | None = None
    seguridad: Literal["starttls", "ssl", "ninguna"] | None = None
    """By default STARTTLS, but for a server on this machine."""
    remitente: Line
    destinatarios: Annotated[Addresses, Field(min_length=1)]
    copia_oculta: Addresses = ()
    usuario_env: str | None = None
    clave_env: str | None = None


class Webhook(Section):
    url: Line | None = None
    url_env: str | None = None
    token_env: str | None = None
    formato: Literal["json", "slack", "teams"] | None = None
    """By default, the one that the address calls for."""


class JobSettings(Section):
    nombre: Line = "catalogo"
    almacen: Annotated[str, BeforeValidator(as_location)]
    tablas: Annotated[
        list[
            Annotated[TableEntry, BeforeValidator(lambda each: each if isinstance(each, Mapping) else {"tabla": each})]
        ],
        Field(min_length=1),
    ]
    motor: Any = None
    incremental: bool = False
    vigilar: bool | None = None
    """By default true, but for a database or a portal, whose rows it would have to fetch."""
    fallar_en: Literal["error", "sospechoso"] | None = None
    limite_segundos: PositiveFloat | None = None
    opciones: dict[str, Any] = Field(default_factory=dict)
    diccionario: Location | None = None
    conexion_env: str | None = None
    portal: dict[str, Any] | None = None
    enlace: Line | None = None
    correo: Mail | None = None
    webhook: Webhook | None = None

    def watches(self, entry: TableEntry) -> bool:
        choices = (entry.vigilar, bool(entry.watching) or None, self.vigilar, not (self.conexion_env or self.portal))
        return next(each for each in choices if each is not None)


_SECTIONS: dict[str, type[Options]] = {"tablas": TableEntry, "correo": Mail, "webhook": Webhook}


def parse_settings(values: Mapping[str, Any]) -> JobSettings:
    if not isinstance(values, Mapping):
        raise ErrorOpcion("conf: give a mapping with the keys of conf/catalogo.yaml. For a file, use yaml.safe_load.")
    try:
        settings = JobSettings.model_validate(values)
    except ValidationError as error:
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        path = first["loc"]
        key = ".".join(str(step + 1 if isinstance(step, int) else step) for step in path)
        if first["type"] == "extra_forbidden":
            section = _SECTIONS[str(path[0])] if len(path) > 1 else JobSettings
            raise ErrorOpcion(f"Unknown key {key!r}. {did_you_mean(path[-1], section.model_fields)}") from None
        problem = "write it on one line" if first["type"] == "string_pattern_mismatch" else first["msg"]
        raise ErrorOpcion(f"Key {key!r}: {problem.removeprefix('Value error, ')}.") from None
    if settings.conexion_env and settings.portal:
        raise ErrorOpcion("A job reads one source. Keep conexion_env or portal.")
    return settings


def secret(variable: str, key: str) -> str:
    """The variable's name is not shown, since a secret may have been written in its place."""
    if not os.environ.get(variable):
        raise ErrorOpcion(f"Key {key!r} must name an environment variable that is set, and the one it names is not.")
    return os.environ[variable]
