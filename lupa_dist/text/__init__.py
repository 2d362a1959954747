"""Vectorised operations on text, over Arrow string arrays."""
