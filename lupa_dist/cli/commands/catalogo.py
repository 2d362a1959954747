"""`lupa-dist catalogo`."""

from __future__ import annotations

from pathlib import Path

import click

from lupa_dist.cli import GATE_FAILED, RUN_FAILED
from lupa_dist.cli.common import html_flag, json_flag, print_json, read_yaml, write_html

_JSON = ("estado", "exito", "aprobado", "incidentes", "estados", "tablas", "campos", "meta", "errores")
_LINES = 20


@click.command("catalogo")
@click.option(
    "--conf", required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path), help="The job's YAML file."
)
@click.option("--almacen", help="The store, in place of the file's.")
@click.option("--motor", type=click.Choice(["dask", "spark"]), help="The engine, in place of the file's.")
@click.option("--forzar", is_flag=True, help="Profile unchanged tables too.")
@click.option(
    "--fallar-en", type=click.Choice(["error", "sospechoso"]), help="Exit with 1 on a table this bad, or worse."
)
@json_flag
@html_flag
def command(conf: Path, forzar: bool, as_json: bool, html: Path | None, **flags: str | None) -> None:
    """Profile the declared tables that changed, watch their loads and rules, and send word.

    conf/catalogo.yaml shows every key. The status is 1 if a rule fails, or as --fallar-en says. It is 3 if a
    table, the e-mail or the webhook failed; all else is stored even so.
    """
    from lupa_dist.cli.terminal import SEVERITY_STYLES, console, print_table, styled
    from lupa_dist.jobs.catalogue import ejecutar_catalogo
    from lupa_dist.jobs.payloads import sections
    from lupa_dist.jobs.result import LISTED
    from lupa_dist.results.tables import plain

    result = ejecutar_catalogo(read_yaml(conf) | {key: value for key, value in flags.items() if value}, forzar)
    write_html(result, html)
    if as_json:
        print_json({name: getattr(result, name) for name in _JSON})
    else:
        out = console()
        out.print(styled(f"{result.titulo}. {result.resumen()}", "bold"))
        for heading, lines in sections(result, _LINES):
            out.print("", styled(heading, "bold underline"), sep="\n")
            for severity, text in lines:
                out.print(styled(severity, SEVERITY_STYLES.get(severity, "")), styled(text))
        out.print()
        print_table(out, LISTED, (list(row.values()) for row in plain(result.tablas[LISTED])), right=(2, 3))
    for error in result.errores:
        click.echo(f"Error: {error}", err=True)
    if not result.exito:
        raise click.exceptions.Exit(RUN_FAILED)
    if not result.aprobado:
        raise click.exceptions.Exit(GATE_FAILED)
