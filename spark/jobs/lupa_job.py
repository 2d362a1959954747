"""The spark-submit entry point. It takes the arguments of `lupa-dist`, and runs them on the submitted session::

spark-submit spark/jobs/lupa_job.py perfilar /lake/ventas --almacen /lake/calidad --fallar-en error
"""

import sys

from pyspark.sql import SparkSession

from lupa_dist.cli import run

if __name__ == "__main__":
    session = SparkSession.builder.appName("lupa-dist").getOrCreate()
    try:
        status = run(sys.argv[1:])
    finally:
        session.stop()
    if status:
        sys.exit(status)
