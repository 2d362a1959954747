"""The ten levels at which something is measured, and the steps between them."""

from __future__ import annotations

from lupa_dist.quality.words import one_of

LEVELS: dict[str, str | None] = {
    "instanciaAtributo": "celda",
    "atributo": "columna",
    "conjuntoAtributos": "conjunto de columnas",
    "instanciaEntidad": "tupla",
    "entidad": "tabla",
    "conjuntoEntidades": "conjunto de tablas",
    "coleccion": "base de datos",
    "conjuntoColecciones": None,
    "organizacion": None,
    "conjuntoOrganizaciones": None,
}
"""Each level with its relational name."""

CELL, COLUMN, COLUMNS, ROW, TABLE, TABLES, COLLECTION, COLLECTIONS, ORGANISATION, ORGANISATIONS = LEVELS

EDGES = (
    (CELL, COLUMN),
    (CELL, ROW),
    (ROW, TABLE),
    (COLUMN, TABLE),
    (TABLE, TABLES),
    (TABLE, COLLECTION),
    (COLLECTION, COLLECTIONS),
    (COLLECTION, ORGANISATION),
    (ORGANISATION, ORGANISATIONS),
)

SUMMARISED = {CELL: COLUMN, ROW: TABLE}
"""The levels that have a measure per input row, and where the workers sum them up."""


def level_of(name: str, option: str) -> str:
    names = {level: level for level in LEVELS} | {alias: level for level, alias in LEVELS.items() if alias}
    return names[one_of(name, names, option)]
