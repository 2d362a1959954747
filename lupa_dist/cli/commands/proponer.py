"""`lupa-dist proponer`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from lupa_dist.cli.common import conf_flag, option_flags, settings
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import ErrorEntrada
from lupa_dist.io.options import ReadOptions
from lupa_dist.profile.options import ProfileOptions


@click.command("proponer")
@click.argument("ruta")
@click.option(
    "--formato-modelo",
    type=click.Choice(["lupa", "odcs"]),
    default="lupa",
    help="Short rules, or a contract of the Open Data Contract Standard.",
)
@conf_flag
@option_flags(RunOptions, ProfileOptions, ReadOptions, skip=("donde", "fraccion"))
def command(ruta: str, formato_modelo: str, conf: Path | None, **flags: Any) -> None:
    """Print rules that a table meets and its next load should meet too, ready to edit.

    Save them with `> modelo.yaml`, and check later loads with `lupa-dist evaluar`.
    """
    from lupa_dist.api.profile import perfilar
    from lupa_dist.backends.call import Call
    from lupa_dist.backends.profiles import PROFILING
    from lupa_dist.backends.proposals import proposal_for
    from lupa_dist.quality import suggestions
    from lupa_dist.quality.contracts.writing import WRITERS
    from lupa_dist.quality.proposing.candidate import words
    from lupa_dist.quality.proposing.proposer import ProposalOptions

    options = settings(conf, flags)
    call = Call(options, *PROFILING)
    profile = perfilar(ruta, **options)
    rows = suggestions.rows_of(proposal_for(profile, ruta, call, ProposalOptions()))
    if not (included := [row for row in rows if row["incluir"]]):
        raise ErrorEntrada("There is nothing to propose: the table has no rows, or no column with a name of its own.")
    model = suggestions.model_of(included)
    notes = [words("cabecera")] + [
        words(f"omitida.{row['estado']}", regla=row["nombre"] or row["metrica"], columnas=row["atributos"] or "?")
        for row in rows
        if row["estado"] != suggestions.READY
    ]
    comments = "".join(f"# {' '.join(note.render(profile.meta['idioma']).split())}\n" for note in notes)
    click.echo((comments + WRITERS[formato_modelo](model, model.perfil)).encode(), nl=False)
