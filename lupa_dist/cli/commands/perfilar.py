"""`lupa-dist perfilar`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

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
from lupa_dist.cli.database import database_flags, profile_database, wants_database
from lupa_dist.engine.options import RunOptions
from lupa_dist.io.options import ReadOptions
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.quality.gate import GateOptions, judge
from lupa_dist.store.options import StoreOptions


@click.command("perfilar")
@click.argument("ruta")
@everything_flag
@json_flag
@html_flag
@conf_flag
@click.option("--plan", is_flag=True, help="Print the passes and the size of the work, and read no row.")
@option_flags(RunOptions, GateOptions, StoreOptions, ReadOptions, ProfileOptions)
@database_flags
def command(
    ruta: str, everything: bool, as_json: bool, html: Path | None, conf: Path | None, plan: bool, **flags: Any
) -> None:
    """Tell what is wrong with a table.

    RUTA is a file, a folder, a glob, a URL, a database URL with --tabla or, with --motor spark, a table name.
    """
    from lupa_dist.api.profile import perfilar, planificar_perfil
    from lupa_dist.cli.profile_terminal import print_profile

    options = settings(conf, flags)
    gate = GateOptions.pick(options)
    options = {name: value for name, value in options.items() if name not in GateOptions.model_fields}
    if wants_database(ruta, options):
        _conclude(*profile_database(ruta, options, gate, as_json=as_json, html=html, plan=plan, everything=everything))
        return
    if plan:
        print_json(planificar_perfil(ruta, **options))
        return
    if gate.fallar_en and options.get("incremental"):
        options = {"duplicados_al_dia": True} | options
    verdict = judge(perfilar(ruta, **options), gate)
    profile = verdict.profile
    write_html(profile, html)
    if as_json:
        print_json(profile.a_json())
    else:
        print_profile(profile, everything)
    _conclude(verdict.notes, verdict.failures)


def _conclude(notes: list[str], failures: list[str]) -> None:
    from lupa_dist.cli.terminal import styled

    for line in (*notes, *failures):
        click.echo(styled(line).plain, err=True)
    if failures:
        raise click.exceptions.Exit(GATE_FAILED)
