"""Real database servers, on loopback and in temporary folders, for the tests and the benchmark."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

PASSWORD = "s3cr3t@pass/w0rd"
_SYSTEM_PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])


class Missing(Exception):
    """The server is not installed."""


def _free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def _folder():
    """A folder, and how to run a program as its owner. Neither server runs as root."""
    with tempfile.TemporaryDirectory(prefix="lupa-db-") as name:
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(name, user)
        yield Path(name), {"user": user, "cwd": name}


@contextmanager
def _serving(command, owner, url, stop):
    log = Path(owner["cwd"]) / "server.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, **owner) as process:
        try:
            engine, deadline = sa.create_engine(url, poolclass=sa.NullPool), time.monotonic() + 120
            while True:
                try:
                    engine.connect().close()
                    break
                except sa.exc.DBAPIError:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(log.read_text()) from None
                    time.sleep(0.1)
            yield url
        finally:
            process.send_signal(stop)


@contextmanager
def postgresql(*settings):
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        raise Missing("PostgreSQL is not installed: run .ci/databases.sh")
    programs, port = Path(found[-1]).parent, _free_port()
    with _folder() as (folder, owner):
        (folder / "password").write_text(PASSWORD)
        setup = ["-D", "data", "-U", "admin", "-A", "md5", "--pwfile=password", "-E", "UTF8", "--locale=C.UTF-8", "-N"]
        subprocess.run([programs / "initdb", *setup], check=True, capture_output=True, **owner)
        fixed = ("listen_addresses=127.0.0.1", f"port={port}", "unix_socket_directories=", "fsync=off")
        extra = ("shared_preload_libraries=pg_stat_statements", "timezone=America/Montevideo", *settings)
        command = [programs / "postgres", "-D", "data", *(f"--{setting}" for setting in (*fixed, *extra))]
        url = sa.URL.create("postgresql+psycopg", "admin", PASSWORD, "127.0.0.1", port, "postgres")
        with _serving(command, owner, url, signal.SIGQUIT):
            yield url


@contextmanager
def mariadb():
    server, install = (shutil.which(name, path=_SYSTEM_PATH) for name in ("mariadbd", "mariadb-install-db"))
    if not server or not install:
        raise Missing("MariaDB is not installed: run .ci/databases.sh")
    with _mysql_family("mariadb", server, [install, "--no-defaults", "--skip-test-db", "--force"], []) as url:
        yield url


@contextmanager
def mysql():
    """The server that `LUPA_MYSQLD` names."""
    server = os.environ["LUPA_MYSQLD"]
    with _mysql_family("mysql", server, [server, "--no-defaults", "--initialize-insecure"], ["--mysqlx=OFF"]) as url:
        yield url


@contextmanager
def _mysql_family(name, server, install, flags):
    port = _free_port()
    with _folder() as (folder, owner):
        data = [f"--datadir={folder / 'data'}", "--innodb-flush-log-at-trx-commit=0"]
        subprocess.run([*install, *data], check=True, capture_output=True, **owner)
        (folder / "start.sql").write_text(
            f"CREATE USER admin@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO admin@'127.0.0.1' WITH GRANT OPTION;\n"
            "CREATE DATABASE lupa CHARACTER SET utf8mb4;\n"
        )
        listen = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder / 's'}", "--skip-name-resolve"]
        command = [server, "--no-defaults", *data, *listen, f"--init-file={folder / 'start.sql'}", *flags]
        url = sa.URL.create(f"{name}+pymysql", "admin", PASSWORD, "127.0.0.1", port, "lupa")
        with _serving(command, owner, url, signal.SIGKILL):
            yield url
