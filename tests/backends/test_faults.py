"""Lost workers, inputs that change during a run, and Ctrl-C."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import lupa_dist as ld
from lupa_dist.privacy.publish import publish
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profiling.run import conclude, survey
from tests.profiling.test_invariance import OPTIONS, assert_same, dirty_table
from tests.support import QUICK_JVM, open_table, slices


@pytest.fixture(scope="module")
def reference():
    profile = ld.perfilar(dirty_table(), motor="dask", **OPTIONS).a_json()
    assert profile["meta"]["n_pasadas"] == 3
    return profile


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "t").mkdir()
    for number, part in enumerate(slices(dirty_table(), 3)):
        pq.write_table(part, tmp_path / "t" / f"{number}.parquet")
    return tmp_path / "t"


def profiled(data, motor, before_pass):
    """A profile that calls `before_pass` with the number of each pass."""

    def progress(number):
        before_pass(number)
        return lambda done, total: None

    facts = survey(open_table(data, {"motor": motor}), ProfileOptions.parse(OPTIONS), progress)
    return publish(conclude(facts), "en").a_json()


@pytest.fixture
def four_workers(tmp_path):
    """Nothing starts them again, so three kills leave one."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler,
        Client(scheduler.scheduler_address, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--no-nanny"]
        command += ["--nthreads=1", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
        workers = [subprocess.Popen([*command, "--local-directory", tmp_path]) for _ in range(4)]
        try:
            client.wait_for_workers(4, timeout=120)
            yield client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_dask_worker_killed_in_each_pass(four_workers, reference, tmp_path):
    import dask.dataframe as dd

    order, killed = tmp_path / "order", tmp_path / "killed"

    def read(part):
        if part.index[0] > 0 and order.exists():
            with contextlib.suppress(FileNotFoundError), killed.open("a") as log:
                order.unlink()
                print(os.getpid(), file=log, flush=True)
                os.kill(os.getpid(), signal.SIGKILL)
        return part

    frame = dd.from_pandas(dirty_table().to_pandas(types_mapper=pd.ArrowDtype), npartitions=3)
    profile = profiled(frame.map_partitions(read, meta=frame._meta), four_workers, lambda _: order.touch())
    assert len(set(killed.read_text().split())) == 3
    assert_same(profile, reference)


ON_A_LOCAL_CLUSTER = """
import json, os, signal, sys
from pathlib import Path
import psutil
from pyspark.sql import SparkSession
from tests.backends.test_faults import profiled

folder = Path(sys.argv[1])
order, killed = folder.with_name("order"), folder.with_name("killed")

def read(batches):
    for batch in batches:
        if order.exists():
            order.unlink()
            executor = next(each for each in psutil.Process().parents() if each.name() == "java")
            assert "CoarseGrainedExecutorBackend" in " ".join(executor.cmdline())
            with killed.open("a") as log:
                print(executor.pid, file=log)
            executor.kill()
        yield batch

frame = SparkSession.builder.getOrCreate().read.parquet(str(folder))
print(json.dumps(profiled(frame.mapInArrow(read, frame.schema), None, lambda _: order.touch())))
"""


@pytest.mark.slow
def test_a_spark_executor_killed_in_each_pass(spark_submit, reference, folder):
    script = folder.with_name("job.py")
    script.write_text(ON_A_LOCAL_CLUSTER)
    command = [word.replace("local[2]", "local-cluster[1,1,1024]") for word in spark_submit]
    command += ["--conf", f"spark.executor.extraJavaOptions={QUICK_JVM}", script, folder]
    path = os.pathsep.join(
        [os.path.dirname(os.path.dirname(os.path.dirname(__file__))), *filter(None, [os.getenv("PYTHONPATH")])]
    )
    settings = {"PYTHONPATH": path, "SPARK_SCALA_VERSION": "2.13", "SPARK_WORKER_DIR": str(folder.with_name("work"))}
    ran = subprocess.run(command, capture_output=True, text=True, cwd=folder.parent, env=os.environ | settings)
    assert ran.returncode == 0, ran.stdout[-2000:] + ran.stderr[-2000:]
    assert len(set(folder.with_name("killed").read_text().split())) == 3
    assert_same(json.loads(ran.stdout.splitlines()[-1]), reference)


def test_appending_to_a_delta_table_changes_nothing(engine, reference, tmp_path):
    table = dirty_table()
    write_deltalake(tmp_path, table)
    profile = profiled(tmp_path, engine.motor, lambda _: write_deltalake(tmp_path, table[:500], mode="append"))
    assert profile["meta"]["version_origen"] == 0
    assert_same(profile, reference)


def other_amounts(folder):
    """The same number of rows, with other values."""
    table = pq.read_table(folder / "1.parquet")
    pq.write_table(table.set_column(1, "importe", pa.array(np.arange(len(table)) / 7)), folder / "1.parquet")


def removal(folder):
    (folder / "1.parquet").unlink()


@pytest.mark.parametrize(("change", "cause"), [(other_amounts, "was rewritten"), (removal, "was not found")])
def test_files_that_change_between_passes_are_reported(engine, folder, change, cause):
    with pytest.raises(ld.ErrorEntrada, match=rf"1\.parquet {cause}"):
        profiled(folder, engine.motor, lambda number: number == 2 and change(folder))


def test_a_frame_whose_values_change_between_passes_is_reported(engine, folder):
    frame = engine.frame(dirty_table())
    if engine.name == "spark":
        from pyspark.sql.functions import expr

        frame = frame.withColumn("importe", expr("importe + unix_micros(current_timestamp()) % 100000"))
    else:
        frame = frame.map_partitions(lambda part: part.assign(importe=part["importe"] + time.time() % 100))
    with pytest.raises(ld.ErrorEntrada, match="column 'importe' had other values in pass 2"):
        ld.perfilar(frame, **OPTIONS)


@pytest.fixture(scope="module")
def long_table(tmp_path_factory):
    """So many links to one file that no profile of them ends before the signal."""
    folder, numbers = tmp_path_factory.mktemp("long"), pa.array(np.arange(500_000))
    pq.write_table(pa.table({"n": numbers, "texto": numbers.cast(pa.string())}), folder / "0.parquet")
    for number in range(1, 300):
        os.link(folder / "0.parquet", folder / f"{number}.parquet")
    return folder


def is_reading(process, folder):
    with contextlib.suppress(psutil.Error):
        family = [process, *process.children(recursive=True)]
        return any(str(folder) in file.path for each in family for file in each.open_files()) and any(
            folder.with_name("scratch").rglob("*shuffle*" if has_java(process, folder) else "lupa-*")
        )


def is_worker_reading(process, folder):
    with contextlib.suppress(psutil.Error):
        return any(str(folder) in file.path for each in process.children() for file in each.open_files())


def has_java(process, _):
    with contextlib.suppress(psutil.Error):
        return any(each.name() == "java" for each in process.children())


@pytest.mark.parametrize(
    ("motor", "is_due", "send", "sent"),
    [
        *(
            pytest.param(motor, is_due, send, sent, marks=[pytest.mark.spark] if motor == "spark" else [])
            for motor, is_due in [
                ("dask", is_reading),
                ("dask --limite-memoria 3GiB", is_worker_reading),
                ("spark", is_reading),
                ("spark", has_java),
            ]
            for send, sent in [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
        ),
        ("dask", is_reading, os.killpg, signal.SIGTERM),
    ],
)
@pytest.mark.slow
def test_a_signal_leaves_no_process_file_or_run(long_table, tmp_path, motor, is_due, send, sent, request):
    """A terminal signals the whole group, and a scheduler the process that it started or its group."""
    status = {signal.SIGINT: 130, signal.SIGTERM: 143}[sent]
    if motor == "spark":
        request.getfixturevalue("spark_submit")
    scratch = long_table.with_name("scratch")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    command = [sys.executable, "-m", "lupa_dist", "perfilar", long_table, "--motor", *motor.split()]
    command += ["--almacen", tmp_path / "store", "--carpeta-temporal", scratch]
    environment = {name: value for name, value in os.environ.items() if name != "PYSPARK_GATEWAY_PORT"}
    process = psutil.Popen(
        command,
        env=environment | {"TMPDIR": str(scratch), "JAVA_TOOL_OPTIONS": QUICK_JVM},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not is_due(process, long_table):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    family = process.children(recursive=True)
    send(process.pid, sent)
    errors = process.communicate(timeout=120)[1]
    assert (process.returncode, "Traceback" in errors) == (status, False), errors
    assert errors.endswith("Error: Interrupted.\n")
    _, alive = psutil.wait_procs(family, timeout=10)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert list(scratch.iterdir()) == []
    with pytest.raises(ld.ErrorAlmacen):
        ld.leer_perfil(tmp_path / "store", long_table.name)


SIGNALLED_THREE_TIMES = """
import os, signal, time
from pathlib import Path
from pyspark.sql import SparkSession
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import Stopped
from lupa_spark.session import get_session
from lupa_spark.table import engine_errors

noted, driver, stop = Path("noted"), os.getpid(), None

def on_sigterm(*_):
    noted.touch()
    if stop:
        raise stop

def job(number):
    def signalling(batches):
        os.kill(driver, number)
        while stop or not noted.exists():
            time.sleep(0.05)
        yield from batches

    try:
        with engine_errors():
            outcome = len(session.range(0, 3, 1, 1).mapInArrow(signalling, "id long").collect())
    except BaseException as error:
        outcome = type(error).__name__
    try:
        print(outcome, next_job(outcome))
    except Exception:  # Soon after an interrupt, py4j drops every connection once.
        print(outcome, next_job(outcome))

def next_job(outcome):
    session._jvm.System.err.println(f"log after {outcome}")
    # The session has one core, so this waits for ever behind a job that goes on.
    return session.range(5).count()

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, on_sigterm)
session = get_session(RunOptions(nucleos=1))
assert SparkSession.getActiveSession() is not None
job(signal.SIGTERM)
stop = KeyboardInterrupt()
job(signal.SIGINT)
stop = Stopped(signal.SIGTERM)
job(signal.SIGTERM)
"""


@pytest.mark.slow
def test_a_signal_cancels_spark_jobs_only_if_its_handler_raises(spark_submit, tmp_path):
    """And the JVM's log, where cancelled workers print traces, closes only for a command that is ending."""
    command = [sys.executable, "-c", SIGNALLED_THREE_TIMES]
    environment = os.environ | {"JAVA_TOOL_OPTIONS": QUICK_JVM}
    ran = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment, timeout=300)
    assert (ran.returncode, ran.stdout.splitlines()) == (0, ["3 5", "KeyboardInterrupt 5", "Stopped 5"]), ran.stderr
    assert set(re.findall(r"log after (\w+)", ran.stderr)) == {"3", "KeyboardInterrupt"}


@pytest.mark.spark
@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit])
def test_an_error_in_tidying_up_does_not_hide_the_signal(spark, stop):
    from lupa_spark.table import engine_errors

    def interrupted():
        try:
            raise stop
        finally:
            spark.sql("SELECT no_such_column")

    with pytest.raises(stop), engine_errors():
        interrupted()
