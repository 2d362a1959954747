"""Personal data: which columns hold it, and the one place where their values are hidden."""
