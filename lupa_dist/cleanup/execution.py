"""Applying a plan: measuring the effect of each action, and building the lazy cleaned copy.

Nothing is written here. The passes measure; the copy itself is a lazy `Copy`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from lupa_dist.cleanup import names
from lupa_dist.cleanup.binding import ActiveAction, bind
from lupa_dist.cleanup.chains import Chains, written
from lupa_dist.cleanup.columns import Differing, Varying
from lupa_dist.cleanup.copy import Copy, Output, Patch
from lupa_dist.cleanup.dependencies import DependencyStep
from lupa_dist.cleanup.group_review import GroupReview
from lupa_dist.cleanup.lookups import learn_lookups
from lupa_dist.cleanup.near_copies import NearCopies
from lupa_dist.cleanup.plan import PlanLimpieza
from lupa_dist.cleanup.recipe import Audit, Recipe, Refusal, Step
from lupa_dist.cleanup.rows import Copies, CopyRows, FindFirsts, MissingRows, shuffled
from lupa_dist.cleanup.strategies import COPIES, NEAR_COPIES, STRATEGIES
from lupa_dist.engine import ROW, Progress, Table
from lupa_dist.planner import Planner, Task
from lupa_dist.states.tally import Tally

_NULLING = ("convertir_sentinelas_numericos",)
_OTHER_THAN_CELLS = ("marcar_", "eliminar_filas", "eliminar_columna", "conservar_", "normalizar_nombres")


def edits_cells(work: ActiveAction) -> bool:
    return not work.kind.startswith(_OTHER_THAN_CELLS)


@contextmanager
def _attempt(work: ActiveAction) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        work.refusal = refusal


class Execution:
    """Afterwards each `ActiveAction` has its `refusal` or its `counts`."""

    def __init__(
        self,
        plan: PlanLimpieza,
        works: Sequence[ActiveAction],
        table: Table,
        progress: Callable[[int], Progress] | None = None,
    ) -> None:
        self.works = works
        self.table = self.base = table
        """`base` is the table or, where copies had to meet, its `shuffled` rows."""
        self.binding = bind(plan, works, table.schema)
        self.planner = Planner(table, progress=progress)
        self._reserve_markers()
        self.review: GroupReview | None = None
        for work in self._live(NEAR_COPIES):
            with _attempt(work):
                self.review = GroupReview(plan, work, self.binding, self.planner)
        self.chains = Chains(self.planner, self.binding, works, plan.meta["opciones"])
        self.recipe, self.tally = self._audit()
        self.dropped: dict[str, int] = {}
        """By action, the column that it removes."""
        self._drop_columns()
        self._count()
        self.copy = self._copy()

    @property
    def passes(self) -> int:
        return (
            self.planner.passes + self.chains.other_passes + (self.review.search.planner.passes if self.review else 0)
        )

    def _live(self, *kinds: str) -> list[ActiveAction]:
        return [work for work in self.works if not work.refusal and (not kinds or work.kind in kinds)]

    def _reserve_markers(self) -> None:
        taken = {name.lower() for name in self.table.schema.names}
        for work in self.works:
            for marker in work.markers:
                if marker.lower() in taken:
                    work.refusal = work.refusal or Refusal("marcador_existente", columna=marker)
                taken.add(marker.lower())

    def _audit(self) -> tuple[Recipe, Tally]:
        """Conversions are checked in the same pass that counts, unless something must be learnt from them."""
        dependent = self._live("corregir_dependencia_funcional", "imputar_dependencia_funcional")
        checks = self._column_checks()
        while True:
            self.chains.settle(check=bool(dependent or self._live(*COPIES)))
            recipe = self._recipe(dependent)
            if self.base is not self.table:
                # The reader's notes do not cross a shuffle, and must come from a pass of their own.
                states = self.planner.measure(*checks.values())
                if not self.planner.passes:
                    self.planner.run_pass([])
                self.chains.other_passes += 1
                measured: list[Any] | None = [*states, *Planner(self.base).measure(Audit(recipe))]
            else:
                measured = self.chains.measure(*checks.values(), Audit(recipe))
            if measured is not None:
                break
        for work, state in zip(checks, measured, strict=False):
            if isinstance(state, Tally) and state["rows"]:
                work.refusal = Refusal("columnas_distintas", n=state["rows"])
            elif not isinstance(state, Tally) and len(state.hashes) > 1:
                work.refusal = Refusal("no_constante")
        return recipe, measured[-1]

    def _column_checks(self) -> dict[ActiveAction, Task[Any]]:
        fields, position = self.binding.fields, self.binding.position
        checks: dict[ActiveAction, Task[Any]] = {}
        for work in self._live(
            "marcar_columnas_duplicadas", "eliminar_columna_duplicada", "eliminar_columna_constante"
        ):
            with _attempt(work):
                field = fields[position(work.row["columna"])]
                twin = getattr(work.options, "columna_duplicada", None)
                checks[work] = Varying(field) if twin is None else Differing((field, fields[position(twin)]))
        return checks

    def _recipe(self, dependent: list[ActiveAction]) -> Recipe:
        """Rows are judged last, by their cleaned cells, so that a second application finds none to remove."""
        fields = self.chains.inputs
        steps = [*self.chains.recipe.steps]
        steps += [step for work in self._live("marcar_filas_ausentes") for step in self._missing(work)]
        if lookups := learn_lookups(self.chains, dependent):
            steps.append(DependencyStep(lookups))
        cells = Recipe(fields, tuple(steps)).only(range(len(fields)))
        for work in self._live(*COPIES, "eliminar_filas_ausentes"):
            steps += self._copies(work, cells) if work.kind in COPIES else self._missing(work)
        return Recipe(fields, tuple(steps))

    def _missing(self, work: ActiveAction) -> list[Step]:
        with _attempt(work):
            index = self.binding.position(work.row["columna"])
            return [MissingRows(work.id, index, self.binding.applicability(work), next(iter(work.markers), None))]
        return []

    def _copies(self, work: ActiveAction, cells: Recipe) -> list[Step]:
        with _attempt(work):
            key = tuple(map(self.binding.position, getattr(work.options, "clave", ())))
            copies = Copies(Recipe(cells.fields, ()) if work.markers else cells, key, self.table.origin.ordered)
            if self.review:
                copies = NearCopies(cells, (), copies.ordered, self.review.membership, self.review.rejected())
            firsts = self.planner.measure(FindFirsts(copies))[0].rows if copies.ordered else None
            if firsts is None:
                self.base = shuffled(self.table, copies)
            elif not len(firsts):
                raise Refusal("sin_efecto")
            return [CopyRows(work.id, copies, firsts, work.markers)]
        return []

    def _drop_columns(self) -> None:
        for work in self._live("eliminar_columna_duplicada", "eliminar_columna_constante"):
            index, kept = self.binding.places[work.dropped or ""], self.binding.places[work.row["columna"]]
            gone = self.dropped.values()
            if index in gone:
                work.refusal = Refusal("ya_eliminada", columna=work.dropped)
            elif len(gone) + 1 == len(self.table.schema) or (kept in gone and not self._has_twin_left(kept, index)):
                work.refusal = Refusal("ultima_columna")
            else:
                self.dropped[work.id] = index
                work.counts = {"n_cambiadas": 1, "n_no_reversibles": 1, "n_columnas_eliminadas": 1}

    def _has_twin_left(self, removed: int, leaving: int) -> bool:
        """Whether the values of a removed column live on in another than the one that is about to leave."""
        works = {self.dropped[work.id]: work for work in self.works if work.id in self.dropped}
        while removed in works and works[removed].kind == "eliminar_columna_duplicada":
            removed = self.binding.places[works.pop(removed).row["columna"]]
        return removed != leaving

    def _count(self) -> None:
        stepped = {action for step in self.recipe.steps for action in step.actions}
        for work in self._live():
            changed, strategy = self.tally[work.id], STRATEGIES[work.kind]
            if work.counts or work.kind == "marcar_columnas_duplicadas" or hasattr(work.options, "nombres"):
                continue
            if work.id not in stepped:
                work.refusal = Refusal("no_es_texto")
            elif edits_cells(work) and self.binding.places[work.row["columna"]] in self.dropped.values():
                work.refusal = Refusal("ya_eliminada", columna=work.row["columna"])
            elif not changed and not hasattr(work.options, "tipo"):
                work.refusal = Refusal("sin_efecto")
            else:
                work.counts = {
                    "n_cambiadas": changed,
                    "n_no_reversibles": self._lost(work) if strategy.risk == "reversible" else changed,
                    "n_filas_eliminadas": changed if strategy.risk == "removes" else 0,
                }

    def _lost(self, work: ActiveAction) -> int:
        """Merged texts and stripped units cannot be traced to single cells, so they count for the whole column."""
        safety = self.chains.safety.get(work.id)
        return int(self.tally[work.id if safety and safety.blurs else f"{work.id} lost"])

    def _copy(self) -> Copy:
        done = self._live()
        kinds: dict[int, set[str]] = {}
        for work in filter(edits_cells, done):
            kinds.setdefault(self.binding.places[work.row["columna"]], set()).add(work.kind)
        outputs = [
            Output.edited(written(self.chains.fields[index]), field, may_null=not kinds[index].isdisjoint(_NULLING))
            if index in kinds
            else Output(field, index)
            for index, field in enumerate(self.table.schema)
            if index not in self.dropped.values()
        ]
        for work in done:
            outputs += [Output.marker(name, is_id=place > 0) for place, name in enumerate(work.markers)]
        for work in self._live("normalizar_nombres", "normalizar_nombres_snake_case"):
            with _attempt(work):
                outputs = self._renamed(work, outputs)
        removals = tuple(work.id for work in done if work.counts.get("n_filas_eliminadas"))
        patch = Patch(self.recipe.only(actions={work.id for work in done}), tuple(outputs), removals)
        locator = None if not self.table.origin.ordered else ROW if self.base is self.table else len(self.table.schema)
        return Copy(self.table, self.base, patch, locator, self.planner.positions)

    def _renamed(self, work: ActiveAction, outputs: list[Output]) -> list[Output]:
        places = self.binding.places
        new = {places[label]: name for label, name in work.options.nombres.items() if label in places}
        renamed = [each.named(new.get(-1 if each.source is None else each.source)) for each in outputs]
        changed = sum(one.field.name != other.field.name for one, other in zip(outputs, renamed, strict=True))
        final = [each.field.name for each in renamed]
        if not changed:
            raise Refusal("sin_efecto")
        if clashes := names.renaming(final, str):
            raise Refusal("nombres_repetidos", columna=next(iter(clashes)))
        work.counts = {"n_cambiadas": changed, "n_no_reversibles": changed}
        return renamed
