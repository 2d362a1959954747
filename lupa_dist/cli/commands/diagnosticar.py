"""`lupa-dist diagnosticar`."""

from __future__ import annotations

from typing import Any

import click

from lupa_dist.cli import GATE_FAILED
from lupa_dist.cli.common import json_flag, option_flags, print_json, settings
from lupa_dist.engine.options import RunOptions
from lupa_dist.messages import LANGUAGES


@click.command("diagnosticar")
@json_flag
@click.option("--idioma", type=click.Choice(LANGUAGES), default="en")
@option_flags(RunOptions, skip=("progreso",))
def command(as_json: bool, **flags: Any) -> None:
    """Check Java, Delta and the workers' libraries. The status is 1 if something stops a run."""
    from lupa_dist.api.doctor import diagnosticar
    from lupa_dist.cli.terminal import console, print_table

    checks = diagnosticar(**settings(None, flags))
    if as_json:
        print_json({"comprobaciones": checks})
    else:
        print_table(console(), list(checks.columns), checks.values.tolist())
    if "error" in checks["estado"].tolist():
        raise click.exceptions.Exit(GATE_FAILED)
