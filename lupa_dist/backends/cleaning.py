"""Applying a cleanup plan to what the user gave, and writing the copy, the changes and the log."""

from __future__ import annotations

import datetime
import warnings
from functools import partial
from typing import Any

from lupa_dist.backends.call import Call
from lupa_dist.backends.cleaned_frames import CleanedFrames
from lupa_dist.backends.destinations import Destinations
from lupa_dist.backends.opening import as_given
from lupa_dist.cleanup.actions import LAYOUT
from lupa_dist.cleanup.binding import active_work
from lupa_dist.cleanup.declared import add_declared
from lupa_dist.cleanup.execution import Execution
from lupa_dist.cleanup.options import ApplyOptions
from lupa_dist.cleanup.outcome import CleanupOutcome
from lupa_dist.cleanup.plan import PlanLimpieza, settle_decisions
from lupa_dist.cleanup.result import Frames, Removed, ResultadoLimpieza, log_as_arrow, log_of
from lupa_dist.engine import Table
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import AvisoLupa
from lupa_dist.io.exporting import file_format, is_text_file
from lupa_dist.io.memory import IN_MEMORY
from lupa_dist.io.options import ReadOptions
from lupa_dist.quality.unread import check_lines
from lupa_dist.results.tables import table


def apply_plan(plan: PlanLimpieza, data: Any, call: Call) -> ResultadoLimpieza:
    options = call[ApplyOptions]
    added = add_declared(plan, ReadOptions.pick(plan.meta["opciones"]).valores_nulos, call[ReadOptions].valores_nulos)
    rows = plan.records()
    settle_decisions(rows)
    plan.acciones = table(rows, LAYOUT)
    works = active_work(plan, rows, options.permitir_eliminacion)
    source, destinations = _opened(data, call.under(notation_of(plan)).changed(valores_nulos=None))
    key = [source.position_of(name, "clave") for name in options.clave or ()] if options.clave is not None else None
    with call.progress(plan.meta["idioma"]) as progress:
        outcome = CleanupOutcome(plan, Execution(plan, works, source, progress), key)
    # Markers that were declared for all columns are logged only where they were found.
    works = [work for work in works if not (work.id in added and work.refusal)]
    plan.acciones = table((row for row in rows if row["id_accion"] not in added - {w.id for w in works}), LAYOUT)
    logs = {plan.protection.folder(source.origin.name or "datos"): outcome.execution.planner.log}
    check_lines(logs, options.permitir_lineas_ilegibles, plan.protection)
    frames = CleanedFrames(outcome.copy, data)
    result = ResultadoLimpieza(
        log_of(plan, works, datetime.datetime.now(datetime.UTC)),
        table((plan.shown(work.row) for work in works), LAYOUT),
        plan,
        outcome.meta(),
        Frames(
            frames.cleaned,
            partial(_removed, outcome, frames, options.conservar_eliminados),
            lambda: as_given(outcome.changes(), data),
        ),
    )
    _write(destinations, outcome, result, call.beside(source))
    if isinstance(data, IN_MEMORY):
        # Built now, since the caller may go on to change the input.
        _ = result.datos, result.eliminados
    return result


def _opened(data: Any, call: Call) -> tuple[Table, Destinations]:
    options = call[ApplyOptions]
    if call[RunOptions].motor is not None and not all(map(file_format, options.places.values())):
        # A session that this call starts must have Delta, whatever the format of the input.
        call.backend.started()
    source = call.open(data)
    backend = call.beside(source).backend
    destinations = Destinations(options.places, options.sobrescribir, call.storage, options.proteger_formulas, backend)
    destinations.check(source, data)
    return source, destinations


def notation_of(plan: PlanLimpieza) -> dict[str, Any]:
    return {name: value for name, value in plan.meta["opciones"].items() if name in ("decimal", "orden_fechas")}


def _removed(outcome: CleanupOutcome, frames: CleanedFrames, wanted: bool) -> Removed:
    if not wanted:
        return {"filas": {}, "columnas": {}}
    return {
        "filas": {action: frames.removed_rows(action) for action in outcome.copy.patch.removals},
        "columnas": {action: frames.columns(columns) for action, columns in outcome.removed_columns().items()},
    }


def _write(destinations: Destinations, outcome: CleanupOutcome, result: ResultadoLimpieza, call: Call) -> None:
    """The log goes last, so that it never tells of a copy that was not written."""
    tables = {
        "salida": lambda: outcome.copy.table(as_text=is_text_file(destinations.places["salida"])),
        "destino_cambios": outcome.changes,
        "destino_registro": lambda: call.without_reading().open(log_as_arrow(result.registro)),
    }
    guarded = sum(destinations.write(option, tables[option]()) for option in destinations.places)
    result.meta["n_formulas_protegidas"] = guarded
    if guarded:
        warnings.warn(
            f"{guarded:,} CSV cells start as a formula does, and were written with an apostrophe before them. "
            "For a file that no spreadsheet will open, pass proteger_formulas=False (--no-proteger-formulas).",
            AvisoLupa,
            stacklevel=5,
        )
