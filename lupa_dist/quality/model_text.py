"""Writing a model as YAML."""

from __future__ import annotations

import datetime
import math
import os
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import yaml

from lupa_dist.errors import ErrorOpcion
from lupa_dist.options import Options
from lupa_dist.quality import frameworks
from lupa_dist.quality.declarations import Referencial
from lupa_dist.quality.metrics import MetricaInstanciada, Modelo
from lupa_dist.quality.model_file import SHORT_VERSION, VERSION
from lupa_dist.quality.rules import PerfilEvaluacion, ReglaEvaluacion
from lupa_dist.results.tables import plain
from lupa_dist.text.normalise import Normalisers, Normalizacion
from lupa_dist.validators import VALIDATORS


class _Dumper(yaml.SafeDumper):
    """Lists of values take one line, and nothing becomes an alias."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    list,
    lambda dumper, items: dumper.represent_sequence(
        "tag:yaml.org,2002:seq", items, flow_style=not any(isinstance(item, dict | list) for item in items)
    ),
)


def plain_value(value: Any, where: str) -> Any:
    if isinstance(value, Options):
        return {
            name: plain_value(each, where)
            for name, each in value
            if name in value.model_fields_set and each is not None
        }
    if isinstance(value, Mapping):
        return {
            key: plain_value(_normalising(each) if key == "normalizar" else each, where) for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [plain_value(each, where) for each in value]
    if isinstance(value, set | frozenset):
        return plain_value(sorted(value, key=str), where)
    if hasattr(value, "__iter__") and not isinstance(value, str | bytes):
        return plain_value(list(value), where)
    if isinstance(value, datetime.timedelta):
        return f"{value.days}d" if value == datetime.timedelta(value.days) else f"{value.total_seconds():.0f}s"
    if callable(value):
        if getattr(value, "saved_as", None) not in VALIDATORS:
            raise ErrorOpcion(f"{where} holds a function, and a model file holds no code. Write it as SQL.")
        return value.saved_as
    if isinstance(value, datetime.datetime):
        return datetime.datetime.fromisoformat(value.isoformat())
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | datetime.date | None) else str(value)


def _normalising(value: Any) -> Any:
    """A bare profile would be read back as a mapping from columns."""
    return Normalisers.parse(value).settings() if isinstance(value, Normalizacion | Normalisers) else value


def _place(data: Any, where: str) -> str:
    if not isinstance(data, str | os.PathLike):
        raise ErrorOpcion(f"{where} is a frame, and a model file holds no tables. Give it as a path or a table name.")
    return os.path.abspath(data) if os.path.exists(data) else os.fspath(data)


def _reference(reference: Referencial, where: str) -> dict[str, Any]:
    if "opciones_almacenamiento" in reference.lectura:
        raise ErrorOpcion(f"{where} has storage options, which may hold credentials. Set them in the environment.")
    defaults = dict(Referencial.model_construct())
    given = {k: v for k, v in reference if k not in ("datos", "nombre") and v != defaults.get(k)}
    return {"datos": _place(reference.datos, where), **plain_value(given, where)}


def _entry(
    instance: MetricaInstanciada, entity: str, reference: str | None, rule: ReglaEvaluacion | None
) -> dict[str, Any]:
    where, specific = f"Metric {instance.nombre!r}", instance.especifica
    if instance.metodo is not None:
        raise ErrorOpcion(f"{where} has a custom method, and a model file holds no code.")
    usual = specific(instance.entidades, instance.atributos, referencial=instance.referencial).nombre
    entry = {
        "metrica": instance.metrica.nombre,
        "nombre": None if instance.nombre == usual else instance.nombre,
        "nombre_especifico": None if specific.nombre == instance.metrica.nombre else specific.nombre,
        "entidad": None if instance.entidades == (entity,) else instance.entidades,
        "atributos": instance.atributos or None,
        "referencial": reference,
        **{name: specific.propiedades[name] for name in specific.given},
        "condicion": rule and rule.condicion,
        "desenlace": rule and rule.desenlace,
    }
    return dict(plain_value({key: value for key, value in entry.items() if value is not None}, where))


def _rule(rule: ReglaEvaluacion) -> dict[str, Any]:
    changed = {
        k: v for k, v in vars(rule).items() if v not in (None, {}) and v is not False and (k, v) != ("sobre", "medidas")
    }
    return dict(plain_value(changed, f"Rule {rule.nombre!r}"))


def _framework(marco: frameworks.Marco) -> Any:
    keys = {entry["origen"]: key for key, entry in frameworks.package_data("frameworks").items()}
    return keys.get(marco.origen) or {"nombre": marco.nombre, "factores": plain(marco.factores)}


class _OneLine(dict[Any, Any]):
    """The columns of a short rule, with their arguments."""


_Dumper.add_representer(
    _OneLine, lambda dumper, items: dumper.represent_mapping("tag:yaml.org,2002:map", items, flow_style=True)
)


def _short_rule(entry: Mapping[str, Any], model: Modelo, where: str) -> dict[str, Any]:
    if (table := entry.get("en")) is not None and not (isinstance(table, str) and table in model.tablas):
        entry = {**entry, "en": _place(table, f"{where}: its table")}
    written = plain_value(entry, where)
    return {key: _OneLine(each) if isinstance(each, dict) and len(each) == 1 else each for key, each in written.items()}


def _short_document(model: Modelo) -> dict[str, Any]:
    rules = [_short_rule(entry, model, f"Rule {number}") for number, entry in enumerate(model.reglas, start=1)]
    named = {name: place for name, place in model.tablas.items() if any(rule.get("en") == name for rule in rules)}
    places = {name: _place(place, f"The table {name!r}") for name, place in named.items()}
    return {
        "version": SHORT_VERSION,
        "nombre": model.perfil and model.perfil.nombre,
        "entidad": model.entidades[0],
        "tablas": {name: place for name, place in places.items() if place != name},
        "columnas_personales": list(model.columnas_personales),
        "reglas": rules,
    }


def dump(model: Modelo, profile: PerfilEvaluacion | None) -> str:
    is_short = bool(model.reglas) and profile is model.perfil
    parts: list[Any] = [*model.metricas, *(profile.reglas if profile else ())]
    if not is_short and any(each.short for each in parts):
        raise ErrorOpcion("A model of short rules is saved whole, with its own rules. Change its list `reglas`.")
    document = _short_document(model) if is_short else _document(model, profile)
    filled = {key: value for key, value in document.items() if value}
    return yaml_text(filled)


def yaml_text(document: Mapping[str, Any]) -> str:
    return str(yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf))


def _document(model: Modelo, profile: PerfilEvaluacion | None) -> dict[str, Any]:
    entity, rules = model.entidades[0], profile.reglas if profile else ()
    own = {
        rule.nombre: rule
        for rule in rules
        if rule.sobre == "resumen"
        and rule.metricas == (rule.nombre,)
        and not rule.umbrales
        and rule.proporcion_minima is None
    }
    names: dict[int, str] = {}
    references = {}
    for each in (instance.referencial for instance in model.metricas):
        if each is not None and id(each) not in names:
            name = each.nombre if each.nombre and each.nombre not in references else f"referencial{len(names) + 1}"
            names[id(each)], references[name] = name, _reference(each, f"The reference {name!r}")
    entries = [
        _entry(each, entity, names.get(id(each.referencial)), own.pop(each.nombre, None)) for each in model.metricas
    ]
    inline = {each.nombre for each, entry in zip(model.metricas, entries, strict=True) if "condicion" in entry}
    return {
        "version": VERSION,
        "nombre": profile and profile.nombre,
        "entidad": entity,
        "marco": model.marco and _framework(model.marco),
        "tablas": {name: _place(place, f"The table {name!r}") for name, place in model.tablas.items()},
        "referenciales": references,
        "metricas": entries,
        "reglas": [_rule(rule) for rule in rules if rule.nombre not in inline],
    }
