"""From draft to profile. Nothing else makes a `Perfil` from data."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Literal

from lupa_dist.columns.display import number_text
from lupa_dist.messages import Language, Text
from lupa_dist.privacy import masks
from lupa_dist.privacy.protection import Protection
from lupa_dist.results.draft import SEVERITIES, Attachment, ColumnDraft, Figures, Finding, NotRun, Outcome
from lupa_dist.results.figures import METRICS, NOT_APPLICABLE, Figure
from lupa_dist.results.profile import LAYOUTS, Perfil
from lupa_dist.results.tables import table, tables

_HIDDEN = Text("motivo.protegido")
_UNTRACED_UNITS = ("columna", "formato")
_CELLS = ("moda", "mediana", "p05", "p25", "p75", "p95")
_LONGEST = 240


@dataclasses.dataclass(repr=False)
class Draft:
    """It holds values of protected columns, so it never leaves the library."""

    general: dict[str, Any]
    meta: dict[str, Any]
    columns: list[ColumnDraft]
    outcomes: list[Outcome]
    universe: Literal["tabla_completa", "filtro", "muestra"]
    trace_limit: int
    protection: Protection
    secret_predicates: frozenset[str] = frozenset()
    """The SQL predicates in `meta` that may quote a protected value."""


def publish(draft: Draft, language: Language) -> Perfil:
    return _Publisher(draft, language).profile()


def publish_verdicts(draft: Draft, language: Language) -> dict[str, list[dict[str, Any]]]:
    """The records of a profile's `hallazgos` and `cobertura_diagnosticos`, and no more."""
    return _Publisher(draft, language).verdicts()


class _Publisher:
    def __init__(self, draft: Draft, language: Language) -> None:
        self.draft = draft
        self.language = language
        self.columns = {column.field.plain(): column for column in draft.columns}
        self.protection = draft.protection
        self.reasons: dict[str, str] = {}

    def profile(self) -> Perfil:
        draft = self.draft
        for extra in self._outcomes(Figures):
            self.columns[extra.field.plain()].figures.update(extra.figures)
        figures = [self._figures(column) for column in draft.columns]
        records: dict[str, Iterable[dict[str, Any]]] = {
            "columnas": map(self._column, draft.columns, figures, range(len(figures))),
            "metricas": (row for place, each in enumerate(figures) for row in self._metrics(place, each)),
            **self.verdicts(),
            "datos_personales": self._personal(),
            "frecuencias": self._of_columns("frequencies"),
            "histogramas": self._of_columns("histogram"),
            "ejemplos": self._examples(),
        }
        parts: dict[str, Any] = {name: table(rows, LAYOUTS[name]) for name, rows in records.items()}
        patterns = {each.label: self._patterns(each) for each in draft.columns if each.patterns is not None}
        formats = {each.label: each.date_formats for each in draft.columns if each.date_formats is not None}
        parts["patrones"] = tables(patterns, LAYOUTS["patrones"])
        parts["formatos_fecha"] = tables(formats, LAYOUTS["formatos_fecha"])
        meta = shown_settings(self._without_predicates(draft.meta), self.protection)
        attributes = {field.name for field in dataclasses.fields(Perfil)}
        for attachment in self._outcomes(Attachment):
            built = self.protection.within(attachment.build(self.protection, self.language))
            (parts if attachment.name in attributes else meta)[attachment.name] = built
        return Perfil(general=draft.general, meta=meta, **parts)

    def verdicts(self) -> dict[str, list[dict[str, Any]]]:
        findings = sorted(self._outcomes(Finding), key=lambda finding: -SEVERITIES.index(finding.severity))
        return {
            "hallazgos": list(map(self._finding, findings)),
            "cobertura_diagnosticos": list(map(self._not_run, self._outcomes(NotRun))),
        }

    def _outcomes(self, kind: type) -> list[Any]:
        return [outcome for outcome in self.draft.outcomes if isinstance(outcome, kind)]

    def _figures(self, column: ColumnDraft) -> dict[str, Figure]:
        figures, protection, hidden = {}, self.protection, self.protection.hides(column.field)
        for name, metric in METRICS.items():
            figure = column.figures.get(name, NOT_APPLICABLE)
            is_card = name in _CELLS and not protection.allows(figure.value if metric.kind == "real" else figure.number)
            if figure.value is not None and metric.reveals and (hidden or is_card):
                shown = masks.VALUE if metric.kind == "text" else None
                figure = Figure(shown, "no_disponible", reason=_HIDDEN, text=masks.VALUE)
            elif figure.value is not None and hidden and name == "bbox_alcance":
                figure = Figure("no_publicado_por_geometria_protegida")
            elif isinstance(figure.value, Text):
                figure = dataclasses.replace(figure, value=protection.prose(figure.value, self.language, column.field))
            elif isinstance(figure.value, str) and metric.reveals:
                figure = dataclasses.replace(figure, value=protection.text(figure.value))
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
                "motivo": figure.reason and self._reason(figure.reason, column),
                "posicion": place,
            }

    def _reason(self, reason: Text, column: ColumnDraft) -> str:
        """Most figures of most columns have one of a few fixed reasons, which are written once."""
        if reason.parameters:
            return self.protection.prose(reason, self.language, column.field)
        if reason.key not in self.reasons:
            self.reasons[reason.key] = self.protection.prose(reason, self.language)
        return self.reasons[reason.key]

    def _finding(self, finding: Finding) -> dict[str, Any]:
        names = [field.name for field in finding.fields]
        told = [field.title for field in finding.fields]
        shown = ",".join(told[:1] if finding.filed_under_first else told) if names else None
        share = (finding.affected or 0) / finding.evaluated if finding.evaluated else 0.0
        given = {"columna": shown, "n": finding.affected, "total": finding.evaluated, "proporcion": share}
        prose = {}
        for part in ("descripcion", "evidencia", "sugerencia"):
            text = Text(f"{finding.message or finding.type}.{part}", **{**given, **finding.parameters})
            write = self.protection.evidence if part == "evidencia" else self.protection.prose
            said = write(text, self.language, *finding.fields)
            # The findings of a reader have no column, and name files.
            prose[part] = said if finding.fields else self.protection.path(said)
        measured = "observado_muestra" if self.draft.universe == "muestra" else "calculado"
        return {
            "id_hallazgo": self._id(finding),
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
            "explicado_por": finding.cause and self._id(finding.cause),
        }

    def _examples(self) -> Iterator[dict[str, Any]]:
        """One cell of a finding may tell another, so all of them are hidden if one is."""
        places = {field: place for place, field in enumerate(self.columns)}
        for finding in self._outcomes(Finding):
            for number, row in enumerate(finding.examples):
                for field, text in row.cells.items():
                    tied = finding.fields if field in finding.fields else ()
                    yield {
                        "id_hallazgo": self._id(finding),
                        "ejemplo": number,
                        "lugar": row.place,
                        "columna": field.name,
                        "valor": None if text is None else self.protection.value(text, field, *tied, limit=_LONGEST),
                        "senalada": field in row.marked,
                        "posicion": places[field.plain()],
                    }

    def _id(self, finding: Finding) -> str:
        labels = [self.columns[f.plain()].label if f.plain() in self.columns else f.name for f in finding.fields]
        return finding_id(finding.type, labels, finding.rule)

    def _trace(self, finding: Finding) -> dict[str, Any]:
        trace = finding.trace
        applies = finding.rows is not None or (finding.unit not in _UNTRACED_UNITS and finding.affected != 0)
        cells = {
            f.name: [self.protection.key(cell, f) for cell in v] for f, v in ((trace and trace.keys) or {}).items()
        }
        keys = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
        files = [{"archivo": file, "fila": row} for file, row in (trace and trace.in_files) or []]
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
            "filas_archivo": self.protection.files(files),
            "lineas": trace.lines if trace and trace.lines and any(trace.lines) else [],
            "claves": keys,
            "claves_protegidas": any(masks.KEY in each for each in cells.values()),
            "total": total if applies else None,
            "mostrados": shown,
            "truncado": truncated,
            "limite": self.draft.trace_limit,
            "alcance": finding.trace_scope if applies else "no_aplica",
        }

    def _not_run(self, gap: NotRun) -> dict[str, Any]:
        return {
            "diagnostico": gap.diagnostic,
            "columna": ",".join(field.name for field in gap.fields) if gap.fields else None,
            "estado": gap.status,
            "motivo": self.protection.prose(gap.reason, self.language, *gap.fields),
            "como_resolverlo": self.protection.prose(gap.remedy, self.language, *gap.fields),
            "dependencia": gap.library,
        }

    def _personal(self) -> Iterator[dict[str, Any]]:
        for column in self.draft.columns:
            if personal := column.personal:
                yield {
                    "columna": column.field.name,
                    "tipo": personal.kind,
                    "proporcion_compatible": personal.share,
                    "fundamento": personal.basis.render(self.language),
                    "poder_discriminante": personal.power,
                    "proteger": personal.protect,
                }

    def _of_columns(self, part: str) -> Iterator[dict[str, Any]]:
        for place, column in enumerate(self.draft.columns):
            if self.protection.hides(column.field) and part == "histogram":
                continue
            for row in getattr(column, part):
                shown = (
                    {"valor": self.protection.value(row["valor"], column.field, limit=_LONGEST)}
                    if "valor" in row
                    else {}
                )
                yield self._sampled({"columna": column.field.name, **row, **shown, "posicion": place})

    def _patterns(self, column: ColumnDraft) -> list[dict[str, Any]]:
        shown = partial(self.protection.values, column=column.field, limit=_LONGEST)
        return [self._sampled(row | {"ejemplos": shown(row["ejemplos"])}) for row in column.patterns or []]

    def _sampled(self, row: dict[str, Any]) -> dict[str, Any]:
        if self.draft.universe == "muestra" and row["estado"] == "calculado":
            return row | {"estado": "observado_muestra"}
        return row

    def _without_predicates(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._without_predicates(item) for key, item in value.items()}
        return masks.VALUE if isinstance(value, str) and value in self.draft.secret_predicates else value


def shown_settings(meta: dict[str, Any], protection: Protection) -> dict[str, Any]:
    """The source, and the files in the reader's notes, without the values of protected folders."""
    shown: dict[str, Any] = {name: protection.folder(meta[name]) for name in ("origen", "nombre") if name in meta}
    if reading := meta.get("lectura"):
        shown["lectura"] = reading | ({"avisos": protection.files(reading["avisos"])} if "avisos" in reading else {})
        if "valores_nulos" in (declared := reading.get("declarado", {})):
            shown["lectura"]["declarado"] = declared | {"valores_nulos": protection.markers(declared["valores_nulos"])}
    return meta | shown


def finding_id(kind: str, labels: list[str], rule: str = "") -> str:
    """The same from run to run, for one rule on the same columns."""
    return f"{kind}-{hashlib.sha256(json.dumps([kind, labels, rule]).encode()).hexdigest()[:10]}"


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return str(value).lower() if isinstance(value, bool) else number_text(value)
