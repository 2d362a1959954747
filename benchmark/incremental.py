"""An incremental profile after a 1 % append to TPC-H lineitem, against a whole one.

python -m benchmark.incremental [--scale 1] [--motor dask]
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
from deltalake import write_deltalake

import lupa_dist as ld
from benchmark.common import report, seconds, spark_session, tpch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--motor", choices=["dask", "spark"], default="dask")
    arguments = parser.parse_args()
    engine = spark_session(delta=True) if arguments.motor == "spark" else "dask"
    files = tpch(scale=arguments.scale)
    # Arrow cannot filter the string views that the generator declares.
    fields = (f.with_type(pa.string()) if f.type == pa.string_view() else f for f in ds.dataset(files).schema)
    rows = ds.dataset(files, pa.schema(fields))
    # Whole orders arrive together, and the last of them are the new ones.
    keys = rows.to_table(columns=["l_orderkey"]).column(0)
    is_new = ds.field("l_orderkey") > keys.sort()[round(len(keys) / 1.01)]
    with tempfile.TemporaryDirectory() as folder:
        table, store = Path(folder, "lineitem"), Path(folder, "almacen")
        write_deltalake(table, rows.scanner(filter=~is_new).to_reader())
        options = {"motor": engine, "almacen": store, "progreso": False}
        first = seconds(lambda: ld.perfilar(table, incremental=True, **options))
        write_deltalake(table, rows.to_table(filter=is_new), mode="append")
        appended = seconds(lambda: ld.perfilar(table, incremental=True, **options))
        meta = ld.leer_perfil(store).meta
        unchanged = seconds(lambda: ld.perfilar(table, incremental=True, **options))
        whole = seconds(lambda: ld.perfilar(table, **options))
    print(f"{arguments.motor}: {meta['incremental']['modo']}, {meta['filas_leidas']:,} of {len(keys):,} rows read")
    report("First incremental run, stored", first, unit=" s")
    report("Whole profile, stored", whole, unit=" s")
    report("After a 1 % append, stored", appended, unit=" s")
    report("Unchanged table, stored", unchanged, unit=" s")
    report("After a 1 % append / whole profile", appended / whole, 0.15)


if __name__ == "__main__":
    main()
