"""What one call may show of the data. Every value that leaves the library passes through its `Protection`."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import whole
from lupa_dist.columns import Counts, Field
from lupa_dist.columns.canonical import decoded
from lupa_dist.messages import Language, Text
from lupa_dist.privacy import masks
from lupa_dist.privacy.classes import PrivacyRules, classify
from lupa_dist.privacy.embedded import HINT, parts, without_parts
from lupa_dist.privacy.names import hint_of
from lupa_dist.results.profile import Perfil
from lupa_dist.text.checks import flagged
from lupa_dist.text.values import TextValues

T = TypeVar("T")
Column = Field | str

_LONGEST_QUOTED = 80
_COPIES = 3
_LEAST_CARD = 1e12
_TEXT = (pa.string(), pa.large_string())
_FOLDER = re.compile(
    r"""(?<=[/\\])([^/\\=?]+)=([^/\\\n]*(?=[/\\])|[^\n]*?(?=[.,:;'")]*(?:\s|$)))"""
    r"""|(?<![^\s'"(])([^\s'"(/=?]+)=([^/\s]*)(?=/)"""
)
"""A folder in the middle or at the end of a path, or at the start of a relative one."""
_SYMBOLS = ((r"([Aa9s])\+", r"\1R"), ("[^Aa9R]", "s"), ("s[sR]+", "s+"), ("R", "+"))
"""In a pattern `R` is free to stand for the mark of a run, since letters are written `A` or `a`."""


@dataclass(frozen=True)
class Protection:
    """A column is hidden unless it is `open`, so one that nobody examined is hidden too.

    >>> protection = Protection.of(["nota", "dni"], protected=["dni"])
    >>> [protection.value("write to ana@example.org", column) for column in ("nota", "dni", "other")]
    ['write to [valor protegido]', '[valor protegido]', '[valor protegido]']
    """

    open: frozenset[str] = frozenset()
    protected: frozenset[str] = frozenset()
    enabled: bool = True

    @classmethod
    def of(cls, examined: Iterable[Column], protected: Iterable[Column] = (), enabled: bool = True) -> Protection:
        hidden = frozenset(map(_name, protected))
        return cls(frozenset(map(_name, examined)) - hidden, hidden, enabled)

    @classmethod
    def of_profiles(cls, *profiles: Perfil, always: bool = False) -> Protection:
        """What any of them hides or, with `always`, would hide with protection on."""
        active = [each for each in profiles if always or each.meta.get("proteger_datos_personales", True)]
        protected: list[str] = []
        for each in active:
            protected += [*each.meta.get("columnas_personales", ())]
            for rows, flag in ((each.datos_personales, "proteger"), (each.columnas, "dato_personal_protegido")):
                protected += rows["columna"][rows[flag].fillna(False).astype(bool)].tolist()
        return cls.of((name for each in profiles for name in each.columnas["columna"]), protected, bool(active))

    def hides(self, *columns: Column) -> bool:
        """Whether it hides any of them. What tells of no column in particular may tell of any."""
        return self.enabled and (not self.open.issuperset(map(_name, columns)) if columns else bool(self.protected))

    def allows(self, thing: Any, *columns: Column) -> bool:
        """Whether values of these columns may be kept as they are, where a masked one would be of no use."""
        return not (columns and self.hides(*columns)) and not (self.enabled and any(map(parts, _texts(thing))))

    def whole(self, thing: T, *columns: Column) -> T | str:
        """All of it or nothing."""
        return thing if self.allows(thing, *columns) else masks.VALUE

    def value(self, text: str, column: Column, *others: Column, limit: int | None = None) -> str:
        return masks.VALUE if self.hides(column, *others) else self.text(text, limit)

    def values(self, texts: Sequence[str], column: Column, limit: int | None = None) -> list[str]:
        return [masks.VALUE][: len(texts)] if self.hides(column) else [self.text(text, limit) for text in texts]

    def labels(self, texts: Sequence[str], column: Column) -> list[str]:
        """Masked ones are numbered, so that they stay apart."""
        shown = [self.value(text, column) for text in texts]
        return [new if new == old else f"{new} {n}" for n, (old, new) in enumerate(zip(texts, shown, strict=True), 1)]

    def key(self, cell: Any, *columns: Column) -> Any:
        """A key with a part masked names no row, so it is hidden whole."""
        return cell if self.allows(cell, *columns) else masks.KEY

    def text(self, text: str, limit: int | None = None) -> str:
        """Without e-mail addresses, card numbers and IBANs."""
        return without_parts(text, limit) if self.enabled else text[:limit]

    def within(self, thing: T) -> T:
        """`text`, for every text in a table, a mapping or a list."""
        if isinstance(thing, str):
            return cast(T, self.text(thing))
        if isinstance(thing, pd.DataFrame) and self.enabled:
            cells = {name: each for name, each in thing.items() if each.dtype == object}
            return cast(T, thing.assign(**{n: pd.Series(self.within([*c]), c.index, object) for n, c in cells.items()}))
        if isinstance(thing, dict):
            return cast(T, {self.within(key): self.within(item) for key, item in thing.items()})
        if isinstance(thing, list):
            return cast(T, [item if type(item) is float else self.within(item) for item in thing])
        return thing

    def prose(self, text: Text, language: Language, *columns: Column) -> str:
        return self.text(text.render(language, partial(self._quoted, self.hides(*columns))))

    def evidence(self, text: Text | str, language: Language, *columns: Column) -> str:
        """Counts of examples can tell much, so the evidence on a protected column is hidden whole."""
        if columns and self.hides(*columns):
            return masks.EVIDENCE
        return self.text(text) if isinstance(text, str) else self.prose(text, language, *columns)

    def _quoted(self, hidden: bool, value: object) -> str:
        if hidden or not (isinstance(value, str) or self.allows(value)):
            return masks.VALUE
        if isinstance(value, str):
            return repr(self.text(value, _LONGEST_QUOTED)) + "…" * (len(value) > _LONGEST_QUOTED)
        return f"{value:.12g}" if isinstance(value, float) else str(value)

    def cells(self, array: pa.Array | pa.ChunkedArray, *columns: Column, key: bool = False) -> pa.Array:
        """Those of a hidden column become text. Nulls stay."""
        if self.hides(*columns):
            return pc.if_else(decoded(whole(array)).is_valid(), masks.KEY if key else masks.VALUE, None)
        texts = decoded(whole(array))
        found = [text for text in _suspects(texts) if parts(text)] if self.enabled and texts.type in _TEXT else []
        if not found:
            return array
        shown = pa.array([masks.KEY if key else self.text(text) for text in found], texts.type)
        return pc.coalesce(shown.take(pc.index_in(texts, pa.array(found, texts.type))), texts).cast(array.type)

    def patterns(self, shapes: pa.Array, column: Column, *, expanded: bool) -> pa.Array:
        """In a hidden column, each character that is no letter or digit is written `s`.

        >>> Protection().patterns(pa.array(["a+@a+.a", "+9+!?"]), "x", expanded=False).to_pylist()
        ['a+sa+sa', 's9+s+']
        """
        if not self.hides(column):
            return shapes
        encoded = shapes.dictionary_encode()
        written = encoded.dictionary
        for found, symbol in _SYMBOLS[1:2] if expanded else _SYMBOLS:
            written = pc.replace_substring_regex(written, found, symbol)
        return written.take(encoded.indices)

    def path(self, text: T) -> T:
        """Without the values of `column=value` folders. A column that was not examined is judged by name and value.

        >>> Protection.of([], ["x"]).path("x=1/year=2020/to=a%40b.org/dni=3")
        'x=[valor protegido]/year=2020/to=[valor protegido]/dni=[valor protegido]'
        """

        def shown(folder: re.Match[str]) -> str:
            written = folder[1] or folder[3]
            name, value = unquote(written), unquote(folder[2] or folder[4] or "")
            hidden = name in self.protected or parts(value) or (name not in self.open and _looks_personal(name, value))
            return f"{written}={masks.VALUE}" if hidden else folder[0]

        if not (self.enabled and isinstance(text, str)):
            return text
        return cast(T, _FOLDER.sub(shown, text.replace(masks.VALUE, "\0")).replace("\0", masks.VALUE))

    def folder(self, path: T) -> T:
        """`path`, for a text that is a path and no more, so that its first and last names are folders too."""
        return cast(T, self.path(f"/{path}/")[1:-1]) if isinstance(path, str) else path

    def files(self, records: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Notes or traces, each of which names an `archivo`."""
        names = {name: self.within(self.folder(name)) for name in {record["archivo"] for record in records}}
        return [{**record, "archivo": names[record["archivo"]]} for record in records]

    def markers(self, declared: Any) -> Any:
        """A value of `valores_nulos`. Of a protected column, only usual words and runs of one character show."""

        def shown(marker: str, column: str | None = None) -> str:
            tells = column in self.protected and sum(map(str.isalnum, set(marker))) > 1 and not _is_word(marker)
            return masks.VALUE if self.enabled and tells else self.whole(marker)

        if isinstance(declared, Mapping):
            return {column: [shown(each, column) for each in markers] for column, markers in declared.items()}
        return [shown(each) for each in declared]


def is_masked(thing: Any) -> bool:
    """Whether it stands for a hidden value, or is a list that has one."""
    return any(
        isinstance(each, str) and each == masks.VALUE for each in (thing if isinstance(thing, list) else [thing])
    )


def _name(column: Column) -> str:
    return column if isinstance(column, str) else column.name


def _is_word(marker: str) -> bool:
    text = TextValues(pa.array([marker]))
    return bool(flagged("ausencia", text)[0] or flagged("ausencia_o_codigo", text)[0])


def holds_personal(name: str, value: str, rules: PrivacyRules) -> bool:
    """Whether a column so called would be protected if it had only this value."""
    copies = Counts(pa.array([value] * _COPIES), np.ones(_COPIES, dtype=np.int64))
    found = classify(Field(name, 0, pa.string()), copies, rules)
    return bool(found and found.protect)


def _looks_personal(name: str, value: str) -> bool:
    return bool(hint_of(name)) or holds_personal(name, value, PrivacyRules({}, False, 1, _COPIES))


def _suspects(array: pa.Array | pa.ChunkedArray) -> list[str]:
    """The distinct cells that may hold a part, as text."""
    cells = decoded(whole(array))
    if pa.types.is_struct(cells.type):
        return [text for child in cells.flatten() for text in _suspects(child)]
    if pa.types.is_nested(cells.type):
        return _suspects(cells.values)
    if cells.type in (pa.binary(), pa.large_binary()):
        return [cell.decode("latin-1") for cell in cells.drop_null().unique().to_pylist()]
    if pa.types.is_integer(cells.type) and cells.type.bit_width == 64:
        cells = cells.filter(pc.greater(cells.cast(pa.float64(), safe=False), _LEAST_CARD)).cast(pa.string())
    return cells.filter(pc.match_substring_regex(cells, HINT)).unique().to_pylist() if cells.type in _TEXT else []


def _texts(thing: Any) -> Iterator[str]:
    """The texts and long whole numbers in a value, a collection or a state."""
    if isinstance(thing, str):
        yield thing
    elif isinstance(thing, int | float):
        if abs(thing) >= _LEAST_CARD and (isinstance(thing, int) or (thing.is_integer() and thing < 2**53)):
            yield str(int(thing))
    elif isinstance(thing, pa.Array | pa.ChunkedArray):
        yield from _suspects(thing)
    elif isinstance(thing, pa.Table | Mapping):
        yield from _texts(thing.columns if isinstance(thing, pa.Table) else list(thing.items()))
    elif dataclasses.is_dataclass(thing):
        yield from _texts([getattr(thing, field.name) for field in dataclasses.fields(thing)])
    elif isinstance(thing, list | tuple | set):
        yield from (text for item in thing for text in _texts(item))
