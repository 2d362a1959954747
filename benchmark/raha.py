"""Cell-level scores of `celdas_sospechosas`, with default arguments and no labels.

The public tables are the dirty and clean pairs of Mahdavi et al., "Raha: A Configuration-Free Error
Detection System" (SIGMOD 2019). A generated table shows that the rules do not depend on them.
Usage: python -m benchmark.raha [FOLDER], where FOLDER holds NAME/dirty.csv and NAME/clean.csv.
"""

from __future__ import annotations

import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import lupa_dist as ld

LEAST_EACH, LEAST_MEAN = 0.65, 0.80


@dataclass(frozen=True)
class Score:
    cells: pd.DataFrame
    """The named cells, and whether each is `wrong`."""
    errors: int
    damaged: set[str]
    unnoticed: set[str]
    """Damaged columns with no finding above `ok`."""

    @property
    def f1(self) -> float:
        return 2 * int(self.cells["wrong"].sum()) / (len(self.cells) + self.errors)


def score(folder: Path) -> Score:
    """A cell is wrong if its text differs between the two files, which are compared by position."""
    dirty, clean = (pd.read_csv(folder / f"{n}.csv", dtype=str, keep_default_na=False) for n in ("dirty", "clean"))
    wrong = dirty.to_numpy() != clean.to_numpy()
    profile = ld.perfilar(folder / "dirty.csv")
    cells = ld.celdas_sospechosas(profile, folder / "dirty.csv").compute()
    cells["wrong"] = wrong[cells["fila"].to_numpy(int), dirty.columns.get_indexer(cells["columna"])]
    noticed = {name for names in profile.hallazgos.query("severidad != 'ok'")["columnas"] for name in names}
    damaged = set(dirty.columns[wrong.any(axis=0)])
    return Score(cells, int(wrong.sum()), damaged, damaged - noticed)


def generate(folder: Path, rows: int = 5000, seed: int = 0, rate: float = 0.03) -> Path:
    """Invented orders, with typos, swapped values, blanks, missing words, capitals and stray units."""
    rng = np.random.default_rng(seed)

    def words(count: int) -> np.ndarray:
        syllables = rng.choice([c + v for c in "bcdfglmnprstv" for v in "aeiou"], (count, 4))
        return np.array(["".join(each).title() for each in syllables])

    shop, item = rng.integers(0, 150, rows), rng.zipf(1.3, rows) % 200
    town = rng.integers(0, 60, 150)[shop]
    clean = pd.DataFrame({"order": np.arange(rows) + 1, "shop": [f"SH-{n:03}" for n in shop]})
    clean = clean.assign(town=words(60)[town], region=words(6)[town % 6], item=words(200)[item])
    clean = clean.assign(family=words(12)[item % 12], price=(rng.integers(100, 9000, 200) / 100)[item])
    clean = clean.assign(units=rng.integers(1, 40, rows), channel=rng.choice(["online", "counter", "phone"], rows))
    clean = clean.assign(day=np.datetime64("2024-01-01") + rng.integers(0, 365, rows)).astype(str)
    damages = {
        "typo": lambda text, _: text[: (at := rng.integers(1, len(text)))] + "q" + text[at + 1 :],
        "swap": lambda _, column: rng.choice(column),
        "blank": lambda *_: "",
        "word": lambda *_: "N/A",
        "capitals": lambda text, _: text.upper(),
        "unit": lambda text, _: f"{text} pcs",
    }
    plan = dict.fromkeys(("town", "region", "family"), "typo swap blank capitals")
    plan |= {"shop": "typo blank", "item": "typo word", "price": "swap word", "units": "unit blank"}
    plan |= {"channel": "typo capitals word", "day": "typo blank"}
    dirty = clean.copy()
    for name, kinds in plan.items():
        for row in np.flatnonzero(rng.random(rows) < rate):
            dirty.loc[row, name] = damages[rng.choice(kinds.split())](clean.loc[row, name], clean[name])
    clean.to_csv(folder / "clean.csv", index=False)
    dirty.to_csv(folder / "dirty.csv", index=False)
    return folder


def show(name: str, found: Score) -> None:
    hits = found.cells["wrong"].sum()
    print(
        f"{name}: precision {hits / max(1, len(found.cells)):.3f}, recall {hits / found.errors:.3f}, F1 {found.f1:.3f}"
    )
    for kind, wrong in found.cells.groupby("tipo_hallazgo")["wrong"]:
        print(f"    {kind:<36}{len(wrong):>6} cells, {wrong.mean():.0%} wrong")


def main() -> int:
    public = Path(sys.argv[1]) if sys.argv[1:] else Path(os.environ.get("LUPA_DATOS_PUBLICOS", "."), "raha")
    scores = {path.parent.name: score(path.parent) for path in sorted(public.glob("*/dirty.csv"))}
    if not scores:
        raise SystemExit(f"No NAME/dirty.csv under {public}. Give the folder, or set LUPA_DATOS_PUBLICOS.")
    with tempfile.TemporaryDirectory() as folder:
        for name, found in (scores | {"generated": score(generate(Path(folder)))}).items():
            show(name, found)
    f1 = [found.f1 for found in scores.values()]
    damaged, unnoticed = (sum(len(getattr(s, part)) for s in scores.values()) for part in ("damaged", "unnoticed"))
    targets = {
        f"Damaged columns with a finding: {damaged - unnoticed} of {damaged}": not unnoticed,
        f"Mean F1 of the public tables: {np.mean(f1):.3f}, at least {LEAST_MEAN}": np.mean(f1) >= LEAST_MEAN,
        f"Lowest F1: {min(f1):.3f}, at least {LEAST_EACH}": min(f1) >= LEAST_EACH,
    }
    for label, met in targets.items():
        print(f"{label} ({'met' if met else 'MISSED'})")
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
