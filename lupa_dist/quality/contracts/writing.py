"""A model of short rules as a contract: in the standard's own terms where they give the same verdict."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lupa_dist.errors import ErrorOpcion
from lupa_dist.quality import model_text
from lupa_dist.quality.contracts.parts import ENGINE, TYPES, Place
from lupa_dist.quality.contracts.queries import Unsupported, taken_apart
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.metrics import Modelo
from lupa_dist.quality.rules import PerfilEvaluacion
from lupa_dist.quality.short_rules import ERROR, Bounds, ShortRule
from lupa_dist.quality.sql_text import sql_constant, sql_name, sql_problem

_API_VERSION = "v3.1.0"
_LOGICAL = {own: standard for standard, own in TYPES.items()}
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def dump(model: Modelo, profile: PerfilEvaluacion | None) -> str:
    rules = [rule.short for rule in (profile.reglas if profile else ()) if rule.short]
    if profile is None or not rules or len(rules) < len(profile.reglas):
        raise ErrorOpcion("Only a model of short rules can be written as a contract, and this one is of metrics.")
    entities = {each.nombre: each.entidad for each in model.metricas}
    names = _object_names(model)
    objects: dict[str, Record] = {entity: {"name": name} for entity, name in names.items()}
    for rule in rules:
        if rule.kind == "referencia":
            rule = replace(rule, argument=replace(rule.argument, table=names[rule.argument.table]))
        _add(rule, objects[entities.get(rule.name, model.entidades[0])])
    for column in model.columnas_personales:
        _classify(column, list(objects.values()))
    document = {"apiVersion": _API_VERSION, "kind": "DataContract", "id": model.entidades[0], "name": profile.nombre}
    document |= {"version": "1.0.0", "status": "draft"}
    return model_text.yaml_text(document | {"schema": model_text.plain_value([*objects.values()], "A rule")})


WRITERS: dict[str, Callable[[Modelo, PerfilEvaluacion | None], str]] = {"lupa": model_text.dump, "odcs": dump}


def _object_names(model: Modelo) -> dict[str, str]:
    """A table that a rule named by its file takes a name that a relationship can hold."""
    plain = {name: re.sub(r"\W", "_", name.partition(".")[0], flags=re.ASCII) for name in model.tablas}
    names = {name: plain.get(name) or name for name in model.entidades}
    return names if len(set(names.values())) == len(names) else {name: name for name in names}


def _property(table: Record, name: str) -> Record:
    properties: list[Record] = table.setdefault("properties", [])
    if not any(each["name"] == name for each in properties):
        properties.append({"name": name})
    return next(each for each in properties if each["name"] == name)


def _classify(column: str, objects: list[Record]) -> None:
    """In each object that has the property, or else in the first."""
    owners = [table for table in objects if any(each["name"] == column for each in table.get("properties", ()))]
    for table in owners or objects[:1]:
        _property(table, column)["classification"] = "restricted"


def _add(rule: ShortRule, table: Record) -> None:
    # A name with a dot may be a struct's field, which SQL would spell otherwise.
    is_plain = not any("." in name for name in rule.columns)
    is_strict = rule.severity == ERROR and not rule.tolerance.amount and not rule.where
    if is_plain and is_strict and _declared(rule, table):
        return
    check = (is_plain and _standard(rule)) or {"type": "custom", "engine": ENGINE, "implementation": _entry(rule)}
    check = {"name": rule.name, **check, "severity": "error" if rule.severity == ERROR else "warning"}
    owner = _property(table, rule.columns[0]) if is_plain and len(rule.columns) == 1 else table
    owner.setdefault("quality", []).append(check)


def _declared(rule: ShortRule, table: Record) -> bool:
    """Write it as a part of the schema, if it is one that is still free."""
    kind, columns, given = rule.kind, rule.columns, rule.argument
    if kind == "clave" and not any("primaryKey" in each for each in table.get("properties", ())):
        for position, name in enumerate(columns, start=1):
            _property(table, name).update(primaryKey=True, primaryKeyPosition=position)
        return True
    if kind == "referencia" and all(map(_PLAIN_NAME.fullmatch, (table["name"], given.table, *columns, *given.columns))):
        ends = {"from": [f"{table['name']}.{n}" for n in columns], "to": [f"{given.table}.{n}" for n in given.columns]}
        table.setdefault("relationships", []).append(ends)
        return True
    if kind == "tipo" and given in _LOGICAL:
        return bool(_property(table, columns[0]).setdefault("logicalType", _LOGICAL[given]) == _LOGICAL[given])
    if not given and (kind == "no_nulo" or (kind == "unico" and len(columns) == 1)):
        _property(table, columns[0])["required" if kind == "no_nulo" else "unique"] = True
        return True
    return False


def _standard(rule: ShortRule) -> Record | None:
    """A library metric or a query, if one says the same."""
    kind, given, amount, is_share = rule.kind, rule.argument, rule.tolerance.amount, rule.tolerance.is_share
    limit: Record = {"mustBeLessOrEqualTo": int(amount)} if amount else {"mustBe": 0}
    if kind == "agregado":
        return None if amount else _query(given, rule.where, {"mustBe": True})
    if kind == "no_aplicada" and rule.severity != ERROR:
        return {"type": "text", "description": given[0]}
    if rule.where or (is_share and amount and kind != "no_nulo"):
        return None
    if kind == "no_nulo":
        limit = {"mustBeLessOrEqualTo": float(100 * amount), "unit": "percent"} if is_share and amount else limit
        markers = {"arguments": {"missingValues": [None, *_listed(given)]}}
        return {"metric": "missingValues", **markers, **limit} if given else {"metric": "nullValues", **limit}
    if kind == "valores":
        return {"metric": "invalidValues", "arguments": {"validValues": _listed(given)}, **limit}
    if kind == "patron":
        whole = given if re.fullmatch(r"\^[^|]*[^\\|]\$", given) else f"^(?:{given})$"
        return {"metric": "invalidValues", "arguments": {"pattern": whole}, **limit}
    if kind == "unico" and not amount and not given:
        arguments = {"arguments": {"properties": list(rule.columns)}} if len(rule.columns) > 1 else {}
        return {"metric": "duplicateValues", **arguments, **limit}
    if kind == "filas" and not amount and (given.low is None or given.high is None):
        bound = {"mustBeGreaterOrEqualTo": given.low} if given.high is None else {"mustBeLessOrEqualTo": given.high}
        return {"metric": "rowCount", **bound}
    if kind == "rango":
        sides = zip("<>", given.closed, (given.low, given.high), strict=True)
        name = sql_name(rule.columns[0])
        outside = [f"{name} {sign}{'=' * (not closed)} {sql_constant(n)}" for sign, closed, n in sides if n is not None]
        return _query("count(*)", " OR ".join(outside), limit)
    return _query("count(*)", f"NOT ({given})", limit) if kind == "sql" else None


def _query(value: str, where: str | None, limit: Record) -> Record | None:
    """None unless it would be read back as SQL that runs."""
    query = f"SELECT {value} FROM {{object}}" + (f" WHERE {where}" if where else "")
    try:
        taken_apart(query, Place("t", ("t",)))
    except Unsupported:
        return None
    if (
        query.count("{") > 1
        or sql_problem(where or "TRUE")
        or (value != "count(*)" and sql_problem(value, aggregated=True))
    ):
        return None
    return {"type": "sql", "query": query, **limit}


def _listed(given: Any) -> list[Any]:
    """As JSON has them, in an order of their own if they had none."""
    values = [given] if isinstance(given, str) or not hasattr(given, "__iter__") else list(given)
    return sorted(values, key=str) if isinstance(given, set | frozenset) else values


def _entry(rule: ShortRule) -> Record:
    """The rule's own mapping, but for its name and severity."""
    kind, given, columns = rule.kind, rule.argument, list(rule.columns)
    entry: Record
    if isinstance(given, Bounds):
        keys = ("min" if given.closed[0] else "mayor_que", "max" if given.closed[1] else "menor_que")
        given = {key: limit for key, limit in zip(keys, (given.low, given.high), strict=True) if limit is not None}
    if kind == "referencia":
        entry = {kind: columns, "en": given.table, "columnas": list(given.columns)}
    elif kind == "no_aplicada":
        entry = {kind: given[0], "motivo": given[1], "severidad": rule.severity}
    elif kind == "unico":
        entry = {kind: [columns]} | ({"nulos_iguales": given} if given else {})
    elif kind in ("no_nulo", "clave"):
        entry = {kind: columns} | ({"valores_nulos": _listed(given)} if given else {})
    else:
        given = (
            f"{given.total_seconds():.0f}s" if kind == "frescura" else _listed(given) if kind == "valores" else given
        )
        entry = {kind: {columns[0]: given} if columns else given}
    if amount := rule.tolerance.amount:
        entry["tolerancia"] = f"{sql_constant(float(100 * amount))}%" if rule.tolerance.is_share else int(amount)
    return entry | ({"donde": rule.where} if rule.where else {})
