"""A profile before masking. A draft holds values of protected columns, so it never leaves the library."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from lupa_dist.columns import Field
from lupa_dist.messages import Language, Text
from lupa_dist.results.figures import Figure

Severity = Literal["ok", "sospechoso", "error"]
SEVERITIES: tuple[Severity, ...] = ("ok", "sospechoso", "error")


@dataclass(frozen=True, repr=False)
class Trace:
    """The first of the rows that a selector picks: by key if one is declared, else by position."""

    total: int
    positions: list[int] | None = None
    in_files: list[tuple[str | None, int]] | None = None
    keys: dict[Field, list[Any]] | None = None
    lines: list[int | None] | None = None
    """Where each row starts in its text file or sheet, from 1."""
    cells: Any = None
    """A `Chunk` of the first few of them, in the selector's columns and those that tell rows apart."""


@dataclass(frozen=True, repr=False)
class ExampleRow:
    place: int | None
    """Its place in the trace; None for a row of the sample."""
    cells: dict[Field, str | None]
    marked: frozenset[Field]


@dataclass(repr=False)
class Finding:
    """Its prose is `<message or type>.descripcion`, `.evidencia` and `.sugerencia` in the catalogue.

    Each gets `parameters`, and also `columna`, `n` (affected), `total` (evaluated) and `proporcion`.
    """

    type: str
    severity: Severity
    fields: tuple[Field, ...]
    """Every column that it tells of; none for the whole table."""
    evaluated: int | None
    affected: int | None
    unit: str
    parameters: Mapping[str, object] = dataclasses.field(default_factory=dict)
    rows: Any = None
    """A `Selector` of the affected rows, which the profile traces."""
    suspects: Mapping[Field, Any] = dataclasses.field(default_factory=dict)
    """By column, a `Selector` of the rows where that cell is probably wrong."""
    rule: str = ""
    """Tells apart findings of one type on the same columns. Never a value of the data."""
    message: str | None = None
    estimated: bool = False
    """Whether its counts, or the threshold behind them, come from an estimate."""
    repair_state: str | None = None
    filed_under_first: bool = False
    """Whether `columna` shows the first field alone."""
    explained_by: str | None = None
    """The type of a finding on the same column that tells of the same cause."""
    by_threshold: bool = False
    """Whether a threshold of the user's gave its severity, which nothing then lowers."""
    cause: Finding | None = None
    """The finding that explains it, once `findings.causes` has looked."""
    trace_scope: str = "completo"
    trace: Trace | None = None
    examples: list[ExampleRow] = dataclasses.field(default_factory=list)


@dataclass(frozen=True, repr=False)
class NotRun:
    """A check that did not run, or not in full. `reason` and `remedy` are read by the user."""

    diagnostic: str
    fields: tuple[Field, ...]
    reason: Text
    remedy: Text
    status: Literal["no_evaluado", "no_aplica", "fallo"] = "no_evaluado"
    library: str | None = None

    @classmethod
    def because(
        cls, key: str, diagnostic: str, *fields: Field, status: Any = "no_evaluado", **parameters: object
    ) -> NotRun:
        """With the messages `<key>.motivo` and `<key>.como_resolverlo`."""
        reason, remedy = (Text(f"{key}.{part}", **parameters) for part in ("motivo", "como_resolverlo"))
        return cls(diagnostic, fields, reason, remedy, status)


@dataclass(frozen=True, repr=False)
class Figures:
    """Column figures that a diagnostic measured."""

    field: Field
    figures: Mapping[str, Figure]


@dataclass(frozen=True, repr=False)
class Attachment:
    """A part of the profile that a diagnostic makes: an attribute of `Perfil`, or else a key of `meta`.

    `build` is given the call's `Protection`, and must pass each value through it.
    """

    name: str
    build: Callable[[Any, Language], Any]


Outcome = Finding | NotRun | Figures | Attachment


@dataclass(frozen=True)
class PersonalData:
    kind: str
    share: float | None
    basis: Text
    power: Literal["declarado", "verificado", "alto", "medio", "debil"]
    protect: bool


@dataclass(repr=False)
class ColumnDraft:
    field: Field
    label: str
    """The name, with `#2`, `#3`... where it repeats."""
    figures: dict[str, Figure]
    personal: PersonalData | None = None
    patterns: list[dict[str, Any]] | None = None
    date_formats: list[dict[str, Any]] | None = None
    frequencies: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    histogram: list[dict[str, Any]] = dataclasses.field(default_factory=list)
