"""Evaluations and analyses for a terminal."""

from __future__ import annotations

from typing import Any

from rich.text import Text as Styled

from lupa_dist.analysis.result import Analisis
from lupa_dist.cli.profile_terminal import print_profile
from lupa_dist.cli.terminal import Screen, console, percentage, print_table, styled
from lupa_dist.quality.evaluation import STATES, Evaluacion
from lupa_dist.quality.words import say
from lupa_dist.report.words import Words
from lupa_dist.results.tables import plain
from lupa_dist.results.titles import masks_in, title

_STYLES = dict(zip(STATES, ("bold red", "bold yellow", "yellow", "yellow", "green"), strict=True))


def print_evaluation(evaluation: Evaluacion) -> None:
    """What failed comes last, beside the count, where a log is read."""
    language, out = evaluation.mediciones[0].idioma, console()
    rules = sorted(evaluation.verdicts, key=lambda rule: -STATES.index(rule["estado"]))
    words = {state: styled(say(f"terminal.{state}", language), style) for state, style in _STYLES.items()}
    headers = [say(f"terminal.{key}", language) for key in ("estado", "regla", "descripcion")]
    rows = ([words[r["estado"]], r["regla"], masks_in(r["descripcion"] or "", language)] for r in rules)
    print_table(out, headers, rows)
    said = " ".join(rule["descripcion"] or "" for rule in rules)
    for notice in evaluation.avisos:
        if notice not in said:
            out.print(styled(masks_in(notice, language), "yellow"))
    count = [rule["estado"] for rule in rules].count
    counts = {"cumplen": count("cumple"), "fallan": count("falla"), "sin_medir": count("sin_medir")}
    others = [say(f"terminal.{state}s", language, n=count(state)) for state in ("aviso", "no_aplicada") if count(state)]
    out.print(styled(" ".join([say("terminal.resumen", language, **counts), *others]), "bold"))


def print_analysis(analysis: Analisis, everything: bool) -> None:
    """The scorecard has a line for each dimension or, with `everything`, for each measure."""
    language = analysis.meta["idioma"]
    screen, components = Screen(language, everything), plain(analysis.tablero.componentes)
    lines: list[Styled] = []
    if components:
        lines += [Styled(), *screen.lines(say("terminal.tablero", language), "bold")]
    for dimension in dict.fromkeys(each["dimension"] for each in components):
        lines += _dimension(screen, dimension, [each for each in components if each["dimension"] == dimension])
    if warnings := plain(analysis.advertencias):
        lines += [Styled()] * everything
        lines += screen.lines(screen.say("advertencias", n=len(warnings)), "bold" if everything else "dim")
    for warning in warnings if everything else ():
        lines += screen.lines(f"{Words(language).title(warning['componente'])}: {warning['descripcion']}", indent=2)
    print_profile(analysis.perfil, everything, lines)
    if analysis.evaluacion:
        screen.out.print()
        print_evaluation(analysis.evaluacion)


def _dimension(screen: Screen, name: str | None, components: list[dict[str, Any]]) -> list[Styled]:
    measured = [each for each in components if each["valor"] is not None]
    told = [screen.say("medidas", n=len(measured))]
    if len(measured) < len(components):
        told.append(screen.say("sin_medir", n=len(components) - len(measured)))
    if scores := [(score, each["objeto"]) for each in measured if (score := _score(each)) is not None]:
        score, where = min(scores, key=lambda pair: pair[0])
        lowest = screen.say("peor", valor=percentage(score, screen.language), objeto=where)
        told.append(screen.say("sin_defectos") if score == 1 else lowest)
    label = title("calidad", name, screen.language) if name else screen.say("sin_dimension")
    lines = screen.lines(f"{label}: {'; '.join(told)}", indent=2)
    for each in components if screen.everything else ():
        value = each["motivo"] if each["valor"] is None else f"{each['valor']:.6g}"
        lines += screen.lines(f"{each['metrica']}, {each['objeto']}: {value}", "dim", indent=4)
    return lines


def _score(component: dict[str, Any]) -> float | None:
    """The share that conforms, where the measure is one."""
    value, is_share = component["valor"], component["tipo_resultado"] in ("booleano", "real")
    return {"conformidad": value, "defecto": 1 - value}.get(component["orientacion"]) if is_share else None
