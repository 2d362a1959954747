"""A data profiler for Spark and Dask."""

from __future__ import annotations

import importlib
import pkgutil
from typing import Any

from lupa_dist.errors import (
    AvisoLupa,
    ErrorAlmacen,
    ErrorEjecucion,
    ErrorEntorno,
    ErrorEntrada,
    ErrorLupa,
    ErrorOpcion,
)
from lupa_dist.version import __version__

__all__ = [
    "AvisoLupa",
    "ErrorAlmacen",
    "ErrorEjecucion",
    "ErrorEntorno",
    "ErrorEntrada",
    "ErrorLupa",
    "ErrorOpcion",
    "__version__",
]


def __getattr__(name: str) -> Any:
    """Public names load on first use, so that a worker imports only the kernels it runs."""
    if not name.startswith("_"):
        for found in pkgutil.iter_modules(importlib.import_module("lupa_dist.api").__path__):
            module = importlib.import_module(f"lupa_dist.api.{found.name}")
            if name in getattr(module, "__all__", ()):
                return getattr(module, name)
    raise AttributeError(f"module 'lupa_dist' has no attribute {name!r}")
