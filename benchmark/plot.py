"""Draw what `benchmark.speed --save` wrote. It needs matplotlib.

python -m benchmark.plot figures.json docs/benchmarks.png
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

_LABELS = {
    "lupa_dask": "lupa_dist on Dask",
    "duckdb": "DuckDB SUMMARIZE",
    "whylogs": "whylogs",
    "ydata": "ydata-profiling, minimal",
    "lupa_spark": "lupa_dist on Spark",
    "spark_summary": "Spark summary()",
    "deequ": "Deequ profiler",
}


def draw(figures: dict[str, dict[str, dict]]) -> Figure:
    figure = Figure(figsize=(3.2 * len(figures) + 1.6, 3.2), layout="constrained")
    panels = figure.subplots(1, len(figures), sharey=True, squeeze=False)[0]
    labels = {name: label for name, label in _LABELS.items() if any(name in found for found in figures.values())}
    for panel, (table, found) in zip(panels, figures.items(), strict=True):
        runs = [found.get(name, {"unfinished": "not run"}) for name in labels]
        colours = ["#1f6f8b" if name.startswith("lupa") else "#b8bcc2" for name in labels]
        bars = panel.barh(list(labels.values()), [run.get("seconds", 0) for run in runs], color=colours)
        panel.bar_label(bars, [run.get("unfinished") or f"{run['seconds']:.3g}" for run in runs], padding=3)
        panel.set(title=table, xlabel="seconds (less is better)", xmargin=0.2)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figures", type=Path, nargs="+")
    parser.add_argument("image", type=Path)
    arguments = parser.parse_args()
    tables: dict[str, dict[str, dict]] = {}
    for file in arguments.figures:
        for table, found in json.loads(file.read_text()).items():
            tables.setdefault(table, {}).update(found)
    draw(tables).savefig(arguments.image, dpi=110)


if __name__ == "__main__":
    main()
