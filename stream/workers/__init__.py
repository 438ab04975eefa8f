"""Where a task runs: in a process on this machine, or on Dask."""
