"""The passes of one run: a survey that tells what is personal, the figures of each load, and the declared key."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from lupa_dist.columns import Kind
from lupa_dist.engine import Table
from lupa_dist.engine.notes import LOSSES
from lupa_dist.errors import ErrorOpcion
from lupa_dist.history.stored_states import unfit_to_store
from lupa_dist.monitor.loads import Figures, figures_by_load
from lupa_dist.monitor.measures import Measure, Measured, SumByLoad
from lupa_dist.monitor.options import WatchOptions
from lupa_dist.monitor.repeats import KeyRanges, NullKeys, Repeats
from lupa_dist.monitor.setup import Setup, WatchedColumn, columns_by_label
from lupa_dist.monitor.touched import within
from lupa_dist.planner import Planner, Task
from lupa_dist.privacy.protection import Protection
from lupa_dist.profile.facts import TableFacts
from lupa_dist.profile.first_pass import planner_for, scan
from lupa_dist.profile.layout import Layout
from lupa_dist.profile.protection import protection_of
from lupa_dist.profile.survey import SampleRows, column_tasks
from lupa_dist.profiling.run import Bars


@dataclass(repr=False)
class LoadReader:
    layout: Layout
    options: WatchOptions
    progress: Bars
    hidden: set[str]
    """The labels of the columns of which no value may be kept. It only grows."""
    setup: Setup = field(default_factory=lambda: Setup({}, (), "value", ()))
    rows_read: int = 0
    passes: int = 0
    lost_lines: int = 0
    unreadable: set[str] = field(default_factory=set)
    repeated_keys: dict[str, int] = field(default_factory=dict)
    """By load, from the last pass that counted them."""
    _key_ranges: list[tuple[int, int]] | None = field(default_factory=list)

    @property
    def protection(self) -> Protection:
        names = {label: each.name for label, each in zip(self.layout.labels, self.layout.fields, strict=True)}
        hidden = [*self.hidden, *(names[label] for label in self.hidden & names.keys())]
        return Protection.of(names, hidden, self.layout.options.proteger_datos_personales)

    def learn(self, table: Table, partitions: Sequence[str]) -> None:
        self.setup = Setup.learned(self._survey(table, []), self.options, partitions, self.hidden)
        self._refuse_hidden_key()

    def learn_new_columns(self, table: Table) -> None:
        self.setup = self.setup.extended(self._survey(table, []), self.options, self.hidden)

    def read(self, table: Table, *, survey: bool = True, key_repeats: Repeats | None = None) -> dict[str, Figures]:
        """One pass. Repeated keys are counted only with `key_repeats`, for a table that holds all their rows."""
        key, layout = self.setup.load_key(self.layout), self.layout
        measured = tuple(
            Measured(label, reader, self.setup.columns.get(label, WatchedColumn()), label in self.setup.segments)
            for label, reader in self.setup.readers(layout).items()
            if reader.field.kind is not Kind.OTHER and label not in self.unreadable
        )
        tasks: dict[str, Task[Any]] = {"sums": SumByLoad(key, measured), "rows": Repeats(key, layout.roots)}
        tasks |= {"nulls": NullKeys(key, layout.key)} if layout.key else {}
        tasks |= {"repeats": key_repeats} if key_repeats else {}
        if serial := next((each for each in layout.key if each.kind is Kind.INTEGER and each not in key.fields), None):
            tasks["ranges"] = KeyRanges(key, serial)
        if survey:
            facts = self._survey(table, list(tasks.values()))
            states = {name: facts.state(task) for name, task in tasks.items()}
            self.setup = self.setup.extended(facts, self.options, self.hidden)
        else:
            states = dict(zip(tasks, self._measure(table, *tasks.values()), strict=True))
        ranges = states["ranges"].rows if serial else None
        if ranges is None or self._key_ranges is None:
            self._key_ranges = None
        else:
            self._key_ranges += zip(ranges["min"].to_pylist(), ranges["max"].to_pylist(), strict=True)
        found, self.repeated_keys = {}, states["repeats"].counts if key_repeats else {}
        for label, figures in figures_by_load(states["sums"].rows).items():
            sums: dict[Measure, Any] = figures.sums | {("repeats",): {"": states["rows"].counts.get(label, 0)}}
            sums |= {("null_keys",): {"": states["nulls"].counts.get(label, 0)}} if layout.key else {}
            self.hidden |= {
                m[1] for m, n in sums.items() if m[0] == "values" and n and not self.protection.allows([*n])
            }
            found[label] = Figures.of(sums)
        self._refuse_hidden_key()
        return {label: figures.without_values_of(self.hidden) for label, figures in found.items()}

    def key_repeats(self, *suspects: Collection[str]) -> Repeats | None:
        key = self.setup.load_key(self.layout)
        return Repeats(key, self.layout.key, True, tuple(map(frozenset, suspects))) if self.layout.key else None

    def count_key_repeats(self, table: Table, task: Repeats, *, all_rows: bool) -> dict[str, int]:
        """Unless `all_rows`, only among the files that may hold a key of the loads that were read."""
        if not all_rows and self._key_ranges is not None:
            if not self._key_ranges:
                return {}
            serial = next(each for each in task.fields if each.kind is Kind.INTEGER and each not in task.key.fields)
            table = table.prune([within(serial, self._key_ranges)]).with_schema(table.schema)
        counts: dict[str, int] = self._measure(table, task)[0].counts
        return counts

    def _survey(self, table: Table, tasks: list[Task[Any]]) -> TableFacts:
        layout = self.layout
        facts = scan(table, layout, [*column_tasks(layout), SampleRows.for_layout(layout), *tasks], self.progress)
        self._count(facts.planner)
        unfit, protection = set(unfit_to_store(facts)), protection_of(facts)
        labelled = list(zip(layout.labels, layout.fields, strict=True))
        # With no value, a column is judged by its name alone, which says less than its earlier values did.
        empty = {label for label, each in columns_by_label(facts).items() if not each.present}
        hidden = {label for label, each in labelled if each in unfit or protection.hides(each)}
        self.hidden |= hidden - (empty & self.setup.columns.keys())
        self.unreadable |= {label for label, each in labelled if each in facts.failed}
        return facts

    def _measure(self, table: Table, *tasks: Task[Any]) -> list[Any]:
        planner = planner_for(table, self.layout, self.progress)
        states = planner.measure(*tasks)
        self._count(planner)
        return states

    def _count(self, planner: Planner) -> None:
        self.rows_read, self.passes = self.rows_read + planner.log.rows_read, self.passes + 1
        self.lost_lines = max(self.lost_lines, sum(planner.log.noted.get(kind, 0) for kind in LOSSES))

    def _refuse_hidden_key(self) -> None:
        if hidden := sorted(self.hidden.intersection(self.setup.by)):
            raise ErrorOpcion(
                f"por: {hidden[0]!r} holds personal data, and its values would name the loads. Give another column, "
                "or name it in columnas_no_personales."
            )
