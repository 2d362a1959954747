"""The part of `lupa-dist perfilar` that takes a database URL and `--tabla`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from lupa_dist.cli.common import F, option_flags, print_json, write_html
from lupa_dist.databases.connection import is_database
from lupa_dist.databases.options import DatabaseOptions
from lupa_dist.errors import ErrorOpcion
from lupa_dist.messages import Text
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.quality.gate import GateOptions, judge
from lupa_dist.results.tables import plain

_SHOWN = ("n_faltantes", "n_distintos", "moda", "minimo", "mediana", "maximo")
_CELL = 24


def database_flags(command: F) -> F:
    command = option_flags(DatabaseOptions, skip=tuple(ProfileOptions.model_fields))(command)
    return click.option("--tabla", help="With a database URL: the table, or schema.table.")(command)


def wants_database(location: str, options: Mapping[str, Any]) -> bool:
    return is_database(location) or "tabla" in options


def profile_database(
    url: str,
    options: Mapping[str, Any],
    gate: GateOptions,
    *,
    as_json: bool,
    html: Path | None,
    plan: bool,
    everything: bool,
) -> tuple[list[str], list[str]]:
    """Print the plan or the profile, and give the gate's notes and failures. What was not read does not pass."""
    from lupa_dist.api.databases import perfilar_dbi, plan_perfilado_dbi

    keywords = dict(options)
    if "tabla" not in keywords:
        raise ErrorOpcion("A database URL needs --tabla, the table to profile.")
    if "://" not in url:
        raise ErrorOpcion("--tabla goes with a database URL, such as postgresql://user@host/base or sqlite:///file.db.")
    table = str(keywords.pop("tabla"))
    if gate.fallar_en and str(keywords.get("bloque_muestra")).lower() == "solo_agregados":
        raise ErrorOpcion("--fallar-en judges findings, which need rows. Leave out --bloque-muestra solo_agregados.")
    if plan:
        print_json(plan_perfilado_dbi(url, table, **keywords))
        return [], []
    profile = perfilar_dbi(url, table, **keywords)
    notes, failures = [], []
    if profile.perfil_muestra is not None:
        verdict = judge(profile.perfil_muestra, gate)
        profile.perfil_muestra, notes, failures = verdict.profile, verdict.notes, verdict.failures
    if gate.fallar_en:
        unread = [gap for gap in plain(profile.tabla_cobertura()) if gap["estado"] == "no_disponible"]
        failures += dict.fromkeys(f"{gap['elemento'] or table}: {gap['motivo']}" for gap in unread)
    write_html(profile, html)
    if as_json:
        print_json(profile.a_json())
    else:
        _print(profile, everything)
    return notes, failures


def _print(profile: Any, everything: bool) -> None:
    from lupa_dist.cli.profile_terminal import print_profile
    from lupa_dist.cli.terminal import console, print_table, styled

    out, summary = console(), profile.resumen_tabla
    meta = summary.meta

    def heading(key: str, **parameters: object) -> None:
        out.print(styled(Text(f"bd.terminal.{key}", **parameters).render(meta["idioma"]), "bold underline"))

    rows = "?" if meta["filas"] is None else f"{meta['filas']:,}"
    heading("titulo", tabla=meta["tabla"], sistema=meta["sistema"], filas=rows, n=meta["n_consultas"])
    lines = ([c["columna"], c["tipo_sql"], *(_cell(c, name) for name in _SHOWN)] for c in plain(summary.columnas))
    print_table(out, ["columna", "tipo", *_SHOWN], lines, right=(2, 3, 5, 6, 7))
    if gaps := plain(summary.cobertura):
        out.print()
        heading("cobertura")
        names = ["bloque", "elemento", "estado", "motivo"]
        print_table(out, names, ([gap[name] for name in names] for gap in gaps))
    if profile.perfil_muestra is not None:
        out.print()
        heading("filas")
        print_profile(profile.perfil_muestra, everything)


def _cell(column: Mapping[str, Any], name: str) -> str:
    value = column[name]
    if value is None:
        return ""
    mark = "~" if name in column["metricas_estimadas"] else ""
    return mark + (value[:_CELL] if isinstance(value, str) else format(value, ",.10g"))
