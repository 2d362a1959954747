"""`lupa-dist vigilar`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from lupa_dist.cli import GATE_FAILED
from lupa_dist.cli.common import conf_flag, html_flag, json_flag, option_flags, print_json, settings, write_html
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import ErrorOpcion
from lupa_dist.io.options import ReadOptions
from lupa_dist.monitor.options import OF_A_PROFILE, WatchOptions
from lupa_dist.profile.options import ProfileOptions

_FAILING = {None: [], "error": ["error"], "sospechoso": ["error", "sospechoso"]}
_UNUSED = tuple(set(ProfileOptions.model_fields) - set(OF_A_PROFILE))


@click.command("vigilar")
@click.argument("ruta")
@option_flags(WatchOptions)
@click.option(
    "--fallar-en", type=click.Choice(["error", "sospechoso"]), help="Exit with 1 while an incident this grave is open."
)
@json_flag
@html_flag
@conf_flag
@option_flags(ProfileOptions, RunOptions, ReadOptions, skip=_UNUSED)
def command(ruta: str, as_json: bool, html: Path | None, conf: Path | None, **flags: Any) -> None:
    """Judge a table's new and changed loads against its past, and tell the incidents."""
    from lupa_dist.api.monitor import vigilar
    from lupa_dist.cli.watch_terminal import print_watch

    options = settings(conf, flags)
    if (level := options.pop("fallar_en", None)) not in _FAILING:
        raise ErrorOpcion("Option 'fallar_en': give error or sospechoso.")
    result = vigilar(ruta, **options)
    write_html(result, html)
    if as_json:
        print_json(result.a_json())
    else:
        print_watch(result)
    if result.abiertos["severidad"].isin(_FAILING[level]).any():
        raise click.exceptions.Exit(GATE_FAILED)
