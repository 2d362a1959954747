"""The figures of a column, one module per group."""
