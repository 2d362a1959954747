"""The values that `column=value` folders put into the names of files."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from lupa_dist.errors import ErrorLupa
from lupa_dist.messages import PROTECTED_VALUE
from lupa_dist.privacy.names import hint_of
from lupa_dist.results.profile import Perfil

_FOLDER = re.compile(r"(?<=/)([^/=]+)=[^/]*(?=/)")


@dataclass(frozen=True)
class SecretFolders:
    """Those of protected columns. A column that was not profiled is judged by its name."""

    protected: Collection[str]
    profiled: Collection[str] = ()

    def hidden(self, text: str) -> str:
        """
        >>> SecretFolders(["x"]).hidden("t/x=1/year=2020/dni=3/0.csv")
        't/x=[valor protegido]/year=2020/dni=[valor protegido]/0.csv'
        """

        def shown(folder: re.Match[str]) -> str:
            name = unquote(folder[1])
            is_secret = name in self.protected or (name not in self.profiled and hint_of(name))
            return f"{folder[1]}={PROTECTED_VALUE}" if is_secret else folder[0]

        return _FOLDER.sub(shown, text)

    def in_records(self, records: list[dict[str, Any]]) -> list[dict[str, Any]]:
        names = {name: name and self.hidden(name) for name in {record["archivo"] for record in records}}
        return [record | {"archivo": names[record["archivo"]]} for record in records]


def without_folder_values(profile: Perfil, protected: Collection[str]) -> Perfil:
    """Files are named in traces, in the reader's notes, and in the findings made of those, which have no column."""
    declared = profile.meta.get("columnas_personales") or ()
    secret = SecretFolders({*protected, *declared}, set(profile.columnas["columna"]))
    findings, reading = profile.hallazgos.copy(), profile.meta.get("lectura") or {}
    for row in findings.itertuples():
        if files := row.trazabilidad["filas_archivo"]:
            findings.at[row.Index, "trazabilidad"] = row.trazabilidad | {"filas_archivo": secret.in_records(files)}
        if not len(row.columnas):
            findings.at[row.Index, "evidencia"] = secret.hidden(row.evidencia)
    notes = {"lectura": reading | {"avisos": secret.in_records(reading["avisos"])}} if "avisos" in reading else {}
    return replace(profile, hallazgos=findings, meta=profile.meta | notes)


@contextmanager
def errors_without_folder_values(declared: Collection[str]) -> Iterator[None]:
    """A read that fails has classified nothing, so declarations and names decide."""
    try:
        yield
    except ErrorLupa as error:
        error.args = (SecretFolders(declared).hidden(str(error)),)
        raise
