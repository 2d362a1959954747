"""`db` runs a test on every database system; `server` on those that have users and connections."""

import os
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from tests.databases import servers
from tests.support import unavailable

SERVERS = ["postgresql", "mariadb", *(["mysql"] if os.environ.get("LUPA_MYSQLD") else [])]


class Db:
    def __init__(self, name, url):
        self.name = name
        self.url = sa.make_url(url).render_as_string(hide_password=False)
        self.admin = sa.create_engine(url, poolclass=sa.NullPool)
        self.mysql = name in ("mariadb", "mysql")

    def quote(self, name):
        mark = "`" if self.mysql else '"'
        return mark + name.replace(mark, mark * 2) + mark

    def run(self, *statements):
        with self.admin.begin() as connection:
            for statement in statements:
                result = connection.execution_options(no_parameters=True).exec_driver_sql(statement)
            return result.fetchall() if result.returns_rows else None

    def create(self, table, columns, rows, extra=""):
        """`columns` maps names to types; `rows` are tuples of SQL literals."""
        declared = ", ".join(f"{self.quote(name)} {kind}" for name, kind in columns.items())
        values = ", ".join("(" + ", ".join(map(str, row)) + ")" for row in rows)
        inserts = [f"INSERT INTO {self.quote(table)} VALUES {values}"] if values else []
        self.run(f"CREATE TABLE {self.quote(table)} ({declared}{extra})", *inserts)

    def user(self, name, *grants):
        """The URL of a new user with these privileges."""
        who = f"{name}@'127.0.0.1'" if self.mysql else name
        secret = f"{'IDENTIFIED BY' if self.mysql else 'PASSWORD'} '{servers.PASSWORD}'"
        self.run(f"CREATE USER {who} {secret}", *(f"GRANT {grant} TO {who}" for grant in grants))
        return sa.make_url(self.url).set(username=name).render_as_string(hide_password=False)


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    """The database of a system, started on first use."""
    started = {}
    with ExitStack() as stack:

        def get(name):
            if name not in started:
                try:
                    file = f"{name}:///{tmp_path_factory.mktemp(name) / 'base.db'}"
                    started[name] = Db(name, stack.enter_context(getattr(servers, name)()) if name in SERVERS else file)
                except servers.Missing as error:
                    unavailable(str(error))
            return started[name]

        yield get


@pytest.fixture(scope="session", params=["sqlite", "duckdb", *SERVERS])
def db(request, database):
    return database(request.param)


@pytest.fixture(scope="session", params=SERVERS)
def server(request, database):
    return database(request.param)


@pytest.fixture(scope="session")
def postgres(database):
    return database("postgresql")


@pytest.fixture(scope="session")
def sqlite(database):
    return database("sqlite")
