"""Proposing a quality model, and keeping it in a file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from lupa_dist.backends.call import Call
from lupa_dist.backends.proposals import proposal_for
from lupa_dist.io.local_files import check_target, write_whole
from lupa_dist.privacy.errors import protects_errors
from lupa_dist.quality import model_file, suggestions
from lupa_dist.quality.contracts.writing import WRITERS
from lupa_dist.quality.metrics import Modelo
from lupa_dist.quality.proposing.proposer import ProposalOptions
from lupa_dist.quality.rules import PerfilEvaluacion
from lupa_dist.quality.suggestions import PropuestaModelo
from lupa_dist.quality.words import expect, one_of
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import plain

__all__ = ["PropuestaModelo", "guardar_modelo", "leer_modelo", "modelo_desde_propuesta", "proponer_modelo"]

File = str | os.PathLike[str]


@protects_errors
def proponer_modelo(
    perfil: Perfil,
    datos: Any = None,
    relaciones: Any = None,
    entidades_relacion: Sequence[str] = (),
    max_valores_dominio: int = 20,
    max_sugerencias: int | None = None,
    conservar_lo_sano: bool = True,
    **opciones: Any,
) -> PropuestaModelo:
    """Suggest rules that should stay true of the table's next load. No protected value is in them.

    Args:
        perfil: The result of `perfilar`.
        datos: The profiled data. With it, lists, ranges, levels and a Delta table's constraints are proposed too, and
            every rule is tried, also on rows that were held out.
        relaciones: The result of `detectar_relaciones`.
        entidades_relacion: The names of its two tables.
        max_valores_dominio: The most values that a suggested list may have.
        max_sugerencias: The most rows to keep, errors first; None for all.
        conservar_lo_sano: Also guard what is right today: types, complete columns, keys, ranges and levels.
        **opciones: Engine and reading options.

    Examples:
        >>> import pandas as pd, lupa_dist as ld
        >>> propuesta = proponer_modelo(ld.perfilar(pd.DataFrame({"monto": [1, None, 3, 4]})))
        >>> propuesta[["metrica", "condicion", "severidad"]].values.tolist()[-1]
        ['NoNulo', 'resultado >= 0.62', 'aviso']
    """
    options, call = ProposalOptions.pick(locals()), Call(opciones)
    relations = None if relaciones is None else plain(getattr(relaciones, "tabla", relaciones))
    return proposal_for(expect(perfil, Perfil, "perfil"), datos, call, options, relations)


def modelo_desde_propuesta(propuesta: Any) -> Modelo:
    """The model of the included suggestions, as short rules. Their conditions become tolerances.

    >>> import pandas as pd, lupa_dist as ld
    >>> modelo_desde_propuesta(proponer_modelo(ld.perfilar(pd.DataFrame({"monto": [1, None, 3, 4]}), nombre="ventas")))
    Modelo(3 metrics on ventas)
    """
    return suggestions.model_of([row for row in suggestions.rows_of(propuesta) if row["incluir"]])


def guardar_modelo(
    modelo: Modelo,
    archivo: File,
    perfil: PerfilEvaluacion | None = None,
    sobrescribir: bool = False,
    formato_modelo: Literal["lupa", "odcs"] = "lupa",
) -> Path:
    """Write a model and its rules as YAML. Functions and references in memory cannot be written.

    With `formato_modelo="odcs"`, a model of short rules is written as a data contract.

    >>> import lupa_dist as ld
    >>> completo = ld.modelo(ld.metricas_nucleo()["NoNulo"]()("ventas", "monto"))
    >>> leer_modelo(guardar_modelo(completo, getfixture("tmp_path") / "modelo.yaml")).metricas
    (MetricaInstanciada('NoNulo@ventas.monto'),)
    """
    rules = expect(modelo, Modelo, "modelo").perfil if perfil is None else expect(perfil, PerfilEvaluacion, "perfil")
    text = WRITERS[one_of(formato_modelo, WRITERS, "formato_modelo")](modelo, rules)
    return write_whole(check_target(archivo, sobrescribir, new_folders=True), text.encode())


def leer_modelo(archivo: File, objetos: str | Sequence[str] = ()) -> Modelo:
    """A model from YAML, with its rules in `perfil`. Its columns are checked by `medir`, before any row is read.

    Args:
        archivo: A file of rules or metrics, or a contract of the Open Data Contract Standard 3.x.
        objetos: The schema objects of a contract that are to be checked; by default all.
    """
    return model_file.load(Path(archivo).expanduser(), [objetos] if isinstance(objetos, str) else objetos)
