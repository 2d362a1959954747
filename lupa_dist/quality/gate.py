"""A pass or fail verdict on the findings of a profile."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import pandas as pd
from pydantic import Field, NonNegativeInt, field_validator, model_validator

from lupa_dist.errors import ErrorOpcion
from lupa_dist.messages import Language, Text
from lupa_dist.options import Options, Share
from lupa_dist.quality.words import say
from lupa_dist.results.draft import SEVERITIES
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import plain


class Accepted(Options):
    """A known finding, named by its id or by its type and, optionally, its column."""

    id_hallazgo: str | None = None
    tipo_hallazgo: str | None = None
    columna: str | None = Field(None, coerce_numbers_to_str=True)
    motivo: str = Field(pattern=r"\S")
    max_afectados: NonNegativeInt | None = None
    max_proporcion: Share | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if self.id_hallazgo is None and self.tipo_hallazgo is None:
            raise ValueError("Give 'tipo_hallazgo' or 'id_hallazgo'")
        return self

    def names(self, finding: dict[str, Any]) -> bool:
        return all(getattr(self, key) in (None, finding[key]) for key in ("id_hallazgo", "tipo_hallazgo", "columna"))

    def covers(self, finding: dict[str, Any]) -> bool:
        """A ceiling cannot be vouched for without the count."""
        affected, total = finding["n_afectados"], finding["n_evaluados"]
        share = affected / total if affected is not None and total else None
        limits = ((affected, self.max_afectados), (share, self.max_proporcion))
        return all(limit is None or (value is not None and value <= limit) for value, limit in limits)


class GateOptions(Options):
    fallar_en: Literal["error", "sospechoso"] | None = None
    """Exit with status 1 if a finding is this severe, or if a diagnostic crashed."""
    aceptados: tuple[Any, ...] = ()
    """Findings that do not fail the run: each has tipo_hallazgo, columna, motivo and, optionally, max_afectados."""

    @field_validator("aceptados")
    @classmethod
    def _entries(cls, given: tuple[Any, ...]) -> tuple[Accepted, ...]:
        return tuple(_entry(number, entry) for number, entry in enumerate(given, start=1))


def _entry(number: int, given: Any) -> Accepted:
    if not isinstance(given, dict | Accepted):
        raise ValueError(f"entry {number} must hold keys and values, such as 'tipo_hallazgo' and 'motivo'")
    try:
        return given if isinstance(given, Accepted) else Accepted.parse(given)
    except ErrorOpcion as error:
        raise ValueError(f"entry {number}: {error}") from None


@dataclass(frozen=True, eq=False)
class Verdict:
    profile: Perfil
    """Its findings have two more columns: `aceptado` and `motivo_aceptacion`."""
    failures: list[str]
    """Why the gate fails, a line each."""
    notes: list[str]
    """Accepted findings that did not occur, which may be misspelt, and what the verdict could not cover."""

    @property
    def passed(self) -> bool:
        return not self.failures


def judge(profile: Perfil, options: GateOptions) -> Verdict:
    language: Language = profile.meta["idioma"]
    findings, failures, reasons = plain(profile.hallazgos), [], []
    whole = say("puerta.tabla", language)
    for finding in findings:
        entries = [entry for entry in options.aceptados if entry.names(finding)]
        # Every ceiling holds, so that a general entry does not lift the limit of a particular one.
        accepted = bool(entries) and all(entry.covers(finding) for entry in entries)
        reasons.append(entries[0].motivo if accepted else None)
        severe = options.fallar_en and SEVERITIES.index(finding["severidad"]) >= SEVERITIES.index(options.fallar_en)
        if severe and not accepted:
            about = {"tipo": finding["tipo_hallazgo"], "severidad": finding["severidad"]}
            column = whole if finding["columna"] is None else finding["columna"]
            line = say("puerta.hallazgo", language, columna=column, **about)
            if finding["estado"] == "desactualizado":
                line = Text("incremental.puerta", hallazgo=line, version=finding["version_descrita"]).render(language)
            failures.append(say("puerta.sobre_el_techo", language, hallazgo=line) if entries else line)
    for gap in plain(profile.cobertura_diagnosticos) if options.fallar_en else ():
        if gap["estado"] == "fallo":
            failures.append(
                say(
                    "puerta.fallo",
                    language,
                    diagnostico=gap["diagnostico"],
                    columna=whole if gap["columna"] is None else gap["columna"],
                )
            )
    unused = [entry for entry in options.aceptados if not any(map(entry.names, findings))]
    names = [", ".join(filter(None, [entry.id_hallazgo, entry.tipo_hallazgo, entry.columna])) for entry in unused]
    marked = profile.hallazgos.assign(
        aceptado=pd.Series([reason is not None for reason in reasons], profile.hallazgos.index, "boolean"),
        motivo_aceptacion=pd.Series(reasons, profile.hallazgos.index, "object"),
    )
    notes = [say("puerta.sin_uso", language, hallazgo=name) for name in names]
    incremental = profile.meta.get("incremental")
    if options.fallar_en and incremental and incremental["modo"] != "completo":
        notes.append(Text("incremental.puerta_parcial", version=incremental["version_completa"]).render(language))
    return Verdict(replace(profile, hallazgos=marked), failures, notes)
