"""The exceptions of lupa_dist. Each names a cause and a remedy, and never a value of the data."""

from __future__ import annotations

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class ErrorLupa(Exception):
    """A problem that the user can mend. The command line exits with status 2."""


class ErrorCalidad(ErrorLupa):
    """The table breaks its rules. Only `Evaluacion.exigir` raises it."""


class ErrorOpcion(ErrorLupa, ValueError):
    """An argument, flag or configuration key is unknown or has a wrong value."""


class ErrorEntrada(ErrorLupa):
    """The input is missing, unreadable or past a stated limit."""


class ErrorEntorno(ErrorLupa):
    """A library, Java or a service that the call needs is not there."""


class ErrorAlmacen(ErrorLupa):
    """The store or an output location cannot be used."""


class ErrorEjecucion(ErrorLupa):
    """The engine failed while running. The command line exits with status 3."""


class AvisoLupa(UserWarning):
    """A notice that does not stop the call."""


class Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM in a command, whose process now ends. Engines tidy up after a `KeyboardInterrupt` alone."""

    def __init__(self, signal_number: int) -> None:
        self.status = 128 + signal_number


def did_you_mean(name: object, valid: Iterable[str]) -> str:
    """A sentence with the nearest valid name, or with the first valid ones if none is near."""
    names = list(dict.fromkeys(valid))
    lowered = {candidate.lower(): candidate for candidate in names}
    near = difflib.get_close_matches(str(name).lower(), lowered, n=1)
    if near:
        return f"Did you mean {lowered[near[0]]!r}?"
    return f"Choose from: {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        # Without a cause, or an engine would take it for a worker that lacks this library itself.
        raise ErrorEntorno(
            f"{purpose} needs {module}, which could not be imported. "
            f'Install the extra from the project folder: pip install ".[{extra}]"'
        ) from None


def missing_on_worker(module: str | None) -> ErrorEntorno:
    return ErrorEntorno(
        f"A worker cannot import {module or 'a library'}. Install lupa-dist on every worker, as on the driver, or "
        "ship a packed environment (docs/deploy.md); `lupa-dist diagnosticar` lists what each side has."
    )
