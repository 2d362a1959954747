"""Approximate duplicates for a terminal: the groups, the pairs, and how each field was compared."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rich.text import Text as Styled

from lupa_dist.cli.terminal import console, print_table, styled
from lupa_dist.duplicates.result import DuplicadosAproximados
from lupa_dist.messages import Language
from lupa_dist.report.duplicates_view import DuplicatesView
from lupa_dist.report.words import Words

_SHOWN = 10


def print_duplicates(result: DuplicadosAproximados, language: Language, listed: float | None) -> None:
    """`listed` is `max_resultados`. Without it, the lists are cut to fit a screen or two."""
    out, words = console(), Words(language)
    view = DuplicatesView(result, words, _SHOWN if listed is None else None)
    scope, measure = view.scope, "probabilidad" if view.by_field else "distancia"

    def named(*keys: str) -> list[str]:
        return [words.say(key).capitalize() for key in keys]

    def kind(pair: dict[str, Any]) -> str:
        return words.known(f"duplicados.par.{pair['tipo_par']}") or words.say("duplicados.parecido")

    def section(name: str, note: str, headers: Sequence[str], rows: list[list[Any]], right: Sequence[int]) -> None:
        if rows:
            out.print()
            out.print(Styled.assemble(styled(words.title(name), "bold underline"), " ", styled(note, "dim")))
            print_table(out, headers, rows, right)

    out.print(styled(view.headline, "bold"))
    for line in (*view.summary, *view.recall, *([view.say("lotes")] if scope["n_lotes"] else [])):
        out.print(styled(line))
    headers = named("campo.grupo", "campo.n_filas", "duplicados.eslabon", "duplicados.miembros")
    groups = [[g["grupo"], g["n_filas"], g["certainty"], _members(view, g)] for g in view.groups]
    section("grupos", view.say("orden_grupos", n=len(groups)), headers, groups, [1, 2])
    pairs = [[p["fila_1"], p["fila_2"], p["certainty"], kind(p), _evidence(view, p)] for p in view.pairs]
    headers = named("duplicados.fila", "duplicados.fila", f"duplicados.{measure}", "campo.tipo", "campo.evidencia")
    section("pares", view.say("orden_pares", n=len(pairs)), headers, pairs, [2])
    names = ["m", "u", "peso_igual", "peso_distinto"]
    fields = [
        [each["columna"], words.say(f"duplicados.como.{each['comparada_como']}")]
        + [words.share(each[name]) for name in names[:2]]
        + [words.number(each[name], "+.1f") for name in names[2:]]
        for each in view.fields
    ]
    headers = [words.say("columna"), *(words.say(f"duplicados.{name}") for name in ("comparada", *names))]
    section("campos", view.say("pesos"), headers, fields, range(2, 6))
    if len(pairs) < scope["n_pares_hallados"]:
        out.print(styled(view.say("cortado"), "dim"))
    if view.masked:
        out.print(styled(view.say("protegida"), "dim"))


def _members(view: DuplicatesView, group: dict[str, Any]) -> Styled:
    lines = [styled(row["name"] if view.masked else f"{row['name']}: {row['text']}") for row in group["rows"]]
    return Styled("; " if view.masked else "\n").join([*lines, *([styled("…")] if group["more"] else [])])


def _evidence(view: DuplicatesView, pair: dict[str, Any]) -> Styled:
    weights = [
        styled(f"{part['name']} {view.words.number(part['bits'], '+.1f')}", "red" if part["bits"] < 0 else "green")
        for part in pair["parts"]
        if part["bits"]
    ]
    lines = [] if view.masked else [styled(pair[f"evidencia_{side}"]) for side in "12"]
    return Styled("\n").join([*lines, *([Styled("  ").join(weights)] if weights else [])])
