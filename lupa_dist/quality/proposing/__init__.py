"""Proposing rules that should stay true of a table's next load."""
