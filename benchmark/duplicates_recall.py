"""Recall of `lsh` with its defaults against exhaustive `cdist`, and the honesty of its interval and its forecast."""

from __future__ import annotations

import argparse

import numpy as np
import pyarrow as pa
from rapidfuzz import process
from rapidfuzz.distance import JaroWinkler

import lupa_dist as ld
from benchmark.common import report
from benchmark.corpora import addresses, companies, corpus, names

_TILE = 1000


def exhaustive(texts: list[str]) -> int:
    tiles = (
        process.cdist(texts[i : i + _TILE], texts[i:], scorer=JaroWinkler.distance, dtype=np.float64, workers=-1)
        for i in range(0, len(texts), _TILE)
    )
    return sum(int(np.triu(tile <= 0.1 + 1e-12, 1).sum()) for tile in tiles)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=25_000)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    for kind in (names, addresses, companies):
        texts = corpus(kind, arguments.size)
        truth, table = exhaustive(texts), pa.table({"texto": texts})
        runs = [ld.detectar_duplicados_aproximados(table, estrategia="lsh", semilla=s) for s in range(arguments.seeds)]
        found, low, high, candidates = (
            np.array([run.alcance[key] for run in runs])
            for key in ("n_pares_hallados", "recall_limite_inferior", "recall_limite_superior", "n_candidatos")
        )
        recall, forecast = found / truth, np.array([run.estimacion["candidatos_previstos"] for run in runs])
        print(f"{kind.__name__}: {truth:,} matching pairs; recall from {recall.min():.4f} to {recall.max():.4f}")
        report("  share of all pairs compared", candidates.max() / runs[0].alcance["n_pares_posibles"])
        report("  share of the matches missed, worst seed", 1 - recall.min(), 0.05)
        report("  widest interval", (high - low).max(), 0.1)
        report(
            "  seeds whose interval misses the true recall", ((recall < low) | (recall > high)).sum(), len(runs) / 10
        )
        report("  error of the forecast, worst seed", np.abs(forecast / candidates - 1).max(), 0.05)


if __name__ == "__main__":
    main()
