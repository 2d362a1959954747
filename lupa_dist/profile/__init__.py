"""The profile of a table: `survey` is the first pass, `facts` what follows from it, and `run` the whole."""
