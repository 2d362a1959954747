"""Write tests/io/iceberg_tables.zip: Iceberg tables with each kind of delete, and their rows as Spark reads them.

Usage: python scripts/iceberg_fixture.py RUNTIME_JAR ARCHIVE, with a pyspark that the iceberg-spark-runtime jar fits.
The warehouse is a relative path, so the tables name no folder of the machine that wrote them.
"""

import os
import sys
import tempfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

COLUMNS = "id int, zona string, dia date, importe float, nota string, dir struct<calle: string, n: int>"
ROWS = """SELECT id, element_at(array('norte', 'a/b ñ', NULL), int(id % 3) + 1), date'2024-01-01' + int(id % 40),
id / 4, concat('n', id % 7), named_struct('calle', concat('c', id % 5), 'n', id) FROM range({}, {}, 1, 1)"""


def merged_on_read(spark: SparkSession, name: str, version: int) -> None:
    modes = ", ".join(f"'write.{verb}.mode'='merge-on-read'" for verb in ("delete", "update"))
    for statement in (
        f"CREATE TABLE {name} ({COLUMNS}) USING iceberg PARTITIONED BY (zona) "
        f"TBLPROPERTIES ('format-version'='{version}', {modes})",
        f"INSERT INTO {name} {ROWS.format(500, 520)}",
        f"INSERT OVERWRITE {name} {ROWS.format(0, 100)}",
        f"DELETE FROM {name} WHERE id % 10 = 3",
        f"UPDATE {name} SET importe = -1 WHERE id % 25 = 0",
        f"ALTER TABLE {name} RENAME COLUMN importe TO monto",
        f"ALTER TABLE {name} RENAME COLUMN dir.calle TO via",
        f"ALTER TABLE {name} ALTER COLUMN id TYPE bigint",
        f"ALTER TABLE {name} DROP COLUMN nota",
        f"ALTER TABLE {name} ADD COLUMN nota string",
        f"INSERT INTO {name} VALUES (5000000000, 'sur', date'2025-01-01', 2, named_struct('via', 'v', 'n', 1), 'x')",
    ):
        spark.sql(statement)


def deleted_by_equality(spark: SparkSession, name: str) -> None:
    """Spark's SQL writes no equality deletes, so they are committed through Iceberg's Java library, as Flink's are."""
    spark.sql(f"CREATE TABLE {name} ({COLUMNS}) USING iceberg")
    spark.sql(f"INSERT INTO {name} {ROWS.format(0, 100)}")
    iceberg = spark._jvm.org.apache.iceberg
    table = iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, name)
    kinds = {1: ("id", pa.int32()), 2: ("zona", pa.string()), 5: ("nota", pa.string())}
    for number, keys in enumerate([{1: [1, 2, 50]}, {2: [None, "norte"], 5: ["n1", "n2"]}]):
        path = f"{table.location()}/data/equality-{number}.parquet"
        fields = [pa.field(*kinds[key], metadata={"PARQUET:field_id": str(key)}) for key in keys]
        pq.write_table(rows := pa.table(list(keys.values()), pa.schema(fields)), path)
        ids = spark.sparkContext._gateway.new_array(spark._jvm.int, len(keys))
        for place, key in enumerate(keys):
            ids[place] = key
        file = iceberg.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(ids).withPath(path)
        file = file.withFileSizeInBytes(os.path.getsize(path)).withRecordCount(len(rows))
        table.newRowDelta().addDeletes(file.build()).commit()
    spark.sql(f"REFRESH TABLE {name}")
    spark.sql(f"INSERT INTO {name} {ROWS.format(0, 3)}")
    spark.sql(f"ALTER TABLE {name} RENAME COLUMN id TO clave")


def main(jar: Path, archive: Path) -> None:
    settings = {
        "spark.jars": str(jar),
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lago": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lago.type": "hadoop",
        "spark.sql.catalog.lago.warehouse": "lago",
    }
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    merged_on_read(spark, "lago.db.positions", 2)
    merged_on_read(spark, "lago.db.vectors", 3)
    deleted_by_equality(spark, "lago.db.equalities")
    for name in ("positions", "vectors", "equalities"):
        pq.write_table(spark.table(f"lago.db.{name}").toArrow(), f"lago/db/{name}.parquet")
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        for path in sorted(Path("lago/db").rglob("[!.]*")):
            packed.write(path, path.relative_to("lago/db"))


if __name__ == "__main__":
    given = [Path(each).resolve() for each in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*given)
