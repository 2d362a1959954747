"""`lupa-dist duplicados`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from lupa_dist.cli.common import conf_flag, html_flag, json_flag, option_flags, print_json, settings, write_html
from lupa_dist.duplicates.options import MatchOptions, OutputOptions, PrivacyOptions
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import ErrorEntrada
from lupa_dist.io.options import ReadOptions
from lupa_dist.messages import Text


@click.command("duplicados")
@click.argument("ruta")
@json_flag
@html_flag
@conf_flag
@click.option("--estimar", is_flag=True, help="Forecast the pairs to compare, and stop.")
@option_flags(MatchOptions, OutputOptions, PrivacyOptions, RunOptions, ReadOptions)
def command(ruta: str, as_json: bool, html: Path | None, conf: Path | None, estimar: bool, **flags: Any) -> None:
    """Find the groups of rows that are probably one record.

    RUTA is a file, a folder, a glob, a URL or, with --motor spark, a table name.
    """
    from lupa_dist.api.duplicates import detectar_duplicados_aproximados, estimar_costo
    from lupa_dist.cli.duplicates_terminal import print_duplicates

    if estimar and html:
        raise click.UsageError("--estimar makes no report. Leave --html out, or use --json.")
    options = settings(conf, flags)
    result = None if estimar else detectar_duplicados_aproximados(ruta, **options)
    parts = result.a_json() if result else estimar_costo(ruta, **options)
    write_html(result, html)
    language = options.get("idioma", "en")
    if as_json:
        print_json(parts)
    if not parts["disponible"]:
        raise ErrorEntrada(parts["razon"])
    if as_json:
        return
    if result:
        print_duplicates(result, language, options.get("max_resultados"))
    else:
        facts = {"n": parts["candidatos_previstos"], "segundos": parts["tiempo_estimado_segundos"] or 0}
        click.echo(Text("duplicados.prevision", **parts["alcance"], estado=parts["estado"], **facts).render(language))
