"""From a profile's findings to the actions that could treat them. No row is read here."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from lupa_dist.cleanup import names
from lupa_dist.cleanup.actions import LAYOUT, Action, new_action
from lupa_dist.cleanup.code_names import may_be_code
from lupa_dist.cleanup.declared import markers_by_column
from lupa_dist.cleanup.learning import INHERITED
from lupa_dist.cleanup.plan import PlanLimpieza, default_parameters
from lupa_dist.cleanup.strategies import (
    COPIES,
    DECLARED,
    EXACT_COPIES,
    NEAR_COPIES,
    STRATEGIES,
    WORDS,
    family,
    parsed,
)
from lupa_dist.columns.declarations import declarations
from lupa_dist.columns.notation import Notation
from lupa_dist.messages import Text
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import plain, table
from lupa_dist.rows.unmasked_findings import key_of

Record = dict[str, Any]
Group = list[Action]

SURE_MARKERS = ("marcador",)
"""The `clases` that cannot be values among numbers, dates or times."""

_CASES = ("convertir_minusculas", "convertir_titulo", "convertir_mayusculas", "convertir_segun_diccionario")
_ALTERNATIVES = {
    "filas_duplicadas": EXACT_COPIES,
    "clave_no_unica": ("conservar_mas_completa",),
    "faltantes": ("marcar_filas_ausentes", "eliminar_filas_ausentes"),
    "espacios_sobrantes": ("recortar_espacios",),
    "entidades_html": ("decodificar_entidades_html",),
    "normalizacion_unicode": ("normalizar_unicode",),
    "separadores_en_campo": ("reemplazar_separadores",),
    "formato_fecha_ambiguo": ("desambiguar_fecha_en_origen",),
    "formatos_fecha_mixtos": ("convertir_fecha_confirmada",),
    "tipo_declarado_distinto": ("convertir_tipo",),
    "numero_como_texto": ("convertir_numero_regional",),
    "casi_duplicados_vocabulario": ("unificar_variantes",),
    "outliers": ("marcar_outliers", "winsorizar_outliers"),
    "mayusculas_inconsistentes": _CASES,
    "columnas_duplicadas": ("marcar_columnas_duplicadas", "eliminar_columna_duplicada"),
    "constante": ("eliminar_columna_constante",),
    "alta_cardinalidad": ("revisar_cardinalidad",),
    "ceros_no_permitidos": ("revisar_ceros",),
    "negativos_no_permitidos": ("revisar_negativos",),
    "nombres_columnas_problematicos": ("normalizar_nombres", "normalizar_nombres_snake_case"),
}
_BY_COUNT = {
    "faltantes_disfrazados": {
        "convertir_ausencias_textuales": "n_faltantes_disfrazados_textuales",
        "convertir_sentinelas_numericos": "n_faltantes_disfrazados_numericos",
    },
    "controles_invisibles": {
        "eliminar_controles_invisibles": "n_invisibles_eliminables",
        "normalizar_espacios_invisibles": "n_espacios_invisibles",
    },
}
"""Findings whose actions add up, each with the figure that counts its cells."""

_REMARKS = (
    *("faltantes", "faltantes_disfrazados", "filas_duplicadas", "columnas_duplicadas", "constante"),
    *("tipo_declarado_distinto", "nombres_columnas_problematicos", "separadores_en_campo"),
)
"""Findings that have their actions even when they are `ok`."""
_OWN_CONVERSION = ("formato_fecha_ambiguo", "formatos_fecha_mixtos", "numero_como_texto")
_CONVERTIBLE = ("entero", "doble", "logico", "fecha", "fecha-hora")
_MEASURED = ("entero", "doble", "fecha", "fecha-hora", "hora")
_INNER = {"estructura": ".", "lista": "[]", "mapa": "{"}
_DETERMINANTS = 3
_EXAMPLES = 2


def block(action: Action, reason: str, language: Any, **parameters: object) -> None:
    if action["estado"] == "lista":
        action |= {"estado": "bloqueada", "aplicar": False, "recomendada": False}
        action["justificacion"] = Text(f"limpieza.bloqueo.{reason}", **parameters).render(language)


def hold(action: Action, language: Any, *doubts: Text) -> None:
    """Leave an action for review, and say why."""
    if action["estado"] == "lista":
        action |= {"aplicar": False, "recomendada": False}
        action["justificacion"] += " " + Text("limpieza.con_dudas", motivos=list(doubts)).render(language)


def declared_in(profile: Perfil) -> dict[str, Any]:
    """The options with which the user told the profile how its text is written."""
    return dict((profile.meta.get("lectura") or {}).get("declarado") or {})


class Proposal:
    """`schema` is that of the data, if it was given, and `stored` has its notations."""

    def __init__(
        self, profile: Perfil, schema: list[tuple[str, str]] | None, support: int, stored: pa.Schema | None = None
    ) -> None:
        self.notations = {field.name: Notation.of(field) for field in stored or ()}
        self.declared = declared_in(profile) | ({} if stored is None else declarations(stored))
        self.profile, self.meta, self.support = profile, profile.meta, support
        self.language = self.meta["idioma"]
        columns: list[Record] = plain(profile.columnas)
        self.columns = {column["columna"]: column for column in reversed(columns)}
        self.schema = schema or list(_outermost(columns))
        self.with_data = schema is not None
        self.names = [name for name, _ in self.schema]
        if isinstance(markers := self.declared.get("valores_nulos"), Mapping):
            self.declared["valores_nulos"] = {name: markers[name] for name in markers if name in self.names}
        self.findings: list[Record] = [
            each | ({} if all(map(str.strip, each["columnas"][:1])) else {"columna": each["columnas"][0]})
            for each in plain(profile.hallazgos.drop(columns="trazabilidad"))
            if each["severidad"] != "ok" or each.get("explicado_por") or each["tipo_hallazgo"] in _REMARKS
        ]
        hidden = {column["columna"] for column in columns if column["dato_personal_protegido"]}
        unseen = self.meta.get("proteger_datos_personales", True)
        self.protected = [
            name for name in dict.fromkeys(self.names) if name in hidden or (unseen and name not in self.columns)
        ]

    def plan(self) -> PlanLimpieza:
        groups = self._declared() + [group for finding in self.findings for group in self._groups(finding)]
        groups += self._types({row["columna"] for group in groups for row in group if _is_about_type(row)})
        groups += self._dependencies()
        if near := self._near_copies():
            rivals = [group for group in groups if group[0]["estrategia"] in COPIES]
            groups = [group for group in groups if group not in rivals]
            groups.append([*(row for group in rivals for row in group), near])
        rows = []
        for number, group in enumerate(sorted(groups, key=self._place), 1):
            rows += [row | {"grupo": f"grupo-{number:04}"} for row in group]
        rows = [row | {"id_accion": f"accion-{number:04}"} for number, row in enumerate(rows, 1)]
        usual = plain(dict(ProfileOptions()))
        meta = {
            "nombre": self.meta["nombre"],
            "idioma": self.language,
            "clave": key_of(self.profile),
            "columnas_protegidas": self.protected,
            "proteger_datos_personales": self.meta.get("proteger_datos_personales", True),
            "esquema_parcial": not self.with_data and bool(self.meta.get("columnas") or self.meta.get("excluir")),
            "opciones": {name: self.meta[name] for name in INHERITED if self.meta.get(name, usual[name]) != usual[name]}
            | self.declared,
        }
        return PlanLimpieza(table(rows, LAYOUT), self.schema, meta)

    def _place(self, group: Group) -> tuple[int, int]:
        name = group[0]["columna"]
        return group[0]["orden"], self.names.index(name) if name in self.names else -1

    def _has(self, column: str | None, *types: str) -> bool:
        return any(each["columna"] == column and each["tipo_hallazgo"] in types for each in self.findings)

    def _declared(self) -> list[Group]:
        declared = self.declared.get("valores_nulos", ())
        return [
            [self._action(DECLARED, self._finding(name, "faltantes_disfrazados") | {"valores_nulos": markers}, name)]
            for name, markers in markers_by_column(declared, self.schema).items()
        ]

    def _near_copies(self) -> Action | None:
        """With the search that the profile made."""
        found = self.profile.duplicados_aproximados
        if found is None or not found.disponible or not found.alcance["n_pares_hallados"]:
            return None
        scope, asked = found.alcance, self.meta.get("duplicados_aproximados")
        inherited = {
            name: value for name in ("donde", "normalizar") if (value := self.meta.get(name)) not in (None, True)
        }
        settled = {name: scope[name] for name in ("columnas", "metodo", "umbral")}
        search: Record = inherited | (asked if isinstance(asked, dict) else {}) | settled | {"rechazados": []}
        finding: Record = {"tipo_hallazgo": "duplicados_aproximados", "severidad": "sospechoso", "evidencia": None}
        if (count := scope.get("n_grupos")) is not None:
            finding["n_afectados"] = surplus = scope["n_filas_en_grupos"] - count
            finding["evidencia"] = Text("duplicados.grupos", **scope, sobrantes=surplus).render(self.language)
        action = self._action(NEAR_COPIES, finding | {"busqueda": search})
        if any(self.names.count(name) > 1 for name in scope["columnas"]):
            block(action, "nombre_repetido", self.language)
        return action

    def _finding(self, name: str, kind: str | None) -> Record:
        """The column's finding of that type or, for an action that needs none, what stands for it."""
        found = (each for each in self.findings if (each["columna"], each["tipo_hallazgo"]) == (name, kind))
        return next(found, {"tipo_hallazgo": None, "evidencia": None}) | {"n_afectados": None}

    def _types(self, treated: set[str]) -> list[Group]:
        """In a format without types, each column gets the one that the profile read, with or without a finding."""
        return [
            [self._action("convertir_tipo", self._finding(name, None) | {"evidencia": self._examples(name)}, name)]
            for name, notation in self.notations.items()
            if notation.untyped and name not in treated
            if self.columns.get(name, {}).get("tipo_inferido") in _CONVERTIBLE
        ]

    def _examples(self, name: str) -> str | None:
        """Common values of a column that a conversion would read, as the profile masked them."""
        frequent, patterns = self.profile.frecuencias, plain(self.profile.patrones.get(name)) or ()
        values = frequent["valor"][frequent["columna"] == name].tolist()
        values += [value for pattern in patterns for value in pattern["ejemplos"]]
        if name in self.protected:
            return Protection().evidence("", self.language, name)
        is_flag = self.columns[name]["tipo_inferido"] == "logico"
        shown = [repr(value) for value in dict.fromkeys(values) if is_flag or any(map(str.isdigit, value))]
        return Text("limpieza.ejemplos", valores=shown[:_EXAMPLES]).render(self.language) if shown else None

    def _markers(self, action: Action, column: Record) -> list[Group]:
        """Only those that cannot be a value of the column start on."""
        kind, doubt = column["tipo_inferido"], "etiquetas"
        groups = []
        if kind in (*_MEASURED, "logico") and not self._may_be_code(column):
            groups, doubt = [[action | {"parametros": {"clases": list(SURE_MARKERS)}}]], "cantidad"
            action["parametros"] = {"clases": ["ausencia", "ausencia_o_codigo"]}
        hold(action, self.language, Text(f"limpieza.duda.{doubt}"))
        return [*groups, [action]]

    def _may_be_code(self, column: Record) -> bool:
        name, kind = column["columna"], column["tipo_inferido"]
        formats = [each["formato"] for each in plain(self.profile.formatos_fecha.get(name)) or ()]
        are_digits = kind in ("entero", "doble") or (kind == "fecha" and formats == ["%Y%m%d"])
        return are_digits and not self.notations.get(name, Notation()).numeric and may_be_code(name, kind)

    def _groups(self, finding: Record) -> list[Group]:
        kind, name = finding["tipo_hallazgo"], finding["columna"]
        column = self.columns.get(name, {})
        if kind in _BY_COUNT:
            counts = {strategy: column.get(figure) for strategy, figure in _BY_COUNT[kind].items()}
            actions = [self._action(each, finding) | {"n_afectadas": n} for each, n in counts.items() if n]
            return [g for a in actions for g in (self._markers(a, column) if a["estrategia"] == WORDS else [[a]])]
        if kind == "codificacion_rota":
            lost = finding["estado_reparacion"] == "no_se_pudo"
            return [[self._action("recuperar_codificacion_en_origen" if lost else "reparar_codificacion", finding)]]
        if kind == "tipo_declarado_distinto" and (
            self._has(name, *_OWN_CONVERSION) or column["tipo_inferido"] not in _CONVERTIBLE
        ):
            return []
        if kind == "casi_duplicados_vocabulario" and finding["unidad_conteo"] != "valor_distinto":
            return []  # Misspelt words are in no group of spellings.
        if kind not in _ALTERNATIVES or (kind == "clave_no_unica" and self._has(None, "filas_duplicadas")):
            return []
        return [[self._action(strategy, finding) for strategy in _ALTERNATIVES[kind]]]

    def _action(self, strategy: str, finding: Mapping[str, Any], name: str | None = None) -> Action:
        kind = family(strategy)
        name = None if STRATEGIES[kind].of_table else finding["columna"] if name is None else name
        action = new_action(strategy, name, self.language) | {
            "hallazgo": finding["tipo_hallazgo"],
            "id_hallazgo": finding.get("id_hallazgo"),
            "severidad_origen": finding.get("severidad"),
            "evidencia": finding["evidencia"],
            "n_afectadas": finding.get("n_afectados"),
            "unidad_conteo": finding.get("unidad_conteo", "fila"),
            "estado_reparacion": finding.get("estado_reparacion"),
        }
        given = default_parameters(strategy, name, self.names) | self._parameters(kind, name, finding)
        action["parametros"] = given
        named = [each for each in (name, given.get("determinante"), given.get("columna_duplicada")) if each is not None]
        if any(each not in self.names for each in named):
            block(action, "anidada", self.language)
        elif any(self.names.count(each) > 1 for each in named):
            block(action, "nombre_repetido", self.language)
        self._qualify(action, kind, self.columns.get(name, {}))
        if lacking := parsed(strategy, given, strategy).lacking():
            reason = "formatos" if lacking == "formatos" else "parametro"
            block(action, reason, self.language, parametro=lacking)
        return action

    def _qualify(self, action: Action, kind: str, column: Record) -> None:
        if kind.endswith("outliers"):
            # The finding counts only those that the tail cannot explain; the action takes all beyond the fences.
            action["n_afectadas"] = column.get("n_outliers")
        if kind == "desambiguar_fecha_en_origen":
            action["estado"] = "bloqueada"
        elif kind in COPIES[:2]:
            action["n_afectadas"] = self.profile.general["filas_duplicadas"]
        elif kind == "reparar_codificacion" and action["estado_reparacion"] != "reparado":
            action |= {"aplicar": False, "recomendada": False, "parametros": {"incluir_parciales": True}}
            action["justificacion"] += " " + Text("limpieza.parcial").render(self.language)
        elif kind == "winsorizar_outliers" and not (
            column["tipo_inferido"] in ("entero", "doble") and column["proporcion_tipo_inferido"] == 1
        ):
            block(action, "no_numerica", self.language)
        elif "tipo" in action["parametros"] and not self.with_data and not _lacks(action):
            block(action, "sin_datos", self.language)
        elif "tipo" in action["parametros"] and self._may_be_code(column):
            hold(action, self.language, Text("limpieza.duda.nombre"))
        elif action["parametros"].get("tipo") in ("entero", "doble") and "factor" in column["tipo_declarado"]:
            hold(action, self.language, Text("limpieza.duda.factor"))
        elif kind == "normalizar_nombres" and any(map(names.drops_symbol, self.names)):
            hold(action, self.language, Text("limpieza.duda.simbolos"))

    def _parameters(self, kind: str, name: str | None, finding: Mapping[str, Any]) -> dict[str, Any]:
        column = self.columns.get(name, {})
        if kind == DECLARED:
            return {"valores_nulos": finding["valores_nulos"]}
        if kind == NEAR_COPIES:
            return dict(finding["busqueda"])
        if kind == "conservar_mas_completa":
            return {"clave": key_of(self.profile)}
        if kind.endswith(("columnas_duplicadas", "columna_duplicada")):
            return {"columna_duplicada": finding["columnas"][1]}
        if kind.endswith(("filas_ausentes", "dependencia_funcional")):
            rule = (self.meta.get("aplicabilidad") or {}).get(name)
            support = {"soporte_minimo": self.support} if kind.endswith("funcional") else {}
            return support | ({} if rule is None else {"aplicabilidad": rule})
        if kind not in ("convertir_fecha_confirmada", "convertir_tipo", "convertir_numero_regional"):
            return {}
        target = column["tipo_inferido"]
        if kind == "convertir_numero_regional" and (target != "entero" or column["numero_texto_unidad"]):
            target = "doble"
        if target.startswith("fecha"):
            formats = plain(self.profile.formatos_fecha.get(name or "")) or []
            sure = all(each["estado"] == "confirmado" for each in formats)
            return {"tipo": target, "formatos": [each["formato"] for each in formats] if sure else []}
        return {"tipo": target}

    def _dependencies(self) -> list[Group]:
        """For each column, its few best determinants are alternatives."""
        groups: dict[tuple[str, str], Group] = {}

        def offer(kind: str, determinant: str, dependent: str, finding: Mapping[str, Any]) -> None:
            group, strategy = groups.setdefault((kind, dependent), []), f"{kind}__{determinant}"
            if len(group) < _DETERMINANTS and all(each["estrategia"] != strategy for each in group):
                group.append(self._action(strategy, finding, dependent))

        for finding in self.findings:
            if finding["tipo_hallazgo"] == "violacion_dependencia" and len(finding["columnas"]) == 2:
                offer("corregir_dependencia_funcional", finding["columnas"][0], finding["columnas"][1], finding)
        for each in plain(self.profile.dependencias):
            name = each["dependiente"]
            found = {"tipo_hallazgo": "dependencia_funcional", "evidencia": each["evidencia"]}
            gaps = self.columns[name]["n_faltantes_totales"] and name not in self.meta.get("columnas_opcionales", ())
            if not each["exacta"]:
                found["n_afectados"] = each["n_violaciones"]
                if ("corregir_dependencia_funcional", name) in groups:
                    offer("corregir_dependencia_funcional", each["determinante"], name, found)
            elif gaps and self.with_data:
                offer("imputar_dependencia_funcional", each["determinante"], name, found)
        return list(groups.values())


def lines_of_code(profile: Perfil) -> dict[str, str]:
    """By `id_hallazgo`, the line of Python that treats each finding that has an action. The safe actions run too."""
    proposal = Proposal(profile, list(_outermost(plain(profile.columnas))), support=2)
    lines = {}
    for row in reversed(proposal.plan().records()):
        if row["estado"] == "lista" and row["id_hallazgo"]:
            plan = f'ld.planificar_limpieza(perfil, datos).activar(hallazgo="{row["id_hallazgo"]}")'
            removes = ", permitir_eliminacion=True" * (STRATEGIES[family(row["estrategia"])].risk == "removes")
            lines[row["id_hallazgo"]] = f"limpios = ld.aplicar({plan}, datos{removes}).datos"
    return lines


def _is_about_type(action: Action) -> bool:
    return "tipo" in action["parametros"] or action["estrategia"] == "desambiguar_fecha_en_origen"


def _lacks(action: Action) -> bool:
    return bool(parsed(action["estrategia"], action["parametros"], action["estrategia"]).lacking())


def _outermost(columns: list[Record]) -> Iterator[tuple[str, str]]:
    """A profile lists what a nested column holds right after it."""
    inside: str | None = None
    for column in columns:
        name, kind = column["columna"], column["tipo_declarado"]
        if inside is None or not name.startswith(inside):
            inside = name + _INNER[kind] if kind in _INNER else None
            yield name, kind
