"""How a path or a table name is read."""

from __future__ import annotations

from pydantic import NonNegativeInt

from lupa_dist.options import Options


class ReadOptions(Options):
    version: NonNegativeInt | None = None
    """The version of a Delta table; by default the latest."""
