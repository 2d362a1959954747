"""Everything that is wrong with one load, each cause once."""

from __future__ import annotations

from dataclasses import dataclass, replace

from lupa_dist.messages import Text
from lupa_dist.monitor.baseline import Baseline
from lupa_dist.monitor.loads import Figures, Load
from lupa_dist.monitor.novelty import novelty_signal
from lupa_dist.monitor.nulls import null_signals
from lupa_dist.monitor.scale import number_signals
from lupa_dist.monitor.setup import Setup
from lupa_dist.monitor.signals import Signal
from lupa_dist.monitor.volume import repeated_rows, rows_band, volume

_REPLACES = 0.5


@dataclass(frozen=True)
class Judge:
    setup: Setup
    hidden: set[str]
    key: tuple[str, ...]
    first_loads: dict[str, float]
    """For a column that was added, the time of the first load that had it."""
    exposed: tuple[str, ...] = ()
    """The columns whose values were judged until this run found personal data among them."""

    def signals(self, baseline: Baseline, now: Figures, *, is_whole: bool) -> list[Signal]:
        """Of a load that is still filling, only shares are judged."""
        if not now.rows:
            return volume(baseline, now, [], []) if is_whole else []
        columns = [measure[1] for measure in now.sums if measure[0] == "nulls" and measure[1] not in self.setup.by]
        columns = [name for name in columns if self.first_loads.get(name, baseline.load.time) <= baseline.load.time]
        shown = [name for name in columns if name not in self.hidden]
        novelties = [each for name in shown if (each := novelty_signal(baseline, now, name, len(shown)))]
        segments = [name for name in self.setup.segments if name in columns]
        keyed = self.key if now.count("null_keys") else ()
        nulls = null_signals(baseline, now, [name for name in columns if name not in keyed], segments)
        repeats = repeated_rows(baseline, now)
        # Cells that go null make rows alike, without adding any.
        if repeats and nulls and (band := rows_band(baseline)) and band.holds(now.rows):
            repeats = None
        # Rows leave a segment when its name changes or goes null, and that is told already.
        told = {name for each in (*novelties, *nulls) if not each.segment for name in each.columns}
        rows = []
        if is_whole and not repeats:
            intact = [name for name in shown if name not in told]
            rows = volume(baseline, now, [n for n in segments if n in intact], [n for n in intact if n not in segments])
        numbers = []
        if is_whole:
            serials = {*self.key, *(name for name, each in self.setup.columns.items() if each.is_serial)}
            told |= {name for each in nulls for name in each.columns}
            numbers = list(number_signals(baseline, now, [name for name in shown if name not in told | serials]))
        # With rows missing, the rest is another mix.
        numbers = [each for each in numbers if not rows or each.severity == "error"]
        keys = self.key_signals(baseline.load)
        if repeats and 0 < _REPLACES * baseline.load.key_repeats <= (now.count("repeats") or 0):
            repeats, keys = replace(repeats, severity="error"), [each for each in keys if each.kind != "clave_repetida"]
        return [*filter(None, [repeats]), *keys, *rows, *nulls, *numbers, *novelties]

    def key_signals(self, load: Load) -> list[Signal]:
        """A declared key needs no past."""
        counts = {"clave_repetida": load.key_repeats, "clave_nula": load.figures.count("null_keys")}
        return [
            Signal(kind, "error", Text(f"vigilancia.{kind}", n=count, clave=self.key), self.key, count, 0)
            for kind, count in counts.items()
            if count
        ]

    def exposure_signals(self) -> list[Signal]:
        """Their new values can no longer be compared, and are a fault as often as not, as in a shifted row."""
        return [
            Signal("formato_nuevo", "sospechoso", Text("vigilancia.ahora_personal", columna=name), (name,))
            for name in self.exposed
        ]
