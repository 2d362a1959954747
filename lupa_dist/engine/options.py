"""Where and with what resources a call runs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pydantic import ByteSize, PositiveInt

from lupa_dist.options import Options


class RunOptions(Options):
    motor: Any = None
    """`"dask"`, `"spark"`, a `SparkSession` or a `distributed.Client`; by default the input's own."""
    nucleos: PositiveInt | None = None
    """Cores of the embedded engine, or of a local Spark session that the call starts."""
    limite_memoria: ByteSize | None = None
    """Memory of a local Dask cluster, or of a local Spark session that the call starts."""
    carpeta_temporal: Path | None = None
    """Where exchanges spill, and the rows of a very wide table wait."""
    planificador: str | None = None
    """The address of a Dask scheduler."""
    progreso: bool | None = None
    """Whether to draw a progress bar; by default, only on a terminal."""
