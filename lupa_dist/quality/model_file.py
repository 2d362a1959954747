"""A model and its thresholds as YAML. A file holds names, values and SQL, and never code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import ConfigDict, Field

from lupa_dist.errors import ErrorEntrada, ErrorOpcion, did_you_mean
from lupa_dist.options import Names, Options, Share
from lupa_dist.quality import frameworks
from lupa_dist.quality.builtin import generic_metrics
from lupa_dist.quality.builtin.base import Nearness
from lupa_dist.quality.builtin.keys import ReglaIntegridadInterEntidad
from lupa_dist.quality.contracts.reading import is_contract, model_of_contract
from lupa_dist.quality.declarations import Escala, Referencial, Vigencia
from lupa_dist.quality.evaluation import check_names
from lupa_dist.quality.metrics import Metrica, MetricaInstanciada, Modelo
from lupa_dist.quality.rules import NO_DEFECT, PerfilEvaluacion, ReglaEvaluacion, summary_rule
from lupa_dist.quality.short_model import located, model_of_rules
from lupa_dist.quality.words import inside, one_of
from lupa_dist.yaml_words import TAG, WordsLoader, exact_number, keep_words

VERSION = 1
SHORT_VERSION = 2
"""Of a file of short rules."""
_DECLARATIONS: dict[str, type[Options]] = {"vigencia": Vigencia, "escala": Escala}


class _Loader(WordsLoader):
    """`no`, `NULL`, `007` and `08:30` stay text, since they are values of columns; a repeated key is an error."""

    def construct_document(self, node: Any) -> Any:
        keep_words(node)
        return super().construct_document(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [str(key.value) for key, _ in node.value]
        for place, key in enumerate(keys):
            if key in keys[:place]:
                raise yaml.MarkedYAMLError(
                    problem=f"{key!r} appears twice", problem_mark=node.value[place][0].start_mark
                )
        return super().construct_mapping(node, deep)


_Loader.add_constructor(f"{TAG}float", exact_number)


class _ContractLoader(_Loader):
    """In a contract's list of values, `null` is the null."""

    construct_sequence = yaml.SafeLoader.construct_sequence


class _Part(Options):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _File(_Part):
    version: int = VERSION
    nombre: str = "modelo"
    entidad: str = "tabla"
    marco: Any = None
    tablas: dict[str, str] = Field(default_factory=dict)
    referenciales: dict[str, Any] = Field(default_factory=dict)
    metricas: list[Any] = Field(min_length=1)
    reglas: list[Any] = Field(default_factory=list)


class _ShortFile(_Part):
    version: int = SHORT_VERSION
    nombre: str = "reglas"
    entidad: str = "tabla"
    tablas: dict[str, str] = Field(default_factory=dict)
    columnas_personales: Names = ()
    reglas: list[Any] = Field(min_length=1)


class _Entry(_Part):
    metrica: str
    nombre: str | None = None
    nombre_especifico: str | None = None
    entidad: Names | None = None
    atributos: Any = ()
    referencial: str | None = None
    condicion: str | None = None
    desenlace: Literal["suprimir"] | None = None


class _Rule(_Part):
    nombre: str
    condicion: str
    metricas: Names | None = None
    proporcion_minima: Share | None = None
    desenlace: Literal["suprimir"] | None = None
    umbrales: dict[str, Any] = Field(default_factory=dict)
    sobre: Literal["medidas", "resumen"] = "medidas"
    solo_orientadas: bool = False


def _keys(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise ErrorOpcion("write it as keys and values, such as `metrica: NoNulo`.")
    return {str(key): value for key, value in given.items()}


def load(path: Path, objects: Sequence[str] = ()) -> Modelo:
    """`objects` are the schema objects to check, if it is a contract."""
    try:
        content = yaml.load(text := path.read_bytes(), _Loader)
    except OSError as error:
        raise ErrorEntrada(f"Cannot read the model {path}: {error.strerror}.") from None
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = (
            f"line {mark.line + 1}: {getattr(error, 'problem', '')}"
            if mark
            else "check its dates, and save it as UTF-8"
        )
        raise ErrorOpcion(f"{path} is not valid YAML: {problem}.") from None
    with inside(str(path)):
        if is_contract(content):
            return model_of_contract(yaml.load(text, _ContractLoader), objects)
        if objects:
            raise ErrorOpcion("only a data contract has schema objects to choose from.")
        content = {"reglas": content} if isinstance(content, list) else _keys(content)
        if str(content.get("version", VERSION)) not in (str(VERSION), str(SHORT_VERSION)):
            raise ErrorOpcion(
                f"this lupa-dist reads version {VERSION} or {SHORT_VERSION} of model files. Upgrade, or mend 'version'."
            )
        if "reglas" in content and "metricas" not in content:
            return _short_model(_ShortFile.parse(content), path.parent)
        return _model(_File.parse(_keys(content)), path.parent)


def _short_model(file: _ShortFile, folder: Path) -> Modelo:
    tables = {name: located(place, folder) for name, place in file.tablas.items()}
    model = model_of_rules(file.reglas, file.nombre, file.entidad, tables, folder)
    for name in tables:
        one_of(name, model.entidades, "tablas")
    return replace(model, columnas_personales=file.columnas_personales)


def _model(file: _File, folder: Path) -> Modelo:
    references, generic = {}, generic_metrics()
    for name, given in file.referenciales.items():
        with inside(f"reference {name!r}"):
            keys = _keys(given)
            if not isinstance(keys.get("datos"), str):
                raise ErrorOpcion("give its path or table name in 'datos'.")
            references[name] = Referencial.parse({"nombre": name, **keys, "datos": located(keys["datos"], folder)})
    entries = []
    for number, given in enumerate(file.metricas, start=1):
        label = isinstance(given, Mapping) and (given.get("nombre") or given.get("metrica"))
        with inside(f"metric {number}" + (f" ({label})" if label else "")):
            entries.append(_instance(_keys(given), file.entidad, generic, references))
    general = []
    for number, given in enumerate(file.reglas, start=1):
        with inside(f"rule {number}"):
            general.append(ReglaEvaluacion(**dict(_Rule.parse(_keys(given)))))
            check_names(general[-1], [instance.nombre for instance, _ in entries])
    rules = [
        summary_rule(instance.nombre, entry.condicion or NO_DEFECT[instance.metrica.orientacion], entry.desenlace)
        for instance, entry in entries
        if entry.condicion
        or entry.desenlace
        or not any(r.metricas is None or instance.nombre in r.metricas for r in general)
    ]
    tables = {name: located(place, folder) for name, place in file.tablas.items()}
    model = Modelo(tuple(instance for instance, _ in entries), _framework(file.marco), tablas=tables)
    for name in tables:
        one_of(name, model.entidades, "tablas")
    return Modelo(model.metricas, model.marco, PerfilEvaluacion(file.nombre, (*rules, *general)), tables)


def _framework(given: Any) -> frameworks.Marco | None:
    if isinstance(given, Mapping):
        return frameworks.framework(given.get("nombre", ""), given.get("factores"))
    return None if given is None else frameworks.built_in(given)


def _is_retired(metric: Metrica | None, key: str) -> bool:
    """Files of version 1 may hold two properties that never had an effect, and that the metrics no longer take."""
    owner = {"nucleos": Nearness, "muestra": ReglaIntegridadInterEntidad}.get(key)
    return bool(owner and metric and metric.builtin and issubclass(metric.builtin, owner))


def _instance(
    given: dict[str, Any], entity: str, generic: Mapping[str, Metrica], references: Mapping[str, Referencial]
) -> tuple[MetricaInstanciada, _Entry]:
    known = list(_Entry.model_fields)
    metric = generic[one_of(given["metrica"], generic, "metrica")] if "metrica" in given else None
    given = {key: value for key, value in given.items() if not _is_retired(metric, key)}
    valid = [*known, *(metric.propiedades if metric else ())]
    for key in given:
        if key not in valid:
            raise ErrorOpcion(f"Unknown key {key!r}. {did_you_mean(key, valid)}")
    entry = _Entry.pick(given)
    properties = {key: value for key, value in given.items() if key not in known}
    for key in set(properties) & set(_DECLARATIONS):
        with inside(key):
            properties[key] = _DECLARATIONS[key].parse(_keys(properties[key]))
    reference = None if entry.referencial is None else references[one_of(entry.referencial, references, "referencial")]
    specific = generic[entry.metrica](entry.nombre_especifico, **properties)
    instance = specific(entry.entidad or entity, entry.atributos, entry.nombre, None, reference)
    if entry.condicion is not None:
        summary_rule(instance.nombre, entry.condicion)
    return instance, entry
