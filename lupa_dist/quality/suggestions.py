"""The table of suggestions, and the model that its included rows make."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from lupa_dist.errors import AvisoLupa, ErrorOpcion
from lupa_dist.profile.scoped_table import TablaConAlcance
from lupa_dist.quality.builtin import generic_metrics
from lupa_dist.quality.measurement import Record, records
from lupa_dist.quality.metrics import Modelo
from lupa_dist.quality.rules import NO_DEFECT, PerfilEvaluacion, summary_rule
from lupa_dist.quality.short_model import model_of_rules
from lupa_dist.quality.short_rules import ERROR, WARNING
from lupa_dist.quality.words import one_of
from lupa_dist.results.tables import layout, table
from lupa_dist.tags import stored_as

READY, NEEDS_DATA, NEEDS_PROTECTED, NEEDS_SQL = "lista", "requiere_datos", "requiere_valores_protegidos", "requiere_sql"
LAYOUT = layout(
    "id_sugerencia prioridad incluir:flag metrica entidad atributos origen justificacion estado configuracion "
    "entidades_ligadas atributos_ligados referencial condicion severidad nombre"
)

_PRIORITIES = ("alta", "media", "baja")
_OPTIONAL = {"condicion", "severidad", "nombre"}
_OF_DEFECTS = ("AtributoDuplicado", "ConjuntoAtributosDuplicado")
_ONLY_SHORT = ("Agregado", "Tipo")
_SHORT = {
    "Tipo": ("tipo", {"tipo"}),
    "NoNulo": ("no_nulo", {"aplicable", "valores_nulos"}),
    "AtributoDuplicado": ("unico", set()),
    "ConjuntoAtributosDuplicado": ("unico", set()),
    "ReglaIntegridadInterEntidad": ("referencia", set()),
    "ValoresPosiblesPorExtension": ("valores", {"valores"}),
    "ValoresPosiblesPorComprension": ("rango", {"minimo", "maximo"}),
    "Formato": ("patron", {"expresion_regular"}),
    "ReglaIntegridadIntraEntidad": ("sql", {"regla"}),
    "Agregado": ("agregado", {"condicion"}),
}
"""By metric, its kind of short rule, and the properties that this can say."""


@stored_as("PropuestaModelo")
@dataclass(repr=False, eq=False)
class PropuestaModelo(TablaConAlcance):
    """Suggested rules. Edit `incluir`, `severidad`, `configuracion` and `condicion` for `modelo_desde_propuesta`."""

    def __setitem__(self, column: str, values: Any) -> None:
        self.tabla[column] = values

    @property
    def total_sugerencias(self) -> int:
        return int(self.alcance["total_sugerencias"])

    @property
    def truncado(self) -> bool:
        return bool(self.alcance["truncado"])


def condition_of(metric: str, tolerance: float) -> str:
    return f"resultado <= {tolerance:g}" if metric in _OF_DEFECTS else f"resultado >= {1 - tolerance:g}"


def proposal_of(rows: Sequence[Record], limit: int | None) -> PropuestaModelo:
    """Errors come first. Rows of one metric keep the order of the table's columns."""
    ranked = sorted(rows, key=lambda row: (_PRIORITIES.index(row["prioridad"]), [*_SHORT].index(row["metrica"])))
    kept = [row | {"id_sugerencia": f"sugerencia-{number:04d}"} for number, row in enumerate(ranked[:limit], start=1)]
    return PropuestaModelo(table(kept, LAYOUT), {"total_sugerencias": len(rows), "truncado": len(kept) < len(rows)})


def rows_of(proposal: Any) -> list[Record]:
    frame = getattr(proposal, "tabla", proposal)
    if not set(LAYOUT) - _OPTIONAL <= set(getattr(frame, "columns", ())):
        raise ErrorOpcion("Option 'propuesta': give the result of proponer_modelo, with all its columns.")
    scalars = records(frame.drop(columns=["configuracion", "entidades_ligadas", "atributos_ligados"]))
    return [whole | row for whole, row in zip(frame.to_dict("records"), scalars, strict=True)]


def short_rule(row: Record) -> Record | None:
    """The row as a short rule; None if it was edited into something that only a metric can say."""
    kind, known = _SHORT.get(row["metrica"], ("", set()))
    given, columns, tolerance = row["configuracion"], list(row["atributos_ligados"]), _tolerance(row)
    is_plain = set(given) <= known and not any(map(callable, given.values())) and row.get("referencial") is None
    if not kind or not is_plain or tolerance is None or (not given and kind not in ("no_nulo", "unico", "referencia")):
        return None
    argument = next(iter(given.values()), None)
    if kind == "no_nulo":
        rule = {kind: columns, "donde": given.get("aplicable"), "valores_nulos": given.get("valores_nulos")}
    elif kind == "unico":
        rule = {kind: columns} if len(columns) == 1 else {kind: [columns], "nulos_iguales": True}
    elif kind == "referencia":
        half = len(columns) // 2
        rule = {kind: columns[half:], "en": row["entidades_ligadas"][0], "columnas": columns[:half]}
    elif kind == "rango":
        rule = {kind: {columns[0]: [given.get("minimo"), given.get("maximo")]}}
    elif kind == "patron":
        # A metric's expression matches anywhere, and a short rule's the whole value.
        is_anchored = re.fullmatch(r"\^[^|]*\$", str(argument))
        rule = {kind: {columns[0]: argument if is_anchored else f"(?s:.*)(?:{argument})(?s:.*)"}}
    else:
        rule = {kind: argument if kind in ("sql", "agregado") else {columns[0]: argument}}
    severity = None if row.get("severidad") == ERROR else row.get("severidad")
    rule |= {"tolerancia": f"{(100 * tolerance).normalize():f}%" if tolerance else None, "severidad": severity}
    return {key: value for key, value in rule.items() if value is not None}


def _tolerance(row: Record) -> Decimal | None:
    sign = "<=" if row["metrica"] in _OF_DEFECTS else ">="
    condition = row.get("condicion") or condition_of(row["metrica"], 0)
    found = isinstance(condition, str) and re.fullmatch(rf"\s*resultado\s*{sign}\s*(\d*\.?\d+)\s*", condition)
    share = (Decimal(found[1]) if sign == "<=" else 1 - Decimal(found[1])) if found else None
    return share if share is not None and 0 <= share < 1 else None


def model_of(rows: Sequence[Record], *, by_id: bool = False) -> Modelo:
    """A model of short rules, where all rows are such and about one table. With `by_id`, a rule has its row's id."""
    if not rows:
        raise ErrorOpcion("No suggestion is included. Set 'incluir' to True in those that you want.")
    for row in rows:
        if row["estado"] != READY:
            raise ErrorOpcion(
                f"{row['id_sugerencia']} is {row['estado']!r}. Complete it and mark it 'lista', or leave it out."
            )
    pairs = [(row, rule) for row in rows if (rule := short_rule(row))]
    entities = {row["entidades_ligadas"][-1] for row in rows}
    if len(pairs) < len(rows) or len(entities) > 1:
        return _model_of_metrics(rows)
    rules = [rule | {"nombre": row["id_sugerencia"]} for row, rule in pairs] if by_id else _grouped(pairs)
    return model_of_rules(rules, "propuesta", entities.pop())


def _grouped(pairs: Sequence[tuple[Record, Record]]) -> list[Record]:
    """Rules that differ only in their column share one mapping."""
    groups: dict[Any, list[tuple[Record, Record]]] = {}
    for number, (row, rule) in enumerate(pairs):
        kind, *others = rule
        is_joined = kind in ("no_nulo", "unico", "tipo", "rango")
        key = repr([kind, row.get("nombre"), [(name, rule[name]) for name in others]]) if is_joined else number
        groups.setdefault(key, []).append((row, rule))
    joined = []
    for members in groups.values():
        (row, rule), kind = members[0], next(iter(members[0][1]))
        parts, name = [each[kind] for _, each in members], row.get("nombre")
        if len(parts) > 1 and isinstance(parts[0], Mapping):
            rule = rule | {kind: {column: each for part in parts for column, each in part.items()}}
        elif len(parts) > 1:
            rule = rule | {kind: [column for part in parts for column in part]}
        elif name and 1 <= len(row["atributos_ligados"]) <= 2 and not row["origen"].startswith("restriccion"):
            name = f"{name}({', '.join(row['atributos_ligados'])})"
        joined.append(rule | ({"nombre": name} if name else {}))
    return joined


def _model_of_metrics(rows: Sequence[Record]) -> Modelo:
    """The rows as instances, with their conditions as its rules."""
    kept = [row for row in rows if row["metrica"] not in _ONLY_SHORT]
    if len(kept) < len(rows) or any(row.get("severidad") == WARNING for row in kept):
        warnings.warn(
            "Some suggestion is no short rule, or is about another table, so this is a model of metrics: "
            "its warnings count as errors, and it leaves out the suggestions of 'Agregado' and 'Tipo'.",
            AvisoLupa,
            stacklevel=4,
        )
    generic, instances, rules = generic_metrics(), [], []
    for row in kept:
        metric = generic[one_of(row["metrica"], generic, "metrica")]
        specific = metric(f"{metric.nombre}Propuesto", **row["configuracion"])
        tables, name = row["entidades_ligadas"], row["id_sugerencia"]
        instances.append(specific(tables, row["atributos_ligados"], name, None, row.get("referencial")))
        rules.append(summary_rule(name, row.get("condicion") or NO_DEFECT[metric.orientacion]))
    return Modelo(tuple(instances), perfil=PerfilEvaluacion("propuesta", tuple(rules)))
