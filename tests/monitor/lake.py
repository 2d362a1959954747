"""A Delta table that gains a day of sales at a time, and its watch."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

import lupa_dist as ld

MONDAY = datetime.date(2026, 3, 2)
STORES = ["north", "south", "east", "west"]


def date(number):
    return MONDAY + datetime.timedelta(number)


def sales(number, rows=None):
    """400 rows, or 240 on a Saturday. `delay` swings from day to day, and 2 % of `amount` is null."""
    random, rows = np.random.default_rng(number + 1000), rows or (240 if date(number).weekday() == 5 else 400)
    return pd.DataFrame(
        {
            "day": date(number),
            "id": number * 1000 + np.arange(rows),
            "store": np.resize(STORES, rows),
            "code": [f"AB-{n}" for n in random.integers(100, 100_000, rows)],
            "amount": np.where(np.arange(rows) % 50 == 7, np.nan, random.lognormal(3, 0.5, rows)),
            "delay": random.normal(random.choice([0, 5, 30]), 12, rows),
        }
    )


class Lake:
    def __init__(self, folder, days=22, partition_by=("day",), shape=lambda rows: rows, **options):
        self.table, self.store, self.partition_by = str(folder / "sales"), str(folder / "store"), list(partition_by)
        self.options, self.shape, self.next = {"motor": "dask", **options}, shape, days
        self.append(pd.concat(map(sales, range(days))))

    @property
    def delta(self):
        return DeltaTable(self.table)

    def append(self, rows, **how):
        cells = pa.Table.from_pandas(self.shape(rows), preserve_index=False)
        write_deltalake(self.table, cells, partition_by=self.partition_by, **{"mode": "append", **how})

    def watch(self, **options):
        return ld.vigilar(self.table, self.store, **{"ahora": f"{date(self.next)}T06:00", **self.options, **options})

    def night(self, spoil=lambda rows: rows, **how):
        rows, self.next = spoil(sales(self.next)), self.next + 1
        if rows is not None:
            self.append(rows, **how)
        return self.watch()


def told(result, *columns):
    return result.incidentes[list(columns or ("estado", "tipo"))].to_numpy().tolist()
