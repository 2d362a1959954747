"""Profiling each group of a table's rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lupa_dist.backends.call import Call
from lupa_dist.privacy.errors import protects_errors
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profiling.groups import GroupOptions, PerfilPorGrupos, profile_groups

__all__ = ["PerfilPorGrupos", "perfilar_por"]


@protects_errors
def perfilar_por(
    datos: Any, por: str, clave: str | Sequence[str] | None = None, min_filas: int = 30, **opciones: Any
) -> PerfilPorGrupos:
    """Give the findings of each group of rows that share a value. The scans do not grow with the groups.

    Nulls make the group `(ausente)`. A column with no value in a group is left out of it, unless it is in `clave`.
    Nulls far above those of the other groups are a `sospechoso` finding of that group.

    Args:
        datos: Anything that `perfilar` takes.
        por: The column to group by, which is not profiled.
        clave: The columns that identify a row within its group.
        min_filas: Smaller groups are only listed, in `cobertura_grupos`.
        **opciones: Options of `perfilar`, except those of the store.

    Examples:
        >>> import pandas as pd
        >>> datos = pd.DataFrame({"sede": ["a", "a", "b", "b"], "canal": ["web", "app", "web", "app "]})
        >>> grupos = perfilar_por(datos, "sede", min_filas=2, diagnosticos=["espacios_sobrantes"])
        >>> grupos[["grupo", "tipo_hallazgo"]].values.tolist()
        [['b', 'espacios_sobrantes']]
    """
    grouping = GroupOptions.pick(locals())
    call = Call(opciones, ProfileOptions, clave=clave)
    return profile_groups(call.open(datos), call[ProfileOptions], grouping)
