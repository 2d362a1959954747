"""Which columns to compare, and the reasons for comparing none."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask
from lupa_dist.columns import Field, Kind
from lupa_dist.columns.field import NESTED
from lupa_dist.columns.names import is_key_name
from lupa_dist.duplicates.fields.plan import FieldPlan, FieldSample
from lupa_dist.duplicates.options import MatchOptions
from lupa_dist.duplicates.subject import Subject
from lupa_dist.errors import ErrorEntrada, ErrorOpcion
from lupa_dist.messages import Text
from lupa_dist.planner import Chunk, Planner, Scan
from lupa_dist.profile.layout import named
from lupa_dist.states.tally import Tally
from lupa_dist.text.normalise import Normalisers

_MOST_DEFAULT_COLUMNS = 2
_LEAST_WORDY_SHARE = 0.2
_NO_TEXT = (*NESTED, Kind.BINARY, Kind.OTHER)


class Unavailable(ErrorEntrada):
    """Nothing can be compared. A call with a result object reports it there instead of raising."""

    def __init__(self, key: str, facts: dict[str, object] | None = None, **parameters: object) -> None:
        self.reason = Text(f"duplicados.{key}.motivo", **parameters)
        self.remedy = Text(f"duplicados.{key}.como_resolverlo", **parameters)
        self.facts = facts or {}
        """What `alcance` can still say."""
        super().__init__(f"{self.reason.render()} {self.remedy.render()}")


class OverBudget(Unavailable):
    """The user set a limit in order to be stopped, so this one is raised wherever that is possible."""


@dataclass(frozen=True)
class CountLetterCells(Scan[Tally]):
    """How many cells are not blank, and how many hold a letter."""

    field: Field

    def of(self, chunk: Chunk) -> Tally:
        cells = chunk.column(self.field).distinct
        filled, wordy = (to_mask(pc.match_substring_regex(cells.values, pattern)) for pattern in (r"\S", r"\pL"))
        return Tally({"filled": int(cells.counts @ filled), "wordy": int(cells.counts @ wordy)})


def declared(schema: pa.Schema, options: MatchOptions) -> list[tuple[Field, ...]]:
    """The fields of `columnas`, `bloquear_por` and `clave`. It raises for any name that is wrong."""
    Normalisers.parse(options.normalizar).check(schema.names)
    return [_named(schema, getattr(options, name) or (), name) for name in ("columnas", "bloquear_por", "clave")]


@dataclass(frozen=True, repr=False)
class Choice:
    subject: Subject
    options: MatchOptions
    """With the method and the threshold settled."""
    by_field: FieldPlan | None = None


def choose(planner: Planner, options: MatchOptions, among: Iterable[int] | None = None) -> Choice:
    """`among` limits the columns from which the default ones are chosen."""
    table, normalisers = planner.table, Normalisers.parse(options.normalizar)
    fields, block, key = declared(table.schema, options)
    every = (Field.of(table.schema, index) for index in (range(len(table.schema)) if among is None else among))
    offered = [field for field in every if field.kind not in _NO_TEXT and field not in key + block]
    sample, is_default = None, options.columnas is None
    if options.metodo == "campos" or (options.metodo is None and len(offered if is_default else fields) > 1):
        wanted = offered if is_default else fields
        sample = FieldSample.read(planner, wanted, normalisers) if wanted else None
    if sample and is_default:
        sample = sample.informative()
        indices = {each.field.index for each in sample.compared}
        fields = tuple(field for field in offered if field.index in indices)
        if len(fields) == 1 and options.metodo is None:
            fields = fields if sample.compared[0].is_wordy else ()
            sample = None
    elif is_default:
        fields = _default_fields(planner, [field for field in offered if field.kind is Kind.TEXT])
    if not fields:
        raise Unavailable("sin_columnas")
    options = options.with_method(options.metodo or ("campos" if sample else "jw"))
    profiles = tuple(normalisers.of(field.name) for field in fields)
    subject = Subject(fields, profiles, block, key, table.origin.ordered, planner.scope, options.semilla)
    if not sample:
        return Choice(subject, options)
    check_length(sample.longest, subject, options)
    plan = FieldPlan.learned(sample, subject, planner, options)
    return Choice(plan.subject, options, plan)


def check_length(longest: int, subject: Subject, options: MatchOptions) -> None:
    if longest > options.max_largo_valor:
        names = [field.name for field in subject.fields]
        facts = {"columnas": names, "columnas_excluidas_largo": names, "largo_maximo": longest}
        raise Unavailable("largo", facts, nombres=names, largo=longest, tope=int(options.max_largo_valor))


def _named(schema: pa.Schema, names: tuple[str, ...], option: str) -> tuple[Field, ...]:
    fields = tuple(named([Field.of(schema, index) for index in range(len(schema))], names, option))
    if len(fields) > len(set(names)):
        raise ErrorOpcion(f"Option {option!r}: several columns have one of these names. Rename them.")
    for field in fields:
        if field.kind in _NO_TEXT:
            raise ErrorOpcion(
                f"Option {option!r}: column {field.name!r} is of type {field.declared}, which has no text form. "
                "Name a column of text, numbers or dates."
            )
    return fields


def _default_fields(planner: Planner, fields: list[Field]) -> tuple[Field, ...]:
    # A CSV file stores numbers and dates as text too.
    untyped = [field for field in fields if field.untyped]
    for field, sums in zip(untyped, planner.measure(*map(CountLetterCells, untyped)), strict=True):
        if sums["wordy"] <= _LEAST_WORDY_SHARE * sums["filled"]:
            fields.remove(field)
    if len(fields) > _MOST_DEFAULT_COLUMNS:
        fields = [field for field in fields if not is_key_name(field.name)]
    if len(fields) > _MOST_DEFAULT_COLUMNS:
        raise Unavailable("muchas_columnas", n=len(fields), nombres=[field.name for field in fields[:8]])
    return tuple(fields)
