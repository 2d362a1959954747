"""Short rules compiled to a model: a metric instance and a rule on it for each."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lupa_dist.errors import ErrorOpcion
from lupa_dist.quality.builtin import cells, generic_metrics, keys, stated
from lupa_dist.quality.metrics import Metrica, MetricaInstanciada, Modelo
from lupa_dist.quality.rules import NO_DEFECT, PerfilEvaluacion, ReglaEvaluacion
from lupa_dist.quality.short_rules import KINDS, Bounds, Parent, ShortRule, rules_of
from lupa_dist.quality.words import a_name, inside

ANY_TABLE = "tabla"
"""What rules call their table if they do not name it."""

_METRICS: dict[str, Any] = {
    "no_nulo": cells.NoNulo,
    "unico": stated.Unico,
    "clave": stated.Unico,
    "valores": cells.ValoresPosiblesPorExtension,
    "rango": cells.ValoresPosiblesPorComprension,
    "patron": cells.Formato,
    "tipo": stated.Tipo,
    "referencia": keys.ReglaIntegridadInterEntidad,
    "sql": cells.ReglaIntegridadIntraEntidad,
    "filas": stated.Filas,
    "frescura": stated.Frescura,
    "agregado": stated.Agregado,
}


def located(place: Any, folder: Path) -> Any:
    """A relative path starts at the model's folder."""
    return str(folder.absolute() / place) if isinstance(place, str) and os.path.exists(folder / place) else place


def model_of_rules(
    entries: Sequence[Mapping[str, Any]],
    name: str = "reglas",
    entity: str = ANY_TABLE,
    tables: Mapping[str, Any] | None = None,
    folder: Path | None = None,
) -> Modelo:
    """The model of some short rules on the table `entity`.

    `tables` says where the tables are that references name in `en`; any other `en` is itself a path, which starts at
    `folder`, a table name or a frame.

    >>> model_of_rules([{"no_nulo": ["id", "monto"]}, {"filas": [100, None], "severidad": "aviso"}])
    Modelo(3 metrics on tabla)
    """
    if not isinstance(entries, list | tuple) or not entries:
        raise ErrorOpcion('Give a list of one or more rules, such as [{"no_nulo": "id"}].')
    places, generic = dict(tables or {}), generic_metrics(set(_METRICS.values()))
    rules: list[ReglaEvaluacion] = []
    instances, written = [], []
    for number, entry in enumerate(entries, start=1):
        kind = next((key for key in entry if key in KINDS), None) if isinstance(entry, Mapping) else None
        with inside(f"rule {number}" + (f" ({kind})" if kind else "")):
            if kind == "referencia" and folder and isinstance(entry.get("en"), str) and entry["en"] not in places:
                entry = {**entry, "en": located(entry["en"], folder)}
            for rule in rules_of(entry):
                if rule.kind == "referencia":
                    parent = Parent(_parent_name(rule.argument.table, entity, places), rule.argument.columns)
                    rule = replace(rule, argument=parent)
                named = replace(rule, name=rule.name or _free_name(_label(rule), [each.nombre for each in rules]))
                own = [] if rule.kind == "no_aplicada" else [_instance(named, entity, generic)]
                condition = NO_DEFECT[own[0].metrica.orientacion if own else "conformidad"]
                metrics = tuple(each.nombre for each in own)
                rules.append(ReglaEvaluacion(named.name, condition, metrics, sobre="resumen", short=named))
                instances += own
        written.append(dict(entry))
    if not instances:
        raise ErrorOpcion("None of the rules can be enforced, so there is nothing to check.")
    profile = PerfilEvaluacion(name, tuple(rules))
    return Modelo(tuple(instances), perfil=profile, tablas=places, reglas=tuple(written))


def _free_name(wanted: str, taken: Sequence[str]) -> str:
    candidates = (wanted if n == 1 else f"{wanted} {n}" for n in range(1, len(taken) + 2))
    return next(each for each in candidates if each not in taken)


def _parent_name(table: Any, entity: str, places: dict[str, Any]) -> str:
    """The model's name for the table of a reference. A new one is added to `places`."""
    table = os.fspath(table) if isinstance(table, os.PathLike) else table
    is_text = isinstance(table, str)
    if table is None or (is_text and table in (entity, *places)):
        return str(table or entity)
    for name, place in places.items():
        if place is table or (is_text and isinstance(place, str) and place == table):
            return name
    # The last part alone, since a URL may hold credentials.
    wanted = re.split(r"[/\\@]", table.partition("?")[0].rstrip("/"))[-1] if is_text else "referencia"
    name = _free_name(a_name(wanted, "en"), [entity, *places])
    places[name] = table
    return name


def _label(rule: ShortRule) -> str:
    """It has no constant of the rule, which may be a protected value."""
    names = rule.columns
    if rule.kind in ("sql", "agregado"):
        # It imports sqlglot, which other rules need not wait for.
        from lupa_dist.predicates.aggregates import names_in

        names = names_in(rule.argument)
    return f"{rule.kind}({', '.join(names)})" if names else rule.kind


def _instance(rule: ShortRule, entity: str, generic: Mapping[str, Metrica]) -> MetricaInstanciada:
    specific = generic[_METRICS[rule.kind].__name__](**_properties(rule))
    if isinstance(parent := rule.argument, Parent):
        return replace(specific((parent.table, entity), (*parent.columns, *rule.columns), rule.name), short=rule)
    return replace(specific(entity, rule.columns, rule.name), short=rule)


def _properties(rule: ShortRule) -> dict[str, Any]:
    given = rule.argument
    if rule.kind == "rango":
        return {"minimo": given.low, "maximo": given.high, "inclusivo": given.closed}
    if isinstance(given, Bounds):
        low = None if given.low is None else given.low - rule.tolerance.of(given.low)
        return {"minimo": low, "maximo": None if given.high is None else given.high + rule.tolerance.of(given.high)}
    if rule.kind == "patron":
        # Alone first, since a stray parenthesis could pair with those around it.
        cells.Formato.parse({"expresion_regular": a_name(given, "patron")})
        return {"expresion_regular": f"^(?:{given})$"}
    if rule.kind == "unico" and given is not None:
        return {"nulos_iguales": given}
    if rule.kind in ("unico", "clave", "referencia"):
        return {"admite_nulos": False} if rule.kind == "clave" else {}
    if rule.kind == "valores" and (given is None or (isinstance(given, list | tuple) and not given)):
        raise ErrorOpcion("give the values that the column may have.")
    if rule.kind == "frescura":
        return {"edad": given + given * float(rule.tolerance.amount)}
    if rule.kind == "agregado" and rule.tolerance.amount:
        return {"condicion": given, "margen": float(rule.tolerance.amount)}
    names = {"no_nulo": "valores_nulos", "sql": "regla", "agregado": "condicion"}
    return {names.get(rule.kind, rule.kind): given}
