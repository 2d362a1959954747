"""Columns that came, went, or changed their name or type."""

from __future__ import annotations

from lupa_dist.columns import Kind
from lupa_dist.columns.field import NUMERIC
from lupa_dist.messages import Text
from lupa_dist.monitor.signals import Signal
from lupa_dist.profile.layout import Layout

UNKNOWN = Kind.NULL.value


def schema_of(layout: Layout, *, is_declared: bool) -> dict[str, str]:
    """Where types are inferred, one null turns integers into floats, so all numbers are one type."""
    return {
        label: "numero" if each.kind in NUMERIC and not is_declared else each.kind.value
        for label, each in zip(layout.labels, layout.fields, strict=True)
    }


def retyped(before: dict[str, str], now: dict[str, str]) -> list[str]:
    return [name for name in now if name in before and before[name] != now[name]]


def schema_signals(expected: dict[str, str], now: dict[str, str]) -> dict[str, Signal]:
    """By column. A column that takes the place and type of one that went is that column, renamed."""
    signals = {}
    pairs = zip(expected.items(), now.items(), strict=False)
    renamed = {old: new for (old, was), (new, kind) in pairs if was == kind and old not in now and new not in expected}
    for name, kind in (expected | now).items():
        if name in renamed:
            sentence = Text("vigilancia.columna_renombrada", columna=name, ahora=renamed[name])
            signals[name] = Signal("columna_renombrada", "error", sentence, (name, renamed[name]))
        elif name not in now:
            signals[name] = Signal(
                "columna_ausente", "error", Text("vigilancia.columna_ausente", columna=name), (name,)
            )
        elif name not in expected and name not in renamed.values():
            signals[name] = Signal(
                "columna_nueva", "sospechoso", Text("vigilancia.columna_nueva", columna=name), (name,)
            )
        elif expected.get(name, kind) != kind and UNKNOWN not in (expected[name], kind):
            types = {key: Text(f"vigilancia.tipo.{each}") for key, each in (("antes", expected[name]), ("ahora", kind))}
            signals[name] = Signal(
                "tipo_cambiado", "error", Text("vigilancia.tipo_cambiado", columna=name, **types), (name,)
            )
    return signals


def accept(expected: dict[str, str], now: dict[str, str], columns: list[str]) -> dict[str, str]:
    """The expected schema, with these columns as they are now."""
    merged = {name: expected[name] for name in (*now, *expected) if name in expected and name not in columns}
    merged |= {name: now[name] for name in columns if name in now}
    return {name: merged[name] for name in (*now, *merged) if name in merged}
