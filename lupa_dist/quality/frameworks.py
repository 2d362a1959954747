"""Quality frameworks. A framework names dimensions and factors; it measures nothing."""

from __future__ import annotations

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from lupa_dist.errors import ErrorOpcion
from lupa_dist.messages import Language
from lupa_dist.quality.words import a_name, no_repeats, one_of, say
from lupa_dist.results.profile import Perfil

BUILT_IN = ("agesic", "cepal", "iso25012")
_CHOICES = {"aplicabilidad": ("siempre", "temporal", "geometria"), "disponibilidad": ("disponible", "fuera_de_alcance")}

Pair = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Marco:
    """A framework: `factores` has a row for each pair of dimension and factor."""

    nombre: str
    factores: pd.DataFrame
    origen: str = "usuario"

    @property
    def pairs(self) -> list[Pair]:
        return list(zip(self.factores["dimension"], self.factores["factor"], strict=True))

    def __repr__(self) -> str:
        return f"Marco({self.nombre!r}: {self.factores['dimension'].nunique()} dimensions, {len(self.pairs)} factors)"


def package_data(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text("utf-8"))


def framework(name: str, factors: Any, language: Language = "en", origin: str = "usuario") -> Marco:
    if isinstance(factors, Mapping):
        factors = [
            {"dimension": dimension, **(factor if isinstance(factor, Mapping) else {"factor": factor})}
            for dimension, listed in factors.items()
            for factor in (listed if pd.api.types.is_list_like(listed) else [listed])
        ]
    table = pd.DataFrame(factors if isinstance(factors, pd.DataFrame | list) else None).reset_index(drop=True)
    if table.empty or not {"dimension", "factor"} <= set(table.columns):
        raise ErrorOpcion(
            "Option 'factores': map dimensions to factors, or give a table with 'dimension' and 'factor'."
        )
    for column in ("dimension", "factor"):
        for value in table[column]:
            a_name(value, column)
    defaults = {"como_resolverlo": say("cobertura.como_resolverlo", language), "perfil_mide": False}
    for column, default in (defaults | {column: choices[0] for column, choices in _CHOICES.items()}).items():
        table[column] = [default if pd.isna(value) else value for value in table.get(column, [None] * len(table))]
    for column, choices in _CHOICES.items():
        for value in table[column]:
            one_of(value, choices, column)
    if table["perfil_mide"].dtype != bool:
        raise ErrorOpcion("Option 'perfil_mide': give True or False.")
    if (table["perfil_mide"] & (table["disponibilidad"] == "fuera_de_alcance")).any():
        raise ErrorOpcion("Option 'perfil_mide': a factor that is out of scope cannot be measured by the profile.")
    built = Marco(a_name(name, "nombre"), table, origin)
    no_repeats(built.pairs, "The factor")
    return built


def built_in(key: str, language: Language = "en") -> Marco:
    entry = package_data("frameworks")[one_of(key, BUILT_IN, "marco")]
    built = framework(entry["nombre"], entry["factores"], language, entry["origen"])
    table, numbers = built.factores, range(1, len(built.factores) + 1)
    table.loc[table["dimension"].isin(entry.get("fuera_de_alcance", [])), "disponibilidad"] = "fuera_de_alcance"
    outside = table["disponibilidad"] == "fuera_de_alcance"
    table.loc[outside, "como_resolverlo"] = say("cobertura.otra_evidencia", language)
    if key == "agesic":
        entries = package_data("agesic")
        for row in table.index[~outside]:
            metrics = dict.fromkeys(each[2] for each in entries[table.at[row, "factor"]] if len(each) > 2)
            table.at[row, "como_resolverlo"] = say("cobertura.declarar", language, metricas=list(metrics))
    else:
        if key == "cepal":
            table["principio"] = numbers
        table["descripcion"] = [say(f"{key}.{number}", language) for number in numbers]
    return built


def coverage(
    marco: Marco, measured: Collection[Pair], lacking: Collection[str], language: Language, *, profiled: bool
) -> pd.DataFrame:
    """The state of each factor. `lacking` holds the kinds of column, `temporal` and `geometria`, that are not there."""
    rows = []
    for factor in marco.factores.to_dict("records"):
        pair = (factor["dimension"], factor["factor"])
        if pair in measured:
            state, reason = "medida", "por_metrica"
        elif factor["aplicabilidad"] in lacking:
            state, reason = "no_aplica", f"sin_{factor['aplicabilidad']}"
        elif factor["perfil_mide"] and profiled:
            state, reason = "medida", "por_perfil"
        else:
            state = reason = "no_declarada" if factor["disponibilidad"] == "disponible" else "fuera_de_alcance"
        advice = None if state == "medida" else factor["como_resolverlo"]
        rows.append((marco.nombre, *pair, state, say(f"cobertura.{reason}", language), advice))
    return pd.DataFrame(rows, columns=["marco", "dimension", "factor", "estado", "motivo", "como_resolverlo"])


def profile_coverage(
    profile: Perfil, marco: Marco | None = None, measured: Collection[Pair] = (), language: Language | None = None
) -> pd.DataFrame:
    """The coverage of a framework, by default AGESIC, by a profile and the factors that metrics `measured`."""
    columns, language = profile.columnas, language or profile.meta["idioma"]
    found = {
        "temporal": columns[["tipo_declarado", "tipo_inferido"]].isin(["fecha", "fecha-hora"]).any(axis=None),
        "geometria": columns["representacion_geometria"].notna().any(),
    }
    lacking = [kind for kind, there in found.items() if not there]
    return coverage(marco or built_in("agesic", language), measured, lacking, language, profiled=True)
