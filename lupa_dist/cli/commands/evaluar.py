"""`lupa-dist evaluar`."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Any

import click

from lupa_dist.cli import GATE_FAILED
from lupa_dist.cli.common import conf_flag, html_flag, json_flag, option_flags, print_json, settings, write_html
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import ErrorOpcion
from lupa_dist.io.options import ReadOptions
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.quality.unread import Allowances, UnreadLines

_OWN = (
    "nombre",
    "corrida",
    "donde",
    "fecha",
    "idioma",
    "columnas_personales",
    "columnas_no_personales",
    "proteger_datos_personales",
)


@click.command("evaluar")
@click.argument("ruta")
@click.option(
    "--modelo", metavar="FILE", help="The YAML rules, model or data contract. `lupa-dist proponer` prints one."
)
@click.option(
    "--objeto", multiple=True, metavar="NAME", help="A schema object of the contract to check; by default all."
)
@click.option("--tabla", multiple=True, metavar="NAME=RUTA", help="Another table that the model names.")
@click.option("--junit", metavar="FILE", help="Also write the verdicts as JUnit XML.")
@click.option(
    "--almacen", metavar="VALUE", help="A folder, a URL or, on Spark, catalog.schema, where the run is stored."
)
@json_flag
@html_flag
@conf_flag
@option_flags(
    RunOptions, ProfileOptions, ReadOptions, Allowances, skip=tuple(set(ProfileOptions.model_fields) - set(_OWN))
)
def command(
    ruta: str,
    tabla: tuple[str, ...],
    objeto: tuple[str, ...],
    as_json: bool,
    html: Path | None,
    conf: Path | None,
    **flags: Any,
) -> None:
    """Check a table against its rules.

    The exit status is 1 if a rule that is no warning fails or could not be measured, or if lines could not be read.
    """
    from lupa_dist.api.quality import verificar
    from lupa_dist.api.quality_files import leer_modelo
    from lupa_dist.backends.models import model_from, tables_by_name
    from lupa_dist.cli.quality_terminal import print_evaluation
    from lupa_dist.io.local_files import check_target, write_whole
    from lupa_dist.quality.junit import junit_xml

    options = settings(conf, flags)
    file, junit, run = (options.pop(key, None) for key in ("modelo", "junit", "corrida"))
    if file is None:
        raise ErrorOpcion("Give the model with --modelo FILE. `lupa-dist proponer RUTA` prints one to start from.")
    if junit and any(os.path.realpath(junit) == os.path.realpath(str(other)) for other in (ruta, file)):
        raise ErrorOpcion("--junit would overwrite the table or the model. Give another file.")
    model = _with_tables(leer_modelo(str(file), objeto) if objeto else model_from(file, ruta), tabla)
    with warnings.catch_warnings():
        # The result says the same.
        warnings.filterwarnings("ignore", category=UnreadLines)
        evaluation = verificar(ruta, model, id_medicion=run and str(run), **options)
    if junit:
        name = options.get("nombre") or next(key for key, each in tables_by_name(model, ruta).items() if each is ruta)
        write_whole(check_target(junit, overwrite=True, new_folders=True), junit_xml(evaluation, name))
    write_html(evaluation, html)
    if as_json:
        print_json(evaluation.a_json())
    else:
        print_evaluation(evaluation)
    if not evaluation.aprobada:
        raise click.exceptions.Exit(GATE_FAILED)


def _with_tables(model: Any, flags: tuple[str, ...]) -> Any:
    from dataclasses import replace

    from lupa_dist.quality.words import one_of

    if not all("=" in flag for flag in flags):
        raise ErrorOpcion("--tabla takes NAME=RUTA, such as clientes=clientes.parquet.")
    given = {
        one_of(name, model.entidades, "tabla"): place for name, _, place in (flag.partition("=") for flag in flags)
    }
    return replace(model, tablas={**model.tablas, **given})
