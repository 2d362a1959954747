"""Profiles of tables that stay where they are: in a SQL database or on an open-data portal."""
