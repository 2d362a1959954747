"""Reading a database profile in tests."""

from contextlib import contextmanager

import sqlalchemy as sa

from lupa_dist.results.tables import plain

FAST = {"diagnosticos": False}
AGGREGATES = {"bloque_muestra": "solo_agregados"}


def figures(profile):
    return {row["columna"]: row for row in plain(profile.resumen_tabla.columnas)}


def audit(profile):
    return {(row["columna"], row["metrica"]): row for row in plain(profile.resumen_tabla.sql)}


def gaps(profile, state):
    return [row for row in plain(profile.resumen_tabla.cobertura) if row["estado"] == state]


@contextmanager
def watching(before=None):
    """The queries that any engine sends, as SQLAlchemy sees them. `before` is called with each."""
    seen = []

    def note(connection, cursor, statement, *_):
        if "SELECT" in statement and "lupa_test" not in statement:
            seen.append(statement)
            if before:
                before(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
