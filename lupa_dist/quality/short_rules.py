"""The short form of rules: small mappings such as `{"no_nulo": "id"}`, checked and taken apart into one rule each."""

from __future__ import annotations

import datetime
import math
import numbers
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.quality.words import a_name, one_of

OF_ROWS = ("no_nulo", "unico", "valores", "rango", "patron", "tipo", "referencia", "clave", "sql")
KINDS = (*OF_ROWS, "filas", "frescura", "agregado", "no_aplicada")
ERROR, WARNING = "error", "aviso"
_COMMON = ("nombre", "tolerancia", "donde", "severidad")
_OWN = {
    "unico": ("nulos_iguales",),
    "referencia": ("en", "columnas"),
    "no_nulo": ("valores_nulos",),
    "no_aplicada": ("motivo",),
}
_BY_COLUMN = {
    "valores": "{canal: [web, app]}",
    "rango": "{monto: [0, 100]}",
    "patron": "{codigo: '[A-Z]{3}'}",
    "tipo": "{monto: numero}",
    "frescura": "{fecha: 2d}",
}
_UNITS = {"s": "seconds", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Tolerance:
    """The rows that may break a rule: a number of them, or a share."""

    amount: Fraction = Fraction(0)
    is_share: bool = False

    @classmethod
    def parse(cls, given: Any) -> Tolerance:
        text = str(given).strip()
        if re.fullmatch(r"\d+", text):
            return cls(Fraction(text))
        found = re.fullmatch(r"(\d*\.?\d+(?:e-\d+)?)\s*(%?)", text)
        share = Fraction(found[1]) / (100 if found[2] else 1) if found else None
        if share is None or share >= 1:
            raise ErrorOpcion("Option 'tolerancia': give a count of rows, such as 5, or a share below 1, such as 1%.")
        return cls(share, is_share=True)

    def of(self, total: int) -> int:
        return math.floor(self.amount * total if self.is_share else self.amount)


@dataclass(frozen=True)
class Bounds:
    low: Any = None
    high: Any = None
    closed: tuple[bool, bool] = (True, True)

    @classmethod
    def parse(cls, given: Any) -> Bounds:
        if isinstance(given, Mapping):
            for key in given:
                one_of(key, ("min", "max", "mayor_que", "menor_que"), "bounds")
            if {"min", "mayor_que"} <= set(given) or {"max", "menor_que"} <= set(given):
                raise ErrorOpcion("give one lower bound and one upper bound at most.")
            low, high = given.get("min", given.get("mayor_que")), given.get("max", given.get("menor_que"))
            bounds = cls(low, high, ("mayor_que" not in given, "menor_que" not in given))
        elif isinstance(given, list | tuple) and len(given) == 2:
            # In a list of a YAML file, null is a word.
            low, high = (None if str(each) in ("null", "Null", "NULL", "~") else each for each in given)
            bounds = cls(low, high)
        else:
            raise ErrorOpcion("give the least and the most, such as [1, 100] or [1, null].")
        if bounds.low is None and bounds.high is None:
            raise ErrorOpcion("give at least one bound.")
        return bounds


@dataclass(frozen=True, eq=False, repr=False)
class ShortRule:
    """One rule, on one column or one combination of columns."""

    kind: str
    columns: tuple[str, ...] = ()
    argument: Any = None
    name: str = ""
    tolerance: Tolerance = Tolerance()
    where: str | None = None
    severity: str = ERROR


@dataclass(frozen=True, eq=False, repr=False)
class Parent:
    """Where the values of a reference must be. Without a `table`, in the table itself."""

    table: Any
    columns: tuple[str, ...]


def kind_of(entry: Any) -> str:
    if not isinstance(entry, Mapping):
        raise ErrorOpcion("write it as keys and values, such as `no_nulo: id`.")
    kinds = [key for key in entry if key in KINDS]
    if len(kinds) > 1:
        raise ErrorOpcion(f"it has both {kinds[0]!r} and {kinds[1]!r}. Make each an item of the list.")
    valid = [*_COMMON, *(_OWN.get(kinds[0], ()) if kinds else ())]
    for key in entry:
        if key not in (*valid, *kinds):
            raise ErrorOpcion(f"Unknown key {key!r}. {did_you_mean(key, valid if kinds else [*KINDS, *valid])}")
    if not kinds:
        raise ErrorOpcion(f"say what to check, with one of {', '.join(KINDS)}.")
    return str(kinds[0])


def rules_of(entry: Any) -> list[ShortRule]:
    """The rules of one mapping. Those that it does not name have no name yet."""
    kind, where, name = kind_of(entry), entry.get("donde"), entry.get("nombre")
    severity = entry.get("severidad", WARNING if kind == "no_aplicada" else ERROR)
    common = ShortRule(
        kind,
        tolerance=Tolerance.parse(entry.get("tolerancia") or 0),
        where=None if where is None else a_name(where, "donde"),
        severity=one_of(severity, (ERROR, WARNING), "severidad"),
    )
    if common.tolerance.amount and kind == "no_aplicada":
        raise ErrorOpcion("nothing checks it, so it has no 'tolerancia'.")
    if common.tolerance.amount and not common.tolerance.is_share and kind in ("frescura", "agregado"):
        raise ErrorOpcion(f"{kind!r} counts no rows, so its 'tolerancia' is a share of its limit, such as 5%.")
    rules = [replace(common, columns=columns, argument=argument) for columns, argument in _parts(kind, entry)]
    if name is None:
        return rules
    name = a_name(str(name), "nombre")
    return [replace(r, name=name if len(rules) == 1 else f"{name}({', '.join(r.columns)})") for r in rules]


def _parts(kind: str, entry: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    given = entry[kind]
    if kind in _BY_COLUMN:
        if not isinstance(given, Mapping) or not given:
            raise ErrorOpcion(f"give each column with its argument, such as `{kind}: {_BY_COLUMN[kind]}`.")
        parse: Any = {"rango": Bounds.parse, "frescura": _age}.get(kind, lambda argument: argument)
        yield from ((_names(name), parse(argument)) for name, argument in given.items())
    elif kind == "no_nulo":
        yield from (((name,), entry.get("valores_nulos", [])) for name in _names(given))
    elif kind == "unico":
        combinations = given if isinstance(given, list | tuple) and given else [given]
        yield from ((_names(each), entry.get("nulos_iguales")) for each in combinations)
    elif kind == "clave":
        yield _names(given), None
    elif kind == "referencia":
        yield _names(given), _parent(entry)
    elif kind == "filas":
        yield (), _row_bounds(given)
    elif kind == "no_aplicada":
        yield (), (a_name(given, kind), a_name(entry.get("motivo"), "motivo"))
    else:
        yield (), a_name(given, kind)


def _names(given: Any) -> tuple[str, ...]:
    is_many = hasattr(given, "__iter__") and not isinstance(given, str | Mapping)
    names = list(given) if is_many else [given]
    if not names or not all(isinstance(name, str | numbers.Real | datetime.date) for name in names):
        raise ErrorOpcion("name a column, or give a list of columns.")
    return tuple(map(str, names))


def _parent(entry: Mapping[str, Any]) -> Parent:
    own, table = _names(entry["referencia"]), entry.get("en")
    columns = _names(entry.get("columnas", own))
    if table is None and columns == own:
        raise ErrorOpcion("give the other table in 'en', or other columns of this table in 'columnas'.")
    if len(columns) != len(own):
        raise ErrorOpcion("Option 'columnas': name one column of the other table for each of this one.")
    return Parent(table, columns)


def _row_bounds(given: Any) -> Bounds:
    bounds = Bounds.parse(given)
    limits = [each for each in (bounds.low, bounds.high) if each is not None]
    if not all(re.fullmatch(r"\d+(\.0)?", str(each)) for each in limits):
        raise ErrorOpcion("the bounds are whole numbers of rows, such as [100, null].")
    low, high = (None if each is None else int(float(each)) for each in (bounds.low, bounds.high))
    low = None if low is None else low + (not bounds.closed[0])
    high = None if high is None else high - (not bounds.closed[1])
    if high is not None and (low or 0) > high:
        raise ErrorOpcion("no number of rows is within these bounds.")
    return Bounds(low, high)


def _age(given: Any) -> datetime.timedelta:
    if isinstance(given, datetime.timedelta) and given >= datetime.timedelta(0):
        return given
    if not (found := re.fullmatch(rf"(\d{{1,8}}(?:\.\d+)?) ?({'|'.join(_UNITS)})", str(given).strip())):
        raise ErrorOpcion("give the greatest age with its unit, such as 90s, 30min, 12h, 2d or 1w.")
    return datetime.timedelta(**{_UNITS[found[2]]: float(found[1])})
