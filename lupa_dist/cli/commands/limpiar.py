"""`lupa-dist limpiar`."""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from lupa_dist.cleanup.options import ApplyOptions, PlanOptions
from lupa_dist.cli.common import conf_flag, everything_flag, json_flag, option_flags, print_json, settings
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import ErrorLupa, ErrorOpcion
from lupa_dist.io.options import ReadOptions
from lupa_dist.options import Options, reject_unknown
from lupa_dist.profile.options import ProfileOptions

_OPENING = (RunOptions, ReadOptions)
_OF_PROFILE = ("idioma", "columnas_personales", "columnas_no_personales", "proteger_datos_personales")


@click.command("limpiar")
@click.argument("ruta")
@click.option("--plan", "file", type=click.Path(dir_okay=False, path_type=Path), help="The plan's YAML file.")
@click.option("--guiar", is_flag=True, help="Ask about each open decision, and save the answers in --plan.")
@click.option("--replanificar", is_flag=True, help="Profile again and replace the plan in --plan.")
@everything_flag
@json_flag
@conf_flag
@option_flags(ApplyOptions, PlanOptions, *_OPENING)
@option_flags(ProfileOptions, skip=tuple(name for name in ProfileOptions.model_fields if name not in _OF_PROFILE))
def command(
    ruta: str,
    file: Path | None,
    guiar: bool,
    replanificar: bool,
    everything: bool,
    as_json: bool,
    conf: Path | None,
    **flags: Any,
) -> None:
    """Plan a cleanup, or apply a plan to a copy.

    \b
    limpiar RUTA                      print a plan
    limpiar RUTA --plan F             write F or, if it exists, preview what it changes
    limpiar RUTA --plan F --salida D  apply F and write the copy to D

    --conf also takes the options of perfilar, for the profile behind a new plan.
    """
    from lupa_dist.api.cleanup import aplicar, guiar_limpieza, leer_plan, planificar_limpieza
    from lupa_dist.api.profile import perfilar
    from lupa_dist.cleanup.planning import keep_ids
    from lupa_dist.cli.cleanup_terminal import print_plan, print_result

    options = settings(conf, flags)
    reject_unknown(options, ApplyOptions, PlanOptions, ProfileOptions, *_OPENING)

    def those_of(*groups: type[Options]) -> dict[str, Any]:
        return {key: value for key, value in options.items() if any(key in group.model_fields for group in groups)}

    writes, is_new = ApplyOptions.pick(options).places, file is None or replanificar or not file.exists()
    if writes and (is_new or guiar):
        raise ErrorOpcion(
            "Only a saved plan is applied. Write one with --plan FILE alone, review it, and then add --salida."
        )
    if guiar and (file is None or not sys.stdin.isatty()):
        raise ErrorOpcion("--guiar needs a terminal, and --plan FILE to keep the answers.")
    if file is None or is_new:
        profile = perfilar(ruta, **those_of(ProfileOptions, *_OPENING))
        plan = planificar_limpieza(profile, ruta, **those_of(PlanOptions, *_OPENING))
        if file and file.exists():
            # Planning again is also the remedy for a file that no longer opens.
            with suppress(ErrorLupa):
                keep_ids(plan, leer_plan(file))
    else:
        plan = leer_plan(file)
    if is_new or guiar:
        plan = guiar_limpieza(plan, ruta, **those_of(*_OPENING)) if guiar else plan
        saved = None if file is None else plan.guardar(file, sobrescribir=True)
        if as_json:
            print_json(plan.a_json())
        else:
            print_plan(plan, saved, everything)
    else:
        # A preview writes nothing, so it may count what removals would do.
        preview = {} if writes else {"permitir_eliminacion": True}
        result = aplicar(plan, ruta, **those_of(ApplyOptions, *_OPENING) | preview)
        if as_json:
            print_json(result.a_json())
        else:
            print_result(result, writes.get("salida"), everything)
