"""Rules applied to measurements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from lupa_dist.errors import ErrorCalidad, ErrorOpcion, did_you_mean
from lupa_dist.messages import Language, Text
from lupa_dist.privacy.protection import Protection
from lupa_dist.quality.detail import RuleTest, detail
from lupa_dist.quality.kernels.outcomes import count_passing
from lupa_dist.quality.measurement import Medicion, Record, dated_table, records
from lupa_dist.quality.rules import NO_DEFECT, PerfilEvaluacion, ReglaEvaluacion, summary_rule
from lupa_dist.quality.sentences import count_of
from lupa_dist.quality.short_rules import ERROR, OF_ROWS, WARNING, ShortRule
from lupa_dist.quality.unread import Allowances, described
from lupa_dist.quality.words import SUPPRESSED, no_repeats, say
from lupa_dist.results.shown import Shown
from lupa_dist.results.tables import layout, plain, table
from lupa_dist.tags import stored_as

T = TypeVar("T")

READING = "lectura"
"""The level of the rule that fails for lines that were not read."""

STATES = ("falla", "sin_medir", WARNING, "no_aplicada", "cumple")
"""Of a rule, from the worst."""

_OTHER_STATES = {WARNING: "warned", "no_aplicada": "not enforced"}
_TOLD = 3
_STRICT = Allowances()
_RUN = "id_medicion fecha perfil "
LAYOUTS = {
    "medidas": layout(
        _RUN + "id_medida regla metrica_instanciada orientacion resultado:flag n_medidas:count n_cumplen:count "
        "valor_medido:real estado motivo n_ilegibles:count"
    ),
    "reglas": layout(
        _RUN + "regla n_medidas:count resultado:real nivel n_cumplen:count universo:count proporcion_minima:real "
        "cumple:flag condicion motivo n_ilegibles:count severidad estado n_incumplen:count descripcion"
    ),
    "perfiles": layout(_RUN + "n_reglas:count resultado:real cumple:flag"),
    "desenlaces": layout(
        _RUN + "id_medida regla desenlace motivo metrica_instanciada orientacion granularidad entidad atributo "
        "fila:count objeto_medible valor_medido"
    ),
}


@stored_as("Evaluacion")
@dataclass(repr=False, eq=False)
class Evaluacion(Shown):
    """The verdict of each rule. A value under a `suprimir` outcome is nowhere in it."""

    perfiles: pd.DataFrame
    reglas: pd.DataFrame
    medidas: pd.DataFrame
    """A row for each rule and instance; `resultado` says whether all its measures pass."""
    desenlaces: pd.DataFrame
    mediciones: list[Medicion]
    """What was evaluated, without the suppressed values."""
    live = None

    def __getstate__(self) -> Record:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def aprobada(self) -> bool:
        """Whether every rule that is no mere warning was measured and is met, on all of the data."""
        return all(rule["cumple"] or rule["severidad"] == WARNING for rule in self.verdicts)

    @property
    def verdicts(self) -> list[Record]:
        """The rows of `reglas`. Those of a stored evaluation may lack the last columns."""
        rules = [{"severidad": ERROR, "descripcion": rule["motivo"], **rule} for rule in records(self.reglas)]
        return [{"estado": _state(rule), **rule} for rule in rules]

    def exigir(self) -> Evaluacion:
        """Itself if it is `aprobada`; otherwise raise `ErrorCalidad`, which says why."""
        if not self.aprobada:
            raise ErrorCalidad(repr(self))
        return self

    @property
    def avisos(self) -> list[str]:
        """A sentence for each kind of line that a reader skipped, dropped or cut."""
        found = (described(plain(each.lectura), each.idioma) for each in self.mediciones)
        return list(dict.fromkeys(sentence for sentences in found for sentence in sentences))

    def detalle(self, clave: str | Sequence[str] = ()) -> Any:
        """The verdict `cumple` of each cell and row, under the rules that judge each. See `Medicion.detalle`."""
        if self.live is None:
            raise ErrorOpcion("Only the evaluation of one run, while it has its data, has a detail.")
        source, profile = self.live
        pairs = [(rule, measure) for rule in profile.reglas for measure in _matched(rule, records(source.medidas))]
        tests = [
            (rule, measure, rule.test(measure["orientacion"]))
            for rule, measure in pairs
            if rule.sobre == "medidas" or rule.short
        ]
        hidden = [(measure["id_medida"], test) for rule, measure, test in tests if rule.desenlace]
        whole = {row["id_medida"] for row in records(self.desenlaces)} - {number for number, _ in hidden}
        wanted = [
            (m, RuleTest(profile.nombre, rule.nombre, test)) for rule, m, test in tests if m["id_medida"] not in whole
        ]
        return detail(source, wanted, clave, hidden)

    def _parts(self) -> Record:
        """The verdicts lead, with the severity of what was found rather than that of the rule."""
        grave = {"falla": "error", "sin_medir": "error", "cumple": "ok"}
        rules = [rule | {"severidad": grave.get(rule["estado"], "sospechoso")} for rule in self.verdicts]
        parts = super()._parts() | {"reglas": self.reglas.drop(columns=["severidad", "descripcion"], errors="ignore")}
        return {"estado": table(rules, layout("severidad estado regla descripcion")), **parts}

    def a_json(self) -> Record:
        return {"aprobada": self.aprobada, "avisos": self.avisos, **plain(self)}

    def __repr__(self) -> str:
        rules, language = self.verdicts, self.mediciones[0].idioma if self.mediciones else "en"
        count = [rule["estado"] for rule in rules].count
        counts = f"{count('cumple')} rules met, {count('falla')} failed, {count('sin_medir')} not measured"
        others = [f"{n} {word}" for key, word in _OTHER_STATES.items() if (n := count(key))]
        unmet = sorted((rule for rule in rules if not rule["cumple"]), key=lambda rule: STATES.index(rule["estado"]))
        lines = [say(f"terminal.{r['estado']}", language) + " " + _told(r) for r in unmet]
        return "\n".join([f"<Evaluacion: {', '.join([counts, *others])}>", *lines])


def _told(rule: Record) -> str:
    return ": ".join(filter(None, [rule["regla"], rule["descripcion"]]))


def _state(rule: Record) -> str:
    if rule["cumple"]:
        return "cumple"
    return WARNING if rule["severidad"] == WARNING else "sin_medir" if rule["cumple"] is None else "falla"


def suppressed(source: Medicion, evaluation: Evaluacion) -> Medicion:
    """The measurement without the values that the evaluation suppresses."""
    hidden = source.medidas["id_medida"].isin(evaluation.desenlaces["id_medida"])
    if not hidden.any():
        return source
    measures = source.medidas.copy()
    measures.loc[hidden, ["resultado", "estado", "motivo"]] = [np.nan, "suprimido", SUPPRESSED]
    shown = ~source.candidatos["metrica_instanciada"].isin(measures["metrica_instanciada"][hidden])
    scopes = source.alcance_metricas.copy()
    told_of = scopes.columns.intersection(["n_incumplen", "descripcion"])
    scopes.loc[scopes["metrica_instanciada"].isin(measures["metrica_instanciada"][hidden]), told_of] = None
    changed = replace(source, medidas=measures, alcance_metricas=scopes, candidatos=source.candidatos[shown])
    return changed.tied(source.live)


def without_values(result: T) -> T:
    """A measurement or evaluation that was made with protection off, without the sentences that may quote values."""
    if isinstance(result, Medicion) and not result.meta.get("proteger_datos_personales", True):
        protection = Protection.of((), result.meta["columnas_personales"])
        meta = result.meta | {"universo": None, "origen": protection.path(result.meta["origen"])}
        notices = result.lectura.assign(archivo=result.lectura["archivo"].map(protection.folder))
        scopes = result.alcance_metricas.assign(descripcion=None)
        return cast(T, replace(result, alcance_metricas=scopes, lectura=notices, meta=meta))
    if not isinstance(result, Evaluacion):
        return result
    masked = [without_values(each) for each in result.mediciones]
    if all(new is old for new, old in zip(masked, result.mediciones, strict=True)):
        return result
    protection = Protection.of((), [name for each in masked for name in each.meta.get("columnas_personales", ())])
    rules = result.reglas.assign(motivo=result.reglas["motivo"].map(protection.path))
    counts = [
        protection.path(rule["motivo"])
        if rule["n_incumplen"] is None
        else count_of(rule["n_incumplen"], rule["n_medidas"]).render(masked[0].idioma)
        for rule in result.verdicts
    ]
    return cast(T, replace(result, reglas=rules.assign(descripcion=counts), mediciones=masked))


def default_profile(source: Medicion) -> PerfilEvaluacion:
    """The rules of the model's file; failing that, no defect at all."""
    orientations = dict(zip(source.medidas["metrica_instanciada"], source.medidas["orientacion"], strict=True))
    own = source.live.model and source.live.model.perfil
    rules = [rule for rule in (own.reglas if own else ()) if set(rule.metricas or ()) <= set(orientations)]
    if own and rules:
        return replace(own, reglas=tuple(rules))
    return PerfilEvaluacion("modelo", tuple(summary_rule(name, NO_DEFECT[way]) for name, way in orientations.items()))


def check_names(rule: ReglaEvaluacion, known: Sequence[str]) -> None:
    for name in rule.metricas or ():
        if name not in known:
            raise ErrorOpcion(f"Rule {rule.nombre!r}: no metric is called {name!r}. {did_you_mean(name, known)}")


def _matched(rule: ReglaEvaluacion, measures: list[Record]) -> list[Record]:
    check_names(rule, [measure["metrica_instanciada"] for measure in measures])
    found = [m for m in measures if rule.metricas is None or m["metrica_instanciada"] in rule.metricas]
    if rule.solo_orientadas and rule.metricas is None:
        found = [m for m in found if m["orientacion"] != "no_aplica" and m["tipo_resultado"] in ("booleano", "real")]
    if not found and not (rule.short and rule.metricas == ()):
        raise ErrorOpcion(f"Rule {rule.nombre!r} applies to no measure. Name some in 'metricas'.")
    return found


def evaluate(sources: Sequence[Medicion], profile: PerfilEvaluacion, allowed: Allowances = _STRICT) -> Evaluacion:
    """Measurements with one id are parts of one run."""
    no_repeats((number for source in sources for number in source.medidas["id_medida"]), "The measure")
    rows: dict[str, list[Record]] = {name: [] for name in LAYOUTS}
    for run in dict.fromkeys(source.id_medicion for source in sources):
        _evaluate_run([source for source in sources if source.id_medicion == run], profile, allowed, rows)
    hidden = {row["id_medida"] for row in rows["desenlaces"]}
    for row in rows["medidas"]:
        if row["id_medida"] in hidden:
            row |= {"valor_medido": None, "estado": "suprimido", "motivo": SUPPRESSED, "n_cumplen": None}
    for row in rows["reglas"]:
        # The share of true results is the very value that is suppressed.
        if row["shares_of"] & hidden:
            row |= {"resultado": None, "n_cumplen": None, "motivo": SUPPRESSED}
        if row.get("measures", set()) & hidden:
            row |= {"n_incumplen": None, "descripcion": SUPPRESSED}
    for row in rows["perfiles"]:
        own = [rule for rule in rows["reglas"] if rule["id_medicion"] == row["id_medicion"]]
        shares = [rule["resultado"] for rule in own if rule["nivel"] != READING and not rule.get("is_void")]
        row["resultado"] = None if None in shares or not shares else math.fsum(shares) / len(shares)
    result = Evaluacion(**{name: dated_table(rows[name], LAYOUTS[name]) for name in LAYOUTS}, mediciones=[])
    result.mediciones = [suppressed(source, result) for source in sources]
    result.live = (sources[0], profile) if len(sources) == 1 else None  # type: ignore[assignment]
    return result


def _evaluate_run(
    sources: list[Medicion], profile: PerfilEvaluacion, allowed: Allowances, rows: dict[str, list[Record]]
) -> None:
    run = {"id_medicion": sources[0].id_medicion, "fecha": sources[0].fecha, "perfil": profile.nombre}
    language = sources[0].idioma
    owners = {number: source for source in sources for number in source.medidas["id_medida"]}
    measures = [measure for source in sources for measure in records(source.medidas)]
    allowed = Allowances(**{name: given or all(s.meta.get(name) for s in sources) for name, given in allowed})
    scopes = {row["metrica_instanciada"]: row for source in sources for row in records(source.alcance_metricas)}
    judged, questions = [], []
    for rule in profile.reglas:
        for measure in _matched(rule, measures):
            value, test = measure["resultado"], rule.test(measure["orientacion"])
            cells = owners[measure["id_medida"]].cells_of(measure) if rule.sobre == "medidas" else None
            row = measure | run | {"regla": rule.nombre, "valor_medido": value, "by_cell": cells is not None}
            if cells:
                questions.append((row, cells, test))
            passing = None if value is None or cells else int(test(np.array([value]))[0])
            row |= {"n_medidas": cells.tally.n if cells else int(value is not None), "n_cumplen": passing}
            scope = scopes.get(measure["metrica_instanciada"], {})
            if rule.short and scope.get("n_incumplen") is not None:
                row |= {"n_medidas": scope["n_medidas"], "n_cumplen": scope["n_medidas"] - scope["n_incumplen"]}
            row["descripcion"] = scope.get("descripcion")
            left_out = 0 if allowed.permitir_celdas_ilegibles else scope.get("n_ilegibles_sin_medir") or 0
            row |= {"n_ilegibles": scope.get("n_ilegibles"), "left_out": left_out}
            judged.append(row)
    for (row, _, _), count in zip(questions, count_passing([each[1:] for each in questions]), strict=True):
        row["n_cumplen"] = count
    verdicts = []
    for rule in profile.reglas:
        own = [row for row in judged if row["regla"] == rule.nombre]
        for row in own:
            row["resultado"] = None if row["n_cumplen"] is None else row["n_cumplen"] == row["n_medidas"]
            if rule.desenlace and row["resultado"] is False:
                reason = say("motivo.desenlace", language, regla=rule.nombre)
                rows["desenlaces"].append(
                    row | {"desenlace": rule.desenlace, "motivo": reason, "valor_medido": SUPPRESSED}
                )
        verdict = _short_verdict(rule.short, own, language) if rule.short else _verdict(rule, own, language)
        verdicts.append(run | verdict)
    if not allowed.permitir_lineas_ilegibles:
        verdicts += [run | verdict for verdict in _lost_lines(sources)]
    verdicts = [{"severidad": ERROR, "descripcion": verdict["motivo"], **verdict} for verdict in verdicts]
    verdicts = [{"estado": _state(verdict), **verdict} for verdict in verdicts]
    met = [verdict["cumple"] for verdict in verdicts if verdict["severidad"] == ERROR]
    rows["medidas"] += judged
    rows["reglas"] += verdicts
    rows["perfiles"].append(run | {"n_reglas": len(verdicts), "cumple": False if False in met else all(met) or None})


def _lost_lines(sources: list[Medicion]) -> list[Record]:
    """A failed rule for each table of which some lines were dropped or cut."""
    language, lost = sources[0].idioma, []
    for source in sources:
        lost += [notice for notice in plain(source.lectura) if notice["perdida"] and notice not in lost]
    verdicts = []
    for entity in dict.fromkeys(notice["entidad"] for notice in lost):
        own = [notice for notice in lost if notice["entidad"] == entity]
        reason = " ".join([*described(own, language), say("lectura.remedio", language)])
        counts = {"n_medidas": 1, "n_cumplen": 0, "resultado": 0.0, "n_ilegibles": sum(each["n"] for each in own)}
        verdict = {"regla": f"{READING}@{entity}", "nivel": READING, "cumple": False, "motivo": reason}
        verdicts.append(verdict | counts | {"shares_of": set()})
    return verdicts


def _short_verdict(rule: ShortRule, judged: list[Record], language: Language) -> Record:
    """A rule on rows is met if no more than its tolerance break it, and so if it has no row to judge."""
    verdict = {"regla": rule.name, "nivel": "medida", "severidad": rule.severity, "shares_of": set()}
    if not judged:
        what, why = rule.argument
        words = say("regla.no_aplicada", language, regla=what, motivo=why.rstrip("."))
        return verdict | {
            "cumple": None,
            "estado": "no_aplicada",
            "motivo": why,
            "descripcion": words,
            "resultado": None,
            "is_void": True,
        }
    (row,) = judged
    total, passing, reason = row["n_medidas"], row["n_cumplen"], None
    of_rows = rule.kind in OF_ROWS and passing is not None
    met = None if passing is None else total - passing <= (rule.tolerance.of(total) if of_rows else 0)
    if row["left_out"]:
        met, reason = None if met else met, say("motivo.celdas_sin_leer", language, n=row["left_out"])
    elif met is None:
        reason = say("regla.indecisa", language) if rule.kind == "agregado" and row["descripcion"] else row["motivo"]
    return verdict | {
        "n_medidas": total,
        "universo": total,
        "n_cumplen": passing,
        "n_incumplen": total - passing if of_rows else None,
        "resultado": passing / total if total else None,
        "is_void": passing == total == 0,
        "measures": {row["id_medida"]},
        "cumple": met,
        "motivo": reason,
        "n_ilegibles": row["n_ilegibles"],
        "descripcion": " ".join(filter(None, [row["descripcion"], reason or _unreadable(judged, language)])),
    }


def _unreadable(judged: list[Record], language: Language) -> str:
    n = sum(row["n_ilegibles"] or 0 for row in judged)
    return say("terminal.ilegibles", language, n=n) if n else ""


def _broken(row: Record) -> tuple[int, int] | None:
    """The rows that break a rule of the long form, and those judged; None for a measure that counts no rows."""
    if row["by_cell"]:
        return row["n_medidas"] - row["n_cumplen"], row["n_medidas"]
    if row["tipo_resultado_detalle"] != "booleano" and row["metrica"] != "ReglaIntegridadInterEntidad":
        return None
    share = row["valor_medido"] if row["orientacion"] == "defecto" else 1 - row["valor_medido"]
    return round(row["n_elementos"] * share), row["n_elementos"]


def _in_words(rule: ReglaEvaluacion, measured: list[Record], language: Language) -> list[str]:
    """What a rule of the long form found in the first measures that fail it, and what it asks if that is not plain."""
    words = []
    for row in ([row for row in measured if not row["resultado"]] or measured)[:_TOLD]:
        counts, name = _broken(row), row["metrica_instanciada"]
        found = count_of(*counts) if counts else Text("calidad.regla.resultado", valor=row["valor_medido"])
        sampled = " (observado_muestra)" * (row["estado"] == "observado_muestra")
        words.append(f"{name}: " * (name != rule.nombre) + f"{found.render(language)}{sampled}.")
    if words and isinstance(rule.condicion, str) and rule.condicion not in NO_DEFECT.values():
        words.append(say("regla.exige", language, condicion=rule.condicion))
    if words and rule.proporcion_minima is not None:
        words.append(say("regla.tolera_parte", language, parte=100 * (1 - rule.proporcion_minima)))
    return words


def _verdict(rule: ReglaEvaluacion, judged: list[Record], language: Language) -> Record:
    total, passing = sum(row["n_medidas"] for row in judged), sum(row["n_cumplen"] or 0 for row in judged)
    unmeasured = [row for row in judged if row["n_cumplen"] is None]
    met: bool | None = total > 0 and passing / total >= (
        1 if rule.proporcion_minima is None else rule.proporcion_minima
    )
    if unmeasured and (met or not total or rule.proporcion_minima is not None):
        met = None
    reasons = [f"{row['metrica_instanciada']}: {row['motivo']}" for row in unmeasured]
    if left_out := sum(row["left_out"] for row in judged):
        met = None if met else met
        reasons.append(say("motivo.celdas_sin_leer", language, n=left_out))
    counted = [row["n_ilegibles"] for row in judged if row["n_ilegibles"] is not None]
    measured = [row for row in judged if row["n_cumplen"] is not None]
    broken = [counts[0] for row in measured if (counts := _broken(row))]
    words = [*_in_words(rule, measured, language), *(reasons or [_unreadable(judged, language)])]
    return {
        "n_incumplen": sum(broken) if broken else None,
        "descripcion": " ".join(words).strip(),
        "measures": {row["id_medida"] for row in judged},
        "regla": rule.nombre,
        "n_medidas": total,
        "resultado": None if unmeasured else passing / total,
        "nivel": "medida" if rule.proporcion_minima is None else "agregado",
        "n_cumplen": passing if total else None,
        "universo": total,
        "proporcion_minima": rule.proporcion_minima,
        "cumple": met,
        "condicion": rule.condicion if isinstance(rule.condicion, str) else None,
        "motivo": " ".join(reasons) or None,
        "n_ilegibles": sum(counted) if counted else None,
        "shares_of": {
            row["id_medida"] for row in judged if row["by_cell"] and row["tipo_resultado_detalle"] == "booleano"
        },
    }
