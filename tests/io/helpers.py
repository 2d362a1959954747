"""Reading a path without profiling it."""

import pyarrow as pa

from lupa_dist.arrays import conform
from lupa_dist.engine.notes import settled
from lupa_dist.io.options import ReadOptions
from lupa_dist.io.paths import path_source


class Read:
    """The rows of a path, the notes on it and what the reader chose."""

    def __init__(self, path, **options):
        self.source = path_source(str(path), ReadOptions.parse(options))
        schema = self.source.schema
        pieces = [piece for part in self.source.parts for piece in part.read(range(len(schema)))]
        tables = [conform(piece, schema) for piece in pieces if isinstance(piece, pa.Table)]
        self.table = pa.concat_tables([schema.empty_table(), *tables])
        self.notes = settled([piece for piece in pieces if not isinstance(piece, pa.Table)], {})
        self.lines = {note["tipo"]: note.get("lineas") for note in self.notes}
        self.chosen = self.source.origin.reading
        self.names = schema.names

    @property
    def rows(self):
        return [list(row) for row in zip(*(column.to_pylist() for column in self.table.columns), strict=True)]


def saved(folder, content, name="t.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def rows_of(part, columns):
    return pa.concat_tables(piece for piece in part.read(columns) if isinstance(piece, pa.Table))
