"""CSV files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv as pcsv

from lupa_dask.sources.files import File, reading
from lupa_dask.sources.parts import Block, Choose, OpenFile
from lupa_dist.columns.field import UNTYPED
from lupa_dist.engine.reading import ReadOptions


@dataclass(frozen=True)
class CsvBlock(Block):
    file: File
    schema: pa.Schema
    separator: str
    rows = None

    def read(self, choose: Choose) -> Iterator[pa.Table]:
        names = [str(i) for i in range(len(self.schema))]
        convert = pcsv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[i] for i in choose(self.schema)],
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )
        parse = pcsv.ParseOptions(delimiter=self.separator, newlines_in_values=True)
        with self.file.open() as stream:
            for batch in pcsv.open_csv(stream, pcsv.ReadOptions(column_names=names, skip_rows=1), parse, convert):
                yield pa.Table.from_batches([batch])


def open_csv(file: File, options: ReadOptions) -> OpenFile:
    separator = options.separador or ","
    with reading(file.name, "it is not CSV."), file.open() as stream:
        names = pcsv.open_csv(stream, parse_options=pcsv.ParseOptions(delimiter=separator)).schema.names
    schema = pa.schema([pa.field(name, pa.string(), metadata={UNTYPED: b""}) for name in names])
    return OpenFile(file, schema, [CsvBlock(file, schema, separator)], {"separador": separator})
