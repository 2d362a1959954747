"""A property of a contract as short rules: its type, the options of that type, and its flags."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from lupa_dist.quality.contracts import parts
from lupa_dist.quality.contracts.checks import Scope, check_rules
from lupa_dist.quality.contracts.parts import Place
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.sql_text import sql_constant
from lupa_dist.quality.words import inside

_KEYS = frozenset(
    """primaryKey primaryKeyPosition logicalType logicalTypeOptions physicalType physicalName required unique enum
    partitioned partitionKeyPosition classification encryptedName transformSourceObjects transformLogic examples
    transformDescription criticalDataElement relationships quality properties items""".split()  # noqa: SIM905
)
_STRUCTS = re.compile(r"|(struct|object|record|row|map)\b.*", re.IGNORECASE | re.DOTALL)
_BOUNDS = {"minimum": "min", "maximum": "max", "exclusiveMinimum": "mayor_que", "exclusiveMaximum": "menor_que"}
_SIZES = {
    "minLength": "length(CAST({} AS STRING)) >=",
    "maxLength": "length(CAST({} AS STRING)) <=",
    "minItems": "size({}) >=",
    "maxItems": "size({}) <=",
}
_BYTE = r"(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_FORMATS = {
    "uuid": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    "email": r"[^@\s]+@[^@\s]+",
    "ipv4": rf"{_BYTE}(?:\.{_BYTE}){{3}}",
    "uri": r"[A-Za-z][A-Za-z0-9+.-]*:\S*",
}
_LARGEST_FLOAT32 = Decimal("3.4028235e38")
_OPEN = ("", "public", "internal", "open", "unclassified", "none", "publico", "público", "interno")
_UTC = ("UTC", "Etc/UTC", "GMT", "Z")


def property_rules(given: Record, holder: Place, scope: Scope) -> list[Record]:
    """Its key and relationships are left to its object. One that asks nothing must still be there."""
    place = replace(holder, path=(*holder.path, parts.stored_name(given)))
    with inside(f"property {parts.name_of(given)!r}"):
        rules = list(_rules(given, place, holder, scope))
    is_named = given.get("primaryKey") or any("no_aplicada" not in rule for rule in rules)
    return rules if is_named else [place.rule("exists", agregado=f"count({place.sql}) >= 0"), *rules]


def classified(owner: Record, holder: Place) -> Iterator[str]:
    """The columns of its properties that are not for everyone to see. What no rule opens is hidden whole."""
    for given in parts.mappings(owner, "properties"):
        place = replace(holder, path=(*holder.path, parts.stored_name(given)))
        is_opened = not _is_opaque(given) and "items" not in given
        if _is_restricted(given, with_inner=not is_opened):
            yield place.column
        elif is_opened:
            yield from classified(given, place)


def _is_restricted(given: Record, *, with_inner: bool) -> bool:
    """The standard leaves the classes to each team, so one that is not known to be open hides."""
    inner = [*parts.mappings(given, "properties"), *([given["items"]] if isinstance(given.get("items"), dict) else [])]
    return str(given.get("classification", "")).strip().lower() not in _OPEN or (
        with_inner and any(_is_restricted(parts.mapping(each, "'items'"), with_inner=True) for each in inner)
    )


def _is_opaque(given: Record) -> bool:
    return given.get("logicalType") == "object" and not _STRUCTS.fullmatch(str(given.get("physicalType", "")))


def _rules(given: Record, place: Place, holder: Place, scope: Scope) -> Iterator[Record]:
    kind, physical = str(given.get("logicalType", "")), str(given.get("physicalType", ""))
    is_opaque = _is_opaque(given)
    if is_opaque or (kind and kind not in parts.TYPES):
        why = f"an object that is stored as {physical} is not opened" if is_opaque else f"{kind!r} is not a known type"
        yield place.skipped("logicalType", why)
    elif kind == "date" and scope.dates_have_times:
        yield place.rule("logicalType", tipo={place.column: "hora" if physical.lower() == "time" else "fecha_hora"})
    elif kind:
        yield place.rule("logicalType", tipo={place.column: parts.TYPES[kind]})
    if parts.flag(given, "required"):
        yield _required(place, holder)
    if parts.flag(given, "unique"):
        yield place.rule("unique", unico=place.column)
    if values := [each.get("value") if isinstance(each, dict) else each for each in parts.items(given, "enum")]:
        yield place.rule("enum", valores={place.column: values})
    options = parts.mapping(given.get("logicalTypeOptions"), "'logicalTypeOptions'")
    for key in options:
        yield from [place.skipped(key, "its object is not opened")] if is_opaque else _option(key, options, kind, place)
    if is_opaque and "properties" in given:
        yield place.skipped("properties", "their object is not opened")
    for inner in () if is_opaque else parts.mappings(given, "properties"):
        yield from property_rules(inner, place, scope)
    if "items" in given:
        yield place.skipped("items", "rules judge rows, and not the items of a list")
    for key in ("primaryKey", "relationships") if holder.path else ():
        yield from [place.skipped(key, "it is on a nested property")] if given.get(key) else ()
    yield from check_rules(given, place, scope)
    yield from parts.unknown_keys(given, _KEYS, place)


def _required(place: Place, holder: Place) -> Record:
    """A field of a struct is required only where the struct is there."""
    return place.rule(
        "required", no_nulo=place.column, **({"donde": f"{holder.sql} IS NOT NULL"} if holder.path else {})
    )


def _option(key: str, options: Record, kind: str, place: Place) -> Iterator[Record]:
    value: Any = options[key]
    if key in _BOUNDS:
        yield from _bound(key, options, kind, place)
    elif key in _SIZES:
        limit = sql_constant(parts.number(value, key))
        yield place.rule(key, sql=f"{_SIZES[key].format(place.sql)} {limit}")
    elif key == "pattern":
        yield parts.matching(place, key, value)
    elif key == "multipleOf":
        step = parts.number(value, key)
        times = f"{place.sql} / {step:f}"
        # No float is exactly a multiple of 0.01.
        near = f"abs({times} - round({times})) <= 1e-9 + 1e-14 * abs({times})"
        yield place.rule(key, sql=f"{place.sql} % {step:f} = 0" if step == int(step) else near)
    elif key == "format":
        yield from _format(str(value), kind, place)
    elif key == "required":
        yield from (_required(replace(place, path=(*place.path, str(n))), place) for n in parts.items(options, key))
    elif (key, value) not in (("uniqueItems", False), ("minProperties", 0)):
        yield place.skipped(key, "no rule checks this option")


def _bound(key: str, options: Record, kind: str, place: Place) -> Iterator[Record]:
    value = options[key]
    if isinstance(value, bool):
        # Before version 3.1, `exclusiveMinimum` is a flag on `minimum`.
        return
    if kind in ("date", "timestamp", "time") and options.get("defaultTimezone", "UTC") not in _UTC:
        yield place.skipped(key, "times without a zone are read as UTC, and not in 'defaultTimezone'")
        return
    if kind in ("integer", "number"):
        value = parts.number(value, key)
    elif kind in ("date", "timestamp") and not re.match(r"\d{4}-\d\d-\d\d", str(value)):
        yield place.skipped(key, "the date is not written as YYYY-MM-DD")
        return
    strict = f"exclusive{key.title()}"
    yield place.rule(key, rango={place.column: {_BOUNDS[strict if options.get(strict) is True else key]: value}})


def _format(name: str, kind: str, place: Place) -> Iterator[Record]:
    if kind == "integer" and (found := re.fullmatch(r"([iu])(8|16|32|64)", name)):
        size = 2 ** int(found[2])
        yield place.rule(
            "format", rango={place.column: [-size // 2, size // 2 - 1] if found[1] == "i" else [0, size - 1]}
        )
    elif kind == "string" and name in _FORMATS:
        yield place.rule("format", patron={place.column: _FORMATS[name]})
    elif (kind, name) == ("number", "f32"):
        yield place.rule("format", sql=f"abs(CAST({place.sql} AS DOUBLE)) <= {_LARGEST_FLOAT32:e}")
    elif (kind, name) != ("number", "f64"):
        yield place.skipped("format", f"no rule checks the format {name!r}")
