"""Results that can be reported, and that a notebook shows as their report."""

from __future__ import annotations

import dataclasses
import importlib
from typing import Any


class Shown:
    def _parts(self: Any) -> dict[str, Any]:
        """What its report shows, by name. Override it where a field must stay out, or is not a table."""
        names = (field.name for field in dataclasses.fields(self) if not field.name.startswith("_"))
        return {name: getattr(self, name) for name in names}

    def _repr_html_(self) -> str:
        # Looked up when called: the report knows every kind of result, so none can import it.
        return str(importlib.import_module("lupa_dist.report.page").embedded(self))
