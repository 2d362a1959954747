"""The Spark engine of lupa_dist, on the DataFrame API alone. Use it through `lupa_dist`."""
