"""Faults of the run itself. They end it, since as a gap in the result they would change a verdict by chance."""

from __future__ import annotations

import errno

from lupa_dist.errors import ErrorEjecucion, ErrorEntorno, ErrorEntrada, missing_on_worker

NO_MEMORY = "The run ran out of memory. Give each worker more, use fewer cores, or read fewer columns."
NO_DISK = "The disk is full. Free space, or point carpeta_temporal (TMPDIR on a cluster's workers) at a larger one."


class InputChanged(ErrorEntrada):
    @classmethod
    def because(cls, sign: str) -> InputChanged:
        return cls(f"The input changed while it was read: {sign}. Use a copy that stands still, or a Delta table.")


def exhaustion(error: BaseException) -> ErrorEjecucion | None:
    """What to raise instead of an error that tells of the machine, and not of the data."""
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        return ErrorEjecucion(NO_MEMORY)
    if number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return ErrorEjecucion(NO_DISK)
    if number in (errno.EMFILE, errno.ENFILE, errno.EIO):
        return ErrorEjecucion(f"The system refused a file operation with {errno.errorcode[number]}. Run it again.")
    return None


def raise_if_fault(error: Exception) -> None:
    """Call it wherever an error is about to be recorded and survived."""
    if isinstance(error, InputChanged | ErrorEntorno) or type(error) is ErrorEjecucion:
        raise error
    if isinstance(error, ModuleNotFoundError):
        raise missing_on_worker(error.name) from None
    if fault := exhaustion(error):
        raise fault from None
