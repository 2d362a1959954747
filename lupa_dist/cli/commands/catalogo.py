"""`lupa-dist catalogo`."""

from __future__ import annotations

from pathlib import Path

import click

from lupa_dist.cli import RUN_FAILED
from lupa_dist.cli.common import html_flag, json_flag, print_json, read_yaml, write_html


@click.command("catalogo")
@click.option(
    "--conf", required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path), help="The job's YAML file."
)
@click.option("--almacen", help="The store, in place of the file's.")
@click.option("--motor", type=click.Choice(["dask", "spark"]), help="The engine, in place of the file's.")
@click.option("--forzar", is_flag=True, help="Profile unchanged tables too.")
@json_flag
@html_flag
def command(conf: Path, forzar: bool, as_json: bool, html: Path | None, **flags: str | None) -> None:
    """Profile the declared tables that changed, store the catalogue, and send word.

    conf/catalogo.yaml shows every key. The status is 3 if a table, the e-mail or the webhook failed;
    all else is stored even so.
    """
    from lupa_dist.cli.terminal import console, print_table, styled
    from lupa_dist.jobs.catalogue import ejecutar_catalogo
    from lupa_dist.jobs.result import LISTED
    from lupa_dist.results.tables import plain

    result = ejecutar_catalogo(read_yaml(conf) | {key: value for key, value in flags.items() if value}, forzar)
    write_html(result, html)
    if as_json:
        print_json(vars(result) | {"exito": result.exito})
    else:
        out = console()
        out.print(styled(f"{result.titulo}. {result.resumen()}", "bold"))
        print_table(out, LISTED, (list(row.values()) for row in plain(result.tablas[LISTED])), right=(2, 3))
    for error in result.errores:
        click.echo(f"Error: {error}", err=True)
    if not result.exito:
        raise click.exceptions.Exit(RUN_FAILED)
