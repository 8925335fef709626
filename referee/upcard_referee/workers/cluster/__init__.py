"""`--cluster`: play games on the workers of a Dask scheduler.

Each Dask worker runs an *agent* for the run: a process that holds the bots' code and the runners.
The run *polls* each agent with one short Dask task after another. A poll brings the agent new
contests and takes its results back.
"""
