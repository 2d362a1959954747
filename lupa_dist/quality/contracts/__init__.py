"""The Open Data Contract Standard 3.x, read into the short form of rules and written from it."""
