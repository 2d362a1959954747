"""One module per command, each with a Click object called `command`."""
