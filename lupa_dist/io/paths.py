"""From a path or URL to a source: which files are there, in what format."""

from __future__ import annotations

import difflib
import os
import posixpath
import re
from collections.abc import Sequence
from typing import Any

from lupa_dist.engine import Origin, ReadNote, Source
from lupa_dist.errors import ErrorEntrada, ErrorLupa, ErrorOpcion, require
from lupa_dist.io.files import File, Mapper, each, list_files, name_of, reading
from lupa_dist.io.kept import KEPT_BYTES, Kept
from lupa_dist.io.options import ReadOptions
from lupa_dist.io.parts import OpenFile, assemble
from lupa_dist.io.storage import connect, scheme_of, shown
from lupa_dist.io.table_formats import METADATA_FILE

_PACKED = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd|lz4|zip)$", re.I)
_EXTENSIONS = {
    "parquet": ("parquet", "parq", "pq"),
    "csv": ("csv", "tsv", "tab", "psv"),
    "jsonl": ("jsonl", "ndjson", "json"),
    "xlsx": ("xlsx", "xlsm"),
}
_FORMATS = {f".{extension}": name for name, extensions in _EXTENSIONS.items() for extension in extensions}
_UNSUPPORTED = (".xls", ".xlsb", ".ods", ".orc", ".avro", ".feather", ".arrow", ".sav", ".dta", ".rds", ".sas7bdat")
_APPLIES_TO = {
    "version": ("delta", "iceberg"),
    "separador": ("csv",),
    "comillas": ("csv",),
    "codificacion": ("csv", "jsonl"),
    "linea_encabezado": ("csv", "xlsx"),
    "filas_pie": ("csv", "xlsx"),
    "bytes_por_parte": ("csv", "jsonl"),
    "hoja": ("xlsx",),
}
_NAMES_SHOWN = 20


def _extension(path: str) -> str:
    return posixpath.splitext(_PACKED.sub("", shown(path)))[1].lower()


def format_named(path: str) -> str | None:
    """The format that the extension stands for."""
    return _FORMATS.get(_extension(path))


def check_options(options: ReadOptions, kind: str, name: str) -> None:
    """Refuse an option that this format would ignore."""
    for option, kinds in _APPLIES_TO.items():
        if getattr(options, option) is not None and kind not in kinds:
            raise ErrorOpcion(
                f"Option {option!r} is for {' or '.join(kinds)} input, but {name} is {kind}. Leave it out."
            )


def has_text_options(options: ReadOptions) -> bool:
    return any(getattr(options, option) is not None for option in _APPLIES_TO if option != "version")


def exists(path: str) -> bool:
    """Whether a local path or glob names anything."""
    filesystem, inside = connect(path)
    return bool(filesystem.exists(inside) or filesystem.glob(inside))


def is_reachable(url: str) -> bool:
    """Whether Python finds files at a URL with the credentials that it has."""
    try:
        return bool(list_files(*connect(url)))
    except ErrorLupa:
        return False


def is_delta(url: str, options: ReadOptions) -> bool:
    if options.formato or scheme_of(url).startswith("http"):
        return options.formato == "delta"
    filesystem, path = connect(url, options.opciones_almacenamiento)
    with reading(shown(url)):
        return bool(filesystem.isdir(f"{path.rstrip('/')}/_delta_log"))


def names_iceberg(url: str, options: ReadOptions) -> bool:
    """Whether `formato` or the name of a metadata file says so, with no look at the storage."""
    if options.formato:
        return options.formato == "iceberg"
    return bool(METADATA_FILE.search(shown(url))) and "*" not in url


def is_iceberg(url: str, options: ReadOptions) -> bool:
    if names_iceberg(url, options):
        return True
    if options.formato or scheme_of(url).startswith("http"):
        return False
    filesystem, path = connect(url, options.opciones_almacenamiento)
    folder = f"{path.rstrip('/')}/metadata"
    with reading(shown(url)):
        return filesystem.isdir(folder) and any(map(METADATA_FILE.search, filesystem.ls(folder, detail=False)))


def path_source(url: str, options: ReadOptions, threads: int = 0) -> Source:
    """The file, folder, glob, Delta table or Iceberg table at a path or URL.

    `threads` are those of this process that will read it. With none, this process keeps no rows.
    """
    if is_delta(url, options):
        from lupa_dist.io.delta import Snapshot

        check_options(options, "delta", shown(url))
        return Snapshot(url, options.version, options.opciones_almacenamiento).source()
    if is_iceberg(url, options):
        check_options(options, "iceberg", shown(url))
        require("pyiceberg", "iceberg", f"Reading the Iceberg table {shown(url)}")
        from lupa_dist.io.iceberg import iceberg_source

        return iceberg_source(url, options.version, options.opciones_almacenamiento)
    filesystem, path = connect(url, options.opciones_almacenamiento)
    location = name_of(filesystem, path)
    found = list_files(filesystem, path)
    if not found:
        raise not_found(url)
    return files_source(found, location, options, each, threads)


def files_source(found: Sequence[File], location: str, options: ReadOptions, each: Mapper, threads: int = 0) -> Source:
    kind, files = of_one_format(found, options.formato, location, each)
    check_options(options, kind, location)
    filled = [file for file in files if file.size or file.on_web]
    if not filled:
        raise ErrorEntrada(f"{files[0].name} is empty (0 bytes). Copy or export it again.")
    opened = _open_all(kind, filled, options, each, threads)
    notes = [ReadNote("archivo_vacio", file.name, 1) for file in files if not file.size and len(files) > 1]
    chosen = _choices(opened) | {"formato": kind, "n_archivos": len(files)}
    if len(files) < len(found):
        read = {file.name for file in files}
        chosen["archivos_omitidos"] = [file.name for file in found if file.name not in read][:_NAMES_SHOWN]
    size = sum(file.size for file in files)
    return assemble(
        opened, Origin(kind, _table_name(location), location, size=size, ordered=True, reading=chosen), notes
    )


def not_found(url: str) -> ErrorEntrada:
    if re.search(r"[*?]", shown(url)):
        return ErrorEntrada(f"No file matches {shown(url)}. Check the pattern.")
    folder, name = os.path.split(url)
    readable = not scheme_of(url) and os.path.isdir(folder or ".") and os.access(folder or ".", os.R_OK)
    near = difflib.get_close_matches(name, os.listdir(folder or ".")[:2000] if readable else [], n=1, cutoff=0.8)
    remedy = f"Did you mean {os.path.join(folder, near[0])}?" if near else "Check the path."
    if not near and re.fullmatch(r"[^/]+\.[^/]+", url) and not format_named(url):
        remedy = 'Check the path; a table name needs motor="spark".'
    return ErrorEntrada(f"{shown(url)} does not exist. {remedy}")


def of_one_format(files: Sequence[File], asked: str | None, location: str, each: Mapper) -> tuple[str, list[File]]:
    """Files of a known format, which leaves a folder's README out; failing that, those whose bytes tell."""
    named = [format_named(file.name) for file in files]
    kinds = sorted({kind for kind in named if kind and asked in (None, kind)})
    if len(kinds) > 1:
        raise ErrorEntrada(f"{location} holds {' and '.join(kinds)} files. Choose with formato=, or with a glob.")
    if kinds:
        return kinds[0], [file for file, kind in zip(files, named, strict=True) if kind == kinds[0]]
    first = next((file for file in files if file.size), files[0])
    if not asked and _extension(first.name) in _UNSUPPORTED:
        raise ErrorEntrada(
            f"{first.name}: {_extension(first.name)} files are not read. Save it as Parquet, CSV or xlsx, "
            "or load it yourself and pass the frame."
        )
    return asked or (each(_format_by_bytes, [first])[0] if first.size or first.on_web else "csv"), list(files)


def _format_by_bytes(file: File) -> str:
    head = file.head(4)
    return "parquet" if head == b"PAR1" else "jsonl" if head.startswith((b'{"', b"[{")) else "csv"


def _open_all(kind: str, files: Sequence[File], options: ReadOptions, each: Mapper, threads: int) -> list[OpenFile]:
    total = sum(file.size for file in files) or 1
    kept = Kept(KEPT_BYTES if threads and total <= KEPT_BYTES else 0)
    if kind == "parquet":
        from lupa_dist.io.parquet import open_parquet

        return each(open_parquet, files)
    if kind == "jsonl":
        from lupa_dist.io.jsonl import open_jsonl

        return open_jsonl(files, options, each, kept, threads)
    if kind == "xlsx":
        from lupa_dist.io.xlsx import open_xlsx

        return open_xlsx(files, options, each)
    from lupa_dist.io.csv import open_csv

    return each(lambda file: open_csv(file, options, kept, file.size / total), files)


def _choices(opened: Sequence[OpenFile]) -> dict[str, Any]:
    """What was chosen for the first file, and for the first few that differ from it."""
    first = dict(opened[0].reading)
    differing = [each for each in opened if each.reading != first][:_NAMES_SHOWN]
    return first | ({"por_archivo": {each.file.name: dict(each.reading) for each in differing}} if differing else {})


def _table_name(location: str) -> str:
    steps = [step for step in location.split("/") if step and not re.search(r"[*?]", step)] or [location]
    stem, extension = posixpath.splitext(_PACKED.sub("", steps[-1]))
    return stem if extension.lower() in (*_FORMATS, ".txt") else stem + extension
