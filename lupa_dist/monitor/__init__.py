"""Watching the loads of a table."""
