"""The Dask engine of lupa_dist, and the sources that Python reads itself. Use it through `lupa_dist`."""
