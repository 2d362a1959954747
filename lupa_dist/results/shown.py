"""Results in a notebook."""

from __future__ import annotations

import importlib


class Shown:
    """A result that a notebook shows as its report, in a frame of its own."""

    def _repr_html_(self) -> str:
        # Looked up when called: the report knows every kind of result, so none can import it.
        return str(importlib.import_module("lupa_dist.report.page").embedded(self))
