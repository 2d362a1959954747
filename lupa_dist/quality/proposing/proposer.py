"""From a profile, and its table if that is at hand, to the table of suggestions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from lupa_dist.engine import Progress, Table
from lupa_dist.engine.commits import Constraints
from lupa_dist.errors import ErrorOpcion
from lupa_dist.options import Names, Options
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.first_pass import declarations_of, surveyed
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.protection import protection_of
from lupa_dist.quality.kernels.values import is_unsure
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.proposing import from_profile, from_values
from lupa_dist.quality.proposing.candidate import Candidate
from lupa_dist.quality.proposing.past import Past, as_read
from lupa_dist.quality.proposing.trial import tried
from lupa_dist.quality.suggestions import READY, PropuestaModelo, proposal_of
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import plain

_NESTED = ("lista", "mapa", "estructura")
_OF_THE_SAMPLE = ("muestra", "max_celdas_muestra", "max_bytes_muestra")


class ProposalOptions(Options):
    entidades_relacion: Names = ()
    max_valores_dominio: NonNegativeInt = 20
    max_sugerencias: PositiveInt | None = None
    conservar_lo_sano: bool = True


@dataclass(frozen=True)
class Evidence:
    """The profiled table."""

    facts: TableFacts
    rows: Table
    """Those that the facts are about."""
    constraints: Constraints
    progress: Callable[[int], Progress] | None = None

    @classmethod
    def read(
        cls, profile: Perfil, table: Table, constraints: Constraints, progress: Callable[[int], Progress] | None
    ) -> Evidence:
        """It takes one scan."""
        given = declarations_of(profile, table, ProfileOptions())
        given |= {name: profile.meta[name] for name in _OF_THE_SAMPLE if name in profile.meta}
        given["proteger_datos_personales"] = profile.meta.get("proteger_datos_personales", True)
        return cls(surveyed(table, ProfileOptions.parse(given)), table, constraints, progress)


def propose(
    profile: Perfil, evidence: Evidence | None, options: ProposalOptions, relations: Sequence[Record] | None = None
) -> PropuestaModelo:
    if relations is not None and len(options.entidades_relacion) != 2:
        raise ErrorOpcion("Option 'entidades_relacion': name the two tables of 'relaciones', in their order.")
    entity, protection, past = profile.meta["nombre"] or "tabla", Protection.of_profiles(profile), None
    if evidence and evidence.facts.rows and evidence.facts.columns:
        hidden = protection.protected | protection_of(evidence.facts).protected
        protection = Protection.of(protection.open, hidden, protection.enabled)
        past = Past.of(evidence.facts, protection)
    found = _declared(evidence, protection) if evidence and options.conservar_lo_sano else []
    required = {each.columns[0] for each in found if each.metric == "NoNulo"}
    found += [each for each in _observed(profile, past, protection, options, required) if each.allowed < 1]
    if evidence and past:
        given = {"columnas_personales": dict.fromkeys(protection.protected), "corrida": None}
        settings = evidence.facts.options.model_copy(update=given)
        found = list(tried(found, evidence.rows, past.latest, settings, evidence.progress))
    if profile.meta.get("donde") or (profile.meta.get("fraccion") or 1) < 1:
        # What holds in a part of the table says nothing of the rest.
        found = [replace(each, included=False) for each in found]
    listed = {each.columns for each in found if each.metric == "ValoresPosiblesPorExtension" and each.state == READY}
    found = [each for each in found if each.allowed < 1 and not (each.metric == "Formato" and each.columns in listed)]
    found += from_profile.references(relations or (), options.entidades_relacion, entity)
    return proposal_of([each.row(entity, profile.meta["idioma"]) for each in found], options.max_sugerencias)


def _declared(evidence: Evidence, protection: Protection) -> list[Candidate]:
    # It imports sqlglot, which a call without SQL need not wait for.
    from lupa_dist.quality.proposing.from_constraints import declared

    return list(declared(evidence.constraints, evidence.rows, protection))


def _observed(
    profile: Perfil, past: Past | None, protection: Protection, options: ProposalOptions, required: set[str]
) -> Iterator[Candidate]:
    every, guard, most = plain(profile.columnas), options.conservar_lo_sano, options.max_valores_dominio
    names = Counter(column["columna"] for column in every)
    inner = tuple(c["columna"] + mark for c in every if c["tipo_declarado"] in _NESTED for mark in ".[{")
    columns = {
        name: column
        for column in every
        if names[name := column["columna"]] == 1 and name.strip() and not name.startswith(inner)
        if column["n_aplicables"] and column["n_faltantes"] is not None
    }
    for name, column in columns.items():
        facts = past and past.column(name)
        if name not in required:
            filled = past.by_load(past.filled(facts).astype(float)) if past and facts and past.daily else np.ones(0)
            yield from from_profile.completeness(column, profile, filled, guard)
        yield from from_profile.shape(column, profile)
        if from_values.is_listable(column, most):
            yield from from_values.listed(name, column["n_distintos"], past, protection)
        if guard:
            # Only the cells tell whether text reads in one way, and whether all of it does.
            if not is_unsure(as_read(facts)) if facts else not from_profile.is_text(column):
                yield from from_profile.typed(column)
            if past or "n_distintos" not in (column["metricas_estimadas"] or ()):
                yield from from_profile.uniqueness(column)
            yield from from_values.quantity(column, past, protection) if past else ()
    yield from from_profile.repeated_rows(list(columns.values()), profile, guard)
    for found in plain(profile.dependencias):
        pair = found["determinante"], found["dependiente"]
        if found["exacta"] and all(name in columns and from_values.is_listable(columns[name], most) for name in pair):
            yield from from_values.mapping(*pair, past, protection)
