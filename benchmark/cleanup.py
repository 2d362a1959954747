"""Cleanup: its time beside a plain copy, and the cells that it mends and breaks in the Raha data sets.

python -m benchmark.cleanup speed [--scale 1] [--engines dask,spark] [--repeat 3]
python -m benchmark.cleanup raha FOLDER      with {beers,flights,hospital}/{dirty,clean}.csv
"""

from __future__ import annotations

import argparse
import csv
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import lupa_dist as ld
from benchmark.common import DATA, report, seconds, spark_session
from benchmark.tables import folder_of

TARGET = 2.5
ACTIONS: list[tuple[str, str, dict[str, Any]]] = [
    ("marcar_filas_ausentes", "l_discount", {}),
    ("convertir_ausencias_textuales", "l_shipinstruct", {"clases": ["blanco", "ausencia"]}),
    ("convertir_sentinelas_numericos", "l_quantity", {"valores": [-999]}),
    ("reparar_codificacion", "l_comment", {}),
    ("recortar_espacios", "l_comment", {}),
    ("eliminar_controles_invisibles", "l_shipmode", {}),
    ("decodificar_entidades_html", "l_shipinstruct", {}),
    ("convertir_fecha_confirmada", "l_shipdate", {"formatos": ["%Y-%m-%d", "%d/%m/%Y"]}),
    ("unificar_variantes", "l_shipmode", {"diccionario": {"TRUK": "TRUCK"}}),
    ("convertir_mayusculas", "l_returnflag", {}),
]
"""With the parameters that a reviewed plan holds."""

ADDED = ("unificar_variantes", "normalizar_unicode", "corregir_dependencia_funcional")
IMPUTATION = "imputar_dependencia_funcional"


def _damaged(table: pa.Table, chance: np.random.Generator) -> pa.Table:
    """One cell in a hundred for each action to mend: an action with no effect would be left out of the copy."""

    def followed_by(end: str) -> Callable[[Any], Any]:
        return lambda column: pc.binary_join_element_wise(column, end, "")

    day_first = pc.strftime(table["l_shipdate"], "%d/%m/%Y")
    damages: list[tuple[str, Callable[[Any], Any]]] = [
        ("l_discount", lambda _: None),
        ("l_shipinstruct", followed_by(" &amp; SIGN")),
        ("l_shipinstruct", lambda _: "N/A"),
        ("l_quantity", lambda column: pa.scalar(-999, column.type)),
        ("l_comment", followed_by(" cafÃ©")),
        ("l_shipmode", followed_by("\u200b")),
        ("l_shipmode", lambda _: "TRUK"),
        ("l_shipdate", lambda _: day_first),
        ("l_returnflag", pc.utf8_lower),
    ]
    # Dask's own writer does not take the generator's string views.
    texts = ["l_shipdate", *(field.name for field in table.schema if pa.types.is_string_view(field.type))]
    columns = {name: table[name].cast(pa.string()) if name in texts else table[name] for name in table.column_names}
    for name, damage in damages:
        columns[name] = pc.if_else(chance.random(len(table)) < 0.01, damage(columns[name]), columns[name])
    return pa.table(columns)


def damaged_lineitem(scale: float) -> Path:
    folder = DATA / f"lineitem-damaged-{scale:g}"
    done = folder.with_name(f"{folder.name}.done")
    if not done.exists():
        folder.mkdir(parents=True, exist_ok=True)
        for number, file in enumerate(sorted(folder_of("lineitem", scale).glob("*.parquet"))):
            pq.write_table(_damaged(pq.read_table(file), np.random.default_rng(number)), folder / file.name)
        done.touch()
    return folder


def ten_actions(folder: Path) -> ld.PlanLimpieza:
    first_rows = pq.read_table(min(folder.iterdir())).slice(0, 100)
    plan = ld.planificar_limpieza(ld.perfilar(first_rows, diagnosticos=False)).desactivar()
    for strategy, column, parameters in ACTIONS:
        plan.agregar(strategy, column, **parameters)
    return plan


def _plain_copy(motor: Any, folder: Path, place: str) -> None:
    """With the engine's own reader and writer. Arrow dtypes spare Dask a Python object for each decimal."""
    if motor == "dask":
        dd.read_parquet(folder, dtype_backend="pyarrow").to_parquet(place, write_index=False)
    else:
        motor.read.parquet(str(folder)).write.format("delta").save(place)


def _cleaned_copy(plan: ld.PlanLimpieza, motor: Any, folder: Path, place: str) -> None:
    log = ld.aplicar(plan, folder, motor=motor, salida=place, progreso=False).registro
    if failed := log[log["estado"] != "ejecutada"]["estrategia"].tolist():
        raise SystemExit(f"These actions did not run, so the time would mean nothing: {failed}")


def speed(scale: float, engines: list[str], repeat: int) -> None:
    """The two take turns, after one round that warms the engine up and is not counted."""
    folder = damaged_lineitem(scale)
    plan = ten_actions(folder)
    for engine in engines:
        motor = spark_session(delta=True) if engine == "spark" else engine
        times: dict[Callable[..., None], list[float]] = {_plain_copy: [], partial(_cleaned_copy, plan): []}
        for _ in range(repeat + 1):
            for work, found in times.items():
                with tempfile.TemporaryDirectory(dir=DATA) as scratch:
                    found.append(seconds(partial(work, motor, folder, f"{scratch}/copy")))
        plain, cleaned = (statistics.median(found[1:]) for found in times.values())
        report(f"{engine}: plain copy", plain, unit=" s")
        report(f"{engine}: ten actions, with their log", cleaned, unit=" s")
        report(f"{engine}: ten actions / plain copy", cleaned / plain, TARGET if scale == 1 else None)


def _columns(file: Path) -> list[tuple[str, ...]]:
    with file.open(newline="", encoding="utf-8") as lines:
        return list(zip(*list(csv.reader(lines))[1:], strict=True))


def _equal(cell: Any, text: str) -> bool:
    """Null equals the empty text, and a number equals any text that reads as it."""
    if cell is None or isinstance(cell, str):
        return (cell or "") == text
    try:
        return float(text) == cell
    except ValueError:
        return False


def score(plan: ld.PlanLimpieza, folder: Path) -> dict[str, int]:
    """Cell by cell and by position, against the published clean table."""
    copy = ld.aplicar(plan, folder / "dirty.csv").datos.compute()
    after = [pa.array(values).to_pylist() for _, values in copy.items()]
    counts = dict.fromkeys(("errors", "mended", "altered", "broken"), 0)
    for columns in zip(_columns(folder / "dirty.csv"), _columns(folder / "clean.csv"), after, strict=False):
        for dirty, clean, cell in zip(*columns, strict=True):
            wrong, right, changed = dirty != clean, _equal(cell, clean), not _equal(cell, dirty)
            counts["errors"] += wrong
            counts["mended"] += wrong and right
            counts["altered"] += wrong and changed and not right
            counts["broken"] += changed and not wrong
    return counts


def raha(folder: Path) -> None:
    """Actions are switched on wholesale, with no review. `altered` is an error that became another."""
    print(f"{'':<10}{'plan':<28}{'errors':>8}{'mended':>8}{'altered':>8}{'broken':>8}")
    for name in ("hospital", "flights", "beers"):
        dirty = folder / name / "dirty.csv"
        plan = ld.planificar_limpieza(ld.perfilar(dirty), dirty)
        offered = {each.partition("__")[0] for each in plan[plan["estado"] == "lista"]["estrategia"]}
        for label, wanted in {
            "default": (),
            "added actions": ADDED,
            "added and imputation": (*ADDED, IMPUTATION),
        }.items():
            counts = score(plan.copiar().activar(estrategia=sorted(offered.intersection(wanted))), folder / name)
            print(f"{name:<10}{label:<28}" + "".join(f"{count:>8,}" for count in counts.values()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    timed = commands.add_parser("speed")
    timed.add_argument("--scale", type=float, default=1, help="of lineitem")
    timed.add_argument("--engines", default="dask,spark")
    timed.add_argument("--repeat", type=int, default=3)
    commands.add_parser("raha").add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "raha":
        raha(arguments.folder)
    else:
        speed(arguments.scale, arguments.engines.split(","), arguments.repeat)


if __name__ == "__main__":
    main()
