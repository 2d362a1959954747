"""The progress bar. It goes to standard error, and by default only to a terminal or a notebook."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lupa_dist.engine import Progress
from lupa_dist.messages import Language, Text


@contextmanager
def progress_bar(wanted: bool | None, language: Language = "en") -> Iterator[Callable[[int], Progress] | None]:
    """What a `Planner` takes as `progress`."""
    from rich import console, progress

    out = console.Console(stderr=True)
    if not (sys.stderr.isatty() or out.is_jupyter if wanted is None else wanted):
        yield None
        return
    columns = (progress.TextColumn("{task.description}"), progress.BarColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=out, transient=True, redirect_stdout=False) as bar:

        def start(number: int) -> Progress:
            for earlier in bar.task_ids:
                bar.update(earlier, total=1, completed=1)
            line = bar.add_task(Text("comun.pasada", n=number).render(language), total=None)
            return lambda completed, total: bar.update(line, completed=completed, total=total)

        yield start
