"""One run of the watch: which loads to judge, and what becomes of the incidents."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from lupa_dist.lazy import lazy
from lupa_dist.messages import Text
from lupa_dist.monitor import arrivals
from lupa_dist.monitor.baseline import Baseline
from lupa_dist.monitor.incidents import NEW_NORMAL, Ledger
from lupa_dist.monitor.judge import Judge
from lupa_dist.monitor.load_key import UNDATED, label_of
from lupa_dist.monitor.loads import Load, in_order
from lupa_dist.monitor.mending import is_mended
from lupa_dist.monitor.refresh import Refresh
from lupa_dist.monitor.signals import ABSENT, KEY_KINDS, LATE, Signal, same_cause
from lupa_dist.monitor.wording import Wording
from lupa_dist.profiling.expected import LEAST_PAST

_DAY = 86_400
_GROWTH = 1.1


@dataclass(repr=False)
class Watch:
    refresh: Refresh
    ledger: Ledger
    judge: Judge
    wording: Wording
    judged: list[Load] = field(default_factory=list)
    gaps: list[tuple[str, Text]] = field(default_factory=list)
    """What could not be checked, and why."""

    @lazy
    def now(self) -> float:
        return self.refresh.now.timestamp() / _DAY

    @lazy
    def has_calendar(self) -> bool:
        setup = self.refresh.reader.setup
        return not setup.by or setup.form != "value"

    @lazy
    def loads(self) -> list[Load]:
        """Oldest first, without those dated after the clock."""
        loads = (each for each in self.refresh.loads.values() if each.label != UNDATED)
        return in_order(
            each for each in loads if each.time <= self.now or each.series != "por" or not self.has_calendar
        )

    def run(self) -> None:
        self._adopt_new_normals()
        self._note_removed()
        due = self._due()
        self._note_arrival(due)
        self._judge_all(due)
        self._undated()
        if self.has_calendar:
            self._missing()
        else:
            self.gaps.append((LATE, Text("vigilancia.cobertura.sin_fechas")))

    def baseline(self, load: Load) -> Baseline:
        others = [each for each in self.loads if each.series == load.series and each.stage in ("judged", "gone")]
        appends = [each for each in self.loads if each.series == "commit"] if load.series == "table" else []
        return Baseline(load, others, self.has_calendar, appends)

    def _judge_all(self, due: list[Load]) -> None:
        for load in due:
            if load.stage == "judged" and not load.earlier and (before := self.refresh.before.get(load.label)):
                load.earlier = (before, load.spoilt)
        for load in due:
            self._judge(load)
        for load in due:
            if load.earlier and set(load.spoilt) <= set(load.earlier[1]):
                load.earlier = None
        for signal in self.judge.exposure_signals() if due else ():
            self._record(due[-1], signal)

    def _due(self) -> list[Load]:
        """With nothing remembered, older loads are only the past, unless an incident or a key says otherwise."""
        refresh, latest = self.refresh, self.refresh.record.latest
        if refresh.is_first:
            flagged = {unit for incident in self.ledger.incidents for unit in incident.units}
            for load in self.loads[:-1]:
                if (latest is None or load.time <= latest) and load.label not in flagged:
                    load.stage = "judged"
                    del refresh.before[load.label]
                    for signal in self.judge.key_signals(load):
                        self._record(load, signal)
        return [each for each in self.loads if each.stage in ("new", "filling") or each.label in refresh.before]

    def _judge(self, load: Load) -> None:
        baseline, before = self.baseline(load), self.refresh.before.get(load.label)
        is_filling = load.series == "por" and self.has_calendar and arrivals.is_filling(self.loads, load, self.now)
        signals = self.judge.signals(baseline, load.figures, is_whole=not is_filling)
        if load.series != "por" and before is not None:
            signals = self.judge.key_signals(load)
            self.ledger.clear([load.label], lambda each: each.kind in KEY_KINDS)
        else:
            if before is not None and load.stage == "judged" and signals:
                # What an old load was like before it changed was never an incident, and is none now.
                old = [each.cause() for each in self.judge.signals(baseline, before, is_whole=True)]
                known = [s for s in signals if any(same_cause(s.cause(), each, of_like_size=True) for each in old)]
                signals = [
                    s for s in signals if s not in known or s.kind in KEY_KINDS or self.ledger.holding(load.label, s)
                ]
            self.ledger.clear([load.label], lambda each: each.is_of_loads)
            load.spoilt = []
        if load.series == "table" and before is None:
            self._supersede(load)
        for signal in signals:
            self._record(load, signal)
        load.stage = "filling" if is_filling else "judged"
        self.judged.append(load)
        if is_filling:
            self.gaps.append(("filas", Text("vigilancia.cobertura.llenandose", carga=load.label)))
        if len(baseline.peers) < LEAST_PAST:
            self.gaps.append(("cargas", Text("vigilancia.cobertura.sin_pasado", carga=load.label, n=LEAST_PAST)))

    def _record(self, load: Load, signal: Signal) -> None:
        same = [each.label for each in self.loads if each.series == load.series]
        place = same.index(load.label) if load.label in same else None
        neighbours = [] if place is None else same[max(0, place - 1) : place + 2]
        incident = self.ledger.record(load.label, signal, self.wording.of_load(signal, load), neighbours)
        load.spoilt = sorted({*load.spoilt, *incident.spoilt})

    def _supersede(self, snapshot: Load) -> None:
        """The whole table as it is now tells what remains of the faults of earlier states and commits."""
        earlier = {each.label: each for each in self.loads if each is not snapshot and each.time <= snapshot.time}
        self.ledger.clear(
            [label for label, each in earlier.items() if each.series == "table"],
            lambda each: each.is_of_loads and each.kind != "clave_repetida",
        )
        self.ledger.clear(earlier, lambda each: each.kind == "clave_nula")
        commits = [each for each in earlier.values() if each.series == "commit"]
        self.ledger.clear([each.label for each in commits], lambda each: is_mended(each, commits, snapshot.figures))

    def _adopt_new_normals(self) -> None:
        for incident in self.ledger.incidents:
            times = [each.time for each in self.loads if each.label in incident.span]
            if incident.accepted and len(times) >= NEW_NORMAL:
                for load in self.loads:
                    if load.label in incident.span:
                        load.spoilt, load.earlier = [name for name in load.spoilt if name not in incident.spoilt], None
                    elif load.time < min(times):
                        load.spoilt, load.earlier = sorted({*load.spoilt, *incident.spoilt}), None

    def _note_removed(self) -> None:
        """The oldest loads may expire. Others, or most of a table at once, may not."""
        refresh, removed = self.refresh, self.refresh.removed
        held = [each for each in self.loads if each.stage != "gone" and each.label not in refresh.before]
        first_kept = min((e.time for e in self.loads if e.stage != "gone" and e.label not in removed), default=math.inf)
        is_stored = refresh.watched.table.origin.location is not None
        is_wiped = is_stored and len(removed) >= LEAST_PAST and 2 * len(removed) > len(held)
        self.ledger.clear(removed, lambda each: each.is_of_loads)
        for load in in_order(refresh.loads[label] for label in removed):
            was_judged, load.stage, load.commit, load.key_repeats = load.stage != "new", "gone", removed[load.label], 0
            if was_judged and load.label != UNDATED and (is_wiped or (is_stored and load.time > first_kept)):
                sentence = Text("vigilancia.carga_borrada", n=load.figures.rows)
                self._record(load, Signal(ABSENT, "error", sentence, observed=0, expected=load.figures.rows))

    def _note_arrival(self, due: list[Load]) -> None:
        refresh, last_run = self.refresh, self.refresh.record.now
        for load in self.loads if self.has_calendar else ():
            age, before = (self.now - math.floor(load.time)) * arrivals.HOURS, refresh.before.get(load.label)
            if load.ages and before is not None and load.figures.rows > _GROWTH * before.rows:
                load.ages["short"] = (last_run - load.time) * arrivals.HOURS if last_run else age
            if load is not self.loads[-1] or load.stage != "new" or load not in due:
                continue
            day = label_of(math.floor(load.time))
            was_late = any(
                each.kind == ABSENT and day in each.units and not each.accepted for each in self.ledger.incidents
            )
            is_usual = not was_late or not any(each.ages for each in self.loads)
            if is_usual and (last_run is not None or age < arrivals.FIRST_DEADLINE + arrivals.HOURS):
                load.ages["arrived"] = age
                if last_run is not None and last_run < self.now:
                    load.ages["absent"] = age - (self.now - last_run) * arrivals.HOURS

    def _undated(self) -> None:
        refresh = self.refresh
        if (load := refresh.loads.get(UNDATED)) is None or UNDATED not in refresh.before:
            return
        before, load.stage = refresh.before[UNDATED], "judged"
        signals = self.judge.key_signals(load)
        sentence = Text("vigilancia.sin_fecha", n=load.figures.rows, columnas=refresh.reader.setup.by)
        signal = Signal(
            "sin_fecha", "sospechoso", sentence, refresh.reader.setup.by, load.figures.rows, size=load.figures.rows
        )
        has_grown = load.figures.rows > (before.rows if before else 0) and not refresh.is_first
        signals += [signal] if has_grown or self.ledger.holding(UNDATED, signal) else []
        self.ledger.clear([UNDATED], lambda each: each.is_of_loads)
        for each in signals:
            self._record(load, each)

    def _missing(self) -> None:
        """Days that a later load skipped, and days after the newest load whose deadline has passed."""
        if not self.loads:
            self.gaps.append((LATE, Text("vigilancia.cobertura.sin_ritmo", n=LEAST_PAST)))
            return
        by_value, newest, latest = (
            self.loads[-1].series == "por",
            math.floor(self.loads[-1].time),
            self.refresh.record.latest,
        )
        awaited = [each for each in self.ledger.incidents if each.kind == ABSENT]
        rows = {unit: row for each in awaited for unit, row in each.units.items()}
        late = [unit for unit, row in rows.items() if row["tipo"] == LATE]
        days = sorted(
            {math.floor(each.time) for each in self.loads}
            | {row["dia"] for row in rows.values() if row.get("dia", math.inf) < newest}
        )
        self.ledger.clear(late, lambda each: each.kind == ABSENT)
        for earlier, load in zip(self.loads, self.loads[1:], strict=False) if by_value and latest is not None else ():
            if load.time > (latest or 0):
                for day in arrivals.expected_days(days, int(earlier.time), load.time, regular_only=True) or ():
                    self._await(day, Signal(ABSENT, "error", Text("vigilancia.carga_ausente", carga=label_of(day))))
        if (coming := arrivals.expected_days(days, newest, self.now + 1)) is None:
            self.gaps.append((LATE, Text("vigilancia.cobertura.sin_ritmo", n=LEAST_PAST)))
        for day in coming or ():
            limit = self.refresh.reader.options.plazo_horas or arrivals.deadline(self.loads, day)
            if (hours := (self.now - day) * arrivals.HOURS) >= limit:
                sentence = Text(
                    "vigilancia.carga_atrasada", carga=label_of(day), ultima=label_of(newest), n=int(self.now - newest)
                )
                self._await(day, Signal(LATE, "error", sentence, observed=hours, expected=limit))

    def _await(self, day: int, signal: Signal) -> None:
        """Missing days with no load between them are one incident."""
        last = max(each.time for each in self.loads if each.time < day + 1)
        row = self.wording.of_table(signal, None) | {"particion": label_of(day), "dia": day}
        self.ledger.record(
            label_of(day),
            signal,
            row,
            [label_of(each) for each in range(max(int(last) + 1, day - arrivals.MOST_MISSING), day + 1)],
        )

    def judge_table(
        self, signals: Mapping[str, Signal], kinds: tuple[str, ...], commit: tuple[int, str] | None
    ) -> None:
        """What holds of the table now, by column or rule. A unit keeps the commit of when it was first seen."""
        earlier = {
            unit: row for each in self.ledger.incidents if each.kind in kinds for unit, row in each.units.items()
        }
        self.ledger.clear(earlier, lambda each: each.kind in kinds)
        for unit, signal in signals.items():
            written = earlier[unit]["commit"] if unit in earlier else commit
            self.ledger.record(unit, signal, self.wording.of_table(signal, written))
