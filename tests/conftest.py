"""Fixtures of the whole suite: one Spark session, and `engine`, which runs a test on both engines."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import DaskEngine, SparkEngine, unavailable

# A kernel or diagnostic that raises fails the test, instead of becoming a coverage row.
os.environ["LUPA_DEBUG"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "spark" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.spark)


@pytest.fixture(scope="session")
def _spark_session(tmp_path_factory):
    if not find_spec("pyspark") or not shutil.which("java"):
        unavailable("Spark needs pyspark and Java")
    from lupa_dist.engine.options import RunOptions
    from lupa_spark.session import local_builder

    session = (
        local_builder(RunOptions(nucleos=2), delta=True)
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.session.timeZone", "America/Montevideo")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        .getOrCreate()
    )
    _set_active(session, False)
    yield session
    session.stop()


def _set_active(session, active):
    """A path goes to the active session, so the shared one is active only in the tests that ask for it."""
    sessions = session._get_j_spark_session_class(session._jvm)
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
