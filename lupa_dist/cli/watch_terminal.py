"""A run of the watch for a terminal."""

from __future__ import annotations

from lupa_dist.cli.terminal import SEVERITY_STYLES, console, print_table, styled
from lupa_dist.messages import Text
from lupa_dist.monitor.result import Vigilancia
from lupa_dist.results.tables import plain
from lupa_dist.results.titles import masks_in


def print_watch(result: Vigilancia) -> None:
    out, meta = console(), result.meta

    def say(key: str, **parameters: object) -> str:
        return Text(f"vigilancia.terminal.{key}", **parameters).render(meta["idioma"])

    out.print(styled(f"{meta['nombre']}: {result.resumen()}", "bold"))
    rows = [
        [
            say(row["estado"]),
            styled(say(row["severidad"]), "dim" if row["estado"] == "resuelto" else SEVERITY_STYLES[row["severidad"]]),
            row["id_incidente"],
            masks_in(row["descripcion"], meta["idioma"]),
        ]
        for row in plain(result.incidentes)
    ]
    if rows:
        print_table(out, [say(key) for key in ("estado", "severidad", "id", "incidente")], rows)
    if len(result.abiertos):
        out.print(styled(say("aceptar"), "dim"))
    out.print(styled(say("por", por=meta["por"]) if meta["por"] else say("sin_por"), "dim"))
    out.print(styled(say("leidas", n=meta["filas_leidas"], motivo=meta["motivo"]), "dim"))
    for reason, gaps in result.cobertura.groupby("motivo", sort=False):
        columns = ", ".join(gaps["columna"].dropna())
        out.print(styled(f"{columns}: {reason}" if columns else reason, "yellow"))
