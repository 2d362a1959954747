"""Judging the nulls of each group by those of the other groups."""

from __future__ import annotations

from functools import cache

import numpy as np

from lupa_dist.messages import Text
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profiling.group_profiler import Result
from lupa_dist.profiling.metric_bands import share_limit


def judge_nulls(results: list[Result], options: ProfileOptions) -> None:
    """Raise each `faltantes` finding that sets its group apart. An empty column that does not has no finding."""
    counts: dict[str, dict[int, tuple[int, int]]] = {}
    for place, result in enumerate(results):
        for name, missing, applicable in result["nulos"]:
            counts.setdefault(name, {})[place] = (missing, applicable)
    tests = sum(map(len, counts.values()))
    by_threshold = (options.umbral_faltantes_sospechoso, options.umbral_faltantes_error) != (None, None)
    odd = {name: _apart(groups, tests) for name, groups in counts.items()}
    for place, result in enumerate(results):
        kept = []
        for finding in result["hallazgos"]:
            name, is_nulls = finding["columna"], finding["tipo_hallazgo"] == "faltantes"
            is_empty = is_nulls and name in result["vacias"]
            shares = odd.get(name, {}).get(place) if is_nulls and finding["severidad"] == "ok" else None
            if shares and (is_empty or not by_threshold):
                told = Text("grupos.faltantes", parte=shares[0], resto=shares[1]).render(options.idioma)
                kept.append(finding | {"severidad": "sospechoso", "descripcion": told})
            elif not is_empty:
                kept.append(finding)
        result["hallazgos"] = kept


def _apart(groups: dict[int, tuple[int, int]], tests: int) -> dict[int, tuple[float, float]]:
    """The groups with too many nulls, each with its share of them and that of the usual groups."""
    missing, sizes = np.array(list(groups.values()), float).T
    shares, places = missing / sizes, list(groups)
    # Up to a third may stand apart. A column that is empty in more applies to some groups alone.
    usual = shares <= np.sort(shares)[::-1][min(max(1, len(shares) // 3), len(shares) - 1)]
    limit = cache(lambda size: share_limit(shares[usual], sizes[usual], int(size), tests))
    rest = float(missing[usual].sum() / sizes[usual].sum())
    odd = (at for at in np.flatnonzero(~usual) if shares[at] > limit(sizes.max()) and shares[at] > limit(sizes[at]))
    return {places[at]: (float(shares[at]), rest) for at in odd}
