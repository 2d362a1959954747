"""The `quality` entries of a contract as short rules."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from lupa_dist.errors import ErrorOpcion
from lupa_dist.predicates import quote_text
from lupa_dist.quality.contracts import parts
from lupa_dist.quality.contracts.parts import Place
from lupa_dist.quality.contracts.queries import Unsupported, taken_apart
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.short_rules import WARNING, kind_of
from lupa_dist.quality.sql_text import sql_constant, sql_name, sql_problem
from lupa_dist.quality.words import inside

_SIGNS = {
    "mustBe": "=",
    "mustNotBe": "<>",
    "mustBeGreaterThan": ">",
    "mustBeGreaterOrEqualTo": ">=",
    "mustBeLessThan": "<",
    "mustBeLessOrEqualTo": "<=",
}
_RANGES = ("mustBeBetween", "mustNotBeBetween")
_KEYS = frozenset(
    """type metric rule arguments validValues query engine implementation unit severity dimension method businessImpact
    schedule scheduler""".split()  # noqa: SIM905
) | {*_SIGNS, *_RANGES}
_OLD_METRICS = {"nullCheck": "nullValues", "duplicateCount": "duplicateValues", "validValues": "invalidValues"}
_ARGUMENTS = {
    "nullValues": set(),
    "missingValues": {"missingValues"},
    "invalidValues": {"validValues", "pattern"},
    "duplicateValues": {"properties"},
    "rowCount": set(),
}
_MILD = ("info", "warning", "warn")


@dataclass(frozen=True)
class Scope:
    """What a check may need of the rest of its contract."""

    tables: tuple[str, ...]
    """The objects that are checked."""
    columns: Mapping[str, str]
    """The stored name of each property of its object."""
    dates_have_times: bool
    """Before version 3.1, `date` is the only type for dates and times."""


def check_rules(owner: Record, place: Place, scope: Scope) -> Iterator[Record]:
    for number, check in enumerate(parts.mappings(owner, "quality"), start=1):
        metric = check.get("metric", check.get("rule"))
        kind = str(check.get("type", "library" if metric else "text"))
        word = str(metric if kind == "library" and metric else kind)
        named = {"nombre": str(name)} if (name := check.get("name", check.get("id"))) else {}
        mild = {"severidad": WARNING} if str(check.get("severity")).lower() in _MILD else {}
        with inside(f"quality {number}"):
            try:
                rule = place.rule(word, **_rule(check, kind, place, scope)) | mild
            except Unsupported as why:
                what = " ".join(str(check.get("description") or place.label(word)).split()).rstrip(".")
                rule = place.skipped(word, str(why).rstrip(".")) | {"no_aplicada": what}
        yield rule | named
        yield from parts.unknown_keys(check, _KEYS, place)


def _rule(check: Record, kind: str, place: Place, scope: Scope) -> Record:
    if kind == "library":
        return _library(check, place, scope)
    if kind == "sql":
        return _query(check, place)
    if kind == "custom" and check.get("engine") == parts.ENGINE:
        rule = parts.mapping(check.get("implementation"), "'implementation'")
        if kind_of(rule) == "referencia" and rule.get("en", place.table) not in scope.tables:
            raise Unsupported("its other table is not among the objects that are checked")
        return rule
    if kind == "custom":
        raise Unsupported(f"it is written for the engine {check.get('engine')}")
    raise Unsupported("it is prose" if kind == "text" else f"the type {kind!r} is not known")


def _comparison(check: Record, value: str) -> str:
    """All its operators, on the SQL `value`."""

    def limit(given: Any, key: str) -> str:
        return sql_constant(given if isinstance(given, bool) else parts.number(given, key))

    found = [f"{value} {sign} {limit(check[key], key)}" for key, sign in _SIGNS.items() if key in check]
    for key in (key for key in _RANGES if key in check):
        if len(pair := parts.items(check, key)) != 2:
            raise ErrorOpcion(f"{key!r} takes two numbers.")
        within = f"{value} > {limit(pair[0], key)} AND {value} < {limit(pair[1], key)}"
        found.append(within if key == "mustBeBetween" else f"NOT ({within})")
    if not found:
        raise Unsupported("it has no operator, such as 'mustBe'")
    return " AND ".join(found)


def _ceiling(check: Record, *, of_rows: bool = True) -> Decimal | None:
    """The most that it allows, if that is all that it asks."""
    keys = [key for key in (*_SIGNS, *_RANGES) if key in check]
    if len(keys) != 1 or keys[0] in _RANGES or isinstance(check[keys[0]], bool):
        return None
    sign, limit = _SIGNS[keys[0]], parts.number(check[keys[0]], keys[0])
    if (sign == "=" and not limit) or (sign == "<=" and limit >= 0):
        return Decimal(math.floor(limit)) if of_rows else limit
    return Decimal(math.ceil(limit) - 1) if sign == "<" and limit > 0 and of_rows else None


def _tolerance(most: Decimal, unit: str = "") -> Record:
    return {"tolerancia": f"{most:f}{unit}"} if most else {}


def _library(check: Record, place: Place, scope: Scope) -> Record:
    """A ceiling on broken rows is a rule on rows, which gives examples; anything else is an aggregate."""
    metric = str(check.get("metric", check.get("rule")))
    arguments = parts.mapping(check.get("arguments"), "'arguments'")
    arguments |= {"validValues": check["validValues"]} if "validValues" in check else {}
    if metric in _OLD_METRICS and not any(key in check for key in (*_SIGNS, *_RANGES)):
        check = check | {"mustBe": 0}
    metric, unit = _OLD_METRICS.get(metric, metric), str(check.get("unit", "rows"))
    if metric not in _ARGUMENTS:
        raise Unsupported("the library has no such metric")
    if extra := sorted(set(arguments) - _ARGUMENTS[metric]):
        raise Unsupported(f"its argument {extra[0]!r} is not known")
    if unit not in ("rows", "percent") or (metric, unit) == ("rowCount", "percent"):
        raise Unsupported(f"its unit {unit!r} is not known")
    if metric == "rowCount":
        return {"agregado": _comparison(check, "count(*)")}
    if not place.path and "properties" not in arguments:
        raise Unsupported("it names no property")
    rule, count = _counted(metric, arguments, place, scope)
    most = _ceiling(check, of_rows=unit == "rows")
    # A rule's share is of the rows that it judges, and only `no_nulo` judges all. `unico` counts originals too.
    is_alike = (
        not most or ("no_nulo" in rule and (unit == "rows" or most < 100)) or (unit == "rows" and "unico" not in rule)
    )
    if most is not None and is_alike:
        return rule | _tolerance(most, "%" * (unit == "percent"))
    if unit == "percent":
        return {"agregado": _comparison(check, f"100 * {count} / greatest(count(*), 1)")}
    return {"agregado": _comparison(check, count)}


def _counted(metric: str, arguments: Record, place: Place, scope: Scope) -> tuple[Record, str]:
    """The rule that no row is counted, and the count as SQL."""
    if metric == "duplicateValues":
        names = [scope.columns.get(str(name), str(name)) for name in parts.items(arguments, "properties")]
        cells = [f"CAST({sql_name(name)} AS STRING)" for name in names]
        key = " || ".join(f"CAST(length({cell}) AS STRING) || ':' || {cell}" for cell in cells) or place.sql
        return {"unico": [names] if names else place.column}, f"(count({key}) - count(DISTINCT {key}))"
    if metric != "invalidValues":
        markers = [each for each in parts.items(arguments, "missingValues") if each is not None]
        rule: Record = {"no_nulo": place.column} | ({"valores_nulos": markers} if markers else {})
        return rule, f"count_if({' OR '.join([f'{place.sql} IS NULL', *_among(place, markers)])})"
    values = [each for each in parts.items(arguments, "validValues") if each is not None]
    tests = [f"({' OR '.join(_among(place, values))})"] if values else []
    rule = {"valores": {place.column: values}}
    if "pattern" in arguments:
        rule = parts.matching(place, "pattern", arguments["pattern"])
        if "no_aplicada" in rule:
            raise Unsupported(rule["motivo"])
        rule = {"patron": rule["patron"]}
        tests.append(f"CAST({place.sql} AS STRING) RLIKE {quote_text(str(arguments['pattern']))}")
    if not tests:
        raise Unsupported("it has neither 'validValues' nor 'pattern' in its arguments")
    valid = " AND ".join(tests)
    return rule if len(tests) == 1 else {"sql": valid}, f"(count({place.sql}) - count_if({valid}))"


def _among(place: Place, values: list[Any]) -> list[str]:
    """Text meets the column as text, so that `N/A` may be listed for a column of numbers."""
    texts, others = ([sql_constant(each) for each in values if isinstance(each, str) is kind] for kind in (True, False))
    sides = ((f"CAST({place.sql} AS STRING)", texts), (place.sql, others))
    return [f"{cell} IN ({', '.join(constants)})" for cell, constants in sides if constants]


def _query(check: Record, place: Place) -> Record:
    value, where = taken_apart(str(check.get("query", "")), place)
    most = _ceiling(check)
    if where and most is not None and re.fullmatch(r"count\((\*|1)\)", value):
        rule = {"sql": f"NOT ({where})", **_tolerance(most)}
    elif check.get("mustBe") is True:
        rule = {"agregado": value, "donde": where}
    else:
        rule = {"agregado": _comparison(check, value if re.fullmatch(r"\w+\([^()]*\)", value) else f"({value})")}
        rule["donde"] = where
    for key in ("sql", "agregado", "donde"):
        if rule.get(key) and (problem := sql_problem(str(rule[key]), aggregated=key == "agregado")):
            raise Unsupported(f"its SQL cannot be run: {problem}")
    return {key: each for key, each in rule.items() if each}
