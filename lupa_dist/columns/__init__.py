"""Columns as kernels see them: one canonical form, whatever the engine or the file delivered."""

from lupa_dist.columns.column import Column, Counts
from lupa_dist.columns.field import Field, Kind, fields_in, fields_of

__all__ = ["Column", "Counts", "Field", "Kind", "fields_in", "fields_of"]
