"""How a path or a table name is read."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import pyarrow as pa
from pydantic import Field, NonNegativeInt, field_validator, model_validator

from lupa_dist import columns
from lupa_dist.columns.field import CALENDAR, NUMERIC
from lupa_dist.columns.notation import Notation
from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.options import Options

Format = Literal["parquet", "delta", "iceberg", "csv", "jsonl", "xlsx"]

_FORMAT_ALIASES = {"tsv": "csv", "json": "jsonl", "ndjson": "jsonl", "excel": "xlsx"}


class ReadOptions(Options):
    formato: Format | None = None
    """The format of a path; by default, what its extension or its first bytes say."""
    version: NonNegativeInt | None = None
    """The version of a Delta table, or the id of an Iceberg snapshot; by default the latest."""
    separador: str | None = None
    """The character between the cells of a CSV file, or `tab`; by default it is detected."""
    codificacion: str | None = None
    """The encoding of a text file; by default UTF-8, UTF-16 or cp1252, as detected."""
    comillas: str | None = None
    """The character that quotes the cells of a CSV file, `"` by default; `ninguna` if there is none."""
    linea_encabezado: NonNegativeInt | None = None
    """The line with the column names, counted from 1, or 0 if there is none; by default it is detected."""
    filas_pie: NonNegativeInt | None = None
    """How many rows at the end of a CSV file or a sheet are a footer; by default they are detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers held as text; by default each column's cells and its file decide."""
    orden_fechas: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year in dates held as text; by default each column's cells and its file decide."""
    valores_nulos: tuple[str, ...] | dict[str, tuple[str, ...]] = ()
    """Texts that stand for a missing value: a list for all columns, or a list for each column name."""
    hoja: str | None = Field(None, coerce_numbers_to_str=True)
    """The sheet of a workbook, by name or by number from 1; by default the first that holds a table."""
    bytes_por_parte: NonNegativeInt | None = None
    """The bytes of a CSV or JSON Lines file that one task reads, 64 MiB by default; 0 reads each file in one piece."""
    opciones_almacenamiento: dict[str, Any] | None = Field(None, repr=False)
    """Credentials and settings for a URL, as fsspec takes them. They are never shown or stored."""

    @field_validator("formato", mode="before")
    @classmethod
    def _format(cls, value: Any) -> Any:
        return _FORMAT_ALIASES.get(value.lower(), value.lower()) if isinstance(value, str) else value

    @field_validator("valores_nulos", mode="before")
    @classmethod
    def _markers(cls, given: Any) -> Any:
        def texts(values: Any) -> tuple[str, ...]:
            values = list(values) if isinstance(values, list | tuple | set | frozenset) else [values]
            if any(value is None or isinstance(value, bool) for value in values):
                raise ValueError("give texts; in YAML, put quotes around NULL, NO and the like")
            return tuple(sorted(str(value).strip() for value in values))

        if isinstance(given, Mapping):
            return {str(name): texts(values) for name, values in given.items()}
        return () if given is None else texts(given)

    @field_validator("separador", "comillas")
    @classmethod
    def _character(cls, value: str | None, info: Any) -> str | None:
        if value is None:
            return None
        if info.field_name == "comillas" and value.lower() in ("", "ninguna"):
            return ""
        value = "\t" if value.lower() in ("tab", "\\t") else value
        if len(value) != 1 or not value.isascii() or value in "\r\n\0":
            raise ValueError("give one ASCII character")
        return value

    @model_validator(mode="after")
    def _distinct_marks(self) -> Self:
        if self.separador == ('"' if self.comillas is None else self.comillas):
            raise ValueError("separador and comillas must be different characters")
        return self

    @field_validator("codificacion")
    @classmethod
    def _encoding(cls, value: str | None) -> str | None:
        try:
            "".encode(value or "utf-8")
        except LookupError:
            raise ValueError("give the name of an encoding, such as utf-8, cp1252 or utf-16") from None
        return codecs.lookup(value).name if value else None

    def declared_on(self, schema: pa.Schema) -> pa.Schema:
        """The schema, with what these options say of how its text is written."""
        markers = self.valores_nulos
        for name in markers if isinstance(markers, dict) else ():
            if name not in schema.names:
                raise ErrorOpcion(f"valores_nulos: no column is called {name!r}. {did_you_mean(name, schema.names)}")

        def declared(field: pa.Field) -> pa.Field:
            notation = Notation.of(field)
            if self.decimal and not notation.numeric:
                notation = notation.with_decimal(self.decimal)
            if self.orden_fechas:
                notation = replace(notation, order=self.orden_fechas, firm_order=True)
            own = markers.get(field.name, ()) if isinstance(markers, dict) else markers
            is_typed = columns.Field(field.name, 0, field.type).kind in NUMERIC | CALENDAR
            if is_typed and isinstance(markers, dict) and any(map(str.isdigit, "".join(own))):
                raise ErrorOpcion(
                    f"valores_nulos matches text, and {field.name!r} is {field.type}. For numbers, pass "
                    "sentinelas_numericos to perfilar; in a model, give valores_nulos to the metric NoNulo."
                )
            return replace(notation, markers=own).on(field)

        is_silent = not (self.decimal or self.orden_fechas or markers)
        return schema if is_silent else pa.schema(map(declared, schema), schema.metadata)
