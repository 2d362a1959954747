"""A cleanup plan, and what applying it did, for a terminal. The actions of one strategy are one entry."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from rich.text import Text as Styled

from lupa_dist.cleanup.actions import Action
from lupa_dist.cleanup.plan import PlanLimpieza
from lupa_dist.cleanup.recipe import Refusal
from lupa_dist.cleanup.result import ResultadoLimpieza
from lupa_dist.cleanup.strategies import family
from lupa_dist.cli.terminal import Screen
from lupa_dist.io.storage import shown
from lupa_dist.messages import Text
from lupa_dist.results.tables import plain
from lupa_dist.results.titles import title

_STYLES = {
    **{"activa": "green", "lista": "yellow", "bloqueada": "dim", "informativa": "dim"},
    **{"ejecutada": "green", "ensayada": "green", "sin_efecto": "dim", "fallida": "bold red"},
}
"""By state, in the order in which they are printed."""


def print_plan(plan: PlanLimpieza, saved: Path | None, everything: bool) -> None:
    screen, rows = Screen(plan.meta["idioma"], everything), plan.records()
    lines, before = [], None
    for state, alike in _entries(rows, lambda row: "activa" if row["aplicar"] else row["estado"]):
        lines += [Styled()] * (before is not None and (everything or before == "activa" != state))
        lines += _heading(screen, state, alike)
        if everything:
            lines += [line for row in alike for line in _action(screen, row)]
        elif state == "activa":
            lines += _counts(screen, alike, "n_afectadas")
        before = state
    lines += [Styled()] * bool(rows)
    lines += _closing(screen, "plan", n=len(rows), activas=sum(row["aplicar"] for row in rows))
    lines += screen.lines(screen.say("limpieza.todo"), "dim") if rows and not everything else []
    screen.print(lines + (_closing(screen, "guardado", archivo=saved) if saved else []))


def print_result(result: ResultadoLimpieza, destination: str | None, everything: bool) -> None:
    """Actions that failed come last, each with its reason."""
    screen, lines = Screen(result.plan.meta["idioma"], everything), []
    done = "ejecutada" if destination else "ensayada"
    states = {None: done, Refusal("sin_efecto").text.render(screen.language): "sin_efecto"}
    for state, alike in _entries(plain(result.registro), lambda row: states.get(row["error"], "fallida")):
        lines += _heading(screen, state, alike)
        if state == done:
            lines += _counts(screen, alike, "n_cambiadas")
        elif state == "sin_efecto":
            lines += screen.details(screen.say("limpieza.nada_que_cambiar"), "dim")
        for row in alike if state == "fallida" else ():
            lines += screen.details(f"{_name(row)}: {row['error']}", most=None)
    sizes = {"entrada": result.meta["filas_entrada"], "salida": result.meta["filas_salida"]}
    closing = _closing(screen, "escrito" if destination else "ensayo", destino=shown(destination or ""), **sizes)
    screen.print([*lines, *[Styled()] * bool(lines), *closing])


def _entries(rows: Iterable[Action], state_of: Callable[[Action], str]) -> list[tuple[str, list[Action]]]:
    groups: dict[tuple[str, str], list[Action]] = {}
    for row in rows:
        groups.setdefault((state_of(row), family(row["estrategia"])), []).append(row)
    return [(state, alike) for state in _STYLES for (its, _), alike in groups.items() if its == state]


def _heading(screen: Screen, state: str, alike: list[Action]) -> list[Styled]:
    kind = family(alike[0]["estrategia"])
    about = screen.columns(list(dict.fromkeys(row["columna"] for row in alike if row["columna"])))
    name = title("estrategia", kind, screen.language)
    if state in ("activa", "ensayada") and any(row["destructiva"] for row in alike):
        name += f" ({screen.say('limpieza.destructiva')})"
    return screen.heading(screen.say(f"limpieza.{state}"), _STYLES[state], name, about, kind)


def _counts(screen: Screen, alike: list[Action], figure: str) -> list[Styled]:
    counted = [row for row in alike if row[figure] is not None]
    if not counted:
        return []
    told = screen.say(f"limpieza.{figure}", n=sum(row[figure] for row in counted))
    if len(alike) > 1:
        told += ": " + ", ".join(screen.say("limpieza.con_cuenta", columna=r["columna"], n=r[figure]) for r in counted)
    elif alike[0].get("evidencia"):
        told += f": {alike[0]['evidencia']}"
    return screen.details(told, "dim")


def _action(screen: Screen, row: Action) -> list[Styled]:
    notes = [] if row["n_afectadas"] is None else [screen.say("limpieza.n_afectadas", n=row["n_afectadas"])]
    notes += [screen.say("limpieza.destructiva")] * bool(row["destructiva"])
    lines = screen.details(", ".join([_name(row), *notes]))
    return lines + [
        line for key in ("evidencia", "justificacion") if row[key] for line in screen.details(row[key], "dim")
    ]


def _name(row: Action) -> str:
    determinant = row["estrategia"].partition("__")[2]
    return ", ".join(filter(None, [row["id_accion"], row["columna"]])) + f" ({determinant})" * bool(determinant)


def _closing(screen: Screen, key: str, **parameters: object) -> list[Styled]:
    """Never wrapped, so that a path can be copied."""
    return [Styled(screen.safe(Text(f"limpieza.dialogo.{key}", **parameters).render(screen.language)), "bold")]
