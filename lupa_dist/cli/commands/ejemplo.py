"""`lupa-dist ejemplo`."""

from __future__ import annotations

from pathlib import Path

import click

from lupa_dist.cli.common import everything_flag
from lupa_dist.errors import ErrorAlmacen
from lupa_dist.messages import LANGUAGES


@click.command("ejemplo")
@click.option("--guardar", type=click.Path(dir_okay=False, path_type=Path), help="Also save it, as .csv or .parquet.")
@click.option("--idioma", type=click.Choice(LANGUAGES), default="en")
@everything_flag
def command(guardar: Path | None, idioma: str, everything: bool) -> None:
    """Profile a small made-up table with planted defects."""
    from lupa_dist.api.example import datos_ejemplo
    from lupa_dist.api.profile import perfilar
    from lupa_dist.cli.profile_terminal import print_profile

    table = datos_ejemplo()
    if guardar:
        if guardar.exists() or not guardar.parent.is_dir() or guardar.suffix not in (".csv", ".parquet"):
            raise ErrorAlmacen(f"Cannot save to {guardar}. Name a new .csv or .parquet file in a folder that exists.")
        (table.to_csv if guardar.suffix == ".csv" else table.to_parquet)(guardar, index=False)
    print_profile(perfilar(table, nombre="pedidos", idioma=idioma), everything)
