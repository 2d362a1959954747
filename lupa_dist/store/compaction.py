"""Keeping a store small and quick. No finished run is lost."""

from __future__ import annotations

import datetime
import warnings

import pandas as pd

from lupa_dist.errors import AvisoLupa
from lupa_dist.results.tables import layout, table
from lupa_dist.store.integrity import check_table, unlisted_writes
from lupa_dist.store.runs import Store, write_id
from lupa_dist.store.schemas import RESULT_TABLES, RUNS, STATES, StoreTable
from lupa_dist.store.states import WITH_STATES, bases_of, erase, mending

_ABANDONED_AFTER = datetime.timedelta(days=1)
_AT_A_TIME = 500


def compact(store: Store) -> pd.DataFrame:
    """Drop the rows of attempts that died and all but each table's last states; join small files; erase old ones."""
    backend, runs = store.backend, store.runs().sort_values("guardado")
    backend.check_writable([RUNS, *RESULT_TABLES, STATES])
    finished = set(runs["escritura"])
    # A younger attempt may be about to finish.
    cutoff = write_id(datetime.datetime.now(datetime.UTC) - _ABANDONED_AFTER)
    # Every table is read before any is changed, so that a damaged store stays as it is.
    for each in RESULT_TABLES:
        check_table(backend, each, runs)
    found = {each: writes for each in RESULT_TABLES if (writes := backend.writes(each)) is not None}
    abandoned = {write for writes in found.values() for write in writes - finished if write < cutoff}
    # A row in a file that the log does not list may be that of a run whose commit was lost.
    lost = {each: (unlisted_writes(backend, each) & finished) - writes for each, writes in found.items()}
    lost[RUNS] = abandoned and unlisted_writes(backend, RUNS) & abandoned

    done = []
    for each, writes in {RUNS: finished, **found}.items():
        dropped = sorted((writes & abandoned) - lost[RUNS])
        for start in range(0, len(dropped), _AT_A_TIME):
            backend.delete(each, dropped[start : start + _AT_A_TIME])
        backend.compact(each)
        if lost[each]:
            _warn_of_lost(store, each, lost[each])
        backend.vacuum(each, spare_unknown=bool(lost[each]))
        done.append((each.name, len(writes) - len(dropped), len(dropped)))

    # States stay a file to a run, so that reading or erasing one touches no other.
    states = mending(store, lambda: backend.writes(STATES))
    latest = runs[runs["modo"].isin(WITH_STATES)].drop_duplicates(["tipo", "nombre"], keep="last")
    held = (states or set()) | unlisted_writes(backend, STATES)
    needless = {write for write in held if write in finished or write < cutoff}
    needed = set(latest["escritura"]) & (states or set())
    needless -= needed | (mending(store, lambda: bases_of(store, needed)) & (states or set()))
    erase(store, sorted(needless))
    if states is not None:
        done.append((STATES.name, len(states - needless), len(states & needless)))
    columns = layout("tabla escrituras:count escrituras_borradas:count")
    return table([dict(zip(columns, row, strict=True)) for row in done], columns)


def _warn_of_lost(store: Store, where: StoreTable, writes: set[str]) -> None:
    warnings.warn(
        f"Files of {where.name} in the store {store.location} hold runs that its Delta log does not list "
        f"({len(writes)}, such as escritura {min(writes)}), so their other rows were kept. If commits were "
        "lost, restore the log from a backup. To be rid of such a run, delete its escritura from every table.",
        AvisoLupa,
        stacklevel=4,
    )
