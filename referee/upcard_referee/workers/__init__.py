"""Play games outside this process: in worker processes for `--jobs`, or on a Dask cluster."""
