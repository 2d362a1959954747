"""A dry run of a proposed plan, which fills in its parameters and holds back lossy actions."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from lupa_dist.cleanup.actions import Action
from lupa_dist.cleanup.binding import ActiveAction, bind
from lupa_dist.cleanup.chains import Chains, learnt_parameters, on_one_column
from lupa_dist.cleanup.dependencies import DependencyStep
from lupa_dist.cleanup.lookups import learn_lookups
from lupa_dist.cleanup.notations import CountCleanedForms, convention_of, reading_of
from lupa_dist.cleanup.plan import PlanLimpieza
from lupa_dist.cleanup.proposal import SURE_MARKERS, block, hold
from lupa_dist.cleanup.recipe import Audit, Recipe
from lupa_dist.cleanup.safety import Safety
from lupa_dist.cleanup.strategies import DECLARED, WORDS
from lupa_dist.cleanup.tidying import CountSigns, tidying_doubt
from lupa_dist.messages import Text
from lupa_dist.planner import Planner
from lupa_dist.results.tables import plain
from lupa_dist.states.tally import Tally
from lupa_dist.text import evidence, numbers
from lupa_dist.text.column_reading import MOST_DIGITS

_FEW_VALUES = 5
"""Fewer numbers than this, among more markers, may be the strays of a column of labels."""
_LEARNING = (WORDS, "convertir_sentinelas_numericos", "unificar_variantes")
_TIDYING = (DECLARED, WORDS, "reparar_codificacion", "recortar_espacios", "eliminar_controles_invisibles")


class Rehearsal:
    """Conversions and dependencies are judged on the columns as the actions that are on will leave them."""

    def __init__(self, plan: PlanLimpieza, planner: Planner) -> None:
        self.plan, self.planner = plan, planner
        self.language = plan.meta["idioma"]
        self.binding = bind(plan, [], planner.table.schema)
        self.fields = self.binding.fields
        self.rows = plan.records()
        self.works = [ActiveAction.of(plan, row) for row in self.rows if row["estado"] == "lista"]
        self.idle: set[str] = set()
        """The actions that would change nothing."""

    def run(self) -> list[Action]:
        self._survey()
        self._learn()
        self._convert()
        self._impute()
        return [row for row in self.rows if row["id_accion"] not in self.idle]

    def _ready(self, *kinds: str) -> list[ActiveAction]:
        ready = [work for work in self.works if work.row["estado"] == "lista" and work.id not in self.idle]
        return [work for work in ready if not kinds or work.kind in kinds]

    def _on(self, columns: Collection[str]) -> list[ActiveAction]:
        return [w for w in self._ready() if w.row["aplicar"] and on_one_column(w) and w.row["columna"] in columns]

    def _chains(self, works: Sequence[ActiveAction]) -> Chains:
        chosen = [work for work in self.works if work in works]
        return Chains(self.planner, self.binding, chosen, self.plan.meta["opciones"])

    def _index(self, work: ActiveAction) -> int:
        return self.binding.places[work.row["columna"]]

    def _give(self, work: ActiveAction, **parameters: Any) -> None:
        work.options = work.options.model_copy(update=parameters)
        work.row["parametros"] = work.row["parametros"] | plain(parameters)

    def _survey(self) -> None:
        """One pass says how each column's numbers are written, and what tidying its text would touch."""
        tidying = self._ready(*_TIDYING)
        numeric = [work for work in self._ready() if getattr(work.options, "is_number", False)]
        repaired = self._chains([work for work in self._ready("reparar_codificacion") if work.row["aplicar"]]).recipe
        marked = self._chains(self._ready(DECLARED)).recipe
        signs = {index: CountSigns(repaired.only([index]), index) for index in map(self._index, tidying)}
        forms = [CountCleanedForms(marked.only([index]), index) for index in map(self._index, numeric)]
        states = self.planner.measure(*signs.values(), *forms)
        found = dict(zip(signs, states, strict=False))
        for work in tidying:
            self._judge_tidying(work, found[self._index(work)])
        for work, state in zip(numeric, states[len(signs) :], strict=True):
            self._give(work, convencion=convention_of(state, self.fields[self._index(work)].notation))
            if lacking := work.options.lacking():
                block(work.row, "convencion", self.language, parametro=lacking)

    def _judge_tidying(self, work: ActiveAction, signs: Tally) -> None:
        if doubt := tidying_doubt(work.kind, signs):
            hold(work.row, self.language, Text(f"limpieza.duda.{doubt}"))
        if work.kind not in (DECLARED, WORDS):
            return
        if work.kind == DECLARED:
            count = signs["declarados"]
        elif work.options.clases == SURE_MARKERS:
            count = signs["marcadores"]
            # Beside `yes` and `no`, N/A is one more answer.
            are_answers = not signs["booleanos"] and 2 * signs["respuestas"] > signs["llenos"] - count
            if are_answers or signs["nombres"] or signs["valores"] < min(count, _FEW_VALUES):
                hold(work.row, self.language, Text("limpieza.duda.etiquetas"))
        elif work.options.clases:
            count = signs["palabras"]
        else:
            count = min(work.row["n_afectadas"], signs["marcadores"] + signs["palabras"])
        work.row["n_afectadas"] = count
        self.idle |= set() if count else {work.id}

    def _learn(self) -> None:
        learning = self._ready(*_LEARNING)
        # Spellings are those of tidy text: before any conversion, and with the sentinels still there.
        columns = {work.row["columna"] for work in learning if work.kind == "unificar_variantes"}
        tidying = [work for work in self._on(columns) if not hasattr(work.options, "tipo")]
        self._chains([*learning, *tidying]).settle(check=False)
        for work in learning:
            learnt = learnt_parameters(work)
            work.options = work.options.model_copy(update=learnt)
            if work.kind == WORDS or self.plan.protection.allows(plain(learnt), work.row["columna"]):
                work.row["parametros"] = plain(learnt)

    def _checked(self, converting: Sequence[ActiveAction]) -> dict[str, Safety]:
        for work in converting:
            work.checked, work.refusal = False, None
        chains = self._chains([*converting, *self._on({work.row["columna"] for work in converting})])
        chains.settle(check=True)
        return chains.safety

    def _convert(self) -> None:
        """One that starts on is strict. One that waits is checked again as it will run once it is chosen."""
        converting = [work for work in self._ready() if hasattr(work.options, "tipo")]
        for work in converting:
            work.options = work.options.model_copy(update={"estricta": True})
        found, waiting = self._checked(converting), []
        for work in converting:
            safety = found.get(work.id, Safety())
            if work.id in found:
                work.row |= {"n_afectadas": safety.tally["celdas"], "unidad_conteo": "fila"}
            is_whole = not safety.losses or self._widened(work, safety)
            doubts = safety.doubts(work.options, self.fields[self._index(work)].notation)
            if doubts:
                hold(work.row, self.language, *doubts)
            if work.row["aplicar"] and is_whole and safety.tally["celdas"]:
                self._give(work, estricta=True)
                work.refusal = None
                for remark in safety.remarks(work.options):
                    work.row["justificacion"] += " " + remark.render(self.language)
            elif is_whole:
                work.options = work.options.model_copy(update={"estricta": False})
                work.row |= {"aplicar": False, "recomendada": False, "reversible": False}
                waiting.append(work)
            else:
                self._make_lossy(work, safety)
        found = self._checked(waiting)
        for work in waiting:
            if work.id in found and found[work.id].losses:
                self._make_lossy(work, found[work.id])

    def _widened(self, work: ActiveAction, safety: Safety) -> bool:
        """Whether a decimal type holds what the conversion would round, in which case the action takes it."""
        if not work.options.is_number or len(safety.losses) > 1 or not safety.tally["precision"]:
            return False
        forms = safety.forms
        counted = [key.split(" ") for key, count in forms.sums.items() if count and isinstance(key, str)]
        places = max((int(words[1]) for words in counted if words[0] == evidence.PLACES), default=0)
        places *= work.options.tipo != "entero"
        digits = reading_of(forms, self.fields[self._index(work)].notation).digits
        has_marks = any(kind != "escala" for kind, _ in safety.marks)
        if has_marks or digits + places > MOST_DIGITS or any(forms[key] for key in numbers.FLOAT_KEYS):
            return False
        self._give(work, tipo="decimal", decimales=places)
        return True

    def _make_lossy(self, work: ActiveAction, safety: Safety) -> None:
        row = work.row
        row |= {"aplicar": False, "recomendada": False, "destructiva": True, "reversible": False}
        row["parametros"] = row["parametros"] | {"permitir_perdida": True}
        row["justificacion"] += " " + Text("limpieza.con_perdida", motivos=safety.losses).render(self.language)

    def _impute(self) -> None:
        imputing = self._ready("imputar_dependencia_funcional")
        columns = {name for work in imputing for name in (work.row["columna"], work.options.determinante)}
        chains = self._chains(self._on(columns))
        chains.settle(check=True)
        lookups = learn_lookups(chains, imputing)
        steps = [DependencyStep([each]) for each in lookups]
        audits = (Audit(Recipe(chains.inputs, (*chains.recipe.steps, step)).up_to(step)) for step in steps)
        tallies = zip(lookups, self.planner.measure(*audits), strict=True)
        filled = {each.action: tally[each.action] for each, tally in tallies}
        for work in imputing:
            work.row["n_afectadas"] = filled.get(work.id)
            self.idle |= set() if filled.get(work.id) else {work.id}
