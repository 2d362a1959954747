"""The engine protocol: what Spark and Dask offer the core, and the plumbing that both share."""

from lupa_dist.engine.job import Job, Keyed, Progress, State, States, merge_states
from lupa_dist.engine.source import Condition, Part, PartInfo, PartRead, Piece, ReadNote, Source
from lupa_dist.engine.table import ROW, Kernel, Origin, Table, WriteMode

__all__ = [
    "ROW",
    "Condition",
    "Job",
    "Kernel",
    "Keyed",
    "Origin",
    "Part",
    "PartInfo",
    "PartRead",
    "Piece",
    "Progress",
    "ReadNote",
    "Source",
    "State",
    "States",
    "Table",
    "WriteMode",
    "merge_states",
]
