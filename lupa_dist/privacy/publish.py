"""From draft to profile. Masking happens here and nowhere else, and nothing else makes a `Perfil` from data."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from lupa_dist.columns import Field
from lupa_dist.columns.display import number_text
from lupa_dist.messages import PROTECTED_EVIDENCE, PROTECTED_KEY, PROTECTED_VALUE, Language, Text
from lupa_dist.privacy.folders import without_folder_values
from lupa_dist.results.draft import SEVERITIES, Attachment, ColumnDraft, Draft, Figures, Finding, NotRun
from lupa_dist.results.figures import METRICS, NOT_APPLICABLE, Figure
from lupa_dist.results.profile import LAYOUTS, Perfil
from lupa_dist.results.tables import table

_HIDDEN = Text("motivo.protegido")
_UNTRACED_UNITS = ("columna", "formato")


def publish(draft: Draft, language: Language) -> Perfil:
    return _Publisher(draft, language).profile()


class _Publisher:
    def __init__(self, draft: Draft, language: Language) -> None:
        self.draft = draft
        self.language = language
        self.columns = {column.field.plain(): column for column in draft.columns}
        self.protected = frozenset(
            form for column in draft.columns if column.protected for form in (column.field, column.field.plain())
        )

    def profile(self) -> Perfil:
        draft = self.draft
        for extra in self._outcomes(Figures):
            self.columns[extra.field.plain()].figures.update(extra.figures)
        figures = [self._figures(column) for column in draft.columns]
        findings = sorted(self._outcomes(Finding), key=lambda finding: -SEVERITIES.index(finding.severity))
        records: dict[str, Iterable[dict[str, Any]]] = {
            "columnas": map(self._column, draft.columns, figures, range(len(figures))),
            "metricas": (row for place, each in enumerate(figures) for row in self._metrics(place, each)),
            "hallazgos": map(self._finding, findings),
            "cobertura_diagnosticos": map(self._not_run, self._outcomes(NotRun)),
            "datos_personales": self._personal(),
            "frecuencias": self._of_columns("frequencies"),
            "histogramas": self._of_columns("histogram"),
        }
        parts: dict[str, Any] = {name: table(rows, LAYOUTS[name]) for name, rows in records.items()}
        parts["patrones"] = {
            column.label: table(self._patterns(column), LAYOUTS["patrones"])
            for column in draft.columns
            if column.patterns is not None
        }
        parts["formatos_fecha"] = {
            column.label: table(column.date_formats, LAYOUTS["formatos_fecha"])
            for column in draft.columns
            if column.date_formats is not None
        }
        meta = self._without_predicates(draft.meta)
        attributes = {field.name for field in dataclasses.fields(Perfil)}
        for attachment in self._outcomes(Attachment):
            built = attachment.build(self.protected, self.language)
            (parts if attachment.name in attributes else meta)[attachment.name] = built
        profile = Perfil(general=draft.general, meta=meta, **parts)
        if not meta.get("proteger_datos_personales", True):
            return profile
        return without_folder_values(profile, {field.name for field in self.protected})

    def _outcomes(self, kind: type) -> list[Any]:
        return [outcome for outcome in self.draft.outcomes if isinstance(outcome, kind)]

    def _hides(self, fields: tuple[Field, ...]) -> bool:
        """What tells of no column in particular, or of one that was not profiled, may tell of any."""
        if any(field.plain() not in self.columns for field in fields):
            return True
        return any(field in self.protected for field in fields) if fields else bool(self.protected)

    def _figures(self, column: ColumnDraft) -> dict[str, Figure]:
        figures = {}
        for name, metric in METRICS.items():
            figure = column.figures.get(name, NOT_APPLICABLE)
            if figure.value is not None and column.protected and metric.reveals:
                shown = PROTECTED_VALUE if metric.kind == "text" else None
                figure = Figure(shown, "no_disponible", reason=_HIDDEN, text=PROTECTED_VALUE)
            elif figure.value is not None and column.protected and name == "bbox_alcance":
                figure = Figure("no_publicado_por_geometria_protegida")
            elif isinstance(figure.value, Text):
                figure = dataclasses.replace(figure, value=figure.value.render(self.language, masked=column.protected))
            if figure.status == "calculado" and self.draft.universe == "muestra":
                figure = dataclasses.replace(figure, status="observado_muestra")
            figures[name] = figure
        return figures

    def _column(self, column: ColumnDraft, figures: dict[str, Figure], place: int) -> dict[str, Any]:
        estimated = [name for name, figure in figures.items() if figure.status == "estimado"]
        values = {name: figure.value for name, figure in figures.items()}
        return {"columna": column.field.name, **values, "metricas_estimadas": estimated, "posicion": place}

    def _metrics(self, place: int, figures: dict[str, Figure]) -> Iterator[dict[str, Any]]:
        column = self.draft.columns[place]
        for name, figure in figures.items():
            value = figure.value
            low, high = figure.bounds or (None, None)
            yield {
                "columna": column.field.name,
                "metrica": name,
                "valor": figure.number if value is None or isinstance(value, str) else float(value),
                "valor_texto": figure.text or _as_text(value),
                "estado": figure.status,
                "metodo": figure.method or (None if value is None or figure.reason is _HIDDEN else "exacto"),
                "error_esperado": figure.error,
                "limite_inferior": low,
                "limite_superior": high,
                "universo": self.draft.universe,
                "motivo": figure.reason and figure.reason.render(self.language, masked=column.protected),
                "posicion": place,
            }

    def _finding(self, finding: Finding) -> dict[str, Any]:
        names = [field.name for field in finding.fields]
        shown = ",".join(names[:1] if finding.filed_under_first else names) if names else None
        share = (finding.affected or 0) / finding.evaluated if finding.evaluated else 0.0
        given = {"columna": shown, "n": finding.affected, "total": finding.evaluated, "proporcion": share}
        hidden = self._hides(finding.fields)
        prose = {
            part: Text(f"{finding.message or finding.type}.{part}", **{**given, **finding.parameters}).render(
                self.language, masked=hidden
            )
            for part in ("descripcion", "evidencia", "sugerencia")
        }
        if hidden and finding.fields:
            prose["evidencia"] = PROTECTED_EVIDENCE
        labels = [self.columns[f.plain()].label if f.plain() in self.columns else f.name for f in finding.fields]
        measured = "observado_muestra" if self.draft.universe == "muestra" else "calculado"
        return {
            "id_hallazgo": finding_id(finding.type, labels, finding.rule),
            "columna": shown,
            "tipo_hallazgo": finding.type,
            "severidad": finding.severity,
            **prose,
            "n_evaluados": finding.evaluated,
            "n_afectados": finding.affected,
            "unidad_conteo": finding.unit,
            "estado": "estimado" if finding.estimated else measured,
            "estado_reparacion": finding.repair_state,
            "trazabilidad": self._trace(finding),
            "columnas": names,
        }

    def _trace(self, finding: Finding) -> dict[str, Any]:
        trace = finding.trace
        applies = finding.rows is not None or (finding.unit not in _UNTRACED_UNITS and finding.affected != 0)
        keys, hidden_keys = [], False
        if trace and trace.keys is not None:
            hidden = [field for field in trace.keys if self._hides((field,))]
            cells = {f.name: [PROTECTED_KEY] * len(v) if f in hidden else v for f, v in trace.keys.items()}
            keys = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
            hidden_keys = bool(hidden)
        positions = (trace and trace.positions) or []
        locator = "ninguno"
        if trace and (trace.keys is not None or trace.positions is not None):
            locator = "indice_fila" if trace.keys is None else "clave_declarada"
        total = trace.total if trace else finding.affected if finding.unit == "fila" else None
        shown = max(len(keys), len(positions))
        truncated = locator != "ninguno" and shown < (total or 0)
        state = "truncada" if truncated else "disponible"
        return {
            "estado": "no_aplica" if not applies else "no_disponible" if locator == "ninguno" else state,
            "localizador": locator,
            "indices_fila": positions,
            "filas_archivo": [{"archivo": file, "fila": row} for file, row in (trace and trace.in_files) or []],
            "claves": keys,
            "claves_protegidas": hidden_keys,
            "total": total if applies else None,
            "mostrados": shown,
            "truncado": truncated,
            "limite": self.draft.trace_limit,
            "alcance": finding.trace_scope if applies else "no_aplica",
        }

    def _not_run(self, gap: NotRun) -> dict[str, Any]:
        hidden = self._hides(gap.fields)
        return {
            "diagnostico": gap.diagnostic,
            "columna": ",".join(field.name for field in gap.fields) if gap.fields else None,
            "estado": gap.status,
            "motivo": gap.reason.render(self.language, masked=hidden),
            "como_resolverlo": gap.remedy.render(self.language, masked=hidden),
            "dependencia": gap.library,
        }

    def _personal(self) -> Iterator[dict[str, Any]]:
        for column in self.draft.columns:
            if personal := column.personal:
                yield {
                    "columna": column.field.name,
                    "tipo": personal.kind,
                    "proporcion_compatible": personal.share,
                    "fundamento": personal.basis.render(self.language, masked=True),
                    "poder_discriminante": personal.power,
                    "proteger": personal.protect,
                }

    def _of_columns(self, part: str) -> Iterator[dict[str, Any]]:
        for place, column in enumerate(self.draft.columns):
            if column.protected and part == "histogram":
                continue
            for row in getattr(column, part):
                hidden = {"valor": PROTECTED_VALUE} if column.protected else {}
                yield self._sampled({"columna": column.field.name, **row, **hidden, "posicion": place})

    def _patterns(self, column: ColumnDraft) -> list[dict[str, Any]]:
        hidden = {"ejemplos": [PROTECTED_VALUE]} if column.protected else {}
        return [self._sampled(row | hidden) for row in column.patterns or []]

    def _sampled(self, row: dict[str, Any]) -> dict[str, Any]:
        if self.draft.universe == "muestra" and row["estado"] == "calculado":
            return row | {"estado": "observado_muestra"}
        return row

    def _without_predicates(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._without_predicates(item) for key, item in value.items()}
        return PROTECTED_VALUE if isinstance(value, str) and value in self.draft.secret_predicates else value


def finding_id(kind: str, labels: list[str], rule: str = "") -> str:
    """The same from run to run, for one rule on the same columns."""
    return f"{kind}-{hashlib.sha256(json.dumps([kind, labels, rule]).encode()).hexdigest()[:10]}"


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return str(value).lower() if isinstance(value, bool) else number_text(value)
