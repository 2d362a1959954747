"""The arguments of a search for duplicates, and the search that they make."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from lupa_dist.backends.call import Call
from lupa_dist.backends.destinations import refuse_foreign_table, refuse_inside
from lupa_dist.duplicates.batches import Writer
from lupa_dist.duplicates.choice import OverBudget, Unavailable, choose
from lupa_dist.duplicates.forecast import pairs_per_second
from lupa_dist.duplicates.options import MatchOptions, OutputOptions, PrivacyOptions
from lupa_dist.duplicates.result import DuplicadosAproximados, reason_for, result_of, unavailable
from lupa_dist.duplicates.run import run
from lupa_dist.duplicates.scope import blank_scope, forecast_of, planned_scope
from lupa_dist.duplicates.search import Search
from lupa_dist.engine import Progress, Table
from lupa_dist.errors import AvisoLupa, ErrorAlmacen, ErrorEntrada, ErrorOpcion
from lupa_dist.io.storage import shown
from lupa_dist.planner import Planner, Scope
from lupa_dist.planner.readings import with_readings
from lupa_dist.predicates import Predicate
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.first_pass import declarations_of
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.profile.personal import find_protected
from lupa_dist.results.profile import Perfil


class DuplicatesCall(Call):
    """The checked arguments of one call, with what it inherits from `perfil`."""

    def __init__(self, data: Any, keywords: Mapping[str, Any], **named: Any) -> None:
        given = {name: value for name, value in {**named, **keywords}.items() if value is not None}
        self.protected: set[str] = set()
        profile = given.pop("perfil", None)
        if profile is not None:
            if not isinstance(profile, Perfil):
                raise ErrorOpcion(f"Option 'perfil': give the result of perfilar, not a {type(profile).__name__}.")
            given = {"normalizar": profile.meta.get("normalizar")} | given
            self.protected = set(profile.datos_personales.query("proteger")["columna"])
        super().__init__(given, MatchOptions, OutputOptions, PrivacyOptions)
        self.options, self.output = self[MatchOptions], self[OutputOptions]
        own = ProfileOptions.parse({name: given[name] for name in PrivacyOptions.model_fields if name in given})
        self.data, self.table = data, self.open(data)
        inherited = declarations_of(profile, self.table, own).get("columnas_no_personales", ())
        self.privacy = own.model_copy(update={"columnas_no_personales": own.columnas_no_personales or tuple(inherited)})
        # A misspelt personal column is refused here, and not in the middle of a pass.
        Layout.read(self.table, own)
        self.protected -= set(own.columnas_no_personales)
        if self.options.distance.counts_edits and 0 < self.options.threshold < 1:
            notice = f"{self.options.metodo} counts edits, so an umbral below 1 allows none. Try umbral=1 or 2."
            warnings.warn(notice, AvisoLupa, stacklevel=4)

    def search(
        self, progress: Callable[[int], Progress] | None, *, named: bool = False, classify: bool = False
    ) -> Search:
        options = self.options
        parse = partial(Predicate.parse, options.donde or "", self.table.schema, "donde")
        where = None if options.donde is None else with_readings(self.table, parse)
        planner = Planner(self.table, Scope(where), progress)
        choice = choose(planner, options)
        shown = [field.name for field in (*choice.subject.fields, *choice.subject.key)]
        personal = (
            find_protected(planner, shown, self.privacy) if classify and options.proteger_datos_personales else None
        )
        return Search(planner, choice, named=named, alongside=personal)

    def for_frame(self) -> Search:
        if self.output.checkpoint:
            raise ErrorOpcion("This function gives a frame and writes nothing. Use detectar_duplicados_aproximados.")
        with self.progress(self.options.idioma) as progress:
            search = self.search(progress, named=True)
        search.check_budget()
        return search

    def result(self) -> DuplicadosAproximados:
        output = self.output
        if output.lotes and not output.checkpoint:
            warnings.warn("lotes=True keeps no progress without directorio_lotes.", AvisoLupa, stacklevel=4)
        with self.progress(self.options.idioma) as progress:
            try:
                search = self.search(progress, named=bool(output.checkpoint), classify=True)
                search.check_budget()
            except Unavailable as gap:
                if isinstance(gap, OverBudget) or output.checkpoint:
                    raise
                return unavailable(gap, self.options)
            commit = partial(self.beside(self.table).backend.write, storage=self.storage)
            writer = Writer(search, output, self._reopen, commit) if output.checkpoint else None
            done, subject = run(search, writer), search.subject
        protected, enabled = [*self.protected, *(search.alongside or ())], self.options.proteger_datos_personales
        return result_of(done, Protection.of([*subject.fields, *subject.key, *subject.block], protected, enabled))

    def forecast(self) -> dict[str, Any]:
        with self.progress(self.options.idioma) as progress:
            try:
                search = self.search(progress)
            except Unavailable as gap:
                scope = blank_scope(self.options, measured=False) | gap.facts
                return forecast_of(None) | {
                    "alcance": scope,
                    "disponible": False,
                    "razon": reason_for(gap, self.options),
                }
        speed = pairs_per_second(search.linker.sieve, search.taken.census.sample)
        return forecast_of(search, speed) | {"alcance": planned_scope(search), "disponible": True, "razon": None}

    def _reopen(self, place: str) -> Table | None:
        """The Delta table at a destination, on the engine of the input."""
        if os.path.isfile(place):
            raise ErrorAlmacen(f"{place} is a file. Give a folder of its own for each table.")
        refuse_inside(place, shown(place), self.table, self.data, self.beside(self.table).backend)
        refuse_foreign_table(place, shown(place), self.beside(self.table).backend, self.storage)
        call = self.beside(self.table).without_reading().changed(formato="delta", opciones_almacenamiento=self.storage)
        try:
            return call.open(place)
        except ErrorEntrada:
            return None
