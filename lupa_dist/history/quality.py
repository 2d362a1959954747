"""The quality history: measurements and evaluations as one flat table."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from lupa_dist.engine import Origin
from lupa_dist.errors import ErrorAlmacen, ErrorOpcion
from lupa_dist.quality.evaluation import Evaluacion, suppressed
from lupa_dist.quality.measurement import Medicion, Record, dated_table, records
from lupa_dist.results.tables import layout
from lupa_dist.store import Store, StoredRun, StoreTable
from lupa_dist.store.document import newer_format
from lupa_dist.store.names import Unnamed

SCHEMA_VERSION = 1
KIND = "evaluacion"
_BEFORE_DATE = "version_esquema:count nivel id_registro id_medida id_medicion"
_AFTER_DATE = (
    "perfil regla metrica metrica_especifica metrica_instanciada dimension factor granularidad tipo_resultado "
    "entidad atributo fila:count objeto_medible n_elementos:count resultado:real agregacion"
)
LAYOUT = layout(f"{_BEFORE_DATE} fecha {_AFTER_DATE}")
HISTORY = StoreTable("historico", f"{_BEFORE_DATE} {_AFTER_DATE}")


def history_of(objects: Iterable[Any], detail: str = "resumen") -> pd.DataFrame:
    """Records that are the same count once. An evaluation brings its measures, less the suppressed values."""
    if detail not in ("resumen", "completo"):
        raise ErrorOpcion('Option \'detalle\': give "resumen" or "completo".')
    given = list(_flattened(objects))
    evaluations = [each for each in given if isinstance(each, Evaluacion)]
    kept: dict[str, Record] = {}
    dates: dict[str, Any] = {}
    for row in (row for each in given for row in _records(each, evaluations, detail)):
        if dates.setdefault(row["id_medicion"], row["fecha"]) != row["fecha"]:
            raise ErrorOpcion(f"The run {row['id_medicion']!r} has two dates. Give each run its own id_medicion.")
        if kept.setdefault(row["id_registro"], row) != row:
            raise ErrorOpcion(
                f"The run {row['id_medicion']!r} has two different records of one {row['nivel']}. "
                "Give each run its own id_medicion."
            )
    return as_history(kept.values())


def as_history(rows: Iterable[Record]) -> pd.DataFrame:
    frame = dated_table(rows, LAYOUT)
    return frame.sort_values(["fecha", "id_medicion"], kind="stable", ignore_index=True)


def _flattened(objects: Iterable[Any]) -> Iterator[Any]:
    for each in objects:
        if isinstance(each, list | tuple):
            yield from _flattened(each)
        elif hasattr(each, "evaluacion") and hasattr(each, "medicion"):
            yield from (part for part in (each.medicion, each.evaluacion) if part is not None)
        else:
            yield each


def _records(source: Any, evaluations: list[Evaluacion], detail: str) -> Iterator[Record]:
    if isinstance(source, pd.DataFrame):
        yield from records(checked(source, "The history"))
    elif isinstance(source, Medicion):
        for evaluation in evaluations:
            source = suppressed(source, evaluation)
        yield from (_record("medida", row) for row in records(source.medidas))
    elif isinstance(source, Evaluacion):
        yield from (row for each in source.mediciones for row in _records(each, evaluations, detail))
        for row in records(source.medidas) if detail == "completo" else ():
            yield _record("evaluacion_medida", row | {"n_elementos": row["n_medidas"]})
        yield from (_record("evaluacion_regla", r | {"n_elementos": r["n_medidas"]}) for r in records(source.reglas))
        yield from (_record("evaluacion_perfil", r | {"n_elementos": r["n_reglas"]}) for r in records(source.perfiles))
    else:
        raise ErrorOpcion(f"Expected a measurement, an evaluation or a history, not a {type(source).__name__}.")


def _record(level: str, row: Record) -> Record:
    identity = [level, *(row.get(key) for key in ("id_medicion", "perfil", "regla", "id_medida"))]
    own = {"version_esquema": SCHEMA_VERSION, "nivel": level}
    own["id_registro"] = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
    own["resultado"] = None if row["resultado"] is None else float(row["resultado"])
    return {name: row.get(name) for name in LAYOUT} | own


def checked(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """The columns of a history, in order. A frame of a newer schema, or that lacks some, is refused."""
    if "version_esquema" in frame and (frame["version_esquema"] > SCHEMA_VERSION).any():
        raise newer_format(name, int(frame["version_esquema"].max()))
    if missing := [column for column in LAYOUT if column not in frame]:
        raise ErrorAlmacen(f"{name} lacks the column {missing[0]}, so it is not what historico_calidad returns.")
    return frame[list(LAYOUT)]


def quality_run(name: str, *results: Any) -> StoredRun:
    """One measurement or evaluation as a run, under its `id_medicion`, with what it read."""
    rows = history_of(results)
    last = list(_flattened(results))[-1]
    meta = (last.mediciones[-1] if isinstance(last, Evaluacion) else last).meta
    summary = {key: meta.get(key) for key in ("motor", "origen", "version_origen", "universo")}
    if isinstance(last, Evaluacion):
        count = [rule["estado"] for rule in last.verdicts].count
        summary |= {"n_errores": count("falla"), "n_sospechosos": count("aviso")}
        summary["n_no_evaluados"] = count("sin_medir") + count("no_aplicada")
    moment = rows["fecha"].iloc[-1].to_pydatetime()
    return StoredRun(KIND, name, rows["id_medicion"].iloc[-1], moment, {HISTORY: rows}, summary)


def evaluation_run(store: Store, evaluation: Any, name: str | None, entity: str, origin: Origin) -> StoredRun:
    """Under `name`, or else under the model's name for the table, unless that is a base name which another has."""
    run = quality_run(name or entity, evaluation)
    run = replace(run, summary={**run.summary, "origen": origin.location})
    if name or entity != origin.name or not origin.location:
        return run
    unnamed = Unnamed(
        KIND, entity, origin.location, set(run.tables[HISTORY]["atributo"].dropna()), (HISTORY, "atributo")
    )
    return replace(run, name=unnamed.claim(store, run.id))


def stored_history(store: Store, runs: pd.DataFrame) -> pd.DataFrame:
    """Where writers raced to store one record, the first counts."""
    rows = store.rows(HISTORY, runs.sort_values("guardado")).drop_duplicates("id_registro")
    return as_history(records(checked(rows, store.location)))


def add_to_store(store: Store, name: str, history: pd.DataFrame) -> None:
    """Store the records that are not there yet."""
    known = stored_history(store, store.runs(KIND, name))
    whole = history_of([known, history])
    new = whole[~whole["id_registro"].isin(known["id_registro"])]
    if len(new):
        digest = hashlib.sha256("".join(new["id_registro"]).encode()).hexdigest()[:24]
        store.save(StoredRun(KIND, name, digest, new["fecha"].iloc[-1].to_pydatetime(), {HISTORY: new}))
