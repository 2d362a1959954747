"""Files, Delta tables and in-memory frames as `Source`s. Nothing here needs Dask, so Spark runs them too."""
