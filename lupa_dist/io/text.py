"""A text file as UTF-8, in blocks of whole lines, whatever its compression and encoding."""

from __future__ import annotations

import codecs
import lzma
import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pyarrow as pa

from lupa_dist.engine import ReadNote
from lupa_dist.engine.limits import MAX_CELL_BYTES
from lupa_dist.errors import ErrorEntrada
from lupa_dist.io.files import File

BLOCK_BYTES = 8 << 20
PART_BYTES = 64 << 20
SAMPLE_BYTES = 1 << 18
ACCENT_BYTES = 1 << 30
"""So much of an input that starts as plain ASCII is searched for the text that tells its encoding."""

_PACKINGS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"\x04\x22\x4d\x18": "lz4",
    rb"\xfd7zXZ\x00": "xz",
    rb"PK\x03\x04": "zip",
}
_IMPOSTORS = {
    rb"PAR1\x15": 'a binary file, Parquet by its first bytes. Pass formato="parquet"',
    rb"\xd0\xcf\x11\xe0": "a binary file, by its start an old or encrypted workbook. Save it as xlsx or CSV",
    rb"%PDF-": "a binary file, a PDF by its first bytes. Export the table as CSV",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|\?xml)": "a web page or XML, not a table. Export it again",
}
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1", "utf_16_le", "utf_16_be"]
"""By preference. Latin-1 decodes any byte."""
_ENCODING_BYTES = 8 << 20
_MOST_MESS = 0.2
_SIGN_IN_A_WORD = re.compile(rb"[\x82-\x84\x86-\x89\x8e\xa1-\xa8\xaf\xb3\xb9\xbe\xbf](?<=[a-z].)[a-z]")
"""Signs in cp1252, and letters in the other encodings of the Latin script."""
_SPLITTABLE = re.compile(r"utf-8|ascii|cp125\d|cp437|cp850|iso8859-\d+|mac-roman")
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_LEAST_PART = 512
_HALVED_BYTES = 16 << 20


@dataclass(frozen=True)
class TextFile:
    file: File
    packing: str | None = None
    encoding: str = "utf-8"
    newline: bytes = b"\n"
    """The byte that ends a line. It is CR only in a file that has no LF to do so."""
    is_doubtful: bool = False
    """The encoding is a last resort, or makes odd text of the file."""

    @property
    def notes(self) -> tuple[ReadNote, ...]:
        return (ReadNote("codificacion_dudosa", self.file.name, 1),) * self.is_doubtful

    @property
    def choices(self) -> dict[str, Any]:
        return {"codificacion": self.encoding, "compresion": self.packing}

    @property
    def seekable(self) -> bool:
        return not (self.packing or self.file.on_web)

    def spans(self, part_bytes: int | None) -> list[tuple[int, int | None]]:
        """Even ranges of stored bytes; one only, if the file cannot be entered in the middle."""
        size = self.file.size
        splittable = self.seekable and _SPLITTABLE.fullmatch(self.encoding.removesuffix("-sig"))
        count = -(-size // max(_LEAST_PART, part_bytes or PART_BYTES)) if splittable and part_bytes != 0 else 1
        if splittable and part_bytes is None and size > _HALVED_BYTES:
            # Cores come in pairs, and an odd part would leave one idle.
            count += count % 2
        edges = [size * i // count for i in range(1, count)]
        return list(zip([0, *edges], [*edges, None], strict=True))

    def next_line(self, offset: int) -> int:
        """Where the first line that begins after `offset` does so."""
        with self.file.open() as stream:
            stream.seek(offset)
            while data := stream.read(1 << 16):
                if self.newline in data:
                    return offset + int(data.index(self.newline)) + 1
                offset += len(data)
        return offset

    def blocks(self, start: int = 0, end: int | None = None, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """Each block ends in a line end, the last one too."""
        held = bytearray()
        for data in self.decoded(start, end, size):
            cut = data.rfind(self.newline) + 1
            if cut:
                yield b"".join([held, memoryview(data)[:cut]])
                held.clear()
            held += data[cut:]
            if len(held) > MAX_CELL_BYTES:
                raise ErrorEntrada(
                    f"{self.file.name} has a line of over {MAX_CELL_BYTES >> 20} MiB, which is the limit. "
                    "Write one record per line."
                )
        if held:
            yield bytes(held) + self.newline

    def decoded(self, start: int = 0, end: int | None = None, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """Blocks cut anywhere. A byte that does not decode is passed on as it is, for the profile to report."""
        decoder = codecs.getincrementaldecoder(self.encoding)("surrogateescape")
        for number, data in enumerate(self.raw(start, end, size)):
            is_first = not (start or number)
            if not self.encoding.startswith("utf-8"):
                data = data.removeprefix(codecs.BOM_UTF8) if is_first else data
                data = decoder.decode(data).encode("utf-8", "surrogateescape")
            yield data.removeprefix(codecs.BOM_UTF8) if is_first else data
        yield decoder.decode(b"", final=True).encode("utf-8", "surrogateescape")

    def raw(self, start: int, end: int | None, size: int) -> Iterator[bytes]:
        with self._unpacked() as stream:
            if start:
                stream.seek(start)
            while data := _read(stream, size if end is None else min(size, end - start)):
                start += len(data)
                yield data

    @contextmanager
    def _unpacked(self) -> Iterator[Any]:
        with ExitStack() as stack:
            stream = stack.enter_context(self.file.open(scattered=self.file.on_web and self.packing == "zip"))
            if self.packing == "zip":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = archive.open(_only_member(archive, self.file.name))
            elif self.packing:
                stream = lzma.open(stream) if self.packing == "xz" else pa.CompressedInputStream(stream, self.packing)  # noqa: SIM115
            yield stack.enter_context(stream) if self.packing else stream


def _read(stream: Any, size: int) -> bytes:
    """`size` bytes unless the stream ends first; one from the network gives what it has so far."""
    pieces = []
    while size > 0 and (data := stream.read(size)):
        pieces.append(data)
        size -= len(data)
    return b"".join(pieces)


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    members = [member for member in archive.namelist() if not re.search(r"^__MACOSX/|/$|\.DS_Store$", member)]
    if any(member.endswith("workbook.xml") for member in members):
        raise ErrorEntrada(f'{name} is a binary file, an Excel workbook by its content. Pass formato="xlsx".')
    if len(members) != 1:
        raise ErrorEntrada(f"{name} is a zip archive of {len(members)} files. Unpack it, and give the folder.")
    return members[0]


def open_text(file: File, encoding: str | None, share: float) -> TextFile:
    """Learn the compression, the encoding and the line end, or refuse a file that is not text.

    `share` is the part of the input that the file is.
    """
    magic = file.head(64)
    text = TextFile(file, next((name for pattern, name in _PACKINGS.items() if re.match(pattern, magic)), None))
    head = next(text.raw(0, None, SAMPLE_BYTES if encoding else _ENCODING_BYTES), b"")
    for pattern, what in _IMPOSTORS.items():
        if re.match(pattern, head):
            raise ErrorEntrada(f"{file.name} is {what}.")
    encoding, is_doubtful = (encoding, False) if encoding else _encoding(_telling(text, head, share))
    text = replace(text, encoding=encoding, is_doubtful=is_doubtful)
    decoded = next(text.decoded(size=SAMPLE_BYTES))
    if len(_CONTROLS.findall(decoded)) > 2 + len(decoded) // 20:
        raise ErrorEntrada(
            f"{file.name} is a binary file, or text in another encoding than UTF-8, UTF-16 or cp1252. "
            "Export it again as CSV, or give its encoding with codificacion=."
        )
    # Line breaks inside the cells of a CR file are often LF, so what ends the first line decides.
    first = re.search(rb"\r*\n|\r", re.sub(rb'"[^"\r]*"', b"", decoded[: 1 << 16], count=1000) + decoded)
    return replace(text, newline=b"\r" if first and first[0] == b"\r" else b"\n")


def _telling(text: TextFile, head: bytes, share: float) -> bytes:
    """The first stretch that is not plain ASCII; failing that, the head."""
    if len(head) < _ENCODING_BYTES:
        return head
    if head.isascii() and b"\0" not in head and ACCENT_BYTES * share > _ENCODING_BYTES:
        blocks = text.raw(0, int(ACCENT_BYTES * share), SAMPLE_BYTES)
        if found := next((block for block in blocks if not block.isascii()), b""):
            # After ASCII, neither a byte order mark nor a NUL means UTF-16.
            head = b"".join([b" ", found, *islice(blocks, _ENCODING_BYTES // SAMPLE_BYTES)]).replace(b"\0", b" ")
            if not next(blocks, b""):
                return head
    # Half a character would rule its own encoding out.
    return head[: next((end for end in range(len(head), 0, -4) if head[end - 2 : end].isascii()), None)]


def _encoding(head: bytes) -> tuple[str, bool]:
    """The encoding of a file that holds this text, and whether it is in doubt."""
    from charset_normalizer import from_bytes

    # Messy text is what a profiler is for, so no candidate is declined for its mess.
    matches = from_bytes(head, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    mess = {name: match.chaos for match in matches for name in match.could_be_from_charset}
    name = next(iter(mess)) if b"\0" in head else min(mess, key=_ENCODINGS.index)
    is_odd = name == "cp1252" and (mess[name] > _MOST_MESS or bool(_SIGN_IN_A_WORD.search(head)))
    return codecs.lookup(name).name, is_odd or name == "latin_1"
