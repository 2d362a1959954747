"""The AGESIC catalogue of metrics, and how each entry is measured here."""

from __future__ import annotations

import pandas as pd

from lupa_dist.messages import Language
from lupa_dist.quality.frameworks import built_in, package_data
from lupa_dist.quality.words import say

_STATES = {"agregacion": "via_agregacion", "motor_pendiente": "pendiente", "decision_alcance": "fuera_de_alcance"}


def agesic_catalogue(language: Language) -> pd.DataFrame:
    entries = package_data("agesic")
    listed = [(*pair, *entry) for pair in built_in("agesic").pairs for entry in entries[pair[1]]]
    rows = []
    for number, (dimension, factor, name, reason, *how) in enumerate(listed, start=1):
        metric = how[0] if how else None
        group = "metricas_referencial" if factor in ("Correctitud semántica", "Cobertura") else "metricas_nucleo"
        call = metric and f'{group}()["{metric}"]'
        if reason == "agregacion":
            call = f'agregar(funcion="{how[1] if len(how) > 1 else "ratio"}"): {call}'
        meaning = say(f"metrica.{metric}" if metric else f"catalogo.{number}", language)
        rows.append(
            {
                "numero": number,
                "dimension": dimension,
                "factor": factor,
                "metrica_agesic": name,
                "clase_catalogo": "agregada" if reason == "agregacion" else "especifica" if "(" in name else "generica",
                "estado": _STATES.get(reason, "implementada"),
                "motivo": reason,
                "metrica_lupa": metric,
                "implementacion": call,
                "observacion": f"{meaning} {say(f'catalogo.{reason}', language)}",
            }
        )
    return pd.DataFrame(rows)
