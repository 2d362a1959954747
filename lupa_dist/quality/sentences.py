"""What a short rule asks and what was found, in plain words."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from typing import Any

from lupa_dist.columns import Field, Kind
from lupa_dist.columns.field import NUMERIC
from lupa_dist.messages import Language, Text, Value
from lupa_dist.privacy.protection import Protection
from lupa_dist.quality.kernels.aggregates import Freshness, TableCheck
from lupa_dist.quality.kernels.examples import showable
from lupa_dist.quality.kernels.stated import Evidence
from lupa_dist.quality.short_rules import Bounds, ShortRule
from lupa_dist.quality.words import say

_LISTED = 8
_CONSTANT = re.compile(r"['\"]|(?<![\w.])(?!0\.\d+ ?\* ?count\(\*\))\d[\d.]{2}")
"""In SQL, what could be a protected value. A share of the rows is none."""


def _text(key: str, /, **parameters: object) -> Text:
    return Text(f"calidad.regla.{key}", **parameters)


def count_of(broken: int, total: int) -> Text:
    """How many rows of how many break a rule."""
    if not broken:
        return _text("ninguna", total=total) if total else _text("sin_filas")
    percent = 100 * broken / total
    digits = 3 if percent < 99.95 else 12
    return _text(
        "incumplen_una" if broken == 1 else "incumplen", n=broken, total=total, parte=float(f"{percent:.{digits}g}")
    )


def sentence(rule: ShortRule, plan: Any, seen: Evidence, counts: tuple[int, int] | None, language: Language) -> str:
    """`counts` are the rows that break a rule on rows, and those that it judged."""

    def prose(text: Text, fields: Sequence[Field] = seen.fields) -> str:
        return seen.protection.prose(text, language, *fields)

    asked = prose(_asked(rule, seen))
    if rule.where:
        asked = prose(_text("donde", regla=asked, donde=shown_sql(rule.where, seen.protection, seen.where_fields)))
    found = count_of(*counts) if counts else _found(rule, plan, seen)
    parts = [f"{asked}: {prose(found)}."]
    if amount := rule.tolerance.amount:
        parts.append(
            prose(
                _text("tolera_parte", parte=float(100 * amount))
                if rule.tolerance.is_share
                else _text("tolera", n=int(amount))
            )
        )
    if examples := _examples(seen, language):
        parts.append(say("regla.ejemplos", language, ejemplos=examples))
    return " ".join(parts)


def shown_sql(sql: str, protection: Protection, fields: Sequence[Field]) -> str:
    """Hidden if it may quote a value of a protected column."""
    return " ".join(protection.whole(sql, *(fields if _CONSTANT.search(sql) else ())).split())


def _asked(rule: ShortRule, seen: Evidence) -> Text:
    given, kind, names = rule.argument, rule.kind, ", ".join(rule.columns)
    column = f"({names})" if len(rule.columns) > 1 else names
    if kind in ("sql", "agregado"):
        return _text("sql", sql=shown_sql(given, seen.protection, seen.fields))
    if isinstance(given, Bounds):
        return _text(kind, columna=column, limites=_bounds(given, is_data=kind == "rango"))
    if kind == "valores":
        listed = [given] if isinstance(given, str) or not hasattr(given, "__iter__") else list(given)
        if len(listed) > _LISTED or seen.protection.hides(*seen.fields):
            return _text("valores_muchos", columna=column, n=len(listed))
        return _text(
            kind,
            columna=column,
            valores=[
                Value(each) for each in (sorted(listed, key=str) if isinstance(given, set | frozenset) else listed)
            ],
        )
    if kind == "referencia":
        return _text(kind, columna=column, tabla=given.table, columnas=given.columns)
    if kind == "patron":
        return _text(kind, columna=column, patron=seen.protection.whole(given, *seen.fields))
    if kind == "frescura":
        return _text(kind, columna=column, edad=_duration(given))
    return _text(kind, columna=column, tipo=_text(f"tipos.{given}") if kind == "tipo" else "")


def _bounds(bounds: Bounds, is_data: bool) -> Text:
    sides = zip((("mayor", "minimo"), ("menor", "maximo")), bounds.closed, (bounds.low, bounds.high), strict=True)
    parts = [
        _text(keys[closed], valor=Value(limit) if is_data else _text("numero", n=limit))
        for keys, closed, limit in sides
        if limit is not None
    ]
    return parts[0] if len(parts) == 1 else _text("ambos", uno=parts[0], otro=parts[1])


def _duration(span: datetime.timedelta) -> Text:
    seconds = max(span.total_seconds(), 0)
    units = (("dias", 86_400), ("horas", 3600), ("minutos", 60))
    unit, size = next((each for each in units if seconds >= 2 * each[1] or not seconds % each[1]), ("segundos", 1))
    n = round(seconds / size, 1)
    return _text(unit, n=int(n) if n == int(n) else n)


def _found(rule: ShortRule, plan: TableCheck, seen: Evidence) -> Text:
    values = [each.as_py() for each in seen.results]
    if rule.kind == "filas":
        return _text("tiene", n=values[0])
    if isinstance(plan, Freshness):
        if values[0] is None:
            return _text("sin_fechas")
        if seen.protection.hides(*seen.fields):
            return _text("es", nombre=rule.columns[0], valor=Value(None))
        newest = values[0].isoformat(" ", "seconds").removesuffix(" 00:00:00")
        return _text(
            "reciente", fecha=seen.protection.whole(newest, *seen.fields), edad=_duration(plan.age(seen.results))
        )
    parts = []
    for each, value, estimated in zip(plan.aggregates, values, seen.estimated, strict=True):
        shown = _text("numero", n=value) if each.function in ("count", "distinct") else Value(value)
        key = "sin_valor" if value is None else "es_estimado" if estimated else "es"
        parts.append(_text(key, nombre=shown_sql(each.written, seen.protection, seen.fields), valor=shown))
    return _text("lista", partes=parts)


def _examples(seen: Evidence, language: Language) -> list[str]:
    fields, protection = showable(seen.fields), seen.protection
    rows = seen.examples.rows.to_pylist() if seen.examples and fields else []
    if rows and all(map(protection.hides, fields)):
        return [protection.value("", fields[0])]

    def cell(field: Field, text: str | None) -> str:
        if text is None and not protection.hides(field):
            return "null"
        is_bare = field.kind in (*NUMERIC, Kind.BOOLEAN) or (field.untyped and re.fullmatch(r"-?[\d.]+", text or ""))
        quoted = protection.prose(_text("lista", partes=[Value(text)]), language, field)
        return protection.value(text or "", field) if is_bare else quoted

    shown = []
    for row in rows:
        cells = [cell(field, row[f"spelling{place}"]) for place, field in enumerate(fields)]
        named = ", ".join(f"{field.name} = {each}" for field, each in zip(fields, cells, strict=True))
        shown.append((-row["n"], cells[0] if len(seen.fields) == 1 else named))
    return [say("regla.ejemplo", language, valor=text, n=-n) for n, text in sorted(shown)]
