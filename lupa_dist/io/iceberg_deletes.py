"""Iceberg's three kinds of delete file, which the task that reads some rows applies to them."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pyroaring import BitMap64

from lupa_dist.arrays import conform
from lupa_dist.io.files import File, reading
from lupa_dist.io.iceberg_columns import Projection
from lupa_dist.io.matching import plain_type
from lupa_dist.io.parquet import ParquetBlock

_VECTOR_MAGIC = bytes.fromhex("d1d33964")


@dataclass(frozen=True, repr=False)
class PositionDeletes:
    """A Parquet file of paths and row numbers."""

    file: File

    def positions(self, logged_path: str) -> Iterator[np.ndarray]:
        def choose(stored: pa.Schema) -> list[int]:
            return sorted(stored.names.index(name) for name in ("file_path", "pos"))

        with reading(self.file.name, ParquetBlock.damaged):
            for table in ParquetBlock(self.file).read(choose):
                yield table["pos"].filter(pc.equal(table["file_path"], logged_path)).to_numpy()


@dataclass(frozen=True, repr=False)
class DeletionVector:
    """A Roaring bitmap in a Puffin file, after its length and a magic number and before a checksum."""

    file: File
    offset: int
    size: int

    def positions(self, logged_path: str) -> Iterator[np.ndarray]:
        with reading(self.file.name, "its deletion vector is damaged."), self.file.open(scattered=True) as stream:
            stream.seek(self.offset)
            blob = stream.read(self.size)
            if blob[4:8] != _VECTOR_MAGIC or zlib.crc32(blob[4:-4]) != int.from_bytes(blob[-4:], "big"):
                raise ValueError
            yield np.asarray(BitMap64.deserialize(blob[8:-4]).to_array(), np.int64)


@dataclass(frozen=True, repr=False)
class EqualityDeletes:
    """Parquet files of the values, in some fields, of the rows that are gone. A null equals a null."""

    fields: tuple[pa.Field, ...]
    files: Sequence[File]

    def offsets(self, block: ParquetBlock, projection: Projection) -> Iterator[np.ndarray]:
        """The block's keys are held and the deletes stream past them, so memory does not grow with the deletes."""
        keys = pl.concat(self._frames(projection.read(block, self.fields))).with_row_index("offset")
        for file in self.files:
            with reading(file.name, ParquetBlock.damaged):
                for gone in self._frames(Projection(projection.mapping, {}).read(ParquetBlock(file), self.fields)):
                    yield keys.join(gone, on=gone.columns, how="semi", nulls_equal=True)["offset"].to_numpy()

    def _frames(self, tables: Iterable[pa.Table]) -> Iterator[pl.DataFrame]:
        schema = pa.schema([(str(i), plain_type(field.type)) for i, field in enumerate(self.fields)])
        return (pl.DataFrame(conform(table, schema)) for table in tables)
