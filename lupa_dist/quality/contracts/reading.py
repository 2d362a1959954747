"""A contract as a model. Its servers and links are never opened: the tables come from the caller."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lupa_dist.errors import ErrorOpcion
from lupa_dist.quality.contracts import parts
from lupa_dist.quality.contracts.checks import Scope, check_rules
from lupa_dist.quality.contracts.parts import Place
from lupa_dist.quality.contracts.properties import classified, property_rules
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.metrics import Modelo
from lupa_dist.quality.rules import PerfilEvaluacion
from lupa_dist.quality.short_model import model_of_rules
from lupa_dist.quality.words import inside, no_repeats, one_of

_KEYS = frozenset(
    """version kind apiVersion tenant status servers dataProduct domain schema support price team roles
    slaDefaultElement slaProperties contractCreatedTs""".split()  # noqa: SIM905
)
_OBJECT_KEYS = frozenset(
    (
        "logicalType",
        "physicalType",
        "physicalName",
        "dataGranularityDescription",
        "properties",
        "relationships",
        "quality",
    )
)
_FRESHNESS = ("latency", "ly", "freshness")
_UNITS = {"s": "s|seconds?", "min": "min|minutes?", "h": "h|hr|hours?", "d": "d|days?", "w": "w|weeks?"}
_MOST_TOLD = 5


def is_contract(content: Any) -> bool:
    return isinstance(content, Mapping) and ("apiVersion" in content or content.get("kind") == "DataContract")


def model_of_contract(content: Any, chosen: Sequence[str]) -> Modelo:
    """`chosen` are the schema objects to check; if there are none, all."""
    contract = parts.mapping(content, "A contract")
    if not re.fullmatch(r"v?3\.\d+(\.\d+)?", str(contract.get("apiVersion"))) or contract.get("kind") != "DataContract":
        raise ErrorOpcion("a contract must have `kind: DataContract` and an 'apiVersion' of 3.x, such as v3.1.0.")
    objects = parts.mappings(contract, "schema")
    no_repeats(map(parts.name_of, objects), "The schema object")
    by_name = {parts.name_of(each): each for each in objects}
    if not by_name:
        raise ErrorOpcion("the contract has no schema object, so there is no table to check.")
    tables = tuple(dict.fromkeys(one_of(name, by_name, "objetos") for name in chosen)) or tuple(by_name)
    reader = _Reader(contract, by_name, tables)
    rules, personal = {}, list[str]()
    for name in tables:
        with inside(f"schema object {name!r}"):
            rules[name] = list(reader.object_rules(name))
            personal += classified(by_name[name], Place(name))
    for name, rule in reader.other_rules():
        rules[name].append(rule)
    model = _joined(_named_apart(rules), str(contract.get("name") or contract.get("id") or "contrato"))
    return replace(model, columnas_personales=tuple(dict.fromkeys(personal)))


@dataclass(frozen=True)
class _Reader:
    contract: Record
    objects: Mapping[str, Record]
    tables: tuple[str, ...]

    def place(self, name: str) -> Place:
        return Place(name, (name, parts.stored_name(self.objects[name])), shows_table=len(self.tables) > 1)

    def object_rules(self, name: str) -> Iterator[Record]:
        given, place = self.objects[name], self.place(name)
        properties = parts.mappings(given, "properties")
        no_repeats(map(parts.name_of, properties), "The property")
        columns = {parts.name_of(each): parts.stored_name(each) for each in properties}
        scope = Scope(self.tables, columns, str(self.contract["apiVersion"]).lstrip("v").startswith("3.0"))
        for each in properties:
            yield from property_rules(each, place, scope)
            column = parts.stored_name(each)
            for link in parts.mappings(each, "relationships"):
                yield self._reference(replace(place, path=(column,)), [(name, column)], link)
        keys = [each for each in properties if parts.flag(each, "primaryKey")]
        if keys:
            keys.sort(key=lambda each: parts.number(each.get("primaryKeyPosition", -1), "primaryKeyPosition"))
            yield place.rule("primaryKey", clave=[*map(parts.stored_name, keys)])
        for link in parts.mappings(given, "relationships"):
            yield self._reference(place, self._resolved(link.get("from")), link)
        yield from check_rules(given, place, scope)
        if typed := sum("physicalType" in each for each in properties):
            yield place.skipped("physicalType", f"it depends on the database ({typed} of the properties have one)")
        yield from parts.unknown_keys(given, _OBJECT_KEYS, place)

    def _resolved(self, references: Any) -> list[tuple[str, str]]:
        """The object and the column of each, or nothing if one of them is outside this contract."""
        found = [self._target(str(each)) for each in (references if isinstance(references, list) else [references])]
        return [each for each in found if each] if all(found) else []

    def _target(self, reference: str) -> tuple[str, str] | None:
        by_id = re.fullmatch(r"#?/?schema/([^/]+)/properties/([^/]+)", reference)
        steps = by_id.groups() if by_id else reference.rpartition(".")[::2]

        def is_called(element: Record, word: str) -> bool:
            return word in (str(element.get(key)) for key in (("id", "name") if by_id else ("name", "physicalName")))

        owner = next((name for name, each in self.objects.items() if is_called(each, steps[0])), None)
        if owner is None:
            return None
        columns = [each for each in parts.mappings(self.objects[owner], "properties") if is_called(each, steps[1])]
        return (owner, parts.stored_name(columns[0])) if columns else None if by_id else (owner, steps[1])

    def _reference(self, place: Place, own: list[tuple[str, str]], link: Record) -> Record:
        other = self._resolved(link.get("to"))
        parents = {table for table, _ in other}
        if link.get("type", "foreignKey") != "foreignKey":
            return place.skipped("relationship", "it is no foreign key")
        if not own or not other or not parents <= set(self.tables):
            return place.skipped("relationship", "one of its ends is not among the objects that are checked")
        if len(own) != len(other) or len(parents) > 1 or {table for table, _ in own} != {place.table}:
            raise ErrorOpcion("a relationship goes from properties of its object to as many of one object.")
        columns, theirs = [column for _, column in own], [column for _, column in other]
        return place.rule("relationship", referencia=columns, en=parents.pop(), columnas=theirs)

    def other_rules(self) -> Iterator[tuple[str, Record]]:
        """Those outside the schema, each with its table."""
        first, whole = self.tables[0], Place(self.tables[0])
        for level in parts.mappings(self.contract, "slaProperties"):
            word = f"sla.{level.get('property')}"
            target = self._target(str(level.get("element", self.contract.get("slaDefaultElement"))))
            unit = next((key for key, names in _UNITS.items() if re.fullmatch(names, str(level.get("unit")))), None)
            if level.get("property") not in _FRESHNESS:
                yield first, whole.skipped(word, "it is no property of the rows")
            elif not target or target[0] not in self.tables or not unit:
                yield (
                    first,
                    whole.skipped(word, "it needs an 'element' that is checked, and a unit from seconds to weeks"),
                )
            else:
                place, age = replace(self.place(target[0]), path=target[1:]), parts.number(level.get("value"), word)
                yield place.table, place.rule(word, frescura={place.column: f"{age:f}{unit}"})
        if others := [name for name in self.objects if name not in self.tables]:
            told = ", ".join(others[:_MOST_TOLD]) + ", ..." * (len(others) > _MOST_TOLD)
            yield first, whole.skipped("schema", f"{len(others)} of its objects were not chosen: {told}")
        yield from ((first, rule) for rule in parts.unknown_keys(self.contract, _KEYS, whole))


def _named_apart(rules: Mapping[str, list[Record]]) -> Mapping[str, list[Record]]:
    seen = Counter[str]()
    for rule in (rule for some in rules.values() for rule in some):
        name = rule["nombre"]
        while seen[rule["nombre"]]:
            seen[name] += 1
            rule["nombre"] = f"{name} {seen[name]}"
        seen[rule["nombre"]] += 1
    return rules


def _joined(rules: Mapping[str, list[Record]], name: str) -> Modelo:
    """One model for all the objects. It locates no table, so that a name in the contract is never opened as a path."""
    checked = [table for table, some in rules.items() if any("no_aplicada" not in rule for rule in some)]
    idle = [rule for table, some in rules.items() if table not in checked for rule in some]
    if not checked:
        causes = "".join(f" {rule['nombre']}: {rule['motivo']}." for rule in idle[:_MOST_TOLD])
        raise ErrorOpcion(f"the contract has no property, and no check that can be enforced.{causes}")
    models = []
    for table in checked:
        own = rules[table] + (idle if table == checked[0] else [])
        try:
            models.append(model_of_rules(own, name, table, dict.fromkeys(rules)))
        except ErrorOpcion as error:
            named = re.sub(r"^rule (\d+) \(\w+\)", lambda found: own[int(found[1]) - 1]["nombre"], str(error))  # noqa: B023
            raise ErrorOpcion(f"schema object {table!r}: {named}") from None
    profile = PerfilEvaluacion(name, tuple(rule for each in models if each.perfil for rule in each.perfil.reglas))
    instances = tuple(instance for each in models for instance in each.metricas)
    return Modelo(instances, perfil=profile, reglas=models[0].reglas if len(rules) == 1 else ())
