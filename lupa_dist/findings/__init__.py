"""One module per diagnostic. Each registers itself through `profile.diagnostics`, and all are loaded."""
