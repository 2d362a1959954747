"""The planner: it fuses what every metric and diagnostic asks for into as few passes as it can."""

from lupa_dist.planner.chunk import Chunk
from lupa_dist.planner.passes import Planner, Scope
from lupa_dist.planner.steps import Steps, TaskFailed, all_of, ask, both, done, together
from lupa_dist.planner.tasks import Exchange, ReadsColumns, Scan, Task, Weighted

__all__ = [
    "Chunk",
    "Exchange",
    "Planner",
    "ReadsColumns",
    "Scan",
    "Scope",
    "Steps",
    "Task",
    "TaskFailed",
    "Weighted",
    "all_of",
    "ask",
    "both",
    "done",
    "together",
]
