"""`lupa-dist analizar`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from lupa_dist.analysis.options import AnalysisOptions
from lupa_dist.cli import GATE_FAILED
from lupa_dist.cli.common import (
    conf_flag,
    everything_flag,
    html_flag,
    json_flag,
    option_flags,
    print_json,
    settings,
    write_html,
)
from lupa_dist.engine.options import RunOptions
from lupa_dist.io.options import ReadOptions
from lupa_dist.profile.options import ProfileOptions


@click.command("analizar")
@click.argument("ruta")
@click.option("--modelo", metavar="FILE", help="A YAML model to measure and evaluate instead of the suggestions.")
@click.option("--marco", metavar="[agesic|cepal|iso25012]", help="The framework of the coverage and the board.")
@everything_flag
@json_flag
@html_flag
@conf_flag
@option_flags(
    RunOptions, AnalysisOptions, ProfileOptions, ReadOptions, skip=("conservar_datos", "conservar_detalle_medicion")
)
def command(ruta: str, everything: bool, as_json: bool, html: Path | None, conf: Path | None, **flags: Any) -> None:
    """Profile a table, describe it, propose metrics and a cleanup, and measure them.

    With --modelo, the exit status is 1 if a rule fails or could not be measured.
    """
    from lupa_dist.api.analysis import analizar
    from lupa_dist.api.quality_files import leer_modelo
    from lupa_dist.cli.quality_terminal import print_analysis
    from lupa_dist.quality.frameworks import built_in

    options = settings(conf, flags)
    model = leer_modelo(options.pop("modelo")) if "modelo" in options else None
    marco = built_in(options.pop("marco"), options.get("idioma", "en")) if "marco" in options else None
    rules = model.perfil if model else None
    analysis = analizar(ruta, modelo_confirmado=model, perfil_evaluacion=rules, marco=marco, **options)
    write_html(analysis, html)
    if as_json:
        print_json(analysis.a_json())
    else:
        print_analysis(analysis, everything)
    if analysis.evaluacion and not analysis.evaluacion.aprobada:
        raise click.exceptions.Exit(GATE_FAILED)
