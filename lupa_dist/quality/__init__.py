"""Declared quality: frameworks, metrics, their measurement and their evaluation."""
