"""One timed run of one contender: `python contenders.py NAME PATH`. It prints its seconds as JSON.

A peer runs in its own environment, so this file imports nothing of the project until a contender needs it.
The clock starts after imports and after Spark has started its Python workers, and covers reading the files.
"""

import json
import os
import subprocess
import sys
import tempfile
import time


def _spark():
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {"spark.driver.memory": "4g", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    settings |= {"spark.log.level": "ERROR", "spark.driver.host": "127.0.0.1"}
    settings |= {"spark.jars": os.environ["DEEQU_JAR"]} if "DEEQU_JAR" in os.environ else {}
    session = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    session.range(1000).mapInArrow(lambda batches: batches, "id long").count()
    return session


def _warm_lupa():
    import lupa_dist as ld

    ld.perfilar(ld.datos_ejemplo(), motor="dask", max_valores_exactos=10)
    return ld


def lupa_dask(folder, diagnostics=True):
    ld = _warm_lupa()
    return lambda: ld.perfilar(folder, motor="dask", diagnosticos=diagnostics)


def lupa_dask_statistics(folder):
    return lupa_dask(folder, diagnostics=False)


def lupa_dask_groups(path):
    ld = _warm_lupa()
    return lambda: ld.perfilar_por(path, "group", motor="dask")


def lupa_spark(folder, diagnostics=True):
    ld, session = _warm_lupa(), _spark()
    return lambda: ld.perfilar(session.read.parquet(folder), diagnosticos=diagnostics)


def lupa_spark_statistics(folder):
    return lupa_spark(folder, diagnostics=False)


def lupa_spark_path(folder):
    ld, session = _warm_lupa(), _spark()
    return lambda: ld.perfilar(folder, motor=session)


def _thousand_rows(folder):
    """Not by `dataset.head`, whose threads go on reading while the clock runs."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    first = pq.ParquetFile(os.path.join(folder, min(os.listdir(folder))))
    return _without_decimals(pa.table(next(first.iter_batches(1000))))


def lupa_small(folder):
    ld, frame = _warm_lupa(), _thousand_rows(folder)
    return lambda: ld.perfilar(frame)


def spark_summary(folder):
    session = _spark()
    return lambda: session.read.parquet(folder).summary().collect()


def spark_nothing(folder):
    def drain(batches):
        for _ in batches:
            pass
        return iter(())

    session = _spark()
    return lambda: session.read.parquet(folder).mapInArrow(drain, "x int").collect()


def deequ(folder):
    session = _spark()
    runner = session._jvm.com.amazon.deequ.profiles.ColumnProfilerRunner
    return lambda: runner().onData(session.read.parquet(folder)._jdf).run()


def _duckdb():
    import duckdb

    duckdb.sql("set enable_progress_bar = false")
    return duckdb


def duckdb(folder):
    database = _duckdb()
    return lambda: database.read_parquet(f"{folder}/*.parquet").query("t", "summarize t").fetchall()


def duckdb_json(path):
    database = _duckdb()
    return lambda: database.read_json(path).query("t", "summarize t").fetchall()


def duckdb_frequencies(folder):
    """Loads the table, and counts each value of each column, and the distinct rows."""
    database = _duckdb()

    def run():
        database.read_parquet(f"{folder}/*.parquet").create("t")
        for name in database.table("t").columns:
            counts = f'select "{name}", count(*) as n from t group by all'
            database.sql(f"select count(*), max(n) from ({counts})").fetchall()
        database.sql("select count(*) from (select distinct * from t)").fetchall()

    return run


def qsv(path):
    """It writes its index and its results beside the file, so it gets a link in a new folder."""
    program, quiet = os.environ["QSV_PROGRAM"], os.environ | {"QSV_NO_UPDATE": "1"}

    def run():
        with tempfile.TemporaryDirectory() as folder:
            os.symlink(os.path.abspath(path), link := os.path.join(folder, "t.csv"))
            for command in (["index"], ["stats", "--everything", "--infer-dates"]):
                subprocess.run([program, *command, link], check=True, stdout=subprocess.DEVNULL, env=quiet)

    return run


def _without_decimals(table):
    """The pandas peers treat decimals and dates as opaque objects, which would be unfair to them."""
    import pyarrow as pa

    kinds = [pa.float64() if pa.types.is_decimal(kind) else kind for kind in table.schema.types]
    return table.cast(pa.schema(zip(table.column_names, kinds, strict=True))).to_pandas(date_as_object=False)


def whylogs(folder):
    import pyarrow.parquet as pq
    import whylogs

    return lambda: whylogs.log(_without_decimals(pq.read_table(folder))).view().to_pandas()


def ydata(folder):
    import pyarrow.parquet as pq
    from ydata_profiling import ProfileReport

    def run():
        frame = _without_decimals(pq.read_table(folder))
        return ProfileReport(frame, minimal=True, progress_bar=False).get_description()

    return run


def ydata_small(folder):
    from ydata_profiling import ProfileReport

    frame = _thousand_rows(folder)
    ProfileReport(frame.head(50), minimal=True, progress_bar=False).get_description()
    return lambda: ProfileReport(frame, minimal=True, progress_bar=False).get_description()


if __name__ == "__main__":
    work = globals()[sys.argv[1]](sys.argv[2])
    start = time.perf_counter()
    work()
    print(f"\n{json.dumps(time.perf_counter() - start)}")
