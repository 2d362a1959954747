"""A proposal for a table on its engine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lupa_dist.backends.call import Call
from lupa_dist.engine.commits import Constraints
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.proposing.proposer import Evidence, ProposalOptions, propose
from lupa_dist.quality.suggestions import PropuestaModelo
from lupa_dist.results.profile import Perfil


def proposal_for(
    profile: Perfil, data: Any, call: Call, options: ProposalOptions, relations: Sequence[Record] | None = None
) -> PropuestaModelo:
    if data is None:
        return propose(profile, None, options, relations)
    table = call.open(data)
    log = call.delta_log(data, table)
    with call.progress(profile.meta["idioma"]) as progress:
        evidence = Evidence.read(profile, table, log.constraints() if log else Constraints(), progress)
        return propose(profile, evidence, options, relations)
