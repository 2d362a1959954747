"""`lupa-dist aceptar`."""

from __future__ import annotations

import click


@click.command("aceptar")
@click.argument("almacen")
@click.argument("id_incidente")
@click.option("--motivo", required=True, help="Why the incident is accepted.")
@click.option("--motor", type=click.Choice(["dask", "spark"]), help="What writes the store.")
def command(almacen: str, id_incidente: str, motivo: str, motor: str | None) -> None:
    """Resolve an incident of `vigilar` whose data will not be mended."""
    from lupa_dist.api.monitor import aceptar_incidente
    from lupa_dist.cli.terminal import console, styled

    row = aceptar_incidente(almacen, id_incidente, motivo, motor=motor).iloc[0]
    console().print(styled(f"{row['nombre']} {id_incidente} {row['estado']}: {row['descripcion']}"))
