"""Running a database profile: SQL aggregates, a profile of the fetched rows, and their cross-check."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from lupa_dist.databases.aggregates import Measurer
from lupa_dist.databases.audit import VALUES, QueryAudit
from lupa_dist.databases.costs import Costs
from lupa_dist.databases.crosscheck import divergences, ignored_options
from lupa_dist.databases.failures import Gap, QueryFailure
from lupa_dist.databases.fetching import Sample, bounded, fetch_sample
from lupa_dist.databases.masking import mask
from lupa_dist.databases.options import GROUPS, DatabaseOptions
from lupa_dist.databases.preparing import Prepared
from lupa_dist.databases.probes import Forms
from lupa_dist.databases.ranges import table_source
from lupa_dist.databases.result import PerfilDbi, summarise
from lupa_dist.databases.session import Session
from lupa_dist.databases.spill import spill_watch
from lupa_dist.databases.spool import LocalCopy, draw, require_duckdb
from lupa_dist.engine import Source
from lupa_dist.engine.options import RunOptions
from lupa_dist.errors import ErrorEjecucion, ErrorEntorno, ErrorEntrada, ErrorOpcion
from lupa_dist.messages import Text
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.results.profile import Perfil

Profiler = Callable[..., Perfil]
_NAMING = ("clave", "columnas_sin_ceros", "columnas_no_negativas", "columnas_opcionales", "columnas_no_personales")
_LOCAL_FORMS = {"desvio": "nativa", "moda": "agrupacion_con_total", "mediana": "percentil"}
_ESTIMABLE = ("prop_faltantes", "media", "mediana", "desvio", "moda")


class DatabaseRun:
    """One database profile. `others` are the keywords for `profiler`, which profiles the fetched rows."""

    def __init__(
        self,
        session: Session,
        prepared: Prepared,
        options: DatabaseOptions,
        others: Mapping[str, Any],
        profiler: Profiler,
    ) -> None:
        self.session, self.prepared, self.options, self.others, self.profiler = (
            session,
            prepared,
            options,
            others,
            profiler,
        )
        self.table, self.core = prepared.table, ProfileOptions.pick(others)
        if prepared.schema:
            Layout.of(prepared.schema, self.core)
        self.audit, self.costs = QueryAudit(self.table.columns, options), Costs(options)
        self.audit.gaps += prepared.gaps
        for column in self.table.columns:
            for group in GROUPS:
                if column.name in self.table.unreadable and column in self.audit.pending(group):
                    self.audit.fail(column, group, self.table.unreadable[column.name])
        self.measurer = Measurer(
            session, prepared.statements, prepared.forms, options, self.audit, self.costs, prepared.statistics
        )
        self.measurer.unique, self.measurer.total = prepared.unique, self.table.failure
        self.meta: dict[str, Any] = {"estimacion_derrame": None, "derrame": None, "materializacion": None}

    def profile(self) -> PerfilDbi:
        self.session.budget = self.options.max_consultas
        sample = self._on_a_copy() if self.options.drawn else self._on_the_table()
        profile = self._profile_rows(sample)
        read = set() if profile is None else set(profile.columnas["columna"])
        wanted = self.options.bloque_muestra != "solo_agregados"
        audit, ignored = self.audit, ignored_options(self.core)
        self.measurer.fill_row_counts()
        if isinstance(self.measurer.total, QueryFailure) and not self.table.failure:
            audit.gaps.append(Gap.of("conteo", None, self.measurer.total))
        for column in () if self.options.incluir_valores else audit.columns:
            audit.withhold(column, VALUES, Text("bd.sin_valores_pedidos"))
        mask(audit, profile, [c.name for c in audit.columns if wanted and c.name not in read], self.core)
        audit.gaps += [*([] if self.table.failure else audit.failures()), *audit.changes(), *ignored]
        if profile is not None and not ignored:
            audit.gaps += divergences(audit, profile, complete=sample.cap is None)
        if profile is not None and (sample.cap or self._partly_drawn):
            relabel(profile)
        if self.session.drops:
            audit.gaps.append(Gap.told("conexion", None, "declarado", "cortes", n=self.session.drops))
        if self.session.unlimited:
            audit.gaps.append(Gap.told("conexion", None, "declarado", "sin_limite"))
        meta = self._meta(sample, profile)
        return PerfilDbi(summarise(audit, meta, self.core.idioma, timed=self.options.instrumentar), profile)

    def _on_the_table(self) -> Sample:
        """The cheap aggregates and the sample come first, so that a tight budget is spent on them."""
        self.measurer.flat()
        sample = Sample()
        if self.options.bloque_muestra == "con_muestra":
            prepared = self.prepared
            sample = fetch_sample(self.session, prepared.statements, self.table.readable, prepared.order, self.options)
        with spill_watch(self.measurer, self.meta):
            self.measurer.distinct()
        self.measurer.modes()
        self.measurer.medians()
        return sample

    def _on_a_copy(self) -> Sample:
        options, columns, audit = self.options, self.table.readable, self.audit
        require_duckdb()
        self.measurer.count()
        try:
            if "azar" not in self.prepared.forms.chosen:
                raise self.prepared.forms.refused.get("azar") or QueryFailure("sin_forma")
            folder = RunOptions.pick(self.others).carpeta_temporal
            size, budget = options.muestra_motor or 0, options.max_bytes_materializacion
            rows, self.meta["materializacion"] = draw(
                self.session, self.prepared.statements, columns, size, budget, folder
            )
            if not rows.num_rows:
                raise QueryFailure("muestra_vacia")
        except QueryFailure as failure:
            for group in GROUPS:
                for column in audit.pending(group):
                    audit.fail(column, group, failure)
            return Sample(failed=[(column, failure) for column in columns])
        with LocalCopy(rows, columns, self.session.sent.total()) as copy:
            local = QueryAudit(copy.columns, options)
            measurer = Measurer(copy, copy.statements, Forms(dict(_LOCAL_FORMS)), options, local, self.costs)
            for step in (measurer.flat, measurer.distinct, measurer.modes, measurer.medians):
                step()
        for (name, metric), figure in local.figures.items():
            if figure.state in ("calculado", "sin_valores") and self._partly_drawn:
                state = "estimado" if metric in _ESTIMABLE else "observado_muestra"
                state = "no_disponible" if figure.value is None else state
                figure = replace(figure, state=state, reason=Text(f"bd.sorteada.{state}", n=rows.num_rows))
            if metric != "n":
                audit.figures[name, metric] = figure
        if options.bloque_muestra == "solo_agregados":
            return Sample()
        return bounded([rows], columns, options, len(columns))

    @property
    def _partly_drawn(self) -> bool:
        copy = self.meta["materializacion"]
        return bool(copy) and copy["n_filas"] != self.measurer.rows

    def _profile_rows(self, sample: Sample) -> Perfil | None:
        gaps, block = self.audit.gaps, self.options.bloque_muestra
        if block == "solo_agregados":
            gaps.append(Gap.told("muestra", None, "no_solicitado", "sin_muestra"))
        whole = sample.table is None and len({failure.kind for _, failure in sample.failed}) == 1
        gaps += [Gap.of("muestra", None if whole else c.name, why) for c, why in sample.failed[: 1 if whole else None]]
        if sample.cap and sample.table is not None:
            facts = {"n": sample.table.num_rows, "tope": sample.cap, "valor": int(getattr(self.options, sample.cap))}
            gaps.append(replace(Gap.told("muestra", sample.cap, "observado_muestra", "tope", **facts), sql=sample.sql))
        try:
            data = self._all_rows() if block == "tabla_completa" else sample.table
            return None if data is None else self.profiler(data, **self._keywords(data.schema))
        except QueryFailure as failure:
            gaps.append(Gap.of("muestra", None, failure))
        except (ErrorEjecucion, ErrorEntrada, ErrorEntorno) as error:
            gaps.append(Gap.of("muestra", None, QueryFailure("perfil", str(error))))
        except ErrorOpcion as error:
            # A predicate may name a column that could not be fetched.
            if not (sample.failed or self.table.unreadable):
                raise
            gaps.append(Gap.of("muestra", None, QueryFailure("perfil", str(error))))
        return None

    def _all_rows(self) -> Source | None:
        failed = {name for (name, metric), f in self.audit.figures.items() if metric == "n_validos" and f.failure}
        columns = [column for column in self.table.readable if column.name not in failed]
        return table_source(self.session, self.prepared.whole, self.options, columns) if columns else None

    def _keywords(self, schema: pa.Schema) -> dict[str, Any]:
        """The caller's keywords, without declarations about columns that were not fetched."""
        present, core = set(schema.names), self.core
        keywords = {key: value for key, value in self.others.items() if key not in ("columnas", "excluir")}
        keywords |= {key: [name for name in getattr(core, key) if name in present] for key in _NAMING}
        for key in ("aplicabilidad", "columnas_personales"):
            keywords[key] = {name: value for name, value in getattr(core, key).items() if name in present}
        key_columns = core.clave or self.table.key.columns
        keywords["clave"] = list(key_columns) if present.issuperset(key_columns) else []
        return keywords | {"nombre": core.nombre or self.table.name}

    def _meta(self, sample: Sample, profile: Perfil | None) -> dict[str, Any]:
        key, options, forms = self.table.key, self.options, self.prepared.forms
        ordered = bool(key.columns) and set(key.columns) <= set(options.orden_muestra) and not options.drawn
        return {
            "tabla": self.table.name,
            "nombre": self.core.nombre or self.table.name,
            "origen": self.session.database.location,
            "sistema": self.session.flavour.name,
            "comentario": self.table.comment,
            "fecha_hora": (self.core.fecha or datetime.datetime.now(datetime.UTC)).isoformat(),
            "filas": self.measurer.rows,
            "snapshot": False,
            "clave": {
                "columnas": list(key.columns),
                "fuente": "catalogo",
                "motivo": key.reason,
                "garantia": key.guarantee,
                "estado": key.state,
            },
            "universo": options.universo,
            "dialecto": self.prepared.statements.limit,
            "formas": dict(forms.chosen),
            "estrategia_distintos": options.estrategia_distintos,
            "estrategia_mediana": options.estrategia_mediana,
            "politica_costo": options.politica_costo,
            "n_consultas": self.session.sent.total(),
            "consultas": dict(self.session.sent),
            "muestreo": {
                "bloque_muestra": options.bloque_muestra,
                "filas_solicitadas": options.muestra,
                "filas_obtenidas": None if profile is None else profile.total_filas(),
                "tope": sample.cap,
                "repetible": profile is not None and (ordered or not (sample.cap or self._partly_drawn)),
            },
            **self.costs.projections,
            **self.meta,
        }


def relabel(profile: Perfil) -> None:
    """What is exact for the fetched rows is, for the table, only what a sample showed."""
    for frame in (
        profile.metricas,
        profile.hallazgos,
        profile.frecuencias,
        profile.histogramas,
        profile.mapa_faltantes,
    ):
        if frame is not None:
            frame.loc[frame["estado"] == "calculado", "estado"] = "observado_muestra"
    profile.metricas["universo"] = "muestra"
    profile.meta["universo"] = "muestra"
