"""Keeping a store small and quick. No finished run is lost."""

from __future__ import annotations

import datetime

import pandas as pd

from lupa_dist.results.tables import layout, table
from lupa_dist.store.runs import Store, write_id
from lupa_dist.store.schemas import COVERAGE, FINDINGS, METRICS, OTHER_TABLES, PARTITIONS, RUNS, STATES, StoreTable

_ABANDONED_AFTER = datetime.timedelta(days=1)
_AT_A_TIME = 500


def compact(store: Store) -> pd.DataFrame:
    """Drop the rows of attempts that died and all but each table's last states; join small files; erase old ones."""
    runs = store.runs().sort_values("guardado")
    finished = set(runs["escritura"])
    latest = runs[runs["modo"].isin(["completo", "anexado"])].drop_duplicates("nombre", keep="last")
    # A younger attempt may be about to finish.
    cutoff = write_id(datetime.datetime.now(datetime.UTC) - _ABANDONED_AFTER)
    done = []
    for each in (RUNS, METRICS, FINDINGS, COVERAGE, PARTITIONS, *(StoreTable(n, "") for n in OTHER_TABLES), STATES):
        found = store.backend.writes(each)
        if found is None:
            continue
        abandoned = {write for write in found - finished if write < cutoff}
        superseded = (found & finished) - set(latest["escritura"]) if each is STATES else set()
        dropped = sorted(abandoned | superseded) if each is not RUNS else []
        for start in range(0, len(dropped), _AT_A_TIME):
            store.backend.delete(each, dropped[start : start + _AT_A_TIME])
        # States stay a file to a run, so that reading or erasing one touches no other.
        if each is not STATES:
            store.backend.compact(each)
        store.backend.vacuum(each)
        done.append({"tabla": each.name, "escrituras": len(found) - len(dropped), "escrituras_borradas": len(dropped)})
    return table(done, layout("tabla escrituras:count escrituras_borradas:count"))
