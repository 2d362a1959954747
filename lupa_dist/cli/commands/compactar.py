"""`lupa-dist compactar`."""

from __future__ import annotations

import click

from lupa_dist.cli.common import json_flag, print_json


@click.command("compactar")
@click.argument("almacen")
@click.option("--motor", type=click.Choice(["dask", "spark"]), help="What writes the store.")
@json_flag
def command(almacen: str, motor: str | None, as_json: bool) -> None:
    """Join a store's small files and drop its old states. Every finished run stays."""
    from lupa_dist.api.history import compactar_almacen
    from lupa_dist.cli.terminal import console, print_table

    done = compactar_almacen(almacen, motor=motor)
    if as_json:
        print_json({"tablas": done})
    else:
        print_table(console(), list(done), done.itertuples(index=False), right=(1, 2))
