"""A nightly job: profile Delta tables, keep each run in a store, and fail if any has an error.

spark-submit examples/spark_lakehouse.py STORE TABLE [TABLE ...]
"""

import sys

from pyspark.sql import SparkSession

import lupa_dist as ld


def main(store: str, *tables: str) -> int:
    spark = SparkSession.builder.appName("data quality").getOrCreate()
    errors = 0
    for table in tables:
        # After the first night, only what was appended is read.
        perfil = ld.perfilar(table, motor=spark, almacen=store, incremental=True)
        print(perfil)
        errors += len(perfil.hallazgos.query("severidad == 'error'"))
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
