"""Whether the whole table still has the bad cells that some appends brought."""

from __future__ import annotations

from lupa_dist.monitor.incidents import Incident
from lupa_dist.monitor.loads import Figures, Load

_NUMBERS = {"ceros": "zeros", "negativos": "negatives"}
_VALUES = {"categoria_nueva": "values", "categoria_reescrita": "values", "formato_nuevo": "formats"}


def is_mended(incident: Incident, appends: list[Load], table: Figures) -> bool:
    """True if under half of them are left beyond the usual. What has no such cells waits to be accepted."""
    own = [_bad_cells(incident, each.figures) for each in appends if each.label in incident.units]
    if (left := _bad_cells(incident, table)) is None or not own:
        return False
    healthy = [each.figures for each in appends if set(each.spoilt).isdisjoint(incident.spoilt)]
    usual = sum(_bad_cells(incident, each) or 0 for each in healthy) / max(1, sum(each.rows for each in healthy))
    return left - usual * table.rows < sum(filter(None, own)) / 2


def _bad_cells(incident: Incident, figures: Figures) -> int | None:
    kind, column = incident.kind, next(iter(incident.cause["columns"]), "")
    if kind in _VALUES:
        counts = figures.counts(_VALUES[kind], column)
        return None if counts is None else sum(counts.get(value, 0) for value in incident.cause["values"])
    if kind in _NUMBERS:
        return figures.count("numbers", column, value=_NUMBERS[kind])
    return (
        figures.count("nulls", column)
        if kind == "nulos"
        else figures.count("repeats")
        if kind == "filas_repetidas"
        else None
    )
