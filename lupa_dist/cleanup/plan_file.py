"""Reading and checking the YAML file of a plan."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError

from lupa_dist.cleanup.actions import LAYOUT, Action, new_action
from lupa_dist.cleanup.plan import PlanLimpieza
from lupa_dist.cleanup.plan_entries import Entry, in_numbered_order, restored
from lupa_dist.cleanup.plan_text import FORMAT_VERSION
from lupa_dist.errors import ErrorEntrada
from lupa_dist.messages import Language
from lupa_dist.results.tables import table

_LARGEST = 32 << 20


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, defer_build=True)


class _Column(_Strict):
    columna: str
    tipo: str


class _Detail(_Strict):
    hallazgo: str | None = None
    grupo: str | None = None
    decision_grupo: Literal["pendiente", "recomendada", "desactivada", "elegida", "omitida"] = "pendiente"
    recomendacion_grupo: str | None = None
    recomendada: bool = False
    severidad_origen: str | None = None
    reversible: bool = False
    estado_reparacion: str | None = None
    orden: int = 0
    id_hallazgo: str | None = None


class _Action(_Detail):
    """Version 1 has the details beside the rest."""

    id_accion: str
    aplicar: StrictBool
    estrategia: str
    columna: str | None = None
    parametros: dict[str, Any] | None = None
    estado: Literal["lista", "bloqueada", "informativa"] = "lista"
    justificacion: str | None = None
    nota: str | None = None
    evidencia: str | None = None
    n_afectadas: int | None = None
    unidad_conteo: str | None = None
    destructiva: bool = False
    detalle: _Detail = Field(default_factory=_Detail)


class _Document(_Strict):
    version_plan: int
    nombre: str | None = None
    idioma: Language = "en"
    clave: list[str] = []
    columnas_protegidas: list[str]
    proteger_datos_personales: bool = True
    esquema_parcial: bool = False
    opciones: dict[str, Any] = {}
    acciones: list[_Action]
    esquema: list[_Column]
    secuencia: list[str] = []
    """The order of the plan's table, where it is not that of the ids."""


def load(path: Path) -> PlanLimpieza:
    document = _validated(_read(path), path)
    entries = [each.model_dump(exclude_unset=True) for each in document.acciones]
    if document.version_plan == 1:
        rows = [_of_version_1(entry, document.idioma) for entry in entries]
    else:
        places = {name: place for place, name in enumerate(document.secuencia)}
        ordered = sorted(in_numbered_order(entries), key=lambda entry: places.get(entry["id_accion"], len(places)))
        rows = restored(ordered, document.idioma)
    meta = document.model_dump(exclude={"version_plan", "acciones", "esquema", "secuencia"})
    return PlanLimpieza(table(rows, LAYOUT), [(each.columna, each.tipo) for each in document.esquema], meta)


def _of_version_1(entry: Entry, language: Language) -> Action:
    row = new_action(entry["estrategia"], None, language) | entry
    return row | {"parametros": row["parametros"] or {}, "grupo": row["grupo"] or row["id_accion"]}


def _read(path: Path) -> Any:
    try:
        if path.stat().st_size > _LARGEST:
            raise ErrorEntrada(f"{path} is over {_LARGEST >> 20} MiB, the limit for a plan. Check the path.")
        data = path.read_bytes()
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(data, yaml.SafeLoader)):
            raise ErrorEntrada(f"{path} uses YAML aliases, which a plan may not. Write the values out.")
        return yaml.safe_load(data)
    except OSError as error:
        raise ErrorEntrada(f"Cannot read the plan {path}: {error.strerror}. Check the path.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" on line {mark.line + 1}" if mark else ""
        raise ErrorEntrada(f"{path} is not valid YAML in UTF-8{where}. Mend it, or write the plan again.") from None


def _validated(document: Any, path: Path) -> _Document:
    if not isinstance(document, dict) or "version_plan" not in document:
        raise ErrorEntrada(f"{path} is not a cleanup plan: it has no version_plan. Write one with plan.guardar().")
    if str(document["version_plan"]) not in map(str, range(1, FORMAT_VERSION + 1)):
        raise ErrorEntrada(f"{path} is not a plan of version 1 to {FORMAT_VERSION}. Upgrade lupa-dist to read it.")
    try:
        return _Document.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        where = " > ".join(f"item {part + 1}" if isinstance(part, int) else part for part in first["loc"])
        raise ErrorEntrada(f"{path}: {where}: {first['msg']}. Mend that entry.") from None
