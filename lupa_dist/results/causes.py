"""A profile in short: its verdict, and its findings grouped by cause in the order in which to mend them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from lupa_dist.messages import Language, Text
from lupa_dist.results.draft import SEVERITIES, Severity
from lupa_dist.results.profile import Perfil
from lupa_dist.results.tables import plain
from lupa_dist.results.titles import title

Record = dict[str, Any]
Verdict = Literal["error", "sospechoso", "ok", "incompleto", "vacia"]

_BY_HARM = (
    # Data was lost or misread.
    "filas_irregulares filas_absorbidas lineas_ilegibles campos_no_leidos archivo_vacio encabezados_distintos "
    "comillas_sueltas codificacion_invalida codificacion_dudosa encabezado_corto celdas_desplazadas",
    # Some rows should not be there, so counts, sums and joins are wrong.
    "clave_no_unica clave_con_ausentes encabezado_entre_datos filas_de_totales filas_duplicadas filas_de_marcadores "
    "casi_clave duplicados_exactos_columnas duplicados_exactos_normalizados duplicados_aproximados",
    # Some values are wrong, and pass for right.
    "ceros_no_permitidos negativos_no_permitidos valor_fuera_de_aplicabilidad faltantes_disfrazados fecha_de_relleno "
    "posible_centinela_numerico unidades_mixtas monedas_mixtas formatos_fecha_mixtos formato_fecha_ambiguo "
    "codificacion_rota fecha_nacimiento_fuera_rango fecha_fallecimiento_fuera_rango valores_no_finitos "
    "relacion_aritmetica_columnas violacion_dependencia tipo_declarado_distinto geometria_invalida "
    "coordenada_fuera_dominio",
    # One value is written in several ways, which splits groups.
    "casi_duplicados_vocabulario mayusculas_inconsistentes espacios_sobrantes controles_invisibles "
    "normalizacion_unicode entidades_html",
    # Some values are unusual, and may be right.
    "outliers patron_raro relacion_orden_columnas celdas_multivaluadas faltantes_deducibles valor_concentrado",
)
_HARM = {kind: rank for rank, kinds in enumerate(_BY_HARM) for kind in kinds.split()}
"""Other types come last: an owner can see an empty column, or a number kept as text, unaided."""


def share(finding: Record) -> float | None:
    """The affected part of what was evaluated."""
    affected, evaluated = finding["n_afectados"], finding["n_evaluados"]
    return affected / evaluated if affected is not None and evaluated else None


@dataclass(frozen=True)
class Cause:
    """The findings of one type, as records of `Perfil.hallazgos`."""

    findings: list[Record]
    """The most severe first, and then the most widespread."""
    explained: list[Record]
    """The findings that these account for; `explicado_por` says which."""

    @property
    def kind(self) -> str:
        return str(self.findings[0]["tipo_hallazgo"])

    @property
    def severity(self) -> Severity:
        severity: Severity = self.findings[0]["severidad"]
        return severity

    @property
    def columns(self) -> list[str]:
        """Empty if it is about the whole table."""
        return list(dict.fromkeys(name for finding in self.findings for name in finding["columnas"]))

    def title(self, language: Language) -> str:
        return title("hallazgo", self.kind, language)


@dataclass(frozen=True)
class Summary:
    """Each finding is in one cause of one list, and each record of `cobertura_diagnosticos` in one list."""

    verdict: Verdict
    causes: list[Cause]
    """Errors and suspicions, by severity, then by the harm that their type does, then by how widespread they are."""
    accepted: list[Cause]
    """What `aceptados` covers."""
    remarks: list[Cause]
    failed: list[Record]
    """Checks that crashed. Always show them."""
    not_run: list[Record]
    """Checks that apply, and were skipped or cut short."""
    not_applicable: list[Record]

    def sentence(self, language: Language) -> str:
        """The verdict. It counts causes, not findings."""
        errors = sum(cause.severity == "error" for cause in self.causes)
        suspicions = len(self.causes) - errors
        key: str = self.verdict
        if key == "error" and suspicions:
            key = "error_y_sospechoso"
        elif key == "ok" and self.accepted:
            key = "aceptado"
        return Text(f"veredicto.{key}", errores=errors, sospechosos=suspicions).render(language)


def summarise(profile: Perfil) -> Summary:
    findings, gaps = plain(profile.hallazgos), plain(profile.cobertura_diagnosticos)
    identifiers = {finding["id_hallazgo"] for finding in findings}
    effects, listed = defaultdict(list), defaultdict(list)
    for finding in findings:
        if finding["severidad"] == "ok" and finding.get("explicado_por") in identifiers:
            effects[finding["explicado_por"]].append(finding)
        elif finding["severidad"] == "ok":
            listed["remarks"].append(finding)
        else:
            listed["accepted" if finding.get("aceptado") else "causes"].append(finding)
    causes, accepted, remarks = (_grouped(listed[name], effects) for name in ("causes", "accepted", "remarks"))
    failed = [gap for gap in gaps if gap["estado"] == "fallo"]
    not_run = [gap for gap in gaps if gap["estado"] not in ("fallo", "no_aplica")]
    not_applicable = [gap for gap in gaps if gap["estado"] == "no_aplica"]
    verdict: Verdict = "incompleto" if failed or profile.meta["diagnosticos"] is not True else "ok"
    if not profile.general["filas"]:
        verdict = "vacia"
    elif causes:
        verdict = causes[0].severity
    return Summary(verdict, causes, accepted, remarks, failed, not_run, not_applicable)


def _grouped(findings: Iterable[Record], effects: dict[str, list[Record]]) -> list[Cause]:
    by_kind = defaultdict(list)
    for finding in sorted(findings, key=lambda each: (-SEVERITIES.index(each["severidad"]), -(share(each) or 0))):
        by_kind[finding["tipo_hallazgo"]].append(finding)
    causes = (
        Cause(alike, [effect for each in alike for effect in effects.get(each["id_hallazgo"], ())])
        for alike in by_kind.values()
    )
    return sorted(causes, key=_rank)


def _rank(cause: Cause) -> tuple[int, int, float, str]:
    spread = sum(share(finding) or 0 for finding in cause.findings)
    return -SEVERITIES.index(cause.severity), _HARM.get(cause.kind, len(_BY_HARM)), -spread, cause.kind
