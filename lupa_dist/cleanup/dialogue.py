"""The selector that asks a person at a terminal."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lupa_dist.messages import Language, Text
from lupa_dist.results.tables import plain
from lupa_dist.results.titles import masks_in


def _printable(text: str) -> str:
    """Names and values come from the data, and must not steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def ask(language: Language, context: Mapping[str, Any]) -> int | None:
    def say(key: str, **parameters: object) -> str:
        return Text(f"limpieza.dialogo.{key}", **parameters).render(language)

    ready = plain(context["elegibles"])
    first = ready[0]
    lines = ["", f"{context['grupo']}: {first['hallazgo'] or first['estrategia']}, {first['columna'] or say('tabla')}"]
    if first["n_afectadas"] is not None:
        lines.append("  " + say("afectadas", n=first["n_afectadas"], unidad=first["unidad_conteo"]))
    if context["ejemplos"]:
        lines.append("  " + say("ejemplos", ejemplos=[repr(value) for value in context["ejemplos"]]))
    elif first["evidencia"]:
        lines.append("  " + masks_in(first["evidencia"], language))
    for number, row in enumerate(ready, 1):
        flags = (("activa", "aplicar"), ("recomendada", "recomendada"), ("destructiva", "destructiva"))
        notes = "".join(f" [{say(word)}]" for word, flag in flags if row[flag])
        lines.append(f"  {number}. {row['estrategia']}{notes}: {row['justificacion']}")
    print("\n".join(map(_printable, [*lines, f"  0. {say('nada')}"])))
    while True:
        try:
            answer = input(say("pregunta")).strip()
        except EOFError:
            return None
        if not answer or answer in map(str, range(len(ready) + 1)):
            return int(answer) if answer else None
