"""An action of a plan: its fields, and their values before anyone has decided."""

from __future__ import annotations

from typing import Any

from lupa_dist.cleanup.strategies import DO_NOTHING, STRATEGIES, family
from lupa_dist.messages import Text
from lupa_dist.results.tables import layout

LAYOUT = layout(
    "id_accion columna hallazgo grupo decision_grupo recomendacion_grupo estrategia recomendada:flag "
    "severidad_origen evidencia justificacion n_afectadas:count unidad_conteo reversible:flag destructiva:flag "
    "estado estado_reparacion aplicar:flag orden:count parametros id_hallazgo"
)

Action = dict[str, Any]


def new_action(name: str, column: str | None, language: Any) -> Action:
    """An action as the catalogue has it."""
    kind = family(name)
    strategy = STRATEGIES[kind]
    return dict.fromkeys(LAYOUT) | {
        "columna": column,
        "estrategia": name,
        "recomendada": strategy.default in ("on", "recommended"),
        "justificacion": Text(f"limpieza.accion.{kind}").render(language),
        "reversible": strategy.risk == "reversible",
        "destructiva": strategy.destructive,
        "estado": "informativa" if strategy.default == "advice" else "lista",
        "aplicar": strategy.default == "on",
        "orden": strategy.order,
        "parametros": {},
    }


def recommend(rows: list[Action]) -> None:
    """Give each group its recommendation, and the decision that follows from what is on."""
    advised = {row["grupo"]: row for row in rows if row["recomendada"]}
    for row in rows:
        if best := advised.get(row["grupo"]):
            decision = "recomendada" if best["aplicar"] else "pendiente"
            row |= {"recomendacion_grupo": best["estrategia"], "decision_grupo": decision}
        elif row["hallazgo"] == "constante":
            row |= {"recomendacion_grupo": DO_NOTHING, "decision_grupo": "recomendada"}
        else:
            row["decision_grupo"] = "pendiente"
