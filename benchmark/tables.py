"""The generated tables of the speed benchmark, each a folder of Parquet files."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmark.common import DATA, tpch

_FILES = 4


def _words(chance: np.random.Generator, count: int) -> pa.Array:
    syllables = np.array([c + v for c in "bcdfglmnprstvz" for v in "aeiouáé"])
    return pa.array(["".join(word) for word in chance.choice(syllables, (count, 3)).tolist()])


def _dirty(chance: np.random.Generator, scale: float) -> pa.Table:
    """At scale 1, 250,000 rows of twelve text columns, about one cell in a hundred damaged."""
    rows, vocabulary = round(250_000 * scale), _words(np.random.default_rng(0), 5000)

    def words(size: int) -> pa.Array:
        return vocabulary.take(np.minimum(chance.zipf(1.2, rows), 10**9) % size)

    def digits(low: int, high: int) -> pa.Array:
        return pa.array(chance.integers(low, high, rows)).cast(pa.string())

    def join(*parts: pa.Array | str, by: str = "") -> pa.Array:
        return pc.binary_join_element_wise(*parts, by)

    days = pa.array(chance.integers(15_000, 20_000, rows).astype(np.int32)).view(pa.date32())
    clean = {
        "ticket": join("TK-", digits(10**9, 10**10)),
        "town": pc.utf8_title(words(400)),
        "status": words(6),
        "product": join(words(5000), words(60), by=" "),
        "email": join(words(5000), digits(0, 999), "@example.org"),
        "opened": days.cast(pa.string()),
        "closed": pc.if_else(chance.random(rows) < 0.9, days.cast(pa.string()), pc.strftime(days, "%d/%m/%Y")),
        "amount": join(digits(0, 5000), digits(10, 99), by=","),
        "weight": join(digits(1, 900), " kg"),
        "postcode": digits(10_000, 60_000),
        "subject": join(*(words(5000) for _ in range(4)), by=" "),
        "notes": join(*(words(5000) for _ in range(14)), by=" "),
    }
    damages: list[Callable[[pa.Array], pa.Array | str | None]] = [
        pc.utf8_upper,
        lambda column: join(column, " "),
        lambda column: pc.replace_substring(column, "é", "Ã©"),
        lambda _: "N/A",
        lambda _: None,
    ]
    for name, column in clean.items():
        for damage in damages:
            column = pc.if_else(chance.random(rows) < 0.002, damage(column), column)
        clean[name] = column
    return pa.table(clean)


def _wide(chance: np.random.Generator, scale: float) -> pa.Table:
    """At scale 1, 25,000 rows of 1,000 columns: floats, integers, categories and flags in turn."""
    rows, labels = round(25_000 * scale), _words(np.random.default_rng(0), 30)
    kinds: list[Callable[[], object]] = [
        lambda: chance.normal(100, 15, rows),
        lambda: chance.integers(0, 500, rows),
        lambda: labels.take(chance.integers(0, 30, rows)),
        lambda: chance.random(rows) < 0.3,
    ]
    return pa.table({f"c{i}": kinds[i % 4]() for i in range(1000)})


def folder_of(name: str, scale: float = 1) -> Path:
    if name == "lineitem":
        return tpch(scale=scale, parts=max(8, round(8 * scale)))
    folder, done = DATA / f"{name}-{scale:g}", DATA / f"{name}-{scale:g}.done"
    if not done.exists():
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(_FILES):
            table = {"dirty": _dirty, "wide": _wide}[name](np.random.default_rng(number + 1), scale)
            pq.write_table(table, folder / f"{number}.parquet")
        done.touch()
    return folder
