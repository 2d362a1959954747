"""Fixtures of the whole suite: one Spark session, and `engine`, which runs a test on both engines."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import QUICK_JVM, DaskEngine, SparkEngine, free_port, needs, unavailable, wait_for_port

# A kernel or diagnostic that raises fails the test, instead of becoming a coverage row.
os.environ["LUPA_DEBUG"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run the tests of the shared session stay in one process. Those with a JVM of their own go apart."""
    for item in items:
        fixtures = set(getattr(item, "fixturenames", ()))
        if {"spark", "spark_submit"} & fixtures:
            item.add_marker(pytest.mark.spark)
        if item.get_closest_marker("spark"):
            apart = "spark_submit" in fixtures and not {"spark", "engine"} & fixtures
            item.add_marker(pytest.mark.xdist_group("submitted" if apart else "spark"))


@pytest.fixture(scope="session")
def _spark_session(tmp_path_factory):
    if not find_spec("pyspark") or not shutil.which("java"):
        unavailable("Spark needs pyspark and Java")
    from lupa_dist.engine.options import RunOptions
    from lupa_spark.session import local_builder

    session = (
        local_builder(RunOptions(nucleos=2, limite_memoria="3GiB"), delta=True)
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.session.timeZone", "America/Montevideo")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .config("spark.driver.extraJavaOptions", QUICK_JVM)
        .getOrCreate()
    )
    _set_active(session, False)
    yield session
    session.stop()


def _set_active(session, active):
    """A path goes to the active session, so the shared one is active only in the tests that ask for it."""
    sessions = getattr(session._jvm, "org.apache.spark.sql.SparkSession")
    if active:
        sessions.setActiveSession(session._jsparkSession)
    else:
        sessions.clearActiveSession()


@pytest.fixture
def spark(_spark_session):
    """The shared classic session, with Delta."""
    _set_active(_spark_session, True)
    yield _spark_session
    _set_active(_spark_session, False)


@pytest.fixture(params=["dask", pytest.param("spark", marks=pytest.mark.spark)])
def engine(request, tmp_path_factory):
    if request.param == "dask":
        return DaskEngine()
    return SparkEngine(request.getfixturevalue("spark"), tmp_path_factory)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public test data."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("LUPA_DATOS_PUBLICOS", default))
    if not folder.is_dir():
        unavailable("the public test data is absent: set LUPA_DATOS_PUBLICOS")
    return folder


@pytest.fixture(scope="session")
def spark_submit():
    """The start of a `spark-submit` command line for a local session with Delta."""
    if not find_spec("pyspark") or not shutil.which("java"):
        unavailable("Spark needs pyspark and Java")
    import pyspark

    from lupa_spark.session import DELTA_SETTINGS, LOCAL_SETTINGS

    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    release = ".".join(pyspark.__version__.split(".")[:2])
    package = f"io.delta:delta-spark_{release}_2.13:{version('delta-spark')}"
    jars = ["--jars", os.environ["LUPA_DELTA_JARS"]] if "LUPA_DELTA_JARS" in os.environ else ["--packages", package]
    settings = LOCAL_SETTINGS | DELTA_SETTINGS | {"spark.sql.shuffle.partitions": "2"}
    return [
        str(Path(pyspark.__file__).parent / "bin" / "spark-submit"),
        *("--master", "local[2]", "--driver-java-options", QUICK_JVM, *jars),
        *(word for key, value in settings.items() for word in ("--conf", f"{key}={value}")),
    ]


@pytest.fixture(scope="session")
def connect_url(spark_submit, tmp_path_factory):
    """A Spark Connect server with Delta, on loopback. Use it from a subprocess: pyspark's mode is per process."""
    needs("pyspark", 4, "the Spark Connect server")
    folder, port = tmp_path_factory.mktemp("connect"), free_port()
    command = [*spark_submit, "--conf", f"spark.connect.grpc.binding.port={port}"]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    with open(folder / "log", "w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        wait_for_port(port, server)
        yield f"sc://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


@pytest.fixture(scope="session")
def cluster():
    """A client of two Dask worker processes, on loopback."""
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(2, threads_per_worker=1, **loopback) as workers, Client(workers, set_as_default=False) as client:
        yield client
