"""The options of `perfilar` that concern the store."""

from __future__ import annotations

import os
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, PositiveInt, model_validator

from lupa_dist.options import Options


def as_location(value: Any) -> Any:
    """A `Path` is a folder even if it reads like `catalog.schema`."""
    return os.path.abspath(os.path.expanduser(value)) if isinstance(value, os.PathLike) else value


class StoreOptions(Options):
    almacen: Annotated[str, BeforeValidator(as_location)] | None = None
    """A folder, a URL or, on Spark, `catalog.schema`, where the profile is stored in Delta."""
    incremental: bool = False
    """Keep states in the store, and read only what changed in a Delta table since the last run."""
    refrescar_cada: PositiveInt | None = None
    """With `incremental`, read the whole table on every Nth run, if anything would be stale."""
    duplicados_al_dia: bool = False
    """With `incremental`, keep the check of duplicate rows current, whatever it must read. A gate turns it on."""
    por: str | None = None
    """A column, such as the day, for each of whose values the main metrics are also measured."""

    @model_validator(mode="after")
    def _needs(self) -> Self:
        if self.incremental and self.almacen is None:
            raise ValueError("incremental keeps its states in a store. Give almacen too")
        if self.refrescar_cada and not self.incremental:
            raise ValueError("refrescar_cada is for incremental profiles. Give incremental too")
        return self
