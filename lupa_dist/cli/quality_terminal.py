"""Evaluations and analyses for a terminal."""

from __future__ import annotations

from functools import partial

from lupa_dist.analysis.result import Analisis
from lupa_dist.cli.terminal import console, print_profile, print_table, styled
from lupa_dist.quality.evaluation import STATES, Evaluacion
from lupa_dist.quality.words import say
from lupa_dist.results.tables import plain

_STYLES = dict(zip(STATES, ("bold red", "bold yellow", "yellow", "yellow", "green"), strict=True))


def print_evaluation(evaluation: Evaluacion) -> None:
    """What failed comes last, beside the count, where a log is read."""
    language, out = evaluation.mediciones[0].idioma, console()
    rules = sorted(evaluation.verdicts, key=lambda rule: -STATES.index(rule["estado"]))
    words = {state: styled(say(f"terminal.{state}", language), style) for state, style in _STYLES.items()}
    headers = [say(f"terminal.{key}", language) for key in ("estado", "regla", "descripcion")]
    print_table(out, headers, ([words[r["estado"]], r["regla"], r["descripcion"]] for r in rules))
    said = " ".join(rule["descripcion"] or "" for rule in rules)
    for notice in evaluation.avisos:
        if notice not in said:
            out.print(styled(notice, "yellow"))
    count = [rule["estado"] for rule in rules].count
    counts = {"cumplen": count("cumple"), "fallan": count("falla"), "sin_medir": count("sin_medir")}
    others = [say(f"terminal.{state}s", language, n=count(state)) for state in ("aviso", "no_aplicada") if count(state)]
    out.print(styled(" ".join([say("terminal.resumen", language, **counts), *others]), "bold"))


def print_analysis(analysis: Analisis) -> None:
    print_profile(analysis.perfil)
    out, word = console(), partial(_word, analysis)
    if components := plain(analysis.tablero.componentes):
        out.print(styled(""), styled(word("tablero"), "bold underline"), sep="\n")
        rows = (
            [c["dimension"], c["metrica"], c["objeto"], c["motivo"] if c["valor"] is None else f"{c['valor']:.6g}"]
            for c in components
        )
        print_table(out, [word(key) for key in ("dimension", "metrica", "objeto", "valor")], rows, right=[3])
    if warnings := plain(analysis.advertencias):
        out.print(styled(""), styled(word("advertencias"), "bold underline"), sep="\n")
        for warning in warnings:
            out.print(styled(f"{warning['componente']}: {warning['descripcion']}"))
    if analysis.evaluacion:
        out.print()
        print_evaluation(analysis.evaluacion)


def _word(analysis: Analisis, key: str) -> str:
    return say(f"terminal.{key}", analysis.meta["idioma"])
